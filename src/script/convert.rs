//! From Rhai's values to the engine's, and back.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, Map};

use super::builtins::{Matrix, MatrixValue, Rotation};
use super::curves::ScriptCurve;
use super::handles::{self, WorldHandle};
use super::placement::Placement;
use super::running::WorldSlot;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Shape, Vec3, unit_rotation};
use crate::model::{BodyId, Thing, Value};
use crate::text;
use crate::world::Snapshot;

/// For messages: "a closure", "the string \"x\"".
pub(super) fn describe(value: &Dynamic) -> String {
    if let Some(handle) = handles::from_dynamic(value) {
        format!("a {}", handle.id.noun())
    } else if let Some(items) = value.read_lock::<Array>() {
        format!("an array of {}", text::count(items.len(), "item"))
    } else if value.is_map() {
        "a map".into()
    } else if value.is_fnptr() {
        "a closure".into()
    } else if value.is::<WorldHandle>() {
        "a world".into()
    } else if value.is::<super::bindings::SolutionValue>() {
        "a solution".into()
    } else if let Some(curve) = ScriptCurve::of(value) {
        format!("a curve of {}", curve.kind.plural())
    } else if value.is::<super::bindings::FieldValue>() {
        "a field".into()
    } else if value.is::<super::bindings::LuValue>() {
        "LU factors".into()
    } else if value.is::<Shape>() {
        "a shape".into()
    } else if value.is::<Snapshot>() {
        "a snapshot".into()
    } else {
        to_value(value, None).map_or_else(|_| format!("a {}", value.type_name()), |plain| plain.describe())
    }
}

pub(super) fn mismatch(name: &str, expected: &str, value: &Dynamic) -> Error {
    Error::invalid(format!("`{name}` must be {expected}, not {}", describe(value)))
}

pub(super) fn as_number(value: &Dynamic) -> Option<f64> {
    value.as_float().ok().or_else(|| Some(value.as_int().ok()? as f64))
}

pub(super) fn as_vector(value: &Dynamic) -> Option<Vec3> {
    if let Some(vector) = value.read_lock::<Vec3>() {
        return Some(*vector);
    }
    match &value.read_lock::<Array>()?[..] {
        [x, y] => Some(Vec3::new(as_number(x)?, as_number(y)?, 0.0)),
        [x, y, z] => Some(Vec3::new(as_number(x)?, as_number(y)?, as_number(z)?)),
        _ => None,
    }
}

/// The parts of a rotation, a matrix or an array, or with `is_vector` of whatever stands for a vector.
pub(super) fn items(value: &Dynamic, is_vector: bool) -> Option<Array> {
    let floats = |parts: &[f64]| parts.iter().map(|&x| Dynamic::from(x)).collect::<Array>();
    if is_vector {
        Some(floats(as_vector(value)?.as_slice()))
    } else if let Some(rotation) = value.read_lock::<Rotation>() {
        Some(floats(&rotation.0))
    } else if let Some(matrix) = value.read_lock::<MatrixValue>() {
        Some(matrix.entries.chunks(matrix.cols).map(|row| floats(row).into()).collect())
    } else {
        value.read_lock::<Array>().map(|items| items.clone())
    }
}

/// An array's items, or any other value as the only one.
pub(super) fn one_or_many(value: Dynamic) -> Array {
    value.try_cast_result::<Array>().unwrap_or_else(|one| vec![one])
}

pub(super) fn plain(name: &str, value: &Dynamic) -> Result<Value> {
    to_value(value, None).map_err(|_| mismatch(name, "plain data", value))
}

pub(super) fn number(name: &str, value: &Dynamic) -> Result<f64> {
    as_number(value).ok_or_else(|| mismatch(name, "a number", value))
}

/// A whole number that is not negative; `1e3` is one too.
pub(super) fn count(name: &str, value: &Dynamic) -> Result<u64> {
    let whole = as_number(value).filter(|n| n.fract() == 0.0 && *n >= 0.0);
    let count = whole.map(|n| n as u64).ok_or_else(|| mismatch(name, "a whole number, 0 or more", value))?;
    usize::try_from(count).map(|_| count).map_err(|_| mismatch(name, "below 2³² on this platform", value))
}

pub(super) fn numbers(name: &str, value: &Dynamic) -> Result<Vec<f64>> {
    to_value(value, None).map_err(|_| mismatch(name, "an array of numbers", value))?.to_numbers(name)
}

/// `form` shows what the two are: "[low, high]".
pub(super) fn pair(name: &str, value: &Dynamic, form: &str) -> Result<[f64; 2]> {
    let both = numbers(name, value).ok().and_then(|numbers| numbers.try_into().ok());
    both.ok_or_else(|| mismatch(name, &format!("two numbers, {form}"), value))
}

pub(super) fn choice<T: Copy>(name: &str, value: &Dynamic, known: &[(&str, T)]) -> Result<T> {
    text::choose(name, &string(name, value)?, known)
}

pub(super) fn vector(name: &str, value: &Dynamic) -> Result<Vec3> {
    as_vector(value).ok_or_else(|| mismatch(name, "a vector, [x, y, z] or [x, y]", value))
}

/// A number stands for an amount about z, in a `planar` world. `instead` is what to write in any other.
pub(super) fn about_z(name: &str, value: &Dynamic, is_planar: bool, instead: &str) -> Result<Option<f64>> {
    match as_number(value) {
        Some(_) if !is_planar => {
            Err(Error::invalid(format!("`{name}` may be a number only in a `planar` world"))
                .with_help(format!("write {instead}, or set `planar` first")))
        }
        number => Ok(number),
    }
}

/// An angular velocity or a torque.
pub(super) fn axial(name: &str, value: &Dynamic, is_planar: bool) -> Result<Vec3> {
    about_z(name, value, is_planar, "a vector, [x, y, z]")?
        .map_or_else(|| vector(name, value), |z| Ok(Vec3::ith(2, z)))
}

/// The quaternion, as w, x, y and z.
pub(super) fn rotation_parts(name: &str, value: &Dynamic, is_planar: bool) -> Result<[f64; 4]> {
    if let Some(angle) = about_z(name, value, is_planar, "`rotation(axis, angle)`")? {
        let half = crate::check::finite(name, angle)? / 2.0;
        return Ok([half.cos(), 0.0, 0.0, half.sin()]);
    }
    value.read_lock::<Rotation>().map(|rotation| rotation.0).ok_or_else(|| {
        mismatch(name, "a rotation", value).with_help("write `rotation(axis, angle)` or `quat(w, x, y, z)`")
    })
}

pub(super) fn rotation(name: &str, value: &Dynamic, is_planar: bool) -> Result<Quat> {
    unit_rotation(name, rotation_parts(name, value, is_planar)?)
}

pub(super) fn shape(name: &str, value: &Dynamic) -> Result<Shape> {
    value.read_lock::<Shape>().map(|shape| shape.clone()).ok_or_else(|| {
        mismatch(name, "a shape", value)
            .with_help("make one with `sphere(r)`, `cuboid([w, h, d])` or their kin")
    })
}

/// `()` stands for none.
pub(super) fn optional<T>(
    name: &str,
    value: &Dynamic,
    convert: impl FnOnce(&str, &Dynamic) -> Result<T>,
) -> Result<Option<T>> {
    (!value.is_unit()).then(|| convert(name, value)).transpose()
}

pub(super) fn boolean(name: &str, value: &Dynamic) -> Result<bool> {
    value.as_bool().map_err(|_| mismatch(name, "true or false", value))
}

pub(super) fn string(name: &str, value: &Dynamic) -> Result<String> {
    let text = value.as_immutable_string_ref().map_err(|_| mismatch(name, "a string", value))?;
    Ok(text.to_string())
}

/// If the script may write there.
pub(super) fn path_to_write(value: &Dynamic) -> Result<std::path::PathBuf> {
    super::running::runtime()?.options.files.to_write(&string("path", value)?)
}

pub(super) fn array(name: &str, value: Dynamic) -> Result<Array> {
    value.try_cast_result().map_err(|value| mismatch(name, "an array", &value))
}

pub(super) fn map(name: &str, value: Dynamic) -> Result<Map> {
    value.try_cast_result().map_err(|value| mismatch(name, "a map, #{ key: value }", &value))
}

pub(super) fn closure(name: &str, value: Dynamic) -> Result<FnPtr> {
    value.try_cast_result().map_err(|value| mismatch(name, "a closure, |..| ..", &value))
}

/// A body of the world in `slot`.
pub(super) fn body(name: &str, value: &Dynamic, slot: &WorldSlot) -> Result<BodyId> {
    match handles::from_dynamic(value).map(|handle| handle.within(slot)).transpose()? {
        Some(Thing::Body(id)) => Ok(id),
        _ => Err(mismatch(name, "a body", value)),
    }
}

/// A body of the world in `slot`, or a point on one.
pub(super) fn target(name: &str, value: &Dynamic, slot: &WorldSlot) -> Result<(BodyId, Option<Vec3>)> {
    match handles::point_from_dynamic(value) {
        Some((handle, local)) if let Thing::Body(id) = handle.within(slot)? => Ok((id, Some(local))),
        _ => body(name, value, slot).map(|id| (id, None)),
    }
}

pub(super) fn data(name: &str, value: Dynamic, slot: &WorldSlot) -> Result<BTreeMap<String, Value>> {
    let entry = |(key, value): (rhai::Identifier, Dynamic)| {
        let plain = to_value(&value, Some(slot))
            .map_err(|error| error.in_context(|| format!("in `{name}.{key}`")))?;
        Ok((key.to_string(), plain))
    };
    map(name, value)?.into_iter().map(entry).collect()
}

/// Of plain data. A state file holds it, and TOML readers limit nesting.
pub(super) const MAX_DEPTH: usize = 16;

/// With a `slot`, handles must belong to that world.
pub(super) fn to_value(value: &Dynamic, slot: Option<&WorldSlot>) -> Result<Value> {
    to_nested_value(value, slot, MAX_DEPTH)
}

pub(super) fn to_nested_value(value: &Dynamic, slot: Option<&WorldSlot>, depth: usize) -> Result<Value> {
    let too_deep = || Error::invalid("this data is nested too deeply");
    let inner = |item| to_nested_value(item, slot, depth.checked_sub(1).ok_or_else(too_deep)?);
    Ok(if let Ok(x) = value.as_float() {
        Value::Float(x)
    } else if let Ok(n) = value.as_int() {
        Value::Int(n)
    } else if let Ok(truth) = value.as_bool() {
        Value::Bool(truth)
    } else if value.is_unit() {
        Value::Unit
    } else if value.is_string() || value.is_char() {
        Value::Text(value.to_string())
    } else if let Some(vector) = value.read_lock::<Vec3>() {
        (*vector).into()
    } else if let Some(rotation) = value.read_lock::<Rotation>() {
        Value::Rotation(rotation.0)
    } else if let Some(matrix) = value.read_lock::<MatrixValue>() {
        Value::Matrix(matrix.entries.chunks(matrix.cols).map(Vec::from).collect())
    } else if let Some(items) = value.read_lock::<Array>() {
        Value::Array(items.iter().map(inner).collect::<Result<_>>()?)
    } else if let Some(entries) = value.read_lock::<Map>() {
        let entries = entries.iter().map(|(key, item)| Ok((key.to_string(), inner(item)?)));
        Value::Map(entries.collect::<Result<_>>()?)
    } else if let Some(handle) = handles::from_dynamic(value) {
        Value::Handle(slot.map_or(Ok(handle.id), |slot| handle.within(slot))?)
    } else if let Some((handle, local)) = handles::point_from_dynamic(value) {
        Value::Point(slot.map_or(Ok(handle.id), |slot| handle.within(slot))?, local.into())
    } else {
        let help = "use numbers, vectors, strings, booleans and bodies, or arrays and maps of them";
        return Err(Error::invalid("this value is not plain data").with_help(help));
    })
}

/// Handles come to mean parts of the world in `slot`.
pub(super) fn to_dynamic(value: Value, slot: &Arc<WorldSlot>) -> Dynamic {
    match value {
        Value::Unit => Dynamic::UNIT,
        Value::Bool(truth) => truth.into(),
        Value::Int(n) => n.into(),
        Value::Float(x) => x.into(),
        Value::Text(text) => text.into(),
        Value::Vector(parts) => Dynamic::from(Vec3::from(parts)),
        Value::Rotation(parts) => Dynamic::from(Rotation(parts)),
        Value::Matrix(rows) => match rows.first().map_or(0, Vec::len) {
            cols @ 1.. if rows.iter().all(|row| row.len() == cols) => {
                Dynamic::from(Matrix { cols, entries: rows.concat() })
            }
            _ => rows.into_iter().map(|row| row.into_iter().collect::<Dynamic>()).collect(),
        },
        Value::Array(items) => items.into_iter().map(|item| to_dynamic(item, slot)).collect::<Array>().into(),
        Value::Map(entries) => Dynamic::from_map(
            entries.into_iter().map(|(key, it)| (key.into(), to_dynamic(it, slot))).collect(),
        ),
        Value::Point(Thing::Body(id), local) => Placement::new(id, Some(local.into())).to_dynamic(slot),
        Value::Handle(thing) | Value::Point(thing, _) => handles::to_dynamic(slot, thing),
    }
}

/// For a host's function that takes a script's value, such as a body.
impl TryFrom<&Dynamic> for Value {
    type Error = Error;

    fn try_from(value: &Dynamic) -> Result<Self> {
        to_value(value, None)
    }
}
