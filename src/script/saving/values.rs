//! What a script's value is, as far as saving goes.

use std::any::{Any, TypeId};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rhai::{Array, Blob, Dynamic, FnPtr, INT, Map, ScriptFuncDef};

use crate::geometry::Shape;
use crate::io::state::CapturedEntry;
use crate::model::Value;
use crate::script::bindings::{FieldValue, LuValue, SolutionValue};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::ScriptCurve;
use crate::script::handles::{self, Note, WorldHandle};
use crate::script::running::WorldSlot;
use crate::script::runtime::Script;
use crate::world::{Snapshot, Stored};

/// Values nest as deeply as scripts like.
pub(super) fn deeper<T>(work: impl FnOnce() -> T) -> T {
    crate::platform::stack::with_room(128 << 10, work)
}

/// What a part of a world holds, as the value that the script gave it.
pub(super) fn of_source(source: &dyn Any) -> Option<Dynamic> {
    let closure = source.downcast_ref::<Closure>().map(|closure| closure.pointer.clone().into());
    closure.or_else(|| Some(Dynamic::from(source.downcast_ref::<ScriptCurve>()?.clone())))
}

/// Of a shared variable. `None` while a method is being called on it.
pub(super) fn address(cell: &Dynamic) -> Option<usize> {
    cell.read_lock::<Dynamic>().map(|inner| std::ptr::from_ref(&*inner).addr())
}

pub(super) fn assign(mut cell: Dynamic, value: Dynamic) {
    if let Some(mut inner) = cell.write_lock::<Dynamic>() {
        *inner = if inner.is_read_only() { value.into_read_only() } else { value };
    }
}

/// `file:line:column/parameters`, without the file's folder.
pub(super) fn code_name(script: &Script, def: &ScriptFuncDef) -> String {
    let file = if script.is_module { file_name(&script.source.name) } else { "" };
    let at = script.insertions.undo(def.body.start_position());
    format!("{file}:{}:{}/{}", at.line().unwrap_or(0), at.position().unwrap_or(0), def.params.join(","))
}

pub(in crate::script) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

pub(super) fn samples(curve: &ScriptCurve) -> Option<Vec<f64>> {
    Some(curve.curve.sample(6).ok()?.iter().map(|point| point.sum()).collect())
}

pub(super) type Identity = (TypeId, u64);

/// Tells apart the large values that never change, and the worlds. Copies of one have the same.
pub(super) fn identity(value: &Dynamic) -> Option<Identity> {
    fn of<T: Clone + 'static>(value: &Dynamic, number: impl Fn(&T) -> usize) -> Option<Identity> {
        value.read_lock::<T>().map(|it| (TypeId::of::<T>(), number(&it) as u64))
    }
    of(value, |it: &ScriptCurve| it.curve.address())
        .or_else(|| of(value, |it: &Shape| Arc::as_ptr(it.outline()).addr()))
        .or_else(|| of(value, SolutionValue::address))
        .or_else(|| of(value, FieldValue::address))
        .or_else(|| of(value, LuValue::address))
        .or_else(|| of(value, |it: &Snapshot| it.version as usize))
        .or_else(|| of(value, |it: &WorldHandle| it.slot.number as usize))
}

/// The world that a value is, or is a part of. The name `world` has none of its own.
pub(super) fn slot_of(value: &Dynamic) -> Option<Arc<WorldSlot>> {
    if let Some(world) = value.read_lock::<WorldHandle>() {
        return (world.note != Note::GlobalWorld).then(|| world.slot.clone());
    }
    handles::from_dynamic(value).or_else(|| Some(handles::point_from_dynamic(value)?.0)).map(|part| part.slot)
}

/// A value that holds no others, and needs no set-up.
pub(super) fn simple(value: &Dynamic) -> Option<CapturedEntry> {
    Some(if let Ok(letter) = value.as_char() {
        CapturedEntry::Char(letter)
    } else if let Some(bytes) = value.read_lock::<Blob>() {
        CapturedEntry::Blob(bytes.clone())
    } else if let Some(range) = value.read_lock::<Range<INT>>() {
        CapturedEntry::Range([range.start, range.end])
    } else if let Some(range) = value.read_lock::<RangeInclusive<INT>>() {
        CapturedEntry::InclusiveRange([*range.start(), *range.end()])
    } else if value.is_timestamp() {
        CapturedEntry::Timestamp
    } else if let Some(world) = value.read_lock::<WorldHandle>() {
        CapturedEntry::World(world.note == Note::GlobalWorld)
    } else {
        CapturedEntry::Plain(convert::to_value(value, None).ok()?.store())
    })
}

/// Two values of a host's own type pass for the same, since nothing is known of them.
pub(super) fn is_same(a: &Dynamic, b: &Dynamic) -> bool {
    let are_same = |a: &[Dynamic], b: &[Dynamic]| {
        a.len() == b.len() && deeper(|| a.iter().zip(b).all(|(a, b)| is_same(a, b)))
    };
    if a.is_shared() || b.is_shared() {
        a.is_shared() && b.is_shared() && address(a) == address(b)
    } else if a.type_id() != b.type_id() {
        false
    } else if let (Ok(a), Ok(b)) = (a.as_float(), b.as_float()) {
        a.to_bits() == b.to_bits()
    } else if let Some((a, b)) = a.read_lock::<Array>().zip(b.read_lock::<Array>()) {
        are_same(&a, &b)
    } else if let Some((a, b)) = a.read_lock::<Map>().zip(b.read_lock::<Map>()) {
        a.keys().eq(b.keys()) && deeper(|| a.values().zip(b.values()).all(|(a, b)| is_same(a, b)))
    } else if let Some((a, b)) = a.read_lock::<FnPtr>().zip(b.read_lock::<FnPtr>()) {
        a.fn_name() == b.fn_name() && are_same(a.curry(), b.curry())
    } else {
        let plain = |value| {
            convert::to_value(value, None).ok().filter(|it| matches!(it, Value::Handle(_) | Value::Point(..)))
        };
        // Handles that have one number may be of different worlds.
        identity(a) == identity(b) && simple(a) == simple(b) && plain(a) == plain(b)
    }
}
