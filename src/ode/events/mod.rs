//! Finds where functions of the state cross zero within a step.
//!
//! Signs at the ends would miss a pair of crossings. So the step is cut until, on each piece, the
//! Chebyshev series of each function shows it to be clear of zero or monotone.

mod watcher;

use std::f64::consts::PI;
use std::sync::LazyLock;

pub use watcher::Direction;
pub(crate) use watcher::Watcher;
use watcher::{Arrival, accumulation};

use super::Span;
use crate::error::{Error, Result};
use crate::numerics::narrow_bracket;
use crate::text;

/// The first thing that happens in a part of a step.
pub(crate) struct Scan {
    /// When it happens; the end, if nothing does.
    pub time: f64,
    /// The events that fire then; or the one that can't go on, and why.
    pub outcome: Result<Vec<usize>, (Option<usize>, Error)>,
    /// As they are then.
    pub watchers: Vec<Watcher>,
}

/// Writes each event's function at a time.
type Read<'a> = dyn FnMut(f64, &mut [f64]) -> Result<()> + 'a;

impl Scan {
    /// Looks from `from` to the end of the step, whose `h` is 0 unless it is a fixed one. Crossings up
    /// to `now` are past, and don't fire.
    pub fn new(read: &mut Read, watchers: Vec<Watcher>, step: Span, from: f64, now: f64) -> Result<Self> {
        let (sides, values) = (vec![0.0; watchers.len()], vec![0.0; watchers.len()]);
        let mut search =
            Search { read, watchers, sides, values, step, from, now, to: step.end, reached: from };
        let outcome = match search.run() {
            Err((event, error)) => Err((event, error.unless_fatal()?)),
            found => found,
        };
        Ok(Self { time: search.reached, outcome, watchers: search.watchers })
    }
}

const DEGREE: usize = 8;

/// cos(π j k / DEGREE), by k and then j.
static COSINES: LazyLock<[[f64; DEGREE + 1]; DEGREE + 1]> = LazyLock::new(|| {
    std::array::from_fn(|k| std::array::from_fn(|j| (PI * (j * k) as f64 / DEGREE as f64).cos()))
});

/// Whether the signs at these Chebyshev points show every crossing. `share` is their part of the step.
fn is_resolved(samples: [f64; DEGREE + 1], band: f64, share: f64) -> bool {
    let halved = |index: usize| if index.is_multiple_of(DEGREE) { 0.5 } else { 1.0 };
    let sizes: [f64; DEGREE + 1] = std::array::from_fn(|k| {
        let sum: f64 = (0..=DEGREE).map(|j| halved(j) * samples[j] * COSINES[k][j]).sum();
        (halved(k) * sum * 2.0 / DEGREE as f64).abs()
    });
    let (spread, tail) = (sizes[1..].iter().sum::<f64>(), sizes[DEGREE - 2..].iter().sum::<f64>());
    // How far it may stray from the series, as at the tip of a V.
    let doubt = 20.0 * tail;
    // |Tₖ| ≤ 1 and |Tₖ′| ≤ k².
    let is_clear =
        sizes[0] > 1.001 * spread + doubt && (share < 0.13 || tail <= 0.02 * spread + 1e-13 * sizes[0]);
    let is_monotone = sizes[1] > 1.001 * (2..=DEGREE).map(|k| (k * k) as f64 * sizes[k]).sum::<f64>();
    let has_plain_ends =
        samples[0].abs().min(samples[DEGREE].abs()) > doubt || tail < 1e-9 * spread || share < 1e-7;
    is_clear
        || (is_monotone && has_plain_ends)
        || samples.iter().all(|value| value.abs() <= band || *value == samples[0] && band == 0.0)
}

type Outcome<T> = Result<T, (Option<usize>, Error)>;

struct Search<'a, 'b> {
    read: &'a mut Read<'b>,
    watchers: Vec<Watcher>,
    /// The sign of each function at `reached`; 0 while it is at a crossing.
    sides: Vec<f64>,
    values: Vec<f64>,
    step: Span,
    from: f64,
    now: f64,
    to: f64,
    reached: f64,
}

impl Search<'_, '_> {
    fn sample(&mut self, time: f64) -> Outcome<&[f64]> {
        (self.read)(time, &mut self.values).map_err(|error| (None, error))?;
        match self.values.iter().position(|value| !value.is_finite()) {
            None => Ok(&self.values),
            event => Err((
                event,
                Error::diverged(format!("an event's function is not finite at t = {}", text::short(time))),
            )),
        }
    }

    /// Times closer than this are one.
    fn resolution(&self, time: f64) -> f64 {
        4.0 * f64::EPSILON * time.abs().max((self.to - self.from).abs())
    }

    /// How far `time` lies after `earlier`, in the run's direction.
    fn since(&self, earlier: f64, time: f64) -> f64 {
        (time - earlier) * (self.to - self.from).signum()
    }

    fn run(&mut self) -> Outcome<Vec<usize>> {
        const MOST_PIECES: usize = 50_000;
        let count = self.watchers.len();
        let mut samples = self.sample(self.from)?.to_vec();
        self.follow(&samples, true)?;
        let mut ends = vec![self.to];
        for _ in 0..MOST_PIECES {
            let (start, Some(&end)) = (self.reached, ends.last()) else { return Ok(Vec::new()) };
            let times = COSINES[1].map(|cosine| {
                if cosine == -1.0 { end } else { start + (end - start) * (1.0 - cosine) / 2.0 }
            });
            let is_least = (end - start).abs() <= self.resolution(start);
            samples.truncate(count);
            let sampled = times[1..]
                .iter()
                .try_for_each(|&time| self.sample(time).map(|values| samples.extend(values)));
            let share = (end - start) / (self.to - self.from);
            let is_clear = |event: usize| {
                is_resolved(
                    std::array::from_fn(|j| samples[j * count + event]),
                    self.watchers[event].crossing().map_or(0.0, |crossing| crossing.band),
                    share,
                )
            };
            // What fails further on may lie beyond a crossing that ends the step.
            match sampled {
                Err((event, error)) if is_least || error.clone().unless_fatal().is_err() => {
                    return Err((event, error));
                }
                Ok(()) if is_least || (0..count).all(is_clear) => {}
                _ => {
                    ends.push(start + (end - start) / 2.0);
                    continue;
                }
            }
            for (&time, pair) in times[1..].iter().zip(samples.windows(2 * count).step_by(count)) {
                let fired = self.cross(time, &pair[..count], &pair[count..])?;
                if !fired.is_empty() {
                    return Ok(fired);
                }
                self.reached = time;
                self.follow(&pair[count..], false)?;
            }
            samples.drain(..DEGREE * count);
            ends.pop();
        }
        // Bounces that have died away leave only rounding.
        if let Some(event) = self.watchers.iter().position(|watcher| watcher.has_bounces_dying_away(0.0)) {
            return Err((Some(event), accumulation(self.reached)));
        }
        let message =
            format!("an event's function is too rough to search at t = {}", text::short(self.reached));
        Err((None, Error::diverged(message).with_help("shorten the steps, with `max_step` or `dt`")))
    }

    /// Notes the side of zero that each function is on.
    fn follow(&mut self, values: &[f64], is_start: bool) -> Outcome<()> {
        for (event, &value) in values.iter().enumerate() {
            let side = self.watchers[event].side_of(self.reached, value);
            self.sides[event] = side;
            let Some(latest) = self.watchers[event].crossing().filter(|_| side != 0.0) else { continue };
            if side != latest.side && !is_start && self.has_sunk(event, latest)? {
                self.reached = self.from;
                return Err((Some(event), accumulation(latest.time)));
            }
            self.watchers[event].leave(side == latest.side);
        }
        Ok(())
    }

    /// Whether a function that goes on through zero had in fact been turned back, by too little to
    /// see: its bounces have died away, or it starts from rest.
    fn has_sunk(&mut self, event: usize, latest: Arrival) -> Outcome<bool> {
        if latest.time != self.step.start {
            return Ok(false);
        }
        if self.watchers[event].has_bounces_dying_away(self.step.h.abs()) {
            return Ok(true);
        }
        let delay = latest.delay.min((self.to - self.from).abs() / 4.0).copysign(self.to - self.from);
        let [start, first, second] =
            [0.0, 1.0, 2.0].map(|turns| self.sample(self.from + turns * delay).map(|values| values[event]));
        let (start, side) = (start?, latest.side);
        let [first, second] = [first?, second?].map(|value| (start - value) * side);
        Ok(first > 0.0 && (2.0 * first - second / 2.0).abs() < 1e-4 * latest.speed * delay.abs())
    }

    /// Fires the first crossing between `reached` and `time`, with those at the same instant.
    fn cross(&mut self, time: f64, before: &[f64], after: &[f64]) -> Outcome<Vec<usize>> {
        let has_crossed = |this: &Self, event: usize, value: f64| {
            this.watchers[event].takes_crossing_from(this.sides[event]) && value * this.sides[event] <= 0.0
        };
        let (mut first, start) = (None, self.reached);
        for event in 0..after.len() {
            if !has_crossed(self, event, after[event]) {
                continue;
            }
            let (mut culprit, width) = (None, self.resolution(0.0) / 64.0);
            let value = |time| {
                self.sample(time).map(|values| values[event]).map_err(|(event, error)| {
                    culprit = event;
                    error
                })
            };
            let (root, _) = narrow_bracket(value, (start, before[event]), (time, after[event]), width)
                .map_err(|error| (culprit, error))?;
            if self.since(self.now, root) <= 0.0 {
                self.sides[event] = 0.0;
            } else if first.is_none_or(|first| self.since(first, root) < 0.0) {
                first = Some(root);
            }
        }
        let Some(root) = first else { return Ok(Vec::new()) };
        let crossed_at = |this: &mut Self, time: f64| -> Outcome<Vec<usize>> {
            this.sample(time)?;
            Ok((0..after.len()).filter(|&event| has_crossed(this, event, this.values[event])).collect())
        };
        let window = 16.0 * self.resolution(root);
        let is_at_end = self.since(root, self.to) <= window;
        let later = if is_at_end { self.to } else { root + window.copysign(self.to - self.from) };
        let (alone, tied) = (crossed_at(self, root)?, crossed_at(self, later).unwrap_or_default());
        let takes_later =
            (is_at_end || tied.len() > alone.len()) && alone.iter().all(|event| tied.contains(event));
        let (time, fired) = if takes_later { (later, tied) } else { (root, alone) };
        self.reached = time;
        fired.iter().try_for_each(|&event| self.record(event, after[event]))?;
        Ok(fired)
    }

    /// `beyond` is the function's value somewhat after the crossing.
    fn record(&mut self, event: usize, beyond: f64) -> Outcome<()> {
        let (time, length) = (self.reached, (self.to - self.from).abs());
        let (delay, value) = (
            (length / 256.0).copysign(self.from + (self.to - self.from) / 2.0 - time),
            self.sample(time)?[event],
        );
        let [near, far] = [1.0, 2.0].map(|turns| {
            self.sample(time + turns * delay).map_or(0.0, |values| (values[event] - value).abs())
        });
        // One that comes in flat leaves so too, and has no speed.
        let rise = if far < 3.0 * near { near } else { 0.0 };
        let has_jumped = value.abs() > 0.1 * beyond.abs().max(near);
        let arrival = Arrival {
            time,
            side: self.sides[event],
            band: if has_jumped { 0.0 } else { 2.0 * value.abs() + 1e-11 * rise },
            blind: if has_jumped { (1e-9 * length).max(64.0 * self.resolution(time)) } else { 0.0 },
            speed: rise / delay.abs(),
            delay: delay.abs(),
        };
        self.watchers[event].record(arrival).map_err(|error| (Some(event), error))
    }
}
