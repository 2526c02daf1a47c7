//! Rotations and angles. Outside nalgebra, a quaternion's parts are w, x, y and z.

use std::f64::consts::TAU;

use nalgebra::Quaternion;

use super::{Quat, Vec3};
use crate::error::{Error, Result};

pub(crate) fn parts_of(rot: &Quaternion<f64>) -> [f64; 4] {
    [rot.w, rot.i, rot.j, rot.k]
}

/// From the first four numbers.
#[inline]
pub(crate) fn quaternion(parts: &[f64]) -> Quaternion<f64> {
    Quaternion::new(parts[0], parts[1], parts[2], parts[3])
}

/// Of the angles that differ from `angle` by whole turns, the one nearest to `near`.
pub(crate) fn unwrapped(angle: f64, near: f64) -> f64 {
    angle + TAU * ((near - angle) / TAU).round()
}

/// `rot`, and then a turn by the vector `angle`.
pub(crate) fn turned(rot: Quat, angle: Vec3) -> Quat {
    Quat::from_scaled_axis_eps(angle, 0.0) * rot
}

/// One of length 1 but for rounding keeps its bits.
pub(crate) fn unit_rotation(name: &str, parts: [f64; 4]) -> Result<Quat> {
    let raw = quaternion(&parts);
    match raw.norm() {
        length if (length - 1.0).abs() < 1e-14 => Ok(Quat::new_unchecked(raw)),
        length if length.is_normal() => Ok(Quat::new_normalize(raw)),
        _ => {
            Err(Error::invalid(format!("`{name}` must be a rotation, of finite numbers that are not all 0")))
        }
    }
}
