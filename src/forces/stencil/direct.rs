//! Evaluates a function by calling it, with finite differences in place of derivatives.

use nalgebra::Vector1;

use super::batch::{Batch, Partial, Source, Task};
use super::dependence::Dependence;
use crate::error::{Error, Result};
use crate::geometry::{Vec3, turned};
use crate::model::{Call, Columns, Drift, Function, Role, Stage};
use crate::numerics::{Six, central_jacobian, slope_at_zero};
use crate::text;

pub(crate) struct Direct<'a> {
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
        let summed = task.sums(batch.sums_first_body());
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

    /// The calls of a batch. Those of a potential keep the bodies that they take where these are now.
    fn calls(&self, batch: &Batch, rows: Option<&[u32]>) -> Vec<Call> {
        let call = |index| batch.call(index, self.role.subjects(), rows);
        let calls = (0..batch.len).map(call);
        calls.map(|call| if self.role.is_potential() { self.pinned(call) } else { call }).collect()
    }

    pub fn dependences_of(&self, calls: &[Call], others: &[usize]) -> Result<Vec<Dependence>> {
        self.dependences(others, calls.len(), |stage, index| {
            let call = &calls[index];
            self.function
                .call(stage, call)
                .map_err(|error| self.in_context(error, &call.rows[..self.role.subjects()]))
        })
    }

    /// Visits the load of a potential on each of the `others` that it depends on.
    pub fn visit_reactions(
        &self,
        batch: &Batch,
        rows: Option<&[u32]>,
        others: &[usize],
        visit: &mut dyn FnMut(usize, Six),
    ) -> Result<()> {
        let calls = self.calls(batch, rows);
        for (row, dependants) in self.dependences_of(&calls, others)? {
            let calls: Vec<Call> = dependants.iter().map(|&index| calls[index]).collect();
            let directions = if self.stage.cx.spin_index(row, 0).is_some() { 6 } else { 3 };
            let load = self.reaction(&calls, row, directions);
            visit(row, load.map_err(|error| self.in_context(error, &[row]))?);
        }
        Ok(())
    }

    /// −∂U/∂q for a body's first so many directions, where U is the sum of these pinned calls.
    fn reaction(&self, calls: &[Call], row: usize, directions: usize) -> Result<Six> {
        let energy = |stage: &Stage| {
            let terms = calls.iter().map(|call| Ok(self.function.call(stage, call)?.x));
            terms.sum::<Result<f64>>().map(Vector1::new)
        };
        let (centre, mut load) = (energy(self.stage)?, Six::zeros());
        for direction in 0..directions {
            let along = |offset| self.displaced(row, direction, offset, energy);
            load[direction] = -slope_at_zero(along, centre, self.scale(row, direction))?.x;
        }
        Ok(load)
    }

    /// Visits the derivatives of each call by the sources that `sources_of` gives for its own rows, and
    /// for those of the `others` that it depends on.
    pub fn visit_partials(
        &self,
        batch: &Batch,
        rows: Option<&[u32]>,
        others: &[usize],
        sources_of: impl Fn([usize; 2], &[usize]) -> Vec<Source>,
        visit: &mut dyn FnMut(Partial),
    ) -> Result<()> {
        let (Stage { cx, time, motion, .. }, subjects) = (self.stage, self.role.subjects());
        let task = if subjects > 0 { Task::Forces } else { Task::Value };
        let value_len = if self.role.gives_vector() { 3 } else { 1 };
        let outputs = if subjects > 0 { 3 * subjects } else { value_len };
        let mut y = motion.y.to_vec();
        let mut read_rows = vec![Vec::new(); batch.len];
        for (row, dependants) in self.dependences_of(&self.calls(batch, rows), others)? {
            dependants.into_iter().for_each(|index| read_rows[index].push(row));
        }
        for (index, read_rows) in read_rows.iter().enumerate() {
            let mut call = batch.call(index, subjects, rows);
            // The second body moves with its image.
            let shift = call.moved[1].take().map(|image| image - self.position(&call, 1));
            let (sources, call_rows) = (sources_of(call.rows, read_rows), call.rows);
            let pushed = if self.role.is_potential() { &read_rows[..] } else { &[] };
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
                let stage = Stage::new(cx, *time, Columns::compact(&y, motion.len));
                let (direct, (own, reactions)) =
                    (Direct { stage: &stage, ..*self }, out.split_at_mut(outputs));
                let call =
                    Call { moved: [None, shift.map(|shift| direct.position(&call, 1) + shift)], ..call };
                let results = direct.perform(task, call)?;
                own.iter_mut().zip(results.iter().flatten()).for_each(|(out, result)| *out = *result);
                for (out, &row) in reactions.chunks_mut(3).zip(pushed) {
                    out.copy_from_slice(&direct.reaction(&[direct.pinned(call)], row, 3)?.as_slice()[..3]);
                }
                Ok(())
            };
            let mut found = |output: usize, source: usize, value| {
                let output =
                    output.checked_sub(outputs).map_or(output, |at| outputs + 3 * pushed[at / 3] + at % 3);
                visit(Partial { call: index, output, source: sources[source], value })
            };
            central_jacobian(&start, outputs + 3 * pushed.len(), evaluate, &mut found)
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
            let bodies: Vec<String> = rows.iter().map(|&row| self.stage.cx.describe_row(row)).collect();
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
            Task::Value | Task::Reactions | Task::SumSlopes | Task::Partials | Task::Jet | Task::Branch => {
                [value, Vec3::zeros()]
            }
            Task::Forces if !self.role.is_potential() => [value, -value],
            Task::Forces if self.role == Role::Potential => {
                [-self.gradient(call, 0, value.x)?, Vec3::zeros()]
            }
            Task::Forces => [-self.gradient(call, 0, value.x)?, -self.gradient(call, 1, value.x)?],
            Task::Rate => [self.rate(call, value)?, Vec3::zeros()],
        })
    }

    pub fn position(&self, call: &Call, subject: usize) -> Vec3 {
        let (Stage { cx, motion, .. }, row) = (self.stage, call.rows[subject]);
        let placed =
            || call.points[subject].map_or(motion.pos(row), |local| cx.point_in(row, local, *motion).0);
        call.moved[subject].unwrap_or_else(placed)
    }

    /// Keeps a body that it takes where it is now, whatever the stage.
    fn pin(&self, call: &mut Call, subject: usize) {
        call.moved[subject] = Some(self.position(call, subject));
        call.turned[subject] = Some(self.stage.cx.spin_in(call.rows[subject], self.stage.motion).0);
    }

    fn pinned(&self, mut call: Call) -> Call {
        (0..self.role.subjects()).for_each(|subject| self.pin(&mut call, subject));
        call
    }

    fn torque(&self, mut call: Call, subject: usize, energy: f64) -> Result<Vec3> {
        let mut torque = Vec3::zeros();
        if subject >= self.role.subjects() || self.stage.cx.spin_index(call.rows[subject], 0).is_none() {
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

    fn rate(&self, call: Call, value: Vec3) -> Result<Vec3> {
        let drift = Drift::from(self.stage)?;
        // What the bodies' motion changes of a potential is the work of its forces, and its sums count for themselves.
        let standing = |later: &Stage| {
            self.function
                .call(&Stage::new(&later.cx, later.time, later.motion).with_sums_of(self.stage), &call)
        };
        let after = |delay| match self.role.is_potential() {
            true => drift.after_standing(delay, standing),
            false => drift.after(delay, |later| self.function.call(later, &call)),
        };
        slope_at_zero(after, value, self.stage.time.abs().max(1.0))
    }
}
