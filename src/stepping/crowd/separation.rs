//! Position correction: moves bodies out of each other and onto their joints, and gives them no speed.

use super::contact::Contact;
use super::first_half::FirstHalf;
use super::system::Laws;
use super::{JOINT_ERROR, MAX_OVERLAP, MAX_OVERLAP_AT_REST, MIN_SLIP, sort_into_islands};
use crate::collision::{ContactPoint, Manifolds, NEAR, Pair, Scene, Sweep};
use crate::constraints::{ConstraintSolver, ConstraintSystem, Row, RowKind, displace, halves};
use crate::error::Result;
use crate::geometry::ManifoldPoint;
use crate::model::{Columns, set_row};
use crate::numerics::{ConeLaw, Five, Six, largest};

/// The pairs, their manifolds and their contacts, with the bodies and the joints' rows.
#[derive(Default)]
pub(super) struct Separated {
    pub pairs: Vec<Pair>,
    pub manifolds: Manifolds,
    pub contacts: Vec<Contact>,
    system: ConstraintSystem,
}

/// Also makes the velocities ones that the joints allow.
pub(super) fn after_edit(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    old: &Manifolds,
) -> Result<Manifolds> {
    solver.forces.prescribe(solver.cx, t, y)?;
    let mut found = Separated::default();
    found.look(solver, (t, y), Change::Pairs, Some((old, true)))?;
    found.with_deepest().warn_of_violations(solver.cx, t, [1e-3, 0.05]);
    found.correct(solver, t, y, false)?;
    found.with_deepest().refuse_violations(solver.cx, t)?;
    if solver.cx.joints.len() > 0 {
        solver.project_velocities(t, y, None)?;
    }
    Ok(found.manifolds)
}

/// If it `may_refuse`, `None` where the step has left a piece so deep in another that it may come out on the wrong side, or not at all.
pub(super) fn after_drift(
    solver: &mut ConstraintSolver,
    y: &mut [f64],
    first: &FirstHalf,
    may_refuse: bool,
) -> Result<Option<Separated>> {
    let (t, mut found) = (first.span.end, Separated { pairs: first.pairs.clone(), ..Separated::default() });
    let change = if first.has_strayed { Change::Pairs } else { Change::Manifolds };
    found.look(solver, (t, y), change, Some((&first.manifolds, false)))?;
    let is_through = |Contact { pair, gap, size, .. }: &Contact| {
        *gap < -0.5 * solver.constraints.colliders.depth_to_middle(&found.pairs[*pair]).min(*size)
    };
    if may_refuse && found.contacts.iter().any(is_through) {
        return Ok(None);
    }
    if found.correct(solver, t, y, true)? > NEAR / 4.0 && may_refuse {
        return Ok(None);
    }
    found.with_deepest().refuse_violations(solver.cx, t).map(|()| Some(found))
}

/// Moves within this share of a body's reach leave its pairs and their manifolds as they are.
const SMALL_MOVE: f64 = 3e-3;

/// What may have changed, with all that comes before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Change {
    Gaps,
    Manifolds,
    Pairs,
}

impl Separated {
    /// Other manifolds than its own come with whether they are stale.
    fn look(
        &mut self,
        solver: &mut ConstraintSolver,
        (t, y): (f64, &[f64]),
        change: Change,
        old: Option<(&Manifolds, bool)>,
    ) -> Result<()> {
        solver.read_joints(t, y, &mut self.system)?;
        let (colliders, frames) = (&solver.constraints.colliders, &self.system.bodies.frames);
        if change >= Change::Manifolds {
            let mut sweeps = vec![Sweep::default(); frames.len()];
            let free = colliders.all.iter().filter(|&&body| colliders.solid(body).is_free);
            free.for_each(|&body| sweeps[body].slack = 0.005 * colliders.reach(body));
            let scene = Scene { model: solver.cx, colliders, frames, sweeps: &sweeps };
            if change == Change::Pairs {
                self.pairs = scene.pairs(&mut solver.constraints.neighbours)?;
            }
            let (old, is_stale) = old.unwrap_or((&self.manifolds, false));
            self.manifolds = old.updated(&scene, &self.pairs, is_stale);
        }
        self.contacts =
            Contact::all(&self.manifolds, &self.pairs, &self.system.bodies, |pair, _| NEAR / 2.0 * pair.size);
        Ok(())
    }

    /// Gives the depth that is left. Within a step, it stops once its rounds gain little.
    fn correct(
        &mut self,
        solver: &mut ConstraintSolver,
        t: f64,
        y: &mut [f64],
        is_in_step: bool,
    ) -> Result<f64> {
        let (cx, mut past, mut is_squeezed, mut moved) = (solver.cx, Vec::new(), false, 0.0);
        loop {
            let ([depth, depth_at_rest], error) =
                (depths(&self.system, &self.contacts, cx.settings.dt), joint_error(&self.system.rows));
            let is_parted = depth <= MAX_OVERLAP && depth_at_rest <= MAX_OVERLAP_AT_REST;
            // What is squeezed gets no better. Then the joints come first.
            past.push(if is_squeezed { error } else { depth.max(error) });
            let max_rounds = if depth > MAX_OVERLAP || error > 1e3 * JOINT_ERROR { 60 } else { 8 };
            let is_stalled = past.len() > max_rounds
                || (is_in_step && matches!(past[..], [.., then, _, _, now] if now > 0.9 * then));
            if (error <= JOINT_ERROR && (is_parted || is_stalled || is_squeezed))
                || (is_stalled && is_squeezed)
            {
                return Ok(depth);
            }
            if is_stalled {
                (is_squeezed, past) = (true, Vec::new());
            }
            cx.host.check_interrupt()?;
            // A light body between heavy ones would pass their moves on too slowly.
            if is_in_step && past.len() > 2 && solver.constraints.equalities.mass_ratio < 0.05 {
                self.system.bodies.mass.level();
            }
            let bound = if depth <= MAX_OVERLAP { MAX_OVERLAP_AT_REST } else { MAX_OVERLAP };
            let mut moves = least_moves(
                solver,
                &self.system,
                &self.contacts,
                (!is_parted && !is_squeezed).then_some(bound),
            )?;
            moved += apply(solver, &mut moves, is_in_step, y);
            if is_in_step {
                pay_for_lifts(solver, &moves, y);
            }
            solver.forces.prescribe(cx, t, y)?;
            self.look(solver, (t, y), if moved > SMALL_MOVE { Change::Pairs } else { Change::Gaps }, None)?;
            moved = if moved > SMALL_MOVE { 0.0 } else { moved };
        }
    }

    /// For messages: the joints' rows, and the limits and the deepest contact if they are deep.
    fn with_deepest(&self) -> ConstraintSystem {
        let Self { pairs, contacts, system, .. } = self;
        let deepest = contacts
            .iter()
            .filter(|it| it.gap < -NEAR * it.size)
            .min_by(|a, b| (a.gap / a.size).total_cmp(&(b.gap / b.size)));
        let is_off = |row: &&Row| {
            row.violation() > if row.is_unilateral() { NEAR * row.size() } else { row.tolerance }
        };
        let mut all = ConstraintSystem {
            rows: system.rows.iter().filter(is_off).cloned().collect(),
            ..ConstraintSystem::default()
        };
        if let Some(&Contact { pair, bodies, arms, axes, gap, .. }) = deepest {
            let spot = ManifoldPoint {
                point: system.bodies.frames[bodies[0]].pose.pos + arms[0],
                normal: axes[0],
                gap,
            };
            (all.bodies, all.contacts) =
                (system.bodies.clone(), vec![ContactPoint { pair: pairs[pair], spot, features: None }]);
            all.add_contact_rows();
        }
        all
    }
}

/// Gives the greatest share of its reach by which a body's surface moves. Where it `is_limited`, none goes so far that it
/// could pass through what is not among its contacts.
fn apply(solver: &ConstraintSolver, moves: &mut [Six], is_limited: bool, y: &mut [f64]) -> f64 {
    const MAX_ANGLE: f64 = 0.5;
    let colliders = &solver.constraints.colliders;
    let furthest = largest(colliders.all.iter().map(|&body| {
        let ((shift, turn), reach) = (halves(&moves[body]), colliders.reach(body));
        let most = (0.5 * colliders.depth(body)).max(NEAR * colliders.size(body));
        let distance = shift.norm() + turn.norm() * colliders.swing(body);
        if is_limited && distance > most {
            moves[body] *= most / distance;
        }
        distance / reach.max(f64::MIN_POSITIVE)
    }));
    for (body, by) in moves.iter().enumerate().filter(|(_, by)| **by != Six::zeros()) {
        displace(solver.cx, body, &((MAX_ANGLE / halves(by).1.norm()).min(1.0) * by), y);
    }
    furthest
}

/// A body in flight gets the speed that it would have at its new height, v² + 2 g·δ, or each bounce might add energy.
fn pay_for_lifts(solver: &ConstraintSolver, moves: &[Six], y: &mut [f64]) {
    let (len, gravity) = (solver.cx.body_count(), solver.cx.settings.gravity);
    let Some(down) = gravity.try_normalize(0.0) else { return };
    for row in solver.forces.free_rows() {
        let state = Columns::compact(y, len);
        let (pos, vel, gain) = (state.pos(row), state.vel(row), 2.0 * gravity.dot(&halves(&moves[row]).0));
        let speed = down.dot(&vel);
        if gain != 0.0 && speed * speed > 4.0 * gain.abs() {
            set_row(y, len, row, pos, vel + speed * ((1.0 + gain / (speed * speed)).sqrt() - 1.0) * down);
        }
    }
}

/// The deepest overlap or violated limit as a share of its size: of all, and of those at rest.
fn depths(system: &ConstraintSystem, contacts: &[Contact], dt: f64) -> [f64; 2] {
    let is_slow = |body: usize, size: f64| system.bodies.frames[body].vel.norm() * dt < MIN_SLIP * size;
    let of_contacts = contacts.iter().filter(|it| it.gap < -MAX_OVERLAP_AT_REST * it.size || it.gap.is_nan());
    let of_contacts =
        of_contacts.map(|it| (it.gap / it.size, it.bodies.iter().all(|&body| is_slow(body, it.size))));
    let of_limits = system.rows.iter().filter(|row| row.is_unilateral());
    let of_limits = of_limits
        .map(|row| (row.violation() / row.size(), row.entries.iter().all(|it| is_slow(it.0, row.size()))));
    of_contacts.chain(of_limits).fold([0.0; 2], |[all, at_rest], (depth, is_slow)| {
        [largest([all, depth]), if is_slow { largest([at_rest, depth]) } else { at_rest }]
    })
}

fn joint_error(rows: &[Row]) -> f64 {
    largest(rows.iter().filter(|row| row.kind == RowKind::Bilateral).map(|row| row.value / row.size()))
}

/// By mass. Overlaps that are well within the `bound` stay, or all of a heap would have to move. Without one, only the
/// bilateral rows count.
fn least_moves(
    solver: &ConstraintSolver,
    system: &ConstraintSystem,
    contacts: &[Contact],
    bound: Option<f64>,
) -> Result<Vec<Six>> {
    let law = |offset: f64, is_bounded: bool| {
        let most = if is_bounded && bound.is_some() { f64::INFINITY } else { 0.0 };
        ConeLaw { offset: Five::ith(0, offset), bounds: [0.0, most], ..ConeLaw::default() }
    };
    let (contacts, bound) = bound.map_or((&[][..], MAX_OVERLAP), |bound| (contacts, bound));
    let (room, needed) = (|contact: &Contact| contact.gap + 0.3 * bound * contact.size, 0.25 * bound);
    let mut wanted = vec![f64::INFINITY; system.bodies.frames.len()];
    let violated = system.rows.iter().filter(|row| row.violation() > JOINT_ERROR * row.size());
    let of_joints = violated.flat_map(|row| row.entries.iter().map(|entry| entry.0));
    let of_contacts = contacts.iter().filter(|it| room(it) < 0.0).flat_map(|it| it.bodies);
    of_joints.chain(of_contacts).for_each(|body| wanted[body] = needed / 3.0);
    let laws = Laws {
        contact: &|at| law(room(&contacts[at]), true),
        joint: &|at| law(system.rows[at].value, system.rows[at].is_unilateral()),
        needed,
        wanted: &wanted,
    };
    Ok(sort_into_islands(solver, system, contacts).solve(&laws)?.changes)
}
