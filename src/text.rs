//! Wording that messages share: numbers, counts and the nearest known name.

use crate::error::Error;

/// The shortest text that reads back to the same bits.
pub(crate) fn exact(x: f64) -> String {
    if x == 0.0 || !x.is_finite() || (1e-5..1e16).contains(&x.abs()) {
        format!("{x}")
    } else {
        format!("{x:e}")
    }
}

/// `x` to so many significant digits, without trailing zeros.
pub(crate) fn rounded(x: f64, digits: usize) -> String {
    let x: f64 = format!("{x:.*e}", digits - 1).parse().unwrap_or(x);
    if x.is_finite() && x.abs() >= 1e7 { format!("{x:e}") } else { exact(x + 0.0) }
}

/// The same for a positive bound, which the text does not exceed.
pub(crate) fn rounded_down(x: f64, digits: usize) -> String {
    let unit = 10f64.powf(x.log10().floor() + 1.0 - digits as f64);
    rounded(if unit.is_normal() { (x / unit).floor() * unit } else { x }, digits)
}

/// A number for people to read.
pub(crate) fn short(x: f64) -> String {
    rounded(x, 6)
}

/// With as many decimals as tell two numbers apart that differ by `grain`.
pub(crate) fn to_place(x: f64, grain: f64) -> String {
    match -grain.log10().floor() {
        decimals @ 0.0..=5.0 => format!("{x:.*}", decimals as usize),
        _ => rounded(x, 3),
    }
}

/// "[1, 0.5, 0]"
pub(crate) fn point(parts: impl Into<[f64; 3]>) -> String {
    list(&parts.into())
}

/// One number by itself, or the first few of more.
pub(crate) fn list(numbers: &[f64]) -> String {
    list_at_most(numbers, 8)
}

pub(crate) fn whole_list(numbers: &[f64]) -> String {
    list_at_most(numbers, usize::MAX)
}

fn list_at_most(numbers: &[f64], most: usize) -> String {
    let rest = (numbers.len() > most).then(|| "..".into());
    let shown: Vec<String> = numbers.iter().take(most).map(|&x| short(x)).chain(rest).collect();
    if numbers.len() == 1 { shown.concat() } else { format!("[{}]", shown.join(", ")) }
}

/// "1 spring", "2 springs", "2 bodies".
pub(crate) fn count(n: usize, noun: &str) -> String {
    match (n, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{n} {stem}ies"),
        _ => format!("{n} {noun}s"),
    }
}

/// The known name that `name` most likely misspells.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let (name, length) = (name.to_lowercase(), name.chars().count());
    let distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&name, &candidate);
        let shorter = name.len().min(candidate.len());
        let is_prefix = shorter >= 3 && (name.starts_with(&candidate) || candidate.starts_with(&name));
        (edits <= (length + 1) / 3 && edits < length || is_prefix).then_some(edits)
    };
    known
        .into_iter()
        .filter_map(|candidate| Some((distance(candidate)?, candidate)))
        .min()
        .map(|(_, best)| best)
}

/// The error for a name that is not among the known ones. `what` is a noun: "option", "integrator".
pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    const MAX_LISTED: usize = 24;
    let known: Vec<&str> = known.into_iter().collect();
    let guess = nearest(name, known.iter().copied()).map(|best| format!("did you mean `{best}`?"));
    let list = (1..=MAX_LISTED).contains(&known.len()).then(|| format!("known: {}", known.join(", ")));
    let error = Error::invalid(format!("unknown {what} `{name}`"));
    match (guess, list) {
        (Some(guess), Some(list)) => error.with_help(format!("{guess} ({list})")),
        (Some(help), None) | (None, Some(help)) => error.with_help(help),
        (None, None) => error,
    }
}

/// One of some names, whatever its letter case, and with `-` or a space for `_`.
pub(crate) fn choose<T: Copy>(what: &str, name: &str, known: &[(&str, T)]) -> Result<T, Error> {
    let found =
        known.iter().find(|entry| entry.0.eq_ignore_ascii_case(&name.trim().replace(['-', ' '], "_")));
    found.map(|entry| entry.1).ok_or_else(|| unknown(what, name, known.iter().map(|entry| entry.0)))
}

/// The hash FNV-1a, which is the same in every build.
pub(crate) fn fnv1a(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
