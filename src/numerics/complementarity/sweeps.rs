//! Projected Gauss-Seidel, for small problems whose last multipliers are nearly right. Newton's method finishes the rest.

use wide::f64x2;

use super::{Accuracy, Law, solve_laws};
use crate::error::Result;
use crate::numerics::packed::sum_of;
use crate::numerics::{BlockRows, Packed, Six};
use crate::platform::budget;
use crate::platform::simd::widest;

/// A row with bounds, or the two rows of a friction.
struct Group<'a> {
    row: usize,
    blocks: &'a [usize],
    /// The second is empty for a row with bounds.
    values: [&'a [Six]; 2],
    /// The greatest square of a row's length, and one over that.
    weight: f64,
    inverse: f64,
    /// The bounds; or for a friction μ, and the row of its normal force.
    bounds: [f64; 2],
    normal: usize,
}

impl Group<'_> {
    #[inline(always)]
    fn times(&self, side: usize, z: &[Packed]) -> f64 {
        let mut sum = f64x2::ZERO;
        for (value, &block) in self.values[side].iter().zip(self.blocks) {
            sum += Packed::of(value).halves_of_dot(z[block]);
        }
        sum_of(sum)
    }

    #[inline(always)]
    fn exert(&self, [first, second]: [f64; 2], z: &mut [Packed]) {
        if self.values[1].is_empty() {
            for (value, &block) in self.values[0].iter().zip(self.blocks) {
                z[block] = z[block] + Packed::of(value) * first;
            }
        }
        for ((one, other), &block) in self.values[0].iter().zip(self.values[1]).zip(self.blocks) {
            z[block] = z[block] + (Packed::of(one) * first + Packed::of(other) * second);
        }
    }

    /// The multipliers that meet its law while all others stay.
    #[inline(always)]
    fn best(&self, offsets: &[f64], multipliers: &[f64], z: &[Packed]) -> [f64; 2] {
        let trial = |side: usize| {
            multipliers[self.row + side] - (offsets[self.row + side] + self.times(side, z)) * self.inverse
        };
        if self.values[1].is_empty() {
            return [trial(0).clamp(self.bounds[0], self.bounds[1]), 0.0];
        }
        let most = self.bounds[0] * multipliers[self.normal];
        let [first, second] = if most > 0.0 { [trial(0), trial(1)] } else { [0.0; 2] };
        let square = first * first + second * second;
        let share = if square > most * most { most / square.sqrt() } else { 1.0 };
        [share * first, share * second]
    }

    #[inline(always)]
    fn own(&self, multipliers: &[f64]) -> [f64; 2] {
        [multipliers[self.row], if self.values[1].is_empty() { 0.0 } else { multipliers[self.row + 1] }]
    }
}

fn groups<'a>(rows: &'a BlockRows, laws: &[Law]) -> Vec<Group<'a>> {
    let (mut groups, mut normal) = (Vec::with_capacity(laws.len()), 0);
    let weight = |values: &[Six]| values.iter().map(|it| Packed::of(it).dot(Packed::of(it))).sum::<f64>();
    for (row, &law) in laws.iter().enumerate() {
        let (bounds, second) = match law {
            Law::AtLeast(least) => ([least, f64::INFINITY], 0..0),
            Law::Within(most) => ([-most, most], 0..0),
            Law::Friction { mu, .. } => ([mu; 2], rows.entries(row + 1)),
            _ => continue,
        };
        normal = if matches!(law, Law::AtLeast(_)) { row } else { normal };
        let (blocks, values) =
            (&rows.blocks[rows.entries(row)], [&rows.values[rows.entries(row)], &rows.values[second]]);
        let weight = weight(values[0]).max(weight(values[1]));
        groups.extend((weight > 0.0).then(|| Group {
            row,
            blocks,
            values,
            weight,
            inverse: 1.0 / weight,
            bounds,
            normal,
        }));
    }
    groups
}

/// False if they have not settled. `z` changes only if they have.
#[inline(always)]
fn sweep(groups: &[Group], offsets: &[f64], multipliers: &mut [f64], z: &mut [Six]) -> bool {
    const MAX_SWEEPS: usize = 100;
    /// The work λ·w that the multipliers still do, as a share of |Jᵀ λ|². Where they nearly cancel, that is far more than
    /// their last change suggests.
    const SETTLED: f64 = 6e-3;
    let sums = &mut z.iter().map(Packed::of).collect::<Vec<_>>()[..];
    groups.iter().for_each(|group| group.exert(group.own(multipliers), sums));
    for _ in 0..MAX_SWEEPS {
        let (mut change, mut size) = (0.0, 0.0);
        for group in groups {
            let (last, next) = (group.own(multipliers), group.best(offsets, multipliers, sums));
            let measure = |sum: f64, [a, b]: [f64; 2]| sum + (a * a + b * b) * group.weight;
            size = measure(size, next);
            if next != last {
                let step = [next[0] - last[0], next[1] - last[1]];
                group.exert(step, sums);
                (multipliers[group.row], change) = (next[0], measure(change, step));
                if !group.values[1].is_empty() {
                    multipliers[group.row + 1] = next[1];
                }
            }
        }
        let added = |(sum, given): (&Packed, &Six)| (*sum - Packed::of(given)).dot(*sum - Packed::of(given));
        let total = || sums.iter().zip(&*z).map(added).sum::<f64>();
        if change <= 4.0 * SETTLED * SETTLED * size && change * size <= (SETTLED * total()).powi(2) {
            z.iter_mut().zip(sums).for_each(|(z, sum)| *z = sum.unpacked());
            return true;
        }
    }
    false
}

/// As [`solve_laws`], with w = J z + b for the whole of z: the given part, and Jᵀ λ. The `multipliers` come as a guess.
/// The two rows of a friction must have the same blocks.
pub(crate) fn sweep_laws(
    rows: &BlockRows,
    laws: &[Law],
    offsets: &[f64],
    multipliers: &mut [f64],
    z: &mut [Six],
) -> Result<()> {
    budget::spend(1 + rows.len())?;
    // Equalities are to hold exactly, and sweeps are slow on them.
    if !laws.contains(&Law::Equal)
        && widest(
            #[inline(always)]
            || sweep(&groups(rows, laws), offsets, multipliers, z),
        )
    {
        return Ok(());
    }
    let offsets: Vec<f64> =
        offsets.iter().enumerate().map(|(row, offset)| offset + rows.times(row, z)).collect();
    let solved = solve_laws(
        rows,
        laws,
        &offsets,
        multipliers,
        Accuracy { is_swept: true, ..Accuracy::new(1e-8, 1e-3, 4) },
    )?;
    solved.moves.into_iter().for_each(|(block, by)| z[block] += by);
    multipliers.copy_from_slice(&solved.multipliers);
    Ok(())
}
