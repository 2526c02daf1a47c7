//! Newton's gravitation between every pair: U = −G m₁ m₂ / √(r² + ε²).

mod pairs;
#[cfg(test)]
mod tests;
mod tree;

use nalgebra::Matrix3;

use super::assembly::{Assembly, Mover};
use super::symbols::{Symbols, difference};
use crate::error::Result;
use crate::kernel::dot;
use crate::ode::{check_size, not_smooth};
use crate::world::Stage;
use crate::world::motion::Loads;
use pairs::{Bodies, Field, Pairs};
use tree::Tree;

/// Fewer are summed directly, which is as fast, and has no jumps.
pub(in crate::world) const FEWEST_IN_TREE: usize = 100;

pub(super) struct Gravitation {
    g: f64,
    softening_squared: f64,
    pairs: Pairs,
    tree: Option<Tree>,
}

fn bodies<'a>(stage: &Stage<'a>, masses: &'a [f64]) -> Bodies<'a> {
    [stage.motion.column(0), stage.motion.column(1), stage.motion.column(2), masses]
}

impl Gravitation {
    pub fn new(g: f64, softening: f64, theta: f64) -> Self {
        let tree = (theta > 0.0).then(|| Tree::new(theta));
        Self { g, softening_squared: softening * softening, pairs: Pairs::default(), tree }
    }

    pub fn add_to(&mut self, stage: &Stage, masses: &[f64], loads: &mut Loads) -> Result<()> {
        let bodies = bodies(stage, masses);
        let field = Field::new(self.g, self.softening_squared, bodies);
        match self.tree.as_mut().filter(|_| masses.len() >= FEWEST_IN_TREE) {
            Some(tree) => tree.add_to(field, bodies, loads),
            None => self.pairs.add_to(field, bodies, loads),
        }
    }

    pub fn trace(&self, symbols: &mut Symbols, masses: &[f64]) -> Result<()> {
        if self.tree.is_some() {
            return Err(not_smooth("gravitation with a `theta`"));
        }
        for (a, b) in pairs_of(masses.len()) {
            let offset = difference(symbols.motion(b)[0], symbols.motion(a)[0]);
            let inverse_cube = dot(&offset, &offset).plus(self.softening_squared.into()).pow(-1.5);
            let force = offset.map(|part| self.g * masses[a] * masses[b] * (inverse_cube * part));
            symbols.add_force(a, force);
            symbols.add_force(b, force.map(|part| -part));
            check_size()?;
        }
        Ok(())
    }

    /// The energy of a body with some others, for each unit of its mass.
    pub fn potential(
        &self,
        stage: &Stage,
        masses: &[f64],
        row: usize,
        others: impl Iterator<Item = usize>,
    ) -> f64 {
        let pos = stage.motion.pos(row);
        let distance =
            |other| ((stage.motion.pos(other) - pos).norm_squared() + self.softening_squared).sqrt();
        -self.g * others.map(|other| masses[other] / distance(other)).sum::<f64>()
    }

    pub fn energy(&mut self, stage: &Stage, masses: &[f64]) -> Result<f64> {
        let bodies = bodies(stage, masses);
        let field = Field::new(self.g, self.softening_squared, bodies);
        self.tree
            .as_mut()
            .filter(|_| masses.len() >= FEWEST_IN_TREE)
            .map_or_else(|| pairs::energy(field, bodies), |tree| tree.energy(field, bodies))
    }

    /// The pull G m₁ m₂ d / r³ changes with d by G m₁ m₂ (I − 3 d dᵀ / r²) / r³.
    pub fn linearise(&self, stage: &Stage, masses: &[f64], assembly: &mut Assembly) -> Result<()> {
        assembly.out.make_room(9 * masses.len() * masses.len())?;
        for (a, b) in pairs_of(masses.len()) {
            let offset = stage.motion.pos(b) - stage.motion.pos(a);
            let r2 = offset.norm_squared() + self.softening_squared;
            let weight = self.g * masses[a] * masses[b] / (r2 * r2.sqrt());
            let by_offset = weight * (Matrix3::identity() - 3.0 / r2 * offset * offset.transpose());
            assembly.add_pair([Mover::Body(a), Mover::Body(b)], [by_offset, Matrix3::zeros()]);
            for (row, slot) in [a, b].into_iter().filter_map(|row| Some((row, stage.world.mass_slot(row)?))) {
                for (body, sign) in [(a, 1.0), (b, -1.0)] {
                    assembly.add_vector(body, 6 * masses.len() + slot, sign * weight / masses[row] * offset);
                }
            }
        }
        Ok(())
    }
}

fn pairs_of(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..count).flat_map(|b| (0..b).map(move |a| (a, b)))
}
