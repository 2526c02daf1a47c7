//! Rayleigh and Ritz: of all sums of the modes, the one that makes ∫ D |∇u|² / 2 − s u least.
//!
//! The integrals are Gauss's. The energy is minimised by conjugate gradients, which need no matrix, and take
//! one step where D is even.

use super::Problem;
use super::grid::Axis;
use super::profile::{Mode, waves};
use super::series::{Basis, Series, sample};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix};

struct Trial {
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
        let (tables, weights) =
            ([0, 1].map(|order| axis.table(&waves(&modes), &places, order)), Column::from(weights));
        Self { norms: tables[0].map(|value| value * value).tr_mul(&weights), modes, places, weights, tables }
    }
}

impl Basis for Trial {
    fn modes(&self) -> &[Mode] {
        &self.modes
    }

    fn places(&self) -> &[f64] {
        &self.places
    }

    fn analyse(&self, samples: &Matrix) -> Matrix {
        let weighted = samples.map_with_location(|row, _, value| value * self.weights[row]);
        self.tables[0].tr_mul(&weighted).map_with_location(|mode, _, part| part / self.norms[mode])
    }
}

/// The derivatives that make a gradient.
const ORDERS: [[usize; 2]; 2] = [[1, 0], [0, 1]];

pub(super) fn solve(problem: &Problem) -> Result<(Series, Matrix)> {
    // There are four places for each mode, along each axis.
    let [wide, high] = problem.grid.0.each_ref().map(|axis| axis.cells);
    crate::budget::reserve(16 * wide * high, 64)
        .and_then(|()| crate::budget::afford(100.0 * (wide * high * wide.max(high)) as f64))?;
    let (grid, bases) = (&problem.grid, problem.grid.0.each_ref().map(Trial::new));
    let (series, areas) = (Series::new(grid, &bases)?, &bases[0].weights * bases[1].weights.transpose());
    let conductances = sample(&bases, |point| problem.conductance(point))?.component_mul(&areas);
    // The integral of a function times that derivative of each pair of modes.
    let test = |f: Matrix, [a, b]: [usize; 2]| bases[0].tables[a].transpose() * f * &bases[1].tables[b];
    let stiffness = |slope: &dyn Fn([usize; 2]) -> Matrix| {
        ORDERS
            .into_iter()
            .map(|orders| test(slope(orders).component_mul(&conductances), orders))
            .sum::<Matrix>()
    };
    let load = test(sample(&bases, |point| problem.supply(point, 0.0))?.component_mul(&areas), [0, 0]);
    let mut residual =
        load - stiffness(&|orders| series.lift.on(grid, [&bases[0].places, &bases[1].places], orders));

    // The inverse of the matrix for D = 1. It leaves out a constant, which costs no energy.
    let diagonal = series.eigenvalues(grid).component_mul(&(&bases[0].norms * bases[1].norms.transpose()));
    let compliance = diagonal.map(|entry| if entry == 0.0 { 0.0 } else { 1.0 / entry });
    let level = crate::numerics::linear::leveller(residual.iter().copied());
    residual *= level;
    let (mut coefficients, mut direction) = (&residual * 0.0, residual.component_mul(&compliance));
    let (first, mut size) = (direction.dot(&residual), direction.dot(&residual));
    for _ in 0..5000 {
        if size <= 1e-26 * first {
            return Ok((series, coefficients / level));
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
