//! Plain data that crosses between hosts, scripts, worlds and files.

use std::collections::BTreeMap;

use super::table::{BodyId, Thing};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Quat, Vec3};
use crate::text;

/// A value that needs no script to mean something: a setting, a parameter or a scene's own data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// Nothing: `()` in a script.
    Unit,
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(i64),
    /// A float.
    Float(f64),
    /// A string.
    Text(String),
    /// x, y and z.
    Vector([f64; 3]),
    /// A quaternion: w, x, y and z.
    Rotation([f64; 4]),
    /// Rows of equal length.
    Matrix(Vec<Vec<f64>>),
    /// An array.
    Array(Vec<Value>),
    /// A map.
    Map(BTreeMap<String, Value>),
    /// A body, or another part of a world.
    Handle(Thing),
    /// A point on a body, in the body's axes.
    Point(Thing, [f64; 3]),
}

impl Value {
    /// The body, if it is the handle of one.
    pub fn as_body(&self) -> Option<super::BodyId> {
        if let Self::Handle(super::Thing::Body(id)) = *self { Some(id) } else { None }
    }

    /// The number, whether it is an integer or a float.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(n) => Some(n as f64),
            Self::Float(x) => Some(x),
            _ => None,
        }
    }

    /// The vector, also from an array of two or three numbers.
    pub fn as_vec3(&self) -> Option<Vec3> {
        match self {
            Self::Vector(v) => Some((*v).into()),
            Self::Array(items) => match &items[..] {
                [x, y] => Some(Vec3::new(x.as_f64()?, y.as_f64()?, 0.0)),
                [x, y, z] => Some(Vec3::new(x.as_f64()?, y.as_f64()?, z.as_f64()?)),
                _ => None,
            },
            _ => None,
        }
    }

    pub(crate) fn to_numbers(&self, name: &str) -> Result<Vec<f64>> {
        let number = |item: &Self| item.as_f64().ok_or_else(|| item.mismatch(name, "all numbers"));
        match self {
            Self::Vector(parts) => Ok(parts.into()),
            Self::Array(items) => items.iter().map(number).collect(),
            _ => Err(self.mismatch(name, "an array of numbers")),
        }
    }

    pub(crate) fn to_rows(&self, name: &str) -> Result<Vec<Vec<f64>>> {
        match self {
            Self::Matrix(rows) => Ok(rows.clone()),
            Self::Array(rows) if rows.iter().all(|row| row.as_f64().is_none()) => {
                rows.iter().map(|row| row.to_numbers(name)).collect()
            }
            _ => Err(self.mismatch(name, "a matrix, or an array of rows")),
        }
    }

    /// The error for a value of the wrong kind.
    pub(crate) fn mismatch(&self, name: &str, expected: &str) -> Error {
        Error::invalid(format!("`{name}` must be {expected}, not {}", self.describe()))
    }

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Unit => "()".into(),
            Self::Bool(truth) => truth.to_string(),
            Self::Int(n) => n.to_string(),
            Self::Float(x) => text::exact(*x),
            Self::Text(text) => format!("the string {text:?}"),
            Self::Vector(_) => "a vector".into(),
            Self::Rotation(_) => "a rotation".into(),
            Self::Matrix(_) => "a matrix".into(),
            Self::Array(items) => format!("an array of {}", text::count(items.len(), "item")),
            Self::Map(_) => "a map".into(),
            Self::Point(..) => "a point on a body".into(),
            Self::Handle(thing) => format!("a {}", thing.noun()),
        }
    }

    pub(crate) fn has_nan(&self) -> bool {
        match self {
            Self::Float(x) => x.is_nan(),
            Self::Vector(parts) => parts.iter().any(|x| x.is_nan()),
            Self::Rotation(parts) => parts.iter().any(|x| x.is_nan()),
            Self::Matrix(rows) => rows.iter().flatten().any(|x| x.is_nan()),
            Self::Array(items) => items.iter().any(Self::has_nan),
            Self::Map(entries) => entries.values().any(Self::has_nan),
            _ => false,
        }
    }

    pub(crate) fn visit_handles(&mut self, visit: &impl Fn(&mut Thing)) {
        match self {
            Self::Handle(thing) | Self::Point(thing, _) => visit(thing),
            Self::Array(items) => items.iter_mut().for_each(|item| item.visit_handles(visit)),
            Self::Map(entries) => entries.values_mut().for_each(|item| item.visit_handles(visit)),
            _ => {}
        }
    }
}

/// `None` is [`Value::Unit`].
impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unit, Into::into)
    }
}

macro_rules! conversions {
    ($($from:ty, |$x:ident| $value:expr;)*) => {$(
        impl From<$from> for Value {
            fn from($x: $from) -> Self { $value }
        }
    )*};
}
conversions! {
    bool, |x| Self::Bool(x);
    i32, |x| Self::Int(x.into());
    i64, |x| Self::Int(x);
    f64, |x| Self::Float(x);
    &str, |x| Self::Text(x.into());
    String, |x| Self::Text(x);
    [f64; 3], |x| Self::Vector(x);
    Vec3, |x| Self::Vector(x.into());
    BodyId, |x| Self::Handle(x.into());
    Quat, |x| Self::Rotation(crate::geometry::parts_of(&x));
    Mat3, |x| Self::Matrix(x.row_iter().map(|row| row.iter().copied().collect()).collect());
}
