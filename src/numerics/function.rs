//! What solvers need of a user's function.

use super::{Features, Variable, central_jacobian};
use crate::error::{Error, Result};
use crate::kernel::{Bounds, Scalar, Series};
use crate::source::Location;

/// f(given, x), where `given` is what no derivative is taken by: a time, or nothing.
pub(crate) trait VectorFunction {
    fn evaluate(&mut self, given: &[f64], x: &[f64], out: &mut [f64]) -> Result<()>;

    /// Visits (row, column, ∂f/∂x), and leaves out structural zeros. False if there is no formula.
    fn exact_jacobian(
        &mut self,
        _given: &[f64],
        _x: &[f64],
        _visit: &mut dyn FnMut(usize, usize, f64),
    ) -> bool {
        false
    }

    /// Of a function that gives one number, by rows.
    fn exact_hessian(&mut self, _x: &[f64]) -> Option<Vec<f64>> {
        None
    }

    /// Copies its formula into the graph that is being recorded. The error is why it has none.
    fn copy_formula(&self, _given: &[Scalar], _x: &[Scalar]) -> Result<Vec<Scalar>> {
        Err(Error::invalid("it is written in Rust"))
    }

    /// Where the series of y′ = f may be kept for as long as f stays the same.
    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        None
    }

    /// A copy that stays as it is now, and can't fail.
    fn frozen(&self) -> Option<Box<dyn VectorFunction + Send>> {
        None
    }

    /// Those of its formula, if it has one. `variables` are what the given numbers and then those of x stand for.
    fn features(&mut self, _variables: &[Variable]) -> Option<Features> {
        None
    }

    /// Where a script defines it.
    fn location(&self) -> Option<Location> {
        None
    }

    /// Whether it is a formula, and so has exact derivatives and no noise but rounding.
    fn is_exact(&self) -> bool {
        false
    }

    /// Whether `exact_jacobian` works, as it may for a simulation too.
    fn has_exact_slopes(&self) -> bool {
        self.is_exact()
    }

    /// Reads again what it has captured, and says whether that may have changed.
    fn refresh(&mut self) -> bool {
        true
    }

    /// Those of its formula as the given numbers and x change, with the values of all its inputs.
    fn bounds(&mut self) -> Option<(&mut Bounds, &[f64])> {
        None
    }

    /// Exact where it can be, and else by differences.
    fn jacobian(
        &mut self,
        given: &[f64],
        x: &[f64],
        rows: usize,
        visit: &mut dyn FnMut(usize, usize, f64),
    ) -> Result<()> {
        if self.exact_jacobian(given, x, visit) {
            return Ok(());
        }
        central_jacobian(x, rows, |x, out| self.evaluate(given, x, out), visit)
    }
}
