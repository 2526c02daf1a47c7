//! The broad phase: which boxes overlap.

use std::cell::{Cell, RefCell};

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy, BvhNode};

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

    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    #[inline]
    pub fn holds(&self, other: &Self) -> bool {
        (0..3).all(|axis| self.low[axis] <= other.low[axis] && other.high[axis] <= self.high[axis])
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

/// How far a box of these `half` sizes goes along a ray before it meets the box from `low` to `high`, or a little less.
#[inline]
fn entry_into_boxes((origin, direction): (Vec3, Vec3), half: Vec3) -> impl Fn(Vec3, Vec3) -> Option<f64> {
    let (inverse, half) = (
        direction.map(|it| (1.0 / it).clamp(-1e200, 1e200)),
        half.add_scalar(1e-12 * origin.amax() + 1e-100),
    );
    let (ahead, behind) = (origin + half, origin - half);
    move |low, high| {
        let (mut entry, mut exit) = (0.0, f64::INFINITY);
        for axis in 0..3 {
            let (a, b) =
                ((low[axis] - ahead[axis]) * inverse[axis], (high[axis] - behind[axis]) * inverse[axis]);
            let (near, far) = (if a < b { a } else { b }, if a > b { a } else { b });
            (entry, exit) = (if near > entry { near } else { entry }, if far < exit { far } else { exit });
        }
        Some(entry * (1.0 - 1e-12)).filter(|&entry| entry <= exit)
    }
}

pub(crate) enum Tree {
    Few(Vec<Bounds>),
    Many(Box<DynamicTree>),
}

impl Tree {
    pub fn new(all: Vec<Bounds>) -> Self {
        const FEW: usize = 48;
        if all.len() <= FEW {
            return Self::Few(all);
        }
        Self::Many(Box::new(DynamicTree::new(all.into_iter().enumerate().collect())))
    }

    /// The places of those that a segment comes within `margin` of.
    pub fn along(&self, from: Vec3, to: Vec3, margin: f64) -> Vec<usize> {
        let is_near = |bounds: Bounds| bounds.widened(margin).meets_segment(from, to);
        match self {
            Self::Few(all) => (0..all.len()).filter(|&index| is_near(all[index])).collect(),
            Self::Many(tree) => {
                let leaves = tree.0.leaves(|node| {
                    is_near(Bounds { low: from_parry(node.mins()), high: from_parry(node.maxs()) })
                });
                leaves.map(|index| index as usize).collect()
            }
        }
    }

    /// See [`DynamicTree::visit_along`].
    pub fn visit_along(&self, ray: (Vec3, Vec3), half: Vec3, bound: &Cell<f64>, visit: impl FnMut(usize)) {
        match self {
            Self::Few(all) => {
                let entry = entry_into_boxes(ray, half);
                (0..all.len())
                    .filter(|&at| entry(all[at].low, all[at].high).is_some_and(|it| it <= bound.get()))
                    .for_each(visit)
            }
            Self::Many(tree) => tree.visit_along(ray, half, bound, visit),
        }
    }

    /// The place of the item with the least `distance`, which is never less than that of its box from the point.
    pub fn nearest(&self, point: Vec3, distance: &dyn Fn(usize) -> f64) -> Option<usize> {
        match self {
            Self::Few(all) => {
                (0..all.len()).map(|at| (distance(at), at)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|it| it.1)
            }
            Self::Many(tree) => {
                let from_box = |node: &BvhNode, _| {
                    (from_parry(node.mins()) - point)
                        .sup(&(point - from_parry(node.maxs())))
                        .sup(&Vec3::zeros())
                        .norm()
                };
                tree.0
                    .find_best(f64::MAX, from_box, |leaf, _| Some(distance(leaf as usize)))
                    .map(|it| it.0 as usize)
            }
        }
    }

    /// The places of those that meet `bounds`, in order.
    pub fn meeting(&self, bounds: &Bounds) -> smallvec::SmallVec<[usize; 16]> {
        let mut found = smallvec::SmallVec::new();
        self.visit_meeting(bounds, &mut |index| found.push(index));
        found.sort_unstable();
        found
    }

    /// The same, in no order.
    pub fn visit_meeting(&self, bounds: &Bounds, visit: &mut dyn FnMut(usize)) {
        match self {
            Self::Few(all) => (0..all.len()).filter(|&index| all[index].meets(bounds)).for_each(visit),
            Self::Many(tree) => tree.visit_meeting(bounds, visit),
        }
    }
}

/// One that boxes may enter and leave.
#[derive(Default)]
pub(crate) struct DynamicTree(Bvh);

impl DynamicTree {
    pub fn new(all: Vec<(usize, Bounds)>) -> Self {
        // Of fewer than three, parry's builder takes the places to be 0 and 1.
        if all.len() < 3 {
            let mut tree = Self::default();
            all.into_iter().for_each(|(place, bounds)| tree.insert(place, bounds));
            return tree;
        }
        Self(Bvh::from_iter(
            BvhBuildStrategy::Binned,
            all.into_iter().map(|(place, bounds)| (place, bounds.to_parry())),
        ))
    }

    pub fn insert(&mut self, place: usize, bounds: Bounds) {
        self.0.insert(bounds.to_parry(), place as u32);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Inserts these boxes, or moves those that it has.
    pub fn move_all(&mut self, all: Vec<(usize, Bounds)>) {
        if 16 * all.len() < self.0.leaf_count() as usize {
            return all.into_iter().for_each(|(place, bounds)| self.insert(place, bounds));
        }
        all.into_iter().for_each(|(place, bounds)| {
            _ = self.0.insert_or_update_partially(bounds.to_parry(), place as u32, 0.0)
        });
        self.0.refit(&mut Default::default());
    }

    /// Visits those that a box of these `half` sizes meets along a ray, within the `bound`, which `visit` may lower.
    /// The nearer ones tend to come first.
    #[inline]
    pub fn visit_along(&self, ray: (Vec3, Vec3), half: Vec3, bound: &Cell<f64>, visit: impl FnMut(usize)) {
        let (entry, visit) = (entry_into_boxes(ray, half), RefCell::new(visit));
        let cost = |node: &BvhNode, _| {
            entry(from_parry(node.mins()), from_parry(node.maxs()))
                .filter(|&it| it <= bound.get())
                .unwrap_or(f64::INFINITY)
        };
        self.0.find_best(f64::MAX, cost, |leaf, _| {
            visit.borrow_mut()(leaf as usize);
            Some(bound.get().next_up().min(f64::MAX))
        });
    }

    pub fn remove(&mut self, place: usize) {
        self.0.remove(place as u32);
    }

    pub fn visit_meeting(&self, bounds: &Bounds, visit: &mut dyn FnMut(usize)) {
        if !self.0.is_empty() {
            self.0.intersect_aabb(&bounds.to_parry()).for_each(|place| visit(place as usize));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn a_tree_finds_the_boxes_that_are_in_it(
            first in prop::collection::btree_set(0..8usize, 0..5), toggled in prop::collection::vec(0..8usize, 0..30),
        ) {
            let (bounds, mut held) = (|place: usize| Bounds::around(Vec3::ith(place % 3, place as f64), 0.8), first);
            let mut tree = DynamicTree::new(held.iter().map(|&place| (place, bounds(place))).collect());
            for place in toggled {
                if held.insert(place) {
                    tree.insert(place, bounds(place));
                } else {
                    held.remove(&place);
                    tree.remove(place);
                }
                let (probe, mut found) = (bounds(place).widened(3.0), Vec::new());
                tree.visit_meeting(&probe, &mut |it| found.push(it));
                found.sort_unstable();
                prop_assert!(found.iter().eq(held.iter().filter(|&&it| bounds(it).meets(&probe))));
            }
        }
    }
}
