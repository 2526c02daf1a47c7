//! Parameters, options and random numbers.

use std::f64::consts::TAU;

use crate::check::finite;
use crate::error::{Error, Result};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::running::{self, Access};
use crate::text;

pub(super) fn register(api: &mut Api) {
    api.section("Parameters and random numbers");
    api.function("param(name, default, options?)", "The value of `--set name=..` or of its control in the live view, or else the default. The options `#{min, max, step, choices, label}` shape the control. A value outside `min` and `max`, or not among the `choices`, is an error.", |args| {
        running::runtime()?.param(&convert::string("name", &args.take(0))?, args.take(1), args.take(2))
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
    api.function("random()", "A random number: uniform from 0 to 1 or from a to b, or normal with mean 0 and standard deviation 1. They follow `world.seed`, and are errors in a force.", |_| {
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
}

fn uniform() -> Result<f64> {
    if let Access::Function(role) = running::access() {
        let error = Error::invalid(format!(
            "{} cannot draw random numbers: an integrator needs the same answer each time it asks",
            role.with_article()
        ));
        return Err(error.with_help(
            "draw them in `world.every(..)` and keep them in `world.data`, or use the smooth `noise(x)`",
        ));
    }
    running::current_world()?.with(|world| Ok(world.random()))
}
