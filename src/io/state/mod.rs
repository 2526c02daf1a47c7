//! The state file: a world in TOML.
//!
//! Every name here is a key in users' files. Released files must keep opening, so these types only
//! ever gain optional fields; any other change is a new format with a migration.

mod captures;
mod merge;
mod migration;
mod stepping;
mod values;
mod world;

use std::path::Path;

pub(crate) use captures::*;
pub(crate) use stepping::*;
pub(crate) use values::*;
pub(crate) use world::*;

use crate::error::{Error, Result};
use crate::platform::{files, stack};

pub(crate) const FORMAT: i64 = 2;
/// For the deepest value that the reader takes.
const STACK: usize = 16 << 20;

#[derive(serde::Deserialize)]
struct Header {
    format: Option<i64>,
}

impl StateFile {
    /// Gives a file of any format as one of the present format.
    pub fn read(path: &Path) -> Result<Self> {
        const DAMAGED: &str = "the file is damaged or cut short";
        let source = files::read_source(path)?;
        let file = files::parse_toml::<Self>(&source).map_err(|error| error.with_help(DAMAGED));
        let format = match &file {
            Ok(file) => Some(file.format),
            Err(_) => files::parse_toml::<Header>(&source)?.format,
        };
        let refusal = |why: &str| cannot_resume(path, Error::invalid(why));
        match format {
            Some(FORMAT) => file,
            Some(1) => migration::from_format_1(file?)
                .ok_or_else(|| refusal("a `recipe` makes no sense").with_help(DAMAGED)),
            Some(newer) if newer > FORMAT => {
                Err(refusal(&format!("it has format {newer}, and this sprung reads up to format {FORMAT}"))
                    .with_help("upgrade sprung"))
            }
            _ => Err(refusal(&format!("it is not a state file, which begins with `format = {FORMAT}`"))
                .with_help("write one with `--out FILE.toml`")),
        }
    }
}

/// It begins a state in memory. MessagePack follows, with the keys of the file.
const SIGNATURE: &[u8] = b"sprung\0";

impl StateFile {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(1024 + 400 * self.bodies.len());
        bytes.extend(SIGNATURE);
        let written = stack::with_room(STACK, || rmp_serde::encode::write_named(&mut bytes, self));
        written.map(|()| bytes).map_err(|cause| Error::invalid(format!("cannot save the world: {cause}")))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let foreign =
            || Error::invalid("these bytes are no saved world").with_help("pass what `to_bytes` has given");
        let bytes = bytes.strip_prefix(SIGNATURE).ok_or_else(foreign)?;
        let read = stack::with_room(STACK, || rmp_serde::from_slice::<Self>(bytes));
        let file = read.map_err(|cause| {
            Error::invalid(format!("cannot read the saved world: {cause}"))
                .with_help("it is damaged or cut short, or from a later sprung")
        })?;
        Some(file).filter(|it| it.format == FORMAT).ok_or_else(|| foreign().with_help("upgrade sprung"))
    }
}

pub(crate) fn cannot_resume(path: &Path, why: Error) -> Error {
    why.reworded(|why| format!("cannot resume from `{}`: {why}", path.display()))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
