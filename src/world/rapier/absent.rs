//! A build without Rapier, in which no world has that method.

use super::Reactions;
use crate::error::Result;
use crate::ode::{Cost, Driver, Method, Span};
use crate::world::World;

#[derive(Clone, Default)]
pub(in crate::world) struct Held {}

impl World {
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
