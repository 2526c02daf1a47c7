//! Backward differentiation formulas of orders 1 to 5: M Σ ∇ʲy / j = h f(t, y) at the step's end.
//!
//! The history holds the backward differences ∇y, ∇²y, .. at one step length, and is resampled when
//! that changes. The order starts at 1, with steps short enough for it.

use super::simplified_newton::SimplifiedNewton;
use crate::error::Result;
use crate::ode::interpolant::Interpolant;
use crate::ode::jacobian::add_mass_times;
use crate::ode::step::{START, Step, Stepper, Verdict, growth};
use crate::ode::vectors::{accumulate, advance, combine, provide};

const HIGHEST: usize = 5;
/// 1 + 1/2 + .. + 1/n
const HARMONIC: [f64; HIGHEST + 1] = [0.0, 1.0, 1.5, 11.0 / 6.0, 25.0 / 12.0, 137.0 / 60.0];

#[derive(Default)]
pub(in crate::ode) struct Bdf {
    newton: SimplifiedNewton,
    /// The gap from the prediction, the prediction's slope, and scratch space.
    vectors: Vec<Vec<f64>>,
    /// Of the last step.
    order: usize,
}

/// Changes the differences up to `order` to those of the same polynomial at `ratio` times the spacing.
fn resample(history: &mut [Vec<f64>], order: usize, ratio: f64) {
    // Newton's backward polynomials at the new points, and then their differences.
    let mut table: [[f64; HIGHEST]; HIGHEST + 1] = std::array::from_fn(|point| {
        let mut product = 1.0;
        std::array::from_fn(|j| {
            product *= (j as f64 - point as f64 * ratio) / (j + 1) as f64;
            product
        })
    });
    for new in 0..order {
        for point in 0..HIGHEST - new {
            table[point] = std::array::from_fn(|j| table[point][j] - table[point + 1][j]);
        }
        let (lower, higher) = history[..order].split_at_mut(new + 1);
        lower[new].iter_mut().for_each(|x| *x *= table[0][new]);
        for (old, &weight) in higher.iter().zip(&table[0][new + 1..]) {
            accumulate(&mut lower[new], weight, old);
        }
    }
}

impl Bdf {
    /// ∇y from the slope. A DAE has none, so it takes the gap between two short linearly implicit Euler steps.
    fn start(&mut self, step: &mut Step) -> Result<()> {
        const PARTS: f64 = 16.0;
        let (h, [slope, rise, _]) = (step.span.h, &mut self.vectors[..]) else {
            unreachable!("three vectors")
        };
        slope.fill(0.0);
        if step.f.system.mass().is_none() {
            step.use_start_slope()?;
            accumulate(slope, h, &step.slopes.at[START]);
        } else {
            for (fraction, weight) in [(1.0 / PARTS, -PARTS), (2.0 / PARTS, PARTS)] {
                step.f.derivative(step.span.at(fraction), step.y, rise)?;
                if self.newton.prepare(step, 1.0 / (fraction * h))?.is_some() {
                    self.newton.solve(rise);
                    accumulate(slope, weight, rise);
                }
            }
        }
        step.memory.history.resize(HIGHEST + 2, Vec::new());
        provide(&mut step.memory.history, 0, slope.len());
        step.memory.history[0].copy_from_slice(slope);
        (step.memory.steps.order, step.memory.steps.alike, step.memory.steps.last) = (1, 0, h);
        Ok(())
    }

    /// Leaves the end in `step.next`, and its gap from the prediction in the first vector.
    fn solve(
        newton: &mut SimplifiedNewton,
        step: &mut Step,
        order: usize,
        vectors: &mut [Vec<f64>],
    ) -> Result<Verdict> {
        let (h, sigma) = (step.span.h, HARMONIC[order] / step.span.h);
        if newton.prepare(step, sigma)?.is_none() {
            return Ok(Verdict::Rejected);
        }
        let [gap, slope, correction] = vectors else { unreachable!("three vectors") };
        let terms = |weight: fn(usize) -> f64| -> [_; HIGHEST] { std::array::from_fn(|j| (j, weight(j))) };
        combine(step.next, Some(step.y), 1.0, &terms(|_| 1.0)[..order], &step.memory.history);
        combine(slope, None, 1.0 / h, &terms(|j| HARMONIC[j + 1])[..order], &step.memory.history);
        gap.fill(0.0);
        for turns_left in (0..4).rev() {
            step.f.derivative(step.span.end, step.next, correction)?;
            add_mass_times(step.f.system.mass(), correction, -1.0, slope);
            add_mass_times(step.f.system.mass(), correction, -sigma, gap);
            newton.note_residual(step, correction.iter().copied());
            newton.solve(correction);
            accumulate(gap, 1.0, correction);
            accumulate(step.next, 1.0, correction);
            if let Some(verdict) = newton.judge(step, step.size_of(correction), turns_left) {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Rejected)
    }

    /// Once the history is all of one spacing: the order that allows the longest step.
    fn choose_order(&self, step: &mut Step) {
        let reach = |order: usize| (order, safe_growth(step.size_of(&step.memory.history[order]), order));
        let candidates = ((self.order - 1).max(1)..=(self.order + 1).min(HIGHEST)).map(reach);
        if let Some((order, factor)) = candidates.max_by(|a, b| a.1.total_cmp(&b.1)) {
            let steps = &mut step.memory.steps;
            if order != self.order || !(1.0..1.2).contains(&factor) {
                steps.next *= factor.min(10.0);
            }
            if order != self.order {
                (steps.order, steps.alike) = (order as u8, 0);
            }
        }
    }
}

/// The error of order k is ∇ᵏ⁺¹y / (k + 1). It aims at a sixth of the tolerance, since the step then
/// stays for a while.
fn safe_growth(difference: f64, order: usize) -> f64 {
    growth(6.0 * difference / (order + 1) as f64, order as i32 + 1)
}

impl Stepper for Bdf {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        provide(&mut self.vectors, 3, step.y.len());
        if step.memory.history.len() != HIGHEST + 2 {
            self.start(step)?;
        }
        let (h, steps) = (step.span.h, &mut step.memory.steps);
        self.order = usize::from(steps.order).clamp(1, HIGHEST);
        let ratio = h / std::mem::replace(&mut steps.last, h);
        if ratio != 1.0 {
            resample(&mut step.memory.history, self.order, ratio);
            steps.alike *= u8::from((ratio - 1.0).abs() < 1e-3);
        }
        let verdict = self
            .newton
            .converge(step, |newton, step| Self::solve(newton, step, self.order, &mut self.vectors))?;
        if verdict != Verdict::Accepted {
            return Ok(verdict);
        }
        let (gap, order) = (&self.vectors[0], self.order);
        let difference = step.size_of(gap);
        if difference > (order + 1) as f64 {
            step.memory.steps.next = h.abs() * safe_growth(difference, order);
            // Failures in a row mean a kink, which the history knows nothing of.
            if step.rejected >= 2 {
                step.memory.history.clear();
            }
            return Ok(Verdict::Rejected);
        }
        let (lower, higher) = step.memory.history.split_at_mut(order + 1);
        advance(&mut higher[0], gap, -1.0, &lower[order]);
        lower[order].copy_from_slice(gap);
        for j in (0..order).rev() {
            let (below, above) = lower.split_at_mut(j + 1);
            accumulate(&mut below[j], 1.0, &above[0]);
        }
        let steps = &mut step.memory.steps;
        (steps.next, steps.alike) = (h.abs(), steps.alike.saturating_add(1));
        if usize::from(steps.alike) > order {
            self.choose_order(step);
        }
        Ok(Verdict::Accepted)
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        out.begin(&[1.0, 0.0, -1.0, -2.0, -3.0, -4.0]);
        out.push(1.0, step.next);
        let mut factorial = 1.0;
        for (difference, j) in step.memory.history.iter().zip(1..).take(self.order) {
            factorial *= f64::from(j);
            out.push(1.0 / factorial, difference);
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.newton.forget();
    }
}
