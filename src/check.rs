//! Refuses numbers that can't be right.

use nalgebra::Vector3;

use crate::error::{Error, Result};
use crate::text;

fn require(name: &str, x: f64, holds: bool, rule: &str) -> Result<f64> {
    if holds {
        Ok(x)
    } else {
        Err(Error::invalid(format!("`{name}` must be {rule}, not {}", text::exact(x))))
    }
}

pub(crate) fn finite(name: &str, x: f64) -> Result<f64> {
    require(name, x, x.is_finite(), "finite")
}

pub(crate) fn all_finite(name: &str, numbers: &[f64]) -> Result<()> {
    numbers.iter().try_for_each(|&x| finite(name, x).map(drop))
}

pub(crate) fn positive(name: &str, x: f64) -> Result<f64> {
    require(name, x, x.is_normal() && x > 0.0, "positive and finite")
}

pub(crate) fn non_negative(name: &str, x: f64) -> Result<f64> {
    require(name, x, x.is_finite() && x >= 0.0, "finite and not negative")
}

pub(crate) fn finite_vector(name: &str, v: Vector3<f64>) -> Result<Vector3<f64>> {
    all_finite(name, v.as_slice()).map(|()| v)
}

/// Scaled to length 1. One that is so but for rounding keeps its bits.
pub(crate) fn direction(name: &str, v: Vector3<f64>) -> Result<Vector3<f64>> {
    match finite_vector(name, v)?.amax() {
        0.0 => Err(Error::invalid(format!("`{name}` must not be zero"))
            .with_help("give a direction, such as [0, 0, 1]")),
        _ if (v.norm() - 1.0).abs() < 1e-15 => Ok(v),
        size => Ok((v / size).normalize()),
    }
}
