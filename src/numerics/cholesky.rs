//! Solves a system that is nearly symmetric by the Cholesky factor of its symmetric part, which
//! costs a fraction of a sparse LU, and tells whether the matrix is positive definite.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::linalg::SymbolicSupernodalParams;
use faer::sparse::linalg::cholesky::supernodal::factorize_supernodal_numeric_llt;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, LltRef, SymbolicCholesky, SymbolicCholeskyRaw, SymmetricOrdering,
    factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{Conj, MatMut, Par, Side};

use super::largest;
use super::sparse::Pattern;

type Mirrored = (u32, u32, [f64; 2]);

/// A = S + K, with S symmetric and K skew. Both are held by their lower halves.
#[derive(Default)]
pub(crate) struct Cholesky {
    pattern: Pattern,
    symbolic: Option<(SymbolicCholesky<usize>, MemBuffer)>,
    /// S and K at each place of the pattern.
    parts: Vec<[f64; 2]>,
    /// K is only rounding.
    is_symmetric: bool,
    reordered: Reordered,
    factor: Vec<f64>,
    corrections: [Vec<f64>; 2],
    keeps_order: bool,
}

/// S in the order of its factor, which faer would work out anew each time.
#[derive(Default)]
struct Reordered {
    starts: Vec<usize>,
    rows: Vec<usize>,
    /// Each value's place in the pattern.
    sources: Vec<u32>,
    values: Vec<f64>,
}

impl Reordered {
    /// `places` has the new number of each unknown.
    fn new(pattern: &Pattern, places: &[usize]) -> Self {
        let moved = |visit: &mut dyn FnMut(usize, [usize; 2])| {
            for (ends, &column) in pattern.starts.windows(2).zip(places) {
                for (source, row) in (ends[0]..ends[1]).map(|source| (source, places[pattern.rows[source]])) {
                    visit(source, [row.max(column), row.min(column)]);
                }
            }
        };
        let mut starts = vec![0; places.len() + 2];
        moved(&mut |_, [_, column]| starts[column + 2] += 1);
        (1..starts.len()).for_each(|column| starts[column] += starts[column - 1]);
        let (mut rows, mut sources) = (vec![0; pattern.rows.len()], vec![0; pattern.rows.len()]);
        moved(&mut |source, [row, column]| {
            (rows[starts[column + 1]], sources[starts[column + 1]]) = (row, source as u32);
            starts[column + 1] += 1;
        });
        starts.pop();
        Self { starts, rows, sources, values: Vec::new() }
    }
}

impl Cholesky {
    /// For unknowns that are already numbered so that the factor stays sparse.
    pub fn in_given_order() -> Self {
        Self { keeps_order: true, ..Self::default() }
    }

    /// Takes (row, column, value), with every diagonal place among them. False unless S is positive definite.
    pub fn factor(&mut self, size: usize, entries: impl Iterator<Item = (u32, u32, f64)> + Clone) -> bool {
        self.factor_mirrored(size, entries.map(|(row, column, value)| (row, column, [value, 0.0])))
    }

    /// The same, where each entry comes with one for the place across the diagonal.
    pub fn factor_mirrored(&mut self, size: usize, entries: impl Iterator<Item = Mirrored> + Clone) -> bool {
        if self.pattern.starts.len() != size + 1 || !self.gather(entries.clone()) {
            self.pattern
                .follow(size, entries.clone().map(|(row, column, _)| (row.max(column), row.min(column))));
            self.analyse();
            self.gather(entries);
        }
        let Self { pattern, symbolic: Some((symbolic, scratch)), parts, reordered, factor, .. } = self else {
            return false;
        };
        self.is_symmetric =
            parts.iter().fold(true, |all, [symmetric, skew]| all & (skew.abs() <= 1e-13 * symmetric.abs()));
        factor.resize(symbolic.len_val(), 0.0);
        let (Reordered { starts, rows, sources, values }, stack) = (reordered, MemStack::new(scratch));
        let (plain, params) = Default::default();
        values.clear();
        if let SymbolicCholeskyRaw::Supernodal(symbolic) = symbolic.raw() {
            values.extend(sources.iter().map(|&source| parts[source as usize][0]));
            let shape = SymbolicSparseColMatRef::new_unsorted_checked(size, size, starts, None, rows);
            let matrix = SparseColMatRef::new(shape, values);
            return factorize_supernodal_numeric_llt(
                factor,
                matrix,
                plain,
                symbolic,
                Par::Seq,
                stack,
                params,
            )
            .is_ok();
        }
        values.extend(parts.iter().map(|part| part[0]));
        let matrix = pattern.matrix(values);
        symbolic.factorize_numeric_llt(factor, matrix, Side::Lower, plain, Par::Seq, stack, params).is_ok()
    }

    /// Sums the entries into `parts`. False if they don't come in the places of the pattern.
    fn gather(&mut self, entries: impl Iterator<Item = Mirrored>) -> bool {
        let Self { pattern, parts, .. } = self;
        parts.clear();
        parts.resize(pattern.rows.len(), [0.0; 2]);
        let (places, slots, parts) = (&pattern.places[..], &pattern.slots[..], &mut parts[..]);
        let count = entries.fold(0usize, |count, (row, column, [value, across])| {
            match (places.get(count), slots.get(count)) {
                (Some(&place), Some(&slot)) if place == (row.max(column), row.min(column)) => {
                    let side = usize::from(row >= column) + usize::from(row > column);
                    let ([symmetric, skew], shares) =
                        (&mut parts[slot as usize], [[0.5, -0.5], [1.0, 0.0], [0.5, 0.5]][side]);
                    *symmetric += shares[0] * (value + across);
                    *skew += shares[1] * (value - across);
                    count + 1
                }
                _ => usize::MAX,
            }
        });
        count == places.len()
    }

    fn analyse(&mut self) {
        // faer's own `Identity` ordering fails on a lower half.
        let order: Vec<usize> = (0..self.pattern.starts.len() - 1).collect();
        // Columns are merged into dense blocks of up to so many, with up to such a share of zeros.
        let relax = [(4, 1.0), (16, 0.8), (48, 0.3), (128, 0.15), (usize::MAX, 0.05)];
        let supernodal_params = SymbolicSupernodalParams { relax: Some(&relax) };
        let params = CholeskySymbolicParams { supernodal_params, ..Default::default() };
        let ordering = match self.keeps_order {
            true => SymmetricOrdering::Custom(PermRef::new_checked(&order, &order, order.len())),
            false => SymmetricOrdering::Amd,
        };
        let symbolic = factorize_symbolic_cholesky(self.pattern.symbolic(), Side::Lower, ordering, params);
        self.symbolic = symbolic.ok().and_then(|symbolic| {
            self.reordered = Reordered::new(&self.pattern, symbolic.perm()?.arrays().1);
            let need = symbolic.factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default());
            let scratch =
                MemBuffer::try_new(need.or(symbolic.solve_in_place_scratch::<f64>(1, Par::Seq))).ok()?;
            Some((symbolic, scratch))
        });
    }

    /// Sums x = Σ (−S⁻¹ K)ⁿ S⁻¹ b to a relative `accuracy`. False, with `rhs` as it was, where K is
    /// too large for that to pay.
    pub fn solve(&mut self, rhs: &mut [f64], accuracy: f64) -> bool {
        let Self { pattern, symbolic, parts, factor, corrections: [sum, term], .. } = self;
        let Some((symbolic, scratch)) = symbolic else { return false };
        let mut divide = |x: &mut [f64]| {
            let (size, stack) = (x.len(), MemStack::new(scratch));
            let column = MatMut::from_column_major_slice_mut(x, size, 1);
            LltRef::new(symbolic, factor).solve_in_place_with_conj(Conj::No, column, Par::Seq, stack);
        };
        if self.is_symmetric {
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
                for (&row, [_, skew]) in pattern.rows[ends[0]..ends[1]].iter().zip(&parts[ends[0]..]) {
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
