//! Values that a scene takes from outside, through `param`.

use rhai::Dynamic;

use super::control::Control;
use super::runtime::Runtime;
use super::{convert, running};
use crate::error::{Error, Result};
use crate::model::Value;
use crate::platform::threads::locked;
use crate::text;
use crate::world::Param;

/// A `param`, as a scene has read it.
#[derive(Clone)]
pub(crate) struct ParamRead {
    pub name: String,
    /// Its default and its value, where those are plain data.
    pub values: Option<[Value; 2]>,
    pub control: Control,
    /// Its value is that of a control.
    pub is_chosen: bool,
}

impl Runtime {
    pub(super) fn param(&self, name: &str, default: Dynamic, options: Dynamic) -> Result<Dynamic> {
        let (control, plain) =
            (Control::read(options, &default)?, |it: &Dynamic| convert::to_value(it, None).ok());
        control.admit(name, &default)?;
        let admitted = |given: Option<&Param>| {
            let value = self.value_of(name, given, default.clone())?;
            control.admit(name, &value).map(|()| value)
        };
        // A control's value lapses when the script changes the default, or no longer allows it.
        let choice = self.options.chosen.get(name).filter(|[then, _]| plain(&default).as_ref() == Some(then));
        let refused =
            |error: Error| self.host.warn(error.with_help("the parameter goes back to the script's value"));
        let chosen =
            choice.and_then(|[_, value]| admitted(Some(&Param::Value(value.clone()))).map_err(refused).ok());
        let (is_chosen, value) =
            (chosen.is_some(), chosen.map_or_else(|| admitted(self.options.params.get(name)), Ok));
        let mut read = locked(&self.params_read);
        if !read.iter().any(|known| known.name == name) {
            let values = plain(&default).zip(plain(value.as_ref().unwrap_or(&default))).map(Into::into);
            read.push(ParamRead { name: name.into(), values, control, is_chosen });
        }
        value
    }

    fn value_of(&self, name: &str, given: Option<&Param>, default: Dynamic) -> Result<Dynamic> {
        let given = match given {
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
        let read: Vec<String> = locked(&self.params_read).iter().map(|known| known.name.clone()).collect();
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
