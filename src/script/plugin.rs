//! Our functions in a host's own engine. That engine is only lent to us, for the length of each call.

use std::any::TypeId;
use std::sync::{Arc, LazyLock};

use rhai::{Engine, Module, NativeCallContext};
use rustc_hash::{FxHashMap, FxHashSet};

use super::api::{API, Native, Registry};
use super::errors::{self, RhaiResult};
use super::running::{self, WorldSlot};
use super::runtime::{Options, Runtime};
use crate::error::{Error, Result};
use crate::source::Source;
use crate::world::{Identity, World};

scoped_tls_hkt::scoped_thread_local!(
    /// The host's engine, and the address of the runtime that it is lent to.
    static HOST_ENGINE: for<'a> (&'a Engine, usize)
);

/// The name and the types of parameters of each function of stock Rhai.
static STOCK: LazyLock<FxHashSet<(String, Vec<TypeId>)>> = LazyLock::new(|| {
    let signature =
        |info: rhai::FuncInfo| Some((info.metadata.name.to_string(), info.metadata.param_types.to_vec()));
    Engine::new().collect_fn_metadata(None, signature, true).into_iter().collect()
});

pub(super) struct Plugin {
    pub runtime: Arc<Runtime>,
    pub slot: Arc<WorldSlot>,
    identity: Identity,
}

impl Plugin {
    pub fn new(options: Options) -> Arc<Self> {
        Arc::new_cyclic(|plugin| {
            let runtime = Runtime::new(options, Some(plugin.clone()));
            // The compiler knows a `switch` case only from a text that has it, and the host's are unseen.
            let cases: String = (-1..64).map(|case| format!("{case} => 0, ")).collect();
            _ = runtime.parse(&Source::new("std/cases", &format!("switch 0 {{ {cases} }}")), None, true);
            let world = World::hosted(runtime.host.clone());
            runtime.captures.belong_to(&world);
            Self { identity: world.identity().clone(), slot: runtime.adopt(world).slot, runtime }
        })
    }

    /// Our functions, without those that would change what a stock script means.
    pub fn module(self: &Arc<Self>) -> Arc<Module> {
        let plugin = self.clone();
        let adapt = move |name: &str, types: &[TypeId], function: Arc<Native>| {
            let plugin = plugin.clone();
            let entering: Arc<Native> = Arc::new(move |context, args| {
                let it = context.expect("registered with a context");
                let (engine, state) = (it.engine(), it.global_runtime_state());
                let (name, position) = (it.fn_name(), it.call_position());
                let copy = NativeCallContext::new_with_all_fields(engine, name, None, state, position);
                plugin.enter(engine, || function(Some(copy), args))
            });
            (!is_hosts(name, types)).then_some(entering)
        };
        Registry::new(Some(Box::new(adapt))).module
    }

    pub fn with_host_engine<T>(&self, engine: &Engine, run: impl FnOnce() -> T) -> T {
        HOST_ENGINE.set((engine, Arc::as_ptr(&self.runtime).addr()), run)
    }

    /// Runs something of ours that `engine` calls.
    pub fn enter<T>(&self, engine: &Engine, run: impl FnOnce() -> RhaiResult<T>) -> RhaiResult<T> {
        if running::is_within(&self.runtime) {
            return run();
        }
        let entered = self.with_host_engine(engine, || {
            running::as_plugin(&self.runtime, &self.slot, &self.identity, || Ok(run()))
        });
        entered.map_err(errors::to_rhai)?
    }
}

impl Drop for Plugin {
    fn drop(&mut self) {
        self.runtime.release();
    }
}

fn is_hosts(name: &str, types: &[TypeId]) -> bool {
    let is_stock_operator =
        !name.starts_with(char::is_alphabetic) && types.iter().all(|it| STOCK_TYPES.contains(it));
    is_stock_operator || STOCK.contains(&(name.into(), types.into()))
}

static STOCK_TYPES: LazyLock<FxHashSet<TypeId>> =
    LazyLock::new(|| STOCK.iter().flat_map(|function| function.1.iter().copied()).collect());

/// A function that the host has registered. Nothing is known of what it does.
pub(super) struct HostFunction {
    pub arity: usize,
    /// It takes a type of the host's, so it does not apply to ours or to Rhai's.
    pub needs_own_type: bool,
}

impl Runtime {
    /// Lends the engine that runs the main script, or the one that runs the standard library.
    pub(super) fn with_engine<T>(&self, is_main: bool, run: impl FnOnce(&Engine) -> T) -> Result<T> {
        if !is_main || self.plugin.is_none() {
            return Ok(run(&self.engine));
        }
        let is_ours = |address| address == std::ptr::from_ref(self).addr();
        let result = HOST_ENGINE
            .is_set()
            .then(|| HOST_ENGINE.with(|(engine, address)| is_ours(address).then(|| run(engine))));
        result.flatten().ok_or_else(|| {
            Error::invalid("this closure needs the engine that made it")
                .with_help("step its world inside `Package::with_world`")
        })
    }

    /// By name.
    pub(super) fn host_functions(&self) -> FxHashMap<String, Vec<HostFunction>> {
        type Signature = (String, Vec<TypeId>);
        fn list(engine: &Engine) -> Vec<Signature> {
            let signature = |info: rhai::FuncInfo| {
                let types = match info.script {
                    Some(_) => vec![TypeId::of::<rhai::Dynamic>(); info.metadata.num_params],
                    None => info.metadata.param_types.to_vec(),
                };
                Some((info.metadata.name.to_string(), types))
            };
            engine.collect_fn_metadata(None, signature, false)
        }
        static OURS: LazyLock<FxHashSet<Signature>> = LazyLock::new(|| {
            list(Engine::new_raw().register_global_module(API.module.clone())).into_iter().collect()
        });
        static TYPES: LazyLock<FxHashSet<TypeId>> =
            LazyLock::new(|| OURS.iter().flat_map(|it| &it.1).chain(&*STOCK_TYPES).copied().collect());

        let mut found = FxHashMap::<_, Vec<_>>::default();
        if self.plugin.is_none() && self.options.extensions.is_empty() {
            return found;
        }
        // One of ours that comes twice has been replaced.
        let mut seen = FxHashSet::default();
        for signature in self.with_engine(true, list).unwrap_or_default() {
            let is_ours =
                OURS.contains(&signature) && !(self.plugin.is_some() && is_hosts(&signature.0, &signature.1));
            if !is_ours || !seen.insert(signature.clone()) {
                let (name, types) = signature;
                let needs_own_type = types.iter().any(|it| !TYPES.contains(it));
                found.entry(name).or_default().push(HostFunction { arity: types.len(), needs_own_type });
            }
        }
        found
    }

    /// Whether the host's `on_var` answers for this name, with what may differ each time.
    pub(super) fn is_hosts_variable(&self, name: &str) -> bool {
        let is_ours = name == "world" || super::engine::CONSTANTS.iter().any(|constant| constant.0 == name);
        let resolves = |engine: &Engine| engine.eval_expression::<rhai::Dynamic>(name).is_ok();
        self.plugin.is_some() && !is_ours && self.with_engine(true, resolves).unwrap_or(true)
    }

    /// An engine without Rhai's own mathematics gets ours.
    pub(super) fn has_stock_functions(&self) -> bool {
        let has_floor = |engine: &Engine| engine.eval_expression::<f64>("floor(0.5)").is_ok();
        self.plugin.is_some() && self.with_engine(true, has_floor).unwrap_or(true)
    }
}
