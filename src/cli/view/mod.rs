//! `sprung view`: serves the player, and runs the scene again whenever its files or its parameters change.

mod runner;
mod server;

use std::ffi::OsStr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::arguments::ViewArguments;
use super::commands::Script;
use super::console::Console;
use super::{Failure, Outcome, STACK_BYTES};
use crate::error::{Error, Result};
use crate::export::Recording;
use crate::platform::threads::locked;
use crate::world::{Frame, Observer};
use runner::{Runner, State};
use server::Server;

/// Records a run, and knows what share of it is done.
pub(super) struct FrameSink {
    recording: Mutex<Recording>,
    progress: Mutex<f64>,
}

impl FrameSink {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { recording: Recording::new().into(), progress: Mutex::new(0.0) })
    }

    pub fn recording(&self) -> MutexGuard<'_, Recording> {
        locked(&self.recording)
    }
}

impl Observer for FrameSink {
    fn wants_frames(&self) -> bool {
        true
    }

    fn frame(&self, frame: &Frame) -> Result<()> {
        self.recording().record(frame)
    }

    fn progress(&self, time: f64, end: f64) {
        *locked(&self.progress) = time / end;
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
    if arguments.scene.as_os_str() == "-" {
        let error = Error::invalid("`view` follows a file, and cannot read standard input");
        return Err(Failure::Usage(error.with_help("for a page, use `sprung run - --out scene.html`")));
    }
    let server = Server::bind(arguments.port, &Script::read(&arguments.scene)?.title())?;
    // It goes on serving when nobody reads its output.
    console.writes_files.store(true, Relaxed);
    let state = Arc::new(Mutex::new(State::watching(&arguments.scene)));
    let options = console.script_options(&arguments.script);
    let runner = Runner { scene: arguments.scene.clone(), options, state: state.clone() };
    let mut running = None::<std::thread::JoinHandle<()>>;
    console.say(format!("Showing {} at {} until Ctrl-C", arguments.scene.display(), server.address()));
    if !arguments.no_open {
        open_browser(server.address().as_ref());
    }
    while !console.is_interrupted() {
        if locked(&state).poll_changes() && running.as_ref().is_none_or(|thread| thread.is_finished()) {
            let job = runner.start();
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
            running = Some(thread.map_err(|cause| Error::invalid(format!("cannot start a run: {cause}")))?);
        }
        server.serve_for(Duration::from_millis(50), &state);
    }
    Err(Error::interrupted().into())
}
