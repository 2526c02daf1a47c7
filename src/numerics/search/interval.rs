//! A minimum of one number, in an interval.

use super::Budget;
use super::objective::{Objective, Point, unbounded};
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Narrowing {
    /// Parabolas, and golden sections where those are not safe.
    Brent,
    /// By the sign of the slope.
    Bisection,
    Golden,
    Fibonacci,
}

/// (3 − √5) / 2
const GOLDEN: f64 = 0.381_966_011_250_105_1;

/// (x, f(x))
type Sample = (f64, f64);

/// Goes downhill, in steps that double, until f rises on both sides or a bound is met.
pub(super) fn enclose(objective: &mut Objective, start: &Point) -> Result<[f64; 2]> {
    let (mut ends, mut lowest) = ([start.x[0]; 2], start.clone());
    for (side, sign) in [(1, 1.0), (0, -1.0)] {
        let mut step = 0.01 * sign * objective.space.size(0, start.x[0]);
        while side == 1 || lowest.x == start.x || ends[0] == start.x[0] {
            let trial = objective.at(lowest.x.add_scalar(step))?;
            if trial.value.is_infinite() && objective.space.reach(&(&trial.x - &lowest.x), &lowest.x) > 1e-12
            {
                step /= 4.0;
                continue;
            }
            ends[side] = if trial.value.is_finite() { trial.x[0] } else { lowest.x[0] };
            if trial.value >= lowest.value {
                break;
            }
            objective.check_near(&trial)?;
            (ends[1 - side], lowest, step) = (lowest.x[0], trial, 2.0 * step);
            // It nears 0 slowly, since many functions have a wall there.
            if step * lowest.x[0] < 0.0 && lowest.x[0].abs() > 0.03 * start.x[0].abs() {
                step = step.clamp(-lowest.x[0].abs() / 2.0, lowest.x[0].abs() / 2.0);
            }
        }
    }
    Ok(ends)
}

/// An end is the answer, if it is lower.
pub(super) fn narrow(
    objective: &mut Objective,
    narrowing: Narrowing,
    ends: [f64; 2],
    budget: &mut Budget,
) -> Result<f64> {
    let mut best = match narrowing {
        Narrowing::Bisection => bisect(objective, ends, budget)?,
        _ => section(objective, narrowing, ends, budget)?,
    };
    for end in ends {
        best =
            Some((end, objective.at(vec![end].into())?.value)).filter(|end| end.1 < best.1).unwrap_or(best);
    }
    height(objective, best.0).and_then(|_| objective.f.at_start(&vec![best.0].into())).map(|_| best.0)
}

fn height(objective: &mut Objective, x: f64) -> Result<Sample> {
    let value = objective.f.number(x)?;
    if value == f64::NEG_INFINITY { Err(unbounded(&[x])) } else { Ok((x, value)) }
}

/// Values alone can't place a smooth minimum more finely than about this.
fn resolution(objective: &Objective, x: f64) -> f64 {
    objective.space.tolerance.unwrap_or(1e-9 * objective.space.size(0, x)).max(8.0 * f64::EPSILON * x.abs())
}

fn bisect(objective: &mut Objective, [mut low, mut high]: [f64; 2], budget: &mut Budget) -> Result<Sample> {
    let share = if objective.space.tolerance.is_some() { 1.0 } else { 1e-3 };
    while high - low > resolution(objective, low) * share {
        let middle = low.midpoint(high);
        budget.spend(&[middle])?;
        let (x, value) = height(objective, middle)?;
        let mut slope = objective.f.jacobian(&vec![x].into(), &vec![value].into(), &objective.space)?[0];
        // It may be a summit or a shelf.
        if slope == 0.0 {
            let step = (high - low) / 1024.0;
            slope = height(objective, x + step)?.1 - height(objective, x - step)?.1;
        }
        *if slope > 0.0 { &mut high } else { &mut low } = middle;
    }
    height(objective, low.midpoint(high))
}

/// Keeps the lowest sample inside the interval, and takes each new one in the larger part.
fn section(
    objective: &mut Objective,
    narrowing: Narrowing,
    [mut low, mut high]: [f64; 2],
    budget: &mut Budget,
) -> Result<Sample> {
    // Fibonacci's search plans its steps: the interval is the last of these numbers long, in units of the resolution.
    let mut plan = vec![1.0, 2.0, 3.0];
    while narrowing == Narrowing::Fibonacci
        && plan[plan.len() - 1] * resolution(objective, 0f64.clamp(low, high)) < 3.0 * (high - low)
    {
        plan.push(plan[plan.len() - 1] + plan[plan.len() - 2]);
    }
    let mut next_share = || match plan[..] {
        [.., part, _, whole] if narrowing == Narrowing::Fibonacci => {
            plan.pop().map_or(GOLDEN, |_| part / whole)
        }
        _ => GOLDEN,
    };
    // The lowest three.
    let mut samples = [height(objective, low + next_share() * (high / 2.0 - low / 2.0) * 2.0)?; 3];
    let mut steps = [0.0f64; 2];
    loop {
        let (best, least) = (samples[0], resolution(objective, samples[0].0) / 2.0);
        let larger = if high - best.0 > best.0 - low { high - best.0 } else { low - best.0 };
        if larger.abs() <= 2.0 * least {
            return Ok(best);
        }
        budget.spend(&[best.0])?;
        let is_safe = |step: &f64| {
            step.abs() < steps[0].abs() / 2.0
                && steps[0].abs() > least
                && (low..high).contains(&(best.0 + step))
        };
        steps = match Some(vertex(samples)).filter(|step| narrowing == Narrowing::Brent && is_safe(step)) {
            Some(step) if (best.0 + step - low).min(high - best.0 - step) < 2.0 * least => {
                [steps[1], least.copysign(larger)]
            }
            Some(step) => [steps[1], step],
            None => [larger, next_share() * larger],
        };
        let new = height(objective, best.0 + steps[1].abs().max(least).copysign(steps[1]))?;
        let [inner, outer] = if new.1 <= best.1 { [new, best] } else { [best, new] };
        *if outer.0 < inner.0 { &mut low } else { &mut high } = outer.0;
        if new.1 <= samples[1].1 || samples[1].0 == best.0 {
            samples = [inner, outer, samples[1]];
        } else if new.1 <= samples[2].1 || samples[2].0 == best.0 || samples[2].0 == samples[1].0 {
            samples[2] = new;
        }
    }
}

/// The step from the first sample to the vertex of the parabola through all three.
fn vertex([a, b, c]: [Sample; 3]) -> f64 {
    let [near, far] = [b, c].map(|other| (other.1 - a.1) / (other.0 - a.0));
    ((b.0 - a.0) - near * (c.0 - b.0) / (far - near)) / 2.0
}
