//! Shooting: Newton's method on the state at the first end. It fails where solutions part fast.

use super::{Boundary, no_convergence};
use crate::error::Result;
use crate::numerics::{Lu, Newton, Problem, central_jacobian, largest};
use crate::ode::initial::{self, Options};
use crate::ode::{Cost, Limits, Solution, Stats};

const CURE: &str = "give a closer guess, or use \"collocation\"";

struct Shots<'a, 'b> {
    problem: &'a mut Boundary<'b>,
    units: &'a [f64],
    lu: Lu<f64>,
    cost: Cost,
}

impl Shots<'_, '_> {
    /// `share` is the integrator's part of the tolerance.
    fn shoot(&mut self, start: &[f64], share: f64, misses: &mut [f64]) -> Result<Solution> {
        let Boundary { function, conditions, span, tolerance, context, .. } = &mut *self.problem;
        let (allowed, unit) =
            ((share * *tolerance).min(1e-8), self.units.iter().copied().fold(1.0, f64::min));
        let limits = Limits { rtol: Some(allowed), atol: Some(allowed * unit), ..Limits::default() };
        let options = Options { limits, ..Options::default() };
        let solution = initial::solve(*function, &mut [], options, *context, start, *span)?;
        let Stats { steps, rejected, evaluations, .. } = solution.stats;
        self.cost += Cost { steps, rejected, evaluations };
        conditions.evaluate(&[], &[start, solution.last()].concat(), misses).map(|()| solution)
    }
}

impl Problem for Shots<'_, '_> {
    fn residual(&mut self, start: &[f64], out: &mut [f64]) -> Result<()> {
        self.shoot(start, 1e-3, out).map(drop)
    }

    fn linearise(&mut self, start: &[f64]) -> Result<bool> {
        let mut entries = Vec::new();
        let mut add = |row: usize, column: usize, slope| entries.push((row as u32, column as u32, slope));
        central_jacobian(start, start.len(), |start, out| self.residual(start, out), &mut add)?;
        Ok(self.lu.factor(start.len(), entries.into_iter()))
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        self.lu.solve(rhs);
    }

    fn tolerate(&self, magnitudes: &mut [f64]) {
        let share = (1e-4 * self.problem.tolerance).max(1e-15);
        magnitudes.iter_mut().zip(self.units).for_each(|(size, unit)| *size = share * (unit + *size));
    }
}

pub(super) fn solve(problem: &mut Boundary, units: &[f64]) -> Result<Solution> {
    let (mut start, tolerance) = (problem.guess_at(problem.span[0])?, problem.tolerance);
    let mut shots = Shots { problem, units, lu: Lu::default(), cost: Cost::default() };
    let mut misses = start.clone();
    let solved = Newton::default().solve(&mut shots, &mut start, 60).map_err(|error| match error.kind() {
        crate::error::ErrorKind::Diverged => {
            no_convergence(&format!("in a shot from the guess, {}", error.message()), CURE)
        }
        _ => error,
    });
    if !solved? {
        return Err(no_convergence("no shot near the guess meets the conditions", CURE));
    }
    // The answer must not rest on the integrator's own error, nor on the start's last digits.
    let (rough, mut solution) =
        (shots.shoot(&start, 1e-3, &mut misses)?, shots.shoot(&start, 1e-4, &mut misses)?);
    shots.lu.solve(&mut misses);
    let corrected: Vec<f64> = start.iter().zip(&misses).map(|(y, miss)| (y - miss).next_up()).collect();
    let again = shots.shoot(&corrected, 1e-4, &mut misses)?;
    let gap = |a: &[f64], b: &[f64]| {
        largest(a.iter().zip(b).zip(units).map(|((a, b), unit)| (a - b) / (unit + b.abs())))
    };
    let end = solution.last();
    let doubt = largest([gap(&corrected, &start), gap(rough.last(), end), gap(again.last(), end)]);
    if doubt.is_nan() || doubt > 10.0 * tolerance {
        return Err(no_convergence("the far end is too sensitive to the start or to the steps", CURE));
    }
    solution.stats = Stats::new("shooting", shots.cost);
    Ok(solution)
}
