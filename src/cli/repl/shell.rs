//! Performs the REPL's entries: code, and the commands that begin with a colon.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::pictures;
use super::transcript::{LAST_VALUE, Transcript};
use crate::cli::commands::{Script, protect_inputs};
use crate::cli::console::Console;
use crate::cli::recorder::keep_earlier;
use crate::cli::{reference, summary, view};
use crate::error::{Error, ErrorKind, Result, Warning};
use crate::export::{Format, Output};
use crate::platform::files;
use crate::script::{Checkpoint, Options, Session};
use crate::source::Source;
use crate::text;
use crate::world::Frame;

pub(super) const COMMANDS: [(&str, &str); 15] = [
    (":step [N]", "take one step, or N"),
    (":run [SECONDS]", "advance by that time, or to the world's duration"),
    (":state", "show the bodies, the energy and the probes"),
    (":vars", "list the variables"),
    (":time CODE", "run the code, and say how long it took"),
    (":plot EXPR", "draw an array, a curve, a solution, a field or a probe; or a number over the run ahead"),
    (":view [SECONDS]", "open the run ahead in the player, and leave the world as it is"),
    (":load FILE", "run a script, or example:NAME, in this session"),
    (":reload", "start afresh with the script that was loaded last, read again"),
    (":dump FILE", "write the state (.toml), or this moment as any other output"),
    (":save FILE", "write the entries so far as a script"),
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
    transcript: Transcript,
    /// The script that `:save` wrote last, and may write again.
    saved: Option<PathBuf>,
    past: VecDeque<(Past, Transcript)>,
}

fn new_session(options: &Options) -> Session {
    let mut session = Session::new(options.clone());
    session.set_first(LAST_VALUE, rhai::Dynamic::UNIT);
    session
}

impl Shell {
    pub fn new(options: Options, console: Arc<Console>) -> Self {
        let (session, transcript) = (new_session(&options), Transcript::default());
        Self {
            session,
            has_quit: false,
            options,
            console,
            loaded: None,
            transcript,
            saved: None,
            past: VecDeque::new(),
        }
    }

    /// Loads the scene that the REPL starts in. A mistake in it is shown, to be fixed and reloaded.
    pub fn open(&mut self, scene: &Path) -> Result<()> {
        let script = Script::read(scene)?;
        self.loaded = Some(scene.into());
        match self.load(&script) {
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
            let meant = match entry.trim().trim_end_matches(';').trim_end_matches("()") {
                "help" | "?" => Some("type `:help`, with its colon"),
                "exit" | "quit" => Some("type `:quit` or Ctrl-D to leave"),
                _ => None,
            };
            let is_own = |name: &String| name == entry.trim().trim_end_matches(';').trim_end_matches("()");
            return match meant.filter(|_| !self.session.own_names().iter().any(is_own)) {
                Some(hint) => Err(Error::invalid("commands begin with a colon").with_help(hint)),
                None => self.evaluate(entry),
            };
        };
        let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        self.command(name, argument.trim())
    }

    fn remember(&mut self, past: Past, transcript: Transcript) {
        if self.past.len() == MAX_UNDOS {
            self.past.pop_front();
        }
        self.past.push_back((past, transcript));
    }

    fn undoably<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (before, transcript) = (self.session.checkpoint(), self.transcript.clone());
        let outcome = work(self);
        if self.session.has_changed_since(&before) {
            self.remember(Past::Moment(before.into()), transcript);
            self.transcript.has_gap |= outcome.is_err();
        }
        outcome
    }

    fn load(&mut self, script: &Script) -> Result<()> {
        script.run_in(&mut self.session).map(|()| self.transcript.add(script.text(), false))
    }

    fn evaluate(&mut self, code: &str) -> Result<()> {
        let shown = self.undoably(|shell| {
            let value = shell.session.run(&Source::new("<repl>", code), None)?;
            let shown = Some(value).filter(|value| !value.is_unit() && !code.trim_end().ends_with(';'));
            shell.transcript.add(code, shown.is_some());
            Ok(shown)
        })?;
        if let Some(value) = shown {
            self.console.say(self.session.show_in_rows(&value, MAX_ITEMS));
            self.session.set_first(LAST_VALUE, value);
        }
        Ok(())
    }

    fn list_variables(&mut self) {
        const WIDEST: usize = 100;
        for (name, value) in
            self.session.variables().into_iter().filter(|it| it.0 != LAST_VALUE || !it.1.is_unit())
        {
            let line = format!("{name} = {}", self.session.show(&value, Some(8)));
            self.console.say(
                line.chars().take(WIDEST).chain(line.chars().nth(WIDEST).map(|_| '…')).collect::<String>(),
            );
        }
    }

    fn save(&mut self, path: &Path) -> Result<()> {
        protect_inputs(
            &self.loaded.iter().cloned().chain(self.session.files_read()).collect::<Vec<_>>(),
            path,
        )?;
        if files::is_replaced(path) && self.saved.as_deref() != Some(path) {
            self.console.print_error(keep_earlier(path, "is replaced")?);
        }
        let (script, caveat) = self.transcript.script();
        files::write_atomically(path, script.as_bytes())?;
        if let Some(why) = caveat {
            let warning = Error::invalid(format!("the script may not do what the session did: {why}"));
            self.console.print_error(Warning(warning.with_help("read it, and add what it lacks")));
        }
        self.saved = Some(path.into());
        self.console.say(format!("wrote {}", path.display()));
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
            ("vars", "") => {
                self.list_variables();
                Ok(())
            }
            ("time", "") => Err(Error::invalid("`:time` needs code to run")
                .with_help("write `:time world.run(1)`; the world's time is `world.time`")),
            ("time", _) if argument.starts_with(":time") => Err(Error::invalid("`:time` cannot time itself")),
            ("time", _) => {
                let start = Instant::now();
                self.perform(argument)?;
                self.console.say(format!("took {} s", text::rounded(start.elapsed().as_secs_f64(), 3)));
                Ok(())
            }
            ("load" | "dump" | "save", "") => {
                Err(Error::invalid(format!("`:{name}` needs a file"))
                    .with_help(format!("write `:{name} FILE`")))
            }
            ("load", _) => {
                let script = Script::read(path)?;
                self.loaded = Some(path.into());
                self.undoably(|shell| shell.load(&script))
            }
            ("reload", "") => {
                let scene = self.loaded.as_ref().ok_or_else(|| {
                    Error::invalid("no script has been loaded").with_help("write `:load FILE`")
                })?;
                self.start_afresh(Some(Script::read(scene)?))
            }
            ("reset", "") => self.start_afresh(None),
            ("dump", _) => self.dump(path),
            ("save", _) => self.save(path),
            ("undo", "") => self.undo(),
            ("help" | "h" | "?", _) => self.help(argument).map(|text| self.console.say(text)),
            ("quit" | "q" | "exit", _) => {
                self.has_quit = true;
                Ok(())
            }
            ("state" | "vars" | "reload" | "reset" | "undo", _) => {
                Err(Error::invalid(format!("`:{name}` takes no argument")))
            }
            _ => {
                let known = COMMANDS.iter().filter_map(|command| command.0.split(' ').next());
                Err(text::unknown("command", &format!(":{name}"), known))
            }
        }
    }

    fn advance(&mut self, code: &str) -> Result<()> {
        self.evaluate(code)?;
        self.console.say(format!("t = {}", text::short(self.session.world.time())));
        Ok(())
    }

    /// If the script fails, the session stays as it was.
    fn start_afresh(&mut self, script: Option<Script>) -> Result<()> {
        let (mut session, mut transcript) = (new_session(&self.options), Transcript::default());
        if let Some(script) = script {
            script.run_in(&mut session)?;
            transcript.add(script.text(), false);
        }
        let transcript = std::mem::replace(&mut self.transcript, transcript);
        let earlier = std::mem::replace(&mut self.session, session);
        self.remember(Past::Session(earlier.into()), transcript);
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        let (past, transcript) =
            self.past.pop_back().ok_or_else(|| Error::invalid("there is nothing to undo"))?;
        self.transcript = transcript;
        match past {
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
            let advice = "Anything else is Rhai code, in which `ans` is the last value. Tab completes names, an open bracket continues the line, and Ctrl-C stops a run.\n\
                          Try `:help world`, `:help spring` or `:load example:orbit`.";
            return Ok(COMMANDS.iter().map(command).chain([advice.into()]).collect::<Vec<_>>().join("\n"));
        }
        let bare = name.trim_start_matches(':');
        let as_command = COMMANDS.iter().find(|it| it.0[1..].split(' ').next() == Some(bare)).map(command);
        reference::describe(name)
            .or_else(|unknown| as_command.or_else(|| self.session.describe_function(name)).ok_or(unknown))
    }
}
