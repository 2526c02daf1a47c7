//! A script with its world, for Rust hosts.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::runtime::{Options, locked};
use super::session::Session;
use crate::error::{Result, Warning};
use crate::files;
use crate::source::Source;
use crate::world::{Param, Value, World};

/// What a scene has to say. The library never prints.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Message {
    /// A line from `print` or `debug`.
    Print(String),
    /// A warning.
    Warning(Warning),
}

enum Origin {
    File(PathBuf),
    Text(Arc<Source>),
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
    options: Options,
    messages: Arc<Mutex<VecDeque<Message>>>,
    session: Session,
}

impl Scene {
    /// Runs the script in this file. Its imports are looked for beside it.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::start(Origin::File(path.as_ref().into()))
    }

    /// Runs this script.
    pub fn from_source(text: &str) -> Result<Self> {
        Self::start(Origin::Text(Source::new("<scene>", text)))
    }

    fn start(origin: Origin) -> Result<Self> {
        const MOST_MESSAGES: usize = 10_000;
        let messages = Arc::new(Mutex::new(VecDeque::new()));
        let queue = messages.clone();
        let options = Options::new(move |message| {
            let mut queue = locked(&queue);
            if queue.len() == MOST_MESSAGES {
                queue.pop_front();
            }
            queue.push_back(message);
        });
        Ok(Self { session: set_up(&origin, &options)?, origin, options, messages })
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
        self.options.params.insert(name.into(), Param::Value(value.into()));
    }

    /// Makes `param(name, ..)` give its default again, from the next [`reload`](Self::reload) on.
    pub fn clear_param(&mut self, name: &str) {
        self.options.params.remove(name);
    }

    /// Reads the script again and runs its set-up, from time 0. If that fails, or a parameter is
    /// one that the script never reads, the scene stays as it was.
    pub fn reload(&mut self) -> Result<()> {
        self.session = set_up(&self.origin, &self.options)?;
        Ok(())
    }

    /// Calls a `fn` of the script.
    pub fn call(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        self.session.call(name, args)
    }

    /// Goes on from a state file that this scene saved, with [`World::save`] or `--out FILE.toml`.
    /// Call it on a scene that has just been loaded. A bad file changes nothing.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.session.resume(path.as_ref())
    }

    /// What was printed and warned of since the last call. The latest 10,000 messages are kept.
    pub fn take_messages(&mut self) -> Vec<Message> {
        locked(&self.messages).drain(..).collect()
    }
}

impl std::fmt::Debug for Scene {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scene").field("world", self.world()).finish_non_exhaustive()
    }
}

fn set_up(origin: &Origin, options: &Options) -> Result<Session> {
    let mut session = Session::new(options.clone());
    let _ = match origin {
        Origin::File(path) => session.run(&files::read_source(path)?, Some(path))?,
        Origin::Text(source) => session.run(source, None)?,
    };
    session.check_params(false)?;
    Ok(session)
}
