//! Collision detection within sub-steps. Each pair is looked at again only when its bodies have travelled far
//! enough to close its gap, or to change how it touches.

use smallvec::SmallVec;

use super::SubstepContacts;
use super::block::Block;
use crate::collision::{Colliders, NEAR, Pair};
use crate::constraints::{ConstraintSolver, ConstraintSystem, RowKind, rate_index};
use crate::error::Result;
use crate::geometry::{Bounds, Convex, Frame, Separation, Vec3};
use crate::model::{Context, Stage};
use crate::numerics::DisjointSets;
use crate::ode::Span;

/// A contact's rows stand while its bodies travel this share of its size.
const REUSE: f64 = 3e-3;

/// Two pieces that may touch within the step.
pub(super) struct Candidate {
    pub pair: Pair,
    /// The reading of both odometers together at which it must be looked at again.
    due: f64,
    /// Its place among the manifolds, once it has come close.
    manifold: Option<usize>,
}

/// The points at which a pair touches, or nearly does.
pub(super) struct Manifold {
    pub bodies: [usize; 2],
    pub points: SmallVec<[Vec3; 1]>,
    pub blocks: Vec<Block>,
}

/// How fast any point of a body's surface moves.
fn speed(colliders: &Colliders, body: usize, frame: &Frame) -> f64 {
    frame.vel.norm() + colliders.swing(body) * frame.omega.norm()
}

fn pairs_within(cx: &Context, colliders: &Colliders, frames: &[Frame], margins: &[f64]) -> Result<Vec<Pair>> {
    let bounds = |body: usize| Bounds::around(frames[body].pose.pos, margins[body]);
    colliders.pairs(cx, frames, bounds, |body| margins[body])
}

impl ConstraintSolver<'_> {
    /// Marks the bodies whose contacts are left to sub-steps: those on springs, and those near them, directly
    /// or not. A rigid body with a joint needs the exact solver. The list is empty if there are none.
    pub fn find_substepped(&mut self, span: Span, y: &[f64]) -> Result<Vec<bool>> {
        let (cx, mut system) = (self.cx, ConstraintSystem::default());
        let mut is_eligible: Vec<bool> = self.forces.inverse_masses.iter().map(|&it| it > 0.0).collect();
        for row in cx.whole_joints().flat_map(|(_, joint)| &joint.ends).filter_map(|end| cx.row_of(end)) {
            is_eligible[row] &= cx.bodies.items()[row].spin.is_none();
        }
        let mut marks = vec![false; cx.body_count()];
        self.forces.sprung_rows().for_each(|row| marks[row] = is_eligible[row]);
        if !marks.contains(&true) {
            return Ok(Vec::new());
        }
        if self.constraints.colliders.all.iter().any(|&body| is_eligible[body] && !marks[body]) {
            self.read_joints(span.start, y, &mut system)?;
            let (colliders, frames) = (&self.constraints.colliders, &system.bodies.frames);
            let (fall, mut margins) = (span.h * cx.settings.gravity.norm(), vec![0.0; frames.len()]);
            for &body in &colliders.all {
                margins[body] =
                    span.h * (speed(colliders, body, &frames[body]) + fall) + NEAR * colliders.reach(body);
            }
            let mut islands = DisjointSets::new(marks.len());
            for Pair { bodies: [a, b], .. } in pairs_within(cx, colliders, frames, &margins)? {
                if is_eligible[a] && is_eligible.get(b) == Some(&true) {
                    islands.join(a, b);
                }
            }
            for island in islands.groups() {
                let is_marked = island.iter().any(|&body| marks[body]);
                island.into_iter().for_each(|body| marks[body] = is_marked);
            }
        }
        Ok(marks)
    }

    /// Whether a contact or a limit between these bodies is left to the sub-steps.
    pub fn is_substepped(&self, mut bodies: impl Iterator<Item = usize>) -> bool {
        bodies.any(|body| self.substepped.get(body) == Some(&true))
    }

    /// Makes the rows of those limits idle. They keep their places.
    pub fn leave_limits_to_substeps(&self, system: &mut ConstraintSystem) {
        let limits = system.rows.iter_mut().filter(|row| row.is_unilateral());
        for row in limits.filter(|row| self.is_substepped(row.entries.iter().map(|entry| entry.0))) {
            row.kind = RowKind::Effort(0.0);
        }
    }
}

impl SubstepContacts {
    /// Reads how far each body would drift from `y` within `h`.
    pub(super) fn measure_travel(&mut self, solver: &ConstraintSolver, h: f64, y: &[f64]) {
        let (cx, colliders, len) = (solver.cx, &solver.constraints.colliders, solver.cx.body_count());
        self.travel.resize(len + colliders.planes.len(), 0.0);
        self.odometers.resize(self.travel.len(), 0.0);
        let [x, up, z] = [3, 4, 5].map(|column| &y[column * len..][..len]);
        for (row, travel) in self.travel[..len].iter_mut().enumerate() {
            *travel = h * (x[row] * x[row] + up[row] * up[row] + z[row] * z[row]).sqrt();
        }
        for &row in
            solver.forces.rigid_rows.iter().filter(|&&row| matches!(colliders.solids.get(row), Some(Some(_))))
        {
            let omega = rate_index(cx, row, 3)
                .map_or(Vec3::zeros(), |at| Vec3::from_row_slice(&y[3 * len + at..][..3]));
            self.travel[row] += h * colliders.swing(row) * omega.norm();
        }
    }

    /// Brings the blocks up to date for that travel. Says whether any is new.
    pub(super) fn detect(&mut self, solver: &mut ConstraintSolver, span: Span, y: &[f64]) -> Result<bool> {
        let is_beyond = |&body: &usize| self.odometers[body] + self.travel[body] > self.margins[body];
        let mut is_read = self.margins.is_empty() || solver.constraints.colliders.all.iter().any(is_beyond);
        if is_read {
            self.read_bodies(solver, span.start, y);
            self.find_candidates(solver, span)?;
        }
        let mut has_news = false;
        for index in 0..self.candidates.len() {
            let Candidate { pair: Pair { bodies: [a, b], .. }, due, .. } = self.candidates[index];
            if self.odometers[a] + self.odometers[b] + self.travel[a] + self.travel[b] > due {
                if !std::mem::replace(&mut is_read, true) {
                    self.read_bodies(solver, span.start, y);
                }
                has_news |= self.look_at(index, solver, y);
            }
        }
        Ok(has_news)
    }

    fn read_bodies(&mut self, solver: &mut ConstraintSolver, t: f64, y: &[f64]) {
        let stage = Stage::compact(solver.cx, t, y);
        solver.forces.follow_masses(stage.motion);
        self.system.bodies.read(&stage, solver.forces, &solver.constraints.colliders.planes);
    }

    /// The broad phase, for the rest of the step. A body at rest may be set going by the others.
    fn find_candidates(&mut self, solver: &ConstraintSolver, span: Span) -> Result<()> {
        let (cx, colliders, frames) = (solver.cx, &solver.constraints.colliders, &self.system.bodies.frames);
        let left = self.step.end - span.start;
        let mean = colliders.all.iter().map(|&body| self.travel[body]).sum::<f64>()
            / colliders.all.len().max(1) as f64;
        let fall = left * left * cx.settings.gravity.norm();
        self.margins.resize(frames.len(), 0.0);
        for &body in &colliders.all {
            let ahead = 1.5 * (self.travel[body] + mean) * (left / span.h).max(1.0) + fall;
            self.margins[body] = (ahead + NEAR * colliders.reach(body)).max(2.0 * self.odometers[body]);
        }
        let pairs = pairs_within(cx, colliders, frames, &self.margins)?.into_iter();
        let known: rustc_hash::FxHashMap<_, _> = self
            .candidates
            .iter()
            .filter_map(|it| Some(((it.pair.bodies, it.pair.pieces), it.manifold?)))
            .collect();
        let mut before: Vec<_> = self.manifolds.drain(..).map(Some).collect();
        self.candidates.clear();
        for pair in pairs.filter(|pair| solver.is_substepped(pair.bodies.into_iter())) {
            let kept = known.get(&(pair.bodies, pair.pieces)).and_then(|&place| before[place].take());
            let manifold = kept.as_ref().map(|_| self.manifolds.len());
            self.manifolds.extend(kept);
            self.candidates.push(Candidate { pair, due: -1.0, manifold });
        }
        self.odometers.fill(0.0);
        Ok(())
    }

    /// The narrow phase. Says whether the pair has gained points.
    fn look_at(&mut self, index: usize, solver: &ConstraintSolver, y: &[f64]) -> bool {
        let (cx, colliders) = (solver.cx, &solver.constraints.colliders);
        let (Candidate { pair, due, manifold }, ConstraintSystem { bodies, contacts, rows, .. }) =
            (&mut self.candidates[index], &mut self.system);
        let both = |of: &[f64]| of[pair.bodies[0]] + of[pair.bodies[1]];
        let (reach, [a, b]) =
            (1.5 * both(&self.travel) + REUSE * pair.size, colliders.placed(pair, &bodies.frames));
        let gap = Separation::of(&a, &b).gap;
        contacts.clear();
        if gap <= reach {
            colliders.add_contacts(*pair, &bodies.frames, reach, contacts);
        }
        // A particle's rows on a plane never change.
        let is_steady = matches!(b.convex, Convex::Ground)
            && a.convex.is_ball()
            && cx.spin_index(pair.bodies[0], 0).is_none();
        *due = if is_steady && !contacts.is_empty() {
            f64::INFINITY
        } else {
            both(&self.odometers) + gap.max(reach)
        };
        if contacts.is_empty() && manifold.is_none() {
            return false;
        }
        let place = *manifold.get_or_insert_with(|| {
            self.manifolds.push(Manifold {
                bodies: pair.bodies,
                points: SmallVec::new(),
                blocks: Vec::new(),
            });
            self.manifolds.len() - 1
        });
        let Manifold { points, blocks, .. } = &mut self.manifolds[place];
        let before: SmallVec<[_; 4]> = blocks.drain(..).map(|block| block.impulses).collect();
        points.clear();
        for contact in &*contacts {
            rows.clear();
            contact.add_rows(0, bodies, rows);
            if let Some(block) = Block::new(solver, bodies, rows, y) {
                blocks.push(block);
                points.push(contact.spot.point);
            }
        }
        blocks.iter_mut().zip(&before).for_each(|(block, impulses)| block.impulses = *impulses);
        blocks.len() > before.len()
    }
}
