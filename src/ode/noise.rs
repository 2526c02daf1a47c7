//! What rounding does to a system's derivative. No step can be more accurate than that.

use super::step::{START, Step};
use crate::error::{Result, has_failed};
use crate::numerics::scatter;

/// The share by which the state and the time are perturbed.
const PERTURBATION: f64 = 16.0 * f64::EPSILON;
/// One sample of the noise may be small, and an estimate of the error adds up several.
const MARGIN: f64 = 8.0;

/// How many of the shortest steps ahead a jump is looked for.
pub(super) const JUMP_REACH: f64 = 4.0;

/// For each component, how far the derivative at (t, y) is from that at the step's start; 0 where it fails.
fn change_of_slope(step: &mut Step, t: f64, y: &[f64]) -> Result<Vec<f64>> {
    let mut slope = vec![0.0; y.len()];
    let is_lost = has_failed(step.f.system.derivative(t, y, &mut slope))?;
    for (slope, first) in slope.iter_mut().zip(&step.slopes.at[START]) {
        *slope = Some((*slope - first).abs()).filter(|change| change.is_finite() && !is_lost).unwrap_or(0.0);
    }
    Ok(slope)
}

/// A factor for each component's perturbation. It differs from try to try, since one may cancel by chance.
fn pattern(step: &Step, sample: u64) -> impl Fn(usize) -> f64 + use<> {
    let offset = (step.span.start.to_bits() % 9973 + 101 * step.rejected + 13 * sample) as usize;
    move |component| {
        let factor = scatter(component + offset);
        factor + 0.5f64.copysign(factor)
    }
}

/// Raises `noise` to the change in the derivative that the last bits of the state and the time make.
pub(super) fn measure(step: &mut Step, noise: &mut [f64], sample: u64) -> Result<()> {
    let (factor, start) = (pattern(step, sample), step.span.start);
    let moved: Vec<f64> =
        step.y.iter().enumerate().map(|(at, y)| y + y * PERTURBATION * factor(at)).collect();
    let later = start + (PERTURBATION * start).copysign(step.span.end - start);
    let changes = change_of_slope(step, later, &moved)?;
    for ((noise, change), slope) in noise.iter_mut().zip(changes).zip(&step.slopes.at[START]) {
        *noise = noise.max(MARGIN * (change + PERTURBATION * slope.abs()));
    }
    Ok(())
}

/// Raises `noise` to the rounding within the system's formulas. A perturbation of a small number misses
/// that where it is added to a large one.
pub(super) fn bound(step: &mut Step, noise: &mut [f64]) {
    let mut errors = vec![0.0; step.y.len()];
    step.f.system.add_rounding(step.span.start, step.y, &mut errors);
    noise.iter_mut().zip(errors).for_each(|(noise, error)| *noise = noise.max(MARGIN * error));
}

/// A component whose error over a step of `length` is mostly noise, as `is_noisy` says, passes that on to
/// those that read it. A stiff one first damps its own.
pub(super) fn propagate(
    step: &mut Step,
    noise: &mut [f64],
    length: f64,
    is_noisy: impl Fn(usize, f64) -> bool,
) -> Result<()> {
    const MAX_ROUNDS: usize = 6;
    /// An explicit step is stable while h |∂f/∂y| is below about this.
    const NOT_STIFF: f64 = 8.0;
    let (factor, mut known) = (pattern(step, 0), Vec::new());
    for _ in 0..MAX_ROUNDS {
        let noisy: Vec<usize> = (0..noise.len()).filter(|&at| is_noisy(at, length * noise[at])).collect();
        if noisy.is_empty() {
            break;
        }
        let (mut moved, mut errors) = (step.y.to_vec(), vec![0.0; noise.len()]);
        for &at in &noisy {
            errors[at] = (length * noise[at]).min(step.tolerance.plain(step.y[at]));
            moved[at] += errors[at] * factor(at);
        }
        let changes = change_of_slope(step, step.span.start, &moved)?;
        let stiffness = |at: usize| length * changes[at] / errors[at];
        let is_fresh = |at: &usize| known.binary_search(at).is_err();
        let stiff: Vec<usize> =
            noisy.iter().copied().filter(|at| is_fresh(at) && stiffness(*at) > NOT_STIFF).collect();
        stiff.iter().for_each(|&at| noise[at] *= NOT_STIFF / stiffness(at));
        if stiff.is_empty() {
            let readers = (0..noise.len()).filter(|&at| errors[at] == 0.0);
            readers.for_each(|at| noise[at] = noise[at].max(changes[at]));
            if noisy == known {
                break;
            }
        }
        known = noisy;
    }
    Ok(())
}

/// For each component whose derivative jumps within a few steps of `length`, the error of crossing that
/// jump in one. Near a singularity it changes on both sides, and gets none.
pub(super) fn jump_errors(step: &mut Step, length: f64) -> Result<Vec<f64>> {
    let [behind, ahead] = [-JUMP_REACH, JUMP_REACH].map(|steps| {
        let delay = steps * step.span.h;
        let moved: Vec<f64> = step.y.iter().zip(&step.slopes.at[START]).map(|(y, f)| y + delay * f).collect();
        change_of_slope(step, step.span.start + delay, &moved)
    });
    let error = |(behind, ahead): (f64, f64)| if behind < 1e-3 * ahead { 16.0 * length * ahead } else { 0.0 };
    Ok(behind?.into_iter().zip(ahead?).map(error).collect())
}
