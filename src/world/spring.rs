//! Springs and their anchors: adding them, and reading and changing them.

use std::sync::Arc;

use super::World;
use super::closure::{numbers_function, path_function};
use super::parts::fields;
use crate::collision::{NEAR, shapes_overlap};
use crate::error::Result;
use crate::forces::SpringReading;
use crate::geometry::Vec3;
use crate::model::{BodyId, End, Function, SpringData, SpringId, gone};
use crate::source::Location;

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

    /// The body that it is, or is on.
    pub fn body(&self) -> Option<BodyId> {
        self.0.body()
    }

    /// The place of a point on a body, in the body's axes, or that of a fixed point.
    pub fn point(&self) -> Option<Vec3> {
        if let End::Offset(_, point) | End::Point(point) = self.0 { Some(point) } else { None }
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

    /// A spring whose closure gives the tension for a length, its rate and the time, in place of k (length − rest).
    pub fn law(tension: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        let law = move |numbers: Vec3, time| Vec3::new(tension(numbers.x, numbers.y, time), 0.0, 0.0);
        Self { law: Some(numbers_function(law)), ..Self::new(0.0) }
    }

    /// Resists motion along the spring's own direction.
    pub fn damping(self, damping: f64) -> Self {
        Self { damping, ..self }
    }

    /// Sets the length at which the spring has no tension.
    pub fn rest(self, length: f64) -> Self {
        Self { rest: Some(length), ..self }
    }

    /// Keeps the spring within this fraction above its rest length, as a rope beside it would.
    pub fn max_stretch(self, fraction: f64) -> Self {
        Self { max_stretch: Some(fraction), ..self }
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
        let ends = [a.into().0, b.into().0];
        let mut spring = SpringData {
            ends,
            k,
            damping,
            rest: rest.unwrap_or(1.0),
            max_stretch,
            law,
            collides: false,
            origin,
        };
        spring.check()?;
        let [from, to] = spring.ends.each_ref().map(|end| self.end_position(end));
        let distance = self.settings().periodic.nearest(to? - from?).norm();
        (spring.rest, spring.collides) = (rest.unwrap_or(distance), self.are_rigid_and_apart(&spring.ends));
        spring.check()?;
        self.model().springs.make_room(100_000_000)?;
        let id = self.next_id();
        let model = self.edit_model_at(Some(spring.bodies()));
        model.springs.push(id, spring);
        max_stretch.into_iter().for_each(|_| self.restart());
        Ok(id)
    }

    /// Whether these ends are on two shapes that don't overlap, beyond how far a contact may have sunk.
    pub(super) fn are_rigid_and_apart(&self, ends: &[End]) -> bool {
        let (model, motion) = (self.model(), self.content.motion.columns());
        let placed = |end: &End| {
            let row = model.row_of(end)?;
            Some((model.bodies.items()[row].rigid()?.shape.as_ref()?, model.frame_in(row, motion).pose))
        };
        let sunk = if self.content.contact.is_rough { NEAR } else { 1e-3 };
        placed(&ends[0]).zip(placed(&ends[1])).is_some_and(|(a, b)| !shapes_overlap([a, b], sunk))
    }

    pub(crate) fn end_position(&self, end: &End) -> Result<Vec3> {
        end.body().map(|id| self.refuse_removed(id)).transpose()?;
        self.stage().position_of(end)
    }

    pub(crate) fn spring(&self, id: SpringId) -> Result<&SpringData> {
        self.refuse_removed(id)?;
        let spring = &self.model().springs.items()[self.model().springs.row(id)?];
        if spring.bodies().any(|body| self.refuse_removed(body).is_err()) {
            return Err(gone(id.into()));
        }
        Ok(spring)
    }

    fn edit_spring(&mut self, id: SpringId, change: impl FnOnce(&mut SpringData)) -> Result<()> {
        let mut spring = self.spring(id)?.clone();
        let longest = spring.longest();
        change(&mut spring);
        spring.check()?;
        if spring.longest() != longest {
            self.restart();
        }
        let row = self.model().springs.row(id)?;
        let model = self.edit_model_at(Some(spring.bodies()));
        model.springs.items_mut()[row] = spring;
        Ok(())
    }

    fields! {
        SpringId, spring, edit_spring;
        /// The spring's stiffness; 0 beside a law.
        spring_k, set_spring_k, k: f64;
        /// The spring's damping.
        spring_damping, set_spring_damping, damping: f64;
        /// The length at which the spring has no tension.
        spring_rest, set_spring_rest, rest: f64;
        /// The fraction above its rest length that the spring stays within.
        spring_max_stretch, set_spring_max_stretch, max_stretch: Option<f64>;
    }

    /// The spring's two ends.
    pub fn spring_ends(&self, id: SpringId) -> Result<[Anchor; 2]> {
        Ok(self.spring(id)?.ends.clone().map(Anchor))
    }

    /// The distance between the spring's ends.
    pub fn spring_length(&self, id: SpringId) -> Result<f64> {
        SpringReading::Length.of(&self.stage(), self.spring(id)?)
    }

    /// The spring's pull, with damping and without what its `max_stretch` bears; negative when it pushes.
    pub fn spring_tension(&self, id: SpringId) -> Result<f64> {
        let spring = self.spring(id)?;
        let tension = SpringReading::Tension.of(&self.stage(), spring)?;
        let blame = || Ok(Some(("spring", spring.origin.clone())));
        self.require_finite(tension.is_finite(), "the tension of this spring", blame).map(|()| tension)
    }
}
