//! How a step is taken. Each way is a [`StepScheme`], and `policy.rs` chooses among them.

mod corners;
mod diagnosis;
mod event_driven;
mod history;
mod impacts;
mod policy;
mod rapier;
mod smooth;
#[cfg(test)]
mod tests;
mod time_stepping;

use crate::constraints::{ActiveSet, ConstraintSolver};
use crate::error::Result;
use crate::ode::{Clock, Cost, Driver, Memory, Span};
pub(crate) use corners::find_corners;
pub(crate) use diagnosis::{NOT_FINITE, describe_method, warn_of_doubtful_settings};
pub(crate) use history::{ContactHistory, Phase};
pub(crate) use impacts::{Resolution, resolve_impacts};
pub(crate) use policy::{ModelSummary, Policy, RAPIER, attempt_step};
pub(crate) use rapier::Rapier;
pub(crate) use time_stepping::TimeStepped;

/// What a step starts from.
pub(crate) struct StepRequest<'a> {
    /// All of it under a fixed method, and as much as is accurate under an adaptive one.
    pub bounds: Span,
    /// A compact state.
    pub start: &'a [f64],
    pub memory: &'a Memory,
    pub clock: Clock,
    pub history: &'a ContactHistory,
    /// The time at which the run ends.
    pub run_end: f64,
    pub steps_so_far: u64,
    pub wants_hits: bool,
}

/// A step that the driver holds, and that is yet to be accepted.
#[derive(Default)]
pub(crate) struct StepResult {
    pub cost: Cost,
    /// Its dense output is put on these rows.
    pub active: ActiveSet,
    /// When the active set ends, if that is within the step.
    pub cut: Option<f64>,
    /// What it adds to the event rate.
    pub event_cost: f64,
    pub time_stepped: Option<TimeStepped>,
}

/// One way to take a step. It changes nothing but its own workspace and the driver, so a step that fails leaves no trace.
pub(crate) trait StepScheme {
    fn step(
        &mut self,
        solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult>;
}
