//! Turns a closure into a formula, by partial evaluation of its syntax tree.
//!
//! What is known now (constants, loop bounds, which function is called) is worked out now. What
//! depends on the state becomes nodes of a graph: calls are inlined, loops unrolled, and both sides
//! of a branch are evaluated and joined by selects. Anything else is declined, with a reason, and
//! the interpreter runs the closure. Where the interpreter would throw for some states only, the
//! formula has a fault condition, and those states are handed to the interpreter too.

mod arrays;
mod calls;
mod captured_values;
mod captures;
mod chains;
mod derivatives;
mod expressions;
mod flow;
mod integers;
mod measure;
mod natives;
mod rays;
mod reductions;
mod rigid;
mod statements;
mod stock;
mod sums;
mod switch;
#[cfg(test)]
mod tests;
mod value;
mod worlds;

use std::sync::Arc;

use rhai::{ImmutableString, Position, ScriptFuncDef, Stmt};
use rustc_hash::FxHashMap;

use super::builtins::{Form, Math};
use super::closure::Closure;
use super::plugin::HostFunction;
use super::running;
use crate::error::{Error, Result};
use crate::kernel::{Graph, Scalar, Truth};
use crate::model::{Body, ElementForm, Formula, Input, Role, Trace};
use crate::world::World;
use calls::Environment;
use captures::{CaptureTracker, CapturedValue, Path, Root};
use flow::Exit;
use integers::MaybeFloats;
pub(super) use measure::Measure;
use reductions::{Domain, Pass};
use value::{Binding, Val, Variable};

/// The engine owns the loops over bodies and pairs, so a formula beyond this is a misuse.
const MAX_NODES: usize = 40_000;
/// Steps of evaluation, which bounds the time spent on loops that only compute constants.
const FUEL: usize = 3_000_000;

/// Why evaluation did not give a value.
enum Stop {
    /// This path has gone elsewhere, by `return`, `break`, `continue` or `throw`.
    Left,
    Declined(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Declined(error)
    }
}

type Flow<T> = Result<T, Stop>;

fn decline<T>(reason: impl Into<String>) -> Flow<T> {
    Err(Stop::Declined(Error::invalid(reason)))
}

/// One call of a script function.
#[derive(Default)]
struct Frame {
    def: Option<Arc<ScriptFuncDef>>,
    variables: Vec<(ImmutableString, Variable)>,
    this: Option<Variable>,
    returns: Vec<Exit>,
    /// For each open loop, its breaks and its continues.
    loops: Vec<[Vec<Exit>; 2]>,
}

struct Lowerer<'a> {
    closure: &'a Closure,
    role: Role,
    shapes: &'a Shapes,
    world: &'a World,
    targets: &'a [&'a Body],
    tracker: CaptureTracker,
    /// What has been read of captured variables, and of the world.
    captured_values: FxHashMap<(Path, bool), CapturedValue>,
    named_roots: FxHashMap<String, usize>,
    named_inputs: FxHashMap<String, Scalar>,
    inputs: Vec<(usize, Input)>,
    looks_at_bodies: bool,
    reads_constants: bool,
    environment: Environment,
    host_functions: FxHashMap<String, Vec<HostFunction>>,
    has_stock_functions: bool,
    bodies: FxHashMap<usize, Arc<[Stmt]>>,
    frame: Frame,
    depth: usize,
    /// The values of all live variables.
    slots: Vec<Val>,
    /// A closure may still refer to any slot below this one.
    pinned: usize,
    /// The captured variables whose methods are running. Rhai lets no closure use them meanwhile.
    locked: Vec<usize>,
    /// The condition under which the present code runs.
    path: Truth,
    fault: Truth,
    maybe_floats: MaybeFloats,
    fuel: usize,
    /// The loops over many bodies so far, and that which the present code is in.
    passes: Vec<Pass>,
    domain: Option<Domain>,
}

/// The numbers that a closure takes, after its bodies, and those that it gives.
pub(super) struct Shapes {
    pub parameters: Vec<Form>,
    pub result: Form,
    /// That of the element which it takes.
    pub element: Option<Arc<ElementForm>>,
}

impl Shapes {
    pub fn of(role: Role) -> Self {
        let parameters = match role {
            Role::SpringLaw => vec![Form::Number; 2],
            Role::Wind => vec![Form::Vector],
            Role::Pressure | Role::WallSum | Role::WallDrag => vec![Form::Number],
            _ => Vec::new(),
        };
        Self {
            parameters,
            result: if role.gives_vector() { Form::Vector } else { Form::Number },
            element: None,
        }
    }
}

/// The numbers of the parameters take the first slots, in order.
pub(super) fn trace(
    closure: &Closure,
    role: Role,
    shapes: &Shapes,
    world: &World,
    targets: &[&Body],
) -> Trace {
    let attempt = |guards_floats: bool| {
        let (formula, (captures, values), _) = attempt(closure, role, shapes, world, targets, guards_floats);
        Trace { formula, values, captures: Box::new(captures), may_run: !closure.runtime.options.interpret }
    };
    let first = attempt(false);
    if first.formula.is_ok() || first.values.is_empty() {
        return first;
    }
    // A loop's bound may come from a captured float, as in `0..round(length / dx)`.
    let second = attempt(true);
    if second.formula.is_ok() { second } else { first }
}

fn attempt(
    closure: &Closure,
    role: Role,
    shapes: &Shapes,
    world: &World,
    targets: &[&Body],
    guards_floats: bool,
) -> (Result<Formula>, (CaptureTracker, Vec<f64>), Vec<Pass>) {
    let mut lowerer = Lowerer {
        closure,
        role,
        shapes,
        world,
        targets,
        tracker: CaptureTracker::new(closure, guards_floats),
        captured_values: FxHashMap::default(),
        named_roots: FxHashMap::default(),
        named_inputs: FxHashMap::default(),
        inputs: Vec::new(),
        looks_at_bodies: false,
        reads_constants: false,
        environment: Environment::of(closure),
        host_functions: closure.runtime.host_functions(),
        has_stock_functions: closure.runtime.has_stock_functions(),
        bodies: FxHashMap::default(),
        frame: Frame::default(),
        depth: 0,
        slots: Vec::new(),
        pinned: 0,
        locked: Vec::new(),
        path: Truth::TRUE,
        fault: Truth::FALSE,
        maybe_floats: MaybeFloats::default(),
        fuel: FUEL,
        passes: Vec::new(),
        domain: None,
    };
    let mut graph = Graph::default();
    let value = running::without_world(world, &closure.runtime, role, || {
        graph.record(|| lowerer.result()).map_err(|stop| match stop {
            Stop::Declined(reason) => reason.at(closure.place()),
            Stop::Left => Error::invalid("it always throws").at(closure.place()),
        })
    });
    let Lowerer { fault, inputs, looks_at_bodies, reads_constants, tracker, passes, .. } = lowerer;
    // A trace that was cut short says nothing of the closure.
    let captures = tracker.finish(value.as_ref().is_err_and(Error::is_fatal));
    let formula =
        value.map(|value| Formula { graph, value, fault, inputs, looks_at_bodies, reads_constants });
    (formula, captures, passes)
}

impl Lowerer<'_> {
    fn result(&mut self) -> Flow<Vec<Scalar>> {
        let closure = self.closure;
        let capture = |index| Binding::Outside(Path::of(self.tracker.add_root(Root::Capture(index))));
        let mut bindings: Vec<Binding> = (0..closure.addresses.len()).map(capture).collect();
        bindings.extend(self.arguments().into_iter().map(Binding::Value));
        // The REPL may have defined the function again.
        let latest = self.environment.function(&closure.def.name, closure.def.params.len());
        let result = self.call_function(latest.as_ref().unwrap_or(&closure.def), bindings, None)?;

        if self.role == Role::FrameHook {
            return Ok(Vec::new());
        }
        let result = self.for_each_kind(result, &mut |this, result| {
            let numbers = this.math(&result)?.map(|math| this.numbers_of(&math)).transpose()?.flatten();
            let wanted = match this.role {
                Role::Turn => "a rotation".into(),
                _ => this.shapes.result.describe(),
            };
            let Some(numbers) = numbers else { return decline(format!("it does not give {wanted}")) };
            Ok(Math::floats(numbers).into())
        })?;
        Ok(self.numeric(&result)?.numbers()?)
    }

    /// `None` if the role can't take such a result.
    fn numbers_of(&mut self, result: &Math) -> Flow<Option<Vec<Scalar>>> {
        let form = match self.role {
            Role::Turn => return Ok(self.quaternion(result)?.map(Vec::from)),
            Role::Torque if result.as_number().is_some() => {
                return Ok(self.about_z(result)?.map(|z| vec![Scalar::ZERO, Scalar::ZERO, z]));
            }
            Role::VectorPairSum if result.as_number().and_then(Scalar::constant) == Some(0.0) => {
                return Ok(Some(vec![Scalar::ZERO; 3]));
            }
            Role::Probe if result.as_number().is_none() => Some(Form::Vector),
            Role::Constraint => Form::of(result),
            _ => Some(self.shapes.result.clone()),
        };
        let mut numbers = Vec::new();
        Ok(form.and_then(|form| form.flatten(result, &mut numbers)).map(|()| numbers))
    }

    fn arguments(&mut self) -> Vec<Val> {
        let (shapes, mut args) =
            (self.shapes, (0..self.role.subjects()).map(Val::Subject).collect::<Vec<_>>());
        let mut numbers = (0..).map(|index| self.new_input(Input::Number(index)));
        args.extend(shapes.parameters.iter().map(|form| Val::from(form.build(&mut numbers))));
        args.extend(shapes.element.as_ref().map(|form| Val::element(form, &mut numbers)));
        if self.closure.extras > 0 {
            args.push(if self.role.takes_world() { Val::World } else { Val::float(self.time()) });
        }
        args.extend(self.closure.joint.map(|id| Val::Part(id.into())));
        args
    }

    fn new_input(&mut self, input: Input) -> Scalar {
        let slot = self.tracker.add_slot();
        self.inputs.push((slot, input));
        Scalar::input(slot)
    }

    /// The input that the world supplies under this name.
    fn input(&mut self, name: String, input: Input) -> Scalar {
        let known = self.named_inputs.get(&name).copied().unwrap_or_else(|| self.new_input(input));
        *self.named_inputs.entry(name).or_insert(known)
    }

    fn time(&mut self) -> Scalar {
        self.input("time".into(), Input::Time)
    }

    fn spend(&mut self, amount: usize) -> Flow<()> {
        crate::platform::budget::spend(amount.min(1000))?;
        self.fuel = self.fuel.saturating_sub(amount);
        if self.fuel == 0 || Graph::recorded_len() > MAX_NODES {
            let error = Error::invalid("it is too long once its loops are unrolled");
            let help = "let the engine loop over the bodies, with `pair_force` or `pair_potential`";
            return Err(if let Role::Routine(_) = self.role { error } else { error.with_help(help) }.into());
        }
        Ok(())
    }

    /// Gives a reason for declining its place, unless it has one.
    fn at<T>(&self, position: Position, flow: Flow<T>) -> Flow<T> {
        flow.map_err(|stop| match (stop, &self.frame.def) {
            (Stop::Declined(reason), Some(def)) if reason.location().is_none() => {
                reason.at(self.closure.runtime.locate_in(def, position)).into()
            }
            (stop, _) => stop,
        })
    }
}
