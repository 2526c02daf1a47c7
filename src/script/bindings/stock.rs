//! Rhai's own functions that the dialect replaces.

use std::any::TypeId;
use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;
use std::time::Duration;

use rhai::{Array, Dynamic, Engine, FLOAT, FnPtr, INT, ImmutableString, Map, NativeCallContext};
use web_time::Instant;

use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::tracking::lose;
use crate::script::api::{Api, Receiver};
use crate::script::{convert, display, errors, running, tracking};
use crate::sensitivity::unsupported;

pub(super) fn register(api: &mut Api) {
    api.plain("to_json", &[TypeId::of::<Map>()], Receiver::Copied, |args| {
        Ok(rhai::format_map_as_json(&convert::map("map", for_json(args[0]))?).into())
    });
    let (int, float, array) = (TypeId::of::<INT>(), TypeId::of::<FLOAT>(), TypeId::of::<Array>());
    // Integers work wherever numbers do.
    for floats in 1..8 {
        let types = [0, 1, 2].map(|at| if floats >> at & 1 == 1 { float } else { int });
        api.raw("range", &types, Receiver::Copied, |context, args| {
            let [from, to, step] = [0, 1, 2].map(|at| convert::as_number(args[at]).unwrap_or_default());
            let runtime = running::runtime()?;
            if tracking::is_on() && args.iter().any(|arg| tracking::holds_tracked(arg, false)) {
                lose(
                    unsupported("`range`")
                        .with_help("count with integers, or use `linspace`")
                        .at(runtime.locate_call(context)),
                );
            }
            let range = call_stock(context, &mut [&mut from.into(), &mut to.into(), &mut step.into()]);
            range.map_err(|error| errors::from_rhai(&runtime, *error, None))
        });
    }
    // Text has no derivative, and nothing tells where it came from.
    let text = TypeId::of::<ImmutableString>();
    for name in ["parse_float", "parse_json"] {
        api.native(name, &[text], move |context, args| {
            if tracking::is_on() {
                lose(
                    unsupported(&format!("`{name}`"))
                        .at(running::runtime().ok().and_then(|it| it.locate_call(context))),
                );
            }
            call_stock(context, args)
        });
    }
    api.plain("sort", &[array], Receiver::Changed, |args| with_items(args[0], sort));
    for name in ["sort", "sort_by"] {
        api.raw(name, &[array, TypeId::of::<FnPtr>()], Receiver::Changed, |context, args| {
            let order = convert::closure("order", args[1].flatten_clone())?;
            with_items(args[0], |items| {
                merge_sort(items, &|a, b| is_in_order(context, &order, a, b)).map(|sorted| *items = sorted)
            })
        });
    }
    register_readers(api);
    // Stock Rhai's give a float, unlike our functions of the same names.
    for (name, kind) in ["floor", "ceiling", "round", "int", "fraction"]
        .into_iter()
        .flat_map(|name| [(name, int), (name, float)])
    {
        api.native(&format!("get${name}"), &[kind], move |context, args| {
            context.call_native_fn_raw(name, false, &mut [&mut args[0].clone()])
        });
    }
    // Stock Rhai's does not heed Ctrl-C.
    for kind in [int, float] {
        api.plain("sleep", &[kind], Receiver::Copied, |args| {
            let (seconds, start, runtime) =
                (convert::number("seconds", args[0])?, Instant::now(), running::runtime()?);
            while let left @ 1e-9.. = seconds - start.elapsed().as_secs_f64() {
                // Enough for the budget to look at the clock.
                runtime.host.check_interrupt().and_then(|()| crate::platform::budget::spend(8))?;
                crate::platform::threads::rest(Duration::from_secs_f64(left.min(0.05)));
            }
            Ok(Dynamic::UNIT)
        });
    }
}

/// Calls Rhai's own function of the same name.
fn call_stock(context: &NativeCallContext, args: &mut [&mut Dynamic]) -> errors::RhaiResult<Dynamic> {
    static STOCK: LazyLock<Engine> = LazyLock::new(Engine::new);
    let (name, state) = (context.fn_name(), context.global_runtime_state());
    NativeCallContext::new_with_all_fields(&STOCK, name, None, state, context.call_position())
        .call_native_fn_raw(name, true, args)
}

/// Stock Rhai refuses these on a constant, though they need not change it.
fn register_readers(api: &mut Api) {
    let (int, array) = (TypeId::of::<INT>(), TypeId::of::<Array>());
    // Its `get` also takes an index before the start for the first.
    api.plain("get", &[array, int], Receiver::Borrowed, |args| {
        let item = args[0].read_lock::<Array>().zip(args[1].as_int().ok()).and_then(|(items, index)| {
            let at = if index < 0 { index + items.len() as INT } else { index };
            items.get(usize::try_from(at).ok()?).cloned()
        });
        Ok(item.unwrap_or_default())
    });
    api.plain("get", &[TypeId::of::<Map>(), TypeId::of::<ImmutableString>()], Receiver::Borrowed, |args| {
        let both = args[0].read_lock::<Map>().zip(args[1].as_immutable_string_ref().ok());
        Ok(both.and_then(|(entries, key)| entries.get(key.as_str()).cloned()).unwrap_or_default())
    });
    let ranges = [TypeId::of::<Range<INT>>(), TypeId::of::<RangeInclusive<INT>>()];
    for rest in [&[int][..], &[int, int], &ranges[..1], &ranges[1..]] {
        api.native("extract", &[&[array], rest].concat(), |context, args| {
            let mut copy = args[0].is_read_only().then(|| args[0].clone());
            let mut args: Vec<&mut Dynamic> = args.iter_mut().map(|arg| &mut **arg).collect();
            copy.iter_mut().for_each(|copy| args[0] = copy);
            call_stock(context, &mut args)
        });
    }
    api.native("for_each", &[array, TypeId::of::<FnPtr>()], |context, args| {
        let visit: FnPtr = args[1].clone_cast();
        let Some(mut items) = args[0].write_lock::<Array>() else { return Ok(Dynamic::UNIT) };
        for (index, item) in items.iter_mut().enumerate() {
            let index = [(index as INT).into()];
            _ = visit.call_raw_with_extra_args("for_each", context, Some(item), [], index, None)?;
        }
        Ok(Dynamic::UNIT)
    });
}

pub(super) fn with_items(
    array: &mut Dynamic,
    change: impl FnOnce(&mut Array) -> Result<()>,
) -> Result<Dynamic> {
    array.write_lock::<Array>().map_or(Ok(()), |mut items| change(&mut items)).map(Dynamic::from)
}

/// Stock Rhai refuses a mix of integers and floats, which division makes here.
fn sort(items: &mut Array) -> Result<()> {
    if items.iter().all(Dynamic::is_int) {
        items.sort_by_key(|item| item.as_int().ok());
    } else if items.iter().all(|item| convert::as_number(item).is_some()) {
        let number = |item: &Dynamic| convert::as_number(item).unwrap_or_default();
        items.sort_by(|a, b| number(a).total_cmp(&number(b)));
    } else if [Dynamic::is_string, Dynamic::is_char, Dynamic::is_bool]
        .into_iter()
        .any(|is_kind| items.iter().all(is_kind))
    {
        items.sort_by_cached_key(Dynamic::to_string);
    } else {
        return Err(Error::invalid("these items have no order of their own")
            .with_help("give one: `sort(|a, b| a.x - b.x)`"));
    }
    Ok(())
}

/// Stock Rhai takes a float from the closure, or an error in it, to mean that the items are equal.
fn is_in_order(context: &NativeCallContext, order: &FnPtr, a: &Dynamic, b: &Dynamic) -> Result<bool> {
    let runtime = running::runtime()?;
    let verdict = order
        .call_raw(context, None, [a.clone(), b.clone()])
        .map_err(|error| errors::from_rhai(&runtime, *error, None))?;
    verdict
        .as_bool()
        .or_else(|_| convert::number("the closure's result", &verdict).map(|difference| difference <= 0.0))
}

/// The standard sort can't fail, and may panic on an order that contradicts itself.
fn merge_sort(items: &[Dynamic], is_in_order: &dyn Fn(&Dynamic, &Dynamic) -> Result<bool>) -> Result<Array> {
    if items.len() < 2 {
        return Ok(items.to_vec());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (mut merged, mut left) = (Array::new(), merge_sort(left, is_in_order)?.into_iter().peekable());
    for item in merge_sort(right, is_in_order)? {
        while left.peek().map_or(Ok(false), |first| is_in_order(first, &item))? {
            merged.extend(left.next());
        }
        merged.push(item);
    }
    merged.extend(left);
    Ok(merged)
}

/// Vectors, rotations and matrices become arrays, and other things that JSON lacks their descriptions.
fn for_json(value: &Dynamic) -> Dynamic {
    let parts = value.is_variant().then(|| convert::items(value, value.is::<Vec3>()));
    match (parts, value.read_lock::<Array>(), value.read_lock::<Map>()) {
        (Some(parts), ..) => parts.map_or_else(|| display::show(value, None).into(), Dynamic::from),
        (_, Some(items), _) => items.iter().map(for_json).collect(),
        (.., Some(entries)) => {
            entries.iter().map(|(key, item)| (key.clone(), for_json(item))).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}
