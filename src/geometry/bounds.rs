//! The broad phase: which boxes overlap.

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy};

use super::{Pose, Vec3, from_parry, to_parry};

/// A box along the axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub low: Vec3,
    pub high: Vec3,
}

impl Bounds {
    pub fn around(center: Vec3, radius: f64) -> Self {
        Self { low: center.add_scalar(-radius), high: center.add_scalar(radius) }
    }

    /// Of no points, it meets nothing.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Self {
        let empty = Self::around(Vec3::zeros(), f64::NEG_INFINITY);
        points.into_iter().fold(empty, |all, point| all.with(Self { low: point, high: point }))
    }

    /// Its longest side.
    pub fn size(&self) -> f64 {
        (self.high - self.low).max()
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { low: self.low.add_scalar(-margin), high: self.high.add_scalar(margin) }
    }

    pub fn with(self, other: Self) -> Self {
        Self { low: self.low.inf(&other.low), high: self.high.sup(&other.high) }
    }

    /// A box along the axes of the pose that holds it.
    pub fn within(&self, pose: &Pose) -> Self {
        let (center, half) = (pose.local((self.low + self.high) / 2.0), (self.high - self.low) / 2.0);
        let half = pose.rot.abs().tr_mul(&half);
        Self { low: center - half, high: center + half }
    }

    /// The least of `direction`·x within it.
    pub fn lowest(&self, direction: Vec3) -> f64 {
        direction.component_mul(&self.low).inf(&direction.component_mul(&self.high)).sum()
    }

    pub fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    pub fn meets_segment(&self, from: Vec3, to: Vec3) -> bool {
        // Where it meets the segment's box, only a direction across the segment and an axis can part them.
        let relative = Self { low: self.low - from, high: self.high - from };
        let across = |axis: usize| Vec3::ith(axis, 1.0).cross(&(to - from));
        self.meets(&Self { low: from.inf(&to), high: from.sup(&to) })
            && (0..3).map(across).all(|it| relative.lowest(it) <= 0.0 && relative.lowest(-it) <= 0.0)
    }

    /// Cut to where its volume stays finite.
    fn to_parry(self) -> Aabb {
        let [low, high] = [self.low, self.high].map(|v| to_parry(v.map(|x| x.clamp(-1e90, 1e90))));
        Aabb::new(low, high)
    }
}

pub(crate) enum Tree {
    Few(Vec<Bounds>),
    Many(Box<Bvh>),
}

impl Tree {
    pub fn new(all: Vec<Bounds>) -> Self {
        const FEW: usize = 48;
        if all.len() <= FEW {
            return Self::Few(all);
        }
        let leaves = all.into_iter().map(Bounds::to_parry).enumerate();
        Self::Many(Box::new(Bvh::from_iter(BvhBuildStrategy::Binned, leaves)))
    }

    /// The places of those that a segment comes within `margin` of.
    pub fn along(&self, from: Vec3, to: Vec3, margin: f64) -> Vec<usize> {
        let is_near = |bounds: Bounds| bounds.widened(margin).meets_segment(from, to);
        match self {
            Self::Few(all) => (0..all.len()).filter(|&index| is_near(all[index])).collect(),
            Self::Many(tree) => {
                let leaves = tree.leaves(|node| {
                    is_near(Bounds { low: from_parry(node.mins()), high: from_parry(node.maxs()) })
                });
                leaves.map(|index| index as usize).collect()
            }
        }
    }

    /// The places of those that meet `bounds`, in order.
    pub fn meeting(&self, bounds: &Bounds) -> smallvec::SmallVec<[usize; 16]> {
        match self {
            Self::Few(all) => (0..all.len()).filter(|&index| all[index].meets(bounds)).collect(),
            Self::Many(tree) => {
                let mut found: smallvec::SmallVec<_> =
                    tree.intersect_aabb(&bounds.to_parry()).map(|index| index as usize).collect();
                found.sort_unstable();
                found
            }
        }
    }
}
