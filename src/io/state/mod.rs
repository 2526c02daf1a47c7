//! The state file: a world in TOML.
//!
//! Every name here is a key in users' files. Released files must keep opening, so these types only
//! ever gain optional fields; any other change is a new format with a migration.

mod captures;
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
use crate::platform::files;

pub(crate) const FORMAT: i64 = 2;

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

pub(crate) fn cannot_resume(path: &Path, why: Error) -> Error {
    why.reworded(|why| format!("cannot resume from `{}`: {why}", path.display()))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
