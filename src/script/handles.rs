//! Worlds and their parts, as scripts hold them.

use std::sync::Arc;

use rhai::Dynamic;

use super::placement::Placement;
use super::running::{self, Access, WorldSlot};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{BodyId, ForceId, HookId, JointId, PlaneId, SpringId, SurfaceId, Thing, VariableId};
use crate::world::World;

/// A world (`I` is `()`), or one of its parts.
#[derive(Clone)]
pub(super) struct Handle<I> {
    pub slot: Arc<WorldSlot>,
    pub id: I,
    pub note: Note,
}

#[derive(Clone, PartialEq)]
pub(super) enum Note {
    None,
    /// This is the variable `world`, which means the running world wherever it is captured.
    GlobalWorld,
    /// A point on a body, or a body that finite differences have moved.
    Placed(Arc<Placement>),
}

pub(super) type WorldHandle = Handle<()>;

impl<I: Copy> Handle<I> {
    pub fn new(slot: &Arc<WorldSlot>, id: I) -> Self {
        Self { slot: slot.clone(), id, note: Note::None }
    }

    /// In its body's axes, if this is a point on a body.
    pub fn local(&self) -> Option<Vec3> {
        if let Note::Placed(placement) = &self.note { placement.local } else { None }
    }

    /// Reads what does not depend on the other bodies, so removals can wait.
    pub fn peek<T>(&self, read: impl FnOnce(&World, &Arc<WorldSlot>) -> Result<T>) -> Result<T> {
        let (slot, _) = running::resolve(&self.slot);
        slot.with(|world| read(world, &slot))
    }

    pub fn read<T>(&self, read: impl FnOnce(&World, &Arc<WorldSlot>) -> Result<T>) -> Result<T> {
        let (slot, _) = running::resolve(&self.slot);
        slot.with(|world| {
            world.apply_removals();
            read(world, &slot)
        })
    }

    pub fn write<T>(&self, write: impl FnOnce(&mut World, &Arc<WorldSlot>) -> Result<T>) -> Result<T> {
        let (slot, access) = running::resolve(&self.slot);
        let reader = match access {
            Access::Script | Access::Hook => return slot.with(|world| write(world, &slot)),
            Access::ReadOnly => "a probe or a frame hook".into(),
            Access::Function(role) => role.with_article(),
        };
        let error = Error::invalid(format!("{reader} can only read the world, and cannot write to it"));
        Err(error.with_help("change the world from a hook: `every`, `after` or `on_step`"))
    }
}

impl WorldHandle {
    /// Gives the handle of the part that `add` makes.
    pub fn add<I: Into<Thing>>(
        &self,
        add: impl FnOnce(&mut World, &WorldSlot) -> Result<I>,
    ) -> Result<Dynamic> {
        self.write(|world, slot| Ok(to_dynamic(slot, add(world, slot)?.into())))
    }
}

pub(super) fn to_dynamic(slot: &Arc<WorldSlot>, thing: Thing) -> Dynamic {
    match thing {
        Thing::Body(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Joint(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Plane(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Spring(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Force(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Hook(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Surface(id) => Dynamic::from(Handle::new(slot, id)),
        Thing::Variable(id) => Dynamic::from(Handle::new(slot, id)),
    }
}

/// The part of a world that a value holds, if it holds one.
pub(super) fn from_dynamic(value: &Dynamic) -> Option<Handle<Thing>> {
    fn widen<I: Copy + Into<Thing> + 'static>(value: &Dynamic) -> Option<Handle<Thing>> {
        let handle = value.read_lock::<Handle<I>>().filter(|handle| handle.local().is_none())?;
        Some(Handle::new(&handle.slot, handle.id.into()))
    }
    let kinds = [
        widen::<BodyId>,
        widen::<SpringId>,
        widen::<ForceId>,
        widen::<HookId>,
        widen::<SurfaceId>,
        widen::<VariableId>,
        widen::<JointId>,
        widen::<PlaneId>,
    ];
    kinds.into_iter().find_map(|kind| kind(value))
}

/// The body and the place in its axes, if a value holds a point on a body.
pub(super) fn point_from_dynamic(value: &Dynamic) -> Option<(Handle<Thing>, Vec3)> {
    let handle = value.read_lock::<Handle<BodyId>>()?;
    handle.local().map(|local| (Handle::new(&handle.slot, handle.id.into()), local))
}

impl Handle<Thing> {
    /// The part, if it belongs to the world in `slot`.
    pub fn within(&self, slot: &WorldSlot) -> Result<Thing> {
        if running::resolve(&self.slot).0.number != slot.number {
            let error = Error::invalid(format!("this {} belongs to another world", self.id.noun()));
            let help = "in a fork, find a body by name, as in `copy[\"bob\"]`, or in `copy.bodies`";
            return Err(error.with_help(help));
        }
        Ok(self.id)
    }
}
