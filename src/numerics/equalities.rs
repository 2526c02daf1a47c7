//! Finds multipliers λ for which z = Bᵀ λ has J z = b, where B is J unless it is given.
//!
//! Where rows are redundant, the diagonal of J Bᵀ is raised a little, and the answer refined. That
//! leads to the least λ, which shares a load as equal springs would.
//!
//! Rows that join bodies in trees go to [`Articulation`], and all others to a general factor.
//! The rows on one body make a dense block of J Bᵀ. So the z of a hub, a body with very many rows, stays
//! among the unknowns, with the equations Bᵀ λ − z = 0.

use super::articulation::Articulation;
use super::envelope::Envelope;
use super::ordering::ordered_parts;
use super::{BlockRows, Six, largest};
use crate::error::Result;
use crate::thresholds::HUB_DEGREE;

#[derive(Default)]
pub(crate) struct Equalities {
    pub rows: BlockRows,
    /// The entries of B, if it is not J.
    pub pushes: Vec<Six>,
    pub multipliers: Vec<f64>,
    /// The `ends` and `blocks` that all below was laid out for.
    pattern: [Vec<usize>; 2],
    is_symmetric: bool,
    articulation: Option<Articulation>,
    blocks: Vec<usize>,
    /// For each entry, its place among `blocks`; for each row, its place in the matrix.
    slots: Vec<usize>,
    places: Vec<usize>,
    /// The (place of the row, entry) in each block that is no hub.
    columns: Vec<Vec<(usize, usize)>>,
    /// For each hub, the first of its six places in the matrix, and its column.
    hubs: Vec<(usize, Vec<(usize, usize)>)>,
    matrix: Envelope,
    moves: Vec<Six>,
    weights: Vec<f64>,
    residual: Vec<f64>,
    /// The factors are good enough to need no refinement.
    is_sound: bool,
}

/// How far the rows are known.
#[derive(Clone, Copy)]
pub(crate) struct Conditioning {
    /// The least mass over the greatest, by which a pivot may be small and still sound.
    pub mass_ratio: f64,
    /// The relative error of the entries, by which redundant rows may seem not to be.
    pub error: f64,
}

impl Equalities {
    fn analyse(&mut self) -> Result<()> {
        let (rows, len) = (&self.rows, self.rows.len());
        self.pattern = Default::default();
        (self.blocks, self.slots) = rows.used_blocks();
        self.is_symmetric = self.pushes.is_empty();
        self.articulation =
            self.is_symmetric.then(|| Articulation::new(rows, &self.slots, self.blocks.len())).flatten();
        if self.articulation.is_some() {
            (self.places, self.residual, self.hubs) = ((0..len).collect(), vec![0.0; len], Vec::new());
        } else {
            self.lay_out_matrix()?;
        }
        self.pattern = [self.rows.ends.clone(), self.rows.blocks.clone()];
        Ok(())
    }

    fn lay_out_matrix(&mut self) -> Result<()> {
        let (rows, len) = (&self.rows, self.rows.len());
        self.columns = vec![Vec::new(); self.blocks.len()];
        for row in 0..len {
            rows.entries(row).for_each(|entry| self.columns[self.slots[entry]].push((row, entry)));
        }
        self.hubs =
            self.columns.extract_if(.., |column| column.len() > HUB_DEGREE).map(|it| (0, it)).collect();
        // A hub is a node after the rows, with an edge to each of its own.
        let edges: Vec<[(usize, usize); 2]> = (len..)
            .zip(&self.hubs)
            .flat_map(|(node, (_, column))| column.iter().map(move |&it| [it, (node, 0)]))
            .collect();
        let cliques = self.columns.iter().map(Vec::as_slice).chain(edges.iter().map(|edge| &edge[..]));
        let order = ordered_parts(len + self.hubs.len(), len, cliques.map(|it| it.iter().map(|it| it.0)))?;
        self.places.resize(len, 0);
        let mut size = 0;
        for node in order.into_iter().flatten() {
            match node.checked_sub(len) {
                Some(hub) => (self.hubs[hub].0, size) = (size, size + 6),
                None => (self.places[node], size) = (size, size + 1),
            }
        }
        let mut firsts: Vec<usize> = (0..size).collect();
        for column in self.columns.iter_mut().chain(self.hubs.iter_mut().map(|hub| &mut hub.1)) {
            column.iter_mut().for_each(|it| it.0 = self.places[it.0]);
            column.sort_unstable();
        }
        for column in &self.columns {
            column.iter().for_each(|&(place, _)| firsts[place] = firsts[place].min(column[0].0));
        }
        self.hubs.iter().for_each(|(first, column)| firsts[*first..][..6].fill(column[0].0));
        self.residual.resize(size, 0.0);
        self.matrix.lay_out(firsts)
    }

    fn factor(&mut self, softness: f64, floor: f64) -> f64 {
        let Self { rows, pushes, columns, hubs, matrix, places, weights, .. } = self;
        let (is_symmetric, shift) =
            (self.is_symmetric, |weight: f64| if weight == 0.0 { 1.0 } else { softness * weight });
        if let Some(articulation) = &mut self.articulation {
            return articulation.factor(rows, &self.slots, (weights, shift), floor);
        }
        let pushes = if is_symmetric { &rows.values } else { &*pushes };
        matrix.reset(0.0, is_symmetric);
        for column in columns {
            for (index, &(row, entry)) in column.iter().enumerate() {
                for &(other, push) in if is_symmetric { &column[..=index] } else { &column[..] } {
                    matrix.add(row, other, rows.values[entry].dot(&pushes[push]));
                }
            }
        }
        for (first, column) in hubs {
            for (part, place) in (*first..*first + 6).enumerate() {
                matrix.diagonal[place] = -1.0;
                for &(row, entry) in &*column {
                    matrix.add(row, place, rows.values[entry][part]);
                    matrix.add(place, row, pushes[entry][part]);
                }
            }
        }
        for (&place, &weight) in places.iter().zip(&*weights) {
            matrix.diagonal[place] += shift(weight);
        }
        matrix.factor(floor)
    }

    /// Where rows contradict each other, they are met as nearly as can be.
    pub fn solve(&mut self, wanted: &[f64], conditioning: Conditioning) -> Result<()> {
        self.solve_with(wanted, conditioning, 0.01)
    }

    /// To about nine digits.
    pub(super) fn solve_roughly(&mut self, wanted: &[f64], conditioning: Conditioning) -> Result<()> {
        self.solve_with(wanted, conditioning, 1e-6)
    }

    /// Moves `z` by the least that gives J z the value that it has at `base`. False, with nothing done, unless the rows
    /// are independent and join trees.
    #[inline(always)]
    pub(super) fn project_on_trees(&mut self, z: &mut [Six], base: &[Six]) -> bool {
        let Some(articulation) = self.articulation.as_mut().filter(|_| self.is_sound) else { return false };
        articulation.project(&self.blocks, z, base);
        true
    }

    /// Answers are refined unless all pivots are above `sound_pivot`.
    fn solve_with(&mut self, wanted: &[f64], conditioning: Conditioning, sound_pivot: f64) -> Result<()> {
        let is_same = self.pattern[0] == self.rows.ends && self.pattern[1] == self.rows.blocks;
        if !is_same || self.places.is_empty() || self.is_symmetric != self.pushes.is_empty() {
            self.analyse()?;
        }
        // A row that nothing can follow is left out.
        self.weights.clear();
        self.weights.extend((0..wanted.len()).map(|row| self.rows.weight(row)));
        let floor = (1e-7 * conditioning.mass_ratio).max(1e-13);
        let least_sound = (10.0 * floor).max(100.0 * conditioning.error * conditioning.error).min(0.01);
        // Without their part on a hub, rows may be redundant.
        let least_pivot = if self.hubs.is_empty() { self.factor(0.0, least_sound) } else { 0.0 };
        if least_pivot < least_sound {
            self.factor(floor.max(conditioning.error.min(0.01) * conditioning.mass_ratio), 0.0);
        }
        self.is_sound = least_pivot > sound_pivot.max(least_sound);
        self.solve_again(wanted);
        Ok(())
    }

    /// With the same rows and factors.
    pub fn solve_again(&mut self, wanted: &[f64]) {
        self.multipliers.clear();
        self.multipliers.resize(wanted.len(), 0.0);
        self.moves.clear();
        self.moves.resize(self.blocks.len(), Six::zeros());
        if self.is_sound {
            for ((&place, &wanted), &weight) in self.places.iter().zip(wanted).zip(&self.weights) {
                self.residual[place] = if weight == 0.0 { 0.0 } else { wanted };
            }
            return self.correct();
        }
        self.refine(wanted);
    }

    /// Gives the size of the residual, before and after.
    fn refine(&mut self, wanted: &[f64]) -> [f64; 2] {
        const MAX_REFINEMENTS: usize = 60;
        let whole = self.measure(wanted);
        let mut left = whole;
        for _ in 0..MAX_REFINEMENTS {
            self.correct();
            let before = std::mem::replace(&mut left, self.measure(wanted));
            if !(left > 2e-16 * whole && left < 0.7 * before) {
                break;
            }
        }
        [whole, left]
    }

    /// Meets rows that the last solve took for redundant, though they are only nearly so, as near a dead point. Nothing
    /// changes if it has left no more than is `negligible`, or if they contradict each other.
    pub fn meet_weak_rows(&mut self, wanted: &[f64], mass_ratio: f64, negligible: f64) {
        if self.is_sound || largest(self.places.iter().map(|&place| self.residual[place])) <= negligible {
            return;
        }
        let last = (self.multipliers.clone(), self.moves.clone());
        self.factor((1e-11 * mass_ratio).max(1e-14), 0.0);
        let [before, after] = self.refine(wanted);
        if after.is_nan() || after > 0.01 * before {
            (self.multipliers, self.moves) = last;
        }
    }

    /// Writes the residual, and gives its size.
    fn measure(&mut self, wanted: &[f64]) -> f64 {
        let Self { rows, residual, moves, slots, places, weights, .. } = self;
        largest((0..wanted.len()).map(|row| {
            let met: f64 = rows.entries(row).map(|entry| rows.values[entry].dot(&moves[slots[entry]])).sum();
            residual[places[row]] = if weights[row] == 0.0 { 0.0 } else { wanted[row] - met };
            residual[places[row]].powi(2) / weights[row].max(f64::MIN_POSITIVE)
        }))
        .sqrt()
    }

    fn correct(&mut self) {
        self.hubs.iter().for_each(|(first, _)| self.residual[*first..][..6].fill(0.0));
        match &mut self.articulation {
            Some(articulation) => articulation.solve(&mut self.residual),
            None => self.matrix.solve(&mut self.residual),
        }
        let pushes = if self.pushes.is_empty() { &self.rows.values } else { &self.pushes };
        for (row, multiplier) in self.multipliers.iter_mut().enumerate() {
            let change = self.residual[self.places[row]];
            *multiplier += change;
            self.rows.entries(row).for_each(|entry| self.moves[self.slots[entry]] += change * pushes[entry]);
        }
    }

    /// z, by block.
    pub fn moves(&self) -> impl Iterator<Item = (usize, Six)> + Clone {
        self.blocks.iter().copied().zip(self.moves.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::scatter;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        /// Each body hangs from an earlier one by up to five rows, which come in any order, and may be held by one more.
        #[test]
        fn a_tree_gives_back_known_multipliers(joints in prop::collection::vec((0..99usize, 1..6usize, any::<bool>()), 1..20)) {
            let (mut system, mut seed) = (Equalities::default(), 0);
            let mut six = || {
                seed += 6;
                Six::from_fn(|at, _| scatter(seed + at))
            };
            for round in 0..5 {
                for (child, &(parent, rows, is_held)) in (1..).zip(&joints) {
                    if round < rows {
                        system.rows.push([(child, six()), (parent % child, six())].into_iter());
                    } else if is_held && round == rows {
                        system.rows.push([(child, six())].into_iter());
                    }
                }
            }
            let (rows, mut moves) = (&system.rows, vec![Six::zeros(); joints.len() + 1]);
            for row in 0..rows.len() {
                rows.entries(row).for_each(|entry| moves[rows.blocks[entry]] += scatter(row) * rows.values[entry]);
            }
            let wanted: Vec<f64> = (0..rows.len()).map(|row| rows.times(row, &moves)).collect();
            system.solve(&wanted, Conditioning { mass_ratio: 1.0, error: 1e-9 }).unwrap();
            prop_assert!(system.moves().all(|(block, found)| (found - moves[block]).norm() < 1e-7));
            // A motion that the rows alone can give has no part that they allow.
            system.solve_roughly(&wanted, Conditioning { mass_ratio: 1.0, error: 1e-9 }).unwrap();
            let base: Vec<Six> = moves.iter().map(|_| six()).collect();
            let mut z: Vec<Six> = base.iter().zip(&moves).map(|(base, by)| base + by).collect();
            prop_assume!(system.project_on_trees(&mut z, &base));
            prop_assert!(z.iter().zip(&base).all(|(z, base)| (z - base).norm() < 1e-7));
        }
    }

    /// Each row joins the hub, block 0, to a block of its own, but for two that hold the hub alone.
    #[test]
    fn rows_on_a_hub_give_back_known_multipliers() {
        for (len, is_symmetric) in [(HUB_DEGREE, true), (HUB_DEGREE + 1, true), (400, true), (400, false)] {
            let (mut system, six) =
                (Equalities::default(), |seed: usize| Six::from_fn(|at, _| scatter(6 * seed + at)));
            for row in 0..len {
                system.rows.push(
                    [(0, six(2 * row)), (row + 1, six(2 * row + 1))].into_iter().take(if row < 2 {
                        1
                    } else {
                        2
                    }),
                );
            }
            let skew = if is_symmetric { 0.0 } else { 0.1 };
            let pushes: Vec<Six> =
                (1000..).zip(&system.rows.values).map(|(seed, it)| it + skew * six(seed)).collect();
            let (rows, mut moves) = (&system.rows, vec![Six::zeros(); len + 1]);
            for row in 0..len {
                rows.entries(row).for_each(|entry| moves[rows.blocks[entry]] += scatter(row) * pushes[entry]);
            }
            let met =
                |row| rows.entries(row).map(|entry| rows.values[entry].dot(&moves[rows.blocks[entry]])).sum();
            let wanted: Vec<f64> = (0..len).map(met).collect();
            system.pushes = if is_symmetric { Vec::new() } else { pushes };
            system.solve(&wanted, Conditioning { mass_ratio: 1.0, error: 1e-9 }).unwrap();
            assert!((0..len).all(|row| (system.multipliers[row] - scatter(row)).abs() < 1e-10), "{len}");
        }
    }
}
