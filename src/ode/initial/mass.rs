//! The M of M y′ = f, and the states that a singular one allows.

use nalgebra::{DMatrix, DVector, DVectorView};

use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::numerics::linear::Svd;
use crate::numerics::{Lu, Newton, Problem, VectorFunction, first_normal, largest};
use crate::text;

pub(super) enum Mass {
    Identity,
    /// It is divided out, so that any method serves.
    Regular(Box<Lu<f64>>),
    Singular {
        entries: Vec<(u32, u32, f64)>,
        /// Rows that take f to the algebraic equations.
        equations: DMatrix<f64>,
        /// Columns along which y is free of M.
        freedoms: DMatrix<f64>,
    },
}

impl Mass {
    pub fn new(rows: Option<Vec<Vec<f64>>>, len: usize) -> Result<Self> {
        let Some(rows) = rows else { return Ok(Self::Identity) };
        if rows.len() != len || rows.iter().any(|row| row.len() != len) {
            let numbers = text::count(len, "number");
            return Err(Error::invalid(format!("`mass_matrix` must be {len} x {len}, as y has {numbers}")));
        }
        all_finite("mass_matrix", &rows.concat())?;
        let places = (0..len).flat_map(|row| (0..len).map(move |column| (row, column)));
        let entries: Vec<_> = places
            .map(|(row, column)| (row as u32, column as u32, rows[row][column]))
            .filter(|entry| entry.2 != 0.0)
            .collect();
        let (equations, freedoms) = null_spaces(&rows, &entries)?;
        let mut lu = Box::<Lu<f64>>::default();
        Ok(match equations.nrows() {
            0 if lu.factor(len, entries.iter().copied()) => Self::Regular(lu),
            _ => Self::Singular { entries, equations, freedoms },
        })
    }

    pub fn is_identity(&self) -> bool {
        matches!(self, Self::Identity)
    }

    pub fn is_regular(&self) -> bool {
        matches!(self, Self::Regular(_))
    }

    pub fn singular(&self) -> Option<&[(u32, u32, f64)]> {
        if let Self::Singular { entries, .. } = self { Some(entries) } else { None }
    }

    pub fn divide(&self, slope: &mut [f64]) {
        if let Self::Regular(lu) = self {
            lu.solve(slope);
        }
    }

    /// About the most that a change in f changes y′ by, for each unit.
    pub fn gain(&self, len: usize) -> f64 {
        let mut response: Vec<f64> = (0..len).map(crate::numerics::scatter).collect();
        self.divide(&mut response);
        largest(response.into_iter().chain(self.singular().into_iter().flatten().map(|entry| 1.0 / entry.2)))
    }

    /// Solves the algebraic equations, and keeps M y.
    pub fn settle(&self, function: &mut dyn VectorFunction, time: f64, y: &mut [f64]) -> Result<()> {
        let Self::Singular { equations, freedoms, .. } = self else { return Ok(()) };
        let start = DVector::from_column_slice(y);
        let mut problem = Algebraic { function, time, start, equations, freedoms, lu: Lu::default() };
        let (at, size, mut is_regular) = (text::short(time), 1.0 + problem.start.amax(), false);
        // The guess itself may be a singular point.
        for shift in [0.0, 0.01, -1.0, 1e4] {
            let mut shifts = vec![shift * size; freedoms.ncols()];
            if problem.linearise(&shifts)? {
                is_regular = true;
                if Newton::default().solve(&mut problem, &mut shifts, 100)? {
                    y.copy_from_slice(problem.state(&shifts).as_slice());
                    return Ok(());
                }
            }
        }
        Err(match is_regular {
            true => Error::diverged(format!("the algebraic equations did not converge at t = {at}"))
                .with_help("start from a state that meets them"),
            false => Error::invalid(format!(
                "the algebraic equations don't fix the algebraic unknowns at t = {at}: the index is above 1"
            ))
            .with_help("differentiate each constraint until such an unknown shows in it"),
        })
    }
}

/// The left one as rows, and the right one as columns.
fn null_spaces(rows: &[Vec<f64>], entries: &[(u32, u32, f64)]) -> Result<(DMatrix<f64>, DMatrix<f64>)> {
    let len = rows.len();
    if entries.iter().all(|entry| entry.0 == entry.1) {
        let empty: Vec<usize> = (0..len).filter(|&row| rows[row][row] == 0.0).collect();
        let freedoms = DMatrix::identity(len, len).select_columns(&empty);
        return Ok((freedoms.transpose(), freedoms));
    }
    // Each row is scaled to size 1, so that a small capacitance is not taken for none.
    let scales: Vec<f64> = rows.iter().map(|row| first_normal([largest(row.iter().copied())])).collect();
    let Svd { u, s, vt } =
        Svd::new(&DMatrix::from_fn(len, len, |row, column| rows[row][column] / scales[row]))?;
    let empty: Vec<usize> = (0..len).filter(|&k| s[k] <= 1e-13).collect();
    let equations = DMatrix::from_fn(empty.len(), len, |k, row| u[(row, empty[k])] / scales[row]);
    Ok((equations, vt.select_rows(&empty).transpose()))
}

struct Algebraic<'a> {
    function: &'a mut dyn VectorFunction,
    time: f64,
    start: DVector<f64>,
    equations: &'a DMatrix<f64>,
    freedoms: &'a DMatrix<f64>,
    lu: Lu<f64>,
}

impl Algebraic<'_> {
    fn state(&self, shifts: &[f64]) -> DVector<f64> {
        &self.start + self.freedoms * DVectorView::from_slice(shifts, shifts.len())
    }
}

impl Problem for Algebraic<'_> {
    fn residual(&mut self, shifts: &[f64], out: &mut [f64]) -> Result<()> {
        let (y, mut slope) = (self.state(shifts), self.start.clone());
        self.function.evaluate(&[self.time], y.as_slice(), slope.as_mut_slice())?;
        out.copy_from_slice((self.equations * slope).as_slice());
        Ok(())
    }

    fn linearise(&mut self, shifts: &[f64]) -> Result<bool> {
        let (y, count) = (self.state(shifts), shifts.len());
        let mut along = DMatrix::zeros(y.len(), count);
        self.function.jacobian(&[self.time], y.as_slice(), y.len(), &mut |row, column, slope| {
            (0..count).for_each(|k| along[(row, k)] += slope * self.freedoms[(column, k)]);
        })?;
        let matrix = self.equations * along;
        let entries =
            matrix.iter().enumerate().map(|(at, &slope)| ((at % count) as u32, (at / count) as u32, slope));
        Ok(self.lu.factor(count, entries.filter(|entry| entry.2 != 0.0).collect::<Vec<_>>().into_iter()))
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        self.lu.solve(rhs);
    }

    fn tolerate(&self, magnitudes: &mut [f64]) {
        magnitudes.iter_mut().for_each(|size| *size = 1e-13 * (*size + self.start.amax()));
    }
}
