//! The method that steps a world, and what it has done.

use super::{Content, World};
use crate::ode::{Choice, Method, Stats};
use crate::stepping::{Policy, describe_method};

impl World {
    fn policy(&self) -> Policy<'_> {
        let last_choice = self.content.memory.substeps.choice;
        Policy { model: self.model(), settings: self.settings(), last_choice, summary: &self.summary }
    }

    pub(crate) fn method(&self) -> Method {
        self.policy().method()
    }

    /// Between two steps: lets `auto` turn to sub-steps, if a cutoff slows it.
    pub(super) fn reconsider_method(&mut self) {
        let Content { cost, memory, in_progress, time, .. } = &self.content;
        if memory.substeps.choice.is_none()
            && in_progress.is_none()
            && self.policy().is_slowed_by_cutoff(*cost, *time)
        {
            self.restart();
            self.content.memory.substeps.choice = Some(Choice::MultirateVerlet);
        }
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
