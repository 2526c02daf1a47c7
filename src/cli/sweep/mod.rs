//! `sprung sweep` and `sprung join`: many runs, one table.

mod grid;
mod inputs;
mod journal;
mod printer;
mod shard;
mod table;
mod trial;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use super::arguments::{SettingArguments, SweepArguments};
use super::commands::{Script, protect_inputs};
use super::config::Config;
use super::console::Console;
use super::{Failure, Outcome, STACK_BYTES};
use crate::error::{Error, ErrorKind, Result};
use crate::export::Format;
use crate::platform::files;
use crate::script::Message;
use crate::text;
use crate::world::Param;
use grid::Grid;
use journal::Journal;
use printer::Printer;
use shard::Shard;
use table::{Row, Table};
use trial::Plan;

/// `None` is standard output.
fn destination(out: Option<&Path>) -> Result<Option<&Path>, Failure> {
    match out.filter(|path| *path != Path::new("-")) {
        Some(path) if !Format::of(path).is_ok_and(|format| format == Format::Csv) => Err(Failure::Usage(
            Error::invalid(format!("a sweep's table is CSV, which `{}` is not", path.display()))
                .with_help("end it in .csv"),
        )),
        path => Ok(path),
    }
}

fn plan(arguments: &SweepArguments, out: Option<&Path>, console: &Arc<Console>) -> Result<Plan, Failure> {
    let grid = Grid::parse(&arguments.vary).map_err(Failure::Usage)?;
    let (config, mut options) =
        (Config::of(&arguments.settings).map_err(Failure::Usage)?, console.script_options(&arguments.script));
    let flags = Config::of(&SettingArguments { config: None, ..arguments.settings.clone() })?.settings;
    let is_set = |name: &&str| options.params.contains_key(*name) || flags.iter().any(|flag| flag.0 == *name);
    if let Some(name) = grid.names().find(is_set) {
        let error = Error::invalid(format!("`{name}` is both set and varied"));
        return Err(Failure::Usage(error.with_help("leave out the flag that sets it")));
    }
    options.drops_unread_history = true;
    for (name, value) in &config.params {
        options.params.entry(name.clone()).or_insert(Param::Value(value.clone()));
    }
    options.files = files::Grant::all_but(out);
    let script = Script::read(&arguments.scene)?;
    Ok(Plan { named: script.inputs_with(None), script, grid, config, options, out: out.map(PathBuf::from) })
}

pub(super) fn sweep(arguments: &SweepArguments, console: &Arc<Console>) -> Outcome {
    let out = destination(arguments.out.as_deref())?;
    let plan = plan(arguments, out, console)?;
    let protect = |path| protect_inputs(&plan.script.inputs_with(arguments.settings.config.as_deref()), path);
    out.into_iter().try_for_each(protect).map_err(Failure::Usage)?;
    if !plan.config.out.is_empty() {
        console.print_error("warning: a sweep writes no frames, so it ignores the config's `out`");
    }
    console.is_stdout_taken.store(out.is_none(), Relaxed);
    console.writes_files.store(out.is_some(), Relaxed);

    let mut journal = Journal::open(out, plan.stamp())?;
    let (shard, note) =
        Shard::choose(arguments.shard.as_deref(), &journal.table.notes()).map_err(Failure::Usage)?;
    let share = || (shard.index..plan.grid.len()).step_by(shard.count);
    let due: Vec<usize> = share().filter(|run| !journal.table.rows.contains_key(run)).collect();
    let granted = shard::slurm_number("CPUS_PER_TASK").filter(|&cores| cores > 0);
    let cores = granted.unwrap_or(thread::available_parallelism().map_or(1, usize::from));
    let threads = arguments.threads.map_or(cores, usize::from);
    // Threads that no run needs serve the steps of the others.
    crate::limit_threads((threads / due.len().max(1)).try_into().unwrap_or(std::num::NonZeroUsize::MIN));
    let shows_bar = !arguments.quiet && Console::can_show_progress();
    let (all, mut done) = (share().len(), share().len() - due.len());
    let progress = |done: usize| {
        if shows_bar && all > 0 {
            console.show_progress(done as f64 / all as f64, format!("{done} of {}", text::count(all, "run")));
        }
    };
    progress(done);
    let mut printer = out.is_none().then(|| Printer::new(console, &due, plan.script.probe_names()));
    let ran = run_all(&plan, &due, threads, |run, mut row| {
        row.notes.extend(note.clone());
        journal.add(run, row)?.inspect(|warning| console.print_error(warning));
        done += 1;
        progress(done);
        printer.as_mut().map_or(Ok(()), |printer| printer.print_ready(&journal.table))
    });
    console.end_progress();
    let written = match &mut printer {
        Some(printer) => printer.print_rest(&journal.table),
        None => {
            journal.rewrite().map(|warning| warning.iter().for_each(|warning| console.print_error(warning)))
        }
    };

    let rows = || share().filter_map(|run| journal.table.rows.get(&run));
    match ran {
        Err(Failure::Run(error)) if error.kind() == ErrorKind::Interrupted => {
            let error = Error::interrupted()
                .reworded(|what| format!("{what} after {} of {all} runs", rows().count()));
            let help = if out.is_some() {
                "the same command goes on from there"
            } else {
                "with `--out`, a sweep can go on later"
            };
            return Err(error.with_help(help).into());
        }
        ran => ran.and(written.map_err(Failure::Run))?,
    }
    if let Some(path) = out.filter(|path| all == 0 && !path.exists()) {
        files::write_atomically(path, &journal.table.to_bytes()?)?;
    }
    let failures: Vec<&String> = rows().filter(|row| row.has_failed).map(|row| &row.message).collect();
    let runs = text::count(all, "run");
    if let (Some(path), false) = (out, arguments.quiet) {
        let earlier = Some(all - due.len()).filter(|&count| count > 0);
        let earlier = earlier.map_or_else(String::new, |count| format!(", {count} of them from before"));
        console.say(format!("{}: {runs}{earlier}", path.display()));
    }
    if let Some(first) = failures.first() {
        console.print_error(format!("warning: {} of {runs} failed; the first: {first}", failures.len()));
    }
    if let Some(first) = failures.first() {
        console.print_error(format!(
            "warning: {} of {} failed; the first: {first}",
            failures.len(),
            text::count(share().len(), "run")
        ));
    }
    Ok(())
}

fn run_all(
    plan: &Plan,
    due: &[usize],
    threads: usize,
    mut keep: impl FnMut(usize, Row) -> Result<()>,
) -> Outcome {
    let (next, (sender, results)) = (AtomicUsize::new(0), mpsc::channel());
    thread::scope(|scope| {
        for started in 0..threads.min(due.len()) {
            let (sender, next) = (sender.clone(), &next);
            let work = move || {
                while let Some(&run) =
                    due.get(next.fetch_add(1, Relaxed)).filter(|_| !plan.options.canceller.is_cancelled())
                {
                    _ = sender.send((run, plan.run(run)));
                }
            };
            match thread::Builder::new().stack_size(STACK_BYTES / 4).spawn_scoped(scope, work) {
                Err(cause) if started == 0 => {
                    return Err(Error::invalid(format!("cannot start a thread: {cause}")).into());
                }
                Err(_) => break,
                Ok(_) => {}
            }
        }
        drop(sender);
        let (mut outcome, mut warned, mut done) = (Ok(()), HashSet::new(), 0);
        for (run, result) in results {
            let kept = result.and_then(|(row, messages)| {
                let is_news = |message: &Message| match message {
                    Message::Warning(warning) => warned
                        .insert(warning.location().map_or(warning.message().into(), ToString::to_string)),
                    _ => true,
                };
                messages.into_iter().filter(is_news).for_each(&*plan.options.on_message);
                done += 1;
                Ok(keep(run, row)?)
            });
            if kept.is_err() {
                plan.options.canceller.cancel();
            }
            outcome = outcome.and(kept);
        }
        outcome.and_then(|()| if done < due.len() { Err(Error::interrupted().into()) } else { Ok(()) })
    })
}

pub(super) fn join(parts: &[PathBuf], out: Option<&Path>, console: &Console) -> Outcome {
    let (out, mut whole) = (destination(out)?, None::<Table>);
    let mut versions = HashMap::new();
    for path in parts {
        let Some(part) = Table::read(path)? else {
            console.print_error(format!("warning: `{}` holds no rows of a sweep", path.display()));
            continue;
        };
        let whole = whole.get_or_insert_with(|| Table::new(part.stamp.clone()));
        let is_known_otherwise = |note: &str| {
            inputs::file_of(note)
                .is_some_and(|file| versions.entry(file.to_owned()).or_insert(note.to_owned()) != note)
        };
        if part.stamp != whole.stamp || part.notes().into_iter().any(is_known_otherwise) {
            let error = Error::invalid(format!("`{}` is part of another sweep", path.display()));
            let help = "all shards must have the same script, input files, grid, flags and sprung";
            return Err(error.with_help(help).into());
        }
        for (run, mut row) in part.rows {
            row.notes.retain(|note| !note.starts_with(shard::TASK));
            whole.insert(run, row);
        }
    }
    let whole = whole.ok_or_else(|| Error::invalid("there are no rows to join"))?;
    let runs = whole.runs().unwrap_or(0);
    if let Some(first) = (0..runs).find(|run| !whole.rows.contains_key(run)) {
        let missing = runs - whole.rows.len();
        let error =
            Error::invalid(format!("{missing} of the {runs} runs are missing; the first is run {first}"));
        return Err(error.with_help("run the shards again: each goes on where it stopped").into());
    }
    if out.is_none() {
        console.say(String::from_utf8_lossy(&whole.to_bytes()?).trim_end());
    }
    let mut journal = Journal::open(out, whole.stamp.clone())?;
    journal.table = whole;
    journal.rewrite()?.inspect(|warning| console.print_error(warning));
    Ok(())
}
