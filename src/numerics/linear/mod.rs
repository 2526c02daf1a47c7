//! Dense linear algebra that refuses a singular system, and says when one is nearly so.
//!
//! ```
//! use sprung::linear::{Factors, Matrix};
//!
//! let factors = Factors::new(&Matrix::from_row_slice(2, 2, &[0.0, 2.0, 4.0, 1.0]))?;
//! let x = factors.solve(&Matrix::from_column_slice(2, 1, &[6.0, 7.0]))?;
//! assert_eq!(x.as_slice(), [1.0, 3.0]);
//! assert!(factors.warning().is_none());
//! # Ok::<(), sprung::Error>(())
//! ```

mod eliminations;
mod factors;
pub(crate) mod modes;
mod polynomial;
pub(crate) mod rounding;
mod spectrum;
#[cfg(test)]
mod tests;

pub use factors::{Factors, Pivoting};
pub use polynomial::polynomial_roots;
pub use spectrum::{Eigen, Svd, eigenvalues, least_squares};

use super::largest;
use crate::error::{Error, Result, Topic};
use crate::platform::budget;
use crate::text;

/// A matrix of any size. It is nalgebra's, which has the determinant and the plain factorisations.
pub type Matrix = nalgebra::DMatrix<f64>;
pub(crate) type Column = nalgebra::DVector<f64>;

/// Past this condition number, half of the digits may be lost.
const DOUBTFUL: f64 = 1e8;

pub(crate) fn check_entries(name: &str, a: &Matrix) -> Result<()> {
    match a.iter().position(|entry| !entry.is_finite()) {
        _ if a.is_empty() => Err(Error::invalid(format!("`{name}` is empty"))),
        None => Ok(()),
        Some(at) if a.ncols() == 1 => crate::check::finite(&format!("{name}[{at}]"), a[at]).map(drop),
        Some(at) => {
            crate::check::finite(&format!("{name}[{}][{}]", at % a.nrows(), at / a.nrows()), a[at]).map(drop)
        }
    }
}

/// Refuses a factorisation that the budget can't bear. It takes about `cost` m n² multiplications, where n is the shorter side.
pub(crate) fn check_budget(a: &Matrix, cost: f64) -> Result<()> {
    budget::reserve(a.len(), 32)?;
    budget::check_budget(cost * a.len() as f64 * a.nrows().min(a.ncols()) as f64)
}

pub(crate) fn check_square(name: &str, rows: usize, cols: usize) -> Result<()> {
    if rows == cols {
        return Ok(());
    }
    Err(Error::invalid(format!("`{name}` must be square, not {rows} x {cols}"))
        .with_help("`least_squares` and `svd` take any shape"))
}

pub(crate) fn check_sides(rows: usize, given: usize) -> Result<()> {
    if rows == given {
        return Ok(());
    }
    let rows = text::count(rows, "row");
    Err(Error::invalid(format!("the sizes do not match: `a` has {rows}, and `b` has {given}")))
}

/// Apart from rounding.
pub(crate) fn check_symmetric(name: &str, a: &Matrix) -> Result<()> {
    check_symmetric_within(name, a, 1e-12)
}

/// The error that it allows is a share of the sizes of an entry's row and column.
fn check_symmetric_within(name: &str, a: &Matrix, share: f64) -> Result<()> {
    check_entries(name, a).and(check_square(name, a.nrows(), a.ncols()))?;
    let sizes: Vec<f64> = a.column_iter().map(|column| column.amax().sqrt()).collect();
    let mut places = (0..a.nrows()).flat_map(|i| (0..i).map(move |j| (i, j)));
    match places.find(|&(i, j)| (a[(i, j)] - a[(j, i)]).abs() > share * sizes[i] * sizes[j]) {
        None => Ok(()),
        Some((i, j)) => {
            let [below, above] = [a[(i, j)], a[(j, i)]].map(text::exact);
            Err(Error::invalid(format!(
                "`{name}` must be symmetric, but [{i}][{j}] is {below} and [{j}][{i}] is {above}"
            )))
        }
    }
}

/// The power of two that brings these to about 1. Multiplying by it rounds nothing.
pub(crate) fn equilibrator(numbers: impl IntoIterator<Item = f64>) -> f64 {
    match largest(numbers) {
        0.0 => 1.0,
        size => (-size.log2().round().clamp(-1000.0, 1000.0)).exp2(),
    }
}

/// It takes large and small pivots by turns, so that no part of the product leaves the range of floats.
pub(crate) fn determinant(a: Matrix) -> f64 {
    let lu = a.lu();
    let (mut pivots, mut product) = (lu.u().diagonal().as_slice().to_vec(), lu.p().determinant::<f64>());
    pivots.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    let mut pivots = pivots.into_iter();
    while let Some(pivot) = if product.abs() < 1.0 { pivots.next_back() } else { pivots.next() } {
        product *= pivot;
    }
    product
}

fn doubt(condition: f64) -> Option<Error> {
    (condition > DOUBTFUL).then(|| {
        let digits = text::count((-(condition * f64::EPSILON).log10()).max(0.0) as usize, "digit");
        let condition = text::rounded(condition, 2);
        Error::invalid(format!("the matrix is nearly singular: its condition number is about {condition}"))
            .with_attachment(Topic("condition"))
            .with_help(format!(
                "trust {digits} of the result; `least_squares` with a `cutoff` gives a steadier one"
            ))
    })
}

fn within_range(x: Matrix) -> Result<Matrix> {
    let overflow = || Error::invalid("the solution is too large for a float").with_help("choose other units");
    Some(x).filter(|x| super::is_finite(x.as_slice())).ok_or_else(overflow)
}
