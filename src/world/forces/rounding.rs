//! How far rounding within the forces may move each acceleration, however small the motion is.

use super::features::{Bounded, Subject, read_subject};
use super::{Evaluator, Forces, Kind};
use crate::numerics::largest;
use crate::world::{End, Input, Role, Stage};

impl Evaluator {
    /// The most in any of its first `outputs`.
    fn rounding(&mut self, stage: &Stage, subjects: &[Subject], outputs: usize) -> f64 {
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
        let (len, model) = (self.masses.len(), stage.world.model());
        let mut add = |row: usize, force: f64| {
            (0..3).for_each(|axis| out[axis * len + row] += force * self.inverse_masses[row])
        };
        for link in model.springs.items() {
            let anchors =
                link.ends.iter().map(|end| if let End::Point(point) = end { point.amax() } else { 0.0 });
            let error = f64::EPSILON * link.k * (link.rest + anchors.sum::<f64>());
            link.bodies().filter_map(|id| model.bodies.find(id)).for_each(|row| add(row, error));
        }
        for applied in self.conservative.iter().chain(&self.others) {
            let Kind::Law(law) = &applied.kind else { continue };
            let evaluator = &mut self.evaluators[law.evaluator];
            let count = evaluator.role.subjects();
            // Each body with the next stands for all its pairs.
            for subjects in evaluator.targets(len).windows(count) {
                let error =
                    if evaluator.role == Role::Torque { 0.0 } else { evaluator.rounding(stage, subjects, 3) };
                subjects.iter().for_each(|subject| add(subject.0, error));
            }
        }
        for &(slot, evaluator) in &self.rates {
            out[3 * len + slot] += self.evaluators[evaluator].rounding(stage, &[], 1);
        }
    }
}
