//! Statics.

use super::World;
use crate::error::{Error, Result};

impl World {
    /// Moves the bodies to a nearby stable rest.
    pub fn equilibrium(&mut self) -> Result<()> {
        Err(Error::invalid("PENDING"))
    }
}
