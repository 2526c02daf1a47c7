//! Steps among surfaces. While no face touches anything, any scheme will do, and its path is only checked.

use super::time_stepping::TimeStepping;
use super::{StepRequest, StepResult, StepScheme};
use crate::constraints::ConstraintSolver;
use crate::error::Result;
use crate::ode::{Driver, Span};

/// Takes the step by `scheme`, as far as its path is clear; or by time-stepping, if it is not from the start.
pub(super) struct AmongSurfaces<'a>(pub &'a mut dyn StepScheme);

impl StepScheme for AmongSurfaces<'_> {
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let check = |solver: &mut ConstraintSolver| {
            solver.with_substep_contacts(|it, solver| {
                it.check_start(solver, request.bounds.start, request.start, request.surfaces)
            })
        };
        let surfaces = &check(&mut solver)?;
        let (whole, mut request) = (request.bounds, StepRequest { surfaces, ..*request });
        loop {
            if surfaces.is_touching {
                break;
            }
            let mut step = self.0.step(solver.reborrow(), driver, &request)?;
            if step.surfaces.is_some() {
                return Ok(step);
            }
            let Some(time) = first_touch(&mut solver, driver, &step, request.start)? else {
                step.surfaces = Some(surfaces.without_contacts());
                return Ok(step);
            };
            driver.forget();
            if time == whole.start {
                break;
            }
            request.bounds.end = time;
            solver.with_substep_contacts(|it, solver| it.go_to(solver, request.start, &surfaces.crushed));
        }
        TimeStepping { needs_surfaces: true }.step(solver, driver, &StepRequest { bounds: whole, ..request })
    }
}

/// The start of the first chord of the step's path on which a face touches something.
fn first_touch(
    solver: &mut ConstraintSolver,
    driver: &mut Driver,
    step: &StepResult,
    start: &[f64],
) -> Result<Option<f64>> {
    const MAX_CHORDS: f64 = 1024.0;
    let whole = Span::between(driver.span().start, step.cut.unwrap_or(driver.span().end));
    let count = if driver.method().is_adaptive() {
        (whole.h / solver.cx.settings.dt - 1e-6).ceil().clamp(1.0, MAX_CHORDS) as usize
    } else {
        1
    };
    if count == 1 && whole.h > 0.0 && whole.end == driver.span().end && !solver.constraints.relaxes_stretch()
    {
        let is_clear =
            solver.with_substep_contacts(|it, solver| it.is_clear(solver, whole, [start, driver.end()]))?;
        return Ok((!is_clear).then_some(whole.start));
    }
    let (mut from, mut to) = (start.to_vec(), start.to_vec());
    for span in (0..count).map(|index| whole.part(index, count)).filter(|span| span.h > 0.0) {
        driver.interpolate(&mut step.dynamics(solver.reborrow()), start, span.end, &mut to)?;
        if !solver.with_substep_contacts(|it, solver| it.is_clear(solver, span, [&from, &to]))? {
            return Ok(Some(span.start));
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(None)
}
