//! What stepping by islands carries from one step to the next. It knows bodies by their numbers, so edits keep it true.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::collision::Manifolds;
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
    /// With their forces, for one that is too large to solve again on each reading.
    pub manifolds: Option<Arc<Manifolds>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct PartHistory {
    /// All those of its model.
    pub bodies: Vec<u64>,
    pub is_crowd: bool,
    pub memory: Memory,
    pub contact: ContactHistory,
}

/// A cache: the bodies of some sleeping islands.
#[derive(Default)]
pub(crate) struct SleepingBodies(Arc<[SleepingIsland]>, FxHashSet<u64>);

impl SleepingBodies {
    pub fn contains(&mut self, IslandHistory { sleepers, .. }: &IslandHistory, body: u64) -> bool {
        if !Arc::ptr_eq(&self.0, sleepers) {
            *self =
                Self(sleepers.clone(), sleepers.iter().flat_map(|it| it.bodies.iter().copied()).collect());
        }
        self.1.contains(&body)
    }
}

impl IslandHistory {
    pub fn in_crowd_until(&self, body: u64) -> f64 {
        self.crowd.binary_search_by_key(&body, |it| it.0).map_or(f64::NEG_INFINITY, |at| self.crowd[at].1)
    }

    pub fn part_of(&self, body: u64) -> Option<&PartHistory> {
        self.parts.get(self.homes[self.homes.binary_search_by_key(&body, |it| it.0).ok()?].1)
    }

    pub fn is_consistent(&self) -> bool {
        self.sleepers
            .iter()
            .all(|island| !island.bodies.is_empty() && island.manifolds.iter().all(|it| it.is_consistent()))
            && self.crowd.iter().all(|it| it.1.is_finite())
            && self.parts.iter().all(|part| part.contact.islands.is_none() && part.contact.is_consistent())
    }
}
