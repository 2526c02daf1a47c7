//! Pairs of points, one in each SIMD lane. The points' vectors lie in three columns, `stride` apart.

use pulp::Simd;

use super::wide::{Wide, Wide3};

/// No processor has more lanes.
const GROUP: usize = 8;

pub(crate) struct Pairs {
    ends: [Vec<u32>; 2],
    /// So many come first, in groups within which both ends count up.
    in_runs: usize,
}

impl Pairs {
    /// With them comes the pair in each place. A spare place joins point 0 to itself.
    pub fn arrange(pairs: &[[usize; 2]]) -> (Self, Vec<Option<usize>>) {
        let mut sorted: Vec<usize> = (0..pairs.len()).collect();
        sorted.sort_by_key(|&at| (pairs[at][1].wrapping_sub(pairs[at][0]), pairs[at][0]));
        let (mut order, mut rest) = (Vec::new(), Vec::new());
        for run in sorted.chunk_by(|&a, &b| pairs[a].map(|end| end + 1) == pairs[b]) {
            let (whole, left) = run.split_at(run.len() / GROUP * GROUP);
            order.extend(whole.iter().copied().map(Some));
            rest.extend(left.iter().copied().map(Some));
        }
        let in_runs = order.len();
        order.extend(rest);
        order.resize(order.len().next_multiple_of(GROUP), None);
        let ends =
            [0, 1].map(|end| order.iter().map(|at| at.map_or(0, |at| pairs[at][end] as u32)).collect());
        (Self { ends, in_runs }, order)
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, (end, at): (usize, usize), column: &[f64]) -> Wide<S> {
        if at < self.in_runs {
            return Wide::load(simd, column, self.ends[end][at] as usize);
        }
        let mut numbers = [0.0; GROUP];
        for (number, &point) in numbers.iter_mut().zip(&self.ends[end][at..][..S::F64_LANES]) {
            *number = column[point as usize];
        }
        Wide::load(simd, &numbers, 0)
    }

    #[inline(always)]
    fn add<S: Simd>(&self, (end, at): (usize, usize), column: &mut [f64], amounts: Wide<S>) {
        if at < self.in_runs {
            let first = self.ends[end][at] as usize;
            return (Wide::load(amounts.simd, column, first) + amounts).store(column, first);
        }
        let mut numbers = [0.0; GROUP];
        amounts.store(&mut numbers, 0);
        for (amount, &point) in numbers.iter().zip(&self.ends[end][at..][..S::F64_LANES]) {
            column[point as usize] += amount;
        }
    }

    /// For the pairs from `at` on, the vector at the second end less that at the first.
    #[inline(always)]
    pub fn difference<S: Simd>(&self, simd: S, at: usize, vectors: &[f64], stride: usize) -> Wide3<S> {
        let mut parts = [Wide::splat(simd, 0.0); 3];
        for (axis, part) in parts.iter_mut().enumerate() {
            let column = &vectors[axis * stride..];
            *part = self.gather(simd, (1, at), column) - self.gather(simd, (0, at), column);
        }
        Wide3(parts)
    }

    /// Adds each pair's vector, from three columns, at its first end, and takes it from the second.
    /// One end at a time, since a load that overlaps the last store must wait for it.
    #[inline(always)]
    pub fn pull<S: Simd>(&self, simd: S, pulls: &[f64], vectors: &mut [f64], stride: usize) {
        let len = self.ends[0].len();
        for (end, sign) in [(0, 1.0), (1, -1.0)] {
            for at in (0..len).step_by(S::F64_LANES) {
                for axis in 0..3 {
                    let amounts = Wide::load(simd, pulls, axis * len + at) * Wide::splat(simd, sign);
                    self.add((end, at), &mut vectors[axis * stride..], amounts);
                }
            }
        }
    }
}
