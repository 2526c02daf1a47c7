//! A world with the script state around it: variables, functions and imports that outlive a line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rhai::{
    Caches, Dynamic, EvalAltResult, EvalContext, Expr, FnPtr, GlobalRuntimeState, Module, NativeCallContext,
    Position, Scope, StmtBlock,
};

use super::params::ParamRead;
use super::running::{self, Access, WorldSlot};
use super::runtime::{Options, Runtime, Script};
use super::saving::{Backup, ScriptFactory};
use super::{convert, errors};
use crate::error::Result;
use crate::io::state::{StateFile, cannot_resume};
use crate::model::Value;
use crate::platform::threads::locked;
use crate::source::Source;
use crate::world::{Snapshot, World};

#[cfg(feature = "cli")]
mod interactive;
#[cfg(feature = "cli")]
pub(crate) use interactive::Checkpoint;

pub(crate) struct Session {
    pub world: World,
    runtime: Arc<Runtime>,
    scope: Scope<'static>,
    state: GlobalRuntimeState,
    /// Kept so that handles find the same slot from one call to the next.
    slot: Arc<WorldSlot>,
}

/// A run at one moment, with the variables that its closures have captured.
pub(crate) struct SavedRun(Snapshot, Backup);

impl SavedRun {
    pub fn time(&self) -> f64 {
        self.0.time()
    }
}

impl Session {
    pub fn new(options: Options) -> Self {
        let runtime = Runtime::new(options, None);
        let mut world = World::hosted(runtime.host.clone());
        runtime.captures.belong_to(&world);
        let mut state = runtime.engine.new_global_runtime_state();
        state.constants = Some(Arc::default());
        Self { slot: WorldSlot::of(&mut world), world, runtime, scope: Scope::new(), state }
    }

    /// Runs a script, and returns its last value. Imports are looked for beside `path`, or else in
    /// the working folder.
    pub fn run(&mut self, source: &Arc<Source>, path: Option<&Path>) -> Result<Dynamic> {
        // The deepest script that the limits allow needs more than a thread's usual stack.
        crate::platform::stack::with_room(32 << 20, || self.parse_and_run(source, path))
    }

    fn parse_and_run(&mut self, source: &Arc<Source>, path: Option<&Path>) -> Result<Dynamic> {
        let script = self.runtime.parse(source, path.and_then(Path::parent).map(PathBuf::from), false)?;
        self.world.host.script_hash.get_or_init(|| script.hash);
        locked(&self.runtime.modules).forget_files();
        if script.ast.has_functions() {
            let mut functions = Module::clone(&self.runtime.functions());
            script.ast.iter_fn_def().for_each(|def| _ = functions.set_script_fn(def.clone()));
            self.runtime.set_functions(functions.into());
        }
        let block = Expr::Stmt(
            StmtBlock::new(script.ast.statements().iter().cloned(), Position::NONE, Position::NONE).into(),
        );
        let is_set_up = !self.world.has_run();
        let result = self.in_world(Some(script), |runtime, state, scope| {
            let mut caches = Caches::new();
            #[allow(deprecated, reason = "Rhai marks its volatile interfaces so; its version is pinned")]
            EvalContext::new(&runtime.engine, state, &mut caches, scope, None)
                .eval_expression_tree_raw(&(&block).into(), false)
        });
        self.record_constants();
        if is_set_up {
            self.runtime.captures.record(&self.runtime, &self.world);
        }
        result
    }

    /// Rhai records `global::` constants only once there is a function to read them.
    fn record_constants(&mut self) {
        if let Some(mut constants) =
            self.state.constants.as_ref().and_then(|constants| rhai::locked_write(constants))
        {
            constants.clear();
            // The newest comes first, and shadows the others.
            for (name, _, value) in self.scope.iter_raw().filter(|entry| entry.1) {
                constants.entry(name.into()).or_insert_with(|| value.flatten_clone());
            }
        }
    }

    /// Calls a function that the script defines.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        let args = args.iter().map(|arg| convert::to_dynamic(arg.clone(), &self.slot)).collect();
        convert::to_value(&self.call_dynamic(name, args)?, None)
            .map_err(|error| error.in_context(|| format!("in the result of `{name}`")))
    }

    pub fn call_dynamic(&mut self, name: &str, args: Vec<Dynamic>) -> Result<Dynamic> {
        self.in_world(None, |runtime, state, _| {
            let context =
                NativeCallContext::new_with_all_fields(&runtime.engine, "", None, state, Position::NONE);
            FnPtr::new(name)?.call_raw(&context, None, args)
        })
    }

    pub fn params(&self) -> Vec<ParamRead> {
        locked(&self.runtime.params_read).clone()
    }

    pub fn save_run(&self) -> SavedRun {
        SavedRun(self.world.snapshot(), Backup::of_set_up(&self.runtime))
    }

    pub fn restore_run(&mut self, saved: &SavedRun) -> Result<()> {
        self.world.restore(&saved.0).map(|()| saved.1.clone().restore(&self.runtime))
    }

    pub fn files_read(&self) -> Vec<PathBuf> {
        locked(&self.runtime.files_read).iter().cloned().collect()
    }

    fn in_world(
        &mut self,
        script: Option<Arc<Script>>,
        run: impl FnOnce(&Runtime, &mut GlobalRuntimeState, &mut Scope<'static>) -> errors::RhaiResult<Dynamic>,
    ) -> Result<Dynamic> {
        let Self { world, runtime, scope, state, .. } = self;
        state.lib.clear();
        state.lib.push(runtime.functions());
        state.source = script.as_ref().map(|script| script.source.name.as_str().into());
        let result = running::with_world(world, runtime, Access::Script, |_| {
            match run(runtime, state, scope).map_err(|error| *error) {
                Ok(value) | Err(EvalAltResult::Return(value, _) | EvalAltResult::Exit(value, _)) => {
                    Ok(value.flatten())
                }
                Err(error) => Err(errors::from_rhai(runtime, error, script)),
            }
        });
        world.apply_removals();
        result
    }

    /// Refuses a parameter that no `param` has read, or with `is_finished` false, that none can read.
    pub fn check_params(&self, is_finished: bool) -> Result<()> {
        self.runtime.check_params(is_finished)
    }

    pub fn resume(&mut self, path: &Path) -> Result<()> {
        self.world.end_script();
        self.load(StateFile::read(path)?).map_err(|why| cannot_resume(path, why))
    }

    pub fn load(&mut self, file: StateFile) -> Result<()> {
        self.world.tell_of_set_up();
        let backup = Backup::of_set_up(&self.runtime);
        let factory = ScriptFactory::new(&self.runtime, &self.state, self.slot.clone());
        let resumed = self.runtime.host.account.during(|| self.world.load(file, &factory));
        resumed.inspect_err(|_| backup.restore(&self.runtime))
    }

    /// For a reading between frames, which the scene is not to see: what probes change in captured variables is undone.
    pub fn unseen<T>(&mut self, read: impl FnOnce(&mut World) -> T) -> T {
        let backup = Backup::of_probes(&self.runtime, &self.world);
        let result = read(&mut self.world);
        backup.restore(&self.runtime);
        result
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.runtime.release();
    }
}
