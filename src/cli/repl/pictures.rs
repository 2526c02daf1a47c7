//! `:plot` and `:view`. Where they need a run, they take it and then go back.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::export::{Recording, page};
use crate::platform::threads::locked;
use crate::script::Session;
use crate::source::Source;
use crate::world::{Frame, Observer};

/// The rest of the duration; or once that is over, as long again.
const TIME_AHEAD: &str =
    "if world.time < world.duration { world.duration - world.time } else { world.duration }";

fn run(session: &mut Session, code: &str) -> Result<rhai::Dynamic> {
    session.run(&Source::new("<repl>", code), None)
}

fn on_trial<T>(session: &mut Session, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
    let before = session.checkpoint();
    let outcome = work(session);
    session.world.observer = None;
    session.go_back(before).and(outcome)
}

/// `code` is what `plot` takes after its path, a probe's name, or a number or a vector to follow through the run ahead.
pub(super) fn plot(session: &mut Session, code: &str) -> Result<String> {
    if code.is_empty() {
        return Err(Error::invalid("`:plot` needs something to draw")
            .with_help("write `:plot world.energy`, or `:plot linspace(0, 6, 99), |x| sin(x)`"));
    }
    let figure = on_trial(session, |session| {
        let mut values = run(session, &format!("[{code}]"))?.into_array().unwrap_or_default();
        let label = match &values[..] {
            [name] if name.is_string() => {
                let (label, history) = (name.to_string(), format!("world.recorded({code})"));
                let ahead = format!("if {history}.t.len() < 2 {{ world.run({TIME_AHEAD}); }} {history}");
                values = vec![run(session, &ahead)?];
                Some(label)
            }
            [value] if value.is_float() || value.is_int() || value.is::<crate::geometry::Vec3>() => {
                let probe = format!("world.probe(\":plot\", || {code})");
                let ahead = format!("{probe}; world.run({TIME_AHEAD}); world.recorded(\":plot\")");
                values = vec![run(session, &ahead)?];
                Some(code.into())
            }
            _ => None,
        };
        let mut figure = session.figure(values)?;
        label.into_iter().for_each(|label| figure.panels[0].labels[1] = label);
        Ok(figure)
    })?;
    Ok(figure.panels[0].to_text(std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none()))
}

struct FrameSink(Mutex<Recording>);

impl Observer for FrameSink {
    fn wants_frames(&self) -> bool {
        true
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        locked(&self.0).record(frame)
    }

    fn progress(&self, _: f64, _: f64) {}
}

/// Returns the page, which is a temporary file that stays.
pub(super) fn view(session: &mut Session, seconds: &str) -> Result<PathBuf> {
    let sink = Arc::new(FrameSink(Recording::for_player().into()));
    on_trial(session, |session| {
        session.world.observer = Some(sink.clone());
        session
            .world
            .with_present_frame(|frame, is_shown| if is_shown { sink.frame(frame) } else { Ok(()) })?;
        _ = run(session, &format!("world.run({});", if seconds.is_empty() { TIME_AHEAD } else { seconds }))?;
        session.world.show_last_state()
    })?;
    let failed = |cause: std::io::Error| Error::io("write a page in", &std::env::temp_dir(), cause);
    let mut file = tempfile::Builder::new().prefix("sprung-").suffix(".html").tempfile().map_err(failed)?;
    file.write_all(page("sprung", Some(&mut locked(&sink.0)), None).as_bytes()).map_err(failed)?;
    file.keep().map(|kept| kept.1).map_err(|error| failed(error.error))
}
