//! Sets up a Rhai engine with our dialect.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use rhai::{Dynamic, Engine, EvalContext, OptimizationLevel, Scope};

use super::api::API;
use super::captures::UnsharedNames;
use super::curves::ScriptCurve;
use super::embedding::Message;
use super::handles::{Note, WorldHandle};
use super::modules::Resolver;
use super::running::{self, WorldSlot};
use super::runtime::Options;

pub(super) const CONSTANTS: [(&str, f64); 3] = [("PI", PI), ("TAU", TAU), ("INF", f64::INFINITY)];

// Rhai's defaults differ between debug and release builds.
const MAX_CALL_LEVELS: usize = 200;
const MAX_EXPRESSION_DEPTH: usize = 256;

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
        .set_max_call_levels(MAX_CALL_LEVELS)
        .set_max_expr_depths(MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_DEPTH)
        .set_module_resolver(Resolver);

    let (print, debug) = (options.on_message.clone(), options.on_message.clone());
    engine.on_print(move |text| print(Message::Print(text.into())));
    engine.on_debug(move |text, _, _| debug(Message::Print(text.into())));
    engine.on_progress(|_| crate::platform::budget::spend(1).err().map(Dynamic::from));
    #[allow(deprecated, reason = "Rhai marks its volatile interfaces so; its version is pinned")]
    engine
        .on_var(move |name, index, context| {
            super::nesting::spot_check(name, context.scope()).map_err(super::errors::to_rhai)?;
            Ok(resolve_variable(name, index > 0, &context, &unshared))
        })
        .on_missing_function(super::scoping::call_foreign);
    options.extensions.iter().for_each(|extend| extend(&mut engine));
    engine
}

/// `world` and the constants, unless the script has its own.
pub(super) fn global_variable(
    name: &str,
    scope: &Scope,
    slot: impl FnOnce() -> Option<Arc<WorldSlot>>,
) -> Option<Dynamic> {
    let is_global =
        |local: &Dynamic| local.read_lock::<WorldHandle>().is_some_and(|it| it.note == Note::GlobalWorld);
    if name == "world" && scope.get(name).is_none_or(is_global) {
        return Some(Dynamic::from(WorldHandle { slot: slot()?, id: (), note: Note::GlobalWorld }));
    }
    let &(_, value) = CONSTANTS.iter().find(|constant| constant.0 == name)?;
    // Rhai marks the answer read-only, and copies of a plain value would keep the mark.
    scope.get(name).is_none().then(|| Dynamic::from(value).into_shared())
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
    if let Some(global) = global_variable(name, context.scope(), || running::current_world().ok()) {
        return Some(global);
    }
    if !is_declared && local().is_none() {
        return super::scoping::pointer_to(name, context.namespaces().last()?).map(Dynamic::from);
    }
    let local_curve = || ScriptCurve::of(local()?).map(Dynamic::from);
    unshared.contains(name).then(|| local_world().map(Dynamic::from).or_else(local_curve)).flatten()
}
