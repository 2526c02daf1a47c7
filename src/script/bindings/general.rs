//! Parameters, options, random numbers, printing, and the stock functions that the dialect changes.

use std::any::TypeId;
use std::f64::consts::TAU;

use rhai::{Array, Dynamic, FLOAT, INT};

use crate::error::{Error, Result};
use crate::script::api::{Api, Args, Receiver};
use crate::script::builtins::{MOST_ITEMS, MatrixValue, Rotation};
use crate::script::running::{self, Access};
use crate::script::{convert, display, errors};
use crate::text;
use crate::world::{Vec3, finite};

pub(super) fn register(api: &mut Api) {
    api.section("Parameters and random numbers");
    api.function("param(name, default)", "The value of `--set name=..`, or else the default.", |args| {
        running::runtime()?.param(&convert::string("name", &args.take(0))?, args.take(1))
    });
    api.function(
        "options(given, defaults)",
        "The two maps merged. A key that `defaults` lacks is an error.",
        |args| {
            let (given, mut merged) =
                (convert::map("options", args.take(0))?, convert::map("defaults", args.take(1))?);
            if let Some(key) = given.keys().find(|key| !merged.contains_key(*key)) {
                return Err(text::unknown("option", key, merged.keys().map(|key| key.as_str())));
            }
            merged.extend(given);
            Ok(merged.into())
        },
    );
    api.function("random()", "Uniform from 0 or a, up to 1 or b; or normal, with mean 0 and deviation 1. They follow `world.seed`, and are errors in a force.", |_| {
        Ok(uniform()?.into())
    });
    api.function("random(a, b)", "", |args| {
        let bound = |args: &mut Args, index, name| finite(name, convert::number(name, &args.take(index))?);
        let (a, b) = (bound(args, 0, "a")?, bound(args, 1, "b")?);
        Ok((a + (b - a) * uniform()?).into())
    });
    // Box and Muller. No second value is kept, so the generator is the whole state.
    api.function("random_normal()", "", |_| {
        Ok(((-2.0 * (1.0 - uniform()?).ln()).sqrt() * (TAU * uniform()?).cos()).into())
    });
    register_printing(api);
    register_stock_changes(api);
}

fn uniform() -> Result<f64> {
    if let Access::Function(role) = running::access() {
        let error = Error::invalid(format!(
            "a {} cannot draw random numbers: an integrator needs the same answer each time it asks",
            role.name()
        ));
        return Err(error.with_help(
            "draw them in `world.every(..)` and keep them in `world.data`, or use the smooth `noise(x)`",
        ));
    }
    running::home()?.with(|world| Ok(world.random()))
}

fn register_printing(api: &mut Api) {
    for kind in [TypeId::of::<Vec3>(), TypeId::of::<Rotation>(), TypeId::of::<MatrixValue>()] {
        for name in ["to_string", "to_debug", "print", "debug"] {
            api.plain(name, &[kind], Receiver::Copied, |args| Ok(display::show(args[0], None).into()));
        }
    }
}

fn register_stock_changes(api: &mut Api) {
    let (int, float, array) = (TypeId::of::<INT>(), TypeId::of::<FLOAT>(), TypeId::of::<Array>());
    // Integers work wherever numbers do.
    for floats in 1..7 {
        api.raw(
            "range",
            &[0, 1, 2].map(|at| if floats >> at & 1 == 1 { float } else { int }),
            Receiver::Copied,
            |context, args| {
                let [from, to, step] = [0, 1, 2].map(|at| convert::as_number(args[at]).unwrap_or_default());
                let runtime = running::runtime()?;
                context
                    .call_native_fn("range", (from, to, step))
                    .map_err(|error| errors::from_rhai(&runtime, *error, None))
            },
        );
    }
    api.plain("sort", &[array], Receiver::Changed, |args| with_items(args[0], sort));
    api.plain("pad", &[array, int, TypeId::of::<Dynamic>()], Receiver::Changed, |args| {
        let (len, item) =
            (usize::try_from(args[1].as_int().unwrap_or(0)).unwrap_or(0), args[2].flatten_clone());
        if len > MOST_ITEMS {
            return Err(Error::invalid(format!(
                "cannot pad an array to {len} items: the most is {MOST_ITEMS}"
            )));
        }
        with_items(args[0], |items| {
            items.resize(len.max(items.len()), item);
            Ok(())
        })
    });
}

fn with_items(array: &mut Dynamic, change: impl FnOnce(&mut Array) -> Result<()>) -> Result<Dynamic> {
    array.write_lock::<Array>().map_or(Ok(()), |mut items| change(&mut items)).map(Dynamic::from)
}

/// Stock Rhai refuses a mix of integers and floats, which division makes here.
fn sort(items: &mut Array) -> Result<()> {
    if items.iter().all(Dynamic::is_int) {
        items.sort_by_key(|item| item.as_int().ok());
    } else if items.iter().all(|item| convert::as_number(item).is_some()) {
        items.sort_by(|a, b| {
            convert::as_number(a).unwrap_or_default().total_cmp(&convert::as_number(b).unwrap_or_default())
        });
    } else if [Dynamic::is_string, Dynamic::is_char, Dynamic::is_bool]
        .into_iter()
        .any(|is_kind| items.iter().all(is_kind))
    {
        items.sort_by_cached_key(Dynamic::to_string);
    } else {
        return Err(Error::invalid("these items have no order of their own")
            .with_help("give one: `sort(|a, b| sign(a.x - b.x))`"));
    }
    Ok(())
}
