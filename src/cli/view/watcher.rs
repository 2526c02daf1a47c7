//! Notices when a scene's files change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|file| Some((file.modified().ok()?, file.len())))
}

#[derive(Default)]
pub(super) struct Watcher {
    /// Each file as it was last seen.
    files: BTreeMap<PathBuf, Stamp>,
    is_changing: bool,
}

impl Watcher {
    /// Before the file is read, so that no later save is missed.
    pub fn watch(&mut self, path: &Path) {
        self.files.entry(path.into()).or_insert_with_key(|path| stamp(path));
    }

    /// Whether a change has just ended. It waits for a file that is still being written.
    pub fn poll(&mut self) -> bool {
        let changed = self.files.iter_mut().map(|(path, seen)| std::mem::replace(seen, stamp(path)) != *seen);
        let is_changing = changed.filter(|&it| it).count() > 0;
        std::mem::replace(&mut self.is_changing, is_changing) && !is_changing
    }
}
