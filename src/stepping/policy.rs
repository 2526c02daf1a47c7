//! Which method and which scheme take a step. `thresholds.rs` has the sizes at which the choice changes.

use std::cell::Cell;

use super::event_driven::EventDriven;
use super::rapier::Rapier;
use super::smooth::Smooth;
use super::time_stepping::TimeStepping;
use super::crowd::Crowd;
use super::{ByIslands, Scope, StepRequest, StepResult, StepScheme};
use crate::constraints::{ActiveSet, ConstraintSolver, ConstraintSystem, Row};
use crate::error::Result;
use crate::forces::SpringRates;
use crate::forces::gravitation::tree_gravitation;
use crate::model::{Context, Model, Settings};
use crate::ode::{Driver, Memory, Method};
use crate::text;
use crate::thresholds::{
    MAX_BODIES_FOR_DOP853, MAX_CONTACTS_FOR_SHORT_STEPS, MAX_EVENT_RATE, MIN_NETWORK_SIZE,
    MIN_NETWORK_STIFFNESS, MIN_SPRINGS_FOR_TIME_STEPPING,
};

pub(crate) const RAPIER: Method = Method::External("rapier");

/// Has the driver hold a step, by the scheme that suits it.
pub(crate) fn attempt_step(
    mut solver: ConstraintSolver,
    (rapier, islands): (&mut Rapier, &mut ByIslands),
    driver: &mut Driver,
    request: &StepRequest,
) -> Result<StepResult> {
    let scheme: &mut dyn StepScheme = match driver.method() {
        Method::External(_) => rapier,
        _ if request.scope == Scope::Crowd => &mut Crowd,
        _ if !solver.constraints.may_switch => &mut Smooth,
        _ if request.scope == Scope::Whole && islands.suits(&mut solver, request)? => islands,
        method if is_implicit_network(solver.cx, method) => &mut TimeStepping,
        _ if request.history.is_time_stepping(request.bounds.start) => &mut TimeStepping,
        _ => &mut EventDriven,
    };
    scheme.step(solver, driver, request)
}

/// Each event would cost such a method a factorisation.
pub(super) fn is_implicit_network(model: &Model, method: &Method) -> bool {
    model.springs.len() >= MIN_SPRINGS_FOR_TIME_STEPPING
        && method.info().is_some_and(|info| info.implicit && !info.adaptive)
}

/// What an event-driven step of `h` adds to the event rate. `system` is that of its start, and it is
/// stalled if it gets nowhere.
pub(super) fn event_cost(
    cx: &Context,
    system: &ConstraintSystem,
    active: &ActiveSet,
    h: f64,
    [is_cut, is_stalled]: [bool; 2],
) -> f64 {
    let (bodies, [contacts, in_island], dt) =
        (cx.body_count() as f64, system.count_touching(), cx.settings.dt);
    if !(is_cut || is_stalled || (in_island > MAX_CONTACTS_FOR_SHORT_STEPS && h < dt / 2.0)) {
        return 0.0;
    }
    // Time-stepping would take steps no longer than the time between the bounces of one body.
    let is_bouncing = |row: &Row| row.is_touching() && row.rate > 4.0 * active.peak_acceleration * dt;
    if active.contacts.is_empty() && system.rows.iter().any(is_bouncing) {
        return bodies / 100.0;
    }
    let of_stall = if is_stalled { MAX_EVENT_RATE / 80.0 } else { 0.0 };
    1.0 + bodies / 2.0 + contacts as f64 + (in_island * in_island) as f64 / 8.0 + of_stall
}

/// What `auto` needs to know of a model.
#[derive(Clone, Copy)]
pub(crate) struct ModelSummary {
    revision: u64,
    /// Of the springs.
    typical_rate: f64,
}

impl ModelSummary {
    fn of(model: &Model) -> Self {
        Self { revision: model.revision, typical_rate: SpringRates::of(model).map_or(0.0, |it| it.typical_rate) }
    }
}

/// The choice of method.
pub(crate) struct Policy<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    /// A cache, since it costs a pass over the model.
    pub summary: &'a Cell<Option<ModelSummary>>,
}

impl Policy<'_> {
    pub fn method(&self) -> Method {
        match &self.settings.integrator {
            _ if self.rate_of_stiff_network().is_some() => Method::LenientEuler,
            _ if self.may_be_rough() && tree_gravitation(self.model).is_some() => Method::VERLET,
            Method::Auto if self.model.body_count() > MAX_BODIES_FOR_DOP853 => Method::LEAN,
            chosen => chosen.clone(),
        }
    }

    fn summary(&self) -> ModelSummary {
        let known = self.summary.get().filter(|it| it.revision == self.model.revision);
        let summary = known.unwrap_or_else(|| ModelSummary::of(self.model));
        self.summary.set(Some(summary));
        summary
    }

    /// Whether `auto` may give up accuracy for speed.
    fn may_be_rough(&self) -> bool {
        matches!(self.settings.integrator, Method::Auto) && !self.settings.limits.has_tolerance()
    }

    /// The springs' typical rate, where `auto` leaves them to backward Euler.
    fn rate_of_stiff_network(&self) -> Option<f64> {
        let is_large = self.model.body_count().min(self.model.springs.len()) >= MIN_NETWORK_SIZE;
        (is_large && self.may_be_rough())
            .then(|| self.summary().typical_rate)
            .filter(|rate| rate * self.settings.dt > MIN_NETWORK_STIFFNESS)
    }

    /// What `auto` has chosen, and why.
    pub fn explain(&self, memory: &Memory) -> Option<String> {
        const CURE: &str = "so set `rtol` for an accurate run";
        let reason = match (self.rate_of_stiff_network(), memory.stiff_since()) {
            _ if !matches!(self.settings.integrator, Method::Auto) => return None,
            (Some(rate), ..) => format!(
                "the springs are many and stiff ({} rad/s); it is of order 1 and damps all motion, even a spin, {CURE}",
                text::rounded(rate, 2)
            ),
            _ if self.method() == Method::VERLET => {
                "a tree's forces jump, which slows an adaptive method; `dt` sets its accuracy, unless you set `rtol`".into()
            }
            _ if self.method() == Method::LEAN => {
                "the bodies are very many, and it needs half the memory of dop853".into()
            }
            (.., Some(time)) => format!("the motion has been stiff since t = {}", text::short(time)),
            _ => "the motion is not stiff".into(),
        };
        Some(format!("auto chose {}, because {reason}", self.method().name_in_use(memory)))
    }
}
