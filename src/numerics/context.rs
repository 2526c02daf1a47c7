//! The program around a solver.

use crate::error::{Error, Result};

pub(crate) trait Context {
    fn check_interrupt(&self) -> Result<()> {
        Ok(())
    }

    fn warn(&self, _warning: Error) {}
}

impl Context for () {}
