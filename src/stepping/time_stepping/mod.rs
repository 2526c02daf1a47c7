//! Time-stepping: all contacts are solved together, once a step, and no event is located.
//!
//! As in RATTLE, an impulse at the start makes the integrator's step end with no gap below 0, and
//! one at the end stops what has arrived. Lasting contact keeps order 2, and impacts are timed to
//! within the step.

mod impulses;
mod integration;
mod lookahead;
mod start;

use std::sync::Arc;

use super::policy::{is_implicit_network, needs_substep_contacts, uses_penalties};
use super::{StepRequest, StepResult, StepScheme};
use crate::collision::{Manifolds, NEAR};
use crate::constraints::{
    ConstraintSolver, ConstraintSystem, ContactForce, Correction, Hit, ImpactRecord, ImpactWindow, Impulses,
    TimeStepRecord,
};

use crate::error::{ErrorKind, Result};
use crate::kernel::tracking;
use crate::model::Context;
use crate::ode::{Clock, Driver, Method, Span};
use integration::integrate_step;
use start::StepStart;

pub(crate) struct TimeStepping {
    /// Otherwise it may leave the faces of surfaces out, and its result says so.
    pub needs_surfaces: bool,
}

/// What such a step leaves for the world.
#[derive(Default)]
pub(crate) struct TimeStepped {
    /// A joint that gives way, so that the step must be taken again without it.
    pub broken: Option<usize>,
    /// At its start, and at its end.
    pub hits: [Vec<Hit>; 2],
    /// Whether the next steps should be of this kind too.
    pub should_continue: bool,
    pub warm_start: Vec<ContactForce>,
    /// Those of a crowd.
    pub manifolds: Arc<Manifolds>,
    pub step_rate: f64,
    /// While a derivative is being taken, unless springs have passed its loads on.
    pub record: Option<Arc<TimeStepRecord>>,
}

/// The end of a step, with what has arrived having been stopped.
struct StepEnd {
    system: ConstraintSystem,
    impulses: Impulses,
    /// The state after the bounces there.
    rebounded: Vec<f64>,
    record: Option<[ImpactRecord; 2]>,
}

impl StepScheme for TimeStepping {
    /// A step is taken again, shorter, if its penalties defeat Newton's method or its surfaces jam.
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        const MAX_QUARTERINGS: usize = 2;
        let (mut bounds, method) = (request.bounds, driver.method().clone());
        for _ in 0..MAX_QUARTERINGS {
            let request = &StepRequest { bounds, ..*request };
            bounds = request.to_next_tick().part(0, 4);
            match self.try_step(solver.reborrow(), driver, request) {
                Err(error)
                    if error.kind() == ErrorKind::Diverged
                        && uses_penalties(&solver, &method)
                        && !Clock::is_too_fine(bounds.h, bounds.end) => {}
                Ok((_, true))
                    if method != Method::MULTIRATE_VERLET && !Clock::is_too_fine(bounds.h, bounds.end) => {}
                result => return Ok(result?.0),
            }
        }
        Ok(self.try_step(solver, driver, &StepRequest { bounds, ..*request })?.0)
    }
}

impl TimeStepping {
    /// Says too whether surfaces have jammed.
    fn try_step(
        &self,
        solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<(StepResult, bool)> {
        let (cx, mut solver) = (solver.cx, ConstraintSolver { may_overshoot: true, ..solver });
        let substepped = match self.needs_surfaces || needs_substep_contacts(&solver, driver.method()) {
            true => solver.find_substepped(request.to_next_tick(), request.start)?,
            false => Vec::new(),
        };
        let solver = &mut ConstraintSolver { substepped: &substepped, ..solver.reborrow() };
        let mut start = StepStart::find(solver, driver.method(), request)?;
        let pushed = start.apply_impulses(solver, request.start)?;
        let (mut state, penalties) =
            (pushed.clone(), start.penalty_contacts(cx, solver.constraints.stiffness));
        let softened = ConstraintSolver { penalties: &penalties, ..solver.reborrow() };
        let (cost, memory) = integrate_step(softened, driver, request, &start, &mut state)?;
        let energy = solver.forces.tracked_energy(cx, start.span.end, &state)?;
        if start.uses_penalties {
            start.undo_penetration(cx, &pushed, &mut state)?;
        }
        let warm_start = start.system.contact_forces(&start.solved.multipliers, start.lead * start.span.h);
        let integrated =
            (request.is_tracked && penalties.is_empty() && substepped.is_empty()).then(|| state.clone());
        let mut end = StepEnd::resolve(solver, &start, &warm_start, &mut state, energy)?;
        let record = integrated.zip(end.record.take()).map(|(integrated, of_end)| {
            let (colliders, StepStart { system, bounces, bounced, impulses, lead, .. }) =
                (&solver.constraints.colliders, &mut start);
            let start = [
                system.record(colliders, bounces, [request.start, bounced]),
                system.record(colliders, impulses, [bounced, &pushed]),
            ];
            Arc::new(TimeStepRecord {
                start,
                lead: *lead,
                integrated,
                end: of_end,
                finals: [state.clone(), end.rebounded.clone()],
            })
        });
        let (mut hits_within, mut surfaces, mut is_jammed) = (Vec::new(), None, false);
        if !substepped.is_empty() {
            solver.with_substep_contacts(|contacts, solver| {
                start.impulses.add(1.0, &contacts.joint_impulses);
                (hits_within, surfaces) = (contacts.hits.all.clone(), Some(contacts.surface_history()));
                is_jammed = contacts.is_jammed;
                contacts.untangle(solver, &mut end.rebounded)
            })?;
        }
        // Bounces are jumps at the ends. Between them, a cubic would pass through what a body has struck.
        driver.adopt_chord(start.span, [&start.bounced, &state], &end.rebounded, &memory);
        let time_stepped = TimeStepped {
            hits: if request.wants_hits { hits(cx, &start, hits_within, &end) } else { Default::default() },
            broken: broken_joint(cx, start, &end),
            should_continue: end.system.is_crowded() || is_implicit_network(cx, driver.method()),
            warm_start,
            record,
            ..TimeStepped::default()
        };
        let active = solver.constraints.bilateral();
        Ok((
            StepResult { cost, active, time_stepped: Some(time_stepped), surfaces, ..StepResult::default() },
            is_jammed,
        ))
    }
}

impl StepEnd {
    /// Corrects the positions that the step's straight lines have missed, and then the velocities.
    /// `energy` is the tracked one before that.
    fn resolve(
        solver: &mut ConstraintSolver,
        start: &StepStart,
        warm_start: &[ContactForce],
        state: &mut Vec<f64>,
        energy: Option<f64>,
    ) -> Result<Self> {
        let (cx, Span { end: t, h, .. }) = (solver.cx, start.span);
        let mut system = solver.assemble(t, state, NEAR, false)?;
        system = solver.correct_positions(t, state, system, Correction::ROUGH)?;
        if system.deepest_share() > NEAR {
            let how = Correction { max_rounds: 30, ..Correction::ROUGH };
            system = solver.correct_positions(t, state, system, how)?;
        }
        system.refuse_violations(cx, t)?;
        let (window, mut rebounded) = (ImpactWindow { ahead: 0.0, ..start.window }, state.clone());
        let mut impulses = solver.impact(t, &mut rebounded, &mut system, &window)?;
        let stuck = start.system.stuck_pairs(&start.solved);
        let (stopping, laws) =
            system.end_impulses(cx, t, &window, (1.0 - start.lead) * h, &stuck, warm_start)?;
        let before = tracking::is_live().then(|| [state.clone(), rebounded.clone()]);
        for state in [state, &mut rebounded] {
            system.kick(cx, stopping.moves.iter().copied(), state);
            solver.forces.count_work(cx, t, state, energy)?;
        }
        let record = before.map(|[corrected, bounced]| {
            let (colliders, mut stops) = (&solver.constraints.colliders, Impulses::none(laws.len()));
            stops.add_solve(1.0, &laws, &stopping);
            [
                system.record(colliders, &mut impulses, [&corrected, &bounced]),
                system.record(colliders, &mut stops, [&bounced, &rebounded]),
            ]
        });
        impulses.add(1.0, &stopping.multipliers);
        solver.project(&solver.constraints.bilateral(), t, &mut rebounded)?;
        Ok(Self { system, impulses, rebounded, record })
    }
}

fn hits(cx: &Context, start: &StepStart, within: Vec<Hit>, end: &StepEnd) -> [Vec<Hit>; 2] {
    let [mut first, mut last] = [Vec::new(), within];
    start.system.add_hits(cx, start.span.start, &start.bounces, &mut first);
    start.system.add_hits(cx, start.span.end, &start.impulses, &mut last);
    end.system.add_hits(cx, start.span.end, &end.impulses, &mut last);
    [first, last]
}

fn broken_joint(cx: &Context, start: StepStart, end: &StepEnd) -> Option<usize> {
    let StepStart { system, mut impulses, bounces, .. } = start;

    // The joints' rows are the same at both ends.
    impulses.add(1.0, &bounces.sums);
    impulses.add(1.0, &end.impulses.sums);
    system.overloaded(cx, &impulses.sums, cx.settings.dt)
}
