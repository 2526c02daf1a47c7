//! rk4 with step doubling: one whole step against two halves.

use super::runge_kutta::RungeKutta;
use super::tableaux::RK4;
use crate::error::Result;
use crate::numerics::largest;
use crate::ode::Span;
use crate::ode::interpolant::Interpolant;
use crate::ode::step::{END, START, Step, Stepper, Verdict};
use crate::ode::vectors::{accumulate, combine, provide};

/// The halves are off by a fifteenth of their gap to the whole. Adding that gives order 5.
pub(in crate::ode) struct Doubling {
    rk4: RungeKutta,
    middle: Vec<f64>,
    error: Vec<f64>,
    /// Of the second half.
    slopes: Vec<Vec<f64>>,
}

impl Default for Doubling {
    fn default() -> Self {
        Self { rk4: RungeKutta::new(&RK4), middle: Vec::new(), error: Vec::new(), slopes: Vec::new() }
    }
}

impl Stepper for Doubling {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let Self { rk4, middle, error, slopes } = self;
        let (span, h, len) = (step.span, step.span.h / 2.0, step.y.len());
        middle.resize(len, 0.0);
        error.resize(len, 0.0);
        provide(slopes, 1, len);
        step.use_start_slope()?;
        rk4.advance(&mut step.f, span, step.y, &mut step.slopes.at, error)?;
        rk4.advance(&mut step.f, Span { end: span.at(0.5), h, ..span }, step.y, &mut step.slopes.at, middle)?;
        step.f.derivative(span.at(0.5), middle, &mut slopes[START])?;
        rk4.advance(&mut step.f, Span { start: span.at(0.5), h, ..span }, middle, slopes, step.next)?;
        error.iter_mut().zip(&*step.next).for_each(|(whole, halves)| *whole = (halves - *whole) / 15.0);
        accumulate(step.next, 1.0, error);
        accumulate(middle, 0.5, error);
        let by_halves = step.size_of(error);
        // Across a jump, whole and halves can agree on standing still. Simpson's rule is as exact, and sees that.
        step.find_slope(END)?;
        combine(error, Some(step.y), span.h / 6.0, &[(START, 1.0), (END, 1.0)], &step.slopes.at);
        accumulate(error, span.h * 2.0 / 3.0, &slopes[START]);
        accumulate(error, -1.0, step.next);
        Ok(step.judge(largest([by_halves, step.size_of(error) / 100.0]), 5))
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        step.find_slope(END)?;
        step.begin_hermite(out, &[0.0, 0.0, 1.0, 1.0, 0.5, 0.5]);
        out.push(1.0, &self.middle);
        out.push(step.span.h, &self.slopes[START]);
        out.finish();
        Ok(())
    }
}
