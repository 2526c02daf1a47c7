//! Implicit methods with a fixed step. Each solves M (z − base) = γ f(τ, z) for one state z.

use crate::error::{Result, has_failed};
use crate::numerics::{Newton, Problem, is_finite, largest};
use crate::ode::interpolant::Interpolant;
use crate::ode::jacobian::{Factors, add_mass_times};
use crate::ode::step::{Counted, END, START, Step, Stepper, UNRESOLVED, Verdict};
use crate::ode::vectors::{accumulate, advance};
use crate::ode::{Jacobian, Span};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::ode) enum Rule {
    BackwardEuler,
    /// Where Newton's method fails, as at a contact that jumps, it takes linearly implicit substeps.
    LenientEuler,
    /// One Newton step of backward Euler, from the old velocities.
    LinearlyImplicitEuler,
    /// A few, each downhill, whether or not they converge.
    FewNewtonSteps,
    Midpoint,
    Trapezoid,
}

pub(in crate::ode) struct Implicit {
    rule: Rule,
    newton: Newton,
    space: Space,
    /// All of z but x, which follows from v.
    unknowns: Vec<f64>,
}

#[derive(Default)]
struct Space {
    jacobian: Jacobian,
    factors: Factors,
    base: Vec<f64>,
    z: Vec<f64>,
    rise: Vec<f64>,
}

struct Stage<'a, 'b> {
    f: &'a mut Counted<'b>,
    space: &'a mut Space,
    time: f64,
    gamma: f64,
    /// How close Newton's method comes, relative to each unknown.
    accuracy: f64,
    is_definite: bool,
    /// How many shares of the negative stiffness to pass over, since they have just failed.
    skipped: usize,
}

const ACCURACY: f64 = 1e-12;
const LENIENT_ACCURACY: f64 = 1e-8;
/// With a rough Jacobian. After that the whole one is taken.
const MAX_ROUGH_ITERATIONS: usize = 14;
/// A motion that has decayed to this has ended: soon after, its square underflows.
const NOTHING: f64 = 1e-140;

impl Stage<'_, '_> {
    fn place(&mut self, unknowns: &[f64]) {
        let (Space { base, z, .. }, n) = (&mut *self.space, self.f.system.positions());
        z.resize(base.len(), 0.0);
        advance(&mut z[..n], base, self.gamma, unknowns);
        z[n..].copy_from_slice(unknowns);
    }

    fn take_jacobian(&mut self, kept: f64) -> Result<()> {
        self.space.jacobian.take(self.f.system, self.time, &self.space.z, kept)
    }

    /// False if the matrix is singular.
    fn one_step(&mut self, unknowns: &mut [f64], correction: &mut [f64]) -> Result<bool> {
        for may_be_rough in [true, false] {
            self.residual(unknowns, correction)?;
            if !is_finite(correction) {
                break;
            }
            self.space.jacobian.may_be_rough = may_be_rough;
            self.take_jacobian(0.0)?;
            let Space { jacobian, factors, .. } = &mut *self.space;
            let (is_regular, is_rough) = (factors.factor(jacobian, 1.0 / self.gamma), jacobian.is_rough);
            if is_regular && !is_rough {
                self.divide(correction);
            }
            match (is_regular, is_rough) {
                (false, false) => return Ok(false),
                (true, _) if !is_rough || self.divide_by_true_slope(unknowns, correction)? => break,
                _ => {}
            }
        }
        accumulate(unknowns, -1.0, correction);
        Ok(true)
    }

    fn divide(&mut self, rhs: &mut [f64]) {
        self.space.jacobian.weigh(rhs);
        self.space.factors.divide(&self.space.jacobian, rhs, ACCURACY);
    }

    /// Divides the residual by its true Jacobian: central differences multiply by that, and the rough one corrects
    /// what is left. False if that does not converge.
    fn divide_by_true_slope(&mut self, unknowns: &[f64], correction: &mut [f64]) -> Result<bool> {
        const SHARE: f64 = 1e-3;
        let residual = correction.to_vec();
        let [mut moved, mut side, mut left] = [(); 3].map(|()| residual.clone());
        self.divide(correction);
        for _ in 0..MAX_ROUGH_ITERATIONS {
            left.copy_from_slice(&residual);
            for sign in [1.0, -1.0] {
                advance(&mut moved, unknowns, sign * SHARE, correction);
                if has_failed(self.residual(&moved, &mut side))? {
                    return Ok(false);
                }
                accumulate(&mut left, -sign / (2.0 * SHARE), &side);
            }
            self.divide(&mut left);
            accumulate(correction, 1.0, &left);
            let size = largest(correction.iter().copied()) + 1e-3 * largest(unknowns.iter().copied());
            if largest(left.iter().copied()) <= 1e-8 * size {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Newton's method passes over the tallies, which follow from the rest.
    fn solve_by(
        &mut self,
        newton: &mut Newton,
        unknowns: &mut [f64],
        scratch: &mut [f64],
        most_iterations: usize,
    ) -> Result<bool> {
        let first = unknowns.len() - self.f.system.tallies();
        scratch.copy_from_slice(unknowns);
        self.space.jacobian.may_be_rough = true;
        let mut is_solved = newton.solve_while(self, unknowns, |this, count| {
            count
                < if this.space.jacobian.is_rough {
                    most_iterations.min(MAX_ROUGH_ITERATIONS)
                } else {
                    most_iterations
                }
        })?;
        self.space.jacobian.may_be_rough = false;
        if !is_solved && self.space.jacobian.is_rough {
            unknowns.copy_from_slice(scratch);
            is_solved = newton.solve(self, unknowns, most_iterations)?;
        }
        if is_solved && first < unknowns.len() {
            self.residual(unknowns, scratch)?;
            accumulate(&mut unknowns[first..], -self.gamma, &scratch[first..]);
        }
        Ok(is_solved)
    }

    fn substeps(&mut self, span: Span, unknowns: &mut [f64], scratch: &mut [f64]) -> Result<bool> {
        const COUNT: u32 = 8;
        unknowns.copy_from_slice(&self.space.base[self.f.system.positions()..]);
        for index in 1..=COUNT {
            if index > 1 {
                self.place(unknowns);
                self.space.base.copy_from_slice(&self.space.z);
            }
            (self.time, self.gamma) =
                (span.at(f64::from(index) / f64::from(COUNT)), span.h / f64::from(COUNT));
            if !self.one_step(unknowns, scratch)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Problem for Stage<'_, '_> {
    fn residual(&mut self, unknowns: &[f64], out: &mut [f64]) -> Result<()> {
        self.place(unknowns);
        let Space { base, z, rise, .. } = &mut *self.space;
        self.f.acceleration(self.time, z, out)?;
        out.iter_mut().for_each(|a| *a = -*a);
        rise.resize(out.len(), 0.0);
        advance(rise, unknowns, -1.0, &base[self.f.system.positions()..]);
        add_mass_times(self.f.system.mass(), out, 1.0 / self.gamma, rise);
        Ok(())
    }

    /// Negative stiffness can make the matrix indefinite, and its step then leads uphill. So it is
    /// dropped as far as it takes; the residual stays exact.
    fn linearise(&mut self, unknowns: &[f64]) -> Result<bool> {
        self.place(unknowns);
        let skipped = std::mem::take(&mut self.skipped);
        for (failures, kept) in [1.0, 0.5, 0.0].into_iter().skip(skipped).enumerate() {
            self.take_jacobian(kept)?;
            self.is_definite = self.space.factors.factor_definite(&self.space.jacobian, 1.0 / self.gamma);
            if self.is_definite {
                self.skipped = if failures > 0 { skipped + failures } else { 0 };
                return Ok(true);
            }
            if !self.space.jacobian.depends_on_kept {
                break;
            }
        }
        Ok(self.space.factors.factor_general(&self.space.jacobian, 1.0 / self.gamma))
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        self.space.jacobian.weigh(rhs);
        self.space.factors.divide(&self.space.jacobian, rhs, 0.05);
    }

    fn tolerate(&self, magnitudes: &mut [f64]) {
        let (magnitudes, tallies) = magnitudes.split_at_mut(magnitudes.len() - self.f.system.tallies());
        tallies.fill(f64::INFINITY);
        let (velocities, rest) = magnitudes.split_at_mut(self.f.system.positions());
        // A velocity that does not move its position in this step is lost in rounding.
        let lost = 4.0 * f64::EPSILON * largest(self.space.base[..velocities.len()].iter().copied())
            / self.gamma.abs();
        let allowed = self.accuracy * largest(velocities.iter().copied())
            + lost
            + self.f.system.inherent_error()[1] * self.gamma.abs()
            + NOTHING;
        velocities.fill(allowed);
        let floor = 1e-3 * largest(rest.iter().copied());
        let lost = if velocities.is_empty() { NOTHING } else { allowed };
        rest.iter_mut().for_each(|size| *size = self.accuracy * size.max(floor) + lost);
    }

    fn noise_level(&self) -> f64 {
        (1e-4 / self.accuracy).clamp(1.0, 1e4)
    }

    fn noise(&self) -> f64 {
        UNRESOLVED
    }

    fn slope(&self, residual: &[f64], direction: &[f64]) -> Option<f64> {
        let mut residual = std::borrow::Cow::from(residual);
        if !self.space.jacobian.inertia.is_empty() {
            self.space.jacobian.weigh(residual.to_mut());
        }
        let rows = residual.iter().zip(direction).zip(&self.space.jacobian.weights).take(residual.len() - 1);
        let has_energy = self.is_definite && !self.space.jacobian.lacks_energy;
        has_energy.then(|| rows.map(|((r, d), mass)| r * d * mass).sum())
    }
}

impl Implicit {
    pub fn new(rule: Rule) -> Self {
        Self { rule, newton: Newton::default(), space: Space::default(), unknowns: Vec::new() }
    }

    /// Solves one stage of another rule, from the guess in `z`. False if that fails.
    pub(super) fn solve_stage(
        &mut self,
        f: &mut Counted,
        time: f64,
        gamma: f64,
        base: &[f64],
        z: &mut [f64],
    ) -> Result<bool> {
        let (n, accuracy) = (f.system.positions(), f.system.inherent_error()[0].max(LENIENT_ACCURACY));
        base.clone_into(&mut self.space.base);
        z[n..].clone_into(&mut self.unknowns);
        let mut stage =
            Stage { f, space: &mut self.space, time, gamma, is_definite: false, skipped: 0, accuracy };
        let is_solved = stage.solve_by(&mut self.newton, &mut self.unknowns, &mut z[n..], 60)?;
        stage.place(&self.unknowns);
        z.copy_from_slice(&self.space.z);
        Ok(is_solved)
    }
}

impl Stepper for Implicit {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let (span, n, unknowns) = (step.span, step.f.system.positions(), &mut self.unknowns);
        step.y.clone_into(&mut self.space.base);
        let (time, gamma) = match self.rule {
            Rule::BackwardEuler | Rule::LenientEuler | Rule::LinearlyImplicitEuler | Rule::FewNewtonSteps => {
                (span.end, span.h)
            }
            Rule::Midpoint => (span.at(0.5), span.h / 2.0),
            Rule::Trapezoid => {
                step.use_start_slope()?;
                accumulate(&mut self.space.base, span.h / 2.0, &step.slopes.at[START]);
                (span.end, span.h / 2.0)
            }
        };
        step.y[n..].clone_into(unknowns);
        let least = if self.rule == Rule::LenientEuler { LENIENT_ACCURACY } else { ACCURACY };
        let accuracy = step.f.system.inherent_error()[0].max(least);
        let (f, space) = (&mut step.f, &mut self.space);
        let mut stage = Stage { f, space, time, gamma, is_definite: false, skipped: 0, accuracy };
        let is_solved = match self.rule {
            Rule::LinearlyImplicitEuler => stage.one_step(unknowns, &mut step.next[n..])?,
            Rule::FewNewtonSteps => {
                stage.solve_by(&mut self.newton, unknowns, &mut step.next[n..], 6).map(|_| true)?
            }
            Rule::LenientEuler => {
                let is_solved = stage.solve_by(&mut self.newton, unknowns, &mut step.next[n..], 60)?;
                step.rejected += u64::from(!is_solved);
                is_solved || stage.substeps(span, unknowns, &mut step.next[n..])?
            }
            _ => stage.solve_by(&mut self.newton, unknowns, &mut step.next[n..], 500)?,
        };
        stage.place(unknowns);
        step.next.copy_from_slice(&self.space.z);
        if self.rule == Rule::Midpoint {
            step.next.iter_mut().zip(step.y).for_each(|(z, y)| *z += *z - y);
        }
        Ok(if is_solved || !is_finite(step.next) { Verdict::Accepted } else { Verdict::Rejected })
    }

    /// Hermite's cubic, but a stiff motion's slopes say nothing of its path. So what bends the line
    /// between the ends goes through 3F² − 2F³, with F = (M − γ J)⁻¹ M. That keeps what is slow and drops what is stiff.
    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        step.find_slope(START)?;
        step.find_slope(END)?;
        let (Space { jacobian, factors, base: rise, z: bend, rise: filtered }, mass) =
            (&mut self.space, step.f.system.mass());
        advance(rise, step.next, -1.0, step.y);
        out.begin(&[0.0, 0.0, 1.0, 1.0]);
        for (value, slope) in [step.y, &*step.next].into_iter().zip(&step.slopes.at) {
            bend.iter_mut().zip(slope).for_each(|(bend, slope)| *bend = step.span.h * slope);
            add_mass_times(mass, bend, -1.0, rise);
            factors.filter(jacobian, bend);
            let mut filter_again = |from: &[f64], to: &mut Vec<f64>| {
                to.clear();
                to.resize(from.len(), 0.0);
                add_mass_times(mass, to, 1.0, from);
                factors.filter(jacobian, to);
            };
            filter_again(bend, filtered);
            filter_again(filtered, bend);
            for ((twice, thrice), rise) in filtered.iter_mut().zip(&*bend).zip(&*rise) {
                *twice = rise + 3.0 * *twice - 2.0 * thrice;
            }
            out.push(1.0, value);
            out.push(1.0, filtered);
        }
        out.finish();
        Ok(())
    }
}
