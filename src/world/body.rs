//! Particles: adding them, and reading and changing their properties.

use std::collections::BTreeMap;

use super::World;
use super::parts::fields;
use crate::check::finite_vector;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Body, BodyId, Lock, Material, Value, unlocked};
use crate::text;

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
            kinematic: false,
            lock: Lock::default(),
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

    /// Lets it go on at its own velocity. It pushes others, and is not pushed.
    pub fn kinematic(mut self) -> Self {
        self.body.kinematic = true;
        self
    }

    /// Keeps it from moving along some axes.
    pub fn lock(mut self, lock: Lock) -> Self {
        self.body.lock = lock;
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

    /// Sets its colour in pictures: a name, `"#rrggbb"`, or `[r, g, b]` from 0 to 1.
    pub fn color(mut self, color: impl Into<Value>) -> Self {
        self.body.labels_mut().color = Some(color.into());
        self
    }

    /// Gives it a map of the scene's own values.
    pub fn data(mut self, data: BTreeMap<String, Value>) -> Self {
        self.body.labels_mut().data = data.into();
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
    /// Checks a body's `vel` or `omega`, and leaves out its parts along locked axes.
    pub(super) fn check_rate(&self, body: &Body, name: &str, rate: Vec3) -> Result<Vec3> {
        if finite_vector(name, rate)? != Vec3::zeros() && body.fixed {
            let article = if name == "vel" { "a" } else { "an" };
            return Err(Error::invalid(format!("a fixed body cannot have {article} `{name}`"))
                .with_help("make it `kinematic`, move it with `animate`, or unfix it"));
        }
        let rate = unlocked(rate, if name == "vel" { body.lock.pos } else { body.lock.rot });
        if self.settings().planar { within_plane(name, rate) } else { Ok(rate) }
    }

    pub(super) fn check_planar(&self) -> Result<()> {
        let motion = self.content.motion.columns();
        (0..self.body_count()).try_for_each(|row| {
            let both = within_plane("vel", motion.vel(row))
                .and(within_plane("omega", self.model().spin_in(row, motion).1));
            both.map(drop)
                .map_err(|error| error.in_context(|| format!("of {}", self.model().describe_row(row))))
        })
    }

    /// Adds a particle.
    pub fn add_particle(&mut self, mut particle: Particle) -> Result<BodyId> {
        self.check_particle(&particle)?;
        particle.body.born = self.time();
        let id = self.next_body_id();
        self.insert_particle(id, particle);
        self.sort_last_body();
        self.launch(id).map(|()| id)
    }

    pub(super) fn check_particle(&self, particle: &Particle) -> Result<()> {
        self.model().bodies.make_room(10_000_000)?;
        finite_vector("pos", particle.pos)?;
        self.check_rate(&particle.body, "vel", particle.vel)?;
        particle.body.check()?;
        self.refuse_taken_name(particle.body.name(), None)
    }

    pub(super) fn insert_particle(&mut self, id: BodyId, Particle { pos, vel, mut body }: Particle) {
        body.lock_inertia();
        self.restart();
        let vel = self.check_rate(&body, "vel", vel).unwrap_or(vel);
        self.content.motion.push(pos, vel);
        let model = self.edit_model_at((!body.fixed).then_some([id]));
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
        self.model().bodies.ids().iter().copied().filter(|&id| !self.removals.contains(&id.into()))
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

    /// How many bodies there are.
    pub fn body_count(&self) -> usize {
        self.model().bodies.len()
    }

    /// The body with this name.
    pub fn body(&self, name: &str) -> Result<BodyId> {
        let found = self.model().names.get(name).copied().filter(|&id| self.contains(id));
        let names = self.model().bodies.items().iter().filter_map(Body::name);
        found.ok_or_else(|| text::unknown("body", name, names))
    }

    pub(crate) fn body_row(&self, id: BodyId) -> Result<usize> {
        self.refuse_removed(id)?;
        self.model().bodies.row(id)
    }

    pub(crate) fn properties(&self, id: BodyId) -> Result<&Body> {
        Ok(&self.model().bodies.items()[self.body_row(id)?])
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
        Ok(self.model().mass_in(self.body_row(id)?, self.content.motion.columns()))
    }

    /// Moves the body, and keeps its velocity.
    pub fn set_position(&mut self, id: BodyId, pos: impl Into<Vec3>) -> Result<()> {
        self.set_motion(id, finite_vector("pos", pos.into())?, self.velocity(id)?)?;
        self.draw_as_jump(id);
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
        self.change_motion(|motion| motion.set(row, pos, vel))?;
        self.launch(id)
    }

    /// The body's name, if it has one.
    pub fn name(&self, id: BodyId) -> Result<Option<&str>> {
        self.properties(id).map(Body::name)
    }

    /// Sets [`name`](Self::name). No two bodies have the same.
    pub fn set_name(&mut self, id: BodyId, name: Option<&str>) -> Result<()> {
        self.edit_body(id, |body| body.labels_mut().name = name.map(String::from))
    }

    /// The body's colour, as [`Particle::color`] takes it.
    pub fn color(&self, id: BodyId) -> Result<Option<&Value>> {
        self.properties(id).map(Body::color)
    }

    /// Sets [`color`](Self::color).
    pub fn set_color(&mut self, id: BodyId, color: Option<Value>) -> Result<()> {
        self.edit_body(id, |body| body.labels_mut().color = color)
    }

    /// The time since the body was added.
    pub fn age(&self, id: BodyId) -> Result<f64> {
        Ok(self.time() - self.properties(id)?.born)
    }

    fields! {
        BodyId, properties, edit_body;
        /// The particle's radius.
        radius, set_radius, radius: f64;
        /// Whether the body is held where it is. Fixing it stops it.
        is_fixed, set_fixed, fixed: bool;
        /// The age at which the body is removed; infinite for one that stays.
        lifetime, set_lifetime, lifetime: f64;
    }

    /// Changes a body's properties, or nothing if the result can't be right. Fixing it stops it.
    pub(super) fn edit_body(&mut self, id: BodyId, change: impl FnOnce(&mut Body)) -> Result<()> {
        let row = self.body_row(id)?;
        let before = self.properties(id)?.clone();
        let mut body = before.clone();
        change(&mut body);
        body.kinematic &= before.fixed || !body.fixed;
        body.lock_inertia();
        body.check()?;
        body.check_shape(|| self.model().describe_row(row))?;
        self.refuse_taken_name(body.name(), Some(id))?;
        if body.fixed && !before.fixed {
            self.set_motion(id, self.position(id)?, Vec3::zeros())?;
            self.set_spin(id, (self.rotation(id)?, Vec3::zeros()))?;
        }
        let kind = |it: &Body| (it.fixed, it.kinematic, it.lock, it.radius);
        if kind(&body) != kind(&before) || body.material() != before.material() {
            self.restart();
        }
        let model = self.edit_model_at(
            (!body.fixed && !before.fixed && body.kinematic == before.kinematic).then_some([id]),
        );
        if body.name() != before.name() {
            before.name().and_then(|name| model.names.remove(name));
            model.names.extend(body.name().map(|name| (name.to_owned(), id)));
        }
        model.bodies.items_mut()[row] = body;
        if before.kinematic { Ok(()) } else { self.launch(id) }
    }
}

fn within_plane(name: &str, rate: Vec3) -> Result<Vec3> {
    let (kept, rule) =
        if name == "vel" { (rate.xy().push(0.0), "have no z") } else { (Vec3::ith(2, rate.z), "be about z") };
    if (rate - kept).norm() > 1e-12 * rate.norm() {
        let message = format!("in a `planar` world `{name}` must {rule}, and this is {}", text::point(rate));
        let error = Error::invalid(message);
        return Err(error.with_help("keep the motion in the xy plane, or turn `planar` off"));
    }
    Ok(kept)
}
