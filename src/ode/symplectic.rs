//! Methods for x″ = a. They are symplectic where a depends on x alone.

use super::{Span, Stepper, System, accumulate, advance};
use crate::error::Result;

/// v += h a(t, x, v), then x += h v.
#[derive(Default)]
pub(super) struct SymplecticEuler;

impl Stepper for SymplecticEuler {
    fn step(&mut self, system: &mut dyn System, span: Span, y: &[f64], next: &mut [f64]) -> Result<()> {
        let n = system.positions();
        let (x, v) = next.split_at_mut(n);
        system.acceleration(span.start, y, v)?;
        v.iter_mut().zip(&y[n..]).for_each(|(a, v)| *a = v + span.h * *a);
        advance(x, &y[..n], span.h, v);
        Ok(())
    }

    fn evaluations(&self, _: &dyn System) -> u64 {
        1
    }
}

/// x += h v + h² a₀/2, then v += h (a₀ + a₁)/2.
///
/// a₁ is taken at the predicted velocity v + h a₀, which keeps the order at 2 under damping. It
/// serves as the next a₀ only where velocity plays no part, so a restart changes no bits.
#[derive(Default)]
pub(super) struct VelocityVerlet {
    acceleration: Vec<f64>,
    half_kicked: Vec<f64>,
    /// The time at which `acceleration` holds.
    carried_to: Option<f64>,
}

impl Stepper for VelocityVerlet {
    fn step(&mut self, system: &mut dyn System, span: Span, y: &[f64], next: &mut [f64]) -> Result<()> {
        let (n, h) = (system.positions(), span.h);
        self.acceleration.resize(y.len() - n, 0.0);
        self.half_kicked.resize(y.len() - n, 0.0);
        if self.carried_to.take() != Some(span.start) {
            system.acceleration(span.start, y, &mut self.acceleration)?;
        }
        advance(&mut self.half_kicked, &y[n..], h / 2.0, &self.acceleration);
        advance(&mut next[..n], &y[..n], h, &self.half_kicked);
        advance(&mut next[n..], &y[n..], h, &self.acceleration);
        system.acceleration(span.end, next, &mut self.acceleration)?;
        next[n..].copy_from_slice(&self.half_kicked);
        accumulate(&mut next[n..], h / 2.0, &self.acceleration);
        self.carried_to = system.ignores_velocity().then_some(span.end);
        Ok(())
    }

    fn evaluations(&self, system: &dyn System) -> u64 {
        if system.ignores_velocity() { 1 } else { 2 }
    }

    fn restart(&mut self) {
        self.carried_to = None;
    }
}
