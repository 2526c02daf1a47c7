//! What is remembered of an event's crossings: to fire each once, and to see them accumulate.

use crate::error::{Error, Result};
use crate::text;

/// Which crossings of zero an event takes, as the run goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// From above to below: −1 in a script.
    Falling,
    /// Both: 0 in a script.
    #[default]
    Either,
    /// From below to above: 1 in a script.
    Rising,
}

/// One event, and what is known of its earlier crossings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct EventState {
    pub direction: Direction,
    /// The sign that the function last had plainly; 0 while it is at zero.
    pub side: f64,
    /// It is leaving zero flat.
    pub is_leaving_zero: bool,
    pub latest: Option<Arrival>,
    /// The function has not yet left that crossing.
    pub is_at_crossing: bool,
    /// A step has started at that crossing, as one does after an action that changes the motion.
    pub was_acted_on: bool,
    /// It left on the side that it came from; and so it did the time before.
    pub has_bounced: [bool; 2],
    pub gaps: Gaps,
    /// The highest speed at any crossing.
    pub fastest: f64,
}

/// How a function came to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Arrival {
    pub time: f64,
    /// The sign before the crossing.
    pub side: f64,
    /// It is at the crossing while it stays within `band`; or, if it jumped, for the time `blind`.
    pub band: f64,
    pub blind: f64,
    /// How fast it came, and over what time that was measured.
    pub speed: f64,
    pub delay: f64,
}

/// The times between crossings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Gaps {
    pub last: f64,
    pub longest: f64,
    /// How many in a row were next to nothing, and the first of those.
    pub crowded: u32,
    pub first_crowded: f64,
}

impl EventState {
    pub fn new(direction: Direction) -> Self {
        Self { direction, ..Self::default() }
    }

    pub fn last_time(&self) -> Option<f64> {
        self.latest.map(|latest| latest.time)
    }

    /// Whether a saved one can be right.
    pub fn is_consistent(&self) -> bool {
        let is_size = |size: &f64| size.is_finite() && *size >= 0.0;
        [-1.0, 0.0, 1.0].contains(&self.side)
            && self.latest.is_none_or(|it| {
                it.side.abs() == 1.0 && [it.time, it.band, it.blind, it.speed, it.delay].iter().all(is_size)
            })
    }

    pub(super) fn fires_at(&self, value: f64) -> bool {
        let unwanted = if self.side > 0.0 { Direction::Rising } else { Direction::Falling };
        self.side != 0.0 && value * self.side <= 0.0 && self.direction != unwanted
    }

    pub(super) fn note_start(&mut self, of_step: f64) {
        self.was_acted_on |= self.last_time() == Some(of_step);
    }

    /// The crossing that it has not yet left.
    pub(super) fn crossing(&self) -> Option<Arrival> {
        self.latest.filter(|_| self.is_at_crossing)
    }

    pub(super) fn is_off_zero(&self, time: f64, value: f64) -> bool {
        self.crossing().is_none_or(|crossing| {
            value.abs() > crossing.band && (time - crossing.time).abs() >= crossing.blind
        })
    }

    pub(super) fn leave(&mut self, is_turned_back: bool) {
        (self.is_at_crossing, self.has_bounced[0]) = (false, is_turned_back && self.was_acted_on);
    }

    /// Whether it bounced last time, and has come back slowly, soon, or sooner than a fixed `step` can follow.
    pub(super) fn has_bounces_dying_away(&self, step: f64) -> bool {
        let is_slow = self.latest.is_some_and(|latest| latest.speed < 0.05 * self.fastest);
        self.has_bounced[1] && (is_slow || self.gaps.last < (1e-3 * self.gaps.longest).max(2.0 * step))
    }

    /// Refuses a crossing that follows many others ever more closely, or too closely for time to tell.
    pub(super) fn record(&mut self, arrival: Arrival) -> Result<()> {
        let (gaps, size) = (&mut self.gaps, arrival.time.abs());
        if let Some(previous) = self.latest {
            gaps.last = (arrival.time - previous.time).abs();
            gaps.longest = gaps.longest.max(gaps.last);
            let is_crowded = gaps.last <= (1e-5 * gaps.longest).max(1e-11 * size);
            gaps.crowded = if is_crowded { gaps.crowded.saturating_add(1) } else { 0 };
            gaps.first_crowded = if gaps.crowded == 1 { gaps.last } else { gaps.first_crowded };
        }
        let is_closing_in =
            gaps.crowded >= 50_000 && gaps.last <= (gaps.first_crowded / 10.0).max(1e-11 * size);
        if is_closing_in || (gaps.crowded >= 3 && gaps.last <= 256.0 * f64::EPSILON * size) {
            return Err(accumulation(arrival.time));
        }
        (self.side, self.was_acted_on, self.fastest) = (0.0, false, self.fastest.max(arrival.speed));
        (self.latest, self.is_at_crossing, self.has_bounced) =
            (Some(arrival), true, [false, self.has_bounced[0]]);
        Ok(())
    }
}

pub(super) fn accumulation(time: f64) -> Error {
    let time = text::short(time);
    Error::diverged(format!("events accumulate at t = {time}: the next comes at once, without end"))
    .with_help("let the action end the bouncing once the speed is too small for the steps to follow: stop there, or take away the force")
}
