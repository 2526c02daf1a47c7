//! What a rod, a rope, a joint or a user's constraint consists of.

use std::sync::Arc;

use super::{BodyId, Columns, End, Function, Model, Parameter, Parameters, Role};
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
    pub effort: f64,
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
        Self { kind, ends, options, parameters, function: None, coordinate_index: 0, origin }
    }

    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.ends.iter().filter_map(End::body)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Arc<dyn Function>, Role)> {
        let paths = self.ends.iter().filter_map(|end| Some((end.path()?, Role::Path)));
        let closure = self.function.iter().filter(|_| self.kind.has_closure());
        paths.chain(closure.map(|function| (function, Role::Constraint)))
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
