//! What a rod, a rope, a joint or a user's constraint consists of.

use std::sync::Arc;

use super::{
    Actuator, BodyId, Columns, End, Function, JointId, JointSpring, Model, Parameter, Parameters, Role,
    Servo, Signal,
};
use crate::geometry::{Mat3, Pose, Screw};
use crate::source::Location;

/// What a model knows of a type of joint. It is part of a `JointType` in `constraints/joints/`.
pub(crate) struct JointKind {
    /// That of the call that makes it, and in state files.
    pub name: &'static str,
    pub form: JointForm,
    pub parameters: &'static [Parameter],
    /// With one, the joint takes `limits`, a `motor` and an `effort`.
    pub coordinate: Option<Coordinate>,
}

/// What a joint is given by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum JointForm {
    /// Two anchors and a `length`.
    Distance,
    /// A point and three `axes` on each of two bodies.
    Frames,
    /// A closure, whose targets are the ends.
    Closure,
    /// A body and a curve. The second end is the start of the curve.
    Curve,
    /// As `Frames`, with all coordinates at 0. It is linked to each joint of its series, itself included.
    Series,
    /// The joints that it is linked to, and their weights. The ends are their bodies.
    Coupling,
}

/// The one motion that a joint leaves free.
pub(crate) struct Coordinate {
    /// "angle" or "offset".
    pub name: &'static str,
    /// Whether the state has a slot for it, since the poses leave it open, as they do whole turns.
    pub is_integrated: bool,
    /// Its value and its rate.
    pub read: fn(&JointData, &Model, Columns) -> [f64; 2],
}

impl JointKind {
    pub const fn new(name: &'static str, form: JointForm) -> Self {
        Self { name, form, parameters: &[], coordinate: None }
    }

    /// What users call it.
    pub fn label(&self) -> &'static str {
        self.name.trim_start_matches("serial_")
    }

    pub fn has_closure(&self) -> bool {
        self.form == JointForm::Closure
    }

    pub fn integrates_coordinate(&self) -> bool {
        self.coordinate.as_ref().is_some_and(|coordinate| coordinate.is_integrated)
    }
}

/// The numbers that several types of joint share.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct JointOptions {
    pub length: Option<f64>,
    /// For each end, three directions in its own axes that were alike as placed. The first is the axis.
    pub axes: Option<[[[f64; 3]; 3]; 2]>,
    pub limits: Option<[f64; 2]>,
    pub motor: Option<Motor>,
    pub effort: Signal,
    pub damping: f64,
    pub friction: f64,
    pub armature: f64,
    pub spring: Option<JointSpring>,
    /// A joint has at most one of these two.
    pub servo: Option<Servo>,
    pub actuator: Option<Box<Actuator>>,
    pub break_force: Option<f64>,
    pub is_broken: bool,
    /// Whether its two bodies still collide, as those of a rope may.
    pub collides: bool,
    /// How many numbers its closure gives.
    pub conditions: Option<usize>,
    /// The range of its coordinate that it is in now, within which its rows are smooth.
    pub smooth_range: Option<[f64; 2]>,
}

/// Drives a hinge, a slider or a bead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Motor {
    /// The speed that it aims for.
    pub speed: f64,
    /// Its greatest torque or force, which may be infinite.
    pub max_force: f64,
}

/// A joint in a model.
#[derive(Clone)]
pub(crate) struct JointData {
    pub kind: &'static JointKind,
    pub ends: Vec<End>,
    pub options: JointOptions,
    pub parameters: Parameters,
    /// Its closure, or its curve.
    pub function: Option<Arc<dyn Function>>,
    /// The joints without which it is removed, each with a weight.
    pub linked: Vec<(JointId, f64)>,
    /// Its place among the integrated coordinates, if it has one.
    pub coordinate_index: usize,
    pub origin: Option<Location>,
}

impl JointData {
    pub fn new(
        kind: &'static JointKind,
        ends: Vec<End>,
        options: JointOptions,
        origin: Option<Location>,
    ) -> Self {
        let parameters = Parameters::default();
        Self {
            kind,
            ends,
            options,
            parameters,
            function: None,
            linked: Vec::new(),
            coordinate_index: 0,
            origin,
        }
    }

    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.ends.iter().filter_map(End::body)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Arc<dyn Function>, Role)> {
        let paths = self.ends.iter().filter_map(|end| Some((end.path()?, Role::Path)));
        let closure = self.function.iter().filter(|_| self.kind.has_closure());
        let signals =
            [Some(&self.options.effort), self.options.command()].into_iter().zip(self.signal_roles());
        let signals = signals.filter_map(|(signal, role)| Some((signal?.function()?, role)));
        paths.chain(closure.map(|function| (function, Role::Constraint))).chain(signals)
    }

    /// The same with its curve.
    pub fn functions_and_curve(&self) -> impl Iterator<Item = &Arc<dyn Function>> {
        self.functions().map(|it| it.0).chain(self.function.iter().filter(|_| !self.kind.has_closure()))
    }

    /// Its point and its three directions, as a pose in the axes of one side's body.
    pub fn frame_on(&self, side: usize) -> Option<Pose> {
        let (End::Offset(_, pos) | End::Point(pos)) = *self.ends.get(side)? else { return None };
        Some(Pose { pos, rot: Mat3::from(self.options.axes?[side]) })
    }

    /// The axis of a hinge or a slider, in the same axes.
    pub fn screw(&self, side: usize) -> Option<Screw> {
        let (frame, turns) = (self.frame_on(side)?, self.kind.coordinate.as_ref()?.name == "angle");
        Some(Screw { point: frame.pos, direction: frame.rot.column(0).into(), turns })
    }

    /// The pose of one side's body in the other's axes, with the joint at 0.
    pub fn zero_pose(&self, side: usize) -> Option<Pose> {
        Some(self.frame_on(1 - side)?.then(&self.frame_on(side)?.relative(&Pose::at(Default::default()))))
    }

    /// Its coordinate and the rate of that.
    pub fn coordinate(&self, model: &Model, motion: Columns) -> Option<[f64; 2]> {
        Some((self.kind.coordinate.as_ref()?.read)(self, model, motion))
    }

    /// The slot of its integrated coordinate.
    pub fn coordinate_slot(&self, model: &Model) -> usize {
        model.first_coordinate() + self.coordinate_index
    }
}

impl Model {
    /// The place of each joint that it is linked to, with that joint and its weight.
    pub fn linked_to<'a>(
        &'a self,
        joint: &'a JointData,
    ) -> impl Iterator<Item = (usize, &'a JointData, f64)> {
        let places = joint.linked.iter().filter_map(|&(id, weight)| Some((self.joints.find(id)?, weight)));
        places.map(|(place, weight)| (place, &self.joints.items()[place], weight))
    }

    /// Whether the joint in this place holds its ends together. A coupling does not, and of a series the first does.
    pub fn leads(&self, place: usize) -> bool {
        let joint = &self.joints.items()[place];
        joint
            .linked
            .first()
            .is_none_or(|first| joint.kind.form == JointForm::Series && first.0 == self.joints.ids()[place])
    }

    /// Gives each integrated coordinate of a compact state the value that the bodies give it.
    pub fn update_coordinates(&self, y: &mut [f64]) {
        let len = self.body_count();
        let found: Vec<_> = self.coordinates_in(Columns::compact(y, len)).collect();
        found.into_iter().for_each(|(slot, [coordinate, _])| y[6 * len + slot] = coordinate);
    }

    /// The slot of each integrated coordinate, with the value and the rate that the bodies give it.
    pub fn coordinates_in<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (usize, [f64; 2])> + 'a {
        let joints = self.joints.items().iter().filter(|joint| joint.kind.integrates_coordinate());
        let joints = joints.take(self.coordinates);
        joints.filter_map(move |joint| Some((joint.coordinate_slot(self), joint.coordinate(self, motion)?)))
    }
}
