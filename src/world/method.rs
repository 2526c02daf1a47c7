//! The method that steps a world, and what it has done.

use super::World;
use crate::ode::{Method, Stats};
use crate::stepping::{Policy, describe_method};

impl World {
    fn policy(&self) -> Policy<'_> {
        let last_choice = self.content.memory.substeps.choice;
        Policy { model: self.model(), settings: self.settings(), last_choice, summary: &self.summary }
    }

    pub(crate) fn method(&self) -> Method {
        self.policy().method()
    }

    /// The integrator's counters.
    pub fn stats(&self) -> Stats {
        let stats = Stats::new(self.method().name_in_use(&self.content.memory), self.content.cost);
        Stats { together: self.content.contact.time_steps, ..stats }
    }

    pub(crate) fn describe_method(&self) -> String {
        describe_method(&self.method(), &self.content.memory, self.settings())
    }

    pub(crate) fn explain_choice(&self) -> Option<String> {
        self.policy().explain(&self.content.memory)
    }

    pub(crate) fn explain_contact(&self) -> Option<String> {
        self.content
            .contact
            .explain(self.settings().dt, self.model().joints.items().iter().any(|it| it.is_of_machine()))
    }
}
