//! The options of a `param`: the values that it may take, and the looks of its control.

use rhai::Dynamic;

use super::convert;
use super::options::OptionMap;
use crate::check::{finite, positive};
use crate::error::{Error, Result};
use crate::model::Value;
use crate::text;

#[derive(Clone, Default)]
pub(crate) struct Control {
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub step: Option<f64>,
    pub choices: Option<Vec<Value>>,
    pub label: Option<String>,
}

impl Control {
    pub(super) fn read(given: Dynamic, default: &Dynamic) -> Result<Self> {
        let mut options = OptionMap::new(given, &["min", "max", "step", "choices", "label"])?;
        let bound = |name: &str, value: &Dynamic| finite(name, convert::number(name, value)?);
        let choices = |name: &str, value: &Dynamic| {
            convert::array(name, value.clone())?.iter().map(|it| convert::plain(name, it)).collect()
        };
        let control = Self {
            min: options.read("min", bound)?,
            max: options.read("max", bound)?,
            step: options.read("step", |name, value| positive(name, convert::number(name, value)?))?,
            choices: options.read("choices", choices)?,
            label: options.read("label", convert::string)?,
        };
        if control.min.or(control.max).or(control.step).is_some() && convert::as_number(default).is_none() {
            return Err(convert::mismatch("default", "a number, beside `min`, `max` or `step`", default));
        }
        match control.min.zip(control.max) {
            Some((min, max)) if min > max => {
                let [min, max] = [min, max].map(text::short);
                Err(Error::invalid(format!("`min` is {min}, which is above the `max` of {max}")))
            }
            _ if control.choices.as_ref().is_some_and(Vec::is_empty) => {
                Err(Error::invalid("`choices` is empty").with_help("list the default and the other values"))
            }
            _ => Ok(control),
        }
    }

    /// Refuses a value that is out of its range, or is none of its choices.
    pub(super) fn admit(&self, name: &str, value: &Dynamic) -> Result<()> {
        let refusal = |expected: String| {
            let help = "give it such a value, or change the options of its `param`";
            Err(convert::mismatch(name, &expected, value).with_help(help))
        };
        let number = convert::as_number(value).unwrap_or(f64::NAN);
        if self.min.is_some_and(|min| number < min) || self.max.is_some_and(|max| number > max) {
            return refusal(match [self.min, self.max].map(|it| it.map(text::short)) {
                [Some(min), Some(max)] => format!("from {min} to {max}"),
                [Some(min), None] => format!("at least {min}"),
                [_, max] => format!("at most {}", max.unwrap_or_default()),
            });
        }
        let Some(choices) = &self.choices else { return Ok(()) };
        let plain = convert::plain(name, value)?;
        if choices.iter().any(|choice| is_same(choice, &plain)) {
            return Ok(());
        }
        let word = |it: &Value| if let Value::Text(text) = it { format!("{text:?}") } else { it.describe() };
        refusal(format!("one of {}", choices.iter().map(word).collect::<Vec<_>>().join(", ")))
    }
}

/// An integer equals its float, and an array its vector.
fn is_same(a: &Value, b: &Value) -> bool {
    a == b
        || (a.as_f64().is_some() && a.as_f64() == b.as_f64())
        || (a.as_vec3().is_some() && a.as_vec3() == b.as_vec3())
}
