//! Rigid bodies: adding them, and reading and changing how they are turned.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Particle, World};
use crate::check::{finite_vector, positive};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Quat, Shape, Vec3, parts_of, unit_rotation};
use crate::model::{BodyId, Inertia, Lock, Material, Rigid, SPIN, Value, unlocked, write_spin};

/// A rigid body, to add with [`World::add_body`]. It has mass 1 and is at rest unless told.
#[derive(Clone, Debug)]
#[must_use]
pub struct RigidBody {
    pub(crate) particle: Particle,
    pub(crate) shape: Option<Shape>,
    pub(crate) density: Option<f64>,
    pub(crate) inertia: Option<Mat3>,
    pub(crate) rot: Quat,
    pub(crate) omega: Vec3,
}

impl RigidBody {
    /// A body with its centre of mass here. Without a shape it does not collide.
    pub fn at(pos: impl Into<Vec3>) -> Self {
        let (rot, omega) = (Quat::identity(), Vec3::zeros());
        Self { particle: Particle::at(pos), shape: None, density: None, inertia: None, rot, omega }
    }

    /// Sets the shape, which gives the inertia too.
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Sets the mass.
    pub fn mass(self, mass: f64) -> Self {
        Self { particle: self.particle.mass(mass), density: None, ..self }
    }

    /// Takes the mass from the shape's volume.
    pub fn density(self, density: f64) -> Self {
        Self { density: Some(density), ..self }
    }

    /// Sets the inertia, in the body's axes.
    pub fn inertia(self, inertia: Mat3) -> Self {
        Self { inertia: Some(inertia), ..self }
    }

    /// Sets the rotation from the body's axes to the world's.
    pub fn rot(self, rot: Quat) -> Self {
        Self { rot, ..self }
    }

    /// Sets the velocity.
    pub fn vel(self, vel: impl Into<Vec3>) -> Self {
        Self { particle: self.particle.vel(vel), ..self }
    }

    /// Sets the angular velocity, in world axes.
    pub fn omega(self, omega: impl Into<Vec3>) -> Self {
        Self { omega: omega.into(), ..self }
    }

    /// Holds the body where it is.
    pub fn fixed(self) -> Self {
        Self { particle: self.particle.fixed(), ..self }
    }

    /// Lets it go on at its own velocities. It pushes others, and is not pushed.
    pub fn kinematic(self) -> Self {
        Self { particle: self.particle.kinematic(), ..self }
    }

    /// Keeps it from moving along some axes, and from turning about some.
    pub fn lock(self, lock: Lock) -> Self {
        Self { particle: self.particle.lock(lock), ..self }
    }

    /// Names the body, for [`World::body`], errors and outputs.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { particle: self.particle.name(name), ..self }
    }

    /// Removes the body after so many seconds.
    pub fn lifetime(self, seconds: f64) -> Self {
        Self { particle: self.particle.lifetime(seconds), ..self }
    }

    /// Sets its colour, as [`Particle::color`] does.
    pub fn color(self, color: impl Into<Value>) -> Self {
        Self { particle: self.particle.color(color), ..self }
    }

    /// Gives it a map of the scene's own values.
    pub fn data(self, data: BTreeMap<String, Value>) -> Self {
        Self { particle: self.particle.data(data), ..self }
    }

    /// Sets how it behaves in contact.
    pub fn material(self, material: Material) -> Self {
        Self { particle: self.particle.material(material), ..self }
    }
}

impl World {
    /// Adds a rigid body.
    pub fn add_body(&mut self, body: RigidBody) -> Result<BodyId> {
        body.inertia.map(|given| Inertia::new(given)?.check_triangle()).transpose()?;
        self.add_body_of_any_inertia(body)
    }

    pub(super) fn add_body_of_any_inertia(&mut self, body: RigidBody) -> Result<BodyId> {
        let (mut particle, spin) = self.check_rigid_body(body)?;
        particle.body.born = self.time();
        let id = self.next_body_id();
        self.insert_rigid_body(id, particle, spin);
        self.sort_last_body();
        self.launch(id).map(|()| id)
    }

    pub(super) fn check_rigid_body(&self, body: RigidBody) -> Result<(Particle, (Quat, Vec3))> {
        let RigidBody { mut particle, shape, density, inertia, rot, omega } = body;
        if let Some(density) = density {
            let no_volume =
                || Error::invalid("a `density` needs a `shape`").with_help("give a `shape`, or a `mass`");
            let (density, volume) =
                (positive("density", density)?, shape.as_ref().ok_or_else(no_volume)?.volume());
            // An open mesh has no volume, and as a fixed body's shape it needs no mass.
            particle.body.mass = if volume > 0.0 { density * volume } else { particle.body.mass };
        }
        particle.body.labels_mut().rigid = Some(Arc::new(Rigid::new(shape, particle.body.mass, inertia)?));
        self.check_particle(&particle)?;
        let name = particle.body.name();
        particle.body.check_shape(|| name.map_or("a body".into(), |name| format!("`{name}`")))?;
        let omega = self.check_rate(&particle.body, "omega", omega)?;
        Ok((particle, (unit_rotation("rot", parts_of(&rot))?, omega)))
    }

    pub(super) fn insert_rigid_body(&mut self, id: BodyId, mut particle: Particle, spin: (Quat, Vec3)) {
        let mut slots = [0.0; SPIN];
        write_spin(&mut slots, spin);
        particle.body.spin = Some(self.model().spins as u32);
        self.insert_particle(id, particle);
        let at = self.model().first_coordinate();
        self.content.motion.insert_slots(at, &slots);
        self.edit_model_at(Some([id])).spins += 1;
    }

    /// The position and velocity of a point that is given in the body's axes.
    pub fn point_motion(&self, id: BodyId, local: impl Into<Vec3>) -> Result<(Vec3, Vec3)> {
        Ok(self.model().point_in(self.body_row(id)?, local.into(), self.content.motion.columns()))
    }

    /// A point of the world, in the body's axes.
    pub fn to_local(&self, id: BodyId, point: impl Into<Vec3>) -> Result<Vec3> {
        Ok(self.rotation(id)?.inverse_transform_vector(&(point.into() - self.position(id)?)))
    }

    fn spin(&self, id: BodyId) -> Result<(Quat, Vec3)> {
        Ok(self.model().spin_in(self.body_row(id)?, self.content.motion.columns()))
    }

    /// The rotation from the body's axes to the world's. A particle is never turned.
    pub fn rotation(&self, id: BodyId) -> Result<Quat> {
        Ok(self.spin(id)?.0)
    }

    /// The angular velocity, in world axes.
    pub fn angular_velocity(&self, id: BodyId) -> Result<Vec3> {
        Ok(self.spin(id)?.1)
    }

    /// The inertia about the centre of mass, in the body's axes. A particle has none.
    pub fn inertia(&self, id: BodyId) -> Result<Mat3> {
        Ok(self.properties(id)?.inertia())
    }

    /// `wanted` completes "only a rigid body ..".
    pub(crate) fn rigid(&self, id: BodyId, wanted: &str) -> Result<&Rigid> {
        let row = self.body_row(id)?;
        self.properties(id)?.rigid().ok_or_else(|| {
            let body = self.model().describe_row(row);
            Error::invalid(format!("{body} is a particle, and only a rigid body {wanted}"))
                .with_help("make it with `body`, not `particle`")
        })
    }

    /// Turns a rigid body, and keeps its angular velocity.
    pub fn set_rotation(&mut self, id: BodyId, rot: Quat) -> Result<()> {
        self.set_spin(id, (unit_rotation("rot", parts_of(&rot))?, self.angular_velocity(id)?))?;
        self.draw_as_jump(id);
        Ok(())
    }

    /// Sets a rigid body's angular velocity, in world axes.
    pub fn set_angular_velocity(&mut self, id: BodyId, omega: impl Into<Vec3>) -> Result<()> {
        self.set_spin(id, (self.rotation(id)?, self.check_rate(self.properties(id)?, "omega", omega.into())?))
    }

    pub(super) fn set_spin(&mut self, id: BodyId, spin: (Quat, Vec3)) -> Result<()> {
        if spin == self.spin(id)? {
            return Ok(());
        }
        self.rigid(id, "turns")?;
        self.refuse_animated(id)?;
        let at = self.model().spin_index(self.body_row(id)?, self.content.motion.stride).unwrap_or_default();
        self.change_motion(|motion| write_spin(&mut motion.y[at..], spin))?;
        self.launch(id)
    }

    /// Sets a rigid body's inertia. `None` takes it from the shape again, so that it follows the mass.
    pub fn set_inertia(&mut self, id: BodyId, given: Option<Mat3>) -> Result<()> {
        let rigid = Rigid::new(self.rigid(id, "has an `inertia`")?.shape.clone(), self.mass(id)?, given)?;
        rigid.inertia.check_triangle()?;
        self.edit_body(id, |body| body.labels_mut().rigid = Some(Arc::new(rigid)))
    }

    /// The body's shape. A particle has none.
    pub fn shape(&self, id: BodyId) -> Result<Option<&Shape>> {
        Ok(self.properties(id)?.rigid().and_then(|rigid| rigid.shape.as_ref()))
    }

    /// Sets a rigid body's shape. It keeps its mass, and an inertia that was given.
    pub fn set_shape(&mut self, id: BodyId, shape: Option<Shape>) -> Result<()> {
        let old = self.rigid(id, "has a `shape`")?;
        let rigid = Rigid::new(shape, self.mass(id)?, (!old.follows_mass).then_some(old.inertia.matrix))?;
        self.edit_body(id, |body| body.labels_mut().rigid = Some(Arc::new(rigid)))?;
        self.restart();
        Ok(())
    }

    /// Whether a point in the world lies within the body's shape, or a particle's radius.
    pub fn contains_point(&self, id: BodyId, point: impl Into<Vec3>) -> Result<bool> {
        let (body, point) = (self.properties(id)?, finite_vector("point", point.into())?);
        let local = self.to_local(id, point)?;
        Ok(match body.rigid() {
            Some(rigid) => rigid.shape.as_ref().is_some_and(|shape| shape.contains(local)),
            None => local.norm() <= body.radius,
        })
    }

    /// Changes the body's momentum at once, at a point in the world or else at its centre of mass.
    /// Its joints pass the impulse on. A fixed, kinematic or animated body is not moved.
    pub fn apply_impulse(&mut self, id: BodyId, impulse: impl Into<Vec3>, point: Option<Vec3>) -> Result<()> {
        self.apply_removals();
        let (impulse, pos) = (finite_vector("impulse", impulse.into())?, self.position(id)?);
        let arm = finite_vector("point", point.unwrap_or(pos))? - pos;
        let (body, is_planar) = (self.properties(id)?, self.settings().planar);
        if body.fixed || self.is_animated(id) {
            return Ok(());
        }
        let (rot, omega) = self.spin(id)?;
        let turn = body.rigid().map(|rigid| rigid.inertia.response(rot, arm.cross(&impulse), is_planar));
        let omega = finite_vector("omega", omega + turn.unwrap_or_default())?;
        let push = unlocked(unlocked(impulse, body.lock.pos), [false, false, is_planar]);
        self.set_velocity(id, self.velocity(id)? + push / self.mass(id)?)?;
        self.set_spin(id, (rot, omega))?;
        self.pass_on_impulse((
            self.body_row(id)?,
            crate::constraints::six(push / self.mass(id)?, turn.unwrap_or_default()),
        ))
    }
}
