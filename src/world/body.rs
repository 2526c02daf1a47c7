//! Particles: adding them, and reading and changing their properties.

use std::sync::Arc;

use super::rigid::Rigid;
use super::{BodyId, Data, Mat3, Material, Value, VariableId, Vec3, World, non_negative, positive};
use crate::check::finite_vector;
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
    /// Its place among the rigid bodies.
    pub spin: Option<u32>,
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
    pub rigid: Option<Arc<Rigid>>,
    pub material: Material,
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

    pub fn rigid(&self) -> Option<&Rigid> {
        self.labels.as_ref()?.rigid.as_deref()
    }

    pub fn inertia(&self) -> Mat3 {
        self.rigid().map_or(Mat3::zeros(), |rigid| rigid.inertia.matrix)
    }

    pub fn material(&self) -> &Material {
        self.labels.as_ref().map_or(Material::PLAIN, |labels| &labels.material)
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
        check_label(self.name(), self.color())?;
        self.material().check()?;
        self.data().map_or(Ok(()), |data| data.refuse_nan("data"))
    }
}

pub(super) fn check_label(name: Option<&str>, color: Option<&Value>) -> Result<()> {
    if name == Some("") {
        return Err(Error::invalid("`name` must not be empty"));
    }
    let is_rgb = |rgb: Vec3| rgb.iter().all(|part| (0.0..=1.0).contains(part));
    match color.filter(|color| !matches!(color, Value::Text(_)) && !color.as_vec3().is_some_and(is_rgb)) {
        Some(color) => Err(color.mismatch("color", "a name, \"#rrggbb\", or [r, g, b] from 0 to 1")),
        None => Ok(()),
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
        let body = Body {
            mass: 1.0,
            radius: 0.0,
            born: 0.0,
            lifetime: f64::INFINITY,
            fixed: false,
            spin: None,
            labels: None,
        };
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

    /// Sets how it behaves in contact.
    pub fn material(mut self, material: Material) -> Self {
        if material != *self.body.material() {
            self.body.labels_mut().material = material;
        }
        self
    }
}

impl World {
    /// Checks a body's `vel` or `omega`.
    pub(super) fn check_rate(&self, body: &Body, name: &str, rate: Vec3) -> Result<Vec3> {
        if finite_vector(name, rate)? != Vec3::zeros() && body.fixed {
            let article = if name == "vel" { "a" } else { "an" };
            return Err(Error::invalid(format!("a fixed body cannot have {article} `{name}`"))
                .with_help("move it with `animate`, or unfix it"));
        }
        if self.settings().planar { within_plane(name, rate) } else { Ok(rate) }
    }

    pub(super) fn check_planar(&self) -> Result<()> {
        let motion = self.content.motion.columns();
        (0..self.body_count()).try_for_each(|row| {
            let both =
                within_plane("vel", motion.vel(row)).and(within_plane("omega", self.spin_in(row, motion).1));
            both.map(drop).map_err(|error| error.in_context(|| format!("of {}", self.describe_row(row))))
        })
    }

    /// Adds a particle.
    pub fn add_particle(&mut self, mut particle: Particle) -> Result<BodyId> {
        self.check_particle(&particle)?;
        particle.body.born = self.time();
        let id = self.next_body_id();
        self.insert_particle(id, particle);
        Ok(id)
    }

    pub(super) fn check_particle(&self, particle: &Particle) -> Result<()> {
        self.model().bodies.make_room(10_000_000)?;
        finite_vector("pos", particle.pos)?;
        self.check_rate(&particle.body, "vel", particle.vel)?;
        particle.body.check()?;
        self.refuse_taken_name(particle.body.name(), None)
    }

    pub(super) fn insert_particle(&mut self, id: BodyId, Particle { pos, vel, body }: Particle) {
        self.disturb();
        let vel = self.check_rate(&body, "vel", vel).unwrap_or(vel);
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

    /// The x, y and z of all bodies, each in the order of [`bodies`](Self::bodies). Nothing is copied.
    ///
    /// ```
    /// let scene = sprung::Scene::from_source("for i in 0..3 { world.particle(#{ pos: [i, 5] }); }")?;
    /// let [x, y, _z] = scene.world().positions();
    /// assert_eq!((x, y), (&[0.0, 1.0, 2.0][..], &[5.0; 3][..]));
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn positions(&self) -> [&[f64]; 3] {
        [0, 1, 2].map(|axis| self.content.motion.columns().column(axis))
    }

    /// The same for their velocities.
    pub fn velocities(&self) -> [&[f64]; 3] {
        [3, 4, 5].map(|axis| self.content.motion.columns().column(axis))
    }

    /// The body's name, if it has one.
    pub fn name(&self, id: BodyId) -> Result<Option<&str>> {
        self.properties(id).map(Body::name)
    }

    /// How many bodies there are.
    pub fn body_count(&self) -> usize {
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
        let vel = self.check_rate(self.properties(id)?, "vel", vel.into())?;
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
            self.set_spin(id, (self.rotation(id)?, Vec3::zeros()))?;
        }
        if (body.fixed, body.radius, body.material()) != (before.fixed, before.radius, before.material()) {
            self.disturb();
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

fn within_plane(name: &str, rate: Vec3) -> Result<Vec3> {
    let (kept, rule) =
        if name == "vel" { (rate.xy().push(0.0), "have no z") } else { (Vec3::ith(2, rate.z), "be about z") };
    if (rate - kept).norm() > 1e-12 * rate.norm() {
        let message = format!("in a `planar` world `{name}` must {rule}, and this is {}", text::point(rate));
        return Err(
            Error::invalid(message).with_help("keep the motion in the xy plane, or turn `planar` off")
        );
    }
    Ok(kept)
}
