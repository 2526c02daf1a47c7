//! Rays, casts and overlaps.

use super::World;
use crate::check::{direction, finite_vector};
use crate::collision::{Posed, QueryTree, Solid};
use crate::error::{Error, Result};
use crate::geometry::{Entry, Pose, Quat, Shape, Vec3, parts_of, unit_rotation};
use crate::kernel::tracking;
use crate::model::{BodyId, Material, Thing};
use crate::platform::budget;

/// What a ray, a cast or a search for overlaps may find. By default that is all that collides, but for sensors.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Query {
    pub(crate) max: f64,
    pub(crate) skip: Vec<Thing>,
    pub(crate) layers: Option<Vec<String>>,
    pub(crate) as_body: Option<BodyId>,
    pub(crate) rot: Quat,
}

impl Default for Query {
    fn default() -> Self {
        Self::new()
    }
}

impl Query {
    /// At any distance.
    pub fn new() -> Self {
        Self { max: f64::INFINITY, skip: Vec::new(), layers: None, as_body: None, rot: Quat::identity() }
    }

    /// Looks no further than this.
    pub fn max(self, distance: f64) -> Self {
        Self { max: distance, ..self }
    }

    /// Leaves this body or plane out too.
    pub fn skip(mut self, thing: impl Into<Thing>) -> Self {
        self.skip.push(thing.into());
        self
    }

    /// Finds only what lies in these layers, and their sensors too.
    pub fn layers(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { layers: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Finds only what this body would hit, by its group and its layers, and not the body itself.
    pub fn as_body(self, body: BodyId) -> Self {
        Self { as_body: Some(body), ..self }
    }

    /// Turns the shape of a cast or of a search for overlaps.
    pub fn rot(self, rot: Quat) -> Self {
        Self { rot, ..self }
    }

    #[inline]
    pub(crate) fn admits(&self, material: &Material) -> bool {
        !material.is_ghost
            && self.layers.as_ref().map_or(!material.is_sensor, |names| material.lies_in(names))
    }

    fn checked_max(&self) -> Result<f64> {
        if self.max == f64::INFINITY { Ok(self.max) } else { crate::check::non_negative("max", self.max) }
    }

    fn pose(&self, pos: Vec3) -> Result<Pose> {
        Ok(Pose::new(finite_vector("pos", pos)?, unit_rotation("rot", parts_of(&self.rot))?))
    }
}

/// What a ray or a cast has met.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct QueryHit {
    /// A body or a plane.
    pub other: Thing,
    /// On its surface.
    pub point: Vec3,
    /// It points out of that surface.
    pub normal: Vec3,
    /// How far the ray or the shape has gone. It is 0 if that starts within the thing.
    pub distance: f64,
}

/// The tree, and the version of the world that it has last followed.
pub(super) type KnownTree = Option<Box<(u64, QueryTree)>>;

/// # Queries
impl World {
    /// The first thing along a ray. The direction may have any length.
    ///
    /// ```
    /// use sprung::{Query, RigidBody, Shape, World};
    ///
    /// let mut world = World::new();
    /// let ball = world.add_body(RigidBody::at([5.0, 0.0, 0.0]).shape(Shape::sphere(1.0)?))?;
    /// let hit = world.ray([0.0; 3], [2.0, 0.0, 0.0], &Query::new())?.unwrap();
    /// assert_eq!((hit.other, hit.distance), (ball.into(), 4.0));
    /// assert_eq!(world.ray([0.0; 3], [2.0, 0.0, 0.0], &Query::new().skip(ball))?, None);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn ray(
        &self,
        origin: impl Into<Vec3>,
        along: impl Into<Vec3>,
        query: &Query,
    ) -> Result<Option<QueryHit>> {
        let (origin, along) =
            (finite_vector("origin", origin.into())?, direction("direction", along.into())?);
        self.first_hit((origin, along), Vec3::zeros(), query, |other, max| {
            other.ray(origin, along, max).map(|entry| (entry, origin + entry.0 * along))
        })
    }

    /// The same for a shape that moves straight from `pos`. What it touches there, and does not move towards, is no hit.
    pub fn cast(
        &self,
        shape: &Shape,
        pos: impl Into<Vec3>,
        along: impl Into<Vec3>,
        query: &Query,
    ) -> Result<Option<QueryHit>> {
        let (own, along) = (
            Posed { solid: &Solid::of_shape(shape), pose: query.pose(pos.into())? },
            direction("direction", along.into())?,
        );
        let bounds = own.bounds().widened(1e-6 * shape.reach());
        let (center, half) = ((bounds.low + bounds.high) / 2.0, (bounds.high - bounds.low) / 2.0);
        budget::spend(8 * shape.pieces().len())?;
        self.first_hit((center, along), half, query, |other, max| own.cast(&other, along, max))
    }

    /// What a shape at `pos` overlaps: the bodies in order of creation, and then the planes. To touch is not to overlap.
    pub fn overlapping(&self, shape: &Shape, pos: impl Into<Vec3>, query: &Query) -> Result<Vec<Thing>> {
        let own = Posed { solid: &Solid::of_shape(shape), pose: query.pose(pos.into())? };
        self.with_present_tree(|tree| {
            let near = tree.meeting(&own.bounds());
            budget::spend(8 * near.len() * shape.pieces().len())?;
            let overlaps =
                |other: Posed| own.gap(&other, 1e-3 * shape.reach()) < -100.0 * own.tolerance(&other);
            let found = near
                .into_iter()
                .filter(|&at| self.is_wanted(query, at) && tree.posed(at).is_some_and(overlaps));
            Ok(found.map(|at| self.model().thing_at(at)).collect())
        })
    }

    #[inline]
    fn is_wanted(&self, query: &Query, index: usize) -> bool {
        let (thing, material) = (self.model().thing_at(index), self.model().material_at(index));
        let passes = |id: BodyId| {
            thing == id.into() || self.material(id).is_ok_and(|own| own.passes_through(material))
        };
        query.admits(material)
            && !query.as_body.is_some_and(passes)
            && !query.skip.contains(&thing)
            && !self.removals.contains(&thing)
    }

    #[inline]
    fn first_hit(
        &self,
        ray: (Vec3, Vec3),
        half: Vec3,
        query: &Query,
        meet: impl Fn(Posed, f64) -> Option<(Entry, Vec3)>,
    ) -> Result<Option<QueryHit>> {
        let max = query.checked_max()?;
        self.with_present_tree(|tree| {
            let found = tree.first_along(ray, half, max, |index, other, max| {
                // A particle without a radius has nothing to hit.
                let is_solid = other.solid.reach > 0.0 || index >= self.body_count();
                meet(other, max).filter(|_| is_solid && self.is_wanted(query, index)).map(|it| (it.0.0, it))
            });
            Ok(found.map(|(index, ((distance, normal), point))| QueryHit {
                other: self.model().thing_at(index),
                point,
                normal,
                distance,
            }))
        })
    }

    #[inline]
    fn with_present_tree<T>(&self, work: impl FnOnce(&mut QueryTree) -> Result<T>) -> Result<T> {
        if self.settings().periodic.repeats() {
            return Err(Error::invalid(
                "rays, casts, overlaps and touches do not work where space is `periodic`",
            )
            .with_help("find what is near by a `pair_sum`"));
        }
        if tracking::is_live() && self.is_tracked() {
            tracking::lose(Error::invalid("a ray, a cast, an overlap or a touch carries no derivative"));
        }
        self.with_tree_in(self.version, self.content.motion.columns(), work)
    }

    /// Lends the tree for a state, which is that of this `version` of the world, or of none for 0.
    #[inline]
    pub(super) fn with_tree_in<T>(
        &self,
        version: u64,
        motion: crate::model::Columns,
        work: impl FnOnce(&mut QueryTree) -> Result<T>,
    ) -> Result<T> {
        let mut known = self.query_tree.take().unwrap_or_default();
        if std::mem::replace(&mut known.0, version) != version || version == 0 {
            budget::spend(1 + self.body_count() / 16)?;
            known.1.update(&self.context(), motion);
        }
        let result = work(&mut known.1);
        self.query_tree.set(Some(known));
        result
    }

    pub(super) fn with_tree<T>(&self, work: impl FnOnce(&mut QueryTree) -> T) -> Result<T> {
        self.with_present_tree(|tree| Ok(work(tree)))
    }
}
