//! Our functions, for a host that has an engine of its own.

use std::path::Path;
use std::sync::Arc;

use rhai::{Dynamic, Engine, EvalAltResult, EvalContext, Module, ModuleResolver, Position, Scope};

use super::embedding::{Inbox, Message};
use super::errors::{self, RhaiResult};
use super::handles::{Note, WorldHandle};
use super::plugin::Plugin;
use super::runtime::{Options, locate};
use super::{engine, modules, running, scoping};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::files;
use crate::world::World;

/// Our functions and a `world`, for a host's own [`rhai::Engine`]. Its operators and its stock functions stay as
/// they are, so `1 / 2` is 0 there, in compiled closures too. Clones share the world.
///
/// ```
/// let (mut engine, package) = (sprung::rhai::Engine::new(), sprung::Embedding::new().package()?);
/// package.register_into(&mut engine);
/// engine.run(r#"
///     import "std/forces" as forces;
///     world.particle(#{ vel: [1, 1 / 2] });
///     world.force(forces::drag(1));
/// "#)?;
/// let momentum = package.with_world(&engine, |world| world.run(1.0).map(|()| world.momentum()))?;
/// assert!((momentum.x - (-1f64).exp()).abs() < 1e-8 && momentum.y == 0.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Package {
    plugin: Arc<Plugin>,
    inbox: Inbox,
}

impl Package {
    pub(super) fn new(options: Options, inbox: Inbox) -> Self {
        Self { plugin: Plugin::new(options), inbox }
    }

    pub(super) fn prepare(&self, prepare: impl FnOnce(&mut World) -> Result<()>) -> Result<()> {
        self.plugin.slot.with(prepare)
    }

    /// Adds our functions, and takes the engine's module resolver, `on_var` and `on_missing_function`. A host that needs
    /// the first two sets its own afterwards, and lets them ask the package: it is a [`ModuleResolver`], and has [`variable`](Self::variable).
    pub fn register_into(&self, engine: &mut Engine) {
        let (package, plugin) = (self.clone(), self.plugin.clone());
        engine.register_global_module(self.plugin.module()).set_module_resolver(self.clone());
        #[allow(deprecated, reason = "Rhai marks its volatile interfaces so; its version is pinned")]
        engine.on_var(move |name, _, context| Ok(package.variable(name, &context))).on_missing_function(
            move |name, args, has_this, context| match scoping::is_closure(name) {
                true => {
                    plugin.enter(context.engine(), || scoping::call_foreign(name, args, has_this, context))
                }
                false => Ok(None),
            },
        );
    }

    /// `world`, `PI`, `TAU` or `INF`, unless the script has its own.
    pub fn variable(&self, name: &str, context: &EvalContext) -> Option<Dynamic> {
        engine::global_variable(name, context.scope(), || match running::is_within(&self.plugin.runtime) {
            true => running::current_world().ok(),
            false => Some(self.plugin.slot.clone()),
        })
    }

    /// The value of `world`, to push into the scope of an engine that has strict variables.
    pub fn world(&self) -> Dynamic {
        Dynamic::from(WorldHandle { slot: self.plugin.slot.clone(), id: (), note: Note::GlobalWorld })
    }

    /// Lends the scripts' `world`, as one call of the budget. Its closures run in `engine`.
    pub fn with_world<T>(&self, engine: &Engine, work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        let Plugin { runtime, slot, .. } = &*self.plugin;
        // A script may have changed what its closures have captured.
        runtime.counted(|| ());
        let swept = |world: &mut World| {
            world.apply_removals();
            work(world)
        };
        self.plugin.with_host_engine(engine, || runtime.host.account.call(|| slot.with(swept)))
    }

    /// The engine's error as one of ours, with its kind and its place. Call it at once, on the same thread.
    #[allow(clippy::boxed_local, reason = "Rhai gives its errors so")]
    pub fn explain(&self, error: Box<EvalAltResult>) -> Error {
        errors::from_rhai(&self.plugin.runtime, *error, None)
    }

    /// The warnings since the last call. `print` is the engine's own.
    pub fn take_messages(&self) -> Vec<Message> {
        self.inbox.take()
    }

    /// A file is the host's kind of script, so its engine runs it.
    fn import_file(&self, engine: &Engine, importer: Option<&str>, path: &str) -> Result<Arc<Module>> {
        let runtime = &self.plugin.runtime;
        let file = modules::find_file(runtime, importer.and_then(|file| Path::new(file).parent()), path)?;
        modules::once(runtime, &file, || {
            let source = files::read_source(&file)?;
            let mut ast =
                engine.compile(&source.text).map_err(|error| errors::from_parser(&error, &source))?;
            ast.set_source(source.name.as_str());
            Module::eval_ast_as_new(Scope::new(), &ast, engine).map(Arc::new).map_err(|mut error| {
                let place = locate(&source, error.take_position());
                self.explain(error).at(place)
            })
        })
    }
}

/// Gives the standard library, and the files of a granted folder.
impl ModuleResolver for Package {
    fn resolve(
        &self,
        engine: &Engine,
        importer: Option<&str>,
        path: &str,
        position: Position,
    ) -> RhaiResult<Arc<Module>> {
        self.plugin.enter(engine, || {
            let module = match path.starts_with("std/") {
                true => modules::import(&self.plugin.runtime, None, path),
                false => self.import_file(engine, importer, path),
            };
            module.map_err(|error| match error.kind() {
                // So that a collection of resolvers goes on to its next.
                ErrorKind::Denied | ErrorKind::Io => {
                    EvalAltResult::ErrorModuleNotFound(path.into(), position).into()
                }
                _ => errors::to_rhai_at(error, position),
            })
        })
    }
}

impl std::fmt::Debug for Package {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Package").finish_non_exhaustive()
    }
}
