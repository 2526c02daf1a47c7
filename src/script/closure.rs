//! A script's closure, kept by a world as a function or a hook.

use std::ops::Deref;
use std::sync::Arc;

use rhai::{Dynamic, FnPtr, GlobalRuntimeState, NativeCallContext, Position, ScriptFuncDef};

use super::api::Args;
use super::builtins::Form;
use super::handles::{Handle, Note, WorldHandle};
use super::recipe::{self, Lineage};
use super::running::{self, Access, Home};
use super::runtime::{Runtime, locked};
use super::scoping::{self, Library};
use super::{convert, errors, lower};
use crate::error::{Error, Result};
use crate::source::Location;
use crate::text;
use crate::world::{
    Action, Body, Call, Function, HookId, Reading, Role, Signature, Stage, Trace, Value, Vec3, World,
};

#[derive(Clone)]
pub(super) struct Closure(Arc<Parts>);

pub(super) struct Parts {
    pub runtime: Arc<Runtime>,
    pub pointer: FnPtr,
    pub def: Arc<ScriptFuncDef>,
    /// The module that defines it, if the main script does not.
    pub owner: Option<Library>,
    /// The main script's imports and constants when it was handed over.
    state: GlobalRuntimeState,
    /// For each capture, where its shared variable lives; 0 for a plain value.
    pub addresses: Vec<usize>,
    pub lineage: Lineage,
    /// `None` for a hook.
    pub role: Option<Role>,
    /// Whether it takes the optional last parameter: the time, or a hook's world.
    pub takes_extra: bool,
}

impl Deref for Closure {
    type Target = Parts;
    fn deref(&self) -> &Parts {
        &self.0
    }
}

fn addresses(pointer: &FnPtr) -> Vec<usize> {
    let address = |capture: &Dynamic| {
        capture
            .is_shared()
            .then(|| capture.read_lock::<Dynamic>())
            .flatten()
            .map(|cell| std::ptr::from_ref(&*cell).addr())
    };
    pointer.iter_curry().map(|capture| address(capture).unwrap_or(0)).collect()
}

/// The parameters that a closure must take, and the one that it may.
fn parameters(role: Option<Role>) -> (&'static [&'static str], Option<&'static str>) {
    match role {
        Some(Role::Routine(signature)) => (signature.parameters, None),
        None | Some(Role::Rate | Role::Mass | Role::Condition) => (&[], Some("w")),
        Some(Role::Force | Role::Potential) => (&["p"], Some("t")),
        Some(Role::PairForce | Role::PairPotential) => (&["a", "b"], Some("t")),
        Some(Role::SpringLaw) => (&["length", "rate"], Some("t")),
        Some(Role::Torque) => (&["b"], Some("t")),
        Some(Role::Path | Role::Turn | Role::Constraint) => (&[], Some("t")),
        Some(Role::Wind) => (&["pos"], Some("t")),
    }
}

impl Closure {
    pub fn new(
        runtime: &Arc<Runtime>,
        pointer: FnPtr,
        role: Option<Role>,
        state: &GlobalRuntimeState,
        lineage: Option<Lineage>,
    ) -> Result<Self> {
        let (required, extra) = parameters(role);
        let least = pointer.curry().len() + required.len();
        let (name, main) = (pointer.fn_name(), scoping::outside(runtime, state));
        let find = |arity: usize| {
            let modules = locked(&runtime.modules);
            // A module may name one of its own functions with `Fn`.
            let caller = state.lib.first().and_then(|functions| modules.with_functions(functions));
            let owner = modules
                .owner_of(name, arity)
                .or(caller.filter(|_| scoping::find(state, name, arity).is_some()));
            let def = match &owner {
                Some(owner) => {
                    owner.environment.lib.iter().find_map(|all| all.get_script_fn(name, arity).cloned())
                }
                None => scoping::find(&main, name, arity),
            };
            Some((def?, owner, arity > least))
        };
        let Some((def, owner, takes_extra)) = find(least).or_else(|| extra.and_then(|_| find(least + 1)))
        else {
            let (what, plain) = (role.map_or("hook", Role::name), required.join(", "));
            let (counts, forms) = match extra {
                None => (text::count(required.len(), "parameter"), format!("`|{plain}| ..`")),
                Some(extra) => (
                    format!("{} or {}", required.len(), text::count(required.len() + 1, "parameter")),
                    format!("`|{plain}| ..` or `|{}| ..`", [required, &[extra]].concat().join(", ")),
                ),
            };
            return Err(Error::invalid(format!("the closure of a {what} takes {counts}"))
                .with_help(format!("write {forms}")));
        };
        let mut state = main;
        (state.level, state.num_operations, state.source) = (0, Default::default(), None);
        let addresses = addresses(&pointer);
        let lineage = lineage.unwrap_or_else(|| Lineage::of_new(&addresses));
        Ok(Self(Arc::new(Parts {
            runtime: runtime.clone(),
            pointer,
            def,
            owner,
            state,
            addresses,
            lineage,
            role,
            takes_extra,
        })))
    }

    /// Takes a closure that a script hands to a solver.
    pub fn lent(args: &Args, name: &str, value: Dynamic, signature: &'static Signature) -> Result<Self> {
        let (pointer, state) = (convert::closure(name, value)?, args.context.global_runtime_state());
        Self::new(&running::runtime()?, pointer, Some(Role::Routine(signature)), state, None)
    }

    /// Takes a closure that a script hands to a world.
    pub fn kept(args: &Args, name: &str, value: Dynamic, role: Option<Role>) -> Result<Arc<Self>> {
        const MOST_RECENT: usize = 8;
        let (runtime, pointer) = (running::runtime()?, convert::closure(name, value)?);
        warn_of_loop_captures(&runtime, &pointer, 4);
        let closure = Self::new(&runtime, pointer, role, args.context.global_runtime_state(), None)?;
        if role.is_none_or(|role| role.subjects() > 0) {
            return Ok(Arc::new(closure));
        }
        let mut recent = locked(&runtime.recent_closures);
        Ok(recent
            .iter()
            .filter_map(|known| known.upgrade())
            .find(|known| known.is_same(&closure))
            .unwrap_or_else(|| {
                let closure = Arc::new(closure);
                recent.truncate(MOST_RECENT);
                recent.insert(0, Arc::downgrade(&closure));
                closure
            }))
    }

    fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.def, &other.def)
            && self.role == other.role
            && self.addresses == other.addresses
            && !self.addresses.contains(&0)
    }

    /// What the main script's functions see.
    pub fn main_state(&self) -> GlobalRuntimeState {
        scoping::outside(&self.runtime, &self.state)
    }

    /// A capture, or its value where Rhai has the variable locked.
    pub fn capture(&self, index: usize) -> Dynamic {
        running::held_at(self.addresses[index]).unwrap_or_else(|| self.pointer.curry()[index].clone())
    }

    pub fn invoke(&self, args: impl IntoIterator<Item = Dynamic>) -> Result<Dynamic> {
        let inside = |owner: &Library| scoping::inside(&self.runtime.engine, &owner.functions, &self.state);
        let state = self.owner.as_ref().map_or_else(|| self.main_state(), inside);
        let context =
            NativeCallContext::new_with_all_fields(&self.runtime.engine, "", None, &state, Position::NONE);
        let mut all: smallvec::SmallVec<[Dynamic; 8]> =
            (0..self.addresses.len()).map(|index| self.capture(index)).chain(args).collect();
        let result = FnPtr::from(self.def.clone()).call_raw(&context, None, &mut all[..]);
        result
            .map(Dynamic::flatten)
            .map_err(|error| errors::from_rhai(&self.runtime, *error, None).at(self.place()))
    }

    pub fn place(&self) -> Option<Location> {
        self.runtime.locate_in(&self.def, self.def.body.start_position())
    }

    /// The same, where it may not change the world or draw random numbers.
    pub fn invoke_purely(&self, args: impl IntoIterator<Item = Dynamic>) -> Result<Dynamic> {
        running::for_solver(&self.runtime, self.role.expect("a function has a role"), || self.invoke(args))
    }

    /// The numbers that a solver's call returns, which must have this form.
    pub fn evaluate(&self, form: &Form, args: impl IntoIterator<Item = Dynamic>) -> Result<Vec<f64>> {
        self.numbers_of(form, &self.invoke_purely(args)?)
    }

    /// The numbers of a result that must have this form.
    pub fn numbers_of(&self, form: &Form, result: &Dynamic) -> Result<Vec<f64>> {
        form.numbers_of(result).ok_or_else(|| {
            let error = self.wrong_result(&form.describe(), result);
            match result.read_lock::<rhai::Array>().map(|items| items.len()) {
                Some(len) if matches!(form, Form::Array(items) if items.len() != len) => {
                    error.with_help("the result has the wrong length")
                }
                _ => error,
            }
        })
    }

    fn wrong_result(&self, expected: &str, result: &Dynamic) -> Error {
        let error =
            Error::invalid(format!("this closure must give {expected}, not {}", convert::describe(result)))
                .at(self.place());
        if result.is_bool() && matches!(self.role, Some(Role::Condition | Role::Routine(_))) {
            error.with_help("an event is where a number crosses zero: write `x - 1`, not `x > 1`")
        } else if result.is_unit() {
            error.with_help("end it with its value, and give every `if` an `else`")
        } else {
            error
        }
    }

    fn run_hook(&self, world: &mut World, hook: HookId, access: Access) -> Result<Dynamic> {
        running::lend(world, &self.runtime, access, Some((hook, self.clone())), |home| {
            self.invoke(self.takes_extra.then(|| Dynamic::from(WorldHandle::new(home, ()))))
        })
    }

    fn arguments(
        &self,
        role: Role,
        stage: &Stage,
        call: &Call,
        home: &Arc<Home>,
    ) -> smallvec::SmallVec<[Dynamic; 3]> {
        let body = |subject: usize| {
            let id = stage.world.model().bodies.ids()[call.rows[subject]];
            Dynamic::from(Handle {
                home: home.clone(),
                id,
                note: call.moved[subject].map_or(Note::None, Note::MovedTo),
            })
        };
        let mut args: smallvec::SmallVec<_> = (0..role.subjects()).map(body).collect();
        match role {
            Role::SpringLaw => args.extend([call.numbers.x.into(), call.numbers.y.into()]),
            Role::Wind => args.push(Dynamic::from(call.numbers)),
            _ => {}
        }
        args.extend(self.takes_extra.then(|| {
            if role.takes_world() { Dynamic::from(WorldHandle::new(home, ())) } else { stage.time.into() }
        }));
        args
    }
}

fn warn_of_loop_captures(runtime: &Runtime, pointer: &FnPtr, depth: usize) {
    let warning = runtime.find_in_scripts(|script| {
        Some(script.loop_captures.iter().find(|capture| capture.closure == pointer.fn_name())?.warning())
    });
    if let Some(warning) = warning {
        runtime.host.warn(warning);
    }
    for inner in pointer.iter_curry().filter_map(|capture| capture.read_lock::<FnPtr>()).filter(|_| depth > 0)
    {
        warn_of_loop_captures(runtime, &inner, depth - 1);
    }
}

impl Function for Closure {
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        let role = self.role.expect("a function has a role");
        let result = stage.with_view(|view| {
            running::lend(view, &self.runtime, Access::Function(role), None, |home| {
                self.invoke(self.arguments(role, stage, call, home))
            })
        })?;
        if role.gives_vector() {
            return convert::as_vector(&result).ok_or_else(|| self.wrong_result("a vector", &result));
        }
        convert::as_number(&result)
            .map(|x| Vec3::new(x, 0.0, 0.0))
            .ok_or_else(|| self.wrong_result("a number", &result))
    }

    fn trace(&self, world: &World, targets: &mut dyn Iterator<Item = &Body>) -> Option<Trace> {
        Some(lower::trace(
            self,
            self.role?,
            &lower::Shapes::of(self.role?),
            world,
            &targets.collect::<Vec<_>>(),
        ))
    }

    fn location(&self) -> Option<Location> {
        self.place()
    }

    fn recipe(&self) -> Option<Value> {
        recipe::write(self)
    }
}

impl Action for Closure {
    fn call(&self, world: &mut World, hook: HookId, may_write: bool) -> Result<()> {
        self.run_hook(world, hook, if may_write { Access::Hook } else { Access::Observer }).map(drop)
    }

    fn read(&self, world: &mut World, hook: HookId) -> Result<Reading> {
        let result = self.run_hook(world, hook, Access::Observer)?;
        let reading = convert::as_number(&result)
            .map(Reading::Number)
            .or_else(|| Some(Reading::Vector(convert::as_vector(&result)?.into())));
        reading.ok_or_else(|| self.wrong_result("a number or a vector", &result))
    }

    fn recipe(&self) -> Option<Value> {
        recipe::write(self)
    }
}
