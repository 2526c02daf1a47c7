//! Solves a system that is nearly symmetric by the Cholesky factor of its symmetric part, which
//! costs a fraction of a sparse LU, and tells whether the matrix is positive definite.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::{Conj, MatMut, Par, Side};

use super::largest;
use super::sparse::Pattern;

/// A = S + K, with S symmetric and K skew. Both are held by their lower halves.
#[derive(Default)]
pub(crate) struct Cholesky {
    pattern: Pattern,
    symbolic: Option<(SymbolicCholesky<usize>, MemBuffer)>,
    symmetric: Vec<f64>,
    /// Empty where it is only rounding.
    skew: Vec<f64>,
    factor: Vec<f64>,
    corrections: [Vec<f64>; 2],
    keeps_order: bool,
}

impl Cholesky {
    /// For unknowns that are already numbered so that the factor stays sparse.
    pub fn in_given_order() -> Self {
        Self { keeps_order: true, ..Self::default() }
    }

    /// Takes (row, column, value), with every diagonal place among them. False unless S is positive definite.
    pub fn factor(&mut self, size: usize, entries: impl Iterator<Item = (u32, u32, f64)> + Clone) -> bool {
        if self
            .pattern
            .follow(size, entries.clone().map(|(row, column, _)| (row.max(column), row.min(column))))
        {
            self.analyse();
        }
        let Self { pattern, symbolic: Some((symbolic, scratch)), symmetric, skew, factor, .. } = self else {
            return false;
        };
        for values in [&mut *symmetric, &mut *skew] {
            values.clear();
            values.resize(pattern.rows.len(), 0.0);
        }
        entries.zip(&pattern.slots).for_each(|((row, column, value), &slot)| {
            symmetric[slot as usize] += if row == column { value } else { value / 2.0 };
            skew[slot as usize] += f64::from(row.cmp(&column) as i8) * value / 2.0;
        });
        if skew.iter().zip(&*symmetric).all(|(skew, symmetric)| skew.abs() <= 1e-13 * symmetric.abs()) {
            skew.clear();
        }
        factor.resize(symbolic.len_val(), 0.0);
        let (matrix, stack) = (pattern.matrix(symmetric), MemStack::new(scratch));
        symbolic
            .factorize_numeric_llt(
                factor,
                matrix,
                Side::Lower,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .is_ok()
    }

    fn analyse(&mut self) {
        // faer's own `Identity` ordering fails on a lower half.
        let order: Vec<usize> = (0..self.pattern.starts.len() - 1).collect();
        let symbolic = factorize_symbolic_cholesky(
            self.pattern.symbolic(),
            Side::Lower,
            if self.keeps_order {
                SymmetricOrdering::Custom(PermRef::new_checked(&order, &order, order.len()))
            } else {
                SymmetricOrdering::Amd
            },
            Default::default(),
        );
        self.symbolic = symbolic.ok().and_then(|symbolic| {
            let need = symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
            let scratch =
                MemBuffer::try_new(need.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))).ok()?;
            Some((symbolic, scratch))
        });
    }

    /// Sums x = Σ (−S⁻¹ K)ⁿ S⁻¹ b to a relative `accuracy`. False, with `rhs` as it was, where K is
    /// too large for that to pay.
    pub fn solve(&mut self, rhs: &mut [f64], accuracy: f64) -> bool {
        let Self {
            pattern, symbolic: Some((symbolic, scratch)), skew, factor, corrections: [sum, term], ..
        } = self
        else {
            return false;
        };
        let mut divide = |x: &mut [f64]| {
            let (size, stack) = (x.len(), MemStack::new(scratch));
            let column = MatMut::from_column_major_slice_mut(x, size, 1);
            LltRef::new(symbolic, factor).solve_in_place_with_conj(Conj::No, column, Par::Seq, stack);
        };
        if skew.is_empty() {
            divide(rhs);
            return true;
        }
        rhs.clone_into(sum);
        divide(sum);
        let (mut last, whole) = (sum.clone(), largest(sum.iter().copied()));
        let mut size = whole;
        while size > accuracy * whole {
            term.clear();
            term.resize(rhs.len(), 0.0);
            for (column, ends) in pattern.starts.windows(2).enumerate() {
                for (&row, skew) in pattern.rows[ends[0]..ends[1]].iter().zip(&skew[ends[0]..]) {
                    term[row] -= skew * last[column];
                    term[column] += skew * last[row];
                }
            }
            divide(term);
            let shrunk = largest(term.iter().copied());
            if shrunk > 0.7 * size {
                return false;
            }
            sum.iter_mut().zip(&*term).for_each(|(sum, term)| *sum += term);
            std::mem::swap(&mut last, term);
            size = shrunk;
        }
        rhs.copy_from_slice(sum);
        true
    }
}
