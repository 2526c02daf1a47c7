//! Poses, moving frames, and vectors that carry their rate of change along.

use std::ops::{Add, Mul, Neg, Sub};

use super::{Mat3, Quat, Vec3};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub pos: Vec3,
    pub rot: Mat3,
}

impl Pose {
    pub fn at(pos: Vec3) -> Self {
        Self { pos, rot: Mat3::identity() }
    }

    pub fn new(pos: Vec3, rot: Quat) -> Self {
        Self { pos, rot: rot.to_rotation_matrix().into_inner() }
    }

    pub fn rotation(&self) -> Quat {
        Quat::new_normalize(*Quat::from_rotation_matrix(&nalgebra::Rotation3::from_matrix_unchecked(
            self.rot,
        )))
    }

    pub fn point(&self, local: Vec3) -> Vec3 {
        self.pos + self.rot * local
    }

    pub fn local(&self, point: Vec3) -> Vec3 {
        self.rot.tr_mul(&(point - self.pos))
    }

    /// `inner` is given in this pose's axes.
    pub fn then(&self, inner: &Self) -> Self {
        Self { pos: self.point(inner.pos), rot: self.rot * inner.rot }
    }

    /// `other` in this pose's axes.
    pub fn relative(&self, other: &Self) -> Self {
        Self { pos: self.local(other.pos), rot: self.rot.tr_mul(&other.rot) }
    }
}

/// A pose with its velocities, in world axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame {
    pub pose: Pose,
    pub vel: Vec3,
    pub omega: Vec3,
}

impl Frame {
    pub const ORIGIN: Self = {
        let (zero, rot) = (Vec3::new(0.0, 0.0, 0.0), Mat3::new(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0));
        Self { pose: Pose { pos: zero, rot }, vel: zero, omega: zero }
    };

    pub fn still(pose: Pose) -> Self {
        Self { pose, vel: Vec3::zeros(), omega: Vec3::zeros() }
    }

    pub fn direction(&self, local: Vec3) -> Moving {
        let at = self.pose.rot * local;
        Moving { at, rate: self.omega.cross(&at) }
    }

    pub fn point(&self, local: Vec3) -> Moving {
        Moving { at: self.pose.pos, rate: self.vel } + self.direction(local)
    }

    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.vel + self.omega.cross(&(point - self.pose.pos))
    }
}

/// A vector and its derivative by time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moving {
    pub at: Vec3,
    pub rate: Vec3,
}

impl Moving {
    pub fn still(at: Vec3) -> Self {
        Self { at, rate: Vec3::zeros() }
    }

    /// The product and its rate.
    pub fn dot(self, other: Self) -> [f64; 2] {
        [self.at.dot(&other.at), self.rate.dot(&other.at) + self.at.dot(&other.rate)]
    }

    pub fn cross(self, other: Self) -> Self {
        Self { at: self.at.cross(&other.at), rate: self.rate.cross(&other.at) + self.at.cross(&other.rate) }
    }

    /// Times a number, given with its rate.
    pub fn times(self, [factor, rate]: [f64; 2]) -> Self {
        Self { at: factor * self.at, rate: factor * self.rate + rate * self.at }
    }

    /// The direction and the length. A zero vector points along x.
    #[inline(always)]
    pub fn unit(self) -> (Self, f64) {
        let length = self.at.norm();
        if length == 0.0 {
            return (Self::still(Vec3::x()), 0.0);
        }
        let (at, rate) = (length.recip() * self.at, length.recip() * self.rate);
        (Self { at, rate: rate - at.dot(&rate) * at }, length)
    }
}

impl Add for Moving {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { at: self.at + other.at, rate: self.rate + other.rate }
    }
}

impl Sub for Moving {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { at: self.at - other.at, rate: self.rate - other.rate }
    }
}

impl Neg for Moving {
    type Output = Self;
    fn neg(self) -> Self {
        self * -1.0
    }
}

impl Mul<f64> for Moving {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self { at: factor * self.at, rate: factor * self.rate }
    }
}

/// Two unit vectors that follow the unit `normal` in a right-handed frame. Where it lies in the xy
/// plane, so does the first.
pub(crate) fn across(normal: Vec3) -> [Vec3; 2] {
    let first = if normal.z.abs() < 0.8 { Vec3::z() } else { Vec3::y() }.cross(&normal).normalize();
    [first, normal.cross(&first)]
}
