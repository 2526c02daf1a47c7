//! The derivatives of a run.
//!
//! The engine takes its steps as ever, and a [`Segment`] notes them. When derivatives are wanted, each step is taken
//! again on tracked numbers, which must arrive where the engine did. Events are worked out as they happen.

mod algebra;
mod body_law;
mod expression;
mod implicit;
mod initial_value;
mod jumps;
mod leg;
mod mechanics;
mod scheme;
mod segment;
mod soft_factors;
mod tangents;
mod time_step;

pub(crate) use algebra::{Matrix, Rotation, Triple};
pub(crate) use expression::{Expression, Expressions};
pub(crate) use initial_value::{Equation, TrackedEvent, TrackedSolution};
use jumps::free_jump;
pub(crate) use leg::Leg;
pub(crate) use mechanics::{
    Mechanics, Regime, Transition, capsule_moments, motion_jacobian, pose_of, read_state, track_joint,
};
pub(crate) use scheme::Scheme;
pub(crate) use segment::Segment;
pub(crate) use time_step::{TimeStep, numbers};

use crate::error::{Error, Result};
use crate::kernel::tracking::{self, Vector};
use crate::kernel::{Branches, Scalar};
use crate::text;

/// y′ = f(t, y) on tracked numbers. The twin of [`crate::ode::System`].
pub(crate) trait System: Send + Sync {
    /// How many of the first numbers have the next so many as their rates.
    fn positions(&self) -> usize;

    /// It adds no block to the tape.
    fn rates(&self, t: Scalar, y: &[Scalar], branches: &mut Branches) -> Result<Vec<Scalar>>;

    /// The same, which may be faster.
    fn derivative(&self, t: Scalar, y: &Vector, branches: &mut Branches) -> Result<Vector> {
        Ok(Vector::of(&self.rates(t, &y.scalars(), branches)?))
    }

    fn has_branches(&self) -> bool;

    /// The relative rounding error of its derivatives, where that is unusually large.
    fn noise(&self) -> f64 {
        0.0
    }

    /// The size of the accelerations that may cancel in it.
    fn load(&self) -> f64 {
        0.0
    }

    /// Whether `project` does anything.
    fn needs_projection(&self) -> bool {
        false
    }

    fn project(&self, _t: Scalar, _y: &mut [Scalar]) -> Result<()> {
        Ok(())
    }

    /// One step of RATTLE, for a system that needs it. `is_symmetric` tells Verlet's from Euler's.
    fn rattle(&self, _t: Scalar, _h: Scalar, _y: &Vector, _is_symmetric: bool) -> Option<Result<Vector>> {
        None
    }
}

/// A state on tracked numbers. Its time may move with the inputs too, as that of an event does.
#[derive(Clone)]
pub(crate) struct State {
    pub t: Scalar,
    pub y: Vec<Scalar>,
}

impl State {
    pub fn values(&self) -> Vec<f64> {
        self.y.iter().map(|it| it.value()).collect()
    }

    /// Takes the engine's values, and keeps its derivatives.
    pub fn adopt(&mut self, values: &[f64]) {
        self.y.iter_mut().zip(values).for_each(|(number, &value)| *number = number.with_value(value));
    }

    /// f, as plain numbers.
    pub fn slope(&self, system: &dyn System) -> Result<Vec<f64>> {
        let y = Vector::known(self.values());
        tracking::briefly(|_| Ok(system.derivative(self.t, &y, &mut Branches::default())?.values.to_vec()))
    }

    /// Moves on by a time of value 0: δy += y′ δt.
    pub fn delay(&mut self, by: Scalar, slope: &[f64]) {
        self.t = self.t + by;
        self.y.iter_mut().zip(slope).for_each(|(number, &rate)| *number = *number + rate * by);
    }

    /// How much later `guard` gets to the value that it has here: δt = −δg / g′.
    pub fn time_to(&self, slope: &[f64], guard: &dyn Fn(&Self) -> Result<Scalar>) -> Result<Scalar> {
        let change = guard(self)?.variation();
        if !change.is_tracked() {
            return Ok(Scalar::ZERO);
        }
        let rate = tracking::slope_at_zero(|delay| {
            let mut later = self.clone();
            later.delay(delay, slope);
            guard(&later)
        })?;
        if !rate.is_normal() {
            let time = text::short(self.t.value());
            return Err(Error::invalid(format!(
                "the event at t = {time} is no clean crossing, so its time has no derivative"
            )));
        }
        Ok(change / -rate)
    }
}

/// For what has no rule: "`what` carries no derivative".
pub(crate) fn unsupported(what: &str) -> Error {
    Error::invalid(format!("{what} carries no derivative"))
}

/// The error for a derivative that is not exact, from the reason.
pub(crate) fn inexact(reason: Error) -> Error {
    if reason.is_fatal() {
        reason
    } else {
        reason.reworded(|why| format!("the derivative can't be exact: {why}"))
    }
}
