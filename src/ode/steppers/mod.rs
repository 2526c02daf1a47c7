//! The methods, a file for each family.

mod adams;
mod bdf;
mod doubling;
mod extrapolation;
mod implicit;
mod own;
mod radau;
mod runge_kutta;
mod symplectic;
pub(super) mod tableaux;

pub(super) use adams::Adams;
pub(super) use bdf::Bdf;
pub(super) use doubling::Doubling;
pub(super) use extrapolation::BulirschStoer;
pub(super) use implicit::{Implicit, Rule};
pub(super) use own::Own;
pub(crate) use own::{OwnRule, OwnTableau, Slope};
pub(super) use radau::Radau;
pub(super) use runge_kutta::RungeKutta;
pub(super) use symplectic::{ConstantAcceleration, SymplecticEuler, Verlet, Yoshida};

/// Whether the corrections of an adaptive implicit step, each in tolerances, close in fast enough.
struct Convergence {
    last: Option<f64>,
    /// The last correction over the one before.
    rate: f64,
    turns_left: i32,
}

impl Convergence {
    fn within(turns: i32) -> Self {
        Self { last: None, rate: 0.0, turns_left: turns }
    }

    /// `None` while it is too early to say.
    fn after(&mut self, correction: f64, relative_tolerance: f64) -> Option<bool> {
        // Far below the step's own error, but above rounding.
        let goal = (10.0 * f64::EPSILON / relative_tolerance).max(relative_tolerance.sqrt()).min(0.03);
        self.turns_left -= 1;
        let last = self.last.replace(correction);
        if correction == 0.0 || !correction.is_finite() {
            return Some(correction == 0.0);
        }
        self.rate = correction / last?;
        let remaining = self.rate / (1.0 - self.rate) * correction;
        if self.rate >= 1.0 {
            // Corrections that are only rounding don't shrink.
            Some(correction < 0.03)
        } else if remaining <= goal {
            Some(true)
        } else {
            (remaining * self.rate.powi(self.turns_left) > goal).then_some(remaining <= 0.01)
        }
    }
}
