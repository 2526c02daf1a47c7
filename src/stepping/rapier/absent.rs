//! A build without Rapier, in which no world has that method.

use crate::constraints::{ConstraintSolver, Hit, Reactions};
use crate::error::Result;
use crate::model::{JointId, Model, Stage};
use crate::ode::Driver;
use crate::stepping::{StepRequest, StepResult, StepScheme};

#[derive(Clone, Default)]
pub(crate) struct Rapier {}

impl StepScheme for Rapier {
    fn step(&mut self, _: ConstraintSolver, _: &mut Driver, _: &StepRequest) -> Result<StepResult> {
        unreachable!("the name is refused, and `auto` never chooses it")
    }
}

impl Rapier {
    pub fn for_view(&self) -> Self {
        Self {}
    }

    pub fn save(&self, _: &Model) -> Result<Option<(&'static str, bool, Vec<u8>)>> {
        Ok(None)
    }

    pub fn reads(_version: &str) -> bool {
        false
    }

    pub fn load(_: &Model, _: bool, _: &[u8]) -> Option<Self> {
        None
    }

    pub fn hits_and_breaks(&self, _: &Stage, _: f64) -> (Vec<Hit>, Vec<JointId>) {
        Default::default()
    }

    pub fn reactions(&self, _: &Stage, _: bool) -> Option<Result<Reactions>> {
        None
    }
}
