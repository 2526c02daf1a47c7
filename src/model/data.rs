//! The `data` of a world or a body.

use std::collections::BTreeMap;

use super::{Thing, Value};
use crate::error::{Error, Result};

/// A map sorted by key. A million bodies may each have one, so it is a plain list.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Data(pub Box<[(String, Value)]>);

impl Data {
    pub fn get(&self, key: &str) -> Option<&Value> {
        search_entries(&self.0, key).ok().map(|at| &self.0[at].1)
    }

    /// Adds the key if it is missing.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let at = search_entries(&self.0, key).unwrap_or_else(|at| {
            let mut entries = std::mem::take(&mut self.0).into_vec();
            entries.reserve_exact(1);
            entries.insert(at, (key.into(), Value::Unit));
            self.0 = entries.into();
            at
        });
        &mut self.0[at].1
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn visit_handles(&mut self, visit: &impl Fn(&mut Thing)) {
        self.0.iter_mut().for_each(|(_, value)| value.visit_handles(visit));
    }

    pub fn refuse_nan(&self, name: &str) -> Result<()> {
        self.iter().try_for_each(|(key, value)| refuse_nan_entry(name, key, value))
    }
}

impl From<BTreeMap<String, Value>> for Data {
    fn from(map: BTreeMap<String, Value>) -> Self {
        Self(map.into_iter().collect())
    }
}

impl From<Data> for BTreeMap<String, Value> {
    fn from(data: Data) -> Self {
        data.0.into_iter().collect()
    }
}

pub(crate) fn search_entries(entries: &[(String, Value)], key: &str) -> Result<usize, usize> {
    entries.binary_search_by(|entry| entry.0.as_str().cmp(key))
}

pub(crate) fn refuse_nan_entry(name: &str, key: &str, value: &Value) -> Result<()> {
    if value.has_nan() { Err(Error::invalid(format!("`{name}.{key}` must not be NaN"))) } else { Ok(()) }
}
