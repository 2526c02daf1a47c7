//! A scene that is watched and touched while it runs: the engine behind `sprung view` and the playground.
//!
//! The page sends [`Command`]s as JSON. It gets a status, clips of frames and exhibits, as `export/page` packs them.

mod controls;
mod feed;
mod hand;
mod run;
#[cfg(test)]
mod tests;
#[cfg(all(target_family = "wasm", feature = "playground"))]
mod worker;

use std::sync::Arc;

use serde::Deserialize;

use crate::error::{ErrorKind, Result};
use crate::script::{Message, Options, Session};
pub(crate) use feed::Feed;
use feed::Phase;
use run::Run;

/// Runs a scene's script in a session.
pub(crate) type SetUp = Box<dyn Fn(&mut Session) -> Result<()>>;

/// The page's place in a run.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Playhead {
    run: u64,
    time: f64,
    /// Simulated seconds for each real one.
    rate: f64,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Command {
    /// A run without an end stays a little ahead of this.
    Play {
        at: Playhead,
    },
    /// Sets a `param`: from a moment on, or else from the start. `null` gives it back to the script.
    Choose {
        name: String,
        value: serde_json::Value,
        at: Option<Playhead>,
    },
    /// Hangs a spring on a point of a body, in the body's axes. `size` is that of the view.
    Grab {
        at: Playhead,
        body: u64,
        local: [f64; 3],
        to: [f64; 3],
        size: f64,
    },
    /// Moves the spring's other end.
    Pull {
        at: Playhead,
        to: [f64; 3],
    },
    Release,
    /// Runs the scene again, untouched. `reset` also gives all parameters back to the script.
    Restart {
        reset: bool,
    },
}

pub(crate) struct Live {
    set_up: SetUp,
    options: Options,
    feed: Arc<Feed>,
    run: Option<Run>,
    /// The scene is to be run from its start.
    is_stale: bool,
    /// The parameters have changed, from this moment on.
    changed: Option<Playhead>,
}

impl Live {
    pub fn new(set_up: SetUp, mut options: Options, feed: Arc<Feed>) -> Self {
        let (listen, page) = (options.on_message.clone(), feed.clone());
        options.on_message = Arc::new(move |message| {
            page.print(match &message {
                Message::Print(line) => line.clone(),
                Message::Warning(warning) => format!("warning: {}", warning.0.summary()),
            });
            listen(message)
        });
        (options.keeps_exhibits, options.drops_unread_history) = (true, true);
        Self { set_up, options, feed, run: None, is_stale: true, changed: None }
    }

    /// Its script, or a file that it reads, has changed.
    pub fn outdate(&mut self) {
        self.is_stale = true;
    }

    pub fn obey(&mut self, command: Command) {
        let number = self.feed.run();
        let run = self.run.as_mut().filter(|_| !self.is_stale);
        let outcome = match (command, run) {
            (Command::Choose { name, value, at }, _) => {
                match self.feed.choice(&name, value) {
                    Some(choice) => _ = self.options.chosen.insert(name, choice),
                    None => _ = self.options.chosen.remove(&name),
                }
                self.changed = at.filter(|at| at.run == number);
                self.is_stale |= self.changed.is_none();
                Ok(())
            }
            (Command::Restart { reset }, _) => {
                self.options.chosen.retain(|_, _| !reset);
                self.is_stale = true;
                Ok(())
            }
            (Command::Play { at }, Some(run)) if at.run == number => run.follow(at, None),
            (Command::Pull { at, to }, Some(run)) if at.run == number => run.follow(at, Some(to.into())),
            (Command::Grab { at, body, local, to, size }, Some(run)) if at.run == number => {
                run.grab(at, (body, local.into()), to.into(), size)
            }
            (Command::Release, Some(run)) => run.release(),
            _ => Ok(()),
        };
        self.heed(outcome);
    }

    /// Does some hundredths of a second of work, or a script's whole set-up. False if there was none to do.
    pub fn work(&mut self) -> bool {
        let outcome = match (self.changed.take(), &mut self.run) {
            _ if self.is_stale => self.start(),
            (Some(at), Some(run)) => {
                run.change(at, &self.set_up, &self.options).map(|is_done| self.is_stale = !is_done)
            }
            (Some(_), None) => self.start(),
            (None, Some(run)) if run.has_work() => run.advance(),
            _ => return false,
        };
        self.heed(outcome);
        true
    }

    fn start(&mut self) -> Result<()> {
        (self.is_stale, self.run) = (false, None);
        self.feed.begin();
        let run = self.run.insert(Run::start(&self.set_up, &self.options, &self.feed)?);
        // A choice lapses with its parameter, or when the script's default is edited.
        let params = run.params();
        self.options.chosen.retain(|name, _| params.iter().all(|it| it.name != *name || it.is_chosen));
        Ok(())
    }

    fn heed(&mut self, outcome: Result<()>) {
        match outcome {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => self.is_stale = true,
            Err(error) => {
                self.run.iter_mut().for_each(Run::abandon);
                self.feed.end(Phase::Failed, Some(&error));
            }
        }
    }
}
