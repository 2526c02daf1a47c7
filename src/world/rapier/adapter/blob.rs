//! Rapier's state in a state file.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Held, Pile};
use crate::error::{Error, Result};
use crate::io::state::RapierEntry;
use crate::world::World;
use crate::world::model::fnv1a;

/// Rapier's version, and ours of the `Pile`. Change it with either.
const VERSION: &str = "0.36.1/1";

impl World {
    pub(in crate::world) fn save_rapier(&self) -> Result<Option<RapierEntry>> {
        let Held { pile: Some(pile), revision, .. } = &self.content.rapier else { return Ok(None) };
        let bytes = postcard::to_allocvec(&**pile)
            .map_err(|cause| Error::invalid(format!("cannot save the state of rapier: {cause}")))?;
        Ok(Some(RapierEntry {
            version: VERSION.into(),
            is_current: *revision == Some(self.model().revision),
            checksum: fnv1a(bytes.iter().copied()),
            data: BASE64_STANDARD.encode(bytes),
        }))
    }

    /// Call this once the model is whole.
    pub(in crate::world) fn load_rapier(&mut self, blob: &RapierEntry) -> Result<()> {
        if blob.version != VERSION {
            self.pass_over(blob);
            return Ok(());
        }
        // Rapier trusts its own state, so a damaged one must not reach it.
        let bytes = BASE64_STANDARD
            .decode(&blob.data)
            .ok()
            .filter(|bytes| fnv1a(bytes.iter().copied()) == blob.checksum);
        let pile: Pile = bytes.and_then(|bytes| postcard::from_bytes(&bytes).ok()).ok_or_else(|| {
            Error::invalid("its table `rapier` is damaged")
                .with_help("delete that table, and contacts are found afresh")
        })?;
        let is_current =
            blob.is_current && pile.bodies.keys().copied().eq(self.bodies().map(|id| id.number()));
        let revision = is_current.then_some(self.model().revision);
        self.content.rapier = Held { pile: Some(Arc::new(pile)), revision, is_view: false };
        Ok(())
    }
}
