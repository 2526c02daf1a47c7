//! The runs behind a live view, and what the page is told of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde_json::{Value as Json, json};

use super::FrameSink;
use crate::cli::commands::Script;
use crate::cli::run::simulate;
use crate::error::Result;
use crate::export::package;
use crate::model::Value;
use crate::platform::budget::Canceller;
use crate::platform::threads::locked;
use crate::script::{Message, Options, Session};
use crate::world::Param;

/// Of what a run prints and warns.
const MAX_OUTPUT: usize = 20_000;

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
}

#[derive(Default)]
pub(super) struct State {
    /// Each file as it was last seen.
    files: BTreeMap<PathBuf, Stamp>,
    /// What the page has set.
    chosen: BTreeMap<String, Value>,
    is_stale: bool,
    /// The run that is under way, and the flag that ends it.
    run: Option<(Arc<FrameSink>, Canceller)>,
    params: Vec<(String, [Value; 2])>,
    /// The last good run, and how many there have been.
    pub recording: Option<Arc<[u8]>>,
    recordings: u64,
    error: String,
    output: String,
}

impl State {
    pub fn watching(scene: &Path) -> Self {
        Self { files: [(scene.into(), stamp(scene))].into(), is_stale: true, ..Self::default() }
    }

    /// Whether a new run is due. It waits for a file that is still being written, and ends a run that is out of date.
    pub fn poll_changes(&mut self) -> bool {
        let is_changing = self
            .files
            .iter_mut()
            .fold(false, |any, (path, seen)| any | (std::mem::replace(seen, stamp(path)) != *seen));
        self.is_stale |= is_changing;
        self.run.iter().filter(|_| self.is_stale).for_each(|run| run.1.cancel());
        self.is_stale && !is_changing
    }

    /// Takes a map of parameters, or `null` to go back to the script's. They are data, and never run as code.
    pub fn choose(&mut self, change: Json) -> Option<()> {
        match change {
            Json::Null => self.chosen.clear(),
            Json::Object(values)
                if values.keys().all(|name| self.params.iter().any(|param| param.0 == *name)) =>
            {
                self.chosen.extend(values.into_iter().map(|(name, value)| (name, from_json(value))))
            }
            _ => return None,
        }
        self.is_stale = true;
        Some(())
    }

    pub fn status(&self) -> Json {
        let param = |(name, [default, value]): &(String, [Value; 2])| {
            let value = self.chosen.get(name).unwrap_or(value);
            Some(json!({ "name": name, "default": to_json(default)?, "value": to_json(value)? }))
        };
        let progress = self.run.as_ref().map(|run| locked(&run.0.progress).clamp(0.0, 1.0));
        let progress = progress.or(self.is_stale.then_some(0.0));
        let params: Vec<Json> = self.params.iter().filter_map(param).collect();
        json!({ "recording": self.recordings, "progress": progress, "error": self.error, "output": self.output, "params": params })
    }
}

fn from_json(value: Json) -> Value {
    match value {
        Json::Null => Value::Unit,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => {
            number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or(0.0)), Value::Int)
        }
        Json::String(text) => Value::Text(text),
        Json::Array(items) => Value::Array(items.into_iter().map(from_json).collect()),
        Json::Object(entries) => {
            Value::Map(entries.into_iter().map(|(key, item)| (key, from_json(item))).collect())
        }
    }
}

/// `None` for what no control can give.
fn to_json(value: &Value) -> Option<Json> {
    Some(match value {
        Value::Unit => Json::Null,
        Value::Bool(truth) => json!(truth),
        Value::Int(n) => json!(n),
        Value::Float(x) => json!(x),
        Value::Text(text) => json!(text),
        Value::Vector(parts) => json!(parts),
        Value::Array(items) => items.iter().map(to_json).collect::<Option<_>>()?,
        Value::Map(entries) => {
            entries.iter().map(|(key, item)| Some((key.clone(), to_json(item)?))).collect::<Option<_>>()?
        }
        _ => return None,
    })
}

pub(super) struct Runner {
    pub scene: PathBuf,
    pub options: Options,
    pub state: Arc<Mutex<State>>,
}

impl Runner {
    /// Marks a run as under way, and gives the work of it.
    pub fn start(&self) -> impl FnOnce() + Send + use<> {
        let (sink, interrupt, output) =
            (FrameSink::new(), Canceller::new(), Arc::new(Mutex::new(String::new())));
        let (mut options, log, terminal) =
            (self.options.clone(), output.clone(), self.options.on_message.clone());
        options.canceller = interrupt.clone();
        options.on_message = Arc::new(move |message| {
            let mut log = locked(&log);
            match &message {
                _ if log.len() > MAX_OUTPUT => {}
                Message::Print(line) => *log += &format!("{line}\n"),
                Message::Warning(warning) => *log += &format!("warning: {}\n", warning.0.summary()),
            }
            terminal(message)
        });
        let mut state = locked(&self.state);
        let chosen = state.chosen.iter().map(|(name, value)| (name.clone(), Param::Value(value.clone())));
        options.params.extend(chosen);
        (state.is_stale, state.run) = (false, Some((sink.clone(), interrupt.clone())));

        let (scene, state, typed) = (self.scene.clone(), self.state.clone(), self.options.params.clone());
        move || {
            let mut session = Session::new(options.clone());
            session.world.observer = Some(sink.clone());
            let outcome = run(&scene, &mut session, &options).and_then(|()| {
                // Only a mistyped `--set` is an error: the script may have dropped what the page has set.
                let is_read = |name: &String| session.params().iter().any(|param| param.0 == *name);
                if typed.keys().all(is_read) { Ok(()) } else { session.check_params(true) }
            });
            let is_current = !interrupt.is_cancelled();
            // What a failed run has recorded is better than nothing.
            let is_wanted = is_current
                && (outcome.is_ok() || locked(&state).recording.is_none())
                && !sink.recording().is_empty();
            let recording = is_wanted.then(|| package(&mut sink.recording()));

            let mut state = locked(&state);
            state.run = None;
            for path in session.files_read() {
                state.files.entry(path).or_insert_with_key(|path| stamp(path));
            }
            if is_current {
                let mut read = session.params();
                if outcome.is_ok() {
                    state.chosen.retain(|name, _| read.iter().any(|param| param.0 == *name));
                    state.params.clear();
                }
                read.retain(|param| state.params.iter().all(|known| known.0 != param.0));
                state.params.extend(read);
                state.recordings += u64::from(recording.is_some());
                state.recording = recording.map(Into::into).or(state.recording.take());
                state.error = outcome.err().map_or_else(String::new, |error| error.to_string());
                state.output = locked(&output).clone();
            }
        }
    }
}

fn run(scene: &Path, session: &mut Session, options: &Options) -> Result<()> {
    Script::read(scene)?.run_in(session)?;
    let stays = session.world.stays_as_set_up();
    simulate(session, stays, |warning| (options.on_message)(Message::Warning(warning)))
}
