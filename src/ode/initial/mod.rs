//! Initial value problems: `solve_ode`.

mod check;
mod equations;
mod mass;
mod replay;
mod solution;
mod solve;

pub use solution::{Crossing, Solution};
pub(crate) use solve::solve;

use super::{Direction, Method, OwnSteppers};
use crate::error::Result;
use crate::numerics::{Monitor, VectorFunction};

struct RustFunction<F>(F);

impl<F: FnMut(f64, &[f64], &mut [f64])> VectorFunction for RustFunction<F> {
    fn evaluate(&mut self, time: &[f64], y: &[f64], out: &mut [f64]) -> Result<()> {
        self.0(time[0], y, out);
        Ok(())
    }
}

type Action<'a> = dyn FnMut(f64, &mut [f64]) -> Result<()> + 'a;

/// A moment that an [`Ode`] looks for: where a function of the time and the state crosses zero.
#[must_use]
pub struct Event<'a> {
    pub(crate) condition: Box<dyn VectorFunction + 'a>,
    pub(crate) direction: Direction,
    pub(crate) stops: bool,
    pub(crate) action: Option<Box<Action<'a>>>,
}

impl<'a> Event<'a> {
    /// Records each crossing of zero by `condition`.
    pub fn when(mut condition: impl FnMut(f64, &[f64]) -> f64 + 'a) -> Self {
        let condition = RustFunction(move |t, y: &[f64], out: &mut [f64]| out[0] = condition(t, y));
        Self { condition: Box::new(condition), direction: Direction::Either, stops: false, action: None }
    }

    /// Takes only the crossings in this direction.
    pub fn direction(self, direction: Direction) -> Self {
        Self { direction, ..self }
    }

    /// Ends the solution there.
    pub fn stop(self) -> Self {
        Self { stops: true, ..self }
    }

    /// Changes the state there.
    pub fn action(self, mut action: impl FnMut(f64, &mut [f64]) + 'a) -> Self {
        let action = move |t, y: &mut [f64]| {
            action(t, y);
            Ok(())
        };
        Self { action: Some(Box::new(action)), ..self }
    }
}

/// The equation y′ = f(t, y), with the options of a script's `solve_ode`. They are checked by [`Ode::solve`].
///
/// ```
/// use sprung::{Event, Ode};
///
/// let fall = Ode::new(|_t, y, slope| slope.copy_from_slice(&[y[1], -9.81]));
/// let landing = Event::when(|_t, y| y[0]).stop();
/// let solution = fall.event(landing).solve(&[1.0, 0.0], [0.0, 10.0])?;
/// assert!((solution.events()[0].time - (2.0 / 9.81f64).sqrt()).abs() < 1e-12);
/// # Ok::<(), sprung::Error>(())
/// ```
#[must_use]
pub struct Ode<'a> {
    pub(crate) function: Box<dyn VectorFunction + 'a>,
    pub(crate) events: Vec<Event<'a>>,
    pub(crate) options: Options,
    pub(crate) context: &'a dyn Monitor,
}

#[derive(Default)]
pub(crate) struct Options {
    pub method: Option<Result<Method>>,
    pub dt: Option<f64>,
    pub limits: super::Limits,
    pub times: Option<Vec<f64>>,
    pub stops: Vec<f64>,
    pub mass: Option<Vec<Vec<f64>>>,
}

impl<'a> Ode<'a> {
    /// `f` gets the time and the state, and writes the state's derivative.
    pub fn new(f: impl FnMut(f64, &[f64], &mut [f64]) + 'a) -> Self {
        Self::of(Box::new(RustFunction(f)), &())
    }

    pub(crate) fn of(function: Box<dyn VectorFunction + 'a>, context: &'a dyn Monitor) -> Self {
        Self { function, events: Vec::new(), options: Options::default(), context }
    }

    /// Chooses the integrator by name, in place of `"auto"`.
    pub fn method(mut self, name: &str) -> Self {
        self.options.method = Some(Method::parse(name, &OwnSteppers::default()));
        self
    }

    /// Sets a fixed method's step, or an adaptive one's first.
    pub fn dt(mut self, dt: f64) -> Self {
        self.options.dt = Some(dt);
        self
    }

    /// Sets an adaptive method's relative tolerance, in place of 1e-8.
    pub fn rtol(mut self, tolerance: f64) -> Self {
        self.options.limits.rtol = Some(tolerance);
        self
    }

    /// Sets its absolute tolerance, in place of one that follows the size of each component.
    pub fn atol(mut self, tolerance: f64) -> Self {
        self.options.limits.atol = Some(tolerance);
        self
    }

    /// Makes it an error that an adaptive step has to be shorter.
    pub fn min_step(mut self, length: f64) -> Self {
        self.options.limits.min_step = Some(length);
        self
    }

    /// Sets an adaptive method's longest step.
    pub fn max_step(mut self, length: f64) -> Self {
        self.options.limits.max_step = Some(length);
        self
    }

    /// Reports the state at these times, and not after each step.
    pub fn times(mut self, times: impl Into<Vec<f64>>) -> Self {
        self.options.times = Some(times.into());
        self
    }

    /// Declares the times at which f jumps.
    pub fn stops(mut self, times: impl Into<Vec<f64>>) -> Self {
        self.options.stops = times.into();
        self
    }

    /// Solves M y′ = f, with M given by its rows. A singular M makes a DAE, which must be of index 1.
    pub fn mass_matrix(mut self, rows: impl Into<Vec<Vec<f64>>>) -> Self {
        self.options.mass = Some(rows.into());
        self
    }

    /// Adds an event.
    pub fn event(mut self, event: Event<'a>) -> Self {
        self.events.push(event);
        self
    }

    /// Integrates from the state `start` at the first time of `span` to the second, which may be the
    /// earlier. An error on the way holds the [solution so far](Error::partial_solution).
    pub fn solve(mut self, start: &[f64], span: [f64; 2]) -> Result<Solution> {
        solve::solve(&mut *self.function, &mut self.events, self.options, self.context, start, span)
    }
}
