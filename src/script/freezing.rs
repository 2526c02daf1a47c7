//! Closures that keep what they have captured as it is now.

use rhai::{Array, Dynamic, FnPtr, Map};

use super::convert;
use super::curves::ScriptCurve;
use crate::error::{Error, Result};

/// Gives the closures within these values their own copies of what they have captured. Returns how
/// deeply curves lie within them.
pub(super) fn freeze(values: &mut [Dynamic]) -> Result<usize> {
    freeze_all(values.iter_mut(), 12)
}

fn freeze_all<'a>(mut values: impl Iterator<Item = &'a mut Dynamic>, levels: usize) -> Result<usize> {
    values.try_fold(0, |depth, value| Ok(freeze_nested(value, levels)?.max(depth)))
}

fn freeze_nested(value: &mut Dynamic, levels: usize) -> Result<usize> {
    let may_capture = value.is_shared() || convert::as_number(value).is_none();
    let Some(levels) = levels.checked_sub(1).filter(|_| may_capture) else { return Ok(0) };
    if value.is_shared() {
        let in_use = || {
            Error::invalid("this closure uses a variable while a method is being called on that variable")
                .with_help("first keep what it needs in a variable of its own")
        };
        let mut copy = value.read_lock::<Dynamic>().ok_or_else(in_use)?.clone();
        let depth = freeze_nested(&mut copy, levels + 1)?;
        *value = copy.into_shared();
        return Ok(depth);
    }
    if let Some(mut items) = value.write_lock::<Array>() {
        return freeze_all(items.iter_mut(), levels);
    }
    if let Some(mut entries) = value.write_lock::<Map>() {
        return freeze_all(entries.values_mut(), levels);
    }
    if let Some(mut pointer) = value.write_lock::<FnPtr>() {
        return freeze_all(pointer.iter_curry_mut(), levels);
    }
    Ok(ScriptCurve::of(value).map_or(0, |curve| curve.making.depth))
}
