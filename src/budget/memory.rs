//! How much memory a scene holds. A library can't watch the allocator, so this watches the process's resident size.

use std::time::{Duration, Instant};

/// A reading takes some microseconds, and little can be filled between two.
const INTERVAL: Duration = Duration::from_millis(1);
/// Faster than any thread fills fresh memory. Growth beyond that happened between calls, and is the host's.
const BYTES_PER_SECOND: f64 = 1e10;

#[derive(Default)]
pub(super) struct Gauge {
    pub held: u64,
    resident: u64,
    /// Time within calls since the last reading.
    busy: Duration,
    last_end: Option<Instant>,
}

impl Gauge {
    pub fn read(&mut self) {
        let Some(stats) = memory_stats::memory_stats() else { return };
        let before = std::mem::replace(&mut self.resident, stats.physical_mem as u64);
        let most = std::mem::take(&mut self.busy).as_secs_f64() * BYTES_PER_SECOND;
        let grown = self.resident.saturating_sub(before).min(most as u64);
        self.held = (self.held + grown).saturating_sub(before.saturating_sub(self.resident));
    }

    /// Returns whether the call comes after a pause. Calls that follow each other closely share readings.
    pub fn begin(&mut self, now: Instant) -> bool {
        let has_paused = self.last_end.is_none_or(|end| now - end > INTERVAL);
        if has_paused {
            self.read();
        }
        has_paused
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
