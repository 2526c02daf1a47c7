//! Tells whether what a sweep's rows came from has changed.
//!
//! The table's stamp covers the files that the script names. One whose name a run works out gets a note in that run's row.

use std::path::Path;

use crate::platform::files;

/// FNV-1a, which every machine and release works out alike.
pub(super) fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = parts.into_iter().flat_map(|part| part.iter().chain(&[0xff]));
    format!("{:012x}", bytes.fold(0xcbf2_9ce4_8422_2325, mix) >> 16)
}

pub(super) fn note(file: &Path) -> String {
    let bytes = file.is_file().then(|| files::read_bytes(file).ok()).flatten();
    format!("file {} {}", hash(bytes.as_deref()), file.display())
}

/// `None` for a note of another kind.
pub(super) fn file_of(note: &str) -> Option<&str> {
    Some(note.strip_prefix("file ")?.split_once(' ')?.1)
}

pub(super) fn has_changed(earlier: &str) -> bool {
    file_of(earlier).is_some_and(|file| note(file.as_ref()) != earlier)
}
