//! Performs the REPL's entries: code, and the commands that begin with a colon.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pictures;
use crate::cli::commands::{Script, protect_inputs};
use crate::cli::console::Console;
use crate::cli::{reference, summary, view};
use crate::error::{Error, ErrorKind, Result};
use crate::export::{Format, Output};
use crate::script::{Checkpoint, Options, Session};
use crate::source::Source;
use crate::text;
use crate::world::Frame;

pub(super) const COMMANDS: [(&str, &str); 12] = [
    (":step [N]", "take one step, or N"),
    (":run [SECONDS]", "advance by that time, or to the world's duration"),
    (":state", "show the bodies, the energy and the probes"),
    (":plot EXPR", "draw an array, a curve, a solution, a field or a probe; or a number over the run ahead"),
    (":view [SECONDS]", "open the run ahead in the player, and leave the world as it is"),
    (":load FILE", "run a script, or example:NAME, in this session"),
    (":reload", "start afresh with the script that was loaded last, read again"),
    (":dump FILE", "write the state (.toml), or this moment as any other output"),
    (":undo", "take back the last entry that changed anything"),
    (":reset", "start afresh with an empty world"),
    (":help [NAME]", "list these commands, or describe a function, a property or a module"),
    (":quit", "leave, as Ctrl-D does"),
];

const MAX_UNDOS: usize = 50;
/// How many items of an array or a map are shown.
const MAX_ITEMS: usize = 40;

enum Past {
    Moment(Box<Checkpoint>),
    Session(Box<Session>),
}

pub(super) struct Shell {
    pub session: Session,
    pub has_quit: bool,
    options: Options,
    console: Arc<Console>,
    loaded: Option<PathBuf>,
    past: VecDeque<Past>,
}

impl Shell {
    pub fn new(options: Options, console: Arc<Console>) -> Self {
        let session = Session::new(options.clone());
        Self { session, has_quit: false, options, console, loaded: None, past: VecDeque::new() }
    }

    /// Loads the scene that the REPL starts in. A mistake in it is shown, to be fixed and reloaded.
    pub fn open(&mut self, scene: &Path) -> Result<()> {
        let script = Script::read(scene)?;
        self.loaded = Some(scene.into());
        match script.run_in(&mut self.session) {
            Ok(()) => self.session.check_params(false),
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
            Err(error) => {
                self.console.print_error(error);
                Ok(())
            }
        }
    }

    pub fn perform(&mut self, entry: &str) -> Result<()> {
        let Some(command) = entry.trim().strip_prefix(':') else {
            return self.undoably(|shell| shell.evaluate(entry));
        };
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        self.command(name, argument.trim())
    }

    fn remember(&mut self, past: Past) {
        if self.past.len() == MAX_UNDOS {
            self.past.pop_front();
        }
        self.past.push_back(past);
    }

    fn undoably(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let before = self.session.checkpoint();
        let outcome = work(self);
        if self.session.has_changed_since(&before) {
            self.remember(Past::Moment(before.into()));
        }
        outcome
    }

    fn evaluate(&mut self, code: &str) -> Result<()> {
        let value = self.session.run(&Source::new("<repl>", code), None)?;
        if !value.is_unit() && !code.trim_end().ends_with(';') {
            self.console.say(self.session.show(&value, Some(MAX_ITEMS)));
        }
        Ok(())
    }

    fn command(&mut self, name: &str, argument: &str) -> Result<()> {
        let path = Path::new(argument.trim_matches(['"', '\'']));
        match (name, argument) {
            ("step", _) => self.advance(&format!("world.step({argument});")),
            ("run", "") => self.advance("world.run(max(world.duration - world.time, 0));"),
            ("run", _) => self.advance(&format!("world.run({argument});")),
            ("state", "") => summary::of(&self.session.world).map(|table| self.console.say(table)),
            ("plot", _) => pictures::plot(&mut self.session, argument).map(|text| self.console.say(text)),
            ("view", _) => pictures::view(&mut self.session, argument).map(|page| {
                self.console.say(format!("wrote {}", page.display()));
                view::open_browser(page.as_os_str());
            }),
            ("load" | "dump", "") => {
                Err(Error::invalid(format!("`:{name}` needs a file"))
                    .with_help(format!("write `:{name} FILE`")))
            }
            ("load", _) => {
                let script = Script::read(path)?;
                self.loaded = Some(path.into());
                self.undoably(|shell| script.run_in(&mut shell.session))
            }
            ("reload", "") => {
                let scene = self.loaded.as_ref().ok_or_else(|| {
                    Error::invalid("no script has been loaded").with_help("write `:load FILE`")
                })?;
                self.start_afresh(Some(Script::read(scene)?))
            }
            ("reset", "") => self.start_afresh(None),
            ("dump", _) => self.dump(path),
            ("undo", "") => self.undo(),
            ("help" | "h" | "?", _) => self.help(argument).map(|text| self.console.say(text)),
            ("quit" | "q" | "exit", _) => {
                self.has_quit = true;
                Ok(())
            }
            ("state" | "reload" | "reset" | "undo", _) => {
                Err(Error::invalid(format!("`:{name}` takes no argument")))
            }
            _ => {
                let known = COMMANDS.iter().filter_map(|command| command.0.split(' ').next());
                Err(text::unknown("command", &format!(":{name}"), known))
            }
        }
    }

    fn advance(&mut self, code: &str) -> Result<()> {
        self.undoably(|shell| shell.evaluate(code))?;
        self.console.say(format!("t = {}", text::short(self.session.world.time())));
        Ok(())
    }

    /// If the script fails, the session stays as it was.
    fn start_afresh(&mut self, script: Option<Script>) -> Result<()> {
        let mut session = Session::new(self.options.clone());
        script.map(|script| script.run_in(&mut session)).transpose()?;
        let earlier = std::mem::replace(&mut self.session, session);
        self.remember(Past::Session(earlier.into()));
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        match self.past.pop_back().ok_or_else(|| Error::invalid("there is nothing to undo"))? {
            Past::Moment(checkpoint) => self.session.go_back(*checkpoint)?,
            Past::Session(session) => self.session = *session,
        }
        Ok(())
    }

    fn dump(&self, path: &Path) -> Result<()> {
        protect_inputs(&self.session.files_read(), path)?;
        let (world, mut output) =
            (&self.session.world, Output::open(Some(path), Format::of(path)?, "sprung")?);
        output.write(&Frame { world, probes: &world.read_probes()? })?;
        output.finish(Some(world), &|_, _| Ok(true))?;
        self.console.say(format!("wrote {}", path.display()));
        Ok(())
    }

    fn help(&self, name: &str) -> Result<String> {
        let command = |(usage, meaning): &(&str, &str)| format!("{usage:16}{meaning}");
        if name.is_empty() {
            let advice = "Anything else is Rhai code. Tab completes names, an open bracket continues the line, and Ctrl-C stops a run.\n\
                          Try `:help world`, `:help spring` or `:load example:orbit`.";
            return Ok(COMMANDS.iter().map(command).chain([advice.into()]).collect::<Vec<_>>().join("\n"));
        }
        let bare = name.trim_start_matches(':');
        let as_command = COMMANDS.iter().find(|it| it.0[1..].split(' ').next() == Some(bare)).map(command);
        reference::describe(name)
            .or_else(|unknown| as_command.or_else(|| self.session.describe_function(name)).ok_or(unknown))
    }
}
