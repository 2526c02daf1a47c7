//! One step of the integrator, and the world's way through it.
//!
//! A world can be partway through a step: at an event, or where a run ends within an adaptive step.
//! It then shows the dense output, and goes on along the same step unless it is disturbed. So neither
//! events nor the ends of runs change the trajectory.

use std::sync::Arc;

use super::dynamics::Dynamics;
use super::events::Outlook;
use super::hook_table::Occasion;
use super::restraint::{Ending, Phase};
use super::{World, diagnosis};
use crate::error::{Error, Result};
use crate::ode::{Control, Cost, Driver, Failure, Memory, Method, Span, is_same_time};
use crate::platform::budget;
use crate::text;

/// What it takes to compute the step again, with the world's memory.
#[derive(Clone)]
pub(super) struct Flight {
    pub bounds: Span,
    /// The state at its start.
    pub start: Vec<f64>,
}

/// Caches, for as long as the method stays the same.
pub(super) struct Integrator {
    driver: Driver,
    /// The version of the world that it last saw.
    seen: u64,
    /// The driver holds the step that the world is partway through.
    holds_flight: bool,
    outlook: Option<Outlook>,
    ending: Ending,
}

impl Integrator {
    fn forget(&mut self) {
        self.driver.forget();
        (self.holds_flight, self.outlook) = (false, None);
    }
}

impl World {
    /// The state or the equations have changed, so the integrator starts afresh from now.
    pub(super) fn disturb(&mut self) {
        self.content.flight = None;
        self.content.memory.restart();
        self.content.memory.scales.forget();
        self.content.contact.phase = Phase::Edited;
        self.run.is_in_doubt = true;
    }

    /// Goes to the end of a step, to an event or to `end`, whichever is first. With `must_land`, no
    /// step passes `end`. Returns how many points of the grid of `dt` it passed.
    pub(super) fn take_step(&mut self, end: f64, must_land: bool) -> Result<u64> {
        self.content.motion.compact();
        let mut integrator = self.ready_integrator()?;
        let corner = self.attend_to_corners(integrator.driver.method().is_adaptive())?;
        let (stop, now) =
            (self.next_stop(integrator.driver.method()).min(corner), self.content.clock.reached());
        // An unbroken run would stop at the hook's own time, so a run that ends there does too.
        let target = if is_same_time(stop, end) { stop } else { stop.min(end) };
        let bounds = match integrator.driver.method().is_adaptive() {
            true => Span { start: now, end: if must_land { target } else { stop }, h: 0.0 },
            false => self.content.clock.next_step(target),
        };
        let is_in_flight = self.rejoin_flight(&mut integrator, end)?;
        if !self.is_settled() {
            self.run.integrator = Some(integrator);
            return Ok(0);
        }
        let cost = if is_in_flight { Cost::default() } else { self.attempt(&mut integrator, bounds, end)? };
        if !self.begin_step(&mut integrator.ending, is_in_flight) {
            return Ok(0);
        }
        let Integrator { driver, outlook, ending, .. } = &mut *integrator;
        let last = ending.cut.unwrap_or(driver.span().end);
        if outlook.is_none() {
            *outlook = self.look_ahead(driver, self.start_of_step(), last)?;
        }
        let next = outlook.as_ref().map_or(last, Outlook::time).max(now);
        let arrives = next <= target || is_same_time(next, target);
        let (time, outlook) = if arrives { (next, outlook.take()) } else { (target, None) };

        self.show_frames_before(time, driver)?;
        let ticks = self.move_to(time, driver, bounds)?;
        self.content.cost += cost;
        if time >= last {
            self.end_step(std::mem::take(ending));
        }
        (integrator.seen, integrator.holds_flight) = (self.version, self.content.flight.is_some());
        self.run.integrator = Some(integrator);
        outlook.map_or(Ok(()), |outlook| self.meet(outlook))?;
        Ok(ticks)
    }

    /// Brings the forces up to date, and drops the integrator's caches if anything has changed under it.
    fn ready_integrator(&mut self) -> Result<Box<Integrator>> {
        let is_in_doubt = std::mem::take(&mut self.run.is_in_doubt);
        let mut integrator = match self.run.integrator.take() {
            Some(kept) if !is_in_doubt => kept,
            kept => {
                self.check_settings()?;
                self.retire_events()?;
                let method = self.method();
                let fresh = || {
                    Box::new(Integrator {
                        driver: Driver::new(method.clone()),
                        seen: 0,
                        holds_flight: false,
                        outlook: None,
                        ending: Ending::default(),
                    })
                };
                kept.filter(|kept| *kept.driver.method() == method).unwrap_or_else(fresh)
            }
        };
        let is_edited = integrator.seen != self.version;
        let closures_ran = std::mem::take(&mut self.run.closures_ran);
        if self.ready_for_step(is_edited || closures_ran) || is_in_doubt {
            integrator.forget();
            self.notice_moved_constraints()?;
        }
        if is_edited {
            self.refuse_endless(self.time() + self.settings().dt, !integrator.driver.method().is_adaptive())?;
        }
        Ok(integrator)
    }

    fn check_settings(&mut self) -> Result<()> {
        let now = (self.model().revision, self.content.settings.clone());
        if !self.run.checked.as_ref().is_some_and(|then| then.0 == now.0 && Arc::ptr_eq(&then.1, &now.1)) {
            self.settings().limits.check()?;
            diagnosis::warn_of_doubtful_settings(self);
            self.run.checked = Some(now);
        }
        Ok(())
    }

    fn has_step_hooks(&self) -> bool {
        self.content.hooks.has(Occasion::Step)
    }

    /// Whether something happens once for each `dt`, under any method.
    pub(crate) fn acts_on_ticks(&self) -> bool {
        self.has_step_hooks() || self.with_workspace(|workspace| workspace.restraint.relaxes_stretch())
    }

    /// Where a step must end: at a hook, a clamped frame or an expiry.
    fn next_stop(&self, method: &Method) -> f64 {
        let only_if = |matters: bool, time: f64| if matters { time } else { f64::INFINITY };
        let expiry = self.expiry();
        let frame = if self.settings().clamps_frames { self.next_frame_time() } else { f64::INFINITY };
        let tick = only_if(self.acts_on_ticks(), self.content.clock.tick(1));
        self.next_hook_time()
            .min(frame)
            .min(tick)
            .min(only_if(expiry.affects_others || method.is_adaptive(), expiry.time))
    }

    pub(super) fn start_of_step(&self) -> &[f64] {
        self.content.flight.as_ref().map_or(&self.content.motion.y, |flight| &flight.start)
    }

    fn with_dynamics<T>(&self, work: impl FnOnce(&mut Dynamics, &[f64]) -> T) -> T {
        self.with_workspace(|workspace| work(&mut Dynamics::new(self, workspace), self.start_of_step()))
    }

    /// No step is longer than the past, which bounds how far it looks beyond the end of a run. Where a pulse
    /// may escape the search for features, `auto` and `taylor` look as often as a fixed method would, or a
    /// thousand times in the past.
    fn control(&self, dynamics: &mut Dynamics, method: &Method, time: f64, end: f64) -> Control {
        let settings = self.settings();
        let is_wary = matches!(settings.integrator, Method::Auto) || settings.integrator.is_taylor();
        let is_blind = is_wary && method.is_adaptive() && dynamics.workspace.forces.is_blind();
        let (lengths, soon) =
            ([time, time / 1e3].map(|it| it.max(settings.dt)), end.min(time + 1e3 * settings.dt));
        settings.limits.wary_control(lengths, is_blind, [if end.is_finite() { end } else { soon }, soon])
    }

    fn attempt(&mut self, integrator: &mut Integrator, bounds: Span, end: f64) -> Result<Cost> {
        let Integrator { driver, ending, .. } = integrator;
        *ending = Ending::default();
        if bounds.start > 1e150 && end.is_infinite() {
            let error =
                Error::invalid(format!("nothing had stopped the run by t = {}", text::short(bounds.start)));
            return Err(error.with_help("a run without an end needs a hook that calls `stop()`"));
        }
        // The world holds Rapier's step, so this also serves to rejoin one, and there is nothing to drop.
        if matches!(driver.method(), Method::External(_)) {
            budget::count_step().and_then(|()| budget::spend(32 * self.body_count()))?;
            return self.rapier_step(driver, bounds);
        }
        let advance =
            |dynamics: &mut Dynamics, driver: &mut Driver, bounds: Span, y: &[f64], memory: &Memory| {
                let control = self.control(dynamics, driver.method(), bounds.start, end);
                driver.attempt(dynamics, bounds, y, memory, &control).map_err(|failure| match failure {
                    Failure::Other(error) => error,
                    Failure::NotFinite { time, component } => {
                        diagnosis::explain_blow_up(dynamics, time, component, |dynamics| {
                            driver.forget();
                            _ = driver.attempt(dynamics, bounds, y, memory, &control);
                        })
                    }
                })
            };
        self.with_dynamics(|dynamics, y| {
            if !dynamics.workspace.restraint.is_watched {
                return advance(dynamics, driver, bounds, y, &self.content.memory);
            }
            let cost;
            (cost, *ending) = dynamics.watched_step(driver, bounds, y, &advance)?;
            Ok(cost)
        })
    }

    /// Whether the world is partway through a step, which the driver then holds. One that is computed
    /// again and misses the present state was taken under other forces, and is given up.
    fn rejoin_flight(&mut self, integrator: &mut Integrator, end: f64) -> Result<bool> {
        let Some(bounds) = self.content.flight.as_ref().map(|flight| flight.bounds) else { return Ok(false) };
        if integrator.holds_flight {
            return Ok(true);
        }
        let now = self.content.clock.reached();
        let replayed =
            self.attempt(integrator, bounds, end).and_then(|_| self.state_at(now, &mut integrator.driver));
        let last = integrator.ending.cut.unwrap_or(integrator.driver.span().end);
        match replayed.map_err(Error::unless_fatal) {
            Ok(y) if now < last && y == self.content.motion.y => return Ok(true),
            Err(Err(fatal)) => return Err(fatal),
            _ => {}
        }
        self.disturb();
        integrator.forget();
        self.run.is_in_doubt = false;
        Ok(false)
    }

    fn state_at(&self, time: f64, driver: &mut Driver) -> Result<Vec<f64>> {
        let mut state = vec![0.0; self.content.motion.y.len()];
        self.with_dynamics(|dynamics, y| driver.interpolate(dynamics, y, time, &mut state)).map(|()| state)
    }

    fn show_frames_before(&mut self, end: f64, driver: &mut Driver) -> Result<()> {
        loop {
            let time = self.next_frame_time();
            if time >= end || is_same_time(time, end) {
                return Ok(());
            }
            self.host.check_interrupt()?;
            self.show_frame(time, super::Motion { y: self.state_at(time, driver)?, ..self.content.motion })?;
        }
    }

    fn move_to(&mut self, time: f64, driver: &mut Driver, bounds: Span) -> Result<u64> {
        let between = (time != driver.span().end).then(|| self.state_at(time, driver)).transpose()?;
        let content = self.edit();
        match between {
            Some(state) => {
                let start = std::mem::replace(&mut content.motion.y, state);
                content.flight.get_or_insert_with(|| Arc::new(Flight { bounds, start }));
            }
            None => {
                driver.accept(&mut content.motion.y, &mut content.memory);
                content.flight = None;
            }
        }
        content.time = time;
        let ticks = content.clock.move_to(time);
        if ticks > 0 && content.clock.is_on_tick() {
            content.step_hooks_due = Some(0);
        }
        if content.flight.is_none() {
            self.keep_rapier_step(driver.method())?;
        }
        Ok(ticks)
    }
}
