//! What a function's values at Chebyshev points tell of its zeros between them.

use std::f64::consts::PI;
use std::sync::LazyLock;

pub(super) const DEGREE: usize = 8;

/// cos(π j k / DEGREE), by k and then j.
static COSINES: LazyLock<[[f64; DEGREE + 1]; DEGREE + 1]> = LazyLock::new(|| {
    std::array::from_fn(|k| std::array::from_fn(|j| (PI * (j * k) as f64 / DEGREE as f64).cos()))
});

pub(super) fn points(start: f64, end: f64) -> [f64; DEGREE + 1] {
    COSINES[1].map(|cosine| if cosine == -1.0 { end } else { start + (end - start) * (1.0 - cosine) / 2.0 })
}

/// Whether the signs of these samples show every crossing that stands out of `noise`. `share` is
/// their part of the step.
pub(super) fn is_resolved(samples: [f64; DEGREE + 1], noise: f64, share: f64) -> bool {
    let halved = |index: usize| if index.is_multiple_of(DEGREE) { 0.5 } else { 1.0 };
    let sizes: [f64; DEGREE + 1] = std::array::from_fn(|k| {
        let sum: f64 = (0..=DEGREE).map(|j| halved(j) * samples[j] * COSINES[k][j]).sum();
        (halved(k) * sum * 2.0 / DEGREE as f64).abs()
    });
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
