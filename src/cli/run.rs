//! `sprung run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::arguments::RunArguments;
use super::commands::{Script, protect_inputs};
use super::config::Config;
use super::console::Console;
use super::recorder::{Ending, Recorder};
use super::{Failure, Outcome, summary};
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::export::{Format, Output, probes_path};
use crate::platform::files::{self, Grant};
use crate::script::Session;
use crate::text;
use crate::world::{Observer, Param, World};

pub(super) fn run(arguments: RunArguments, console: &Arc<Console>) -> Outcome {
    arguments.threads.into_iter().for_each(crate::limit_threads);
    let config = Config::of(&arguments.settings).map_err(Failure::Usage)?;
    let destinations = destinations(&arguments, &config).map_err(Failure::Usage)?;
    let files_of = |&(path, format): &Destination| {
        path.map(PathBuf::from).into_iter().chain(path.filter(|_| format == Format::Csv).map(probes_path))
    };
    let mut options = console.script_options(&arguments.script);
    options.drops_unread_history = true;
    options.keeps_exhibits = destinations.iter().any(|(_, format)| matches!(format, Format::Picture(_)));
    // A script may save to the state file as it goes, since that is written only at the end.
    options.files =
        Grant::all_but(destinations.iter().filter(|(_, format)| *format != Format::Toml).flat_map(files_of));
    let configured = config.params.iter().map(|(name, value)| (name.clone(), Param::Value(value.clone())));
    let saved = arguments.resume.as_deref().map(World::given_in).unwrap_or_default();
    for (name, param) in configured.chain(saved.params.clone()) {
        options.params.entry(name).or_insert(param);
    }
    let mut session = Session::new(options);
    session.world.pin_as_given(saved);
    config.pin(&mut session.world).map_err(Failure::Usage)?;
    let uses_stdout = destinations.iter().any(|(path, _)| path.is_none());
    console.is_stdout_taken.store(uses_stdout, Relaxed);
    console.writes_files.store(destinations.iter().any(|(path, _)| path.is_some()), Relaxed);

    let script = Script::read(&arguments.scene)?;
    let protect = |inputs: &[PathBuf]| {
        let mut outputs = destinations.iter().flat_map(files_of);
        outputs.try_for_each(|out| protect_inputs(inputs, &out)).map_err(Failure::Usage)
    };
    protect(&script.inputs_with(arguments.settings.config.as_deref()))?;
    if !script.may_define_steppers() {
        let place = config.integrator_place.clone();
        session.world.host.steppers.check().map_err(|error| Failure::Usage(error.at(place)))?;
    }
    let open = |&(path, format)| Output::open(path, format, &script.title());
    let outputs = destinations.iter().map(open).collect::<Result<_>>()?;
    let shows_bar = !arguments.quiet && Console::can_show_progress();
    let (recorder, resumed) =
        (Arc::new(Recorder::new(outputs, console.clone(), shows_bar)), arguments.resume.as_deref());

    let untouched = session.world.version();
    let set_up = set_up(&mut session, &script, resumed, &recorder);
    let uses_world = session.world.version() != untouched;
    // A script that steps the world itself has a state worth keeping when a step fails.
    let has_state = set_up.is_ok() || (resumed.is_none() && session.world.has_run());
    let start = resumed.map_or(0.0, |_| session.world.time());
    // A name that the script works out is known only once it has been read.
    let outcome = set_up.and_then(|stays| {
        protect(&session.files_read())?;
        simulate(&mut session, stays, |warning| console.print_error(warning))?;
        session.check_params(true).map_err(Failure::Usage)
    });
    console.end_progress();
    let inputs = session.files_read();
    let outcome = protect(&inputs).and(outcome);
    let ending = match &outcome {
        Ok(()) => Ending::Finished,
        Err(_) if session.world.time() == start => Ending::NotBegun,
        Err(Failure::Run(error)) if error.kind() == ErrorKind::Interrupted => Ending::Interrupted,
        Err(_) => Ending::Failed,
    };
    if let Err(Failure::Run(error)) = &outcome {
        recorder.note_failure(error);
    }
    let closed = recorder.finish(has_state.then_some(&session.world), ending, resumed, &inputs);
    if let (Err(_), Err(error)) = (&outcome, &closed) {
        console.print_error(error);
    }
    outcome?;
    closed?;
    if !arguments.quiet && !uses_stdout && uses_world {
        console.say(summary::of(&session.world)?);
    }
    Ok(())
}

/// `None` is standard output.
type Destination<'a> = (Option<&'a Path>, Format);

fn destinations<'a>(arguments: &'a RunArguments, config: &'a Config) -> Result<Vec<Destination<'a>>> {
    let paths = if arguments.out.is_empty() { &config.out } else { &arguments.out };
    let format = arguments.format.as_deref().map(Format::named).transpose()?;
    if format.is_some() && !paths.iter().any(|path| path == Path::new("-")) {
        return Err(Error::invalid("`--format` applies only to `--out -`")
            .with_help("a file's ending gives its format"));
    }
    let mut found: Vec<Destination> = Vec::new();
    for path in paths {
        let file = Some(path.as_path()).filter(|path| *path != Path::new("-"));
        if paths.iter().any(|other| {
            Format::of(other).is_ok_and(|format| format == Format::Csv)
                && files::identity(&probes_path(other)) == files::identity(path)
        }) {
            return Err(Error::invalid(format!("`{}` is where the probes go", path.display()))
                .with_help("choose another name"));
        }
        if !found.iter().any(|(earlier, _)| earlier.map(files::identity) == file.map(files::identity)) {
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
        session.unseen(|world| recorder.resume(world))?;
    }
    Ok(stays && resume.is_none())
}

pub(super) fn simulate(session: &mut Session, stays: bool, warn: impl Fn(Warning)) -> Result<()> {
    let world = &mut session.world;
    let (time, duration) = (world.time(), world.settings().duration());
    if !stays && time > duration && duration > 0.0 && !crate::ode::is_same_time(time, duration) {
        let (time, duration) = (text::short(time), text::short(duration));
        let error = Error::invalid(format!("the world is at t = {time}, past its duration of {duration}"));
        warn(Warning(error.with_help("`duration` is the time at which to stop, not a length")));
    }
    let ran = if stays { Ok(()) } else { world.run_to_end() };
    match ran {
        Ok(()) => session.unseen(World::show_last_state),
        Err(error) if error.kind() == ErrorKind::Interrupted => {
            // The outputs end where the state does, so that a resumed run can go on in them.
            _ = session.unseen(World::show_last_state);
            Err(Error::interrupted()
                .reworded(|what| format!("{what} at t = {}", text::short(session.world.time()))))
        }
        Err(error) => Err(error),
    }
}
