//! An energy for each element, which is a few bodies with values of their own.

mod block;
mod chunk;
mod definite;
mod group;
mod rate;
mod runs;

use std::sync::Arc;

use nalgebra::Vector1;

use super::jacobian::Assembly;
use super::stencil::Stencils;
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::check::non_negative;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{Drift, ElementData, Elements, Function, Loads, Model, Parameter, Role, Stage};
use crate::numerics::{largest, slope_at_zero};
use chunk::{Coupling, Job};
use group::Group;
pub(crate) use rate::fastest_rate;

pub(crate) static ELEMENT_POTENTIAL: ForceType = ForceType {
    role: Some(Role::Element),
    has_potential: true,
    knows_turns: true,
    ..ForceType::new(
        Role::Element.name(),
        &[Parameter::new("damping", non_negative).or(0.0)],
        |data, model, stencils| Box::new(ElementPotential::new(data, model, stencils)),
    )
};

pub(crate) fn element_data(elements: Elements, damping: f64, energy: Arc<dyn Function>) -> ElementData {
    let (targets, elements) = (elements.bodies().into(), Some(Arc::new(elements)));
    ElementData { targets, elements, ..ELEMENT_POTENTIAL.data(&[damping], Some(energy)) }
}

struct ElementPotential {
    groups: Vec<Group>,
    damping: f64,
    /// See [`fastest_rate`].
    rate: f64,
    /// That of the damping, as `add_to` last found it.
    power: f64,
}

impl ElementPotential {
    fn new(data: &ElementData, model: &Model, stencils: &mut Stencils) -> Self {
        let mut groups = Vec::new();
        if let Some(table) = &data.elements {
            for (index, group) in table.groups.iter().enumerate().filter(|it| it.1.len() > 0) {
                groups.push(Group::new(table, index, stencils.of_elements(data, &group.form, model), model));
            }
        }
        let rate = data.elements.as_ref().map_or(0.0, |table| table.rate);
        Self { groups, damping: data.parameters.values::<1>()[0], rate, power: 0.0 }
    }

    /// Gives the sum of the chunks' totals.
    fn run(&mut self, stage: &Stage, stencils: &mut Stencils, job: Job) -> Result<f64> {
        self.groups
            .iter_mut()
            .try_for_each(|group| group.run(stage, &mut stencils[group.stencil], job, false))?;
        Ok(self.chunks().map(|chunk| chunk.total).sum())
    }

    fn chunks(&self) -> impl Iterator<Item = &chunk::Chunk> {
        self.groups.iter().flat_map(|group| &group.chunks)
    }
}

impl ForceElement for ElementPotential {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<()> {
        self.power = self.run(at.stage, at.stencils, Job::Forces { damping: self.damping })?;
        for chunk in self.chunks() {
            let [x, y, z] = &chunk.gradients;
            for (((node, &x), &y), &z) in chunk.nodes.iter().zip(x).zip(y).zip(z) {
                match node.is_turn {
                    true => torques.add(at.stage, node.body, -Vec3::new(x, y, z)),
                    false => loads.add(node.body, -Vec3::new(x, y, z)),
                }
            }
        }
        Ok(())
    }

    fn virial(&mut self, at: &mut Evaluation, _: &mut Loads, torques: &mut Torques) -> Result<f64> {
        super::element::virial_of_loads(self, at, torques)
    }

    /// It leaves out how the damping changes with the positions.
    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        self.run(at.stage, at.stencils, Job::Stiffness { damping: self.damping, kept: assembly.out.kept })?;
        // With turns the matrix is not symmetric, so nothing is gained by making it definite.
        assembly.out.depends_on_kept |= !self.groups.iter().any(Group::turns_bodies);
        assembly.out.make_room(18 * self.chunks().map(|chunk| chunk.couplings.len()).sum::<usize>())?;
        for chunk in self.chunks() {
            for Coupling { nodes, is_diagonal, slopes } in &chunk.couplings {
                let [a, b] = nodes.map(|place| chunk.nodes[place as usize]);
                assembly.add_between_nodes(at.stage, [a, b], slopes.map(|it| -it));
                if !is_diagonal {
                    assembly.add_between_nodes(at.stage, [b, a], slopes.map(|it| -it.transpose()));
                }
            }
        }
        Ok(())
    }

    fn energy(&mut self, at: &mut Evaluation) -> Result<f64> {
        self.run(at.stage, at.stencils, Job::Energy)
    }

    fn explicit_power(&mut self, Evaluation { stage, stencils, .. }: &mut Evaluation) -> Result<f64> {
        let variables = stage.cx.layout(stage.motion.stride).variables();
        if variables.is_empty() && !self.groups.iter().any(|group| stencils[group.stencil].may_read_time()) {
            return Ok(self.power);
        }
        let (drift, now, power) = (Drift::from(stage)?, self.run(stage, stencils, Job::Energy)?, self.power);
        let mut energy = |later: &Stage| self.run(later, stencils, Job::Energy).map(Vector1::new);
        let later = |delay: f64| drift.after_standing(delay, &mut energy);
        Ok(power + slope_at_zero(later, Vector1::new(now), stage.time.abs().max(1.0))?.x)
    }

    /// A turned axis or a length at rest is rounded as the largest coordinate is, and the force is m ω² times that.
    fn visit_rounding(&self, stage: &Stage, _: &mut Stencils, visit: &mut dyn FnMut(usize, f64)) {
        for chunk in self.chunks() {
            let rows = || chunk.nodes.iter().filter(|node| !node.is_turn).map(|node| node.body);
            let error =
                f64::EPSILON * self.rate.powi(2) * largest(rows().map(|row| stage.motion.pos(row).amax()));
            rows().for_each(|row| visit(row, error * stage.cx.bodies.items()[row].mass));
        }
    }

    fn reads_velocity(&self) -> bool {
        self.damping > 0.0
    }
}
