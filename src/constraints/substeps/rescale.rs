//! Gauss-Seidel is slow to pass a heavy body's load through light ones, and what it lacks acts as a spring that throws
//! the body back. That error is mostly in the size of all the impulses together, which one equation for each island gives.

use super::SubstepContacts;
use super::block::Stage;
use super::point::Velocities;
use crate::numerics::DisjointSets;

impl SubstepContacts {
    /// Scales each island's impulses λ so that Σ λ (rate − least rate) = 0, as it is at the solution. Where those of point
    /// blocks `are_merged` with the end of the last sub-step, so are the others'. False if none had to change much.
    pub(super) fn rescale(&mut self, inverse_masses: &[f64], are_merged: bool, all: &mut [f64]) -> bool {
        let (len, mut given, mut changes) =
            (inverse_masses.len(), std::mem::take(&mut self.given), vec![0.0; all.len()]);
        let (mut islands, start) = (DisjointSets::new(len), Stage::Start as usize);
        let whole = |impulses: &[[f64; 5]; 3]| {
            std::array::from_fn(|row| {
                impulses[start][row] + f64::from(are_merged) * impulses[Stage::End as usize][row]
            })
        };
        let is_free = |row: &usize| inverse_masses[*row] > 0.0;
        changes[..3 * len].copy_from_slice(&given);
        for block in self.point_lists().into_iter().flatten().filter(|it| it.is_loaded()) {
            block.terms().map(|it| it.0).filter(is_free).reduce(|a, b| (islands.join(a, b), b).1);
        }
        for block in self.blocks().filter(|it| it.impulses[start][0] > 0.0) {
            block.free_bodies.iter().copied().reduce(|a, b| (islands.join(a, b), b).1);
            block.apply(&whole(&block.impulses), &mut changes);
        }
        // For each island: that sum, and its slope by the scale.
        let (roots, mut sums) =
            ((0..len).map(|row| islands.root(row)).collect::<Vec<_>>(), vec![[0.0; 2]; len]);
        let mut add = |row: Option<usize>, load: f64, rates: [f64; 2]| {
            row.into_iter().for_each(|row| (0..2).for_each(|at| sums[roots[row]][at] += load * rates[at]));
        };
        for block in self.point_lists().into_iter().flatten().filter(|it| it.is_loaded()) {
            let rate = |velocities: &[f64]| block.normal.dot(&block.sum(velocities, len));
            add(
                block.terms().map(|it| it.0).find(is_free),
                block.normal.dot(&block.impulse),
                [rate(all) - block.least_rate, rate(&changes)],
            );
        }
        for block in self.blocks().filter(|it| it.impulses[start][0] > 0.0) {
            let rates =
                [block.rate(all) - block.least_rate.unwrap_or(0.0), block.rate(&changes) - block.drift];
            add(block.free_bodies.first().copied(), whole(&block.impulses)[0], rates);
        }
        let growth = |row: Option<usize>| {
            let [sum, slope] = sums[roots[row?]];
            Some((-sum / slope).clamp(-1.0, 7.0)).filter(|it| slope > 0.0 && it.abs() > 0.01)
        };
        let (velocities, mut is_changed) = (&mut Velocities { all, given: &mut given, len }, false);
        for block in self.point_lists().into_iter().flatten().filter(|it| it.is_loaded()) {
            let Some(growth) = growth(block.terms().map(|it| it.0).find(is_free)) else { continue };
            block.set_impulse((1.0 + growth) * block.impulse, velocities);
            (block.visit, is_changed) = (0, true);
        }
        for block in self.blocks().filter(|it| it.impulses[start][0] > 0.0) {
            let Some(growth) = growth(block.free_bodies.first().copied()) else { continue };
            let more = whole(&block.impulses);
            let growth = if more[0] > 0.0 { growth.max(-block.impulses[start][0] / more[0]) } else { 0.0 };
            let more = more.map(|impulse: f64| growth * impulse);
            block.apply(&more, velocities.all);
            block.impulses[start].iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
            (block.visit, is_changed) = (0, true);
        }
        self.given = given;
        is_changed
    }
}
