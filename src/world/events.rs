//! Hooks that fire where a function of the world crosses zero.

use std::sync::Arc;

use super::closure::world_function;
use super::hook_table::{HookTable, Occasion};
use super::hooks::{Action, Hook, RustAction, Trigger};
use super::step::Stepper;
use super::{Workspace, World};
use crate::constraints::ConstraintSolver;
use crate::dynamics::Dynamics;
use crate::error::Result;
use crate::forces::{Stages, Stencil};
use crate::model::{Context, Function, Gone, HookId, Role, Stage};
use crate::ode::{Direction, Driver, EventFunctions, EventScan, EventState, Samples, Span};
use crate::source::Location;

/// The conditions of the hooks that are enabled, ready to evaluate.
#[derive(Default)]
pub(super) struct Conditions {
    all: Vec<(HookId, Stencil)>,
}

impl Conditions {
    /// Says whether any has come, gone, or read something that has changed.
    pub fn refresh(&mut self, cx: &Context, hooks: &HookTable) -> bool {
        let wanted = || {
            (hooks.on(Occasion::Event))
                .filter(|(_, hook)| hook.enabled)
                .filter_map(|(id, hook)| Some((id, hook.condition.as_ref()?)))
        };
        let is_same = wanted().map(|(id, _)| id).eq(self.all.iter().map(|entry| entry.0));
        if !is_same {
            let mut old: rustc_hash::FxHashMap<_, _> = self.all.drain(..).collect();
            for (id, function) in wanted() {
                let stencil = old.remove(&id).unwrap_or_else(|| Stencil::new(function, Role::Condition));
                self.all.push((id, stencil));
            }
        }
        self.all.iter_mut().fold(!is_same, |changed, (_, stencil)| stencil.refresh(cx) | changed)
    }

    pub fn has_opaque_closures(&self) -> bool {
        self.all.iter().any(|(_, stencil)| stencil.is_opaque())
    }

    pub fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.all.iter().filter(|entry| entry.1.runs(function)).try_for_each(|entry| entry.1.compilation())
    }
}

/// The conditions along the driver's step from `start`.
struct Along<'a> {
    dynamics: Dynamics<'a>,
    conditions: &'a mut Conditions,
    driver: &'a mut Driver,
    start: &'a [f64],
    state: Vec<f64>,
}

impl EventFunctions for Along<'_> {
    fn state(&mut self, time: f64) -> Result<&mut [f64]> {
        self.dynamics.solver.cx.host.check_interrupt()?;
        self.driver.interpolate(&mut self.dynamics, self.start, time, &mut self.state)?;
        Ok(&mut self.state)
    }

    fn read(&mut self, time: f64, values: &mut [f64]) -> Result<()> {
        let stage = Stage::compact(self.dynamics.solver.cx, time, &self.state);
        self.dynamics.solver.forces.provide_sums(&stage, &|id| {
            self.conditions.all.iter().any(|it| !it.1.is_opaque() && it.1.may_read_sum(id))
        })?;
        let mut pairs = self.conditions.all.iter_mut().zip(values);
        pairs.try_for_each(|((_, stencil), value)| stencil.number(&stage).map(|found| *value = found))
    }

    fn may_hide_crossing(&mut self, span: [f64; 2]) -> Result<bool> {
        let Self { dynamics, conditions, driver, start, .. } = self;
        if !conditions.all.iter_mut().any(|entry| entry.1.may_hide_features()) {
            return Ok(false);
        }
        let mut samples = Samples::default();
        samples.take(span, start.len(), |time, out| driver.interpolate(dynamics, start, time, out))?;
        let stages = Stages::new(dynamics.solver.cx, &samples);
        Ok(conditions.all.iter_mut().any(|entry| entry.1.may_hide_crossing(&stages)))
    }
}

/// What comes next in a step, for these hooks.
pub(super) struct NextEvent {
    hooks: Vec<HookId>,
    scan: EventScan,
}

impl NextEvent {
    pub fn time(&self) -> f64 {
        self.scan.time
    }
}

impl World {
    /// Calls `action` at each moment that `condition` crosses zero, also within a step. An action that
    /// leaves the motion alone does not change the trajectory.
    pub fn when(
        &mut self,
        condition: impl Fn(&World) -> f64 + Send + Sync + 'static,
        direction: Direction,
        action: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static,
    ) -> Result<HookId> {
        self.add_event(world_function(condition), direction, false, Arc::new(RustAction(action)), None)
    }

    /// The same, at the first such moment alone.
    pub fn when_once(
        &mut self,
        condition: impl Fn(&World) -> f64 + Send + Sync + 'static,
        direction: Direction,
        action: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static,
    ) -> Result<HookId> {
        self.add_event(world_function(condition), direction, true, Arc::new(RustAction(action)), None)
    }

    pub(crate) fn add_event(
        &mut self,
        condition: Arc<dyn Function>,
        direction: Direction,
        once: bool,
        action: Arc<dyn Action>,
        origin: Option<Location>,
    ) -> Result<HookId> {
        let trigger = Trigger::When { once, watcher: EventState::new(direction), is_due: false };
        let id = self.add_hook(trigger, action, origin);
        self.hook_mut(id)?.condition = Some(condition);
        Ok(id)
    }

    /// A body or a spring takes along the events whose conditions read it.
    pub(super) fn retire_events(&mut self) -> Result<()> {
        if !self.content.hooks.has(Occasion::Event) {
            return Ok(());
        }
        let orphans: Vec<HookId> = self.with_fresh_workspace(|workspace, stage| {
            let is_gone = |stencil: &mut Stencil| {
                stencil.is_opaque()
                    && stencil.number(stage).is_err_and(|error| error.attachment::<Gone>().is_some())
            };
            let conditions = workspace.conditions.all.iter_mut();
            conditions.filter_map(|(id, stencil)| is_gone(stencil).then_some(*id)).collect()
        });
        orphans.into_iter().try_for_each(|id| self.remove(id))
    }

    fn event_state(&self, id: HookId) -> EventState {
        match self.hook(id).map(|hook| &hook.trigger) {
            Ok(&Trigger::When { watcher, .. }) => watcher,
            _ => EventState::default(),
        }
    }

    /// Searches the rest of the step. It looks from the step's start or the last
    /// event, and not from now, so that where a run ends changes no bits.
    pub(super) fn look_ahead(&self, stepper: &mut Stepper) -> Result<Option<NextEvent>> {
        let (start, end, Stepper { driver, step, .. }) = (self.start_of_step(), stepper.end(), stepper);
        self.with_workspace(|workspace, cx| {
            if workspace.conditions.all.is_empty() {
                return Ok(None);
            }
            let (whole, now) = (driver.span(), self.content.clock.reached());
            let span = if end < whole.end { Span { start: whole.start, end, h: 0.0 } } else { whole };
            let span = step.smooth_part(span, now);
            let hooks: Vec<HookId> = workspace.conditions.all.iter().map(|entry| entry.0).collect();
            let states: Vec<EventState> = hooks.iter().map(|&id| self.event_state(id)).collect();
            let from = states
                .iter()
                .filter_map(EventState::last_time)
                .fold(span.start, f64::max)
                .min(now.max(span.start));
            let Workspace { forces, constraints, conditions, .. } = workspace;
            let solver = ConstraintSolver::new(cx, forces, constraints, driver.method().is_adaptive());
            let dynamics = step.dynamics(solver);
            let mut along = Along { dynamics, conditions, driver, start, state: vec![0.0; start.len()] };
            Ok(Some(NextEvent { hooks, scan: EventScan::new(&mut along, states, span, from, now)? }))
        })
    }

    /// The world has reached the event's time.
    pub(super) fn meet(&mut self, NextEvent { hooks, scan }: NextEvent) -> Result<()> {
        let origin = |event: Option<usize>| self.hook(hooks[event?]).ok()?.origin.clone();
        let fired = scan.outcome.map_err(|(event, error)| error.at(origin(event)))?;
        for (event, (&id, now)) in hooks.iter().zip(scan.states).enumerate() {
            if self.event_state(id) != now
                && let Trigger::When { watcher, is_due, .. } = &mut self.hook_mut(id)?.trigger
            {
                (*watcher, *is_due) = (now, fired.binary_search(&event).is_ok());
            }
        }
        Ok(())
    }

    /// Those of this moment that have yet to fire, also in a fork or a file that one of them made.
    pub(super) fn fire_events(&mut self) -> Result<()> {
        let is_due = |(_, hook): &(HookId, &Hook)| matches!(hook.trigger, Trigger::When { is_due: true, .. });
        let due: Vec<HookId> = self.content.hooks.on(Occasion::Event).filter(is_due).map(|it| it.0).collect();
        self.fire_each(due, |world, id| {
            let Ok(hook) = world.hook(id).cloned() else { return Ok(()) };
            match &mut world.hook_mut(id)?.trigger {
                Trigger::When { once: false, is_due, .. } => *is_due = false,
                _ => world.remove_later(id.into()),
            }
            hook.condition.iter().for_each(|condition| world.follow_condition(condition));
            world.call_hook(&hook)
        })
    }
}
