//! Hooks and probes: adding them, and firing those that may change the world.

use std::sync::Arc;

use super::World;
use super::hook_table::Occasion;
use crate::check::{non_negative, positive};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Function, HookId, Id, Role, Value};
use crate::ode::EventState;
use crate::platform::guard::Guard;
use crate::source::Location;
use crate::text;

/// A closure that takes a world.
pub(crate) trait Action: Send + Sync {
    /// `may_write` is false for frame hooks and probes, which get a copy of the world.
    fn call(&self, world: &mut World, may_write: bool) -> Result<()>;

    /// The closure's value, for a probe.
    fn read(&self, world: &mut World) -> Result<Reading>;

    /// Whether it runs compiled in this role, which is that of a probe or of a frame hook.
    fn is_compiled(&self, _role: Role, _world: &World) -> bool {
        false
    }

    /// The script's value that it is, which a state file can hold.
    fn source(&self) -> Option<&dyn std::any::Any> {
        None
    }
}

pub(super) struct RustAction<F>(pub F);

impl<F: Fn(&mut World) -> Result<()> + Send + Sync + 'static> Action for RustAction<F> {
    fn call(&self, world: &mut World, _: bool) -> Result<()> {
        // An earlier hook of this moment may have removed bodies.
        world.apply_removals();
        self.0(world)
    }

    fn read(&self, _: &mut World) -> Result<Reading> {
        Err(Error::invalid("this hook gives no value to record"))
    }
}

struct RustProbe<F>(F);

impl<F: Fn(&World) -> Result<Reading> + Send + Sync> Action for RustProbe<F> {
    fn call(&self, world: &mut World, _: bool) -> Result<()> {
        self.read(world).map(drop)
    }

    fn read(&self, world: &mut World) -> Result<Reading> {
        self.0(world)
    }
}

/// What a probe reads.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Reading {
    /// One number.
    Number(f64),
    /// x, y and z.
    Vector([f64; 3]),
}

impl From<f64> for Reading {
    fn from(x: f64) -> Self {
        Self::Number(x)
    }
}

impl From<Vec3> for Reading {
    fn from(vector: Vec3) -> Self {
        Self::Vector(vector.into())
    }
}

impl Reading {
    /// Its one number, or its three.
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
            Reading::Vector(v) => v.into(),
        }
    }
}

/// What a probe has read so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct History {
    /// The time of each frame.
    pub times: Vec<f64>,
    /// The reading at each.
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
    OnTouch,
    When {
        once: bool,
        watcher: EventState,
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
            let error = Error::invalid(format!("a probe cannot be named {name:?}"));
            return Err(error.with_help("choose another name"));
        }
        if world.content.hooks.probe(name).is_some() {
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
            Self::OnTouch => "on_touch",
            Self::When { .. } => "when",
            Self::Probe { .. } => "probe",
        }
    }

    /// When a timed hook fires next.
    pub(super) fn due(&self) -> f64 {
        match *self {
            Self::Every { start, period, fired } => start + fired as f64 * period,
            Self::After { time } => time,
            _ => f64::INFINITY,
        }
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

    /// Records the number or the vector that `read` gives at each frame, for [`recorded`](Self::recorded).
    pub fn add_probe<R: Into<Reading>>(
        &mut self,
        name: &str,
        read: impl Fn(&World) -> Result<R> + Send + Sync + 'static,
    ) -> Result<HookId> {
        let probe = RustProbe(move |world: &World| read(world).map(Into::into));
        Ok(self.add_hook(Trigger::probe(self, name, true)?, Arc::new(probe), None))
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
        self.content.hooks.live()
    }

    pub(crate) fn hook(&self, id: HookId) -> Result<&Hook> {
        self.content.hooks.get(id)
    }

    pub(super) fn hook_mut(&mut self, id: HookId) -> Result<&mut Hook> {
        Arc::make_mut(&mut self.content.hooks).get_mut(id)
    }

    pub(super) fn enable_hook(&mut self, id: HookId, enabled: bool) -> Result<()> {
        self.edit();
        self.hook_mut(id).map(|hook| hook.enabled = enabled)
    }

    pub(super) fn probe_named(&self, name: &str) -> Result<&Hook> {
        let names = self.hooks().filter_map(|(_, hook)| match &hook.trigger {
            Trigger::Probe { name, .. } => Some(name.as_str()),
            _ => None,
        });
        self.content.hooks.probe(name).ok_or_else(|| text::unknown("probe", name, names))
    }

    pub(crate) fn probe_id(&self, name: &str) -> Option<HookId> {
        self.hooks()
            .find(|it| matches!(&it.1.trigger, Trigger::Probe { name: own, .. } if own == name))
            .map(|it| it.0)
    }

    /// What a probe has read so far.
    pub fn recorded(&self, name: &str) -> Result<&History> {
        if let Trigger::Probe { history: Some(history), .. } = &self.probe_named(name)?.trigger {
            return Ok(history);
        }
        Err(Error::invalid(format!("the probe `{name}` keeps no history"))
            .with_help("`sprung run` keeps it only if a script that is loaded by then mentions `recorded`"))
    }

    /// Fires the timed hooks that are due, in order of creation, and those that they add for now.
    pub(super) fn fire_timed_hooks(&mut self) -> Result<()> {
        const MAX_ROUNDS: usize = 10_000;
        let mut last = None;
        for _ in 0..MAX_ROUNDS {
            let clock = self.content.clock;
            let due = self.content.hooks.due(|time| clock.has_reached(time));
            if due.is_empty() {
                return Ok(());
            }
            self.fire_each(due, |world, id| {
                world.fire_timed(id).map(|origin| last = origin.or(last.take()))
            })?;
        }
        let time = text::short(self.time());
        let error = Error::invalid(format!("hooks keep firing at t = {time}, and time does not pass"));
        Err(error.with_help("give `after` a delay above 0").at(last))
    }

    fn fire_timed(&mut self, id: HookId) -> Result<Option<Location>> {
        let dt = self.settings().dt;
        let Ok(hook) = self.hook(id).cloned() else { return Ok(None) };
        match hook.trigger {
            Trigger::Every { period, .. } if period < 1e-12 * dt => {
                let message =
                    format!("a `period` of {} is lost in a step of {}", text::short(period), text::short(dt));
                return Err(Error::invalid(message).with_help("raise the period").at(hook.origin));
            }
            Trigger::Every { .. } => Arc::make_mut(&mut self.content.hooks).count_firing(id),
            _ => self.remove_later(id.into()),
        }
        self.follow_hook(id, if let Trigger::Every { fired, .. } = hook.trigger { fired } else { 0 });
        let now = std::mem::replace(&mut self.content.time, hook.trigger.due());
        Guard::new(self, |world| world.content.time = now).call_hook(&hook).map(|()| hook.origin)
    }

    /// Those of this step that have yet to fire, also in a fork or a file that one of them made.
    pub(super) fn fire_step_hooks(&mut self) -> Result<()> {
        let Some(first) = self.content.step_hooks_due else { return Ok(()) };
        self.fire_each(self.hook_ids(Occasion::Step), |world, id| {
            let (Ok(hook), true) = (world.hook(id).cloned(), id.key().number >= first) else { return Ok(()) };
            world.content.step_hooks_due = Some(id.key().number + 1);
            world.call_hook(&hook)
        })?;
        self.content.step_hooks_due = None;
        Ok(())
    }

    /// What the hooks remove leaves the tables once, after the last.
    pub(super) fn fire_each(
        &mut self,
        ids: impl IntoIterator<Item = HookId>,
        mut fire: impl FnMut(&mut Self, HookId) -> Result<()>,
    ) -> Result<()> {
        let outcome = ids.into_iter().try_for_each(|id| fire(self, id));
        self.apply_removals();
        outcome
    }

    pub(super) fn call_hook(&mut self, hook: &Hook) -> Result<()> {
        if !hook.enabled {
            return Ok(());
        }
        self.run.closures_ran = true;
        self.before_tracked_hook(hook.action.source().is_some());
        hook.action.call(self, true).map_err(|error| in_hook(error, hook, self.time()))
    }

    pub(super) fn hook_ids(&self, occasion: Occasion) -> smallvec::SmallVec<[HookId; 4]> {
        self.content.hooks.on(occasion).map(|(id, _)| id).collect()
    }
}

pub(super) fn in_hook(error: Error, hook: &Hook, time: f64) -> Error {
    let context = || format!("in `{}`, at t = {}", hook.trigger.name(), text::short(time));
    error.in_context(context).at(hook.origin.clone())
}
