//! Wind on triangles: F = ½ ρ A |u·n| (u·n) n, shared by the corners, where u is the air's velocity
//! at the centre relative to the triangle.

use nalgebra::Matrix3;

use super::features::{Allowed, Calls, Stages};
use super::jacobian::{Assembly, Mover};
use super::stencil::{Batch, Partial, Source, Stencils, Task};
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::check::non_negative;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{ElementData, Loads, Model, Parameter, Role, Stage};
use crate::numerics::largest;
use crate::ode::FeatureSearch;

pub(crate) static WIND: ForceType = ForceType {
    role: Some(Role::Wind),
    needs_surface: true,
    ..ForceType::new("wind", &[Parameter::new("density", non_negative)], Wind::lay_out)
};

struct Wind {
    stencil: usize,
    density: f64,
    triangles: Vec<[usize; 3]>,
    centers: Vec<f64>,
    air: Vec<f64>,
}

impl Wind {
    fn lay_out(data: &ElementData, model: &Model, stencils: &mut Stencils) -> Box<dyn ForceElement> {
        let triangles = data.surface_in(model).rows(model);
        let ([density], zeros) = (data.parameters.values(), vec![0.0; 3 * triangles.len()]);
        let stencil = stencils.of(data, model);
        Box::new(Self { stencil, density, triangles, centers: zeros.clone(), air: zeros })
    }

    /// Finds the triangles' centres, and the air's velocity there.
    fn sample_air(&mut self, stage: &Stage, stencils: &mut Stencils) -> Result<()> {
        let len = self.triangles.len();
        self.centers.fill(0.0);
        self.air.fill(0.0);
        let (mut centers, mut air) = (Loads::new(&mut self.centers, len), Loads::new(&mut self.air, len));
        for (index, corners) in self.triangles.iter().enumerate() {
            centers.add(index, corners.iter().map(|&row| stage.motion.pos(row)).sum::<Vec3>() / 3.0);
        }
        let centers = centers.0.map(|column| &*column);
        stencils[self.stencil].evaluate(Task::Value, stage, &Batch::of_numbers(len, &centers), &mut air.0)
    }
}

impl ForceElement for Wind {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, _: &mut Torques) -> Result<()> {
        let Evaluation { stage, stencils, .. } = at;
        self.sample_air(stage, stencils)?;
        let air = Loads::new(&mut self.air, self.triangles.len());

        for (index, corners) in self.triangles.iter().enumerate() {
            let [a, b, c] = corners.map(|row| stage.motion.pos(row));
            let Some((normal, twice_area)) = nalgebra::Unit::try_new_and_get((b - a).cross(&(c - a)), 0.0)
            else {
                continue;
            };
            let velocity = corners.iter().map(|&row| stage.motion.vel(row)).sum::<Vec3>() / 3.0;
            let speed = (air.get(index) - velocity).dot(&normal);
            let share = self.density * twice_area * speed.abs() * speed / 12.0 * *normal;
            corners.iter().for_each(|&row| loads.add(row, share));
        }
        Ok(())
    }

    /// With N = (b − a) × (c − a) and w = u·N, each corner's share is ρ w |w| N / (12 |N|²).
    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let Evaluation { stage, stencils, .. } = at;
        self.sample_air(stage, stencils)?;
        let len = self.triangles.len();
        assembly.out.make_room(54 * len)?;
        let (mut gradients, mut others) = (vec![Matrix3::zeros(); len], vec![Vec::new(); len]);
        let centers = Loads::new(&mut self.centers, len).0.map(|column| &*column);
        stencils[self.stencil].visit_partials(
            stage,
            &Batch::of_numbers(len, &centers),
            &mut |Partial { call, output, source, value }| match source {
                Source::Number(axis) => gradients[call][(output, axis)] += value,
                Source::State(index) => others[call].push((index, Vec3::ith(output, value))),
            },
        )?;
        let air = Loads::new(&mut self.air, len);
        for (index, corners) in self.triangles.iter().enumerate() {
            let [a, b, c] = corners.map(|row| stage.motion.pos(row));
            let normal = (b - a).cross(&(c - a));
            let flow = air.get(index) - corners.iter().map(|&row| stage.motion.vel(row)).sum::<Vec3>() / 3.0;
            let (w, square) = (flow.dot(&normal), normal.norm_squared().max(f64::MIN_POSITIVE));
            let (scale, outer) = (self.density * w.abs() / (12.0 * square), normal * normal.transpose());
            let by_flow = 2.0 * scale * outer;
            let by_normal =
                scale * (2.0 * normal * flow.transpose() + w * (Matrix3::identity() - 2.0 / square * outer));
            for &body in corners {
                for (&corner, edge) in corners.iter().zip([c - b, a - c, b - a]) {
                    let by_position = by_normal * edge.cross_matrix() + by_flow * gradients[index] / 3.0;
                    assembly.add_block(body, Mover::Body(corner), [by_position, -by_flow / 3.0]);
                }
                others[index]
                    .iter()
                    .for_each(|&(source, slope)| assembly.add_vector(body, source, by_flow * slope));
            }
        }
        Ok(())
    }

    /// A gust δu changes the force by ρ A u δu.
    fn find_features(
        &self,
        stages: &Stages,
        stencils: &mut Stencils,
        search: &mut FeatureSearch,
        allowed: &Allowed,
    ) -> Result<()> {
        let Some(mut calls) = Calls::of(&mut stencils[self.stencil], stages) else { return Ok(()) };
        let pressure = self.density * (1.0 + largest(self.air.iter().copied()));
        self.triangles.iter().try_for_each(|corners| {
            let center = |axis: usize| {
                stages.track(|stage| corners.iter().map(|&row| stage.component(row, axis)).sum::<f64>() / 3.0)
            };
            let [a, b, c] = corners.map(|row| stages.first().motion.pos(row));
            let gust = 2.0 * allowed.least_force / (pressure * (b - a).cross(&(c - a)).norm());
            calls.examine(&[0, 1, 2].map(center), search, gust)
        })
    }
}
