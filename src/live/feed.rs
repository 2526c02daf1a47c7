//! What the pages are told: the frames as they come, and the status of the run.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value as Json, json};
use web_time::Instant;

use super::controls;
use crate::error::{Error, Result};
use crate::export::{Stream, message, playing_speed};
use crate::model::Value;
use crate::platform::threads::locked;
use crate::script::ParamRead;
use crate::world::{Frame, Observer, World};

/// Of the end of what a run prints and warns, in bytes.
const MAX_OUTPUT: usize = 20_000;
/// The least time between two batches of messages, and the time for which a run goes on without a look at its commands.
const INTERVAL: Duration = Duration::from_millis(40);
const MAX_BURST: u32 = 20;

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Phase {
    #[default]
    Starting,
    Running,
    Over,
    Failed,
}

#[derive(Default, Serialize)]
#[serde(tag = "kind", rename = "status", rename_all = "camelCase")]
struct Status {
    run: u64,
    phase: Phase,
    /// The time at which the run is to end, if that is known.
    end: Option<f64>,
    /// The earliest time from which it can be changed, if it can.
    touchable: Option<f64>,
    is_touched: bool,
    error: Option<Json>,
    output: String,
    params: Vec<Json>,
}

struct State {
    status: Status,
    /// As it was last sent.
    told: Vec<u8>,
    params: Vec<ParamRead>,
    /// When frames are next sent, unless the run has paused.
    due: Instant,
    pause: Instant,
    /// When the lines sent so far would be done, at one in each `INTERVAL`.
    printed: Instant,
    /// The run is being computed again up to the playhead, which the page need not see.
    is_silent: bool,
}

pub(crate) struct Feed {
    send: Box<dyn Fn(Vec<u8>) + Send + Sync>,
    /// Of the last run that has had a frame. It is locked first, since recording calls closures that may print.
    stream: Mutex<Stream>,
    state: Mutex<State>,
}

/// An endless run plays in real time, unless its `fps` says that seconds are not its scale.
fn speed_of(world: &World) -> f64 {
    match (world.duration(), world.fps()) {
        (f64::INFINITY, 1.0..=1000.0) => 1.0,
        (f64::INFINITY, fps) => 60.0 / fps,
        (end, _) => playing_speed((end - world.time()).max(0.0)),
    }
}

impl Feed {
    pub fn new(send: impl Fn(Vec<u8>) + Send + Sync + 'static) -> Arc<Self> {
        let (status, now) = (Status::default(), Instant::now());
        let state = State {
            status,
            told: Vec::new(),
            params: Vec::new(),
            due: now,
            pause: now,
            printed: now,
            is_silent: false,
        };
        Arc::new(Self { send: Box::new(send), stream: Stream::new(0).into(), state: state.into() })
    }

    /// Sends everything again, for a page that has just come.
    pub fn repeat(&self) {
        let mut stream = locked(&self.stream);
        stream.rewind();
        locked(&self.state).told.clear();
        self.flush(&mut stream);
    }

    /// A run that has ended untouched is sent whole. Packing takes a fifth of the time at most.
    fn flush(&self, stream: &mut Stream) {
        let (start, mut state) = (Instant::now(), locked(&self.state));
        let Status { run, phase, is_touched, .. } = state.status;
        let is_whole = matches!(phase, Phase::Over | Phase::Failed) && !is_touched && stream.run == run;
        if is_whole { stream.whole() } else { stream.news() }.into_iter().for_each(&self.send);
        self.tell(&mut state);
        state.due = Instant::now() + INTERVAL.max(4 * start.elapsed());
    }

    fn tell(&self, state: &mut State) {
        let status = message(&state.status, &[]);
        if status != state.told {
            (self.send)(status.clone());
            state.told = status;
        }
    }

    pub(super) fn run(&self) -> u64 {
        locked(&self.state).status.run
    }

    /// A run begins. The controls stay until it has read its parameters.
    pub(super) fn begin(&self) {
        let mut state = locked(&self.state);
        let (run, params) = (state.status.run + 1, std::mem::take(&mut state.status.params));
        (state.status, state.is_silent) = (Status { run, params, ..Status::default() }, false);
        self.tell(&mut state);
    }

    pub(super) fn print(&self, line: String) {
        let mut state = locked(&self.state);
        let output = &mut state.status.output;
        *output += &(line + "\n");
        if output.len() > 2 * MAX_OUTPUT {
            output.replace_range(..output.ceil_char_boundary(output.len() - MAX_OUTPUT), "…");
        }
        // A few lines in a row are all sent, since a long silence may follow them.
        let now = Instant::now();
        if state.printed <= now + MAX_BURST * INTERVAL {
            state.printed = state.printed.max(now) + INTERVAL;
            self.tell(&mut state);
        }
    }

    /// Unless these are `all`, the others stay: a script that fails has not read them yet.
    pub(super) fn set_params(&self, read: Vec<ParamRead>, are_all: bool) {
        let mut state = locked(&self.state);
        state.params.retain(|_| !are_all);
        for param in read {
            match state.params.iter_mut().find(|known| known.name == param.name) {
                Some(known) => *known = param,
                None => state.params.push(param),
            }
        }
        state.status.params = state.params.iter().filter_map(controls::describe).collect();
    }

    /// The default of a known parameter, and this value for it.
    pub(super) fn choice(&self, name: &str, value: Json) -> Option<[Value; 2]> {
        let state = locked(&self.state);
        let [default, _] = state.params.iter().find(|param| param.name == name)?.values.as_ref()?;
        (!value.is_null()).then(|| [default.clone(), controls::from_json(value, Some(default))])
    }

    /// The run goes on, and can be changed from the time `touchable`.
    pub(super) fn go_on(&self, world: &World, touchable: Option<f64>) {
        let mut state = locked(&self.state);
        let status = &mut state.status;
        (status.phase, status.error, status.touchable) = (Phase::Running, None, touchable);
        status.end = Some(world.duration()).filter(|end| end.is_finite());
        state.pause = Instant::now() + INTERVAL;
    }

    pub(super) fn touch(&self, is_held: bool) {
        locked(&self.stream).touch(is_held);
        let mut state = locked(&self.state);
        state.status.is_touched = true;
        // The page takes the run to go on, until it hears otherwise.
        state.told.clear();
    }

    pub(super) fn silently<T>(&self, work: impl FnOnce() -> T) -> T {
        locked(&self.state).is_silent = true;
        let result = work();
        locked(&self.state).is_silent = false;
        result
    }

    /// The run waits, so what it has is sent at once.
    pub(super) fn rest(&self) {
        self.flush(&mut locked(&self.stream));
    }

    pub(super) fn end(&self, phase: Phase, error: Option<&Error>) {
        let mut state = locked(&self.state);
        let place = |error: &Error| {
            error.location().map(|at| json!({ "file": at.file(), "line": at.line(), "column": at.column() }))
        };
        state.status.error =
            error.map(|it| json!({ "text": it.to_string(), "summary": it.summary(), "place": place(it) }));
        state.status.phase = phase;
        drop(state);
        self.rest();
    }
}

impl Observer for Feed {
    fn wants_frames(&self) -> bool {
        true
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        let (mut stream, run) = (locked(&self.stream), self.run());
        let is_first = stream.run != run;
        if is_first {
            *stream = Stream::new(run);
            stream.speed = speed_of(frame.world);
        }
        // A script that steps the world itself heeds no playhead, so its frames are thinned as any long run's are.
        if frame.world.duration().is_infinite() && locked(&self.state).status.phase == Phase::Running {
            stream.recording.keep_latest();
        }
        stream.record(frame)?;
        let is_due = |state: &State| !state.is_silent && Instant::now() >= state.due;
        if is_first || is_due(&locked(&self.state)) {
            self.flush(&mut stream);
        }
        Ok(())
    }

    fn progress(&self, _: f64, _: f64) {}

    fn wants_pause(&self) -> bool {
        let state = locked(&self.state);
        !state.is_silent && Instant::now() >= state.pause
    }
}
