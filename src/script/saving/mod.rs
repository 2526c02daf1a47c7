//! Saves and restores what a state file needs of scripts: captured variables, and closures that were made during the run.
//!
//! A resumed scene runs its set-up again, so a file holds only what has changed since. When the set-up
//! ends, each variable that a closure can reach gets a place and a copy of its value. Saving compares
//! with those copies, and restoring applies the differences to the new set-up's.

mod reading;
mod set_up;
mod values;
mod writing;

use std::sync::Mutex;

use rhai::Dynamic;

pub(super) use reading::ScriptFactory;
use set_up::SetUp;
pub(super) use values::file_name;

use super::runtime::Runtime;
use crate::error::Result;
use crate::platform::threads::locked;
use crate::world::{SavedClosures, Scripts, World};

/// Of the scene's `world`. The closures of any other are saved whole.
#[derive(Default)]
pub(super) struct Captures(Mutex<SetUp>);

impl Captures {
    pub fn belong_to(&self, world: &World) {
        locked(&self.0).world = Some(world.identity().number);
    }

    /// Adds values that scripts can reach without a world's closures. Those of a module that a hook imports count from now.
    pub fn add_owner(&self, runtime: &Runtime, owner: String, values: Vec<(String, Dynamic)>) {
        let mut set_up = locked(&self.0);
        set_up.waiting.push((owner, values));
        if set_up.has_ended {
            set_up.record(runtime, None);
        }
    }

    /// Takes all closures that the world has now as the set-up's.
    pub fn record(&self, runtime: &Runtime, world: &World) {
        locked(&self.0).record(runtime, Some(world));
    }

    /// The copies hold closures, which hold the runtime.
    pub fn clear(&self) {
        let _dropped_after_the_lock = std::mem::take(&mut *locked(&self.0));
    }
}

impl Scripts for Runtime {
    fn end_set_up(&self, world: &World) {
        if locked(&self.captures.0).world == Some(world.identity().number) {
            self.captures.record(self, world);
        }
    }

    fn save(&self, world: &World) -> Result<SavedClosures> {
        let (set_up, identity) = (locked(&self.captures.0), world.identity());
        if set_up.world.is_some_and(|own| own == identity.number || identity.descends_from(own)) {
            writing::save(self, &set_up, world)
        } else {
            writing::save(self, &SetUp::default(), world)
        }
    }
}

/// The values of some variables, to go back to.
#[derive(Clone)]
pub(super) struct Backup(Vec<(Dynamic, Dynamic)>);

impl Backup {
    pub fn of_set_up(runtime: &Runtime) -> Self {
        let set_up = locked(&runtime.captures.0);
        Self(set_up.variables.iter().map(|it| (it.cell.clone(), it.cell.flatten_clone())).collect())
    }

    pub fn of_probes(runtime: &Runtime, world: &World) -> Self {
        let probes =
            world.hooks().filter(|(_, hook)| matches!(hook.trigger, crate::world::Trigger::Probe { .. }));
        let closures = probes.filter_map(|(_, hook)| values::of_source(hook.action.source()?));
        Self(set_up::variables_within(runtime, closures).into_iter().map(|it| (it.cell, it.start)).collect())
    }

    pub fn restore(self, runtime: &Runtime) {
        runtime.counted(|| self.0.into_iter().for_each(|(cell, value)| values::assign(cell, value)));
    }
}
