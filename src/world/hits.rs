//! Impacts, and the hooks that hear of them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::World;
use super::hook_table::Occasion;
use super::hooks::{RustAction, Trigger};
use crate::constraints::Hit;
use crate::error::Result;
use crate::model::{HookId, Id};

/// The hits that hooks have yet to hear of, also in a fork or a file that one of them made.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pending {
    pub queue: VecDeque<Hit>,
    /// The number from which hooks have yet to hear of the first.
    pub next_hook: u64,
}

impl World {
    /// Calls `action` just after each impact.
    pub fn on_collision(
        &mut self,
        action: impl Fn(&mut World, Hit) -> Result<()> + Send + Sync + 'static,
    ) -> HookId {
        let action = move |world: &mut World| world.hit().map_or(Ok(()), |hit| action(world, hit));
        self.add_hook(Trigger::OnCollision, Arc::new(RustAction(action)), None)
    }

    /// The one that a collision hook is being called for.
    pub(crate) fn hit(&self) -> Option<Hit> {
        self.content.hits.queue.front().copied()
    }

    pub(super) fn hears_hits(&self) -> bool {
        self.run.is_heard
            || self.content.touches.is_some()
            || self.events.is_some()
            || self.content.hooks.on(Occasion::Collision).any(|(_, hook)| hook.enabled)
    }

    /// One is skipped if an earlier hook has removed a party to it.
    pub(super) fn fire_hits(&mut self) -> Result<()> {
        while let Some(hit) = self.hit() {
            for id in self.hook_ids(Occasion::Collision) {
                let is_due = id.key().number >= self.content.hits.next_hook;
                let has_parties = self.contains(hit.a) && self.contains(hit.b);
                if let (Ok(hook), true) = (self.hook(id).cloned(), is_due && has_parties) {
                    self.content.hits.next_hook = id.key().number + 1;
                    self.fire_each([id], |world, _| world.call_hook(&hook))?;
                }
            }
            self.content.hits.queue.pop_front();
            self.events.iter_mut().for_each(|events| events.push(super::ContactEvent::Hit(hit)));
            self.content.hits.next_hook = 0;
        }
        Ok(())
    }
}
