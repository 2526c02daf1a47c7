//! The bounds of a function's formula: of its loads if it takes bodies, and else of its value.

use super::Compiled;
use crate::forces::features::Bounded;
use crate::kernel::Bounds;
use crate::model::Input;

impl Compiled {
    pub fn bounded<'a>(&'a mut self, values: &'a [f64]) -> Bounded<'a> {
        let bounds = self.bounds.take().unwrap_or_else(|| self.make_bounds());
        Bounded { bounds: self.bounds.insert(bounds), inputs: &self.formula.inputs, values }
    }

    fn make_bounds(&mut self) -> Bounds {
        let mut graph = std::mem::take(&mut self.formula.graph);
        let outputs = graph.record(|| match self.role {
            role if role.is_potential() => [self.forces(), self.torques(), self.reactions()].concat(),
            role if role.subjects() > 0 => self.forces(),
            _ => self.formula.value.clone(),
        });
        let inputs = &self.formula.inputs;
        let varies = |slot: usize| {
            let place = inputs.binary_search_by_key(&slot, |input| input.0);
            place.is_ok_and(|place| !matches!(inputs[place].1, Input::Property { .. }))
        };
        let bounds = Bounds::new(&mut graph, &outputs).with_variables(varies);
        self.formula.graph = graph;
        bounds
    }
}
