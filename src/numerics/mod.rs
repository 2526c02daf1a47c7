//! General numerical tools.

mod articulation;
mod block_rows;
mod bracket;
mod chebyshev;
mod cholesky;
mod complementarity;
mod difference;
mod disjoint_sets;
mod envelope;
mod equalities;
mod features;
mod function;
mod gauss;
pub(crate) mod lane_blocks;
pub(crate) mod lane_matrices;
pub mod linear;
mod lu;
mod monitor;
mod newton;
mod ordering;
mod packed;
#[cfg(feature = "toolbox")]
mod programme;
mod quadrature;
#[cfg(feature = "toolbox")]
pub(crate) mod samples;
mod search;
mod sparse;

pub(crate) use block_rows::{BlockRows, Six};
pub(crate) use bracket::narrow_bracket;
pub(crate) use chebyshev::Chebyshev;
pub(crate) use cholesky::Cholesky;
pub(crate) use complementarity::{
    Accuracy, Cone, ConeLaw, ErrorBounds, Five, GaussSeidel, Law, Solved, solve_laws, sweep_laws,
};
pub(crate) use difference::{Stencil, central_jacobian, difference_columns, slope_at_zero};
pub(crate) use disjoint_sets::DisjointSets;
pub(crate) use equalities::{Conditioning, Equalities};
pub(crate) use features::{Features, Goal, MAX_REACH, Partition, Sampling, Variable};
pub(crate) use function::VectorFunction;
pub(crate) use gauss::gauss_rule;
pub(crate) use lu::{Complex, Field, Lu};
pub(crate) use monitor::Monitor;
pub(crate) use newton::{Newton, Problem};
pub(crate) use packed::Packed;
#[cfg(feature = "toolbox")]
pub use programme::Programme;
pub use quadrature::Quadrature;
pub use search::{Answer, Search};
pub(crate) use search::{Exhausted, Given, Options as SearchOptions};

use crate::error::{Error, Result};
use crate::text;

/// The largest magnitude; NaN if any is NaN.
#[inline(always)]
pub(crate) fn largest(numbers: impl IntoIterator<Item = f64>) -> f64 {
    // As integers, magnitudes keep their order, and NaN lies above infinity.
    f64::from_bits(numbers.into_iter().fold(0, |most, x| most.max(x.abs().to_bits())))
}

/// Without an early exit, so that it vectorises.
#[inline]
pub(crate) fn is_finite(numbers: &[f64]) -> bool {
    // Adding 1 to the exponent carries into the sign only from infinity and NaN.
    let carry = |x: &f64| x.abs().to_bits() + (1 << 52);
    crate::platform::simd::holds_for_parts(
        numbers,
        #[inline(always)]
        |part| part.iter().fold(0, |all, x| all | carry(x)) >> 63 == 0,
    )
}

/// The first of these sizes that can be divided by, or else 1.
pub(crate) fn first_normal<const N: usize>(sizes: [f64; N]) -> f64 {
    sizes.into_iter().find(|size| size.is_normal()).unwrap_or(1.0)
}

/// A number between −1 and 1 for each index, in no pattern that equations are likely to share.
pub(crate) fn scatter(index: usize) -> f64 {
    2.0 * (((index % 10_007 + 3) as f64).powi(2) * 0.618_033_988_75).fract() - 1.0
}

/// `[low, high]` for each of `count` unknowns, from as many or from one for all.
fn check_bounds(bounds: &[[f64; 2]], count: usize) -> Result<Vec<[f64; 2]>> {
    if bounds.len() != 1 && bounds.len() != count {
        let (pairs, numbers) = (text::count(bounds.len(), "pair"), text::count(count, "number"));
        let message = format!("the sizes do not match: `bounds` has {pairs}, and x has {numbers}");
        return Err(Error::invalid(message));
    }
    let has_room = |[low, high]: [f64; 2]| low <= high && low < f64::INFINITY && high > f64::NEG_INFINITY;
    if let Some(index) = bounds.iter().position(|&ends| !has_room(ends)) {
        let ends = text::list(&bounds[index]);
        return Err(Error::invalid(format!("`bounds[{index}]` is infeasible: no number lies in {ends}")));
    }
    Ok(bounds.iter().copied().cycle().take(count).collect())
}
