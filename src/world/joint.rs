//! Rods, ropes, joints and the user's constraints: adding them, and changing them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::value::{direction, finite_vector};
use super::{
    Anchor, BodyId, End, Function, JointId, Mat3, Role, Stage, Vec3, World, finite, non_negative, positive,
};
use crate::error::{Error, Result};
use crate::geometry::across;
use crate::source::Location;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum JointKind {
    Rod,
    Rope,
    BallJoint,
    Hinge,
    Slider,
    Weld,
    Constraint,
    Inequality,
    Bead,
}

use JointKind::*;

impl JointKind {
    /// The name of the call that makes it.
    pub fn name(self) -> &'static str {
        match self {
            Rod => "rod",
            Rope => "rope",
            BallJoint => "ball_joint",
            Hinge => "hinge",
            Slider => "slider",
            Weld => "weld",
            Constraint => "constraint",
            Inequality => "inequality",
            Bead => "bead",
        }
    }

    pub(super) fn has_closure(self) -> bool {
        matches!(self, Constraint | Inequality)
    }

    /// Whether the state has a slot for its coordinate, which its bodies' poses leave open.
    pub(super) fn is_wound(self) -> bool {
        matches!(self, Hinge | Bead)
    }

    /// Refuses a part that only these kinds have.
    pub fn require(self, part: &str, kinds: &[Self]) -> Result<()> {
        if kinds.contains(&self) {
            return Ok(());
        }
        let names: Vec<String> = kinds.iter().map(|kind| format!("`{}`", kind.name())).collect();
        Err(Error::invalid(format!("this `{}` has no `{part}`", self.name()))
            .with_help(format!("that belongs to: {}", names.join(", "))))
    }
}

/// All of a joint that is plain numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Fitting {
    pub length: Option<f64>,
    /// For each end, three directions in its own axes that were alike as placed. The first is the axis.
    pub axes: Option<[[[f64; 3]; 3]; 2]>,
    pub limits: Option<[f64; 2]>,
    pub motor: Option<Motor>,
    pub effort: f64,
    pub break_force: Option<f64>,
    pub is_broken: bool,
    /// How many numbers its closure gives.
    pub conditions: Option<usize>,
    /// The distances along a bead's wire between which it is now, with no corner.
    pub run: Option<[f64; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Motor {
    pub speed: f64,
    pub max_force: f64,
}

impl From<(f64, f64)> for Motor {
    fn from((speed, max_force): (f64, f64)) -> Self {
        Self { speed, max_force }
    }
}

/// A joint in a world.
#[derive(Clone)]
pub(crate) struct Coupling {
    pub kind: JointKind,
    /// Two, or a closure's targets. A bead's second is the start of its wire.
    pub ends: Vec<End>,
    pub fitting: Fitting,
    /// Its closure, or its wire.
    pub function: Option<Arc<dyn Function>>,
    /// A hinge's or a bead's place among the slots that count turns.
    pub winding: usize,
    pub origin: Option<Location>,
}

impl Coupling {
    pub fn new(kind: JointKind, ends: Vec<End>, fitting: Fitting, origin: Option<Location>) -> Self {
        Self { kind, ends, fitting, function: None, winding: 0, origin }
    }

    fn tether(kind: JointKind, ends: [Anchor; 2], length: Option<f64>) -> Self {
        Self::new(kind, ends.map(|anchor| anchor.0).into(), Fitting { length, ..Fitting::default() }, None)
    }

    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.ends.iter().filter_map(End::body)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Arc<dyn Function>, Role)> {
        let paths = self.ends.iter().filter_map(|end| Some((end.path()?, Role::Path)));
        let closure = self.function.iter().filter(|_| self.kind.has_closure());
        paths.chain(closure.map(|function| (function, Role::Constraint)))
    }

    fn check(&self) -> Result<()> {
        let (Self { kind, fitting, .. }, name) = (self, self.kind.name());
        let is_orthonormal = |axes: &[[f64; 3]; 3]| Mat3::from(*axes).is_special_orthogonal(1e-9);
        let is_whole = match (kind, &self.ends[..]) {
            (Constraint | Inequality, [_, ..]) => {
                fitting.conditions.is_some_and(|count| (1..=10_000).contains(&count))
            }
            (Bead, [first, _]) => {
                let has_wire = self.function.as_ref().is_some_and(|it| it.curve().is_some());
                has_wire
                    && matches!(first, End::Body(_))
                    && fitting.run.is_some_and(|[low, high]| low <= high)
            }
            (Rod | Rope, [_, _]) => fitting.length.is_some(),
            (_, [first, _]) => {
                first.body().is_some() && fitting.axes.is_some_and(|both| both.iter().all(is_orthonormal))
            }
            _ => false,
        };
        if !is_whole {
            return Err(Error::invalid(format!(
                "this `{name}` lacks its ends, its axes, its length or its conditions"
            )));
        }
        if !kind.has_closure() {
            End::check_pair(name, &self.ends)?;
        }
        fitting.check(*kind)
    }
}

impl Fitting {
    fn check(&self, kind: JointKind) -> Result<()> {
        if let Some(length) = self.length {
            kind.require("length", &[Rod, Rope])?;
            positive("length", length)
                .map_err(|error| error.with_help("to hold two points together, use a `ball_joint`"))?;
        }
        if let Some([low, high]) = self.limits {
            kind.require("limits", &[Hinge, Slider, BallJoint, Bead])?;
            if !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY) {
                let [low, high] = [low, high].map(text::exact);
                return Err(Error::invalid(format!(
                    "`limits` must be [low, high] with low ≤ high, not [{low}, {high}]"
                )));
            }
            if kind == BallJoint && (low > 0.0 || high <= 0.0) {
                return Err(Error::invalid("the `limits` of a ball_joint bound the swing of its axis")
                    .with_help("write [0, angle], with an angle above 0"));
            }
        }
        if let Some(Motor { speed, max_force }) = self.motor {
            kind.require("motor", &[Hinge, Slider, Bead])?;
            finite("speed", speed)?;
            (max_force != f64::INFINITY).then(|| non_negative("max_force", max_force)).transpose()?;
        }
        (finite("effort", self.effort)? != 0.0)
            .then(|| kind.require("effort", &[Hinge, Slider, Bead]))
            .transpose()?;
        self.break_force
            .filter(|&it| it != f64::INFINITY)
            .map(|force| positive("break_force", force))
            .transpose()
            .map(drop)
    }
}

/// A joint, to add with [`World::add_joint`]. Its point and axis are in world axes, as the bodies are placed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Joint {
    pub(crate) kind: JointKind,
    pub(crate) point: Option<Vec3>,
    pub(crate) axis: Option<Vec3>,
    pub(crate) fitting: Fitting,
    pub(crate) origin: Option<Location>,
}

impl Joint {
    fn new(kind: JointKind, point: Option<Vec3>, axis: Option<Vec3>) -> Self {
        Self { kind, point, axis, fitting: Fitting::default(), origin: None }
    }

    /// Lets the bodies turn about a point.
    pub fn ball(point: impl Into<Vec3>) -> Self {
        Self::new(BallJoint, Some(point.into()), None)
    }

    /// Lets them turn about a line.
    pub fn hinge(point: impl Into<Vec3>, axis: impl Into<Vec3>) -> Self {
        Self::new(Hinge, Some(point.into()), Some(axis.into()))
    }

    /// Lets them slide along a direction.
    pub fn slider(axis: impl Into<Vec3>) -> Self {
        Self::new(Slider, None, Some(axis.into()))
    }

    /// Holds them together.
    pub fn weld() -> Self {
        Self::new(Weld, None, None)
    }

    /// Bounds a hinge's angle or a slider's offset.
    pub fn limits(mut self, low: f64, high: f64) -> Self {
        self.fitting.limits = Some([low, high]);
        self
    }

    /// Drives a hinge or a slider at a speed, with at most this torque or force, which may be infinite.
    pub fn motor(mut self, speed: f64, max_force: f64) -> Self {
        self.fitting.motor = Some(Motor { speed, max_force });
        self
    }

    /// Lets go for good once the force is greater.
    pub fn break_force(mut self, force: f64) -> Self {
        self.fitting.break_force = Some(force);
        self
    }
}

impl World {
    /// Keeps two anchors at a distance: `length`, or else the one that they have now.
    pub fn add_rod(
        &mut self,
        a: impl Into<Anchor>,
        b: impl Into<Anchor>,
        length: Option<f64>,
    ) -> Result<JointId> {
        self.add_tether(Coupling::tether(Rod, [a.into(), b.into()], length))
    }

    /// Keeps two anchors within a distance: `length`, or else the one that they have now.
    pub fn add_rope(
        &mut self,
        a: impl Into<Anchor>,
        b: impl Into<Anchor>,
        length: Option<f64>,
    ) -> Result<JointId> {
        self.add_tether(Coupling::tether(Rope, [a.into(), b.into()], length))
    }

    pub(crate) fn add_tether(&mut self, mut tether: Coupling) -> Result<JointId> {
        End::check_pair(tether.kind.name(), &tether.ends)?;
        let distance = (self.end_position(&tether.ends[1])? - self.end_position(&tether.ends[0])?).norm();
        tether.fitting.length.get_or_insert(distance);
        self.add_coupling(tether, 0.0)
    }

    /// Joins `a` to `b`, or without `b` to the world.
    pub fn add_joint(&mut self, a: BodyId, b: Option<BodyId>, joint: Joint) -> Result<JointId> {
        let Joint { kind, point, axis, mut fitting, origin } = joint;
        let is_particle = |&id: &BodyId| self.properties(id).is_ok_and(|body| body.rigid().is_none());
        let center = self.position(b.filter(is_particle).unwrap_or(a))?;
        let point = finite_vector("point", point.unwrap_or(center))?;
        let usual = match kind {
            Hinge => Vec3::z(),
            BallJoint => (center - point).try_normalize(0.0).unwrap_or(Vec3::x()),
            _ => Vec3::x(),
        };
        let axis = direction("axis", axis.unwrap_or(usual))?;
        let axes = [axis, across(axis)[0], across(axis)[1]];
        let place = |body: Option<BodyId>| -> Result<(End, [[f64; 3]; 3])> {
            let Some(id) = body else { return Ok((End::Point(point), axes.map(Into::into))) };
            let (back, arm) = (self.rotation(id)?.inverse(), point - self.position(id)?);
            let is_held_from_turning = kind == Hinge
                || (kind == Slider && id != a)
                || (kind == BallJoint && fitting.limits.is_some());
            if !self.properties(id)?.fixed && (is_held_from_turning || arm.norm() > 1e-12 * point.norm()) {
                let error = self.rigid(id, &format!("takes this `{}`", kind.name())).map(drop);
                error.map_err(|error| error.with_help("make it with `body`, or join it with a `rod`"))?;
            }
            Ok((End::Offset(id, back * arm), axes.map(|axis| (back * axis).into())))
        };
        let (first, second) = (place(Some(a))?, place(b)?);
        fitting.axes = Some([first.1, second.1]);
        self.add_coupling(Coupling::new(kind, vec![first.0, second.0], fitting, origin), 0.0)
    }

    /// Its function has the targets bound already.
    pub(crate) fn add_closure_joint(&mut self, mut constraint: Coupling) -> Result<JointId> {
        constraint.bodies().try_for_each(|id| self.body_row(id).map(drop))?;
        if let Some(function) = &constraint.function {
            let values = function.call_for_numbers(&Stage::now(self))?;
            if values.is_empty() || !crate::numerics::is_finite(&values) {
                let message = format!("this {} must give one finite number or more", constraint.kind.name());
                return Err(Error::invalid(message).at(function.location()));
            }
            constraint.fitting.conditions = Some(values.len());
        }
        self.add_coupling(constraint, 0.0)
    }

    pub(super) fn add_coupling(&mut self, coupling: Coupling, coordinate: f64) -> Result<JointId> {
        coupling.check()?;
        let id = self.next_id();
        self.insert_coupling(id, coupling, coordinate).map(|()| id)
    }

    pub(super) fn insert_coupling(
        &mut self,
        id: JointId,
        mut coupling: Coupling,
        coordinate: f64,
    ) -> Result<()> {
        coupling.check()?;
        if coupling.kind.is_wound() {
            coupling.winding = self.model().windings;
            let at = self.model().first_winding() + coupling.winding;
            self.content.motion.insert_slots(
                at,
                &[finite(if coupling.kind == Hinge { "angle" } else { "offset" }, coordinate)?],
            );
            self.edit_model().windings += 1;
        }
        self.disturb();
        self.edit_model().joints.push(id, coupling);
        Ok(())
    }

    pub(crate) fn coupling(&self, id: JointId) -> Result<&Coupling> {
        self.refuse_doomed(id)?;
        let coupling = &self.model().joints.items()[self.model().joints.row(id)?];
        if coupling.bodies().any(|body| self.refuse_doomed(body).is_err()) {
            return Err(super::table::gone(id.into()));
        }
        Ok(coupling)
    }

    pub(crate) fn edit_fitting(&mut self, id: JointId, change: impl FnOnce(&mut Fitting)) -> Result<()> {
        let (coupling, row) = (self.coupling(id)?, self.model().joints.row(id)?);
        let mut fitting = coupling.fitting.clone();
        change(&mut fitting);
        fitting.check(coupling.kind)?;
        if fitting != coupling.fitting {
            self.disturb();
            self.edit_model().joints.items_mut()[row].fitting = fitting;
        }
        Ok(())
    }

    /// Sets the torque about a hinge's axis, or the force along a slider's, on its first body.
    pub fn set_effort(&mut self, id: JointId, effort: f64) -> Result<()> {
        self.edit_fitting(id, |fitting| fitting.effort = effort)
    }

    /// Whether the joint has let go, at its `break_force`.
    pub fn is_broken(&self, id: JointId) -> Result<bool> {
        Ok(self.coupling(id)?.fitting.is_broken)
    }

    /// "the rod on `bob` and body 3"
    pub(crate) fn describe_coupling(&self, coupling: &Coupling) -> String {
        let rows = coupling.bodies().filter_map(|id| self.model().bodies.find(id));
        let bodies: Vec<String> = rows.map(|row| self.describe_row(row)).collect();
        format!("the {} on {}", coupling.kind.name(), bodies.join(" and "))
    }
}
