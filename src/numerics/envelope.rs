//! L D U factors without pivoting, of a matrix whose entries lie near its diagonal.
//!
//! Contact gives many small systems whose structure keeps changing, where the analysis of a general
//! sparse solver would cost more than the factors.

use crate::error::Result;
use crate::platform::budget;

#[derive(Default)]
pub(super) struct Envelope {
    /// Row i runs from column `firsts[i]` up to the diagonal, at `starts[i]`.
    firsts: Vec<usize>,
    starts: Vec<usize>,
    lower: Vec<f64>,
    /// The transpose of the upper half; empty for a symmetric matrix.
    upper: Vec<f64>,
    /// Inverted, once factored.
    pub diagonal: Vec<f64>,
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    if let ([a], [b]) = (a, b) {
        return a * b;
    }
    // Four sums, so that it vectorises.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let sums = a.iter().zip(b).fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|i| sums[i] + a[i] * b[i]));
    a_rest.iter().zip(b_rest).fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}

impl Envelope {
    /// Refuses a matrix that would overrun the memory or the budget.
    pub fn lay_out(&mut self, firsts: Vec<usize>) -> Result<()> {
        self.starts = vec![0];
        firsts.iter().enumerate().for_each(|(row, first)| self.starts.push(self.starts[row] + row - first));
        self.firsts = firsts;
        let len = self.starts[self.firsts.len()];
        budget::reserve(if len > self.lower.capacity() { len } else { 0 }, 2 * size_of::<f64>())?;
        budget::check_budget(self.factor_cost())
    }

    /// In multiplications.
    pub fn factor_cost(&self) -> f64 {
        (self.starts[self.firsts.len()] as f64).powi(2) / self.firsts.len().max(1) as f64 / 2.0
    }

    /// Makes it `diagonal` times the identity.
    pub fn reset(&mut self, diagonal: f64, is_symmetric: bool) {
        let len = self.starts[self.firsts.len()];
        let upper_len = if is_symmetric { 0 } else { len };
        for (values, len, value) in [
            (&mut self.lower, len, 0.0),
            (&mut self.upper, upper_len, 0.0),
            (&mut self.diagonal, self.firsts.len(), diagonal),
        ] {
            values.clear();
            values.resize(len, value);
        }
    }

    /// A symmetric matrix takes only its lower half.
    #[inline]
    pub fn add(&mut self, row: usize, column: usize, value: f64) {
        if row == column {
            self.diagonal[row] += value;
        } else if row > column {
            self.lower[self.starts[row + 1] + column - row] += value;
        } else if !self.upper.is_empty() {
            self.upper[self.starts[column + 1] + row - column] += value;
        }
    }

    /// Adds `values` to a row, from `column` on, left of the diagonal.
    #[inline]
    pub fn add_run(&mut self, row: usize, column: usize, values: &[f64]) {
        let run = &mut self.lower[self.starts[row + 1] + column - row..];
        run.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }

    /// The least ratio of a pivot to the diagonal's entry. It gives up once that is below `floor`.
    pub fn factor(&mut self, floor: f64) -> f64 {
        let Self { firsts, starts, lower, upper, diagonal } = self;
        let (is_symmetric, mut least) = (upper.is_empty(), 1.0f64);
        for (row, &first) in firsts.iter().enumerate() {
            let (own, len) = (starts[row], row - first);
            for column in first + 1..row {
                let shared = column - first.max(firsts[column]);
                let (at, theirs) = (own + column - first, starts[column + 1] - shared..starts[column + 1]);
                if is_symmetric {
                    lower[at] -= dot(&lower[at - shared..at], &lower[theirs]);
                } else {
                    lower[at] -= dot(&lower[at - shared..at], &upper[theirs.clone()]);
                    upper[at] -= dot(&upper[at - shared..at], &lower[theirs]);
                }
            }
            let mut pivot = diagonal[row];
            for (at, inverse) in (own..own + len).zip(&diagonal[first..]) {
                let above = if is_symmetric { lower[at] } else { upper[at] };
                lower[at] *= inverse;
                pivot -= lower[at] * above;
                upper.get_mut(at).into_iter().for_each(|above| *above *= inverse);
            }
            let ratio = (pivot / diagonal[row]).abs();
            (least, diagonal[row]) = (if ratio.is_nan() { 0.0 } else { least.min(ratio) }, 1.0 / pivot);
            if least < floor {
                break;
            }
        }
        least
    }

    pub fn solve(&self, x: &mut [f64]) {
        let upper = if self.upper.is_empty() { &self.lower } else { &self.upper };
        let run = |row: usize| self.starts[row]..self.starts[row + 1];
        for (row, &first) in self.firsts.iter().enumerate() {
            x[row] -= dot(&self.lower[run(row)], &x[first..row]);
        }
        x.iter_mut().zip(&self.diagonal).for_each(|(x, inverse)| *x *= inverse);
        for (row, &first) in self.firsts.iter().enumerate().rev() {
            let known = x[row];
            x[first..row].iter_mut().zip(&upper[run(row)]).for_each(|(x, entry)| *x -= entry * known);
        }
    }
}
