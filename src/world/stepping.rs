//! The run loop: steps, and what happens between them.

use std::sync::Arc;

use super::dynamics::Dynamics;
use super::motion::Motion;
use super::{BodyId, Vec3, World, diagnosis, non_negative};
use crate::error::{Error, ErrorKind, Result};
use crate::ode::{Clock, Driver, Span, is_same_time};
use crate::text;

#[derive(Default)]
pub(super) struct RunFlags {
    pub is_running: bool,
    stop_requested: bool,
    /// A closure may have changed a variable that a force has captured.
    pub closures_ran: bool,
    /// The integrator, and the version of the world that it last saw.
    driver: Option<(Box<Driver>, u64)>,
}

/// The state one step ago, to draw between.
#[derive(Clone)]
pub(super) struct Previous {
    ids: Vec<BodyId>,
    motion: Motion,
}

#[derive(Clone, Copy)]
enum Goal {
    Steps(u64),
    Time(f64),
    /// The `duration` setting, which a hook may change.
    Duration,
}

impl World {
    /// Advances by `dt`. A step that fails leaves the world as it was.
    pub fn step(&mut self) -> Result<()> {
        self.steps(1)
    }

    /// Advances by `count` times `dt`.
    pub fn steps(&mut self, count: u64) -> Result<()> {
        self.refuse_in_hook("step")?;
        self.content.clock.align();
        self.pursue(Goal::Steps(count)).map(drop)
    }

    /// Advances by exactly `seconds`, with a short last step if need be.
    /// With infinity, it goes on until a hook calls [`World::stop`].
    pub fn run(&mut self, seconds: f64) -> Result<()> {
        if seconds != f64::INFINITY {
            non_negative("seconds", seconds)?;
        }
        // Counting from the clock keeps many short runs on the grid.
        let (shown, end) = (self.time() + seconds, self.content.clock.reached() + seconds);
        self.pursue(Goal::Time(end))?;
        self.show_time_as(shown);
        Ok(())
    }

    /// Advances to the time in the `duration` setting, as `sprung run` does.
    pub fn run_to_end(&mut self) -> Result<()> {
        self.pursue(Goal::Duration)?;
        self.show_time_as(self.settings().duration());
        Ok(())
    }

    fn show_time_as(&mut self, time: f64) {
        if time != self.time() && is_same_time(time, self.content.clock.reached()) {
            self.edit().time = time;
        }
    }

    /// For game loops: takes the whole steps that fit in `seconds`, and carries the rest over to the
    /// next call, so that the frame rate never changes the physics. Returns the number of steps.
    pub fn advance(&mut self, seconds: f64) -> Result<u64> {
        self.refuse_in_hook("step")?;
        let (owed, dt) = (self.content.carry + non_negative("seconds", seconds)?, self.settings().dt);
        // The margin keeps 0.3 / 0.1 from falling short of 3.
        let count = (owed / dt + 1e-9).floor() as u64;
        self.refuse_endless(self.time() + owed)?;
        self.content.clock.align();
        let mut taken = 0;
        if count > 1 {
            taken = self.pursue(Goal::Steps(count - 1))?;
        }
        if count > 0 && !(count > 1 && self.run.stop_requested) {
            let previous =
                Previous { ids: self.model().bodies.ids().to_vec(), motion: self.content.motion.clone() };
            taken += self.pursue(Goal::Steps(1))?;
            self.content.previous = Some(Arc::new(previous));
        }
        self.edit().carry = (owed - count as f64 * dt).max(0.0);
        Ok(taken)
    }

    /// Where to draw the body after [`World::advance`]: between its last two positions, by the time
    /// that was carried over. It lags by one step, and moves smoothly at any frame rate.
    pub fn drawn_position(&self, id: BodyId) -> Result<Vec3> {
        let now = self.position(id)?;
        let before = self.content.previous.as_ref().and_then(|previous| {
            let row = previous.ids.binary_search_by_key(&id.number(), |id| id.number()).ok()?;
            Some(previous.motion.columns().pos(row))
        });
        Ok(before.map_or(now, |before| before.lerp(&now, (self.content.carry / self.settings().dt).min(1.0))))
    }

    /// Ends the present run, once the hooks of this moment have fired.
    pub fn stop(&mut self) {
        self.run.stop_requested = true;
    }

    pub(crate) fn has_run(&self) -> bool {
        self.content.counters.set_up.is_some()
    }

    /// Returns the number of whole steps that it took.
    fn pursue(&mut self, goal: Goal) -> Result<u64> {
        self.refuse_in_hook("step")?;
        self.refuse_endless(self.end_time(goal, 0))?;
        self.sweep();
        self.content.counters.set_up = Some(self.set_up());
        self.content.previous = None;
        (self.run.is_running, self.run.stop_requested, self.run.closures_ran) = (true, false, true);
        let taken = self.run_loop(goal);
        self.run.is_running = false;
        taken
    }

    fn run_loop(&mut self, goal: Goal) -> Result<u64> {
        let mut taken = 0;
        loop {
            self.fire_step_hooks()?;
            self.attend_to_now()?;
            let end = self.end_time(goal, taken);
            let is_done = if let Goal::Steps(count) = goal {
                taken == count
            } else {
                self.content.clock.has_reached(end)
            };
            if is_done || self.run.stop_requested {
                return Ok(taken);
            }
            self.host.check_interrupt()?;
            self.step_toward(if let Goal::Steps(_) = goal { f64::INFINITY } else { end })?;
            if let Some(observer) = &self.observer {
                observer.progress(self.time(), end);
            }
            if self.content.clock.is_on_tick() {
                taken += 1;
                self.content.step_hooks_due = Some(0);
            }
        }
    }

    fn end_time(&self, goal: Goal, taken: u64) -> f64 {
        match goal {
            Goal::Steps(count) => self.time() + (count - taken) as f64 * self.settings().dt,
            Goal::Time(end) => end,
            Goal::Duration => self.settings().duration(),
        }
    }

    /// Refuses a run whose steps or frames are too short to move the time at its end.
    fn refuse_endless(&self, end: f64) -> Result<()> {
        let end = if end.is_finite() { end } else { self.time() };
        let (dt, fps, period) = (self.settings().dt, self.settings().fps, self.shortest_period());
        let (name, value, cure) = if Clock::is_too_fine(dt, end) {
            ("dt", dt, "raise `dt`, or shorten the run")
        } else if Clock::is_too_fine(period, end) {
            ("period", period, "raise the period of `every`, or shorten the run")
        } else if Clock::is_too_fine(1.0 / fps, end) && self.next_frame_time().is_finite() {
            ("fps", fps, "lower `fps`, or shorten the run")
        } else {
            return Ok(());
        };
        let message = format!(
            "a run to t = {} would never end with `{name}` = {}",
            text::short(end),
            text::short(value)
        );
        Err(Error::invalid(message).with_help(cure))
    }

    /// Bodies expire, then hooks fire, then the frame shows the result.
    fn attend_to_now(&mut self) -> Result<()> {
        if self.content.clock.has_reached(self.expiry().time) {
            self.remove_expired();
        }
        self.fire_timed_hooks()?;
        let frame = self.next_frame_time();
        if self.content.clock.has_reached(frame) {
            self.show_frame(frame, self.content.motion.clone())?;
        }
        Ok(())
    }

    /// A body that affects no other may outlive its time until the step ends, unless its forces fail there.
    fn step_toward(&mut self, end: f64) -> Result<()> {
        let frames = self.content.frames;
        self.take_step(end).or_else(|error| {
            let expiry = self.expiry();
            let was_outlived =
                !expiry.affects_others && expiry.time < end.min(self.time() + self.settings().dt);
            let may_retry =
                was_outlived && error.kind() != ErrorKind::Interrupted && self.content.frames == frames;
            if may_retry { self.take_step(expiry.time) } else { Err(error) }
        })
    }

    /// One step, which ends early at a hook, a clamped frame, an expiry or `end`.
    fn take_step(&mut self, end: f64) -> Result<()> {
        self.content.motion.compact();
        self.content.clock.follow(self.content.settings.dt);
        let mut driver = self.ready_driver()?;
        let frame = if self.settings().clamps_frames { self.next_frame_time() } else { f64::INFINITY };
        let expiry = self.expiry();
        let stop = self.next_hook_time().min(frame).min(if expiry.affects_others {
            expiry.time
        } else {
            f64::INFINITY
        });
        // An unbroken run would stop at the hook's own time, so a run that ends there does too.
        let stop = if is_same_time(stop, end) { stop } else { stop.min(end) };
        let (span, clock) = self.content.clock.next_step(stop);

        let evaluations = self.with_dynamics(|dynamics, y| match driver.attempt(dynamics, span, y)? {
            None => Ok(driver.evaluations(dynamics)),
            Some(component) => Err(diagnosis::explain_blow_up(dynamics, &mut driver, span, component)),
        })?;
        self.show_frames_within(span, &mut driver)?;

        let content = self.edit();
        driver.accept(&mut content.motion.y);
        (content.clock, content.time) = (clock, span.end);
        content.steps += 1;
        content.evaluations += evaluations;
        self.run.driver = Some((driver, self.version));
        Ok(())
    }

    /// Brings the forces up to date, and restarts the integrator if anything has changed under it.
    fn ready_driver(&mut self) -> Result<Box<Driver>> {
        let method = self.settings().integrator.resolve();
        let kept = self.run.driver.take().filter(|(driver, _)| driver.uses(method));
        let (mut driver, seen) = kept.unwrap_or_else(|| (Box::new(Driver::new(method)), 0));
        let is_edited = seen != self.version;
        let closures_ran = std::mem::take(&mut self.run.closures_ran);
        if self.ready_for_step(is_edited || closures_ran) || is_edited {
            driver.restart();
        }
        if is_edited {
            self.refuse_endless(self.time() + self.settings().dt)?;
        }
        Ok(driver)
    }

    fn with_dynamics<T>(&self, work: impl FnOnce(&mut Dynamics, &[f64]) -> T) -> T {
        self.with_workspace(|workspace| work(&mut Dynamics::new(self, workspace), &self.content.motion.y))
    }

    fn show_frames_within(&mut self, span: Span, driver: &mut Driver) -> Result<()> {
        loop {
            let time = self.next_frame_time();
            if time >= span.end || is_same_time(time, span.end) {
                return Ok(());
            }
            self.host.check_interrupt()?;
            let mut motion = self.content.motion.clone();
            self.with_dynamics(|dynamics, y| driver.interpolate(dynamics, y, time, &mut motion.y))?;
            self.show_frame(time, motion)?;
        }
    }
}
