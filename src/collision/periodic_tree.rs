//! A tree of boxes in space that may repeat.

use crate::error::Result;
use crate::geometry::{Bounds, Period, Tree, Vec3};
use crate::platform::budget;

pub(super) struct PeriodicTree {
    /// Of the images of the boxes that are nearest to the origin.
    tree: Tree,
    period: Period,
    /// Where space repeats: from each of those images to its box, and the bounds of all of them.
    shifts: Vec<Vec3>,
    whole: Bounds,
}

fn moved(bounds: &Bounds, by: Vec3) -> Bounds {
    Bounds { low: bounds.low + by, high: bounds.high + by }
}

impl PeriodicTree {
    pub fn new(mut boxes: Vec<Bounds>, period: Period) -> Self {
        let (mut shifts, mut whole) = (Vec::new(), Bounds::of([]));
        for bounds in boxes.iter_mut().filter(|_| period.repeats()) {
            let shift = period.shift((bounds.low + bounds.high) / 2.0);
            *bounds = moved(bounds, -shift);
            whole = whole.with(*bounds);
            shifts.push(shift);
        }
        Self { tree: Tree::new(boxes), period, shifts, whole }
    }

    /// Visits each image that meets `bounds`, with the place of its box and the shift from that.
    #[inline]
    pub fn visit_meeting(&self, bounds: &Bounds, mut visit: impl FnMut(usize, Vec3)) -> Result<()> {
        if self.shifts.is_empty() {
            self.tree.meeting(bounds).into_iter().for_each(|index| visit(index, Vec3::zeros()));
            return Ok(());
        }
        // The copies of the tree that it reaches, by how far each lies from the first.
        let copies = |axis: usize| {
            let (length, Bounds { low, high }) = (self.period.0[axis], &self.whole);
            let (first, last) =
                ((bounds.low[axis] - high[axis]) / length, (bounds.high[axis] - low[axis]) / length);
            (first.ceil() as i64..=last.floor() as i64)
                .map(move |count| if count == 0 { 0.0 } else { count as f64 * length })
        };
        for x in copies(0) {
            for (y, z) in copies(1).flat_map(|y| copies(2).map(move |z| (y, z))) {
                budget::spend(1)?;
                let copy = Vec3::new(x, y, z);
                self.tree
                    .meeting(&moved(bounds, -copy))
                    .into_iter()
                    .for_each(|index| visit(index, copy - self.shifts[index]));
            }
        }
        Ok(())
    }
}
