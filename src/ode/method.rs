//! The table of integrators, by name.

use std::fmt;
use std::sync::Arc;

use super::step::Stepper;
use super::steppers::tableaux::{DOP853, DOPRI5, EULER, HEUN, MATSUNO, MIDPOINT, RK4};
use super::steppers::*;
use super::{Choice, External, OwnSteppers};
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Copy)]
pub(crate) struct MethodInfo {
    pub name: &'static str,
    /// The highest, where it varies.
    pub order: u32,
    pub implicit: bool,
    pub adaptive: bool,
    pub symplectic: bool,
    /// About the largest h λ at which a mode of rate λ does not explode, for warnings. No region of
    /// stability reaches more than 12% beyond it.
    pub stability: f64,
    /// It is a method for x″ = a.
    pub(super) second_order: bool,
    /// It takes a singular mass matrix.
    pub(super) solves_dae: bool,
    /// Under a steady acceleration a, a step moves by h v + `lead` h² a.
    pub lead: f64,
    pub(super) stepper: fn() -> Box<dyn Stepper>,
}

impl MethodInfo {
    /// The largest h λ at which a decay of rate λ is stable.
    pub fn stability_in_decay(&self) -> f64 {
        match self.name {
            "rk4" => 2.785,
            "adams_bashforth4" => 0.3,
            _ => self.stability,
        }
    }

    /// Whether an undamped oscillation grows, however short the step.
    pub fn amplifies_oscillations(&self) -> bool {
        ["euler", "midpoint", "heun", "constant_acceleration", "adams_moulton4"].contains(&self.name)
    }

    const fn new(name: &'static str, order: u32, stepper: fn() -> Box<dyn Stepper>) -> Self {
        let (implicit, adaptive, symplectic, second_order, solves_dae) = (false, false, false, false, false);
        Self {
            name,
            order,
            implicit,
            adaptive,
            symplectic,
            stability: f64::INFINITY,
            lead: if order == 1 { 1.0 } else { 0.5 },
            second_order,
            solves_dae,
            stepper,
        }
    }

    const fn explicit(self, stability: f64) -> Self {
        Self { stability, ..self }
    }

    const fn lead(self, lead: f64) -> Self {
        Self { lead, ..self }
    }

    const fn implicit(self) -> Self {
        Self { implicit: true, ..self }
    }

    const fn stiff(self) -> Self {
        Self { solves_dae: true, ..self.implicit() }
    }

    const fn adaptive(self) -> Self {
        Self { adaptive: true, ..self }
    }

    const fn symplectic(self) -> Self {
        Self { symplectic: true, ..self }
    }

    const fn second_order(self, stability: f64) -> Self {
        Self { second_order: true, stability, ..self }
    }
}

use MethodInfo as Info;

pub(super) const EXPLICIT_CHOICE: Info =
    Info::new("dop853", 8, || Box::new(RungeKutta::new(&DOP853))).adaptive();
const LEAN_CHOICE: Info = Info::new("dopri5", 5, || Box::new(RungeKutta::new(&DOPRI5))).adaptive();
pub(super) const STIFF_CHOICE: Info = Info::new("radau", 5, || Box::<Radau>::default()).stiff().adaptive();
const BACKWARD_EULER: Info =
    Info::new("backward_euler", 1, || Box::new(Implicit::new(Rule::BackwardEuler))).stiff();

const LINEARLY_IMPLICIT: Info =
    Info::new("linearly_implicit_euler", 1, || Box::new(Implicit::new(Rule::LinearlyImplicitEuler))).stiff();

const FEW_NEWTON_STEPS: Info =
    Info::new(LINEARLY_IMPLICIT.name, 1, || Box::new(Implicit::new(Rule::FewNewtonSteps))).stiff();

/// These two are not in the table, since they need a world's masses and springs.
const MULTIRATE_VERLET: Info =
    Info::new("multirate_verlet", 2, || Box::<MultirateVerlet>::default()).second_order(f64::INFINITY);
const TR_BDF2: Info = Info::new("tr_bdf2", 2, || Box::new(TrBdf2::new())).implicit();
const TAYLOR: Info = Info::new("taylor", 20, || Box::new(Taylor::new(None))).adaptive();

static METHODS: [Info; 24] = [
    Info::new("euler", 1, || Box::new(RungeKutta::new(&EULER))).explicit(2.0).lead(0.0),
    Info::new("midpoint", 2, || Box::new(RungeKutta::new(&MIDPOINT))).explicit(2.0),
    Info::new("heun", 2, || Box::new(RungeKutta::new(&HEUN))).explicit(2.0),
    Info::new("rk4", 4, || Box::new(RungeKutta::new(&RK4))).explicit(2.8),
    Info::new("symplectic_euler", 1, || Box::new(SymplecticEuler)).second_order(2.0).symplectic(),
    Info::new("velocity_verlet", 2, || Box::new(Verlet::Velocity)).second_order(2.0).symplectic(),
    Info::new("verlet", 2, || Box::new(Verlet::Positions)).second_order(2.0).symplectic(),
    Info::new("leapfrog", 2, || Box::new(Verlet::Leapfrog)).second_order(2.0).symplectic(),
    Info::new("yoshida4", 4, || Box::<Yoshida>::default()).second_order(1.5).symplectic(),
    Info::new("constant_acceleration", 1, || Box::new(ConstantAcceleration)).second_order(2.0).lead(0.5),
    Info::new("matsuno", 1, || Box::new(RungeKutta::new(&MATSUNO))).explicit(1.0),
    Info::new("adams_bashforth4", 4, || Box::new(Adams::new(false))).explicit(0.39),
    Info::new("adams_moulton4", 4, || Box::new(Adams::new(true))).explicit(1.15),
    BACKWARD_EULER,
    LINEARLY_IMPLICIT,
    Info::new("implicit_midpoint", 2, || Box::new(Implicit::new(Rule::Midpoint))).implicit().symplectic(),
    Info::new("implicit_trapezoid", 2, || Box::new(Implicit::new(Rule::Trapezoid))).implicit(),
    Info::new("rk4_doubling", 5, || Box::<Doubling>::default()).adaptive(),
    LEAN_CHOICE,
    EXPLICIT_CHOICE,
    Info::new("bulirsch_stoer", 16, || Box::<BulirschStoer>::default()).adaptive(),
    TAYLOR,
    STIFF_CHOICE,
    Info::new("bdf", 5, || Box::<Bdf>::default()).stiff().adaptive(),
];

/// A choice of integrator.
#[derive(Clone, Default)]
pub(crate) enum Method {
    /// dop853, and radau while the problem is stiff.
    #[default]
    Auto,
    /// For statics: backward Euler, solved less closely, and in parts where a step does not converge.
    LenientEuler,
    /// See [`External`].
    External(&'static str),
    Named(&'static MethodInfo),
    /// Of one order, with its name.
    Taylor(usize, Arc<str>),
    Tableau(Arc<OwnTableau>),
    Own(Arc<Own>),
}

pub(super) fn normalised(name: &str) -> String {
    name.trim().to_lowercase().replace(['-', ' '], "_")
}

/// What other programs and courses call them.
const OTHER_NAMES: [(&[&str], &str); 6] = [
    (&["rk45", "ode45", "rkf45", "rk23", "ode23", "dormand_prince"], "dopri5"),
    (&["lsoda"], "auto"),
    (&["ode15s", "gear"], "bdf"),
    (&["implicit_euler"], "backward_euler"),
    (&["forward_euler", "explicit_euler"], "euler"),
    (&["crank_nicolson"], "implicit_trapezoid"),
];

pub(super) fn unknown(name: &str, own: &[Arc<Own>], external: Option<External>) -> Error {
    if let Some((_, ours)) = OTHER_NAMES.iter().find(|(names, _)| names.contains(&&*normalised(name))) {
        return Error::invalid(format!("unknown integrator `{name}`"))
            .with_help(format!("did you mean `{ours}`?"));
    }
    let own = own.iter().filter(|own| own.rule().is_some()).map(|own| own.name.as_str());
    let built_in = Method::all().map(|method| method.name).chain(["auto"]).chain(external.map(|it| it.name));
    text::unknown("integrator", name, built_in.chain(own))
}

impl Method {
    /// What `auto` takes where memory matters.
    pub const LEAN: Self = Self::Named(&LEAN_CHOICE);
    pub const MULTIRATE_VERLET: Self = Self::Named(&MULTIRATE_VERLET);
    pub const TR_BDF2: Self = Self::Named(&TR_BDF2);
    pub const LINEARLY_IMPLICIT: Self = Self::Named(&LINEARLY_IMPLICIT);
    /// What stands in for that where it must find which contacts close.
    pub const FEW_NEWTON_STEPS: Self = Self::Named(&FEW_NEWTON_STEPS);

    pub fn all() -> impl Iterator<Item = &'static MethodInfo> {
        METHODS.iter()
    }

    /// `None` if no built-in method has this name.
    pub(super) fn built_in(given: &str, external: Option<External>) -> Option<Result<Self>> {
        let ambiguous = |help| {
            Some(Err(Error::invalid(format!("the integrator name `{given}` is ambiguous")).with_help(help)))
        };
        match normalised(given).as_str() {
            "auto" => Some(Ok(Self::Auto)),
            name if let Some(External { name, is_built }) = external.filter(|it| it.name == name) => {
                let lacking = Error::invalid(format!("this build of sprung lacks the method {name:?}"))
                    .with_help(format!("build it with the feature `{name}`"));
                Some(if is_built { Ok(Self::External(name)) } else { Err(lacking) })
            }
            "semi_implicit_euler" => ambiguous("games mean `symplectic_euler`; some courses mean `matsuno`"),
            "trapezoid" | "trapezoidal" => {
                ambiguous("the explicit rule is `heun`; the other is `implicit_trapezoid`")
            }
            name if let Some(Ok(order)) =
                name.strip_prefix("taylor").map(|rest| rest.trim_start_matches('_').parse()) =>
            {
                Some(match order {
                    2..=HIGHEST_ORDER => Ok(Self::Taylor(order, format!("taylor{order}").into())),
                    _ => Err(Error::invalid(format!(
                        "the order of `{given}` must be from 2 to {HIGHEST_ORDER}"
                    ))
                    .with_help("\"taylor\" chooses its order from `rtol`")),
                })
            }
            name => Self::all().find(|method| method.name == name).map(|method| Ok(Self::Named(method))),
        }
    }

    /// Ignores letter case, and takes `-` or a space for `_`.
    pub fn parse(given: &str, own: &OwnSteppers) -> Result<Self> {
        let (external, own) = (own.external, own.all());
        match own.iter().find(|own| own.name == normalised(given)) {
            Some(found) => Ok(Self::Own(found.clone())),
            None => Self::built_in(given, external).unwrap_or_else(|| Err(unknown(given, &own, external))),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Auto => "auto",
            Self::External(name) => name,
            Self::LenientEuler => BACKWARD_EULER.name,
            Self::Named(method) => method.name,
            Self::Taylor(_, name) => name,
            Self::Tableau(_) => "runge_kutta",
            Self::Own(own) => &own.name,
        }
    }

    /// The name of the method that takes the steps.
    pub fn name_in_use(&self, memory: &super::Memory) -> &str {
        match self {
            Self::Auto if memory.stiff_since().is_some() => STIFF_CHOICE.name,
            Self::Auto => EXPLICIT_CHOICE.name,
            other => other.name(),
        }
    }

    /// `None` unless it is one of the table.
    pub fn info(&self) -> Option<&'static MethodInfo> {
        match self {
            Self::Named(method) => Some(method),
            Self::LenientEuler => Some(&BACKWARD_EULER),
            Self::Taylor(..) => Some(&TAYLOR),
            _ => None,
        }
    }

    pub fn choice(&self) -> Option<Choice> {
        match self {
            Self::Named(method) if method.name == MULTIRATE_VERLET.name => Some(Choice::MultirateVerlet),
            Self::Named(method) if method.name == TR_BDF2.name => Some(Choice::TrBdf2),
            _ => None,
        }
    }

    pub fn is_adaptive(&self) -> bool {
        matches!(self, Self::Auto) || self.info().is_some_and(|method| method.adaptive)
    }

    pub fn is_taylor(&self) -> bool {
        self.info().is_some_and(|method| method.name == TAYLOR.name)
    }

    pub fn is_second_order(&self) -> bool {
        match self {
            Self::Own(own) => own.rule().is_some_and(|rule| rule.is_second_order()),
            other => other.info().is_some_and(|method| method.second_order),
        }
    }

    pub(super) fn stepper(&self, is_stiff: bool) -> Box<dyn Stepper> {
        match self {
            Self::Auto => (if is_stiff { STIFF_CHOICE } else { EXPLICIT_CHOICE }.stepper)(),
            Self::LenientEuler => Box::new(Implicit::new(Rule::LenientEuler)),
            Self::External(_) => unreachable!("worlds adopt its steps, and equations refuse it"),
            Self::Named(method) => (method.stepper)(),
            Self::Taylor(order, _) => Box::new(Taylor::new(Some(*order))),
            Self::Tableau(tableau) => tableau.stepper(),
            Self::Own(own) => Box::new(own.clone()),
        }
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tableau(a), Self::Tableau(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self.name() == other.name(),
        }
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
