//! The singular values and the polar factor of a 3 × 3 matrix, with first and second derivatives that stay
//! finite where singular values are equal.
//!
//! The singular vectors U and V have no derivatives there. So they are found for a frozen copy of F, and the
//! results are series in A = Uᵀ F V, which is diagonal at that copy, to the second order.

use std::array::from_fn;

use super::graph::{Entry, Graph};
use super::op::{Binary, Op, Unary};
use super::{Scalar, cross, dot, norm};

/// By columns.
type Columns = [[Scalar; 3]; 3];

const PAIRS: [[usize; 2]; 3] = [[0, 1], [0, 2], [1, 2]];

/// A 0 that [`Graph::separate_singular_values`] can find.
fn separation_entry(graph: &mut Graph) -> Entry {
    let [zero, mark] = [0.0, -1.0].map(|it: f64| graph.intern(Entry::Constant(it.to_bits())));
    Entry::Op(Op::Binary(Binary::First, zero, mark))
}

impl Graph {
    /// The Hessian of f(σ) has the terms (fᵢ − fⱼ) / (σᵢ − σⱼ). Moving the σ a little apart gives their limit.
    pub fn separate_singular_values(&mut self) {
        const SHARE: f64 = 1e-8;
        let entry = separation_entry(self);
        let node = self.intern(entry);
        self.entries[node as usize] = Entry::Constant(SHARE.to_bits());
    }
}

fn freeze(x: Scalar) -> Scalar {
    x.unary(Unary::Freeze)
}

fn reciprocal(x: Scalar) -> Scalar {
    x.abs().less(1e-30).select(0.0, 1.0 / x)
}

fn unit_or(vector: [Scalar; 3], other: [Scalar; 3]) -> [Scalar; 3] {
    let length = norm(&vector);
    from_fn(|axis| length.less(1e-14).select(other[axis], vector[axis] * (1.0 / length)))
}

fn identity() -> Columns {
    from_fn(|col| from_fn(|row| f64::from(row == col).into()))
}

fn transposed(m: &Columns) -> Columns {
    from_fn(|col| m.map(|column| column[col]))
}

/// aᵀ b
fn inner(a: &Columns, b: &Columns) -> Columns {
    b.map(|column| a.map(|row| dot(&row, &column)))
}

/// U and V as rotations, by Hestenes's method: F V is turned until its columns are at right angles.
fn singular_vectors(mut columns: Columns) -> [Columns; 2] {
    const SWEEPS: usize = 5;
    let mut v = identity();
    let mut turn = |columns: &mut Columns, [p, q]: [usize; 2], cos: Scalar, sin: Scalar| {
        for m in [columns, &mut v] {
            (m[p], m[q]) = (
                from_fn(|at| cos * m[p][at] - sin * m[q][at]),
                from_fn(|at| sin * m[p][at] + cos * m[q][at]),
            );
        }
    };
    let excess = |m: &Columns, [p, q]: [usize; 2]| dot(&m[q], &m[q]) - dot(&m[p], &m[p]);
    for pair in [PAIRS; SWEEPS].into_iter().flatten() {
        let (excess, mixed) = (excess(&columns, pair), 2.0 * dot(&columns[pair[0]], &columns[pair[1]]));
        let sum = excess.abs() + (excess * excess + mixed * mixed).sqrt() + 1e-150;
        let tan = excess.less(0.0).select(-mixed, mixed) / sum;
        let cos = 1.0 / (1.0 + tan * tan).sqrt();
        turn(&mut columns, pair, cos, cos * tan);
    }
    for pair in PAIRS {
        let swaps = Scalar::ZERO.less(excess(&columns, pair)).select(1.0, 0.0);
        turn(&mut columns, pair, 1.0 - swaps, swaps);
    }
    let [x, y, z] = identity();
    let first = unit_or(columns[0], x);
    let third = unit_or(cross(first, columns[1]), unit_or(cross(first, y), z));
    let second = unit_or(cross(third, first), y);
    [[first, second, cross(first, second)], v]
}

struct Diagonalised {
    vectors: [Columns; 2],
    size: Scalar,
    /// Over `size`. Its last entry has the sign of the determinant.
    a: Columns,
}

impl Diagonalised {
    fn new(rows: &[Scalar]) -> Self {
        let size = rows.iter().fold(Scalar::from(f64::MIN_POSITIVE), |most, &it| most.max(freeze(it).abs()));
        let f: Columns = from_fn(|col| from_fn(|row| rows[3 * row + col] * (1.0 / size)));
        let vectors @ [u, v] = singular_vectors(f.map(|column| column.map(freeze)));
        let a = inner(&u, &inner(&transposed(&f), &v));
        let entry =
            |row: usize, col: usize| if row == col { a[col][row] } else { a[col][row] - freeze(a[col][row]) };
        Self { vectors, size, a: from_fn(|col| from_fn(|row| entry(row, col))) }
    }
}

/// Of a matrix by rows, the greatest first.
pub(crate) fn singular_values(rows: &[Scalar]) -> [Scalar; 3] {
    let Diagonalised { size, a, .. } = Diagonalised::new(rows);
    let mut values: [Scalar; 3] = from_fn(|at| a[at][at]);
    if let Scalar::Node(_) = size {
        let separation = Scalar::Node(Graph::recording(|graph| {
            let entry = separation_entry(graph);
            graph.intern(entry)
        }));
        (values[0], values[1]) = (values[0] + 2.0 * separation, values[1] + separation);
    }
    let frozen = values.map(freeze);
    for [p, q] in PAIRS {
        let shear = (a[p][q] + a[q][p]).pow(2.0) * (0.25 * reciprocal(frozen[p] - frozen[q]));
        let turn = (a[p][q] - a[q][p]).pow(2.0) * (0.25 * reciprocal(frozen[p] + frozen[q]));
        (values[p], values[q]) = (values[p] + turn + shear, values[q] + turn - shear);
    }
    values.map(|value| value.abs() * size)
}

/// The rotation R that is nearest to a matrix F, both by rows. Rᵀ F is symmetric.
pub(crate) fn polar_factor(rows: &[Scalar]) -> Vec<Scalar> {
    let Diagonalised { vectors: [u, v], a, .. } = Diagonalised::new(rows);
    // R = U exp(W) Vᵀ, and each of Newton's steps for the skew W gains an order.
    let (mut w, mut turn) = ([[Scalar::ZERO; 3]; 3], identity());
    for round in 0..2 {
        let left = if round == 0 { a } else { inner(&turn, &a) };
        for [p, q] in PAIRS {
            let step = (left[q][p] - left[p][q]) * reciprocal(freeze(a[p][p] + a[q][q]));
            w[q][p] = w[q][p].plus(step);
            w[p][q] = -w[q][p];
        }
        let (one, squares) = (identity(), inner(&w, &w));
        turn = from_fn(|col| from_fn(|row| one[col][row].plus(w[col][row]) - 0.5 * squares[col][row]));
    }
    inner(&transposed(&v), &inner(&turn, &transposed(&u))).as_flattened().to_vec()
}
