//! Evaluates a function by calling it, with finite differences in place of derivatives.

use nalgebra::Vector1;

use super::batch::{Batch, Slope, Source, Task};
use crate::error::{Error, Result};
use crate::geometry::turned;
use crate::numerics::{central_jacobian, slope_at_zero};
use crate::text;
use crate::world::motion::Columns;
use crate::world::variable::Drift;
use crate::world::{Call, Function, Role, Stage, Vec3};

pub(super) struct Direct<'a> {
    pub function: &'a dyn Function,
    pub role: Role,
    pub stage: &'a Stage<'a>,
}

impl Direct<'_> {
    pub fn evaluate(
        &self,
        task: Task,
        batch: &Batch,
        rows: Option<&[u32]>,
        outputs: &mut [&mut [f64]],
    ) -> Result<()> {
        let subjects = self.role.subjects();
        let summed = if batch.sums_first_body() && task == Task::Forces { 3 } else { 0 };
        for index in 0..batch.len {
            let call = batch.call(index, subjects, rows);
            let results =
                self.perform(task, call).map_err(|error| self.in_context(error, &call.rows[..subjects]))?;
            for (column, (output, result)) in outputs.iter_mut().zip(results.iter().flatten()).enumerate() {
                output[if column < summed { 0 } else { index }] += result;
            }
        }
        Ok(())
    }

    /// Visits the slopes of each call by the sources that `sources_of` gives for its rows.
    pub fn visit_slopes(
        &self,
        batch: &Batch,
        rows: Option<&[u32]>,
        sources_of: impl Fn([usize; 2]) -> Vec<Source>,
        visit: &mut dyn FnMut(Slope),
    ) -> Result<()> {
        let (Stage { world, time, motion, .. }, subjects) = (self.stage, self.role.subjects());
        let task = if subjects > 0 { Task::Forces } else { Task::Value };
        let outputs = if subjects > 0 {
            3 * subjects
        } else if self.role.gives_vector() {
            3
        } else {
            1
        };
        let mut y = motion.y.to_vec();
        for index in 0..batch.len {
            let mut call = batch.call(index, subjects, rows);
            let (sources, call_rows) = (sources_of(call.rows), call.rows);
            let read = |source: &Source| match *source {
                Source::State(at) => motion.y[at],
                Source::Number(at) => call.numbers[at],
            };
            let start: Vec<f64> = sources.iter().map(read).collect();
            let evaluate = |values: &[f64], out: &mut [f64]| {
                for (source, &value) in sources.iter().zip(values) {
                    match *source {
                        Source::State(at) => y[at] = value,
                        Source::Number(at) => call.numbers[at] = value,
                    }
                }
                let stage = Stage::new(world, *time, Columns::compact(&y, motion.len));
                let results = Direct { stage: &stage, ..*self }.perform(task, call)?;
                out.iter_mut().zip(results.iter().flatten()).for_each(|(out, result)| *out = *result);
                Ok(())
            };
            let mut found = |output, source: usize, value| {
                visit(Slope { call: index, output, source: sources[source], value })
            };
            central_jacobian(&start, outputs, evaluate, &mut found)
                .map_err(|error| self.in_context(error, &call_rows[..subjects]))?;
            for source in sources {
                if let Source::State(at) = source {
                    y[at] = motion.y[at];
                }
            }
        }
        Ok(())
    }

    pub fn in_context(&self, error: Error, rows: &[usize]) -> Error {
        let error = error.in_context(|| {
            let bodies: Vec<String> = rows.iter().map(|&row| self.stage.world.describe_row(row)).collect();
            let subject =
                if rows.is_empty() { String::new() } else { format!(" on {}", bodies.join(" and ")) };
            format!("in the {}{subject}, at t = {}", self.role.name(), text::short(self.stage.time))
        });
        error.at(self.function.location())
    }

    fn perform(&self, task: Task, call: Call) -> Result<[Vec3; 2]> {
        let value = self.function.call(self.stage, &call)?;
        Ok(match task {
            Task::Torques => [self.torque(call, 0, value.x)?, self.torque(call, 1, value.x)?],
            Task::Value | Task::Slopes | Task::Jet | Task::Branch => [value, Vec3::zeros()],
            Task::Forces if !self.role.is_potential() => [value, -value],
            Task::Forces if self.role == Role::Potential => {
                [-self.gradient(call, 0, value.x)?, Vec3::zeros()]
            }
            Task::Forces => [-self.gradient(call, 0, value.x)?, -self.gradient(call, 1, value.x)?],
            Task::Rate => [self.rate(call, value)?, Vec3::zeros()],
        })
    }

    fn position(&self, call: &Call, subject: usize) -> Vec3 {
        let (Stage { world, motion, .. }, row) = (self.stage, call.rows[subject]);
        let placed =
            || call.points[subject].map_or(motion.pos(row), |local| world.point_in(row, local, *motion).0);
        call.moved[subject].unwrap_or_else(placed)
    }

    /// Keeps a body that it takes where it is now, whatever the stage.
    fn pin(&self, call: &mut Call, subject: usize) {
        call.moved[subject] = Some(self.position(call, subject));
        call.turned[subject] = Some(self.stage.world.spin_in(call.rows[subject], self.stage.motion).0);
    }

    fn torque(&self, mut call: Call, subject: usize, energy: f64) -> Result<Vec3> {
        let mut torque = Vec3::zeros();
        if subject >= self.role.subjects() || self.stage.world.spin_index(call.rows[subject], 0).is_none() {
            return Ok(torque);
        }
        self.pin(&mut call, subject);
        for axis in 0..3 {
            let about_axis = |angle: f64| {
                let mut call = call;
                call.turned[subject] = call.turned[subject].map(|rot| turned(rot, Vec3::ith(axis, angle)));
                Ok(Vector1::new(self.function.call(self.stage, &call)?.x))
            };
            torque[axis] = -slope_at_zero(about_axis, Vector1::new(energy), 1.0)?.x;
        }
        Ok(torque)
    }

    fn gradient(&self, call: Call, subject: usize, energy: f64) -> Result<Vec3> {
        let pos = self.position(&call, subject);
        let separation =
            (self.role.subjects() == 2).then(|| (self.position(&call, 1 - subject) - pos).amax());
        let scale = separation.filter(|&separation| separation > 0.0).unwrap_or(pos.amax().max(1.0));
        let mut gradient = Vec3::zeros();
        for axis in 0..3 {
            let along_axis = |offset: f64| {
                let mut call = call;
                call.moved[subject] = Some(pos + Vec3::ith(axis, offset));
                Ok(Vector1::new(self.function.call(self.stage, &call)?.x))
            };
            gradient[axis] = slope_at_zero(along_axis, Vector1::new(energy), scale)?.x;
        }
        Ok(gradient)
    }

    fn rate(&self, mut call: Call, value: Vec3) -> Result<Vec3> {
        for subject in 0..self.role.subjects() {
            self.pin(&mut call, subject);
        }
        let drift = Drift::from(self.stage)?;
        let later = |delay| drift.after(delay, |stage| self.function.call(stage, &call));
        slope_at_zero(later, value, self.stage.time.abs().max(1.0))
    }
}
