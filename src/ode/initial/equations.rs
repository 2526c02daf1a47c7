//! A user's function as a system.

use super::mass::Mass;
use crate::error::{Error, Result};
use crate::numerics::Context;
use crate::numerics::VectorFunction;
use crate::ode::{Entry, Jacobian, System};
use crate::text;

pub(super) struct Equations<'a> {
    pub function: &'a mut dyn VectorFunction,
    pub context: &'a dyn Context,
    pub mass: Mass,
    /// Half of y under a method for x″ = a, and else 0.
    pub positions: usize,
    /// The times that f may see: a hair short of a declared stop, so that it shows this side of its jump.
    pub window: [f64; 2],
    pub scratch: Vec<f64>,
}

impl Equations<'_> {
    pub fn clamped(&self, t: f64) -> f64 {
        t.max(self.window[0]).min(self.window[1])
    }
}

impl System for Equations<'_> {
    fn positions(&self) -> usize {
        self.positions
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let mut whole = std::mem::take(&mut self.scratch);
        whole.resize(y.len(), 0.0);
        self.derivative(t, y, &mut whole)?;
        out.copy_from_slice(&whole[self.positions..]);
        self.scratch = whole;
        Ok(())
    }

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.function.evaluate(&[self.clamped(t)], y, out)?;
        self.mass.divide(out);
        let n = self.positions;
        match (0..n).find(|&i| (out[i] - y[n + i]).abs() > 1e-14 * y[n + i].abs()) {
            None => Ok(()),
            Some(i) => Err(not_second_order(&format!(
                "the derivative of y[{i}] is not y[{}] at t = {}",
                n + i,
                text::short(t)
            ))),
        }
    }

    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        let (time, entries) = (self.clamped(t), &mut out.entries);
        let mut add = |row: usize, column: usize, by_value| {
            entries.push(Entry { row: row as u32, column: column as u32, by_position: 0.0, by_value })
        };
        if !self.mass.is_regular() {
            return self.function.jacobian(&[time], y, y.len(), &mut add);
        }
        let mut columns = vec![vec![0.0; y.len()]; y.len()];
        self.function
            .jacobian(&[time], y, y.len(), &mut |row, column, slope| columns[column][row] = slope)?;
        for (column, slopes) in columns.iter_mut().enumerate() {
            self.mass.divide(slopes);
            slopes
                .iter()
                .enumerate()
                .filter(|(_, slope)| **slope != 0.0)
                .for_each(|(row, &slope)| add(row, column, slope));
        }
        Ok(())
    }

    fn describe(&self, component: usize) -> String {
        format!("y[{component}]")
    }

    fn check_interrupt(&self) -> Result<()> {
        self.context.check_interrupt()
    }

    fn mass(&self) -> Option<&[(u32, u32, f64)]> {
        self.mass.singular()
    }
}

pub(super) fn not_second_order(reason: &str) -> Error {
    Error::invalid(format!("this method is for x″ = a, and {reason}"))
        .with_help("put all positions in y and then their velocities, and let f give those velocities first; or use another method")
}
