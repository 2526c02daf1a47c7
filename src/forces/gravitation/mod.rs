//! Newton's gravitation between every pair: U = −G m₁ m₂ / √(r² + ε²).

mod encounters;
mod pairs;
#[cfg(test)]
mod tests;
mod tree;

use nalgebra::Matrix3;

use super::jacobian::{Assembly, Mover};
use super::symbols::{Symbols, difference};
use super::{Evaluation, ForceElement, ForceType, Stencils, Torques};
use crate::check::{finite, non_negative};
use crate::error::{Error, Result};
use crate::kernel::dot;
use crate::model::{Effect, ElementData, ForceData, Loads, Model, Parameter, Stage};
use crate::ode::{Subflow, check_size, not_smooth};
use crate::text;
use crate::thresholds::MIN_BODIES_IN_TREE;
use encounters::{Attraction, Encounters};
use pairs::{Field, Pairs, PointMasses};
use tree::Tree;

pub(crate) static GRAVITATION: ForceType = ForceType {
    has_potential: true,
    ..ForceType::new(
        "gravitation",
        &[
            Parameter::new("g", |_, g| finite("G", g)),
            Parameter::new("softening", non_negative),
            Parameter::new("theta", check_theta).or(0.0),
        ],
        Gravitation::lay_out,
    )
};

fn check_theta(_: &str, theta: f64) -> Result<f64> {
    if !(0.0..=1.0).contains(&theta) {
        let message = format!("`theta` must be from 0 to 1, not {}", text::exact(theta));
        return Err(Error::invalid(message).with_help("0.5 is usual, and 0 sums every pair"));
    }
    Ok(theta)
}

/// The first gravitation that a tree sums.
pub(crate) fn tree_gravitation(model: &Model) -> Option<&ForceData> {
    gravitation_with_theta(model).filter(|_| model.body_count() >= MIN_BODIES_IN_TREE)
}

/// The first that a tree would sum among enough bodies.
pub(crate) fn gravitation_with_theta(model: &Model) -> Option<&ForceData> {
    let has_theta = |force: &&ForceData| matches!(&force.effect, Effect::Element(it) if force.enabled && it.name == GRAVITATION.name && it.parameters.values::<3>()[2] > 0.0);
    model.forces.items().iter().find(has_theta)
}

struct Gravitation {
    g: f64,
    softening_squared: f64,
    pairs: Pairs,
    tree: Option<Tree>,
}

fn bodies<'a>(stage: &Stage<'a>, masses: &'a [f64]) -> PointMasses<'a> {
    [stage.motion.column(0), stage.motion.column(1), stage.motion.column(2), masses]
}

impl Gravitation {
    fn lay_out(data: &ElementData, _: &Model, _: &mut Stencils) -> Box<dyn ForceElement> {
        let [g, softening, theta] = data.parameters.values();
        let tree = (theta > 0.0).then(|| Tree::new(theta));
        Box::new(Self { g, softening_squared: softening * softening, pairs: Pairs::default(), tree })
    }

    fn add_formulas(&self, symbols: &mut Symbols) -> Result<()> {
        let masses = symbols.masses.clone();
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
}

impl ForceElement for Gravitation {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, _: &mut Torques) -> Result<()> {
        let bodies = bodies(at.stage, at.masses);
        let field = Field::new(self.g, self.softening_squared, bodies);
        match self.tree.as_mut().filter(|_| at.masses.len() >= MIN_BODIES_IN_TREE) {
            Some(tree) => tree.add_to(field, bodies, loads),
            None => self.pairs.add_to(field, bodies, loads),
        }
    }

    fn virial(&mut self, at: &mut Evaluation, _: &mut Loads, torques: &mut Torques) -> Result<f64> {
        super::element::virial_of_loads(self, at, torques)
    }

    /// The pull G m₁ m₂ d / r³ changes with d by G m₁ m₂ (I − 3 d dᵀ / r²) / r³.
    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let Evaluation { stage, masses, .. } = *at;
        assembly.out.make_room(9 * masses.len() * masses.len())?;
        for (a, b) in pairs_of(masses.len()) {
            let offset = stage.motion.pos(b) - stage.motion.pos(a);
            let r2 = offset.norm_squared() + self.softening_squared;
            let weight = self.g * masses[a] * masses[b] / (r2 * r2.sqrt());
            let by_offset = weight * (Matrix3::identity() - 3.0 / r2 * offset * offset.transpose());
            assembly.add_pair([Mover::Body(a), Mover::Body(b)], [by_offset, Matrix3::zeros()]);
            for (row, slot) in [a, b].into_iter().filter_map(|row| Some((row, stage.cx.mass_slot(row)?))) {
                for (body, sign) in [(a, 1.0), (b, -1.0)] {
                    assembly.add_vector(body, 6 * masses.len() + slot, sign * weight / masses[row] * offset);
                }
            }
        }
        Ok(())
    }

    fn energy(&mut self, at: &mut Evaluation) -> Result<f64> {
        let bodies = bodies(at.stage, at.masses);
        let field = Field::new(self.g, self.softening_squared, bodies);
        match self.tree.as_mut().filter(|_| at.masses.len() >= MIN_BODIES_IN_TREE) {
            Some(tree) => tree.energy(field, bodies),
            None => pairs::energy(field, bodies),
        }
    }

    fn energy_per_mass(&self, at: &Evaluation, row: usize) -> f64 {
        let (motion, others) = (at.stage.motion, (0..at.masses.len()).filter(|&other| other != row));
        let distance =
            |other| ((motion.pos(other) - motion.pos(row)).norm_squared() + self.softening_squared).sqrt();
        -self.g * others.map(|other| at.masses[other] / distance(other)).sum::<f64>()
    }

    fn close_encounters(
        &mut self,
        at: &Evaluation,
        h: f64,
        held: &dyn Fn() -> Vec<usize>,
    ) -> Result<Option<Box<dyn Subflow>>> {
        let (g, softening_squared, is_planar) = (self.g, self.softening_squared, at.stage.cx.settings.planar);
        let Some(tree) = &mut self.tree else { return Ok(None) };
        let found = Encounters::find(Attraction { g, softening_squared, is_planar }, tree, at, h, held)?;
        Ok(found.map(|it| Box::new(it) as _))
    }

    fn trace(&self, symbols: &mut Symbols, _: &mut Stencils) -> Option<Result<()>> {
        Some(self.add_formulas(symbols))
    }

    fn reads_velocity(&self) -> bool {
        false
    }
}

fn pairs_of(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..count).flat_map(|b| (0..b).map(move |a| (a, b)))
}
