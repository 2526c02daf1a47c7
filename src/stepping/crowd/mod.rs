//! Time-stepping for crowds: RATTLE on persistent manifolds, with work in proportion to the contacts.
//!
//! The first half of a step finds velocities with which no gap ends below 0, and the second stops what has
//! arrived. It has its own integrator, velocity Verlet, and divides a step where that is too long.

mod bounces;
mod contact;
mod first_half;
mod hits;
mod joint_rate;
mod second_half;
mod separation;
mod system;

use std::sync::Arc;

use super::{StepRequest, StepResult, StepScheme, TimeStepped};
use crate::collision::Manifolds;
use crate::constraints::{ConstraintSolver, ConstraintSystem, crushed, halves, six};
use crate::error::Result;
use crate::model::Columns;
use crate::numerics::{Six, is_finite, largest};
use crate::ode::{Clock, Cost, Driver, Span};
use crate::platform::{budget, threads};
use crate::thresholds::BODIES_FOR_EACH_THREAD;
use contact::Contact;
use first_half::FirstHalf;
use joint_rate::{joint_rate, load_rate};
use second_half::SecondHalf;
use system::{CrowdRows, CrowdSystem};

/// The deepest overlap that a step may leave, as a share of the pair's size.
const MAX_OVERLAP: f64 = 8e-4;
pub(super) const MAX_OVERLAP_AT_REST: f64 = 8e-5;
/// The solver's error may move a contact by this share of its size in one `dt`.
const MAX_ERROR: f64 = 2e-4;
/// A contact slides if it moves by more than this share of its size in one `dt`.
const MIN_SLIP: f64 = 1e-6;
/// Within this share of their size, joints hold. Their limits, and ropes, are as contacts.
const JOINT_ERROR: f64 = 1e-7;
/// Above this, a bounce loses too little to hide a step's error in the energy.
const ELASTIC_RESTITUTION: f64 = 0.99;

pub(crate) struct Crowd;

impl StepScheme for Crowd {
    fn step(
        &mut self,
        solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        threads::keep_awake(solver.cx.body_count() / BODIES_FOR_EACH_THREAD, || step(solver, driver, request))
    }
}

fn step(solver: ConstraintSolver, driver: &mut Driver, request: &StepRequest) -> Result<StepResult> {
    budget::count_step()?;
    let (cx, solver) = (solver.cx, &mut ConstraintSolver { may_overshoot: true, ..solver });
    let (t, mut y, mut manifolds) =
        (request.bounds.start, request.start.to_vec(), request.history.manifolds.clone());
    let energy = solver.forces.tracked_energy(cx, t, &y)?;
    if request.history.has_edits {
        manifolds = Arc::new(separation::after_edit(solver, t, &mut y, &manifolds)?);
    }
    let start = Moment::at(solver, t, y)?;
    let (whole, mut cost) = (request.to_next_tick(), Cost { steps: 1, rejected: 0, evaluations: 1 });
    let mut parts = start.parts_of_step(solver, whole.h, &manifolds, request.history.step_rate);
    let (first, mut second) = loop {
        cx.host.check_interrupt()?;
        let h = whole.h / parts;
        let span = if parts > 1.0 { Span { end: t + h, h, ..whole } } else { whole };
        let is_last_try = h < cx.settings.dt / 1024.0 || Clock::is_too_fine(h / 8.0, whole.end);
        let doubts = match is_last_try {
            true => Doubts::None,
            // Shorter steps don't help what was squeezed already.
            false if manifolds.all.iter().any(|it| it.overlap > 2.0 * MAX_OVERLAP) || cost.rejected >= 4 => {
                Doubts::Firm
            }
            false => Doubts::All,
        };
        if let Some(halves) = try_step(solver, &start, span, &manifolds, doubts)? {
            break halves;
        }
        (parts, cost.rejected, cost.evaluations) = (2.0 * parts, cost.rejected + 1, cost.evaluations + 1);
    };
    start.refuse_crush(solver, first.span, &second.y)?;
    solver.forces.count_work(cx, first.span.end, &mut second.y, energy)?;
    driver.adopt_chord(first.span, [&start.y, &second.y], &second.y, request.memory);
    let time_stepped = TimeStepped {
        hits: [Vec::new(), if request.wants_hits { hits::find(cx, &first, &second) } else { Vec::new() }],
        broken: hits::broken_joint(cx, &start, &first, &second),
        should_continue: true,
        step_rate: load_rate(
            cx,
            &start.system,
            [&first.solution.joints, &second.solution.joints],
            first.span.h,
        )
        .max(second.bounce_rate),
        manifolds: Arc::new(second.manifolds),
        ..TimeStepped::default()
    };
    Ok(StepResult { cost, time_stepped: Some(time_stepped), ..StepResult::default() })
}

/// What may show that a step is too long: joints that don't hold, a way through a sheet, and forces that change fast.
/// Unless that has not helped, so may deep overlaps and too many bounces.
#[derive(Clone, Copy, PartialEq)]
enum Doubts {
    All,
    Firm,
    None,
}

/// `None` if the step is too long.
fn try_step(
    solver: &mut ConstraintSolver,
    start: &Moment,
    span: Span,
    manifolds: &Manifolds,
    doubts: Doubts,
) -> Result<Option<(FirstHalf, SecondHalf)>> {
    let first = FirstHalf::take(solver, start, span, manifolds)?;
    if (!first.is_sound && doubts != Doubts::None) || (first.bounces.has_too_many && doubts == Doubts::All) {
        return Ok(None);
    }
    Ok(SecondHalf::take(solver, start, &first, doubts)?.map(|second| (first, second)))
}

fn sort_into_islands<'a>(
    solver: &ConstraintSolver,
    system: &'a ConstraintSystem,
    contacts: &'a [Contact],
) -> CrowdSystem<'a> {
    let mass_ratio = solver.constraints.equalities.mass_ratio;
    CrowdSystem::new(CrowdRows { bodies: &system.bodies, joints: &system.rows, contacts, mass_ratio })
}

/// A compact state with its bodies, its joints' rows, and its rates under the forces alone.
struct Moment {
    y: Vec<f64>,
    /// Its accelerations leave out the gyroscopic part, which the drift takes.
    system: ConstraintSystem,
    rates: Vec<f64>,
}

impl Moment {
    fn at(solver: &mut ConstraintSolver, t: f64, y: Vec<f64>) -> Result<Self> {
        let (cx, mut system) = (solver.cx, ConstraintSystem::default());
        let mut rates = vec![0.0; y.len() - 3 * cx.body_count()];
        solver.read_joints(t, &y, &mut system)?;
        solver.accelerate_into(t, &y, &mut system, &mut rates)?;
        if !is_finite(&rates) {
            return Err(super::diagnosis::explain_bad_force(solver, t, &y, &rates));
        }
        for (_, row) in solver.forces.free_spins().filter(|_| !cx.settings.planar) {
            let (rot, omega) = cx.spin_in(row, Columns::compact(&y, cx.body_count()));
            let gyroscopic = cx.bodies.items()[row].rigid().map(|it| it.inertia.gyroscopic(rot, omega));
            system.bodies.accelerations[row] -= six(Default::default(), gyroscopic.unwrap_or_default());
        }
        Ok(Self { y, system, rates })
    }

    /// Between two things that can't yield, impulses grow without bound, and shoot bodies out far faster than anything came.
    fn refuse_crush(&self, solver: &ConstraintSolver, span: Span, y: &[f64]) -> Result<()> {
        let (cx, bodies) = (solver.cx, &self.system.bodies);
        if !solver.forces.prescribes() {
            return Ok(());
        }
        let (rows, end) = (0..cx.body_count(), Columns::compact(y, cx.body_count()));
        let by_forces =
            |row: usize| bodies.frames[row].vel.norm() + span.h * halves(&bodies.accelerations[row]).0.norm();
        let given = largest(rows.map(by_forces).chain(cx.animated_rows().map(|row| end.vel(row).norm())));
        let limit = (1e3 * given).max(1e3);
        let shot = solver.forces.free_rows().find(|&row| end.vel(row).norm() > limit);
        shot.map_or(Ok(()), |row| Err(crushed(&cx.describe_row(row), span.start)))
    }

    fn velocities(&self) -> Vec<Six> {
        self.system.bodies.frames.iter().map(|frame| six(frame.vel, frame.omega)).collect()
    }

    /// A slower approach is one that the forces may build up within a step, and does not bounce.
    fn slowest_hit(&self, contact: &Contact, restitution: f64, h: f64, dt: f64) -> f64 {
        let acceleration = largest(
            contact.bodies.iter().map(|&body| halves(&self.system.bodies.accelerations[body]).0.norm()),
        );
        let step = if restitution > ELASTIC_RESTITUTION { h } else { dt };
        (step / 2.0 * acceleration).max(MIN_SLIP * contact.size / dt)
    }

    /// Into how many parts to cut a step, so that no body turns far and no spring swings far.
    fn parts_of_step(&self, solver: &ConstraintSolver, h: f64, manifolds: &Manifolds, step_rate: f64) -> f64 {
        const MAX_PARTS: f64 = 256.0;
        /// In radians: for a body with corners near others, for one with joints, for a spring, and for a link under load.
        const MAX_TURNS: [f64; 4] = [0.6, 0.1, 0.25, 1.0];
        let (frames, colliders) = (&self.system.bodies.frames, &solver.constraints.colliders);
        let near =
            manifolds.all.iter().filter(|it| !it.points.is_empty()).flat_map(|it| [it.key[0], it.key[1]]);
        let near = near.filter_map(|number| solver.cx.bodies.row_of_number(number));
        let with_corners =
            near.filter(|&body| colliders.solids[body].is_some() && colliders.swing(body) > 0.0);
        let of_contacts = largest(with_corners.map(|body| frames[body].omega.norm()));
        let rates =
            [of_contacts, joint_rate(solver.cx, &self.system, h), solver.constraints.stiffness, step_rate];
        (h * largest((0..4).map(|kind| rates[kind] / MAX_TURNS[kind]))).ceil().clamp(1.0, MAX_PARTS)
    }
}
