//! The loads of a potential on the bodies that it reads without taking them.

use super::Compiled;
use super::derived::turns;
use crate::forces::stencil::batch::{Batch, Source, Task};
use crate::forces::stencil::inputs::{KernelInput, trace_back};
use crate::kernel::{Scalar, Seed};
use crate::model::{Input, Stage, Total};
use crate::numerics::Six;

/// The kernel's input for the x of the thing that a formula's input belongs to.
fn owner(input: &Input) -> Option<KernelInput> {
    match *input {
        Input::Captured { body, .. } => Some(KernelInput::Captured { body, component: 0 }),
        Input::Total { total: total @ Total::CenterOfMass, .. } => {
            Some(KernelInput::Total { total, axis: 0 })
        }
        _ => None,
    }
}

pub(crate) fn pushed(inputs: &[(usize, Input)]) -> Vec<KernelInput> {
    let mut all = Vec::new();
    for kernel_input in inputs.iter().filter_map(|(_, input)| owner(input)) {
        if !all.contains(&kernel_input) {
            all.push(kernel_input);
        }
    }
    all
}

impl Compiled {
    /// F = −∂U/∂x and τ = −∂U/∂θ, for each thing that it pushes.
    pub fn reactions(&self) -> Vec<Scalar> {
        let mut seeds: Vec<Seed> = Vec::new();
        for (slot, input) in &self.formula.inputs {
            let Some(place) = self.pushed.iter().position(|&it| Some(it) == owner(input)) else { continue };
            match *input {
                Input::Captured { component: axis @ 0..3, .. } | Input::Total { axis, .. } => {
                    seeds.push((Scalar::input(*slot), 6 * place + axis, Scalar::ONE))
                }
                Input::Captured { body, component: Input::ROT } => {
                    seeds.extend(self.rotation_of(body).into_iter().flat_map(|rot| turns(rot, 6 * place + 3)))
                }
                _ => {}
            }
        }
        self.loads(&seeds, 6 * self.pushed.len())
    }

    /// Visits the place of each thing that it pushes, with each row that gets a share of that load.
    pub fn visit_shares(&self, stage: &Stage, visit: &mut dyn FnMut(usize, usize, f64)) {
        for (place, &kernel_input) in self.pushed.iter().enumerate() {
            // The index of a body's x is its row.
            trace_back(kernel_input, stage, [0; 2], &mut |source, share| {
                if let Source::State(row) = source {
                    visit(place, row, share);
                }
            });
        }
    }

    /// Those rows and shares, by place.
    pub fn shares(&self, stage: &Stage) -> Vec<Vec<(usize, f64)>> {
        let mut shares = vec![Vec::new(); self.pushed.len()];
        self.visit_shares(stage, &mut |place, row, share| shares[place].push((row, share)));
        shares
    }

    /// Visits the load on each row. False, with none visited, if the formula does not apply to some call.
    pub fn visit_reactions(
        &mut self,
        stage: &Stage,
        batch: &Batch,
        values: &mut Vec<f64>,
        visit: &mut dyn FnMut(usize, Six),
    ) -> bool {
        let mut sums = vec![0.0; 6 * self.pushed.len()];
        let applies =
            self.run(Task::Reactions, stage, batch, values, &mut sums.chunks_mut(1).collect::<Vec<_>>());
        if applies {
            self.visit_shares(stage, &mut |place, row, share| {
                visit(row, share * Six::from_column_slice(&sums[6 * place..][..6]))
            });
        }
        applies
    }
}
