//! The named numbers of a type of force or joint, which are checked and saved with no code of its own.

use std::collections::BTreeMap;

use crate::error::{Error, Result};

pub(crate) struct Parameter {
    /// Its key in state files.
    pub name: &'static str,
    /// Takes the name and the value, as [`positive`](crate::check::positive) does.
    pub check: fn(&str, f64) -> Result<f64>,
    /// Scripts and state files may leave this value out.
    pub default: Option<f64>,
}

impl Parameter {
    pub const fn new(name: &'static str, check: fn(&str, f64) -> Result<f64>) -> Self {
        Self { name, check, default: None }
    }

    pub const fn or(self, default: f64) -> Self {
        Self { default: Some(default), ..self }
    }
}

/// A value for each parameter of a type, in the order of its list.
#[derive(Clone, Default)]
pub(crate) struct Parameters {
    names: &'static [Parameter],
    values: Box<[f64]>,
}

impl Parameters {
    pub fn new(names: &'static [Parameter], values: &[f64]) -> Self {
        assert_eq!(names.len(), values.len(), "a value for each parameter");
        Self { names, values: values.into() }
    }

    pub fn from_map(owner: &str, names: &'static [Parameter], map: &BTreeMap<String, f64>) -> Result<Self> {
        let value = |Parameter { name, default, .. }: &Parameter| {
            map.get(*name)
                .copied()
                .or(*default)
                .ok_or_else(|| Error::invalid(format!("a `{owner}` lacks its `{name}`")))
        };
        Ok(Self { names, values: names.iter().map(value).collect::<Result<_>>()? })
    }

    /// The first `N`.
    pub fn values<const N: usize>(&self) -> [f64; N] {
        std::array::from_fn(|index| self.values[index])
    }

    /// Those that differ from their default.
    fn given(&self) -> impl Iterator<Item = (&Parameter, f64)> {
        self.names.iter().zip(self.values.iter().copied()).filter(|(it, value)| it.default != Some(*value))
    }

    pub fn to_map(&self) -> BTreeMap<String, f64> {
        self.given().map(|(it, value)| (it.name.into(), value)).collect()
    }

    pub fn check(&self) -> Result<()> {
        self.given().try_for_each(|(it, value)| (it.check)(it.name, value).map(drop))
    }
}
