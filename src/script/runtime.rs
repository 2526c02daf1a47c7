//! What a scene's scripts, closures and modules share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use rhai::{AST, Engine, Module, NativeCallContext, ParseError, Position, ScriptFuncDef};

use super::captures::UnsharedNames;
use super::closure::Closure;
use super::embedding::Message;
use super::handles::WorldHandle;
use super::lint;
use super::modules::Modules;
use super::plugin::Plugin;
use super::rewrite::Insertions;
use super::running::WorldSlot;
use super::saving::Captures;
use super::sites::Sites;
use super::{engine, errors};
use crate::error::Result;
use crate::platform::budget::{Account, Budget, Canceller};
use crate::platform::files::Grant;
use crate::platform::guard::Guard;
use crate::platform::threads::locked;
use crate::source::{Location, Source};
use crate::world::{Host, Params, World};

pub(super) type Extension = Arc<dyn Fn(&mut Engine) + Send + Sync>;

/// Shows a line that says how far a long search has come, and with `None` clears it.
pub(crate) type Progress = Arc<dyn Fn(Option<String>) + Send + Sync>;

/// Hears of each file that a script asks for, before it is read.
pub(crate) type Reader = Arc<dyn Fn(&Path) + Send + Sync>;

/// How a scene is to be run.
#[derive(Clone)]
pub(crate) struct Options {
    pub on_message: Arc<dyn Fn(Message) + Send + Sync>,
    pub on_progress: Option<Progress>,
    pub on_read: Option<Reader>,
    pub canceller: Canceller,
    pub budget: Option<Budget>,
    pub files: Grant,
    /// What the host adds to the engine.
    pub extensions: Vec<Extension>,
    /// Closures are never compiled.
    pub interpret: bool,
    /// Probes keep no history unless a script can ask for it, so that memory stays flat.
    pub drops_unread_history: bool,
    /// A player will show what `show` and `plot` give it.
    pub keeps_exhibits: bool,
    pub params: Params,
    /// What controls have set: each with the default that it stands in for. They count before `params`.
    pub chosen: BTreeMap<String, [crate::model::Value; 2]>,
}

impl Options {
    /// For a script that is trusted.
    pub fn new(on_message: impl Fn(Message) + Send + Sync + 'static) -> Self {
        Self {
            on_message: Arc::new(on_message),
            on_progress: None,
            on_read: None,
            canceller: Canceller::new(),
            budget: None,
            files: Grant::Everything,
            extensions: Vec::new(),
            interpret: false,
            drops_unread_history: false,
            keeps_exhibits: false,
            params: Params::default(),
            chosen: BTreeMap::new(),
        }
    }
}

/// A parsed source.
pub(super) struct Script {
    pub source: Arc<Source>,
    pub ast: AST,
    /// Where its imports are looked for.
    pub folder: Option<PathBuf>,
    pub is_module: bool,
    /// The positions in `ast` count these too.
    pub insertions: Insertions,
    /// Of its tokens, so that comments and layout don't count.
    pub hash: u32,
    pub switch_literals: rustc_hash::FxHashMap<u64, rhai::Dynamic>,
}

impl Script {
    pub fn locate(&self, position: Position) -> Option<Location> {
        locate(&self.source, self.insertions.undo(position))
    }

    pub fn definition(&self, name: &str) -> Option<&Arc<ScriptFuncDef>> {
        self.ast.iter_fn_def().find(|def| def.name == name)
    }
}

pub(super) fn locate(source: &Arc<Source>, position: Position) -> Option<Location> {
    Some(Location::new(source, source.offset(position.line()?, position.position().unwrap_or(1))))
}

/// Without the text of a `#!` line.
fn code_of(source: &Source) -> &str {
    source.text.strip_prefix("#!").map_or(&source.text, |rest| rest.trim_start_matches(|c| c != '\n'))
}

pub(super) struct Runtime {
    /// Ours, with the dialect.
    pub engine: Engine,
    /// If the main script runs in a host's own engine, and only the standard library in ours.
    pub plugin: Option<Weak<Plugin>>,
    pub host: Arc<Host>,
    pub options: Options,
    pub params_read: Mutex<Vec<super::params::ParamRead>>,
    /// The files that scripts have asked for, found or not.
    pub files_read: Mutex<std::collections::BTreeSet<PathBuf>>,
    pub modules: Mutex<Modules>,
    pub captures: Captures,
    /// Oldest first.
    scripts: Mutex<Vec<Arc<Script>>>,
    /// The functions of the main script, or of all lines of the REPL.
    functions: Mutex<Arc<Module>>,
    /// Counts the changes of `functions`, after which closures are traced again.
    generation: AtomicU64,
    /// How many runs of script code have begun, and how many have ended.
    runs: [AtomicU64; 2],
    unshared: UnsharedNames,
    pub sites: Sites,
    /// The worlds that scripts have made.
    slots: Mutex<Vec<Weak<WorldSlot>>>,
    /// Closures that take no bodies, so that one law on many springs is one function.
    pub recent_closures: Mutex<Vec<Weak<Closure>>>,
    /// The derivative that `solve_ode` had last.
    pub last_routine: Mutex<Option<super::routine::Routine>>,
}

impl Runtime {
    pub fn new(options: Options, plugin: Option<Weak<Plugin>>) -> Arc<Self> {
        let on_message = options.on_message.clone();
        let account = Account::new(options.budget, options.canceller.clone());
        let host = Host::new(account, options.params.clone(), move |it| on_message(Message::Warning(it)));
        let unshared = UnsharedNames::default();
        let runtime = Arc::new(Self {
            engine: engine::build(&options, unshared.clone()),
            plugin,
            host: Arc::new(host),
            options,
            params_read: Mutex::default(),
            files_read: Mutex::default(),
            modules: Mutex::default(),
            captures: Captures::default(),
            scripts: Mutex::default(),
            functions: Mutex::default(),
            generation: AtomicU64::new(0),
            runs: Default::default(),
            unshared,
            sites: Sites::default(),
            slots: Mutex::default(),
            recent_closures: Mutex::default(),
            last_routine: Mutex::default(),
        });
        _ = runtime.host.scripts.set(Arc::<Self>::downgrade(&runtime));
        runtime
    }

    /// Parses a script, and refuses the formulas that would silently mean something else.
    pub fn parse(
        &self,
        source: &Arc<Source>,
        folder: Option<PathBuf>,
        is_module: bool,
    ) -> Result<Arc<Script>> {
        let mut tokens = super::tokens::scan(&self.engine, source, code_of(source));
        lint::check_tokens(source, &tokens)?;
        let compile = |text: &Source, insertions: &Insertions| {
            self.engine.compile(code_of(text)).map_err(|ParseError(cause, position)| {
                errors::from_parser(&ParseError(cause, insertions.undo(position)), source)
            })
        };
        let mut ast = compile(source, &Insertions::default())?;
        lint::check_tree(source, &tokens, &ast)?;
        let hash = crate::text::fnv1a(tokens.iter().flat_map(|lexeme| lexeme.token.to_string().into_bytes()));
        let insertions = Insertions::find(source, &tokens, &ast, !self.options.extensions.is_empty())?;
        if let Some(rewritten) = insertions.apply(source) {
            ast = compile(&rewritten, &insertions)?;
            tokens = super::tokens::scan(&self.engine, &rewritten, code_of(&rewritten));
        }
        self.unshared.learn_from(&ast);
        self.sites.learn_from(&ast);
        super::scoping::add_closure_twins(&mut ast, is_module.then_some(&source.name));
        ast.set_source(source.name.as_str());
        let switch_literals = super::internals::switch_literals(&self.engine, &tokens);
        let source = source.clone();
        let script = Arc::new(Script { source, ast, folder, is_module, insertions, hash, switch_literals });
        locked(&self.scripts).push(script.clone());
        Ok(script)
    }

    /// Searches from the newest script back.
    pub fn find_in_scripts<T>(&self, find: impl FnMut(&Arc<Script>) -> Option<T>) -> Option<T> {
        locked(&self.scripts).iter().rev().find_map(find)
    }

    pub fn mentions(&self, text: &str) -> bool {
        locked(&self.scripts).iter().any(|script| script.source.text.contains(text))
    }

    pub fn locate_in(&self, def: &Arc<ScriptFuncDef>, position: Position) -> Option<Location> {
        let owns = |script: &Arc<Script>| script.ast.iter_fn_def().any(|known| Arc::ptr_eq(known, def));
        self.find_in_scripts(|script| owns(script).then(|| script.locate(position)).flatten())
            .or_else(|| self.locate_unseen(position))
    }

    /// A place in a script that the host has parsed.
    pub fn locate_unseen(&self, position: Position) -> Option<Location> {
        let line = position.line().filter(|_| self.plugin.is_some())?;
        Some(Location::unseen(line, position.position().unwrap_or(1)))
    }

    /// The file that a call in a script means to read.
    pub fn file_for(&self, origin: Option<&Location>, path: &str) -> Result<PathBuf> {
        // The standard library reads files for the main script.
        let origin = origin.filter(|at| !at.file().starts_with("std/"));
        let folder = self.find_in_scripts(|script| {
            let is_caller = origin.map_or(!script.is_module, |at| at.file() == script.source.name);
            is_caller.then(|| script.folder.clone())
        });
        let file = self.options.files.to_read(folder.flatten().as_deref(), path)?;
        self.note_read(&file);
        Ok(file)
    }

    pub fn note_read(&self, file: &Path) {
        locked(&self.files_read).insert(file.into());
        self.options.on_read.iter().for_each(|listen| listen(file));
    }

    /// Rhai does not know the file of a closure, so the place must also spell the function's name.
    pub fn locate_call(&self, context: &NativeCallContext) -> Option<Location> {
        let check = |script: &Arc<Script>| {
            script.locate(context.call_position()).filter(|at| at.rest().starts_with(context.fn_name()))
        };
        let module = context.namespaces().last().and_then(|functions| functions.id());
        let in_module =
            |script: &Arc<Script>| script.is_module && Some(script.source.name.as_str()) == module;
        self.find_in_scripts(|script| in_module(script).then(|| check(script)).flatten())
            .or_else(|| self.find_in_scripts(|script| (!script.is_module).then(|| check(script)).flatten()))
            .or_else(|| self.find_in_scripts(check))
            .or_else(|| self.locate_unseen(context.call_position()))
    }

    /// Whether any script assigns to a variable of this name.
    pub fn assigns_to(&self, name: &str) -> bool {
        self.unshared.is_assigned(name)
    }

    pub fn changes(&self, name: &str) -> bool {
        self.unshared.is_changed(name)
    }

    pub fn functions(&self) -> Arc<Module> {
        locked(&self.functions).clone()
    }

    pub fn set_functions(&self, functions: Arc<Module>) {
        *locked(&self.functions) = functions;
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    /// Runs script code, which may change captured variables.
    pub fn counted<T>(&self, run: impl FnOnce() -> T) -> T {
        self.runs[0].fetch_add(1, Ordering::AcqRel);
        let _end = Guard::new((), |()| _ = self.runs[1].fetch_add(1, Ordering::AcqRel));
        run()
    }

    /// Runs native code, for script code that waits for it.
    pub fn paused<T>(&self, run: impl FnOnce() -> T) -> T {
        self.runs[1].fetch_add(1, Ordering::AcqRel);
        let _end = Guard::new((), |()| _ = self.runs[0].fetch_add(1, Ordering::AcqRel));
        run()
    }

    /// While this stays the same number, no captured variable changes. `None` while script code runs.
    pub fn pause(&self) -> Option<u64> {
        let [ended, begun] = [1, 0].map(|index| self.runs[index].load(Ordering::Acquire));
        (begun == ended).then_some(ended)
    }

    /// Gives a new world a slot of its own.
    pub fn adopt(&self, mut world: World) -> WorldHandle {
        let slot = WorldSlot::of(&mut world);
        slot.swap(Some(world));
        let mut slots = locked(&self.slots);
        if slots.len() == slots.capacity() {
            slots.retain(|slot| slot.strong_count() > 0);
        }
        slots.push(Arc::downgrade(&slot));
        WorldHandle::new(&slot, ())
    }

    /// A world whose closures capture its own bodies keeps itself alive, until this.
    pub fn release(&self) {
        self.slots().iter().for_each(|slot| drop(slot.swap(None)));
        self.host.steppers.clear();
        self.captures.clear();
        locked(&self.last_routine).take();
    }

    pub fn slots(&self) -> Vec<Arc<WorldSlot>> {
        locked(&self.slots).iter().filter_map(Weak::upgrade).collect()
    }
}
