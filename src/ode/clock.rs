//! When steps end and frames fall. Times are counted on grids, never summed, so they don't drift.

/// The times of one step. `h` is `end - start` before rounding.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Span {
    pub start: f64,
    pub end: f64,
    pub h: f64,
}

impl Span {
    pub fn between(start: f64, end: f64) -> Self {
        Self { start, end, h: end - start }
    }

    /// One of so many equal parts.
    pub fn part(self, index: usize, count: usize) -> Self {
        let [start, end] = [index, index + 1].map(|at| self.at(at as f64 / count as f64));
        Self { start, end, h: self.h / count as f64 }
    }

    /// The time after that fraction of the step.
    pub fn at(self, fraction: f64) -> f64 {
        if fraction == 1.0 { self.end } else { self.start + fraction * self.h }
    }
}

/// Steps end on the grid `origin + k dt`, and early at a stop that lies between grid points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    /// Where the last step ended.
    pub reached: f64,
    pub origin: f64,
    pub dt: f64,
    /// The last grid point that was reached.
    pub ticks: u64,
}

impl Clock {
    pub fn new(time: f64, dt: f64) -> Self {
        Self { reached: time, origin: time, dt, ticks: 0 }
    }

    /// Whether a saved clock is one that stepping could have left at `time`.
    pub fn is_consistent(&self, time: f64) -> bool {
        self.has_reached(self.tick(0))
            && self.reached <= self.tick(1)
            && self.dt > 0.0
            && is_same_time(time, self.reached)
    }

    pub fn reached(&self) -> f64 {
        self.reached
    }

    /// Whether an interval is lost in the rounding of `time`.
    pub fn is_too_fine(interval: f64, time: f64) -> bool {
        interval < 1024.0 * f64::EPSILON * time.abs()
    }

    pub fn has_reached(&self, time: f64) -> bool {
        time <= self.reached || is_same_time(time, self.reached)
    }

    pub fn is_on_tick(&self) -> bool {
        is_same_time(self.reached, self.tick(0))
    }

    /// Starts a new grid from now, if `dt` has changed.
    pub fn follow(&mut self, dt: f64) {
        if dt != self.dt {
            *self = Self::new(self.reached, dt);
        }
    }

    /// Makes the next step a whole `dt`.
    pub fn align(&mut self) {
        if !self.is_on_tick() {
            *self = Self::new(self.reached, self.dt);
        }
    }

    /// The end of the step that is so many ahead.
    pub fn tick(&self, ahead: u64) -> f64 {
        self.origin + self.ticks.saturating_add(ahead) as f64 * self.dt
    }

    /// A fixed method's next step, which passes neither the grid nor `stop`.
    pub fn next_step(&self, stop: f64) -> Span {
        let (start, end) = (self.reached, self.tick(1));
        if stop < end && !is_same_time(stop, end) {
            return Span::between(start, stop);
        }
        Span { start, end, h: if self.is_on_tick() { self.dt } else { end - start } }
    }

    /// Returns how many points of the grid it has passed.
    pub fn move_to(&mut self, time: f64) -> u64 {
        if Self::is_too_fine(self.dt, time) {
            *self = Self::new(time, self.dt);
            return 1;
        }
        let before = self.ticks;
        (self.reached, self.ticks) = (time, ((time - self.origin) / self.dt).round() as u64);
        self.ticks = self.ticks.saturating_sub((!self.has_reached(self.tick(0))).into());
        self.ticks.saturating_sub(before)
    }
}

/// Whether two times differ by rounding alone, as 0.3 and 3 * 0.1 do.
pub(crate) fn is_same_time(a: f64, b: f64) -> bool {
    (a - b).abs() <= 8.0 * f64::EPSILON * a.abs().min(b.abs())
}

/// Frames fall at whole multiples of `1 / fps`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct FrameClock {
    /// The time of the latest frame.
    pub last: Option<f64>,
}

impl FrameClock {
    /// The time of the first frame that is not before `now` and has not been shown.
    pub fn next(self, now: f64, fps: f64) -> f64 {
        let from = self.last.map_or(now, |last| last.max(now));
        let nearest = (from * fps).round();
        let time = nearest / fps;
        let is_past = time < from && !is_same_time(time, from);
        if is_past || self.has_shown(time) { (nearest + 1.0) / fps } else { time }
    }

    pub fn has_shown(self, time: f64) -> bool {
        self.last.is_some_and(|last| time <= last || is_same_time(time, last))
    }
}
