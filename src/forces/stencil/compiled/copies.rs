//! Copies of a function's formula, in the terms of a world's state.

use super::Compiled;
use crate::error::Result;
use crate::forces::stencil::batch::Task;
use crate::forces::symbols::{Arguments, Symbols};
use crate::kernel::{Scalar, Seed, Template, tangents};
use crate::model::Input;
use crate::ode::check_size;

impl Compiled {
    /// Visits the results of each call.
    pub fn trace(
        &mut self,
        (task, values): (Task, &[f64]),
        symbols: &mut Symbols,
        calls: &mut dyn Iterator<Item = Arguments>,
        visit: &mut dyn FnMut(&mut Symbols, &Arguments, Vec<Scalar>),
    ) -> Result<()> {
        let mut graph = std::mem::take(&mut self.formula.graph);
        let outputs = graph.record(|| match task {
            Task::Forces => self.forces(),
            Task::Reactions => self.reactions(),
            Task::Rate => {
                // The rate of each input is another, beyond all the slots.
                let drifts = |input: &Input| match input {
                    Input::Time | Input::Variable(_) => true,
                    Input::Captured { .. } | Input::Total { .. } => !self.role.is_potential(),
                    _ => false,
                };
                let inputs = self.formula.inputs.iter().filter(|(_, input)| drifts(input));
                let seeds: Vec<Seed> = inputs
                    .map(|&(slot, _)| (Scalar::input(slot), 0, Scalar::input(values.len() + slot)))
                    .collect();
                tangents(&self.formula.value, &seeds, 1).concat()
            }
            _ => self.formula.value.clone(),
        });
        self.formula.graph = graph;
        let mut inputs: Vec<Option<&Input>> = vec![None; values.len()];
        self.formula.inputs.iter().for_each(|(slot, input)| inputs[*slot] = Some(input));
        let mut template = Template::new(&self.formula.graph, &outputs);
        for call in calls {
            let results = template.copy(|slot| match (inputs[slot % values.len()], slot < values.len()) {
                (Some(input), true) => symbols.read(input, &call),
                (Some(input), false) => symbols.rate_of(input),
                (None, _) => values[slot].into(),
            });
            visit(symbols, &call, results);
            check_size()?;
        }
        Ok(())
    }
}
