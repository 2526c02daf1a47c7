//! The numbers of a world's handles, and the fingerprint of its set-up.

use std::sync::Arc;

use super::World;
use super::state_file::Made;
use crate::model::{Body, Id};
use crate::text::fnv1a;

/// How many handles have been given out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counters {
    pub bodies: u64,
    /// All parts but bodies.
    pub others: u64,
    /// What there was when the first run began.
    pub set_up: Option<SetUp>,
}

impl Counters {
    /// Whether a part other than a body was added once the first run had begun.
    pub fn came_after_set_up(self, id: impl Id) -> bool {
        self.set_up.is_some_and(|set_up| (set_up.others..self.others).contains(&id.key().number))
    }
}

/// What a scene's set-up made, to tell its state files from another's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SetUp {
    pub bodies: u64,
    pub others: u64,
    /// FNV-1a of the bodies' names.
    pub names: u32,
    /// The same of the script's tokens with its inputs, and of the state and springs that it made.
    pub origin: Option<[u32; 2]>,
}

impl World {
    pub(super) fn set_up(&self) -> SetUp {
        let Counters { bodies, others, set_up } = self.content.counters;
        set_up.unwrap_or_else(|| {
            let names = self.model().bodies.items().iter().filter_map(Body::name);
            let bytes = names.flat_map(|name| name.bytes().chain([0]));
            let origin = self.host.scene_hash().map(|script| [script, self.hash_of_layout()]);
            let bodies = self.content.created.as_ref().map_or(bodies, |all| all.len() as u64);
            SetUp { bodies, others, names: fnv1a(bytes), origin }
        })
    }

    fn hash_of_layout(&self) -> u32 {
        let (model, motion) = (self.model(), self.content.motion.columns());
        let numbers = (0..6)
            .flat_map(|component| motion.column(component).iter().copied())
            .chain(model.bodies.items().iter().map(|body| body.mass))
            .chain(model.springs.items().iter().flat_map(|spring| [spring.k, spring.rest]));
        // Without the last digits, in which machines differ.
        fnv1a(numbers.flat_map(|x| (x as f32).to_le_bytes()))
    }

    /// A script may add closures after it has run the world, and it makes those again too.
    pub(crate) fn end_script(&mut self) {
        if self.has_run() {
            self.content.made_by_set_up = Some(Arc::new(Made::of(self)));
        }
    }

    /// What the world has now is its set-up, unless it has had one.
    pub(super) fn end_set_up(&mut self) {
        if !self.has_run() {
            self.tell_of_set_up();
            self.content.made_by_set_up = Some(Arc::new(Made::of(self)));
            self.content.counters.set_up = Some(self.set_up());
        }
    }
}
