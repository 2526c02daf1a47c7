//! Values that a scene takes from outside, through `param`.

use rhai::Dynamic;

use super::runtime::Runtime;
use super::{convert, running};
use crate::error::Result;
use crate::platform::threads::locked;
use crate::text;
use crate::world::Param;

impl Runtime {
    pub(super) fn param(&self, name: &str, default: Dynamic) -> Result<Dynamic> {
        let value = self.value_of(name, default.clone());
        let mut read = locked(&self.params_read);
        if !read.iter().any(|known| known.0 == name) {
            let plain = |value: &Dynamic| convert::to_value(value, None).ok();
            let both = plain(&default).zip(plain(value.as_ref().unwrap_or(&default)));
            read.push((name.into(), both.map(Into::into)));
        }
        value
    }

    fn value_of(&self, name: &str, default: Dynamic) -> Result<Dynamic> {
        let given = match self.options.params.get(name) {
            None => return Ok(default),
            Some(Param::Value(value)) => convert::to_dynamic(value.clone(), &running::current_world()?),
            Some(Param::Typed(text)) if default.is_string() => {
                text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text).into()
            }
            Some(Param::Typed(text)) => {
                let source = crate::source::Source::new("--set", text);
                let value =
                    self.parse(&source, None, true).ok().and_then(|_| self.engine.eval_expression(text).ok());
                value
                    .or_else(|| text.parse::<f64>().ok().filter(|x| x.is_finite()).map(Dynamic::from))
                    .unwrap_or_else(|| text.into())
            }
        };
        if default.is::<crate::geometry::Vec3>() {
            return convert::vector(name, &given).map(Dynamic::from);
        }
        match kind(&default) {
            Some(expected) if kind(&given) != Some(expected) => {
                Err(convert::mismatch(name, expected, &given)
                    .with_help("a parameter keeps the kind of its default"))
            }
            _ => Ok(given),
        }
    }

    /// Refuses a value that no `param` has read. Before the run, one that a hook may yet read passes.
    pub(super) fn check_params(&self, is_finished: bool) -> Result<()> {
        let read: Vec<String> = locked(&self.params_read).iter().map(|known| known.0.clone()).collect();
        let is_mentioned = |name: &str| self.mentions(&format!("param(\"{name}\""));
        let is_unread = |name: &&String| !read.contains(name) && (is_finished || !is_mentioned(name));
        let Some(name) = self.options.params.keys().find(is_unread) else { return Ok(()) };
        let error = text::unknown("parameter", name, read.iter().map(String::as_str))
            .reworded(|_| format!("no `param` of the scene reads `{name}`"));
        Err(if crate::model::Settings::names().any(|setting| setting == name) {
            error.with_help(format!(
                "`{name}` is a setting: give it by its own flag, or at the top level of a config file"
            ))
        } else if read.is_empty() {
            error.with_help(format!("read it with `param(\"{name}\", default)`"))
        } else {
            error
        })
    }
}

fn kind(value: &Dynamic) -> Option<&'static str> {
    let is_list = value.is_array() || value.is::<crate::geometry::Vec3>();
    let is_number = convert::as_number(value).is_some_and(|x| !x.is_nan());
    let kinds = [
        (is_number, "a number"),
        (value.is_bool(), "true or false"),
        (value.is_string(), "a string"),
        (is_list, "an array"),
        (value.is_map(), "a map"),
    ];
    kinds.into_iter().find(|kind| kind.0).map(|kind| kind.1)
}
