//! A script's closure as a solver's function: compiled where it can be, and else called.

use rhai::Dynamic;

use super::builtins::Form;
use super::closure::Closure;
use super::lower::{self, Shapes};
use super::running;
use crate::curve::Expression;
use crate::error::Result;
use crate::kernel::{Graph, Kernel, Output, Scalar, Truth, sparse_tangents};
use crate::numerics::VectorFunction;
use crate::text;
use crate::world::{Formula, Stage, Trace, World};

pub(super) struct Routine {
    closure: Closure,
    shapes: Shapes,

    trace: Trace,
    value: Option<Program>,
    /// With the row and the column of each output.
    slopes: Option<(Program, Vec<(usize, usize)>)>,
    has_warned: bool,
}

/// A kernel for one row, whose last sum tells a fault.
struct Program {
    kernel: Kernel,
    sums: Vec<f64>,
    /// Machine code is made only for what runs often enough to pay for it.
    runs_until_native: usize,
}

impl Program {
    fn new(graph: &mut Graph, outputs: &[Scalar], fault: Truth) -> Self {
        let (fault, size) = graph.record(|| (fault.select(1.0, 0.0), Graph::recorded_len()));
        let outputs: Vec<Output> = outputs.iter().chain([&fault]).map(|&value| Output::Sum(value)).collect();
        let runs_until_native = if size < 5_000 { 2 } else { 500 };
        Self {
            kernel: Kernel::new(graph, &outputs, |_| false),
            sums: vec![0.0; outputs.len()],
            runs_until_native,
        }
    }

    #[inline]
    fn run(&mut self, values: &mut [f64], given: &[f64], x: &[f64]) -> Option<&[f64]> {
        values.iter_mut().zip(given).for_each(|(slot, value)| *slot = *value);
        values[given.len()..][..x.len()].copy_from_slice(x);
        self.sums.fill(0.0);
        if self.runs_until_native == 0 {
            self.kernel.run_alone(values, &mut self.sums);
        } else {
            self.runs_until_native -= 1;
            self.kernel.run_once(values, &mut self.sums);
        }
        self.sums.split_last().and_then(|(&fault, results)| (fault == 0.0).then_some(results))
    }
}

/// Lends the running world; an empty one, while that is in the middle of a step.
pub(super) fn with_world<T>(mut read: impl FnMut(&World) -> T) -> T {
    running::home()
        .and_then(|home| home.with(|world| Ok(read(world))))
        .unwrap_or_else(|_| read(&World::new()))
}

/// What a formula reads of the world stands still while a solver runs. Says whether it has changed.
fn read_world(trace: &mut Trace, world: &World) -> bool {
    let (stage, inputs) = (Stage::now(world), trace.formula.iter().flat_map(|formula| &formula.inputs));
    let known = inputs.filter_map(|(slot, input)| Some((*slot, stage.read(input)?)));
    known.fold(false, |changed, (slot, value)| {
        (std::mem::replace(&mut trace.values[slot], value) != value) | changed
    })
}

impl Routine {
    pub fn new(closure: Closure, parameters: Vec<Form>, result: Form) -> Self {
        let (role, shapes) = (closure.role.expect("a function has a role"), Shapes { parameters, result });
        let trace = with_world(|world| {
            let mut trace = lower::trace(&closure, role, &shapes, world, &[]);
            read_world(&mut trace, world);
            trace
        });
        Self { closure, shapes, has_warned: !trace.may_run, trace, value: None, slopes: None }
    }

    pub fn is_compiled(&self) -> bool {
        self.trace.may_run && self.trace.formula.is_ok()
    }

    /// Its formula in its one number, with all else as it is now.
    pub fn into_expression(self) -> Result<Expression> {
        let (Formula { graph, value, fault, .. }, values) = (self.trace.formula?, self.trace.values);
        Ok(Expression { graph, outputs: value, fault, values })
    }

    /// Makes it the gradient of what it was, by the first `count` numbers. It can then only be differentiated.
    pub fn take_gradient(&mut self, count: usize) {
        if let Ok(Formula { graph, value, .. }) = &mut self.trace.formula {
            *value = graph.record(|| crate::kernel::tangents(value, &seeds(0, count), count).concat());
        }
    }

    /// Runs it in the interpreter.
    pub fn call(&mut self, given: &[f64], x: &[f64]) -> Result<Vec<f64>> {
        let mut numbers = given.iter().chain(x).map(|&number| Scalar::from(number));
        let args: Vec<Dynamic> =
            self.shapes.parameters.iter().filter_map(|form| form.build(&mut numbers).to_dynamic()).collect();
        let result = self.closure.evaluate(&self.shapes.result, args);
        let role = self.closure.role.expect("a function has a role");
        let result = result.map_err(|error| match given {
            &[time] => error.in_context(|| format!("in the {}, at t = {}", role.name(), text::short(time))),
            _ => error,
        })?;
        if let (Err(reason), false) = (&self.trace.formula, std::mem::replace(&mut self.has_warned, true)) {
            self.closure.runtime.host.warn(role.interpreted(reason));
        }
        Ok(result)
    }
}

fn seeds(first: usize, count: usize) -> Vec<crate::kernel::Seed> {
    (0..count).map(|direction| (Scalar::input(first + direction), direction, Scalar::ONE)).collect()
}

impl VectorFunction for Routine {
    fn evaluate(&mut self, given: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        if let Trace { formula: Ok(Formula { graph, value, fault, .. }), values, may_run: true, .. } =
            &mut self.trace
            && let Some(results) =
                self.value.get_or_insert_with(|| Program::new(graph, value, *fault)).run(values, given, x)
        {
            out.copy_from_slice(results);
            return Ok(());
        }
        self.call(given, x).map(|results| out.copy_from_slice(&results))
    }

    fn exact_jacobian(&mut self, given: &[f64], x: &[f64], visit: &mut dyn FnMut(usize, usize, f64)) -> bool {
        let Trace { formula: Ok(Formula { graph, value, fault, .. }), values, may_run: true, .. } =
            &mut self.trace
        else {
            return false;
        };
        let (program, places) = self.slopes.get_or_insert_with(|| {
            let rows =
                graph.record(|| sparse_tangents(value, &seeds(given.len(), x.len()))).into_iter().enumerate();
            let (places, slopes): (_, Vec<_>) = rows
                .flat_map(|(row, parts)| parts.into_iter().map(move |(column, slope)| ((row, column), slope)))
                .unzip();
            (Program::new(graph, &slopes, *fault), places)
        });
        let results = program.run(values, given, x);
        places
            .iter()
            .zip(results.into_iter().flatten())
            .for_each(|(&(row, column), &slope)| visit(row, column, slope));
        results.is_some()
    }

    fn refresh(&mut self) -> bool {
        let trace = &mut self.trace;
        let news = with_world(|world| {
            Some(trace.watch.refresh(world, &mut trace.values)? | read_world(trace, world))
        });
        if news.is_none() {
            *self =
                Self::new(self.closure.clone(), self.shapes.parameters.clone(), self.shapes.result.clone());
        }
        news.unwrap_or(true) || self.trace.formula.is_err()
    }

    fn may_hide_pulse(&self) -> bool {
        self.trace.formula.as_ref().map_or(true, |formula| formula.graph.may_hide_pulse())
    }
}
