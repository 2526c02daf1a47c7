//! The seam for a type of joint. `hinge.rs` is a short one, and `docs/architecture.md` has the recipe.

pub(crate) mod ball;
pub(crate) mod bead;
mod check;
pub(crate) mod closure;
pub(crate) mod coupling;
pub(crate) mod distance;
mod drive;
#[cfg(test)]
pub(crate) mod example;
mod frames;
pub(crate) mod hinge;
pub(crate) mod series;
pub(crate) mod slider;
#[cfg(test)]
mod tests;
pub(crate) mod weld;

use std::fmt;

use super::{Bodies, Owner, Row, RowKind};
use crate::collision::RELATIVE_TOLERANCE;
use crate::error::{Error, Result};
use crate::forces::Forces;
use crate::geometry::Vec3;
use crate::model::{JointData, JointForm, JointKind, JointOptions, Stage};
use crate::text;

/// Every type of joint. State files find them here by name.
static TYPES: &[&JointType] = &[
    &distance::ROD,
    &distance::ROPE,
    &hinge::HINGE,
    &slider::SLIDER,
    &ball::BALL_JOINT,
    &weld::WELD,
    &bead::BEAD,
    &closure::CONSTRAINT,
    &closure::INEQUALITY,
    &series::SERIAL_HINGE,
    &series::SERIAL_SLIDER,
    &coupling::GEAR,
    &coupling::TENDON,
    &coupling::ACTUATOR,
    #[cfg(test)]
    &example::PLANAR,
];

pub(crate) struct JointType {
    pub kind: JointKind,
    pub add_rows: AddRows,
    /// Whether it has a unilateral row without `limits`, so that steps must watch for impacts.
    pub is_unilateral: bool,
    /// Checks the `limits` of a type that has them although it has no coordinate.
    pub own_limits: Option<fn([f64; 2]) -> Result<()>>,
    /// For [`JointForm::Frames`]: its axis where none is given, from the arm between its point and its body.
    pub default_axis: fn(Vec3) -> Vec3,
    /// For the same: whether the body on this side, 0 or 1, must be rigid even if the point is at its centre.
    pub needs_rigid: fn(&JointOptions, usize) -> bool,
    /// Takes it from one smooth range to the next, between steps.
    pub next_jump: Option<NextJump>,
}

type AddRows = fn(&mut JointRows, &JointData) -> Result<()>;

/// It gets whether an edit may have moved the body, and a way to find the body's acceleration without the joint.
type NextJump = fn(&JointData, &Stage, bool, &dyn Fn() -> Result<Vec3>) -> Result<Option<Jump>>;

/// Where a joint and its first body are to go on from.
pub(crate) struct Jump {
    pub smooth_range: [f64; 2],
    pub coordinate: f64,
    pub pos: Vec3,
    pub vel: Vec3,
}

impl JointType {
    pub const fn new(kind: JointKind, add_rows: AddRows) -> Self {
        Self {
            kind,
            add_rows,
            is_unilateral: false,
            own_limits: None,
            default_axis: |_| Vec3::x(),
            needs_rigid: |_, _| false,
            next_jump: None,
        }
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = TYPES.iter().copied().find(|it| it.kind.name == name);
        found.ok_or_else(|| text::unknown("joint", name, TYPES.iter().map(|it| it.kind.name)))
    }

    /// Or else only by a model file.
    fn is_made_by_call(&self) -> bool {
        self.kind.coordinate.is_none() || !matches!(self.kind.form, JointForm::Series | JointForm::Coupling)
    }

    /// Whether it has this option or property.
    fn has(&self, part: &str) -> bool {
        let JointKind { form, coordinate, .. } = &self.kind;
        match part {
            "length" | "tension" => *form == JointForm::Distance,
            "a" => !matches!(form, JointForm::Closure | JointForm::Coupling),
            "break_force" => matches!(form, JointForm::Distance | JointForm::Frames | JointForm::Curve),
            "b" => matches!(form, JointForm::Distance | JointForm::Frames | JointForm::Series),
            "limits" => coordinate.is_some() || self.own_limits.is_some(),
            "control" => std::ptr::eq(self, &coupling::ACTUATOR),
            "servo" | "target" if self.has("control") => false,
            "servo" | "target" | "damping" | "armature" => {
                coordinate.is_some() || std::ptr::eq(self, &ball::BALL_JOINT)
            }
            "motor" | "effort" | "speed" | "friction" | "spring" => coordinate.is_some(),
            _ => coordinate.as_ref().is_some_and(|coordinate| coordinate.name == part),
        }
    }
}

impl fmt::Debug for JointType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.name)
    }
}

impl JointData {
    #[inline]
    pub fn is(&self, wanted: &JointType) -> bool {
        std::ptr::eq(self.kind, &wanted.kind)
    }

    #[inline]
    pub fn joint_type(&self) -> &'static JointType {
        TYPES.iter().find(|it| self.is(it)).expect("a joint is made by a registered type")
    }

    /// Refuses an option or a property that its type lacks.
    pub fn require(&self, part: &str) -> Result<()> {
        if self.joint_type().has(part) {
            return Ok(());
        }
        if self.kind.form == JointForm::Series && part == "break_force" {
            return Err(Error::invalid("a joint in series with others has no `break_force`")
                .with_help("put a link with a mass between them"));
        }
        let names: Vec<String> = TYPES
            .iter()
            .filter(|it| it.has(part) && (it.is_made_by_call() || part == "control"))
            .map(|it| format!("`{}`", it.kind.name))
            .collect();
        Err(Error::invalid(format!("this `{}` has no `{part}`", self.kind.label()))
            .with_help(format!("that belongs to: {}", names.join(", "))))
    }

    /// Whether some row of it may become active or inactive.
    pub fn may_switch(&self) -> bool {
        let JointOptions { limits, motor, friction, smooth_range, .. } = &self.options;
        self.joint_type().is_unilateral
            || limits.is_some()
            || *friction > 0.0
            || motor.is_some_and(|motor| motor.max_force.is_finite())
            || smooth_range.is_some_and(|range| range.iter().any(|end| end.is_finite()))
    }
}

/// What a joint makes its rows from, and where they go.
pub(crate) struct JointRows<'a> {
    pub stage: &'a Stage<'a>,
    pub forces: &'a mut Forces,
    pub bodies: &'a Bodies,
    /// See [`ConstraintSolver`](super::ConstraintSolver).
    pub may_overshoot: bool,
    pub owner: Owner,
    pub rows: &'a mut Vec<Row>,
    /// By joint, or empty: the row of its coordinate, once it has been added.
    pub coordinates: Vec<Option<Row>>,
    /// By joint, or empty: whether its limits and all that drives it are left out.
    pub passive: &'a [bool],
}

/// A limit does not bounce.
pub(crate) const LIMIT: RowKind = RowKind::Unilateral { restitution: 0.0 };

impl<'a> JointRows<'a> {
    pub fn new(
        stage: &'a Stage<'a>,
        forces: &'a mut Forces,
        bodies: &'a Bodies,
        may_overshoot: bool,
        rows: &'a mut Vec<Row>,
    ) -> Self {
        Self {
            stage,
            forces,
            bodies,
            may_overshoot,
            owner: Owner::Joint(0),
            rows,
            coordinates: Vec::new(),
            passive: &[],
        }
    }

    /// Couplings need the `coordinates` to be kept.
    pub fn add_joints(&mut self, keeps_coordinates: bool) -> Result<()> {
        self.coordinates.resize(if keeps_coordinates { self.stage.cx.joints.len() } else { 0 }, None);
        (0..self.stage.cx.joints.len()).try_for_each(|place| self.add_joint(place))
    }

    #[inline]
    pub fn add_joint(&mut self, place: usize) -> Result<()> {
        let joint = &self.stage.cx.model.joints.items()[place];
        if joint.options.is_broken {
            return Ok(());
        }
        self.owner = Owner::Joint(place);
        (joint.joint_type().add_rows)(self, joint).map_err(|error| error.at(joint.origin.clone()))
    }
}

/// That of a joint of this size, at this point.
#[inline(always)]
pub(crate) fn tolerance(size: f64, at: Vec3) -> f64 {
    RELATIVE_TOLERANCE * size + 1e-12 * (at.x.abs() + at.y.abs() + at.z.abs())
}
