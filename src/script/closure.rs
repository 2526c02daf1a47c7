//! A script's closure, kept by a world as a function or a hook.

use std::ops::Deref;
use std::sync::{Arc, Mutex, Weak};

use rhai::{Dynamic, FnPtr, GlobalRuntimeState, NativeCallContext, Position, ScriptFuncDef};

use super::api::Args;
use super::builtins::{Form, Math};
use super::handles::WorldHandle;
use super::placement::Placement;
use super::running::{self, Access, WorldSlot};
use super::runtime::Runtime;
use super::scoping::{self, Library};
use super::{bindings, convert, errors, handles, lower, parameters, tracking};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::model::{
    Body, Call, Context, ElementCall, ElementForm, Function, JointId, Role, Signature, Stage, Trace,
};
use crate::platform::threads::locked;
use crate::source::Location;
use crate::text;
use crate::world::{Action, Reading, World};

#[derive(Clone)]
pub(super) struct Closure(Arc<Parts>);

#[derive(Clone)]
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
    /// `None` for a hook that takes only the world.
    pub role: Option<Role>,
    /// How many optional parameters it takes: the time, or a hook's hit and world.
    pub extras: usize,
    /// That of an effort or a target which takes its joint.
    pub joint: Option<JointId>,
    /// The kernels of a probe or a frame hook.
    measure: Arc<Mutex<lower::Measure>>,
}

impl Deref for Closure {
    type Target = Parts;
    fn deref(&self) -> &Parts {
        &self.0
    }
}

fn addresses(pointer: &FnPtr) -> Vec<usize> {
    let address = |capture: &Dynamic| {
        let cell = capture.is_shared().then(|| capture.read_lock::<Dynamic>()).flatten();
        cell.map_or(0, |cell| std::ptr::from_ref(&*cell).addr())
    };
    pointer.iter_curry().map(address).collect()
}

impl Closure {
    pub fn new(
        runtime: &Arc<Runtime>,
        pointer: FnPtr,
        role: Option<Role>,
        state: &GlobalRuntimeState,
    ) -> Result<Self> {
        let (required, optional) = parameters::of(role);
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
            Some((def?, owner, arity - least))
        };
        let Some((def, owner, extras)) = (least..=least + optional.len()).find_map(find) else {
            let (what, all) = (role.map_or("hook", Role::name), [required, optional].concat());
            let fewer: String = (required.len()..all.len()).map(|count| format!("{count} or ")).collect();
            let forms: Vec<String> = (required.len()..=all.len())
                .map(|count| format!("`|{}| ..`", all[..count].join(", ")))
                .collect();
            let aside = if runtime.plugin.is_some() {
                "; this engine can't call a closure that one of its own modules returns"
            } else {
                ""
            };
            let most = text::count(all.len(), "parameter");
            return Err(Error::invalid(format!("the closure of a {what} takes {fewer}{most}"))
                .with_help(format!("write {}{aside}", forms.join(" or "))));
        };
        let mut state = main;
        (state.level, state.num_operations, state.source) = (0, Default::default(), None);
        let (runtime, addresses) = (runtime.clone(), addresses(&pointer));
        Ok(Self(Arc::new(Parts {
            runtime,
            pointer,
            def,
            owner,
            state,
            addresses,
            role,
            extras,
            joint: None,
            measure: Arc::default(),
        })))
    }

    /// Takes a closure that a script hands to a solver.
    pub fn for_solver(
        args: &Args,
        name: &str,
        value: Dynamic,
        signature: &'static Signature,
    ) -> Result<Self> {
        let (pointer, state) = (convert::closure(name, value)?, args.context.global_runtime_state());
        Self::new(&running::runtime()?, pointer, Some(Role::Routine(signature)), state)
    }

    /// Takes a closure that a script hands to a world.
    pub fn kept(args: &Args, name: &str, value: Dynamic, role: Option<Role>) -> Result<Arc<Self>> {
        let (runtime, pointer) = (running::runtime()?, convert::closure(name, value)?);
        let closure = Self::new(&runtime, pointer, role, args.context.global_runtime_state())?;
        closure.check_parameters().map(|()| closure.shared())
    }

    /// One law on many springs is one function.
    pub fn shared(self) -> Arc<Self> {
        const MAX_RECENT: usize = 8;
        if self.role.is_none_or(|role| {
            role.subjects() > 0 || matches!(role, Role::Collision | Role::Touch | Role::Element)
        }) {
            return Arc::new(self);
        }
        let runtime = self.runtime.clone();
        let mut recent = locked(&runtime.recent_closures);
        if let Some(same) = recent.iter().filter_map(Weak::upgrade).find(|known| known.is_same(&self)) {
            return same;
        }
        let closure = Arc::new(self);
        recent.truncate(MAX_RECENT);
        recent.insert(0, Arc::downgrade(&closure));
        closure
    }

    fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.def, &other.def)
            && (self.role, self.joint) == (other.role, other.joint)
            && self.addresses == other.addresses
            && !self.addresses.contains(&0)
    }

    /// Also its imports are the same.
    pub fn means_the_same(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other]
            .map(|it| it.state.scan_imports_raw().map(|(name, module)| (name, Arc::as_ptr(module))));
        self.is_same(other) && mine.eq(theirs)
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
        let mut all: smallvec::SmallVec<[Dynamic; 8]> =
            (0..self.addresses.len()).map(|index| self.capture(index)).chain(args).collect();
        let given = all.iter().skip(self.addresses.len()).take(8);
        let numbers = given.enumerate().fold(0u8, |bits, (at, arg)| bits | u8::from(arg.is_float()) << at);
        let result = self.runtime.with_engine(self.owner.is_none(), |engine| {
            let context = NativeCallContext::new_with_all_fields(engine, "", None, &state, Position::NONE);
            FnPtr::from(self.def.clone()).call_raw(&context, None, &mut all[..])
        })?;
        result.map(Dynamic::flatten).map_err(|error| {
            let error = errors::from_rhai(&self.runtime, *error, None).at(self.place());
            self.blame_parameter(error, |at| at < 8 && numbers >> at & 1 == 1)
        })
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

    pub fn wrong_result(&self, expected: &str, result: &Dynamic) -> Error {
        let error =
            Error::invalid(format!("this closure must give {expected}, not {}", convert::describe(result)))
                .at(self.place());
        if result.is_bool() && self.role.is_some_and(|role| role.name() == Role::Condition.name()) {
            error.with_help("an event is where a number crosses zero: write `x - 1`, not `x > 1`")
        } else if result.is_bool() && self.role == Some(Role::Constraint) {
            error.with_help("give what is to be 0, or not below 0: write `x - 1`, not `x == 1` or `x >= 1`")
        } else if result.is_unit() {
            error.with_help("end it with its value, and give every `if` an `else`")
        } else {
            error
        }
    }

    fn run_hook(&self, world: &mut World, access: Access) -> Result<Dynamic> {
        let hit = world.hit().filter(|_| self.role == Some(Role::Collision));
        let touch = world.touch().filter(|_| self.role == Some(Role::Touch)).map(bindings::describe_touch);
        let tracked = if hit.is_some() { world.tracked_hit() } else { Default::default() };
        running::with_world(world, &self.runtime, access, |slot| {
            let mut hit = hit.map(bindings::describe_hit).or(touch).map(|it| convert::to_dynamic(it, slot));
            hit.iter_mut().for_each(|hit| tracking::attach(hit, &tracked));
            self.invoke(hit.into_iter().chain([Dynamic::from(WorldHandle::new(slot, ()))]).take(self.extras))
        })
    }

    /// Lends its kernels, if it has any as a probe or a frame hook. Those carry no derivatives.
    fn with_measure<T>(
        &self,
        role: Role,
        world: &World,
        work: impl FnOnce(&mut lower::Measure) -> T,
    ) -> Option<T> {
        if self.runtime.options.interpret || crate::kernel::tracking::epoch() != 0 {
            return None;
        }
        let mut measure = std::mem::take(&mut *locked(&self.measure));
        let result = measure.refresh(self, role, world).then(|| work(&mut measure));
        *locked(&self.measure) = measure;
        result
    }

    /// `None` if the interpreter must run it.
    fn measure(&self, role: Role, world: &mut World) -> Result<Option<Vec<f64>>> {
        world.apply_removals();
        self.with_measure(role, world, |it| it.read(world)).unwrap_or(Ok(None))
    }

    fn run_function(&self, stage: &Stage, call: &Call) -> Result<Dynamic> {
        let role = self.role.expect("a function has a role");
        stage.with_view(|view| {
            running::with_world(view, &self.runtime, Access::Function(role), |slot| {
                self.invoke(self.arguments(role, stage, call, slot))
            })
        })
    }

    fn arguments(
        &self,
        role: Role,
        stage: &Stage,
        call: &Call,
        slot: &Arc<WorldSlot>,
    ) -> smallvec::SmallVec<[Dynamic; 3]> {
        let body = |subject: usize| {
            let body = stage.cx.bodies.ids()[call.rows[subject]];
            let (local, moved, turned) = (call.points[subject], call.moved[subject], call.turned[subject]);
            Placement { body, local, moved, turned }.to_dynamic(slot)
        };
        let mut args: smallvec::SmallVec<_> = (0..role.subjects()).map(body).collect();
        match role {
            Role::SpringLaw => args.extend([call.numbers.x.into(), call.numbers.y.into()]),
            Role::Pressure | Role::WallSum | Role::WallDrag => args.push(call.numbers.x.into()),
            Role::Wind => args.push(Dynamic::from(call.numbers)),
            _ => {}
        }
        args.extend((self.extras > 0).then(|| {
            if role.takes_world() { Dynamic::from(WorldHandle::new(slot, ())) } else { stage.time.into() }
        }));
        args.extend(self.joint.map(|id| handles::to_dynamic(slot, id.into())));
        args
    }
}

impl Function for Closure {
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        let result = self.run_function(stage, call)?;
        if self.role == Some(Role::Torque) && convert::as_number(&result).is_some() {
            return convert::axial("torque", &result, stage.cx.settings.planar);
        }
        if self.role == Some(Role::VectorPairSum) && convert::as_number(&result) == Some(0.0) {
            return Ok(Vec3::zeros());
        }
        if self.role.is_some_and(Role::gives_vector) {
            return convert::as_vector(&result).ok_or_else(|| self.wrong_result("a vector", &result));
        }
        let number = convert::as_number(&result).ok_or_else(|| self.wrong_result("a number", &result))?;
        Ok(Vec3::new(number, 0.0, 0.0))
    }

    fn call_for_numbers(&self, stage: &Stage) -> Result<Vec<f64>> {
        match self.role {
            Some(Role::Turn) => {
                let result = self.run_function(stage, &Call::default())?;
                convert::rotation_parts("rot", &result, stage.cx.settings.planar).map(Vec::from)
            }
            Some(Role::Constraint) => {
                let result = self.run_function(stage, &Call::default())?;
                let form = Math::from_dynamic(&result).as_ref().and_then(Form::of);
                let numbers = form.and_then(|form| form.numbers_of(&result));
                numbers.ok_or_else(|| self.wrong_result("a number, an array or a vector", &result))
            }
            _ => Function::call(self, stage, &Call::default()).map(|vector| vector.as_slice().into()),
        }
    }

    fn call_element(&self, stage: &Stage, element: &ElementCall) -> Result<f64> {
        let argument = |slot: &Arc<WorldSlot>| {
            let body = |&(row, pos, rot): &(usize, Vec3, Quat)| {
                Placement {
                    body: stage.cx.bodies.ids()[row],
                    local: None,
                    moved: Some(pos),
                    turned: Some(rot),
                }
                .to_dynamic(slot)
            };
            let values =
                element.values().into_iter().map(|(key, it)| (key.into(), convert::to_dynamic(it, slot)));
            Dynamic::from_map(
                values.chain([("bodies".into(), element.bodies.iter().map(body).collect())]).collect(),
            )
        };
        let result = stage.with_view(|view| {
            running::with_world(view, &self.runtime, Access::Function(Role::Element), |slot| {
                self.invoke([argument(slot), stage.time.into()].into_iter().take(1 + self.extras))
            })
        })?;
        convert::as_number(&result).ok_or_else(|| self.wrong_result("a number", &result))
    }

    fn trace(
        &self,
        cx: &Context,
        targets: &mut dyn Iterator<Item = &Body>,
        form: Option<&Arc<ElementForm>>,
    ) -> Option<Trace> {
        let (role, targets) = (self.role?, targets.collect::<Vec<_>>());
        Some(lower::trace(
            self,
            role,
            &lower::Shapes { element: form.cloned(), ..lower::Shapes::of(role) },
            World::of(cx),
            &targets,
        ))
    }

    fn for_joint(&self, joint: JointId) -> Option<Arc<dyn Function>> {
        let takes_it = matches!(self.role, Some(Role::Effort | Role::Target))
            && self.extras == 2
            && self.joint != Some(joint);
        takes_it.then(|| Arc::new(Self(Arc::new(Parts { joint: Some(joint), ..Parts::clone(self) }))) as _)
    }

    fn is_tracked(&self) -> bool {
        (0..self.addresses.len()).any(|index| tracking::holds_tracked(&self.capture(index), false))
    }

    fn location(&self) -> Option<Location> {
        self.place()
    }

    fn source(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }
}

impl Action for Closure {
    fn call(&self, world: &mut World, may_write: bool) -> Result<()> {
        if !may_write && self.measure(Role::FrameHook, world)?.is_some() {
            return Ok(());
        }
        self.run_hook(world, if may_write { Access::Hook } else { Access::ReadOnly }).map(drop)
    }

    fn read(&self, world: &mut World) -> Result<Reading> {
        match self.measure(Role::Probe, world)?.as_deref() {
            Some(&[number]) => return Ok(Reading::Number(number)),
            Some(&[x, y, z]) => return Ok(Reading::Vector([x, y, z])),
            _ => {}
        }
        let result = self.run_hook(world, Access::ReadOnly)?;
        tracking::keep_reading(world, &result);
        let vector = || convert::as_vector(&result).map(Reading::from);
        let reading = convert::as_number(&result).map(Reading::Number).or_else(vector);
        reading.ok_or_else(|| self.wrong_result("a number or a vector", &result))
    }

    fn is_compiled(&self, role: Role, world: &World) -> bool {
        self.with_measure(role, world, |_| ()).is_some()
    }

    fn source(&self) -> Option<&dyn std::any::Any> {
        Some(self)
    }
}
