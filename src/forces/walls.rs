//! The planes and the shapes near each body, and the drag of those on it.

use super::jacobian::{Assembly, Mover};
use super::stencil::{Batch, Partial, Source, Stencil, Stencils, Task};
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::check::positive;
use crate::error::Result;
use crate::geometry::{Bounds, Mat3, Pose, Shape, Tree, Vec3};
use crate::model::{ElementData, Loads, Model, Parameter, Role, Stage};

pub(super) const CUTOFF: &[Parameter] = &[Parameter::new("cutoff", positive)];

pub(crate) static WALL_DRAG: ForceType = ForceType {
    role: Some(Role::WallDrag),
    ..ForceType::new(Role::WallDrag.name(), CUTOFF, WallDrag::lay_out)
};

/// A body that is within the cutoff of a wall.
#[derive(Clone, Copy)]
pub(super) struct Near {
    pub row: usize,
    /// The wall's row, unless it is a plane; and the body's centre from that one's.
    pub wall: Option<(usize, Vec3)>,
    /// The gradient of the distance.
    pub normal: Vec3,
}

impl Near {
    /// Adds a force on the body, and its opposite on the wall. Gives r · f, unless that is a plane.
    pub fn add(&self, stage: &Stage, force: Vec3, (loads, torques): (&mut Loads, &mut Torques)) -> f64 {
        loads.add(self.row, force);
        self.wall.map_or(0.0, |(wall, arm)| {
            loads.add(wall, -force);
            torques.add(stage, wall, force.cross(&arm));
            arm.dot(&force)
        })
    }

    /// The body's, relative to the wall.
    fn velocity(&self, stage: &Stage) -> Vec3 {
        let of_wall = |(wall, arm): (usize, Vec3)| {
            stage.motion.vel(wall) + stage.cx.spin_in(wall, stage.motion).1.cross(&arm)
        };
        stage.motion.vel(self.row) - self.wall.map_or(Vec3::zeros(), of_wall)
    }
}

/// The walls are all planes and shapes that collide, but for those that a body passes through.
pub(super) struct Walls {
    pub rows: Vec<usize>,
    cutoff: f64,
    shapes: Vec<(usize, Shape)>,
    /// As `find` has last left them. A distance is from a body's centre, and negative within the wall.
    pub near: Vec<Near>,
    distances: Vec<f64>,
}

impl Walls {
    pub fn new(data: &ElementData, model: &Model) -> Self {
        let bodies = model.bodies.items().iter().enumerate().filter(|it| !it.1.material().pushes_nothing());
        let shapes = bodies.filter_map(|(row, body)| Some((row, body.rigid()?.shape.clone()?))).collect();
        let [cutoff] = data.parameters.values();
        Self { rows: data.targets.rows(model), cutoff, shapes, near: Vec::new(), distances: Vec::new() }
    }

    pub fn find(&mut self, stage: &Stage) -> Result<()> {
        let Self { rows, cutoff, shapes, near, distances } = self;
        let (cx, motion, period) = (&stage.cx, stage.motion, stage.cx.settings.periodic);
        crate::platform::budget::spend(1 + rows.len() / 8)?;
        near.clear();
        distances.clear();
        let mut add = |row: usize, place: usize, wall, (distance, normal): (f64, Vec3)| {
            if distance < *cutoff && !cx.material_at(row).passes_through(cx.material_at(place)) {
                near.push(Near { row, wall, normal });
                distances.push(distance);
            }
        };
        for (place, plane) in
            (cx.body_count()..).zip(cx.planes.items()).filter(|it| !it.1.material.pushes_nothing())
        {
            let (normal, point) = (Vec3::from(plane.normal), Vec3::from(plane.point));
            rows.iter()
                .for_each(|&row| add(row, place, None, (normal.dot(&(motion.pos(row) - point)), normal)));
        }
        let poses: Vec<Pose> = shapes.iter().map(|it| cx.frame_in(it.0, motion).pose).collect();
        // In a box that repeats, any shape may have an image nearby.
        let reach = |shape: &Shape| if period.repeats() { f64::MAX.sqrt() } else { shape.reach() + *cutoff };
        let tree = Tree::new(
            shapes.iter().zip(&poses).map(|(it, pose)| Bounds::around(pose.pos, reach(&it.1))).collect(),
        );
        for &row in rows.iter().take_while(|_| !shapes.is_empty()) {
            for index in tree.meeting(&Bounds::around(motion.pos(row), 0.0)) {
                let ((wall, shape), pose) = (&shapes[index], &poses[index]);
                let arm = period.nearest(motion.pos(row) - pose.pos);
                if let Some((distance, normal)) =
                    shape.distance_within(pose.rot.tr_mul(&arm), *cutoff).filter(|_| *wall != row)
                {
                    add(row, *wall, Some((*wall, arm)), (distance, pose.rot * normal));
                }
            }
        }
        Ok(())
    }

    /// Lends the closure's calls, one for each that is near.
    pub fn with_batch<T>(&self, work: impl FnOnce(&Batch) -> T) -> T {
        work(&Batch::of_numbers(self.near.len(), &[&self.distances]))
    }

    /// The closure's value for each that is near.
    pub fn values(&self, stage: &Stage, stencil: &mut Stencil) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.near.len()];
        self.with_batch(|batch| stencil.evaluate(Task::Value, stage, batch, &mut [&mut values]))?;
        Ok(values)
    }

    /// Its slope by the distance.
    pub fn slopes(&self, stage: &Stage, stencil: &mut Stencil) -> Result<Vec<f64>> {
        let mut slopes = vec![0.0; self.near.len()];
        let mut add = |Partial { call, source, value, .. }| {
            slopes[call] += if source == Source::Number(0) { value } else { 0.0 }
        };
        self.with_batch(|batch| stencil.visit_partials(stage, batch, &mut add))?;
        Ok(slopes)
    }
}

/// F = −c(distance) u, where u is the velocity relative to the wall.
struct WallDrag {
    stencil: usize,
    walls: Walls,
}

impl WallDrag {
    fn lay_out(data: &ElementData, model: &Model, stencils: &mut Stencils) -> Box<dyn ForceElement> {
        Box::new(Self { stencil: stencils.of(data, model), walls: Walls::new(data, model) })
    }

    /// Gives the virial.
    fn add(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<f64> {
        self.walls.find(at.stage)?;
        let both = self.walls.near.iter().zip(self.walls.values(at.stage, &mut at.stencils[self.stencil])?);
        Ok(both
            .map(|(near, drag)| near.add(at.stage, -drag * near.velocity(at.stage), (loads, torques)))
            .sum())
    }
}

impl ForceElement for WallDrag {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<()> {
        self.add(at, loads, torques).map(drop)
    }

    fn virial(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<f64> {
        self.add(at, loads, torques)
    }

    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let (stage, stencil, walls) = (at.stage, &mut at.stencils[self.stencil], &mut self.walls);
        walls.find(stage)?;
        for ((near, drag), slope) in
            walls.near.iter().zip(walls.values(stage, stencil)?).zip(walls.slopes(stage, stencil)?)
        {
            let omega = near.wall.map_or(Vec3::zeros(), |wall| stage.cx.spin_in(wall.0, stage.motion).1);
            let by_position =
                slope * near.velocity(stage) * near.normal.transpose() - drag * omega.cross_matrix();
            let ends = [Mover::Body(near.row), near.wall.map_or(Mover::Nothing, |wall| Mover::Body(wall.0))];
            assembly.add_pair(ends, [by_position, drag * Mat3::identity()]);
        }
        Ok(())
    }
}
