//! A user's function as a search sees it: it may fail at a trial, and it may be noisy.

use super::Space;
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix};
use crate::numerics::{Monitor, VectorFunction, is_finite};
use crate::text;
use crate::thresholds::MAX_UNKNOWNS_FOR_FULL_POLL;

/// A function, and how many numbers it gives.
pub(crate) struct Given<'a> {
    pub function: Box<dyn VectorFunction + 'a>,
    pub rows: usize,
}

struct RustFunction<F>(F);

impl<F: FnMut(&[f64]) -> Result<Vec<f64>>> VectorFunction for RustFunction<F> {
    fn evaluate(&mut self, _: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        let values = self.0(x)?;
        if values.len() != out.len() {
            let (now, first) = (text::count(values.len(), "number"), out.len());
            return Err(Error::invalid(format!("the closure gives {now}, and at the start it gave {first}")));
        }
        out.copy_from_slice(&values);
        Ok(())
    }
}

impl<'a> Given<'a> {
    pub(super) fn number(mut f: impl FnMut(&[f64]) -> Result<f64> + 'a) -> Self {
        Self { function: Box::new(RustFunction(move |x: &[f64]| Ok(vec![f(x)?]))), rows: 1 }
    }

    pub(super) fn numbers(mut f: impl FnMut(&[f64]) -> Result<Vec<f64>> + 'a, start: &[f64]) -> Result<Self> {
        Ok(Self { rows: f(start)?.len(), function: Box::new(RustFunction(f)) })
    }
}

/// Steps for differences, as shares of an unknown's size. The first suits rounding, and the others noise.
const STEPS: [f64; 3] = [6e-6, 3e-4, 1e-2];

pub(super) struct Sampled<'a> {
    given: Given<'a>,
    unknowns: usize,
    context: &'a dyn Monitor,
    /// Why the latest trial that failed did so.
    pub failure: Option<Error>,
    /// An index into `STEPS`.
    pub coarseness: usize,
}

impl<'a> Sampled<'a> {
    pub fn new(given: Given<'a>, unknowns: usize, context: &'a dyn Monitor) -> Result<Self> {
        const MAX_ENTRIES: usize = 25_000_000;
        if !(1..=MAX_ENTRIES).contains(&given.rows.saturating_mul(unknowns)) {
            let message =
                format!("a search takes 1 to {MAX_ENTRIES} derivatives, not {} x {unknowns}", given.rows);
            return Err(Error::invalid(message));
        }
        Ok(Self { given, unknowns, context, failure: None, coarseness: 0 })
    }

    /// Another function of the same search.
    pub fn beside(&self, given: Given<'a>, unknowns: usize) -> Result<Self> {
        Self::new(given, unknowns, self.context)
    }

    pub fn is_exact(&self) -> bool {
        self.given.function.is_exact()
    }

    /// Whether it is a simulation of many unknowns whose derivatives are exact, and far cheaper than a call for each.
    pub fn is_costly(&self) -> bool {
        self.unknowns > MAX_UNKNOWNS_FOR_FULL_POLL
            && !self.is_exact()
            && self.given.function.has_exact_slopes()
    }

    pub fn at(&mut self, x: &[f64]) -> Result<Column> {
        self.context.check_interrupt()?;
        let mut values = Column::zeros(self.given.rows);
        let outcome = self.given.function.evaluate(&[], x, values.as_mut_slice());
        outcome.map(|()| values).map_err(|error| error.in_context(|| format!("at x = {}", text::list(x))))
    }

    /// Where it must be finite.
    pub fn at_start(&mut self, x: &Column) -> Result<Column> {
        let values = self.at(x.as_slice())?;
        match values.iter().find(|value| !value.is_finite()) {
            Some(&value) => Err(no_value(value, x.as_slice()).with_help("start where it has a finite value")),
            None => Ok(values),
        }
    }

    /// Of one number, where it may be infinite but not NaN.
    pub fn number(&mut self, x: f64) -> Result<f64> {
        let value = self.at(&[x])?[0];
        if value.is_nan() {
            Err(no_value(value, &[x]).with_help("keep the bracket where it has a value"))
        } else {
            Ok(value)
        }
    }

    /// NaN where it fails.
    pub fn trial(&mut self, x: &[f64]) -> Result<Column> {
        let outcome = if is_finite(x) { self.at(x) } else { Err(no_value(f64::NAN, x)) };
        outcome.or_else(|error| {
            self.failure = Some(error.unless_fatal()?);
            Ok(Column::repeat(self.given.rows, f64::NAN))
        })
    }

    /// Takes longer steps for differences, if it uses any and there are longer ones.
    pub fn coarsen(&mut self) -> bool {
        let can = !self.is_exact() && !self.is_costly() && self.coarseness + 1 < STEPS.len();
        self.coarseness += usize::from(can);
        can
    }

    /// `here` is its value at x.
    pub fn jacobian(&mut self, x: &Column, here: &Column, space: &Space) -> Result<Matrix> {
        let mut jacobian = Matrix::zeros(here.len(), x.len());
        let visit = &mut |row: usize, column: usize, slope| jacobian[(row, column)] = slope;
        // Long steps see the trend of a function that is smooth only in small pieces.
        if self.coarseness == 0
            && self.given.function.exact_jacobian(&[], x.as_slice(), visit)
            && is_finite(jacobian.as_slice())
        {
            return Ok(jacobian);
        }
        self.differences(x, here, space)
    }

    pub fn exact_hessian(&mut self, x: &Column) -> Option<Matrix> {
        let entries = self.given.function.exact_hessian(x.as_slice()).filter(|entries| is_finite(entries))?;
        Some(Matrix::from_vec(x.len(), x.len(), entries))
    }

    /// Of second order: central, or one-sided at a bound or where the function ends. 0 if it has no neighbours.
    pub fn differences(&mut self, x: &Column, here: &Column, space: &Space) -> Result<Matrix> {
        let (mut jacobian, mut moved) = (Matrix::zeros(here.len(), x.len()), x.clone());
        for (index, &[low, high]) in space.bounds.iter().enumerate() {
            let h = (STEPS[self.coarseness] * space.size(index, x[index])).min((high - low) / 4.0);
            for steps in [[-1.0, 1.0], [1.0, 2.0], [-1.0, -2.0]] {
                let places = steps.map(|steps| x[index] + steps * h);
                if !places.iter().all(|place| (low..=high).contains(place) && *place != x[index]) {
                    continue;
                }
                let mut chord = |place: f64| {
                    moved[index] = place;
                    self.trial(moved.as_slice()).map(|values| (values - here) / (place - x[index]))
                };
                // The chords' slopes, carried on to a chord of no length.
                let slope =
                    (chord(places[0])? * steps[1] - chord(places[1])? * steps[0]) / (steps[1] - steps[0]);
                if is_finite(slope.as_slice()) {
                    jacobian.set_column(index, &slope);
                    break;
                }
            }
            moved[index] = x[index];
        }
        Ok(jacobian)
    }
}

fn no_value(value: f64, x: &[f64]) -> Error {
    let what = if value.is_nan() { "NaN" } else { "an infinite value" };
    Error::diverged(format!("the closure gives {what} at x = {}", text::list(x)))
}
