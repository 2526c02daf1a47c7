//! A body as seen from a point on it, or from where finite differences have put it.

use std::sync::Arc;

use rhai::Dynamic;

use super::convert;
use super::handles::{Handle, Note};
use super::running::WorldSlot;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::model::{BodyId, Value};
use crate::world::World;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Placement {
    pub body: BodyId,
    /// The point that is meant, in the body's axes.
    pub local: Option<Vec3>,
    /// Where that point is, and how the body is turned, if not as the world has them.
    pub moved: Option<Vec3>,
    pub turned: Option<Quat>,
}

impl Placement {
    pub fn new(body: BodyId, local: Option<Vec3>) -> Self {
        Self { body, local, moved: None, turned: None }
    }

    pub fn of(handle: &Handle<BodyId>) -> Self {
        if let Note::Placed(placement) = &handle.note { **placement } else { Self::new(handle.id, None) }
    }

    pub fn to_dynamic(self, slot: &Arc<WorldSlot>) -> Dynamic {
        let is_plain = self == Self::new(self.body, None);
        let note = if is_plain { Note::None } else { Note::Placed(Arc::new(self)) };
        Dynamic::from(Handle { slot: slot.clone(), id: self.body, note })
    }

    pub fn rot(&self, world: &World) -> Result<Quat> {
        self.turned.map_or_else(|| world.rotation(self.body), Ok)
    }

    pub fn pos(&self, world: &World) -> Result<Vec3> {
        match (self.moved, self.local) {
            (Some(pos), _) => Ok(pos),
            (_, Some(local)) => Ok(world.point_motion(self.body, local)?.0),
            _ => world.position(self.body),
        }
    }

    /// The point that lies `offset` further on, in the body's axes.
    pub fn at(&self, world: &World, offset: Vec3) -> Result<Self> {
        let arm = self.rot(world)? * offset;
        let local = self.local.map_or(offset, |local| local + offset);
        Ok(Self { local: Some(local), moved: self.moved.map(|pos| pos + arm), ..*self })
    }

    /// `None` for a property that is the body's own.
    pub fn read(&self, name: &str, world: &World, slot: &Arc<WorldSlot>) -> Result<Option<Dynamic>> {
        let value: Value = match (name, self.local) {
            ("pos", _) => self.pos(world)?.into(),
            ("rot", _) => self.rot(world)?.into(),
            ("vel", Some(local)) => world.point_motion(self.body, local)?.1.into(),
            ("local", Some(local)) => local.into(),
            ("body", local) => {
                let center = self.at(world, -local.unwrap_or_default())?;
                return Ok(Some(Self { local: None, ..center }.to_dynamic(slot)));
            }
            ("acceleration" | "drawn_pos", Some(_)) => {
                return Err(Error::invalid(format!("a point on a body has no `{name}`"))
                    .with_help(format!("`.body.{name}` is that of the centre of mass")));
            }
            _ => return Ok(None),
        };
        Ok(Some(convert::to_dynamic(value, slot)))
    }
}
