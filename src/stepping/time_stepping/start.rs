//! The start of a step: its length, the contacts that it may reach, and the impulses that keep them open.

use crate::collision::Colliders;
use crate::constraints::{
    Bodies, ConstraintSolver, ConstraintSystem, ImpactWindow, Impulses, PenaltyContact, ROUGH, Row, halves,
    read_rate, six,
};
use crate::error::Result;
use crate::geometry::Frame;
use crate::model::Context;
use crate::numerics::{Law, Six, Solved, largest};
use crate::ode::{Clock, Method, Span, stable_count};
use crate::stepping::StepRequest;
use crate::stepping::policy::uses_penalties;

pub(crate) struct StepStart {
    pub span: Span,
    pub system: ConstraintSystem,
    pub window: ImpactWindow,
    /// Under a steady acceleration a, the integrator moves by h v + `lead` h² a.
    pub lead: f64,
    /// Of what would strike within the step, and the state after them.
    pub bounces: Impulses,
    pub bounced: Vec<f64>,
    /// The impulses that keep every gap open, and those of them that have been applied.
    pub solved: Solved,
    laws: Vec<Law>,
    pub impulses: Impulses,
    /// Stiff springs pass loads on within a step, which no impulse at its start can foresee.
    pub uses_penalties: bool,
    /// The rows that are left to penalty contacts.
    is_soft: Vec<bool>,
}

impl StepStart {
    /// It looks again while the step turns out too long, or an impulse sends a body beyond what was looked at.
    pub fn find(solver: &mut ConstraintSolver, method: &Method, request: &StepRequest) -> Result<Self> {
        const MAX_WIDENINGS: usize = 2;
        let (cx, y, info) = (solver.cx, request.start, method.info());
        let uses_penalties = uses_penalties(solver, method);
        let follows_springs = uses_penalties || !solver.substepped.is_empty();
        let whole = request.to_next_tick();
        let joints = without_contacts(solver, whole.start, y)?;
        let stiffness =
            if follows_springs { 0.0 } else { solver.constraints.stiffness.max(joints.drive_rate(cx)) };
        let mut min_parts = parts_for_faces(solver, method, &joints.bodies, whole.h);
        let (mut margins, mut widenings) = (vec![0.0; joints.bodies.frames.len()], 0);
        loop {
            let (colliders, mut system, mut bounced) =
                (&solver.constraints.colliders, joints.clone(), y.to_vec());
            system.find_contacts_ahead(solver, whole.h / min_parts, &margins, 0.0)?;
            let h = whole.h / system.parts_of_step(whole.h, colliders, stiffness).max(min_parts);
            let is_divisible = !Clock::is_too_fine(h / 4.0, whole.end);
            let span =
                if h < whole.h && is_divisible { Span { end: whole.start + h, h, ..whole } } else { whole };
            let window = ImpactWindow { h: span.h, ahead: span.h, sink: span.h * system.sinking() };
            let bounces = solver.impact(span.start, &mut bounced, &mut system, &window)?;
            // A bounce may also have set a body spinning.
            let parts = system.parts_of_step(whole.h, &solver.constraints.colliders, stiffness);
            if (bounces.is_repeated || parts > 2.0 * whole.h / h) && !Clock::is_too_fine(h / 256.0, whole.end)
            {
                min_parts = if bounces.is_repeated { 4.0 * whole.h / h } else { parts };
                margins.fill(0.0);
                continue;
            }
            let is_soft: Vec<bool> =
                system.rows.iter().map(|row| uses_penalties && system.is_of_particle(cx, row)).collect();
            // With penalty contacts the step is backward Euler's.
            let is_penalised =
                |row: usize| is_soft[row] && PenaltyContact::is_within_reach(&system, row, span.h);
            let lead =
                if (0..is_soft.len()).any(is_penalised) { 1.0 } else { info.map_or(0.5, |it| it.lead) };
            let (solved, laws) =
                system.start_impulses(span.h, lead, &is_soft, &request.history.warm_start)?;
            let impulses = system.arrivals(&window);
            let start = Self {
                span,
                system,
                window,
                lead,
                bounces,
                bounced,
                solved,
                laws,
                impulses,
                uses_penalties,
                is_soft,
            };
            let is_beyond = start.widen(&mut margins, &joints.bodies, &solver.constraints.colliders);
            if !is_beyond || widenings == MAX_WIDENINGS {
                return Ok(start);
            }
            widenings += 1;
        }
    }

    /// Gives each body a margin for how far the impulses send it. True if one had too little.
    fn widen(&self, margins: &mut [f64], before: &Bodies, colliders: &Colliders) -> bool {
        let (bodies, h, mut is_beyond) = (&self.system.bodies, self.span.h, false);
        let change = |(now, then): (&Frame, &Frame)| six(now.vel - then.vel, now.omega - then.omega);
        let mut changes: Vec<Six> = bodies.frames.iter().zip(&before.frames).map(change).collect();
        bodies
            .mass
            .motions(self.solved.moves.iter().copied())
            .for_each(|(body, change)| changes[body] += change);
        for &body in &colliders.all {
            let (linear, angular) = halves(&changes[body]);
            let travel = h * (linear.norm() + colliders.swing(body) * angular.norm());
            is_beyond |= travel > margins[body] + 0.05 * colliders.reach(body) + 4.0 * h * self.window.sink;
            margins[body] = margins[body].max(1.5 * travel);
        }
        is_beyond
    }

    /// Gives the state that the integrator starts from. `y` is the one before the bounces.
    pub fn apply_impulses(&mut self, solver: &mut ConstraintSolver, y: &[f64]) -> Result<Vec<f64>> {
        let (cx, t, mut state) = (solver.cx, self.span.start, self.bounced.clone());
        let energy = solver.forces.tracked_energy(cx, t, y)?;
        self.system.push(cx, &self.solved.moves, 1.0, &mut state);
        self.impulses.add_solve(1.0, &self.laws, &self.solved);
        solver.forces.count_work(cx, t, &mut self.bounced, energy)?;
        solver.forces.count_work(cx, t, &mut state, energy).map(|()| state)
    }

    pub fn penalty_contacts(&self, cx: &Context, stiffness: f64) -> Vec<PenaltyContact> {
        let soft = (0..self.is_soft.len()).filter(|&row| self.is_soft[row]);
        soft.filter_map(|row| PenaltyContact::new(cx, &self.system, row, [self.span.h, stiffness])).collect()
    }

    /// Takes back what the penalty contacts have given way by on the way from `pushed` to `state`.
    pub fn undo_penetration(&mut self, cx: &Context, pushed: &[f64], state: &mut [f64]) -> Result<()> {
        let (system, h, positions) = (&mut self.system, self.span.h, 3 * cx.body_count());
        let change = |body: usize| match system.bodies.mass.is_free(body) {
            true => read_rate(cx, body, &state[positions..]) - read_rate(cx, body, &pushed[positions..]),
            false => Six::zeros(),
        };
        let changes: Vec<Six> = (0..system.bodies.frames.len()).map(change).collect();
        let offset = |row: &Row| {
            if row.is_rigid() { 0.0 } else { row.rate + row.times(&changes) + row.value.max(0.0) / h }
        };
        let offsets: Vec<f64> = system.rows.iter().map(offset).collect();
        let mut laws = system.laws(0.0, |_| 0.0, |row| system.is_of_particle(cx, &system.rows[row]));
        let solved = system.solve(&mut laws, &offsets, &[], ROUGH)?;
        system.push(cx, &solved.moves, 1.0, state);
        system.shift(cx, solved.moves.iter().copied(), h, state);
        self.impulses.add(1.0, &solved.multipliers);
        Ok(())
    }
}

/// Into how many parts to cut a step, so that nothing that may touch a face turns far in one move.
fn parts_for_faces(solver: &ConstraintSolver, method: &Method, bodies: &Bodies, h: f64) -> f64 {
    const MAX_ANGLE: f64 = 0.1;
    let (constraints, is_multirate) = (&*solver.constraints, *method == Method::MULTIRATE_VERLET);
    let rows = constraints
        .surfaces
        .obstacles
        .iter()
        .filter(|it| it.solid.shape.is_some() && !solver.substepped.is_empty())
        .map(|it| it.row);
    let near = rows.filter(|&row| {
        (solver.substepped[row] || solver.forces.is_animated(row)) && constraints.colliders.swing(row) > 0.0
    });
    let moves = if is_multirate || method.is_adaptive() { stable_count(constraints.stiffness, h) } else { 1 };
    (largest(near.map(|row| bodies.frames[row].omega.norm())) * h / (MAX_ANGLE * moves as f64))
        .ceil()
        .clamp(1.0, 64.0)
}

/// The joints' rows, and the accelerations under the forces and the joints.
fn without_contacts(solver: &mut ConstraintSolver, t: f64, y: &[f64]) -> Result<ConstraintSystem> {
    let (mut system, active) = (ConstraintSystem::default(), solver.constraints.bilateral());
    solver.read_joints(t, y, &mut system)?;
    solver.accelerate(t, y, &mut system)?;
    solver.constraints.equalities.react(&active, &mut system, &mut Vec::new())?;
    solver.leave_limits_to_substeps(&mut system);
    // The vibration of stiff springs says nothing of where a step takes their bodies.
    (0..solver.substepped.len())
        .filter(|&body| solver.substepped[body])
        .for_each(|body| system.bodies.accelerations[body] = Six::zeros());
    Ok(system)
}
