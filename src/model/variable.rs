//! Numbers that are integrated along with the motion, and masses that follow them.

use std::sync::Arc;

use super::{BodyId, Call, Columns, Context, Function, Motion, Role, Stage};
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

impl Context<'_> {
    pub fn masses_that_vary(&self) -> impl Iterator<Item = (usize, &Variable)> {
        self.variables.items().iter().enumerate().filter(|(_, variable)| variable.mass_of.is_some())
    }

    pub fn update_masses_by_calls(&self, time: f64, motion: &mut Motion) -> Result<()> {
        let call = |slot: usize, stage: &Stage| {
            Ok(self.variables.items()[slot].function.call(stage, &Call::default())?.x)
        };
        self.update_masses(time, &mut motion.y, motion.stride, call).map(drop)
    }

    /// Writes the masses that vary to the state `y`, and says whether any changed. One may follow
    /// another, so the rounds go on until none does.
    pub fn update_masses(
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
                let columns = Columns { y, len: self.body_count(), stride };
                let mass = mass_in_slot(slot, &Stage::new(self, time, columns))?;
                if !(mass > 0.0 && mass.is_finite()) && is_finite(y) {
                    let row = variable.mass_of.and_then(|body| self.bodies.find(body)).unwrap_or(0);
                    let (body, mass, time) = (self.describe_row(row), text::short(mass), text::short(time));
                    return Err(Error::diverged(format!("the mass of {body} is {mass} at t = {time}"))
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
}

/// A stage as it would go on if every body kept its velocities, and every variable followed its rate.
pub(crate) struct Drift<'a> {
    stage: &'a Stage<'a>,
    rates: Vec<f64>,
}

fn rates_at(stage: &Stage) -> Result<Vec<f64>> {
    let rate = |variable: &Variable| match variable.mass_of {
        None => variable.function.call(stage, &Call::default()).map(|rate| rate.x),
        Some(_) => Ok(0.0),
    };
    stage.cx.variables.items().iter().map(rate).collect()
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

    /// The same, with the bodies held still.
    pub fn after_standing<T>(&self, delay: f64, evaluate: impl FnOnce(&Stage) -> Result<T>) -> Result<T> {
        let variables = self.stage.cx.layout(self.stage.motion.stride).variables();
        self.after(delay, |later| {
            let mut y = self.stage.motion.y.to_vec();
            y[variables.clone()].copy_from_slice(&later.motion.y[variables]);
            evaluate(&Stage::new(&later.cx, later.time, super::Columns { y: &y, ..later.motion }))
        })
    }

    fn along<T>(&self, rates: &[f64], delay: f64, evaluate: impl FnOnce(&Stage) -> Result<T>) -> Result<T> {
        let (cx, time, mut motion) = (&self.stage.cx, self.stage.time + delay, self.stage.motion.to_motion());
        cx.drift(&mut motion.y, motion.stride, delay);
        motion.slots_mut().iter_mut().zip(rates).for_each(|(value, rate)| *value += delay * rate);
        cx.update_masses_by_calls(time, &mut motion)?;
        evaluate(&Stage::new(cx, time, motion.columns()))
    }
}
