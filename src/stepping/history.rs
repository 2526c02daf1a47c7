//! What contact carries from one step to the next: above all, whether events are coming too fast.

use std::sync::Arc;

use super::{IslandHistory, StepResult, TimeStepped};
use crate::collision::Manifolds;
use crate::constraints::{ContactForce, SurfaceForce, SurfaceHistory};
use crate::numerics::is_finite;
use crate::text;
use crate::thresholds::{EVENT_RATE_DECAY, MAX_EVENT_RATE, TIME_STEPPING_PERIOD};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Phase {
    /// The state may be anything.
    #[default]
    Edited,
    /// A step has ended, perhaps at an impact.
    Stepped,
    Resolved,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ContactHistory {
    pub phase: Phase,
    /// The cost of recent events, as it was at the last of them.
    pub event_rate: f64,
    pub last_event: f64,
    pub time_stepping_until: f64,
    /// Whether the last step solved its contacts only roughly, by time-stepping or by Rapier.
    pub is_rough: bool,
    /// How many steps were by time-stepping, and when the first ended.
    pub time_steps: u64,
    pub first_time_step: f64,
    /// The contact forces of the last step, if it was one of those.
    pub warm_start: Arc<[ContactForce]>,
    /// Those of a crowd, and the steps in a unit of time that its loaded links and elastic bounces need.
    pub manifolds: Arc<Manifolds>,
    pub step_rate: f64,
    pub surfaces: SurfaceHistory,
    /// If the last step was by islands.
    pub islands: Option<Arc<IslandHistory>>,
    /// Whether the state has been edited since the last step.
    pub has_edits: bool,
    /// Whether the model has, if that step was by islands.
    pub is_revised: bool,
}

impl ContactHistory {
    pub fn is_time_stepping(&self, time: f64) -> bool {
        time < self.time_stepping_until
    }

    /// Those on the faces of surfaces, in the whole world or its islands.
    pub fn surface_forces(&self) -> impl Iterator<Item = &SurfaceForce> {
        let parts = self.islands.iter().flat_map(|it| &it.parts).map(|part| &part.contact);
        parts.chain([self]).flat_map(|it| it.surfaces.forces.iter())
    }

    /// For a step that starts from rest, where that one ended.
    pub fn after(last: &Self) -> Self {
        Self {
            phase: Phase::Stepped,
            is_rough: last.is_rough,
            surfaces: last.surfaces.without_contacts(),
            ..Self::default()
        }
    }

    /// For a world that has been stepped by islands, and goes on as a whole from `time`.
    pub fn leave_islands(&mut self, time: f64, dt: f64) {
        let time_stepping_until = if self.is_rough { time + TIME_STEPPING_PERIOD * dt } else { 0.0 };
        let Self { is_rough, time_steps, first_time_step, .. } = *self;
        let surfaces = self.surfaces.without_contacts();
        *self =
            Self { time_stepping_until, is_rough, time_steps, first_time_step, surfaces, ..Self::default() };
    }

    pub fn is_consistent(&self) -> bool {
        let numbers = [
            self.event_rate,
            self.last_event,
            self.time_stepping_until,
            self.first_time_step,
            self.step_rate,
        ];
        numbers.iter().all(|it| it.is_finite() && *it >= 0.0)
            && self.manifolds.is_consistent()
            && self.surfaces.is_consistent()
            && self.islands.as_ref().is_none_or(|it| it.is_consistent())
            && self.warm_start.iter().all(|ContactForce(_, at, force)| is_finite(at) && is_finite(force))
    }

    /// Takes in a step that has ended at `time`.
    pub fn record(&mut self, step: &StepResult, time: f64, dt: f64, is_by_rapier: bool) {
        let is_time_step = step.is_rough();
        self.surfaces = step.surfaces.clone().unwrap_or_default();
        (self.phase, self.is_rough, self.has_edits) = (Phase::Stepped, is_by_rapier || is_time_step, false);
        (self.islands, self.is_revised) = (step.islands.as_ref().map(|it| it.history.clone()), false);
        if is_time_step {
            self.first_time_step = if self.time_steps == 0 { time } else { self.first_time_step };
            self.time_steps = self.time_steps.saturating_add(1);
        }
        if step.event_cost > 0.0 {
            let decay = EVENT_RATE_DECAY * (time - self.last_event) / dt;
            self.event_rate = (self.event_rate - decay).clamp(0.0, MAX_EVENT_RATE) + step.event_cost;
            self.last_event = time;
            if self.event_rate > MAX_EVENT_RATE {
                self.time_stepping_until = time + TIME_STEPPING_PERIOD * dt;
            }
        }
        if let Some(TimeStepped { should_continue, warm_start, manifolds, step_rate, .. }) =
            &step.time_stepped
        {
            (self.warm_start, self.manifolds, self.step_rate) =
                (warm_start[..].into(), manifolds.clone(), step_rate.min(f64::MAX));
            if *should_continue || self.surfaces.is_touching || !self.is_time_stepping(time - 1.5 * dt) {
                self.time_stepping_until = time + TIME_STEPPING_PERIOD * dt;
            }
        } else if !self.warm_start.is_empty() {
            self.warm_start = Arc::default();
        }
    }

    /// For the summary, if any step was by time-stepping.
    pub fn explain(&self, dt: f64, has_machine: bool) -> Option<String> {
        let or_machine = if has_machine { ", or the machine has many joints" } else { "" };
        (self.time_steps > 0).then(|| {
            format!(
                "time-stepping solved the contacts together in {}, from t = {}, as they were too many or too tangled to locate one by one{or_machine}; there impacts are timed to within dt = {}",
                text::count(self.time_steps as usize, "step"),
                text::short(self.first_time_step),
                text::short(dt)
            )
        })
    }
}
