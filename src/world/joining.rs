//! Adding rods, ropes, joints and the user's constraints, and changing them.

use super::joint::{Coupling, Fitting, JointKind, JointKind::*, Motor};

use super::{Anchor, BodyId, End, JointId, Stage, Vec3, World, finite};
use crate::check::{direction, finite_vector};
use crate::error::{Error, Result};
use crate::geometry::across;
use crate::source::Location;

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
