//! Finds where functions of the state cross zero within a step.
//!
//! Signs at the ends would miss a pair of crossings. So the step is cut until, on each piece, the
//! Chebyshev series of each function shows it to be clear of zero or monotone.

use std::f64::consts::PI;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::numerics::narrow_bracket;
use crate::text;

/// Which crossings of zero an event takes, as the run goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Watcher {
    pub direction: Direction,
    latest: Option<Latest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Latest {
    time: f64,
    /// The sign before the crossing.
    side: f64,
    /// Until the function has left this band, it is still at that crossing.
    band: Option<f64>,
    /// How fast it came, and over what time that was measured.
    speed: f64,
    delay: f64,
    /// The time since the crossing before, if it had bounced back from that one.
    flight: Option<f64>,
    has_bounced: bool,
    longest_gap: f64,
    /// Gaps in a row that were next to nothing.
    crowded: u32,
}

impl Watcher {
    pub fn new(direction: Direction) -> Self {
        Self { direction, latest: None }
    }

    pub fn last_time(&self) -> Option<f64> {
        self.latest.map(|latest| latest.time)
    }

    fn takes_crossing_from(&self, side: f64) -> bool {
        side != 0.0 && self.direction != if side > 0.0 { Direction::Rising } else { Direction::Falling }
    }

    fn band(&self) -> f64 {
        self.latest.and_then(|latest| latest.band).unwrap_or(0.0)
    }
}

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
    /// Looks from `from` to `to`. Crossings up to `now` are past, and don't fire.
    pub fn new(read: &mut Read, watchers: Vec<Watcher>, [from, now, to]: [f64; 3]) -> Result<Self> {
        let count = watchers.len();
        let mut search = Search {
            read,
            watchers,
            sides: vec![0.0; count],
            values: vec![0.0; count],
            from,
            now,
            to,
            reached: from,
        };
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

/// Whether the signs at these Chebyshev points show every crossing.
fn is_resolved(samples: [f64; DEGREE + 1], band: f64, may_be_rough: bool) -> bool {
    let halved = |index: usize| if index.is_multiple_of(DEGREE) { 0.5 } else { 1.0 };
    let sizes: [f64; DEGREE + 1] = std::array::from_fn(|k| {
        let sum: f64 = (0..=DEGREE).map(|j| halved(j) * samples[j] * COSINES[k][j]).sum();
        (halved(k) * sum * 2.0 / DEGREE as f64).abs()
    });
    let (spread, tail) = (sizes[1..].iter().sum::<f64>(), sizes[DEGREE - 1] + sizes[DEGREE]);
    // |Tₖ| ≤ 1 and |Tₖ′| ≤ k².
    let is_clear =
        sizes[0] > 1.001 * spread + 10.0 * tail && (may_be_rough || tail <= 0.02 * spread + 1e-13 * sizes[0]);
    let is_monotone = sizes[1] > 1.001 * (2..=DEGREE).map(|k| (k * k) as f64 * sizes[k]).sum::<f64>();
    is_clear
        || is_monotone
        || samples.iter().all(|value| value.abs() <= band || *value == samples[0] && band == 0.0)
}

type Outcome<T> = Result<T, (Option<usize>, Error)>;

struct Search<'a, 'b> {
    read: &'a mut Read<'b>,
    watchers: Vec<Watcher>,
    /// The sign of each function at `reached`; 0 while it is at a crossing.
    sides: Vec<f64>,
    values: Vec<f64>,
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
        const MOST_PIECES: usize = 100_000;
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
            let may_be_rough = 8.0 * (end - start).abs() <= 1.01 * (self.to - self.from).abs();
            let is_clear = |event: usize| {
                is_resolved(
                    std::array::from_fn(|j| samples[j * count + event]),
                    self.watchers[event].band(),
                    may_be_rough,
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
        let message =
            format!("an event's function is too rough to search at t = {}", text::short(self.reached));
        Err((None, Error::diverged(message).with_help("shorten the steps, with `max_step` or `dt`")))
    }

    /// Notes the side of zero that each function is on.
    fn follow(&mut self, values: &[f64], is_start: bool) -> Outcome<()> {
        for (event, &value) in values.iter().enumerate() {
            let is_off_zero = value.abs() > self.watchers[event].band();
            self.sides[event] = if is_off_zero { value.signum() } else { 0.0 };
            let Some(latest) =
                self.watchers[event].latest.filter(|latest| is_off_zero && latest.band.is_some())
            else {
                continue;
            };
            let has_bounced = value.signum() == latest.side;
            if !has_bounced && !is_start && self.has_sunk(event, latest)? {
                self.reached = self.from;
                return Err(accumulation(event, latest.time));
            }
            self.watchers[event].latest = Some(Latest { band: None, has_bounced, ..latest });
        }
        Ok(())
    }

    /// Whether a function that goes on through zero had in fact been turned back, by too little to
    /// see: its bounces have died away, or it starts from rest.
    fn has_sunk(&mut self, event: usize, latest: Latest) -> Outcome<bool> {
        if latest.time != self.from {
            return Ok(false);
        }
        if latest.flight.is_some_and(|flight| flight < 1e-3 * latest.longest_gap) {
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
        fired.iter().try_for_each(|&event| self.record(event))?;
        Ok(fired)
    }

    fn record(&mut self, event: usize) -> Outcome<()> {
        let (time, previous) = (self.reached, self.watchers[event].latest);
        let (delay, value) = ((self.to - self.from).abs() / 256.0, self.sample(time)?[event]);
        let nearby = time + delay.copysign(self.from + (self.to - self.from) / 2.0 - time);
        let before = self.sample(nearby).map_or(value, |values| values[event]);
        let gap = previous.map(|previous| (time - previous.time).abs());
        let longest_gap = previous.map_or(0.0, |previous| previous.longest_gap).max(gap.unwrap_or(0.0));
        let rounding = 256.0 * f64::EPSILON * time.abs();
        let is_crowded = gap.is_some_and(|gap| gap <= (1e-5 * longest_gap).max(1e4 * rounding));
        let crowded =
            previous.filter(|_| is_crowded).map_or(0, |previous| previous.crowded.saturating_add(1));
        if crowded >= 1000 || (crowded >= 3 && gap <= Some(rounding)) {
            return Err(accumulation(event, time));
        }
        self.watchers[event].latest = Some(Latest {
            time,
            side: self.sides[event],
            band: Some(2.0 * value.abs() + 1e-11 * (value - before).abs()),
            speed: (value - before).abs() / delay,
            delay,
            flight: gap.filter(|_| previous.is_some_and(|previous| previous.has_bounced)),
            has_bounced: false,
            longest_gap,
            crowded,
        });
        Ok(())
    }
}

fn accumulation(event: usize, time: f64) -> (Option<usize>, Error) {
    let error = Error::diverged(format!(
        "events accumulate at t = {}: the next comes at once, without end",
        text::short(time)
    ));
    (
        Some(event),
        error.with_help(
            "let the action end the bouncing once the speed is small: stop there, or take away the force",
        ),
    )
}
