//! `sprung run`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::arguments::RunArguments;
use super::commands::{Script, protect_inputs};
use super::config::Config;
use super::console::Console;
use super::{Failure, Outcome, summary};
use crate::error::{Error, ErrorKind, Result};
use crate::export::{Format, Output, is_closed_pipe, probes_path};
use crate::script::Session;
use crate::text;
use crate::threads::locked;
use crate::world::{Frame, Observer, Param, World};

pub(super) fn run(arguments: RunArguments, console: &Arc<Console>) -> Outcome {
    arguments.threads.into_iter().for_each(crate::limit_threads);
    let config = Config::of(&arguments.settings).map_err(Failure::Usage)?;
    let mut options = console.script_options(&arguments.script);
    options.drops_unread_history = true;
    let configured = config.params.iter().map(|(name, value)| (name.clone(), Param::Value(value.clone())));
    let saved = arguments.resume.as_deref().map(World::given_in).unwrap_or_default();
    for (name, param) in configured.chain(saved.params.clone()) {
        options.params.entry(name).or_insert(param);
    }
    let mut session = Session::new(options);
    session.world.pin_as_given(saved);
    config.pin(&mut session.world).map_err(Failure::Usage)?;
    let destinations = destinations(&arguments, &config).map_err(Failure::Usage)?;
    let uses_stdout = destinations.iter().any(|(path, _)| path.is_none());
    console.is_stdout_taken.store(uses_stdout, Relaxed);
    console.writes_files.store(destinations.iter().any(|(path, _)| path.is_some()), Relaxed);

    let script = Script::read(&arguments.scene)?;
    let protect = |inputs: Vec<PathBuf>| {
        let files = destinations.iter().filter_map(|&(path, format)| Some((path?, format)));
        files
            .flat_map(|(path, format)| {
                [Some(path.into()), (format == Format::Csv).then(|| probes_path(path))]
            })
            .flatten()
            .try_for_each(|out| protect_inputs(&inputs, &out))
            .map_err(Failure::Usage)
    };
    protect(script.inputs_with(arguments.settings.config.as_deref()))?;
    if !script.may_define_steppers() {
        let place = config.integrator_place.clone();
        session.world.host.steppers.check().map_err(|error| Failure::Usage(error.at(place)))?;
    }
    let outputs = destinations
        .iter()
        .map(|&(path, format)| Output::open(path, format, &script.title()))
        .collect::<Result<_>>()?;
    let recorder = Arc::new(Recorder::new(
        outputs,
        (!arguments.quiet && Console::can_show_progress()).then(|| console.clone()),
    ));

    let set_up = set_up(&mut session, &script, arguments.resume.as_deref(), &recorder);
    // A script that steps the world itself has a state worth keeping when a step fails.
    let is_set_up = set_up.is_ok() || (arguments.resume.is_none() && session.world.has_run());
    let outcome = set_up.and_then(|stays| {
        protect(session.files_read())?;
        Ok(simulate(&mut session, stays, |warning| console.complain(warning))?)
    });
    console.end_progress();
    // A name that the script works out is known only now. Unfinished outputs leave earlier files as they are.
    protect(session.files_read()).inspect_err(|_| recorder.outputs().clear())?;
    // Every output is closed, whatever else fails.
    let closings: Vec<_> = recorder
        .outputs()
        .iter_mut()
        .map(|output| output.finish(is_set_up.then_some(&session.world)))
        .collect();
    outcome?;
    closings
        .into_iter()
        .filter(|closing| !closing.as_ref().is_err_and(is_closed_pipe))
        .collect::<Result<()>>()?;
    session.check_params(true).map_err(Failure::Usage)?;
    if !arguments.quiet && !uses_stdout {
        console.say(summary::of(&session.world)?);
    }
    Ok(())
}

/// `None` is standard output.
fn destinations<'a>(
    arguments: &'a RunArguments,
    config: &'a Config,
) -> Result<Vec<(Option<&'a Path>, Format)>> {
    let paths = if arguments.out.is_empty() { &config.out } else { &arguments.out };
    let format = arguments.format.as_deref().map(Format::named).transpose()?;
    if format.is_some() && !paths.iter().any(|path| path == Path::new("-")) {
        return Err(Error::invalid("`--format` applies only to `--out -`")
            .with_help("a file's ending gives its format"));
    }
    let identity = |path: &Path| {
        path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
    };
    let mut found: Vec<(Option<&Path>, Format)> = Vec::new();
    for path in paths {
        let file = Some(path.as_path()).filter(|path| *path != Path::new("-"));
        if paths.iter().any(|other| {
            Format::of(other).is_ok_and(|format| format == Format::Csv) && probes_path(other) == *path
        }) {
            return Err(Error::invalid(format!("`{}` is where the probes go", path.display()))
                .with_help("choose another name"));
        }
        if !found.iter().any(|(earlier, _)| earlier.map(identity) == file.map(identity)) {
            found.push((file, file.map_or(Ok(format.unwrap_or(Format::Csv)), Format::of)?));
        }
    }
    Ok(found)
}

/// Returns whether the world is to stay where the script left it.
fn set_up(
    session: &mut Session,
    script: &Script,
    resume: Option<&Path>,
    recorder: &Arc<Recorder>,
) -> Result<bool, Failure> {
    // The frames of a resumed run begin where it does.
    session.world.observer = resume.is_none().then(|| recorder.clone() as Arc<dyn Observer>);
    let ran = script.run_in(session);
    if ran.is_ok() || session.world.has_run() {
        session.world.host.steppers.check().map_err(Failure::Usage)?;
    }
    ran?;
    session.check_params(false).map_err(Failure::Usage)?;
    let stays = session.world.stays_as_set_up();
    if let Some(path) = resume {
        session.resume(path)?;
        session.world.observer = Some(recorder.clone());
        session.world.show_first_state()?;
    }
    Ok(stays && resume.is_none())
}

pub(super) fn simulate(session: &mut Session, stays: bool, warn: impl Fn(crate::Warning)) -> Result<()> {
    let world = &mut session.world;
    let (time, duration) = (world.time(), world.settings().duration());
    if !stays && time > duration && duration > 0.0 && !crate::ode::is_same_time(time, duration) {
        let message = format!(
            "the world is at t = {}, past its duration of {}",
            text::short(time),
            text::short(duration)
        );
        warn(crate::Warning(
            Error::invalid(message).with_help("`duration` is the time at which to stop, not a length"),
        ));
    }
    let ran = if stays { Ok(()) } else { world.run_to_end() };
    let at_time = |error: Error| match error.kind() {
        ErrorKind::Interrupted => {
            Error::interrupted().reworded(|what| format!("{what} at t = {}", text::short(world.time())))
        }
        _ => error,
    };
    ran.map_err(at_time)?;
    world.show_last_state()
}

/// Passes frames to the outputs, and progress to the bar.
struct Recorder {
    outputs: Mutex<Vec<Output>>,
    wants_frames: bool,
    /// With the moment at which the bar is next drawn.
    console: Option<(Arc<Console>, Mutex<Instant>)>,
}

impl Recorder {
    fn new(outputs: Vec<Output>, console: Option<Arc<Console>>) -> Self {
        // A short run shows no bar.
        let console =
            console.map(|console| (console, Mutex::new(Instant::now() + Duration::from_millis(500))));
        Self { wants_frames: outputs.iter().any(Output::wants_frames), outputs: outputs.into(), console }
    }

    fn outputs(&self) -> MutexGuard<'_, Vec<Output>> {
        locked(&self.outputs)
    }
}

impl Observer for Recorder {
    fn wants_frames(&self) -> bool {
        self.wants_frames
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        let mut outputs = self.outputs();
        for index in (0..outputs.len()).rev() {
            match outputs[index].write(frame) {
                // The files still want the whole run.
                Err(error) if is_closed_pipe(&error) && outputs.len() > 1 => drop(outputs.remove(index)),
                // What the others hold is no run to replace their earlier files with.
                Err(error) if error.kind() == ErrorKind::Io => {
                    outputs.clear();
                    return Err(error);
                }
                written => written?,
            }
        }
        Ok(())
    }

    fn progress(&self, time: f64, end: f64) {
        let Some((console, due)) = &self.console else { return };
        let (now, mut due) = (Instant::now(), locked(due));
        if now >= *due {
            *due = now + Duration::from_millis(100);
            console
                .show_progress(time / end, format!("t = {} of {}", text::rounded(time, 4), text::short(end)));
        }
    }
}
