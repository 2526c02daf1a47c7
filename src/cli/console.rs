//! The terminal: results, messages, and the progress bar.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::ScriptArguments;
use super::signals::Signals;
use crate::platform::threads::locked;
use crate::script::{Message, Options};
use crate::world::Param;

pub(super) struct Console {
    signals: Arc<Signals>,
    /// Standard output carries a file, so `print` goes to standard error.
    pub is_stdout_taken: AtomicBool,
    /// The run goes on for their sake when standard output is closed.
    pub writes_files: AtomicBool,
    is_closed: AtomicBool,
    /// Why standard output could not be written.
    pub failure: OnceLock<io::Error>,
    bar: OnceLock<ProgressBar>,
    /// That of a search which is running.
    search: Mutex<Option<ProgressBar>>,
}

impl Console {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            signals: Signals::listen(),
            is_stdout_taken: false.into(),
            writes_files: false.into(),
            is_closed: false.into(),
            failure: OnceLock::new(),
            bar: OnceLock::new(),
            search: Mutex::default(),
        })
    }

    pub fn script_options(self: &Arc<Self>, arguments: &ScriptArguments) -> Options {
        let console = self.clone();
        let options = Options::new(move |message| match message {
            Message::Print(line) if !console.is_stdout_taken.load(Relaxed) => console.say(line),
            Message::Print(line) => console.print_error(line),
            Message::Warning(warning) => console.print_error(warning),
        });
        let params =
            arguments.set.iter().map(|(name, value)| (name.clone(), Param::Typed(value.clone()))).collect();
        let canceller = self.signals.canceller.clone();
        let console = self.clone();
        let on_progress =
            Self::can_show_progress().then(|| Arc::new(move |line| console.show_search(line)) as _);
        Options { on_progress, canceller, interpret: arguments.interpret, params, ..options }
    }

    pub fn is_interrupted(&self) -> bool {
        self.signals.canceller.is_cancelled()
    }

    pub fn forget_interrupt(&self) {
        self.signals.canceller.reset();
    }

    /// Whether standard output has lost its reader.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    /// A line on standard output. Once nobody reads it, the command winds up.
    pub fn say(&self, line: impl Display) {
        match self.without_bar(|| writeln!(io::stdout(), "{line}")) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => _ = self.failure.set(cause),
            Err(_) if !self.writes_files.load(Relaxed) => {
                self.is_closed.store(true, Relaxed);
                self.signals.canceller.cancel();
            }
            _ => {}
        }
    }

    /// A line on standard error.
    pub fn print_error(&self, line: impl Display) {
        _ = self.without_bar(|| writeln!(io::stderr(), "{line}"));
    }

    fn without_bar(&self, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let search = locked(&self.search).clone();
        match search.as_ref().or(self.bar.get()) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn can_show_progress() -> bool {
        io::stderr().is_terminal()
    }

    pub fn show_progress(&self, share: f64, message: String) {
        const PARTS: u64 = 10_000;
        let position = (share * PARTS as f64) as u64;
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {msg}  {eta} left");
            let bar =
                ProgressBar::new(PARTS).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.set_position(position);
            bar.reset_eta();
            bar
        });
        bar.set_message(message);
        bar.set_position(position);
    }

    fn show_search(&self, line: Option<String>) {
        let mut search = locked(&self.search);
        match line {
            Some(line) => search.get_or_insert_with(ProgressBar::new_spinner).set_message(line),
            None => search.take().into_iter().for_each(|spinner| spinner.finish_and_clear()),
        }
    }

    pub fn end_progress(&self) {
        self.bar.get().inspect(|bar| bar.finish_and_clear());
    }
}
