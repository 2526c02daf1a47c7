//! Assertions, for scripts that check themselves.

use rhai::Dynamic;

use crate::error::{Error, ErrorKind, Result};
use crate::geometry::Vec3;
use crate::script::api::{Api, Args};
use crate::script::display::show;
use crate::script::{convert, errors, running};
use crate::text;

pub(super) fn register(api: &mut Api) {
    api.section("Assertions");
    api.function("assert(ok, message?)", "Throws unless `ok` is true.", |args| {
        match (convert::boolean("ok", &args.take(0))?, args.take(1)) {
            (true, _) => Ok(Dynamic::UNIT),
            (false, message) if message.is_unit() => Err(failure("assertion failed".into())),
            (false, message) if message.is_string() => Err(failure(format!("assertion failed: {message}"))),
            (false, message) => Err(failure(format!("assertion failed: {}", show(&message, Some(12))))),
        }
    });
    api.function(
        "assert_close(actual, expected, tolerance)",
        "Throws unless every part is within an absolute tolerance. It takes numbers, vectors, rotations, matrices and arrays; NaN and unequal shapes fail.",
        assert_close,
    );
    api.function(
        "assert_throws(closure, part?)",
        "Throws unless `|| ..` throws an error whose text contains `part`.",
        assert_throws,
    );
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Script, message)
}

fn assert_close(args: &mut Args) -> Result<Dynamic> {
    let (actual, expected, tolerance) = (args.take(0), args.take(1), args.take(2));
    let tolerance = convert::as_number(&tolerance)
        .filter(|tolerance| *tolerance >= 0.0)
        .ok_or_else(|| convert::mismatch("tolerance", "a number, 0 or more", &tolerance))?;
    let verdict = match largest_gap(&actual, &expected, 16) {
        Some(gap) if gap <= tolerance => return Ok(Dynamic::UNIT),
        Some(gap) if gap.is_nan() => "NaN is close to nothing".into(),
        Some(gap) => format!(
            "they differ by {}, and the tolerance is {}",
            text::rounded(gap, 3),
            text::short(tolerance)
        ),
        None => "their shapes differ, or they are not numbers".into(),
    };
    let [actual, expected] = [actual, expected].map(|value| show(&value, Some(12)));
    Err(failure(format!("{actual} is not close to {expected}: {verdict}")))
}

/// `None` if the shapes differ.
fn largest_gap(a: &Dynamic, b: &Dynamic, depth: usize) -> Option<f64> {
    if let Some((a, b)) = convert::as_number(a).zip(convert::as_number(b)) {
        return Some(if a == b { 0.0 } else { (a - b).abs() });
    }
    let has_vector = a.is::<Vec3>() || b.is::<Vec3>();
    let (a, b) = (convert::items(a, has_vector)?, convert::items(b, has_vector)?);
    let depth = depth.checked_sub(1).filter(|_| a.len() == b.len())?;
    let worse = |worst: f64, gap: f64| if gap > worst || gap.is_nan() { gap } else { worst };
    a.iter().zip(&b).try_fold(0.0, |worst, (a, b)| Some(worse(worst, largest_gap(a, b, depth)?)))
}

fn assert_throws(args: &mut Args) -> Result<Dynamic> {
    let closure = convert::closure("closure", args.take(0))?;
    let part = args.values.get(1).map_or(Ok(String::new()), |part| convert::string("part", part))?;
    let error = match closure.call_raw(args.context, None, []).map_err(|error| *error) {
        Ok(_) => {
            return Err(failure(format!("expected an error that contains {part:?}, but there was none")));
        }
        Err(rhai::EvalAltResult::ErrorFunctionNotFound(..)) => {
            return Err(Error::invalid("the closure of `assert_throws` takes no parameters"));
        }
        Err(error) => errors::from_rhai(&*running::runtime()?, error, None),
    };
    match error.summary() {
        _ if error.is_fatal() => Err(error),
        summary if summary.contains(&part) => Ok(Dynamic::UNIT),
        summary => Err(failure(format!("expected an error that contains {part:?}, but it was: {summary}"))),
    }
}
