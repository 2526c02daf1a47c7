//! The first half of a step: a kick with which no gap ends below 0, and the drift.

use super::bounces::Bounces;
use super::contact::{Contact, wanted_accuracies};
use super::system::{CrowdSystem, Laws, Solution};
use super::{JOINT_ERROR, MAX_ERROR, MIN_SLIP, Moment, sort_into_islands};
use crate::collision::{Colliders, Manifolds, Pair, Scene, Sweep};
use crate::constraints::{ConstraintSolver, ConstraintSystem, Row, RowKind, halves};
use crate::error::Result;
use crate::geometry::{Vec3, nearest_on_segment, turned};
use crate::model::{Columns, set_row, write_spin};
use crate::numerics::{ConeLaw, Five, Six, largest};
use crate::ode::Span;
use crate::platform::threads;
use crate::thresholds::MIN_CONTACTS_FOR_THREADS;

/// A loaded contact counts as closed within this share of its size.
const MAX_GAP_UNDER_LOAD: f64 = 1e-4;

pub(super) struct FirstHalf {
    pub span: Span,
    /// Those that the step may bring together.
    pub pairs: Vec<Pair>,
    /// With the forces of this half.
    pub manifolds: Manifolds,
    pub contacts: Vec<Contact>,
    pub bounces: Bounces,
    pub solution: Solution,
    /// The state at the end, with the velocities of the middle.
    pub y: Vec<f64>,
    /// Whether the joints hold, and no body has gone further than the search for contacts has looked.
    pub is_sound: bool,
    /// Whether one has gone a little further, so that it may touch what is not among the pairs.
    pub has_strayed: bool,
}

impl FirstHalf {
    /// It looks again, further, while an impulse sends a body beyond what was looked at.
    pub fn take(solver: &mut ConstraintSolver, start: &Moment, span: Span, old: &Manifolds) -> Result<Self> {
        const MAX_WIDENINGS: usize = 4;
        let mut sweeps = predict_sweeps(&solver.constraints.colliders, start, span.h);
        for widenings in 0.. {
            let mut half = Self::within(solver, start, span, old, &sweeps)?;
            // A shallow overlap is taken back the way that it came. But that does work, which a scene without losses would keep.
            let leeway = if half.bounces.has_elastic && widenings < MAX_WIDENINGS - 1 { 0.0 } else { 0.5 };
            let is_within = half.is_sound && !half.widen(solver, start, &mut sweeps, leeway);
            if is_within || !half.is_sound || widenings == MAX_WIDENINGS {
                half.is_sound &= is_within;
                return Ok(half);
            }
        }
        unreachable!("the widenings are limited")
    }

    fn within(
        solver: &mut ConstraintSolver,
        start: &Moment,
        span: Span,
        old: &Manifolds,
        sweeps: &[Sweep],
    ) -> Result<Self> {
        let (cx, bodies) = (solver.cx, &start.system.bodies);
        let scene =
            Scene { model: cx, colliders: &solver.constraints.colliders, frames: &bodies.frames, sweeps };
        let pairs = scene.pairs(&mut solver.constraints.neighbours)?;
        let mut manifolds = old.updated(&scene, &pairs, false);
        let contacts = Contact::all(&manifolds, &pairs, bodies, |Pair { bodies: [a, b], .. }, normal| {
            sweeps[*a].against(sweeps[*b]).reach_along(normal)
        });
        let mut system = sort_into_islands(solver, &start.system, &contacts);
        let bounces = Bounces::find(&mut system, start, (&pairs, &manifolds), span.h, cx.settings.dt)?;
        let mut kick = Kick::new(start, &bounces, (&pairs, &manifolds, &contacts), span.h, cx.settings.dt);
        let (solution, y, is_sound) = kick.solve(solver, &mut system, start, &pairs, span)?;
        manifolds.points.iter_mut().for_each(|point| point.forces[0] = Vec3::zeros());
        for (contact, impulse) in contacts.iter().zip(&solution.contacts) {
            contact.keep(impulse, &mut manifolds.points[contact.point], 0, span.h / 2.0);
        }
        Ok(Self { span, pairs, manifolds, contacts, bounces, solution, y, is_sound, has_strayed: false })
    }

    /// Gives each body a slack for how far the impulses send it. True if one lacked more than this share of its depth.
    fn widen(
        &mut self,
        solver: &ConstraintSolver,
        start: &Moment,
        sweeps: &mut [Sweep],
        leeway: f64,
    ) -> bool {
        let (cx, colliders, mut is_beyond) = (solver.cx, &solver.constraints.colliders, false);
        let end = Columns::compact(&self.y, cx.body_count());
        for &body in &colliders.all {
            let (moved, sweep) =
                (end.pos(body) - start.system.bodies.frames[body].pose.pos, &mut sweeps[body]);
            let turn = (self.span.h * cx.spin_in(body, end).1.norm()).min(2.0) * colliders.swing(body);
            let foreseen = nearest_on_segment((sweep.shift, sweep.shift - sweep.brakes[0]), moved);
            let strayed = (moved - foreseen).norm().max(self.bounces.lags[body].norm()) + turn;
            is_beyond |= strayed > sweep.slack + leeway * colliders.depth(body);
            self.has_strayed |= strayed > sweep.slack;
            sweep.slack = sweep.slack.max(1.25 * strayed);
        }
        is_beyond
    }
}

fn predict_sweeps(colliders: &Colliders, start: &Moment, h: f64) -> Vec<Sweep> {
    let bodies = &start.system.bodies;
    let mut sweeps = vec![Sweep::default(); bodies.frames.len()];
    for &body in &colliders.all {
        let (frame, (linear, angular)) = (&bodies.frames[body], halves(&bodies.accelerations[body]));
        let turn = (h * (frame.omega + h / 2.0 * angular).norm()).min(2.0) * colliders.swing(body);
        let (shift, reach) = (h * frame.vel, colliders.reach(body));
        let spare = if bodies.mass.is_free(body) { reach } else { 0.0 };
        let brakes = [shift.cap_magnitude(spare), Vec3::zeros()];
        sweeps[body] = Sweep { shift, brakes, slack: turn + h * h * linear.norm() + 0.005 * spare };
    }
    sweeps
}

/// The velocities of the middle of the step under the forces and the bounces, and the laws of the impulses.
struct Kick<'a> {
    velocities: Vec<Six>,
    lags: &'a [Vec3],
    contacts: Vec<ConeLaw>,
    joints: Vec<ConeLaw>,
    wanted: Vec<f64>,
}

impl<'a> Kick<'a> {
    fn new(
        start: &Moment,
        bounces: &'a Bounces,
        (pairs, manifolds, contacts): (&[Pair], &Manifolds, &[Contact]),
        h: f64,
        dt: f64,
    ) -> Self {
        let (before, accelerations) = (start.velocities(), &start.system.bodies.accelerations);
        let changes: Vec<Six> =
            bounces.changes.iter().zip(accelerations).map(|(bounce, a)| bounce + h / 2.0 * a).collect();
        let velocities: Vec<Six> = before.iter().zip(&changes).map(|(v, change)| v + change).collect();
        let of_contact = |contact: &Contact| {
            let (point, gap) = (&manifolds.points[contact.point], bounces.gap(contact));
            // A force that followed the solver's own errors of position would make a tall stack sway ever more.
            let is_error = point.forces[1] != Vec3::zeros() && gap < MAX_GAP_UNDER_LOAD * contact.size;
            ConeLaw {
                offset: contact.rate(&velocities)
                    + h / 2.0 * contact.curvature(&velocities)
                    + Five::ith(0, if is_error { 0.0 } else { gap.max(0.0) / h }),
                bounds: [0.0, f64::INFINITY],
                mu: contact.friction(&pairs[contact.pair], &before, dt),
                multiplier: contact.impulse(point, 1, h / 2.0),
            }
        };
        let of_joint = |row: &Row| {
            let curve = if row.binds_position() { h / 2.0 * row.bias } else { 0.0 };
            let gap = if row.is_unilateral() { row.value.max(0.0) / h } else { 0.0 };
            joint_law(row, row.rate + row.times(&changes) + curve + gap, h)
        };
        let (joints, wanted) =
            (start.system.rows.iter().map(of_joint).collect(), wanted_accuracies(contacts, &before, dt));
        Self {
            contacts: threads::concat(contacts.len(), MIN_CONTACTS_FOR_THREADS, |range, all| {
                all.extend(contacts[range].iter().map(of_contact))
            }),
            joints,
            wanted,
            lags: &bounces.lags,
            velocities,
        }
    }

    /// It is solved again where static friction gives way and, as in SHAKE, until the joints hold at the end. Gives
    /// that state, and whether they do.
    fn solve(
        &mut self,
        solver: &mut ConstraintSolver,
        system: &mut CrowdSystem,
        start: &Moment,
        pairs: &[Pair],
        span: Span,
    ) -> Result<(Solution, Vec<f64>, bool)> {
        const MAX_ROUNDS: usize = 12;
        /// After these, only the rigid rows are solved again.
        const MAX_FULL_ROUNDS: usize = 4;
        /// From a joint that is further off, the rounds may diverge.
        const MAX_MISS: f64 = 0.1;
        let (mut end, dt) = (ConstraintSystem::default(), solver.cx.settings.dt);
        let mut solution = self.with_laws(dt, |laws| system.solve(laws))?;
        for round in 1.. {
            let mut errors = vec![0.0; self.velocities.len()];
            if !(self.give_way(system.rows.contacts, pairs, &solution, dt, &mut errors)
                && round < MAX_FULL_ROUNDS)
            {
                let y = self.drift(solver, start, &solution, span)?;
                if self.joints.is_empty() {
                    return Ok((solution, y, true));
                }
                solver.read_joints(span.end, &y, &mut end)?;
                let [rigid, bounded] =
                    self.follow_joints([&start.system.rows, &end.rows], &solution, span.h, &mut errors);
                let has_settled =
                    rigid <= JOINT_ERROR && (bounded <= JOINT_ERROR || round >= MAX_FULL_ROUNDS);
                if has_settled || round == MAX_ROUNDS || !(rigid + bounded).is_finite() || rigid > MAX_MISS {
                    return Ok((solution, y, rigid <= 1e3 * JOINT_ERROR && bounded <= 50.0 * MAX_ERROR));
                }
            }
            self.contacts
                .iter_mut()
                .zip(&solution.contacts)
                .for_each(|(law, impulse)| law.multiplier = *impulse);
            self.joints
                .iter_mut()
                .zip(&solution.joints)
                .for_each(|(law, impulse)| law.multiplier.x = *impulse);
            let most = if round < MAX_FULL_ROUNDS { f64::INFINITY } else { f64::MIN_POSITIVE };
            self.with_laws(dt, |laws| {
                system.solve_again(laws, &|body| errors[body].min(most), &mut solution)
            })?;
        }
        unreachable!("the rounds are limited")
    }

    fn with_laws<T>(&self, dt: f64, solve: impl FnOnce(&Laws) -> T) -> T {
        solve(&Laws {
            contact: &|at| self.contacts[at],
            joint: &|at| self.joints[at],
            needed: MAX_ERROR / dt,
            wanted: &self.wanted,
        })
    }

    /// Gives the kinetic coefficient to what static friction does not hold. True if there is any.
    fn give_way(
        &mut self,
        contacts: &[Contact],
        pairs: &[Pair],
        solution: &Solution,
        dt: f64,
        errors: &mut [f64],
    ) -> bool {
        let mut has_slipped = false;
        for ((contact, law), impulse) in contacts.iter().zip(&mut self.contacts).zip(&solution.contacts) {
            let (sliding, slip) = (pairs[contact.pair].blend.friction, || {
                (law.offset + contact.rate(&solution.changes)).yz().norm()
            });
            if law.mu[0] > sliding
                && impulse.yz().norm() > 0.999 * law.mu[0] * impulse.x
                && slip() > MIN_SLIP * contact.size / dt
            {
                (law.mu[0], has_slipped) = (sliding, true);
                contact.bodies.iter().for_each(|&body| errors[body] = f64::INFINITY);
            }
        }
        has_slipped
    }

    /// Aims at what the rows have missed at the end. Gives the greatest share of its size by which a bilateral row is
    /// violated, and a unilateral one.
    fn follow_joints(
        &mut self,
        [start, end]: [&[Row]; 2],
        solution: &Solution,
        h: f64,
        errors: &mut [f64],
    ) -> [f64; 2] {
        let mut worst = [0.0; 2];
        for ((row, later), law) in
            start.iter().zip(end).zip(&mut self.joints).filter(|it| it.0.0.binds_position())
        {
            law.offset.x = later.value / h - row.times(&solution.changes);
            let (error, worst) =
                (later.violation() / later.size(), &mut worst[usize::from(row.is_unilateral())]);
            *worst = largest([*worst, error]);
            for (body, _) in row.entries.iter().filter(|_| error > JOINT_ERROR) {
                errors[*body] = errors[*body].max(error / h);
            }
        }
        worst
    }

    fn drift(
        &self,
        solver: &mut ConstraintSolver,
        start: &Moment,
        solution: &Solution,
        span: Span,
    ) -> Result<Vec<f64>> {
        let (cx, h, mut y) = (solver.cx, span.h, start.y.clone());
        let (len, before) = (cx.body_count(), Columns::compact(&start.y, cx.body_count()));
        for row in solver.forces.free_rows() {
            let (vel, omega) = halves(&(self.velocities[row] + solution.changes[row]));
            set_row(&mut y, len, row, before.pos(row) + (h * vel - self.lags[row]), vel);
            if let (Some(at), Some(rigid)) = (cx.spin_index(row, len), cx.bodies.items()[row].rigid()) {
                let rot = cx.spin_in(row, before).0;
                let spin = if cx.settings.planar {
                    (turned(rot, h * omega), omega)
                } else {
                    rigid.inertia.coast(rot, omega, h)
                };
                write_spin(&mut y[at..], spin);
            }
        }
        let layout = cx.layout(len);
        layout.variables().chain(layout.coordinates()).for_each(|at| y[at] += h * start.rates[at - 3 * len]);
        solver.normalise(span.end, &mut y).map(|()| y)
    }
}

/// For an impulse over half of a step of `h`.
pub(super) fn joint_law(row: &Row, offset: f64, h: f64) -> ConeLaw {
    let bounds = match row.kind {
        RowKind::Motor(most) => [-most * h / 2.0, most * h / 2.0],
        _ => [0.0, f64::INFINITY],
    };
    ConeLaw { offset: Five::ith(0, offset), bounds, ..ConeLaw::default() }
}
