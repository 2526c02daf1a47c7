//! The formulas that follow from a function's: its forces, torques, derivatives and rates.

use super::Compiled;
use crate::forces::stencil::inputs::KernelInput;
use crate::kernel::{Scalar, Seed, sparse_tangents, tangents};
use crate::model::{BodyId, Input, Total};

/// How a quaternion changes as it turns at ω: by ω q / 2.
fn turning([w, x, y, z]: [Scalar; 4], [a, b, c]: [Scalar; 3]) -> [Scalar; 4] {
    [-(a * x + b * y + c * z), a * w + b * z - c * y, b * w + c * x - a * z, c * w + a * y - b * x]
        .map(|part| 0.5 * part)
}

/// The seeds of turns about the three axes, as the directions from `first` on.
pub(crate) fn turns(rot: [Scalar; 4], first: usize) -> impl Iterator<Item = Seed> {
    (0..3).flat_map(move |axis| {
        let rates = turning(rot, [0, 1, 2].map(|other| f64::from(other == axis).into()));
        rot.into_iter().zip(rates).map(move |(part, rate)| (part, first + axis, rate))
    })
}

impl Compiled {
    /// The quaternion among the inputs, where `component_of` picks its parts. It is read whole or not at all.
    fn rotation(&self, component_of: impl Fn(&Input) -> Option<usize>) -> Option<[Scalar; 4]> {
        let part = |at: usize| {
            let found =
                self.formula.inputs.iter().find(|(_, input)| component_of(input) == Some(Input::ROT + at));
            found.map(|(slot, _)| Scalar::input(*slot))
        };
        Some([part(0)?, part(1)?, part(2)?, part(3)?])
    }

    pub fn rotation_of(&self, wanted: BodyId) -> Option<[Scalar; 4]> {
        self.rotation(|input| match *input {
            Input::Captured { body, component } if body == wanted => Some(component),
            _ => None,
        })
    }

    /// F = −∇U for a potential; the second body of a pair force gets the opposite.
    pub fn forces(&self) -> Vec<Scalar> {
        let value = &self.formula.value;
        if !self.role.is_potential() {
            let both = value.iter().copied().chain(value.iter().map(|&part| -part));
            return both.take(3 * self.role.subjects()).collect();
        }
        self.forces_of(value[0])
    }

    pub fn forces_of(&self, energy: Scalar) -> Vec<Scalar> {
        let seed = |&(slot, kernel_input): &(usize, KernelInput)| match kernel_input {
            KernelInput::Motion { subject, component: axis @ 0..3 } => {
                Some((Scalar::input(slot), 3 * subject + axis, Scalar::ONE))
            }
            _ => None,
        };
        let seeds: Vec<_> = self.kernel_inputs.iter().filter_map(seed).collect();
        tangents(&[energy], &seeds, 3 * self.role.subjects())[0].iter().map(|&slope| -slope).collect()
    }

    /// By the input in each slot, if there is one.
    pub fn slopes_by(&self, energy: Scalar, slots: impl Iterator<Item = Option<usize>>) -> Vec<Scalar> {
        let slots: Vec<_> = slots.collect();
        let seeds = slots
            .iter()
            .enumerate()
            .filter_map(|(at, slot)| Some((Scalar::input((*slot)?), at, Scalar::ONE)));
        tangents(&[energy], &seeds.collect::<Vec<Seed>>(), slots.len()).concat()
    }

    /// By each of [`Self::sums_of_subjects`], of one subject.
    pub fn slopes_by_sums_of(&self, subject: usize, energy: Scalar) -> Vec<Scalar> {
        let slot = |sum| {
            self.formula.inputs.iter().find(|it| (it.1.subject(), it.1.sum()) == (Some(subject), Some(sum)))
        };
        self.slopes_by(energy, self.sums_of_subjects().into_iter().map(|sum| slot(sum).map(|it| it.0)))
    }

    /// −∂U/∂q, for so many directions q.
    pub fn loads(&self, seeds: &[Seed], directions: usize) -> Vec<Scalar> {
        tangents(&self.formula.value, seeds, directions)[0].iter().map(|&slope| -slope).collect()
    }

    pub fn differentiate(&mut self) -> Vec<Scalar> {
        let mut results = if self.role.subjects() > 0 { self.forces() } else { self.formula.value.clone() };
        if !self.pushed.is_empty() {
            results.extend(self.reactions().chunks(6).flat_map(|load| &load[..3]));
        }
        let kernel_inputs: Vec<_> = self.moving_inputs().collect();
        let seeds = kernel_inputs.iter().zip(0..);
        let seeds: Vec<_> =
            seeds.map(|(input, index)| (Scalar::input(input.0), index, Scalar::ONE)).collect();
        let by_result = sparse_tangents(&results, &seeds).into_iter().enumerate();
        let slopes;
        (self.slopes, slopes) = by_result
            .flat_map(|(result, parts)| parts.into_iter().map(move |part| (result, part)))
            .map(|(result, (index, slope))| ((result, kernel_inputs[index].1), slope))
            .unzip();
        slopes
    }

    /// τ = −∂U/∂θ
    pub fn torques(&self) -> Vec<Scalar> {
        let of_subject = |wanted: usize| {
            let rot = self.rotation(|input| match *input {
                Input::Spin { subject, component } if subject == wanted => Some(component),
                _ => None,
            });
            rot.into_iter().flat_map(move |rot| turns(rot, 3 * wanted))
        };
        let seeds: Vec<Seed> = (0..self.role.subjects()).flat_map(of_subject).collect();
        self.loads(&seeds, 3 * self.role.subjects())
    }

    /// Time passes, and each named body moves and turns at its velocities, which take new slots.
    /// For a potential, what that motion changes is the work of its forces, and is left out.
    pub fn drift(&mut self, values: &mut Vec<f64>) -> Vec<Seed> {
        let (mut seeds, mut added) = (Vec::new(), Vec::new());
        let mut input = |kernel_input: KernelInput| {
            added.push((values.len(), kernel_input));
            values.push(0.0);
            Scalar::input(values.len() - 1)
        };
        for &(slot, ref read) in &self.formula.inputs {
            let rate = match *read {
                Input::Time => KernelInput::TimeRate,
                _ if self.role.is_potential() => continue,
                Input::Captured { body, component: axis @ 0..3 } => {
                    KernelInput::Captured { body, component: axis + 3 }
                }
                Input::Total { total: Total::CenterOfMass, axis } => KernelInput::CenterVelocity(axis),
                Input::Captured { body, component: Input::ROT } if let Some(rot) = self.rotation_of(body) => {
                    let omega = [0, 1, 2]
                        .map(|axis| input(KernelInput::Captured { body, component: Input::OMEGA + axis }));
                    seeds
                        .extend(rot.into_iter().zip(turning(rot, omega)).map(|(part, rate)| (part, 0, rate)));
                    continue;
                }
                _ => continue,
            };
            seeds.push((Scalar::input(slot), 0, input(rate)));
        }
        self.kernel_inputs.extend(added);
        seeds
    }

    pub fn jet(&mut self, values: &mut Vec<f64>) -> Vec<Scalar> {
        let (drift, value) = (self.drift(values), &self.formula.value);
        let rate = tangents(value, &drift, 1).concat();
        let mut all = [value.clone(), rate.clone(), tangents(&rate, &drift, 1).concat()].concat();
        for wanted in self.posed_bodies() {
            let moves = self.formula.inputs.iter().filter_map(|(slot, input)| match *input {
                Input::Captured { body, component: axis @ 0..3 } if body == wanted => {
                    Some((Scalar::input(*slot), axis, Scalar::ONE))
                }
                _ => None,
            });
            let seeds: Vec<Seed> =
                moves.chain(self.rotation_of(wanted).into_iter().flat_map(|rot| turns(rot, 3))).collect();
            all.extend(tangents(value, &seeds, 6).concat());
        }
        all
    }
}
