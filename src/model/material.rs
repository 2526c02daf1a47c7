//! How things behave in contact, and the planes that bodies rest on.

use std::sync::Arc;

use super::body::check_label;
use super::{Filter, FrictionSource, Model, Thing, Value};
use crate::check::{direction, finite_vector, non_negative};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::text;

/// What a surface is like. A value that only one of a pair sets is used; where both do, their
/// geometric mean; where neither does, 0.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Material {
    /// The share of the speed of approach that an impact gives back, from 0 to 1.
    pub restitution: Option<f64>,
    /// The coefficient of friction while sliding.
    pub friction: Option<f64>,
    /// The coefficient of friction at rest, which is otherwise the same.
    pub static_friction: Option<f64>,
    /// A length: the torque against rolling is at most this times the normal force.
    pub rolling_friction: Option<f64>,
    /// It passes through the others of this group.
    pub group: Option<String>,
    /// The layer that it lies in. Without one, that is `"default"`.
    pub layer: Option<String>,
    /// The only layers that it collides with. Both sides must agree.
    pub hits: Option<Vec<String>>,
    /// It pushes nothing, and tells what it overlaps. Only a body can be one.
    pub is_sensor: bool,
    pub(crate) is_ghost: bool,
    pub(crate) filter: Option<Arc<Filter>>,
}

/// The coefficients of a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PairMaterial {
    pub restitution: f64,
    pub friction: f64,
    pub static_friction: f64,
    pub rolling_friction: f64,
}

impl Material {
    pub(crate) const PLAIN: &Self = &Self {
        restitution: None,
        friction: None,
        static_friction: None,
        rolling_friction: None,
        is_ghost: false,
        group: None,
        layer: None,
        hits: None,
        is_sensor: false,
        filter: None,
    };

    /// Sets the restitution.
    pub fn restitution(self, restitution: f64) -> Self {
        Self { restitution: Some(restitution), ..self }
    }

    /// Sets the coefficient of friction while sliding.
    pub fn friction(self, friction: f64) -> Self {
        Self { friction: Some(friction), ..self }
    }

    /// Sets the coefficient of friction at rest.
    pub fn static_friction(self, friction: f64) -> Self {
        Self { static_friction: Some(friction), ..self }
    }

    /// Sets the length of rolling friction.
    pub fn rolling_friction(self, length: f64) -> Self {
        Self { rolling_friction: Some(length), ..self }
    }

    /// Sets whether it collides at all.
    pub fn collide(self, collides: bool) -> Self {
        Self { is_ghost: !collides, ..self }
    }

    /// Whether it collides at all.
    pub fn collides(&self) -> bool {
        !self.is_ghost
    }

    /// Lets it pass through the others of this group.
    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }

    /// Puts it in this layer.
    pub fn layer(self, name: impl Into<String>) -> Self {
        Self { layer: Some(name.into()), ..self }
    }

    /// Lets it collide only with these layers.
    pub fn hits(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { hits: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets whether it is a sensor.
    pub fn sensor(self, is_sensor: bool) -> Self {
        Self { is_sensor, ..self }
    }

    #[inline]
    pub(crate) fn pushes_nothing(&self) -> bool {
        self.is_ghost || self.is_sensor
    }

    pub(crate) fn lies_in(&self, layers: &[String]) -> bool {
        layers.iter().any(|name| name == self.layer.as_deref().unwrap_or("default"))
    }

    /// For what is no body.
    pub(crate) fn refuse_sensor(&self) -> Result<()> {
        match self.is_sensor {
            true => {
                Err(Error::invalid("only a body can be a `sensor`")
                    .with_help("use a fixed body with a `cuboid`"))
            }
            false => Ok(()),
        }
    }

    /// One of its coefficients by name, as it acts against a surface that sets none.
    pub(crate) fn coefficient(&self, name: &str) -> f64 {
        let own = self.blend(Self::PLAIN);
        match name {
            "restitution" => own.restitution,
            "friction" => own.friction,
            "rolling_friction" => own.rolling_friction,
            _ => own.static_friction,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (name, value) in [
            ("restitution", self.restitution),
            ("friction", self.friction),
            ("static_friction", self.static_friction),
            ("rolling_friction", self.rolling_friction),
        ] {
            value.map(|value| non_negative(name, value)).transpose()?;
        }
        if let Some(restitution) = self.restitution.filter(|&it| it > 1.0) {
            let message = format!("`restitution` must be from 0 to 1, not {}", text::exact(restitution));
            return Err(Error::invalid(message).with_help("to add energy, give an impulse in `on_collision`"));
        }
        if self.static_friction.zip(self.friction).is_some_and(|(at_rest, sliding)| at_rest < sliding) {
            return Err(Error::invalid("`static_friction` must not be below `friction`"));
        }
        Ok(())
    }

    pub(crate) fn blend(&self, other: &Self) -> PairMaterial {
        let mean = |of: fn(&Self) -> Option<f64>| match (of(self), of(other)) {
            (Some(a), Some(b)) if a != b => (a * b).sqrt(),
            (a, b) => a.or(b).unwrap_or(0.0),
        };
        let coefficient = |of: fn(&Self) -> Option<f64>| match self.friction_source(other) {
            Some(FrictionSource::Side(side)) => of([self, other][side]).unwrap_or(0.0),
            Some(FrictionSource::Value(value)) => value,
            None => mean(of),
        };
        let friction = coefficient(|it| it.friction);
        let static_friction = coefficient(|it| it.static_friction.or(it.friction)).max(friction);
        let (restitution, rolling_friction) = (mean(|it| it.restitution), mean(|it| it.rolling_friction));
        PairMaterial { restitution, friction, static_friction, rolling_friction }
    }

    pub(crate) fn friction_source(&self, other: &Self) -> Option<FrictionSource> {
        Filter::friction_source(
            [self.filter.as_ref()?, other.filter.as_ref()?],
            [self.friction, other.friction],
        )
    }

    /// Whether it passes through anything, unless it is a ghost.
    pub(crate) fn is_filtered(&self) -> bool {
        self.group.is_some() || self.filter.is_some() || self.hits.is_some()
    }

    /// True only if each of them passes through each other. It finds the common cases, in one pass.
    pub(crate) fn all_pass_through<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> bool {
        let Some(first) = all.clone().next().filter(|it| it.is_filtered()) else { return false };
        let is_group = first.group.is_some() && all.clone().all(|it| it.group == first.group);
        is_group || Filter::all_pass_through(all.map(|it| it.filter.as_deref()))
    }

    #[inline]
    pub(crate) fn passes_through(&self, other: &Self) -> bool {
        (self.group.is_some() && self.group == other.group)
            || self.hits.as_ref().is_some_and(|layers| !other.lies_in(layers))
            || other.hits.as_ref().is_some_and(|layers| !self.lies_in(layers))
            || self.filter.as_ref().zip(other.filter.as_ref()).is_some_and(|(a, b)| a.passes_through(b))
    }
}

/// A fixed plane. All behind it is solid.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plane {
    /// It points out of the solid. A world scales it to length 1.
    pub normal: [f64; 3],
    /// Any point on it.
    pub point: [f64; 3],
    /// For errors and outputs.
    pub name: Option<String>,
    /// For pictures: a name, `"#rrggbb"`, or `[r, g, b]` from 0 to 1.
    pub color: Option<Value>,
    /// How it behaves in contact.
    pub material: Material,
}

impl Plane {
    /// Through `point`, with no name and the default material.
    pub fn new(normal: impl Into<Vec3>, point: impl Into<Vec3>) -> Self {
        let (normal, point) = (normal.into().into(), point.into().into());
        Self { normal, point, name: None, color: None, material: Material::default() }
    }

    /// Scales the normal to length 1.
    pub(crate) fn checked(self) -> Result<Self> {
        finite_vector("point", self.point.into())?;
        check_label(self.name.as_deref(), self.color.as_ref())?;
        self.material.check().and(self.material.refuse_sensor())?;
        Ok(Self { normal: direction("normal", self.normal.into())?.into(), ..self })
    }
}

/// Where contact is concerned, the planes are counted after the bodies.
impl Model {
    pub fn material_at(&self, index: usize) -> &Material {
        match index.checked_sub(self.body_count()) {
            Some(plane) => &self.planes.items()[plane].material,
            None => self.bodies.items()[index].material(),
        }
    }

    pub fn index_of(&self, thing: Thing) -> Option<usize> {
        match thing {
            Thing::Body(id) => self.bodies.find(id),
            Thing::Plane(id) => Some(self.body_count() + self.planes.find(id)?),
            _ => None,
        }
    }

    pub(crate) fn thing_at(&self, index: usize) -> Thing {
        match index.checked_sub(self.body_count()) {
            Some(plane) => self.planes.ids()[plane].into(),
            None => self.bodies.ids()[index].into(),
        }
    }
}
