//! Refuses a problem that would not fit in memory or in the budget, before any of it is built.

use super::problem::{Equation, Method, Problem};
use crate::error::Result;
use crate::platform::budget;

/// For all species together.
pub(super) fn reserve(problems: &[Problem]) -> Result<()> {
    let (problem, species) = (&problems[0], problems.len());
    let [wide, high] = problem.grid.0.each_ref().map(|axis| (axis.cells + 1) as f64);
    let (nodes, width, length) = (wide * high, wide.min(high), wide.max(high));
    let (is_rectangle, is_elements) = (width > 1.0, problem.method == Method::Elements);
    // In bytes for each node, as measured. The factor has about 8 log₂(width) entries for each.
    let system = if is_elements && is_rectangle { 750.0 } else { 500.0 } + 90.0 * width.log2();
    let bytes = match (problem.method, problem.equation) {
        (Method::Walks, _) => 0.0,
        // Series keep tables of each mode at each place along an axis.
        (Method::Variational, _) => 1100.0 * nodes + 320.0 * length * length,
        (Method::Spectral, _) if is_rectangle => 60.0 * nodes + 100.0 * length * length,
        (Method::Spectral, _) => 400.0 * nodes,
        (_, Equation::Poisson) => {
            budget::check_budget(10.0 * nodes * width)?;
            system * nodes
        }
        _ => {
            let is_verlet =
                problem.equation == Equation::Wave && problem.integrator.is_none() && !problem.has_reaction;
            // Several species need LU, which fills in about twice as much.
            let coupled = if problem.has_reaction && species > 1 { 2.0 * species as f64 } else { 1.0 };
            let systems = f64::from(is_elements) + factors(problem) * coupled;
            (systems * system + if is_verlet { 500.0 } else { 900.0 }) * nodes
        }
    };
    budget::reserve(species, bytes as usize)
}

/// The memory of the integrator's linear systems, as a multiple of one Cholesky factor's.
fn factors(problem: &Problem) -> f64 {
    match problem.integrator.as_ref().and_then(|method| method.info()) {
        None if problem.equation == Equation::Wave => 0.0,
        Some(info) if !info.implicit => 0.0,
        // It also has the LU factors of a complex matrix.
        Some(info) if info.name == "radau" => 5.0,
        _ => 1.5,
    }
}
