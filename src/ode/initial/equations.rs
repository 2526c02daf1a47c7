//! A user's function as a system.

use super::mass::Mass;
use crate::error::{Error, Result};
use crate::kernel::{Enclosure, Scalar, Series};
use crate::numerics::{Monitor, VectorFunction};
use crate::ode::{
    Entry, ErrorScales, FeatureSearch, Formulas, Jacobian, Linearisation, Manifold, Rates, SAMPLES, Samples,
    Stretch, Tracing, Track, check_size, no_formula,
};
use crate::text;

pub(super) struct Equations<'a> {
    pub function: &'a mut dyn VectorFunction,
    pub context: &'a dyn Monitor,
    pub mass: Mass,
    /// Half of y under a method for x″ = a, and else 0.
    pub positions: usize,
    /// The times that f may see: just short of a declared stop, so that it shows this side of its jump.
    pub window: [f64; 2],
    pub scratch: Vec<f64>,
}

impl<'a> Equations<'a> {
    pub fn new(function: &'a mut dyn VectorFunction, context: &'a dyn Monitor, window: [f64; 2]) -> Self {
        Self { function, context, mass: Mass::Identity, positions: 0, window, scratch: Vec::new() }
    }

    pub fn clamped(&self, t: f64) -> f64 {
        t.max(self.window[0]).min(self.window[1])
    }

    #[inline(never)]
    fn check_velocities(&self, t: f64, y: &[f64], slope: &[f64]) -> Result<()> {
        let n = self.positions;
        let differs = |&i: &usize| (slope[i] - y[n + i]).abs() > 1e-14 * y[n + i].abs();
        let Some(i) = (0..n).find(differs) else { return Ok(()) };
        let t = text::short(t);
        Err(not_second_order(&format!("the derivative of y[{i}] is not y[{}] at t = {t}", n + i)))
    }
}

impl Rates for Equations<'_> {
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
        if self.positions == 0 { Ok(()) } else { self.check_velocities(t, y, out) }
    }

    fn is_closed(&self) -> bool {
        true
    }

    fn describe(&self, component: usize) -> String {
        format!("y[{component}]")
    }

    fn check_interrupt(&self) -> Result<()> {
        self.context.check_interrupt()
    }
}

impl Linearisation for Equations<'_> {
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
            (0..y.len()).filter(|&row| slopes[row] != 0.0).for_each(|row| add(row, column, slopes[row]));
        }
        Ok(())
    }

    fn mass(&self) -> Option<&[(u32, u32, f64)]> {
        self.mass.singular()
    }
}

impl Formulas for Equations<'_> {
    fn trace(&mut self, _t: f64, _y: &[f64], tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        tracing.blame(self.function.location());
        let f = self.function.copy_formula(&[tracing.time], &tracing.state).map_err(no_formula)?;
        if !self.mass.is_regular() {
            return Ok(f);
        }
        let mut rates = vec![Scalar::ZERO; f.len()];
        for (index, &part) in f.iter().enumerate() {
            let mut column: Vec<f64> = (0..f.len()).map(|row| f64::from(row == index)).collect();
            self.mass.divide(&mut column);
            for (rate, &share) in rates.iter_mut().zip(&column).filter(|(_, share)| **share != 0.0) {
                *rate = rate.plus(share * part);
            }
            check_size()?;
        }
        Ok(rates)
    }

    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        self.function.kept_series().filter(|_| self.mass.is_identity())
    }

    fn may_hide_features(&mut self) -> bool {
        self.function.bounds().is_some_and(|(bounds, _)| bounds.may_hide_features())
    }

    fn find_features(&mut self, samples: &mut Samples, search: &mut FeatureSearch) -> Result<()> {
        let time = Track::line([samples.times[0], samples.times[SAMPLES - 1]].map(|time| self.clamped(time)));
        let mut allowed: Vec<f64> = (0..samples.states[0].len()).map(|at| search.allowed(at)).collect();
        if !self.mass.is_identity() {
            let least = allowed.iter().copied().fold(f64::INFINITY, f64::min) / self.mass.gain(allowed.len());
            allowed.fill(least);
        }
        let Some((bounds, values)) = self.function.bounds() else { return Ok(()) };
        search.examine(bounds, &inputs(time, samples, values), &|output| allowed[output])
    }

    fn add_rounding(&mut self, t: f64, y: &[f64], out: &mut [f64]) {
        let Some((bounds, values)) = self.function.bounds() else { return };
        let input = |slot: usize| match slot {
            0 => (t, true),
            _ => y.get(slot - 1).map_or_else(|| (values[slot], false), |&y| (y, true)),
        };
        let mut errors: Vec<f64> = bounds.rounding(input).collect();
        self.mass.divide(&mut errors);
        out.iter_mut().zip(errors).for_each(|(sum, error)| *sum += error.abs());
    }
}

impl Manifold for Equations<'_> {}

impl ErrorScales for Equations<'_> {}

impl crate::ode::Multirate for Equations<'_> {}

/// The inputs of a function of (t, y) along a step: those two, and then the `values` that it has captured.
pub(super) fn inputs<'a>(
    time: Track,
    samples: &Samples,
    values: &'a [f64],
) -> impl Fn(usize, Stretch) -> Enclosure + use<'a> {
    let state = (0..samples.states[0].len()).map(|component| samples.component(component));
    let tracks: Vec<Track> = [time].into_iter().chain(state).collect();
    move |slot, stretch| {
        tracks.get(slot).map_or_else(|| Enclosure::constant(values[slot]), |it| it.over(stretch))
    }
}

pub(super) fn not_second_order(reason: &str) -> Error {
    Error::invalid(format!("this method is for x″ = a, and {reason}"))
        .with_help("put all positions in y and then their velocities, and let f give those velocities first; or use another method")
}
