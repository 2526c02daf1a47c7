//! Integrators written in Rust.

use std::sync::Arc;

use super::World;
use crate::error::{Error, Result};
use crate::ode::{OwnRule, Slope, Span};

/// The equations that a step advances.
pub struct Equations<'a> {
    slope: &'a mut Slope<'a>,
    len: usize,
    parts: usize,
}

impl Equations<'_> {
    /// f(t, y), for a rule of the first order.
    pub fn derivative(&mut self, time: f64, y: &[f64]) -> Result<Vec<f64>> {
        self.evaluate(time, &[y])
    }

    /// a(t, x, v), for a rule of the second order.
    pub fn acceleration(&mut self, time: f64, x: &[f64], v: &[f64]) -> Result<Vec<f64>> {
        self.evaluate(time, &[x, v])
    }

    fn evaluate(&mut self, time: f64, state: &[&[f64]]) -> Result<Vec<f64>> {
        if state.len() != self.parts || state.iter().any(|part| part.len() != self.len) {
            let usage = ["derivative(t, y)", "acceleration(t, x, v)"][self.parts - 1];
            let message = format!("this rule must call `{usage}`, on slices of {} numbers", self.len);
            return Err(Error::invalid(message));
        }
        let mut result = vec![0.0; self.len];
        (self.slope)(time, &state.concat(), &mut result).map(|()| result)
    }
}

/// With how many parts its state has: y, or x and v.
struct Rule<F>(F, usize);

impl<F: Fn(&mut Equations, f64, &mut [f64], f64) -> Result<()> + Send + Sync> OwnRule for Rule<F> {
    fn is_second_order(&self) -> bool {
        self.1 == 2
    }

    fn step(&self, slope: &mut Slope, span: Span, y: &[f64], next: &mut [f64]) -> Result<()> {
        next.copy_from_slice(y);
        self.0(&mut Equations { slope, len: y.len() / self.1, parts: self.1 }, span.start, next, span.h)
    }
}

impl World {
    /// Names a method with a fixed step. `rule(f, t, y, h)` advances y in place. The name then works wherever a
    /// method's does, in this world, its forks and its scene's script.
    ///
    /// ```
    /// let mut world = sprung::World::new();
    /// world.add_integrator("my_euler", |f, t, y, h| {
    ///     let slope = f.derivative(t, y)?;
    ///     y.iter_mut().zip(slope).for_each(|(y, slope)| *y += h * slope);
    ///     Ok(())
    /// })?;
    /// world.set_integrator(sprung::Integrator::Custom("my_euler".into()))?;
    /// world.set_gravity([0.0, -10.0, 0.0])?;
    /// let ball = world.add_particle(sprung::Particle::at([0.0; 3]))?;
    /// world.steps(100)?;
    /// assert!((world.position(ball)?.y + 4.95).abs() < 1e-12);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_integrator(
        &mut self,
        name: &str,
        rule: impl Fn(&mut Equations, f64, &mut [f64], f64) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        self.host.steppers.define(name, Some(Arc::new(Rule(rule, 1))))
    }

    /// The same for x″ = a: `rule(f, t, x, v, h)` advances x and v in place.
    pub fn add_second_order_integrator(
        &mut self,
        name: &str,
        rule: impl Fn(&mut Equations, f64, &mut [f64], &mut [f64], f64) -> Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let on_halves = move |f: &mut Equations, t: f64, y: &mut [f64], h: f64| {
            let (x, v) = y.split_at_mut(y.len() / 2);
            rule(f, t, x, v, h)
        };
        self.host.steppers.define(name, Some(Arc::new(Rule(on_halves, 2))))
    }
}
