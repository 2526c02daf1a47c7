//! A harmonic trap, U = k |x|² / 2. It is the example in `docs/architecture.md`, and only tests have it.

use super::element::{Evaluation, ForceElement, ForceType};
use super::jacobian::{Assembly, Mover};
use super::rotation::Torques;
use super::stencil::Stencils;
use crate::check::non_negative;
use crate::error::Result;
use crate::geometry::Mat3;
use crate::model::{ElementData, Loads, Model, Parameter};

pub(crate) static TRAP: ForceType = ForceType {
    has_potential: true,
    ..ForceType::new("trap", &[Parameter::new("k", non_negative)], Trap::lay_out)
};

struct Trap {
    k: f64,
    rows: Vec<usize>,
}

impl Trap {
    fn lay_out(data: &ElementData, model: &Model, _: &mut Stencils) -> Box<dyn ForceElement> {
        let [k] = data.parameters.values();
        Box::new(Self { k, rows: data.targets.rows(model) })
    }
}

impl ForceElement for Trap {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, _: &mut Torques) -> Result<()> {
        self.rows.iter().for_each(|&row| loads.add(row, -self.k * at.stage.motion.pos(row)));
        Ok(())
    }

    fn linearise(&mut self, _: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let (by_position, by_velocity) = (-self.k * Mat3::identity(), Mat3::zeros());
        self.rows
            .iter()
            .for_each(|&row| assembly.add_block(row, Mover::Body(row), [by_position, by_velocity]));
        Ok(())
    }

    fn energy(&mut self, at: &mut Evaluation) -> Result<f64> {
        Ok(self.rows.iter().map(|&row| self.k * at.stage.motion.pos(row).norm_squared() / 2.0).sum())
    }
}
