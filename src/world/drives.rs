//! What drives a joint or holds it back: efforts, servos, actuators, damping, friction, armature, springs and gears.

use std::sync::Arc;

use super::closure::{numbers_function, turn_function, world_function};
use super::{Gives, Joint, Keyed, World};
use crate::check::finite;
use crate::constraints::JointType;
use crate::constraints::joints::coupling::GEAR;
use crate::curve::Curve;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3, parts_of};
use crate::model::{
    End, JointData, JointForm, JointId, JointOptions, JointSpring, Parameters, Servo, Signal, SignalSource,
    Value,
};
use crate::source::Location;

impl Signal {
    /// The number that a closure gives for the time.
    pub fn of_time(function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Self {
        Self(SignalSource::Function(numbers_function(move |_, time| Vec3::new(function(time), 0.0, 0.0))))
    }

    /// The number that a closure reads off the world, as a feedback controller does.
    pub fn of_world(function: impl Fn(&World) -> f64 + Send + Sync + 'static) -> Self {
        Self(SignalSource::Function(world_function(function)))
    }

    /// The rotation that a closure gives for the time, as a ball joint's target.
    pub fn of_rotation(function: impl Fn(f64) -> Quat + Send + Sync + 'static) -> Self {
        Self(SignalSource::Function(turn_function(function)))
    }
}

impl From<&Curve<f64>> for Signal {
    fn from(curve: &Curve<f64>) -> Self {
        Self(SignalSource::Function(Arc::new(Keyed {
            curve: curve.0.clone(),
            gives: Gives::Number,
            source: None,
        })))
    }
}

impl Joint {
    /// Sets the effort against each unit of speed.
    pub fn damping(mut self, damping: f64) -> Self {
        self.options.damping = damping;
        self
    }

    /// Sets the torque or the force of dry friction.
    pub fn friction(mut self, friction: f64) -> Self {
        self.options.friction = friction;
        self
    }

    /// Sets the inertia of a rotor that follows the joint's speed.
    pub fn armature(mut self, armature: f64) -> Self {
        self.options.armature = armature;
        self
    }

    /// Gives it a spring that is slack at `rest`.
    pub fn spring(mut self, k: f64, rest: f64) -> Self {
        self.options.spring = Some(JointSpring { k, rest });
        self
    }

    /// Gives it a servo.
    pub fn servo(mut self, servo: Servo) -> Self {
        self.options.servo = Some(servo);
        self
    }
}

macro_rules! options {
    ($($(#[$doc:meta])* $get:ident, $set:ident, $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $get(&self, id: JointId) -> Result<$type> {
            Ok(self.joint_with(id, stringify!($field))?.options.$field.to_owned())
        }

        #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        pub fn $set(&mut self, id: JointId, $field: $type) -> Result<()> {
            self.joint_with(id, stringify!($field))?;
            self.edit_joint(id, |options| options.$field = $field)
        }
    )*};
}

impl World {
    options! {
        /// The joint's effort against each unit of its speed.
        joint_damping, set_joint_damping, damping: f64;
        /// The torque or the force of its dry friction.
        joint_friction, set_joint_friction, friction: f64;
        /// The inertia of a rotor that follows its speed.
        joint_armature, set_joint_armature, armature: f64;
        /// The spring along it.
        joint_spring, set_joint_spring, spring: Option<JointSpring>;
        /// What drives it towards a target.
        joint_servo, set_joint_servo, servo: Option<Servo>;
    }

    /// The torque that is given about a hinge's axis now, or the force along a slider's or a wire, on its first body.
    pub fn joint_effort(&self, id: JointId) -> Result<f64> {
        let joint = self.joint_with(id, "effort")?;
        self.signal_now(&joint.options.effort, joint, 0)
    }

    /// Sets [`joint_effort`](Self::joint_effort), to a number or a function.
    pub fn set_joint_effort(&mut self, id: JointId, effort: impl Into<Signal>) -> Result<()> {
        self.joint_with(id, "effort")?;
        self.edit_joint(id, |options| options.effort = effort.into())
    }

    /// Where its servo is driving it now: a number, or for a ball joint a rotation.
    pub fn joint_target(&self, id: JointId) -> Result<Value> {
        let (joint, target) = (self.joint(id)?, &self.servo_of(id)?.target);
        if joint.kind.coordinate.is_some() {
            return self.signal_now(target, joint, 1).map(Value::from);
        }
        let rot = self.with_fresh_workspace(|it, stage| it.forces.turn_signal(target, stage))?;
        Ok(Value::Rotation(parts_of(&rot)))
    }

    /// Sets [`joint_target`](Self::joint_target). The joint must have a servo.
    pub fn set_joint_target(&mut self, id: JointId, target: impl Into<Signal>) -> Result<()> {
        let servo = Servo { target: target.into(), ..self.servo_of(id)?.clone() };
        self.set_joint_servo(id, Some(servo))
    }

    /// The present input of an actuator from a model file.
    pub fn joint_control(&self, id: JointId) -> Result<f64> {
        let joint = self.joint_with(id, "control")?;
        joint.options.command().map_or(Ok(0.0), |control| self.signal_now(control, joint, 1))
    }

    /// Sets [`joint_control`](Self::joint_control). Beyond the file's range, it acts as the nearer end does.
    pub fn set_joint_control(&mut self, id: JointId, control: impl Into<Signal>) -> Result<()> {
        self.joint_with(id, "control")?;
        self.edit_joint(id, |options| {
            if let Some(actuator) = &mut options.actuator {
                actuator.control = control.into();
            }
        })
    }

    fn servo_of(&self, id: JointId) -> Result<&Servo> {
        self.joint_with(id, "target")?.options.servo.as_ref().ok_or_else(|| {
            Error::invalid("this joint has no `servo`, and so no `target`")
                .with_help("set its `servo` to `#{ target, k }` first")
        })
    }

    fn signal_now(&self, signal: &Signal, joint: &JointData, place: usize) -> Result<f64> {
        signal.number().map_or_else(
            || self.with_fresh_workspace(|it, stage| it.forces.signal(signal, joint, place, stage)),
            Ok,
        )
    }

    /// Keeps the change of the first joint's angle or offset at `ratio` times that of the second, from now on.
    pub fn add_gear(&mut self, first: JointId, second: JointId, ratio: f64) -> Result<JointId> {
        self.add_gear_at([first, second], ratio, None)
    }

    pub(crate) fn add_gear_at(
        &mut self,
        joints: [JointId; 2],
        ratio: f64,
        origin: Option<Location>,
    ) -> Result<JointId> {
        for id in joints {
            let joint = self.joint_with(id, "speed")?;
            if joint.kind.form == JointForm::Coupling {
                return Err(Error::invalid(format!(
                    "a gear joins hinges, sliders and beads, and this is {}",
                    self.model().describe_joint(joint)
                )));
            }
        }
        if joints[0] == joints[1] {
            return Err(Error::invalid("a gear needs two different joints")
                .with_help("to lock one joint, give it equal `limits`"));
        }
        let now = self.joint_motion(joints[0])?.0 - finite("ratio", ratio)? * self.joint_motion(joints[1])?.0;
        self.add_coupling(
            &GEAR,
            (vec![(joints[0], 1.0), (joints[1], -ratio)], now),
            JointOptions::default(),
            origin,
        )
    }

    /// Of the sum of the joints' coordinates, by their weights, less `zero`.
    pub(super) fn add_coupling(
        &mut self,
        kind: &'static JointType,
        (linked, zero): (Vec<(JointId, f64)>, f64),
        options: JointOptions,
        origin: Option<Location>,
    ) -> Result<JointId> {
        let mut bodies = Vec::new();
        // The first bodies come first, since the first two ends pass through each other, as teeth must.
        for (side, &(id, _)) in [0, 1].into_iter().flat_map(|side| linked.iter().map(move |it| (side, it))) {
            let body = self.joint(id)?.ends[side].body();
            bodies.extend(body.filter(|body| !bodies.contains(body)));
        }
        let joint = JointData::new(&kind.kind, bodies.into_iter().map(End::Body).collect(), options, origin);
        self.add_joint_data(
            JointData { linked, parameters: Parameters::new(kind.kind.parameters, &[zero]), ..joint },
            0.0,
        )
    }
}

impl JointOptions {
    /// Gives the functions that take their joint this one.
    pub(super) fn bind_signals(&mut self, id: JointId) {
        for signal in self.signals_mut().into_iter().flatten() {
            if let Some(bound) = signal.function().and_then(|function| function.for_joint(id)) {
                *signal = Signal(SignalSource::Function(bound));
            }
        }
    }

    /// Whether they differ at most in the effort and the command.
    pub(super) fn differs_in_signals_alone(&self, other: &Self) -> bool {
        let [mut a, mut b] = [self.clone(), other.clone()];
        a.signals_mut()
            .into_iter()
            .chain(b.signals_mut())
            .flatten()
            .for_each(|signal| *signal = Signal::default());
        a == b
    }
}
