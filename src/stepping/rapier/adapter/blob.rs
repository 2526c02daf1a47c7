//! Rapier's state as bytes, for a state file.

use std::sync::Arc;

use super::Pile;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::stepping::rapier::Rapier;

/// Rapier's version, and ours of the `Pile`. Change it with either.
const VERSION: &str = "0.36.1/1";

impl Rapier {
    /// The version, whether the model is as it was at the last step, and the bytes.
    pub fn save(&self, model: &Model) -> Result<Option<(&'static str, bool, Vec<u8>)>> {
        let Some(pile) = &self.pile else { return Ok(None) };
        let bytes = postcard::to_allocvec(&**pile)
            .map_err(|cause| Error::invalid(format!("cannot save the state of rapier: {cause}")))?;
        Ok(Some((VERSION, self.revision == Some(model.revision), bytes)))
    }

    pub fn reads(version: &str) -> bool {
        version == VERSION
    }

    pub fn load(model: &Model, is_current: bool, bytes: &[u8]) -> Option<Self> {
        let pile: Pile = postcard::from_bytes(bytes).ok()?;
        let is_current =
            is_current && pile.bodies.keys().copied().eq(model.bodies.ids().iter().map(|id| id.number()));
        let revision = is_current.then_some(model.revision);
        Some(Self { pile: Some(Arc::new(pile)), revision, is_view: false })
    }
}
