//! Takes steps with any method, and gives the state at any time inside the last one.

use super::method::MethodInfo;
use super::{Span, Stepper, System};
use crate::error::Result;

pub(crate) struct Driver {
    method: &'static MethodInfo,
    stepper: Box<dyn Stepper>,
    span: Span,
    /// The state at the end of the step, until it is accepted.
    next: Vec<f64>,
    /// y′ at both ends of the step; empty until a frame asks.
    slopes: [Vec<f64>; 2],
}

impl Driver {
    pub fn new(method: &'static MethodInfo) -> Self {
        Self {
            method,
            stepper: (method.stepper)(),
            span: Span::default(),
            next: Vec::new(),
            slopes: Default::default(),
        }
    }

    pub fn uses(&self, method: &MethodInfo) -> bool {
        self.method.name == method.name
    }

    /// Call this when the system or the state was changed from outside.
    pub fn restart(&mut self) {
        self.stepper.restart();
    }

    /// Computes a step from `y`, which stays as it is until [`Self::accept`].
    /// Returns the first component of the result that is not finite.
    pub fn attempt(&mut self, system: &mut dyn System, span: Span, y: &[f64]) -> Result<Option<usize>> {
        self.span = span;
        self.slopes.iter_mut().for_each(Vec::clear);
        self.next.resize(y.len(), 0.0);
        self.stepper.step(system, span, y, &mut self.next)?;
        if is_finite(&self.next) {
            system.project(span.end, &mut self.next)?;
            return Ok(None);
        }
        Ok(self.next.iter().rposition(|x| !x.is_finite()))
    }

    pub fn evaluations(&self, system: &dyn System) -> u64 {
        self.stepper.evaluations(system)
    }

    pub fn accept(&mut self, y: &mut Vec<f64>) {
        std::mem::swap(y, &mut self.next);
    }

    /// The state at `time` within the attempted step from `y`, by cubic Hermite interpolation.
    /// Its error is O(h⁴), which suits methods up to order 4.
    pub fn interpolate(
        &mut self,
        system: &mut dyn System,
        y: &[f64],
        time: f64,
        out: &mut [f64],
    ) -> Result<()> {
        let Span { start, end, h } = self.span;
        if self.slopes[1].is_empty() {
            for (slope, (t, y)) in self.slopes.iter_mut().zip([(start, y), (end, &self.next[..])]) {
                slope.resize(y.len(), 0.0);
                // A method need not have looked at its step's end, so a failure there is the next step's.
                if system.derivative(t, y, slope).is_err() {
                    slope.fill(f64::NAN);
                }
            }
        }
        let s = (time - start) / h;
        for (i, out) in out.iter_mut().enumerate() {
            let rise = self.next[i] - y[i];
            let bow = (1.0 - s) * (h * self.slopes[0][i] - rise) - s * (h * self.slopes[1][i] - rise);
            *out = y[i] + s * (rise + if bow.is_finite() { (1.0 - s) * bow } else { 0.0 });
        }
        system.project(time, out)
    }
}

/// Without an early exit, so that it vectorises.
fn is_finite(y: &[f64]) -> bool {
    !y.iter().fold(false, |failed, x| failed | !x.is_finite())
}
