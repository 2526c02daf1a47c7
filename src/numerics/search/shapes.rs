//! Tells the places that only look like an answer: poles and asymptotes.

use crate::error::Result;

/// Whether `height`, a function of the distance from a point, falls into it as a logarithm does or faster.
pub(super) fn is_pole(mut height: impl FnMut(f64) -> Result<f64>, near: f64) -> Result<bool> {
    let [a, b, c, d] = [height(near)?, height(near * 1e1)?, height(near * 1e2)?, height(near * 1e3)?];
    Ok(d > c && c - b > 0.97 * (d - c) && b - a > 0.9 * (c - b) && b - a > 1e-3 * a.abs())
}

/// `height` is a function of the share of the way from the start to the end of a search. Whether it sinks
/// below rounding on the way and stays there, without ever reaching its floor.
pub(super) fn is_asymptote(mut height: impl FnMut(f64) -> Result<f64>) -> Result<bool> {
    let (top, floor) = (height(0.0)?, height(1.0)?);
    if !(top > floor && height(2.0)? <= floor && height(30.0)?.min(height(3.0)?) <= floor) {
        return Ok(false);
    }
    let (mut above, mut level) = (0.0, 1.0);
    for _ in 0..60 {
        let middle = f64::midpoint(above, level);
        *if height(middle)? > floor { &mut above } else { &mut level } = middle;
    }
    Ok(height(0.99 * above)? - floor < 1e-13 * (top - floor).max(floor.abs()))
}
