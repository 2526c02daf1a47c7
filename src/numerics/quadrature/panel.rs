//! Fejér's first rule: the integral of the polynomial through a function's values at Chebyshev's nodes.
//! The last terms of its series tell the error, and no node is an end.

use std::f64::consts::PI;
use std::sync::LazyLock;

use super::Integrand;
use crate::error::Result;

/// Odd, so that the middle is a node.
const NODES: usize = 21;

fn angle(node: usize) -> f64 {
    PI * ((NODES - node) as f64 - 0.5) / NODES as f64
}

/// Tₖ at each node, by k. The nodes ascend.
static TERMS: LazyLock<[[f64; NODES]; NODES]> =
    LazyLock::new(|| std::array::from_fn(|k| std::array::from_fn(|node| (k as f64 * angle(node)).cos())));

/// Their slopes.
static SLOPES: LazyLock<[[f64; NODES]; NODES]> = LazyLock::new(|| {
    std::array::from_fn(|k| {
        std::array::from_fn(|node| k as f64 * (k as f64 * angle(node)).sin() / angle(node).sin())
    })
});

fn series_of(values: &[f64; NODES]) -> [f64; NODES] {
    let term = |k: usize| values.iter().zip(&TERMS[k]).map(|(f, t)| f * t / NODES as f64).sum::<f64>();
    std::array::from_fn(|k| term(k) * if k == 0 { 1.0 } else { 2.0 })
}

#[derive(Clone, Copy, Default)]
pub(super) struct Estimate {
    pub value: f64,
    pub error: f64,
    /// The integral of the magnitude.
    pub gross: f64,
}

impl std::iter::Sum for Estimate {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self {
            value: a.value + b.value,
            error: a.error + b.error,
            gross: a.gross + b.gross,
        })
    }
}

/// A place, and the integrand there if that is known and finite.
pub(super) type Sample = (f64, f64);

/// With the sample in the middle; or else a sample that is not finite.
pub(super) fn measure(f: &mut Integrand, ends: [Sample; 2]) -> Result<Result<(Estimate, Sample), Sample>> {
    let (middle, half) = (ends[0].0.midpoint(ends[1].0), ends[1].0 / 2.0 - ends[0].0 / 2.0);
    let (mut values, mut shifts) = ([0.0; NODES], [0.0; NODES]);
    for (node, value) in values.iter_mut().enumerate() {
        let x = if node == NODES / 2 { middle } else { middle + half * TERMS[1][node] };
        (*value, shifts[node]) = (f.at(x)?, (x - ends[0].0) / half - 1.0 - TERMS[1][node]);
        if !value.is_finite() {
            return Ok(Err((x, *value)));
        }
    }
    let mut series = series_of(&values);
    // On a short panel far from 0 the nodes are rounded. The slopes of the series take the values back to them.
    if (1e-13..1e-3).contains(&(f64::EPSILON * middle.abs() / half)) {
        for _ in 0..3 {
            let slope =
                |node: usize| series.iter().zip(&*SLOPES).map(|(term, it)| term * it[node]).sum::<f64>();
            series = series_of(&std::array::from_fn(|node| values[node] - shifts[node] * slope(node)));
        }
    }
    let mean: f64 = (0..NODES).step_by(2).rev().map(|k| series[k] / (1.0 - (k * k) as f64)).sum();
    let gross: f64 = values.iter().map(|value| value.abs() / NODES as f64).sum();
    let tail: f64 = series[NODES - 4..].iter().map(|term| term.abs()).sum();

    // What happens between the last node and an end shows only as a miss of the end's value.
    let miss = |(end, side): (&Sample, f64)| {
        (end.1 - series.iter().rev().fold(0.0, |sum, term| sum * side + term)).abs()
    };
    let misses: f64 = ends.iter().zip([-1.0, 1.0]).map(miss).filter(|miss| miss.is_finite()).sum();
    let error = (tail + misses * (1.0 + TERMS[1][0]) - 32.0 * f64::EPSILON * gross).max(0.0);
    let [value, error, gross] = [mean, error, gross].map(|it| it * half * 2.0);
    Ok(Ok((Estimate { value, error, gross }, (middle, values[NODES / 2]))))
}
