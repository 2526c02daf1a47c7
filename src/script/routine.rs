//! A script's closure as a solver's function: compiled where it can be, and else called.

use std::sync::atomic::Ordering;

use rhai::Dynamic;

use super::builtins::Form;
use super::closure::Closure;
use super::lower::{self, Shapes};
use super::running;
use crate::curve::Expression;
use crate::error::Result;
use crate::kernel::{Graph, Kernel, Output, Scalar, Truth, sparse_tangents};
use crate::numerics::{VectorFunction, largest};
use crate::text;
use crate::world::{Formula, Stage, Trace, World};

pub(super) struct Routine {
    closure: Closure,
    shapes: Shapes,

    trace: Trace,
    value: Option<Program>,
    /// With the row and the column of each output.
    slopes: Option<(Program, Vec<(usize, usize)>)>,
    /// The same, made its own gradient.
    gradient: Option<Box<Self>>,
    has_warned: bool,
    has_callers_rights: bool,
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
        Self {
            closure,
            shapes,
            has_warned: !trace.may_run,
            trace,
            value: None,
            slopes: None,
            gradient: None,
            has_callers_rights: false,
        }
    }

    /// Lets it do all that its caller may, such as run a world.
    pub fn with_callers_rights(self) -> Self {
        Self { has_callers_rights: true, ..self }
    }

    /// Its formula in its one number, with all else as it is now.
    pub fn into_expression(self) -> Result<Expression> {
        let (Formula { graph, value, fault, .. }, values) = (self.trace.formula?, self.trace.values);
        Ok(Expression { graph, outputs: value, fault, values })
    }

    /// Makes it the gradient of what it was, by the first `count` numbers. It can then only be differentiated.
    fn into_gradient(mut self, count: usize) -> Self {
        if let Ok(Formula { graph, value, .. }) = &mut self.trace.formula {
            *value = graph.record(|| crate::kernel::tangents(value, &seeds(0, count), count).concat());
        }
        self
    }

    /// By rows.
    pub fn dense_jacobian(&mut self, x: &[f64], rows: usize) -> Option<Vec<f64>> {
        let mut entries = vec![0.0; rows * x.len()];
        self.exact_jacobian(&[], x, &mut |row, col, slope| entries[row * x.len() + col] = slope)
            .then_some(entries)
    }

    /// Runs it in the interpreter.
    pub fn call(&mut self, given: &[f64], x: &[f64]) -> Result<Vec<f64>> {
        let mut numbers = given.iter().chain(x).map(|&number| Scalar::from(number));
        let args: Vec<Dynamic> =
            self.shapes.parameters.iter().filter_map(|form| form.build(&mut numbers).to_dynamic()).collect();
        let has_stepped = &self.closure.runtime.host.has_stepped;
        let result = if self.has_callers_rights {
            has_stepped.store(false, Ordering::Relaxed);
            let result = self.closure.invoke(args);
            // A simulation spends its time in the engine, so it loses nothing by being interpreted.
            self.has_warned |= has_stepped.swap(true, Ordering::Relaxed);
            result.and_then(|result| self.closure.numbers_of(&self.shapes.result, &result))
        } else {
            self.closure.evaluate(&self.shapes.result, args)
        };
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

    /// At the tip of `norm` or `abs` the rules lose the curvature of a smooth `norm(x) ** 2`. So where two
    /// points a hair away agree with each other and not with x, they are right.
    fn exact_hessian(&mut self, x: &[f64]) -> Option<Vec<f64>> {
        let Shapes { parameters, result } = &self.shapes;
        let make =
            || Self::new(self.closure.clone(), parameters.clone(), result.clone()).into_gradient(x.len());
        let gradient = self.gradient.get_or_insert_with(|| Box::new(make()));
        let [here, left, right] = [0.0, -1e-12, 1e-12].map(|hair| {
            let moved: Vec<f64> = x.iter().map(|x| x + hair * x.abs().max(1e-30)).collect();
            gradient.dense_jacobian(&moved, x.len())
        });
        let gap = |a: &[f64], b: &[f64]| largest(a.iter().zip(b).map(|(a, b)| a - b));
        let (here, beside) = (here?, left.zip(right));
        let is_tip = |(left, right): &(Vec<f64>, Vec<f64>)| {
            gap(left, &here) > 1e3 * gap(left, right) + 1e-3 * largest(left.iter().copied()) + 1e-20
        };
        Some(beside.filter(is_tip).map_or(here, |(left, _)| left))
    }

    fn is_exact(&self) -> bool {
        self.trace.may_run && self.trace.formula.is_ok()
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
