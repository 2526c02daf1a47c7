//! An event-driven step. It follows one active set, and is cut short where that ends: at an impact, the
//! end of a slip, or a contact that parts. Until then the motion is smooth, so every method keeps its order.

mod guards;
mod search;

use super::policy::event_cost;
use super::smooth::integrate;
use super::time_stepping::TimeStepping;
use super::{StepRequest, StepResult, StepScheme};
use crate::constraints::{ConstraintSolver, ConstraintSystem};
use crate::dynamics::Dynamics;
use crate::error::{ErrorKind, Result};
use crate::ode::{Cost, Driver, Span};
use search::EventSearch;

pub(crate) struct EventDriven;

impl StepScheme for EventDriven {
    /// Time-stepping takes over where the state has no active set that can be followed.
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let (t, y) = (request.bounds.start, request.start);
        let mut system = solver.assemble(t, y, 0.0, true)?;
        if !system.is_crowded()
            && let (active, true) = solver.find_active_set(t, y, &mut system, 0.0)?
        {
            match follow(&mut Dynamics::new(solver.reborrow(), &active), driver, request, &system) {
                Err(error) if error.kind() == ErrorKind::Diverged && !active.multipliers.is_empty() => {}
                result => return Ok(StepResult { active, ..result? }),
            }
        }
        TimeStepping { needs_surfaces: false }.step(solver, driver, request)
    }
}

/// Integrates, and searches the dense output for the first event. `system` is that of the start.
fn follow(
    dynamics: &mut Dynamics,
    driver: &mut Driver,
    request: &StepRequest,
    system: &ConstraintSystem,
) -> Result<StepResult> {
    const MAX_TRIES: usize = 4;
    let (cx, active, is_adaptive) = (dynamics.solver.cx, dynamics.active, driver.method().is_adaptive());
    let (mut bounds, mut cost, mut tries) = (request.bounds, Cost::default(), 1);
    // The integrator sees no error in what is prescribed, nor in a force on a body that is held. A long flight would pass many images.
    if is_adaptive && (dynamics.solver.forces.has_closures() || cx.settings.periodic.repeats()) {
        bounds.end = bounds.end.min(bounds.start + 4.0 * cx.settings.dt);
    }
    let brief = system.closing_time(active.peak_acceleration, cx.settings.dt);
    loop {
        driver.forget();
        cost += integrate(dynamics, driver, &StepRequest { bounds, ..*request })?;
        let cut = EventSearch::new(dynamics.reborrow(), driver, request.start).first_event()?;
        let (end, length) = (driver.span().end, driver.span().end - bounds.start);
        let is_stalled =
            cut.unwrap_or(end) - bounds.start < 0.1 * brief && (cut.is_some() || end < bounds.end);
        // The dense output of a step that is too long for its active set may set off the wrong way.
        let h = length / 8.0;
        if !is_stalled || tries == MAX_TRIES || h < brief || is_adaptive {
            let cost = Cost { steps: 1, rejected: cost.rejected + cost.steps - 1, ..cost };
            let event_cost =
                event_cost(cx, system, active, length, [cut.is_some(), is_stalled, request.is_tracked]);
            return Ok(StepResult { cost, cut, event_cost, ..StepResult::default() });
        }
        (bounds, tries) = (Span { start: bounds.start, end: bounds.start + h, h }, tries + 1);
    }
}
