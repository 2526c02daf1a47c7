//! Methods for x″ = a. All but `constant_acceleration` are symplectic where a depends on x alone,
//! and all keep their order where it depends on v. The rest of y is treated as velocities are.

use super::rattle::Rattle;
use crate::error::Result;
use crate::numerics::{is_finite, largest};
use crate::ode::step::{END, START, Step, Stepper, UNRESOLVED, Verdict};
use crate::ode::vectors::{accumulate, advance, provide};
use crate::platform::simd::for_parts;

/// v += h a(t, x, v), then x += h v.
pub(in crate::ode) struct SymplecticEuler;

impl Stepper for SymplecticEuler {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        if step.f.system.is_constrained() {
            return Rattle::Euler.step(step);
        }
        let (n, h, y) = (step.f.system.positions(), step.span.h, step.y);
        let (x, v) = step.next.split_at_mut(n);
        step.f.acceleration(step.span.start, y, v)?;
        for_parts(
            v,
            #[inline(always)]
            |start, v| v.iter_mut().zip(&y[n + start..]).for_each(|(a, v)| *a = v + h * *a),
        );
        advance(x, &y[..n], h, v);
        Ok(Verdict::Accepted)
    }
}

/// x += h v + h² a/2, and v += h a.
pub(in crate::ode) struct ConstantAcceleration;

impl Stepper for ConstantAcceleration {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        step.use_start_slope()?;
        let (n, h, slope) = (step.f.system.positions(), step.span.h, &step.slopes.at[START]);
        advance(step.next, step.y, h, slope);
        accumulate(&mut step.next[..n], h * h / 2.0, &slope[n..]);
        Ok(Verdict::Accepted)
    }
}

/// Three forms of x += h v½, which differ in where v½ comes from. Without an earlier step of this
/// length they all take v + h a₀/2.
///
/// The velocity that they report is v½ + h a₁/2. a₁ is taken at v½ + h a₀/2, and so serves as the
/// next a₀ only where velocity plays no part.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::ode) enum Verlet {
    Velocity,
    /// (x − the last x) / h + h a₀, so that x becomes 2x − the last x + h² a₀.
    Positions,
    /// The last v½ + h a₀.
    Leapfrog,
}

impl Stepper for Verlet {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        if step.f.system.is_constrained() {
            return Rattle::Verlet.step(step);
        }
        step.use_start_slope()?;
        let (n, h, y) = (step.f.system.positions(), step.span.h, step.y);
        provide(&mut step.slopes.at, 3, y.len());
        let [start, end, half, ..] = &mut step.slopes.at[..] else { unreachable!("three were provided") };
        let (before, half, history) = (&start[n..], &mut half[n..], &mut step.memory.history);
        advance(half, &y[n..], h / 2.0, before);
        if *self != Self::Velocity {
            let is_alike = step.memory.steps.repeats(h);
            match (*self, history.first().filter(|_| is_alike)) {
                (Self::Positions, Some(last)) => {
                    (0..n).for_each(|i| half[i] = (y[i] - last[i]) / h + h * before[i])
                }
                (_, Some(last)) => advance(half, &last[n..], h, before),
                (_, None) => {}
            }
            provide(history, 1, y.len());
            history[0][..n].copy_from_slice(&y[..n]);
            history[0][n..].copy_from_slice(half);
        }
        advance(&mut step.next[..n], &y[..n], h, half);
        advance(&mut step.next[n..], half, h / 2.0, before);
        step.f.system.acceleration(step.span.end, step.next, &mut end[n..])?;
        advance(&mut step.next[n..], half, h / 2.0, &end[n..]);
        end[..n].copy_from_slice(&step.next[n..2 * n]);
        step.slopes.is_known[END] = step.f.system.ignores_velocity();
        step.f.count += u64::from(!step.slopes.is_known[END]);
        Ok(Verdict::Accepted)
    }
}

pub(crate) const YOSHIDA: f64 = 1.351_207_191_959_657_5;

/// Three drift-kick-drift steps of w h, (1 − 2w) h and w h, with w = 1 / (2 − ∛2). A kick takes a at
/// the mean of the velocities before and after it, found by iteration, since only a symmetric step
/// gives order 4. Every kick falls within the step.
#[derive(Default)]
pub(in crate::ode) struct Yoshida {
    before: Vec<f64>,
    acceleration: Vec<f64>,
}

impl Yoshida {
    /// False if the velocity does not settle.
    fn kick(&mut self, step: &mut Step, time: f64, h: f64) -> Result<bool> {
        let n = step.f.system.positions();
        step.next[n..].clone_into(&mut self.before);
        self.acceleration.resize(self.before.len(), 0.0);
        let (mut is_settled, mut last_change) = (false, f64::INFINITY);
        for _ in 0..100 {
            step.f.acceleration(time, step.next, &mut self.acceleration)?;
            is_settled = step.f.system.ignores_velocity() || !is_finite(&self.acceleration);
            if is_settled {
                break;
            }
            let parts = step.next[n..].iter_mut().zip(&self.before).zip(&self.acceleration);
            let change = largest(parts.map(|((mean, v), a)| {
                let old = std::mem::replace(mean, v + h / 2.0 * a);
                *mean - old
            }));
            let size = largest(step.next[n..].iter().chain(&self.before).copied());
            is_settled =
                change <= 1e-10 * size + UNRESOLVED * largest(step.next[..n].iter().copied()).max(1.0);
            if change <= 1e-15 * size || (is_settled && change >= last_change) || change > 1e3 * last_change {
                break;
            }
            last_change = last_change.min(change);
        }
        advance(&mut step.next[n..], &self.before, h, &self.acceleration);
        Ok(is_settled)
    }
}

impl Stepper for Yoshida {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        const W: f64 = YOSHIDA;
        if step.f.system.is_constrained() {
            return Rattle::Yoshida.step(step);
        }
        let (n, h) = (step.f.system.positions(), step.span.h);
        let drift = |y: &mut [f64], fraction: f64| {
            let (x, v) = y.split_at_mut(n);
            accumulate(x, fraction * h, v);
        };
        step.next.copy_from_slice(step.y);
        let mut reached = 0.0;
        for (place, weight) in [(W / 2.0, W), (0.5, 1.0 - 2.0 * W), (1.0 - W / 2.0, W)] {
            drift(step.next, place - std::mem::replace(&mut reached, place));
            if !self.kick(step, step.span.at(place), weight * h)? {
                return Ok(Verdict::Rejected);
            }
        }
        drift(step.next, 1.0 - reached);
        Ok(Verdict::Accepted)
    }
}
