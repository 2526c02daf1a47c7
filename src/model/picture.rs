//! What a scene says about its pictures: the camera, the units, and what it shows beside its bodies.

use std::collections::BTreeMap;

use super::value::Value;
use crate::check::finite_vector;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::text;

/// The first view of a world's pictures. What is left out is chosen to suit the scene.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Camera {
    /// Where the viewer stands.
    pub from: Option<Vec3>,
    /// The point in the middle of the picture.
    pub to: Option<Vec3>,
    /// The direction that is up in the picture.
    pub up: Option<Vec3>,
}

/// The names of a world's units, for the labels of pictures. They convert nothing. An empty name gives no label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Units {
    /// "m" at first.
    pub length: String,
    /// "s" at first.
    pub time: String,
    /// "kg" at first.
    pub mass: String,
}

/// The entries of a setting that is a map with these keys, or `()`.
fn entries<'a>(name: &str, value: &'a Value, keys: [&str; 3]) -> Result<[Option<&'a Value>; 3]> {
    match value {
        Value::Unit => Ok([None; 3]),
        Value::Map(map) => match map.keys().find(|key| !keys.contains(&key.as_str())) {
            Some(key) => Err(text::unknown(&format!("key of `{name}`"), key, keys)),
            None => Ok(keys.map(|key| map.get(key).filter(|it| **it != Value::Unit))),
        },
        _ => Err(value.mismatch(name, &format!("a map such as `#{{{}}}`", keys.join(", ")))),
    }
}

impl Camera {
    const KEYS: [&str; 3] = ["from", "to", "up"];

    pub(super) fn read(value: &Value) -> Result<Self> {
        let vector = |it: &Value| it.as_vec3().ok_or_else(|| it.mismatch("camera", "a map of vectors"));
        let [from, to, up] = entries("camera", value, Self::KEYS)?.map(|it| it.map(vector).transpose());
        Ok(Self { from: from?, to: to?, up: up? })
    }

    fn given(&self) -> impl Iterator<Item = (&'static str, Vec3)> {
        Self::KEYS.into_iter().zip([self.from, self.to, self.up]).filter_map(|(key, it)| Some((key, it?)))
    }

    pub(super) fn to_value(self) -> Value {
        Value::Map(self.given().map(|(key, it)| (key.into(), it.into())).collect())
    }

    pub(super) fn check(&self) -> Result<()> {
        self.given().try_for_each(|(key, it)| finite_vector(key, it).map(drop))?;
        if self.from.is_some() && self.from == self.to {
            let error = Error::invalid("the camera's `from` and `to` are the same point");
            return Err(error.with_help("put `from` at some distance from what it looks at"));
        }
        if self.up == Some(Vec3::zeros()) {
            let error = Error::invalid("the camera's `up` has no direction");
            return Err(error.with_help("write it as [0, 0, 1], or leave it out"));
        }
        Ok(())
    }
}

impl Default for Units {
    fn default() -> Self {
        Self { length: "m".into(), time: "s".into(), mass: "kg".into() }
    }
}

impl Units {
    const KEYS: [&str; 3] = ["length", "time", "mass"];

    pub(super) fn read(value: &Value) -> Result<Self> {
        let mut units = Self::default();
        let names = [&mut units.length, &mut units.time, &mut units.mass];
        for (name, given) in names.into_iter().zip(entries("units", value, Self::KEYS)?) {
            match given {
                Some(Value::Text(text)) => name.clone_from(text),
                Some(other) => return Err(other.mismatch("units", "a map of strings")),
                None => {}
            }
        }
        Ok(units)
    }

    pub(super) fn to_value(&self) -> Value {
        let names = [&self.length, &self.time, &self.mass].map(|name| Value::Text(name.clone()));
        Value::Map(Self::KEYS.map(String::from).into_iter().zip(names).collect::<BTreeMap<_, _>>())
    }
}

/// What `show` or `plot` has put in the player.
pub(crate) enum Exhibit {
    Figure {
        path: String,
        svg: String,
    },
    /// A curve in space. With times, a point moves along it.
    Path {
        times: Vec<f64>,
        points: Vec<Vec3>,
    },
    /// Each line has a name, and a value for each of `along`, which are times or a curve's parameter.
    Series {
        along: Vec<f64>,
        is_timed: bool,
        lines: Vec<(String, Vec<f64>)>,
    },
    /// For each time and each x, the values along y if it has a y. A steady one has one time.
    Field {
        name: String,
        axes: Vec<Vec<f64>>,
        times: Vec<f64>,
        frames: Vec<Vec<f64>>,
    },
}

impl Exhibit {
    /// Its first and last time, if it moves.
    pub fn time_span(&self) -> Option<[f64; 2]> {
        let times = match self {
            Self::Path { times, .. } | Self::Field { times, .. } => times,
            Self::Series { along, is_timed: true, .. } => along,
            _ => return None,
        };
        Some([*times.first()?, *times.last()?]).filter(|[first, last]| first < last)
    }
}
