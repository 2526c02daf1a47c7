//! What a series of samples holds: its histogram and its spectrum.

use realfft::RealFftPlanner;

use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::platform::budget;

/// The edges of so many equal bins, from the least value to the greatest. Equal values get a range of 1 around them.
pub(crate) fn even_edges(values: &[f64], bins: usize) -> Result<Vec<f64>> {
    const MAX_BINS: usize = 10_000_000;
    all_finite("values", values)?;
    if !(1..=MAX_BINS).contains(&bins) {
        return Err(Error::invalid(format!("`bins` must be from 1 to {MAX_BINS}, not {bins}")));
    }
    budget::reserve(bins, 48)?;
    let ends = values.iter().map(|&it| [it, it]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let [low, high] = match ends.ok_or_else(|| Error::invalid("`values` is empty"))? {
        [low, high] if low == high => [-0.5, 0.5].map(|side| low + side * (1e-6 * low.abs()).max(1.0)),
        ends => ends,
    };
    let width = high / bins as f64 - low / bins as f64;
    Ok((0..=bins).map(|at| if at == bins { high } else { (at as f64).mul_add(width, low) }).collect())
}

/// A bin holds its lower edge, and the last its upper one too. What lies outside them all is not counted.
pub(crate) fn count_in_bins(values: &[f64], edges: &[f64]) -> Result<Vec<usize>> {
    all_finite("values", values).and(all_finite("bins", edges))?;
    if edges.len() < 2 || !edges.is_sorted() || edges[0] == edges[edges.len() - 1] {
        return Err(Error::invalid("`bins` must be a count, or two or more edges that rise"));
    }
    let (mut counts, inner) = (vec![0; edges.len() - 1], &edges[1..edges.len() - 1]);
    for value in values.iter().filter(|it| (edges[0]..=edges[edges.len() - 1]).contains(it)) {
        counts[inner.partition_point(|edge| edge <= value)] += 1;
    }
    Ok(counts)
}

/// The frequencies from 0 to half the rate of sampling, and the amplitude of the sine at each.
pub(crate) fn spectrum(mut samples: Vec<f64>, dt: f64) -> Result<[Vec<f64>; 2]> {
    all_finite("samples", &samples).and(positive("dt", dt))?;
    let n = samples.len();
    if n < 2 {
        return Err(Error::invalid(format!("a spectrum needs 2 or more samples, not {n}")));
    }
    budget::reserve(n, 128).and_then(|()| budget::spend(n))?;
    samples.iter_mut().for_each(|sample| *sample /= n as f64);
    let transform = RealFftPlanner::new().plan_fft_forward(n);
    let mut lines = transform.make_output_vec();
    transform.process(&mut samples, &mut lines).expect("the plan has made the lengths");
    // All but the mean and the fastest line have a mirror image, which holds half of them.
    let amplitude = |at: usize| lines[at].norm() * if at == 0 || 2 * at == n { 1.0 } else { 2.0 };
    Ok([
        (0..lines.len()).map(|at| at as f64 / (n as f64 * dt)).collect(),
        (0..lines.len()).map(amplitude).collect(),
    ])
}
