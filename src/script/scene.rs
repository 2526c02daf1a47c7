//! A script with its world, for Rust hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rhai::{Dynamic, FuncArgs};

use super::embedding::{Embedding, Inbox, Message};
use super::session::Session;
use crate::error::Result;
use crate::io::state::{StateFile, cannot_resume};
use crate::model::Value;
use crate::platform::budget::Budget;
use crate::platform::files;
use crate::source::Source;
use crate::world::{Numbering, Param, World};

#[derive(Clone)]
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
    /// Its world as the set-up left it, by which a reload tells what the run has changed.
    loaded: World,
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
        let session = set_up(&origin, &embedding, None)?;
        Ok(Self { loaded: session.world.fork(), session, origin, embedding, inbox })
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
        self.restart(self.origin.clone())
    }

    /// The same with another script, which is the scene's from then on.
    pub fn reload_source(&mut self, text: &str) -> Result<()> {
        self.restart(Origin::text(text))
    }

    fn restart(&mut self, origin: Origin) -> Result<()> {
        let session = set_up(&origin, &self.embedding, None)?;
        self.replace(session.world.fork(), session);
        self.origin = origin;
        Ok(())
    }

    fn replace(&mut self, loaded: World, mut session: Session) {
        session.world.take_host_state(&mut self.session.world);
        (self.loaded, self.session) = (loaded, session);
    }

    /// Reads the script again, and keeps the state: the time, and the motion and the handles of the bodies that are still
    /// there. Forces, constants and hooks are the new script's. If that fails, the scene stays as it was.
    ///
    /// ```
    /// let script = |g| format!("world.gravity = [0, {g}]; world.particle(#{{ name: `ball` }});");
    /// let mut scene = sprung::Scene::from_source(&script(-2))?;
    /// let ball = scene.world().body("ball")?;
    /// scene.world_mut().run(1.0)?;
    /// scene.hot_reload_source(&script(2))?;
    /// scene.world_mut().run(1.0)?;
    /// assert!((scene.world().position(ball)?.y + 2.0).abs() < 1e-12);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn hot_reload(&mut self) -> Result<()> {
        self.take_over_by(self.origin.clone())
    }

    /// The same with another script, which is the scene's from then on.
    pub fn hot_reload_source(&mut self, text: &str) -> Result<()> {
        self.take_over_by(Origin::text(text))
    }

    /// Handles are chosen before the script runs, so where its parts have changed it runs a second time.
    fn take_over_by(&mut self, origin: Origin) -> Result<()> {
        let (loaded, present) = (&self.loaded, &self.session.world);
        let guess = Numbering::as_before(loaded, present);
        let mut session = set_up(&origin, &self.embedding, Some(guess.clone()))?;
        if let Some(numbering) = guess.corrected(&session.world, loaded, present) {
            session = self.set_up_again(&origin, numbering)?;
        }
        let fresh = session.world.fork();
        session.world.take_over(loaded, present)?;
        self.replace(fresh, session);
        self.origin = origin;
        Ok(())
    }

    /// What it prints and warns of has been heard already.
    fn set_up_again(&self, origin: &Origin, numbering: Numbering) -> Result<Session> {
        let (mut quiet, is_heard) = (self.embedding.clone(), Arc::new(AtomicBool::new(false)));
        let (listen, is_on) = (quiet.options.on_message.clone(), is_heard.clone());
        quiet.options.on_message = Arc::new(move |message| {
            if is_on.load(Ordering::Relaxed) {
                listen(message)
            }
        });
        set_up(origin, &quiet, Some(numbering)).inspect(|_| is_heard.store(true, Ordering::Relaxed))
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
    /// A bad file changes nothing.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.load_state(StateFile::read(path.as_ref())?).map_err(|why| cannot_resume(path.as_ref(), why))
    }

    /// The same from what [`World::to_bytes`] has given, with the variables that closures have captured. When it rolls
    /// a scene back, the handles of that moment are valid again.
    pub fn restore_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.load_state(StateFile::from_bytes(bytes)?)
    }

    fn load_state(&mut self, file: StateFile) -> Result<()> {
        let numbering = (file.created != self.loaded.unusual_numbers())
            .then(|| Numbering::of_file(&file.created, self.world().stamp()));
        let Some(numbering) = numbering.flatten() else { return self.session.load(file) };
        let mut session = self.set_up_again(&self.origin, numbering)?;
        let loaded = session.world.fork();
        session.world.share_registry(self.world());
        session.load(file)?;
        self.replace(loaded, session);
        self.world_mut().take_events();
        Ok(())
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

fn set_up(origin: &Origin, embedding: &Embedding, numbering: Option<Numbering>) -> Result<Session> {
    let mut session = Session::new(embedding.options.clone());
    numbering.into_iter().for_each(|it| session.world.follow_numbering(it));
    embedding.prepare_world(&mut session.world)?;
    let _ = match origin {
        Origin::File(path) => session.run(&files::read_source(path)?, Some(path))?,
        Origin::Text(source) => session.run(source, None)?,
    };
    session.check_params(false)?;
    embedding.finish_world(&mut session.world)?;
    session.world.end_numbering();
    session.world.end_script();
    session.world.note_load();
    Ok(session)
}
