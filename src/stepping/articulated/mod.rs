//! Time-stepping in joint coordinates, for machines: Moreau's midpoint rule, with servos and damping taken implicitly.
//!
//! A step moves half way at the old speeds, finds all forces and impulses there, and moves on at the new speeds. It is
//! of order 2 between impacts, and the joints of the trees hold exactly.

mod drives;
mod impulses;
mod step;

use super::{StepRequest, StepResult, StepScheme, TimeStepped};
use crate::constraints::{ConstraintSolver, ConstraintSystem, JointTrees, RowKind};
use crate::error::Result;
use crate::model::Columns;
use crate::numerics::largest;
use crate::ode::{Clock, Cost, Driver, Span};
use crate::platform::budget;
use impulses::WarmStart;
use step::{Start, Step, Taken};

/// In one step, in radians: a body's turn, and a spring's swing.
const MAX_TURNS: [f64; 2] = [0.1, 0.25];
const MAX_PARTS: f64 = 1024.0;

pub(crate) struct Articulated;

impl StepScheme for Articulated {
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        budget::count_step()?;
        let mut trees = solver.constraints.trees.take().expect("the policy has found trees");
        let result = solver.with_system(|solver, system| step(solver, &mut trees, system, driver, request));
        solver.constraints.trees = Some(trees);
        result
    }
}

fn step(
    solver: &mut ConstraintSolver,
    trees: &mut JointTrees,
    system: &mut ConstraintSystem,
    driver: &mut Driver,
    request: &StepRequest,
) -> Result<StepResult> {
    let (cx, whole, motion) =
        (solver.cx, request.to_next_tick(), Columns::compact(request.start, solver.cx.body_count()));
    let (configuration, speeds) = trees.read(cx, motion);
    let start = Start { y: request.start, configuration: &configuration, speeds: &speeds };
    let turning =
        largest(solver.forces.free_spins().map(|(_, row)| cx.spin_in(row, motion).1.norm_squared())).sqrt();
    let rate = (turning / MAX_TURNS[0])
        .max(solver.forces.fastest_spring_rate(cx) / MAX_TURNS[1])
        .max(request.history.step_rate);
    let (mut parts, mut cost) = (
        (whole.h * rate * (1.0 - 1e-9)).ceil().clamp(1.0, MAX_PARTS),
        Cost { steps: 1, rejected: 0, evaluations: 1 },
    );
    let warm_start = &WarmStart::new(&request.history.warm_start);
    let (span, Taken { mut end, problem, error }) = loop {
        cx.host.check_interrupt()?;
        let span = if parts > 1.0 {
            Span { end: whole.start + whole.h / parts, h: whole.h / parts, ..whole }
        } else {
            whole
        };
        let may_refuse = span.h >= cx.settings.dt / MAX_PARTS && !Clock::is_too_fine(span.h / 8.0, whole.end);
        if let Some(taken) =
            Step::begin(solver.reborrow(), trees, start, warm_start, span).take(system, may_refuse)?
        {
            break (span, taken);
        }
        (parts, cost.rejected, cost.evaluations) = (2.0 * parts, cost.rejected + 1, cost.evaluations + 1);
    };
    let active = solver.constraints.bilateral();
    if system.rows.iter().any(|row| row.kind == RowKind::Bilateral) || trees.has_loose_angles {
        solver.project(&active, span.end, &mut end)?;
    }
    let energy = solver.forces.tracked_energy(cx, span.start, request.start)?;
    solver.forces.count_work(cx, span.end, &mut end, energy)?;
    driver.adopt_chord(span, [request.start, &end], &end, request.memory);
    let mut hits = Vec::new();
    request.wants_hits.then(|| system.add_hits(cx, span.end, &problem.impacts(system), &mut hits));
    let time_stepped = TimeStepped {
        hits: [Vec::new(), hits],
        should_continue: !system.contacts.is_empty(),
        warm_start: problem.forces(system, span.h),
        // The error goes with the cube of the step.
        step_rate: (2.0 * error).min(2.0).cbrt() / span.h,
        ..TimeStepped::default()
    };
    Ok(StepResult { cost, active, time_stepped: Some(time_stepped), ..StepResult::default() })
}
