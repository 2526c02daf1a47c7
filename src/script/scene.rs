//! A script with its world, for Rust hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rhai::{Dynamic, FuncArgs};

use super::embedding::{Embedding, Inbox, Message};
use super::session::Session;
use crate::error::Result;
use crate::model::Value;
use crate::platform::budget::Budget;
use crate::platform::files;
use crate::source::Source;
use crate::world::{Param, World};

pub(super) enum Origin {
    File(PathBuf),
    Text(Arc<Source>),
}

impl Origin {
    pub fn text(text: &str) -> Self {
        Self::Text(Source::new("<scene>", text))
    }
}

/// A script, and the world that it has set up.
///
/// ```
/// use sprung::Scene;
///
/// let mut scene = Scene::from_source(r#"
///     world.gravity = [0, -param("g", 9.81), 0];
///     world.particle(#{ name: "ball" });
///     fn height() { world["ball"].pos.y }
/// "#)?;
/// scene.set_param("g", 2);
/// scene.reload()?;
/// scene.world_mut().run(1.0)?;
/// let height = scene.call("height", &[])?.as_f64().unwrap();
/// assert!((height + 1.0).abs() < 1e-12);
/// # Ok::<(), sprung::Error>(())
/// ```
pub struct Scene {
    origin: Origin,
    embedding: Embedding,
    inbox: Inbox,
    session: Session,
}

impl Scene {
    /// Runs the script in this file, with no other file access and the default budget. [`Embedding`] grants more.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Embedding::new().load(path)
    }

    /// The same for a script's text.
    pub fn from_source(text: &str) -> Result<Self> {
        Embedding::new().source(text)
    }

    pub(super) fn start(origin: Origin, embedding: Embedding, inbox: Inbox) -> Result<Self> {
        Ok(Self { session: set_up(&origin, &embedding)?, origin, embedding, inbox })
    }

    /// The scene's `world`.
    pub fn world(&self) -> &World {
        &self.session.world
    }

    /// The scene's `world`, to step or change.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.session.world
    }

    /// Sets what `param(name, ..)` gives, from the next [`reload`](Self::reload) on.
    pub fn set_param(&mut self, name: &str, value: impl Into<Value>) {
        self.embedding.options.params.insert(name.into(), Param::Value(value.into()));
    }

    /// Makes `param(name, ..)` give its default again, from the next [`reload`](Self::reload) on.
    pub fn clear_param(&mut self, name: &str) {
        self.embedding.options.params.remove(name);
    }

    /// Reads the script again and runs its set-up, from time 0. If that fails, or a parameter is
    /// one that the script never reads, the scene stays as it was.
    pub fn reload(&mut self) -> Result<()> {
        self.session = set_up(&self.origin, &self.embedding)?;
        Ok(())
    }

    /// The same with another script, which is the scene's from then on.
    pub fn reload_source(&mut self, text: &str) -> Result<()> {
        let origin = Origin::text(text);
        (self.session, self.origin) = (set_up(&origin, &self.embedding)?, origin);
        Ok(())
    }

    /// The script's file, and those that it has read: what to watch, to know when to reload.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = if let Origin::File(path) = &self.origin { Some(path.clone()) } else { None };
        own.into_iter().chain(self.session.files_read()).collect()
    }

    /// Changes the budget, for all later calls.
    pub fn set_budget(&mut self, budget: Budget) {
        self.embedding.options.budget = Some(budget);
        self.session.world.host.account.set_budget(budget);
    }

    /// Calls a `fn` of the script.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        self.session.call(name, args)
    }

    /// The same with Rhai's values, such as those of the host's own types.
    pub fn call_dynamic(&mut self, name: &str, args: impl FuncArgs) -> Result<Dynamic> {
        let mut values = Vec::new();
        args.parse(&mut values);
        self.session.call_dynamic(name, values)
    }

    /// Goes on from a state file that this scene saved, with [`World::save`] or `--out FILE.toml`.
    /// Call it on a scene that has just been loaded, and has the host's closures again. A bad file changes nothing.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.session.resume(path.as_ref())
    }

    /// What was printed and warned of since the last call. The latest 10,000 messages are kept.
    pub fn take_messages(&mut self) -> Vec<Message> {
        self.inbox.take()
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scene").field("world", self.world()).finish_non_exhaustive()
    }
}

fn set_up(origin: &Origin, embedding: &Embedding) -> Result<Session> {
    let mut session = Session::new(embedding.options.clone());
    embedding.prepare_world(&mut session.world)?;
    let _ = match origin {
        Origin::File(path) => session.run(&files::read_source(path)?, Some(path))?,
        Origin::Text(source) => session.run(source, None)?,
    };
    session.check_params(false)?;
    session.world.note_load();
    Ok(session)
}
