//! Refuses numbers that can't be right.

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
