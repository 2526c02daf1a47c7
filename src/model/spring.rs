//! Springs, and the ends of springs and joints.

use std::sync::Arc;

use super::{BodyId, Function, Model};
use crate::check::{finite_vector, non_negative};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::source::Location;

#[derive(Clone)]
pub(crate) enum End {
    Body(BodyId),
    /// A point on a body, in the body's axes.
    Offset(BodyId, Vec3),
    Point(Vec3),
    Path(Arc<dyn Function>),
}

impl End {
    pub fn body(&self) -> Option<BodyId> {
        if let Self::Body(id) | Self::Offset(id, _) = self { Some(*id) } else { None }
    }

    pub fn path(&self) -> Option<&Arc<dyn Function>> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// Checks the two ends of a spring, a rod or a joint.
    pub fn check_pair(noun: &str, ends: &[Self]) -> Result<()> {
        match [0, 1].map(|side| ends[side].body()) {
            [Some(a), Some(b)] if a == b => {
                Err(Error::invalid(format!("a {noun} cannot join a body to itself")))
            }
            [None, None] => {
                let has_point = ends.iter().any(|end| matches!(end, Self::Point(_)));
                let help = if has_point { "pass `p`, not `p.pos`" } else { "add a particle" };
                Err(Error::invalid(format!("a {noun} needs a body at one end at least")).with_help(help))
            }
            _ => ends.iter().try_for_each(|end| match end {
                Self::Point(point) | Self::Offset(_, point) => finite_vector("anchor", *point).map(drop),
                _ => Ok(()),
            }),
        }
    }
}

/// A spring in a world.
#[derive(Clone)]
pub(crate) struct SpringData {
    pub ends: [End; 2],
    pub k: f64,
    pub damping: f64,
    pub rest: f64,
    pub max_stretch: Option<f64>,
    pub law: Option<Arc<dyn Function>>,
    /// Whether its two bodies still collide.
    pub collides: bool,
    pub origin: Option<Location>,
}

impl SpringData {
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("k", self.k), ("damping", self.damping), ("rest", self.rest)] {
            non_negative(name, value)?;
        }
        self.max_stretch.map(|fraction| non_negative("max_stretch", fraction)).transpose()?;
        if self.max_stretch.is_some() && self.rest == 0.0 {
            return Err(Error::invalid("`max_stretch` is a fraction of the rest length, which is 0")
                .with_help("give the spring a `rest`"));
        }
        if self.law.is_some() && self.k != 0.0 {
            return Err(Error::invalid("a spring has a `k` or a `law`, not both"));
        }
        if self.max_stretch.is_some() && self.ends.iter().any(|end| matches!(end, End::Offset(..))) {
            return Err(Error::invalid("`max_stretch` does not work at a point on a body")
                .with_help("add a `rope` beside the spring"));
        }
        End::check_pair("spring", &self.ends)
    }

    /// The length that its `max_stretch` allows.
    pub fn longest(&self) -> f64 {
        self.max_stretch.map_or(f64::INFINITY, |fraction| self.rest * (1.0 + fraction))
    }

    pub fn rows(&self, model: &Model) -> [Option<usize>; 2] {
        self.ends.each_ref().map(|end| model.row_of(end))
    }

    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.ends.iter().filter_map(End::body)
    }

    pub fn functions(&self) -> impl Iterator<Item = &Arc<dyn Function>> {
        self.ends.iter().filter_map(End::path).chain(&self.law)
    }
}
