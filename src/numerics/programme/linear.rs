//! Hands a linear programme to microlp: the simplex method, and branch and bound.

use std::time::Duration;

use microlp::{ComparisonOp, OptimizationDirection, Problem, SolveOptions, SolveOutcome};

use super::{Programme, Row, infeasible, unbounded, unsolved};
use crate::error::{Error, Result};
use crate::numerics::Monitor;
use crate::numerics::linear::{Column, equilibrator};

const MAX_NODES: u64 = 2_000_000;

/// Returns x and the count of pivots.
pub(super) fn solve(programme: &Programme, context: &dyn Monitor) -> Result<(Column, usize)> {
    let rounded = |x: &Column| {
        let mut x = x.clone();
        programme.integers.iter().for_each(|&index| x[index] = x[index].round());
        x
    };
    let (x, pivots) = solve_nearly_whole(programme, 1e-6, context)?;
    let whole = rounded(&x);
    // A large coefficient makes much of a small fraction.
    let needs_fraction = |row: &Row| {
        let ([before, _], [after, size]) = (row.miss(&x), row.miss(&whole));
        after > before.max(0.0) + 1e-12 * size
    };
    if !programme.rows.iter().any(needs_fraction) {
        return Ok((whole, pivots));
    }
    solve_nearly_whole(programme, 0.0, context).map(|(x, more)| (rounded(&x), pivots + more))
}

/// Its integers may be off by `slack`.
fn solve_nearly_whole(programme: &Programme, slack: f64, context: &dyn Monitor) -> Result<(Column, usize)> {
    let (mut problem, level) =
        (Problem::new(OptimizationDirection::Minimize), equilibrator(programme.costs.iter().copied()));
    let mut is_whole = vec![false; programme.costs.len()];
    programme.integers.iter().for_each(|&index| is_whole[index] = true);
    let add = |((cost, &[low, high]), &is_whole): ((&f64, &[f64; 2]), &bool)| match is_whole {
        true if low.ceil() > high.floor() => Err(infeasible()),
        true => Ok(problem.add_integer_var(cost * level, (low.ceil(), high.floor()))),
        false => Ok(problem.add_var(cost * level, (low, high))),
    };
    let unknowns =
        programme.costs.iter().zip(&programme.bounds).zip(&is_whole).map(add).collect::<Result<Vec<_>>>()?;
    for row in &programme.rows {
        let has_only_integers = row.a.iter().zip(&is_whole).all(|(&a, &is_whole)| is_whole || a == 0.0);
        if row.is_equality && has_only_integers && misses_lattice(row) {
            return Err(infeasible());
        }
        let terms: Vec<_> =
            unknowns.iter().copied().zip(row.a.iter().copied()).filter(|term| term.1 != 0.0).collect();
        let comparison = if row.is_equality { ComparisonOp::Eq } else { ComparisonOp::Le };
        problem.add_constraint(terms, comparison, row.b);
    }

    // It pauses now and then, so that it can be interrupted.
    let mut options = SolveOptions::default();
    options.time_limit = Some(Duration::from_millis(300));
    options.int_tol = slack;
    let mut outcome = problem.solve_with(options).map_err(explain)?;
    loop {
        let stats = outcome.stats();
        if let (SolveOutcome::Solution(solution), true) = (&outcome, outcome.is_optimal()) {
            let values = unknowns.iter().map(|&unknown| solution.var_value(unknown));
            return Ok((values.collect::<Vec<_>>().into(), stats.lp_iterations as usize));
        }
        if stats.nodes_solved > MAX_NODES {
            return Err(unsolved(&format!("{MAX_NODES} branches did not settle it"))
                .with_help("give the integers tight `bounds`"));
        }
        context.check_interrupt()?;
        outcome = outcome.resume().map_err(explain)?;
    }
}

/// Whole numbers give only multiples of the coefficients' common divisor. Branching would never find that out.
fn misses_lattice(row: &Row) -> bool {
    fn divisor(a: f64, b: f64) -> f64 {
        if b == 0.0 { a } else { divisor(b, a % b) }
    }
    let step = row.a.iter().fold(0.0, |step, a| divisor(a.abs(), step));
    step > 1e-6 && (row.b / step - (row.b / step).round()).abs() > 1e-3
}

fn explain(error: microlp::Error) -> Error {
    match error {
        microlp::Error::Infeasible => infeasible(),
        microlp::Error::Unbounded => unbounded(),
        other => unsolved(&other.to_string()),
    }
}
