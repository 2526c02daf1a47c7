//! Finds multipliers λ for which z = Bᵀ λ has J z = b, where B is J unless it is given.
//!
//! Where rows are redundant, the diagonal of J Bᵀ is raised a little, and the answer refined. That
//! leads to the least λ, which shares a load as equal springs would.

use super::envelope::{Envelope, ordered_parts};
use super::{BlockRows, Six, largest};

#[derive(Default)]
pub(crate) struct Equalities {
    pub rows: BlockRows,
    /// The entries of B, if it is not J.
    pub pushes: Vec<Six>,
    pub multipliers: Vec<f64>,
    /// The `ends` and `blocks` that all below was laid out for.
    pattern: [Vec<usize>; 2],
    blocks: Vec<usize>,
    /// For each entry, its place among `blocks`; for each row, its place in the matrix.
    slots: Vec<usize>,
    places: Vec<usize>,
    /// The (place of the row, entry) in each block.
    columns: Vec<Vec<(usize, usize)>>,
    matrix: Envelope,
    moves: Vec<Six>,
    weights: Vec<f64>,
    residual: Vec<f64>,
    /// The factors are good enough to need no refinement.
    is_sound: bool,
}

/// How far the rows are known.
#[derive(Clone, Copy)]
pub(crate) struct Doubt {
    /// The least mass over the greatest, by which a pivot may be small and still sound.
    pub mass_ratio: f64,
    /// The relative error of the entries, by which redundant rows may seem not to be.
    pub error: f64,
}

impl Equalities {
    fn analyse(&mut self) {
        let rows = &self.rows;
        self.pattern = [rows.ends.clone(), rows.blocks.clone()];
        (self.blocks, self.slots) = rows.used_blocks();
        self.columns = vec![Vec::new(); self.blocks.len()];
        for row in 0..rows.len() {
            rows.entries(row).for_each(|entry| self.columns[self.slots[entry]].push((row, entry)));
        }
        let order = ordered_parts(rows.len(), self.columns.iter().map(|column| column.iter().map(|it| it.0)));
        self.places.resize(rows.len(), 0);
        order.into_iter().flatten().enumerate().for_each(|(place, row)| self.places[row] = place);
        let mut firsts: Vec<usize> = (0..rows.len()).collect();
        for column in &mut self.columns {
            column.iter_mut().for_each(|it| it.0 = self.places[it.0]);
            column.sort_unstable();
            column.iter().for_each(|&(place, _)| firsts[place] = firsts[place].min(column[0].0));
        }
        self.matrix.lay_out(firsts);
    }

    fn factor(&mut self, softness: f64, floor: f64) -> f64 {
        let Self { rows, pushes, columns, matrix, places, weights, .. } = self;
        matrix.reset(0.0, pushes.is_empty());
        for column in columns {
            for (index, &(row, entry)) in column.iter().enumerate() {
                let (others, pushes) = if pushes.is_empty() {
                    (&column[..=index], &rows.values)
                } else {
                    (&column[..], &*pushes)
                };
                others
                    .iter()
                    .for_each(|&(other, push)| matrix.add(row, other, rows.values[entry].dot(&pushes[push])));
            }
        }
        for (&place, &weight) in places.iter().zip(&*weights) {
            matrix.diagonal[place] += if weight == 0.0 { 1.0 } else { softness * weight };
        }
        matrix.factor(floor)
    }

    /// Where rows contradict each other, they are met as nearly as can be.
    pub fn solve(&mut self, wanted: &[f64], doubt: Doubt) {
        if self.pattern[0] != self.rows.ends || self.pattern[1] != self.rows.blocks || self.places.is_empty()
        {
            self.analyse();
        }
        // A row that nothing can follow is left out.
        self.weights.clear();
        self.weights.extend((0..wanted.len()).map(|row| self.rows.weight(row)));
        let floor = (1e-7 * doubt.mass_ratio).max(1e-13);
        let least_sound = (10.0 * floor).max(100.0 * doubt.error * doubt.error).min(0.01);
        let least_pivot = self.factor(0.0, least_sound);
        if least_pivot < least_sound {
            self.factor(floor.max(doubt.error.min(0.01) * doubt.mass_ratio), 0.0);
        }
        self.is_sound = least_pivot > 0.01;
        self.solve_again(wanted);
    }

    /// With the same rows and factors.
    pub fn solve_again(&mut self, wanted: &[f64]) {
        const MOST_REFINEMENTS: usize = 60;
        self.multipliers.clear();
        self.multipliers.resize(wanted.len(), 0.0);
        self.moves.clear();
        self.moves.resize(self.blocks.len(), Six::zeros());
        self.residual.resize(wanted.len(), 0.0);
        if self.is_sound {
            for ((&place, &wanted), &weight) in self.places.iter().zip(wanted).zip(&self.weights) {
                self.residual[place] = if weight == 0.0 { 0.0 } else { wanted };
            }
            return self.correct();
        }
        let whole = self.measure(wanted);
        let mut left = whole;
        for _ in 0..MOST_REFINEMENTS {
            self.correct();
            let before = std::mem::replace(&mut left, self.measure(wanted));
            if !(left > 2e-16 * whole && left < 0.7 * before) {
                break;
            }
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
        self.matrix.solve(&mut self.residual);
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
