//! Which bodies the latest edits of a model have touched, so that what is known of the others can be kept.

use super::{BodyId, Model, unique_number};

/// Beyond so many, it is as fast to start afresh.
const MAX_EDITS: usize = 1024;

/// Each has the revision before it, and a body that it has touched. They lead up to the present revision.
#[derive(Clone, Default)]
pub(crate) struct Edits(Vec<(u64, Option<BodyId>)>);

/// A model as a cache has last seen it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark {
    pub revision: u64,
    pub bodies: usize,
    last_body: Option<BodyId>,
}

impl Model {
    pub fn mark(&self) -> Mark {
        let last_body = self.bodies.ids().last().copied();
        Mark { revision: self.revision, bodies: self.body_count(), last_body }
    }

    /// Whether no body has left since then.
    pub fn keeps_rows_of(&self, mark: Mark) -> bool {
        mark.bodies > 0 && self.bodies.ids().get(mark.bodies - 1).copied() == mark.last_body
    }

    /// For an edit that may touch anything.
    pub fn revise(&mut self) {
        (self.revision, self.edits) = (unique_number(), Edits::default());
    }

    /// For one that changes no fixed body, and nothing but what acts on these.
    pub fn revise_at(&mut self, bodies: impl IntoIterator<Item = BodyId>) {
        let (Edits(edits), before) =
            (&mut self.edits, std::mem::replace(&mut self.revision, unique_number()));
        if edits.len() > MAX_EDITS {
            edits.clear();
        }
        edits.extend([None].into_iter().chain(bodies.into_iter().map(Some)).map(|body| (before, body)));
    }

    /// The rows of those that are still there. `None` if it may be any.
    pub fn edited_since(&self, revision: u64) -> Option<Vec<usize>> {
        let Edits(edits) = &self.edits;
        let first = if revision == self.revision {
            edits.len()
        } else {
            edits.iter().position(|it| it.0 == revision)?
        };
        Some(edits[first..].iter().filter_map(|it| self.bodies.find(it.1?)).collect())
    }
}
