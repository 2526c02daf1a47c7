//! Small symmetric matrices, one in each SIMD lane. All of this is inlined into code for the processor at hand.

use pulp::Simd;

use crate::platform::wide::Wide;

/// Both halves are held, row after row.
pub(crate) struct LaneMatrix<S: Simd> {
    len: usize,
    entries: Vec<Wide<S>>,
    scratch: Vec<Wide<S>>,
    zero: Wide<S>,
}

impl<S: Simd> LaneMatrix<S> {
    #[inline(always)]
    pub fn new(simd: S, len: usize) -> Self {
        let zero = Wide::splat(simd, 0.0);
        Self { len, entries: vec![zero; len * len], scratch: vec![zero; len * len + len], zero }
    }

    #[inline(always)]
    pub fn at(&self, row: usize, col: usize) -> Wide<S> {
        self.entries[row * self.len + col]
    }

    /// And its mirror image.
    #[inline(always)]
    pub fn set(&mut self, row: usize, col: usize, value: Wide<S>) {
        self.entries[row * self.len + col] = value;
        self.entries[col * self.len + row] = value;
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Wide<S>] {
        &self.entries[row * self.len..][..self.len]
    }

    /// Makes its rows and columns from `first` on H A H, for the reflection H = I − w wᵀ.
    #[inline(always)]
    pub fn reflect(&mut self, w: &[Wide<S>], first: usize) {
        let (len, w) = (self.len, &w[first..]);
        for row in first..len {
            self.scratch[row] = dot(self.zero, &self.row(row)[first..], w);
        }
        // With p = A w − (wᵀA w / 2) w, it is A − w pᵀ − p wᵀ.
        let p = &mut self.scratch[first..len];
        let half = dot(self.zero, p, w) * self.zero.constant(-0.5);
        add_scaled(p, half, w);
        for at in 0..len - first {
            let row = &mut self.entries[(first + at) * len..][..len];
            let (by_p, by_w) = (self.zero - w[at], self.zero - p[at]);
            for ((entry, &p), &w) in row[first..].iter_mut().zip(&*p).zip(w) {
                *entry = entry.plus_product(by_p, p).plus_product(by_w, w);
            }
        }
    }

    /// The greatest entry from `first` on.
    #[inline(always)]
    fn size(&self, first: usize) -> Wide<S> {
        let mut size = self.zero.constant(1e-150);
        for row in first..self.len {
            let mut own = self.zero;
            for entry in &self.row(row)[first..=row] {
                own = own.max(entry.abs());
            }
            size = size.max(own);
        }
        size
    }

    /// Sets the negative eigenvalues of its part from `first` on to 0.
    #[inline(always)]
    pub fn keep_positive(&mut self, first: usize) {
        let (len, size) = (self.len, self.size(first));
        self.scratch[..len * len].copy_from_slice(&self.entries);
        if self.eliminate(first, size) {
            return;
        }
        self.diagonalise(first, size);
        let (len, (vectors, values)) = (self.len, self.scratch.split_at_mut(self.len * self.len));
        for (value, at) in values[first..len].iter_mut().zip(first..) {
            *value = self.entries[at * len + at].max(self.zero);
        }
        for row in first..len {
            let entries = &mut self.entries[row * len..][first..len];
            entries.fill(self.zero);
            for at in first..len {
                add_scaled(entries, values[at] * vectors[at * len + row], &vectors[at * len..][first..len]);
            }
        }
    }

    /// Gauss's elimination on the lower half of `scratch`. Says whether all pivots are positive, but for rounding.
    #[inline(always)]
    fn eliminate(&mut self, first: usize, size: Wide<S>) -> bool {
        let (len, shift, mut least) = (self.len, size * size.constant(1e-11), size);
        let (all, column) = self.scratch.split_at_mut(len * len);
        for col in first..len {
            let pivot = all[col * len + col] + shift;
            let scale = size.constant(-1.0) / pivot.max(shift);
            least = least.min(pivot);
            for row in col + 1..len {
                column[row] = all[row * len + col];
                add_scaled(&mut all[row * len..][col + 1..=row], scale * column[row], &column[col + 1..=row]);
            }
            if (self.zero - least).greatest() >= 0.0 {
                return false;
            }
        }
        true
    }

    /// Jacobi's method. It leaves the eigenvalues on the diagonal, and the eigenvectors as the rows of `scratch`.
    #[inline(always)]
    fn diagonalise(&mut self, first: usize, size: Wide<S>) {
        const MAX_SWEEPS: usize = 16;
        let (len, zero, one) = (self.len, self.zero, self.zero.constant(1.0));
        let scale = one / size;
        self.scratch.fill(zero);
        for at in first..len {
            self.scratch[at * len + at] = one;
        }
        for _ in 0..MAX_SWEEPS {
            let mut is_diagonal = true;
            for q in first + 1..len {
                for p in first..q {
                    let (low, mixed, high) = (self.at(p, p), self.at(p, q), self.at(q, q));
                    let (excess, twice) = ((high - low) * scale, (mixed + mixed) * scale);
                    if twice.abs().greatest() < 1e-11 {
                        continue;
                    }
                    is_diagonal = false;
                    let sum = excess.abs() + (excess * excess + twice * twice).sqrt() + one.constant(1e-150);
                    let tan = excess.where_less(zero, zero - twice, twice) / sum;
                    let cos = one / one.plus_product(tan, tan).sqrt();
                    rotate_rows(&mut self.entries, len, [first, p, q], cos, cos * tan);
                    rotate_rows(&mut self.scratch, len, [first, p, q], cos, cos * tan);
                    for at in first..len {
                        (self.entries[at * len + p], self.entries[at * len + q]) =
                            (self.at(p, at), self.at(q, at));
                    }
                    self.set(p, p, low - tan * mixed);
                    self.set(q, q, high + tan * mixed);
                    self.set(p, q, zero);
                }
            }
            if is_diagonal {
                break;
            }
        }
    }
}

#[inline(always)]
fn rotate_rows<S: Simd>(
    all: &mut [Wide<S>],
    len: usize,
    [first, p, q]: [usize; 3],
    cos: Wide<S>,
    sin: Wide<S>,
) {
    let (before, after) = all.split_at_mut(q * len);
    for (a, b) in before[p * len..][first..len].iter_mut().zip(&mut after[first..len]) {
        (*a, *b) = (cos * *a - sin * *b, (sin * *a).plus_product(cos, *b));
    }
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(zero: Wide<S>, a: &[Wide<S>], b: &[Wide<S>]) -> Wide<S> {
    // Three sums, so that none waits for the one before.
    let ([mut x, mut y, mut z], b) = ([zero; 3], &b[..a.len()]);
    for at in (0..a.len() / 3).map(|at| 3 * at) {
        (x, y, z) = (
            x.plus_product(a[at], b[at]),
            y.plus_product(a[at + 1], b[at + 1]),
            z.plus_product(a[at + 2], b[at + 2]),
        );
    }
    for at in a.len() / 3 * 3..a.len() {
        x = x.plus_product(a[at], b[at]);
    }
    x + y + z
}

#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(sum: &mut [Wide<S>], factor: Wide<S>, more: &[Wide<S>]) {
    for (sum, &more) in sum.iter_mut().zip(more) {
        *sum = sum.plus_product(factor, more);
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::SMatrix;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn the_positive_part_has_the_positive_eigenvalues(
            numbers in prop::collection::vec(-1.0..1.0f64, 36), shift in -1.0..4.0f64,
        ) {
            let half = SMatrix::<f64, 6, 6>::from_vec(numbers);
            let (matrix, simd) = (half + half.transpose() + SMatrix::identity() * shift, pulp::Scalar::new());
            let mut lanes = LaneMatrix::new(simd, 6);
            (0..36).for_each(|at| lanes.set(at / 6, at % 6, Wide::splat(simd, matrix[at])));
            lanes.keep_positive(0);
            let mut eigen = matrix.symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.max(0.0));
            let found = SMatrix::<f64, 6, 6>::from_fn(|row, col| lanes.at(row, col).greatest());
            prop_assert!((found - eigen.recompose()).amax() < 1e-9);
        }
    }
}
