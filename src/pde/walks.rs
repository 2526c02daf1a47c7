//! Walks on spheres. u at a point is its mean over a circle around it, plus the source weighed by that circle's
//! Green's function. So a walk jumps from circle to circle until it meets a side that gives a value.
//! Insulated sides are mirrors.

use std::f64::consts::TAU;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::Problem;
use super::averaging::{Averager, Moment};
use super::grid::{Axis, Grid};
use super::mesh::Mesh;
use crate::error::{Error, Result};
use crate::text;

pub(super) struct Walks {
    diffusivity: f64,
    /// A source that walks would seldom meet, as loads at points. Each has its sign, and the sum of the magnitudes so far.
    loads: Vec<([f64; 2], f64, f64)>,
    /// By side: the means at the nodes, of a value with features that walks would seldom meet.
    sides: [Vec<f64>; 4],
}

pub(super) fn warn_of_all_nodes(problem: &Problem) {
    let count = problem.grid.len() as f64 * problem.walks as f64;
    if count > 1e7 {
        let warning = format!("reading every node takes {} walks, which is slow", text::rounded(count, 2));
        let help = "lower `n` or `walks`, or use another method";
        problem.context.warn(Error::invalid(warning).with_help(help));
    }
}

impl Walks {
    pub fn new(problem: &Problem) -> Result<Self> {
        if problem.is_floating() {
            return Err(problem.refuse("a domain with no side that gives a value, where no walk would end"));
        }
        let (grid, diffusivity) = (&problem.grid, problem.require_even_coefficient()?);
        let mut walks = Self { diffusivity, loads: Vec::new(), sides: Default::default() };
        let (supply, mut total) = (|point| problem.supply(point, 0.0), 0.0);
        let mut averager = Averager::new(Mesh::of(grid), problem.source.features(), 0.0);
        if !averager.rough_cells(0.0, supply)?.is_empty() {
            crate::platform::budget::reserve(16 * grid.len(), 64)?;
            averager.visit(&vec![true; grid.len()], |point, shares| {
                let load = supply(point)? * shares.iter().map(|share| share.1).sum::<f64>();
                total += load.abs();
                walks.loads.extend((load != 0.0).then_some((point, load.signum(), total)));
                Ok(())
            })?;
        }
        for (across, end, value) in grid.sides() {
            let mut averager = Averager::new(Mesh::of(grid).side(across, end), value.features(), 0.0);
            let moments = averager.all_moments(|point| value.at(point, 0.0))?;
            walks.sides[2 * across + end] = moments.iter().map(Moment::mean).collect();
        }
        Ok(walks)
    }

    /// The value at a point of the side at one end of an axis.
    fn side(&self, grid: &Grid, (across, end): (usize, usize), point: [f64; 2]) -> Result<f64> {
        match &self.sides[2 * across + end][..] {
            [] => Ok(grid.given(point, 0.0)?.unwrap_or(0.0)),
            means => {
                Ok(grid.corners(point).map(|(node, hat)| hat * means[grid.twin(node)[1 - across]]).sum())
            }
        }
    }

    /// The integral of the source times a circle's Green's function, from one load and one of its mirror images.
    fn drawn_load(
        &self,
        grid: &Grid,
        centre: [f64; 2],
        radius: f64,
        uniform: &mut impl FnMut() -> f64,
    ) -> f64 {
        let total = self.loads.last().map_or(0.0, |load| load.2);
        let drawn = uniform() * total;
        let (point, sign, _) = self.loads[self.loads.partition_point(|load| load.2 < drawn)];
        let [(dx, across), (dy, up)] =
            [0, 1].map(|at| image(&grid.0[at], point[at], centre[at], radius, uniform()));
        let distance = dx.hypot(dy).clamp(1e-6 * radius, radius);
        let green =
            if grid.dimensions() == 1 { (radius - distance) / 2.0 } else { (radius / distance).ln() / TAU };
        sign * total * across * up * green
    }

    /// The same point gets the same walks.
    pub fn estimate(&self, problem: &Problem, point: [f64; 2]) -> Result<f64> {
        let mut seed = [0; 32];
        let words = [problem.seed, (point[0] + 0.0).to_bits(), (point[1] + 0.0).to_bits()];
        seed.chunks_mut(8).zip(words).for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()));
        let (mut generator, mut sum) = (ChaCha8Rng::from_seed(seed), 0.0);
        let mut uniform = || (generator.next_u64() >> 11) as f64 / (1u64 << 53) as f64;
        for _ in 0..problem.walks {
            problem.context.check_interrupt()?;
            sum += self.walk(problem, point, &mut uniform)?;
        }
        Ok(sum / problem.walks as f64)
    }

    fn walk(&self, problem: &Problem, mut point: [f64; 2], uniform: &mut impl FnMut() -> f64) -> Result<f64> {
        let (axes, is_line, mut sum) = (&problem.grid.0, problem.grid.dimensions() == 1, 0.0);
        loop {
            let sides =
                [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().filter(|&(at, end)| axes[at].is_fixed()[end]);
            let gaps = sides.map(|(at, end)| ((point[at] - axes[at].range[end]).abs(), at, end));
            let (radius, at, end) = gaps.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a side gives a value");
            let skin = 1e-6 * axes[at].length().min(axes[1 - at].length());
            if radius <= skin.max(4.0 * f64::EPSILON * point[at].abs()) {
                point[at] = axes[at].range[end];
                return Ok(sum + self.side(&problem.grid, (at, end), point)?);
            }
            let away = |distance: f64, turn: f64| match is_line {
                true => [fold(&axes[0], point[0] + distance.copysign(turn - 0.5)), 0.0],
                false => [
                    fold(&axes[0], point[0] + distance * (TAU * turn).cos()),
                    fold(&axes[1], point[1] + distance * (TAU * turn).sin()),
                ],
            };
            if !self.loads.is_empty() {
                sum += self.drawn_load(&problem.grid, point, radius, uniform) / self.diffusivity;
            } else if problem.source.constant != Some(0.0) {
                // Green's function, as a density of the distance, and its integral.
                let (share, weight) = if is_line {
                    ((uniform() - uniform()).abs(), 0.5)
                } else {
                    ((uniform() * uniform()).sqrt(), 0.25)
                };
                sum += weight * radius * radius / self.diffusivity
                    * problem.supply(away(radius * share, uniform()), 0.0)?;
            }
            point = away(radius, uniform());
        }
    }
}

/// Of the images of x that lie within `radius` of the centre: the offset of the one that a random `share` picks,
/// and their count.
fn image(axis: &Axis, x: f64, centre: f64, radius: f64, share: f64) -> (f64, f64) {
    if axis.cells == 0 {
        return (0.0, 1.0);
    }
    let period = axis.length() * if axis.is_periodic() { 1.0 } else { 2.0 };
    // Each row of images has a first one in reach, and a count.
    let [direct, mirrored] = [x, 2.0 * axis.range[0] - x].map(|x| {
        let first = (x - centre + radius).rem_euclid(period) - radius;
        (first, ((radius - first) / period).floor() + 1.0)
    });
    let count = direct.1 + if axis.is_periodic() { 0.0 } else { mirrored.1 };
    let pick = (share * count).floor();
    (if pick < direct.1 { direct.0 + pick * period } else { mirrored.0 + (pick - direct.1) * period }, count)
}

fn fold(axis: &Axis, x: f64) -> f64 {
    let ([low, high], length) = (axis.range, axis.length());
    match x {
        _ if (low..=high).contains(&x) => x,
        _ if axis.is_periodic() => low + (x - low).rem_euclid(length),
        _ => high - ((x - low).rem_euclid(2.0 * length) - length).abs(),
    }
}
