//! The axis of a hinge or of a slider.

use super::{Pose, Quat, Vec3};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Screw {
    pub point: Vec3,
    /// Of length 1.
    pub direction: Vec3,
    /// If not, it slides.
    pub turns: bool,
}

impl Screw {
    /// The same axis, where it was given in this pose's axes.
    #[inline]
    pub fn placed(&self, pose: &Pose) -> Self {
        Self { point: pose.point(self.point), direction: pose.rot * self.direction, ..*self }
    }

    /// The velocity at a point, and ω, for a speed of 1.
    #[inline]
    pub fn twist(&self, at: Vec3) -> (Vec3, Vec3) {
        if self.turns {
            (self.direction.cross(&(at - self.point)), self.direction)
        } else {
            (self.direction, Vec3::zeros())
        }
    }

    /// The rotation by an angle about it, or none for an offset along it.
    #[inline]
    pub fn rotation(&self, amount: f64) -> Quat {
        if !self.turns || amount == 0.0 {
            return Quat::identity();
        }
        let (sin, cos) = (amount / 2.0).sin_cos();
        Quat::new_unchecked(nalgebra::Quaternion::from_parts(cos, sin * self.direction))
    }

    /// Where that angle or offset takes a frame that starts at the origin.
    #[inline]
    pub fn displacement(&self, amount: f64) -> Pose {
        let turned = Pose::new(Vec3::zeros(), self.rotation(amount));
        Pose {
            pos: if self.turns { self.point - turned.rot * self.point } else { amount * self.direction },
            ..turned
        }
    }
}
