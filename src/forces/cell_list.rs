//! Finds the pairs of points within a distance, in time proportional to their number.
//!
//! Space is cut into cubes as wide as that distance, so a point's partners lie in the 27 cubes
//! around it. Rows of cubes are hashed into a table, so far-flung points cost no memory. The order
//! of the pairs depends on the positions alone, which keeps runs repeatable.

use crate::error::Result;
use crate::thresholds::MIN_POINTS_IN_CELL_LIST;

/// Enough pairs to pay for a kernel's call, and few enough to stay in the cache.
const BLOCK: usize = 512;

#[derive(Clone, Copy, Default)]
struct Point {
    pos: [f64; 3],
    /// The y and z of its cube, which tell apart rows that share buckets.
    row: [i32; 2],
    index: u32,
}

#[derive(Default)]
pub(crate) struct CellList {
    /// Bucket b holds `points[starts[b]..starts[b + 1]]`.
    starts: Vec<u32>,
    points: Vec<Point>,
    pairs: [Vec<u32>; 2],
}

fn cube(pos: [f64; 3], cutoff: f64) -> [i32; 3] {
    // Clamping merges the outermost cubes, and keeps neighbours next to each other.
    // The margin keeps rounding from putting two close points two cubes apart.
    pos.map(|x| (x / (cutoff * 1.000_001)).floor().clamp(-1e9, 1e9) as i32)
}

/// Cubes that follow each other along x get buckets that follow each other.
fn bucket([x, y, z]: [i32; 3], mask: usize) -> usize {
    let row = (y as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ (z as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
    ((row ^ (row >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32).wrapping_add(x as u64) as usize & mask
}

impl CellList {
    /// Visits each pair closer than `cutoff` once, as two lists of indices with the lower one first.
    pub fn for_each_block(
        &mut self,
        columns: [&[f64]; 3],
        cutoff: f64,
        mut visit: impl FnMut(&[u32], &[u32]) -> Result<()>,
    ) -> Result<()> {
        let mask = self.sort(columns, cutoff);
        let Self { starts, points, pairs } = self;
        pairs.iter_mut().for_each(Vec::clear);
        for (position, point) in points.iter().enumerate() {
            if mask == 0 {
                add_close(pairs, point, &points[position + 1..], cutoff, |_| true);
            } else {
                let [x, y, z] = cube(point.pos, cutoff);
                // Half of the neighbouring rows, and its own: the others find this point in turn.
                for row in [[y, z], [y + 1, z], [y - 1, z + 1], [y, z + 1], [y + 1, z + 1]] {
                    let first = bucket([x - 1, row[0], row[1]], mask);
                    let is_wanted =
                        |other: &Point| other.row == row && (row != point.row || other.index > point.index);
                    // Three buckets, which may wrap around the end of the table.
                    for (from, to) in
                        [(first, (first + 3).min(mask + 1)), (0, (first + 3).saturating_sub(mask + 1))]
                    {
                        let others = &points[starts[from] as usize..starts[to] as usize];
                        add_close(pairs, point, others, cutoff, is_wanted);
                    }
                }
            }
            if pairs[0].len() >= BLOCK || (position + 1 == points.len() && !pairs[0].is_empty()) {
                visit(&pairs[0], &pairs[1])?;
                pairs.iter_mut().for_each(Vec::clear);
            }
        }
        Ok(())
    }

    /// A counting sort by bucket. Returns the number of buckets less one.
    fn sort(&mut self, columns: [&[f64]; 3], cutoff: f64) -> usize {
        let len = columns[0].len();
        let mask = if len < MIN_POINTS_IN_CELL_LIST { 0 } else { len.next_power_of_two() - 1 };
        let pos = |index: usize| columns.map(|column| column[index]);
        self.starts.clear();
        self.starts.resize(mask + 3, 0);
        (0..len).for_each(|index| self.starts[bucket(cube(pos(index), cutoff), mask) + 2] += 1);
        for at in 1..self.starts.len() {
            self.starts[at] += self.starts[at - 1];
        }
        self.points.resize(len, Point::default());
        for index in 0..len {
            let cube = cube(pos(index), cutoff);
            let next = &mut self.starts[bucket(cube, mask) + 1];
            self.points[*next as usize] =
                Point { pos: pos(index), row: [cube[1], cube[2]], index: index as u32 };
            *next += 1;
        }
        mask
    }
}

#[inline]
fn add_close(
    pairs: &mut [Vec<u32>; 2],
    point: &Point,
    others: &[Point],
    cutoff: f64,
    is_wanted: impl Fn(&Point) -> bool,
) {
    for other in others {
        let distance_squared: f64 = (0..3).map(|axis| (other.pos[axis] - point.pos[axis]).powi(2)).sum();
        if (distance_squared < cutoff * cutoff) & is_wanted(other) {
            pairs[0].push(point.index.min(other.index));
            pairs[1].push(point.index.max(other.index));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn finds_the_pairs_that_brute_force_finds(
            points in prop::collection::vec(prop::array::uniform3(-4.0..4.0f64), 0..300),
            cutoff in 0.05..9.0f64,
            offset in prop::sample::select(vec![0.0, -1e6, 1e13]),
        ) {
            let columns = [0, 1, 2].map(|axis| points.iter().map(|p| p[axis] + offset).collect::<Vec<_>>());
            let mut found = Vec::new();
            CellList::default().for_each_block(columns.each_ref().map(Vec::as_slice), cutoff, |a, b| {
                found.extend(a.iter().zip(b).map(|(&a, &b)| (a as usize, b as usize)));
                Ok(())
            }).unwrap();
            found.sort();
            let is_close = |&(a, b): &(usize, usize)| columns.iter().map(|c| (c[a] - c[b]).powi(2)).sum::<f64>() < cutoff * cutoff;
            let expected: Vec<_> = (0..points.len()).flat_map(|a| (a + 1..points.len()).map(move |b| (a, b))).filter(is_close).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
