//! The broad phase: which boxes overlap.

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy};

use super::{Vec3, to_parry};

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

    pub fn with(self, other: Self) -> Self {
        Self { low: self.low.inf(&other.low), high: self.high.sup(&other.high) }
    }

    /// The least of `direction`·x within it.
    pub fn lowest(&self, direction: Vec3) -> f64 {
        direction.component_mul(&self.low).inf(&direction.component_mul(&self.high)).sum()
    }

    fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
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
