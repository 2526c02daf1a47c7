//! The methods, a file for each family.

mod adams;
mod bdf;
mod doubling;
mod extrapolation;
mod implicit;
mod multirate;
mod own;
mod radau;
mod rattle;
mod runge_kutta;
mod simplified_newton;
mod symplectic;
pub(crate) mod tableaux;
mod taylor;
mod tr_bdf2;

pub(super) use adams::Adams;
pub(super) use bdf::Bdf;
pub(super) use doubling::Doubling;
pub(super) use extrapolation::BulirschStoer;
pub(super) use implicit::{Implicit, Rule};
pub(super) use multirate::MultirateVerlet;
pub(crate) use multirate::stable_count;
pub(super) use own::Own;
pub(crate) use own::{OwnRule, OwnTableau, Slope};
pub(super) use radau::Radau;
pub(crate) use runge_kutta::Coefficients;
pub(super) use runge_kutta::RungeKutta;
pub(crate) use symplectic::YOSHIDA;
pub(super) use symplectic::{ConstantAcceleration, SymplecticEuler, Verlet, Yoshida};
pub(super) use taylor::{HIGHEST_ORDER, Taylor};
pub(super) use tr_bdf2::TrBdf2;
