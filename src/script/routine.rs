//! A script's closure as a solver's function: compiled where it can be, and else called.

use std::sync::atomic::Ordering;

use rhai::Dynamic;

use super::builtins::Form;
use super::closure::Closure;
use super::lower::{self, Shapes};
use super::running;
use super::tracking::{self, Differentiated};
use crate::curve::Expression;
use crate::error::Result;
use crate::kernel::{Bounds, Callable, Graph, Scalar, Series, Template, Truth, sparse_tangents};
use crate::model::{Formula, Function, Input, Role, Signature, Trace};
use crate::numerics::{Features, Variable, VectorFunction, largest};
use crate::platform::threads::locked;
use crate::sensitivity;
use crate::source::Location;
use crate::text;
use crate::world::World;

/// In this role a formula is only bounded and never run, so an integral within it may stand for its bounds.
pub(super) static ENCLOSURE: Signature = Signature { name: "function to bound", parameters: &[] };

pub(super) struct Routine {
    closure: Closure,
    shapes: Shapes,

    trace: Trace,
    value: Option<Callable>,
    slopes: Option<Slopes>,
    bounds: Option<Bounds>,
    series: Option<Series>,
    /// The same, made its own gradient.
    gradient: Option<Box<Self>>,
    has_warned: bool,
    has_callers_rights: bool,
}

struct Slopes {
    callable: Callable,
    /// The row and the column of each.
    places: Vec<(usize, usize)>,
    values: Vec<f64>,
}

#[cold]
fn callable(graph: &mut Graph, outputs: &[Scalar], fault: Truth, given: &[f64], x: &[f64]) -> Callable {
    let patience = if graph.record(Graph::recorded_len) < 5_000 { 2 } else { 500 };
    Callable::new(graph, outputs, fault, given.len()..given.len() + x.len(), patience)
}

#[inline(always)]
fn run(callable: &mut Callable, values: &mut [f64], given: &[f64], x: &[f64], out: &mut [f64]) -> bool {
    match given {
        &[time] => values[0] = time,
        _ => values[..given.len()].copy_from_slice(given),
    }
    callable.call(values, x, out)
}

/// Lends the running world; an empty one, while that is in the middle of a step.
pub(super) fn with_world<T>(mut read: impl FnMut(&World) -> T) -> T {
    running::current_world()
        .and_then(|slot| slot.with(|world| Ok(read(world))))
        .unwrap_or_else(|_| read(&World::new()))
}

/// What a formula reads of the world stands still while a solver runs. Says whether it has changed.
fn read_world(trace: &mut Trace, world: &World) -> bool {
    let (stage, inputs) = (world.stage(), trace.formula.iter().flat_map(|formula| &formula.inputs));
    let known = inputs.filter_map(|(slot, input)| Some((*slot, stage.read(input)?)));
    known.fold(false, |changed, (slot, value)| {
        (std::mem::replace(&mut trace.values[slot], value) != value) | changed
    })
}

fn trace_now(closure: &Closure, role: Role, shapes: &Shapes) -> Trace {
    with_world(|world| {
        let mut trace = lower::trace(closure, role, shapes, world, &[]);
        read_world(&mut trace, world);
        trace
    })
}

impl Routine {
    pub fn new(closure: Closure, parameters: Vec<Form>, result: Form) -> Self {
        let (role, shapes) =
            (closure.role.expect("a function has a role"), Shapes { parameters, result, element: None });
        let trace = trace_now(&closure, role, &shapes);
        Self {
            closure,
            shapes,
            has_warned: !trace.may_run,
            trace,
            value: None,
            slopes: None,
            bounds: None,
            series: None,
            gradient: None,
            has_callers_rights: false,
        }
    }

    /// Lends one, and keeps it for the next time: a scan of a parameter then traces its closure once.
    pub fn with_kept<T>(
        closure: Closure,
        parameters: Vec<Form>,
        result: Form,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let runtime = closure.runtime.clone();
        let kept = locked(&runtime.last_routine).take();
        let suits = |kept: &Self| {
            kept.closure.means_the_same(&closure)
                && kept.shapes.parameters == parameters
                && kept.shapes.result == result
        };
        let mut routine = match kept.filter(suits) {
            Some(mut kept) => {
                kept.refresh();
                kept
            }
            None => Self::new(closure, parameters, result),
        };
        let outcome = work(&mut routine);
        if routine.trace.formula.as_ref().is_ok_and(|formula| !formula.reads_constants) {
            *locked(&runtime.last_routine) = Some(routine);
        }
        outcome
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

    /// Its formula on tracked numbers.
    pub fn into_tracked(mut self) -> Result<sensitivity::Expression> {
        let role = self.closure.role.expect("a function has a role");
        let reads_world =
            self.trace.formula.iter().flat_map(|it| &it.inputs).any(|it| !matches!(it.1, Input::Number(_)));
        with_world(|world| match reads_world && world.is_tracked() {
            true => Err(sensitivity::unsupported(&format!(
                "{} that reads the motion of a world",
                role.with_article()
            ))
            .at(self.closure.place())),
            false => sensitivity::Expression::of_trace(&mut self.trace, role, &world.context()),
        })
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
    #[inline(never)]
    pub fn call(&mut self, given: &[f64], x: &[f64]) -> Result<Vec<f64>> {
        let mut numbers = given.iter().chain(x).map(|&number| Scalar::from(number));
        let args: Vec<Dynamic> =
            self.shapes.parameters.iter().filter_map(|form| form.build(&mut numbers).to_dynamic()).collect();
        let result = match self.has_callers_rights {
            true => self
                .noting_steps(|closure| closure.invoke(args))
                .and_then(|it| self.closure.numbers_of(&self.shapes.result, &it)),
            false => self.closure.evaluate(&self.shapes.result, args),
        };
        let role = self.closure.role.expect("a function has a role");
        let result = result.map_err(|error| match given {
            &[time] => error.in_context(|| format!("in the {}, at t = {}", role.name(), text::short(time))),
            _ => error,
        })?;
        self.warn_if_interpreted();
        Ok(result)
    }

    /// The same on tracked numbers: its values, and its Jacobian by rows or why that is not exact.
    pub fn call_tracked(&mut self, x: &[f64]) -> Result<(Vec<f64>, Result<Vec<f64>>)> {
        let form = self.shapes.parameters[0].clone();
        let Differentiated { result, slopes } =
            self.noting_steps(|closure| tracking::differentiate(closure, &form, x))?;
        let values = self.closure.numbers_of(&self.shapes.result, &result)?;
        self.warn_if_interpreted();
        Ok((values, slopes))
    }

    /// A simulation spends its time in the engine, so it loses nothing by being interpreted.
    fn noting_steps<T>(&mut self, call: impl FnOnce(&Closure) -> T) -> T {
        let has_stepped = &self.closure.runtime.host.has_stepped;
        has_stepped.store(false, Ordering::Relaxed);
        let result = call(&self.closure);
        self.has_warned |= has_stepped.swap(true, Ordering::Relaxed);
        result
    }

    fn warn_if_interpreted(&mut self) {
        if let (Err(reason), false) = (&self.trace.formula, std::mem::replace(&mut self.has_warned, true)) {
            self.closure
                .runtime
                .host
                .warn(self.closure.role.expect("a function has a role").interpreted(reason));
        }
    }
}

fn seeds(first: usize, count: usize) -> Vec<crate::kernel::Seed> {
    (0..count).map(|direction| (Scalar::input(first + direction), direction, Scalar::ONE)).collect()
}

impl VectorFunction for Routine {
    fn evaluate(&mut self, given: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        if let Trace { formula: Ok(Formula { graph, value, fault, .. }), values, may_run: true, .. } =
            &mut self.trace
            && let compiled = self.value.get_or_insert_with(|| callable(graph, value, *fault, given, x))
            && run(compiled, values, given, x, out)
        {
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
        let slopes = self.slopes.get_or_insert_with(|| {
            let rows =
                graph.record(|| sparse_tangents(value, &seeds(given.len(), x.len()))).into_iter().enumerate();
            let (places, slopes): (_, Vec<_>) = rows
                .flat_map(|(row, parts)| parts.into_iter().map(move |(column, slope)| ((row, column), slope)))
                .unzip();
            let callable = callable(graph, &slopes, *fault, given, x);
            Slopes { callable, places, values: vec![0.0; slopes.len()] }
        });
        let applies = run(&mut slopes.callable, values, given, x, &mut slopes.values);
        if applies {
            for (&(row, column), &slope) in slopes.places.iter().zip(&slopes.values) {
                visit(row, column, slope);
            }
        }
        applies
    }

    /// At the tip of `norm` or `abs` the rules lose the curvature of a smooth `norm(x) ** 2`. So where two
    /// points a hair away agree with each other and not with x, they are right.
    fn exact_hessian(&mut self, x: &[f64]) -> Option<Vec<f64>> {
        let Shapes { parameters, result, .. } = &self.shapes;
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

    fn copy_formula(&self, given: &[Scalar], x: &[Scalar]) -> Result<Vec<Scalar>> {
        let Formula { graph, value, .. } = self.trace.formula.as_ref().map_err(Clone::clone)?;
        let unknown = |slot: usize| given.get(slot).or_else(|| x.get(slot - given.len())).copied();
        Ok(Template::new(graph, value)
            .copy(|slot| unknown(slot).unwrap_or_else(|| self.trace.values[slot].into())))
    }

    fn bounds(&mut self) -> Option<(&mut Bounds, &[f64])> {
        let (Formula { graph, value, .. }, shapes) = (self.trace.formula.as_mut().ok()?, &self.shapes);
        let make = || {
            let arguments: usize = shapes.parameters.iter().map(Form::size).sum();
            Bounds::new(graph, value).with_variables(|slot| slot < arguments)
        };
        Some((self.bounds.get_or_insert_with(make), &self.trace.values))
    }

    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        Some(&mut self.series)
    }

    fn frozen(&self) -> Option<Box<dyn VectorFunction + Send>> {
        self.trace.formula.as_ref().ok().filter(|formula| formula.fault == Truth::FALSE)?;
        let (callable, values) = (self.value.clone()?, self.trace.values.clone());
        Some(Box::new(Frozen { callable, values, series: self.series.clone() }))
    }

    fn location(&self) -> Option<Location> {
        self.closure.location()
    }

    fn features(&mut self, variables: &[Variable]) -> Option<Features> {
        let enclose = || trace_now(&self.closure, Role::Routine(&ENCLOSURE), &self.shapes);
        let mut enclosing = self.trace.formula.is_err().then(enclose);
        let Trace { formula, values, .. } = enclosing.as_mut().unwrap_or(&mut self.trace);
        let Formula { graph, value, inputs, .. } = formula.as_mut().ok()?;
        let variable = |(slot, input): &(usize, Input)| match *input {
            Input::Number(index) => Some((*slot, variables.get(index).copied().unwrap_or(Variable::Inner))),
            _ => None,
        };
        Some(Features::new(graph, value, values, &inputs.iter().filter_map(variable).collect::<Vec<_>>()))
    }

    fn is_exact(&self) -> bool {
        self.trace.may_run && self.trace.formula.is_ok()
    }

    fn refresh(&mut self) -> bool {
        let trace = &mut self.trace;
        let news = with_world(|world| {
            Some(trace.captures.refresh(&world.context(), &mut trace.values)? | read_world(trace, world))
        });
        if news.is_none() {
            *self =
                Self::new(self.closure.clone(), self.shapes.parameters.clone(), self.shapes.result.clone());
        }
        self.series.take_if(|_| news != Some(false));
        news.unwrap_or(true) || self.trace.formula.is_err()
    }
}

/// A compiled routine without its closure.
struct Frozen {
    callable: Callable,
    values: Vec<f64>,
    series: Option<Series>,
}

impl VectorFunction for Frozen {
    fn evaluate(&mut self, given: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        run(&mut self.callable, &mut self.values, given, x, out);
        Ok(())
    }

    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        Some(&mut self.series)
    }
}
