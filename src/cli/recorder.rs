//! The outputs of `sprung run`, and what becomes of the files that they replace.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::commands::protect_inputs;
use super::console::Console;
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::export::{Earlier, Output, is_closed_pipe};
use crate::platform::files;
use crate::platform::threads::locked;
use crate::text;
use crate::world::{Frame, Observer, World};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Finished,
    Interrupted,
    Failed,
    /// It failed or was interrupted before any time had passed.
    NotBegun,
}

/// Passes frames to the outputs, and progress to the bar.
pub(super) struct Recorder {
    outputs: Mutex<Vec<Output>>,
    wants_frames: bool,
    /// A file could not be written, as on a full disk.
    has_lost_file: AtomicBool,
    console: Arc<Console>,
    /// The moment at which the bar is next drawn, if there is one.
    bar_due: Option<Mutex<Instant>>,
}

impl Recorder {
    pub fn new(outputs: Vec<Output>, console: Arc<Console>, shows_bar: bool) -> Self {
        Self {
            wants_frames: outputs.iter().any(Output::wants_frames),
            outputs: outputs.into(),
            has_lost_file: false.into(),
            console,
            // A short run shows no bar.
            bar_due: shows_bar.then(|| Mutex::new(Instant::now() + Duration::from_millis(500))),
        }
    }

    /// Begins the outputs of a resumed run.
    pub fn resume(&self, world: &World) -> Result<()> {
        if !self.wants_frames {
            return Ok(());
        }
        world.with_present_frame(|frame, is_shown| self.each_output(|output| output.resume(frame, is_shown)))
    }

    fn each_output(&self, write: impl Fn(&mut Output) -> Result<()>) -> Result<()> {
        let mut outputs = locked(&self.outputs);
        for index in (0..outputs.len()).rev() {
            match write(&mut outputs[index]) {
                // The files still want the whole run.
                Err(error) if is_closed_pipe(&error) && outputs.len() > 1 => drop(outputs.remove(index)),
                Err(error) if error.kind() == ErrorKind::Io => {
                    self.has_lost_file.store(outputs.remove(index).is_file(), Relaxed);
                    return Err(error);
                }
                written => written?,
            }
        }
        Ok(())
    }

    pub fn note_failure(&self, error: &Error) {
        locked(&self.outputs).iter_mut().for_each(|output| output.note_failure(error));
    }

    /// Closes every output, whatever else fails. Without a `world`, no state file is written.
    pub fn finish(
        &self,
        world: Option<&World>,
        ending: Ending,
        resumed: Option<&Path>,
        inputs: &[PathBuf],
    ) -> Result<()> {
        let guard = |path: &Path, earlier: Earlier| {
            let is_resumed_file =
                resumed.is_some_and(|resumed| files::identity(resumed) == files::identity(path));
            if ending == Ending::NotBegun
                || self.has_lost_file.load(Relaxed)
                || protect_inputs(inputs, path).is_err()
            {
                return Ok(false);
            }
            let why = match (earlier, ending) {
                (Earlier::Continued, _) => None,
                (Earlier::NewState, _) => Some("was written while the run went on"),
                (Earlier::State, Ending::Interrupted) if is_resumed_file => None,
                (_, Ending::Interrupted | Ending::Failed) => {
                    Some("is replaced by that of a run which did not finish")
                }
                (Earlier::Frames, _) if resumed.is_some() => Some("cannot be continued by the resumed run"),
                _ => None,
            };
            if let Some(why) = why {
                self.console.print_error(keep_earlier(path, why)?);
            }
            Ok(true)
        };
        let mut outputs = std::mem::take(&mut *locked(&self.outputs));
        // A scheduler waits only so long before it kills.
        outputs.sort_by_key(Output::finishing_order);
        let closings: Vec<_> = outputs.iter_mut().map(|output| output.finish(world, &guard)).collect();
        closings.into_iter().filter(|closing| !closing.as_ref().is_err_and(is_closed_pipe)).collect()
    }
}

/// Keeps a copy of a file that is about to be replaced, and gives the warning of that.
pub(super) fn keep_earlier(path: &Path, why: &str) -> Result<Warning> {
    let old = files::keep_copy(path)?;
    Ok(Warning(Error::invalid(format!("`{}` {why}, and is kept as `{}`", path.display(), old.display()))))
}

impl Observer for Recorder {
    fn wants_frames(&self) -> bool {
        self.wants_frames
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        self.each_output(|output| output.write(frame))
    }

    fn progress(&self, time: f64, end: f64) {
        let Some(due) = &self.bar_due else { return };
        let (now, mut due) = (Instant::now(), locked(due));
        if now >= *due {
            *due = now + Duration::from_millis(100);
            self.console
                .show_progress(time / end, format!("t = {} of {}", text::rounded(time, 4), text::short(end)));
        }
    }
}
