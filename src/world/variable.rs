//! Numbers that are integrated along with the motion, and masses that follow them.

use std::sync::Arc;

use super::closure::world_function;
use super::motion::{Columns, Motion};
use super::{BodyId, Call, Function, Role, Stage, VariableId, World, finite, positive};
use crate::error::Result;
use crate::source::Location;

/// One slot of the motion. A mass has one too, so that whatever sees a state sees its masses.
#[derive(Clone)]
pub(crate) struct Variable {
    /// Its rate; for a mass, its value.
    pub function: Arc<dyn Function>,
    pub mass_of: Option<BodyId>,
    pub origin: Option<Location>,
}

impl Variable {
    pub fn role(&self) -> Role {
        if self.mass_of.is_some() { Role::Mass } else { Role::Rate }
    }
}

impl World {
    /// Adds a number that changes at the rate that the closure gives.
    pub fn add_variable(
        &mut self,
        initial: f64,
        rate: impl Fn(&World) -> f64 + Send + Sync + 'static,
    ) -> Result<VariableId> {
        self.add_variable_of(initial, world_function(rate), None)
    }

    pub(crate) fn add_variable_of(
        &mut self,
        initial: f64,
        function: Arc<dyn Function>,
        origin: Option<Location>,
    ) -> Result<VariableId> {
        finite("initial", initial)?;
        let id = self.next_id();
        self.insert_variable(id, initial, Variable { function, mass_of: None, origin })?;
        Ok(id)
    }

    pub(super) fn insert_variable(&mut self, id: VariableId, value: f64, variable: Variable) -> Result<()> {
        if let Some(body) = variable.mass_of {
            self.edit_body(body, |body| body.labels_mut().varying_mass = Some(id))?;
        }
        self.edit_model().variables.push(id, variable);
        self.content.motion.push_variable(value);
        Ok(())
    }

    /// What a closure for a mass gives now.
    pub(crate) fn mass_by(&self, function: &Arc<dyn Function>) -> Result<f64> {
        positive("mass", function.call(&Stage::now(self), &Call::default())?.x)
    }

    /// Sets the mass, and what it follows from now on.
    pub(crate) fn set_mass(
        &mut self,
        id: BodyId,
        mass: f64,
        function: Option<Arc<dyn Function>>,
    ) -> Result<()> {
        let old = self.properties(id)?.varying_mass();
        self.edit_body(id, |body| {
            body.mass = mass;
            if old.is_some() {
                body.labels_mut().varying_mass = None;
            }
        })?;
        old.map(|old| self.remove(old)).transpose()?;
        let Some(function) = function else { return Ok(()) };
        let variable = self.next_id();
        self.insert_variable(variable, mass, Variable { function, mass_of: Some(id), origin: None })
    }

    pub(crate) fn variable_slot(&self, id: VariableId) -> Result<usize> {
        self.refuse_doomed(id)?;
        self.model().variables.row(id)
    }

    /// The variable's value.
    pub fn value(&self, id: VariableId) -> Result<f64> {
        Ok(self.content.motion.columns().variable(self.variable_slot(id)?))
    }

    /// Changes the variable's value, and the masses that follow it.
    pub fn set_value(&mut self, id: VariableId, value: f64) -> Result<()> {
        let (slot, mut motion) = (self.variable_slot(id)?, self.content.motion.clone());
        motion.variables_mut()[slot] = finite("value", value)?;
        self.weigh(self.time(), &mut motion)?;
        for (slot, _) in self.masses_that_vary() {
            positive("mass", motion.variables_mut()[slot])?;
        }
        self.disturb();
        self.edit().motion = motion;
        Ok(())
    }

    fn masses_that_vary(&self) -> impl Iterator<Item = (usize, &Variable)> {
        self.model().variables.items().iter().enumerate().filter(|(_, variable)| variable.mass_of.is_some())
    }

    fn weigh(&self, time: f64, motion: &mut Motion) -> Result<()> {
        for (slot, variable) in self.masses_that_vary() {
            let mass = variable.function.call(&Stage::new(self, time, motion.columns()), &Call::default())?.x;
            motion.variables_mut()[slot] = mass;
        }
        Ok(())
    }

    /// Where the state holds this row's mass, if that varies.
    pub(super) fn mass_slot(&self, row: usize) -> Option<usize> {
        self.model().variables.find(self.model().bodies.items()[row].varying_mass()?)
    }

    #[inline]
    pub(super) fn mass_in(&self, row: usize, motion: Columns) -> f64 {
        let varying = if self.model().variables.len() == 0 { None } else { self.mass_slot(row) };
        varying.map_or(self.model().bodies.items()[row].mass, |slot| motion.variable(slot))
    }
}

/// A stage as it would go on if every body kept its velocity, and every variable its rate.
pub(super) struct Drift<'a> {
    stage: &'a Stage<'a>,
    rates: Vec<f64>,
}

impl<'a> Drift<'a> {
    pub fn from(stage: &'a Stage<'a>) -> Result<Self> {
        let rate = |variable: &Variable| match variable.mass_of {
            None => variable.function.call(stage, &Call::default()).map(|rate| rate.x),
            Some(_) => Ok(0.0),
        };
        Ok(Self {
            stage,
            rates: stage.world.model().variables.items().iter().map(rate).collect::<Result<_>>()?,
        })
    }

    pub fn after<T>(&self, delay: f64, evaluate: impl FnOnce(&Stage) -> Result<T>) -> Result<T> {
        let (world, time, mut motion) =
            (self.stage.world, self.stage.time + delay, self.stage.motion.to_motion());
        let (positions, velocities) = motion.y.split_at_mut(3 * motion.stride);
        positions.iter_mut().zip(velocities).for_each(|(x, v)| *x += delay * *v);
        motion.variables_mut().iter_mut().zip(&self.rates).for_each(|(value, rate)| *value += delay * rate);
        world.weigh(time, &mut motion)?;
        evaluate(&Stage::new(world, time, motion.columns()))
    }
}
