//! How much memory a scene holds. A library can't watch the allocator, so this watches the process's resident
//! size, and tells the scene's part of each change from the host's.

use std::thread::ThreadId;
use std::time::Duration;

use web_time::Instant;

/// A reading takes some microseconds, and little can be filled between two.
const INTERVAL: Duration = Duration::from_millis(1);
/// Faster than any thread fills fresh memory. Growth beyond that happened between calls, and is the host's.
const BYTES_PER_SECOND: f64 = 1e10;
/// The smallest that systems have.
const PAGE: u64 = 4096;

/// Counts of minor page faults. A thread has one whenever it first touches a page.
#[derive(Clone, Copy)]
struct Faults {
    thread: ThreadId,
    of_thread: u64,
    of_process: u64,
}

impl Faults {
    /// `None` except on Linux.
    fn read() -> Option<Self> {
        // The tenth field. The second is a name in parentheses, which may hold spaces.
        let count = |file: &str| {
            let stat = cfg!(target_os = "linux").then(|| std::fs::read(file).ok())??;
            let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
            after_name.split_whitespace().nth(7)?.parse().ok()
        };
        let (of_thread, of_process) = (count("/proc/thread-self/stat")?, count("/proc/self/stat")?);
        Some(Self { thread: std::thread::current().id(), of_thread, of_process })
    }
}

/// The part of `growth` that a thread has caused, from its page faults and those of all others.
fn share_of_thread(growth: u64, own: u64, others: u64) -> u64 {
    match own + others {
        0 => growth,
        // Some pages were larger.
        all if growth > all * PAGE => (growth as f64 * own as f64 / all as f64) as u64,
        // Some were given back. Where the others' pages alone make up the growth, those were the thread's.
        _ => growth.min(own * PAGE).min(growth.abs_diff(others * PAGE)),
    }
}

/// The memory of the scene, or of the host.
#[derive(Clone, Copy, Default)]
struct Balance {
    held: u64,
    /// Of that, what has come since the other last gave back a large block.
    recent: u64,
}

impl Balance {
    fn add(&mut self, bytes: u64) {
        (self.held, self.recent) = (self.held + bytes, self.recent + bytes);
    }

    /// What is more than it holds must have been the other's.
    fn give_back(&mut self, bytes: u64, other: &mut Self) {
        other.held = other.held.saturating_sub(bytes.saturating_sub(self.held));
        other.recent = if bytes < 1 << 20 { other.recent } else { 0 };
        (self.held, self.recent) = (self.held.saturating_sub(bytes), self.recent.saturating_sub(bytes));
    }
}

/// Nothing tells who has freed memory. It is taken to be the one whose recent growth fits it best.
fn give_back(bytes: u64, scene: &mut Balance, host: &mut Balance) {
    let is_scenes = match [scene.recent, host.recent].map(|recent| 2 * recent >= bytes) {
        [true, true] => scene.recent <= host.recent,
        [false, false] => scene.held >= host.held,
        [fits, _] => fits,
    };
    if is_scenes { scene.give_back(bytes, host) } else { host.give_back(bytes, scene) }
}

#[derive(Default)]
pub(super) struct MemoryMonitor {
    scene: Balance,
    host: Balance,
    resident: Option<u64>,
    faults: Option<Faults>,
    /// Time within calls since the last reading.
    busy: Duration,
    last_end: Option<Instant>,
    /// The host has had a turn since the last reading.
    spans_calls: bool,
    /// What such readings have charged to the scene, though it may be the host's.
    doubtful: u64,
    /// For so long from this time, each call has readings of its own.
    exact: Option<(Instant, Duration)>,
}

impl MemoryMonitor {
    pub fn held(&self) -> u64 {
        self.scene.held
    }

    pub fn forgive_above(&mut self, bytes: u64) {
        self.scene.held = self.scene.held.min(bytes);
    }

    fn read(&mut self) {
        let Some(resident) = memory_stats::memory_stats().map(|stats| stats.physical_mem as u64) else {
            return;
        };
        let before = self.resident.replace(resident).unwrap_or(resident);
        let earlier = std::mem::replace(&mut self.faults, Faults::read());
        let (busy, spans_calls) = (std::mem::take(&mut self.busy), std::mem::take(&mut self.spans_calls));
        let Some(growth) = resident.checked_sub(before) else {
            return give_back(before - resident, &mut self.scene, &mut self.host);
        };
        let both = earlier.zip(self.faults).filter(|(then, now)| then.thread == now.thread);
        let share = both.map_or(growth, |(then, now)| {
            let own = now.of_thread.saturating_sub(then.of_thread);
            share_of_thread(growth, own, now.of_process.saturating_sub(then.of_process + own))
        });
        let charged = share.min((busy.as_secs_f64() * BYTES_PER_SECOND) as u64);
        self.scene.add(charged);
        self.host.add(growth - charged);
        self.doubtful += if spans_calls { charged } else { 0 };
    }

    /// Returns whether the call has readings of its own. Calls that follow each other closely share them,
    /// until that has charged a part of the budget. Then they don't for a time, which doubles at each return.
    pub fn begin(&mut self, now: Instant, budget: u64) -> bool {
        if self.doubtful > budget / 64 {
            let period = self.exact.map_or(Duration::from_secs(1), |(_, period)| period.saturating_mul(2));
            (self.exact, self.doubtful) = (Some((now, period)), 0);
        }
        let is_exact = self.last_end.is_none_or(|end| now - end > INTERVAL)
            || self.exact.is_some_and(|(start, period)| now - start < period);
        self.spans_calls = true;
        if is_exact {
            self.read();
        }
        is_exact
    }

    pub fn is_due(busy: Duration) -> bool {
        busy >= INTERVAL
    }

    pub fn add(&mut self, busy: Duration, now: Instant, must_read: bool) {
        (self.busy, self.last_end) = (self.busy + busy, Some(now));
        if must_read || Self::is_due(self.busy) {
            self.read();
        }
    }
}
