//! Dense matrices.

use super::{Builtin, MAX_ITEMS, Math, Matrix, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Binary, Scalar};
use crate::platform::budget;

pub(super) const ALL: &[Builtin] = &[
    builtin(
        "matrix(rows)",
        "A matrix from an array of rows, with `m[i][j]`, `.rows` and `.cols`. `*` is the matrix product, also with a vector or an array; `+` and `-` go entry by entry.",
        |a, _| a[0].matrix().map(Math::Matrix),
    ),
    builtin("identity(n)", "The n × n identity.", |a, _| {
        diagonal(&vec![Scalar::ONE; a[0].count("n", MAX_ITEMS.isqrt())?])
    }),
    builtin("diagonal(entries)", "The square matrix with these entries on its diagonal.", |a, _| {
        diagonal(&a[0].numbers()?)
    }),
    builtin("transpose(m)", "Rows become columns.", |a, _| {
        a[0].matrix().map(|m| Math::Matrix(Matrix::from_fn(m.cols, m.rows(), |row, col| m.at(col, row))))
    }),
    builtin("trace(m)", "The sum of the diagonal.", |a, _| match a[0].matrix()? {
        m if m.rows() == m.cols => Ok(Math::Float((1..m.cols).fold(m.at(0, 0), |sum, i| sum + m.at(i, i)))),
        m => Err(Math::Matrix(m).expected("a square matrix")),
    }),
];

pub(in crate::script) fn check_size(rows: usize, cols: usize) -> Result<()> {
    if !(1..=MAX_ITEMS).contains(&rows.saturating_mul(cols)) {
        return Err(Error::invalid(format!("a matrix has 1 to {MAX_ITEMS} entries, not {rows} x {cols}")));
    }
    budget::reserve(rows * cols, size_of::<Scalar>() + size_of::<f64>())
}

fn diagonal(entries: &[Scalar]) -> Result<Math> {
    let n = entries.len();
    check_size(n, n)?;
    Ok(Math::Matrix(Matrix::from_fn(n, n, |row, col| if row == col { entries[row] } else { Scalar::ZERO })))
}

/// The rows and the columns of an array of rows. An array of vectors is a list of them, and has none.
fn shape(value: &Math) -> Option<[usize; 2]> {
    let Math::Array(rows) = value else { return None };
    let len = |row: &Math| if let Math::Array(_) = row { flat_len(row) } else { None };
    let cols = len(rows.first()?)?;
    rows.iter().all(|row| len(row) == Some(cols)).then_some([rows.len(), cols])
}

/// The length of a vector, or of an array of numbers.
fn flat_len(value: &Math) -> Option<usize> {
    match value {
        Math::Vector(_) => Some(3),
        Math::Array(items) => items.iter().all(|item| item.as_number().is_some()).then_some(items.len()),
        _ => None,
    }
}

/// Arithmetic on arrays goes item by item, yet functions take an array of rows for a matrix. This is the error for
/// operands that have a matrix product or power too.
pub(super) fn ambiguity(op: Binary, a: &Math, b: &Math) -> Option<Error> {
    let (symbol, help) = match op {
        Binary::Mul => {
            let inner = match [a, b].map(shape) {
                [None, None] => return None,
                [Some([_, cols]), Some([rows, _])] => [cols, rows],
                [Some([_, cols]), None] => [cols, flat_len(b)?],
                [None, Some([rows, _])] => [flat_len(a)?, rows],
            };
            let help = "for the matrix product, wrap the rows in `matrix(..)`; item by item, write `a.zip(b, |x, y| x * y)`";
            (inner[0] == inner[1]).then_some(("*", help))?
        }
        Binary::Pow => {
            let [rows, cols] = b.as_number().and_then(|_| shape(a))?;
            let help = "write `matrix(a) * a` or `inverse(a)`; item by item, write `a.map(|row| row ** n)`";
            (rows == cols).then_some(("**", help))?
        }
        _ => return None,
    };
    let message = format!(
        "`{symbol}` on an array of rows is ambiguous: it may go item by item, or treat it as a matrix"
    );
    Some(Error::invalid(message).with_help(help))
}

/// Where one side is a matrix. `None` if the operator does not apply to such operands.
pub(super) fn arithmetic(op: Binary, a: &Math, b: &Math) -> Option<Result<Math>> {
    let entrywise = match (a, b, a.as_number(), b.as_number()) {
        _ if matches!(op, Binary::Rem | Binary::Pow) => return None,
        (Math::Matrix(m), _, _, Some(k)) => m.map(|entry| entry.binary(op, k)),
        (_, Math::Matrix(m), Some(k), _) if op != Binary::Div => m.map(|entry| k.binary(op, entry)),
        _ if op == Binary::Div => return None,
        _ if op == Binary::Mul => return product(a, b),
        _ => {
            let (m, n) = (a.matrix().ok()?, b.matrix().ok()?);
            if (m.rows(), m.cols) != (n.rows(), n.cols) {
                return None;
            }
            Matrix::from_fn(m.rows(), m.cols, |row, col| m.at(row, col).binary(op, n.at(row, col)))
        }
    };
    Some(Ok(Math::Matrix(entrywise)))
}

/// A flat side is a column on the right and a row on the left, and gives the result its form.
fn product(a: &Math, b: &Math) -> Option<Result<Math>> {
    let flat = |side: &Math, other: &Math| {
        let is_spatial = matches!(other, Math::Matrix(m) if (m.rows(), m.cols) == (3, 3));
        let vector = side.vector().ok().filter(|_| is_spatial).map(Vec::from);
        vector.or_else(|| side.numbers().ok()).filter(|parts| !parts.is_empty())
    };
    let (row, column) = (flat(a, b), flat(b, a));
    let is_flat = row.is_some() || column.is_some();
    let left =
        row.map_or_else(|| a.matrix().ok(), |entries| Some(Matrix { cols: entries.len(), entries }))?;
    let right = column.map_or_else(|| b.matrix().ok(), |entries| Some(Matrix { cols: 1, entries }))?;
    if left.cols != right.rows() {
        return None;
    }
    // These are several times slower than those of a factorisation.
    let cost = 8.0 * left.entries.len() as f64 * right.cols as f64;
    Some(check_size(left.rows(), right.cols).and_then(|()| budget::check_budget(cost)).map(|()| {
        let entry = |row, col| {
            (1..left.cols)
                .fold(left.at(row, 0) * right.at(0, col), |sum, k| sum + left.at(row, k) * right.at(k, col))
        };
        let result = Matrix::from_fn(left.rows(), right.cols, entry);
        match result.entries[..] {
            [x, y, z] if [a, b].iter().any(|side| matches!(side, Math::Vector(_))) => Math::Vector([x, y, z]),
            _ if is_flat => Math::floats(result.entries),
            _ => Math::Matrix(result),
        }
    }))
}
