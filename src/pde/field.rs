//! What solving a partial differential equation gives.

use std::sync::{Arc, Mutex};

use super::marching::March;
use super::problem::{Equation, Method, Problem};
use super::reaction::Reaction;
use super::series::Series;
use super::species::Species;
use super::spectral::Spectrum;
use super::walks::Walks;
use super::{poisson, variational, walks};
use crate::error::{Error, Result};
use crate::numerics::is_finite;
use crate::numerics::linear::Matrix;
use crate::ode::is_same_time;
use crate::platform::threads::locked;
use crate::text;

/// The solution of a [`Pde`](super::Pde) at one time. Clones share their data.
#[derive(Clone)]
pub struct Field {
    problem: Arc<Problem>,
    solver: Arc<Solver>,
    /// Its place among the species that share the solver.
    species: usize,
    time: f64,
    /// The values at the nodes as one column, or the coefficients of a series.
    state: Arc<Matrix>,
}

enum Solver {
    Balance,
    March(Box<Mutex<March>>),
    Spectrum(Box<Spectrum>),
    Series(Series),
    Walks(Walks),
}

fn column(values: Vec<f64>) -> Matrix {
    Matrix::from_vec(values.len(), 1, values)
}

fn march(problems: &[Arc<Problem>], reaction: Option<Reaction>) -> Result<Solver> {
    Ok(Solver::March(Box::new(Mutex::new(March::new(Species::new(problems, reaction)?)?))))
}

impl Field {
    /// One for each species. Without a reaction they have nothing to do with each other.
    pub(super) fn solve(problems: Vec<Problem>, reaction: Option<Reaction>) -> Result<Vec<Self>> {
        let problems: Vec<_> = problems.into_iter().map(Arc::new).collect();
        if reaction.is_none() {
            return problems.into_iter().map(Self::solve_alone).collect();
        }
        let (solver, state) = (Arc::new(march(&problems, reaction)?), Arc::new(Matrix::zeros(0, 0)));
        let field = |(species, problem): (usize, Arc<Problem>)| {
            let time = problem.duration;
            Self { problem, solver: solver.clone(), species, time, state: state.clone() }.moved_to(time)
        };
        problems.into_iter().enumerate().map(field).collect()
    }

    fn solve_alone(problem: Arc<Problem>) -> Result<Self> {
        let nothing = Matrix::zeros(0, 0);
        let is_steady = problem.equation == Equation::Poisson;
        if is_steady && problem.is_floating() {
            poisson::check_balance(&problem)?;
        }
        let (solver, state) = match problem.method {
            Method::Walks => (Solver::Walks(Walks::new(&problem)?), nothing),
            Method::Spectral => (Solver::Spectrum(Box::new(Spectrum::new(&problem)?)), nothing),
            Method::Variational => {
                variational::solve(&problem).map(|(series, state)| (Solver::Series(series), state))?
            }
            _ if is_steady => (Solver::Balance, column(poisson::solve(&problem)?)),
            _ => (march(std::slice::from_ref(&problem), None)?, nothing),
        };
        let time = problem.duration;
        Self { problem, solver: Arc::new(solver), species: 0, time, state: Arc::new(state) }.moved_to(time)
    }

    fn moved_to(&self, time: f64) -> Result<Self> {
        crate::platform::budget::reserve(self.problem.grid.len(), 32)?;
        let state = match &*self.solver {
            Solver::March(march) => Arc::new(column(locked(march).values(time, self.species)?)),
            Solver::Spectrum(spectrum) => Arc::new(spectrum.coefficients(self.problem.equation, time)),
            _ => self.state.clone(),
        };
        if !is_finite(state.as_slice()) {
            let error = Error::diverged("the solution is too large for a float");
            return Err(error.with_help("choose other units"));
        }
        Ok(Self { time, state, ..self.clone() })
    }

    /// The field at any time from 0 to the duration.
    pub fn at_time(&self, time: f64) -> Result<Self> {
        let duration = self.problem.duration;
        if self.problem.equation == Equation::Poisson {
            let error = Error::invalid("a solution of Poisson's equation has no time");
            return Err(error.with_help("read it with `at`"));
        }
        if !((0.0..=duration).contains(&time) || is_same_time(time, duration)) {
            let [time, duration] = [time, duration].map(text::exact);
            let message = format!("t = {time} is outside the solution, which goes from 0 to {duration}");
            return Err(Error::invalid(message));
        }
        self.moved_to(time.min(duration))
    }

    /// Its time; 0 for Poisson's equation.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// Its value at `[x]` or `[x, y]`.
    pub fn at(&self, point: &[f64]) -> Result<f64> {
        let grid = &self.problem.grid;
        let point = match (point, grid.dimensions()) {
            (&[x], 1) => [grid.0[0].admit("x", x)?, 0.0],
            (&[x, y], 2) => [grid.0[0].admit("x", x)?, grid.0[1].admit("y", y)?],
            (_, 1) => {
                return Err(Error::invalid("this field is on a line, and takes one coordinate")
                    .with_help("write `at(x)`; for another time, `at_time(t).at(x)`"));
            }
            _ => {
                return Err(Error::invalid("this field is on a rectangle, and takes two coordinates")
                    .with_help("write `at(x, y)`"));
            }
        };
        let series = match &*self.solver {
            Solver::Balance | Solver::March(_) => return Ok(grid.interpolate(self.state.as_slice(), point)),
            Solver::Walks(walks) => {
                return grid.given(point, 0.0)?.map_or_else(|| walks.estimate(&self.problem, point), Ok);
            }
            Solver::Spectrum(spectrum) => &spectrum.series,
            Solver::Series(series) => series,
        };
        let sum = || series.on(grid, &self.state, [&[point[0]], &[point[1]]])[0];
        Ok(grid.given(point, 0.0)?.unwrap_or_else(sum))
    }

    /// The places of the nodes along x, and on a rectangle those along y.
    pub fn nodes(&self) -> Vec<Vec<f64>> {
        self.problem.grid.0[..self.problem.grid.dimensions()].iter().map(|axis| axis.nodes()).collect()
    }

    /// Its values at the nodes: for each x, those along y.
    pub fn values(&self) -> Result<Vec<f64>> {
        let grid = &self.problem.grid;
        crate::platform::budget::reserve(grid.len(), 64)?;
        let [across, up] = grid.0.each_ref().map(|axis| axis.nodes());
        let sums = match &*self.solver {
            Solver::Balance | Solver::March(_) => return Ok(self.state.as_slice().into()),
            Solver::Walks(_) => {
                walks::warn_of_all_nodes(&self.problem);
                return grid.nodes().map(|node| self.at(&grid.place(node)[..grid.dimensions()])).collect();
            }
            Solver::Spectrum(spectrum) => {
                spectrum.synthesise(&self.state) + spectrum.series.lift.on(grid, [&across, &up], [0, 0])
            }
            Solver::Series(series) => series.on(grid, &self.state, [&across, &up]),
        };
        let value = |[i, j]: [usize; 2]| Ok(grid.given(grid.place([i, j]), 0.0)?.unwrap_or(sums[(i, j)]));
        grid.nodes().map(value).collect()
    }
}

impl std::fmt::Debug for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let axes = &self.problem.grid.0[..self.problem.grid.dimensions()];
        let ranges: Vec<String> = axes.iter().map(|axis| text::list(&axis.range)).collect();
        write!(f, "field over {} by {}", ranges.join(" x "), self.problem.method_name())?;
        if self.problem.equation == Equation::Poisson {
            Ok(())
        } else {
            write!(f, ", at t = {}", text::short(self.time))
        }
    }
}
