//! The user's own methods: a Butcher tableau, or a rule written as a closure.

use std::sync::{Arc, Mutex};

use super::runge_kutta::{Coefficients, RungeKutta};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::numerics::{is_finite, largest};
use crate::ode::Span;
use crate::ode::step::{Step, Stepper, UNRESOLVED, Verdict};
use crate::ode::vectors::{combine, provide};
use crate::platform::threads::locked;
use crate::text;

/// kᵢ = f(t + cᵢ h, y + h Σ aᵢⱼ kⱼ), and y′ = y + h Σ bᵢ kᵢ.
#[derive(Clone, PartialEq)]
pub(crate) struct OwnTableau {
    pub a: Vec<Vec<f64>>,
    pub b: Vec<f64>,
    pub c: Vec<f64>,
}

impl OwnTableau {
    /// Rows of `a` may leave out their last zeros. Without `c`, it is their sums.
    pub fn new(mut a: Vec<Vec<f64>>, b: Vec<f64>, c: Option<Vec<f64>>) -> Result<Self> {
        let c = c.unwrap_or_else(|| a.iter().map(|row| row.iter().sum()).collect());
        let stages = b.len();
        if a.len() != stages || c.len() != stages || a.iter().any(|row| row.len() > stages) {
            let weights = text::count(stages, "weight");
            let message = format!("`b` has {weights}, so `a` must be {stages} x {stages} and `c` as long");
            return Err(Error::invalid(message).with_help("the first row of an explicit method is all zeros"));
        }
        all_finite("a", &a.concat()).and(all_finite("b", &b))?;
        if !c.iter().all(|c| (-1e-12..=1.0 + 1e-12).contains(c)) {
            let message = "each `c` must be from 0 to 1, so that its stage lies within the step";
            return Err(Error::invalid(message));
        }
        let sum: f64 = b.iter().sum();
        if (sum - 1.0).abs() > 1e-6 {
            return Err(Error::invalid(format!("the weights `b` must sum to 1, not {}", text::short(sum)))
                .with_help("with any other sum, no step is short enough to give the right answer"));
        }
        a.iter_mut().for_each(|row| row.resize(stages, 0.0));
        Ok(Self { a, b, c: c.iter().map(|c| c.clamp(0.0, 1.0)).collect() })
    }

    pub fn is_explicit(&self) -> bool {
        self.c[0] == 0.0
            && self.a.iter().enumerate().all(|(stage, row)| row[stage..].iter().all(|&a| a == 0.0))
    }

    pub(in crate::ode) fn stepper(&self) -> Box<dyn Stepper> {
        if !self.is_explicit() {
            let terms = |row: &Vec<f64>| row.iter().copied().enumerate().collect();
            let rows = self.a.iter().chain([&self.b]).map(terms).collect();
            return Box::new(Iterated { rows, c: self.c.clone(), slopes: Vec::new(), last: Vec::new() });
        }
        let a: Vec<&[f64]> = self.a.iter().map(Vec::as_slice).collect();
        Box::new(RungeKutta::new(&Coefficients { a: &a, b: &self.b, c: &self.c, errors: &[], dense: &[] }))
    }
}

/// An implicit tableau, whose stages are found by substitution. That needs a step that is not stiff.
struct Iterated {
    /// Those of `a`, and then `b`.
    rows: Vec<Vec<(usize, f64)>>,
    c: Vec<f64>,
    slopes: Vec<Vec<f64>>,
    last: Vec<f64>,
}

impl Stepper for Iterated {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let (Self { rows, c, slopes, last }, h) = (self, step.span.h);
        slopes.iter_mut().for_each(Vec::clear);
        provide(slopes, c.len(), step.y.len());
        let (mut is_settled, mut least) = (false, f64::INFINITY);
        for _ in 0..200 {
            let mut change = 0.0;
            for (stage, &c) in c.iter().enumerate() {
                combine(step.next, Some(step.y), h, &rows[stage], slopes);
                last.clone_from(&slopes[stage]);
                step.f.derivative(step.span.at(c), step.next, &mut slopes[stage])?;
                let changes = slopes[stage].iter().zip(&*last).map(|(new, old)| h * (new - old));
                change = largest(changes.chain([change]));
            }
            combine(step.next, Some(step.y), h, &rows[c.len()], slopes);
            let size = largest(step.next.iter().chain(step.y).copied());
            is_settled = change <= 1e-11 * size + UNRESOLVED || !is_finite(step.next);
            let is_stalled = is_settled && (change >= least || change.is_nan());
            if change <= 1e-16 * size || is_stalled || change > 1e6 * least {
                break;
            }
            least = least.min(change);
        }
        Ok(if is_settled { Verdict::Accepted } else { Verdict::Rejected })
    }
}

/// f(t, y, out), or for a rule of x″ = a: a(t, [x, v], out).
pub(crate) type Slope<'a> = dyn FnMut(f64, &[f64], &mut [f64]) -> Result<()> + 'a;

/// A step that a script or a host has written.
pub(crate) trait OwnRule: Send + Sync {
    /// Whether it is a rule for x″ = a, whose y is [x, v].
    fn is_second_order(&self) -> bool;
    fn step(&self, f: &mut Slope, span: Span, y: &[f64], next: &mut [f64]) -> Result<()>;
}

/// A name that a rule has, or that the command line expects one to get.
pub(crate) struct Own {
    pub name: String,
    pub rule: Mutex<Option<Arc<dyn OwnRule>>>,
}

impl Own {
    pub fn rule(&self) -> Option<Arc<dyn OwnRule>> {
        locked(&self.rule).clone()
    }
}

impl Stepper for Arc<Own> {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let rule = self.rule().ok_or_else(|| crate::ode::method::unknown(&self.name, &[], None))?;
        let (n, used) = (step.f.system.positions(), step.y.len() - step.f.system.unused());
        let (mut whole, mut slope) = (step.y.to_vec(), vec![0.0; step.y.len()]);
        step.next.copy_from_slice(step.y);
        if !rule.is_second_order() {
            let mut f = |t, y: &[f64], out: &mut [f64]| {
                whole[..used].copy_from_slice(y);
                step.f.derivative(t, &whole, &mut slope).map(|()| out.copy_from_slice(&slope[..used]))
            };
            rule.step(&mut f, step.span, &step.y[..used], &mut step.next[..used])?;
            return Ok(Verdict::Accepted);
        }
        // Each of the rest is a velocity, whose position nothing reads.
        let half = used - n;
        let unpad = |padded: &[f64], y: &mut [f64]| {
            y[..n].copy_from_slice(&padded[..n]);
            y[n..used].copy_from_slice(&padded[half..]);
        };
        let mut f = |t, padded: &[f64], out: &mut [f64]| {
            unpad(padded, &mut whole);
            step.f.acceleration(t, &whole, &mut slope[n..]).map(|()| out.copy_from_slice(&slope[n..used]))
        };
        let padded = [&step.y[..n], &vec![0.0; half - n], &step.y[n..used]].concat();
        let mut next = padded.clone();
        rule.step(&mut f, step.span, &padded, &mut next)?;
        unpad(&next, step.next);
        Ok(Verdict::Accepted)
    }
}
