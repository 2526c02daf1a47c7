//! Jumps in the rates whose times are not known to move, and so lack their saltation terms.

use super::System;
use super::scheme::Rates;
use crate::error::{Error, Result};
use crate::kernel::Scalar;
use crate::kernel::tracking::{Vector, briefly, sparse_jacobian};
use crate::numerics::{is_finite, largest};
use crate::text;

/// How much of the jump between two slopes the constraints leave free. They take the rest out of the derivatives, whenever it comes.
pub(super) fn free_jump(
    system: &dyn System,
    (t, y): (f64, &[f64]),
    [before, after]: [&[f64]; 2],
) -> Result<f64> {
    let (_, left) = sparse_jacobian(&[0.0], |delay| {
        let mut y: Vec<Scalar> =
            (0..before.len()).map(|at| y[at] + (before[at] - after[at]) * delay[0]).collect();
        system.project(t.into(), &mut y).map(|()| y)
    })?;
    Ok(largest(left.iter().map(|it| it.2)))
}

/// Halves the line between two states towards the greatest change of the rates. A smooth change halves too.
pub(super) fn refuse_jump(f: &Rates, [(start, from), (end, to)]: [(f64, &[f64]); 2]) -> Result<()> {
    let slope = |share: f64| {
        let y = Vector::known(from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect());
        briefly(|_| f.at((start + share * (end - start)).into(), &y).map(|it| (share, it.values)))
    };
    let gap = |a: &[f64], b: &[f64]| largest(a.iter().zip(b).map(|(a, b)| a - b));
    let mut ends = [slope(0.0)?, slope(1.0)?];
    let least = (0.02 * gap(&ends[0].1, &ends[1].1)).max(1e-5 * largest(ends[0].1.iter().copied()));
    for _ in 0..40 {
        if gap(&ends[0].1, &ends[1].1) <= least {
            return Ok(());
        }
        let middle = slope(ends[0].0.midpoint(ends[1].0))?;
        if !is_finite(&middle.1) {
            break;
        }
        let side = usize::from(gap(&ends[0].1, &middle.1) > gap(&middle.1, &ends[1].1));
        ends[side] = middle;
    }
    if free_jump(f.system, (end, to), [&ends[0].1, &ends[1].1])? <= least.max(1e3 * f.system.noise()) {
        return Ok(());
    }
    let message = format!("a rate jumps at t = {}, where no comparison tells when", text::short(end));
    Err(Error::invalid(message).with_help(
        "a direction may turn over there, as in `normalize` or a spring of length 0, or an angle wrap round: write that with `if`, `sign` or `%`",
    ))
}
