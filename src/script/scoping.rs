//! Makes every function and closure see the file that it was written in.
//!
//! Rhai looks a name up among the functions of all callers. So a script's own `fn clamp` would
//! replace the built-in inside a module, and a module's closure is not found outside it. Here each
//! call across files starts from a fresh state, whose tag keeps the main script's for the way back.

use std::any::TypeId;
use std::sync::{Arc, Weak};

use rhai::{
    AST, Dynamic, EncapsulatedEnviron, Engine, EvalContext, FnAccess, FnPtr, FuncRegistration,
    GlobalRuntimeState, Module, NativeCallContext, Position, RhaiFunc, ScriptFuncDef,
};

use super::api::API;
use super::errors::RhaiResult;
use super::plugin::Plugin;
use super::runtime::Runtime;
use super::{internals, running};
use crate::platform::threads::locked;

/// A module that has functions.
#[derive(Clone)]
pub(super) struct Library {
    /// Its public functions and its closures.
    pub functions: Arc<Module>,
    pub environment: Arc<EncapsulatedEnviron>,
    /// What scripts import.
    pub front: Arc<Module>,
}

impl Library {
    pub fn new(engine: &Engine, functions: &Arc<Module>, plugin: Option<&Weak<Plugin>>) -> Option<Self> {
        // Rhai hands out a module's environment only along with one of its functions.
        let (.., name, arity, _) = functions.iter_script_fn_info().next()?;
        let mut state = engine.new_global_runtime_state();
        state.push_import("m", functions.clone());
        let found = state.get_qualified_fn(internals::qualified_hash(name, arity), false)?.0;
        let RhaiFunc::Script { env: Some(environment), .. } = &*found else { return None };
        let front = front_of(functions, plugin).into();
        Some(Self { functions: functions.clone(), environment: environment.clone(), front })
    }
}

/// The same module, with each function behind a native one that leaves the caller's state behind.
fn front_of(functions: &Arc<Module>, plugin: Option<&Weak<Plugin>>) -> Module {
    let mut front = Module::new();
    functions.iter_var().for_each(|(name, value)| _ = front.set_var(name, value.clone()));
    functions.iter_sub_modules().for_each(|(name, module)| _ = front.set_sub_module(name, module.clone()));
    for (.., name, arity, def) in functions.iter_script_fn_info().filter(|info| !is_closure(info.2)) {
        if let (false, Some(pointer)) = (front.contains_var(name), pointer_to(name, functions)) {
            front.set_var(name, pointer);
        }
        let (functions, def, plugin) = (functions.clone(), def.clone(), plugin.cloned());
        let func = Arc::new(move |context: Option<NativeCallContext>, args: &mut [&mut Dynamic]| {
            let context = context.expect("registered with a context");
            let run = |engine: &Engine| {
                let state = inside(engine, &functions, context.global_runtime_state());
                call(engine, &state, &def, None, args, context.call_position())
            };
            match plugin.as_ref().and_then(Weak::upgrade) {
                Some(plugin) => plugin.enter(context.engine(), || run(&plugin.runtime.engine)),
                None => run(context.engine()),
            }
        });
        let function = RhaiFunc::Pure { func, has_context: true, is_pure: true, is_volatile: true };
        let types = vec![TypeId::of::<Dynamic>(); arity];
        FuncRegistration::new(name).set_into_module_raw(&mut front, types, function);
    }
    front.build_index();
    front
}

/// A function that is passed by name travels as a closure of its file. `file` is `None` for the main script.
pub(super) fn closure_name(function: &str, file: Option<&str>) -> String {
    format!("anon${function}${}", file.unwrap_or_default())
}

/// Defines each named function once more, under its [`closure_name`].
pub(super) fn add_closure_twins(ast: &mut AST, file: Option<&str>) {
    let mut twins = Module::new();
    for def in ast.iter_fn_def().filter(|def| !is_closure(&def.name) && def.this_type.is_none()) {
        twins.set_script_fn(ScriptFuncDef {
            name: closure_name(&def.name, file).into(),
            access: FnAccess::Public,
            ..ScriptFuncDef::clone(def)
        });
    }
    ast.combine(AST::new([], twins));
}

/// The value of a function's name, among the functions of one file.
pub(super) fn pointer_to(function: &str, functions: &Module) -> Option<FnPtr> {
    let name = closure_name(function, functions.id());
    functions.iter_script_fn_info().find(|info| info.2 == name).map(|info| info.4.clone().into())
}

pub(super) fn is_closure(name: &str) -> bool {
    name.starts_with("anon$")
}

fn main_state(state: &GlobalRuntimeState) -> Arc<GlobalRuntimeState> {
    let main = state.tag.read_lock::<Arc<GlobalRuntimeState>>();
    main.map_or_else(|| Arc::new(state.clone()), |main| main.clone())
}

/// The state in which `caller` runs a function of this module.
pub(super) fn inside(
    engine: &Engine,
    functions: &Arc<Module>,
    caller: &GlobalRuntimeState,
) -> GlobalRuntimeState {
    let mut state = engine.new_global_runtime_state();
    state.lib.push(functions.clone());
    (state.tag, state.level) = (Dynamic::from(main_state(caller)), caller.level);
    state
}

/// The state in which `caller` runs a function of the main script. In the REPL, it has the latest functions.
pub(super) fn outside(runtime: &Runtime, caller: &GlobalRuntimeState) -> GlobalRuntimeState {
    let mut state = Arc::unwrap_or_clone(main_state(caller));
    for functions in state.lib.iter_mut().filter(|it| it.id().is_none() && runtime.plugin.is_none()) {
        *functions = runtime.functions();
    }
    state.level = caller.level;
    state
}

pub(super) fn find(state: &GlobalRuntimeState, name: &str, arity: usize) -> Option<Arc<ScriptFuncDef>> {
    state.lib.iter().rev().find_map(|functions| functions.get_script_fn(name, arity).cloned())
}

fn call(
    engine: &Engine,
    state: &GlobalRuntimeState,
    def: &Arc<ScriptFuncDef>,
    this: Option<&mut Dynamic>,
    args: &[&mut Dynamic],
    position: Position,
) -> RhaiResult<Dynamic> {
    let context = NativeCallContext::new_with_all_fields(engine, &def.name, None, state, position);
    let args: Vec<_> = args.iter().map(|arg| (**arg).clone()).collect();
    FnPtr::from(def.clone()).call_raw(&context, this, args)
}

/// Runs a closure from another file, or a function that the main script has named to a module with `Fn`.
pub(super) fn call_foreign(
    name: &str,
    args: &mut [&mut Dynamic],
    has_this: bool,
    context: EvalContext,
) -> RhaiResult<Option<Dynamic>> {
    let caller = context.global_runtime_state();
    // Rhai asks after any failure of a native function too.
    let may_be_foreign = is_closure(name)
        || (caller.tag.is::<Arc<GlobalRuntimeState>>() && API.functions_named(name).next().is_none());
    let (true, Ok(runtime)) = (may_be_foreign, running::runtime()) else { return Ok(None) };
    let (this, args) = args.split_at_mut(usize::from(has_this).min(args.len()));
    let owner = locked(&runtime.modules).owner_of(name, args.len());
    let state = owner
        .as_ref()
        .map_or_else(|| outside(&runtime, caller), |owner| inside(&runtime.engine, &owner.functions, caller));
    let Some(def) = find(&state, name, args.len()) else { return Ok(None) };
    let this = this.first_mut().map(|this| &mut **this);
    let result =
        runtime.with_engine(owner.is_none(), |engine| call(engine, &state, &def, this, args, Position::NONE));
    result.map_err(super::errors::to_rhai)?.map(Some)
}
