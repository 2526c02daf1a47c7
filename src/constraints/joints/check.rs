//! Refuses a joint that lacks a part of its form, or whose options can't be right.

use crate::check::{finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::geometry::Mat3;
use crate::model::{End, JointData, JointForm, JointKind, JointOptions, Motor};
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
            (JointForm::Frames, [first, _]) => {
                first.body().is_some() && options.axes.is_some_and(|both| both.iter().all(is_orthonormal))
            }
            _ => false,
        };
        if !is_whole {
            let message = format!("this `{name}` lacks its ends, its axes, its length or its conditions");
            return Err(Error::invalid(message));
        }
        if *form != JointForm::Closure {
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
        (finite("effort", options.effort)? != 0.0).then(|| self.require("effort")).transpose()?;
        let break_force = options.break_force.filter(|&it| it != f64::INFINITY);
        break_force.map(|force| positive("break_force", force)).transpose().map(drop)
    }
}
