//! The table of integrators, by name.

use std::fmt;

use super::Stepper;
use super::runge_kutta::{EULER, HEUN, MIDPOINT, RK4, RungeKutta};
use super::symplectic::{SymplecticEuler, VelocityVerlet};
use crate::error::{Error, Result};
use crate::text;

pub(crate) struct MethodInfo {
    pub name: &'static str,
    pub order: u32,
    pub symplectic: bool,
    /// The largest ω h at which an oscillation of frequency ω does not explode.
    pub stability: f64,
    pub(super) stepper: fn() -> Box<dyn Stepper>,
}

const fn explicit(
    name: &'static str,
    order: u32,
    stability: f64,
    stepper: fn() -> Box<dyn Stepper>,
) -> MethodInfo {
    MethodInfo { name, order, symplectic: false, stability, stepper }
}

const fn symplectic(name: &'static str, order: u32, stepper: fn() -> Box<dyn Stepper>) -> MethodInfo {
    MethodInfo { name, order, symplectic: true, stability: 2.0, stepper }
}

static RK4_INFO: MethodInfo = explicit("rk4", 4, 2.8, || RungeKutta::boxed(&RK4));

static METHODS: [&MethodInfo; 6] = [
    &explicit("euler", 1, 2.0, || RungeKutta::boxed(&EULER)),
    &explicit("midpoint", 2, 2.0, || RungeKutta::boxed(&MIDPOINT)),
    &explicit("heun", 2, 2.0, || RungeKutta::boxed(&HEUN)),
    &RK4_INFO,
    &symplectic("symplectic_euler", 1, || Box::new(SymplecticEuler)),
    &symplectic("velocity_verlet", 2, || Box::<VelocityVerlet>::default()),
];

/// A choice of integrator.
#[derive(Clone, Copy, Default)]
pub(crate) enum Method {
    #[default]
    Auto,
    Named(&'static MethodInfo),
}

impl Method {
    pub fn all() -> impl Iterator<Item = &'static MethodInfo> {
        METHODS.into_iter()
    }

    /// Ignores letter case, and takes `-` or a space for `_`.
    pub fn parse(given: &str) -> Result<Self> {
        let name = given.trim().to_lowercase().replace(['-', ' '], "_");
        let ambiguous = |help: &str| {
            Err(Error::invalid(format!("the integrator name `{given}` is ambiguous")).with_help(help))
        };
        match name.as_str() {
            "auto" => Ok(Self::Auto),
            "semi_implicit_euler" => ambiguous("games mean `symplectic_euler`; some courses mean `matsuno`"),
            "trapezoid" | "trapezoidal" => {
                ambiguous("the explicit rule is `heun`; the other is `implicit_trapezoid`")
            }
            _ => Self::all().find(|method| method.name == name).map(Self::Named).ok_or_else(|| {
                text::unknown("integrator", given, Self::all().map(|method| method.name).chain(["auto"]))
            }),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Named(method) => method.name,
        }
    }

    /// The method that takes the steps.
    pub fn resolve(self) -> &'static MethodInfo {
        match self {
            Self::Auto => &RK4_INFO,
            Self::Named(method) => method,
        }
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
