//! The integrator's part of a step, between the impulses at its ends.

use super::start::StepStart;
use crate::constraints::{ConstraintSolver, Outcome, Trial};
use crate::dynamics::Dynamics;
use crate::error::Result;
use crate::ode::{Cost, Driver, Memory, Method, Span, stable_count};
use crate::stepping::StepRequest;
use crate::stepping::smooth::integrate;

/// With the joints, the solver's penalties, and the contacts that are left to sub-steps.
pub(super) fn integrate_step(
    mut solver: ConstraintSolver,
    driver: &mut Driver,
    request: &StepRequest,
    start: &StepStart,
    state: &mut Vec<f64>,
) -> Result<(Cost, Memory)> {
    let (method, span) = (driver.method().clone(), start.span);
    if !solver.substepped.is_empty() {
        solver.with_substep_contacts(|it, _| it.prepare(request.surfaces.clone(), request.wants_hits));
    }
    if solver.substepped.is_empty() || method == Method::MULTIRATE_VERLET {
        return integrate_over(solver, driver, request, span, state);
    }
    // A fixed method keeps the step that it was given, unless it is implicit and something pushes.
    let is_divided =
        !start.uses_penalties && (method.is_adaptive() || method.info().is_some_and(|it| it.implicit));
    let count = if is_divided { stable_count(solver.constraints.stiffness, span.h) } else { 1 };
    if count > 1 && !method.is_adaptive() && !request.surfaces.is_touching {
        let mut tried = state.clone();
        if let (whole, false) = integrate_in_parts(&mut solver, driver, request, (start, 1), &mut tried)? {
            *state = tried;
            return Ok(whole);
        }
    }
    Ok(integrate_in_parts(&mut solver, driver, request, (start, count), state)?.0)
}

/// Each part is corrected for its contacts. Says too whether any pushed.
fn integrate_in_parts(
    solver: &mut ConstraintSolver,
    driver: &mut Driver,
    request: &StepRequest,
    (start, count): (&StepStart, usize),
    state: &mut Vec<f64>,
) -> Result<((Cost, Memory), bool)> {
    let (cx, mut cost, mut memory, mut is_pushed) =
        (solver.cx, Cost::default(), request.memory.clone(), false);
    // Only Newton's method finds which of these contacts close, and where it fails the correction must do.
    let (is_linear, is_lenient) =
        (*driver.method() == Method::LINEARLY_IMPLICIT, *driver.method() == Method::TR_BDF2);
    let mut lenient = (!is_lenient)
        .then(|| Driver::new(if is_linear { Method::FEW_NEWTON_STEPS } else { Method::LenientEuler }));
    // The steps of statics are very long.
    let most_tries = if cx.is_frozen() { 6 } else { 3 - usize::from(is_linear) };
    solver.with_substep_contacts(|contacts, _| contacts.begin(start.span));
    for span in (0..count).map(|index| start.span.part(index, count)) {
        if start.uses_penalties {
            let energy = solver.forces.tracked_energy(cx, span.start, state)?;
            solver.with_substep_contacts(|it, solver| it.foresee(solver, span, state))?;
            solver.forces.count_work(cx, span.start, state, energy)?;
        }
        let before = state.clone();
        for tries in 1.. {
            let mut penalties = solver.with_substep_contacts(|it, solver| {
                if start.uses_penalties { it.penalties(solver, &before) } else { Vec::new() }
            });
            let own = penalties.len();
            penalties.extend_from_slice(solver.penalties);
            let softened = ConstraintSolver { penalties: &penalties, substepped: &[], ..solver.reborrow() };
            let driver = lenient
                .as_mut()
                .filter(|_| own > 0 || (start.uses_penalties && !is_linear))
                .unwrap_or(driver);
            let (more, next) =
                integrate_over(softened, driver, &StepRequest { memory: &memory, ..*request }, span, state)?;
            cost += more;
            let trial = Trial {
                lead: if penalties.is_empty() { start.lead } else { 1.0 },
                penalties: start.uses_penalties.then_some(&penalties[..own]),
                may_repeat: start.uses_penalties && tries < most_tries,
            };
            let energy = solver.forces.tracked_energy(cx, span.end, state)?;
            let outcome =
                solver.with_substep_contacts(|it, solver| it.correct(solver, span, trial, &before, state))?;
            if outcome != Outcome::Repeat {
                solver.forces.count_work(cx, span.end, state, energy)?;
                (memory, is_pushed) = (next, is_pushed || outcome == Outcome::Corrected);
                break;
            }
            state.clone_from(&before);
            (cost.steps, cost.rejected) = (cost.steps - more.steps, cost.rejected + 1);
        }
        cx.host.check_interrupt()?;
    }
    Ok(((cost, memory), is_pushed))
}

/// The integrator's own steps over the span.
fn integrate_over(
    solver: ConstraintSolver,
    driver: &mut Driver,
    request: &StepRequest,
    span: Span,
    state: &mut Vec<f64>,
) -> Result<(Cost, Memory)> {
    let (mut memory, mut cost, mut time) = (request.memory.clone(), Cost::default(), span.start);
    let active = solver.constraints.bilateral();
    let dynamics = &mut Dynamics::new(solver, &active);
    memory.restart();
    driver.forget();
    while time < span.end {
        let bounds =
            Span { start: time, h: if driver.method().is_adaptive() { 0.0 } else { span.h }, ..span };
        cost +=
            integrate(dynamics, driver, &StepRequest { bounds, start: state, memory: &memory, ..*request })?;
        time = driver.span().end;
        driver.accept(state, &mut memory);
    }
    memory.restart();
    Ok((cost, memory))
}
