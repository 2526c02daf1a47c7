//! What a function's values at Chebyshev points tell of its zeros between them.

use std::sync::LazyLock;

use crate::numerics::Chebyshev;

pub(super) const DEGREE: usize = 8;

static CHEBYSHEV: LazyLock<Chebyshev<{ DEGREE + 1 }>> = LazyLock::new(Chebyshev::new);

pub(super) fn points(start: f64, end: f64) -> [f64; DEGREE + 1] {
    CHEBYSHEV.points(start, end)
}

/// Whether the signs of these samples show every crossing that stands out of `noise`. `share` is
/// their part of the step.
pub(super) fn is_resolved(samples: [f64; DEGREE + 1], noise: f64, share: f64) -> bool {
    let sizes = CHEBYSHEV.coefficients(samples).map(f64::abs);
    let (spread, tail) = (sizes[1..].iter().sum::<f64>(), sizes[DEGREE - 2..].iter().sum::<f64>());
    // How far it may stray from the series, as at the tip of a V.
    let doubt = 20.0 * tail;
    // |Tₖ| ≤ 1 and |Tₖ′| ≤ k².
    let is_clear =
        sizes[0] > 1.001 * spread + doubt && (share < 0.13 || tail <= 0.02 * spread + 1e-13 * sizes[0]);
    let is_monotone = sizes[1] > 1.001 * (2..=DEGREE).map(|k| (k * k) as f64 * sizes[k]).sum::<f64>();
    let has_plain_ends = samples[0].abs().min(samples[DEGREE].abs()) > doubt
        || tail < (1e-9 * spread).max(noise)
        || share < 1e-7;
    is_clear
        || (is_monotone && has_plain_ends)
        || samples.iter().all(|value| (value - samples[0]).abs() <= 2.0 * noise)
}
