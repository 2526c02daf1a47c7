//! Nelder and Mead's method, with Gao and Han's factors, which suit more dimensions.

use super::Budget;
use super::objective::{Objective, Point};
use crate::error::Result;
use crate::numerics::linear::Column;

/// From a simplex whose edges are this share of the sizes, until it is within the tolerance or level.
pub(super) fn nelder_mead(
    objective: &mut Objective,
    start: Point,
    edge: f64,
    budget: &mut Budget,
) -> Result<Point> {
    let (n, mut corners) = (start.x.len(), vec![start.clone()]);
    for index in 0..n {
        let ([low, high], mut x) = (objective.space.bounds[index], start.x.clone());
        let step = edge * objective.space.size(index, x[index]);
        x[index] += if high - x[index] >= step.min(x[index] - low) { step } else { -step };
        corners.push(objective.at(x)?);
    }
    let dimensions = n.max(2) as f64;
    let (expansion, contraction, shrinkage) =
        (1.0 + 2.0 / dimensions, 0.75 - 0.5 / dimensions, 1.0 - 1.0 / dimensions);
    loop {
        corners.sort_by(|a, b| a.value.total_cmp(&b.value));
        let (best, worst) = (corners[0].clone(), corners[n].clone());
        objective.check_near(&best)?;
        let widths = corners.iter().map(|corner| objective.space.measure(&(&corner.x - &best.x), &best.x));
        if widths.fold(0.0, f64::max) <= 1.0 || worst.value - best.value <= best.noise_level() / 8.0 {
            return Ok(best);
        }
        budget.spend(best.x.as_slice())?;
        let centre = corners[..n].iter().map(|corner| &corner.x).sum::<Column>() / n as f64;
        let mut beyond = |factor: f64| objective.at(&centre + (&centre - &worst.x) * factor);
        let reflected = beyond(1.0)?;
        let replacement = if reflected.value < best.value {
            Some(beyond(expansion)?).filter(|expanded| expanded.value < reflected.value).or(Some(reflected))
        } else if reflected.value < corners[n - 1].value {
            Some(reflected)
        } else {
            let contracted = beyond(if reflected.value < worst.value { contraction } else { -contraction })?;
            Some(contracted).filter(|it| it.value <= reflected.value && it.value < worst.value)
        };
        match replacement {
            Some(corner) => corners[n] = corner,
            None => {
                for corner in &mut corners[1..] {
                    *corner = objective.at(&best.x + (&corner.x - &best.x) * shrinkage)?;
                }
            }
        }
    }
}
