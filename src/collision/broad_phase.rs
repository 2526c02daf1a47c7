//! The pairs of convex pieces that are close enough to need a look, by a tree of bounding boxes.

use super::RELATIVE_TOLERANCE;
use super::colliders::{Colliders, POINT_SIZE, Solid};
use super::narrow_phase::buried_pieces;
use super::periodic_tree::PeriodicTree;
use crate::error::Result;
use crate::geometry::{Bounds, Convex, Frame, Piece, Separation, Vec3};
use crate::model::{Model, PairMaterial};
use crate::platform::budget;

/// A convex piece of each of two bodies.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub bodies: [usize; 2],
    pub pieces: [usize; 2],
    pub size: f64,
    pub tolerance: f64,
    pub blend: PairMaterial,
    /// From the second body to the image of it that is meant. Only particles have images.
    pub shift: Vec3,
}

impl Pair {
    pub(super) fn swapped(self) -> Self {
        let ([a, b], [p, q]) = (self.bodies, self.pieces);
        Self { bodies: [b, a], pieces: [q, p], shift: -self.shift, ..self }
    }

    /// Those of the first body, and of the second's image.
    #[inline]
    pub fn frames(&self, frames: &[Frame]) -> [Frame; 2] {
        let mut both = self.bodies.map(|body| frames[body]);
        both[1].pose.pos += self.shift;
        both
    }
}

/// As their number grows from `before` to `now`. Each may become several rows for the solver.
pub(super) fn make_room_for_pairs(before: usize, now: usize) -> Result<()> {
    budget::reserve(if now.max(1).ilog2() > before.max(1).ilog2() { now } else { 0 }, 2048)
}

impl Colliders {
    /// The pairs that may meet if each body's surface stays within `travel` of where it is.
    /// The centres stay within `bounds`.
    pub fn pairs(
        &self,
        model: &Model,
        frames: &[Frame],
        bounds: impl Fn(usize) -> Bounds,
        travel: impl Fn(usize) -> f64,
    ) -> Result<Vec<Pair>> {
        self.pairs_without(&|_| false, model, frames, bounds, travel)
    }

    /// The same, without the bodies that it `skips`.
    pub fn pairs_without(
        &self,
        skips: &dyn Fn(usize) -> bool,
        model: &Model,
        frames: &[Frame],
        bounds: impl Fn(usize) -> Bounds,
        travel: impl Fn(usize) -> f64,
    ) -> Result<Vec<Pair>> {
        let (mut pairs, len) = (Vec::with_capacity(self.all.len().min(16)), model.body_count());
        self.locate_fixed(frames);
        let around = |body: usize| {
            let margin = 1.0001 * self.reach(body)
                + self.solid(body).own.as_ref().map_or(0.0, |it| it.radii[1] - it.radii[0])
                + 1e-10 * frames[body].pose.pos.amax()
                + 1e-8;
            let Bounds { low, high } = bounds(body);
            Bounds { low: low.add_scalar(-margin), high: high.add_scalar(margin) }
        };
        let targets: Vec<usize> =
            self.targets.iter().copied().filter(|&body| !self.is_one_group && !skips(body)).collect();
        let tree = PeriodicTree::new(targets.iter().map(|&body| around(body)).collect(), self.period);
        let is_particle = |body: usize| self.solid(body).shape.is_none();
        for a in self.all.iter().copied().filter(|&body| !skips(body)) {
            let (own, is_target, before) = (around(a), targets.binary_search(&a).is_ok(), pairs.len());
            tree.visit_meeting(&own, |index, shift| {
                let (b, first) = (targets[index], pairs.len());
                let is_new = if is_target { a < b } else { !is_particle(b) };
                if is_new
                    && (self.solid(a).is_free || self.solid(b).is_free)
                    && !self.linked.contains(&[a.min(b), a.max(b)])
                {
                    self.add_pieces(model, frames, [a.min(b), a.max(b)], travel(a) + travel(b), &mut pairs);
                    pairs[first..].iter_mut().for_each(|pair| pair.shift = shift);
                }
            })?;
            for (plane, pose) in self.planes.iter().enumerate().filter(|_| self.solid(a).is_free) {
                let normal: Vec3 = pose.rot.column(1).into();
                if self.solids[len + plane].is_some() && own.lowest(normal) <= normal.dot(&pose.pos) {
                    self.add_pieces(model, frames, [a, len + plane], travel(a), &mut pairs);
                }
            }
            budget::spend(1 + 16 * (pairs.len() - before))?;
            make_room_for_pairs(before, pairs.len())?;
        }
        Ok(pairs)
    }

    pub(super) fn add_pieces(
        &self,
        model: &Model,
        frames: &[Frame],
        bodies: [usize; 2],
        travel: f64,
        pairs: &mut Vec<Pair>,
    ) {
        let (first, second) = (model.material_at(bodies[0]), model.material_at(bodies[1]));
        if first.passes_through(second) {
            return;
        }
        let (blend, solids) = (first.blend(second), [self.solid(bodies[0]), self.solid(bodies[1])]);
        let poses = [&frames[bodies[0]].pose, &frames[bodies[1]].pose];
        let many = usize::from(solids[1].pieces().len() > solids[0].pieces().len());
        let rounding =
            1e-12 * (poses[0].pos.amax() + poses[1].pos.amax() + solids[0].reach + solids[1].reach);
        let mut add = |pieces: [usize; 2]| {
            let (p, q) = (&solids[0].pieces()[pieces[0]], &solids[1].pieces()[pieces[1]]);
            let size = |it: &Piece, solid: &Solid| match it.convex {
                // How finely a surface is cut does not matter.
                Convex::Triangle(_) => solid.reach,
                _ if it.convex.is_ball() && it.radii[0] == 0.0 => POINT_SIZE,
                _ => it.radii[1],
            };
            let size = size(p, solids[0]).min(size(q, solids[1]));
            let is_exact = Separation::is_exact(&p.convex, &q.convex);
            let relative = if is_exact { RELATIVE_TOLERANCE } else { 100.0 * RELATIVE_TOLERANCE };
            pairs.push(Pair {
                bodies,
                pieces,
                size,
                tolerance: relative * size + rounding,
                blend,
                shift: Vec3::zeros(),
            });
        };
        if solids[many].pieces().len() == 1 {
            return add([0, 0]);
        }
        // A piece that is deep within a mesh is near none of its triangles.
        let mut buried = buried_pieces(solids, poses);
        for (index, piece) in solids[1 - many].pieces().iter().enumerate() {
            let center = poses[many].local(poses[1 - many].point(piece.pose.pos));
            let margin = 1.0001 * piece.radii[1] + travel + 1e-4 * solids[many].reach;
            let near = match &solids[many].shape {
                Some(shape) if shape.pieces().len() > 1 && margin.is_finite() => {
                    shape.tree().meeting(&Bounds::around(center, margin))
                }
                _ => (0..solids[many].pieces().len()).collect(),
            };
            for other in near {
                let pieces = if many == 0 { [other, index] } else { [index, other] };
                buried.remove(&pieces);
                add(pieces);
            }
        }
        buried.into_iter().for_each(add);
    }
}
