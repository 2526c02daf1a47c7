//! The `sprung` command. This module is public for the binary alone, and promises nothing.

mod arguments;
mod commands;
mod compare;
mod config;
mod console;
mod definitions;
mod examples;
mod recorder;
mod reference;
mod repl;
mod run;
mod signals;
mod summary;
mod sweep;
mod table;
mod view;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};

use crate::error::{Error, ErrorKind};
use arguments::{Arguments, Command};
use console::Console;

/// Why a command did not succeed.
enum Failure {
    /// The command line or the config file is wrong.
    Usage(Error),
    Run(Error),
    /// What failed has been shown.
    Reported,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Run(error)
    }
}

type Outcome = Result<(), Failure>;

/// The deepest script that the limits allow needs far more than a thread's usual stack.
const STACK_BYTES: usize = 256 << 20;

/// Runs the command that the program's arguments give.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command.unwrap_or_default();
    let (for_thread, console) = (command.clone(), Console::new());
    let thread_console = console.clone();
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    match builder.spawn(move || perform(for_thread, &thread_console)) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::from(101)),
        Err(_) => perform(command, &console),
    }
}

fn perform(command: Command, console: &Arc<Console>) -> ExitCode {
    let outcome = match command {
        Command::Run(arguments) => run::run(*arguments, console),
        Command::Compare(arguments) => compare::compare(&arguments, console),
        Command::Sweep(arguments) => sweep::sweep(&arguments, console),
        Command::Join { parts, out } => sweep::join(&parts, out.as_deref(), console),
        Command::View(arguments) => view::view(&arguments, console),
        Command::Repl { scene, threads, script } => {
            threads.into_iter().for_each(crate::limit_threads);
            repl::run(scene, &script, console)
        }
        Command::Eval { code, script } => commands::eval(&code, &script, console),
        Command::Check { scene, script } => commands::check(&scene, &script, console),
        Command::Test { paths, interpret } => commands::test(&paths, interpret, console),
        Command::Examples { name } => examples::show(name.as_deref(), console),
        Command::Reference { name } => reference::show(name.as_deref(), console),
        Command::Definitions => definitions::show(console),
        Command::Completions { shell } => show_completions(shell, console),
    };
    console.end_progress();
    let unwritten = console.failure.get().map(|cause| Error::io("write", "<stdout>".as_ref(), cause).into());
    let (error, status) = match outcome.and(unwritten.map_or(Ok(()), Err)) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Reported) => return ExitCode::FAILURE,
        Err(Failure::Run(error)) if console.is_closed() || crate::export::is_closed_pipe(&error) => {
            return ExitCode::SUCCESS;
        }
        Err(Failure::Run(error)) if error.kind() == ErrorKind::Interrupted => (error, signals::exit_status()),
        Err(Failure::Run(error)) => (error, 1),
        Err(Failure::Usage(error)) => (error, 2),
    };
    console.print_error(&error);
    ExitCode::from(status)
}

fn show_completions(shell: clap_complete::Shell, console: &Console) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "sprung", &mut script);
    console.say(String::from_utf8_lossy(&script).trim_end());
    Ok(())
}
