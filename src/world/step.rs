//! One step of the integrator, and the world's way through it.
//!
//! A world can be partway through a step: at an event, or where a run ends within an adaptive step.
//! It then shows the dense output, and goes on along the same step unless an edit restarts it. So neither
//! events nor the ends of runs change the trajectory.

use std::sync::Arc;

use super::events::NextEvent;
use super::hook_table::Occasion;
use super::part::{PartWorkspaces, Parts};
use super::{Content, World};
use crate::error::{Error, Result};
use crate::model::Settings;
use crate::model::{Motion, Sampling};
use crate::ode::{Cost, Driver, Method, Span, is_same_time};
use crate::platform::guard::Guard;
use crate::stepping::{
    ByIslands, IslandWorkspace, Phase, StepRequest, StepResult, attempt_step, warn_of_doubtful_settings,
    warn_of_stiff_sums,
};
use crate::text;

/// What it takes to compute the step again, with the world's memory.
#[derive(Clone)]
pub(super) struct StepInProgress {
    pub bounds: Span,
    /// The state at its start.
    pub start: Vec<f64>,
}

/// Caches, for as long as the method stays the same.
pub(super) struct Stepper {
    pub driver: Driver,
    /// The step that the driver holds.
    pub step: StepResult,
    /// The version of the world that it last saw.
    seen: u64,
    /// Whether that is the step that the world is partway through.
    holds_step_in_progress: bool,
    next_event: Option<NextEvent>,
    /// Those of the step, each with the time at which hooks are to hear of it.
    pub touches: Option<Vec<(f64, crate::collision::Touch)>>,
    islands: IslandWorkspace,
    parts: PartWorkspaces,
}

impl Stepper {
    fn new(method: Method) -> Box<Self> {
        Box::new(Self {
            driver: Driver::new(method),
            step: StepResult::default(),
            seen: 0,
            holds_step_in_progress: false,
            next_event: None,
            touches: None,
            islands: IslandWorkspace::default(),
            parts: PartWorkspaces::default(),
        })
    }

    fn forget(&mut self) {
        self.driver.forget();
        (self.holds_step_in_progress, self.next_event) = (false, None);
    }

    /// When its step ends, or is cut short.
    pub fn end(&self) -> f64 {
        self.step.cut.unwrap_or(self.driver.span().end)
    }
}

impl World {
    /// The state or the equations have changed, so the integrator starts afresh from now.
    pub(super) fn restart(&mut self) {
        self.content.in_progress = None;
        self.content.memory.restart();
        self.content.memory.scales.forget();
        self.content.contact.phase = Phase::Edited;
        self.run.may_have_changed = true;
    }

    /// Goes to the end of a step, to an event or to `end`, whichever is first. With `must_land`, no
    /// step passes `end`. Returns how many points of the grid of `dt` it passed.
    pub(super) fn take_step(&mut self, end: f64, must_land: bool) -> Result<u64> {
        self.take_step_with(end, must_land, &mut Self::show_frames_before)
    }

    /// Before the world moves, `look` gets the time that it goes to, and the step.
    pub(super) fn take_step_with(
        &mut self,
        end: f64,
        must_land: bool,
        look: &mut dyn FnMut(&mut Self, f64, &mut Stepper) -> Result<()>,
    ) -> Result<u64> {
        self.content.motion.compact();
        self.choose_tracked_stepping();
        let mut stepper = self.ready_stepper()?;
        let (bounds, target) = self.plan_step(stepper.driver.method(), end, must_land)?;
        let is_rejoined = self.rejoin_step(&mut stepper, end)?;
        if !self.is_resolved() {
            self.run.stepper = Some(stepper);
            return Ok(0);
        }
        let cost = if is_rejoined { Cost::default() } else { self.attempt(&mut stepper, bounds, end)? };
        self.find_touches(&mut stepper, is_rejoined)?;
        if !self.begin_step(&mut stepper.step, is_rejoined) {
            return Ok(0);
        }
        let (time, event) = self.next_moment(&mut stepper, target)?;
        self.before_tracked_step(is_rejoined);
        look(self, time, &mut stepper)?;
        let (now, ticks) = (self.content.clock.reached(), self.move_to(time, &mut stepper, bounds)?);
        self.content
            .hits
            .queue
            .extend(stepper.step.hits_after(now).take_while(|it| it.0 <= time).map(|it| it.1));
        self.content.cost += cost;
        self.reach_touches(&stepper, time)?;
        self.after_tracked_step(&stepper, now);
        if time >= stepper.end() {
            self.end_step(std::mem::take(&mut stepper.step), stepper.driver.method());
        }
        (stepper.seen, stepper.holds_step_in_progress) = (self.version, self.content.in_progress.is_some());
        self.run.stepper = Some(stepper);
        if ticks > 0 {
            self.check_stability()?;
        }
        event.map_or(Ok(()), |event| self.meet(event)).map(|()| ticks)
    }

    /// The bounds of the next step, and the time beyond which the world is not to follow it.
    pub(super) fn plan_step(&mut self, method: &Method, end: f64, must_land: bool) -> Result<(Span, f64)> {
        let stop = self.attend_to_corners(method)?.min(self.next_stop(method));
        // An unbroken run would stop at the hook's own time, so a run that ends there does too.
        let target = if is_same_time(stop, end) { stop } else { stop.min(end) };
        let start = self.content.clock.reached();
        let bounds = match method.is_adaptive() {
            true => Span { start, end: if must_land { target } else { stop }, h: 0.0 },
            false => self.content.clock.next_step(target),
        };
        Ok((bounds, target))
    }

    /// The first of the step's next event, its next hit, its end and `target`; with the event if it comes by then.
    fn next_moment(&self, stepper: &mut Stepper, target: f64) -> Result<(f64, Option<NextEvent>)> {
        if stepper.next_event.is_none() {
            stepper.next_event = self.look_ahead(stepper)?;
        }
        let next = stepper.next_event.as_ref().map_or(stepper.end(), NextEvent::time);
        let next = next.max(self.content.clock.reached());
        let comes = |time: f64| time <= target || is_same_time(time, target);
        let hit = stepper.step.hits_after(self.content.clock.reached()).next().map(|it| it.0);
        Ok(match hit.into_iter().chain(self.next_touch_time(stepper)).reduce(f64::min) {
            Some(hit) if hit < next && comes(hit) => (hit, None),
            _ if comes(next) => (next, stepper.next_event.take()),
            _ => (target, None),
        })
    }

    /// Brings the forces up to date, and drops the integrator's caches if anything has changed under it.
    fn ready_stepper(&mut self) -> Result<Box<Stepper>> {
        let may_have_changed = std::mem::take(&mut self.run.may_have_changed);
        let mut stepper = match self.run.stepper.take() {
            Some(kept) if !may_have_changed => kept,
            kept => {
                self.check_settings()?;
                self.retire_events()?;
                let method = self.method();
                kept.filter(|kept| *kept.driver.method() == method).unwrap_or_else(|| Stepper::new(method))
            }
        };
        let is_edited = stepper.seen != self.version;
        let closures_ran = std::mem::take(&mut self.run.closures_ran);
        if self.ready_for_step(is_edited || closures_ran) || may_have_changed {
            stepper.forget();
            self.notice_moved_constraints(stepper.driver.method())?;
        }
        if is_edited {
            self.refuse_endless(self.time() + self.settings().dt, !stepper.driver.method().is_adaptive())?;
        }
        Ok(stepper)
    }

    fn check_settings(&mut self) -> Result<()> {
        let now = (self.model().revision, self.content.settings.clone());
        if !self.run.checked.as_ref().is_some_and(|then| then.0 == now.0 && Arc::ptr_eq(&then.1, &now.1)) {
            self.settings().limits.check()?;
            crate::stepping::check_periodic(&self.stage())?;
            self.refuse_unfit_locks()?;
            warn_of_doubtful_settings(&self.context(), &self.method());
            self.run.checked = Some(now);
        }
        Ok(())
    }

    /// After 1, 10, 100 steps and so on of a method that the scene has named.
    fn check_stability(&self) -> Result<()> {
        let Settings { integrator, dt, .. } = self.settings();
        let steps = ((self.time() / dt + 0.5) as u64).max(1);
        if steps != 10u64.pow(steps.ilog10()) || *integrator == Method::Auto || self.is_tracked() {
            return Ok(());
        }
        self.with_workspace(|it, _| warn_of_stiff_sums(&mut it.forces, &self.stage(), integrator))
    }

    /// Whether something happens once for each `dt`, under any method.
    pub(crate) fn acts_on_ticks(&self) -> bool {
        self.content.hooks.has(Occasion::Step)
            || self.with_workspace(|it, _| it.constraints.relaxes_stretch())
    }

    /// Where a step must end: at a hook, a clamped frame, an expiry, or where a bath acts.
    fn next_stop(&self, method: &Method) -> f64 {
        let only_if = |matters: bool, time: f64| if matters { time } else { f64::INFINITY };
        let (expiry, bath) = (self.expiry(), self.content.bath_step.map_or(f64::INFINITY, |step| step.end));
        let frame = if self.sampling() == Sampling::Clamp { self.next_frame_time() } else { f64::INFINITY };
        let tick = only_if(self.acts_on_ticks(), self.content.clock.tick(1));
        let expiry = only_if(expiry.affects_others || method.is_adaptive(), expiry.time);
        self.content.hooks.next_due_time().min(frame).min(tick).min(expiry).min(bath)
    }

    pub(super) fn start_of_step(&self) -> &[f64] {
        self.content.in_progress.as_ref().map_or(&self.content.motion.y, |in_progress| &in_progress.start)
    }

    fn attempt(&mut self, stepper: &mut Stepper, bounds: Span, run_end: f64) -> Result<Cost> {
        if bounds.start > 1e150 && run_end.is_infinite() {
            let error =
                Error::invalid(format!("nothing had stopped the run by t = {}", text::short(bounds.start)));
            return Err(error.with_help("a run without an end needs a hook that calls `stop()`"));
        }
        // Rapier's state is part of the content, which closures read meanwhile.
        let lent = (std::mem::take(&mut self.content.rapier), self);
        let mut lent = Guard::new(lent, |(rapier, world)| std::mem::swap(rapier, &mut world.content.rapier));
        let (rapier, world) = &mut *lent;
        let Content { memory, clock, contact: history, cost, .. } = &world.content;
        let (start, wants_hits) = (world.start_of_step(), world.hears_hits());
        let (clock, steps_so_far) = (*clock, cost.steps);
        let request = StepRequest {
            bounds,
            start,
            memory,
            clock,
            history,
            surfaces: &history.surfaces,
            run_end,
            steps_so_far,
            wants_hits,
            scope: world.run.scope,
            is_tracked: world.run.is_tracked,
        };
        let Stepper { driver, step, islands, parts, touches, .. } = stepper;
        *touches = None;
        let islands = &mut ByIslands { workspace: islands, stepper: &mut Parts::new(world, parts) };
        *step = world.with_solver(&driver.method().clone(), |solver| {
            attempt_step(solver, (rapier, islands), driver, &request)
        })?;
        Ok(step.cost)
    }

    /// Whether the world is partway through a step, which the driver then holds. One that is computed
    /// again and misses the present state was taken under other forces, and is given up.
    fn rejoin_step(&mut self, stepper: &mut Stepper, end: f64) -> Result<bool> {
        let Some(bounds) = self.content.in_progress.as_ref().map(|in_progress| in_progress.bounds) else {
            return Ok(false);
        };
        if stepper.holds_step_in_progress {
            return Ok(true);
        }
        let now = self.content.clock.reached();
        let replayed = self.attempt(stepper, bounds, end).and_then(|_| self.state_at(now, stepper));
        let last = stepper.end();
        match replayed.map_err(Error::unless_fatal) {
            Ok(y) if now < last && y == self.content.motion.y => return Ok(true),
            Err(Err(fatal)) => return Err(fatal),
            _ => {}
        }
        self.restart();
        stepper.forget();
        self.run.may_have_changed = false;
        Ok(false)
    }

    pub(super) fn state_at(&self, time: f64, Stepper { driver, step, .. }: &mut Stepper) -> Result<Vec<f64>> {
        let mut state = vec![0.0; self.content.motion.y.len()];
        self.with_solver(&driver.method().clone(), |mut solver| {
            driver.interpolate(
                &mut step.dynamics(solver.reborrow()),
                self.start_of_step(),
                time,
                &mut state,
            )?;
            step.untangle(&mut solver, self.start_of_step(), &mut state)
        })?;
        Ok(state)
    }

    fn show_frames_before(&mut self, end: f64, stepper: &mut Stepper) -> Result<()> {
        loop {
            let time = self.next_frame_time();
            if time >= end || is_same_time(time, end) {
                return Ok(());
            }
            self.host.check_interrupt()?;
            let mut y = self.state_at(time, stepper)?;
            self.complete_frame(&mut y)?;
            self.show_frame(time, Motion { y, ..self.content.motion }, Some(stepper))?;
        }
    }

    fn move_to(&mut self, time: f64, stepper: &mut Stepper, bounds: Span) -> Result<u64> {
        let between =
            (time != stepper.driver.span().end).then(|| self.state_at(time, stepper)).transpose()?;
        let content = self.edit();
        match between {
            Some(state) => {
                let start = std::mem::replace(&mut content.motion.y, state);
                content.in_progress.get_or_insert_with(|| Arc::new(StepInProgress { bounds, start }));
            }
            None => {
                stepper.driver.accept(&mut content.motion.y, &mut content.memory);
                content.in_progress = None;
            }
        }
        content.time = time;
        let ticks = content.clock.move_to(time);
        if ticks > 0 && content.clock.is_on_tick() {
            content.step_hooks_due = Some(0);
        }
        if content.in_progress.is_none() {
            self.keep_rapier_step(stepper.driver.method())?;
        }
        Ok(ticks)
    }
}
