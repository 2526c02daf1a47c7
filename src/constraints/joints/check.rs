//! Refuses a joint that lacks a part of its form, or whose options can't be right.

use super::series::Series;
use crate::check::{all_finite, finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, unit_rotation};
use crate::model::{
    Actuator, End, JointData, JointForm, JointKind, JointOptions, JointSpring, Model, Motor, Servo, Signal,
    SignalSource,
};
use crate::text;

impl JointData {
    pub fn check(&self) -> Result<()> {
        let Self { kind: JointKind { name, form, .. }, options, .. } = self;
        let is_orthonormal = |axes: &[[f64; 3]; 3]| Mat3::from(*axes).is_special_orthogonal(1e-9);
        let is_whole = match (form, &self.ends[..]) {
            (JointForm::Closure, [_, ..]) => {
                options.conditions.is_some_and(|count| (1..=10_000).contains(&count))
            }
            (JointForm::Curve, [End::Body(_), _]) => {
                self.function.as_ref().is_some_and(|it| it.curve().is_some())
                    && options.smooth_range.is_some_and(|[low, high]| low <= high)
            }
            (JointForm::Distance, [_, _]) => options.length.is_some(),
            (JointForm::Coupling, [_, ..]) => {
                !self.linked.is_empty() && self.linked.iter().all(|it| it.1.is_finite())
            }
            (JointForm::Frames | JointForm::Series, [first, _]) => {
                first.body().is_some() && options.axes.is_some_and(|both| both.iter().all(is_orthonormal))
            }
            _ => false,
        };
        if !is_whole {
            let message = format!("this `{name}` lacks its ends, its axes, its length or its conditions");
            return Err(Error::invalid(message));
        }
        if !matches!(form, JointForm::Closure | JointForm::Coupling) {
            End::check_pair(name, &self.ends)?;
        }
        self.parameters.check()?;
        self.check_options(options)
    }

    pub fn check_options(&self, options: &JointOptions) -> Result<()> {
        if let Some(length) = options.length {
            self.require("length")?;
            positive("length", length)
                .map_err(|error| error.with_help("to hold two points together, use a `ball_joint`"))?;
        }
        if let Some([low, high]) = options.limits {
            self.require("limits")?;
            if !(low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY) {
                let [low, high] = [low, high].map(text::exact);
                let message = format!("`limits` must be [low, high] with low ≤ high, not [{low}, {high}]");
                return Err(Error::invalid(message));
            }
            self.joint_type().own_limits.map(|check| check([low, high])).transpose()?;
        }
        if let Some(Motor { speed, max_force }) = options.motor {
            self.require("motor")?;
            finite("speed", speed)?;
            (max_force != f64::INFINITY).then(|| non_negative("max_force", max_force)).transpose()?;
        }
        self.check_drive(options)?;
        options.break_force.map(|_| self.require("break_force")).transpose()?;
        let break_force = options.break_force.filter(|&it| it != f64::INFINITY);
        break_force.map(|force| positive("break_force", force)).transpose().map(drop)
    }

    fn check_drive(&self, options: &JointOptions) -> Result<()> {
        let number = |name: &str, signal: &Signal| match signal.0 {
            SignalSource::Number(number) => finite(name, number).map(drop),
            SignalSource::Rotation(_) => {
                Err(Error::invalid(format!("`{name}` must be a number, not a rotation")))
            }
            SignalSource::Function(_) => Ok(()),
        };
        number("effort", &options.effort)?;
        (!options.effort.is_zero()).then(|| self.require("effort")).transpose()?;
        for (name, value) in
            [("damping", options.damping), ("friction", options.friction), ("armature", options.armature)]
        {
            (non_negative(name, value)? > 0.0)
                .then(|| positive(name, value).and_then(|_| self.require(name)))
                .transpose()?;
        }
        if let Some(JointSpring { k, rest }) = options.spring {
            self.require("spring").and(non_negative("k", k)).and(finite("rest", rest))?;
        }
        if let Some(Servo { target, k, damping, max_force }) = &options.servo {
            self.require("servo").and(non_negative("k", *k)).and(non_negative("damping", *damping))?;
            (*max_force != f64::INFINITY).then(|| non_negative("max_force", *max_force)).transpose()?;
            match (&target.0, &self.kind.coordinate) {
                (_, Some(_)) => number("target", target)?,
                (SignalSource::Rotation(parts), None) => unit_rotation("target", *parts).map(drop)?,
                (SignalSource::Number(_), None) => {
                    return Err(Error::invalid("the `target` of a ball_joint must be a rotation"));
                }
                (SignalSource::Function(_), None) => {}
            }
        }
        if let Some(Actuator { control, control_range, gain, law }) = options.actuator.as_deref() {
            self.require("control").and(number("control", control))?;
            all_finite("gain", &[*gain, law.force, law.k, law.damping])?;
            if ![control_range, &law.bounds].iter().all(|[low, high]| low <= high) {
                return Err(Error::invalid("the ranges of an actuator must be [low, high] with low ≤ high"));
            }
        }
        Ok(())
    }

    /// Refuses a series or a coupling whose joints are not all there, before it or beside it.
    pub fn check_links(&self, place: usize, model: &Model) -> Result<()> {
        let fits = |(at, other, _): (usize, &JointData, f64)| match self.kind.form {
            JointForm::Series => {
                other.kind.form == JointForm::Series
                    && other.linked == self.linked
                    && other.bodies().eq(self.bodies())
            }
            JointForm::Coupling => {
                at < place && other.kind.coordinate.is_some() && other.kind.form != JointForm::Coupling
            }
            _ => false,
        };
        let is_whole = model.linked_to(self).filter(|&it| fits(it)).count() == self.linked.len();
        let is_series = || model.linked_to(self).any(|it| it.0 == place) && Series::of(self, model).is_some();
        if is_whole && (self.kind.form != JointForm::Series || is_series()) {
            return Ok(());
        }
        Err(Error::invalid(format!("{} lacks the joints that it goes with", model.describe_joint(self))))
    }
}
