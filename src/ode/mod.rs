//! Integrators, and the solvers built on them. Each method is written once, against [`System`].

mod adaptive;
mod boundary;
mod clock;
mod driver;
mod events;
mod features;
mod initial;
mod interpolant;
mod jacobian;
mod limits;
mod memory;
mod method;
mod noise;
mod own_steppers;
mod pace;
mod scales;
mod step;
mod steppers;
mod stiffness;
#[cfg(test)]
mod tests;
mod tolerance;
mod tracing;
mod vectors;

pub(crate) use boundary::{Boundary, BoundaryMethod};
pub(crate) use clock::{Clock, FrameClock, Span, is_same_time};
pub(crate) use driver::{Cost, Driver, Failure};
pub use events::Direction;
pub(crate) use events::{Arrival, Gaps, Scan, Signals, Watcher};
pub(crate) use features::{FeatureSearch, SAMPLES, Samples, Stretch, Track, may_hide_crossing};
pub use initial::{Crossing, Event, Ode, Solution};
pub(crate) use initial::{Options as OdeOptions, solve};
pub(crate) use jacobian::{Entry, Jacobian, Pair};
pub(crate) use limits::{Control, Limits};
pub(crate) use memory::{Memory, Scales, Steps, Stiffness};
pub(crate) use method::{Method, MethodInfo};
pub(crate) use own_steppers::OwnSteppers;
pub(crate) use steppers::{OwnRule, OwnTableau, Slope};
pub(crate) use tracing::{Tracing, check_size, no_formula, not_smooth};
pub(crate) use vectors::accumulate;

use crate::error::Result;
use crate::kernel::{Scalar, Series};

/// The work that an integrator has done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The method that took the latest step, also when `"auto"` chose it.
    pub method: String,
    /// Steps taken, short ones included.
    pub steps: u64,
    /// Steps tried and thrown away. Methods with a fixed step reject none.
    pub rejected: u64,
    /// Evaluations of the forces or the derivative that all those needed, apart from Jacobians and dense output.
    pub evaluations: u64,
    /// Steps in which a world's contacts were too many to treat as single events, and were resolved together.
    pub together: u64,
}

impl Stats {
    pub(crate) fn new(method: &str, Cost { steps, rejected, evaluations }: Cost) -> Self {
        Self { method: method.into(), steps, rejected, evaluations, together: 0 }
    }
}

/// M y′ = f(t, y), where y = [x, v, the rest] and x′ = v. There need be no x.
pub(crate) trait System {
    /// The length of x.
    fn positions(&self) -> usize;

    /// Writes the derivative of all that follows x: the accelerations, then the rates of the rest.
    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()>;

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()>;

    /// Adds the derivatives of `acceleration` to an empty `out`.
    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()>;

    /// Records `derivative` as a formula.
    fn trace(&mut self, _tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        Err(not_smooth("equations that have no formula"))
    }

    /// Where the series of that formula may be kept for as long as it holds.
    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        None
    }

    /// Whether it has a formula that may be flat up to a narrow feature.
    fn may_hide_features(&mut self) -> bool {
        false
    }

    /// Hands each call of those formulas to the search.
    fn find_features(&mut self, _samples: &mut Samples, _search: &mut FeatureSearch) -> Result<()> {
        Ok(())
    }

    /// Adds to `out` a bound on the rounding within the formulas for each component of the derivative.
    fn add_rounding(&mut self, _t: f64, _y: &[f64], _out: &mut [f64]) {}

    /// Whether it changes only with a restart of the method, so that no history can go stale unnoticed.
    fn is_closed(&self) -> bool {
        false
    }

    /// How errors call a component of y.
    fn describe(&self, component: usize) -> String;

    fn check_interrupt(&self) -> Result<()>;

    /// Whether `acceleration` reads only t and x, so that its value outlives a change of v.
    fn ignores_velocity(&self) -> bool {
        false
    }

    /// Whether y must lie on a surface, as unit quaternions and joints demand.
    fn is_constrained(&self) -> bool {
        false
    }

    /// `acceleration`, without what `drift` sees to.
    fn kick(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)
    }

    /// Moves y on without forces, but for an impulse at the start that makes it end on its surface.
    /// False if there is none.
    fn drift(&mut self, span: Span, y: &mut [f64]) -> Result<bool> {
        let (x, v) = y.split_at_mut(self.positions());
        accumulate(x, span.h, v);
        Ok(true)
    }

    /// `acceleration`, without the constraints' share.
    fn free_acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)
    }

    /// Whether `linearise` is so slow that `auto` had better keep to its explicit method.
    fn has_costly_jacobian(&self) -> bool {
        false
    }

    /// The errors that a step has anyway, so that its equations need not be solved more closely: a
    /// share of the velocities, and an acceleration.
    fn roughness(&self) -> [f64; 2] {
        [0.0; 2]
    }

    /// Corrects the parts of y that are prescribed, and puts it on its surface.
    fn project(&mut self, _t: f64, _y: &mut [f64]) -> Result<()> {
        Ok(())
    }

    fn has_limits(&self) -> bool {
        false
    }

    /// Moves y back within its limits, and says whether any acted. The methods know nothing of these.
    fn limit(&mut self, _t: f64, _y: &mut [f64]) -> Result<bool> {
        Ok(false)
    }

    /// M as (row, column, value), where it is singular. `None` stands for the identity.
    fn mass(&self) -> Option<&[(u32, u32, f64)]> {
        None
    }

    /// How many components at the end of y are not in use.
    fn unused(&self) -> usize {
        0
    }

    /// A length that errors are judged against even where the motion is smaller, since the constraints
    /// are not held more closely.
    fn least_scale(&self) -> f64 {
        0.0
    }

    /// How many components at the end of y keep the plain tolerance: angles, which have no units, and tallies.
    fn unscaled(&self) -> usize {
        0
    }

    /// How many components at the end of y only add up a rate, which the Jacobian leaves out. No rate reads them.
    fn tallies(&self) -> usize {
        0
    }
}
