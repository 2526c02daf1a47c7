//! Newton's method for the adaptive implicit methods, whose Jacobian serves for many steps.

use crate::error::Result;
use crate::ode::Jacobian;
use crate::ode::jacobian::Factors;
use crate::ode::step::{Step, Verdict};

/// After so many, a rough one is tried again.
const WHOLE_JACOBIANS: u8 = 4;

#[derive(Default)]
pub(super) struct SimplifiedNewton {
    pub jacobian: Jacobian,
    /// Where that was taken, as the memory has it.
    taken_at: Vec<f64>,
    factors: Factors,
    /// The σ that `factors` belong to.
    sigma: Option<f64>,
    /// The sizes of the last residual at the step's end, and whether one of them did not shrink.
    residual: Vec<f64>,
    is_stalling: bool,
    /// The last correction, in tolerances.
    correction: Option<f64>,
    /// The one before the last, and whether they are judged in pairs.
    earlier: Option<f64>,
    is_paired: bool,
    /// By how much they shrink in a turn.
    pub rate: f64,
}

impl SimplifiedNewton {
    pub fn forget(&mut self) {
        self.taken_at.clear();
    }

    /// Factors σ M − J, with the Jacobian that the memory names, or else that of the step's start.
    /// `None` if that is singular; true if the factors are new.
    pub fn prepare(&mut self, step: &mut Step, sigma: f64) -> Result<Option<bool>> {
        let (point, wholes) = (&mut step.memory.linearised_at, &mut step.memory.steps.whole_jacobians);
        if point.is_empty() {
            *wholes = wholes.saturating_sub(1);
            point.extend(step.y.iter().chain([&step.span.start]));
        }
        if self.taken_at != *point || self.jacobian.may_be_rough != (*wholes == 0) {
            (self.sigma, self.jacobian.may_be_rough) = (None, *wholes == 0);
            self.forget();
            self.jacobian.take(step.f.system, point[step.y.len()], &point[..step.y.len()], 1.0)?;
            self.taken_at.clone_from(point);
        }
        if self.sigma == Some(sigma) {
            return Ok(Some(false));
        }
        let factor = if self.jacobian.is_symmetric { Factors::factor } else { Factors::factor_general };
        self.sigma = factor(&mut self.factors, &self.jacobian, sigma).then_some(sigma);
        Ok(self.sigma.map(|_| true))
    }

    pub fn solve(&mut self, rhs: &mut [f64]) {
        self.jacobian.solve(self.sigma.unwrap_or(f64::NAN), rhs, |reduced| {
            self.factors.divide_sparse(&self.jacobian, reduced, 1e-12)
        });
    }

    /// Runs a method's iteration, which leaves its answer in `step.next`, and says how to go on if it fails.
    ///
    /// A Jacobian that is far too stiff makes every correction tiny, as if all were solved. Only the
    /// residual shows that, and the iteration is then repeated with the Jacobian of the step's end.
    pub fn converge(
        &mut self,
        step: &mut Step,
        mut iterate: impl FnMut(&mut Self, &mut Step) -> Result<Verdict>,
    ) -> Result<Verdict> {
        let mut run = |this: &mut Self, step: &mut Step| {
            this.residual.clear();
            (this.correction, this.earlier, this.is_paired, this.rate) = (None, None, false, 0.0);
            iterate(this, step)
        };
        let mut verdict = run(self, step)?;
        if verdict == Verdict::Accepted && self.is_stalling {
            step.memory.linearised_at.clear();
            step.memory.linearised_at.extend(step.next.iter().chain([&step.span.end]));
            verdict = run(self, step)?;
        }
        let ends = [step.span.start, step.span.end];
        let is_fresh = step.memory.linearised_at.last().is_some_and(|time| ends.contains(time));
        if verdict != Verdict::Accepted && is_fresh && self.jacobian.is_rough {
            step.memory.steps.whole_jacobians = WHOLE_JACOBIANS;
            verdict = run(self, step)?;
        }
        if verdict != Verdict::Accepted {
            step.memory.steps.next = step.span.h.abs() / if is_fresh { 2.0 } else { 1.0 };
            step.memory.linearised_at.clear();
        }
        Ok(verdict)
    }

    /// Takes f − M y′ at the step's end, before each correction.
    pub fn note_residual(&mut self, step: &Step, residual: impl Iterator<Item = f64>) {
        self.residual.resize(step.y.len(), f64::INFINITY);
        self.is_stalling = false;
        // The work has no row in the Jacobian, and so lags.
        let used = step.y.len() - usize::from(step.f.system.positions() > 0);
        for (at, ((last, now), y)) in self.residual.iter_mut().zip(residual).zip(&step.y[..used]).enumerate()
        {
            let drift = (step.span.h * now).abs();
            self.is_stalling |=
                drift > 0.3 * std::mem::replace(last, drift) && drift > step.tolerance.at(at, *y);
        }
    }

    /// Takes the size of a correction in tolerances. `None` while it is too early to say whether the
    /// corrections close in within the turns that are left.
    pub fn judge(&mut self, step: &Step, correction: f64, turns_left: i32) -> Option<Verdict> {
        // Far below the step's own error, but above rounding.
        let goal =
            (10.0 * f64::EPSILON / step.tolerance.relative).max(step.tolerance.relative.sqrt()).min(0.03);
        let accepted_if = |is_solved| if is_solved { Verdict::Accepted } else { Verdict::Rejected };
        if correction == 0.0 || !correction.is_finite() {
            return Some(Verdict::of(correction));
        }
        let last = self.correction.replace(correction)?;
        let earlier = self.earlier.replace(last);
        if !self.is_paired {
            self.rate = correction / last;
            let remaining = self.rate / (1.0 - self.rate) * correction;
            // Corrections that are only rounding don't shrink.
            let is_solved = if self.rate >= 1.0 || (self.rate > 0.5 && correction < 0.1) {
                correction < 0.1
            } else if remaining <= goal || remaining * self.rate.powi(turns_left) > goal {
                remaining <= goal.max(0.01)
            } else {
                return None;
            };
            // Where a stiff joint turns, an error passes from along it to across it and back, and grows on one of the ways.
            self.is_paired = !is_solved && step.f.system.is_constrained() && turns_left > 0;
            if !self.is_paired {
                return Some(accepted_if(is_solved));
            }
        }
        let ratio = correction / earlier?;
        let remaining = ratio / (1.0 - ratio) * (correction + last);
        self.rate = ratio.sqrt();
        let is_hopeless = ratio >= 1.0 || remaining * self.rate.powi(turns_left) > goal.max(0.01);
        (remaining <= goal || is_hopeless)
            .then(|| accepted_if(ratio < 1.0 && remaining <= goal.max(0.01)))
            .or((turns_left == 0).then_some(Verdict::Accepted))
    }
}
