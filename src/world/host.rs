//! What the worlds of one program share with the program around them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result, Warning};

#[derive(Default)]
pub(crate) struct Host {
    pub interrupt: Arc<AtomicBool>,
    on_warning: Option<Box<dyn Fn(Warning) + Send + Sync>>,
    warned: Mutex<HashSet<String>>,
}

impl Host {
    pub fn new(interrupt: Arc<AtomicBool>, on_warning: impl Fn(Warning) + Send + Sync + 'static) -> Self {
        Self { interrupt, on_warning: Some(Box::new(on_warning)), warned: Mutex::default() }
    }

    pub fn check_interrupt(&self) -> Result<()> {
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Passes a warning on, unless the same one was given for the same place.
    pub fn warn(&self, warning: Error) {
        let Some(on_warning) = &self.on_warning else { return };
        let identity = format!("{:?} {}", warning.location(), warning.message());
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(identity) {
            on_warning(Warning(warning));
        }
    }
}
