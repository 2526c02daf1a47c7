//! Hooks and probes: adding them, and firing those that may change the world.

use std::sync::Arc;

use super::table::Id;
use super::{Function, HookId, Value, Vec3, World, non_negative, positive};
use crate::error::{Error, Result};
use crate::ode::Watcher;

use crate::source::Location;
use crate::text;

/// A closure that takes a world.
pub(crate) trait Action: Send + Sync {
    /// `may_write` is false for frame hooks and probes, which get a copy of the world.
    fn call(&self, world: &mut World, may_write: bool) -> Result<()>;

    /// The closure's value, for a probe.
    fn read(&self, world: &mut World) -> Result<Reading>;

    /// The script's value that it is, which a state file can hold.
    fn source(&self) -> Option<&dyn std::any::Any> {
        None
    }
}

pub(super) struct RustAction<F>(pub F);

impl<F: Fn(&mut World) -> Result<()> + Send + Sync + 'static> Action for RustAction<F> {
    fn call(&self, world: &mut World, _: bool) -> Result<()> {
        self.0(world)
    }

    fn read(&self, _: &mut World) -> Result<Reading> {
        Err(Error::invalid("this hook gives no value to record"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    Number(f64),
    Vector([f64; 3]),
}

impl Reading {
    pub fn parts(&self) -> &[f64] {
        match self {
            Self::Number(x) => std::slice::from_ref(x),
            Self::Vector(parts) => parts,
        }
    }
}

impl From<Reading> for Value {
    fn from(reading: Reading) -> Self {
        match reading {
            Reading::Number(x) => x.into(),
            Reading::Vector(v) => Vec3::from(v).into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    pub times: Vec<f64>,
    pub values: Vec<Reading>,
}

#[derive(Clone, Debug)]
pub(crate) enum Trigger {
    Every {
        start: f64,
        period: f64,
        fired: u64,
    },
    After {
        time: f64,
    },
    OnStep,
    OnFrame,
    OnCollision,
    When {
        once: bool,
        watcher: Watcher,
        /// Its moment has come, and it has yet to fire.
        is_due: bool,
    },
    /// Without a history, nothing is kept of past frames.
    Probe {
        name: String,
        history: Option<Arc<History>>,
    },
}

impl Trigger {
    pub fn every(world: &World, period: f64) -> Result<Self> {
        Ok(Self::Every { start: world.time(), period: positive("period", period)?, fired: 0 })
    }

    pub fn after(world: &World, delay: f64) -> Result<Self> {
        Ok(Self::After { time: world.time() + non_negative("delay", delay)? })
    }

    pub fn probe(world: &World, name: &str, keeps_history: bool) -> Result<Self> {
        if name.is_empty() || name == "time" {
            return Err(
                Error::invalid(format!("a probe cannot be named {name:?}")).with_help("choose another name")
            );
        }
        if world.probes().any(|(taken, _)| taken == name) {
            return Err(Error::invalid(format!("another probe has the name `{name}`")));
        }
        Ok(Self::Probe { name: name.into(), history: keeps_history.then(Arc::default) })
    }

    /// The name of the call that makes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Every { .. } => "every",
            Self::After { .. } => "after",
            Self::OnStep => "on_step",
            Self::OnFrame => "on_frame",
            Self::OnCollision => "on_collision",
            Self::When { .. } => "when",
            Self::Probe { .. } => "probe",
        }
    }

    /// When a timed hook fires next.
    fn due(&self) -> f64 {
        match *self {
            Self::Every { start, period, fired } => start + fired as f64 * period,
            Self::After { time } => time,
            _ => f64::INFINITY,
        }
    }

    pub(super) fn watches_frames(&self) -> bool {
        matches!(self, Self::OnFrame | Self::Probe { .. })
    }
}

#[derive(Clone)]
pub(crate) struct Hook {
    pub trigger: Trigger,
    pub action: Arc<dyn Action>,
    /// That of a `when`.
    pub condition: Option<Arc<dyn Function>>,
    pub enabled: bool,
    pub origin: Option<Location>,
}

impl World {
    /// Calls `action` now and after each `period`, at exactly those times.
    pub fn every(
        &mut self,
        period: f64,
        action: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static,
    ) -> Result<HookId> {
        Ok(self.add_hook(Trigger::every(self, period)?, Arc::new(RustAction(action)), None))
    }

    /// Calls `action` once, exactly `delay` from now.
    pub fn after(
        &mut self,
        delay: f64,
        action: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static,
    ) -> Result<HookId> {
        Ok(self.add_hook(Trigger::after(self, delay)?, Arc::new(RustAction(action)), None))
    }

    /// Calls `action` after each `dt`.
    pub fn on_step(&mut self, action: impl Fn(&mut World) -> Result<()> + Send + Sync + 'static) -> HookId {
        self.add_hook(Trigger::OnStep, Arc::new(RustAction(action)), None)
    }

    /// Shows `observe` the world at each frame, `fps` times a simulated second.
    pub fn on_frame(&mut self, observe: impl Fn(&World) -> Result<()> + Send + Sync + 'static) -> HookId {
        self.add_hook(Trigger::OnFrame, Arc::new(RustAction(move |world: &mut World| observe(world))), None)
    }

    pub(crate) fn add_hook(
        &mut self,
        trigger: Trigger,
        action: Arc<dyn Action>,
        origin: Option<Location>,
    ) -> HookId {
        let id = self.next_id();
        Arc::make_mut(&mut self.edit().hooks)
            .push(id, Hook { trigger, action, condition: None, enabled: true, origin });
        id
    }

    pub(crate) fn hooks(&self) -> impl Iterator<Item = (HookId, &Hook)> {
        self.content.hooks.iter().filter(|&(id, _)| self.refuse_doomed(id).is_ok())
    }

    pub(crate) fn hook(&self, id: HookId) -> Result<&Hook> {
        self.refuse_doomed(id)?;
        Ok(&self.content.hooks.items()[self.content.hooks.row(id)?])
    }

    pub(super) fn hook_mut(&mut self, id: HookId) -> Result<&mut Hook> {
        self.refuse_doomed(id)?;
        let row = self.content.hooks.row(id)?;
        Ok(&mut Arc::make_mut(&mut self.content.hooks).items_mut()[row])
    }

    pub(crate) fn enable_hook(&mut self, id: HookId, enabled: bool) -> Result<()> {
        self.edit();
        self.hook_mut(id).map(|hook| hook.enabled = enabled)
    }

    fn probes(&self) -> impl Iterator<Item = (&str, Option<&History>)> {
        self.hooks().filter_map(|(_, hook)| match &hook.trigger {
            Trigger::Probe { name, history } => Some((name.as_str(), history.as_deref())),
            _ => None,
        })
    }

    /// What a probe has read so far.
    pub(crate) fn recorded(&self, name: &str) -> Result<&History> {
        let (_, history) = self
            .probes()
            .find(|(known, _)| *known == name)
            .ok_or_else(|| text::unknown("probe", name, self.probes().map(|(known, _)| known)))?;
        history.ok_or_else(|| {
            Error::invalid(format!("the probe `{name}` keeps no history")).with_help(
                "`sprung run` keeps it only if a script that is loaded by then mentions `recorded`",
            )
        })
    }

    pub(super) fn next_hook_time(&self) -> f64 {
        self.content.hooks.items().iter().map(|hook| hook.trigger.due()).fold(f64::INFINITY, f64::min)
    }

    /// Fires the timed hooks that are due, in order of creation, and those that they add for now.
    pub(super) fn fire_timed_hooks(&mut self) -> Result<()> {
        const MOST_ROUNDS: usize = 10_000;
        let mut last = None;
        for _ in 0..MOST_ROUNDS {
            let clock = self.content.clock;
            let due = self.hook_ids(|trigger| clock.has_reached(trigger.due()));
            if due.is_empty() {
                return Ok(());
            }
            for id in due {
                last = self.fire_timed(id)?.or(last);
            }
        }
        let error = Error::invalid(format!(
            "hooks keep firing at t = {}, and time does not pass",
            text::short(self.time())
        ));
        Err(error.with_help("give `after` a delay above 0").at(last))
    }

    fn fire_timed(&mut self, id: HookId) -> Result<Option<Location>> {
        let dt = self.settings().dt;
        let Ok(hook) = self.hook_mut(id) else { return Ok(None) };
        let (fired_hook, due) = (hook.clone(), hook.trigger.due());
        match &mut hook.trigger {
            Trigger::Every { period, .. } if *period < 1e-12 * dt => {
                let message = format!(
                    "a `period` of {} is lost in a step of {}",
                    text::short(*period),
                    text::short(dt)
                );
                return Err(Error::invalid(message).with_help("raise the period").at(fired_hook.origin));
            }
            Trigger::Every { fired, .. } => *fired += 1,
            _ => self.remove(id)?,
        }
        let now = std::mem::replace(&mut self.content.time, due);
        let outcome = self.fire(&fired_hook);
        self.content.time = now;
        outcome.map(|()| fired_hook.origin)
    }

    /// Those of this step that have yet to fire, also in a fork or a file that one of them made.
    pub(super) fn fire_step_hooks(&mut self) -> Result<()> {
        let Some(first) = self.content.step_hooks_due else { return Ok(()) };
        for id in self.hook_ids(|trigger| matches!(trigger, Trigger::OnStep)) {
            if let (Ok(hook), true) = (self.hook(id).cloned(), id.key().number >= first) {
                self.content.step_hooks_due = Some(id.key().number + 1);
                self.fire(&hook)?;
            }
        }
        self.content.step_hooks_due = None;
        Ok(())
    }

    pub(super) fn shortest_period(&self) -> f64 {
        let period = |hook: &Hook| {
            if let Trigger::Every { period, .. } = hook.trigger { period } else { f64::INFINITY }
        };
        self.content.hooks.items().iter().map(period).fold(f64::INFINITY, f64::min)
    }

    pub(super) fn fire(&mut self, hook: &Hook) -> Result<()> {
        if !hook.enabled {
            return Ok(());
        }
        self.run.closures_ran = true;
        let outcome = hook.action.call(self, true);
        self.sweep();
        outcome.map_err(|error| in_hook(error, hook, self.time()))
    }

    pub(super) fn hook_ids(&self, wanted: impl Fn(&Trigger) -> bool) -> smallvec::SmallVec<[HookId; 4]> {
        self.hooks().filter(|(_, hook)| wanted(&hook.trigger)).map(|(id, _)| id).collect()
    }
}

pub(super) fn in_hook(error: Error, hook: &Hook, time: f64) -> Error {
    error
        .in_context(|| format!("in `{}`, at t = {}", hook.trigger.name(), text::short(time)))
        .at(hook.origin.clone())
}
