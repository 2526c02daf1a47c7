//! The map of options that a function takes.

use rhai::{Dynamic, Map};

use super::convert::{as_number, map, mismatch, number};
use crate::error::{Error, Result};
use crate::model::Parameter;
use crate::ode::Direction;
use crate::text;

/// Its keys have been checked. A key that holds `()` counts as left out.
pub(super) struct OptionMap(Map);

impl OptionMap {
    pub fn new(given: Dynamic, known: &[&str]) -> Result<Self> {
        let given = if given.is_unit() { Map::new() } else { map("options", given)? };
        match given.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(text::unknown("option", key, known.iter().copied())),
            None => Ok(Self(given)),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_unit())
    }

    pub fn take(&mut self, key: &str) -> Option<Dynamic> {
        self.0.remove(key).filter(|value| !value.is_unit())
    }

    pub fn number(&mut self, key: &str) -> Result<Option<f64>> {
        self.read(key, number)
    }

    /// A value for each parameter of a type of force or joint, which is called `name`.
    pub fn parameters(&mut self, name: &str, parameters: &[Parameter]) -> Result<Vec<f64>> {
        let value = |it: &Parameter| {
            let missing = || Error::invalid(format!("a `{name}` needs a `{}`", it.name));
            self.number(it.name)?.or(it.default).ok_or_else(missing)
        };
        parameters.iter().map(value).collect()
    }

    pub fn read<T>(
        &mut self,
        key: &str,
        convert: impl FnOnce(&str, &Dynamic) -> Result<T>,
    ) -> Result<Option<T>> {
        self.take(key).map(|value| convert(key, &value)).transpose()
    }

    pub fn direction(&mut self) -> Result<Direction> {
        let convert = |name: &str, value: &Dynamic| match as_number(value) {
            Some(-1.0) => Ok(Direction::Falling),
            Some(0.0) => Ok(Direction::Either),
            Some(1.0) => Ok(Direction::Rising),
            _ => Err(mismatch(name, "-1 (falling), 1 (rising) or 0 (both)", value)),
        };
        self.read("direction", convert).map(Option::unwrap_or_default)
    }
}
