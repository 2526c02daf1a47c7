//! The method of multipliers: it minimises the augmented Lagrangian again and again, and each time takes
//! the constraints' pulls for the multipliers. So every method serves for constraints.

use super::minimum::{Method, run, settle};
use super::objective::{Constraint, Objective, Point, Unbounded};
use super::poll::PollResult;
use super::{Budget, Sampled, unconverged};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, rounding};
use crate::numerics::{first_normal, largest, scatter};
use crate::text;

pub(super) fn add<'a>(objective: &mut Objective<'a>, mut c: Sampled<'a>, is_equality: bool) -> Result<()> {
    let multipliers = c.at_start(&objective.space.start)? * 0.0;
    let scales = multipliers.add_scalar(1.0);
    objective.constraints.push(Constraint { function: c, is_equality, scales, multipliers });
    Ok(())
}

/// How much each number of a function changes when x changes by its size; failing that, its magnitude,
/// unless that is only rounding.
fn spans(function: &mut Sampled, values: &Column, x: &Column, space: &super::Space) -> Result<Column> {
    let (jacobian, sizes) = (function.jacobian(x, values, space)?, space.sizes(x));
    let offset = sizes.map_with_location(|i, _, size| 0.1 * size * scatter(i));
    let beside = function.trial(space.clamp(x + offset).as_slice())?;
    Ok(values.map_with_location(|row, _, value| {
        let span =
            jacobian.row(row).transpose().component_mul(&sizes).norm().max((beside[row] - value).abs());
        first_normal([span, if rounding::is_residue(value) { 1.0 } else { value.abs() }])
    }))
}

/// What a constraint is divided by, unless its value is larger.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scaling {
    /// Its change over a good part of x's size, at each round.
    BySpans,
    /// Its slope at the start, however slight. That start meets the constraints.
    ByFirstJacobian,
}

/// Gives each constraint a slope of about 1 here, with the same pull.
pub(super) fn rescale(objective: &mut Objective, point: &Point, scaling: Scaling) -> Result<()> {
    for (constraint, values) in objective.constraints.iter_mut().zip(&point.constraints) {
        let mut spans = spans(&mut constraint.function, values, &point.x, &objective.space)?;
        if scaling == Scaling::ByFirstJacobian {
            let jacobian = constraint.function.jacobian(&point.x, values, &objective.space)?;
            let sizes = objective.space.sizes(&point.x).transpose();
            for (span, row) in spans.iter_mut().zip(jacobian.row_iter()) {
                *span =
                    Some(row.component_mul(&sizes).norm()).filter(|slope| slope.is_normal()).unwrap_or(*span);
            }
        }
        let scales = spans.zip_map(values, |span, value| 1.0 / span.max(value.abs()));
        constraint.multipliers.component_mul_assign(&constraint.scales.component_div(&scales));
        constraint.scales = scales;
    }
    Ok(())
}

/// An answer far below the scale of the start can miss a constraint wholly, and yet by little on that scale; or f may
/// vary there. Then it is sought again on its own scale. After an error, `point` is where the search had got to.
pub(super) fn solve(
    objective: &mut Objective,
    method: Method,
    point: &mut Point,
    budget: &mut Budget,
) -> Result<PollResult> {
    const MAX_SHRINKINGS: usize = 4;
    let first = solve_at_scale(objective, method, point, Scaling::BySpans, budget)?;
    let first_miss = hidden_miss(objective, point)?;
    if first_miss == 0.0 && has_finer_scale(objective, point)? {
        let coarse = objective.space.clone();
        objective.space.shrink_together(&point.x, &coarse.tiny(&point.x));
        match solve_at_scale(objective, method, point, Scaling::BySpans, budget) {
            Ok(finer) => return Ok(PollResult { level: first.level, ..finer }),
            Err(error) => objective.space = error.unless_fatal().map(|_| coarse)?,
        }
    }
    for _ in (0..MAX_SHRINKINGS).filter(|_| first_miss > 0.0) {
        objective.space.shrink_together(&point.x, &objective.space.small(&point.x));
        match solve_at_scale(objective, method, point, Scaling::BySpans, budget) {
            Ok(finer) if hidden_miss(objective, &finer.lowest)? > 0.0 => {}
            // Anything is level at a scale that is fine enough.
            Ok(finer) => return Ok(PollResult { level: first.level, ..finer }),
            Err(error) if error.is_fatal() || first_miss > 1e-14 => return Err(error),
            // It may have met only rounding.
            Err(_) => break,
        }
    }
    Ok(first)
}

/// Whether f changes much if the unknowns that are near 0 move by very little.
fn has_finer_scale(objective: &mut Objective, point: &Point) -> Result<bool> {
    let (space, value) = (&objective.space, point.results[0]);
    let tiny = space.tiny(&point.x);
    let step = space.spread(&tiny, &vec![1e-8; tiny.len()]).component_mul(&space.sizes(&point.x));
    let beside = space.clamp(&point.x + step);
    Ok(!tiny.is_empty() && (objective.f.trial(beside.as_slice())?[0] - value).abs() > 1e-6 * value.abs())
}

/// The largest scaled miss that is not slight beside x itself. It counts no more than the constraint's value at 0.
fn hidden_miss(objective: &mut Objective, point: &Point) -> Result<f64> {
    let (space, mut most) = (&objective.space, 0.0f64);
    let small = space.small(&point.x);
    let all = objective.constraints.iter_mut().zip(&point.constraints);
    for (constraint, values) in all.filter(|_| !small.is_empty()) {
        let reach = constraint.function.jacobian(&point.x, values, space)?.abs() * point.x.abs();
        let at_zero = constraint.function.trial(space.zeroed(&point.x, &small).as_slice())?;
        for (row, &value) in values.iter().enumerate() {
            let miss = if constraint.is_equality { value.abs() } else { -value };
            if miss > 1e-6 * reach[row] {
                most = most.max(miss.min(at_zero[row].abs()) * constraint.scales[row]);
            }
        }
    }
    Ok(most)
}

pub(super) fn solve_at_scale(
    objective: &mut Objective,
    method: Method,
    point: &mut Point,
    scaling: Scaling,
    budget: &mut Budget,
) -> Result<PollResult> {
    let first_penalty = 10.0 * spans(&mut objective.f, &point.results, &point.x, &objective.space)?[0];
    let (mut last_miss, mut is_checked) = (f64::INFINITY, false);
    objective.penalty = first_penalty;
    let start = point.clone();
    clear_multipliers(objective);
    for round in 0..200 {
        if round == 0 || scaling == Scaling::BySpans {
            rescale(objective, point, scaling)?;
        }
        let from = objective.revalue(point.clone());
        let outcome = match is_checked {
            true => {
                settle(objective, method, from, budget).map(|polled| (polled.lowest.clone(), Some(polled)))
            }
            false => run(objective, method, from, budget).map(|end| (end, None)),
        };
        let (end, polled) = match outcome {
            // Outside the constraints, f may fall faster than a light penalty grows.
            Err(error)
                if error.attachment::<Unbounded>().is_some() && objective.penalty < 1e6 * first_penalty =>
            {
                objective.penalty *= 100.0;
                continue;
            }
            outcome => outcome?,
        };
        *point = end;
        let miss = update_multipliers(objective, point);
        let is_stalled = miss > 0.25 * last_miss;
        let goal = objective.space.tolerance.map_or(1e-11, |tolerance| {
            (tolerance / objective.space.sizes(&point.x).amax()).clamp(1e-13, 1e-6)
        });
        let is_met = miss <= goal || (is_stalled && miss <= 1e-7 && objective.penalty >= 1e3 * first_penalty);
        match polled {
            Some(polled) if is_met => return Ok(polled),
            Some(_) if objective.penalty > 1e12 * first_penalty && is_stalled => {
                let is_flat = scaling == Scaling::ByFirstJacobian;
                return Err(if is_flat { too_flat(point) } else { infeasible(objective, point) });
            }
            _ => {}
        }
        if is_stalled && !is_met {
            objective.penalty *= 10.0;
        }
        // The penalty was too light to keep it from sliding over the constraint's flat top.
        if scaling == Scaling::ByFirstJacobian && miss > (0.9 * last_miss).max(1e-7) {
            *point = start.clone();
            clear_multipliers(objective);
        }
        // A stall may be at a saddle, which only a poll leaves.
        (last_miss, is_checked) =
            (miss.max(goal), is_met || miss > 0.9 * last_miss || objective.penalty > 1e12 * first_penalty);
    }
    Err(unconverged(": the constraints' multipliers do not settle", point.x.as_slice())
        .with_help("start nearer, or give a looser `tol`"))
}

fn clear_multipliers(objective: &mut Objective) {
    objective.constraints.iter_mut().for_each(|constraint| constraint.multipliers.fill(0.0));
}

/// Returns how far the constraints are from holding, or from letting go.
fn update_multipliers(objective: &mut Objective, point: &Point) -> f64 {
    let penalty = objective.penalty;
    largest(objective.constraints.iter_mut().zip(&point.constraints).map(|(constraint, values)| {
        let misses =
            values.component_mul(&constraint.scales).zip_map(&constraint.multipliers, |c, multiplier| {
                if constraint.is_equality { c } else { c.min(multiplier / penalty) }
            });
        constraint.multipliers = constraint.pulls(values, penalty);
        misses.amax()
    }))
}

pub(super) fn too_flat(point: &Point) -> Error {
    unconverged(": the constraints are too flat to follow", point.x.as_slice())
        .with_help("write them so that they have a slope where they are 0, as `r - v.norm()` has")
}

fn infeasible(objective: &Objective, point: &Point) -> Error {
    let all = objective.constraints.iter().zip(&point.constraints);
    let miss = largest(all.flat_map(|(it, values)| {
        values.iter().map(|&value| if it.is_equality { value } else { value.min(0.0) })
    }));
    let (miss, x) = (text::rounded(miss, 3), text::list(point.x.as_slice()));
    Error::diverged("the constraints are infeasible, as far as a search from this start can tell")
        .with_label(format!("the nearest point, {x}, misses one by {miss}"))
        .with_help(
            "see that they can all hold at once, with inequalities written as c ≥ 0; or start where they do",
        )
}
