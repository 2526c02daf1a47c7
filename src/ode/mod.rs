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
mod multirate;
mod noise;
mod own_steppers;
mod scales;
mod stall;
mod step;
mod steppers;
mod stiffness;
mod system;
#[cfg(test)]
mod tests;
mod tolerance;
mod tracing;
mod vectors;

pub(crate) use boundary::{Boundary, BoundaryMethod};
pub(crate) use clock::{Clock, FrameClock, Span, is_same_time};
pub(crate) use driver::{Cost, Driver, Failure};
pub use events::Direction;
pub(crate) use events::{Arrival, EventFunctions, EventScan, EventState, Gaps};
pub(crate) use features::{FeatureSearch, SAMPLES, Samples, Stretch, Track, may_hide_crossing};
pub use initial::{Crossing, Event, Ode, Solution};
pub(crate) use initial::{Options as OdeOptions, solve};
pub(crate) use interpolant::{DenseOutput, DenseStep};
pub(crate) use jacobian::{Entry, Jacobian, Pair};
pub(crate) use limits::{Control, Limits};
pub(crate) use memory::{Choice, Memory, Scales, Steps, Stiffness, Substeps};
pub(crate) use method::{Method, MethodInfo};
pub(crate) use multirate::{Division, Inertia, Multirate, Subflow};
pub(crate) use own_steppers::{External, OwnSteppers};
pub(crate) use steppers::{Coefficients, OwnRule, OwnTableau, Slope, YOSHIDA, stable_count, tableaux};
pub(crate) use system::{ErrorScales, Formulas, Linearisation, Manifold, Rates, System};
pub(crate) use tracing::{Tracing, check_size, no_formula, not_smooth};
pub(crate) use vectors::{accumulate, advance};

/// The work that an integrator has done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The method that took the latest step, also when `"auto"` chose it.
    pub method: String,
    /// Steps taken, short ones included.
    pub steps: u64,
    /// Steps tried and thrown away. A named method with a fixed step rejects none.
    pub rejected: u64,
    /// Evaluations of the forces or the derivative that all those needed, apart from Jacobians and dense output.
    pub evaluations: u64,
    /// Steps of a world that solved all contacts together, by time-stepping, as they were too many to locate one by one.
    pub together: u64,
}

impl Stats {
    pub(crate) fn new(method: &str, Cost { steps, rejected, evaluations }: Cost) -> Self {
        Self { method: method.into(), steps, rejected, evaluations, together: 0 }
    }
}
