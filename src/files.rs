//! Reading text as people save it, and writing files whole or not at all.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use crate::error::{Error, ErrorKind, Result};
use crate::source::{Location, Source};

/// Far above any script, mesh or state file; it ends the reading of an endless device.
const MAX_BYTES: u64 = 1 << 30;

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|cause| Error::io("read", path, cause))
}

fn read_all(reader: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES).read_to_end(&mut bytes).map_err(|cause| Error::io("read", name, cause))?;
    if bytes.len() as u64 == MAX_BYTES {
        return Err(Error::io("read", name, "it is larger than 1 GiB"));
    }
    Ok(bytes)
}

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_all(open(path)?, path)
}

pub(crate) fn read_source(path: &Path) -> Result<Arc<Source>> {
    read_source_from(open(path)?, path)
}

pub(crate) fn read_source_from(reader: impl Read, name: &Path) -> Result<Arc<Source>> {
    let text = decode(read_all(reader, name)?)
        .map_err(|why| Error::io("read", name, why).with_help("save it as UTF-8 text"))?;
    Ok(Source::new(name.display().to_string(), &text))
}

/// For a format whose own words are ASCII, so that names and comments may be in any encoding.
pub(crate) fn read_loose_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path)?;
    let text = decode(bytes.clone()).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8, or UTF-16 known by its BOM or by the zero byte of an ASCII first character.
fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => u16::from_be_bytes,
        _ => {
            return String::from_utf8(bytes).map_err(|error| {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                format!("line {} is not UTF-8", valid.split(|&byte| byte == b'\n').count())
            });
        }
    };
    let (pairs, rest) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().map(|&pair| unit(pair)).collect();
    String::from_utf16(&units).ok().filter(|_| rest.is_empty()).ok_or_else(|| "it is broken UTF-16".into())
}

pub(crate) fn parse_toml<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T> {
    toml::from_str(&source.text).map_err(|error| {
        let location = error.span().map(|span| Location::new(source, span.start));
        Error::new(ErrorKind::Syntax, format!("cannot read `{}`: {}", source.name, error.message()))
            .at(location)
    })
}

/// An empty file beside `path`, which is deleted unless it is persisted.
pub(crate) fn temporary_beside(path: &Path) -> Result<NamedTempFile> {
    if path.is_dir() {
        return Err(Error::io("write", path, "it is a folder").with_help("give the path of a file"));
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // `File::create_new` gives the usual permissions; the default of `tempfile` is private.
    tempfile::Builder::new().prefix(".sprung-").make_in(folder, |name| File::create_new(name)).map_err(
        |cause| {
            // The cause's own text names the temporary file.
            let why = if cause.kind() == std::io::ErrorKind::NotFound {
                "there is no such folder".into()
            } else {
                cause.kind().to_string()
            };
            Error::io("write", path, why)
                .with_help(format!("check that the folder `{}` exists and is writable", folder.display()))
        },
    )
}

/// Replaces `path` in one step, so that a failure leaves the earlier file as it was.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let failed = |cause| Error::io("write", path, cause);
    let existing = fs::metadata(&target).ok();
    if existing.as_ref().is_some_and(|found| !found.is_file() && !found.is_dir()) {
        // A device or a pipe must be written to, not replaced.
        return fs::write(&target, bytes).map_err(failed);
    }
    let mut file = temporary_beside(&target)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions()).map_err(failed)?;
    }
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(failed)?;
    file.persist(&target).map(drop).map_err(|error| failed(error.error))
}
