//! Gauss's factors, without pivoting, of a sparse matrix of tracked numbers whose rows may repeat each other.
//!
//! A little is added to the diagonal, and its effect is then taken out. That gives the solution of least weighted norm.

use crate::kernel::Scalar;
use crate::numerics::largest;

/// Columns with their entries, in any order. Those of one column add up.
pub(super) type SparseRow = Vec<(usize, Scalar)>;

struct Factors {
    lower: SparseRow,
    inverse_pivot: Scalar,
    upper: SparseRow,
    softness: Scalar,
}

pub(super) struct SoftFactors(Vec<Factors>);

pub(super) fn times(row: &SparseRow, x: &[Scalar]) -> Scalar {
    row.iter().fold(Scalar::ZERO, |sum, &(column, entry)| sum + entry * x[column])
}

impl SoftFactors {
    /// `softness` times its weight is added to each. The weights are the diagonal, unless they are given.
    pub fn new(rows: &[SparseRow], weights: Option<&[Scalar]>, softness: f64) -> Self {
        let diagonal =
            |at: usize| rows[at].iter().filter(|it| it.0 == at).map(|it| it.1.value()).sum::<f64>();
        let size = largest((0..rows.len()).map(diagonal));
        let (mut done, mut work) = (Vec::<Factors>::new(), vec![Scalar::ZERO; rows.len()]);
        for (at, row) in rows.iter().enumerate() {
            let (mut first, mut last) = (at, at);
            for &(column, entry) in row {
                (work[column], first, last) = (work[column] + entry, first.min(column), last.max(column));
            }
            let (softness, mut lower) = (softness * weights.map_or(work[at], |it| it[at]), SparseRow::new());
            for (k, earlier) in done.iter().enumerate().skip(first) {
                let Some(entry) = take(&mut work[k]) else { continue };
                let factor = entry * earlier.inverse_pivot;
                earlier
                    .upper
                    .iter()
                    .for_each(|&(column, entry)| work[column] = work[column] - factor * entry);
                last = last.max(earlier.upper.last().map_or(0, |it| it.0));
                lower.push((k, factor));
            }
            let pivot = take(&mut work[at]).unwrap_or(Scalar::ZERO) + softness;
            // A row that nothing can follow gets no multiplier.
            let inverse_pivot = if diagonal(at).abs() <= 1e-20 * size { Scalar::ZERO } else { 1.0 / pivot };
            let upper =
                (at + 1..=last).filter_map(|column| Some((column, take(&mut work[column])?))).collect();
            done.push(Factors { lower, inverse_pivot, upper, softness });
        }
        Self(done)
    }

    pub fn solve(&self, wanted: Vec<Scalar>) -> Vec<Scalar> {
        let first = self.substitute(wanted);
        let correction =
            self.substitute(first.iter().zip(&self.0).map(|(&x, row)| row.softness * x).collect());
        first.into_iter().zip(correction).map(|(x, more)| x + more).collect()
    }

    fn substitute(&self, mut x: Vec<Scalar>) -> Vec<Scalar> {
        for (at, row) in self.0.iter().enumerate() {
            x[at] = x[at] - times(&row.lower, &x);
        }
        for (at, row) in self.0.iter().enumerate().rev() {
            x[at] = (x[at] - times(&row.upper, &x)) * row.inverse_pivot;
        }
        x
    }
}

/// Leaves 0, and gives what was there unless that was 0 too.
#[inline]
fn take(entry: &mut Scalar) -> Option<Scalar> {
    (entry.constant() != Some(0.0)).then(|| std::mem::replace(entry, Scalar::ZERO))
}
