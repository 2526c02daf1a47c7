//! Rows and columns that are 0 but for rounding, as those made of `sin(PI)` are.
//!
//! Scaling would make a whole equation or unknown of one. It is told from a line in small units by its size, which is
//! ε or ε² of all the others', and by its entries, of which few are short decimals.

use super::Matrix;
use crate::error::{Error, Topic};
use crate::kernel::{Scalar, Truth};
use crate::numerics::largest;

/// The greatest share of the largest entry that rounding reaches, in a line of this length.
fn max_share(len: usize) -> f64 {
    f64::EPSILON * (8 * len).max(64) as f64
}

/// Whether a line of this size and length may be rounding, in a matrix whose largest entry is `most`.
pub(crate) fn has_its_size(size: Scalar, most: Scalar, len: usize) -> Truth {
    let is_within = |low: f64, high: f64| (low * most).less(size) & size.at_most(high * most);
    size.less(1e-4) & (is_within(1e-20, max_share(len)) | is_within(1e-33, 1e-30))
}

/// The rows or the columns of a matrix, by which are rounding.
pub(super) struct Lines {
    name: &'static str,
    /// The largest entry of each.
    sizes: Vec<f64>,
    pub rounding: Vec<usize>,
}

impl Lines {
    pub fn rows(a: &Matrix) -> Self {
        Self { name: "row", ..Self::columns(&a.transpose()) }
    }

    pub fn columns(a: &Matrix) -> Self {
        let sizes: Vec<f64> = a.column_iter().map(|column| column.amax()).collect();
        let most = largest(sizes.iter().copied());
        let limit = most * max_share(a.nrows());
        let least_other = sizes.iter().copied().filter(|&size| size > limit).fold(most, f64::min);
        let is_rounding = |&index: &usize| {
            sizes[index] <= 1e-9 * least_other
                && has_its_size(sizes[index].into(), most.into(), a.nrows()) == Truth::TRUE
                && !is_written_out(a.column(index).as_slice())
        };
        Self { name: "column", rounding: (0..sizes.len()).filter(is_rounding).collect(), sizes }
    }

    /// A row of rounding that demands a huge x, since its side of `b` is not as small.
    pub fn contradicted_by(&self, b: &Matrix) -> Option<usize> {
        let is_huge = |demand: f64, others: f64| demand > 1e6 * if others > 0.0 { others } else { 1.0 };
        self.find(b, |entry, size| entry / size, is_huge)
    }

    /// A column of rounding that makes up a real part of A x.
    pub fn used_by(&self, x: &Matrix) -> Option<usize> {
        self.find(x, |entry, size| entry * size, |part, others| part > 1e-6 * others)
    }

    /// A line of rounding whose measure, in some column of `sides`, is too large beside that of the other lines.
    fn find(
        &self,
        sides: &Matrix,
        measure: impl Fn(f64, f64) -> f64,
        is_too_large: impl Fn(f64, f64) -> bool,
    ) -> Option<usize> {
        sides.column_iter().filter(|_| !self.rounding.is_empty()).find_map(|side| {
            let of = |index: usize| measure(side[index].abs(), self.sizes[index]);
            let others = (0..side.len()).filter(|index| self.rounding.binary_search(index).is_err());
            let others = largest(others.map(of));
            self.rounding.iter().copied().find(|&index| is_too_large(of(index), others))
        })
    }

    pub fn singular(&self, index: usize) -> Error {
        self.error(format!("the matrix is singular: {} {index} is 0 but for rounding", self.name))
    }

    pub fn doubt(&self) -> Option<Error> {
        let message = |index| {
            format!("{} {index} seems to be 0 but for rounding, so this solution is one of many", self.name)
        };
        self.rounding.first().map(|index| self.error(message(index)).with_attachment(Topic("rounding")))
    }

    fn error(&self, message: String) -> Error {
        let name = self.name;
        Error::invalid(message)
            .with_help(format!("if so small a {name} is meant, choose units that make it like the others"))
    }
}

/// Whether a number by itself looks like the rounding of numbers near 1.
pub(crate) fn is_residue(x: f64) -> bool {
    has_its_size(x.abs().into(), Scalar::ONE, 1) == Truth::TRUE && !is_short_decimal(x)
}

/// Whether a good share of the entries that are not 0 are short decimals.
fn is_written_out(entries: &[f64]) -> bool {
    let entries = entries.iter().copied().filter(|&entry| entry != 0.0);
    4 * entries.clone().filter(|&entry| is_short_decimal(entry)).count() >= entries.count()
}

/// Whether it has at most 11 digits, apart from its last bits. Rounding leaves such a number once in 10,000 times.
fn is_short_decimal(x: f64) -> bool {
    format!("{x:.10e}").parse().is_ok_and(|short: f64| (short - x).abs() <= 2.0 * f64::EPSILON * x.abs())
}
