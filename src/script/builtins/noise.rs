//! Smooth noise: each point of the integer lattice has a random value and slope, and a quintic
//! blends them, so the result has two continuous derivatives.

use super::{Builtin, Math, builtin};
use crate::kernel::{Binary, Scalar};

pub(super) const ALL: &[Builtin] = &[builtin(
    "noise(x)",
    "Smooth noise from −1 to 1, with features about 1 apart. It is a pure function of a number or a vector, so forces may use it.",
    |a, _| {
        let point = a[0].as_number().map_or_else(|| a[0].vector().map(Vec::from), |x| Ok(vec![x]))?;
        Ok(Math::Float(blend(&point, Scalar::ZERO, &[])))
    },
)];

/// Blends along the next axis. `seed` and `offsets` describe the corner chosen on the axes before.
fn blend(point: &[Scalar], seed: Scalar, offsets: &[Scalar]) -> Scalar {
    let Some(&x) = point.get(offsets.len()) else {
        // The blended offsets are at most 1/2 each, so value and slopes stay within 1 together.
        let slope = |(axis, &offset): (usize, &Scalar)| {
            seed.binary(Binary::Hash, (axis as f64 + 0.5).into()) * offset
        };
        let slopes = offsets.iter().enumerate().map(slope).fold(Scalar::ZERO, |sum, term| sum + term);
        return 0.6 * seed + slopes * (0.8 / offsets.len() as f64);
    };
    let (cell, u) = (x.floor(), x - x.floor());
    let [low, high] = [0.0, 1.0]
        .map(|side| blend(point, seed.binary(Binary::Hash, cell + side), &[offsets, &[u - side]].concat()));
    low + u * u * u * (u * (6.0 * u - 15.0) + 10.0) * (high - low)
}
