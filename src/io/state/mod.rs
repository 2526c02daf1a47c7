//! The state file: a world in TOML.
//!
//! Every name here is a key in users' files. Released files must keep opening, so these types only
//! ever gain optional fields; any other change is a new format with a migration.

mod stepping;
mod values;
mod world;

pub(crate) use stepping::*;
pub(crate) use values::*;
pub(crate) use world::*;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
