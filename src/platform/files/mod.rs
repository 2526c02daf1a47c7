//! Reading text as people save it, and writing files whole or not at all.

mod grant;
mod writing;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::UTF_8;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};
use crate::source::{Location, Source, with_plain_line_ends};
pub(crate) use grant::Grant;
pub(crate) use writing::*;

/// Far above any script, mesh or state file; it ends the reading of an endless device.
const MAX_BYTES: u64 = 1 << 30;

fn open(path: &Path) -> Result<File> {
    let file = File::open(path).map_err(|cause| Error::io("read", path, cause))?;
    match file.metadata().map_or(0, |found| found.len()) {
        MAX_BYTES.. => Err(too_large(path)),
        // What is made of a file takes several times its size.
        len => crate::platform::budget::reserve(len as usize, 4).map(|()| file),
    }
}

fn too_large(path: &Path) -> Error {
    Error::io("read", path, "it is larger than 1 GiB")
}

fn read_all(reader: impl Read, name: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_BYTES).read_to_end(&mut bytes).map_err(|cause| Error::io("read", name, cause))?;
    if bytes.len() as u64 == MAX_BYTES {
        return Err(too_large(name));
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
    let bytes = read_all(reader, name)?;
    // A BOM overrides the encoding, so this reads UTF-16 too.
    let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
    let source = Source::new(name.display().to_string(), &text);
    match source.text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        None => Ok(source),
        Some(at) => {
            let why = format!("line {} is not {} text", Location::new(&source, at).line(), encoding.name());
            Err(Error::io("read", name, why).with_help("save it as UTF-8"))
        }
    }
}

/// For a format whose own words are ASCII, so that names and comments may be in any encoding.
/// It is UTF-8, unless a BOM says otherwise, and U+FFFD stands for each byte that does not fit.
pub(crate) fn loose_text(bytes: &[u8]) -> String {
    with_plain_line_ends(&UTF_8.decode(bytes).0)
}

pub(crate) fn parse_toml<T: DeserializeOwned>(source: &Arc<Source>) -> Result<T> {
    toml::from_str(&source.text).map_err(|error| {
        let location = error.span().map(|span| Location::new(source, span.start));
        let help = location.as_ref().and_then(|at| toml_advice(at.excerpt().0));
        let error =
            Error::new(ErrorKind::Syntax, format!("cannot read `{}`: {}", source.name, error.message()));
        help.into_iter().fold(error.at(location), Error::with_help)
    })
}

/// For a line that is written as in a spreadsheet, a script or a word processor.
fn toml_advice(line: &str) -> Option<&'static str> {
    let is_decimal_comma = |it: &[u8]| it[0].is_ascii_digit() && it[1] == b',' && it[2].is_ascii_digit();
    let value = line.split_once('=').map(|(_, value)| value.trim());
    Some(if line.as_bytes().windows(3).any(is_decimal_comma) && !line.contains('[') {
        "write a decimal point, not a decimal comma"
    } else if line.contains(';') {
        "TOML has no semicolons: put commas between items, and each key on a line of its own"
    } else if line.contains(['“', '”', '‘', '’', '−', '\u{a0}']) {
        "type plain quotes, minus signs and spaces, not typographic ones"
    } else if line.contains('\\') {
        "write a path with `/`, or in single quotes"
    } else if value.is_some_and(|value| value.starts_with(char::is_alphabetic)) {
        "put text in quotes, and write `true` and `false` in lower case"
    } else if value.is_none() && !line.trim_start().starts_with('[') {
        "write `key = value`, and begin a title or a note with `#`"
    } else {
        return None;
    })
}
