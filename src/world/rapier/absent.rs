//! A build without Rapier, in which no world has that method.

use super::Reactions;
use crate::error::Result;
use crate::io::state::RapierEntry;
use crate::ode::{Cost, Driver, Method, Span};
use crate::world::World;

#[derive(Clone, Default)]
pub(in crate::world) struct Held {}

impl Held {
    pub fn for_view(&self) -> Self {
        Self {}
    }
}

impl World {
    pub(in crate::world) fn suits_rapier(&self) -> bool {
        false
    }

    pub(in crate::world) fn save_rapier(&self) -> Result<Option<RapierEntry>> {
        Ok(None)
    }

    pub(in crate::world) fn load_rapier(&mut self, blob: &RapierEntry) -> Result<()> {
        self.pass_over(blob);
        Ok(())
    }

    pub(in crate::world) fn rapier_step(&mut self, _: &mut Driver, _: Span) -> Result<Cost> {
        unreachable!("the name is refused, and `auto` never chooses it")
    }

    pub(in crate::world) fn keep_rapier_step(&mut self, _: &Method) -> Result<()> {
        Ok(())
    }

    pub(in crate::world) fn rapier_reactions(&self) -> Option<Reactions> {
        None
    }
}
