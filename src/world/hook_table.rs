//! The hooks of a world, indexed so that no step, and no addition or removal, looks at them all.

use std::collections::BTreeSet;
use std::ops::Deref;

use rustc_hash::{FxHashMap, FxHashSet};

use super::hooks::{Hook, Trigger};
use crate::error::Result;
use crate::model::{HookId, Id, Table, gone};

/// When a hook that is not timed gets its turn.
#[derive(Clone, Copy)]
pub(super) enum Occasion {
    Step,
    Frame,
    Collision,
    Touch,
    Event,
}

/// Each index is ordered by a key, and then by the hook's number.
type Index = BTreeSet<(i64, u64)>;

#[derive(Clone, Default)]
pub(super) struct HookTable {
    table: Table<HookId, Hook>,
    /// Their rows stay until they are half of the table.
    removed: FxHashSet<HookId>,
    by_occasion: [Index; 5],
    by_due_time: Index,
    by_period: Index,
    probes: FxHashMap<String, HookId>,
}

/// Every row, with those of removed hooks.
impl Deref for HookTable {
    type Target = Table<HookId, Hook>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

/// Maps the bits of floats to integers of the same order, and back.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

fn float_of(key: i64) -> f64 {
    f64::from_bits(ordered(key) as u64)
}

impl HookTable {
    pub fn push(&mut self, id: HookId, hook: Hook) {
        if let Trigger::Probe { name, .. } = &hook.trigger {
            self.probes.insert(name.clone(), id);
        }
        self.table.push(id, hook);
        self.update_indices(self.table.len() - 1, Index::insert);
    }

    pub fn remove(&mut self, id: HookId) {
        let Ok(row) = self.live_row(id) else { return };
        if let Trigger::Probe { name, .. } = &self.table.items()[row].trigger {
            self.probes.remove(name);
        }
        self.update_indices(row, |index, entry| index.remove(&entry));
        self.removed.insert(id);
        if 2 * self.removed.len() > self.table.len() {
            let removed = std::mem::take(&mut self.removed);
            self.table.retain(|id, _| !removed.contains(&id));
        }
    }

    /// Moves an `every` hook on to its next time.
    pub fn count_firing(&mut self, id: HookId) {
        let Ok(row) = self.live_row(id) else { return };
        self.update_indices(row, |index, entry| index.remove(&entry));
        if let Trigger::Every { fired, .. } = &mut self.table.items_mut()[row].trigger {
            *fired += 1;
        }
        self.update_indices(row, Index::insert);
    }

    fn update_indices(&mut self, row: usize, update: impl Fn(&mut Index, (i64, u64)) -> bool) {
        let (number, trigger) = (self.table.ids()[row].key().number, &self.table.items()[row].trigger);
        let update = |index: &mut Index, key: f64| _ = update(index, (ordered(key.to_bits() as i64), number));
        if let Trigger::Every { period, .. } = *trigger {
            update(&mut self.by_period, period);
        }
        let occasion = match trigger {
            Trigger::Every { .. } | Trigger::After { .. } => {
                return update(&mut self.by_due_time, trigger.due());
            }
            Trigger::OnStep => Occasion::Step,
            Trigger::OnFrame | Trigger::Probe { .. } => Occasion::Frame,
            Trigger::OnCollision => Occasion::Collision,
            Trigger::OnTouch => Occasion::Touch,
            Trigger::When { .. } => Occasion::Event,
        };
        update(&mut self.by_occasion[occasion as usize], 0.0);
    }

    fn live_row(&self, id: HookId) -> Result<usize> {
        self.table.find(id).filter(|_| !self.removed.contains(&id)).ok_or_else(|| gone(id.into()))
    }

    pub fn get(&self, id: HookId) -> Result<&Hook> {
        Ok(&self.table.items()[self.live_row(id)?])
    }

    /// The caller must keep its kind, its times and its name.
    pub fn get_mut(&mut self, id: HookId) -> Result<&mut Hook> {
        let row = self.live_row(id)?;
        Ok(&mut self.table.items_mut()[row])
    }

    /// In order of creation.
    pub fn live(&self) -> impl Iterator<Item = (HookId, &Hook)> {
        self.table.iter().filter(|(id, _)| !self.removed.contains(id))
    }

    fn numbered(&self, number: u64) -> Option<(HookId, &Hook)> {
        self.table.row_of_number(number).map(|row| (self.table.ids()[row], &self.table.items()[row]))
    }

    /// In order of creation.
    pub fn on(&self, occasion: Occasion) -> impl Iterator<Item = (HookId, &Hook)> {
        self.by_occasion[occasion as usize].iter().filter_map(|entry| self.numbered(entry.1))
    }

    pub fn has(&self, occasion: Occasion) -> bool {
        !self.by_occasion[occasion as usize].is_empty()
    }

    /// The timed hooks whose time has come, in order of creation.
    pub fn due(&self, has_come: impl Fn(f64) -> bool) -> smallvec::SmallVec<[HookId; 4]> {
        let due = self.by_due_time.iter().take_while(|entry| has_come(float_of(entry.0)));
        let mut ids: smallvec::SmallVec<[HookId; 4]> =
            due.filter_map(|entry| Some(self.numbered(entry.1)?.0)).collect();
        ids.sort_unstable_by_key(|id| id.key().number);
        ids
    }

    pub fn next_due_time(&self) -> f64 {
        self.by_due_time.first().map_or(f64::INFINITY, |entry| float_of(entry.0))
    }

    pub fn shortest_period(&self) -> f64 {
        self.by_period.first().map_or(f64::INFINITY, |entry| float_of(entry.0))
    }

    pub fn probe(&self, name: &str) -> Option<&Hook> {
        self.get(*self.probes.get(name)?).ok()
    }
}
