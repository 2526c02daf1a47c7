//! Joints and contact, under any integrator.
//!
//! A step follows one *mode*: the rows that hold, stick or slide. It is cut short where that mode
//! ends, and the impact there is resolved before the next. Where that happens too often, steps of
//! `dt` resolve all contacts *together*.

mod beads;
mod bodies;
mod clusters;
mod colliders;
mod conflict;
mod cushion;
mod effects;
mod following;
mod gauges;
mod impact;
mod joints;
mod lookahead;
mod mending;
mod mode;
mod presses;
mod readings;
mod record;
mod relaxation;
mod rod_tree;
mod rows;
mod scan;
mod settling;
mod shake;
mod slopes;
mod smooth;
mod stretch;
mod survey;
mod together;

use std::sync::Arc;

pub(super) use presses::Press;
pub use readings::Contact;
pub(super) use record::{Ending, Phase, Record};

use super::diagnosis::Network;
use super::dynamics::Dynamics;
use super::{Coupling, JointKind, World};
use crate::error::{ErrorKind, Result};
use crate::numerics::{Accuracy, Equalities};
use crate::ode::{Cost, Driver, Memory, Span};
use colliders::Colliders;
use cushion::Cushion;
use mending::Mending;
use mode::Mode;
use rod_tree::RodTree;
use scan::Scan;
use stretch::Limits;
use survey::Survey;

/// How closely a step that resolves contacts together does so.
const TOGETHER: Mending = Mending {
    goal: 1e4,
    most_rounds: 3,
    keeps_momentum: true,
    accuracy: Accuracy { motion: 1e-6, friction: 1e-3, patience: 2 },
};

/// Has the driver attempt a step from a state, with a memory.
pub(super) type Advance<'a> = dyn Fn(&mut Dynamics, &mut Driver, Span, &[f64], &Memory) -> Result<Cost> + 'a;

/// A model's joints and colliders, laid out for evaluation.
#[derive(Default)]
pub(super) struct Restraint {
    colliders: Colliders,
    limits: Limits,
    /// Whether the world has joints, ropes of `max_stretch`, or anything that may collide.
    pub is_active: bool,
    /// Whether a mode can end.
    pub is_watched: bool,
    may_break: bool,
    has_joint_loops: bool,
    rod_tree: Option<RodTree>,
    /// The least mass over the greatest.
    mass_ratio: f64,
    /// The springs' fastest rate.
    stiffness: f64,
    /// That of the step that the driver holds.
    mode: Arc<Mode>,
    /// While this is set, a state is not put on the mode's rows.
    pub is_glancing: bool,
    /// While this is set, stretch is not relaxed, which is no part of the path within a step.
    is_scanning: bool,
    /// While this is set, beads may overshoot the corners of their wires.
    passes_corners: bool,
    pub cushions: Vec<Cushion>,
    /// With the version of the world that they belong to.
    pub loads: Option<(u64, Arc<readings::Readings>)>,
    /// For the rates, and for the positions.
    systems: [Equalities; 2],
    survey: Survey,
    wanted: Vec<f64>,
    forces: Vec<f64>,
}

impl Restraint {
    /// See [`System::roughness`](crate::ode::System::roughness). What cushions leave is taken back.
    pub fn roughness(&self) -> [f64; 2] {
        [if self.cushions.is_empty() { 0.0 } else { 5e-3 }, 1e-11 * self.mode.pressure]
    }

    /// Whether some limits on stretch act after each `dt`.
    pub fn relaxes_stretch(&self) -> bool {
        !self.limits.relaxed.is_empty()
    }

    pub fn lay_out(&mut self, world: &World, inverse_masses: &[f64]) {
        (self.mode, self.loads, self.is_watched, self.rod_tree) = (Arc::default(), None, false, None);
        self.limits = Limits::new(world, inverse_masses);
        self.is_active = world.has_joints_or_contact() || !self.limits.ropes.is_empty();
        if !self.is_active {
            return;
        }
        let joints = || world.model().whole_joints().map(|(_, joint)| joint);
        let has_bounds = |Coupling { kind, fitting, .. }: &Coupling| {
            let is_weak = fitting.motor.is_some_and(|motor| motor.max_force.is_finite());
            let has_ends = fitting.run.is_some_and(|run| run.iter().any(|end| end.is_finite()));
            matches!(kind, JointKind::Rope | JointKind::Inequality)
                || has_ends
                || fitting.limits.is_some()
                || is_weak
        };
        self.colliders = Colliders::new(world, inverse_masses);
        self.may_break = joints().any(|joint| joint.fitting.break_force.is_some());
        self.is_watched = self.colliders.may_meet()
            || self.may_break
            || joints().any(has_bounds)
            || !self.limits.ropes.is_empty();
        self.has_joint_loops = clusters::has_loops(world, inverse_masses, self.limits.links(world));
        self.mode = Arc::new(Mode::of_locks(self.has_joint_loops));
        let free = inverse_masses.iter().filter(|&&inverse| inverse > 0.0);
        let (least, most) =
            free.fold((f64::INFINITY, 0.0f64), |(least, most), &it| (least.min(it), most.max(it)));
        self.mass_ratio = (least / most).min(1.0);
        let is_plain =
            !self.is_watched && !self.has_joint_loops && world.model().spins == 0 && self.mass_ratio > 1e-4;
        self.rod_tree = is_plain.then(|| RodTree::new(world, inverse_masses)).flatten();
        self.stiffness =
            self.is_watched.then(|| Network::of(world)).flatten().map_or(0.0, |network| network.most_rate);
    }
}

impl World {
    /// See [`Restraint::is_active`].
    pub(super) fn is_restrained(&self) -> bool {
        self.has_joints_or_contact()
            || (self.model().springs.len() > 0
                && self.with_workspace(|workspace| workspace.restraint.is_active))
    }

    fn has_joints_or_contact(&self) -> bool {
        let model = self.model();
        model.joints.len() + model.planes.len() + model.spins > 0 || self.settings().particle_collisions
    }
}

impl Dynamics<'_> {
    /// Whether the mode may hold any row.
    pub(super) fn is_bound(&self) -> bool {
        let Restraint { mode, limits, .. } = &self.workspace.restraint;
        self.world.model().joints.len() + mode.sites.len() + limits.ropes.len() > 0
    }

    /// Has the driver hold a step from `y`, and says how that ends.
    pub(super) fn watched_step(
        &mut self,
        driver: &mut Driver,
        bounds: Span,
        y: &[f64],
        advance: &Advance,
    ) -> Result<(Cost, Ending)> {
        const MANY_SPRINGS: usize = 100;
        let is_implicit = driver.method().info().is_some_and(|info| info.implicit && !info.adaptive);
        let is_network = is_implicit && self.world.model().springs.len() >= MANY_SPRINGS;
        if !is_network && !self.world.content.contact.is_together(bounds.start) {
            match self.step_in_mode(driver, bounds, y, advance) {
                Ok(Some(done)) => return Ok(done),
                Err(error)
                    if error.kind() != ErrorKind::Diverged
                        || self.workspace.restraint.mode.forces.is_empty() =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
        self.workspace.restraint.passes_corners = true;
        let stepped = self.step_together(driver, bounds, y, advance);
        self.workspace.restraint.passes_corners = false;
        let (cost, mut outcome) = stepped?;
        outcome.is_crowded |= is_network;
        Ok((cost, Ending { together: Some(outcome), ..Ending::default() }))
    }

    /// `None` if the state has no mode that can be followed.
    fn step_in_mode(
        &mut self,
        driver: &mut Driver,
        mut bounds: Span,
        y: &[f64],
        advance: &Advance,
    ) -> Result<Option<(Cost, Ending)>> {
        const MOST_TRIES: usize = 4;
        let (world, mut survey) = (self.world, self.survey(bounds.start, y, 0.0, true)?);
        if survey.is_crowded()
            || !self.classify(bounds.start, y, &mut survey, 0.0)?.is_usable(&self.workspace.restraint.mode)
        {
            return Ok(None);
        }
        // The integrator sees no error in what is prescribed, nor in a force on a body that is held.
        if driver.method().is_adaptive() && self.workspace.forces.has_closures() {
            bounds.end = bounds.end.min(bounds.start + 4.0 * world.settings().dt);
        }
        let (brief, mut cost) =
            (survey.instant(self.workspace.restraint.mode.pressure, world.settings().dt), Cost::default());
        for tries in 1.. {
            driver.forget();
            cost += advance(self, driver, bounds, y, &world.content.memory)?;
            let cut = Scan::new(self, driver, y).first_event()?;
            let is_stalled = cut.unwrap_or(driver.span().end) - bounds.start < 0.1 * brief
                && (cut.is_some() || driver.span().end < bounds.end);
            // The dense output of a step that is too long for its mode may set off the wrong way.
            let h = (driver.span().end - bounds.start) / 8.0;
            if !is_stalled || tries == MOST_TRIES || h < brief || driver.method().is_adaptive() {
                let cost = Cost { steps: 1, rejected: cost.rejected + cost.steps - 1, ..cost };
                return Ok(Some((
                    cost,
                    Ending {
                        cut,
                        cost: self.cost_of_step(
                            &survey,
                            cut.is_some(),
                            driver.span().end - bounds.start,
                            is_stalled,
                        ),
                        together: None,
                    },
                )));
            }
            bounds = Span { start: bounds.start, end: bounds.start + h, h };
        }
        unreachable!("the last try returns")
    }
}
