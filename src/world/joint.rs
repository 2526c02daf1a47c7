//! What a rod, a rope, a joint or a user's constraint consists of.

use std::sync::Arc;

use super::{Anchor, BodyId, End, Function, Mat3, Role, finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::source::Location;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq)]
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
#[derive(Clone, Debug, Default, PartialEq)]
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

#[derive(Clone, Copy, Debug, PartialEq)]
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

    pub(super) fn tether(kind: JointKind, ends: [Anchor; 2], length: Option<f64>) -> Self {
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

    pub(super) fn check(&self) -> Result<()> {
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
    pub(super) fn check(&self, kind: JointKind) -> Result<()> {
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
