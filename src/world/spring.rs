//! Springs and their anchors: adding them, and reading and changing them.

use std::sync::Arc;

use super::closure::path_function;
use super::forces::SpringReading;
use super::{BodyId, Function, SpringId, Vec3, World, non_negative};
use crate::check::finite_vector;
use crate::error::{Error, Result};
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
    pub(super) fn check_pair(noun: &str, ends: &[Self]) -> Result<()> {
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

/// One end of a spring, a rod or a rope: a [`BodyId`], a point on a body, a fixed point, or a moving point.
#[derive(Clone)]
pub struct Anchor(pub(crate) End);

impl Anchor {
    /// A point on a body, in the body's axes.
    pub fn on(body: BodyId, local: impl Into<Vec3>) -> Self {
        Self(End::Offset(body, local.into()))
    }

    /// A point that moves with time. Its velocity is found by finite differences.
    pub fn moving(path: impl Fn(f64) -> Vec3 + Send + Sync + 'static) -> Self {
        Self(End::Path(path_function(path)))
    }
}

impl From<BodyId> for Anchor {
    fn from(body: BodyId) -> Self {
        Self(End::Body(body))
    }
}

impl From<Vec3> for Anchor {
    fn from(point: Vec3) -> Self {
        Self(End::Point(point))
    }
}

impl From<[f64; 3]> for Anchor {
    fn from(point: [f64; 3]) -> Self {
        Vec3::from(point).into()
    }
}

/// A spring's constants, for [`World::add_spring`]. Tension is k (length − rest) + damping × rate.
#[derive(Clone)]
#[must_use]
pub struct Spring {
    pub(crate) k: f64,
    pub(crate) damping: f64,
    pub(crate) rest: Option<f64>,
    pub(crate) max_stretch: Option<f64>,
    /// Takes the place of k (length − rest).
    pub(crate) law: Option<Arc<dyn Function>>,
    pub(crate) origin: Option<Location>,
}

impl Spring {
    /// An undamped spring of stiffness `k`, at rest where it is added.
    pub fn new(k: f64) -> Self {
        Self { k, damping: 0.0, rest: None, max_stretch: None, law: None, origin: None }
    }

    /// Resists motion along the spring's own direction.
    pub fn damping(mut self, damping: f64) -> Self {
        self.damping = damping;
        self
    }

    /// Sets the length at which the spring has no tension.
    pub fn rest(mut self, length: f64) -> Self {
        self.rest = Some(length);
        self
    }

    /// Keeps the spring within this fraction above its rest length, as a rope beside it would.
    pub fn max_stretch(mut self, fraction: f64) -> Self {
        self.max_stretch = Some(fraction);
        self
    }
}

/// A spring in a world.
#[derive(Clone)]
pub(crate) struct Link {
    pub ends: [End; 2],
    pub k: f64,
    pub damping: f64,
    pub rest: f64,
    pub max_stretch: Option<f64>,
    pub law: Option<Arc<dyn Function>>,
    pub origin: Option<Location>,
}

impl Link {
    pub(super) fn check(&self) -> Result<()> {
        for (name, value) in [("k", self.k), ("damping", self.damping), ("rest", self.rest)] {
            non_negative(name, value)?;
        }
        if self.max_stretch.map(|fraction| non_negative("max_stretch", fraction)).transpose()?.is_some()
            && self.rest == 0.0
        {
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

    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.ends.iter().filter_map(End::body)
    }

    pub fn functions(&self) -> impl Iterator<Item = &Arc<dyn Function>> {
        self.ends.iter().filter_map(End::path).chain(&self.law)
    }
}

impl World {
    /// Joins two anchors, of which one at least is a body.
    pub fn add_spring(
        &mut self,
        a: impl Into<Anchor>,
        b: impl Into<Anchor>,
        spring: Spring,
    ) -> Result<SpringId> {
        let Spring { k, damping, rest, max_stretch, law, origin } = spring;
        let mut link = Link {
            ends: [a.into().0, b.into().0],
            k,
            damping,
            rest: rest.unwrap_or(1.0),
            max_stretch,
            law,
            origin,
        };
        link.check()?;
        let [from, to] = link.ends.each_ref().map(|end| self.end_position(end));
        let distance = (to? - from?).norm();
        link.rest = rest.unwrap_or(distance);
        link.check()?;
        self.model().springs.make_room(100_000_000)?;
        let id = self.next_id();
        self.edit_model().springs.push(id, link);
        max_stretch.into_iter().for_each(|_| self.disturb());
        Ok(id)
    }

    pub(crate) fn end_position(&self, end: &End) -> Result<Vec3> {
        match end {
            End::Body(id) => self.position(*id),
            End::Offset(id, local) => Ok(self.point_motion(*id, *local)?.0),
            End::Point(point) => Ok(*point),
            End::Path(path) => self.path_position(path),
        }
    }

    pub(crate) fn link(&self, id: SpringId) -> Result<&Link> {
        self.refuse_doomed(id)?;
        let link = &self.model().springs.items()[self.model().springs.row(id)?];
        if link.bodies().any(|body| self.refuse_doomed(body).is_err()) {
            return Err(super::table::gone(id.into()));
        }
        Ok(link)
    }

    pub(crate) fn edit_link(&mut self, id: SpringId, change: impl FnOnce(&mut Link)) -> Result<()> {
        let mut link = self.link(id)?.clone();
        let longest = link.longest();
        change(&mut link);
        link.check()?;
        if link.longest() != longest {
            self.disturb();
        }
        let row = self.model().springs.row(id)?;
        self.edit_model().springs.items_mut()[row] = link;
        Ok(())
    }

    /// The distance between the spring's ends.
    pub fn spring_length(&self, id: SpringId) -> Result<f64> {
        SpringReading::Length.of(self, self.link(id)?)
    }

    /// The spring's pull, with damping and without what its `max_stretch` bears; negative when it pushes.
    pub fn spring_tension(&self, id: SpringId) -> Result<f64> {
        let link = self.link(id)?;
        let tension = SpringReading::Tension.of(self, link)?;
        self.require_finite(tension.is_finite(), "the tension of this spring", || {
            Ok(Some(("spring", link.origin.clone())))
        })?;
        Ok(tension)
    }
}
