//! Rapier's state in a state file.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::{Error, Result};
use crate::io::state::RapierEntry;
use crate::stepping::Rapier;
use crate::text::fnv1a;
use crate::world::World;

impl World {
    pub(super) fn save_rapier(&self) -> Result<Option<RapierEntry>> {
        Ok(self.content.rapier.save(self.model())?.map(|(version, is_current, bytes)| RapierEntry {
            version: version.into(),
            is_current,
            checksum: fnv1a(bytes.iter().copied()),
            data: BASE64_STANDARD.encode(bytes),
        }))
    }

    /// Call this once the model is whole.
    pub(super) fn load_rapier(&mut self, entry: &RapierEntry) -> Result<()> {
        if !Rapier::reads(&entry.version) {
            let message = format!("this build cannot read the saved contacts of rapier {}", entry.version);
            let help =
                "they are found afresh, so the run goes on close to the unbroken one, but not bit for bit";
            self.host.warn(Error::invalid(message).with_help(help));
            return Ok(());
        }
        // Rapier trusts its own state, so a damaged one must not reach it.
        let is_whole = |bytes: &Vec<u8>| fnv1a(bytes.iter().copied()) == entry.checksum;
        let bytes = BASE64_STANDARD.decode(&entry.data).ok().filter(is_whole);
        let rapier = bytes.and_then(|bytes| Rapier::load(self.model(), entry.is_current, &bytes));
        self.content.rapier = rapier.ok_or_else(|| {
            Error::invalid("its table `rapier` is damaged")
                .with_help("delete that table, and contacts are found afresh")
        })?;
        Ok(())
    }
}
