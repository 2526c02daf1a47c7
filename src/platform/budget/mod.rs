//! What one call may spend, and how it is ended from outside.

mod memory;
mod meter;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub(crate) use meter::{Account, check_budget, count_step, patiently, reserve, spend};

/// The most steps or frames of one run.
pub(crate) const MAX_STEPS: f64 = 1e11;

/// What a script may spend in each call of its host: a load, a step, a run or a call of a function.
/// Past it, the call ends with an error of the kind [`Budget`](crate::ErrorKind::Budget), which no script can catch.
///
/// ```
/// use sprung::{Budget, Embedding, ErrorKind};
///
/// let tight = Embedding::new().budget(Budget::default().operations(10_000));
/// assert_eq!(tight.source("loop {}").unwrap_err().kind(), ErrorKind::Budget);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    operations: u64,
    steps: u64,
    memory: u64,
    time: Duration,
}

/// 200 million operations, 10 million steps, 1 GiB and 10 seconds.
impl Default for Budget {
    fn default() -> Self {
        Self { operations: 200_000_000, steps: 10_000_000, memory: 1 << 30, time: Duration::from_secs(10) }
    }
}

impl Budget {
    /// No bounds. Its methods then set one at a time.
    pub const UNLIMITED: Self =
        Self { operations: u64::MAX, steps: u64::MAX, memory: u64::MAX, time: Duration::MAX };

    /// Sets the operations of the interpreter. Native and compiled work counts as about as many as would take its time.
    pub fn operations(self, count: u64) -> Self {
        Self { operations: count, ..self }
    }

    /// Sets the integrator's steps, of all worlds and equations together.
    pub fn steps(self, count: u64) -> Self {
        Self { steps: count, ..self }
    }

    /// Sets the bytes that the scene may hold. This one adds up from call to call.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Sets the time by the clock.
    pub fn time(self, time: Duration) -> Self {
        Self { time, ..self }
    }
}

/// Ends calls from another thread. Its clones are all the same switch.
///
/// ```
/// let mut scene = sprung::Scene::from_source("world.on_step(|| ());")?;
/// let canceller = scene.world().canceller();
/// std::thread::spawn(move || canceller.cancel());
/// let error = scene.world_mut().run(f64::INFINITY).unwrap_err();
/// assert_eq!(error.kind(), sprung::ErrorKind::Interrupted);
/// scene.world().canceller().reset();
/// scene.world_mut().step()?;
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// One that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends the calls that are under way, and all later ones until [`reset`](Self::reset).
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Lets calls run again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    /// Whether it has been cancelled since it was last reset.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
