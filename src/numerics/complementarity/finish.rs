//! Newton's method finishes what sweeps are slow at, such as a tall stack or a great ratio of masses.

use super::cone::Five;
use super::gauss_seidel::{EqualityRows, ErrorBounds, GaussSeidel};
use super::{Accuracy, Law, solve_laws};
use crate::error::Result;
use crate::numerics::{BlockRows, Equalities, Six};
use crate::thresholds::{MAX_FACTOR_COST, MAX_FACTOR_COST_AT_REST};

impl GaussSeidel {
    /// Whether a factorisation takes no more multiplications, by the widest level of a breadth-first search from a far block.
    pub(super) fn can_factor_within(&self, multiplications: f64) -> bool {
        let cost = |width: usize| 240.0 * self.z.len() as f64 * (width as f64).powi(2);
        if cost(1) > multiplications {
            return false;
        }
        let (len, cones) = (self.z.len(), self.cones.iter().filter(|it| !it.is_idle()));
        let mut links: Vec<[usize; 2]> =
            cones.map(|it| it.blocks.map(|block| block as usize)).filter(|it| !it.contains(&0)).collect();
        if let Some(rows) = self.equalities.as_ref().map(|it| &it.solver.rows) {
            links.extend(
                (0..rows.len())
                    .filter_map(|row| <[usize; 2]>::try_from(&rows.blocks[rows.entries(row)]).ok()),
            );
        }
        links.dedup();
        let mut neighbours = vec![smallvec::SmallVec::<[usize; 8]>::new(); len];
        links
            .into_iter()
            .flat_map(|[a, b]| [[a, b], [b, a]])
            .for_each(|[from, to]| neighbours[from].push(to));
        let search = |start: usize| {
            let (mut level, mut is_seen, mut widest, mut last) = (vec![start], vec![false; len], 1, start);
            is_seen[start] = true;
            while let Some(&any) = level.last() {
                (widest, last) = (widest.max(level.len()), any);
                level = level
                    .iter()
                    .flat_map(|&it| &neighbours[it])
                    .copied()
                    .filter(|&it| !std::mem::replace(&mut is_seen[it], true))
                    .collect();
            }
            (last, widest)
        };
        let busiest = (0..len).max_by_key(|&block| neighbours[block].len()).unwrap_or(0);
        cost(search(search(busiest).0).1) <= multiplications
    }

    /// From the multipliers so far. False if it has failed, and changed nothing.
    pub(super) fn solve_by_newton(
        &mut self,
        entries: &dyn Fn(usize, usize) -> [Six; 2],
        bounds: ErrorBounds,
    ) -> Result<bool> {
        let (mut rows, mut laws, mut offsets, mut guess) =
            (BlockRows::default(), Vec::new(), Vec::new(), Vec::new());
        for (place, cone) in self.cones.iter().enumerate().filter(|it| !it.1.is_idle()) {
            laws.push(match cone.law.bounds {
                [least, f64::INFINITY] => Law::AtLeast(least),
                [least, most] if least == most => Law::Given(most),
                [_, most] => Law::Within(most),
            });
            for &mu in &cone.law.mu[..cone.frictions()] {
                laws.extend([Law::Friction { mu, may_stick: false }, Law::Idle]);
            }
            for row in 0..1 + 2 * cone.frictions() {
                rows.push(
                    cone.blocks.iter().map(|&it| it as usize).zip(entries(place, row)).filter(|it| it.0 > 0),
                );
                offsets.push(cone.law.offset[row]);
                guess.push(cone.law.multiplier[row]);
            }
        }
        if let Some(EqualityRows {
            solver: Equalities { rows: own, .. },
            offsets: own_offsets,
            multipliers,
            ..
        }) = self.equalities.as_deref()
        {
            (0..own.len()).for_each(|row| {
                rows.push(own.entries(row).map(|entry| (own.blocks[entry], own.values[entry])))
            });
            laws.resize(rows.len(), Law::Equal);
            offsets.extend(own_offsets);
            guess.extend(multipliers);
        }
        let accuracy = match bounds.is_at_rest {
            true => Accuracy { max_work: 50.0 * MAX_FACTOR_COST_AT_REST, ..Accuracy::new(1e-10, 1e-6, 10) },
            false => Accuracy { max_work: 50.0 * MAX_FACTOR_COST, ..Accuracy::new(1e-7, 1e-4, 4) },
        };
        let solved = solve_laws(&rows, &laws, &offsets, &guess, Accuracy { is_swept: true, ..accuracy })?;
        if solved.is_met {
            let mut rest = &solved.multipliers[..];
            for cone in self.cones.iter_mut().filter(|it| !it.is_idle()) {
                let own;
                (own, rest) = rest.split_at(1 + 2 * cone.frictions());
                cone.law.multiplier = Five::from_fn(|row, _| own.get(row).copied().unwrap_or(0.0));
            }
            self.equalities.iter_mut().for_each(|it| it.multipliers.copy_from_slice(rest));
            self.z.fill(Six::zeros());
            solved.moves.into_iter().for_each(|(block, z)| self.z[block] = z);
        }
        Ok(solved.is_met)
    }
}
