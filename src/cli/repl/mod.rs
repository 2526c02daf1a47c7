//! The REPL: reads entries from a terminal or a pipe, and hands them to the shell.

mod completion;
mod entries;
mod pictures;
mod shell;
mod transcript;

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{CompletionType, Config, Editor};

use super::Outcome;
use super::arguments::ScriptArguments;
use super::console::Console;
use super::signals::while_idle;
use crate::error::{Error, ErrorKind, Result};
use completion::Helper;
use entries::Entries;
use shell::Shell;

pub(super) fn run(scene: Option<PathBuf>, arguments: &ScriptArguments, console: &Arc<Console>) -> Outcome {
    let mut shell = Shell::new(
        crate::script::Options { keeps_exhibits: true, ..console.script_options(arguments) },
        console.clone(),
    );
    if let Some(scene) = scene {
        shell.open(&scene)?;
    }
    Ok(if io::stdin().is_terminal() { interact(shell, console) } else { read_pipe(shell, console) }?)
}

fn input_failure(cause: impl std::fmt::Display) -> Error {
    Error::io("read", Path::new("<stdin>"), cause)
}

fn read_pipe(mut shell: Shell, console: &Console) -> Result<()> {
    let (mut input, mut entries, mut line) =
        (BufReader::new(io::stdin().lock()), Entries::default(), Vec::new());
    while !shell.has_quit {
        line.clear();
        let is_over = while_idle(|| input.read_until(b'\n', &mut line)).map_err(input_failure)? == 0;
        // Only what has arrived already is looked at, so that a program can drive the REPL line by line.
        let ahead = String::from_utf8_lossy(&input.buffer()[..input.buffer().len().min(200)]);
        let entry =
            if is_over { entries.take_rest() } else { entries.add(&String::from_utf8_lossy(&line), &ahead) };
        match entry.map_or(Ok(()), |entry| shell.perform(&entry)) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => console.print_error(error),
            Ok(()) => {}
        }
        shell.has_quit |= is_over;
    }
    Ok(())
}

fn history_path() -> Option<PathBuf> {
    std::env::var_os("SPRUNG_HISTORY")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".sprung_history")))
}

fn interact(shell: Shell, console: &Console) -> Result<()> {
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .auto_add_history(true)
        .max_history_size(1000)
        .map_err(input_failure)?;
    let mut editor = Editor::<Helper, FileHistory>::with_config(config.build()).map_err(input_failure)?;
    let (shell, history) = (Rc::new(RefCell::new(shell)), history_path());
    editor.set_helper(Some(Helper(shell.clone())));
    // The REPL works as well without a history file.
    history.as_ref().inspect(|path| _ = editor.load_history(path));
    console.say(concat!("sprung ", env!("CARGO_PKG_VERSION"), ". Type :help for help, and Ctrl-D to leave."));
    while !shell.borrow().has_quit {
        let text = match while_idle(|| editor.readline("sprung> ")) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(cause) => return Err(input_failure(cause)),
        };
        history.as_ref().inspect(|path| _ = editor.append_history(path));
        console.forget_interrupt();
        // A paste stops at its first error.
        let entries = Entries::split(&text);
        if let Err(error) = entries.iter().try_for_each(|entry| shell.borrow_mut().perform(entry)) {
            console.print_error(error);
        }
        console.forget_interrupt();
    }
    Ok(())
}
