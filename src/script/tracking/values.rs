//! The tags of tracked values. A negative one gives the place on the tape of a float, or of the first number of a vector or the like.

use rhai::{Array, Dynamic, FnPtr, Map};
use smallvec::SmallVec;

use crate::geometry::{Shape, Vec3};
use crate::kernel::{Scalar, tracking};
use crate::model::Tracked;
use crate::script::bindings::{SolutionValue, Tag};
use crate::script::builtins::{MatrixValue, Rotation};
use crate::script::curves::ScriptCurve;
use crate::script::handles::{self, WorldHandle};
use crate::script::running;

const MAX_DEPTH: usize = 24;

fn place_of(value: &Dynamic) -> Option<usize> {
    let tag = if value.is_shared() { value.read_lock::<Dynamic>()?.tag() } else { value.tag() };
    usize::try_from(-1 - i64::from(tag)).ok()
}

/// The number at this index within a value, which is `plain`.
#[inline]
pub(in crate::script) fn number_of(value: &Dynamic, index: usize, plain: f64) -> Scalar {
    place_of(value).map_or(plain.into(), |place| tracking::stored(place + index, plain))
}

/// The value, which is made of these numbers, with their derivatives.
#[inline]
pub(in crate::script) fn tagged(mut value: Dynamic, numbers: &[Scalar]) -> Dynamic {
    if numbers.iter().any(|it| it.is_tracked()) {
        value.set_tag(!(tracking::store(numbers) as Tag));
    }
    value
}

/// The numbers of a float, a vector, a rotation, a matrix or a point on a body; and how many of them make a row.
fn floats(value: &Dynamic) -> Option<(SmallVec<[f64; 4]>, Option<usize>)> {
    let row = |numbers: &[f64]| Some((numbers.into(), None));
    if let Ok(x) = value.as_float() {
        row(&[x])
    } else if let Some(vector) = value.read_lock::<Vec3>() {
        row(vector.as_slice())
    } else if let Some(rotation) = value.read_lock::<Rotation>() {
        row(&rotation.0)
    } else if let Some(matrix) = value.read_lock::<MatrixValue>() {
        Some((matrix.entries[..].into(), Some(matrix.cols)))
    } else {
        row(handles::point_from_dynamic(value)?.1.as_slice())
    }
}

pub(in crate::script) fn count_floats(value: &Dynamic) -> usize {
    floats(value).map_or(0, |it| it.0.len())
}

/// What is tracked of plain data.
pub(in crate::script) fn tracked(value: &Dynamic) -> Tracked {
    tracked_within(value, MAX_DEPTH)
}

fn tracked_within(value: &Dynamic, depth: usize) -> Tracked {
    let Some(depth) = depth.checked_sub(1) else { return Tracked::Nothing };
    if let Some(items) = value.read_lock::<Array>() {
        return Tracked::items(items.iter().map(|item| tracked_within(item, depth)));
    }
    if let Some(entries) = value.read_lock::<Map>() {
        return Tracked::entries(
            entries.iter().map(|(key, item)| (key.as_str(), tracked_within(item, depth))),
        );
    }
    let Some((numbers, cols)) = place_of(value).and_then(|_| floats(value)) else { return Tracked::Nothing };
    let numbers: Vec<Scalar> = numbers.iter().enumerate().map(|(at, &x)| number_of(value, at, x)).collect();
    match cols {
        Some(cols) => Tracked::items(numbers.chunks(cols).map(|row| Tracked::items(row.iter().copied()))),
        None if value.is_float() => numbers[0].into(),
        None => Tracked::items(numbers),
    }
}

/// Gives a value of the engine's these derivatives.
pub(in crate::script) fn attach(value: &mut Dynamic, tracked: &Tracked) {
    if tracked.is_nothing() {
        return;
    }
    if let Some(mut items) = value.write_lock::<Array>() {
        return items.iter_mut().enumerate().for_each(|(at, item)| attach(item, tracked.item(at)));
    }
    if let Some(mut entries) = value.write_lock::<Map>() {
        return entries.iter_mut().for_each(|(key, item)| attach(item, tracked.entry(key)));
    }
    let Some((numbers, cols)) = floats(value) else { return };
    let part = |at: usize| match cols {
        Some(cols) => tracked.item(at / cols).item(at % cols),
        None if value.is_float() => tracked,
        None => tracked.item(at),
    };
    let size = crate::numerics::largest(numbers.iter().copied());
    let numbers: SmallVec<[Scalar; 4]> =
        numbers.iter().enumerate().map(|(at, &x)| part(at).number_within(x, size)).collect();
    *value = tagged(value.take(), &numbers);
}

/// Whether anything within it, or that it captures, is tracked. A world that is in use counts as `if_busy`.
pub(in crate::script) fn holds_tracked(value: &Dynamic, if_busy: bool) -> bool {
    holds_within(value, if_busy, MAX_DEPTH)
}

fn is_of_tracked_world(value: &Dynamic, if_busy: bool) -> bool {
    let part = || handles::from_dynamic(value).or_else(|| Some(handles::point_from_dynamic(value)?.0));
    let slot = value.read_lock::<WorldHandle>().map(|it| it.slot.clone()).or_else(|| Some(part()?.slot));
    slot.is_some_and(|slot| running::resolve(&slot).0.with(|world| Ok(world.is_tracked())).unwrap_or(if_busy))
}

fn holds_within(value: &Dynamic, if_busy: bool, depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return true };
    let inner = |item: &Dynamic| holds_within(item, if_busy, depth);
    if value.is_shared() {
        return value.read_lock::<Dynamic>().is_none_or(|cell| inner(&cell));
    }
    if let Some(items) = value.read_lock::<Array>() {
        items.iter().any(inner)
    } else if let Some(entries) = value.read_lock::<Map>() {
        entries.values().any(inner)
    } else if let Some(pointer) = value.read_lock::<FnPtr>() {
        pointer.iter_curry().any(inner)
    } else if !tracked(value).is_nothing() {
        true
    } else if !value.is_variant() {
        false
    } else if let Some(curve) = ScriptCurve::of(value) {
        curve.curve.is_tracked()
    } else if let Some(shape) = value.read_lock::<Shape>() {
        super::worlds::scale_of(&shape).is_some()
    } else if let Some(solution) = value.read_lock::<SolutionValue>() {
        solution.is_tracked()
    } else {
        is_of_tracked_world(value, if_busy)
    }
}

/// Whether there is a float within it.
pub(super) fn has_floats(value: &Dynamic) -> bool {
    let in_array = || value.read_lock::<Array>().is_some_and(|items| items.iter().any(has_floats));
    floats(value).is_some()
        || in_array()
        || value.read_lock::<Map>().is_some_and(|entries| entries.values().any(has_floats))
}
