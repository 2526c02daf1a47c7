//! The integrators' steps on tracked numbers.

use std::sync::Arc;

use super::leg::projected;
use super::{State, System, implicit};
use crate::error::Result;
use crate::kernel::tracking::Vector;
use crate::kernel::{Branches, Scalar};
use crate::numerics::largest;
use crate::ode::{Coefficients, Division, Driver, Limits, Method, OwnTableau, YOSHIDA, tableaux};

/// How a step is taken again.
#[derive(Clone)]
pub(crate) enum Scheme {
    /// The step that the engine took, so the derivative is that of the numbers which it gave.
    RungeKutta(&'static Coefficients<'static>),
    Tableau(Arc<OwnTableau>),
    Implicit(&'static implicit::Tableau),
    LinearlyImplicitEuler,
    SymplecticEuler,
    ConstantAcceleration,
    Verlet,
    Yoshida,
    /// The sub-steps that the engine took.
    Divided(Division),
    /// It takes no time, and keeps to the engine's values by itself.
    Jump(Arc<dyn Fn(State) -> Result<Vec<Scalar>> + Send + Sync>),
    /// Steps of its own, which follow the motion and its derivatives within a tolerance.
    Accurate {
        is_stiff: bool,
        limits: Limits,
    },
    /// The same in place of a fixed method that has no rule, which must come as close.
    StandIn {
        is_stiff: bool,
        name: Arc<str>,
    },
}

impl Scheme {
    /// `is_stiff` says whether `auto` has found the motion to be.
    pub fn of(driver: &Driver, is_stiff: bool, limits: Limits) -> Self {
        driver.division().map_or_else(|| Self::of_method(driver.method(), is_stiff, limits), Self::Divided)
    }

    pub fn of_method(method: &Method, is_stiff: bool, limits: Limits) -> Self {
        let is_stiff = is_stiff || method.info().is_some_and(|it| it.implicit);
        match (method, method.info().map_or("", |it| it.name)) {
            _ if method.is_adaptive() => Self::Accurate { is_stiff, limits },
            (Method::Tableau(tableau), _) if tableau.is_explicit() => Self::Tableau(tableau.clone()),
            (_, "euler") => Self::RungeKutta(&tableaux::EULER),
            (_, "midpoint") => Self::RungeKutta(&tableaux::MIDPOINT),
            (_, "heun") => Self::RungeKutta(&tableaux::HEUN),
            (_, "matsuno") => Self::RungeKutta(&tableaux::MATSUNO),
            (_, "rk4") => Self::RungeKutta(&tableaux::RK4),
            (_, "symplectic_euler") => Self::SymplecticEuler,
            (_, "constant_acceleration") => Self::ConstantAcceleration,
            (_, "velocity_verlet" | "verlet" | "leapfrog") => Self::Verlet,
            (_, "yoshida4") => Self::Yoshida,
            (_, "linearly_implicit_euler") => Self::LinearlyImplicitEuler,
            (_, "backward_euler") => Self::Implicit(&implicit::BACKWARD_EULER),
            (_, "implicit_midpoint") => Self::Implicit(&implicit::MIDPOINT),
            (_, "implicit_trapezoid") => Self::Implicit(&implicit::TRAPEZOID),
            _ => Self::StandIn { is_stiff, name: method.name().into() },
        }
    }

    pub fn is_stiff(&self) -> bool {
        matches!(self, Self::Accurate { is_stiff: true, .. } | Self::StandIn { is_stiff: true, .. })
    }

    /// Whether it takes the engine's own step.
    pub fn is_discrete(&self) -> bool {
        !matches!(self, Self::Accurate { .. } | Self::StandIn { .. })
    }

    /// The state after a time `h`, before it is projected; and for a scheme with steps of its own, one or two estimates of its error.
    pub(super) fn step(&self, f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<(Vector, Vec<Vector>)> {
        let next = match self {
            Self::RungeKutta(it) => runge_kutta(f, (it.a, it.b, it.c), t, h, y)?.0,
            Self::Tableau(it) => runge_kutta(f, (&it.a, &it.b, &it.c), t, h, y)?.0,
            Self::Implicit(tableau) => tableau.step(f, t, h, y)?,
            Self::LinearlyImplicitEuler => implicit::linearly_implicit_euler(f, t, h, y)?,
            Self::SymplecticEuler => f
                .system
                .rattle(t, h, y, false)
                .unwrap_or_else(|| Ok(f.drift(&f.kick(y, h, &f.at(t, y)?), h)))?,
            Self::ConstantAcceleration => {
                let (slope, n) = (f.at(t, y)?, f.system.positions());
                y.plus(h, &[(1.0, &slope)]).plus_within(0..n, n, h * h / 2.0, &[(1.0, &slope)])
            }
            Self::Verlet => f.system.rattle(t, h, y, true).unwrap_or_else(|| verlet(f, t, h, y))?,
            Self::Yoshida => yoshida(f, t, h, y)?,
            Self::Divided(division) => substeps(f, *division, (t, h), y, usize::MAX)?,
            Self::Jump(jump) => Vector::of(&jump(State { t, y: y.scalars() })?),
            _ if self.is_stiff() => return doubled_radau(f, t, h, y),
            Self::Accurate { .. } | Self::StandIn { .. } => return dop853(f, t, h, y),
        };
        Ok((next, Vec::new()))
    }
}

/// A system whose branches are held as given.
pub(super) struct Rates<'a> {
    pub system: &'a dyn System,
    pub held: &'a [f64],
}

impl Rates<'_> {
    pub fn at(&self, t: Scalar, y: &Vector) -> Result<Vector> {
        self.system.derivative(t, y, &mut Branches::holding(self.held))
    }

    /// All but the positions follow this slope.
    fn kick(&self, y: &Vector, h: Scalar, slope: &Vector) -> Vector {
        let n = self.system.positions();
        y.plus_within(n..y.len(), n, h, &[(1.0, slope)])
    }

    fn drift(&self, y: &Vector, h: Scalar) -> Vector {
        let n = self.system.positions();
        y.plus_within(0..n, n, h, &[(1.0, y)])
    }
}

fn weighed<'a>(weights: &[f64], slopes: &'a [Vector]) -> smallvec::SmallVec<[(f64, &'a Vector); 12]> {
    weights.iter().copied().zip(slopes).collect()
}

/// With its slopes.
fn runge_kutta(
    f: &Rates,
    (a, b, c): (&[impl AsRef<[f64]>], &[f64], &[f64]),
    t: Scalar,
    h: Scalar,
    y: &Vector,
) -> Result<(Vector, Vec<Vector>)> {
    let mut slopes = vec![f.at(t, y)?];
    for stage in 1..b.len() {
        let within = y.plus(h, &weighed(a[stage].as_ref(), &slopes));
        slopes.push(f.at(t + c[stage] * h, &within)?);
    }
    let next = y.plus(h, &weighed(b, &slopes));
    Ok((next, slopes))
}

pub(super) fn dop853(f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<(Vector, Vec<Vector>)> {
    let Coefficients { a, b, c, errors, .. } = tableaux::DOP853;
    let ((next, slopes), zero) = (runge_kutta(f, (a, b, c), t, h, y)?, Vector::known(vec![0.0; y.len()]));
    Ok((next, errors.iter().map(|weights| zero.plus(h, &weighed(weights, &slopes))).collect()))
}

/// Two half steps of order 5 are 31 times closer to the truth than to one whole step.
fn doubled_radau(f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<(Vector, Vec<Vector>)> {
    let step = |t, h, y: &Vector| implicit::RADAU.step(f, t, h, y);
    let (whole, next) = (step(t, h, y)?, step(t + h / 2.0, h / 2.0, &step(t, h / 2.0, y)?)?);
    let error = Vector::known(vec![0.0; y.len()]).plus((1.0 / 31.0).into(), &[(1.0, &next), (-1.0, &whole)]);
    Ok((next, vec![error]))
}

fn verlet(f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<Vector> {
    let before = f.at(t, y)?;
    let moved = f.drift(&f.kick(y, h / 2.0, &before), h);
    Ok(f.kick(&moved, h / 2.0, &f.at(t + h, &f.kick(&moved, h / 2.0, &before))?))
}

/// The state after the first `count` of them, or after all.
pub(super) fn substeps(
    f: &Rates,
    division: Division,
    (t, h): (Scalar, Scalar),
    y: &Vector,
    count: usize,
) -> Result<Vector> {
    let (mut y, mut reached) = (y.clone(), 0.0);
    for end in division.ends().take(count) {
        let (start, length) = (t + reached * h, (end - std::mem::replace(&mut reached, end)) * h);
        let scheme = if division.is_implicit { Scheme::Implicit(&implicit::TR_BDF2) } else { Scheme::Verlet };
        y = projected(f.system, start + length, scheme.step(f, start, length, &y)?.0)?;
    }
    Ok(y)
}

/// The dense output of a sub-step of Verlet's after a time `s`, and its slope.
pub(super) fn within_verlet(
    f: &Rates,
    (t, h): (Scalar, Scalar),
    y: &Vector,
    s: Scalar,
) -> Result<[Vector; 2]> {
    let first = f.at(t, y)?;
    let last = f.at(t + h, &f.kick(&f.drift(&f.kick(y, h / 2.0, &first), h), h / 2.0, &first))?;
    let (moved, share, n) = (f.drift(&f.kick(y, s / 2.0, &first), s), s / h, f.system.positions());
    let state = f.kick(&f.kick(&moved, (1.0 - share) * s / 2.0, &first), share * s / 2.0, &last);
    let slope = f.drift(&first, s).plus_within(n..y.len(), n, share, &[(1.0, &last), (-1.0, &first)]);
    Ok([state, slope])
}

/// A kick takes the forces at the mean of the velocities before and after it. Their derivatives settle a round after they do.
fn yoshida(f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<Vector> {
    const W: f64 = YOSHIDA;
    let (mut y, mut reached) = (y.clone(), 0.0);
    if f.system.needs_projection() {
        for end in [W, 1.0 - W, 1.0] {
            let start = std::mem::replace(&mut reached, end);
            let Some(next) = f.system.rattle(t + start * h, (end - start) * h, &y, true) else { break };
            y = projected(f.system, t + end * h, next?)?;
            if end == 1.0 {
                return Ok(y);
            }
        }
        reached = 0.0;
    }
    for (place, weight) in [(W / 2.0, W), (0.5, 1.0 - 2.0 * W), (1.0 - W / 2.0, W)] {
        y = f.drift(&y, (place - std::mem::replace(&mut reached, place)) * h);
        let (n, mut slope, mut settled) = (f.system.positions(), f.at(t + place * h, &y)?, 0);
        for _ in 0..100 {
            let next = f.at(t + place * h, &f.kick(&y, weight * h / 2.0, &slope))?;
            let change = largest(next.values.iter().zip(&*slope.values).skip(n).map(|(new, old)| new - old));
            settled += usize::from(change <= 1e-13 * largest(next.values[n..].iter().copied()));
            slope = next;
            if settled == 3 {
                break;
            }
        }
        y = f.kick(&y, weight * h, &slope);
    }
    Ok(f.drift(&y, (1.0 - reached) * h))
}
