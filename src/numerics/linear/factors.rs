//! Square systems. Rows and columns are scaled to about 1 first, so that units make none singular.

use nalgebra::{Cholesky, Dyn, FullPivLU, LU, QR};

use super::eliminations::eliminate;
use super::rounding::Lines;
use super::{Matrix, Svd, check_entries, check_sides, check_square, check_symmetric, equilibrator};
use crate::error::{Error, Result, Warning};
use crate::text;

/// Where an elimination looks for its pivot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pivoting {
    /// In the column.
    Partial,
    /// In all that is left of the matrix.
    Full,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Lu,
    Gauss,
    GaussJordan,
    Cholesky,
    Qr,
    Svd,
}

const METHODS: [(&str, Method); 6] = [
    ("lu", Method::Lu),
    ("gauss", Method::Gauss),
    ("gauss_jordan", Method::GaussJordan),
    ("cholesky", Method::Cholesky),
    ("qr", Method::Qr),
    ("svd", Method::Svd),
];

enum Parts {
    Lu(LU<f64, Dyn, Dyn>),
    FullLu(FullPivLU<f64, Dyn, Dyn>),
    Elimination { pivoting: Pivoting, clears_above: bool },
    Cholesky(Cholesky<f64, Dyn>),
    Qr(QR<f64, Dyn, Dyn>),
    Svd(Svd),
}

/// A square matrix that is not singular, ready to solve systems with.
pub struct Factors {
    /// R A C, and the diagonals of R and C.
    scaled: Matrix,
    rows: Vec<f64>,
    columns: Vec<f64>,
    parts: Parts,
    condition: f64,
    /// The rows and the columns of A.
    lines: [Lines; 2],
}

impl Factors {
    /// By LU with partial pivoting.
    pub fn new(a: &Matrix) -> Result<Self> {
        Self::by(a, "lu", Pivoting::Partial)
    }

    /// By `"lu"`, `"gauss"` or `"gauss_jordan"`; or by `"cholesky"`, `"qr"` or `"svd"`, which don't pivot fully.
    pub fn by(a: &Matrix, method: &str, pivoting: Pivoting) -> Result<Self> {
        let (name, method) = (method, text::choose("method", method, &METHODS)?);
        check_entries("a", a).and(check_square("a", a.nrows(), a.ncols()))?;
        super::check_budget(a, 1.0)?;
        if pivoting == Pivoting::Full && matches!(method, Method::Cholesky | Method::Qr | Method::Svd) {
            return Err(Error::invalid(format!("\"{name}\" has no full pivoting"))
                .with_help("\"lu\", \"gauss\" and \"gauss_jordan\" have"));
        }
        let [rows, columns] = if method == Method::Cholesky { scale_alike(a)? } else { scale(a) };
        let scaled = a.map_with_location(|i, j, entry| entry * rows[i] * columns[j]);
        let lu = scaled.clone().lu();
        let condition = condition(&scaled, &lu);
        if condition * f64::EPSILON >= 1.0 {
            return Err(singular(condition));
        }
        let parts = match (method, pivoting) {
            (Method::Lu, Pivoting::Partial) => Parts::Lu(lu),
            (Method::Lu, Pivoting::Full) => Parts::FullLu(scaled.clone().full_piv_lu()),
            (Method::Gauss, _) => Parts::Elimination { pivoting, clears_above: false },
            (Method::GaussJordan, _) => Parts::Elimination { pivoting, clears_above: true },
            (Method::Cholesky, _) => Parts::Cholesky(scaled.clone().cholesky().ok_or_else(|| {
                Error::invalid("\"cholesky\" needs a positive definite matrix").with_help("use \"lu\"")
            })?),
            (Method::Qr, _) => Parts::Qr(scaled.clone().qr()),
            (Method::Svd, _) => Parts::Svd(Svd::new(&scaled)?),
        };
        Ok(Self { scaled, rows, columns, parts, condition, lines: [Lines::rows(a), Lines::columns(a)] })
    }

    /// An estimate of ‖A‖₁ ‖A⁻¹‖₁, with rows and columns scaled.
    pub fn condition(&self) -> f64 {
        self.condition
    }

    /// Says so if the matrix is nearly singular.
    pub fn warning(&self) -> Option<Warning> {
        self.lines.iter().find_map(Lines::doubt).or_else(|| super::doubt(self.condition)).map(Warning)
    }

    /// X in A X = B.
    pub fn solve(&self, b: &Matrix) -> Result<Matrix> {
        check_sides(self.rows.len(), b.nrows()).and(check_entries("b", b))?;
        crate::platform::budget::check_budget(8.0 * b.len() as f64 * b.nrows() as f64)?;
        let [rows, columns] = &self.lines;
        if let Some(row) = rows.contradicted_by(b) {
            return Err(rows.singular(row));
        }
        let x = self.solve_scaled(b)?;
        columns.used_by(&x).map_or(Ok(x), |column| Err(columns.singular(column)))
    }

    fn solve_scaled(&self, b: &Matrix) -> Result<Matrix> {
        let b = b.map_with_location(|i, _, entry| entry * self.rows[i]);
        let (mut x, rounding) =
            (super::within_range(self.divide(&b))?, 4.0 * f64::EPSILON * b.nrows() as f64);
        // Entries may grow in an elimination. The residual shows it, and refinement mends it.
        for _ in 0..8 {
            let residual = &b - &self.scaled * &x;
            if residual.column_iter().zip(x.column_iter()).all(|(r, x)| r.amax() <= rounding * x.lp_norm(1)) {
                return super::within_range(x.map_with_location(|i, _, entry| entry * self.columns[i]));
            }
            x += self.divide(&residual);
        }
        Err(Error::diverged("the elimination lost its digits, and refinement did not converge")
            .with_help("use `pivoting: \"full\"`, or \"qr\""))
    }

    /// A⁻¹
    pub fn inverse(&self) -> Result<Matrix> {
        self.solve(&Matrix::identity(self.rows.len(), self.rows.len()))
    }

    fn divide(&self, b: &Matrix) -> Matrix {
        match &self.parts {
            Parts::Lu(lu) => lu.solve(b),
            Parts::FullLu(lu) => lu.solve(b),
            &Parts::Elimination { pivoting, clears_above } => {
                Some(eliminate(&self.scaled, b, pivoting, clears_above))
            }
            Parts::Cholesky(factor) => Some(factor.solve(b)),
            Parts::Qr(qr) => qr.solve(b),
            Parts::Svd(svd) => Some(svd.divide(b, |value| 1.0 / value)),
        }
        .unwrap_or_else(|| b * f64::NAN)
    }
}

fn scale(a: &Matrix) -> [Vec<f64>; 2] {
    let rows: Vec<f64> = a.row_iter().map(|row| equilibrator(row.iter().copied())).collect();
    let levels = a.column_iter().map(|it| equilibrator(it.iter().zip(&rows).map(|(a, row)| a * row)));
    let columns = levels.collect();
    [rows, columns]
}

fn scale_alike(a: &Matrix) -> Result<[Vec<f64>; 2]> {
    check_symmetric("a", a).map_err(|error| error.in_context(|| "for \"cholesky\"".into()))?;
    let both: Vec<f64> = a.diagonal().iter().map(|entry| equilibrator([entry.abs().sqrt()])).collect();
    Ok([both.clone(), both])
}

fn singular(condition: f64) -> Error {
    let error = Error::invalid("the matrix is singular").with_help(
        "some equation repeats or contradicts others; `least_squares` gives the best solution of least norm",
    );
    let with_condition =
        |it: &str| format!("{it} to rounding: its condition number is about {condition:.0e}");
    if condition.is_finite() { error.reworded(with_condition) } else { error }
}

/// Hager's estimate: it climbs ‖A⁻¹ x‖₁ from corner to corner of the unit ball.
fn condition(a: &Matrix, lu: &LU<f64, Dyn, Dyn>) -> f64 {
    let (n, lower, upper) = (a.nrows(), lu.l(), lu.u());
    let climb = |mut x: Matrix| {
        let mut most = 0.0f64;
        for _ in 0..4 {
            let y = lu.solve(&x).filter(|y| y.sum().is_finite())?;
            most = most.max(y.lp_norm(1) / x.lp_norm(1));
            let mut slope =
                lower.tr_solve_lower_triangular(&upper.tr_solve_upper_triangular(&y.map(f64::signum))?)?;
            lu.p().inv_permute_rows(&mut slope);
            x.fill(0.0);
            x[slope.iamax_full()] = 1.0;
        }
        Some(most)
    };
    let inverse_norm =
        climb(Matrix::from_fn(n, 1, |i, _| crate::numerics::scatter(i))).unwrap_or(f64::INFINITY);
    crate::numerics::largest(a.column_iter().map(|column| column.lp_norm(1))).max(0.5) * inverse_norm
}
