//! Projected Gauss-Seidel, for small problems whose last multipliers are nearly right. Newton's method finishes the rest.

use super::{Accuracy, Law, solve_laws};
use crate::error::Result;
use crate::numerics::{BlockRows, Six};
use crate::platform::budget;

/// As [`solve_laws`], with w = J z + b for the whole of z: the given part, and Jᵀ λ. The `multipliers` come as a guess.
pub(crate) fn sweep_laws(
    rows: &BlockRows,
    laws: &[Law],
    offsets: &[f64],
    multipliers: &mut [f64],
    z: &mut [Six],
) -> Result<()> {
    const MAX_SWEEPS: usize = 60;
    /// The last change of z, as a share of the largest part of it that one row gives.
    const SETTLED: f64 = 1e-4;
    let (given, weights): (Vec<Six>, Vec<f64>) =
        (z.into(), (0..rows.len()).map(|row| rows.weight(row)).collect());
    let exert = |row: usize, amount: f64, z: &mut [Six]| {
        rows.entries(row).for_each(|entry| z[rows.blocks[entry]] += amount * rows.values[entry])
    };
    (0..rows.len()).filter(|&row| multipliers[row] != 0.0).for_each(|row| exert(row, multipliers[row], z));
    // Equalities are to hold exactly, and sweeps are slow on them.
    for _ in 0..if laws.contains(&Law::Equal) { 0 } else { MAX_SWEEPS } {
        let (mut normal, mut change, mut size) = (0, 0.0f64, 0.0f64);
        for (row, &law) in laws.iter().enumerate() {
            let trial =
                |row: usize, weight: f64| multipliers[row] - (offsets[row] + rows.times(row, z)) / weight;
            let (next, count) = match law {
                Law::AtLeast(least) if weights[row] > 0.0 => ([trial(row, weights[row]).max(least), 0.0], 1),
                Law::Within(most) if weights[row] > 0.0 => {
                    ([trial(row, weights[row]).clamp(-most, most), 0.0], 1)
                }
                Law::Friction { mu, .. } if multipliers[normal] > 0.0 => {
                    let (weight, most) =
                        (weights[row].max(weights[row + 1]).max(f64::MIN_POSITIVE), mu * multipliers[normal]);
                    let both = [trial(row, weight), trial(row + 1, weight)];
                    let square = both[0] * both[0] + both[1] * both[1];
                    let share = if square > most * most { most / square.sqrt() } else { 1.0 };
                    ([share * both[0], share * both[1]], 2)
                }
                Law::Friction { .. } => ([0.0; 2], 2),
                _ => ([0.0; 2], 0),
            };
            normal = if matches!(law, Law::AtLeast(_)) { row } else { normal };
            for (row, &next) in (row..row + count).zip(&next) {
                let step = next - std::mem::replace(&mut multipliers[row], next);
                (change, size) =
                    (change.max(step * step * weights[row]), size.max(next * next * weights[row]));
                (step != 0.0).then(|| exert(row, step, z));
            }
        }
        budget::spend(1 + rows.len() / 8)?;
        if change <= SETTLED * SETTLED * size {
            return Ok(());
        }
    }
    let offsets: Vec<f64> =
        offsets.iter().enumerate().map(|(row, offset)| offset + rows.times(row, &given)).collect();
    let solved = solve_laws(
        rows,
        laws,
        &offsets,
        multipliers,
        Accuracy { is_swept: true, ..Accuracy::new(1e-8, 1e-3, 4) },
    )?;
    z.copy_from_slice(&given);
    solved.moves.into_iter().for_each(|(block, by)| z[block] += by);
    multipliers.copy_from_slice(&solved.multipliers);
    Ok(())
}
