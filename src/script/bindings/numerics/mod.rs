//! The numerical toolbox.

mod field_data;
mod fields;
mod linear;
mod programmes;
mod samples;
mod searched;
mod searches;

use rhai::{Dynamic, Map};

pub(in crate::script) use {fields::FieldValue, linear::LuValue};

use crate::error::{Error, Result, Warning};
use crate::numerics::Answer;
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::running;

pub(in crate::script) fn register(api: &mut Api) {
    linear::register(api);
    samples::register(api);
    searches::register(api);
    programmes::register(api);
    fields::register(api);
}

fn map<const N: usize>(entries: [(&str, Dynamic); N]) -> Dynamic {
    let mut map = Map::new();
    map.extend(entries.map(|(key, value)| (key.into(), value)));
    map.into()
}

fn warn(args: &Args, warning: Option<Warning>) -> Result<()> {
    let runtime = running::runtime()?;
    warning.into_iter().for_each(|warning| runtime.host.warn(warning.0.at(args.origin())));
    Ok(())
}

fn answer(args: &Args, found: Answer, x: Dynamic, value: Dynamic) -> Result<Dynamic> {
    warn(args, found.warning)?;
    Ok(map([("x", x), ("value", value), ("iterations", (found.iterations as i64).into())]))
}

fn required(options: &mut OptionMap, key: &str, example: &str) -> Result<Dynamic> {
    options.take(key).ok_or_else(|| {
        Error::invalid(format!("the option `{key}` is missing"))
            .with_help(format!("write `{key}: {example}`"))
    })
}

fn size(name: &str, value: &Dynamic) -> Result<usize> {
    convert::count(name, value).map(|count| count as usize)
}

/// `[low, high]` for each number, or once for all. `()` stands for no bound.
fn bounds(name: &str, value: &Dynamic) -> Result<Vec<[f64; 2]>> {
    let pair = |value: &Dynamic| {
        let end = |end: &Dynamic, none: f64| if end.is_unit() { Some(none) } else { convert::as_number(end) };
        match &convert::items(value, false)?[..] {
            [low, high] => Some([end(low, f64::NEG_INFINITY)?, end(high, f64::INFINITY)?]),
            _ => None,
        }
    };
    let all =
        pair(value).map(|one| vec![one]).or_else(|| convert::items(value, false)?.iter().map(pair).collect());
    all.ok_or_else(|| {
        convert::mismatch(name, "[low, high] for each number", value)
            .with_help("write `INF` or `-INF` for no bound")
    })
}
