//! What acts along a joint's coordinate: efforts, servos, actuators, springs and damping.

use std::fmt;
use std::sync::Arc;

use super::{Columns, Function, JointOptions, Model, Role};
use crate::geometry::{Quat, parts_of};

/// A joint's effort, a servo's target or an actuator's control: a number, a [`Quat`] for a ball joint's target, or a
/// function such as [`Signal::of_time`].
#[derive(Clone)]
pub struct Signal(pub(crate) SignalSource);

#[derive(Clone)]
pub(crate) enum SignalSource {
    Number(f64),
    Rotation([f64; 4]),
    Function(Arc<dyn Function>),
}

impl Signal {
    /// Its value, if that is a constant number.
    pub fn number(&self) -> Option<f64> {
        if let SignalSource::Number(number) = self.0 { Some(number) } else { None }
    }

    pub(crate) fn function(&self) -> Option<&Arc<dyn Function>> {
        if let SignalSource::Function(function) = &self.0 { Some(function) } else { None }
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.number() == Some(0.0)
    }
}

impl Default for Signal {
    fn default() -> Self {
        0.0.into()
    }
}

impl From<f64> for Signal {
    fn from(number: f64) -> Self {
        Self(SignalSource::Number(number))
    }
}

impl From<Quat> for Signal {
    fn from(rot: Quat) -> Self {
        Self(SignalSource::Rotation(parts_of(&rot)))
    }
}

impl PartialEq for Signal {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (SignalSource::Number(a), SignalSource::Number(b)) => a == b,
            (SignalSource::Rotation(a), SignalSource::Rotation(b)) => a == b,
            (SignalSource::Function(a), SignalSource::Function(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            SignalSource::Number(number) => number.fmt(f),
            SignalSource::Rotation(parts) => parts.fmt(f),
            SignalSource::Function(_) => f.write_str("a function"),
        }
    }
}

/// Drives a joint towards a target, with the effort k (target − position) − damping × speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Servo {
    /// An angle or an offset; for a ball joint, a rotation in the axes of its second body.
    pub target: Signal,
    /// Its stiffness.
    pub k: f64,
    /// Its effort against a unit of speed.
    pub damping: f64,
    /// Its greatest effort, which may be infinite.
    pub max_force: f64,
}

impl Servo {
    /// With no damping, and no bound on its effort.
    pub fn new(target: impl Into<Signal>, k: f64) -> Self {
        Self { target: target.into(), k, damping: 0.0, max_force: f64::INFINITY }
    }
}

/// A spring along a joint, with the energy k (position − rest)² / 2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct JointSpring {
    /// Its stiffness.
    pub k: f64,
    /// The angle or the offset at which it is slack.
    pub rest: f64,
}

/// An actuator of a model file. Its law is that for a control of 0, and `gain` times the control adds to the force.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Actuator {
    pub control: Signal,
    pub control_range: [f64; 2],
    pub gain: f64,
    pub law: LinearLaw,
}

/// The effort `force` − `k` q − `damping` q′, kept within `bounds`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LinearLaw {
    pub force: f64,
    pub k: f64,
    pub damping: f64,
    pub bounds: [f64; 2],
}

impl LinearLaw {
    pub const NONE: Self =
        Self { force: 0.0, k: 0.0, damping: 0.0, bounds: [f64::NEG_INFINITY, f64::INFINITY] };

    #[inline]
    pub fn unbounded_at(&self, [position, speed]: [f64; 2]) -> f64 {
        self.force - self.k * position - self.damping * speed
    }

    #[inline]
    pub fn at(&self, motion: [f64; 2]) -> f64 {
        self.unbounded_at(motion).clamp(self.bounds[0], self.bounds[1])
    }
}

impl JointOptions {
    /// Its spring and its damping.
    #[inline]
    pub fn passive_law(&self) -> LinearLaw {
        let JointSpring { k, rest } = self.spring.unwrap_or(JointSpring { k: 0.0, rest: 0.0 });
        LinearLaw { force: k * rest, k, damping: self.damping, ..LinearLaw::NONE }
    }

    /// That of its servo or its actuator, where the target or the control has this value.
    #[inline]
    pub fn active_law(&self, command: f64) -> LinearLaw {
        match (&self.servo, &self.actuator) {
            (&Some(Servo { k, damping, max_force, .. }), _) => {
                LinearLaw { force: k * command, k, damping, bounds: [-max_force, max_force] }
            }
            (_, Some(actuator)) => {
                let Actuator { control_range: [low, high], gain, law, .. } = &**actuator;
                LinearLaw { force: law.force + gain * command.clamp(*low, *high), ..*law }
            }
            _ => LinearLaw::NONE,
        }
    }

    /// The stiffness and the damping of both laws together.
    pub fn gains(&self) -> [f64; 2] {
        let (passive, active) = (self.passive_law(), self.active_law(0.0));
        [passive.k + active.k, passive.damping + active.damping]
    }

    /// Its servo's target, or its actuator's control.
    #[inline]
    pub fn command(&self) -> Option<&Signal> {
        self.servo.as_ref().map(|it| &it.target).or(self.actuator.as_ref().map(|it| &it.control))
    }

    /// Its effort, and then its command.
    pub fn signals_mut(&mut self) -> [Option<&mut Signal>; 2] {
        let command =
            self.servo.as_mut().map(|it| &mut it.target).or(self.actuator.as_mut().map(|it| &mut it.control));
        [Some(&mut self.effort), command]
    }

    /// Whether any force is given along it. If so, it has a row for that.
    #[inline]
    pub fn has_effort(&self) -> bool {
        !self.effort.is_zero() || self.damping > 0.0 || self.spring.is_some() || self.command().is_some()
    }
}

impl super::JointData {
    /// The jobs of its effort's function and of its command's.
    #[inline]
    pub fn signal_roles(&self) -> [Role; 2] {
        [Role::Effort, if self.kind.coordinate.is_some() { Role::Target } else { Role::Turn }]
    }

    /// Whether only a solver that knows of servos, armature, series and gears can take it.
    pub fn is_of_machine(&self) -> bool {
        let options = &self.options;
        options.damping + options.armature > 0.0
            || options.spring.is_some()
            || options.command().is_some()
            || options.effort.function().is_some()
            || !self.linked.is_empty()
    }
}

impl Model {
    /// Σ A q′² / 2
    pub fn armature_energy(&self, motion: Columns) -> f64 {
        let of = |joint: &super::JointData| {
            let omega = |side: usize| self.row_of(&joint.ends[side]).map(|row| self.spin_in(row, motion).1);
            let of_ball = || (omega(0).unwrap_or_default() - omega(1).unwrap_or_default()).norm();
            joint.options.armature * joint.coordinate(self, motion).map_or_else(of_ball, |it| it[1]).powi(2)
                / 2.0
        };
        self.whole_joints().filter(|it| it.1.options.armature > 0.0).fold(0.0, |sum, it| sum + of(it.1))
    }

    /// The energy in the joints' springs, and its rate.
    pub fn joint_spring_energy(&self, motion: Columns) -> [f64; 2] {
        let of = |(_, joint): (_, &super::JointData)| {
            let (JointSpring { k, rest }, [position, speed]) =
                (joint.options.spring?, joint.coordinate(self, motion)?);
            Some([k * (position - rest).powi(2) / 2.0, k * (position - rest) * speed])
        };
        self.whole_joints().filter_map(of).fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
    }
}
