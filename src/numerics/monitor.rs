//! The program around a solver.

use crate::error::{Error, Result};

pub(crate) trait Monitor {
    fn check_interrupt(&self) -> Result<()> {
        Ok(())
    }

    fn warn(&self, _warning: Error) {}
}

impl Monitor for () {}
