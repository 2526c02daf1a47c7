//! What a host grants and gives to its scripts.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rhai::Engine;

use super::package::Package;
use super::runtime::Options;
use super::scene::{Origin, Scene};
use crate::error::{Result, Warning};
use crate::model::Value;
use crate::platform::budget::{Budget, Canceller};
use crate::platform::files::Grant;
use crate::platform::threads::locked;
use crate::world::{Param, World};

/// What a scene has to say. The library never prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Message {
    /// A line from `print` or `debug`.
    Print(String),
    /// A warning.
    Warning(Warning),
}

impl std::fmt::Display for Message {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Print(line) => line.fmt(f),
            Self::Warning(warning) => warning.fmt(f),
        }
    }
}

/// Messages that the host has yet to take.
#[derive(Clone, Default)]
pub(super) struct Inbox(Arc<Mutex<VecDeque<Message>>>);

impl Inbox {
    fn push(&self, message: Message) {
        const MAX_MESSAGES: usize = 10_000;
        let mut queue = locked(&self.0);
        if queue.len() == MAX_MESSAGES {
            queue.pop_front();
        }
        queue.push_back(message);
    }

    pub fn take(&self) -> Vec<Message> {
        locked(&self.0).drain(..).collect()
    }
}

type Preparation = Arc<dyn Fn(&mut World) -> Result<()> + Send + Sync>;

/// What scripts may do, and what the host gives them. At first they have no file access, and the default [`Budget`].
///
/// ```
/// use sprung::{Budget, Embedding};
///
/// let scene = Embedding::new()
///     .budget(Budget::default().steps(1000))
///     .param("count", 3)
///     .engine(|engine| _ = engine.register_fn("ground", |x: f64| 0.5 * x))
///     .source(r#"for i in 0..param("count", 1) { world.particle(#{ pos: [i, ground(1.0 * i)] }); }"#)?;
/// assert_eq!(scene.world().positions()[1], [0.0, 0.5, 1.0]);
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone)]
pub struct Embedding {
    pub(super) options: Options,
    has_listener: bool,
    has_canceller: bool,
    preparations: Vec<Preparation>,
    finishes: Vec<Preparation>,
}

impl Default for Embedding {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Embedding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Options { budget, files, .. } = &self.options;
        f.debug_struct("Embedding").field("budget", budget).field("files", files).finish_non_exhaustive()
    }
}

impl Embedding {
    /// No file access, and the default budget.
    pub fn new() -> Self {
        let options =
            Options { budget: Some(Budget::default()), files: Grant::Nothing, ..Options::new(drop) };
        Self {
            options,
            has_listener: false,
            has_canceller: false,
            preparations: Vec::new(),
            finishes: Vec::new(),
        }
    }

    /// Any file and no budget, as the `sprung` command gives.
    pub fn trusted() -> Self {
        let mut trusted = Self::new().budget(Budget::UNLIMITED);
        trusted.options.files = Grant::Everything;
        trusted
    }

    /// Sets what each call may spend.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.options.budget = Some(budget);
        self
    }

    /// Lets scripts import, read and write within this folder alone. Neither `..` nor a link leads out of it.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.files = Grant::Folder { root: path.into(), may_write: true };
        self
    }

    /// The same, without writing.
    pub fn read_only_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.options.files = Grant::Folder { root: path.into(), may_write: false };
        self
    }

    /// Uses this switch, which can so end a load too. Otherwise each scene has its own.
    pub fn canceller(mut self, canceller: &Canceller) -> Self {
        (self.options.canceller, self.has_canceller) = (canceller.clone(), true);
        self
    }

    /// Hands over each message as it comes, those of a load that fails too, in place of `take_messages`.
    pub fn on_message(mut self, listen: impl Fn(Message) + Send + Sync + 'static) -> Self {
        (self.options.on_message, self.has_listener) = (Arc::new(listen), true);
        self
    }

    /// Sets what `param(name, ..)` gives.
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.params.insert(name.into(), Param::Value(value.into()));
        self
    }

    /// Adds the host's functions and types to our engine, at each load. A closure that calls them is interpreted.
    pub fn engine(mut self, extend: impl Fn(&mut Engine) + Send + Sync + 'static) -> Self {
        self.options.extensions.push(Arc::new(extend));
        self
    }

    /// Changes the world before the script does, at each load: the place for forces and integrators in Rust.
    pub fn prepare(mut self, prepare: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static) -> Self {
        self.preparations.push(Arc::new(prepare));
        self
    }

    /// The same after the script, whose bodies it can find by name and attach things to. A [`Package`] has no such step.
    pub fn finish(mut self, finish: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static) -> Self {
        self.finishes.push(Arc::new(finish));
        self
    }

    /// Runs the script in this file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Scene> {
        let (embedding, inbox) = self.for_one()?;
        Scene::start(Origin::File(path.as_ref().into()), embedding, inbox)
    }

    /// Runs this script.
    pub fn source(&self, text: &str) -> Result<Scene> {
        self.for_one().and_then(|(embedding, inbox)| Scene::start(Origin::text(text), embedding, inbox))
    }

    /// Makes a package for the host's own engine.
    pub fn package(&self) -> Result<Package> {
        let (embedding, inbox) = self.for_one()?;
        let package = Package::new(embedding.options.clone(), inbox);
        package.prepare(|world| embedding.prepare_world(world)).map(|()| package)
    }

    /// A copy that shares only what the host has given.
    fn for_one(&self) -> Result<(Self, Inbox)> {
        let (mut own, inbox) = (self.clone(), Inbox::default());
        own.options.files = self.options.files.resolved()?;
        if !self.has_canceller {
            own.options.canceller = Canceller::new();
        }
        if !self.has_listener {
            let inbox = inbox.clone();
            own.options.on_message = Arc::new(move |message| inbox.push(message));
        }
        Ok((own, inbox))
    }

    pub(super) fn finish_world(&self, world: &mut World) -> Result<()> {
        self.finishes.iter().try_for_each(|finish| finish(world))
    }

    pub(super) fn prepare_world(&self, world: &mut World) -> Result<()> {
        self.preparations.iter().try_for_each(|prepare| prepare(world))
    }
}
