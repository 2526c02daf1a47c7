//! Explicit Runge-Kutta methods with a fixed step. None is stable on a stiff system.

use super::{Span, Stepper, System, accumulate, advance};
use crate::error::Result;

/// kᵢ = f(t + cᵢ h, y + h Σ aᵢⱼ kⱼ), and y′ = y + h Σ bᵢ kᵢ.
pub(super) struct Tableau {
    a: &'static [&'static [f64]],
    b: &'static [f64],
    c: &'static [f64],
}

pub(super) const EULER: Tableau = Tableau { a: &[&[]], b: &[1.0], c: &[0.0] };
pub(super) const MIDPOINT: Tableau = Tableau { a: &[&[], &[0.5]], b: &[0.0, 1.0], c: &[0.0, 0.5] };
pub(super) const HEUN: Tableau = Tableau { a: &[&[], &[1.0]], b: &[0.5, 0.5], c: &[0.0, 1.0] };
pub(super) const RK4: Tableau = Tableau {
    a: &[&[], &[0.5], &[0.0, 0.5], &[0.0, 0.0, 1.0]],
    b: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    c: &[0.0, 0.5, 0.5, 1.0],
};

pub(super) struct RungeKutta {
    tableau: &'static Tableau,
    slopes: Vec<Vec<f64>>,
}

impl RungeKutta {
    pub fn boxed(tableau: &'static Tableau) -> Box<dyn Stepper> {
        Box::new(Self { tableau, slopes: vec![Vec::new(); tableau.b.len()] })
    }
}

impl Stepper for RungeKutta {
    fn step(&mut self, system: &mut dyn System, span: Span, y: &[f64], next: &mut [f64]) -> Result<()> {
        let Tableau { a, b, c } = self.tableau;
        for stage in 0..b.len() {
            let (earlier, rest) = self.slopes.split_at_mut(stage);
            rest[0].resize(y.len(), 0.0);
            if stage > 0 {
                combine(next, y, span.h, a[stage], earlier);
            }
            system.derivative(span.at(c[stage]), if stage > 0 { next } else { y }, &mut rest[0])?;
        }
        combine(next, y, span.h, b, &self.slopes);
        Ok(())
    }

    fn evaluations(&self, _: &dyn System) -> u64 {
        self.slopes.len() as u64
    }
}

/// out = y + h Σ wᵢ kᵢ. The small terms are summed first, so that y is rounded once.
fn combine(out: &mut [f64], y: &[f64], h: f64, weights: &[f64], slopes: &[Vec<f64>]) {
    /// A block stays in the cache while it is summed, so a large state is walked once.
    const BLOCK: usize = 512;
    let terms = || weights.iter().zip(slopes).filter(|(weight, _)| **weight != 0.0);
    if let (1, Some((weight, slope))) = (terms().count(), terms().next()) {
        return advance(out, y, h * weight, slope);
    }
    for (index, out) in out.chunks_mut(BLOCK).enumerate() {
        let start = index * BLOCK;
        out.fill(0.0);
        terms().for_each(|(&weight, slope)| accumulate(out, weight, &slope[start..]));
        out.iter_mut().zip(&y[start..]).for_each(|(out, y)| *out = y + h * *out);
    }
}
