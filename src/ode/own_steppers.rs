//! The names of the methods that a scene or its host has written.

use std::sync::{Arc, Mutex, MutexGuard};

use super::method::{Method, normalised, unknown};
use super::steppers::{Own, OwnRule};
use crate::error::{Error, Result};
use crate::platform::threads::locked;

/// A method whose steps are taken elsewhere, and which the driver only adopts. Its feature has the same name.
#[derive(Clone, Copy)]
pub(crate) struct External {
    pub name: &'static str,
    pub is_built: bool,
}

#[derive(Default)]
pub(crate) struct OwnSteppers {
    defined: Mutex<Vec<Arc<Own>>>,
    pub(super) external: Option<External>,
}

impl OwnSteppers {
    pub fn beside(external: External) -> Self {
        Self { external: Some(external), ..Self::default() }
    }

    pub(super) fn all(&self) -> MutexGuard<'_, Vec<Arc<Own>>> {
        locked(&self.defined)
    }

    /// Gives the name its rule, also where the name is in use already. `None` lets it be chosen before it has one.
    pub fn define(&self, name: &str, rule: Option<Arc<dyn OwnRule>>) -> Result<()> {
        let (name, mut all) = (normalised(name), self.all());
        let is_built_in = Method::built_in(&name, self.external).is_some_and(|found| found.is_ok());
        if name.is_empty() || name == "runge_kutta" || is_built_in {
            return Err(Error::invalid(format!("a stepper cannot be named {name:?}"))
                .with_help("choose a name that no built-in method has"));
        }
        match all.iter().find(|own| own.name == name) {
            Some(own) => *locked(&own.rule) = rule,
            None => all.push(Arc::new(Own { name, rule: rule.into() })),
        }
        Ok(())
    }

    /// Refuses a name that was chosen and has got no rule.
    pub fn check(&self) -> Result<()> {
        let all = self.all();
        let Some(own) = all.iter().find(|own| own.rule().is_none()) else { return Ok(()) };
        let built_in = Method::built_in(&own.name, self.external);
        built_in.unwrap_or_else(|| Err(unknown(&own.name, &all, self.external))).map(drop)
    }

    /// A rule holds its script, which holds this.
    pub fn clear(&self) {
        self.all().drain(..).for_each(|own| *locked(&own.rule) = None);
    }
}
