//! A step in which no constraint can become active or inactive: the integrator's own.

use super::diagnosis::explain_blow_up;

use super::{StepRequest, StepResult, StepScheme};
use crate::constraints::ConstraintSolver;
use crate::dynamics::Dynamics;
use crate::error::Result;
use crate::ode::{Control, Cost, Driver, Failure, Method};

pub(crate) struct Smooth;

impl StepScheme for Smooth {
    fn step(
        &mut self,
        solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let active = solver.constraints.bilateral();
        let cost = integrate(&mut Dynamics::new(solver, &active), driver, request)?;
        Ok(StepResult { cost, active, ..StepResult::default() })
    }
}

/// Has the driver attempt the step. If it blows up, it is taken again to find the force at fault.
pub(crate) fn integrate(dynamics: &mut Dynamics, driver: &mut Driver, request: &StepRequest) -> Result<Cost> {
    let StepRequest { bounds, start, memory, .. } = *request;
    let (cx, control) = (dynamics.solver.cx, control(&mut dynamics.solver, driver.method(), request));
    driver.attempt(dynamics, bounds, start, memory, &control).map_err(|failure| match failure {
        Failure::Other(error) => error,
        Failure::NotFinite { time, component } => {
            let culprit = cx.find_culprit(|cx| {
                let solver = ConstraintSolver { cx, ..dynamics.solver.reborrow() };
                driver.forget();
                let dynamics = &mut Dynamics::new(solver, dynamics.active);
                _ = driver.attempt(dynamics, bounds, start, memory, &control);
            });
            explain_blow_up(cx, (driver.method(), memory), (time, component), culprit)
        }
    })
}

/// No step is longer than the past, which bounds how far it looks beyond the end of a run. Where a pulse
/// may escape the search for features, `auto` and `taylor` look as often as a fixed method would, or a
/// thousand times in the past.
fn control(solver: &mut ConstraintSolver, method: &Method, request: &StepRequest) -> Control {
    let (settings, time, end) = (solver.cx.settings, request.bounds.start, request.run_end);
    let bounds_steps = matches!(settings.integrator, Method::Auto) || settings.integrator.is_taylor();
    let is_blind = bounds_steps && method.is_adaptive() && solver.forces.is_blind();
    let (lengths, soon) =
        ([time, time / 1e3].map(|it| it.max(settings.dt)), end.min(time + 1e3 * settings.dt));
    settings.limits.bounded_control(lengths, is_blind, [if end.is_finite() { end } else { soon }, soon])
}
