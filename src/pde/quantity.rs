//! The data of a problem: a coefficient, a source, a start or a side's value.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::numerics::Features;
use crate::text;

type Function = dyn Fn([f64; 2], f64) -> Result<f64> + Send + Sync;

/// A number that may vary in space and in time. A constant one comes from an `f64`. On a line y is 0.
#[derive(Clone)]
pub struct Quantity {
    function: Arc<Function>,
    pub(super) constant: Option<f64>,
    pub(super) varies_in_time: bool,
    /// Those of its formula, along x, y and t.
    features: Option<Arc<Features>>,
    /// For errors: its option, and the dimensions of its points.
    label: (&'static str, usize),
}

impl From<f64> for Quantity {
    fn from(value: f64) -> Self {
        Self { constant: Some(value), ..Self::in_space(move |_, _| value) }
    }
}

impl Quantity {
    /// A function of x and y.
    pub fn in_space(f: impl Fn(f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::new(false, move |[x, y], _| Ok(f(x, y)))
    }

    /// A function of x, y and t, for a source or a side.
    pub fn in_space_and_time(f: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static) -> Self {
        Self::new(true, move |[x, y], t| Ok(f(x, y, t)))
    }

    pub(crate) fn new(
        varies_in_time: bool,
        f: impl Fn([f64; 2], f64) -> Result<f64> + Send + Sync + 'static,
    ) -> Self {
        Self { function: Arc::new(f), constant: None, varies_in_time, features: None, label: ("", 2) }
    }

    pub(crate) fn with_features(self, features: Option<Features>) -> Self {
        Self { features: features.map(Arc::new), ..self }
    }

    pub(super) fn features(&self) -> Option<Features> {
        self.features.as_deref().cloned()
    }

    pub(super) fn is_a_start(&self) -> bool {
        matches!(self.label.0, "initial" | "velocity")
    }

    /// Whether it changes with time, and only samples can tell how.
    pub(super) fn is_opaque_in_time(&self) -> bool {
        self.varies_in_time && self.features.is_none()
    }

    pub(super) fn named(self, name: &'static str, dimensions: usize) -> Self {
        Self { label: (name, dimensions), ..self }
    }

    pub(super) fn steady(self) -> Result<Self> {
        match self.varies_in_time {
            true => Err(Error::invalid(format!("`{}` cannot depend on the time here", self.label.0))),
            false => Ok(self),
        }
    }

    pub(super) fn at(&self, point: [f64; 2], time: f64) -> Result<f64> {
        self.checked(point, time, crate::check::finite)
    }

    pub(super) fn positive_at(&self, point: [f64; 2]) -> Result<f64> {
        self.checked(point, 0.0, crate::check::positive)
    }

    fn checked(&self, point: [f64; 2], time: f64, check: fn(&str, f64) -> Result<f64>) -> Result<f64> {
        let (name, dimensions) = self.label;
        let value = self.constant.map_or_else(|| (self.function)(point, time), Ok);
        value.and_then(|value| check(name, value)).map_err(|error| {
            let parts =
                [("x", point[0], true), ("y", point[1], dimensions == 2), ("t", time, self.varies_in_time)];
            let shown = parts.iter().filter(|part| part.2);
            let place: Vec<String> =
                shown.map(|part| format!("{} = {}", part.0, text::short(part.1))).collect();
            match self.constant {
                Some(_) => error,
                None => error.in_context(|| format!("in `{name}`, at {}", place.join(", "))),
            }
        })
    }
}
