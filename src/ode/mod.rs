//! Integrators. Each is written once, against the [`System`] trait.

mod clock;
mod driver;
mod method;
mod runge_kutta;
mod symplectic;

pub(crate) use clock::{Clock, FrameClock, Span, is_same_time};
pub(crate) use driver::Driver;
pub(crate) use method::{Method, MethodInfo};

use crate::error::Result;

/// y′ = f(t, y), where y = [x, v, the rest] and x′ = v.
pub(crate) trait System {
    /// The length of x.
    fn positions(&self) -> usize;

    /// Writes the derivative of all that follows x: the accelerations, then the rates of the rest.
    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()>;

    /// Whether `acceleration` reads only t and x, so that its value outlives a change of v.
    fn ignores_velocity(&self) -> bool;

    /// Corrects the parts of y that are prescribed, not integrated.
    fn project(&mut self, t: f64, y: &mut [f64]) -> Result<()>;

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let n = self.positions();
        out[..n].copy_from_slice(&y[n..2 * n]);
        self.acceleration(t, y, &mut out[n..])
    }
}

/// One method, with its workspace.
trait Stepper: Send {
    /// Writes the state at the end of `span` to `next`.
    fn step(&mut self, system: &mut dyn System, span: Span, y: &[f64], next: &mut [f64]) -> Result<()>;

    /// What a step costs. Restarts and frames are left out, so that neither changes a saved state.
    fn evaluations(&self, system: &dyn System) -> u64;

    /// Drops what was carried over from the last step, since the system or the state has changed.
    fn restart(&mut self) {}
}

/// out = y + h k
fn advance(out: &mut [f64], y: &[f64], h: f64, k: &[f64]) {
    for ((out, y), k) in out.iter_mut().zip(y).zip(k) {
        *out = y + h * k;
    }
}

/// y += h k
fn accumulate(y: &mut [f64], h: f64, k: &[f64]) {
    for (y, k) in y.iter_mut().zip(k) {
        *y += h * k;
    }
}
