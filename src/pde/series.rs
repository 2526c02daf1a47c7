//! A field as a lift plus a double series of modes.

use super::grid::Grid;
use super::lift::Lift;
use super::profile::{Mode, waves};
use crate::error::Result;
use crate::numerics::linear::Matrix;

/// Modes along one axis, and the way from samples to their coefficients.
pub(super) trait Basis {
    fn modes(&self) -> &[Mode];

    fn places(&self) -> &[f64];

    /// Of each column.
    fn analyse(&self, samples: &Matrix) -> Matrix;
}

/// f at each pair of an x and a y.
pub(super) fn sample(bases: &[impl Basis; 2], mut f: impl FnMut([f64; 2]) -> Result<f64>) -> Result<Matrix> {
    let [across, up] = [bases[0].places(), bases[1].places()];
    let values =
        up.iter().flat_map(|&y| across.iter().map(move |&x| [x, y])).map(&mut f).collect::<Result<_>>()?;
    Ok(Matrix::from_vec(across.len(), up.len(), values))
}

pub(super) fn analyse(bases: &[impl Basis; 2], samples: &Matrix) -> Matrix {
    bases[1].analyse(&bases[0].analyse(samples).transpose()).transpose()
}

pub(super) struct Series {
    pub modes: [Vec<Mode>; 2],
    pub lift: Lift,
}

impl Series {
    pub fn new(grid: &Grid, bases: &[impl Basis; 2]) -> Result<Self> {
        Ok(Self { modes: [0, 1].map(|at| bases[at].modes().into()), lift: Lift::new(grid, bases)? })
    }

    /// −∇² of each pair of modes, over that pair.
    pub fn eigenvalues(&self, grid: &Grid) -> Matrix {
        let square = |at: usize, k: usize| grid.0[at].wavenumber(self.modes[at][k]).powi(2);
        Matrix::from_fn(self.modes[0].len(), self.modes[1].len(), |i, j| square(0, i) + square(1, j))
    }

    /// At each pair of an x and a y.
    pub fn on(&self, grid: &Grid, coefficients: &Matrix, places: [&[f64]; 2]) -> Matrix {
        let [across, up] = [0, 1].map(|at| grid.0[at].table(&waves(&self.modes[at]), places[at], 0));
        across * (coefficients * up.transpose()) + self.lift.on(grid, places, [0, 0])
    }
}
