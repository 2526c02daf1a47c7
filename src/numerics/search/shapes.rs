//! Tells the places that only look like an answer: poles and asymptotes.

use crate::error::Result;

/// Whether `height`, a function of the distance from a point, falls into it as a logarithm does or faster.
pub(super) fn is_pole(mut height: impl FnMut(f64) -> Result<f64>, near: f64) -> Result<bool> {
    let [a, b, c, d] = [height(near)?, height(near * 1e1)?, height(near * 1e2)?, height(near * 1e3)?];
    Ok(d > c && c - b > 0.97 * (d - c) && b - a > 0.9 * (c - b) && b - a > 1e-3 * a.abs())
}

/// Whether a pole lies within a tolerance that is too coarse to show it. Only where `height` is concave does this close
/// in on its lowest place, and it looks twice there, so that noise does not pass for a pole.
pub(super) fn hides_pole(
    mut height: impl FnMut(f64) -> Result<f64>,
    tolerance: f64,
    near: f64,
) -> Result<bool> {
    let (mut place, mut lowest, mut step) = (0.0, height(0.0)?, tolerance);
    let is_concave = lowest + height(4.0 * tolerance)? < 2.0 * height(2.0 * tolerance)?;
    if !is_concave {
        return Ok(false);
    }
    for _ in 0..100 {
        let centre = place;
        for trial in [centre - step, centre + step] {
            let value = height(trial)?;
            if value < lowest {
                (place, lowest) = (trial, value);
            }
        }
        step /= if place == centre { 2.0 } else { 1.0 };
        if step < near / 100.0 {
            break;
        }
    }
    let mut beside = |distance: f64| height(place + distance);
    Ok(is_pole(&mut beside, near)? && is_pole(&mut beside, 3.0 * near)?)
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
