//! State files: a world in TOML, to go on from after the scene's set-up has run again.

mod load;
mod load_bodies;
mod save;
mod stored;

use std::sync::Arc;

pub(crate) use stored::Stored;

use super::{Action, Function, Role, Value, World};
use crate::error::Result;

/// Makes again a closure that a hook made during the saved run. `set_up` is the world as the
/// scene's set-up left it.
pub(crate) trait Reviver {
    fn function(&self, recipe: &Value, role: Role, set_up: &World) -> Result<Arc<dyn Function>>;
    fn action(&self, recipe: &Value, set_up: &World) -> Result<Arc<dyn Action>>;
}
