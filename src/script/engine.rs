//! Sets up a Rhai engine with our dialect.

use std::f64::consts::{PI, TAU};
use std::sync::atomic::Ordering;

use rhai::{Dynamic, Engine, EvalContext, OptimizationLevel};

use super::api::API;
use super::captures::UnsharedNames;
use super::curves::ScriptCurve;
use super::handles::{Note, WorldHandle};
use super::modules::Resolver;
use super::running::{self, Access};
use super::runtime::Options;
use super::scene::Message;

pub(super) const CONSTANTS: [(&str, f64); 3] = [("PI", PI), ("TAU", TAU), ("INF", f64::INFINITY)];

// Rhai's defaults differ between debug and release builds.
const MOST_CALL_LEVELS: usize = 200;
const MOST_EXPRESSION_DEPTH: usize = 256;

/// A hook gets this many operations to finish in after Ctrl-C, so that it is not left half done.
const HOOK_GRACE: u64 = 1_000_000;

pub(super) fn build(options: &Options, unshared: UnsharedNames) -> Engine {
    let mut engine = Engine::new();
    engine
        .register_global_module(API.module.clone())
        // Fast operators bypass ours, and the optimiser rewrites by stock Rhai's rules.
        .set_fast_operators(false)
        .set_optimization_level(OptimizationLevel::None)
        .set_fail_on_invalid_map_property(true)
        // Naming many bodies makes the table of interned strings cost more than it saves.
        .set_max_strings_interned(0)
        .set_max_call_levels(MOST_CALL_LEVELS)
        .set_max_expr_depths(MOST_EXPRESSION_DEPTH, MOST_EXPRESSION_DEPTH)
        .set_module_resolver(Resolver);

    let (print, debug, interrupt) =
        (options.on_message.clone(), options.on_message.clone(), options.interrupt.clone());
    engine.on_print(move |text| print(Message::Print(text.into())));
    engine.on_debug(move |text, _, _| debug(Message::Print(text.into())));
    engine.on_progress(move |operations| {
        let may_stop = || running::access() != Access::Hook || operations > HOOK_GRACE;
        (interrupt.load(Ordering::Relaxed) && may_stop()).then_some(Dynamic::UNIT)
    });
    #[allow(deprecated, reason = "Rhai marks its volatile interfaces so; its version is pinned")]
    engine
        .on_var(move |name, index, context| Ok(resolve_variable(name, index > 0, &context, &unshared)))
        .on_missing_function(super::scoping::call_foreign);
    engine
}

/// A variable that this answers for is never locked, and closures capture it by value.
fn resolve_variable(
    name: &str,
    is_declared: bool,
    context: &EvalContext,
    unshared: &UnsharedNames,
) -> Option<Dynamic> {
    let local = || context.scope().get(name);
    let local_world = || Some(local()?.read_lock::<WorldHandle>()?.clone());
    if name == "world"
        && (local().is_none() || local_world().is_some_and(|handle| handle.note == Note::GlobalWorld))
    {
        return Some(Dynamic::from(WorldHandle {
            home: running::home().ok()?,
            id: (),
            note: Note::GlobalWorld,
        }));
    }
    if let Some(&(_, value)) = CONSTANTS.iter().find(|constant| constant.0 == name) {
        // Rhai marks the answer read-only, and copies of a plain value would keep the mark.
        return local().is_none().then(|| Dynamic::from(value).into_shared());
    }
    if !is_declared && local().is_none() {
        return super::scoping::pointer_to(name, context.namespaces().last()?).map(Dynamic::from);
    }
    let local_curve = || ScriptCurve::of(local()?).map(Dynamic::from);
    unshared.contains(name).then(|| local_world().map(Dynamic::from).or_else(local_curve)).flatten()
}
