//! Sorts points into cells as wide as a distance, so that a point's partners lie in the 27 cells around it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::geometry::{Period, Vec3};

/// Cells are numbered modulo this along each axis, so far-flung points cost no memory.
const MAX_CELLS: u64 = 1 << 21;

pub(super) struct Cells {
    /// The points, cell after cell.
    pub order: Vec<u32>,
    /// By place in that order.
    keys: Vec<u64>,
    ranges: FxHashMap<u64, (u32, u32)>,
    /// Along each axis.
    pub counts: [u64; 3],
}

fn key_of([x, y, z]: [u64; 3]) -> u64 {
    (z * MAX_CELLS + y) * MAX_CELLS + x
}

impl Cells {
    pub fn new(positions: [&[f64]; 3], width: f64, period: Period) -> Self {
        // The margin keeps rounding from putting two close points two cells apart.
        let width = 1.000_001 * width;
        let count = |length: f64| if length.is_finite() { (length / width) as u64 } else { MAX_CELLS };
        let counts = period.0.map(|length| count(length).clamp(1, MAX_CELLS));
        let cell = |axis: usize, point: usize| {
            let (length, count) = (period.0[axis], counts[axis]);
            let x = positions[axis][point] / if length.is_finite() { length / count as f64 } else { width };
            (x as i64).saturating_sub(i64::from(x < x as i64 as f64)).rem_euclid(count as i64) as u64
        };
        let entry =
            |point: usize| u128::from(key_of([0, 1, 2].map(|axis| cell(axis, point)))) << 32 | point as u128;
        let mut sorted: Vec<u128> = (0..positions[0].len()).map(entry).collect();
        sorted.sort_unstable();
        let (order, keys): (Vec<u32>, Vec<u64>) =
            sorted.iter().map(|&it| (it as u32, (it >> 32) as u64)).unzip();
        let (mut ranges, mut start) = (FxHashMap::default(), 0);
        for cell in keys.chunk_by(|a, b| a == b) {
            ranges.insert(cell[0], (start, start + cell.len() as u32));
            start += cell.len() as u32;
        }
        Self { order, keys, ranges, counts }
    }

    /// The places from this one to the end of its cell.
    pub fn rest_of_cell(&self, place: usize) -> Range<usize> {
        place..self.ranges[&self.keys[place]].1 as usize
    }

    /// The places in the cell of this one, and in each cell around that.
    pub fn around(&self, place: usize) -> SmallVec<[Range<usize>; 27]> {
        let beside = |axis: u32| {
            let (count, own) =
                (self.counts[axis as usize], self.keys[place] / MAX_CELLS.pow(axis) % MAX_CELLS);
            let all =
                [own, if own + 1 == count { 0 } else { own + 1 }, own.checked_sub(1).unwrap_or(count - 1)];
            all.into_iter().take(count as usize)
        };
        let mut found = SmallVec::new();
        for z in beside(2) {
            for y in beside(1) {
                let cells = beside(0).filter_map(|x| self.ranges.get(&key_of([x, y, z])));
                found.extend(cells.map(|&(start, end)| start as usize..end as usize));
            }
        }
        found
    }

    /// How many distances it takes to look around each point.
    pub fn count_candidates(&self) -> usize {
        let of_cell = |&(start, end): &(u32, u32)| {
            (end - start) as usize * self.around(start as usize).iter().map(Range::len).sum::<usize>()
        };
        self.ranges.values().map(of_cell).sum()
    }

    /// A bound on that, which is found at once.
    pub fn max_candidates(&self) -> usize {
        self.ranges.values().map(|&(start, end)| 27 * ((end - start) as usize).pow(2)).sum()
    }

    /// The points in order.
    pub fn sorted(&self, positions: [&[f64]; 3]) -> Vec<Vec3> {
        self.order.iter().map(|&point| Vec3::from(positions.map(|column| column[point as usize]))).collect()
    }
}
