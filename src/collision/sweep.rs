//! Where bodies may get to within a step, and which of them may then touch.

use super::{Colliders, Pair};
use crate::geometry::{Bounds, Frame, Pose, Separation, Tree, Vec3};
use crate::model::Model;

const FEW_PIECES: usize = 8;

/// At the fraction θ of a step, no point of a body's surface is further than `slack` from where θ `shift` takes it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sweep {
    pub shift: Vec3,
    /// A body that is stopped falls short of that by up to the first of these. For a pair, the second is the other's.
    pub brakes: [Vec3; 2],
    pub slack: f64,
}

impl Sweep {
    /// That of this body as seen from another.
    pub fn against(self, other: Self) -> Self {
        Self {
            shift: self.shift - other.shift,
            brakes: [self.brakes[0], -other.brakes[0]],
            slack: self.slack + other.slack,
        }
    }

    pub fn travel(self) -> f64 {
        let [own, other] = self.brakes;
        let ends = [self.shift, self.shift - own, self.shift - other, self.shift - own - other];
        ends.iter().map(Vec3::norm_squared).fold(0.0, f64::max).sqrt() + self.slack
    }

    /// How much of a gap with this normal it may close.
    pub fn reach_along(self, normal: Vec3) -> f64 {
        let braking: f64 = self.brakes.iter().map(|brake| normal.dot(brake).max(0.0)).sum();
        self.slack + (braking - normal.dot(&self.shift)).max(0.0)
    }

    /// Whether it may carry a convex piece across the plane that parts it from another.
    pub fn may_close(self, Separation { gap, normal }: Separation) -> bool {
        gap <= self.reach_along(normal)
    }
}

/// Some bodies' boxes. Particles that can't hit each other have a tree of their own, which only shapes look into.
pub(crate) struct BodyTree([(Vec<usize>, Tree); 2]);

impl BodyTree {
    pub fn new(colliders: &Colliders, bodies: impl Iterator<Item = (usize, Bounds)>) -> Self {
        let mut lists: [(Vec<usize>, Vec<Bounds>); 2] = Default::default();
        bodies.for_each(|(body, bounds)| {
            lists[usize::from(!colliders.is_target(body))].extend([(body, bounds)])
        });
        Self(lists.map(|(bodies, bounds)| (bodies, Tree::new(bounds))))
    }

    /// Adds those that `body` can hit, and whose boxes meet `bounds`, in no order.
    pub fn add_near(&self, colliders: &Colliders, body: usize, bounds: &Bounds, found: &mut Vec<usize>) {
        for (bodies, tree) in colliders.trees_for(body, &self.0) {
            tree.visit_meeting(bounds, &mut |at| {
                found.extend(Some(bodies[at]).filter(|&other| colliders.can_hit([body, other])))
            });
        }
    }
}

impl Colliders {
    pub(super) fn is_target(&self, body: usize) -> bool {
        self.solid(body).shape.is_some() || self.targets.binary_search(&body).is_ok()
    }

    /// Of the trees of the targets and of the other particles, those that a body must search.
    pub(super) fn trees_for<'a, T>(&self, body: usize, trees: &'a [T; 2]) -> &'a [T] {
        &trees[..if self.solid(body).shape.is_some() { 2 } else { 1 }]
    }

    pub(super) fn can_hit(&self, [a, b]: [usize; 2]) -> bool {
        let has_shape = self.solid(a).shape.is_some() || self.solid(b).shape.is_some();
        a != b
            && (has_shape || (self.is_target(a) && self.is_target(b)))
            && (self.linked.is_empty() || !self.linked.contains(&[a.min(b), a.max(b)]))
    }

    /// How far below its surface the middle of its thinnest piece lies, by its first few.
    pub fn depth(&self, body: usize) -> f64 {
        self.solid(body)
            .pieces()
            .iter()
            .take(FEW_PIECES)
            .map(|piece| piece.radii[0])
            .fold(self.reach(body), f64::min)
    }

    pub fn swept_bounds(&self, body: usize, pose: &Pose, sweep: Sweep) -> Bounds {
        let Bounds { low, high } = match self.solid(body).pieces() {
            [piece] => piece.on(pose).bounds(),
            pieces if pieces.len() > FEW_PIECES => Bounds::around(pose.pos, self.reach(body)),
            pieces => pieces.iter().fold(Bounds::of([]), |all, piece| all.with(piece.on(pose).bounds())),
        };
        let (swept, rounding) =
            (Bounds { low: low + sweep.shift, high: high + sweep.shift }, 1e-10 * pose.pos.amax());
        Bounds { low, high }.with(swept).widened(sweep.slack + rounding)
    }

    /// The planes that these bounds reach, counted after the bodies.
    pub fn planes_near(&self, bounds: Bounds) -> impl Iterator<Item = usize> {
        let planes = self.solids.len() - self.planes.len()..self.solids.len();
        planes.filter(move |&plane| self.solids[plane].is_some() && self.is_near_plane(&bounds, plane))
    }

    pub(super) fn is_near_plane(&self, bounds: &Bounds, plane: usize) -> bool {
        let Pose { pos, rot } = &self.planes[plane + self.planes.len() - self.solids.len()];
        bounds.lowest(rot.column(1).into()) <= rot.column(1).dot(pos)
    }

    /// Whether two bodies may touch within a step. `sweep` is that of the first against the second.
    pub fn may_touch(&self, model: &Model, frames: &[Frame], bodies: [usize; 2], sweep: Sweep) -> bool {
        let mut pairs = Vec::new();
        self.add_pieces(model, frames, bodies, sweep.travel(), &mut pairs);
        pairs.iter().any(|pair| sweep.may_close(self.separation(pair, frames)))
    }

    pub fn separation(&self, pair: &Pair, frames: &[Frame]) -> Separation {
        let [a, b] = self.placed(pair, frames);
        Separation::of(&a, &b)
    }
}
