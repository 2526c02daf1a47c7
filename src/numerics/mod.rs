//! General numerical tools.

mod block_rows;
mod bracket;
mod chebyshev;
mod cholesky;
mod complementarity;
mod difference;
mod envelope;
mod equalities;
mod function;
mod gauss;
mod lu;
mod newton;
mod sparse;

pub(crate) use block_rows::{BlockRows, Six};
pub(crate) use bracket::narrow_bracket;
pub(crate) use chebyshev::Chebyshev;
pub(crate) use cholesky::Cholesky;
pub(crate) use complementarity::{Accuracy, Law, Solved, solve_laws};
pub(crate) use difference::{Stencil, central_jacobian, difference_columns, slope_at_zero};
pub(crate) use equalities::{Doubt, Equalities};
pub(crate) use function::VectorFunction;
pub(crate) use gauss::gauss_rule;
pub(crate) use lu::{Complex, Field, Lu};
pub(crate) use newton::{Newton, Problem};

/// The largest magnitude; NaN if any is NaN.
pub(crate) fn largest(numbers: impl IntoIterator<Item = f64>) -> f64 {
    // As integers, magnitudes keep their order, and NaN lies above infinity.
    f64::from_bits(numbers.into_iter().map(|x| x.abs().to_bits()).max().unwrap_or(0))
}

/// Without an early exit, so that it vectorises.
pub(crate) fn is_finite(numbers: &[f64]) -> bool {
    !numbers.iter().fold(false, |failed, x| failed | !x.is_finite())
}
