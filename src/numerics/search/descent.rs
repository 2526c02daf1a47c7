//! Methods that follow the gradient. They differ only in the direction that they search along.

use std::collections::VecDeque;

use super::Budget;
use super::line::{self, Iterate};
use super::objective::{Objective, Point};
use crate::error::Result;
use crate::numerics::linear::{Column, Matrix};
use crate::thresholds::{MAX_UNKNOWNS_FOR_FIRST_BFGS_SCALE, MAX_UNKNOWNS_WITH_OWN_SCALES};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Steepest,
    /// Polak and Ribière's, which restarts where β < 0.
    Conjugate,
    Bfgs,
    Newton,
}

/// Steps in a row that may leave the value the same but for rounding.
pub(super) const MAX_IDLE: usize = 8;

/// One step, and the change of the gradient over it.
struct Pair {
    step: Column,
    change: Column,
}

/// It ends where its steps are within the tolerance, or gain nothing.
pub(super) fn descend(
    objective: &mut Objective,
    heading: Direction,
    point: Point,
    budget: &mut Budget,
) -> Result<Point> {
    let mut here = Iterate { gradient: objective.gradient(&point)?, point };
    let metric = scales(objective.space.sizes(&here.point.x)).map(|size| size * size);
    let most_pairs = if heading == Direction::Bfgs { (4000 / metric.len()).clamp(20, 500) } else { 1 };
    let (mut pairs, mut last_direction, mut idle) = (VecDeque::<Pair>::new(), None::<Column>, 0);
    while idle < MAX_IDLE {
        let (x, space) = (here.point.x.clone(), &objective.space);
        let (free, downhill) = (space.free(&x, &here.gradient), space.open_part(&x, &-&here.gradient));
        if downhill.amax() == 0.0 {
            break;
        }
        let proposal = match (heading, pairs.back(), &last_direction) {
            (Direction::Newton, ..) => newton(objective, &here, &free)?,
            (Direction::Bfgs, ..) => {
                bfgs(&pairs, &metric, &space.spread(&free, &vec![1.0; free.len()]), &downhill)
            }
            (Direction::Conjugate, Some(pair), Some(last)) => {
                let beta = -downhill.dot(&pair.change)
                    / space.open_part(&x, &(&pair.change - &here.gradient)).norm_squared();
                Some(&downhill + last * beta.max(0.0))
            }
            _ => None,
        };
        let (space, is_whole) = (&objective.space, matches!(heading, Direction::Bfgs | Direction::Newton));
        let proposal = proposal
            .map(|it| space.open_part(&x, &it))
            .filter(|it| (f64::MIN_POSITIVE..f64::INFINITY).contains(&it.dot(&downhill)));
        let is_plain = proposal.is_none();
        let direction = proposal
            .unwrap_or_else(|| if is_whole { downhill.component_mul(&metric) } else { downhill.clone() });
        let reach = space.reach(&direction, &x);
        let first = match pairs.back() {
            _ if is_whole && !is_plain => 1.0,
            // The one that would gain as much as the last.
            Some(pair) if !is_whole => {
                pair.step.dot(&(&pair.change - &here.gradient)) / direction.dot(&downhill)
            }
            _ => 0.1 / reach,
        };

        // A simulation should not be run with wild parameters.
        let is_trusted = heading == Direction::Newton && !is_plain && objective.is_exact();
        let longest = if is_trusted { f64::INFINITY } else { 0.9 / reach };
        let flatness = if is_whole { 0.9 } else { 0.1 };
        let Some(next) = line::search(objective, &here, &direction, first.abs().min(longest), flatness)?
        else {
            if pairs.is_empty() && !objective.coarsen() {
                break;
            }
            pairs.clear();
            here.gradient = objective.gradient(&here.point)?;
            continue;
        };
        budget.spend(x.as_slice())?;
        let pair = Pair { step: &next.point.x - &x, change: &next.gradient - &here.gradient };
        idle = if next.point.value < here.point.value - here.point.noise_level() { 0 } else { idle + 1 };
        // A step that a bound has cut short says nothing of the distance that is left.
        let is_short = objective.space.measure(&pair.step, &x) <= if is_whole { 1.0 } else { 1e-2 };
        if is_short && (!is_plain || !is_whole) && objective.space.free(&next.point.x, &next.gradient) == free
        {
            return Ok(next.point);
        }
        pairs.drain(..(pairs.len() + 1).saturating_sub(most_pairs));
        pairs.push_back(pair);
        (here, last_direction) = (next, Some(direction));
    }
    Ok(here.point)
}

/// Among many unknowns, as in a signal that passes 0, some are small by chance. They get the median's scale.
fn scales(sizes: Column) -> Column {
    if sizes.len() <= MAX_UNKNOWNS_WITH_OWN_SCALES {
        return sizes;
    }
    let median = *sizes.as_slice().to_vec().select_nth_unstable_by(sizes.len() / 2, f64::total_cmp).1;
    sizes.map(|size| if size > 1e-3 * median { size.max(median) } else { size })
}

/// The inverse Hessian that the pairs build up, times `downhill`, among the unknowns whose `mask` is 1.
fn bfgs(pairs: &VecDeque<Pair>, metric: &Column, mask: &Column, downhill: &Column) -> Option<Column> {
    let masked = pairs.iter().map(|pair| (pair.step.component_mul(mask), pair.change.component_mul(mask)));
    let curved: Vec<(f64, Column, Column)> =
        masked.map(|(s, y)| (s.dot(&y), s, y)).filter(|it| it.0.is_normal() && it.0 > 0.0).collect();
    let (curvature, _, change) =
        if metric.len() > MAX_UNKNOWNS_FOR_FIRST_BFGS_SCALE { curved.last() } else { curved.first() }?;
    let (mut direction, mut shares) = (downhill.clone(), Vec::new());
    for (sy, s, y) in curved.iter().rev() {
        shares.push(s.dot(&direction) / sy);
        direction.axpy(-shares[shares.len() - 1], y, 1.0);
    }
    direction = direction.component_mul(metric) * (curvature / change.component_mul(metric).dot(change));
    for ((sy, s, y), share) in curved.iter().zip(shares.iter().rev()) {
        direction.axpy(share - y.dot(&direction) / sy, s, 1.0);
    }
    Some(direction)
}

/// With as much added to the Hessian's diagonal as makes it positive definite.
fn newton(objective: &mut Objective, here: &Iterate, free: &[usize]) -> Result<Option<Column>> {
    let hessian = objective.scaled_hessian(&here.point, &here.gradient, free)?;
    let sizes = objective.space.sizes(&here.point.x).select_rows(free);
    let shifts = [0.0].into_iter().chain((-16..8).map(|power| hessian.amax() * 4f64.powi(power)));
    let shifted = |shift: f64| &hessian + Matrix::identity(free.len(), free.len()) * shift;
    let Some(factor) = shifts.map(shifted).find_map(Matrix::cholesky) else { return Ok(None) };
    let step = -factor.solve(&here.gradient.select_rows(free).component_mul(&sizes)).component_mul(&sizes);
    Ok(Some(objective.space.spread(free, step.as_slice())))
}
