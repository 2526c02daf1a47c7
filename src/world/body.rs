//! Particles: adding them, and reading and changing their properties.

use std::sync::Arc;

use super::value::finite_vector;
use super::{BodyId, Data, Value, VariableId, Vec3, World, non_negative, positive};
use crate::error::{Error, Result};
use crate::text;

/// What a body is, apart from where it is and how it moves.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub mass: f64,
    pub radius: f64,
    pub born: f64,
    /// Infinite for a body that stays.
    pub lifetime: f64,
    pub fixed: bool,
    labels: Option<Arc<Labels>>,
}

/// The properties that most bodies of a large scene go without.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub name: Option<String>,
    pub color: Option<Value>,
    pub data: Data,
    /// What holds the mass, if a closure gives it.
    pub varying_mass: Option<VariableId>,
}

impl Body {
    pub fn name(&self) -> Option<&str> {
        self.labels.as_ref()?.name.as_deref()
    }

    pub fn color(&self) -> Option<&Value> {
        self.labels.as_ref()?.color.as_ref()
    }

    pub fn data(&self) -> Option<&Data> {
        self.labels.as_ref().map(|labels| &labels.data)
    }

    pub fn varying_mass(&self) -> Option<VariableId> {
        self.labels.as_ref()?.varying_mass
    }

    pub fn labels_mut(&mut self) -> &mut Labels {
        Arc::make_mut(self.labels.get_or_insert_default())
    }

    pub fn expiry(&self) -> f64 {
        self.born + self.lifetime
    }

    fn check(&self) -> Result<()> {
        positive("mass", self.mass)?;
        non_negative("radius", self.radius)?;
        if self.lifetime != f64::INFINITY {
            positive("lifetime", self.lifetime)?;
        }
        if self.name() == Some("") {
            return Err(Error::invalid("`name` must not be empty"));
        }
        if let Some(color) = self.color() {
            let is_rgb = |rgb: Vec3| rgb.iter().all(|part| (0.0..=1.0).contains(part));
            if !matches!(color, Value::Text(_)) && !color.as_vec3().is_some_and(is_rgb) {
                return Err(color.mismatch("color", "a name, \"#rrggbb\", or [r, g, b] from 0 to 1"));
            }
        }
        self.data().map_or(Ok(()), |data| data.refuse_nan("data"))
    }
}

/// A point mass, to add with [`World::add_particle`]. It has mass 1 and is at rest unless told.
#[derive(Clone, Debug)]
#[must_use]
pub struct Particle {
    pub(crate) pos: Vec3,
    pub(crate) vel: Vec3,
    pub(crate) body: Body,
}

impl Particle {
    /// A particle at this position.
    pub fn at(pos: impl Into<Vec3>) -> Self {
        let body =
            Body { mass: 1.0, radius: 0.0, born: 0.0, lifetime: f64::INFINITY, fixed: false, labels: None };
        Self { pos: pos.into(), vel: Vec3::zeros(), body }
    }

    /// Sets the velocity.
    pub fn vel(mut self, vel: impl Into<Vec3>) -> Self {
        self.vel = vel.into();
        self
    }

    /// Sets the mass.
    pub fn mass(mut self, mass: f64) -> Self {
        self.body.mass = mass;
        self
    }

    /// Sets the radius.
    pub fn radius(mut self, radius: f64) -> Self {
        self.body.radius = radius;
        self
    }

    /// Holds the particle where it is.
    pub fn fixed(mut self) -> Self {
        self.body.fixed = true;
        self
    }

    /// Removes the particle after so many seconds.
    pub fn lifetime(mut self, seconds: f64) -> Self {
        self.body.lifetime = seconds;
        self
    }

    /// Names the particle, for [`World::body`], errors and outputs.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.body.labels_mut().name = Some(name.into());
        self
    }
}

fn check_velocity(body: &Body, vel: Vec3) -> Result<()> {
    if finite_vector("vel", vel)? != Vec3::zeros() && body.fixed {
        return Err(Error::invalid("a fixed body cannot have a `vel`")
            .with_help("move it with `animate`, or unfix it"));
    }
    Ok(())
}

impl World {
    /// Adds a particle.
    pub fn add_particle(&mut self, mut particle: Particle) -> Result<BodyId> {
        self.check_particle(&particle)?;
        particle.body.born = self.time();
        let id = self.next_body_id();
        self.insert_particle(id, particle);
        Ok(id)
    }

    pub(super) fn check_particle(&self, particle: &Particle) -> Result<()> {
        finite_vector("pos", particle.pos)?;
        check_velocity(&particle.body, particle.vel)?;
        particle.body.check()?;
        self.refuse_taken_name(particle.body.name(), None)
    }

    pub(super) fn insert_particle(&mut self, id: BodyId, Particle { pos, vel, body }: Particle) {
        self.disturb();
        self.content.motion.push(pos, vel);
        let model = self.edit_model();
        model.names.extend(body.name().map(|name| (name.to_owned(), id)));
        model.bodies.push(id, body);
    }

    fn refuse_taken_name(&self, name: Option<&str>, owner: Option<BodyId>) -> Result<()> {
        let Some(name) = name else { return Ok(()) };
        if self.model().names.get(name).is_some_and(|&id| Some(id) != owner && self.contains(id)) {
            let error = Error::invalid(format!("another body has the name `{name}`"));
            return Err(error.with_help("give each body its own `name`, or none"));
        }
        Ok(())
    }

    /// The bodies, in order of creation.
    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.model().bodies.ids().iter().copied().filter(|&id| !self.doomed.contains(&id.into()))
    }

    pub(crate) fn body_count(&self) -> usize {
        self.model().bodies.len()
    }

    /// The body with this name.
    pub fn body(&self, name: &str) -> Result<BodyId> {
        let found = self.model().names.get(name).copied().filter(|&id| self.contains(id));
        found.ok_or_else(|| {
            text::unknown("body", name, self.model().bodies.items().iter().filter_map(Body::name))
        })
    }

    pub(crate) fn body_row(&self, id: BodyId) -> Result<usize> {
        self.refuse_doomed(id)?;
        self.model().bodies.row(id)
    }

    pub(crate) fn properties(&self, id: BodyId) -> Result<&Body> {
        Ok(&self.model().bodies.items()[self.body_row(id)?])
    }

    /// How errors call the body in this row.
    pub(crate) fn describe_row(&self, row: usize) -> String {
        let bodies = &self.model().bodies;
        bodies.items()[row]
            .name()
            .map_or_else(|| format!("body {}", bodies.ids()[row].number()), |name| format!("`{name}`"))
    }

    /// Where the body is.
    pub fn position(&self, id: BodyId) -> Result<Vec3> {
        Ok(self.content.motion.columns().pos(self.body_row(id)?))
    }

    /// How the body moves.
    pub fn velocity(&self, id: BodyId) -> Result<Vec3> {
        Ok(self.content.motion.columns().vel(self.body_row(id)?))
    }

    /// The body's mass.
    pub fn mass(&self, id: BodyId) -> Result<f64> {
        Ok(self.mass_in(self.body_row(id)?, self.content.motion.columns()))
    }

    /// Moves the body, and keeps its velocity.
    pub fn set_position(&mut self, id: BodyId, pos: impl Into<Vec3>) -> Result<()> {
        self.set_motion(id, finite_vector("pos", pos.into())?, self.velocity(id)?)?;
        // A jump is drawn as one.
        self.content.previous = None;
        Ok(())
    }

    /// Sets the body's velocity.
    pub fn set_velocity(&mut self, id: BodyId, vel: impl Into<Vec3>) -> Result<()> {
        let vel = vel.into();
        check_velocity(self.properties(id)?, vel)?;
        self.set_motion(id, self.position(id)?, vel)
    }

    fn set_motion(&mut self, id: BodyId, pos: Vec3, vel: Vec3) -> Result<()> {
        let row = self.body_row(id)?;
        self.refuse_animated(id)?;
        if (pos, vel) == (self.position(id)?, self.velocity(id)?) {
            return Ok(());
        }
        self.change_motion(|motion| motion.set(row, pos, vel))
    }

    /// Changes a body's properties, or nothing if the result can't be right. Fixing it stops it.
    pub(crate) fn edit_body(&mut self, id: BodyId, change: impl FnOnce(&mut Body)) -> Result<()> {
        let row = self.body_row(id)?;
        let before = self.properties(id)?.clone();
        let mut body = before.clone();
        change(&mut body);
        body.check()?;
        self.refuse_taken_name(body.name(), Some(id))?;
        if body.fixed && !before.fixed {
            self.set_motion(id, self.position(id)?, Vec3::zeros())?;
        }
        let model = self.edit_model();
        if body.name() != before.name() {
            before.name().and_then(|name| model.names.remove(name));
            model.names.extend(body.name().map(|name| (name.to_owned(), id)));
        }
        model.bodies.items_mut()[row] = body;
        Ok(())
    }
}
