//! What the worlds of one program share with the program around them.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::Value;
use crate::error::{Error, Result, Topic, Warning};
use crate::numerics::Context;
use crate::ode::OwnSteppers;

/// A value that a scene's `param` takes from outside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Param {
    Value(Value),
    /// As typed after `--set name=`. The default's kind says how to read it.
    Typed(String),
}

pub(crate) type Params = BTreeMap<String, Param>;

#[derive(Default)]
pub(crate) struct Host {
    pub interrupt: Arc<AtomicBool>,
    pub params: Params,
    pub steppers: OwnSteppers,
    on_warning: Option<Box<dyn Fn(Warning) + Send + Sync>>,
    warned: Mutex<HashSet<String>>,
    /// Set by each step of a world or a solver.
    pub has_stepped: AtomicBool,
}

impl Host {
    pub fn new(
        interrupt: Arc<AtomicBool>,
        params: Params,
        on_warning: impl Fn(Warning) + Send + Sync + 'static,
    ) -> Self {
        Self { interrupt, params, on_warning: Some(Box::new(on_warning)), ..Self::default() }
    }

    pub fn check_interrupt(&self) -> Result<()> {
        self.has_stepped.store(true, Ordering::Relaxed);
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::interrupted()) } else { Ok(()) }
    }

    /// Passes a warning on, unless the same one was given for the same place.
    pub fn warn(&self, warning: Error) {
        let Some(on_warning) = &self.on_warning else { return };
        let topic = warning.attachment::<Topic>().map_or(warning.message(), |topic| topic.0);
        let identity = format!("{:?} {topic}", warning.location());
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(identity) {
            on_warning(Warning(warning));
        }
    }
}

impl Context for Host {
    fn check_interrupt(&self) -> Result<()> {
        self.check_interrupt()
    }

    fn warn(&self, warning: Error) {
        self.warn(warning);
    }
}
