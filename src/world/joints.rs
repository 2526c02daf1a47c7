//! Adding rods, ropes, joints and the user's constraints, and changing them.

use std::sync::Arc;

use super::{Anchor, Keyed, World};
use crate::check::{direction, finite, finite_vector};
use crate::constraints::JointType;
use crate::constraints::joints::{
    ball::BALL_JOINT,
    bead::bead_on,
    distance::{ROD, ROPE},
    hinge::HINGE,
    slider::SLIDER,
    weld::WELD,
};
use crate::curve::Curve;
use crate::error::{Error, Result};
use crate::geometry::{Vec3, across};
use crate::model::{
    BodyId, Coordinate, End, Function, JointData, JointForm, JointId, JointOptions, Motor, Parameters,
    Signal, gone,
};
use crate::source::Location;

/// A joint, to add with [`World::add_joint`]. Its point and axis are in world axes, as the bodies are placed.
#[derive(Clone, Debug)]
#[must_use]
pub struct Joint {
    pub(crate) kind: &'static JointType,
    pub(crate) parameters: Vec<f64>,
    pub(crate) point: Option<Vec3>,
    pub(crate) axis: Option<Vec3>,
    pub(crate) options: JointOptions,
    pub(crate) origin: Option<Location>,
}

impl Joint {
    pub(crate) fn new(kind: &'static JointType, point: Option<Vec3>, axis: Option<Vec3>) -> Self {
        Self { kind, parameters: Vec::new(), point, axis, options: JointOptions::default(), origin: None }
    }

    /// Lets the bodies turn about a point.
    pub fn ball(point: impl Into<Vec3>) -> Self {
        Self::new(&BALL_JOINT, Some(point.into()), None)
    }

    /// Lets them turn about a line.
    pub fn hinge(point: impl Into<Vec3>, axis: impl Into<Vec3>) -> Self {
        Self::new(&HINGE, Some(point.into()), Some(axis.into()))
    }

    /// Lets them slide along a direction.
    pub fn slider(axis: impl Into<Vec3>) -> Self {
        Self::new(&SLIDER, None, Some(axis.into()))
    }

    /// Holds them together.
    pub fn weld() -> Self {
        Self::new(&WELD, None, None)
    }

    /// Sets the joint's point, about which its torque is read.
    pub fn point(self, point: impl Into<Vec3>) -> Self {
        Self { point: Some(point.into()), ..self }
    }

    /// Sets the joint's axis. That of a ball joint is the one whose swing `limits` bounds.
    pub fn axis(self, axis: impl Into<Vec3>) -> Self {
        Self { axis: Some(axis.into()), ..self }
    }

    /// Sets a torque about a hinge's axis, or a force along a slider's, on the first body.
    pub fn effort(mut self, effort: impl Into<Signal>) -> Self {
        self.options.effort = effort.into();
        self
    }

    /// Bounds a hinge's angle, a slider's offset, or from 0 a ball joint's swing.
    pub fn limits(mut self, low: f64, high: f64) -> Self {
        self.options.limits = Some([low, high]);
        self
    }

    /// Drives a hinge or a slider at a speed, with at most this torque or force, which may be infinite.
    pub fn motor(mut self, speed: f64, max_force: f64) -> Self {
        self.options.motor = Some(Motor { speed, max_force });
        self
    }

    /// Lets go for good once the force is greater.
    pub fn break_force(mut self, force: f64) -> Self {
        self.options.break_force = Some(force);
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
        let options = JointOptions { length, ..JointOptions::default() };
        self.add_distance_joint(&ROD, [a.into(), b.into()], options, None)
    }

    /// Keeps two anchors within a distance: `length`, or else the one that they have now.
    pub fn add_rope(
        &mut self,
        a: impl Into<Anchor>,
        b: impl Into<Anchor>,
        length: Option<f64>,
    ) -> Result<JointId> {
        let options = JointOptions { length, ..JointOptions::default() };
        self.add_distance_joint(&ROPE, [a.into(), b.into()], options, None)
    }

    pub(crate) fn add_distance_joint(
        &mut self,
        kind: &'static JointType,
        ends: [Anchor; 2],
        options: JointOptions,
        origin: Option<Location>,
    ) -> Result<JointId> {
        let mut joint = JointData::new(&kind.kind, ends.map(|anchor| anchor.0).into(), options, origin);
        End::check_pair(joint.kind.name, &joint.ends)?;
        let distance = (self.end_position(&joint.ends[1])? - self.end_position(&joint.ends[0])?).norm();
        joint.options.length.get_or_insert(distance);
        joint.options.collides = joint.is(&ROPE) && self.are_rigid_and_apart(&joint.ends);
        self.add_joint_data(joint, 0.0)
    }

    /// Joins `a` to `b`, or without `b` to the world.
    pub fn add_joint(&mut self, a: BodyId, b: Option<BodyId>, joint: Joint) -> Result<JointId> {
        let Joint { kind, parameters, point, axis, mut options, origin } = joint;
        let is_particle = |&id: &BodyId| self.properties(id).is_ok_and(|body| body.rigid().is_none());
        let center = self.position(b.filter(is_particle).unwrap_or(a))?;
        let point = finite_vector("point", point.unwrap_or(center))?;
        let axis = direction("axis", axis.unwrap_or((kind.default_axis)(center - point)))?;
        let axes = [axis, across(axis)[0], across(axis)[1]];
        let place = |body: Option<BodyId>| -> Result<(End, [[f64; 3]; 3])> {
            let Some(id) = body else { return Ok((End::Point(point), axes.map(Into::into))) };
            let (back, arm) = (self.rotation(id)?.inverse(), point - self.position(id)?);
            let is_held_from_turning = (kind.needs_rigid)(&options, usize::from(id != a));
            if !self.properties(id)?.fixed && (is_held_from_turning || arm.norm() > 1e-12 * point.norm()) {
                let error = self.rigid(id, &format!("takes this `{}`", kind.kind.name)).map(drop);
                error.map_err(|error| error.with_help("make it with `body`, or join it with a `rod`"))?;
            }
            Ok((End::Offset(id, back * arm), axes.map(|axis| (back * axis).into())))
        };
        let (first, second) = (place(Some(a))?, place(b)?);
        options.axes = Some([first.1, second.1]);
        let joint = JointData::new(&kind.kind, vec![first.0, second.0], options, origin);
        let parameters = Parameters::new(kind.kind.parameters, &parameters);
        self.add_joint_data(JointData { parameters, ..joint }, 0.0)
    }

    /// Threads the body on a wire, at its nearest point. The wire's ends stop it, unless they meet or
    /// the curve extends. [`World::joint_motion`] gives its distance along the wire.
    pub fn add_bead(&mut self, body: BodyId, wire: &Curve) -> Result<JointId> {
        self.add_bead_on(body, Keyed::shared(&wire.0), JointOptions::default(), None)
    }

    pub(crate) fn add_bead_on(
        &mut self,
        body: BodyId,
        wire: Arc<dyn Function>,
        options: JointOptions,
        origin: Option<Location>,
    ) -> Result<JointId> {
        let (bead, offset) = bead_on(wire, (body, self.position(body)?), options, origin)?;
        self.add_joint_data(bead, offset)
    }

    /// Its function has the targets bound already.
    pub(crate) fn add_closure_joint(&mut self, mut constraint: JointData) -> Result<JointId> {
        self.apply_removals();
        constraint.bodies().try_for_each(|id| self.body_row(id).map(drop))?;
        if let Some(function) = &constraint.function {
            let values = function.call_for_numbers(&self.stage())?;
            if values.is_empty() || !crate::numerics::is_finite(&values) {
                let message = format!("this {} must give one finite number or more", constraint.kind.name);
                return Err(Error::invalid(message).at(function.location()));
            }
            constraint.options.conditions = Some(values.len());
        }
        self.add_joint_data(constraint, 0.0)
    }

    pub(super) fn add_joint_data(&mut self, joint: JointData, coordinate: f64) -> Result<JointId> {
        joint.check()?;
        let id = self.next_id();
        self.insert_joint(id, joint, coordinate).map(|()| id)
    }

    pub(super) fn insert_joint(&mut self, id: JointId, mut joint: JointData, coordinate: f64) -> Result<()> {
        joint.check()?;
        joint.options.bind_signals(id);
        if let Some(Coordinate { name, is_integrated: true, .. }) = joint.kind.coordinate {
            joint.coordinate_index = self.model().coordinates;
            let at = joint.coordinate_slot(self.model());
            self.content.motion.insert_slots(at, &[finite(name, coordinate)?]);
            self.edit_model_at(Some(joint.bodies())).coordinates += 1;
        }
        self.restart();
        let model = self.edit_model_at(Some(joint.bodies()));
        model.joints.push(id, joint);
        Ok(())
    }

    pub(crate) fn joint(&self, id: JointId) -> Result<&JointData> {
        self.refuse_removed(id)?;
        let joint = &self.model().joints.items()[self.model().joints.row(id)?];
        let is_gone = |id: JointId| {
            let others =
                self.model().joints.find(id).map_or(&[][..], |row| &self.model().joints.items()[row].linked);
            others.iter().map(|it| it.0).chain([id]).any(|id| self.refuse_removed(id).is_err())
        };
        if joint.bodies().any(|body| self.refuse_removed(body).is_err())
            || joint.linked.iter().any(|it| is_gone(it.0))
        {
            return Err(gone(id.into()));
        }
        Ok(joint)
    }

    pub(super) fn set_joint_options(&mut self, row: usize, options: JointOptions) {
        let bodies: Vec<BodyId> = self.model().joints.items()[row].bodies().collect();
        self.edit_model_at(Some(bodies)).joints.items_mut()[row].options = options;
    }

    pub(super) fn edit_joint(&mut self, id: JointId, change: impl FnOnce(&mut JointOptions)) -> Result<()> {
        let (joint, row) = (self.joint(id)?, self.model().joints.row(id)?);
        let mut options = joint.options.clone();
        change(&mut options);
        joint.check_options(&options)?;
        options.bind_signals(id);
        if joint.kind.form == JointForm::Frames
            && (joint.joint_type().needs_rigid)(&options, 0)
            && joint.kind.coordinate.is_none()
        {
            joint
                .bodies()
                .filter(|&body| self.is_fixed(body).is_ok_and(|it| !it))
                .try_for_each(|body| self.rigid(body, "takes these options of a joint").map(drop))?;
        }
        if options != joint.options {
            // A new command moves nothing, so contacts that have been resolved stay so.
            let is_command =
                self.content.in_progress.is_none() && options.differs_in_signals_alone(&joint.options);
            let kept = Some(self.content.contact.phase)
                .filter(|_| is_command && joint.is_of_machine() && self.content.contact.is_rough);
            self.restart();
            self.content.contact.phase = kept.unwrap_or(self.content.contact.phase);
            self.set_joint_options(row, options);
        }
        Ok(())
    }

    /// The joint, if it is of a kind that has this property.
    pub(super) fn joint_with(&self, id: JointId, property: &str) -> Result<&JointData> {
        let joint = self.joint(id)?;
        joint.require(property).map(|()| joint)
    }

    /// The name of the script call that makes such a joint: `"rod"`, `"hinge"`, `"constraint"` and so on.
    pub fn joint_kind(&self, id: JointId) -> Result<&'static str> {
        Ok(self.joint(id)?.kind.label())
    }

    /// The joint's first end. A constraint has none.
    pub fn joint_a(&self, id: JointId) -> Result<Anchor> {
        Ok(Anchor(self.joint_with(id, "a")?.ends[0].clone()))
    }

    /// Its second end.
    pub fn joint_b(&self, id: JointId) -> Result<Anchor> {
        Ok(Anchor(self.joint_with(id, "b")?.ends[1].clone()))
    }

    /// The length of a rod, or of a rope when it is taut.
    pub fn joint_length(&self, id: JointId) -> Result<f64> {
        Ok(self.joint_with(id, "length")?.options.length.unwrap_or_default())
    }

    /// Sets [`joint_length`](Self::joint_length).
    pub fn set_joint_length(&mut self, id: JointId, length: f64) -> Result<()> {
        self.edit_joint(id, |options| options.length = Some(length))
    }

    /// The lowest and the highest angle or offset.
    pub fn joint_limits(&self, id: JointId) -> Result<Option<[f64; 2]>> {
        Ok(self.joint_with(id, "limits")?.options.limits)
    }

    /// Sets [`joint_limits`](Self::joint_limits).
    pub fn set_joint_limits(&mut self, id: JointId, limits: Option<[f64; 2]>) -> Result<()> {
        self.edit_joint(id, |options| options.limits = limits)
    }

    /// What drives the joint.
    pub fn joint_motor(&self, id: JointId) -> Result<Option<Motor>> {
        Ok(self.joint_with(id, "motor")?.options.motor)
    }

    /// Sets [`joint_motor`](Self::joint_motor).
    pub fn set_joint_motor(&mut self, id: JointId, motor: Option<Motor>) -> Result<()> {
        self.edit_joint(id, |options| options.motor = motor)
    }

    /// The force above which the joint lets go for good.
    pub fn joint_break_force(&self, id: JointId) -> Result<Option<f64>> {
        Ok(self.joint_with(id, "break_force")?.options.break_force)
    }

    /// Sets [`joint_break_force`](Self::joint_break_force).
    pub fn set_joint_break_force(&mut self, id: JointId, force: Option<f64>) -> Result<()> {
        self.joint_with(id, "break_force")?;
        self.edit_joint(id, |options| options.break_force = force)
    }

    /// Whether the joint has let go, at its `break_force`.
    pub fn is_broken(&self, id: JointId) -> Result<bool> {
        Ok(self.joint(id)?.options.is_broken)
    }
}
