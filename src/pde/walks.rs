//! Walks on spheres. u at a point is its mean over a circle around it, plus the source weighed by that circle's
//! Green's function. So a walk jumps from circle to circle until it meets a side that gives a value.
//! Insulated sides are mirrors.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::Problem;
use super::grid::Axis;
use crate::error::{Error, Result};
use crate::text;

/// Returns the diffusivity.
pub(super) fn check(problem: &Problem) -> Result<f64> {
    if problem.is_floating() {
        return Err(problem.refuse("a domain with no side that gives a value, where no walk would end"));
    }
    problem.require_even_coefficient()
}

pub(super) fn warn_of_all_nodes(problem: &Problem) {
    let count = problem.grid.len() as f64 * problem.walks as f64;
    if count > 1e7 {
        let warning = format!("reading every node takes {} walks, which is slow", text::rounded(count, 2));
        problem
            .context
            .warn(Error::invalid(warning).with_help("lower `n` or `walks`, or use another method"));
    }
}

/// The same point gets the same walks.
pub(super) fn estimate(problem: &Problem, diffusivity: f64, point: [f64; 2]) -> Result<f64> {
    let mut seed = [0; 32];
    let words = [problem.seed, (point[0] + 0.0).to_bits(), (point[1] + 0.0).to_bits()];
    seed.chunks_mut(8).zip(words).for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()));
    let (mut generator, mut sum) = (ChaCha8Rng::from_seed(seed), 0.0);
    let mut uniform = || (generator.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
    for _ in 0..problem.walks {
        problem.context.check_interrupt()?;
        sum += walk(problem, diffusivity, point, &mut uniform)?;
    }
    Ok(sum / problem.walks as f64)
}

fn walk(
    problem: &Problem,
    diffusivity: f64,
    mut point: [f64; 2],
    uniform: &mut impl FnMut() -> f64,
) -> Result<f64> {
    let (axes, is_line, mut sum) = (&problem.grid.0, problem.grid.dimensions() == 1, 0.0);
    loop {
        let sides =
            [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().filter(|&(at, end)| axes[at].is_fixed()[end]);
        let gaps = sides.map(|(at, end)| ((point[at] - axes[at].range[end]).abs(), at, end));
        let (radius, at, end) = gaps.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a side gives a value");
        if radius
            <= (1e-6 * axes[at].length().min(axes[1 - at].length())).max(4.0 * f64::EPSILON * point[at].abs())
        {
            point[at] = axes[at].range[end];
            return Ok(sum + problem.grid.given(point, 0.0)?.unwrap_or(0.0));
        }
        let away = |distance: f64, turn: f64| match is_line {
            true => [fold(&axes[0], point[0] + distance.copysign(turn - 0.5)), 0.0],
            false => [
                fold(&axes[0], point[0] + distance * (TAU * turn).cos()),
                fold(&axes[1], point[1] + distance * (TAU * turn).sin()),
            ],
        };
        if problem.source.constant != Some(0.0) {
            // Green's function, as a density of the distance, and its integral.
            let (share, weight) = if is_line {
                ((uniform() - uniform()).abs(), 0.5)
            } else {
                ((uniform() * uniform()).sqrt(), 0.25)
            };
            sum += weight * radius * radius / diffusivity
                * problem.supply(away(radius * share, uniform()), 0.0)?;
        }
        point = away(radius, uniform());
    }
}

fn fold(axis: &Axis, x: f64) -> f64 {
    let ([low, high], length) = (axis.range, axis.length());
    match x {
        _ if (low..=high).contains(&x) => x,
        _ if axis.is_periodic() => low + (x - low).rem_euclid(length),
        _ => high - ((x - low).rem_euclid(2.0 * length) - length).abs(),
    }
}
