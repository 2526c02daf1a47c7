//! Wind on triangles: F = ½ ρ A |u·n| (u·n) n, shared by the corners, where u is the air's velocity
//! at the centre relative to the triangle.

use nalgebra::Matrix3;

use super::assembly::{Assembly, Mover};
use super::batch::{Batch, Slope, Source, Task};
use super::evaluators::Evaluators;
use super::features::{Calls, Stages};
use crate::error::Result;
use crate::numerics::largest;
use crate::ode::FeatureSearch;
use crate::world::model::Model;
use crate::world::motion::Loads;
use crate::world::{Stage, SurfaceId, Vec3};

pub(super) struct Wind {
    evaluator: usize,
    density: f64,
    triangles: Vec<[usize; 3]>,
    centers: Vec<f64>,
    air: Vec<f64>,
}

impl Wind {
    pub fn new(model: &Model, surface: SurfaceId, evaluator: usize, density: f64) -> Self {
        let surface =
            &model.surfaces.items()[model.surfaces.find(surface).expect("a surface takes its winds with it")];
        let row = |id| model.bodies.find(id).expect("a body takes its triangles with it");
        let triangles: Vec<_> = surface.triangles.iter().map(|corners| corners.map(row)).collect();
        Self {
            evaluator,
            density,
            centers: vec![0.0; 3 * triangles.len()],
            air: vec![0.0; 3 * triangles.len()],
            triangles,
        }
    }

    /// Finds the triangles' centres, and the air's velocity there.
    fn blow(&mut self, stage: &Stage, evaluators: &mut Evaluators) -> Result<()> {
        let len = self.triangles.len();
        self.centers.fill(0.0);
        self.air.fill(0.0);
        let (mut centers, mut air) = (Loads::new(&mut self.centers, len), Loads::new(&mut self.air, len));
        for (index, corners) in self.triangles.iter().enumerate() {
            centers.add(index, corners.iter().map(|&row| stage.motion.pos(row)).sum::<Vec3>() / 3.0);
        }
        let centers = centers.0.map(|column| &*column);
        evaluators[self.evaluator].evaluate(Task::Value, stage, &Batch::of_numbers(len, &centers), &mut air.0)
    }

    /// With N = (b − a) × (c − a) and w = u·N, each corner's share is ρ w |w| N / (12 |N|²).
    pub fn linearise(
        &mut self,
        stage: &Stage,
        evaluators: &mut Evaluators,
        assembly: &mut Assembly,
    ) -> Result<()> {
        self.blow(stage, evaluators)?;
        let len = self.triangles.len();
        assembly.out.make_room(54 * len)?;
        let (mut gradients, mut others) = (vec![Matrix3::zeros(); len], vec![Vec::new(); len]);
        let centers = Loads::new(&mut self.centers, len).0.map(|column| &*column);
        evaluators[self.evaluator].visit_slopes(
            stage,
            &Batch::of_numbers(len, &centers),
            &mut |Slope { call, output, source, value }| match source {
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

    /// `allowed` is the error in a mean force that does not matter. A gust δu changes the force by ρ A u δu.
    pub fn find_features(
        &self,
        stages: &Stages,
        evaluators: &mut Evaluators,
        search: &mut FeatureSearch,
        allowed: f64,
    ) -> Result<()> {
        let Some(mut calls) = Calls::of(&mut evaluators[self.evaluator], stages) else { return Ok(()) };
        let pressure = self.density * (1.0 + largest(self.air.iter().copied()));
        self.triangles.iter().try_for_each(|corners| {
            let center = |axis: usize| {
                stages.track(|stage| corners.iter().map(|&row| stage.component(row, axis)).sum::<f64>() / 3.0)
            };
            let [a, b, c] = corners.map(|row| stages.first().motion.pos(row));
            calls.examine(
                &[0, 1, 2].map(center),
                search,
                2.0 * allowed / (pressure * (b - a).cross(&(c - a)).norm()),
            )
        })
    }

    pub fn add_to(&mut self, stage: &Stage, evaluators: &mut Evaluators, loads: &mut Loads) -> Result<()> {
        self.blow(stage, evaluators)?;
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
}
