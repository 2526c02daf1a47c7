//! What stepping by islands carries from one step to the next. It knows bodies by their numbers, so edits keep it true.

use std::sync::Arc;

use crate::ode::Memory;
use crate::stepping::ContactHistory;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct IslandHistory {
    pub sleepers: Arc<[SleepingIsland]>,
    /// The crowd's bodies, in order, each with the time until which it stays there.
    pub crowd: Vec<(u64, f64)>,
    pub parts: Vec<PartHistory>,
    /// The free bodies of those parts that have contacts, in order, each with its part.
    pub homes: Vec<(u64, usize)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SleepingIsland {
    pub bodies: Arc<[u64]>,
    /// Of all that could move it. It wakes when that changes.
    pub fingerprint: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartHistory {
    /// All those of its model.
    pub bodies: Vec<u64>,
    pub is_crowd: bool,
    pub memory: Memory,
    pub contact: ContactHistory,
}

impl IslandHistory {
    pub fn in_crowd_until(&self, body: u64) -> f64 {
        self.crowd.binary_search_by_key(&body, |it| it.0).map_or(f64::NEG_INFINITY, |at| self.crowd[at].1)
    }

    pub fn part_of(&self, body: u64) -> Option<&PartHistory> {
        self.parts.get(self.homes[self.homes.binary_search_by_key(&body, |it| it.0).ok()?].1)
    }

    pub fn is_asleep(&self, body: u64) -> bool {
        self.sleepers.iter().any(|island| island.bodies.binary_search(&body).is_ok())
    }

    pub fn is_consistent(&self) -> bool {
        self.sleepers.iter().all(|island| !island.bodies.is_empty())
            && self.crowd.iter().all(|it| it.1.is_finite())
            && self.parts.iter().all(|part| part.contact.islands.is_none() && part.contact.is_consistent())
    }
}
