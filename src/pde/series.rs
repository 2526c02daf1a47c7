//! A field as a lift plus a double series of modes.

use super::Quantity;
use super::averaging::Averager;
use super::grid::Grid;
use super::lift::Lift;
use super::mesh::Mesh;
use super::profile::{Mode, waves};
use crate::error::Result;
use crate::numerics::linear::Matrix;

/// Modes along one axis, and the way from samples to their coefficients.
pub(super) trait Basis {
    fn modes(&self) -> &[Mode];

    fn places(&self) -> &[f64];

    /// Of each column.
    fn analyse(&self, samples: &Matrix) -> Matrix;

    /// The nodes of hat functions, over which data that its places would miss are averaged.
    fn knots(&self) -> Vec<f64>;

    /// The place that stands for a knot, and its weight in an integral.
    fn place_of(&self, knot: usize) -> Option<(usize, f64)>;

    /// By what factor those averages shrink a mode.
    fn damping(&self, _mode: Mode) -> f64 {
        1.0
    }
}

/// f at each pair of an x and a y.
pub(super) fn sample(bases: &[impl Basis; 2], mut f: impl FnMut([f64; 2]) -> Result<f64>) -> Result<Matrix> {
    let [across, up] = [bases[0].places(), bases[1].places()];
    let values =
        up.iter().flat_map(|&y| across.iter().map(move |&x| [x, y])).map(&mut f).collect::<Result<_>>()?;
    Ok(Matrix::from_vec(across.len(), up.len(), values))
}

pub(super) fn mesh(grid: &Grid, bases: &[impl Basis; 2]) -> Mesh {
    Mesh { knots: [0, 1].map(|at| bases[at].knots()), ..Mesh::of(grid) }
}

/// The coefficients of f, which has a quantity's features, less a smooth function with these samples. Where samples of f would miss something, they
/// come from its means.
pub(super) fn expand(
    (grid, bases): (&Grid, &[impl Basis; 2]),
    quantity: &Quantity,
    f: impl Fn([f64; 2]) -> Result<f64>,
    less: Option<Matrix>,
) -> Result<Matrix> {
    let analyse = |samples: Matrix| {
        let samples = if let Some(less) = less { samples - less } else { samples };
        bases[1].analyse(&bases[0].analyse(&samples).transpose()).transpose()
    };
    let mut averager =
        Averager::new(mesh(grid, bases), quantity.features(), 0.0).with_noise(quantity.is_a_start());
    let moments = averager.all_moments(&f)?;
    if moments.is_empty() {
        return sample(bases, f).map(analyse);
    }
    let mut means = Matrix::zeros(bases[0].places().len(), bases[1].places().len());
    for moment in moments {
        let node = averager.mesh.node(moment.index);
        if let [Some((i, width)), Some((j, height))] = [0, 1].map(|at| bases[at].place_of(node[at])) {
            means[(i, j)] += moment.integral / (width * height);
        }
    }
    let damping = |at: usize, mode: usize| bases[at].damping(bases[at].modes()[mode]);
    Ok(analyse(means).map_with_location(|i, j, part| part / (damping(0, i) * damping(1, j))))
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
