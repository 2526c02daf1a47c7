//! How far rounding within the forces may move each acceleration, however small the motion is.

use super::features::{Bounded, Subject, read_subject};
use super::{Forces, Stencil};
use crate::model::{End, Input, Stage};
use crate::numerics::largest;

impl Stencil {
    /// The most in any of its first `outputs`.
    pub fn rounding(&mut self, stage: &Stage, subjects: &[Subject], outputs: usize) -> f64 {
        let Some(Bounded { bounds, inputs, values }) = self.bounded() else { return 0.0 };
        let input = |slot: usize| {
            let Ok(place) = inputs.binary_search_by_key(&slot, |input| input.0) else {
                return (values[slot], false);
            };
            let input = &inputs[place].1;
            let value = read_subject(stage, input, subjects).or_else(|| stage.read(input));
            (value.unwrap_or(f64::NAN), !matches!(input, Input::Property { .. }))
        };
        largest(bounds.rounding(input).take(outputs))
    }
}

impl Forces {
    /// `out` has the accelerations, and then the variables' rates.
    pub fn add_rounding(&mut self, stage: &Stage, out: &mut [f64]) {
        let (len, model) = (self.masses.len(), stage.cx.model);
        let mut add = |row: usize, force: f64| {
            (0..3).for_each(|axis| out[axis * len + row] += force * self.inverse_masses[row])
        };
        for spring in model.springs.items() {
            let anchors =
                spring.ends.iter().map(|end| if let End::Point(point) = end { point.amax() } else { 0.0 });
            let error = f64::EPSILON * spring.k * (spring.rest + anchors.sum::<f64>());
            spring.bodies().filter_map(|id| model.bodies.find(id)).for_each(|row| add(row, error));
        }
        self.elements.iter().for_each(|it| it.force.visit_rounding(stage, &mut self.stencils, &mut add));
        for &(slot, stencil) in &self.rates {
            out[3 * len + slot] += self.stencils[stencil].rounding(stage, &[], 1);
        }
    }
}
