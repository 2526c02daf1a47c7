//! Symmetric matrices of 3 × 3 blocks, one in each SIMD lane. All of this is inlined into code for the processor at hand.

use pulp::Simd;

use crate::platform::wide::{Wide, Wide3};

/// Its rows.
type Block<S> = [Wide3<S>; 3];

/// The blocks of its lower half, row after row.
pub(crate) struct LaneBlocks<S: Simd> {
    count: usize,
    blocks: Vec<Block<S>>,
    /// The greatest entry.
    size: Wide<S>,
}

#[inline(always)]
fn place(row: usize, col: usize) -> usize {
    row * (row + 1) / 2 + col
}

#[inline(always)]
fn three<S: Simd>(all: &[Wide<S>], at: usize) -> Wide3<S> {
    let all = &all[at..at + 3];
    Wide3([all[0], all[1], all[2]])
}

/// Σ vᵢ times row i.
#[inline(always)]
fn mix<S: Simd>(start: Wide3<S>, Wide3(v): Wide3<S>, rows: &Block<S>) -> Wide3<S> {
    let Wide3(mut sum) = start;
    for (axis, sum) in sum.iter_mut().enumerate() {
        *sum = sum
            .plus_product(v[0], rows[0].0[axis])
            .plus_product(v[1], rows[1].0[axis])
            .plus_product(v[2], rows[2].0[axis]);
    }
    Wide3(sum)
}

#[inline(always)]
fn transposed<S: Simd>(&[Wide3(a), Wide3(b), Wide3(c)]: &Block<S>) -> Block<S> {
    [Wide3([a[0], b[0], c[0]]), Wide3([a[1], b[1], c[1]]), Wide3([a[2], b[2], c[2]])]
}

/// sum += a b
#[inline(always)]
fn add_product<S: Simd>(sum: &mut Block<S>, a: &Block<S>, b: &Block<S>) {
    *sum = [mix(sum[0], a[0], b), mix(sum[1], a[1], b), mix(sum[2], a[2], b)];
}

impl<S: Simd> LaneBlocks<S> {
    /// With so many blocks in a row.
    #[inline(always)]
    pub fn new(simd: S, count: usize) -> Self {
        let size = Wide::splat(simd, 0.0);
        Self { count, blocks: vec![[Wide3([size; 3]); 3]; place(count, 0)], size }
    }

    /// From the columns of a lower half, which are `stride` apart. Each entry is multiplied by the `scales` of its two blocks.
    #[inline(always)]
    pub fn read(&mut self, columns: &[f64], stride: usize, scales: &[Wide<S>]) {
        let zero = self.size.constant(0.0);
        self.size = zero;
        for row in 0..self.count {
            for col in 0..=row {
                let (block, scale, mut sizes) =
                    (&mut self.blocks[place(row, col)], scales[row] * scales[col], [zero; 3]);
                for i in 0..3 {
                    for j in 0..3 {
                        let (a, b) = (3 * row + i, 3 * col + j);
                        let entry =
                            scale * Wide::load(zero.simd, columns, place(a.max(b), a.min(b)) * stride);
                        (block[i].0[j], sizes[i]) = (entry, sizes[i].max(entry.abs()));
                    }
                }
                self.size = self.size.max(sizes[0].max(sizes[1]).max(sizes[2]));
            }
        }
    }

    #[inline(always)]
    pub fn multiply(&self, vector: &[Wide<S>], out: &mut [Wide<S>]) {
        for row in 0..self.count {
            let mut sum = Wide3([self.size.constant(0.0); 3]);
            for col in 0..self.count {
                sum = match col < row {
                    true => mix(sum, three(vector, 3 * col), &transposed(&self.blocks[place(row, col)])),
                    false => mix(sum, three(vector, 3 * col), &self.blocks[place(col, row)]),
                };
            }
            out[3 * row..][..3].copy_from_slice(&sum.0);
        }
    }

    /// Whether it is sure to be definite on what is orthogonal to six orthonormal vectors, which come one after another.
    /// By Finsler's lemma, a large enough multiple of their outer products then makes all of it so. The matrix is lost.
    #[inline(always)]
    pub fn is_definite_across(&mut self, vectors: &[Wide<S>]) -> bool {
        let (len, weight) = (3 * self.count, self.size * self.size.constant(100.0));
        for first in [0, 3 * len] {
            for row in 0..self.count {
                let at = first + 3 * row;
                let own = transposed(&[
                    three(vectors, at).times(weight),
                    three(vectors, at + len).times(weight),
                    three(vectors, at + 2 * len).times(weight),
                ]);
                for col in 0..=row {
                    let at = first + 3 * col;
                    add_product(
                        &mut self.blocks[place(row, col)],
                        &own,
                        &[three(vectors, at), three(vectors, at + len), three(vectors, at + 2 * len)],
                    );
                }
            }
        }
        self.eliminate()
    }

    /// Gauss's elimination by blocks, with Sylvester's test of each pivot.
    #[inline(always)]
    fn eliminate(&mut self) -> bool {
        let (zero, one, shift) =
            (self.size.constant(0.0), self.size.constant(1.0), self.size * self.size.constant(1e-11));
        for col in 0..self.count {
            let [mut a, mut b, mut c] = self.blocks[place(col, col)];
            (a.0[0], b.0[1], c.0[2]) = (a.0[0] + shift, b.0[1] + shift, c.0[2] + shift);
            let cofactors = [b.cross(c), c.cross(a), a.cross(b)];
            let (determinant, mut failed) = (a.dot(cofactors[0]), zero);
            for minor in [a.0[0], cofactors[2].0[2], determinant] {
                failed =
                    zero.where_less(minor, minor.where_less(one.constant(f64::INFINITY), failed, one), one);
            }
            if failed.greatest() > 0.0 {
                return false;
            }
            let scale = one.constant(-1.0) / determinant;
            let inverse = [cofactors[0].times(scale), cofactors[1].times(scale), cofactors[2].times(scale)];
            for row in col + 1..self.count {
                let mut factor = [Wide3([zero; 3]); 3];
                add_product(&mut factor, &self.blocks[place(row, col)], &inverse);
                for other in col + 1..=row {
                    let mirrored = transposed(&self.blocks[place(other, col)]);
                    add_product(&mut self.blocks[place(row, other)], &factor, &mirrored);
                }
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{SMatrix, SVector};
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #![proptest_config(crate::testing::seeded(100))]

            #[test]
            fn it_multiplies_and_finds_what_is_definite(numbers in prop::collection::vec(-1.0..1.0f64, 81), shift in -1.0..4.0f64) {
                let (half, simd) = (SMatrix::<f64, 9, 9>::from_vec(numbers), pulp::Scalar::new());
                let (matrix, lanes) = (half + half.transpose() + SMatrix::identity() * shift, |x: f64| Wide::splat(simd, x));
                let columns: Vec<f64> = (0..9).flat_map(|row| (0..=row).map(move |col| matrix[(row, col)])).collect();
                let (mut blocks, mut product) = (LaneBlocks::new(simd, 3), [lanes(0.0); 9]);
                blocks.read(&columns, 1, &[lanes(1.0); 3]);
                blocks.multiply(&std::array::from_fn::<_, 9, _>(|at| lanes(half[at])), &mut product);
                prop_assert!((SVector::from(product.map(Wide::greatest)) - matrix * half.column(0)).amax() < 1e-12);

                let first_axes: Vec<_> = (0..54).map(|at| lanes(f64::from(at % 10 == 0))).collect();
                let least = matrix.fixed_view::<3, 3>(6, 6).into_owned().symmetric_eigenvalues().min();
                let is_definite = blocks.is_definite_across(&first_axes);
                let is_right = if is_definite { least > -1e-9 } else { least < 0.3 };
    prop_assert!(is_right);
            }
        }
}
