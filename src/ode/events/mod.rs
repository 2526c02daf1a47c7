//! Finds where functions of the state cross zero within a step.
//!
//! Signs at the ends would miss a pair of crossings. So the step is cut until, on each piece, the
//! Chebyshev series of each function shows it to be clear of zero or monotone.

mod series;
mod state;

use series::{DEGREE, is_resolved};
pub use state::Direction;
use state::accumulation;
pub(crate) use state::{Arrival, EventState, Gaps};

use super::Span;
use crate::error::{Error, Result};
use crate::numerics::{narrow_bracket, scatter};
use crate::text;

/// The events' functions along one step.
pub(crate) trait EventFunctions {
    /// The state at a time.
    fn state(&mut self, time: f64) -> Result<&mut [f64]>;

    /// Writes each function's value in that state.
    fn read(&mut self, time: f64, values: &mut [f64]) -> Result<()>;

    /// Whether some function's formula may cross zero and back between its samples in this span.
    fn may_hide_crossing(&mut self, _span: [f64; 2]) -> Result<bool> {
        Ok(false)
    }
}

/// The first thing that happens in a part of a step.
pub(crate) struct EventScan {
    /// When it happens; the end, if nothing does.
    pub time: f64,
    /// The events that fire then; or the one that can't go on, and why.
    pub outcome: Result<Vec<usize>, (Option<usize>, Error)>,
    /// As they are then.
    pub states: Vec<EventState>,
}

impl EventScan {
    /// Looks from `from` to the end of the step, whose `h` is 0 unless it is a fixed one. Crossings up
    /// to `now` are past, and don't fire.
    pub fn new(
        functions: &mut dyn EventFunctions,
        states: Vec<EventState>,
        step: Span,
        from: f64,
        now: f64,
    ) -> Result<Self> {
        let (values, noise) = (vec![0.0; states.len()], (f64::NAN, vec![0.0; states.len()]));
        let mut search =
            Search { functions, states, values, noise, step, from, now, to: step.end, reached: from };
        let outcome = match search.run() {
            Err((event, error)) => Err((event, error.unless_fatal()?)),
            found => found,
        };
        Ok(Self { time: search.reached, outcome, states: search.states })
    }
}

type Outcome<T> = Result<T, (Option<usize>, Error)>;

struct Search<'a> {
    functions: &'a mut dyn EventFunctions,
    states: Vec<EventState>,
    values: Vec<f64>,
    /// A time, and how much of each function is rounding there.
    noise: (f64, Vec<f64>),
    step: Span,
    from: f64,
    now: f64,
    to: f64,
    reached: f64,
}

impl Search<'_> {
    /// How much the function moves when the state's last digits do; the lesser of two opposite
    /// perturbations, since one may cross a jump.
    fn noise(&mut self, event: usize, time: f64) -> f64 {
        if std::mem::replace(&mut self.noise.0, time) != time {
            // Dense output is rounded at the size of the step's end too.
            let far = self.functions.state(self.to).map(|state| state.to_vec()).unwrap_or_default();
            let [still, left, right] = [0.0, -256.0, 256.0].map(|roundings| {
                let mut values = vec![f64::NAN; self.values.len()];
                let perturb = |(index, (y, far)): (usize, (&mut f64, &f64))| {
                    *y += (y.abs() + far.abs() / 64.0) * roundings * f64::EPSILON * scatter(index)
                };
                if let Ok(state) = self.functions.state(time) {
                    state.iter_mut().zip(&far).enumerate().for_each(perturb);
                    _ = self.functions.read(time, &mut values);
                }
                values
            });
            let least = |event: usize| {
                (left[event] - still[event]).abs().min((right[event] - still[event]).abs()).max(0.0)
            };
            self.noise.1 = (0..still.len()).map(least).collect();
        }
        self.noise.1[event]
    }

    fn sample(&mut self, time: f64) -> Outcome<&[f64]> {
        self.functions.state(time).map_err(|error| (None, error))?;
        self.functions.read(time, &mut self.values).map_err(|error| (None, error))?;
        let Some(event) = self.values.iter().position(|value| !value.is_finite()) else {
            return Ok(&self.values);
        };
        let message = format!("an event's function is not finite at t = {}", text::short(time));
        Err((Some(event), Error::diverged(message)))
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
        const MAX_PIECES: usize = 50_000;
        /// Bounds can stay too wide to tell, so they may cut a step only so often.
        const MAX_DOUBTS: usize = 400;
        let count = self.states.len();
        let mut samples = self.sample(self.from)?.to_vec();
        for (event, &value) in samples.iter().enumerate() {
            self.states[event].is_leaving_zero = self.is_leaving_zero(event, value);
            self.states[event].note_start(self.step.start);
        }
        self.follow(&samples, self.from)?;
        let (mut ends, mut doubts_left) = (vec![self.to], MAX_DOUBTS);
        for _ in 0..MAX_PIECES {
            let (start, Some(&end)) = (self.reached, ends.last()) else { return Ok(Vec::new()) };
            let times = series::points(start, end);
            let is_least = (end - start).abs() <= self.resolution(start);
            samples.truncate(count);
            let sampled = times[1..]
                .iter()
                .try_for_each(|&time| self.sample(time).map(|values| samples.extend(values)));
            let share = (end - start) / (self.to - self.from);
            let (middle, is_sampled) = (times[DEGREE / 2], sampled.is_ok());
            let is_clear = |event: usize| {
                let (own, known) = (std::array::from_fn(|j| samples[j * count + event]), self.states[event]);
                let band = known.crossing().map_or(0.0, |crossing| crossing.band);
                known.is_leaving_zero
                    || is_resolved(own, band, share)
                    || is_resolved(own, self.noise(event, middle), share)
            };
            let mut is_done = is_sampled && (is_least || (0..count).all(is_clear));
            if is_done
                && !is_least
                && doubts_left > 0
                && self.functions.may_hide_crossing([start, end]).map_err(|error| (None, error))?
            {
                (is_done, doubts_left) = (false, doubts_left - 1);
            }
            // What fails further on may lie beyond a crossing that ends the step.
            match sampled {
                Err((event, error)) if is_least || error.is_fatal() => return Err((event, error)),
                _ if is_done => {}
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
                self.follow(&pair[count..], middle)?;
            }
            samples.drain(..DEGREE * count);
            ends.pop();
        }
        // Bounces that have died away leave only rounding.
        if let Some(event) = self.states.iter().position(|known| known.has_bounces_dying_away(0.0)) {
            return Err((Some(event), accumulation(self.reached)));
        }
        let message =
            format!("an event's function is too rough to search at t = {}", text::short(self.reached));
        Err((None, Error::diverged(message).with_help("shorten the steps, with `max_step` or `dt`")))
    }

    /// NaN where it fails.
    fn value_after(&mut self, event: usize, share: f64) -> f64 {
        let time = if share == 1.0 { self.to } else { self.from + share * (self.to - self.from) };
        self.sample(time).map_or(f64::NAN, |values| values[event])
    }

    /// Whether a function that leaves zero flat is still growing so fast that the dense output's error
    /// could take it back across. Only the steps' ends tell its side then.
    fn is_leaving_zero(&mut self, event: usize, value: f64) -> bool {
        let known = self.states[event];
        if (known.side != 0.0 && value != 0.0) || known.last_time() == Some(self.from) {
            return false;
        }
        let noise = self.noise(event, self.from);
        if value.abs() > noise {
            return known.is_leaving_zero && self.value_after(event, 1.0) / value > 16.0;
        }
        let last = self.value_after(event, 1.0);
        // A hop may be far shorter than the step.
        let rise = [-12, -18, -24, -30, -36].into_iter().find_map(|power| {
            let [first, second] =
                [power, power + 1].map(|power| self.value_after(event, 2f64.powi(power)) - value);
            (first.abs() > noise && (1.5..2.5).contains(&(second / first))).then_some(first)
        });
        // A method of order 1 may have a slope before it has moved.
        rise.map_or(last.is_finite(), |rise| known.is_leaving_zero && self.step.h != 0.0 && rise * last > 0.0)
    }

    /// Notes the side of zero that each function is on, by the noise at a time `nearby`.
    fn follow(&mut self, values: &[f64], nearby: f64) -> Outcome<()> {
        for (event, &value) in values.iter().enumerate() {
            let known = self.states[event];
            if value * known.side > 0.0 {
                continue;
            }
            let is_plain = !known.is_leaving_zero
                && known.is_off_zero(self.reached, value)
                && value.abs() > self.noise(event, nearby);
            let side = if is_plain { value.signum() } else { 0.0 };
            self.states[event].side = side;
            let Some(latest) = known.crossing().filter(|_| is_plain) else { continue };
            let is_fresh = latest.time == self.step.start && self.reached != self.from;
            // The last bounce may be so low that it takes several steps to leave the crossing.
            let is_last_bounce = known.was_acted_on && known.has_bounces_dying_away(0.0);
            if side != latest.side && (is_fresh || is_last_bounce) && self.has_sunk(event, latest)? {
                self.reached = self.from;
                return Err((Some(event), accumulation(latest.time)));
            }
            self.states[event].leave(side == latest.side);
        }
        Ok(())
    }

    /// Whether a function that goes on through zero had in fact been turned back, by too little to
    /// see: its bounces have died away, or it starts from rest.
    fn has_sunk(&mut self, event: usize, latest: Arrival) -> Outcome<bool> {
        if self.states[event].has_bounces_dying_away(self.step.h.abs()) {
            return Ok(true);
        }
        let delay = latest.delay.min((self.to - self.from).abs() / 4.0).copysign(self.to - self.from);
        let [start, first, second] =
            [0.0, 1.0, 2.0].map(|turns| self.sample(self.from + turns * delay).map(|values| values[event]));
        let (start, side) = (start?, latest.side);
        let [first, second] = [first?, second?].map(|value| (start - value) * side);
        let by_speed = 2.0 * first - second / 2.0;
        let is_at_rest = by_speed < first / 100.0 + self.noise(event, self.from) / 16.0;
        Ok(first > 0.0 && is_at_rest && by_speed.abs() < 1e-4 * latest.speed * delay.abs())
    }

    /// Fires the first crossing between `reached` and `time`, with those at the same instant.
    fn cross(&mut self, time: f64, before: &[f64], after: &[f64]) -> Outcome<Vec<usize>> {
        let has_crossed = |this: &Self, event: usize, value: f64| this.states[event].fires_at(value);
        let (mut first, start) = (None, self.reached);
        // The functions just before the first crossing so far. Only those that have crossed by then need a root.
        let mut sooner = after.to_vec();
        for event in 0..after.len() {
            if !has_crossed(self, event, after[event]) || !has_crossed(self, event, sooner[event]) {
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
                self.states[event].side = 0.0;
            } else if first.is_none_or(|first| self.since(first, root) < 0.0) {
                first = Some(root);
                let time = root - self.resolution(root).copysign(self.to - self.from);
                if event + 1 < after.len() && self.since(self.now, time).min(self.since(start, time)) > 0.0 {
                    sooner = self.sample(time).map_or(sooner, <[f64]>::to_vec);
                }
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
        let takes_later = (is_at_end || tied.len() > alone.len())
            && alone.iter().all(|event| tied.binary_search(event).is_ok());
        let (time, fired) = if takes_later { (later, tied) } else { (root, alone) };
        self.reached = time;
        self.record(&fired, after).map(|()| fired)
    }

    /// `beyond` holds the functions' values somewhat after the crossing.
    fn record(&mut self, fired: &[usize], beyond: &[f64]) -> Outcome<()> {
        let (time, length) = (self.reached, (self.to - self.from).abs());
        let delay = (length / 256.0).copysign(self.from + (self.to - self.from) / 2.0 - time);
        let values = self.sample(time)?.to_vec();
        let beside = [1.0, 2.0].map(|turns| self.sample(time + turns * delay).map(<[f64]>::to_vec).ok());
        for &event in fired {
            let value = values[event];
            let [near, far] =
                beside.each_ref().map(|it| it.as_ref().map_or(0.0, |it| (it[event] - value).abs()));
            // One that comes in flat leaves so too, and has no speed.
            let rise = if far < 3.0 * near { near } else { 0.0 };
            let has_jumped = value.abs() > 0.1 * beyond[event].abs().max(near);
            let arrival = Arrival {
                time,
                side: self.states[event].side,
                band: if has_jumped { 0.0 } else { 2.0 * value.abs() + 1e-11 * rise },
                blind: if has_jumped { (1e-9 * length).max(64.0 * self.resolution(time)) } else { 0.0 },
                speed: rise / delay.abs(),
                delay: delay.abs(),
            };
            self.states[event].record(arrival).map_err(|error| (Some(event), error))?;
        }
        Ok(())
    }
}
