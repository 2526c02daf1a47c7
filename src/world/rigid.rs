//! Rigid bodies: adding them, and reading and changing how they are turned.

use std::sync::Arc;

use super::inertia::Inertia;
use super::motion::Columns;
use super::{BodyId, Mat3, Material, Particle, Quat, Vec3, World, positive};
use crate::check::finite_vector;
use crate::error::{Error, Result};
use crate::geometry::{Frame, Pose, Shape, parts_of, quaternion, unit_rotation};

/// How many slots of the motion a rigid body takes: its quaternion (w, x, y, z), and ω in world axes.
pub(super) const SPIN: usize = 7;

#[derive(Clone, Debug)]
pub(crate) struct Rigid {
    pub shape: Option<Shape>,
    pub inertia: Inertia,
    /// The inertia was not given, and so grows with the mass.
    pub follows_mass: bool,
}

impl Rigid {
    /// Without a shape or an inertia, each moment is the mass times 1 m².
    pub fn new(shape: Option<Shape>, mass: f64, given: Option<Mat3>) -> Result<Self> {
        let own = positive("mass", mass)? * shape.as_ref().map_or(Mat3::identity(), Shape::gyration);
        Ok(Self { inertia: Inertia::new(given.unwrap_or(own))?, shape, follows_mass: given.is_none() })
    }
}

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
        let particle = Particle::at(pos);
        Self {
            particle,
            shape: None,
            density: None,
            inertia: None,
            rot: Quat::identity(),
            omega: Vec3::zeros(),
        }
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

    /// Names the body, for [`World::body`], errors and outputs.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { particle: self.particle.name(name), ..self }
    }

    /// Sets how it behaves in contact.
    pub fn material(self, material: Material) -> Self {
        Self { particle: self.particle.material(material), ..self }
    }
}

/// The rotation and ω at the start of `slots`. Within a step the quaternion is not of length 1.
#[inline]
pub(super) fn read_spin(slots: &[f64]) -> (Quat, Vec3) {
    let raw = quaternion(slots);
    let is_unit = (raw.norm_squared() - 1.0).abs() < 2e-15;
    (
        if is_unit { Quat::new_unchecked(raw) } else { Quat::new_normalize(raw) },
        Vec3::from_column_slice(&slots[4..SPIN]),
    )
}

pub(super) fn write_spin(slots: &mut [f64], (rot, omega): (Quat, Vec3)) {
    slots[..4].copy_from_slice(&parts_of(&rot));
    slots[4..SPIN].copy_from_slice(omega.as_slice());
}

impl World {
    /// Moves and turns the bodies of a state at the velocities that they have.
    pub(super) fn drift(&self, y: &mut [f64], stride: usize, time: f64) {
        let (positions, velocities) = y.split_at_mut(3 * stride);
        crate::ode::accumulate(positions, time, velocities);
        let rows = 0..if self.model().spins > 0 { self.body_count() } else { 0 };
        for at in rows.filter_map(|row| self.spin_index(row, stride)) {
            let (rot, omega) = read_spin(&y[at..]);
            write_spin(&mut y[at..], (crate::geometry::turned(rot, time * omega), omega));
        }
    }

    /// Adds a rigid body.
    pub fn add_body(&mut self, body: RigidBody) -> Result<BodyId> {
        let (mut particle, spin) = self.check_rigid_body(body)?;
        particle.body.born = self.time();
        let id = self.next_body_id();
        self.insert_rigid_body(id, particle, spin);
        Ok(id)
    }

    pub(super) fn check_rigid_body(&self, body: RigidBody) -> Result<(Particle, (Quat, Vec3))> {
        let RigidBody { mut particle, shape, density, inertia, rot, omega } = body;
        if let Some(density) = density {
            let no_volume =
                || Error::invalid("a `density` needs a `shape`").with_help("give a `shape`, or a `mass`");
            particle.body.mass =
                positive("density", density)? * shape.as_ref().ok_or_else(no_volume)?.volume();
        }
        particle.body.labels_mut().rigid = Some(Arc::new(Rigid::new(shape, particle.body.mass, inertia)?));
        self.check_particle(&particle)?;
        let omega = self.check_rate(&particle.body, "omega", omega)?;
        Ok((particle, (unit_rotation("rot", parts_of(&rot))?, omega)))
    }

    pub(super) fn insert_rigid_body(&mut self, id: BodyId, mut particle: Particle, spin: (Quat, Vec3)) {
        let mut slots = [0.0; SPIN];
        write_spin(&mut slots, spin);
        particle.body.spin = Some(self.model().spins as u32);
        self.insert_particle(id, particle);
        let at = self.model().first_winding();
        self.content.motion.insert_slots(at, &slots);
        self.edit_model().spins += 1;
    }

    /// Where a state with this stride holds the body's rotation, if it is rigid.
    #[inline]
    pub(super) fn spin_index(&self, row: usize, stride: usize) -> Option<usize> {
        let spin = self.model().bodies.items()[row].spin?;
        Some(6 * stride + self.model().variables.len() + SPIN * spin as usize)
    }

    /// A particle is never turned.
    #[inline]
    pub(crate) fn spin_in(&self, row: usize, motion: Columns) -> (Quat, Vec3) {
        self.spin_index(row, motion.stride)
            .map_or((Quat::identity(), Vec3::zeros()), |at| read_spin(&motion.y[at..]))
    }

    pub(crate) fn frame_in(&self, row: usize, motion: Columns) -> Frame {
        let (rot, omega) = self.spin_in(row, motion);
        Frame { pose: Pose::new(motion.pos(row), rot), vel: motion.vel(row), omega }
    }

    /// The position and velocity of a point that is given in the body's axes.
    pub(crate) fn point_in(&self, row: usize, local: Vec3, motion: Columns) -> (Vec3, Vec3) {
        let (rot, omega) = self.spin_in(row, motion);
        let arm = rot * local;
        (motion.pos(row) + arm, motion.vel(row) + omega.cross(&arm))
    }

    /// The position and velocity of a point that is given in the body's axes.
    pub fn point_motion(&self, id: BodyId, local: impl Into<Vec3>) -> Result<(Vec3, Vec3)> {
        Ok(self.point_in(self.body_row(id)?, local.into(), self.content.motion.columns()))
    }

    fn spin(&self, id: BodyId) -> Result<(Quat, Vec3)> {
        Ok(self.spin_in(self.body_row(id)?, self.content.motion.columns()))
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
            Error::invalid(format!(
                "{} is a particle, and only a rigid body {wanted}",
                self.describe_row(row)
            ))
            .with_help("make it with `body`, not `particle`")
        })
    }

    /// Turns a rigid body, and keeps its angular velocity.
    pub fn set_rotation(&mut self, id: BodyId, rot: Quat) -> Result<()> {
        self.set_spin(id, (unit_rotation("rot", parts_of(&rot))?, self.angular_velocity(id)?))?;
        self.content.previous = None;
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
        let at = self.spin_index(self.body_row(id)?, self.content.motion.stride).unwrap_or_default();
        self.change_motion(|motion| write_spin(&mut motion.y[at..], spin))
    }

    /// `None` takes it from the shape again.
    pub(crate) fn set_inertia(&mut self, id: BodyId, given: Option<Mat3>) -> Result<()> {
        let rigid = Rigid::new(self.rigid(id, "has an `inertia`")?.shape.clone(), self.mass(id)?, given)?;
        self.edit_body(id, |body| body.labels_mut().rigid = Some(Arc::new(rigid)))
    }

    /// Keeps the mass, and an inertia that was given.
    pub(crate) fn set_shape(&mut self, id: BodyId, shape: Option<Shape>) -> Result<()> {
        let old = self.rigid(id, "has a `shape`")?;
        let rigid = Rigid::new(shape, self.mass(id)?, (!old.follows_mass).then_some(old.inertia.matrix))?;
        self.edit_body(id, |body| body.labels_mut().rigid = Some(Arc::new(rigid)))?;
        self.disturb();
        Ok(())
    }

    /// Whether a point in the world lies within the body's shape, or a particle's radius.
    pub fn contains_point(&self, id: BodyId, point: impl Into<Vec3>) -> Result<bool> {
        let (body, point) = (self.properties(id)?, finite_vector("point", point.into())?);
        let local = self.rotation(id)?.inverse_transform_vector(&(point - self.position(id)?));
        Ok(match body.rigid() {
            Some(rigid) => rigid.shape.as_ref().is_some_and(|shape| shape.contains(local)),
            None => local.norm() <= body.radius,
        })
    }

    /// Changes the body's momentum at once, at a point in the world or else at its centre of mass.
    /// Its joints pass the impulse on. A fixed or animated body is not moved.
    pub fn apply_impulse(&mut self, id: BodyId, impulse: impl Into<Vec3>, point: Option<Vec3>) -> Result<()> {
        let (impulse, pos) = (finite_vector("impulse", impulse.into())?, self.position(id)?);
        let arm = finite_vector("point", point.unwrap_or(pos))? - pos;
        let (body, is_planar) = (self.properties(id)?, self.settings().planar);
        if body.fixed || self.is_animated(id) {
            return Ok(());
        }
        let (rot, omega) = self.spin(id)?;
        let turn = body.rigid().map(|rigid| rigid.inertia.response(rot, arm.cross(&impulse), is_planar));
        let omega = finite_vector("omega", omega + turn.unwrap_or_default())?;
        let push = Vec3::new(impulse.x, impulse.y, if is_planar { 0.0 } else { impulse.z });
        self.set_velocity(id, self.velocity(id)? + push / self.mass(id)?)?;
        self.set_spin(id, (rot, omega))?;
        self.pass_on_impulse()
    }
}
