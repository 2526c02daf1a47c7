//! Joints and contact.

use serde::{Deserialize, Serialize};

use super::motion::Columns;
use super::{BodyId, JointId, Thing, Vec3, World};
use crate::error::{Error, Result};

/// A point at which a body is pressed by another, or by a plane.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contact {
    /// The other body, or the plane.
    pub other: Thing,
    /// Where they touch.
    pub point: Vec3,
    /// The direction in which the body is pushed.
    pub normal: Vec3,
    /// The size of the push.
    pub normal_force: f64,
    /// The force on the body across the normal.
    pub friction_force: Vec3,
}

/// What contact carries from one step to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Record {
    pub strain: f64,
}

fn unbuilt<T>() -> Result<T> {
    Err(Error::invalid("joints and contact are not built yet"))
}

impl World {
    /// A rod's or a rope's pull; negative when a rod pushes.
    pub fn tension(&self, _id: JointId) -> Result<f64> {
        unbuilt()
    }
    /// The force of a joint on its first body, and its torque about the joint's point.
    pub fn reaction(&self, _id: JointId) -> Result<(Vec3, Vec3)> {
        unbuilt()
    }
    /// A hinge's unwrapped angle or a slider's offset, and the rate of that.
    pub fn joint_motion(&self, id: JointId) -> Result<(f64, f64)> {
        self.coordinate_in(id, self.content.motion.columns()).map(Into::into)
    }
    pub(super) fn coordinate_in(&self, _id: JointId, _motion: Columns) -> Result<[f64; 2]> {
        unbuilt()
    }
    /// How far the worst of the joints and constraints is from holding.
    pub fn constraint_error(&self) -> Result<f64> {
        unbuilt()
    }
    /// Where the body touches others.
    pub fn contacts(&self, _id: BodyId) -> Result<Vec<Contact>> {
        unbuilt()
    }
    /// The sum of the torques on the body, about its centre of mass.
    pub fn net_torque(&self, _id: BodyId) -> Result<Vec3> {
        unbuilt()
    }
    /// Moves the bodies to a nearby stable rest.
    pub fn equilibrium(&mut self) -> Result<()> {
        unbuilt()
    }
    pub(super) fn pass_on_impulse(&mut self) -> Result<()> {
        Ok(())
    }
}
