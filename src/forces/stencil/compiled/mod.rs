//! Derives kernels from a function's formula, and feeds them from the world.

mod all_pairs;
mod bounds;
mod copies;
mod derived;
pub(super) mod element;
pub(super) mod pairs;
mod reactions;

use super::batch::{Batch, Partial, Source, Task};
use super::inputs::{KernelInput, fill_uniforms, gather, trace_back};
use crate::kernel::{Bounds, Kernel, Output, Rows, Scalar, Truth, branches, tangents};
use crate::model::{BodyId, ForceId, Formula, Input, Model, Role, Stage, Total};

/// A kernel for one task and one shape of batch.
struct Plan {
    task: Task,
    sums_first_body: bool,
    kernel: Kernel,
    columns: Vec<KernelInput>,
    uniforms: Vec<(usize, KernelInput)>,
}

pub(crate) struct Compiled {
    formula: Formula,
    role: Role,
    kernel_inputs: Vec<(usize, KernelInput)>,
    /// For each input that is a property, its value for each target.
    properties: Vec<Vec<f64>>,
    plans: Vec<Plan>,
    pair_plans: Vec<pairs::PairPlan>,
    gathered: Vec<Vec<f64>>,
    /// The outputs before a run that may fault.
    backup: Vec<f64>,
    /// (column of `properties`, target, slot in the state) of each mass that varies.
    varying_masses: Vec<(usize, usize, usize)>,
    /// (column of `properties`, component) for what it reads of rotations.
    spins: Vec<(usize, usize)>,
    /// (input, stamp of the values in its column of `properties`) for each that is a sum.
    sums: Vec<(usize, u64)>,
    /// Each target's, if it reads either.
    rows: Vec<usize>,
    /// For each output of [`Task::Partials`], the result and the input that it belongs to.
    slopes: Vec<(usize, KernelInput)>,
    /// For a potential, the x of each body that it names, and of the centre of mass if it reads that.
    pushed: Vec<KernelInput>,
    bounds: Option<Bounds>,
    element: Option<element::ElementCode>,
    /// It is a path or a rotation that follows the time alone, and has branches.
    pub is_branching_path: bool,
}

fn branches_in_time(value: &[Scalar], inputs: &[(usize, Input)]) -> Option<Scalar> {
    let (slot, _) = inputs.iter().find(|(_, input)| matches!(input, Input::Time))?;
    branches(value, Scalar::input(*slot))
}

impl Compiled {
    pub fn new(mut formula: Formula, role: Role) -> Self {
        let kernel_input = |(column, (slot, input)): (usize, &(usize, Input))| {
            let kernel_input = match *input {
                Input::Time => KernelInput::Time,
                Input::Number(index) => KernelInput::Number(index),
                Input::Motion { subject, component } => KernelInput::Motion { subject, component },
                Input::Joint { id, is_speed } => KernelInput::Joint { id, is_speed },
                Input::Property { subject, .. }
                | Input::Spin { subject, .. }
                | Input::Mass { subject }
                | Input::Sum { subject, .. } => KernelInput::Property { subject, column },
                Input::NamedSum { body, sum, axis } => KernelInput::NamedSum { body, sum, axis },
                Input::Variable(id) => KernelInput::Variable(id),
                Input::Captured { body, component } => KernelInput::Captured { body, component },
                Input::Total { total, axis } => KernelInput::Total { total, axis },
            };
            (*slot, kernel_input)
        };
        let kernel_inputs = formula.inputs.iter().enumerate().map(kernel_input).collect();
        let properties = vec![Vec::new(); formula.inputs.len()];
        let is_path = matches!(role, Role::Path | Role::Turn)
            && formula.inputs.iter().all(|(_, input)| matches!(input, Input::Time));
        Self {
            is_branching_path: is_path
                && formula.graph.record(|| branches_in_time(&formula.value, &formula.inputs).is_some()),
            bounds: None,
            element: None,
            pushed: if role.is_potential() { reactions::pushed(&formula.inputs) } else { Vec::new() },
            formula,
            role,
            kernel_inputs,
            properties,
            plans: Vec::new(),
            pair_plans: Vec::new(),
            sums: Vec::new(),
            rows: Vec::new(),
            gathered: Vec::new(),
            backup: Vec::new(),
            varying_masses: Vec::new(),
            spins: Vec::new(),
            slopes: Vec::new(),
        }
    }

    pub fn element_code(&mut self, slots: usize, arity: usize) -> &mut element::ElementCode {
        self.element.get_or_insert_with(|| element::ElementCode::new(&mut self.formula, slots, arity))
    }

    pub fn reads_velocity(&self) -> bool {
        self.formula.inputs.iter().any(|(_, input)| match *input {
            Input::Motion { component, .. }
            | Input::Spin { component, .. }
            | Input::Captured { component, .. } => matches!(component, 3..Input::ROT | Input::OMEGA..),
            Input::Joint { is_speed, .. } => is_speed,
            Input::Total { total, .. } => total != Total::CenterOfMass,
            Input::Number(_) => !matches!(self.role, Role::Element | Role::Pressure | Role::WallSum),
            // The sum has a stencil of its own.
            Input::Sum { .. } | Input::NamedSum { .. } => false,
            Input::Time | Input::Property { .. } | Input::Mass { .. } | Input::Variable(_) => false,
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.formula.inputs.iter().map(|it| &it.1)
    }

    /// Each sum and axis that it reads of the bodies that it takes.
    pub fn sums_of_subjects(&self) -> Vec<(ForceId, usize)> {
        let mut all = Vec::new();
        for sum in self.inputs().filter(|input| input.subject().is_some()).filter_map(Input::sum) {
            all.extend((!all.contains(&sum)).then_some(sum));
        }
        all
    }

    /// Whether it follows a variable, whose rate is another function's to give.
    pub fn reads_variables(&self, stage: &Stage) -> bool {
        !self.varying_masses.is_empty()
            || self.inputs().any(|input| matches!(input, Input::Variable(_)))
            || (self.role.is_potential() && self.reads_totals() && stage.cx.variables.len() > 0)
    }

    pub fn reads_time(&self) -> bool {
        self.formula.inputs.iter().any(|(_, input)| matches!(input, Input::Time))
    }

    pub fn reads_totals(&self) -> bool {
        self.kernel_inputs.iter().any(|(_, kernel_input)| matches!(kernel_input, KernelInput::Total { .. }))
    }

    pub fn reads_own_rotation(&self) -> bool {
        !self.spins.is_empty()
    }

    /// The bodies whose poses it reads by name.
    pub fn posed_bodies(&self) -> Vec<BodyId> {
        let mut bodies = Vec::new();
        for (_, input) in &self.formula.inputs {
            if let Input::Captured { body, .. } = input
                && !bodies.contains(body)
            {
                bodies.push(*body);
            }
        }
        bodies
    }

    pub fn value_len(&self) -> usize {
        self.formula.value.len()
    }

    /// Whether all that moves it is time and the poses that it names, so that its jet has a formula.
    pub fn has_jet(&self) -> bool {
        // A joint's angle only counts its whole turns there.
        let mut inputs = self.formula.inputs.iter();
        inputs.all(|(_, input)| matches!(input, Input::Time | Input::Captured { .. } | Input::Joint { .. }))
    }

    pub fn names_bodies(&self) -> bool {
        self.formula.looks_at_bodies
    }

    pub fn read_properties(&mut self, model: &Model, rows: Option<&[u32]>) {
        let bodies = &model.bodies;
        let rows = || {
            (0..rows.map_or(bodies.len(), <[u32]>::len))
                .map(|target| rows.map_or(target, |rows| rows[target] as usize))
        };
        self.varying_masses.clear();
        self.spins.clear();
        self.sums.clear();
        for (index, ((_, input), column)) in self.formula.inputs.iter().zip(&mut self.properties).enumerate()
        {
            column.clear();
            match input {
                Input::Property { read, .. } => {
                    column.extend(rows().map(|row| read(bodies.ids()[row], &bodies.items()[row])))
                }
                &Input::Spin { component, .. } => self.spins.push((index, component)),
                Input::Sum { .. } | Input::NamedSum { .. } => self.sums.push((index, 0)),
                Input::Mass { .. } => {
                    column.extend(rows().map(|row| bodies.items()[row].mass));
                    let slots = rows()
                        .enumerate()
                        .filter_map(|(target, row)| Some((index, target, model.mass_slot(row)?)));
                    self.varying_masses.extend(slots);
                }
                _ => {}
            }
        }
        self.rows = rows().take_while(|_| self.spins.len() + self.sums.len() > 0).collect();
    }

    /// Reads the properties that change within a step. False if the stage lacks a sum.
    #[inline]
    fn follow_stage(&mut self, stage: &Stage) -> bool {
        for &(column, target, slot) in &self.varying_masses {
            self.properties[column][target] = stage.motion.variable(slot);
        }
        for &(column, component) in &self.spins {
            self.properties[column].clear();
            self.properties[column].extend(self.rows.iter().map(|&row| stage.component(row, component)));
        }
        for (index, stamp) in &mut self.sums {
            let (input, column) = (&self.formula.inputs[*index].1, &mut self.properties[*index]);
            let Some((values, axis)) = input.sum().and_then(|(id, axis)| Some((stage.sum(id)?, axis))) else {
                return false;
            };
            if input.subject().is_some() && std::mem::replace(stamp, values.stamp) != values.stamp {
                let source = values.column(axis);
                column.clear();
                column.extend(self.rows.iter().map(|&row| source[row]));
            }
        }
        true
    }

    fn plan(&mut self, task: Task, sums_first_body: bool, values: &mut Vec<f64>) -> usize {
        let found =
            self.plans.iter().position(|plan| plan.task == task && plan.sums_first_body == sums_first_body);
        found.unwrap_or_else(|| self.add_plan(task, sums_first_body, values))
    }

    /// Visits the derivatives of each call. False, with none visited, if the formula does not apply to some call.
    pub fn visit_partials(
        &mut self,
        stage: &Stage,
        batch: &Batch,
        rows: Option<&[u32]>,
        values: &mut Vec<f64>,
        visit: &mut dyn FnMut(Partial),
    ) -> bool {
        self.plan(Task::Partials, batch.sums_first_body(), values);
        let mut results = vec![0.0; self.slopes.len() * batch.len];
        let mut outputs: Vec<&mut [f64]> = results.chunks_mut(batch.len.max(1)).collect();
        if batch.len > 0 && !self.run(Task::Partials, stage, batch, values, &mut outputs) {
            return false;
        }
        let shares = self.shares(stage);
        let own = if self.pushed.is_empty() { usize::MAX } else { 3 * self.role.subjects() };
        for (&(output, kernel_input), mut slopes) in self.slopes.iter().zip(outputs) {
            let is_by_subject =
                matches!(kernel_input, KernelInput::Motion { .. } | KernelInput::Property { .. });
            // All calls then add to the same entries.
            if output >= own && !is_by_subject {
                slopes[0] = slopes.iter().sum();
                slopes = &mut slopes[..1];
            }
            for (call, &slope) in slopes.iter().enumerate() {
                let rows = batch.call(call, self.role.subjects(), rows).rows;
                trace_back(kernel_input, stage, rows, &mut |source, share| match output.checked_sub(own) {
                    None => visit(Partial { call, output, source, value: share * slope }),
                    Some(at) => shares[at / 3].iter().for_each(|&(row, part)| {
                        let output = own + 3 * row + at % 3;
                        visit(Partial { call, output, source, value: part * share * slope })
                    }),
                });
            }
        }
        true
    }

    /// Visits what the results of a call on these rows depend on.
    pub fn visit_sources(&self, stage: &Stage, rows: [usize; 2], visit: &mut dyn FnMut(Source)) {
        self.moving_inputs().for_each(|(_, kernel_input)| {
            trace_back(kernel_input, stage, rows, &mut |source, _| visit(source))
        });
    }

    /// Those that may change with the state, rotations apart. The only property among them is the mass.
    fn moving_inputs(&self) -> impl Iterator<Item = (usize, KernelInput)> {
        let inputs = self.formula.inputs.iter().map(|(_, input)| input);
        self.kernel_inputs
            .iter()
            .zip(inputs)
            .filter(|(_, input)| {
                !matches!(
                    input,
                    Input::Time | Input::Property { .. } | Input::Spin { .. } | Input::Sum { .. }
                )
            })
            .map(|(kernel_input, _)| *kernel_input)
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
        if (task == Task::Rate && self.reads_variables(stage)) || !self.follow_stage(stage) {
            return false;
        }
        let sums_first_body = batch.sums_first_body();
        let index = self.plan(task, sums_first_body, values);
        let Self { plans, properties, gathered, backup, formula, .. } = self;
        let plan = &mut plans[index];
        fill_uniforms(&plan.uniforms, stage, batch, properties, values);
        let columns = gather(&plan.columns, batch, properties, gathered);

        let (summed, outputs) = outputs.split_at_mut(task.sums(sums_first_body).min(outputs.len()));
        let may_fault = formula.fault != Truth::FALSE;
        if may_fault {
            backup.clear();
            outputs.iter().for_each(|output| backup.extend_from_slice(&output[..batch.len]));
        }
        let mut sums = smallvec::SmallVec::<[f64; 8]>::from_elem(0.0, summed.len() + 1);
        let rows = Rows { len: batch.len, uniforms: values, columns: &columns, outputs, sums: &mut sums };
        plan.kernel.run(rows);
        if may_fault && sums[summed.len()] != 0.0 {
            for (output, saved) in outputs.iter_mut().zip(backup.chunks(batch.len)) {
                output[..batch.len].copy_from_slice(saved);
            }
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
                Task::Torques => self.torques(),
                Task::Reactions => self.reactions(),
                Task::SumSlopes => self.slopes_by(
                    self.formula.value[0],
                    self.formula.inputs.iter().filter(|it| it.1.sum().is_some()).map(|it| Some(it.0)),
                ),
                Task::Rate => {
                    let seeds = self.drift(values);
                    tangents(&self.formula.value, &seeds, 1).concat()
                }
                Task::Jet => self.jet(values),
                Task::Partials => self.differentiate(),
                Task::Branch => {
                    vec![branches_in_time(&self.formula.value, &self.formula.inputs).unwrap_or(Scalar::ZERO)]
                }
            };
            let summed = task.sums(sums_first_body);
            let output =
                |(index, &value)| if index < summed { Output::Sum(value) } else { Output::Column(value) };
            let fault = (self.formula.fault != Truth::FALSE)
                .then(|| Output::Sum(self.formula.fault.select(1.0, 0.0)));
            results.iter().enumerate().map(output).chain(fault).collect::<Vec<_>>()
        });
        let kernel_inputs: rustc_hash::FxHashMap<usize, KernelInput> =
            self.kernel_inputs.iter().copied().collect();
        let kernel = Kernel::new(&mut graph, &outputs, |slot| match kernel_inputs.get(&slot) {
            Some(KernelInput::Motion { subject, .. } | KernelInput::Property { subject, .. }) => {
                *subject == 1 || !sums_first_body
            }
            Some(KernelInput::Number(_)) => true,
            _ => false,
        });
        self.formula.graph = graph;
        let columns = kernel.column_inputs().iter().map(|slot| kernel_inputs[slot]).collect();
        let slots = kernel.uniform_inputs().iter();
        let uniforms = slots.filter_map(|slot| Some((*slot, *kernel_inputs.get(slot)?))).collect();
        self.plans.push(Plan { task, sums_first_body, kernel, columns, uniforms });
        self.plans.len() - 1
    }
}
