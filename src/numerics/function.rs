//! What solvers need of a user's function.

use super::central_jacobian;
use crate::error::Result;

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

    /// Whether it is a formula, and so has exact derivatives and no noise but rounding.
    fn is_exact(&self) -> bool {
        false
    }

    /// Reads again what it has captured, and says whether that may have changed.
    fn refresh(&mut self) -> bool {
        true
    }

    /// Whether it may be flat up to a short pulse, which long steps would not see.
    fn may_hide_pulse(&self) -> bool {
        true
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
