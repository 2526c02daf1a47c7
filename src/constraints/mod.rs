//! Joints and contact as rows of one Jacobian, each with a law for its multiplier, and the solvers for them.

mod active_set;
mod bodies;
mod conflict;
mod contact;
mod coordinates;
mod equalities;
mod following;
mod hits;
mod impact;
pub(crate) mod joints;
mod linkage;
mod mass;
mod penalty;
mod position_correction;
mod projection;
mod reactions;
mod record;
mod rod_tree;
mod rows;
mod stretch;
mod stretch_relaxation;
mod substeps;
mod system;
#[cfg(test)]
pub(crate) mod tests;
mod trees;
mod warm_start;

use crate::collision::{Colliders, NeighbourList, Surfaces, has_loops};
use crate::forces::{Forces, SpringRates};
use crate::model::{Context, End, JointData, JointForm, Model, Settings};
use crate::thresholds::MIN_ROD_TREE_MASS_RATIO;
pub(crate) use active_set::{ActiveSet, RowState, closing_time};
pub(crate) use bodies::{Bodies, displace, halves, rate_index, rate_indices, read_rate, six, write_rate};
pub(crate) use conflict::MAX_VIOLATION;
pub(crate) use conflict::crushed;
use equalities::EqualitySolver;
pub(crate) use equalities::active_rows;
pub use hits::Hit;
pub(crate) use impact::{ImpactWindow, Impulses, rebound_share};
pub(crate) use joints::JointType;
pub(crate) use linkage::Linkage;
pub(crate) use penalty::{Loading, PenaltyContact};
pub(crate) use position_correction::Correction;
pub(crate) use projection::{CLOSE, LOOSE};
pub use reactions::Contact;
pub(crate) use reactions::Reactions;
pub(crate) use record::{ImpactRecord, ImpulseSolve, TimeStepRecord};
use rod_tree::RodTree;
pub(crate) use rows::{Owner, Row, RowKind, normal_row, slip};
use stretch::StretchLimits;
use substeps::SubstepContacts;
pub(crate) use substeps::{Outcome, SurfaceForce, SurfaceHistory, Trial};
pub(crate) use system::{ConstraintSystem, ROUGH};
pub(crate) use trees::{Combination, Configuration, JointTrees, TreeLoads};
pub(crate) use warm_start::ContactForce;

/// A model's joints and colliders, laid out for evaluation.
#[derive(Default)]
pub(crate) struct Constraints {
    pub colliders: Colliders,
    pub surfaces: Surfaces,
    pub neighbours: NeighbourList,
    limits: StretchLimits,
    /// Whether the model has joints, ropes of `max_stretch`, or anything that may collide.
    pub is_active: bool,
    /// Whether the active set can change.
    pub may_switch: bool,
    pub may_break: bool,
    /// The model in joint coordinates, if some joint [`JointData::is_of_machine`].
    pub trees: Option<Box<JointTrees>>,
    has_couplings: bool,
    has_joint_limits: bool,
    has_joint_loops: bool,
    rod_tree: Option<RodTree>,
    /// The springs' fastest rate.
    pub stiffness: f64,
    /// See [`Model::finest_length`].
    pub finest_length: f64,
    pub equalities: EqualitySolver,
    substep_contacts: Option<Box<SubstepContacts>>,
    /// Buffers, which keep their room between evaluations.
    system: ConstraintSystem,
    multipliers: Vec<f64>,
}

/// Whether there may be any, apart from the ropes of `max_stretch` and the faces of surfaces.
pub(crate) fn has_joints_or_contact(model: &Model, settings: &Settings) -> bool {
    model.joints.len() + model.planes.len() + model.spins > 0 || settings.particle_collisions
}

/// The least of I / m r², where a body's joint is r from its centre. A point mass on a hinge turns as easily as a light
/// body moves.
fn least_gyration(model: &Model, inverse_masses: &[f64]) -> f64 {
    let ratio = |end: &End| {
        let (End::Offset(_, arm), Some(row)) = (end, model.row_of(end)) else { return None };
        Some(
            model.bodies.items()[row].rigid()?.inertia.moments.min() * inverse_masses[row]
                / arm.norm_squared(),
        )
        .filter(|&it| it > 0.0)
    };
    model.whole_joints().flat_map(|it| &it.1.ends).filter_map(ratio).fold(1.0, f64::min)
}

impl Constraints {
    pub fn lay_out(&mut self, cx: &Context, inverse_masses: &[f64]) {
        (self.may_switch, self.trees, self.rod_tree) = (false, None, None);
        self.limits = StretchLimits::new(cx, inverse_masses);
        (self.surfaces, self.substep_contacts) = (Surfaces::new(cx, inverse_masses), None);
        self.is_active = has_joints_or_contact(cx, cx.settings)
            || !self.limits.ropes.is_empty()
            || self.surfaces.is_active();
        if !self.is_active {
            return;
        }
        let joints = || cx.whole_joints().map(|(_, joint)| joint);
        self.colliders.update(cx, inverse_masses);
        self.neighbours = NeighbourList::default();
        self.finest_length = cx.finest_length();
        self.may_break = joints().any(|joint| joint.options.break_force.is_some());
        self.trees = joints()
            .any(JointData::is_of_machine)
            .then(|| JointTrees::new(cx, inverse_masses))
            .flatten()
            .map(Box::new);
        self.has_couplings = joints().any(|joint| joint.kind.form == JointForm::Coupling);
        self.has_joint_limits = joints().any(JointData::may_switch) || !self.limits.ropes.is_empty();
        self.may_switch = self.colliders.may_meet() || self.may_break || self.has_joint_limits;
        self.has_joint_loops = has_loops(cx, inverse_masses, self.limits.links(cx));
        let free = inverse_masses.iter().filter(|&&inverse| inverse > 0.0);
        let (least, most) =
            free.fold((f64::INFINITY, 0.0f64), |(least, most), &it| (least.min(it), most.max(it)));
        self.equalities.mass_ratio = (least / most).min(1.0).min(1e4 * least_gyration(cx, inverse_masses));
        let is_plain = !self.may_switch
            && !self.has_joint_loops
            && cx.spins == 0
            && self.equalities.mass_ratio > MIN_ROD_TREE_MASS_RATIO;
        self.rod_tree = is_plain.then(|| RodTree::new(cx, inverse_masses)).flatten();
        let may_touch = self.may_switch || self.surfaces.is_active();
        self.stiffness = may_touch.then(|| SpringRates::of(cx)).flatten().map_or(0.0, |rates| rates.max_rate);
    }

    /// The active set of the rows that hold whatever the force.
    pub fn bilateral(&self) -> ActiveSet {
        ActiveSet { has_loops: self.has_joint_loops, ..ActiveSet::default() }
    }

    /// The places of the springs whose `max_stretch` is a row.
    pub fn ropes(&self) -> &[usize] {
        &self.limits.ropes
    }

    /// Whether some limits on stretch act after each `dt`.
    pub fn relaxes_stretch(&self) -> bool {
        !self.limits.relaxed.is_empty()
    }
}

/// Assembles and solves the constraints of one model, at any compact state.
///
/// For other options, make another from [`Self::reborrow`]; they are never changed in place.
pub(crate) struct ConstraintSolver<'a> {
    pub cx: &'a Context<'a>,
    pub forces: &'a mut Forces,
    pub constraints: &'a mut Constraints,
    /// Whether the integrator can shorten its steps.
    pub is_adaptive: bool,
    /// Whether joints may overshoot their smooth range, to be taken back between steps.
    pub may_overshoot: bool,
    /// Contacts that act as forces.
    pub penalties: &'a [PenaltyContact],
    /// By body, or empty: whether its contacts and limits are left to the integrator's sub-steps.
    pub substepped: &'a [bool],
}

impl<'a> ConstraintSolver<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        forces: &'a mut Forces,
        constraints: &'a mut Constraints,
        is_adaptive: bool,
    ) -> Self {
        Self { cx, forces, constraints, is_adaptive, may_overshoot: false, penalties: &[], substepped: &[] }
    }

    #[inline]
    pub fn reborrow(&mut self) -> ConstraintSolver<'_> {
        ConstraintSolver { forces: self.forces, constraints: self.constraints, ..*self }
    }

    /// Whether any row may be active.
    #[inline]
    pub fn is_bound(&self, active: &ActiveSet) -> bool {
        self.cx.joints.len() + active.contacts.len() + self.constraints.limits.ropes.len() > 0
    }

    /// Whether the accelerations follow from the time and the positions alone, while no row is active.
    #[inline]
    pub fn ignores_velocity(&self) -> bool {
        !self.forces.reads_velocity
            && self.forces.free_spins().next().is_none()
            && !self.cx.settings.track_work
            && self.cx.variables.len() == 0
    }

    /// Lends the buffer for a constraint system.
    pub fn with_system<T>(&mut self, work: impl FnOnce(&mut Self, &mut ConstraintSystem) -> T) -> T {
        let mut system = std::mem::take(&mut self.constraints.system);
        let result = work(self, &mut system);
        self.constraints.system = system;
        result
    }
}
