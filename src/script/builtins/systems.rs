//! Linear systems. Small ones are eliminated in the formula itself, so that they compile.

use super::{Builtin, Checks, Math, Matrix, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, Truth, polar_factor, singular_values, tracking};
use crate::numerics::linear::{self, Factors, check_sides, check_square, rounding};
use crate::sensitivity::unsupported;

const MAX_COMPILED: usize = 12;

pub(super) const ALL: &[Builtin] = &[
    builtin("determinant(a)", "The determinant of a square matrix.", |a, checks| {
        determinant(&square(&a[0])?, checks).map(Math::Float)
    }),
    builtin(
        "inverse(a)",
        "The inverse of a square matrix that is not singular; for a rotation, the opposite turn.",
        |a, checks| {
            if let Math::Rotation([w, x, y, z]) = a[0] {
                return Ok(Math::Rotation([w, -x, -y, -z]));
            }
            let a = square(&a[0])?;
            let identity = Matrix::from_fn(a.cols, a.cols, |row, col| f64::from(row == col).into());
            solve(&a, &identity, checks).map(Math::Matrix)
        },
    ),
    builtin(
        "singular_values(a)",
        "The singular values of a 3 × 3 matrix, greatest first. An energy computed from them has finite derivatives even where they are equal.",
        |a, _| spatial(&a[0]).map(|a| Math::floats(singular_values(&a.entries))),
    ),
    builtin(
        "polar(a)",
        "The rotation matrix R nearest to a 3 × 3 matrix A. Rᵀ A is symmetric.",
        |a, _| spatial(&a[0]).map(|a| Math::Matrix(Matrix { cols: 3, entries: polar_factor(&a.entries) })),
    ),
    builtin(
        "solve(a, b)",
        "x in A x = b, in the form of `b`: an array, a vector, or a matrix with a column for each system.",
        |a, checks| solve(&square(&a[0])?, &a[1].columns()?, checks).map(|x| a[1].like_columns(x)),
    ),
];

impl Math {
    /// The right-hand sides that it stands for.
    pub fn columns(&self) -> Result<Matrix<Scalar>> {
        match self.numbers() {
            Ok(entries) => Ok(Matrix { cols: 1, entries }),
            Err(_) => self.matrix(),
        }
    }

    /// A solution, in the form of these right-hand sides.
    pub fn like_columns(&self, x: Matrix<Scalar>) -> Self {
        match (self, &x.entries[..]) {
            (Self::Vector(_), &[x, y, z]) => Self::Vector([x, y, z]),
            (Self::Array(items), _) if items.iter().all(|item| matches!(item, Self::Vector(_))) => {
                Self::Array(x.entries.chunks(3).map(|row| Self::Vector([row[0], row[1], row[2]])).collect())
            }
            _ if self.numbers().is_ok() => Self::floats(x.entries),
            _ => Self::Matrix(x),
        }
    }
}

impl Matrix<Scalar> {
    pub fn of_dense(dense: &linear::Matrix) -> Self {
        Self::from_fn(dense.nrows(), dense.ncols(), |row, col| dense[(row, col)].into())
    }

    pub fn to_dense(&self) -> Result<linear::Matrix> {
        if self.entries.iter().any(|entry| entry.is_tracked()) {
            tracking::lose(unsupported(&format!(
                "a system that is nearly singular, or beyond {MAX_COMPILED} x {MAX_COMPILED},"
            )));
            return self.map(|entry| Scalar::from(entry.value())).to_dense();
        }
        let entries: Option<Vec<f64>> = self.entries.iter().map(|entry| entry.constant()).collect();
        let entries = entries.ok_or_else(|| {
            let most = format!("{MAX_COMPILED} x {MAX_COMPILED}");
            Error::invalid(format!("a matrix compiles up to {most}, if it is far from singular"))
        })?;
        Ok(linear::Matrix::from_row_slice(self.rows(), self.cols, &entries))
    }
}

fn square(a: &Math) -> Result<Matrix<Scalar>> {
    a.matrix().and_then(|a| check_square("a", a.rows(), a.cols).map(|()| a))
}

fn spatial(a: &Math) -> Result<Matrix<Scalar>> {
    match a.matrix()? {
        a if (a.rows(), a.cols) == (3, 3) => Ok(a),
        a => Err(Math::Matrix(a).expected("a 3 x 3 matrix").with_help("`svd` takes any size")),
    }
}

/// The rows of [A | B] with A made triangular, by scaled partial pivoting.
struct Echelon {
    rows: Vec<Vec<Scalar>>,
    /// Of the permutation.
    sign: Scalar,
    /// Each pivot over the size of its row.
    strengths: Vec<Scalar>,
}

impl Echelon {
    fn new(a: &Matrix<Scalar>, b: Option<&Matrix<Scalar>>) -> Self {
        let (n, mut sign) = (a.cols, Scalar::ONE);
        // The size of each row rides along at its end.
        let row = |index: usize| {
            let own = &a.entries[index * n..][..n];
            [own, b.map_or(&[], |b| &b.entries[index * b.cols..][..b.cols]), &[size(own)]].concat()
        };
        let mut rows: Vec<Vec<Scalar>> = (0..n).map(row).collect();
        let (last, mut strengths) = (rows[0].len() - 1, Vec::new());
        for k in 0..n {
            let (pivots, below) = rows[k..].split_first_mut().expect("k is a row");
            for row in &mut *below {
                let swaps = (pivots[k].abs() / pivots[last]).less(row[k].abs() / row[last]);
                sign = swaps.select(-sign, sign);
                for (upper, lower) in pivots[k..].iter_mut().zip(&mut row[k..]) {
                    (*upper, *lower) = (swaps.select(*lower, *upper), swaps.select(*upper, *lower));
                }
            }
            for row in below {
                let factor = row[k] / pivots[k];
                (k + 1..last).for_each(|col| row[col] = row[col] - factor * pivots[col]);
            }
            strengths.push(pivots[k].abs() / pivots[last]);
        }
        Self { rows, sign, strengths }
    }
}

/// Whether some row is so small beside the largest that it may be only rounding.
fn has_rounding_row(a: &Matrix<Scalar>) -> Truth {
    let sizes: Vec<Scalar> = a.entries.chunks(a.cols).map(size).collect();
    let most = size(&sizes);
    sizes.iter().fold(Truth::FALSE, |any, &size| any | rounding::has_its_size(size, most, a.cols))
}

fn size(row: &[Scalar]) -> Scalar {
    row.iter().fold(Scalar::from(f64::MIN_POSITIVE), |most, entry| most.max(entry.abs()))
}

fn all_above(least: f64, numbers: &[Scalar]) -> Truth {
    numbers.iter().fold(Truth::TRUE, |all, &number| all & Scalar::from(least).less(number))
}

/// A weak pivot or a tiny row is a fault of the formula. It leaves the system to the careful solver, which can tell what is wrong.
fn solve(a: &Matrix<Scalar>, b: &Matrix<Scalar>, checks: &mut Checks) -> Result<Matrix<Scalar>> {
    check_sides(a.rows(), b.rows())?;
    if a.cols <= MAX_COMPILED {
        let (n, Echelon { rows, strengths, .. }, mut x) = (a.cols, Echelon::new(a, Some(b)), b.clone());
        for (k, col) in (0..n).rev().flat_map(|k| (0..b.cols).map(move |col| (k, col))) {
            x.entries[k * b.cols + col] =
                (k + 1..n).fold(rows[k][n + col], |rest, j| rest - rows[k][j] * x.at(j, col)) / rows[k][k];
        }
        let is_regular = all_above(1e-5, &strengths) & !has_rounding_row(a);
        let is_sound = x.entries.iter().fold(is_regular, |all, x| all & x.abs().less(f64::INFINITY));
        if is_sound != Truth::FALSE {
            checks.fault = checks.fault | !is_sound;
            return Ok(x);
        }
    }
    let factors = Factors::new(&a.to_dense()?)?;
    checks.warning = factors.warning();
    factors.solve(&b.to_dense()?).map(|x| Matrix::of_dense(&x))
}

fn determinant(a: &Matrix<Scalar>, checks: &mut Checks) -> Result<Scalar> {
    let at = |row: usize, col: usize| a.at(row, col);
    let minor = |top: usize, i: usize, j: usize| at(top, i) * at(top + 1, j) - at(top, j) * at(top + 1, i);
    match a.cols {
        1 => return Ok(at(0, 0)),
        2 => return Ok(minor(0, 0, 1)),
        3 => return Ok(at(0, 0) * minor(1, 1, 2) - at(0, 1) * minor(1, 0, 2) + at(0, 2) * minor(1, 0, 1)),
        n @ ..=MAX_COMPILED => {
            let Echelon { rows, sign, strengths } = Echelon::new(a, None);
            let is_sound = all_above(0.0, &strengths[..n - 1]);
            if is_sound != Truth::FALSE {
                checks.fault = checks.fault | !is_sound;
                return Ok((0..n).fold(sign, |product, k| product * rows[k][k]));
            }
        }
        _ => {}
    }
    let dense = a.to_dense()?;
    linear::check_entries("a", &dense)
        .and_then(|()| linear::check_budget(&dense, 1.0))
        .map(|()| (linear::determinant(dense) + 0.0).into())
}
