//! Rayleigh and Ritz: of all sums of the modes, the one that makes ∫ D |∇u|² / 2 − s u least.
//!
//! The integrals are Gauss's. The energy is minimised by conjugate gradients, which need no matrix, and take
//! one step where D is even.

use super::grid::Axis;
use super::layers::Layers;
use super::poisson;
use super::problem::{Method, Problem, default_cells};
use super::profile::{Mode, waves};
use super::series::{Basis, Series, expand, sample};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix};

struct Trial {
    axis: Axis,
    modes: Vec<Mode>,
    places: Vec<f64>,
    weights: Column,
    /// The modes' values and slopes at the places.
    tables: [Matrix; 2],
    /// The integral of each mode's square.
    norms: Column,
}

impl Trial {
    fn new(axis: &Axis) -> Self {
        let modes = axis.modes(axis.cells);
        let (places, weights): (Vec<f64>, Vec<f64>) =
            axis.gauss(axis.cells.div_ceil(4).max(8), 16).into_iter().unzip();
        let tables = [0, 1].map(|order| axis.table(&waves(&modes), &places, order));
        let weights = Column::from(weights);
        let norms = tables[0].map(|value| value * value).tr_mul(&weights);
        Self { axis: axis.clone(), modes, places, weights, tables, norms }
    }
}

impl Basis for Trial {
    fn modes(&self) -> &[Mode] {
        &self.modes
    }

    fn places(&self) -> &[f64] {
        &self.places
    }

    fn knots(&self) -> Vec<f64> {
        let [low, high] = self.axis.range;
        if self.axis.cells == 0 { self.places.clone() } else { [&[low], &self.places[..], &[high]].concat() }
    }

    /// The modes vanish at a fixed end. At any other, the place next to it stands for it.
    fn place_of(&self, knot: usize) -> Option<(usize, f64)> {
        let ([low, high], count) = (self.axis.is_fixed(), self.places.len());
        let place = knot.clamp(1, count) - 1;
        (!(low && knot == 0 || high && knot > count)).then(|| (place, self.weights[place]))
    }

    fn analyse(&self, samples: &Matrix) -> Matrix {
        let weighted = samples.map_with_location(|row, _, value| value * self.weights[row]);
        self.tables[0].tr_mul(&weighted).map_with_location(|mode, _, part| part / self.norms[mode])
    }
}

/// The derivatives that make a gradient.
const ORDERS: [[usize; 2]; 2] = [[1, 0], [0, 1]];

pub(super) fn solve(problem: &Problem) -> Result<(Series, Matrix)> {
    let [wide, high] = problem.grid.0.each_ref().map(|axis| axis.cells);
    crate::platform::budget::check_budget(100.0 * (wide * high * wide.max(high)) as f64)?;
    let (grid, bases) = (&problem.grid, problem.grid.0.each_ref().map(Trial::new));
    let (series, areas) = (Series::new(grid, &bases)?, &bases[0].weights * bases[1].weights.transpose());
    let conductances = sample(&bases, |point| problem.conductance(point))?.component_mul(&areas);
    // The integral of a function times that derivative of each pair of modes.
    let test = |f: Matrix, [a, b]: [usize; 2]| bases[0].tables[a].transpose() * f * &bases[1].tables[b];
    let stiffness = |slope: &dyn Fn([usize; 2]) -> Matrix| {
        let term = |orders| test(slope(orders).component_mul(&conductances), orders);
        ORDERS.into_iter().map(term).sum::<Matrix>()
    };
    let norms = &bases[0].norms * bases[1].norms.transpose();
    let supply = |point| problem.supply(point, 0.0);
    let load = expand((grid, &bases), &problem.source, supply, None)?.component_mul(&norms);
    let mut residual =
        load - stiffness(&|orders| series.lift.on(grid, [&bases[0].places, &bases[1].places], orders));

    // The inverse of the matrix for D = 1. It leaves out a constant, which costs no energy.
    let diagonal = series.eigenvalues(grid).component_mul(&norms);
    let compliance = diagonal.map(|entry| if entry == 0.0 { 0.0 } else { 1.0 / entry });
    let level = crate::numerics::linear::equilibrator(residual.iter().copied());
    residual *= level;
    let (mut coefficients, mut direction) = (&residual * 0.0, residual.component_mul(&compliance));
    let (first, mut size) = (direction.dot(&residual), direction.dot(&residual));
    for _ in 0..5000 {
        if size <= 1e-26 * first {
            coefficients /= level;
            check_layers(problem, &series, &coefficients)?;
            return Ok((series, coefficients));
        }
        problem.context.check_interrupt()?;
        let response = stiffness(&|[a, b]| &bases[0].tables[a] * &direction * bases[1].tables[b].transpose());
        let length = size / direction.dot(&response);
        coefficients += &direction * length;
        residual -= response * length;
        let (downhill, last) = (residual.component_mul(&compliance), size);
        size = downhill.dot(&residual);
        direction = downhill + direction * (size / last);
    }
    Err(Error::diverged("the search for the least energy did not converge")
        .with_help("the diffusivity varies too widely: use \"finite_element\""))
}

/// Smooth modes can't bend within a thin layer, and then miss its resistance however many they are. Differences tell.
fn check_layers(problem: &Problem, series: &Series, coefficients: &Matrix) -> Result<()> {
    let mut other = Problem { method: Method::Differences, ..problem.clone() };
    let cells = default_cells(problem.grid.dimensions());
    other.grid.0.iter_mut().filter(|axis| axis.cells > 0).for_each(|axis| axis.cells = cells);
    if Layers::new(&other)?.cells.is_empty() {
        return Ok(());
    }
    let [across, up] = other.grid.0.each_ref().map(Axis::nodes);
    let expected = Matrix::from_row_slice(across.len(), up.len(), &poisson::solve(&other)?);
    let misses = series.on(&problem.grid, coefficients, [&across, &up]) - &expected;
    let allowed = 0.01 * (expected.max() - expected.min()) + 1e-9 * expected.amax();
    if misses.norm() <= allowed * (misses.len() as f64).sqrt() {
        return Ok(());
    }
    Err(Error::invalid("the modes of \"variational\" cannot resolve a jump or a thin layer of `diffusivity`")
        .with_help("use \"finite_difference\" or \"finite_element\""))
}
