//! Variables, and masses that follow them: adding, reading and changing them.

use std::sync::Arc;

use super::World;
use super::closure::world_function;
use crate::check::{finite, positive};
use crate::error::Result;
use crate::model::{BodyId, Call, Function, Motion, Rigid, Variable, VariableId};
use crate::source::Location;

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
        let slot = self.model().variables.len();
        self.edit_model().variables.push(id, variable);
        self.restart();
        self.content.motion.insert_slots(slot, &[value]);
        Ok(())
    }

    /// Sets the body's mass, which no longer varies. An inertia that comes from its shape follows.
    pub fn set_mass(&mut self, id: BodyId, mass: f64) -> Result<()> {
        self.set_mass_by(id, mass, None)
    }

    /// Makes the body's mass follow the closure, which may read the time, positions and variables.
    pub fn set_varying_mass(
        &mut self,
        id: BodyId,
        mass: impl Fn(&World) -> f64 + Send + Sync + 'static,
    ) -> Result<()> {
        let function = world_function(mass);
        self.set_mass_by(id, self.mass_by(&function)?, Some(function))
    }

    /// What a closure for a mass gives now.
    pub(crate) fn mass_by(&self, function: &Arc<dyn Function>) -> Result<f64> {
        positive("mass", function.call(&self.stage(), &Call::default())?.x)
    }

    /// Sets the mass, and what it follows from now on.
    pub(crate) fn set_mass_by(
        &mut self,
        id: BodyId,
        mass: f64,
        function: Option<Arc<dyn Function>>,
    ) -> Result<()> {
        let old = self.properties(id)?.varying_mass();
        let follower = self.properties(id)?.rigid().filter(|rigid| rigid.follows_mass);
        let rigid = follower.map(|rigid| Rigid::new(rigid.shape.clone(), mass, None)).transpose()?;
        self.edit_body(id, |body| {
            body.mass = mass;
            if let Some(rigid) = rigid {
                body.labels_mut().rigid = Some(Arc::new(rigid));
            }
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
        self.refuse_removed(id)?;
        self.model().variables.row(id)
    }

    /// The variable's value.
    pub fn variable(&self, id: VariableId) -> Result<f64> {
        Ok(self.content.motion.columns().variable(self.variable_slot(id)?))
    }

    /// Changes the variable's value, and the masses that follow it.
    pub fn set_variable(&mut self, id: VariableId, value: f64) -> Result<()> {
        let (slot, value) = (self.variable_slot(id)?, finite("value", value)?);
        if value == self.variable(id)? {
            return Ok(());
        }
        self.change_motion(|motion| motion.slots_mut()[slot] = value)
    }

    /// Changes the state and the masses that follow it, or nothing if one of those can't be right.
    pub(super) fn change_motion(&mut self, change: impl FnOnce(&mut Motion)) -> Result<()> {
        if self.context().masses_that_vary().next().is_none() {
            change(&mut self.edit().motion);
        } else {
            let mut motion = self.content.motion.clone();
            change(&mut motion);
            self.context().update_masses_by_calls(self.time(), &mut motion)?;
            self.edit().motion = motion;
        }
        self.restart();
        Ok(())
    }
}
