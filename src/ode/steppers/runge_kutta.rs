//! Explicit Runge-Kutta methods, fixed and adaptive. None is stable on a stiff system.

use std::ops::Range;

use crate::error::Result;
use crate::ode::Span;
use crate::ode::interpolant::Interpolant;
use crate::ode::step::{Counted, END, START, Step, Stepper, Verdict};
use crate::ode::vectors::{combine, fold_terms};

/// kᵢ = f(t + cᵢ h, y + h Σ aᵢⱼ kⱼ), and y′ = y + h Σ bᵢ kᵢ. The stage after the last that `b` weighs
/// is the slope at the step's end, and those after it serve dense output alone.
pub(crate) struct Coefficients<'a> {
    pub a: &'a [&'a [f64]],
    pub b: &'a [f64],
    pub c: &'a [f64],
    /// The weights of the error's estimate, and of a rougher one that tempers it.
    pub errors: &'a [&'a [f64]],
    /// The weights of the terms that follow Hermite's cubic.
    pub dense: &'a [&'a [f64]],
}

/// (slot among the slopes, weight), without the zeros.
type Terms = Vec<(usize, f64)>;

pub(in crate::ode) struct RungeKutta {
    /// (slot, c, a)
    stages: Vec<(usize, f64, Terms)>,
    /// How many stages a step has.
    count: usize,
    weights: Terms,
    errors: Vec<Terms>,
    dense: Vec<Terms>,
    /// The slots of the later stages that `b` weighs, and of the others with the end.
    weighed_or_not: [Terms; 2],
    scratch: Vec<f64>,
}

impl RungeKutta {
    pub fn new(&Coefficients { a, b, c, errors, dense }: &Coefficients) -> Self {
        let slot = |stage: usize| match stage {
            0 => START,
            _ if stage == b.len() => END,
            _ => stage + usize::from(stage < b.len()),
        };
        let terms = |row: &&[f64]| -> Terms {
            (0..row.len()).filter(|&stage| row[stage] != 0.0).map(|stage| (slot(stage), row[stage])).collect()
        };
        let is_weighed = |stage: &usize| b.get(*stage).is_some_and(|&weight| weight != 0.0);
        Self {
            weighed_or_not: [true, false].map(|wanted| {
                let stages = (1..=b.len()).filter(|stage| is_weighed(stage) == wanted);
                stages.map(|stage| (slot(stage), 1.0)).collect()
            }),
            stages: (0..c.len()).map(|stage| (slot(stage), c[stage], terms(&a[stage]))).collect(),
            count: b.len(),
            weights: terms(&b),
            errors: errors.iter().map(terms).collect(),
            dense: dense.iter().map(terms).collect(),
            scratch: Vec::new(),
        }
    }

    fn evaluate(
        &self,
        range: Range<usize>,
        f: &mut Counted,
        span: Span,
        y: &[f64],
        k: &mut [Vec<f64>],
        scratch: &mut [f64],
    ) -> Result<()> {
        for (slot, c, terms) in &self.stages[range] {
            combine(scratch, Some(y), span.h, terms, k);
            k[*slot].resize(y.len(), 0.0);
            f.derivative(span.at(*c), scratch, &mut k[*slot])?;
        }
        Ok(())
    }

    /// One step, where `k[START]` holds the slope at `y`.
    pub(super) fn advance(
        &self,
        f: &mut Counted,
        span: Span,
        y: &[f64],
        k: &mut Vec<Vec<f64>>,
        next: &mut [f64],
    ) -> Result<()> {
        k.resize_with(k.len().max(self.stages.len() + 1), Vec::new);
        self.evaluate(1..self.count, f, span, y, k, next)?;
        combine(next, Some(y), span.h, &self.weights, k);
        Ok(())
    }

    fn estimate(&mut self, step: &mut Step, which: usize, is_projected: bool) -> Result<f64> {
        self.scratch.resize(step.y.len(), 0.0);
        combine(&mut self.scratch, None, step.span.h, &self.errors[which], &step.slopes.at);
        if is_projected {
            step.f.system.keep_tangent_part(step.span.end, step.next, &mut self.scratch)?;
        }
        Ok(step.size_of(&self.scratch))
    }

    /// In tolerances.
    fn error(&mut self, step: &mut Step, is_projected: bool) -> Result<f64> {
        let fifth = self.estimate(step, 0, is_projected)?;
        if self.errors.len() == 1 || fifth == 0.0 {
            return Ok(fifth);
        }
        Ok(fifth / (1.0 + (0.1 * self.estimate(step, 1, is_projected)? / fifth).powi(2)).sqrt())
    }

    /// Whether an `error` that is too large lies all in what the projection takes back. The next step is then as long
    /// as this one: a shorter one would only come nearer to a dead point, where the noise is greater.
    fn is_projected_away(&mut self, step: &mut Step, error: f64) -> Result<bool> {
        let is_gone = error > 1.0
            && error.is_finite()
            && step.f.system.may_be_singular()
            && self.error(step, true)? <= 1.0;
        if is_gone {
            let (steps, h) = (&mut step.memory.steps, step.span.h);
            (steps.next, steps.last, steps.last_error) = (steps.next.max(h.abs()), h, 1.0);
        }
        Ok(is_gone)
    }

    /// The estimates don't weigh some stages, nor the end. If only those meet a stiff contact, they throw
    /// the others about and no error shows. This is how far they stray beyond the others, in tolerances.
    fn stage_outlier(&mut self, step: &mut Step) -> Result<f64> {
        step.find_slope(END)?;
        let (k, h, [weighed, others]) = (&step.slopes.at, step.span.h.abs(), &self.weighed_or_not);
        let reach = |most: f64, _, slope: f64, first: f64| {
            if most > (slope - first).abs() { most } else { (slope - first).abs() }
        };
        fold_terms(&mut self.scratch, weighed, k, reach, |out, _, near| out.copy_from_slice(near));
        fold_terms(&mut self.scratch, others, k, reach, |out, _, far| {
            out.iter_mut()
                .zip(far)
                .for_each(|(near, &far)| *near = if far <= 2.0 * *near { 0.0 } else { h * far / 10.0 });
        });
        Ok(step.size_of(&self.scratch))
    }
}

impl Stepper for RungeKutta {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        step.use_start_slope()?;
        self.advance(&mut step.f, step.span, step.y, &mut step.slopes.at, step.next)?;
        if self.errors.is_empty() {
            return Ok(Verdict::Accepted);
        }
        (self.errors.len() == 1).then(|| step.find_slope(END)).transpose()?;
        let error = self.error(step, false)?;
        if self.is_projected_away(step, error)? {
            return step.find_slope(END).map(|_| Verdict::Accepted);
        }
        if self.errors.len() == 1 {
            return Ok(step.judge(error, 5));
        }
        let stage_outlier = if error <= 1.0 { self.stage_outlier(step)? } else { 0.0 };
        let verdict = step.judge(if stage_outlier <= 1.0 { error } else { 1e4 * stage_outlier }, 8);
        if verdict == Verdict::Accepted {
            step.predict_step(error, 8, step.memory.steps.last_error > 0.0);
        }
        Ok(verdict)
    }

    fn fit_can_wait(&self) -> bool {
        self.stages.len() > self.count + 1
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        step.fit_cubic(out)?;
        if self.dense.is_empty() {
            return Ok(());
        }
        let (mut scratch, k) = (std::mem::take(&mut self.scratch), &mut step.slopes.at);
        let extra = (self.count + 1).min(self.stages.len())..self.stages.len();
        scratch.resize(step.y.len(), 0.0);
        self.evaluate(extra, &mut step.f, step.span, step.y, k, &mut scratch)?;
        out.nodes = &[0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 1.0];
        for terms in &self.dense {
            // The weights are large and sum to 0, so the first slope is taken off before they multiply.
            let add = |sum: f64, weight: f64, slope: f64, first: f64| sum + weight * (slope - first);
            fold_terms(&mut scratch, &terms[1..], k, add, |out, _, sums| out.copy_from_slice(sums));
            out.push(step.span.h, &scratch);
        }
        self.scratch = scratch;
        Ok(())
    }
}
