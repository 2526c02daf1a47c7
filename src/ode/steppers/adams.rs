//! Adams methods of order 4. They take rk4's steps until they have three earlier slopes at this step length.

use super::runge_kutta::RungeKutta;
use super::tableaux::RK4;
use crate::error::Result;
use crate::ode::step::{START, Step, Stepper, Verdict};
use crate::ode::vectors::combine;

/// By the slope's age: 0 is that of the step's start, and 4 the predicted one at its end.
const BASHFORTH: [(usize, f64); 4] = [(3, -9.0), (2, 37.0), (1, -59.0), (0, 55.0)];
const MOULTON: [(usize, f64); 4] = [(2, 1.0), (1, -5.0), (0, 19.0), (4, 9.0)];

pub(in crate::ode) struct Adams {
    /// Predict, evaluate, correct, evaluate.
    corrects: bool,
    starter: RungeKutta,
    spare: [Vec<f64>; 2],
}

impl Adams {
    pub fn new(corrects: bool) -> Self {
        Self { corrects, starter: RungeKutta::new(&RK4), spare: Default::default() }
    }
}

impl Stepper for Adams {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        step.use_start_slope()?;
        let (h, history) = (step.span.h, &mut step.memory.history);
        if !step.memory.steps.repeats(h) {
            history.clear();
        }
        history.truncate(3);
        step.slopes.at[START].clone_into(&mut self.spare[0]);
        history.insert(0, std::mem::take(&mut self.spare[0]));
        if history.len() < 4 {
            self.starter.advance(&mut step.f, step.span, step.y, &mut step.slopes.at, step.next)?;
            return Ok(Verdict::Accepted);
        }
        combine(step.next, Some(step.y), h / 24.0, &BASHFORTH, history);
        if self.corrects {
            self.spare[1].resize(step.y.len(), 0.0);
            step.f.derivative(step.span.end, step.next, &mut self.spare[1])?;
            history.push(std::mem::take(&mut self.spare[1]));
            combine(step.next, Some(step.y), h / 24.0, &MOULTON, history);
        }
        history.drain(3..).zip(&mut self.spare).for_each(|(slope, spare)| *spare = slope);
        Ok(Verdict::Accepted)
    }
}
