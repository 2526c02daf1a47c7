//! Linear, integer and quadratic programmes.

mod linear;
mod quadratic;
mod scaling;
#[cfg(test)]
mod tests;

use super::linear::{Column, Matrix, check_entries, check_symmetric, equilibrator};
use super::{Answer, Monitor, check_bounds};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::text;

/// A script's `linprog` or `quadprog`. It is checked by [`Programme::solve`].
///
/// ```
/// let plan = sprung::Programme::linear([-5.0, -4.0]).at_most([6.0, 4.0], 24.0).at_most([1.0, 2.0], 6.0);
/// assert_eq!(plan.integers([0, 1]).solve()?.x, [4.0, 0.0]);
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Programme {
    costs: Vec<f64>,
    curvature: Option<Matrix>,
    rows: Vec<Row>,
    bounds: Vec<[f64; 2]>,
    integers: Vec<usize>,
}

/// a·x ≤ b, or a·x = b.
#[derive(Clone, Debug)]
struct Row {
    a: Column,
    b: f64,
    is_equality: bool,
}

impl Row {
    fn levelled(&self) -> Self {
        let level = equilibrator(self.a.iter().copied());
        Self { a: &self.a * level, b: self.b * level, ..*self }
    }

    /// By how much x breaks it, and the size of its terms.
    fn miss(&self, x: &Column) -> [f64; 2] {
        let excess = self.a.dot(x) - self.b;
        [if self.is_equality { excess.abs() } else { excess }, self.a.abs().dot(&x.abs()) + self.b.abs()]
    }
}

impl Programme {
    /// Makes c·x least, with x ≥ 0 unless there are other bounds.
    pub fn linear(c: impl Into<Vec<f64>>) -> Self {
        let bounds = vec![[0.0, f64::INFINITY]];
        Self { costs: c.into(), curvature: None, rows: Vec::new(), bounds, integers: Vec::new() }
    }

    /// Makes ½ xᵀPx + q·x least, for a P that is symmetric and positive semidefinite.
    pub fn quadratic(p: Matrix, q: impl Into<Vec<f64>>) -> Self {
        Self { curvature: Some(p), ..Self::linear(q).bounds([[f64::NEG_INFINITY, f64::INFINITY]]) }
    }

    /// Demands a·x ≤ b.
    pub fn at_most(mut self, a: impl Into<Vec<f64>>, b: f64) -> Self {
        self.rows.push(Row { a: a.into().into(), b, is_equality: false });
        self
    }

    /// Demands a·x = b.
    pub fn equal(mut self, a: impl Into<Vec<f64>>, b: f64) -> Self {
        self.rows.push(Row { a: a.into().into(), b, is_equality: true });
        self
    }

    /// Gives `[low, high]` for each number, or one pair for all.
    pub fn bounds(self, bounds: impl Into<Vec<[f64; 2]>>) -> Self {
        Self { bounds: bounds.into(), ..self }
    }

    /// Demands that the numbers at these indices are whole. The programme must be linear.
    pub fn integers(self, indices: impl Into<Vec<usize>>) -> Self {
        Self { integers: indices.into(), ..self }
    }

    /// Finds the optimum. The error says if it is infeasible or unbounded.
    pub fn solve(&self) -> Result<Answer> {
        self.solve_within(&())
    }

    pub(crate) fn solve_within(&self, context: &dyn Monitor) -> Result<Answer> {
        let checked = self.checked()?;
        let Some(p) = &self.curvature else { return scaling::solve(&checked, context) };
        checked.answer(quadratic::solve(&checked, p)?)
    }

    /// With each unknown counted in its unit, and each row levelled again.
    fn in_units(&self, units: &Column, level: fn(&Row) -> Row) -> Self {
        Self {
            costs: self.costs.iter().zip(units).map(|(cost, unit)| cost * unit).collect(),
            rows: self.rows.iter().map(|row| level(&Row { a: row.a.component_mul(units), ..*row })).collect(),
            bounds: self.bounds.iter().zip(units).map(|(ends, unit)| ends.map(|end| end / unit)).collect(),
            ..self.clone()
        }
    }

    /// From a solver's x and its count of iterations, if that x meets the constraints.
    fn answer(&self, (x, iterations): (Column, usize)) -> Result<Answer> {
        let x = x.map_with_location(|index, _, x| x.clamp(self.bounds[index][0], self.bounds[index][1]));
        // A whole number has no rounding to excuse a miss.
        let mut blur = Column::repeat(x.len(), 1e-9 * x.amax());
        self.integers.iter().for_each(|&index| blur[index] = 0.0);
        let is_met = |row: &Row| {
            let ([miss, size], blur) = (row.miss(&x), row.a.component_mul(&blur).amax());
            // The blur depends on the units. A b that is not 0 gives the simplex method a scale that does not.
            let has_scale = self.curvature.is_none() && row.b.abs() > 1e-6 * blur;
            miss <= 1e-6 * size + if has_scale { 1e-6 * blur } else { blur }
        };
        if !super::is_finite(x.as_slice()) || !self.rows.iter().all(is_met) {
            return Err(unsolved("its answer breaks a constraint"));
        }
        let bend = self.curvature.as_ref().map_or(0.0, |p| (p * &x).dot(&x) / 2.0);
        Ok(Answer::new(x.as_slice(), bend + Column::from(self.costs.clone()).dot(&x), iterations))
    }

    /// With a bound for each number, and with levelled rows that all bind.
    fn checked(&self) -> Result<Self> {
        let (n, costs) = (self.costs.len(), if self.curvature.is_some() { "q" } else { "c" });
        check_entries(costs, &Matrix::from_column_slice(n, 1, &self.costs))?;
        let numbers = text::count(n, "number");
        let mismatch = |what: String| {
            Error::invalid(format!("the sizes do not match: `{costs}` has {numbers}, and {what}"))
        };
        if let Some(p) = &self.curvature {
            check_symmetric("p", p)?;
            if p.nrows() != n {
                return Err(mismatch(format!("`p` is {0} x {0}", p.nrows())));
            }
            if !self.integers.is_empty() {
                return Err(Error::invalid("only a linear programme can have integers"));
            }
        }
        if let Some(index) = self.integers.iter().find(|&&index| index >= n) {
            let error = mismatch(format!("`integer` has the index {index}"));
            return Err(error.with_help("indices count from 0"));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        if let Some(index) = self.integers.iter().find(|&&index| !seen.insert(index)) {
            return Err(Error::invalid(format!("`integer` has the index {index} twice"))
                .with_help("it lists indices, such as `[0, 1]`, and is not a mask"));
        }
        let binding = self.rows.iter().filter(|row| row.is_equality || row.b != f64::INFINITY);
        let levelled = |row: &Row| {
            let [a, b] = if row.is_equality { ["a_eq", "b_eq"] } else { ["a_ub", "b_ub"] };
            all_finite(a, row.a.as_slice()).and(all_finite(b, &[row.b]))?;
            if row.a.len() == n {
                Ok(row.levelled())
            } else {
                Err(mismatch(format!("a row of `{a}` has {}", row.a.len())))
            }
        };
        let rows = binding.map(levelled).collect::<Result<_>>()?;
        Ok(Self { rows, bounds: check_bounds(&self.bounds, n)?, ..self.clone() })
    }
}

fn infeasible() -> Error {
    Error::invalid("the programme is infeasible: no x meets all of its constraints").with_help(
        "write a·x ≥ b as −a·x ≤ −b; a linear programme also has x ≥ 0, unless `bounds` say otherwise",
    )
}

struct Unbounded;

fn unbounded() -> Error {
    Error::invalid("the programme is unbounded: its value falls without end")
        .with_help("it is minimised, so negate what is to be greatest; or add the constraint that is missing")
        .with_attachment(Unbounded)
}

fn unsolved(reason: &str) -> Error {
    Error::diverged(format!("the programme's solver did not converge: {reason}"))
        .with_help("choose units in which its numbers are of like size")
}
