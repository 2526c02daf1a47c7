//! `sprung view`: serves the player, and runs the scene again whenever its files change.

mod server;
mod watcher;

use std::ffi::OsStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use super::arguments::ViewArguments;
use super::commands::Script;
use super::console::Console;
use super::{Failure, Outcome};
use crate::error::Error;
use crate::live::{Command, Live};
use crate::platform::budget::Canceller;
use crate::platform::threads::locked;
use crate::script::{Options, Session};
use server::Server;
use watcher::Watcher;

const POLL_INTERVAL: Duration = Duration::from_millis(15);
/// Work that has heard no command for so long is ended by one that starts the scene afresh.
const PATIENCE: Duration = Duration::from_millis(500);

enum Event {
    Command(Command),
    Saved,
    Quit,
}

/// How other threads reach the engine.
struct Inbox {
    events: mpsc::Sender<Event>,
    canceller: Canceller,
    /// Since when the engine has been at one piece of work, and whether a command would undo that.
    busy: Mutex<Option<(Instant, bool)>>,
}

impl Inbox {
    fn post(&self, event: Event) {
        let is_urgent = !matches!(event, Event::Command(_));
        let undoes =
            matches!(event, Event::Command(Command::Choose { at: None, .. } | Command::Restart { .. }));
        _ = self.events.send(event);
        locked(&self.busy).iter_mut().for_each(|busy| busy.1 |= undoes);
        if is_urgent {
            self.canceller.cancel();
        }
    }

    fn end_needless_work(&self) {
        if locked(&self.busy).is_some_and(|(since, is_needless)| is_needless && since.elapsed() > PATIENCE) {
            self.canceller.cancel();
        }
    }
}

/// In `$BROWSER`, or else the desktop's, if there is a desktop. The caller prints the address anyway.
pub(super) fn open_browser(address: &OsStr) {
    let displays = ["DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"];
    let has_desktop = cfg!(any(windows, target_os = "macos"))
        || displays.iter().any(|name| std::env::var_os(name).is_some());
    match std::env::var("BROWSER").ok().filter(|browser| !browser.is_empty()) {
        Some(browser) => _ = open::with_detached(address, browser),
        None if has_desktop => _ = open::that_detached(address),
        None => {}
    }
}

pub(super) fn view(arguments: &ViewArguments, console: &Arc<Console>) -> Outcome {
    let scene = arguments.scene.clone();
    if scene.as_os_str() == "-" {
        let error = Error::invalid("`view` follows a file, and cannot read standard input");
        return Err(Failure::Usage(error.with_help("for a page, use `sprung run - --out scene.html`")));
    }
    let (sender, events) = mpsc::channel();
    let inbox = Arc::new(Inbox { events: sender, canceller: Canceller::new(), busy: Mutex::default() });
    let Server { address, feed } =
        Server::start(arguments.port, &Script::read(&scene)?.title(), inbox.clone())?;
    // It goes on serving when nobody reads its output.
    console.writes_files.store(true, Relaxed);
    console.say(format!("Showing {} at {address} until Ctrl-C", scene.display()));
    if !arguments.no_open {
        open_browser(address.as_ref());
    }
    let watcher = Arc::new(Mutex::new(Watcher::default()));
    locked(&watcher).watch(&scene);
    let (for_reads, canceller) = (watcher.clone(), inbox.canceller.clone());
    let on_read = Some(Arc::new(move |path: &std::path::Path| locked(&for_reads).watch(path)) as _);
    let options = Options { on_read, canceller, ..console.script_options(&arguments.script) };
    let set_up = move |session: &mut Session| Script::read(&scene)?.run_in(session);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !console.is_interrupted() {
                std::thread::sleep(POLL_INTERVAL);
                inbox.end_needless_work();
                if locked(&watcher).poll() {
                    inbox.post(Event::Saved);
                }
            }
            inbox.post(Event::Quit);
        });
        drive(Live::new(Box::new(set_up), options, feed), &events, &inbox);
    });
    Err(Error::interrupted().into())
}

/// An event is sent before the work is cancelled, so none is lost with the reset.
fn drive(mut live: Live, events: &mpsc::Receiver<Event>, inbox: &Inbox) {
    let mut awaited = None;
    loop {
        *locked(&inbox.busy) = Some((Instant::now(), false));
        inbox.canceller.reset();
        for event in awaited.take().into_iter().chain(events.try_iter()) {
            match event {
                Event::Command(command) => live.obey(command),
                Event::Saved => live.outdate(),
                Event::Quit => return,
            }
        }
        if !live.work() {
            *locked(&inbox.busy) = None;
            awaited = events.recv().ok();
        }
    }
}
