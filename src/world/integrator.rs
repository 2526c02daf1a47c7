//! The integrators, as a type.

use std::fmt;
use std::str::FromStr;

use super::host::Host;
use crate::error::{Error, Result};
use crate::model::Value;
use crate::ode::Method;

macro_rules! integrators {
    ($($variant:ident $name:literal,)*) => {
        /// A method that steps a [`World`](super::World). `docs/integrators.md` compares them.
        ///
        /// It is displayed as its name in scripts, and the name of a built-in method parses.
        ///
        /// ```
        /// use sprung::{Integrator, World};
        ///
        /// let mut world = World::new();
        /// world.set_integrator(Integrator::VelocityVerlet)?;
        /// assert_eq!(world.integrator().to_string(), "velocity_verlet");
        /// assert_eq!("taylor12".parse::<Integrator>()?, Integrator::TaylorOfOrder(12));
        /// # Ok::<(), sprung::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Integrator {
            $(#[doc = concat!("`\"", $name, "\"`")] $variant,)*
            /// The Taylor method of one order, such as `"taylor12"`.
            TaylorOfOrder(usize),
            /// The method of a Butcher tableau, with a fixed step.
            RungeKutta {
                /// The weights of each stage. A row may leave out its last zeros.
                a: Vec<Vec<f64>>,
                /// The weights of the step.
                b: Vec<f64>,
                /// The times of the stages, or else the sums of the rows of `a`.
                c: Option<Vec<f64>>,
            },
            /// One that [`World::add_integrator`](super::World::add_integrator) or a script's `stepper` has named.
            Custom(String),
        }

        impl Integrator {
            fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Custom(name.into()),
                }
            }
        }

        impl fmt::Display for Integrator {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant => f.pad($name),)*
                    Self::TaylorOfOrder(order) => f.pad(&format!("taylor{order}")),
                    Self::RungeKutta { .. } => f.pad("runge_kutta"),
                    Self::Custom(name) => f.pad(name),
                }
            }
        }

        #[cfg(test)]
        const NAMES: &[&str] = &[$($name),*];
    };
}

integrators! {
    Auto "auto",
    Euler "euler",
    Midpoint "midpoint",
    Heun "heun",
    Rk4 "rk4",
    SymplecticEuler "symplectic_euler",
    VelocityVerlet "velocity_verlet",
    Verlet "verlet",
    Leapfrog "leapfrog",
    Yoshida4 "yoshida4",
    ConstantAcceleration "constant_acceleration",
    Matsuno "matsuno",
    AdamsBashforth4 "adams_bashforth4",
    AdamsMoulton4 "adams_moulton4",
    BackwardEuler "backward_euler",
    LinearlyImplicitEuler "linearly_implicit_euler",
    ImplicitMidpoint "implicit_midpoint",
    ImplicitTrapezoid "implicit_trapezoid",
    Rk4Doubling "rk4_doubling",
    Dopri5 "dopri5",
    Dop853 "dop853",
    BulirschStoer "bulirsch_stoer",
    Taylor "taylor",
    Radau "radau",
    Bdf "bdf",
    Rapier "rapier",
}

impl Integrator {
    pub(super) fn of(method: &Method) -> Self {
        match method {
            Method::Taylor(order, _) => Self::TaylorOfOrder(*order),
            Method::Tableau(it) => {
                Self::RungeKutta { a: it.a.clone(), b: it.b.clone(), c: Some(it.c.clone()) }
            }
            _ => Self::named(method.name()),
        }
    }
}

impl FromStr for Integrator {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Method::parse(name, &Host::default().steppers).map(|method| Self::of(&method))
    }
}

/// As a script writes it.
impl From<Integrator> for Value {
    fn from(integrator: Integrator) -> Self {
        let Integrator::RungeKutta { a, b, c } = integrator else { return integrator.to_string().into() };
        let list = |numbers: Vec<f64>| Self::Array(numbers.into_iter().map(Self::Float).collect());
        let parts = [("a", Self::Array(a.into_iter().map(list).collect())), ("b", list(b))];
        let parts = parts.into_iter().chain(c.map(|c| ("c", list(c))));
        Self::Map(parts.map(|(key, part)| (key.into(), part)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_method_of_the_table_has_a_variant_of_its_name() {
        let table = ["auto"].into_iter().chain(Method::all().map(|method| method.name)).chain(["rapier"]);
        assert_eq!(NAMES, table.collect::<Vec<_>>());
        for name in NAMES {
            assert_eq!(format!("{:?}", Integrator::named(name)).to_lowercase(), name.replace('_', ""));
        }
    }
}
