//! Boundary value problems: `solve_bvp`.

mod collocation;
mod shooting;

use super::Solution;
use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::numerics::Context;
use crate::numerics::VectorFunction;

#[derive(Clone, Copy)]
pub(crate) enum BoundaryMethod {
    Collocation,
    Shooting,
}

/// y′ = f(t, y) with g(y(a), y(b)) = 0.
pub(crate) struct Boundary<'a> {
    pub function: &'a mut dyn VectorFunction,
    /// Of y(a) and then y(b), with as many results as y has numbers.
    pub conditions: &'a mut dyn VectorFunction,
    pub guess: &'a mut dyn FnMut(f64) -> Result<Vec<f64>>,
    pub span: [f64; 2],
    /// Of the error in each number, over 1 + its size.
    pub tolerance: f64,
    pub context: &'a dyn Context,
}

impl Boundary<'_> {
    pub fn solve(mut self, method: BoundaryMethod) -> Result<Solution> {
        let [a, b] = self.span;
        all_finite("the span", &[a, b, b - a])?;
        if a == b {
            return Err(Error::invalid("the two ends of the span must differ"));
        }
        if positive("tol", self.tolerance)? < 1e-13 {
            return Err(Error::invalid("`tol` must be 1e-13 or more, since rounding hides a smaller error"));
        }
        match method {
            BoundaryMethod::Collocation => collocation::solve(&mut self),
            BoundaryMethod::Shooting => shooting::solve(&mut self),
        }
    }

    fn guess_at(&mut self, time: f64) -> Result<Vec<f64>> {
        (self.guess)(time).and_then(|guess| all_finite("guess", &guess).map(|()| guess))
    }
}

fn no_convergence(reason: &str, cure: &str) -> Error {
    Error::diverged(format!("`solve_bvp` did not converge: {reason}"))
        .with_help(format!("there may be no solution, or many; if there is one, {cure}"))
}
