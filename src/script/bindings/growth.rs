//! Rhai's own ways to lengthen an array or a string, which would try to allocate any size.

use std::any::TypeId;

use rhai::{Array, Blob, Dynamic, INT, ImmutableString, Map};

use super::stock::with_items;
use crate::error::{Error, Result};
use crate::platform::budget;
use crate::script::api::{Api, Receiver};
use crate::script::builtins::{MAX_ITEMS, MatrixValue};

const MAX_BYTES: usize = 1 << 28;
const ANY: TypeId = TypeId::of::<Dynamic>();
const ARRAY: TypeId = TypeId::of::<Array>();
const INTEGER: TypeId = TypeId::of::<INT>();
const STRING: TypeId = TypeId::of::<ImmutableString>();
const LETTER: TypeId = TypeId::of::<char>();

pub(super) fn register(api: &mut Api) {
    api.plain("push", &[ARRAY, ANY], Receiver::Changed, |args| {
        let item = args[1].take().flatten();
        with_items(args[0], |items| make_room(items, 1).map(|()| items.push(item)))
    });
    api.plain("append", &[ARRAY, ARRAY], Receiver::Changed, |args| {
        let more = args[1].take().into_array().unwrap_or_default();
        with_items(args[0], |items| make_room(items, more.len()).map(|()| items.extend(more)))
    });
    api.plain("pad", &[ARRAY, INTEGER, ANY], Receiver::Changed, |args| {
        let (len, item) = (length(args[1]), args[2].flatten_clone());
        with_items(args[0], |items| {
            let missing = len.saturating_sub(items.len());
            make_room(items, missing).and_then(|()| budget::reserve(missing, size_of_copy(&item, 64)))?;
            items.resize(items.len() + missing, item);
            Ok(())
        })
    });
    for types in [&[INTEGER][..], &[INTEGER, INTEGER]] {
        api.plain("blob", types, Receiver::Copied, |args| {
            let byte = args.get(1).and_then(|byte| byte.as_int().ok()).unwrap_or(0);
            admit_text(length(args[0])).map(|()| Dynamic::from_blob(vec![byte as u8; length(args[0])]))
        });
    }
    api.plain("pad", &[TypeId::of::<Blob>(), INTEGER, INTEGER], Receiver::Changed, |args| {
        let (len, byte) = (length(args[1]), args[2].as_int().unwrap_or(0));
        admit_text(len)?;
        if let Some(mut bytes) = args[0].write_lock::<Blob>().filter(|it| it.len() < len) {
            bytes.resize(len, byte as u8);
        }
        Ok(Dynamic::UNIT)
    });
    register_strings(api);
}

fn register_strings(api: &mut Api) {
    let extend = |args: &mut [&mut Dynamic]| {
        let more = args[1].take().into_immutable_string().unwrap_or_default();
        let Some(mut text) = args[0].write_lock::<ImmutableString>() else { return Ok(Dynamic::UNIT) };
        // Only a new power of two can need much more memory.
        if (text.len() + more.len()).next_power_of_two() > text.len().next_power_of_two() {
            admit_text(text.len() + more.len())?;
        }
        *text += more;
        Ok(Dynamic::UNIT)
    };
    api.plain("+=", &[STRING, STRING], Receiver::Changed, extend);
    api.plain("append", &[STRING, STRING], Receiver::Changed, extend);
    api.plain("+", &[STRING, STRING], Receiver::Copied, move |args| extend(args).map(|_| args[0].take()));
    for filler in [LETTER, STRING] {
        api.plain("pad", &[STRING, INTEGER, filler], Receiver::Changed, |args| {
            let (text, filler) = (args[0].to_string(), args[2].to_string());
            let missing = length(args[1]).saturating_sub(text.chars().count());
            admit_text(text.len().saturating_add(missing))?;
            *args[0] = text.chars().chain(filler.chars().cycle().take(missing)).collect::<String>().into();
            Ok(Dynamic::UNIT)
        });
        api.plain("replace", &[STRING, filler, STRING], Receiver::Changed, |args| {
            let [text, old, new] = [0, 1, 2].map(|at| args[at].to_string());
            if !text.is_empty() {
                admit_text(text.matches(&old).count().saturating_mul(new.len()).saturating_add(text.len()))?;
                *args[0] = text.replace(&old, &new).into();
            }
            Ok(Dynamic::UNIT)
        });
    }
}

fn length(given: &Dynamic) -> usize {
    usize::try_from(given.as_int().unwrap_or(0).max(0)).unwrap_or(usize::MAX)
}

fn make_room(items: &Array, more: usize) -> Result<()> {
    let len = items.len().saturating_add(more);
    let added = if len > items.capacity() { more.max(items.len()) } else { 0 };
    admit_items(len, added.saturating_mul(size_of::<Dynamic>()))
}

/// Lets an array grow to `len` items, for which it needs so many more bytes.
pub(super) fn admit_items(len: usize, bytes: usize) -> Result<()> {
    if len > MAX_ITEMS {
        return Err(Error::invalid(format!("{len} items are too many: the most is {MAX_ITEMS}")));
    }
    budget::reserve(bytes, 1)
}

fn admit_text(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::invalid(format!(
            "{bytes} bytes are too many for a string or a blob: the most is {MAX_BYTES}"
        )));
    }
    budget::reserve(bytes, 2)
}

/// The bytes that a copy allocates. Strings are shared.
pub(super) fn size_of_copy(value: &Dynamic, depth: usize) -> usize {
    let Some(depth) = depth.checked_sub(1) else { return 0 };
    let of_item = |item: &Dynamic| size_of::<Dynamic>() + size_of_copy(item, depth);
    (value.read_lock::<Array>().map(|items| 32 + items.iter().map(of_item).sum::<usize>()))
        .or_else(|| {
            value.read_lock::<Map>().map(|entries| 512 + entries.values().map(of_item).sum::<usize>())
        })
        .or_else(|| value.read_lock::<MatrixValue>().map(|matrix| size_of_val(&matrix.entries[..])))
        .or_else(|| value.read_lock::<Blob>().map(|bytes| bytes.len()))
        .unwrap_or(if value.is_variant() { 48 } else { 0 })
}
