//! The config file of a run: settings, `out`, and a `[params]` table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toml::Spanned;

use super::arguments::SettingArguments;
use crate::error::{Error, Result};
use crate::model::{Settings, Value};
use crate::platform::files;
use crate::source::Location;
use crate::text;
use crate::world::World;

#[derive(Default)]
pub(super) struct Config {
    pub settings: Vec<(String, Value)>,
    pub out: Vec<PathBuf>,
    pub params: BTreeMap<String, Value>,
    /// Where it names its integrator, which can be checked only with the script at hand.
    pub integrator_place: Option<Location>,
}

impl Config {
    /// The config file, if there is one, and the flags that beat it.
    pub fn of(flags: &SettingArguments) -> Result<Self> {
        let mut config = flags.config.as_deref().map(Self::read).transpose()?.unwrap_or_default();
        let SettingArguments { duration, dt, rtol, atol, fps, .. } = *flags;
        let numbers = [("duration", duration), ("dt", dt), ("rtol", rtol), ("atol", atol), ("fps", fps)]
            .map(|(name, x)| (name, x.map(Value::Float)));
        let others =
            [("integrator", flags.integrator.clone().map(Value::Text)), ("seed", flags.seed.map(Value::Int))];
        let given = numbers.into_iter().chain(others).filter_map(|(name, value)| Some((name.into(), value?)));
        config.settings.extend(given);
        config.integrator_place.take_if(|_| flags.integrator.is_some());
        Ok(config)
    }

    pub fn pin(&self, world: &mut World) -> Result<()> {
        self.settings.iter().try_for_each(|(name, value)| world.pin(name, value.clone()))
    }

    fn read(path: &Path) -> Result<Self> {
        let source = files::read_source(path)?;
        let (mut config, mut seen) = (Self::default(), BTreeSet::new());
        for (key, value) in files::parse_toml::<BTreeMap<Spanned<String>, toml::Value>>(&source)? {
            let place = Location::new(&source, key.span().start);
            let key = key.get_ref().trim().to_lowercase().replace(['-', ' '], "_");
            if !seen.insert(key.clone()) {
                return Err(Error::invalid(format!("`{key}` is given twice")).at(place));
            }
            config.add(&key, plain(value)).map_err(|error| error.at(place.clone()))?;
            if key == "integrator" {
                config.integrator_place = Some(place);
            }
        }
        Ok(config)
    }

    fn add(&mut self, key: &str, value: Value) -> Result<()> {
        match (key, value) {
            ("params", Value::Map(params)) => {
                if let Some(nan) = params.iter().find(|param| param.1.as_f64().is_some_and(f64::is_nan)) {
                    return Err(Error::invalid(format!("the parameter `{}` must not be NaN", nan.0)));
                }
                self.params = params;
            }
            ("params", other) => return Err(other.mismatch(key, "a table")),
            ("out", Value::Text(path)) if path.contains(char::is_control) => {
                return Err(Error::invalid(format!("the path {path:?} holds a control character"))
                    .with_help("write it with `/`, or in single quotes"));
            }
            ("out", Value::Text(path)) => self.out.push(path.into()),
            ("out", Value::Array(paths)) => paths.into_iter().try_for_each(|path| self.add(key, path))?,
            ("out", other) => return Err(other.mismatch(key, "a path or an array of paths")),
            ("format", _) => {
                return Err(Error::invalid("`format` marks a state file, not a config file")
                    .with_help("pass a state file to `--resume`"));
            }
            (_, value) if Settings::names().any(|name| name == key) => {
                // An integrator's name may be one that the script will give a stepper.
                if key != "integrator" || !matches!(value, Value::Text(_)) {
                    Settings::default().set(key, &value, &Default::default())?;
                }
                self.settings.push((key.into(), value));
            }
            _ => return Err(text::unknown("key", key, Settings::names().chain(["out", "params"]))),
        }
        Ok(())
    }
}

pub(super) fn plain(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => Value::Text(text),
        toml::Value::Integer(n) => Value::Int(n),
        toml::Value::Float(x) => Value::Float(x),
        toml::Value::Boolean(truth) => Value::Bool(truth),
        toml::Value::Datetime(moment) => Value::Text(moment.to_string()),
        toml::Value::Array(items) => Value::Array(items.into_iter().map(plain).collect()),
        toml::Value::Table(entries) => {
            Value::Map(entries.into_iter().map(|(key, item)| (key, plain(item))).collect())
        }
    }
}
