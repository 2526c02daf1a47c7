//! How a step is taken. Each way is a [`StepScheme`], and `policy.rs` chooses among them.

mod articulated;
mod corners;
mod crowd;
mod diagnosis;
mod event_driven;
mod history;
mod impacts;
mod islands;
mod overshoot;
mod periodic;
mod policy;
mod rapier;
mod smooth;
mod surfaces;
#[cfg(test)]
mod tests;
mod time_stepping;

use crate::constraints::{ActiveSet, ConstraintSolver, Hit, SurfaceHistory};
use crate::dynamics::{Dynamics, Projection};
use crate::error::Result;
use crate::ode::{Clock, Cost, Driver, Memory, Span, is_same_time};
pub(crate) use corners::find_corners;
pub(crate) use diagnosis::{NOT_FINITE, describe_method, warn_of_doubtful_settings, warn_of_stiff_sums};
pub(crate) use history::{ContactHistory, Phase};
pub(crate) use impacts::{Resolution, resolve_impacts};
pub(crate) use islands::{
    ByIslands, IslandHistory, IslandWorkspace, IslandsStepped, PartHistory, PartRun, PartStepper,
    SleepingBodies, SleepingIsland, Submodel,
};
pub(crate) use periodic::{check_periodic, check_periodic_force, check_periodic_forces};
pub(crate) use policy::{ModelSummary, Policy, RAPIER, attempt_step};
pub(crate) use rapier::Rapier;
pub(crate) use time_stepping::TimeStepped;

/// What a world stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Scope {
    #[default]
    Whole,
    /// A part of another world, in a step by islands.
    Island,
    Crowd,
}

/// What a step starts from.
pub(crate) struct StepRequest<'a> {
    /// All of it under a fixed method, and as much as is accurate under an adaptive one.
    pub bounds: Span,
    /// A compact state.
    pub start: &'a [f64],
    pub memory: &'a Memory,
    pub clock: Clock,
    pub history: &'a ContactHistory,
    /// Its surfaces, once the start has been checked.
    pub surfaces: &'a SurfaceHistory,
    /// The time at which the run ends.
    pub run_end: f64,
    pub steps_so_far: u64,
    pub wants_hits: bool,
    pub scope: Scope,
    /// A derivative is being taken, which needs the world stepped as a whole.
    pub is_tracked: bool,
}

impl StepRequest<'_> {
    /// Its bounds, cut at the next point of the grid of `dt`.
    fn to_next_tick(&self) -> Span {
        let mut clock = self.clock;
        clock.move_to(self.bounds.start);
        clock.next_step(self.bounds.end)
    }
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
    pub islands: Option<IslandsStepped>,
    /// If the faces of surfaces have been seen to.
    pub surfaces: Option<SurfaceHistory>,
    /// How far its dense output is put on those rows.
    pub projection: Projection,
}

impl StepResult {
    /// The hits that are due after this time, each with its time.
    pub fn hits_after(&self, time: f64) -> impl Iterator<Item = &(f64, Hit)> {
        self.islands.iter().flat_map(move |it| &it.hits[it.hits.partition_point(|hit| hit.0 <= time)..])
    }

    /// The part of `span` around this time in which no velocity jumps.
    pub fn smooth_part(&self, span: Span, time: f64) -> Span {
        let Some(IslandsStepped { jumps, .. }) = self.islands.as_ref().filter(|it| !it.jumps.is_empty())
        else {
            return span;
        };
        let (past, coming) =
            jumps.split_at(jumps.partition_point(|&jump| jump <= time || is_same_time(jump, time)));
        let start = past.last().map_or(span.start, |&jump| jump.min(span.end));
        Span { start, end: coming.first().map_or(span.end, |jump| jump.next_down().min(span.end)), h: 0.0 }
    }

    /// The chord of a step in which surfaces touch may take them through each other, which this undoes in `y`.
    pub fn untangle(&self, solver: &mut ConstraintSolver, start: &[f64], y: &mut [f64]) -> Result<()> {
        let Some(surfaces) = self.surfaces.as_ref().filter(|_| self.is_rough()) else { return Ok(()) };
        solver.with_substep_contacts(|contacts, solver| {
            contacts.go_to(solver, start, &surfaces.crushed);
            contacts.untangle(solver, y)
        })
    }

    /// Whether it, or some island's step, was by time-stepping.
    pub fn is_rough(&self) -> bool {
        self.time_stepped.is_some() || self.islands.as_ref().is_some_and(|it| it.is_rough)
    }

    /// For its dense output.
    pub fn dynamics<'a>(&'a self, solver: ConstraintSolver<'a>) -> Dynamics<'a> {
        Dynamics { solver, active: &self.active, projection: self.projection }
    }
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
