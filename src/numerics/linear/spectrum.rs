//! Singular values and eigenvalues.
//!
//! They are faer's: nalgebra's SVD is wrong on some matrices of low rank, and its Schur form does not
//! converge on a cyclic shift.

use faer::{MatRef, Side};

use super::rounding::Lines;
use super::{Matrix, check_entries, check_sides, check_square, equilibrator};
use crate::check::non_negative;
use crate::error::{Error, Result, Warning};
use crate::numerics::Complex;

fn view(a: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(a.as_slice(), a.nrows(), a.ncols())
}

fn copy(a: MatRef<f64>) -> Matrix {
    Matrix::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)])
}

fn unfinished<E>(_: E) -> Error {
    Error::diverged("the decomposition of this matrix did not converge")
}

/// The thin decomposition A = U diag(s) Vᵀ.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Svd {
    /// The left singular vectors, as columns.
    pub u: Matrix,
    /// The singular values, descending.
    pub s: Vec<f64>,
    /// The right singular vectors, as rows.
    pub vt: Matrix,
}

impl Svd {
    /// Of a matrix of any shape.
    pub fn new(a: &Matrix) -> Result<Self> {
        check_entries("a", a).and_then(|()| super::check_budget(a, 6.0))?;
        let level = equilibrator(a.iter().copied());
        let svd = view(&(a * level)).thin_svd().map_err(unfinished)?;
        let s = svd.S().column_vector().iter().map(|value| value / level).collect();
        Ok(Self { u: copy(svd.U()), s, vt: copy(svd.V().transpose()) })
    }

    /// The singular value up to which they count as 0.
    fn floor(&self, cutoff: Option<f64>) -> f64 {
        self.s[0] * cutoff.unwrap_or(f64::EPSILON * self.u.nrows().max(self.vt.ncols()) as f64)
    }

    /// How many singular values exceed `cutoff` times the largest; without one, exceed rounding.
    pub fn rank(&self, cutoff: Option<f64>) -> usize {
        self.s.iter().filter(|&&value| value > self.floor(cutoff)).count()
    }

    fn least_squares(&self, b: &Matrix, cutoff: Option<f64>) -> Result<Matrix> {
        check_sides(self.u.nrows(), b.nrows()).and(check_entries("b", b))?;
        if cutoff.map(|cutoff| non_negative("cutoff", cutoff)).transpose()? >= Some(1.0) {
            let message = "`cutoff` must be below 1: it is a share of the largest singular value";
            return Err(Error::invalid(message));
        }
        let floor = self.floor(cutoff);
        Ok(self.divide(b, |value| if value > floor { 1.0 / value } else { 0.0 }))
    }

    /// V diag(inverse(s)) Uᵀ B
    pub(crate) fn divide(&self, b: &Matrix, inverse: impl Fn(f64) -> f64) -> Matrix {
        self.vt.tr_mul(&self.u.tr_mul(b).map_with_location(|k, _, part| part * inverse(self.s[k])))
    }
}

/// The X of least norm that makes A X − B least, by the singular values that count for [`Svd::rank`]; and a warning
/// if those are very far apart.
pub fn least_squares(a: &Matrix, b: &Matrix, cutoff: Option<f64>) -> Result<(Matrix, Option<Warning>)> {
    check_entries("a", a)?;
    let (columns, mut a) = (Lines::columns(a), a.clone());
    columns.rounding.iter().for_each(|&column| a.column_mut(column).fill(0.0));
    // Independent columns have one solution, so they can be scaled, and their units don't matter.
    let level = |j: usize| if cutoff.is_none() { equilibrator(a.column(j).iter().copied()) } else { 1.0 };
    let mut levels: Vec<f64> = (0..a.ncols()).map(level).collect();
    let mut svd = Svd::new(&a.map_with_location(|_, j, entry| entry * levels[j]))?;
    let mut warning = columns.doubt();
    if svd.rank(None) < a.ncols() && levels.iter().any(|&level| level != 1.0) {
        let unscaled = Svd::new(&a)?;
        if unscaled.rank(None) >= svd.rank(None) {
            levels.fill(1.0);
            svd = unscaled;
        } else {
            let doubt = Error::invalid(
                "the columns are dependent and of very different sizes, so this best fit is one of many",
            );
            warning = Some(doubt.with_help("centre and scale the data, or fit fewer terms"));
        }
    }
    let scaled = svd.least_squares(b, cutoff)?;
    let x = super::within_range(scaled.map_with_location(|i, _, entry| entry * levels[i]))?;
    Ok((x, warning.or_else(|| super::doubt(svd.s[0] / svd.s[svd.rank(cutoff).checked_sub(1)?])).map(Warning)))
}

/// The decomposition A = V diag(values) Vᵀ of a symmetric matrix.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eigen {
    /// Ascending.
    pub values: Vec<f64>,
    /// As columns of length 1, each with its largest part positive.
    pub vectors: Matrix,
}

impl Eigen {
    /// Refuses a matrix that is further from symmetric than the error of finite differences.
    pub fn new(a: &Matrix) -> Result<Self> {
        let a = &symmetric_part("a", a)?;
        super::check_budget(a, 3.0)?;
        let level = equilibrator(a.iter().copied());
        let eigen = view(&(a * level)).self_adjoint_eigen(Side::Lower).map_err(unfinished)?;
        Ok(Self {
            values: eigen.S().column_vector().iter().map(|value| value / level).collect(),
            vectors: upright(copy(eigen.U())),
        })
    }

    /// Solves A x = λ M x, where M is positive definite. Each vector has xᵀ M x = 1.
    pub fn generalised(a: &Matrix, m: &Matrix) -> Result<Self> {
        let (a, m) = (symmetric_part("a", a)?, symmetric_part("m", m)?);
        if a.nrows() != m.nrows() {
            return Err(Error::invalid(format!(
                "the sizes do not match: `a` has {} rows, and `m` has {}",
                a.nrows(),
                m.nrows()
            )));
        }
        super::check_budget(&a, 3.0)?;
        // With M = L Lᵀ and x = L⁻ᵀ z, it is L⁻¹ A L⁻ᵀ z = λ z.
        let back = m
            .cholesky()
            .and_then(|it| it.l().solve_lower_triangular(&Matrix::identity(a.nrows(), a.nrows())));
        let back = back.ok_or_else(|| {
            Error::invalid("`m` must be positive definite").with_help("give every coordinate a mass")
        })?;
        let reduced = &back * a * back.transpose();
        let Self { values, vectors } = Self::new(&((&reduced + reduced.transpose()) / 2.0))?;
        Ok(Self { values, vectors: upright(back.tr_mul(&vectors)) })
    }
}

fn symmetric_part(name: &str, a: &Matrix) -> Result<Matrix> {
    super::check_symmetric_within(name, a, 1e-5).map_err(|error| match error.help() {
        None if a.sum().is_finite() => error.with_help("`eigenvalues` takes any square matrix"),
        _ => error,
    })?;
    Ok(a.map_with_location(|i, j, entry| entry.midpoint(a[(j, i)])))
}

/// Makes the largest part of each column positive.
fn upright(mut vectors: Matrix) -> Matrix {
    for mut vector in vectors.column_iter_mut() {
        let most = vector.amax();
        vector *=
            vector.iter().find(|part| part.abs() > most * (1.0 - 1e-9)).map_or(1.0, |part| part.signum());
    }
    vectors
}

/// Of any square matrix, as `[re, im]`, ascending by the real part and then the imaginary one.
pub fn eigenvalues(a: &Matrix) -> Result<Vec<[f64; 2]>> {
    check_entries("a", a).and(check_square("a", a.nrows(), a.ncols()))?;
    spectrum(a.clone()).map(sorted)
}

pub(super) fn spectrum(mut a: Matrix) -> Result<Vec<Complex>> {
    let is_triangular =
        |a: &Matrix| a.column_iter().enumerate().all(|(j, it)| it.iter().take(j).all(|&x| x == 0.0));
    if is_triangular(&a) || is_triangular(&a.transpose()) {
        return Ok(a.diagonal().iter().map(|&value| value.into()).collect());
    }
    super::check_budget(&a, 10.0)?;
    balance(&mut a);
    let level = equilibrator(a.iter().copied());
    Ok(view(&(a * level)).eigenvalues().map_err(unfinished)?.iter().map(|value| value / level).collect())
}

pub(super) fn sorted(values: Vec<Complex>) -> Vec<[f64; 2]> {
    let mut pairs: Vec<[f64; 2]> = values.iter().map(|value| [value.re + 0.0, value.im + 0.0]).collect();
    pairs.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    pairs
}

/// D⁻¹ A D with each row about as large as its column, which keeps small eigenvalues accurate.
fn balance(a: &mut Matrix) {
    for _ in 0..200 {
        let mut has_changed = false;
        for k in 0..a.nrows() {
            let diagonal = std::mem::take(&mut a[(k, k)]);
            let (row, column) = (a.row(k).lp_norm(1), a.column(k).lp_norm(1));
            let factor = equilibrator([column.sqrt() / row.sqrt()]);
            if row > 0.0 && column > 0.0 && column * factor + row / factor < 0.9 * (column + row) {
                a.column_mut(k).scale_mut(factor);
                a.row_mut(k).unscale_mut(factor);
                has_changed = true;
            }
            a[(k, k)] = diagonal;
        }
        if !has_changed {
            break;
        }
    }
}
