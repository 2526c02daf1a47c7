//! Collision detection within sub-steps. Each pair is looked at again only when its bodies have travelled far
//! enough to close its gap, or to change how it touches.

use smallvec::SmallVec;

use super::SubstepContacts;
use super::block::Block;
use super::obstacle_contact::Move;
use super::point::{PointBlock, Velocities};
use super::self_contact::Maker;
use crate::collision::{ContactPoint, Pair, is_near_miss, vector_at};
use crate::constraints::{ConstraintSolver, ConstraintSystem};
use crate::error::Result;
use crate::geometry::{Convex, Placed, Separation, Vec3};
use crate::model::{Context, Stage};
use crate::ode::Span;

/// A contact's rows stand while its bodies travel this share of its size.
const REUSE: f64 = 3e-3;

/// Two pieces that may touch within the step.
pub(super) struct Candidate {
    pair: Pair,
    /// Whether a point block will do for it.
    is_point: bool,
    /// Its place among those or the manifolds, once it has come close.
    place: Option<usize>,
}

/// The points at which a pair touches, or nearly does.
#[derive(Default)]
pub(super) struct Manifold {
    pub bodies: [usize; 2],
    pub points: SmallVec<[Vec3; 1]>,
    pub blocks: Vec<Block>,
}

fn is_particle(cx: &Context, body: usize) -> bool {
    cx.bodies.items().get(body).is_some_and(|it| it.spin.is_none() && it.lock.is_none())
}

impl SubstepContacts {
    /// Brings the blocks up to date for the move from `y`, which `travel` has measured. Says whether any is new.
    pub(super) fn detect(
        &mut self,
        solver: &mut ConstraintSolver,
        span: Span,
        y: &mut [f64],
    ) -> Result<bool> {
        let (cx, len) = (solver.cx, solver.cx.body_count());
        let is_beyond = self.travel.is_beyond(len, span.h, y);
        if is_beyond {
            self.read_bodies(solver, span.start, y, true);
            self.travel.look_ahead(solver, [span.h, self.step.end - span.start], y);
            self.find_candidates(solver, y)?;
        }
        let (candidates, readings) = (&self.candidates, &self.travel.readings);
        let due = self.schedule.due(
            self.travel.longest,
            #[inline(always)]
            |at| readings[candidates[at].pair.bodies[0]] + readings[candidates[at].pair.bodies[1]],
        );
        let due_faces = self.obstacles.due(&self.travel);
        if !is_beyond && due.len() + due_faces.len() > 0 {
            self.read_bodies(solver, span.start, y, false);
        }
        let mut has_news = false;
        for index in due {
            has_news |= self.look_at(index as usize, solver, span.h, y);
        }
        let (surfaces, (positions, all)) = (&solver.constraints.surfaces, y.split_at_mut(3 * len));
        let maker =
            Maker { cx, surfaces, inverse_masses: &solver.forces.inverse_masses, guesses: &self.guesses };
        let (now, velocities) = (
            Move { bodies: &self.system.bodies, positions, h: span.h },
            &mut Velocities { all, given: &mut self.given, len },
        );
        for place in due_faces {
            has_news |=
                self.obstacles.look_at(place as usize, (solver, &maker), (now, &self.travel), velocities);
        }
        if surfaces.has_thickness() {
            self.own.near.aim_at(positions, velocities.all, span.h);
            has_news |= self.own.detect(&maker, velocities)?;
        }
        Ok(has_news)
    }

    /// Unless it reads `all`, a particle's frame is left to the pairs that need it.
    pub(super) fn read_bodies(&mut self, solver: &mut ConstraintSolver, t: f64, y: &[f64], all: bool) {
        let (stage, bodies) = (Stage::compact(solver.cx, t, y), &mut self.system.bodies);
        solver.forces.follow_masses(stage.motion);
        match all || solver.cx.variables.len() > 0 {
            true => bodies.read(&stage, solver.forces, &solver.constraints.colliders.planes),
            false => bodies.read_rigid(&stage, solver.forces),
        }
    }

    /// The broad phase, for as far as `travel` has looked ahead.
    fn find_candidates(&mut self, solver: &ConstraintSolver, y: &mut [f64]) -> Result<()> {
        let (cx, len, travel) = (solver.cx, solver.cx.body_count(), &self.travel);
        let pairs = solver.constraints.colliders.pairs(
            cx,
            &self.system.bodies.frames,
            |body| travel.boxes[body],
            |body| travel.margins[body],
        )?;
        let known: rustc_hash::FxHashMap<_, _> = self
            .candidates
            .drain(..)
            .filter_map(|it| Some(((it.pair.bodies, it.pair.pieces), it.place?)))
            .collect();
        let (mut manifolds, mut points) =
            (std::mem::take(&mut self.manifolds), std::mem::take(&mut self.points));
        self.point_bodies.clear();
        for pair in pairs.into_iter().filter(|pair| solver.is_substepped(pair.bodies.into_iter())) {
            let stays = |body: usize| cx.bodies.items().get(body).is_none_or(|it| it.fixed);
            let is_point = pair.blend.restitution == 0.0
                && pair.bodies.iter().all(|&it| is_particle(cx, it) || stays(it));
            let place = known.get(&(pair.bodies, pair.pieces)).map(|&place| match is_point {
                true => self.add_point(pair.bodies, std::mem::replace(&mut points[place], PointBlock::IDLE)),
                false => self.add_manifold(std::mem::take(&mut manifolds[place])),
            });
            self.candidates.push(Candidate { pair, is_point, place });
        }
        self.schedule.reset(self.candidates.len());
        let (positions, all) = y.split_at_mut(3 * len);
        let velocities = &mut Velocities { all, given: &mut self.given, len };
        for left in points.iter_mut().filter(|it| it.is_loaded()) {
            left.set_impulse(Vec3::zeros(), velocities);
        }
        // Bodies are read before that, but only their places count.
        let now = Move { bodies: &self.system.bodies, positions, h: 0.0 };
        self.obstacles.find_pairs(
            (cx, &solver.constraints.surfaces),
            (now, &self.travel),
            &mut self.guesses,
            velocities,
        )
    }

    fn add_point(&mut self, bodies: [usize; 2], block: PointBlock) -> usize {
        self.points.push(block);
        self.point_bodies.push(bodies);
        self.points.len() - 1
    }

    fn add_manifold(&mut self, manifold: Manifold) -> usize {
        self.manifolds.push(manifold);
        self.manifolds.len() - 1
    }

    /// The narrow phase. Says whether the pair has gained points.
    fn look_at(&mut self, index: usize, solver: &ConstraintSolver, h: f64, y: &mut [f64]) -> bool {
        let Candidate { pair, is_point, place } = self.candidates[index];
        self.find_contacts(index, solver, h, y);
        if self.system.contacts.is_empty() && place.is_none() {
            return false;
        }
        let place = place.unwrap_or_else(|| match is_point {
            true => self.add_point(pair.bodies, PointBlock::IDLE),
            false => self.add_manifold(Manifold { bodies: pair.bodies, ..Manifold::default() }),
        });
        self.candidates[index].place = Some(place);
        let (len, ConstraintSystem { bodies, contacts, rows, .. }) =
            (solver.cx.body_count(), &mut self.system);
        let (positions, all) = y.split_at_mut(3 * len);
        if is_point {
            let block =
                contacts.first().map_or(PointBlock::IDLE, |contact| point_block(solver, contact, positions));
            let is_new = self.points[place].mass == 0.0 && block.mass > 0.0;
            self.points[place].replace(block, None, &mut Velocities { all, given: &mut self.given, len });
            return is_new;
        }
        let Manifold { points, blocks, .. } = &mut self.manifolds[place];
        let before: SmallVec<[_; 4]> =
            blocks.drain(..).map(|block| (block.impulses, block.penalty)).collect();
        points.clear();
        for contact in &*contacts {
            rows.clear();
            contact.add_rows(0, bodies, rows);
            if let Some(block) = Block::new(solver, bodies, rows, all) {
                blocks.push(block);
                points.push(contact.spot.point);
            }
        }
        blocks.iter_mut().zip(&before).for_each(|(block, kept)| (block.impulses, block.penalty) = *kept);
        blocks.len() > before.len()
    }

    /// Leaves a candidate's points in the system, and sets when it is next due.
    fn find_contacts(&mut self, index: usize, solver: &ConstraintSolver, h: f64, y: &[f64]) {
        let (cx, colliders, len) = (solver.cx, &solver.constraints.colliders, solver.cx.body_count());
        let (Candidate { pair, place, .. }, ConstraintSystem { bodies, contacts, .. }) =
            (&self.candidates[index], &mut self.system);
        for &body in pair.bodies.iter().filter(|&&body| body < len) {
            let frame = &mut bodies.frames[body];
            (frame.pose.pos, frame.vel) = (vector_at(y, len, body), vector_at(&y[3 * len..], len, body));
        }
        let (both, frames) = (|of: &[f64]| of[pair.bodies[0]] + of[pair.bodies[1]], &bodies.frames);
        let is_straight = pair.bodies.iter().all(|&body| frames[body].omega == Vec3::zeros());
        let way = match pair.bodies.map(|body| frames[body].vel) {
            [a, b] if is_straight => h * (a - b).norm(),
            _ => both(&self.travel.moves),
        };
        let (reach, [a, b]) = (1.5 * way + REUSE * pair.size, colliders.placed(pair, frames));
        let gap = Separation::of(&a, &b).gap;
        let may_pass =
            place.is_none() && is_straight && way > 0.1 * pair.size.min(gap.max(0.0) + pair.size / 10.0);
        contacts.clear();
        if gap <= reach && !(may_pass && is_near_miss(colliders, pair, frames, h)) {
            colliders.add_contacts(*pair, frames, reach, contacts);
        }
        contacts.retain_mut(|contact| smooth_corner(solver, contact, [&a, &b], &y[..3 * len]).is_some());
        // A particle's rows on a plane never change.
        let is_steady = matches!(b.convex, Convex::Ground) && is_particle(cx, pair.bodies[0]);
        let due = match contacts.is_empty() {
            false if is_steady => f64::INFINITY,
            false => both(&self.travel.odometers) + gap.max(reach),
            true => both(&self.travel.odometers) + gap.max(REUSE * pair.size),
        };
        self.schedule.postpone(index, due);
    }
}

/// Gives a surface's corner the normal that its faces allow, if they do any. Among triangles, the narrow phase has seen to that.
fn smooth_corner(
    solver: &ConstraintSolver,
    ContactPoint { pair, spot, .. }: &mut ContactPoint,
    pieces: [&Placed; 2],
    positions: &[f64],
) -> Option<()> {
    let (cx, constraints, are_particles) =
        (solver.cx, &*solver.constraints, pair.bodies.map(|body| is_particle(solver.cx, body)));
    let (side, sign) = if are_particles[0] { (0, 1.0) } else { (1, -1.0) };
    if are_particles[0] == are_particles[1]
        || matches!(pieces[1 - side].convex, Convex::Triangle(_) | Convex::Ground)
    {
        return Some(());
    }
    let (corner, old) = (pair.bodies[side], sign * spot.normal);
    let sizes @ [radius, _] =
        [cx.bodies.items()[corner].radius, constraints.colliders.piece(pair, 1 - side).radii[1]];
    let own = (&[corner as u32][..], pieces[side].pose.pos);
    let normal = constraints.surfaces.true_normal(own, (pieces[1 - side], old), sizes, positions)?;
    if normal != old {
        (spot.normal, spot.gap) = (sign * normal, (spot.gap + radius) * normal.dot(&old) - radius);
    }
    Some(())
}

fn point_block(
    solver: &ConstraintSolver,
    ContactPoint { pair, spot, .. }: &ContactPoint,
    positions: &[f64],
) -> PointBlock {
    let (cx, [a, b]) = (solver.cx, pair.bodies);
    let terms = [(a, 1.0), (b, -1.0)]
        .map(|(body, sign)| (body as u32, if is_particle(cx, body) { sign } else { 0.0 }));
    let mut block =
        PointBlock::new(&terms, (spot.normal, 0.0), &solver.forces.inverse_masses, cx.settings.planar);
    block.set_gap(spot.gap, spot.normal, positions);
    let share = if terms.iter().all(|term| term.1 != 0.0) { 1e-4 } else { 1e-6 };
    (block.friction, block.tolerance) =
        ([pair.blend.static_friction, pair.blend.friction], share * pair.size);
    block
}
