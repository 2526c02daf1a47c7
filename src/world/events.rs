//! Hooks that fire where a function of the world crosses zero.

use std::sync::Arc;

use super::closure::world_function;
use super::dynamics::Dynamics;
use super::forces::{Evaluator, Stages};
use super::hook_table::Occasion;
use super::hooks::{Hook, RustAction};
use super::motion::Columns;
use super::table::Gone;
use super::{Action, Function, HookId, Role, Stage, Trigger, World};
use crate::error::Result;
use crate::ode::{Direction, Driver, Samples, Scan, Signals, Span, Watcher};
use crate::source::Location;

/// The conditions of the hooks that are enabled, ready to evaluate.
#[derive(Default)]
pub(super) struct Conditions {
    all: Vec<(HookId, Evaluator)>,
}

impl Conditions {
    /// Says whether any has come, gone, or read something that has changed.
    pub fn refresh(&mut self, world: &World) -> bool {
        let wanted = || {
            (world.content.hooks.on(Occasion::Event))
                .filter(|(_, hook)| hook.enabled)
                .filter_map(|(id, hook)| Some((id, hook.condition.as_ref()?)))
        };
        let is_same = wanted().map(|(id, _)| id).eq(self.all.iter().map(|entry| entry.0));
        if !is_same {
            let mut old: rustc_hash::FxHashMap<_, _> = self.all.drain(..).collect();
            self.all = wanted()
                .map(|(id, function)| {
                    (id, old.remove(&id).unwrap_or_else(|| Evaluator::new(function, Role::Condition)))
                })
                .collect();
        }
        self.all.iter_mut().fold(!is_same, |changed, (_, evaluator)| evaluator.refresh(world) | changed)
    }

    pub fn has_opaque_closures(&self) -> bool {
        self.all.iter().any(|(_, evaluator)| evaluator.is_opaque())
    }

    pub fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.all.iter().filter(|entry| entry.1.runs(function)).try_for_each(|entry| entry.1.compilation())
    }
}

/// The conditions along the driver's step from `start`.
struct Along<'a> {
    dynamics: Dynamics<'a>,
    driver: &'a mut Driver,
    start: &'a [f64],
    state: Vec<f64>,
}

impl Signals for Along<'_> {
    fn state(&mut self, time: f64) -> Result<&mut [f64]> {
        self.dynamics.world.host.check_interrupt()?;
        self.driver.interpolate(&mut self.dynamics, self.start, time, &mut self.state)?;
        Ok(&mut self.state)
    }

    fn read(&mut self, time: f64, values: &mut [f64]) -> Result<()> {
        let Dynamics { world, workspace } = &mut self.dynamics;
        let stage = Stage::new(world, time, Columns::compact(&self.state, world.body_count()));
        let mut pairs = workspace.conditions.all.iter_mut().zip(values);
        pairs.try_for_each(|((_, evaluator), value)| evaluator.number(&stage).map(|found| *value = found))
    }

    fn may_hide_crossing(&mut self, span: [f64; 2]) -> Result<bool> {
        let Self { dynamics, driver, start, .. } = self;
        if !dynamics.workspace.conditions.all.iter_mut().any(|entry| entry.1.may_hide_features()) {
            return Ok(false);
        }
        let mut samples = Samples::default();
        samples.take(span, start.len(), |time, out| driver.interpolate(dynamics, start, time, out))?;
        let stages = Stages::new(dynamics.world, &samples);
        Ok(dynamics.workspace.conditions.all.iter_mut().any(|entry| entry.1.may_hide_crossing(&stages)))
    }
}

/// What comes next in a step, for these hooks.
pub(super) struct Outlook {
    hooks: Vec<HookId>,
    scan: Scan,
}

impl Outlook {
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

    pub(crate) fn add_event(
        &mut self,
        condition: Arc<dyn Function>,
        direction: Direction,
        once: bool,
        action: Arc<dyn Action>,
        origin: Option<Location>,
    ) -> Result<HookId> {
        let id = self.add_hook(
            Trigger::When { once, watcher: Watcher::new(direction), is_due: false },
            action,
            origin,
        );
        self.hook_mut(id)?.condition = Some(condition);
        Ok(id)
    }

    /// A body or a spring takes along the events whose conditions read it.
    pub(super) fn retire_events(&mut self) -> Result<()> {
        if !self.content.hooks.has(Occasion::Event) {
            return Ok(());
        }
        let orphans: Vec<HookId> = self.with_fresh_workspace(|workspace, stage| {
            let is_gone = |evaluator: &mut Evaluator| {
                evaluator.is_opaque()
                    && evaluator.number(stage).is_err_and(|error| error.attachment::<Gone>().is_some())
            };
            workspace
                .conditions
                .all
                .iter_mut()
                .filter_map(|(id, evaluator)| is_gone(evaluator).then_some(*id))
                .collect()
        });
        orphans.into_iter().try_for_each(|id| self.remove(id))
    }

    fn watcher(&self, id: HookId) -> Watcher {
        match self.hook(id).map(|hook| &hook.trigger) {
            Ok(&Trigger::When { watcher, .. }) => watcher,
            _ => Watcher::default(),
        }
    }

    /// Searches the rest of the driver's step from `start`, up to `end`. It looks from the step's start or the last
    /// event, and not from now, so that where a run ends changes no bits.
    pub(super) fn look_ahead(&self, driver: &mut Driver, start: &[f64], end: f64) -> Result<Option<Outlook>> {
        self.with_workspace(|workspace| {
            if workspace.conditions.all.is_empty() {
                return Ok(None);
            }
            let (whole, now) = (driver.span(), self.content.clock.reached());
            let span = if end < whole.end { Span { start: whole.start, end, h: 0.0 } } else { whole };
            let hooks: Vec<HookId> = workspace.conditions.all.iter().map(|entry| entry.0).collect();
            let watchers: Vec<Watcher> = hooks.iter().map(|&id| self.watcher(id)).collect();
            let from = watchers.iter().filter_map(Watcher::last_time).fold(span.start, f64::max).min(now);
            let mut along = Along {
                dynamics: Dynamics::new(self, workspace),
                driver,
                start,
                state: vec![0.0; start.len()],
            };
            let scan = Scan::new(&mut along, watchers, span, from, now);
            Ok(Some(Outlook { hooks, scan: scan? }))
        })
    }

    /// The world has reached the outlook's time.
    pub(super) fn meet(&mut self, Outlook { hooks, scan }: Outlook) -> Result<()> {
        let origin = |event: Option<usize>| self.hook(hooks[event?]).ok()?.origin.clone();
        let fired = scan.outcome.map_err(|(event, error)| error.at(origin(event)))?;
        for (event, (&id, now)) in hooks.iter().zip(scan.watchers).enumerate() {
            if self.watcher(id) != now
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
            world.call_hook(&hook)
        })
    }
}
