//! Curves as scripts hold them, and what compiled closures can ask of them.

use std::sync::Arc;

use rhai::Dynamic;

use super::builtins::{Checks, Math, Rotation};
use super::convert;
use crate::curve::{AnyCurve, Point};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, tracking};
use crate::model::{Function, Role};
use crate::sensitivity::unsupported;
use crate::text;
use crate::world::{Gives, Keyed};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Number,
    Vector,
    Rotation,
}

impl Kind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Number => "numbers",
            Self::Vector => "vectors",
            Self::Rotation => "rotations",
        }
    }

    pub fn to_dynamic(self, point: Point) -> Dynamic {
        match self {
            Self::Number => point.x.into(),
            Self::Vector => Dynamic::from(point.xyz()),
            Self::Rotation => Dynamic::from(Rotation([point.w, point.x, point.y, point.z])),
        }
    }
}

#[derive(Clone)]
pub(super) struct ScriptCurve {
    pub curve: AnyCurve,
    pub kind: Kind,
    pub making: Arc<Making>,
}

/// The call that made a curve, from which a state file makes it again.
pub(super) struct Making {
    pub name: &'static str,
    pub args: Vec<Dynamic>,
    /// How many curves lie within each other here.
    pub depth: usize,
}

impl PartialEq for ScriptCurve {
    fn eq(&self, other: &Self) -> bool {
        self.curve.address() == other.curve.address()
    }
}

impl ScriptCurve {
    pub fn of(value: &Dynamic) -> Option<Self> {
        value.read_lock::<Self>().map(|curve| curve.clone())
    }

    /// A curve that must be of this kind.
    pub fn read(name: &str, value: &Dynamic, kind: Kind) -> Result<Self> {
        Self::of(value)
            .filter(|curve| curve.kind == kind)
            .ok_or_else(|| convert::mismatch(name, &format!("a curve of {}", kind.plural()), value))
    }

    pub fn describe(&self) -> String {
        let [start, end] = self.curve.domain().map(text::short);
        format!("{} curve of {} over [{start}, {end}]", self.making.name, self.kind.plural())
    }

    /// As a world's path or rotation in time. A number is a rotation's angle about z.
    pub fn into_function(self, role: Role) -> Arc<dyn Function> {
        let gives = match (self.kind, role) {
            (Kind::Number, Role::Turn) => Gives::Turn,
            (Kind::Number, _) => Gives::Number,
            _ => Gives::Point,
        };
        Arc::new(Keyed { curve: self.curve.clone(), gives, source: Some(Box::new(self)) })
    }

    fn value(&self, curve: &AnyCurve, u: &Math, order: usize, checks: &mut Checks) -> Result<Math> {
        let u = u.number()?;
        let is_tracked = super::tracking::is_on() && (u.is_tracked() || curve.is_tracked());
        let [x, y, z, w] = if is_tracked { curve.tracked_parts(u, order) } else { curve.parts(u, order) }?;
        checks.fault = checks.fault | x.is_nan();
        Ok(match self.kind {
            _ if curve.is_rotation() && order == 0 => Math::Rotation([w, x, y, z]),
            Kind::Number => Math::Float(x),
            _ => Math::Vector([x, y, z]),
        })
    }

    /// The methods that take numbers which need not be known yet. `None` for any other.
    pub fn ask(&self, method: &str, args: &[Math], checks: &mut Checks) -> Option<Result<Math>> {
        if matches!(method, "closest" | "frame") && self.curve.is_tracked() {
            tracking::lose(unsupported(&format!("`{method}` of a curve whose points are tracked")));
        }
        let mut number = |found: Result<Scalar>| {
            found.inspect(|x| checks.fault = checks.fault | x.is_nan()).map(Math::Float)
        };
        Some(match (method, args) {
            ("curvature", [u]) => number(u.number().and_then(|u| self.curve.curvature(u))),
            ("closest", [point]) => number(self.point(point).and_then(|point| self.curve.closest_to(point))),
            ("at", [u]) => self.value(&self.curve, u, 0, checks),
            ("derivative", [u]) => self.value(&self.curve, u, 1, checks),
            ("derivative", [u, n]) => {
                n.count("n", 100).and_then(|order| self.value(&self.curve, u, order, checks))
            }
            ("frame", [u]) => self.curve.frames().and_then(|frames| self.value(&frames, u, 0, checks)),
            _ => return None,
        })
    }

    fn point(&self, given: &Math) -> Result<[Scalar; 3]> {
        match self.kind {
            Kind::Number => Ok([given.number()?, Scalar::ZERO, Scalar::ZERO]),
            Kind::Vector => given.vector(),
            Kind::Rotation => Err(Error::invalid("a curve of rotations has no closest point")),
        }
    }
}
