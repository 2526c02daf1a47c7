//! Ctrl-C, and the signals with which a scheduler or a closing terminal ends a program. All wind the command up.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::platform::budget::Canceller;
use crate::platform::threads::locked;

const SIGINT: u8 = 2;

/// Of the signal that decides the exit status.
static NUMBER: AtomicU8 = AtomicU8::new(SIGINT);
/// The command waits for input, and has nothing to finish.
static IS_IDLE: AtomicBool = AtomicBool::new(false);

pub(super) struct Signals {
    pub canceller: Canceller,
    first_at: Mutex<Instant>,
}

impl Signals {
    /// Without a handler, a signal still ends the program, only less tidily.
    pub fn listen() -> Arc<Self> {
        let signals = Arc::new(Self { canceller: Canceller::new(), first_at: Instant::now().into() });
        let listener = signals.clone();
        _ = ctrlc::set_handler(move || listener.receive(SIGINT));
        #[cfg(unix)]
        let _ = signals.clone().listen_for_termination();
        signals
    }

    #[cfg(unix)]
    fn listen_for_termination(self: Arc<Self>) -> std::io::Result<()> {
        use signal_hook::consts::{SIGHUP, SIGTERM};
        let wanted = [SIGTERM].into_iter().chain(heeds_hangup().then_some(SIGHUP));
        let mut arrivals = signal_hook::iterator::Signals::new(wanted)?;
        let listen = move || arrivals.forever().for_each(|number| self.receive(number as u8));
        std::thread::Builder::new().spawn(listen).map(drop)
    }

    fn receive(&self, number: u8) {
        if number != SIGINT {
            NUMBER.store(number, SeqCst);
        }
        let is_first = !self.canceller.is_cancelled();
        if is_first {
            *locked(&self.first_at) = Instant::now();
            self.canceller.cancel();
        }
        let is_typed = number == SIGINT && std::io::stdin().is_terminal();
        // A later one is for what does not heed the first, such as one long native call.
        if (IS_IDLE.load(SeqCst) && !is_typed) || locked(&self.first_at).elapsed() > Duration::from_secs(1) {
            std::process::exit(exit_status().into());
        }
    }
}

/// As a shell reports a program that the signal has ended.
pub(super) fn exit_status() -> u8 {
    128 + NUMBER.load(SeqCst)
}

/// Any signal but a typed Ctrl-C ends the program at once while `read` waits. So does an earlier SIGTERM or SIGHUP.
pub(super) fn while_idle<T>(read: impl FnOnce() -> T) -> T {
    IS_IDLE.store(true, SeqCst);
    if NUMBER.load(SeqCst) != SIGINT {
        std::process::exit(exit_status().into());
    }
    let input = read();
    IS_IDLE.store(false, SeqCst);
    input
}

/// Not under `nohup`, which has the signal ignored. Where the system does not tell that, the sign is that `nohup` leaves no output on a terminal.
#[cfg(unix)]
fn heeds_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    match ignored {
        Some(bits) => (bits >> (signal_hook::consts::SIGHUP - 1)) & 1 == 0,
        None => std::io::stdout().is_terminal() || std::io::stderr().is_terminal(),
    }
}
