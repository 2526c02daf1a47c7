//! LU factors of real or complex matrices: dense for a few unknowns, and sparse for many.

use std::ops::{AddAssign, Mul, Sub, SubAssign};

use faer::MatMut;
use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::{Lu as SparseLu, SymbolicLu};
use faer::traits::ComplexField;

use super::sparse::Pattern;
use crate::thresholds::MAX_UNKNOWNS_FOR_DENSE_LU;

pub(crate) type Complex = faer::c64;

pub(crate) trait Field:
    ComplexField + Copy + Default + From<f64> + AddAssign + SubAssign + Sub<Output = Self> + Mul<Output = Self>
{
    fn size(self) -> f64;
    fn inverse(self) -> Self;
}

impl Field for f64 {
    fn size(self) -> f64 {
        self.abs()
    }

    fn inverse(self) -> Self {
        1.0 / self
    }
}

impl Field for Complex {
    fn size(self) -> f64 {
        self.re.abs() + self.im.abs()
    }

    /// Scaled, so that the square does not overflow.
    fn inverse(self) -> Self {
        let scale = 1.0 / self.size();
        (self * scale).inv() * scale
    }
}

/// Compiles the work apart for each small size, so that its loops are unrolled.
macro_rules! unrolled {
    ($size:ident, $work:expr) => {
        unrolled!($size, $work, 1 2 3 4)
    };
    ($size:ident, $work:expr, $($small:literal)*) => {
        match $size {
            $($small => {
                let $size = $small;
                $work
            })*
            _ => $work,
        }
    };
}

#[derive(Default)]
pub(crate) struct Lu<T: Field> {
    /// The dense factors by rows, with the pivots inverted; or the sparse matrix.
    values: Vec<T>,
    swaps: Vec<usize>,
    pattern: Pattern,
    symbolic: Option<SymbolicLu<usize>>,
    sparse: Option<SparseLu<usize, T>>,
    is_regular: bool,
}

impl<T: Field> Lu<T> {
    /// Takes (row, column, value), and adds up those in one place. False if the matrix is seen to be
    /// singular; one that is not seen gives solutions that are not finite.
    pub fn factor(&mut self, size: usize, entries: impl Iterator<Item = (u32, u32, T)> + Clone) -> bool {
        self.values.clear();
        self.sparse = None;
        if size <= MAX_UNKNOWNS_FOR_DENSE_LU {
            self.values.resize(size * size, T::default());
            entries
                .for_each(|(row, column, value)| self.values[row as usize * size + column as usize] += value);
            self.is_regular = unrolled!(size, self.eliminate(size));
            return self.is_regular;
        }
        if self.pattern.follow(size, entries.clone().map(|(row, column, _)| (row, column))) {
            self.symbolic = SymbolicLu::try_new(self.pattern.symbolic()).ok();
        }
        self.values.resize(self.pattern.rows.len(), T::default());
        entries.zip(&self.pattern.slots).for_each(|(entry, &slot)| self.values[slot as usize] += entry.2);
        let symbolic =
            self.symbolic.clone().filter(|_| self.values.iter().all(|value| value.size().is_finite()));
        self.sparse = symbolic.and_then(|symbolic| {
            SparseLu::try_new_with_symbolic(symbolic, self.pattern.matrix(&self.values)).ok()
        });
        self.is_regular = self.sparse.is_some();
        self.is_regular
    }

    /// Gauss with partial pivoting.
    #[inline(always)]
    fn eliminate(&mut self, size: usize) -> bool {
        self.swaps.resize(size, 0);
        let values = &mut self.values[..size * size];
        for k in 0..size {
            let magnitude = |row: usize| values[row * size + k].size().to_bits();
            let best =
                (k + 1..size).fold(k, |best, row| if magnitude(row) >= magnitude(best) { row } else { best });
            self.swaps[k] = best;
            if best != k {
                (0..size).for_each(|column| values.swap(k * size + column, best * size + column));
            }
            let (pivot_row, below) = values[k * size..].split_at_mut(size);
            if !pivot_row[k].size().is_normal() {
                return false;
            }
            pivot_row[k] = pivot_row[k].inverse();
            for row in below.chunks_exact_mut(size) {
                let factor = row[k] * pivot_row[k];
                row[k] = factor;
                row[k + 1..].iter_mut().zip(&pivot_row[k + 1..]).for_each(|(x, &above)| *x -= factor * above);
            }
        }
        true
    }

    /// Gives NaN after a `factor` that failed.
    pub fn solve(&self, rhs: &mut [T]) {
        let size = rhs.len();
        if !self.is_regular {
            return rhs.fill(f64::NAN.into());
        }
        if let Some(sparse) = &self.sparse {
            return sparse.solve_in_place(MatMut::from_column_major_slice_mut(rhs, size, 1));
        }
        unrolled!(size, self.substitute(&mut rhs[..size], size));
    }

    #[inline(always)]
    fn substitute(&self, rhs: &mut [T], size: usize) {
        let values = &self.values[..size * size];
        for (k, &other) in self.swaps[..size].iter().enumerate() {
            if other != k {
                rhs.swap(k, other);
            }
        }
        let less = |start: T, row: &[T], x: &[T]| row.iter().zip(x).fold(start, |sum, (&a, &x)| sum - a * x);
        for k in 0..size {
            rhs[k] = less(rhs[k], &values[k * size..][..k], rhs);
        }
        for k in (0..size).rev() {
            let row = &values[k * size..][..size];
            rhs[k] = less(rhs[k], &row[k + 1..], &rhs[k + 1..]) * row[k];
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::Cholesky;

    proptest! {
        #![proptest_config(crate::testing::seeded(48))]

        #[test]
        fn factors_give_back_a_known_solution(
            x in prop::collection::vec(-1.0..1.0f64, 1..70),
            others in prop::collection::vec((0..70u32, 0..70u32, -0.1..0.1f64), 0..200),
        ) {
            let size = x.len() as u32;
            let mut entries: Vec<_> = others.iter().map(|&(row, column, value)| (row % size, column % size, value)).collect();
            entries.extend((0..size).map(|k| (k, k, 30.0)));
            let mut rhs = vec![0.0; x.len()];
            entries.iter().for_each(|&(row, column, value)| rhs[row as usize] += value * x[column as usize]);
            let (mut lu, mut cholesky, mut again) = (Lu::default(), Cholesky::default(), rhs.clone());
            prop_assert!(lu.factor(x.len(), entries.iter().copied()) && cholesky.factor(x.len(), entries.iter().copied()));
            lu.solve(&mut rhs);
            prop_assert!(cholesky.solve(&mut again, 1e-13));
            prop_assert!([rhs, again].iter().all(|found| found.iter().zip(&x).all(|(a, b)| (a - b).abs() < 1e-12)));
        }
    }
}
