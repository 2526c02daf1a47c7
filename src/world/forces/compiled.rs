//! Derives kernels from a function's formula, and feeds them from the world.

use smallvec::SmallVec;

use super::batch::{Batch, Pick, Task};
use crate::kernel::{Kernel, Output, Rows, Scalar, Truth, tangents};
use crate::world::model::Model;
use crate::world::{BodyId, Formula, Input, Role, Stage, Total};

/// Where a slot's value comes from.
#[derive(Clone, Copy)]
enum Feed {
    Time,
    Number(usize),
    Motion { subject: usize, component: usize },
    Property { subject: usize, column: usize },
    Captured { body: BodyId, component: usize },
    Total { total: Total, axis: usize },
    CenterVelocity(usize),
}

/// A kernel for one task and one shape of batch.
struct Plan {
    task: Task,
    sums_first_body: bool,
    kernel: Kernel,
    columns: Vec<Feed>,
    uniforms: Vec<(usize, Feed)>,
}

pub(super) struct Compiled {
    formula: Formula,
    role: Role,
    feeds: Vec<(usize, Feed)>,
    /// For each input that is a property, its value for each target.
    properties: Vec<Vec<f64>>,
    plans: Vec<Plan>,
    gathered: Vec<Vec<f64>>,
    /// The outputs before a run that may fault.
    backup: Vec<f64>,
}

impl Compiled {
    pub fn new(formula: Formula, role: Role) -> Self {
        let feed = |(column, (slot, input)): (usize, &(usize, Input))| {
            let feed = match *input {
                Input::Time => Feed::Time,
                Input::Number(index) => Feed::Number(index),
                Input::Motion { subject, component } => Feed::Motion { subject, component },
                Input::Property { subject, .. } => Feed::Property { subject, column },
                Input::Captured { body, component } => Feed::Captured { body, component },
                Input::Total { total, axis } => Feed::Total { total, axis },
            };
            (*slot, feed)
        };
        let feeds = formula.inputs.iter().enumerate().map(feed).collect();
        let properties = vec![Vec::new(); formula.inputs.len()];
        Self { formula, role, feeds, properties, plans: Vec::new(), gathered: Vec::new(), backup: Vec::new() }
    }

    pub fn reads_velocity(&self) -> bool {
        self.formula.inputs.iter().any(|(_, input)| match *input {
            Input::Motion { component, .. } | Input::Captured { component, .. } => component >= 3,
            Input::Total { total, .. } => total == Total::Momentum,
            Input::Number(_) => true,
            Input::Time | Input::Property { .. } => false,
        })
    }

    pub fn names_bodies(&self) -> bool {
        self.formula.looks_at_bodies
    }

    pub fn read_properties(&mut self, model: &Model, rows: Option<&[u32]>) {
        for ((_, input), column) in self.formula.inputs.iter().zip(&mut self.properties) {
            let Input::Property { read, .. } = input else { continue };
            let of_row = |row: usize| read(model.bodies.ids()[row], &model.bodies.items()[row]);
            column.clear();
            match rows {
                Some(rows) => column.extend(rows.iter().map(|&row| of_row(row as usize))),
                None => column.extend((0..model.bodies.len()).map(of_row)),
            }
        }
    }

    /// False, with the outputs as they were, if the formula does not apply to some call.
    pub fn run(
        &mut self,
        task: Task,
        stage: &Stage,
        batch: &Batch,
        values: &mut Vec<f64>,
        outputs: &mut [&mut [f64]],
    ) -> bool {
        let sums_first_body = batch.sums_first_body();
        let found =
            self.plans.iter().position(|plan| plan.task == task && plan.sums_first_body == sums_first_body);
        let index = found.unwrap_or_else(|| self.add_plan(task, sums_first_body, values));
        let Self { plans, properties, gathered, backup, formula, .. } = self;
        let plan = &mut plans[index];
        fill_uniforms(&plan.uniforms, stage, batch, properties, values);
        let columns = gather(&plan.columns, batch, properties, gathered);

        let (summed, outputs) =
            outputs.split_at_mut(if sums_first_body && task == Task::Forces { 3 } else { 0 });
        let may_fault = formula.fault != Truth::FALSE;
        if may_fault {
            backup.clear();
            outputs.iter().for_each(|output| backup.extend_from_slice(&output[..batch.len]));
        }
        let mut sums = [0.0; 4];
        plan.kernel.run(Rows {
            len: batch.len,
            uniforms: values,
            columns: &columns,
            outputs,
            sums: &mut sums,
        });
        if may_fault && sums[summed.len()] != 0.0 {
            let saved = backup.chunks(batch.len);
            outputs
                .iter_mut()
                .zip(saved)
                .for_each(|(output, saved)| output[..batch.len].copy_from_slice(saved));
            return false;
        }
        summed.iter_mut().zip(sums).for_each(|(output, sum)| output[0] += sum);
        true
    }

    fn add_plan(&mut self, task: Task, sums_first_body: bool, values: &mut Vec<f64>) -> usize {
        let mut graph = std::mem::take(&mut self.formula.graph);
        let outputs = graph.record(|| {
            let results = match task {
                Task::Value => self.formula.value.clone(),
                Task::Forces => self.forces(),
                Task::Rate => self.rate(values),
            };
            let summed = if sums_first_body && task == Task::Forces { 3 } else { 0 };
            let output =
                |(index, &value)| if index < summed { Output::Sum(value) } else { Output::Column(value) };
            let fault = (self.formula.fault != Truth::FALSE)
                .then(|| Output::Sum(self.formula.fault.select(1.0, 0.0)));
            results.iter().enumerate().map(output).chain(fault).collect::<Vec<_>>()
        });
        let feeds: rustc_hash::FxHashMap<usize, Feed> = self.feeds.iter().copied().collect();
        let kernel = Kernel::new(&mut graph, &outputs, |slot| match feeds.get(&slot) {
            Some(Feed::Motion { subject, .. } | Feed::Property { subject, .. }) => {
                *subject == 1 || !sums_first_body
            }
            Some(Feed::Number(_)) => true,
            _ => false,
        });
        self.formula.graph = graph;
        let columns = kernel.column_inputs().iter().map(|slot| feeds[slot]).collect();
        let uniforms =
            kernel.uniform_inputs().iter().filter_map(|slot| Some((*slot, *feeds.get(slot)?))).collect();
        self.plans.push(Plan { task, sums_first_body, kernel, columns, uniforms });
        self.plans.len() - 1
    }

    /// F = −∇U for a potential; the second body of a pair force gets the opposite.
    fn forces(&self) -> Vec<Scalar> {
        let value = &self.formula.value;
        if !self.role.is_potential() {
            return value
                .iter()
                .copied()
                .chain(value.iter().map(|&part| -part))
                .take(3 * self.role.subjects())
                .collect();
        }
        let seed = |&(slot, feed): &(usize, Feed)| match feed {
            Feed::Motion { subject, component: axis @ 0..3 } => Some((slot, 3 * subject + axis, Scalar::ONE)),
            _ => None,
        };
        let seeds: Vec<_> = self.feeds.iter().filter_map(seed).collect();
        tangents(value, &seeds, 3 * self.role.subjects())[0].iter().map(|&slope| -slope).collect()
    }

    /// Time moves at rate 1, and each named position at its velocity, which takes a new slot.
    fn rate(&mut self, values: &mut Vec<f64>) -> Vec<Scalar> {
        let mut seeds = Vec::new();
        for (slot, feed) in self.feeds.clone() {
            let velocity = match feed {
                Feed::Time => None,
                Feed::Captured { body, component: axis @ 0..3 } => {
                    Some(Feed::Captured { body, component: axis + 3 })
                }
                Feed::Total { total: Total::CenterOfMass, axis } => Some(Feed::CenterVelocity(axis)),
                _ => continue,
            };
            let rate = velocity.map_or(Scalar::ONE, |velocity| {
                self.feeds.push((values.len(), velocity));
                values.push(0.0);
                Scalar::input(values.len() - 1)
            });
            seeds.push((slot, 0, rate));
        }
        tangents(&self.formula.value, &seeds, 1).concat()
    }
}

fn fill_uniforms(
    feeds: &[(usize, Feed)],
    stage: &Stage,
    batch: &Batch,
    properties: &[Vec<f64>],
    values: &mut [f64],
) {
    let first = if let Pick::One(target) = batch.picks[0] { target } else { 0 };
    for &(slot, feed) in feeds {
        values[slot] = match feed {
            Feed::Time => stage.time,
            Feed::Motion { component, .. } => batch.motion[component][first],
            Feed::Property { column, .. } => properties[column][first],
            Feed::Captured { body, component } => stage
                .world
                .model()
                .bodies
                .find(body)
                .map_or(f64::NAN, |row| stage.motion.column(component)[row]),
            Feed::Total { total, axis } => stage.total(total).0[axis],
            Feed::CenterVelocity(axis) => stage.total(Total::CenterOfMass).1[axis],
            Feed::Number(_) => unreachable!("numbers vary from call to call"),
        };
    }
}

/// A column for each feed: borrowed where its rows are in order, and else copied to `buffers`.
fn gather<'a>(
    feeds: &[Feed],
    batch: &Batch<'a>,
    properties: &'a [Vec<f64>],
    buffers: &'a mut Vec<Vec<f64>>,
) -> SmallVec<[&'a [f64]; 16]> {
    buffers.resize(buffers.len().max(feeds.len()), Vec::new());
    let column = |(&feed, buffer): (&Feed, &'a mut Vec<f64>)| -> &'a [f64] {
        let (source, pick) = match (feed, batch.moved) {
            (Feed::Motion { subject: 1, component: axis @ 0..3 }, Some(moved)) => return moved[axis],
            (Feed::Number(index), _) => return batch.numbers[index],
            (Feed::Motion { subject, component }, _) => (batch.motion[component], batch.picks[subject]),
            (Feed::Property { subject, column }, _) => (&properties[column][..], batch.picks[subject]),
            _ => unreachable!("the other feeds are the same for every call"),
        };
        match pick {
            Pick::From(first) | Pick::One(first) => &source[first..],
            Pick::List(targets) => {
                buffer.clear();
                buffer.extend(targets.iter().map(|&target| source[target as usize]));
                buffer
            }
        }
    };
    feeds.iter().zip(buffers).map(column).collect()
}
