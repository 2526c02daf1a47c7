//! Pictures of space that repeats: each body is drawn within one box.

use super::Snapshot;
use super::camera::Extent;
use super::tracks::{Animation, Span, Trajectory, Wire};
use crate::geometry::{Period, Vec3};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Cell {
    period: Period,
    /// By axis, whether it lies around the origin. Otherwise it begins there.
    is_centred: [bool; 3],
}

impl Cell {
    /// It keeps the place of the `last`, and else lies where these positions do.
    pub fn new(period: Period, last: Option<Self>, positions: &[Vec3]) -> Self {
        let is_centred = |axis: usize| {
            let parts = || positions.iter().map(|it| it[axis]);
            parts().any(|x| x <= 0.0) && parts().sum::<f64>() <= positions.len() as f64 * period.0[axis] / 4.0
        };
        match last.filter(|last| last.period.repeats()) {
            _ if !period.repeats() => Self::default(),
            Some(last) => Self { period, ..last },
            None => Self { period, is_centred: [0, 1, 2].map(is_centred) },
        }
    }

    fn low(self, axis: usize) -> f64 {
        if self.is_centred[axis] { -self.period.0[axis] / 2.0 } else { 0.0 }
    }

    pub fn wrap(self, point: &mut Vec3) {
        for (axis, length) in self.period.axes() {
            point[axis] = self.low(axis) + (point[axis] - self.low(axis)).rem_euclid(length);
        }
    }

    /// Its twelve edges. Along an axis that does not repeat, it is as long as the `extent`.
    fn edges(self, mut extent: Extent) -> impl Iterator<Item = [Vec3; 2]> {
        for (axis, length) in self.period.axes() {
            (extent.low[axis], extent.high[axis]) = (self.low(axis), self.low(axis) + length);
        }
        let corner =
            move |bits: usize| Vec3::from_fn(|axis, _| [extent.low, extent.high][bits >> axis & 1][axis]);
        let starts = (0..8)
            .flat_map(|bits| (0..3).filter(move |axis| bits >> axis & 1 == 0).map(move |axis| (bits, axis)));
        starts
            .map(move |(bits, axis)| [corner(bits), corner(bits | 1 << axis)])
            .filter(|[from, to]| from != to)
    }
}

impl Animation {
    pub(super) fn add_cells(&mut self, snapshots: &[&Snapshot]) {
        if snapshots.iter().all(|it| !it.cell.period.repeats()) {
            return;
        }
        let mut extent = Extent::NONE;
        snapshots.iter().flat_map(|it| &it.positions).for_each(|&point| extent.include(point, 0.0));
        if extent.low.x > extent.high.x {
            extent.include(Vec3::zeros(), 0.0);
        }
        for alike in snapshots.chunk_by(|a, b| a.cell == b.cell) {
            let (mut cell, objects, first) = (alike[0].cell, &alike[0].objects, self.periods.len());
            cell.period.0[2] = if objects.is_planar { f64::INFINITY } else { cell.period.0[2] };
            let periods =
                cell.period.axes().map(|(axis, length)| (self.upright * Vec3::ith(axis, length)).into());
            self.periods.resize(first + alike.len(), periods.collect());
            for ends in cell.edges(extent).filter(|_| cell.period.repeats()) {
                let item = Wire { points: ends.map(|end| (self.upright * end).into()).into() };
                self.wires.push(Span { first, last: first + alike.len() - 1, item });
            }
        }
    }

    /// Whether the body leaves the box before the next frame, and comes back on the other side.
    pub fn wraps_after(&self, trajectory: &Trajectory, frame: usize) -> bool {
        let ends =
            frame.checked_sub(trajectory.first).and_then(|at| trajectory.positions.get(at..)?.first_chunk());
        !self.periods.is_empty() && ends.is_some_and(|&[from, to]| self.image(to, from, frame) != to)
    }

    /// The image of `point` that is nearest to `origin`, in this frame.
    pub fn image(&self, point: Vec3, origin: Vec3, frame: usize) -> Vec3 {
        let periods = self.periods.get(frame).into_iter().flatten().map(|&it| Vec3::from(it));
        periods.fold(point, |point, period| {
            point + period * ((origin - point).dot(&period) / period.norm_squared()).round()
        })
    }
}
