//! The stretch that ends at a singular point or at infinity: a series over octaves of the distance,
//! whose limit Wynn's epsilon algorithm finds.

use super::Integrand;
use super::panel::{Estimate, Sample, measure};
use crate::error::Result;

const OCTAVES: usize = 12;

/// From `start` to `end`, which may be the lower.
#[derive(Clone, Copy)]
pub(super) struct Approach {
    pub start: f64,
    pub end: f64,
}

impl Approach {
    /// The place so many octaves on.
    pub fn after(self, octaves: usize) -> f64 {
        let factor = (octaves as f64).exp2();
        if self.end.is_finite() { self.end + (self.start - self.end) / factor } else { self.start * factor }
    }

    /// Whether floats can still tell all of its octaves apart.
    pub fn is_resolved(self) -> bool {
        let last = self.after(OCTAVES);
        // Further out, a formula may overflow to 0, as if it had converged.
        (self.end.is_finite() || last.abs() < 1e50)
            && (last - self.end).abs() > (16.0 * f64::EPSILON * last.abs()).max(1e-290)
    }

    /// The error is infinite unless the terms shrink.
    pub fn measure(self, f: &mut Integrand) -> Result<Result<Estimate, Sample>> {
        let mut terms = Vec::new();
        for octave in 0..OCTAVES {
            let (a, b) = (self.after(octave), self.after(octave + 1));
            match measure(f, [(a.min(b), f64::NAN), (a.max(b), f64::NAN)])? {
                Ok((term, _)) => terms.push(term),
                Err(sample) => return Ok(Err(sample)),
            }
        }
        let sums: Vec<f64> =
            (1..=OCTAVES).map(|count| terms[..count].iter().map(|term| term.value).sum()).collect();
        let known: Estimate = terms.iter().copied().sum();
        let shrinks = terms[OCTAVES - 4..].windows(2).all(|pair| pair[1].gross <= 0.9999 * pair[0].gross);
        let (value, doubt) = if shrinks { limit(sums) } else { (known.value, f64::INFINITY) };
        let gross = known.gross + (value - known.value).abs();
        Ok(Ok(Estimate { value, error: doubt + known.error, gross }))
    }
}

/// The limit of a sequence, and its error: from the even column of the table whose last three entries agree best.
/// ε(k + 1, n) = ε(k − 1, n + 1) + 1 / (ε(k, n + 1) − ε(k, n))
fn limit(sums: Vec<f64>) -> (f64, f64) {
    let (last, level) = (sums[sums.len() - 1], crate::numerics::linear::equilibrator(sums.iter().copied()));
    let next = |before: &[f64], now: &[f64]| -> Vec<f64> {
        now.windows(2).zip(&before[1..]).map(|(pair, before)| before + 1.0 / (pair[1] - pair[0])).collect()
    };
    let (mut odd, mut even) = (vec![0.0; sums.len()], sums.iter().map(|sum| sum * level).collect::<Vec<_>>());
    let mut best = (last, f64::INFINITY);
    while let [.., a, b, c] = even[..] {
        let doubt = 4.0 * ((c - b).abs() + (c - a).abs()) / level;
        if doubt < best.1 {
            best = (c / level, doubt);
        }
        odd = next(&odd, &even);
        even = next(&even, &odd);
    }
    best
}
