//! Wind on triangles: F = ½ ρ A |u·n| (u·n) n, shared by the corners, where u is the air's velocity
//! at the centre relative to the triangle.

use super::batch::{Batch, Task};
use super::evaluator::Evaluators;
use crate::error::Result;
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

    pub fn add_to(&mut self, stage: &Stage, evaluators: &mut Evaluators, loads: &mut Loads) -> Result<()> {
        let len = self.triangles.len();
        self.centers.fill(0.0);
        self.air.fill(0.0);
        let (mut centers, mut air) = (Loads::new(&mut self.centers, len), Loads::new(&mut self.air, len));
        for (index, corners) in self.triangles.iter().enumerate() {
            centers.add(index, corners.iter().map(|&row| stage.motion.pos(row)).sum::<Vec3>() / 3.0);
        }
        let centers = centers.0.map(|column| &*column);
        evaluators[self.evaluator].evaluate(
            Task::Value,
            stage,
            &Batch::of_numbers(len, &centers),
            &mut air.0,
        )?;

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
