//! Boundary value problems: `solve_bvp`.

mod collocation;
mod shooting;

use super::Solution;
use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::numerics::{Monitor, VectorFunction, largest};

#[derive(Clone, Copy)]
pub(crate) enum BoundaryMethod {
    Collocation,
    Shooting,
}

const MAX_RESCALINGS: usize = 2;

impl BoundaryMethod {
    /// The error in each number is judged against its unit plus its size.
    fn solve(self, problem: &mut Boundary, units: &[f64]) -> Result<Solution> {
        match self {
            Self::Collocation => collocation::solve(problem, units),
            Self::Shooting => shooting::solve(problem, units),
        }
    }
}

/// The greatest magnitude of each number. One that is lost in the rounding of another takes that one's.
fn sizes(solution: &Solution) -> Vec<f64> {
    let each = (0..solution.last().len()).map(|i| largest(solution.states().map(|state| state[i])));
    let most = Some(largest(each.clone())).filter(|&most| most > 1e-200).unwrap_or(1.0);
    each.map(|size| if size > 1e-14 * most { size } else { most }).collect()
}

/// y′ = f(t, y) with g(y(a), y(b)) = 0.
pub(crate) struct Boundary<'a> {
    pub function: &'a mut dyn VectorFunction,
    /// Of y(a) and then y(b), with as many results as y has numbers.
    pub conditions: &'a mut dyn VectorFunction,
    pub guess: &'a mut dyn FnMut(f64) -> Result<Vec<f64>>,
    pub span: [f64; 2],
    /// Of the error in each number, over its size.
    pub tolerance: f64,
    pub context: &'a dyn Monitor,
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
        let mut units = vec![1.0; self.guess_at(a)?.len()];
        let mut solution = method.solve(&mut self, &units)?;
        // Where a number turns out small, its error is judged again, against its own size.
        for _ in 0..MAX_RESCALINGS {
            let sizes = sizes(&solution);
            if sizes.iter().zip(&units).all(|(size, unit)| *size > 1e-3 * unit) {
                break;
            }
            units.iter_mut().zip(sizes).for_each(|(unit, size)| *unit = unit.min(size));
            let (function, conditions) = (&mut *self.function, &mut *self.conditions);
            let mut again = Boundary { function, conditions, guess: &mut |time| solution.at(time), ..self };
            match method.solve(&mut again, &units) {
                Ok(better) => solution = better,
                // It is the rounding of a number that should be 0.
                Err(error) => return error.unless_fatal().map(|_| solution),
            }
        }
        Ok(solution)
    }

    fn guess_at(&mut self, time: f64) -> Result<Vec<f64>> {
        (self.guess)(time).and_then(|guess| all_finite("guess", &guess).map(|()| guess))
    }
}

fn no_convergence(reason: &str, cure: &str) -> Error {
    Error::diverged(format!("`solve_bvp` did not converge: {reason}"))
        .with_help(format!("there may be no solution, or many; if there is one, {cure}"))
}
