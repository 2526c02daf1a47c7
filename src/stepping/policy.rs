//! Which method and which scheme take a step. `thresholds.rs` has the sizes at which the choice changes.

use std::cell::Cell;

use super::articulated::Articulated;
use super::crowd::Crowd;
use super::event_driven::EventDriven;
use super::overshoot::{WithoutOvershoot, pair_potential};
use super::rapier::Rapier;
use super::smooth::Smooth;
use super::surfaces::AmongSurfaces;
use super::time_stepping::TimeStepping;
use super::{ByIslands, Scope, StepRequest, StepResult, StepScheme};
use crate::constraints::{ActiveSet, ConstraintSolver, ConstraintSystem, Row};
use crate::error::Result;
use crate::forces::SpringRates;
use crate::forces::bath::fastest_bath;
use crate::forces::gravitation::{gravitation_with_theta, tree_gravitation};
use crate::model::{Context, ElementData, Model, Role, Settings};
use crate::ode::{Choice, Cost, Driver, Memory, Method};
use crate::text;
use crate::thresholds::{
    DEGREE_OF_DAMPED_ELEMENTS, DEGREE_OF_ELEMENTS, EVENT_COST_OF_JOINT, MAX_BODIES_FOR_DOP853,
    MAX_BODIES_IN_SMALL_ISLAND, MAX_CONTACTS_FOR_SHORT_STEPS, MAX_EVENT_RATE, MAX_EXPLICIT_STIFFNESS,
    MAX_REJECTED_WORK, MAX_STEPS_OF_MECHANISM, MIN_AXES_OF_LARGE_MACHINE, MIN_BODIES_FOR_ISLANDS,
    MIN_BODIES_FOR_SUBSTEPS, MIN_BODIES_WITH_CUTOFF, MIN_BODIES_WITH_SUMS, MIN_MACHINE_STIFFNESS,
    MIN_NETWORK_SIZE, MIN_NETWORK_STIFFNESS, MIN_SPRINGS_FOR_TIME_STEPPING, STIFFNESS_FACTOR_WITH_CONTACT,
};

pub(crate) const RAPIER: Method = Method::External("rapier");

/// Has the driver hold a step, by the scheme that suits it.
pub(crate) fn attempt_step(
    mut solver: ConstraintSolver,
    (rapier, islands): (&mut Rapier, &mut ByIslands),
    driver: &mut Driver,
    request: &StepRequest,
) -> Result<StepResult> {
    let may_divide = request.scope == Scope::Whole && !request.is_tracked;
    let time_stepping = &mut TimeStepping { needs_surfaces: false };
    let scheme: &mut dyn StepScheme = match driver.method() {
        Method::External(_) => return rapier.step(solver, driver, request),
        _ if request.scope == Scope::Crowd => return Crowd.step(solver, driver, request),
        method if !solver.constraints.may_switch && !suits_joint_coordinates(&solver, method, request) => {
            &mut Smooth
        }
        _ if may_divide && islands.suits(&mut solver, request)? => {
            return islands.step(solver, driver, request);
        }
        method if suits_joint_coordinates(&solver, method, request) => {
            return Articulated.step(solver, driver, request);
        }
        method if is_implicit_network(solver.cx, method) => time_stepping,
        _ if request.history.is_time_stepping(request.bounds.start) => time_stepping,
        _ => &mut EventDriven,
    };
    let mut among_surfaces = AmongSurfaces(scheme);
    let scheme: &mut dyn StepScheme =
        if solver.constraints.surfaces.is_active() { &mut among_surfaces } else { &mut *among_surfaces.0 };
    let may_overshoot = *driver.method() == Method::LINEARLY_IMPLICIT && !solver.cx.is_frozen();
    let step = match may_overshoot.then(|| pair_potential(solver.cx, solver.forces)).flatten() {
        Some(force) => WithoutOvershoot { scheme, force }.step(solver.reborrow(), driver, request)?,
        None => scheme.step(solver.reborrow(), driver, request)?,
    };
    if may_divide && step.time_stepped.is_some() && islands.has_mechanism(&mut solver, request)? {
        islands.step(solver, driver, request)
    } else {
        Ok(step)
    }
}

/// Whether `auto` leaves an island with joints to the crowd solver, in place of time-stepping by its own method. That
/// divides a step until the forces change little, which a small, fast mechanism needs.
pub(super) fn gives_mechanisms_to_crowd(cx: &Context) -> bool {
    may_be_rough(cx.settings) && cx.joints.len() > 0
}

/// Whether `auto` time-steps a machine in joint coordinates: one that is time-stepped anyway, and a large one that is
/// stiff or may hit something.
fn suits_joint_coordinates(solver: &ConstraintSolver, method: &Method, request: &StepRequest) -> bool {
    let (cx, constraints) = (solver.cx, &*solver.constraints);
    let Some(trees) = constraints
        .trees
        .as_ref()
        .filter(|_| may_be_rough(cx.settings) && method.is_adaptive() && !request.is_tracked)
    else {
        return false;
    };
    let is_stiff = trees.drive_rate * cx.settings.dt > MIN_MACHINE_STIFFNESS;
    let is_wanted = (trees.joint_axes >= MIN_AXES_OF_LARGE_MACHINE
        && (is_stiff || constraints.colliders.may_meet()))
        || (constraints.may_switch && request.history.is_time_stepping(request.bounds.start));
    let has_soft_parts = constraints.surfaces.is_active()
        || constraints.relaxes_stretch()
        || !constraints.ropes().is_empty()
        || cx.element_potentials().next().is_some();
    let has_varying_mass = || cx.variables.items().iter().any(|it| it.mass_of.is_some());
    is_wanted
        && !has_soft_parts
        && !constraints.may_break
        && !solver.forces.has_following_paths
        && !has_varying_mass()
}

/// Whether `auto` keeps each step short, as a game needs. A body that is steered at each step ends each step there.
pub(super) fn is_steered(cx: &Context) -> bool {
    may_be_rough(cx.settings) && cx.bodies.items().iter().any(|body| body.kinematic)
}

/// Whether `auto` may give up accuracy for speed.
fn may_be_rough(settings: &Settings) -> bool {
    matches!(settings.integrator, Method::Auto) && !settings.limits.has_tolerance()
}

/// Each event would cost such a method a factorisation, or a step of many sub-steps.
pub(super) fn is_implicit_network(cx: &Context, method: &Method) -> bool {
    steps_sums_in_substeps(cx)
        || cx.elastic_links() >= MIN_SPRINGS_FOR_TIME_STEPPING
            && (*method == Method::MULTIRATE_VERLET
                || method.info().is_some_and(|it| it.implicit && !it.adaptive))
}

/// Whether `auto` steps a liquid or the like, whose contacts are then solved in each sub-step.
pub(super) fn steps_sums_in_substeps(cx: &Context) -> bool {
    may_be_rough(cx.settings) && has_many_sums(cx)
}

fn count_targets(model: &Model, data: &ElementData) -> usize {
    data.targets.0.as_ref().map_or(model.body_count(), Vec::len)
}

/// Whether many bodies have a sum over their neighbours, and some force may read it.
fn has_many_sums(model: &Model) -> bool {
    // Contact with a wall is time-stepped, so a high order gains nothing there.
    let is_large_sum = |it: &ElementData| {
        let least =
            if it.role() == Some(Role::WallSum) { MIN_BODIES_FOR_SUBSTEPS } else { MIN_BODIES_WITH_SUMS };
        it.role().is_some_and(Role::is_sum) && count_targets(model, it) >= least
    };
    let is_law = |it: &ElementData| it.role().is_some_and(|role| role.subjects() > 0 && !role.is_sum());
    model.body_count() >= MIN_BODIES_FOR_SUBSTEPS
        && model.enabled_elements().any(is_large_sum)
        && model.enabled_elements().any(is_law)
}

/// Whether so many bodies have a force that may act on pairs within a cutoff.
fn has_close_pairs(model: &Model, least: usize) -> bool {
    let is_large =
        |it: &ElementData| it.cutoff().is_some_and(f64::is_finite) && count_targets(model, it) >= least;
    let is_law = |it: &ElementData| it.role().is_some_and(|role| role.subjects() > 0 && !role.is_sum());
    let is_sum = |it: &ElementData| it.role().is_some_and(Role::is_sum);
    model.body_count() >= least
        && model
            .enabled_elements()
            .any(|it| is_large(it) && (!is_sum(it) || model.enabled_elements().any(is_law)))
}

/// Whether contacts on stiff springs act within the method's solve. Only one that damps brings them to rest.
pub(super) fn uses_penalties(solver: &ConstraintSolver, method: &Method) -> bool {
    let is_damping =
        method.info().is_some_and(|it| it.implicit && it.order == 1) || *method == Method::TR_BDF2;
    solver.constraints.stiffness > 0.0 && is_damping
}

/// Whether time-stepping leaves the contacts of what is soft to Gauss-Seidel. The exact solver has no penalties for
/// rigid bodies, and its cost has no bound where a network presses on itself.
pub(super) fn needs_substep_contacts(solver: &ConstraintSolver, method: &Method) -> bool {
    let cx = solver.cx;
    let is_soft = || {
        cx.element_potentials().next().is_some()
            || (cx.settings.particle_collisions && is_implicit_network(cx, method))
    };
    *method == Method::MULTIRATE_VERLET || (uses_penalties(solver, method) && is_soft())
}

/// What an event-driven step of `h` adds to the event rate. `system` is that of its start, and it is
/// stalled if it gets nowhere.
pub(super) fn event_cost(
    cx: &Context,
    system: &ConstraintSystem,
    active: &ActiveSet,
    h: f64,
    [is_cut, is_stalled, is_tracked]: [bool; 3],
) -> f64 {
    let (bodies, [contacts, in_island], dt) =
        (cx.body_count() as f64, system.count_touching(), cx.settings.dt);
    let is_short = (in_island > MAX_CONTACTS_FOR_SHORT_STEPS && h < dt / 2.0)
        || (contacts > 0 && h < dt / MAX_STEPS_OF_MECHANISM && gives_mechanisms_to_crowd(cx));
    if !(is_cut || is_stalled || is_short) {
        return 0.0;
    }
    // Time-stepping would take steps no longer than the time between the bounces of one body.
    let is_bouncing = |row: &Row| row.is_touching() && row.rate > 4.0 * active.peak_acceleration * dt;
    // Islands would each have had a rate of their own.
    let is_for_islands = is_tracked && cx.body_count() >= MIN_BODIES_FOR_ISLANDS;
    let share = if is_for_islands { ((2 + in_island) as f64 / bodies).min(1.0) } else { 1.0 };
    if active.contacts.is_empty() && system.rows.iter().any(is_bouncing) {
        return share * share * bodies / 100.0;
    }
    let of_stall = if is_stalled { MAX_EVENT_RATE / 80.0 } else { 0.0 };
    let is_large = cx.body_count() > MAX_BODIES_IN_SMALL_ISLAND && gives_mechanisms_to_crowd(cx);
    let of_joints = if is_large { EVENT_COST_OF_JOINT * cx.joints.len() as f64 } else { 0.0 };
    share
        * (1.0 + share * (of_joints + bodies / 2.0 + contacts as f64) + (in_island * in_island) as f64 / 8.0)
        + of_stall
}

/// What `auto` needs to know of a model.
#[derive(Clone, Copy)]
pub(crate) struct ModelSummary {
    revision: u64,
    /// Of the springs.
    sprung_bodies: usize,
    typical_rate: f64,
    max_rate: f64,
    /// Whether elements or a thick surface may hit something else. Such contacts are time-stepped, so a high order gains nothing.
    is_soft_in_contact: bool,
}

impl ModelSummary {
    fn of(model: &Model) -> Self {
        let (sprung_bodies, typical_rate, max_rate) =
            SpringRates::of(model).map_or((0, 0.0, 0.0), |it| (it.bodies, it.typical_rate, it.max_rate));
        let surfaces = model.surfaces.items().iter().filter(|it| !it.options.material.pushes_nothing());
        let is_soft = model.element_potentials().next().is_some() || model.has_thick_surfaces();
        let has_obstacles = model.planes.len() > 0
            || surfaces.count() > 1
            || model.bodies.items().iter().any(|body| body.rigid().is_some_and(|it| it.shape.is_some()));
        let is_soft_in_contact = is_soft && has_obstacles;
        Self { revision: model.revision, sprung_bodies, typical_rate, max_rate, is_soft_in_contact }
    }
}

/// The choice of method.
pub(crate) struct Policy<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    /// It keeps to what it has chosen while that will do, so that bodies may come and go.
    pub last_choice: Option<Choice>,
    /// A cache, since it costs a pass over the model.
    pub summary: &'a Cell<Option<ModelSummary>>,
}

impl Policy<'_> {
    pub fn method(&self) -> Method {
        match &self.settings.integrator {
            Method::Auto if fastest_bath(self.model).is_some() => Method::MULTIRATE_VERLET,
            _ if may_be_rough(self.settings) && has_many_sums(self.model) => Method::MULTIRATE_VERLET,
            _ if self.rate_of_stiff_network().is_some() || self.has_tree() || self.has_close_pairs() => {
                self.method_for_network()
            }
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

    /// The springs' fastest rate, where `auto` takes sub-steps for their sake.
    fn rate_of_stiff_network(&self) -> Option<f64> {
        let (is_kept, dt) = (self.last_choice.is_some(), self.settings.dt);
        let least = if is_kept { 1 } else { MIN_NETWORK_SIZE };
        let summary =
            (self.model.elastic_links() >= least && may_be_rough(self.settings)).then(|| self.summary())?;
        let rate = if is_kept { 2.0 * summary.max_rate } else { summary.typical_rate };
        let is_stiff = rate * dt > MIN_NETWORK_STIFFNESS;
        let is_soft_in_contact = summary.is_soft_in_contact && summary.sprung_bodies >= MIN_NETWORK_SIZE;
        (summary.sprung_bodies >= least && (is_stiff || is_soft_in_contact)).then_some(summary.max_rate)
    }

    /// Whether `auto` takes fixed steps because a tree's forces jump.
    fn has_tree(&self) -> bool {
        let find = if self.last_choice.is_some() { gravitation_with_theta } else { tree_gravitation };
        may_be_rough(self.settings) && find(self.model).is_some()
    }

    fn has_close_pairs(&self) -> bool {
        let least = if self.last_choice.is_some() { MIN_BODIES_FOR_SUBSTEPS } else { MIN_BODIES_WITH_CUTOFF };
        may_be_rough(self.settings) && (has_close_pairs(self.model, least) || has_many_sums(self.model))
    }

    /// Whether `auto` is to give up its adaptive method, because pairs cross a cutoff so often.
    pub fn is_slowed_by_cutoff(&self, cost: Cost, time: f64) -> bool {
        let wasted = cost.rejected as f64 * self.model.body_count() as f64;
        wasted > MAX_REJECTED_WORK * (time / self.settings.dt).max(1.0)
            && may_be_rough(self.settings)
            && has_close_pairs(self.model, MIN_BODIES_FOR_SUBSTEPS)
    }

    /// Explicit sub-steps cost as the fastest rate does, and a factorisation as the springs at each body do.
    fn method_for_network(&self) -> Method {
        let (model, settings) = (self.model, self.settings);
        let Some(summary) = (model.elastic_links() > 0).then(|| self.summary()) else {
            return Method::MULTIRATE_VERLET;
        };
        let of_elements = model.element_potentials().map(|it| match it.1.parameters.values() {
            [0.0] => DEGREE_OF_ELEMENTS,
            _ => DEGREE_OF_DAMPED_ELEMENTS,
        });
        let of_springs = (model.springs.len() as f64 / summary.sprung_bodies.max(1) as f64).max(1.0);
        let degree = of_elements.reduce(f64::min).unwrap_or(of_springs);
        let may_touch = model.planes.len() + model.spins > 0 || settings.particle_collisions;
        let limit =
            MAX_EXPLICIT_STIFFNESS * degree * if may_touch { STIFFNESS_FACTOR_WITH_CONTACT } else { 1.0 };
        let hysteresis = match self.last_choice {
            Some(Choice::MultirateVerlet) => 2.0,
            Some(Choice::TrBdf2) => 0.5,
            None => 1.0,
        };
        if summary.max_rate * settings.dt > hysteresis * limit {
            Method::TR_BDF2
        } else {
            Method::MULTIRATE_VERLET
        }
    }

    /// What `auto` has chosen, and why.
    pub fn explain(&self, memory: &Memory) -> Option<String> {
        const CURE: &str = "so set `rtol` for an accurate run";
        let reason = match (self.rate_of_stiff_network(), memory.stiff_since()) {
            _ if !matches!(self.settings.integrator, Method::Auto) => return None,
            _ if fastest_bath(self.model).is_some() => {
                "a bath needs fixed steps; it is of order 2, and divides them where the forces need it".into()
            }
            (None, _) if self.has_close_pairs() => format!(
                "many bodies act on each other within a cutoff; it is of order 2 and keeps the energy to about 1%, {CURE}"
            ),
            (Some(rate), ..) if rate * self.settings.dt <= MIN_NETWORK_STIFFNESS => {
                format!("a soft thing of many parts may hit something; it is of order 2 and keeps the energy to about 1%, {CURE}")
            }
            (Some(rate), ..) => format!(
                "the {} are many and stiff ({} rad/s); it is of order 2 and keeps the energy to about 1%, {CURE}",
                if self.model.elastic_links() > 2 * self.model.springs.len() { "elements" } else { "springs" },
                text::rounded(rate, 2)
            ),
            _ if self.has_tree() => {
                "a tree's forces jump, which slows an adaptive method; it is of order 2, and close encounters get steps of their own".into()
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
