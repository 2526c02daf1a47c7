//! An integrator as a value that users give and read: a name, or a Butcher tableau.

use std::sync::Arc;

use super::value::Value;
use crate::error::{Error, Result};
use crate::ode::{Method, OwnSteppers, OwnTableau};
use crate::text;

impl Value {
    /// A name, or a map of `a`, `b` and `c`.
    pub(crate) fn to_method(&self, name: &str, steppers: &OwnSteppers) -> Result<Method> {
        let entries = match self {
            Self::Text(method) => return Method::parse(method, steppers),
            Self::Map(entries) => entries,
            _ => return Err(self.mismatch(name, "a method's name, or a `runge_kutta(..)`")),
        };
        if let Some(key) = entries.keys().find(|key| !["a", "b", "c"].contains(&key.as_str())) {
            return Err(text::unknown("option", key, ["a", "b", "c"]));
        }
        let part =
            |key| entries.get(key).ok_or_else(|| Error::invalid(format!("a Butcher tableau needs `{key}`")));
        let c = part("c").ok().map(|c| c.to_numbers("c")).transpose()?;
        let (a, b) = (part("a")?.to_rows("a")?, part("b")?.to_numbers("b")?);
        Ok(Method::Tableau(Arc::new(OwnTableau::new(a, b, c)?)))
    }
}

impl From<&Method> for Value {
    fn from(method: &Method) -> Self {
        let Method::Tableau(tableau) = method else { return method.name().into() };
        let list = |numbers: &[f64]| Self::Array(numbers.iter().map(|&x| x.into()).collect());
        let parts =
            [("a", Self::Matrix(tableau.a.clone())), ("b", list(&tableau.b)), ("c", list(&tableau.c))];
        Self::Map(parts.map(|(key, part)| (key.into(), part)).into())
    }
}
