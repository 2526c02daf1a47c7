//! A line search for Wolfe's conditions, along a path that slides on the bounds.

use super::objective::{Objective, Point};
use crate::error::Result;
use crate::numerics::linear::Column;

/// A point with its gradient.
#[derive(Clone)]
pub(super) struct Iterate {
    pub point: Point,
    pub gradient: Column,
}

#[derive(Clone, Copy)]
struct Sample {
    length: f64,
    value: f64,
    /// NaN where it was not taken.
    slope: f64,
}

/// Goes to where the slope has shrunk by `flatness`; one that is loose also takes any lower point past the bottom,
/// which suits kinks. Where values differ only by rounding, slopes decide. `None` if it finds nothing lower.
pub(super) fn search(
    objective: &mut Objective,
    from: &Iterate,
    direction: &Column,
    first: f64,
    flatness: f64,
) -> Result<Option<Iterate>> {
    let (start, steepest) = (&from.point, from.gradient.dot(direction));
    let mut low = Sample { length: 0.0, value: start.value, slope: steepest };
    let (mut length, mut high, mut best) = (first, None, None::<Iterate>);
    let (unit, reach) =
        (objective.space.measure(direction, &start.x), objective.space.reach(direction, &start.x));
    for _ in 0..200 {
        let point = objective.at(&start.x + direction * length)?;
        let promised = from.gradient.dot(&(&point.x - &start.x)).min(0.0);
        let is_lower = point.value < (start.value + 1e-4 * promised).min(low.value);
        let is_level = (point.value - low.value).abs() <= start.noise_level() && objective.f.coarseness == 0;
        let mut sample = Sample { length, value: point.value, slope: f64::NAN };
        if is_lower || is_level {
            objective.check_near(&point)?;
            let here = Iterate { gradient: objective.gradient(&point)?, point };
            sample.slope = here.gradient.dot(&objective.space.open_part(&here.point.x, direction));
            if sample.slope.abs() <= -flatness * steepest
                || (flatness > 0.5 && sample.slope > 0.0 && is_lower)
            {
                return Ok(Some(here));
            }
            if is_lower && best.as_ref().is_none_or(|best| here.point.value < best.point.value) {
                best = Some(here);
            }
        }
        if sample.slope < 0.0 {
            low = sample
        } else {
            high = Some(sample)
        }
        length = match high {
            // Gently at first: a long stride may clear a wall, such as a potential's at r = 0.
            None if (1e-2..1.0).contains(&(length * reach)) => 2.0 * length,
            None => 4.0 * length,
            Some(high)
                if (high.length - low.length) * unit <= 0.1 || high.length <= low.length * (1.0 + 1e-6) =>
            {
                break;
            }
            Some(high) => bottom(low, high),
        };
    }
    Ok(best)
}

/// That of a parabola, kept off both ends.
fn bottom(low: Sample, high: Sample) -> f64 {
    let width = high.length - low.length;
    let share = match high.slope.is_nan() {
        false => low.slope / (low.slope - high.slope),
        true => -low.slope * width / (2.0 * (high.value - low.value - low.slope * width)),
    };
    low.length + width * if share.is_nan() { 0.5 } else { share.clamp(0.1, 0.9) }
}
