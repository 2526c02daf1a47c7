//! Measures stiffness, and turns `auto` from one of its methods to the other.

use super::step::{START, Step};
use crate::error::Result;
use crate::numerics::largest;
use crate::thresholds::MAX_UNKNOWNS_FOR_CHEAP_STIFF_STEPS;

/// An accurate explicit step has h ρ well below this, where ρ is the fastest rate in the equations.
/// One above it is held back by a motion that has died away.
pub(super) const STIFF: f64 = 2.0;

/// h ρ at the step's start, by power iteration on differences of f; 0 where f fails nearby.
pub(super) fn stiffness(step: &mut Step) -> Result<f64> {
    const TURNS: usize = 8;
    let (y, slope) = (step.y, &step.slopes.at[START]);
    let least = step.tolerance.absolute.min(1e-10 * super::scales::overall_scale(step)).max(1e-100);
    let scales: Vec<f64> = y.iter().map(|y| 1e-8 * y.abs() + least).collect();
    let mut direction: Vec<f64> = (0..y.len()).map(crate::numerics::scatter).collect();
    let (mut moved, mut growth) = (y.to_vec(), 1.0);
    for turn in 0..TURNS {
        (0..y.len()).for_each(|at| moved[at] = y[at] + direction[at] * scales[at]);
        if let Err(error) = step.f.system.derivative(step.span.start, &moved, &mut direction) {
            return error.unless_fatal().map(|_| 0.0);
        }
        (0..y.len()).for_each(|at| direction[at] = (direction[at] - slope[at]) / scales[at]);
        let size = largest(direction.iter().copied());
        if !size.is_normal() {
            return Ok(0.0);
        }
        direction.iter_mut().for_each(|d| *d /= size);
        // An even number of turns, since an oscillation passes between positions and velocities.
        if turn >= TURNS / 2 {
            growth *= size * step.span.h.abs();
        }
    }
    Ok(growth.powf(2.0 / TURNS as f64))
}

/// Turns `auto` to its stiff method where stability holds the steps back, and away from it where its
/// steps are too short to pay for their cost. After each false alarm it waits twice as long.
pub(super) fn choose_method(step: &mut Step) -> Result<()> {
    const INTERVAL: u32 = 16;
    let mut seen = step.memory.stiffness;
    seen.steps_unchecked = seen.steps_unchecked.saturating_add(1);
    if seen.steps_unchecked >= INTERVAL {
        let (found, is_stiff) = (stiffness(step)?, seen.since.is_some());
        // What a stiff step costs, in explicit ones. With constraints, those have factors to find too.
        let cost = match step.f.system.is_constrained() {
            _ if step.y.len() <= MAX_UNKNOWNS_FOR_CHEAP_STIFF_STEPS => 1.0,
            true => 3.0,
            false => 8.0,
        };
        let is_known = cost > 1.0 && seen.explicit_reach > 0.0;
        let worthwhile = cost * if is_known { seen.explicit_reach.min(STIFF) } else { STIFF };
        let was_better = cost > 1.0 && found > 0.05 && cost * step.span.h.abs() < seen.stiff_step;
        // Accuracy too can hold steps to the fast rate, while the state hardly moves in one.
        let crawls = || {
            found * largest(step.y.iter().copied())
                > 1e3 * step.span.h.abs() * largest(step.slopes.at[START].iter().copied())
        };
        let speaks_for_other = if is_stiff {
            found < worthwhile
        } else {
            found > STIFF || was_better || (found > 0.2 && crawls())
        };
        seen.stiff_step = if was_better { seen.stiff_step } else { 0.0 };
        (seen.steps_unchecked, seen.streak) =
            (0, if speaks_for_other { seen.streak.saturating_add(1) } else { 0 });
        if is_stiff && found > 10.0 * worthwhile {
            seen.false_alarms = 0;
        }
        if seen.streak >= if is_stiff { 2 } else { 1 << seen.false_alarms.min(10) } {
            (seen.since, seen.streak) = ((!is_stiff).then_some(step.span.end), 0);
            seen.false_alarms = seen.false_alarms.saturating_add(is_stiff.into());
            (seen.explicit_reach, seen.stiff_step) =
                if is_stiff { (0.0, step.span.h.abs()) } else { (found, 0.0) };
            step.memory.restart();
        }
    }
    step.memory.stiffness = seen;
    Ok(())
}
