//! Gauss-Legendre rules.

use std::f64::consts::PI;

/// The nodes in (0, 1), ascending, each with its weight. It is exact up to degree 2 n − 1.
pub(crate) fn gauss_rule(n: usize) -> Vec<(f64, f64)> {
    // Pₙ(x) and Pₙ′(x), by Bonnet's recurrence.
    let legendre = |x: f64| {
        let next =
            |(before, now): (f64, f64), k: f64| (now, ((2.0 * k + 1.0) * x * now - k * before) / (k + 1.0));
        let (before, now) = (1..n).map(|k| k as f64).fold((1.0, x), next);
        (now, n as f64 * (before - x * now) / ((1.0 - x) * (1.0 + x)))
    };
    let node = |index: usize| {
        let guess = (PI * (index as f64 + 0.75) / (n as f64 + 0.5)).cos();
        let x = (0..6).fold(guess, |x, _| {
            let (value, slope) = legendre(x);
            x - value / slope
        });
        ((1.0 - x) / 2.0, 1.0 / ((1.0 - x) * (1.0 + x) * legendre(x).1.powi(2)))
    };
    (0..n).map(node).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integrates_the_highest_power_that_it_can() {
        for n in [1, 2, 5, 8, 100] {
            let sum: f64 = gauss_rule(n).iter().map(|(x, weight)| weight * x.powi(2 * n as i32 - 1)).sum();
            assert!((2.0 * n as f64 * sum - 1.0).abs() < 1e-13, "{n}");
        }
    }
}
