//! Newton's method for R(x) = 0, with a line search.

use super::{is_finite, largest};
use crate::error::{Result, has_failed};
use crate::thresholds::MAX_UNKNOWNS_FOR_EAGER_JACOBIAN;

pub(crate) trait Problem {
    fn residual(&mut self, x: &[f64], out: &mut [f64]) -> Result<()>;

    /// Factors ∂R/∂x, or something near it. False if that is singular.
    fn linearise(&mut self, x: &[f64]) -> Result<bool>;

    /// Divides by that matrix.
    fn solve(&mut self, rhs: &mut [f64]);

    /// Turns the magnitude of each unknown into the error that it may keep.
    fn tolerate(&self, magnitudes: &mut [f64]);

    /// A correction this many tolerances long, that no step improves on, is the noise of R itself.
    fn noise_level(&self) -> f64 {
        1e4
    }

    /// So is one this small, whatever the size of x.
    fn noise(&self) -> f64 {
        0.0
    }

    /// Where R is the gradient of an energy and the matrix is positive definite: that energy's slope
    /// along `direction`.
    fn slope(&self, _residual: &[f64], _direction: &[f64]) -> Option<f64> {
        None
    }
}

#[derive(Default)]
pub(crate) struct Newton {
    residual: Vec<f64>,
    /// To subtract from x.
    correction: Vec<f64>,
    trial: Vec<f64>,
    /// What the same matrix would subtract from the trial.
    next_correction: Vec<f64>,
    tolerances: Vec<f64>,
}

impl Newton {
    /// Whether it converged. If the first residual is not finite, x is left so too.
    pub fn solve(&mut self, problem: &mut dyn Problem, x: &mut [f64], max_steps: usize) -> Result<bool> {
        self.solve_while(problem, x, |_, count| count < max_steps)
    }

    /// The same, for as long as it `may_go_on` after so many steps.
    pub fn solve_while<P: Problem + ?Sized>(
        &mut self,
        problem: &mut P,
        x: &mut [f64],
        may_go_on: impl Fn(&P, usize) -> bool,
    ) -> Result<bool> {
        for buffer in [&mut self.residual, &mut self.trial, &mut self.tolerances] {
            buffer.resize(x.len(), 0.0);
        }
        problem.residual(x, &mut self.residual)?;
        if !is_finite(&self.residual) {
            x.copy_from_slice(&self.residual);
            return Ok(false);
        }
        let mut is_reused = false;
        for count in 0.. {
            if !may_go_on(problem, count) {
                break;
            }
            if !is_reused {
                if !problem.linearise(x)? {
                    return Ok(self.residual.iter().all(|&r| r == 0.0));
                }
                self.correction.clone_from(&self.residual);
                problem.solve(&mut self.correction);
            }
            for ((magnitude, x), change) in self.tolerances.iter_mut().zip(&*x).zip(&self.correction) {
                *magnitude = x.abs().max((x - change).abs());
            }
            problem.tolerate(&mut self.tolerances);
            let size = largest(self.in_tolerances(&self.correction));
            if !size.is_finite() {
                return Ok(false);
            }
            if size <= 1.0 {
                x.iter_mut().zip(&self.correction).for_each(|(x, change)| *x -= change);
                return Ok(true);
            }
            let is_faint =
                size <= problem.noise_level() || largest(self.correction.iter().copied()) <= problem.noise();
            let contraction = match problem.slope(&self.residual, &self.correction) {
                Some(slope) if slope > 0.0 && !is_faint => self.descend(problem, x, slope)?,
                _ => self.contract(problem, x, if is_reused || is_faint { 1.0 } else { 1e-9 })?,
            };
            match contraction {
                Some(_) => x.copy_from_slice(&self.trial),
                None if is_reused => problem.residual(x, &mut self.residual)?,
                None => return Ok(is_faint),
            }
            let fast = if x.len() > MAX_UNKNOWNS_FOR_EAGER_JACOBIAN { 0.3 } else { 0.1 };
            is_reused = contraction.is_some_and(|contraction| contraction < fast);
            std::mem::swap(&mut self.correction, &mut self.next_correction);
        }
        Ok(false)
    }

    fn in_tolerances(&self, change: &[f64]) -> impl Iterator<Item = f64> {
        change.iter().zip(&self.tolerances).map(|(change, allowed)| change / (allowed + f64::MIN_POSITIVE))
    }

    /// Takes a share of the correction. Where R fails there, it is NaN.
    fn try_share(&mut self, problem: &mut (impl Problem + ?Sized), x: &[f64], share: f64) -> Result<()> {
        for ((trial, x), change) in self.trial.iter_mut().zip(x).zip(&self.correction) {
            *trial = x - share * change;
        }
        if has_failed(problem.residual(&self.trial, &mut self.residual))? {
            self.residual.fill(f64::NAN);
        }
        Ok(())
    }

    /// The length of the next correction over that of this one.
    fn contraction(&mut self, problem: &mut (impl Problem + ?Sized)) -> f64 {
        self.next_correction.clone_from(&self.residual);
        problem.solve(&mut self.next_correction);
        let length = |change: &[f64]| self.in_tolerances(change).map(|part| part * part).sum::<f64>();
        (length(&self.next_correction) / length(&self.correction)).sqrt()
    }

    /// Halves the step until the next correction is shorter (Deuflhard's test, which no scaling of R changes).
    fn contract(
        &mut self,
        problem: &mut (impl Problem + ?Sized),
        x: &[f64],
        least_share: f64,
    ) -> Result<Option<f64>> {
        let mut share = 1.0;
        while share >= least_share {
            self.try_share(problem, x, share)?;
            let contraction = self.contraction(problem);
            if contraction <= 1.0 - share / 4.0 {
                return Ok(Some(if share == 1.0 { contraction } else { 1.0 }));
            }
            share /= 2.0;
        }
        Ok(None)
    }

    /// Goes to where the energy is about level, from a slope of `steepest`. Unlike the residual, the
    /// energy falls on the way over a ridge, such as that of a spring that buckles.
    fn descend(
        &mut self,
        problem: &mut (impl Problem + ?Sized),
        x: &[f64],
        steepest: f64,
    ) -> Result<Option<f64>> {
        let (mut low, mut high, mut share) = (0.0, 1.0, 1.0);
        for _ in 0..40 {
            self.try_share(problem, x, share)?;
            let slope = problem.slope(&self.residual, &self.correction).unwrap_or(f64::NAN) / steepest;
            if share == 1.0 && slope >= -0.5 {
                return Ok(Some(self.contraction(problem)));
            }
            if slope.abs() <= 0.5 {
                return Ok(Some(1.0));
            }
            *if slope > 0.0 { &mut low } else { &mut high } = share;
            share = (low + high) / 2.0;
        }
        Ok(None)
    }
}
