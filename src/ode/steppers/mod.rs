//! The methods, a file for each family.

mod adams;
mod bdf;
mod doubling;
mod extrapolation;
mod implicit;
mod own;
mod radau;
mod rattle;
mod runge_kutta;
mod simplified_newton;
mod symplectic;
pub(super) mod tableaux;
mod taylor;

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
pub(super) use taylor::{HIGHEST_ORDER, Taylor};
