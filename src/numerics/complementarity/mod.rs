//! Finds multipliers λ, with z = Jᵀ λ, for which each row of w = J z + b obeys its law.
//!
//! With the limits of friction held fixed, z is the minimum of a convex function. That is found by
//! the method of multipliers, with Newton's method inside, so neither redundant rows nor great
//! ratios of mass slow it much. The limits then follow the normal forces, until they settle.

mod batches;
mod cone;
mod domains;
mod finish;
mod gauss_seidel;
mod island;
mod sweeps;

use super::ordering::ordered_parts;
use super::{BlockRows, Six};
use crate::error::Result;
pub(crate) use cone::{Cone, ConeLaw, Five};
pub(crate) use gauss_seidel::{ErrorBounds, GaussSeidel};
use island::Island;
pub(crate) use sweeps::sweep_laws;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Law {
    /// λ = 0. It also stands for the second row of a friction.
    Idle,
    /// w = 0.
    Equal,
    /// w ≥ 0, and λ is no less than this; and one of them is at its bound.
    AtLeast(f64),
    /// λ is this.
    Given(f64),
    /// w = 0, or λ is at this limit and against w.
    Within(f64),
    /// The same for this row and the next together, with μ times the λ of the row before as the limit.
    /// Two in a row share that row.
    Friction { mu: f64, may_stick: bool },
}

#[derive(Clone, Copy)]
pub(crate) struct Accuracy {
    pub motion: f64,
    pub friction: f64,
    /// For so many rounds the limits of friction follow the normal forces.
    pub friction_rounds: usize,
    /// The multiplications that an island's factorisations may take in all. One that can afford only a few gets sweeps
    /// alone. Either may fall short of the rest.
    pub max_work: f64,
    /// The guess comes from sweeps, so more of them would not help.
    pub is_swept: bool,
}

impl Accuracy {
    pub const fn new(motion: f64, friction: f64, friction_rounds: usize) -> Self {
        Self { motion, friction, friction_rounds, max_work: f64::INFINITY, is_swept: false }
    }
}

pub(crate) struct Solved {
    pub multipliers: Vec<f64>,
    /// w, or 0 where that is only error.
    pub slacks: Vec<f64>,
    /// z, by block.
    pub moves: Vec<(usize, Six)>,
    /// If not, the rows may contradict each other.
    pub is_met: bool,
    /// If not, friction still only takes energy away, but its limits are off.
    pub is_settled: bool,
}

/// `guess` holds multipliers to start from, or nothing.
pub(crate) fn solve_laws(
    rows: &BlockRows,
    laws: &[Law],
    offsets: &[f64],
    guess: &[f64],
    accuracy: Accuracy,
) -> Result<Solved> {
    let (blocks, slots) = rows.used_blocks();
    let acts = |row: &usize| laws[*row] != Law::Idle && !rows.entries(*row).is_empty();
    let cliques = (0..rows.len()).filter(acts).map(|row| slots[rows.entries(row)].iter().copied());
    let parts = ordered_parts(blocks.len(), 0, cliques)?;
    let mut homes = vec![(0, 0); blocks.len()];
    for (part, members) in parts.iter().enumerate() {
        members.iter().enumerate().for_each(|(place, &slot)| homes[slot] = (part, place));
    }
    let mut members = vec![Vec::new(); parts.len()];
    (0..rows.len()).filter(acts).for_each(|row| members[homes[slots[rows.entries(row).start]].0].push(row));

    let mut solved = Solved {
        multipliers: vec![0.0; rows.len()],
        slacks: offsets.into(),
        moves: Vec::new(),
        is_met: true,
        is_settled: true,
    };
    solved.multipliers[..guess.len()].copy_from_slice(guess);
    let (mut island, places) =
        (Island::default(), slots.iter().map(|&slot| homes[slot].1).collect::<Vec<_>>());
    for (part, members) in parts.iter().zip(&members).filter(|(_, members)| !members.is_empty()) {
        island.gather(rows, &places, part.len(), members.iter().map(|&row| (row, laws[row])), &solved)?;
        island.solve(accuracy, &mut solved);
        solved.moves.extend(part.iter().map(|&slot| blocks[slot]).zip(island.moves()));
    }
    Ok(solved)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn solutions_obey_their_laws(
            contacts in prop::collection::vec((0..3usize, prop::array::uniform21(-1.0..1.0f64), 0.0..0.3f64), 1..5).no_shrink(),
        ) {
            let (mut rows, mut laws, mut offsets) = (BlockRows::default(), Vec::new(), Vec::new());
            for (block, numbers, mu) in &contacts {
                for row in numbers.chunks(7) {
                    rows.push([(*block, Six::from_column_slice(&row[..6]))].into_iter());
                    offsets.push(row[6]);
                }
                laws.extend([Law::AtLeast(0.0), Law::Friction { mu: *mu, may_stick: false }, Law::Idle]);
            }
            let solved = solve_laws(&rows, &laws, &offsets, &[], Accuracy::new(1e-12, 1e-11, 200)).unwrap();
            prop_assert!(solved.is_met);
            prop_assert!(solved.is_settled);
            let slack = |row: usize| {
                let shared = (0..rows.len()).filter(|&other| rows.blocks[other] == rows.blocks[row]);
                offsets[row] + shared.map(|other| rows.values[row].dot(&rows.values[other]) * solved.multipliers[other]).sum::<f64>()
            };
            for (index, (_, _, mu)) in contacts.iter().enumerate() {
                let ([normal, p, q], [gap, u, v]) = ([0, 1, 2].map(|at| solved.multipliers[3 * index + at]), [0, 1, 2].map(|at| slack(3 * index + at)));
                prop_assert!(normal >= 0.0 && gap > -1e-7 && (normal * gap).abs() < 1e-7);
                prop_assert!(p.hypot(q) <= mu * normal + 1e-5 && (p * u + q * v + mu * normal * u.hypot(v)).abs() < 1e-5);
            }
        }
    }
}
