//! The REPL: reads entries from a terminal or a pipe, and hands them to the shell.

mod completion;
mod entries;
mod shell;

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
use crate::error::{Error, Result};
use completion::Helper;
use entries::Entries;
use shell::Shell;

pub(super) fn run(scene: Option<PathBuf>, arguments: &ScriptArguments, console: &Arc<Console>) -> Outcome {
    let mut shell = Shell::new(console.script_options(arguments), console.clone());
    if let Some(scene) = scene {
        shell.open(&scene)?;
    }
    Ok(if io::stdin().is_terminal() { converse(shell, console) } else { read_pipe(shell) }?)
}

fn input_failure(cause: impl std::fmt::Display) -> Error {
    Error::io("read", Path::new("<stdin>"), cause)
}

fn read_pipe(mut shell: Shell) -> Result<()> {
    let (mut input, mut entries, mut line) =
        (BufReader::new(io::stdin().lock()), Entries::default(), Vec::new());
    while !shell.has_quit {
        line.clear();
        if input.read_until(b'\n', &mut line).map_err(input_failure)? == 0 {
            entries.take_rest().inspect(|entry| _ = shell.perform(entry));
            break;
        }
        // Only what has arrived already is looked at, so that a program can drive the REPL line by line.
        let ahead = String::from_utf8_lossy(&input.buffer()[..input.buffer().len().min(200)]);
        if let Some(entry) = entries.add(&String::from_utf8_lossy(&line), &ahead)
            && let Some(interruption) = shell.perform(&entry)
        {
            return Err(interruption);
        }
    }
    Ok(())
}

fn history_path() -> Option<PathBuf> {
    std::env::var_os("SPRUNG_HISTORY")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".sprung_history")))
}

fn converse(shell: Shell, console: &Console) -> Result<()> {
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
        let text = match editor.readline("sprung> ") {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            Err(cause) => return Err(input_failure(cause)),
        };
        history.as_ref().inspect(|path| _ = editor.append_history(path));
        console.forget_interrupt();
        if let Some(interruption) =
            Entries::split(&text).iter().find_map(|entry| shell.borrow_mut().perform(entry))
        {
            console.complain(interruption);
        }
        console.forget_interrupt();
    }
    Ok(())
}
