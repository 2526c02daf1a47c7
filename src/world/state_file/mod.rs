//! State files: a world in TOML, to go on from after the scene's set-up has run again.

mod load;
mod load_bodies;
mod rapier;
mod registry;
mod save;
mod stored;

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::World;
use super::hooks::Action;
use crate::error::Result;
use crate::io::state::{CaptureEntry, CapturedEntry};
use crate::model::{Function, Id, Role};
pub(super) use registry::{Addition, Made, Registry};
pub(crate) use stored::Stored;

/// What a state file needs of the scripts whose closures a world holds.
pub(crate) trait Scripts: Send + Sync {
    /// The world is about to take its first step, or to be saved before that.
    fn end_set_up(&self, world: &World);
    fn save(&self, world: &World) -> Result<SavedClosures>;
}

#[derive(Default)]
pub(crate) struct SavedClosures {
    /// For each closure that the set-up does not make again, by its [`PartClosure::key`].
    pub constructors: FxHashMap<(u64, usize), CapturedEntry>,
    pub captures: Vec<CaptureEntry>,
}

/// Makes again what [`Scripts::save`] has saved. `set_up` is the world as the scene's set-up left it.
pub(crate) trait ClosureFactory {
    /// This comes first. With `is_partial`, variables that have no entry stay as they are.
    fn captures(&self, captures: Vec<CaptureEntry>, is_partial: bool, set_up: &World) -> Result<()>;
    fn function(&self, constructor: &CapturedEntry, role: Role, set_up: &World) -> Result<Arc<dyn Function>>;
    fn action(
        &self,
        constructor: &CapturedEntry,
        role: Option<Role>,
        set_up: &World,
    ) -> Result<Arc<dyn Action>>;
}

/// A closure or a curve that a part of a world holds.
#[derive(Clone, Copy)]
pub(crate) struct PartClosure<'a> {
    pub part: u64,
    pub noun: &'static str,
    /// The script's own value. A host's closure has none.
    pub source: Option<&'a dyn Any>,
}

impl PartClosure<'_> {
    pub fn key(self) -> Option<(u64, usize)> {
        Some(key(self.part, self.source?))
    }
}

fn key(part: u64, source: &dyn Any) -> (u64, usize) {
    (part, std::ptr::from_ref(source).addr())
}

impl World {
    /// Those of hooks come first, and a hook's action before its condition.
    pub(crate) fn closures(&self) -> impl Iterator<Item = PartClosure<'_>> {
        fn held<I: Id>(id: I, source: Option<&dyn Any>) -> PartClosure<'_> {
            PartClosure { part: id.key().number, noun: I::NOUN, source }
        }
        fn all<'a, I: Id>(
            id: I,
            functions: impl Iterator<Item = &'a Arc<dyn Function>>,
        ) -> impl Iterator<Item = PartClosure<'a>> {
            functions.map(move |function| held(id, function.source()))
        }
        let model = self.model();
        let hooks = self.hooks().flat_map(|(id, hook)| {
            [held(id, hook.action.source())].into_iter().chain(all(id, hook.condition.iter()))
        });
        let springs = model.springs.iter().flat_map(|(id, spring)| all(id, spring.functions()));
        let joints = model.joints.iter().flat_map(|(id, joint)| all(id, joint.functions_and_curve()));
        let forces = model
            .forces
            .iter()
            .flat_map(|(id, force)| all(id, force.effect.functions().into_iter().flatten()));
        let variables = model.variables.iter().map(|(id, variable)| held(id, variable.function.source()));
        hooks.chain(forces).chain(variables).chain(springs).chain(joints)
    }

    fn scripts(&self) -> Option<Arc<dyn Scripts>> {
        self.host.scripts.get()?.upgrade()
    }

    /// A scene has been loaded, and would get the parts so far at each load.
    pub(crate) fn note_load(&self) {
        _ = self.host.parts_at_load.set(self.content.counters.others);
    }

    pub(crate) fn tell_of_set_up(&self) {
        if !self.has_run()
            && let Some(scripts) = self.scripts()
        {
            scripts.end_set_up(self);
        }
    }
}
