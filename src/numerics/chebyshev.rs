//! Interpolation at the extremes of a Chebyshev polynomial.

use std::f64::consts::PI;

/// For N points, and so the degree N − 1. It holds cos(π j k / degree), by k and then j.
pub(crate) struct Chebyshev<const N: usize>([[f64; N]; N]);

impl<const N: usize> Chebyshev<N> {
    pub fn new() -> Self {
        Self(std::array::from_fn(|k| std::array::from_fn(|j| (PI * (j * k) as f64 / (N - 1) as f64).cos())))
    }

    /// From `start`, where the polynomials' variable is 1, to `end`, where it is −1.
    pub fn points(&self, start: f64, end: f64) -> [f64; N] {
        self.0[1]
            .map(|cosine| if cosine == -1.0 { end } else { start + (end - start) * (1.0 - cosine) / 2.0 })
    }

    /// Of the series through the values at those points.
    pub fn coefficients(&self, samples: [f64; N]) -> [f64; N] {
        let halved = |index: usize| if index.is_multiple_of(N - 1) { 0.5 } else { 1.0 };
        std::array::from_fn(|k| {
            let sum: f64 = (0..N).map(|j| halved(j) * samples[j] * self.0[k][j]).sum();
            halved(k) * sum * 2.0 / (N - 1) as f64
        })
    }
}
