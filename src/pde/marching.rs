//! Takes a grid through time. To read an earlier time it marches again from a checkpoint, which gives the same
//! steps and keeps the memory bounded.

use super::scale::Sizes;
use super::schedule::Schedule;
use super::species::Species;
use super::step_control::{self, StepControl};
use crate::error::{Error, ErrorKind, Result};
use crate::numerics::largest;
use crate::ode::{Driver, Failure, Limits, Memory, Rates, Span, is_same_time};
use crate::platform::budget;
use crate::text;

/// Checkpoints hold up to about 250 MB.
const MAX_NUMBERS: usize = 30_000_000;
const MAX_CHECKPOINTS: usize = 64;
/// The steps across a piece of the schedule: of an adaptive method at least, and of a fixed one.
const STEPS_PER_PIECE: [f64; 2] = [4.0, 32.0];

#[derive(Clone)]
struct Moment {
    steps: u64,
    /// The multiples of a fixed method's step that have been reached.
    ticks: u64,
    time: f64,
    y: Vec<f64>,
    memory: Memory,
    sizes: Option<Sizes>,
}

impl Moment {
    fn unit(&self, species: usize) -> f64 {
        self.sizes.as_ref().map_or(1.0, |sizes| sizes.units[species])
    }
}

pub(super) struct March {
    species: Species,
    schedule: Schedule,
    driver: Driver,
    step_control: StepControl,
    now: Moment,
    /// The end of the step from `now` that the driver holds, if any.
    ahead: Option<f64>,
    checkpoints: Vec<Moment>,
    /// The steps between them.
    stride: u64,
}

impl March {
    pub fn new(mut species: Species) -> Result<Self> {
        let (mut y, schedule) = (species.start()?, Schedule::of(&species)?);
        let (method, step_control) = step_control::choose(&mut species, &y, &schedule)?;
        let sizes = match &step_control {
            StepControl::Adaptive { scale, .. } => Some(scale.start(&species, &mut y)),
            StepControl::Fixed { .. } => None,
        };
        let now = Moment { steps: 0, ticks: 0, time: 0.0, y, memory: Memory::default(), sizes };
        let (driver, checkpoints) = (Driver::new(method), vec![now.clone()]);
        Ok(Self { species, schedule, driver, step_control, checkpoints, now, ahead: None, stride: 1 })
    }

    /// One species' values at all nodes.
    pub fn values(&mut self, time: f64, own: usize) -> Result<Vec<f64>> {
        let nearest = &self.checkpoints[self.checkpoints.partition_point(|moment| moment.time <= time) - 1];
        if time < self.now.time || nearest.time > self.now.time {
            (self.now, self.ahead) = (nearest.clone(), None);
            self.driver.forget();
        }
        let mut between = None;
        while self.now.time < time && between.is_none() {
            let end = self.ahead.map_or_else(|| self.attempt(), Ok)?;
            self.ahead = Some(end);
            if time < end {
                let y = between.insert(self.now.y.clone());
                self.driver.interpolate(&mut self.species, &self.now.y, time, y)?;
            } else {
                self.accept(end)?;
            }
        }
        let (y, lines) = (between.as_ref().unwrap_or(&self.now.y), &mut self.species.all[own]);
        let (u, unit) = (&y[self.species.ranges[own].clone()], self.now.unit(own));
        lines.unknowns.values(&lines.problem.grid, (u, unit), time)
    }

    /// Returns the end of the step.
    fn attempt(&mut self) -> Result<f64> {
        self.species.check_interrupt()?;
        let (start, duration) = (self.now.time, self.species.problem().duration);
        let [last, next] = self.schedule.jumps_around(start);
        self.species.window = [last * (1.0 + 8.0 * f64::EPSILON), next * (1.0 - 8.0 * f64::EPSILON)];
        let (stop, mut limits) = (next.min(duration), Limits::default());
        let bounds = match self.step_control {
            StepControl::Fixed { dt } => self.fixed_span(dt, stop),
            StepControl::Adaptive { rtol, max_step, ref scale } => {
                let sizes = self.now.sizes.as_ref().expect("an adaptive method keeps them");
                let size = scale.size(sizes, self.species.problem().equation);
                self.species.units.clone_from(&sizes.units);
                let longest = self.schedule.longest_step(start, STEPS_PER_PIECE[0], max_step).min(max_step);
                (limits.rtol, limits.atol, limits.max_step) = (Some(rtol), Some(rtol * size), Some(longest));
                Span::between(start, stop)
            }
        };
        let control = limits.control(duration, [duration; 2]);
        match self.driver.attempt(&mut self.species, bounds, &self.now.y, &self.now.memory, &control) {
            Ok(_) => Ok(self.driver.span().end),
            Err(Failure::Other(error)) if error.kind() == ErrorKind::Diverged && self.is_blowing_up() => {
                Err(error.with_help("`reaction` may make u grow without bound: shorten `duration`"))
            }
            Err(Failure::Other(error)) => Err(error),
            Err(Failure::NotFinite { time, component }) => {
                let (name, time) = (self.species.describe(component), text::short(time));
                Err(Error::diverged(format!("{name} is not finite at t = {time}"))
                    .with_help("choose other units; or if you chose the integrator, lower `dt`"))
            }
        }
    }

    fn is_blowing_up(&self) -> bool {
        let size = |moment: &Moment| {
            let each =
                self.species.ranges.iter().map(|range| largest(moment.y[range.clone()].iter().copied()));
            largest(each.enumerate().map(|(own, size)| size * moment.unit(own)))
        };
        let (first, last) = (size(&self.checkpoints[0]), size(&self.now));
        self.species.reactor.is_some() && last > 1e3 * first
    }

    /// To the next multiple of `dt`, unless a `stop` or a brief pulse comes first.
    fn fixed_span(&self, dt: f64, stop: f64) -> Span {
        let (start, tick) = (self.now.time, (self.now.ticks + 1) as f64 * dt);
        let end = tick.min(start + self.schedule.longest_step(start, STEPS_PER_PIECE[1], dt));
        let end = if is_same_time(end, stop) { stop } else { end.min(stop) };
        let is_whole = is_same_time(start, self.now.ticks as f64 * dt) && is_same_time(end, tick);
        Span { start, end, h: if is_whole { dt } else { end - start } }
    }

    fn accept(&mut self, end: f64) -> Result<()> {
        let now = &mut self.now;
        self.driver.accept(&mut now.y, &mut now.memory);
        let mut restarts = end == self.schedule.jumps_around(now.time)[1];
        match (&self.step_control, &mut now.sizes) {
            (StepControl::Adaptive { scale, .. }, Some(sizes)) => {
                restarts |= scale.update(sizes, &self.species, [now.time, end], &mut now.y);
                sizes.longest_step = if restarts { 0.0 } else { sizes.longest_step };
            }
            (StepControl::Fixed { dt }, _) => {
                now.ticks += u64::from(is_same_time(end, (now.ticks + 1) as f64 * dt))
            }
            _ => {}
        }
        if restarts {
            now.memory = Memory::default();
            self.driver.forget();
        }
        (now.steps, now.time, self.ahead) = (now.steps + 1, end, None);
        self.remember()
    }

    fn remember(&mut self) -> Result<()> {
        if self.now.steps == self.checkpoints.len() as u64 * self.stride {
            budget::reserve(self.now.y.len(), 2 * 9 * size_of::<f64>())?;
            self.checkpoints.push(self.now.clone());
        }
        // A memory holds up to eight more vectors.
        if self.checkpoints.len() > (MAX_NUMBERS / (9 * self.now.y.len())).clamp(1, MAX_CHECKPOINTS) {
            self.stride *= 2;
            self.checkpoints.retain(|moment| moment.steps % self.stride == 0);
        }
        Ok(())
    }
}
