//! Numbers that are integrated along with the motion, and masses that follow them.

use std::sync::Arc;

use super::closure::world_function;
use super::motion::{Columns, Motion};
use super::rigid::Rigid;
use super::{BodyId, Call, Function, Role, Stage, VariableId, World, finite, positive};
use crate::error::{Error, Result};
use crate::numerics::is_finite;
use crate::source::Location;
use crate::text;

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
        let slot = self.model().variables.len();
        self.edit_model().variables.push(id, variable);
        self.disturb();
        self.content.motion.insert_slots(slot, &[value]);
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
        self.refuse_doomed(id)?;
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
        if self.masses_that_vary().next().is_none() {
            change(&mut self.edit().motion);
        } else {
            let mut motion = self.content.motion.clone();
            change(&mut motion);
            self.weigh_by_calls(self.time(), &mut motion)?;
            self.edit().motion = motion;
        }
        self.disturb();
        Ok(())
    }

    fn masses_that_vary(&self) -> impl Iterator<Item = (usize, &Variable)> {
        self.model().variables.items().iter().enumerate().filter(|(_, variable)| variable.mass_of.is_some())
    }

    fn weigh_by_calls(&self, time: f64, motion: &mut Motion) -> Result<()> {
        let call = |slot: usize, stage: &Stage| {
            Ok(self.model().variables.items()[slot].function.call(stage, &Call::default())?.x)
        };
        self.weigh(time, &mut motion.y, motion.stride, call).map(drop)
    }

    /// Writes the masses that vary to the state `y`, and says whether any changed. One may follow
    /// another, so the rounds go on until none does.
    pub(super) fn weigh(
        &self,
        time: f64,
        y: &mut [f64],
        stride: usize,
        mut mass_in_slot: impl FnMut(usize, &Stage) -> Result<f64>,
    ) -> Result<bool> {
        let (count, mut last_changed) = (self.masses_that_vary().count(), None);
        for round in 0..=count {
            last_changed = None;
            for (slot, variable) in self.masses_that_vary() {
                let mass = mass_in_slot(
                    slot,
                    &Stage::new(self, time, Columns { y, len: self.body_count(), stride }),
                )?;
                if !(mass > 0.0 && mass.is_finite()) && is_finite(y) {
                    let row = variable.mass_of.and_then(|body| self.model().bodies.find(body)).unwrap_or(0);
                    let message = format!(
                        "the mass of {} is {} at t = {}",
                        self.describe_row(row),
                        text::short(mass),
                        text::short(time)
                    );
                    return Err(Error::diverged(message)
                        .at(variable.function.location())
                        .with_help("a mass must stay above 0: end a burn with `when`"));
                }
                if std::mem::replace(&mut y[6 * stride + slot], mass) != mass && !mass.is_nan() {
                    last_changed = Some(variable);
                }
            }
            if last_changed.is_none() {
                return Ok(round > 0);
            }
        }
        let error = Error::invalid("this mass depends on itself")
            .at(last_changed.and_then(|variable| variable.function.location()));
        Err(error.with_help("keep the first mass in a variable: `let dry = p.mass;`"))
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

/// A stage as it would go on if every body kept its velocities, and every variable followed its rate.
pub(super) struct Drift<'a> {
    stage: &'a Stage<'a>,
    rates: Vec<f64>,
}

fn rates_at(stage: &Stage) -> Result<Vec<f64>> {
    let rate = |variable: &Variable| match variable.mass_of {
        None => variable.function.call(stage, &Call::default()).map(|rate| rate.x),
        Some(_) => Ok(0.0),
    };
    stage.world.model().variables.items().iter().map(rate).collect()
}

impl<'a> Drift<'a> {
    pub fn from(stage: &'a Stage<'a>) -> Result<Self> {
        Ok(Self { stage, rates: rates_at(stage)? })
    }

    /// By the midpoint rule, so that the variables' second derivatives are right too.
    pub fn after<T>(&self, delay: f64, evaluate: impl FnOnce(&Stage) -> Result<T>) -> Result<T> {
        let rates =
            if self.rates.is_empty() { Vec::new() } else { self.along(&self.rates, delay / 2.0, rates_at)? };
        self.along(&rates, delay, evaluate)
    }

    fn along<T>(&self, rates: &[f64], delay: f64, evaluate: impl FnOnce(&Stage) -> Result<T>) -> Result<T> {
        let (world, time, mut motion) =
            (self.stage.world, self.stage.time + delay, self.stage.motion.to_motion());
        world.drift(&mut motion.y, motion.stride, delay);
        motion.slots_mut().iter_mut().zip(rates).for_each(|(value, rate)| *value += delay * rate);
        world.weigh_by_calls(time, &mut motion)?;
        evaluate(&Stage::new(world, time, motion.columns()))
    }
}
