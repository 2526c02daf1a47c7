//! What a method is given to take one step.

use super::interpolant::Interpolant;
use super::tolerance::Tolerance;
use super::{Memory, Span, System};
use crate::error::Result;

/// One method, with its scratch space.
pub(super) trait Stepper: Send {
    /// Lets an adaptive method choose the length of its first try, in `step.memory`.
    fn propose(&mut self, _step: &mut Step) -> Result<()> {
        Ok(())
    }

    /// Writes the state at the end of the step to `step.next`.
    fn step(&mut self, step: &mut Step) -> Result<Verdict>;

    /// The dense output of the step that was just accepted. It may be asked for again.
    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        step.fit_cubic(out)
    }

    /// For a method whose dense output is no polynomial: the state at `time`. False if `fit` is to give it.
    fn interpolate(&mut self, _step: &mut Step, _time: f64, _out: &mut [f64]) -> Result<bool> {
        Ok(false)
    }

    /// Whether `fit` is costly, and follows from the step's start and length alone.
    fn fit_can_wait(&self) -> bool {
        false
    }

    /// How its last step was divided, if it takes sub-steps.
    fn division(&self) -> Option<super::Division> {
        None
    }

    /// Drops caches, since the equations may have changed.
    fn forget(&mut self) {}
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Accepted,
    /// The error was too large, or the step's equations were not solved.
    Rejected,
    NotFinite,
}

/// A system, with a count of its evaluations.
pub(super) struct Counted<'a> {
    pub system: &'a mut dyn System,
    pub count: u64,
}

impl Counted<'_> {
    pub fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.count += 1;
        self.system.derivative(t, y, out)
    }

    pub fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.count += 1;
        self.system.acceleration(t, y, out)
    }

    pub fn kick(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.count += 1;
        self.system.kick(t, y, out)
    }
}

/// The slope at a step's end serves as the next one's start, and counts there.
pub(super) struct Slopes {
    /// Those at `START` and `END`, then a method's own.
    pub at: Vec<Vec<f64>>,
    pub is_known: [bool; 2],
}

pub(super) const START: usize = 0;
pub(super) const END: usize = 1;

pub(super) struct Step<'a> {
    pub f: Counted<'a>,
    pub span: Span,
    pub y: &'a [f64],
    pub next: &'a mut [f64],
    pub memory: &'a mut Memory,
    pub slopes: &'a mut Slopes,
    pub tolerance: &'a mut Tolerance,
    /// How many tries at this step were thrown away.
    pub rejected: u64,
}

impl Step<'_> {
    pub fn try_with(&mut self, stepper: &mut dyn Stepper) -> Result<Verdict> {
        self.slopes.is_known[END] = false;
        stepper.step(self)
    }

    /// Makes `slopes.at[START]` or `slopes.at[END]` true.
    pub fn find_slope(&mut self, side: usize) -> Result<()> {
        if !self.slopes.is_known[side] {
            let (t, y) = if side == START { (self.span.start, self.y) } else { (self.span.end, &*self.next) };
            self.slopes.at[side].resize(y.len(), 0.0);
            self.f.system.derivative(t, y, &mut self.slopes.at[side])?;
            self.slopes.is_known[side] = true;
        }
        Ok(())
    }

    /// The same for a method that pays for it. The cost counts whether or not the slope was cached.
    pub fn use_start_slope(&mut self) -> Result<()> {
        self.f.count += 1;
        self.find_slope(START)
    }

    /// The largest component of `error`, in tolerances.
    pub fn size_of(&self, error: &[f64]) -> f64 {
        self.tolerance.measure(error, self.y, self.next)
    }

    /// Names the component that holds the steps back: the one whose error was last too large, or else
    /// the one that changes fastest.
    pub fn culprit(&self) -> String {
        let rate = |at: usize| self.slopes.at[START][at].abs() / self.tolerance.plain(self.y[at]);
        let fastest = || (0..self.y.len()).max_by(|&a, &b| rate(a).total_cmp(&rate(b))).unwrap_or(0);
        let component = self.tolerance.worst.get().filter(|&at| at < self.y.len()).unwrap_or_else(fastest);
        let value = crate::text::short(self.y[component]);
        format!("{}, which is {value} there", self.f.system.describe(component))
    }

    /// Proposes the next length from an error that goes as hᵖ, and judges this step by it.
    pub fn judge(&mut self, error: f64, power: i32) -> Verdict {
        let most = if self.rejected > 0 { 1.0 } else { 10.0 };
        self.memory.steps.next = self.span.h.abs() * growth(error, power).min(most);
        Verdict::of(error)
    }

    /// After an accepted step: an error that has been growing will go on to (Gustafsson's rule).
    pub fn predict_step(&mut self, error: f64, power: i32, follows_a_step: bool) {
        let (steps, error) = (&mut self.memory.steps, error.max(0.01));
        if follows_a_step && error > 0.01 {
            let trend = (self.span.h / steps.last).abs() * inverse_root(error / steps.last_error, power);
            steps.next *= trend.clamp(0.2, 1.0);
        }
        (steps.last, steps.last_error) = (self.span.h, error);
    }

    /// Hermite's cubic, whose error is O(h⁴).
    pub fn fit_cubic(&mut self, out: &mut Interpolant) -> Result<()> {
        self.find_slope(START)?;
        self.find_slope(END)?;
        out.cubic([self.y, self.next], self.span.h, [&self.slopes.at[START], &self.slopes.at[END]]);
        Ok(())
    }

    /// Gives `out` the values and slopes at both ends, which are its first four nodes.
    pub fn begin_hermite(&self, out: &mut Interpolant, nodes: &'static [f64]) {
        out.begin(nodes);
        for (value, slope) in [self.y, &*self.next].into_iter().zip(&self.slopes.at) {
            out.push(1.0, value);
            out.push(self.span.h, slope);
        }
    }
}

impl Verdict {
    pub fn of(error: f64) -> Self {
        match error {
            ..=1.0 => Self::Accepted,
            _ if error.is_nan() => Self::NotFinite,
            _ => Self::Rejected,
        }
    }
}

/// By how much a step may grow, or must shrink, whose error goes as hᵖ.
pub(super) fn growth(error: f64, power: i32) -> f64 {
    (0.9 * inverse_root(error, power)).max(0.2)
}

/// x^(−1/n) within 1%, which will do for a step's length, from the bits of x ≥ 0. NaN counts as huge.
#[inline]
pub(super) fn inverse_root(x: f64, n: i32) -> f64 {
    const ONE: f64 = (1u64 << 52) as f64;
    // The bits are a broken line through the logarithm to the base 2, and this is its sag.
    let sag = |bits: i64| {
        let fraction = (bits & ((1 << 52) - 1)) as f64 / ONE;
        0.345 * ONE * fraction * (1.0 - fraction)
    };
    let (bits, one) = (x.abs().to_bits() as i64, 1f64.to_bits() as i64);
    let wanted = (one + (((bits - one) as f64 + sag(bits)) * (-1.0 / f64::from(n))) as i64).max(0);
    f64::from_bits((wanted - sag(wanted) as i64) as u64)
}

/// Where large forces cancel near 0, their rounding moves a step's solution by about this much. A
/// correction below it that won't shrink is that noise.
pub(super) const UNRESOLVED: f64 = 1e-13;
