//! Tells a row of units from a row of names.

use super::numbers::is_number;
use super::records::{Kind, Record};

const PREFIXES: &str = "p n u µ μ \u{fffd} m c d h k M G";
const SYMBOLS: &str = "s m g A K V W J N C F H T L l Hz Pa Ω Ohm ohm bar mol eV rad Nm Wh Ah";
/// In lower case, and in the singular.
const WORDS: &str = "% ° \u{fffd} a.u. amp ampere arb atm celsius count day db dbm dbv deg degc degf degree ft gram hour hr \
    hertz inch index joule kelvin kg kilogram lb lbf lux meter metre microsecond millimeter millimetre millisecond millivolt \
    min minute newton none ohm pascal percent pixel ppm psi px radian rpm sample sec second sequence volt watt";

fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

fn is_simple_unit(word: &str) -> bool {
    let (symbol, lower) = (word.trim_start_matches(['°', '\u{fffd}']), word.to_lowercase());
    let mut unprefixed = PREFIXES.split(' ').filter_map(|prefix| word.strip_prefix(prefix));
    is_in(SYMBOLS, symbol)
        || unprefixed.any(|rest| is_in(SYMBOLS, rest))
        || is_in(WORDS, &lower)
        || lower.strip_suffix('s').is_some_and(|singular| is_in(WORDS, singular))
}

fn is_bracketed(cell: &str) -> bool {
    let inner = cell.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']']));
    inner.is_some_and(|inner| !inner.split(',').all(|part| is_number(part.trim())) || inner == "1")
}

/// Such as `mV`, `Seconds`, `m/s^2`, `km/h`, or anything in brackets.
fn is_unit(cell: &str) -> bool {
    let is_power = |c: char| c.is_numeric() || "^-⁻".contains(c);
    // `V1` and `m2` more often number their columns.
    let is_numbered = cell.ends_with(|c: char| c.is_ascii_digit()) && !cell.contains(['/', '^', '-']);
    let mut factors = cell.split(['/', '*', '·', ' ']).map(|it| it.trim_end_matches(is_power)).enumerate();
    is_bracketed(cell)
        || (!is_numbered
            && factors.all(|(place, it)| it.is_empty() || is_simple_unit(it) || (place > 0 && it == "h")))
}

fn words(record: &Record) -> impl Iterator<Item = &str> {
    (0..record.width()).filter(|&at| record.kind(at) == Kind::Word).map(|at| record.cell(at))
}

/// Whether it holds units in brackets or a line of dashes, and so is never the header.
pub(super) fn is_subheading(record: &Record) -> bool {
    let is_mark = |cell: &str| is_bracketed(cell) || cell.chars().all(|c| "-=_:".contains(c));
    record.extent() > 0 && record.filled().all(is_mark)
}

/// Such as `1.5 kg` or `12%`.
pub(super) fn is_quantity(cell: &str) -> bool {
    let (number, unit) =
        cell.split_at(cell.find(|c: char| c.is_alphabetic() || "%°".contains(c)).unwrap_or(0));
    is_number(number.trim_end()) && is_unit(unit)
}

/// Whether its words are units. One letter may be a name too, so it counts only if all are units.
pub(super) fn are_in(record: &Record) -> bool {
    let (all, units) = (words(record).count(), words(record).filter(|it| is_unit(it)).count());
    is_subheading(record)
        || (all > 0 && units == all)
        || (units > 1 && 2 * units >= all && are_plain_in(record))
}

/// Whether it has a unit that is more than a letter.
pub(super) fn are_plain_in(record: &Record) -> bool {
    words(record).any(|it| it.chars().count() > 1 && is_unit(it))
}
