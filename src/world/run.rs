//! The run loop: steps, and what happens between them.

use std::sync::Arc;

use super::World;
use super::step::Stepper;
use super::tracking::{Recorder, note_failure};
use crate::check::non_negative;
use crate::collision::refuse_heap_at_one_place;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::kernel::Scalar;
use crate::model::{BodyId, Settings};
use crate::ode::{Clock, is_same_time};
use crate::platform::budget::MAX_STEPS;
use crate::platform::guard::Guard;
use crate::stepping::Scope;
use crate::text;

#[derive(Default)]
pub(super) struct RunFlags {
    pub is_running: bool,
    stop_requested: bool,
    pub scope: Scope,
    /// It is a part of a world whose hooks hear of hits.
    pub is_heard: bool,
    /// A closure may have changed a variable that a force has captured.
    pub closures_ran: bool,
    /// The state or the equations may have changed since the last step.
    pub may_have_changed: bool,
    pub stepper: Option<Box<Stepper>>,
    pub recorder: Option<Box<Recorder>>,
    /// Its steps are part of a derivative.
    pub is_tracked: bool,
    /// The model's revision and the settings that were last checked.
    pub checked: Option<(u64, Arc<Settings>)>,
}

/// The poses one step ago, to draw between.
#[derive(Clone)]
pub(super) struct Previous(Vec<(BodyId, (Vec3, Quat))>);

#[derive(Clone, Copy)]
enum Goal {
    Steps(u64),
    Time(f64),
    /// The `duration` setting, which a hook may change.
    Duration,
    /// The same, but it pauses at this time, or when the observer asks.
    Part(f64),
}

impl World {
    /// Advances by `dt`. A step that fails leaves the world as it was.
    pub fn step(&mut self) -> Result<()> {
        self.steps(1)
    }

    /// Advances by `count` times `dt`.
    pub fn steps(&mut self, count: u64) -> Result<()> {
        self.refuse_in_hook("step")?;
        self.align_clock();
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
        self.warn_of_frame_count();
        self.pursue(Goal::Duration)?;
        self.show_time_as(self.settings().duration());
        Ok(())
    }

    /// A part of [`run_to_end`](Self::run_to_end), up to `limit` or the end of the fixed step that passes it.
    /// The parts give the same trajectory as the whole. True if the run is over.
    pub(crate) fn run_part(&mut self, limit: f64) -> Result<bool> {
        self.warn_of_frame_count();
        self.pursue(Goal::Part(limit))?;
        self.show_time_as(self.settings().duration());
        Ok(self.run.stop_requested || self.content.clock.has_reached(self.settings().duration()))
    }

    fn align_clock(&mut self) {
        self.content.clock.follow(self.content.settings.dt);
        self.content.clock.align();
        self.align_tracked_grid();
    }

    fn show_time_as(&mut self, time: f64) {
        if time != self.time() && is_same_time(time, self.content.clock.reached()) {
            self.edit().time = time;
        }
    }

    /// For game loops: takes the whole steps that fit in `seconds`, and carries the rest over to the
    /// next call, so that the frame rate never changes the physics. Returns the number of steps.
    pub fn advance(&mut self, seconds: f64) -> Result<u64> {
        self.as_one_call(|world| world.take_whole_steps(seconds))
    }

    fn take_whole_steps(&mut self, seconds: f64) -> Result<u64> {
        self.refuse_in_hook("step")?;
        let (owed, dt) = (self.content.carry + non_negative("seconds", seconds)?, self.settings().dt);
        // The margin keeps 0.3 / 0.1 from falling short of 3.
        let count = (owed / dt + 1e-9).floor() as u64;
        self.refuse_endless(self.time() + owed, true)?;
        self.align_clock();
        let mut taken = if count > 1 { self.pursue(Goal::Steps(count - 1))? } else { 0 };
        if count > 0 && !(count > 1 && self.run.stop_requested) {
            let pose = |id| Ok((id, (self.position(id)?, self.rotation(id)?)));
            let previous = Previous(self.bodies().map(pose).collect::<Result<_>>()?);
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
        Ok(self.drawn_from(id).map_or(now, |((pos, _), share)| pos.lerp(&now, share)))
    }

    /// The same for its rotation.
    pub fn drawn_rotation(&self, id: BodyId) -> Result<Quat> {
        let now = self.rotation(id)?;
        Ok(self.drawn_from(id).and_then(|((_, rot), share)| rot.try_slerp(&now, share, 1e-12)).unwrap_or(now))
    }

    /// A body that is put somewhere is drawn there at once.
    pub(super) fn draw_as_jump(&mut self, id: BodyId) {
        let pose = self.position(id).and_then(|pos| Ok((pos, self.rotation(id)?)));
        if let (Some(Previous(poses)), Ok(pose)) = (self.content.previous.as_mut().map(Arc::make_mut), pose)
            && let Ok(place) = poses.binary_search_by_key(&id.number(), |pose| pose.0.number())
        {
            poses[place].1 = pose;
        }
    }

    /// The body's pose one step ago, and how far to go from there.
    fn drawn_from(&self, id: BodyId) -> Option<((Vec3, Quat), f64)> {
        let poses = &self.content.previous.as_ref()?.0;
        let place = poses.binary_search_by_key(&id.number(), |pose| pose.0.number()).ok()?;
        Some((poses[place].1, (self.content.carry / self.settings().dt).min(1.0)))
    }

    /// Ends the present run, once the hooks of this moment have fired.
    pub fn stop(&mut self) {
        self.run.stop_requested = true;
    }

    pub(crate) fn has_run(&self) -> bool {
        self.content.counters.set_up.is_some()
    }

    /// A script that has stepped the world and set no duration has run it as far as it wants.
    pub(crate) fn stays_as_set_up(&self) -> bool {
        self.has_run() && self.settings().duration.is_none()
    }

    /// Returns the number of whole steps that it took.
    fn pursue(&mut self, goal: Goal) -> Result<u64> {
        self.refuse_in_hook("step")?;
        let end = self.end_time(goal, 0);
        // Asking for the method may cost a pass over the springs.
        let is_on_grid = |world: &Self| matches!(goal, Goal::Steps(_)) || !world.method().is_adaptive();
        self.refuse_endless(end, self.takes_too_many(self.settings().dt, end) && is_on_grid(self))?;
        self.apply_removals();
        self.end_set_up();
        self.content.previous = None;
        (self.run.is_running, self.run.stop_requested, self.run.closures_ran) = (true, false, true);
        let tracked_end = self.tracked_end(goal);
        Guard::new(self, |world| world.run.is_running = false).as_one_call(|world| {
            let taken = world.run_loop(goal).map_err(note_failure)?;
            if !world.run.stop_requested {
                world.follow_time(tracked_end);
            }
            world.end_recording();
            Ok(taken)
        })
    }

    /// 0, with the derivatives of the time at which the run is to end.
    fn tracked_end(&self, goal: Goal) -> Scalar {
        let lag = |name| self.tracked(None, name).variation();
        match goal {
            Goal::Steps(_) => lag("grid"),
            Goal::Time(_) => lag("time") + lag("duration"),
            Goal::Duration | Goal::Part(_) => Scalar::ZERO,
        }
    }

    fn run_loop(&mut self, goal: Goal) -> Result<u64> {
        const MAX_ROUNDS: usize = 10_000;
        let (mut taken, mut rounds, mut has_stepped) = (0, 0, false);
        loop {
            // A few new bodies make no heap.
            let edited = self.run.checked.as_ref().and_then(|checked| self.model().edited_since(checked.0));
            if edited.is_none_or(|rows| rows.len() > 16) {
                refuse_heap_at_one_place(&self.context(), self.content.motion.columns())?;
            }
            self.end_bath_step()?;
            self.resolve_impacts_with_hooks()?;
            self.fire_touches()?;
            self.fire_events()?;
            self.fire_step_hooks()?;
            self.attend_to_now()?;
            rounds = if self.notice_touches()? { rounds + 1 } else { 0 };
            if rounds > MAX_ROUNDS {
                let error = Error::invalid(format!(
                    "touches keep coming at t = {}, and time does not pass",
                    text::short(self.time())
                ));
                return Err(
                    error.with_help("see that `on_touch` does not move a body in and out of a sensor")
                );
            } else if rounds > 0 {
                continue;
            }
            self.content.clock.follow(self.content.settings.dt);
            let end = self.end_time(goal, taken);
            let is_done = match goal {
                Goal::Steps(count) => taken >= count,
                Goal::Part(limit) => {
                    let is_paused = has_stepped && self.observer.as_ref().is_some_and(|it| it.wants_pause());
                    is_paused || self.content.clock.has_reached(end.min(limit))
                }
                _ => self.content.clock.has_reached(end),
            };
            if is_done || self.run.stop_requested {
                return Ok(taken);
            }
            self.host.check_interrupt()?;
            self.reconsider_method();
            if self.begin_bath_step(end)? {
                continue;
            }
            let target = match goal {
                Goal::Part(limit) if limit < end && self.method().is_adaptive() => limit,
                _ => end,
            };
            (taken, has_stepped) = (taken.saturating_add(self.step_toward(target)?), true);
            if let Some(observer) = &self.observer {
                observer.progress(self.time(), end);
            }
        }
    }

    /// Resolves the impacts of this moment, and those that their hooks bring about.
    fn resolve_impacts_with_hooks(&mut self) -> Result<()> {
        const MAX_ROUNDS: usize = 10_000;
        for _ in 0..MAX_ROUNDS {
            self.resolve_impacts()?;
            self.fire_hits()?;
            if self.is_resolved() {
                return Ok(());
            }
        }
        let time = text::short(self.time());
        let error = Error::invalid(format!("impacts keep coming at t = {time}, and time does not pass"));
        Err(error.with_help("see that `on_collision` does not send a body back into what it has hit"))
    }

    fn end_time(&self, goal: Goal, taken: u64) -> f64 {
        match goal {
            Goal::Steps(count) => self.content.clock.tick(count.saturating_sub(taken)),
            Goal::Time(end) => end,
            Goal::Duration | Goal::Part(_) => self.settings().duration(),
        }
    }

    fn takes_too_many(&self, interval: f64, end: f64) -> bool {
        Clock::is_too_fine(interval, end) || end - self.time() > MAX_STEPS * interval
    }

    /// Refuses a run whose steps or frames are too many, or too short to move the time at its end.
    pub(super) fn refuse_endless(&self, end: f64, steps_by_dt: bool) -> Result<()> {
        let end = if end.is_finite() { end } else { self.time() };
        let (dt, fps, period) = (self.dt(), self.fps(), self.content.hooks.shortest_period());
        let (name, value, cure) = if self.takes_too_many(dt, end) && (steps_by_dt || self.acts_on_ticks()) {
            ("dt", dt, "raise `dt`, or shorten the run")
        } else if self.takes_too_many(period, end) {
            ("period", period, "raise the period of `every`, or shorten the run")
        } else if self.takes_too_many(1.0 / fps, end) && self.next_frame_time().is_finite() {
            ("fps", fps, "lower `fps`, or shorten the run")
        } else {
            return Ok(());
        };
        let [end, value, limit] = [end, value, MAX_STEPS].map(text::short);
        let message = format!("a run to t = {end} would never end with `{name}` = {value}");
        Err(Error::invalid(message).with_help(format!("{cure}: the limit is {limit} steps or frames")))
    }

    /// Bodies expire, then hooks fire, then the frame shows the result.
    fn attend_to_now(&mut self) -> Result<()> {
        if self.content.clock.has_reached(self.expiry().time) {
            self.remove_expired();
        }
        self.fire_timed_hooks()?;
        let frame = self.next_frame_time();
        if self.content.clock.has_reached(frame) {
            self.show_frame(frame, self.content.motion.clone(), None)?;
        }
        Ok(())
    }

    /// Forces need not make sense beyond the end of a run or of a body, where a step may look. So
    /// one that fails there is taken again, to end on that time.
    fn step_toward(&mut self, end: f64) -> Result<u64> {
        let (frames, now) = (self.content.frames, self.content.clock.reached());
        self.take_step(end, false).or_else(|error| {
            let expiry = self.expiry();
            let was_outlived = !expiry.affects_others && expiry.time < end.min(now + self.settings().dt);
            let has_crept_to_end = now > end * (1.0 - 1e-12);
            let is_unmoved = self.content.frames == frames && self.content.clock.reached() == now;
            let may_retry = (was_outlived || has_crept_to_end) && is_unmoved && !error.is_fatal();
            if may_retry { self.take_step(expiry.time.min(end), true) } else { Err(error) }
        })
    }
}
