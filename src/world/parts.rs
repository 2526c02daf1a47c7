//! What several kinds of part have: a switch, closures, a material.

use std::sync::Arc;

use super::hooks::Hook;
use super::{Trigger, World};
use crate::error::{Error, Result};
use crate::model::{ForceId, Function, JointId, Material, Plane, PlaneId, Role, SpringId, Thing};

/// The getter and the setter of each field of a part, from the methods that read and edit the whole.
macro_rules! fields {
    ($id:ty, $read:ident, $edit:ident; $($(#[$doc:meta])* $get:ident, $set:ident, $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $get(&self, id: $id) -> Result<$type> {
            Ok(self.$read(id)?.$field)
        }

        #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        pub fn $set(&mut self, id: $id, $field: $type) -> Result<()> {
            self.$edit(id, |part| part.$field = $field)
        }
    )*};
}
pub(super) use fields;

fn lacks(thing: Thing, what: &str, owners: &str) -> Error {
    Error::invalid(format!("a {} has no {what}", thing.noun())).with_help(format!("pass {owners}"))
}

/// # Parts of any kind
impl World {
    /// The rods, ropes, joints, gears and constraints, in order of creation.
    pub fn joints(&self) -> impl Iterator<Item = JointId> {
        self.model()
            .joints
            .iter()
            .filter(|it| it.1.options.actuator.is_none() && self.contains(it.0))
            .map(|it| it.0)
    }

    /// The springs, in order of creation.
    pub fn springs(&self) -> impl Iterator<Item = SpringId> {
        self.model().springs.ids().iter().copied().filter(|&id| self.contains(id))
    }

    /// The planes, in order of creation.
    pub fn planes(&self) -> impl Iterator<Item = PlaneId> {
        self.model().planes.ids().iter().copied().filter(|&id| self.contains(id))
    }

    /// The other forces, and the animations, in order of creation.
    pub fn forces(&self) -> impl Iterator<Item = ForceId> {
        self.model().forces.ids().iter().copied().filter(|&id| self.contains(id))
    }

    /// Whether a force acts, or a hook or a probe is called.
    pub fn is_enabled(&self, thing: impl Into<Thing>) -> Result<bool> {
        match thing.into() {
            Thing::Force(id) => Ok(!self.is_retired(id) && self.force(id)?.enabled),
            Thing::Hook(id) => Ok(self.hook(id)?.enabled),
            other => Err(lacks(other, "switch", "a force or a hook")),
        }
    }

    /// Switches a force, a hook or a probe off, or on again.
    pub fn set_enabled(&mut self, thing: impl Into<Thing>, enabled: bool) -> Result<()> {
        match thing.into() {
            Thing::Force(id) => self.enable_force(id, enabled),
            Thing::Hook(id) => self.enable_hook(id, enabled),
            other => Err(lacks(other, "switch", "a force or a hook")),
        }
    }

    /// Whether all the script closures of a force, a spring, a joint or a variable run compiled, or a probe, a frame
    /// hook or the condition of a `when` does. A Rust closure counts only if it is [symbolic](Self::add_symbolic_force).
    pub fn is_compiled(&self, thing: impl Into<Thing>) -> Result<bool> {
        let compiles = |function: &Arc<dyn Function>| self.compilation(function).is_ok();
        Ok(match thing.into() {
            Thing::Force(id) => self.force(id)?.effect.functions().into_iter().flatten().all(compiles),
            Thing::Spring(id) => self.spring(id)?.functions().all(compiles),
            Thing::Joint(id) => self.joint(id)?.functions().all(|(function, _)| compiles(function)),
            Thing::Variable(id) => {
                compiles(&self.model().variables.items()[self.variable_slot(id)?].function)
            }
            Thing::Hook(id) => match self.hook(id)? {
                Hook { trigger: Trigger::Probe { .. }, action, .. } => action.is_compiled(Role::Probe, self),
                Hook { trigger: Trigger::OnFrame, action, .. } => action.is_compiled(Role::FrameHook, self),
                hook => hook.condition.as_ref().is_some_and(compiles),
            },
            other => return Err(lacks(other, "closure", "a force, a spring, a joint, a variable or a hook")),
        })
    }

    /// How a body or a plane behaves in contact.
    pub fn material(&self, thing: impl Into<Thing>) -> Result<&Material> {
        match thing.into() {
            Thing::Body(id) => Ok(self.properties(id)?.material()),
            Thing::Plane(id) => Ok(&self.plane(id)?.material),
            Thing::Surface(id) => Ok(&self.surface(id)?.options.material),
            other => Err(lacks(other, "material", "a body, a plane or a surface")),
        }
    }

    /// Sets [`material`](Self::material).
    pub fn set_material(&mut self, thing: impl Into<Thing>, material: Material) -> Result<()> {
        match thing.into() {
            Thing::Body(id) => self.edit_body(id, |body| body.labels_mut().material = material),
            Thing::Surface(id) => self.set_surface_material(id, material),
            Thing::Plane(id) => self.set_plane(id, Plane { material, ..self.plane(id)?.clone() }),
            other => Err(lacks(other, "material", "a body, a plane or a surface")),
        }
    }
}
