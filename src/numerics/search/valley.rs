//! A fit may stall in a valley that is too narrow and bent for any straight move. Its *profile* shows where that
//! leads: the least sum of squares with one unknown held, as a function of that unknown.

use super::Budget;
use super::objective::{Objective, Point, unbounded};
use super::squares::{self, Metric};
use crate::error::Result;
use crate::numerics::linear::{Matrix, Svd};

/// A change of the value, as a share of it, that rounding may explain.
const LEVEL: f64 = 1e-9;

/// A lower point along the flattest way from `point`, if there is one. It is an error if the valley falls for ever.
pub(super) fn follow(objective: &mut Objective, point: &Point, jacobian: &Matrix) -> Result<Option<Point>> {
    let Some(index) = flattest(objective, point, jacobian)? else { return Ok(None) };
    let (x, size) = (point.x[index], objective.space.size(index, point.x[index]));
    let outer = profile(objective, point, index, x + size.copysign(x))?;
    let inner = profile(objective, point, index, x - size.copysign(x) / 2.0)?;
    let is_open = objective.space.bounds[index][usize::from(x > 0.0)].is_infinite();
    let rise = |other: &Point| other.value / point.value - 1.0;
    if let Some(lower) = [&outer, &inner].into_iter().find(|side| rise(side) < -LEVEL) {
        return Ok(Some(lower.clone()));
    }
    if is_open && rise(&outer) <= 10.0 * LEVEL && has_levelled_off(objective, inner, index, point.value)? {
        return Err(unbounded(point.x.as_slice()).with_help("start nearer, or give `bounds`"));
    }
    Ok(None)
}

/// The unknown that moves most along the flattest way, if a move by its whole size hardly changes the residuals.
fn flattest(objective: &Objective, point: &Point, jacobian: &Matrix) -> Result<Option<usize>> {
    let space = &objective.space;
    let is_free =
        |&index: &usize| !space.blocks(index, point.x[index], 0.0) && jacobian.column(index).amax() > 0.0;
    let (free, sizes) = ((0..space.len()).filter(is_free).collect::<Vec<_>>(), space.sizes(&point.x));
    let scaled = jacobian.map_with_location(|_, j, slope| slope * sizes[j]).select_columns(&free);
    if free.is_empty() || !scaled.norm().is_normal() {
        return Ok(None);
    }
    // Rows of zeros give a thin decomposition all its right vectors.
    let rows = scaled.nrows().max(free.len());
    let (svd, last) = (Svd::new(&scaled.resize_vertically(rows, 0.0))?, free.len() - 1);
    Ok((svd.s[last].powi(2) < 1e-4 * point.value).then(|| free[svd.vt.row(last).transpose().iamax()]))
}

/// The best point near `from` with one unknown held at `x`.
fn profile(objective: &mut Objective, from: &Point, index: usize, x: f64) -> Result<Point> {
    let mut point = objective.at(from.x.map_with_location(|at, _, old| if at == index { x } else { old }))?;
    if point.value.is_finite() {
        let bounds = std::mem::replace(&mut objective.space.bounds[index], [point.x[index]; 2]);
        let outcome =
            squares::fit(objective, Metric::Columns, &mut point, &mut Budget { spent: 0, most: 50 });
        (objective.space.bounds[index], objective.f.coarseness) = (bounds, 0);
        outcome.map(drop).or_else(|error| error.unless_fatal().map(drop))?;
    }
    Ok(point)
}

/// Whether the profile, on the way back to the start, rises out of `floor` by degrees, as one that tends to a limit
/// does. One that is truly level ends at once, if at all.
fn has_levelled_off(objective: &mut Objective, mut point: Point, index: usize, floor: f64) -> Result<bool> {
    const MIN_RISES: usize = 5;
    let (mut last, mut rises) = (LEVEL, 0);
    for _ in 0..200 {
        let rise = point.value / floor - 1.0;
        rises = if rise > 1.5 * last { rises + 1 } else { 0 };
        let start = objective.space.start[index].abs().max(objective.space.size(index, 0.0));
        if rises == MIN_RISES || rise > 1e-2 || point.x[index].abs() <= start {
            break;
        }
        last = rise.max(LEVEL);
        point = profile(objective, &point, index, point.x[index] / 2.0)?;
    }
    Ok(rises == MIN_RISES)
}
