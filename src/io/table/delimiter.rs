//! Finds a table's delimiter: the one under which it has a header, and the most numbers.

use super::Decimal;
use super::columns::Columns;
use super::header;
use super::numbers::is_number;
use super::records::{Kind, NO_DELIMITER, Record, split, usual_width};
use crate::error::{Error, Result};

/// Of two that fit as well, the earlier is meant: commas also stand in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// So many lines tell the delimiter.
const SAMPLE: usize = 1000;

/// How much records look like a table. The fields are in order of weight.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Fit {
    /// The first line has names, and all are as wide.
    is_plain: bool,
    has_header: bool,
    has_values: bool,
    /// The values, less the cells that hold a likelier delimiter.
    values: i64,
    /// In a table of text, the records of its usual width.
    regular: usize,
}

impl Fit {
    /// `None` if they have one column.
    fn of(records: &[Record], delimiter: u8) -> Option<Self> {
        let lines = || records.iter().filter(|it| !it.is_comment);
        let (width, regular) = usual_width(records);
        let is_mostly_split = width > 1 && 2 * regular >= lines().filter(|it| it.width() == 1).count();
        let columns = Columns::of(records, delimiter);
        let header = header::find(records, &columns, &mut Vec::new());
        let header = header.unwrap_or_else(|_| lines().find(|it| columns.are_named_by(it)));
        // Rows may all be short. But a header `Time, s` over single numbers names one column.
        let has_header = header.filter(|it| it.filled().count() > 1).is_some_and(|header| {
            let is_split = |it: &Record| it.line > header.line && it.width() > 1;
            match columns.have_values() {
                true => lines().any(|it| is_split(it) && columns.are_filled_by(it)) || !header.is_padded(),
                false => is_mostly_split || (header.line == records[0].line && lines().any(is_split)),
            }
        });
        let likelier = |byte: u8| {
            byte != b',' && DELIMITERS.iter().take_while(|&&it| it != delimiter).any(|&it| it == byte)
        };
        let values = lines().filter(|it| it.line >= header.map_or(0, |header| header.line)).map(|it| {
            it.count(Kind::is_value) as i64
                - it.filled().filter(|cell| cell.bytes().any(likelier)).count() as i64
        });
        let is_named = records.first().is_some_and(|first| first.count(|kind| kind == Kind::Word) == width);
        let is_plain = is_named && width > 1 && regular == records.len() && regular > 1;
        let fit = Self {
            is_plain,
            has_header,
            has_values: columns.have_values(),
            values: values.sum(),
            regular: if columns.have_values() { 0 } else { regular },
        };
        (is_plain || has_header || is_mostly_split).then_some(fit)
    }
}

pub(super) fn find(text: &str, decimal: Option<Decimal>) -> Result<u8> {
    let first_line = text.lines().next().unwrap_or_default().trim_matches('"');
    if let Some(&[told]) = first_line.strip_prefix("sep=").map(str::as_bytes) {
        return Ok(told);
    }
    let is_comma_taken = decimal == Some(Decimal::Comma) && !text.contains('"');
    let mut best: Option<(u8, Fit)> = None;
    for delimiter in DELIMITERS.into_iter().filter(|&it| it != b',' || !is_comma_taken) {
        let fit = Fit::of(&split(text, delimiter, SAMPLE)?, delimiter);
        if fit > best.map(|best| best.1) {
            best = fit.map(|fit| (delimiter, fit));
        }
    }
    let Some((delimiter, fit)) = best else { return space_or_none(text) };
    // Spaces also stand within cells, so they are not tried against a header and its numbers.
    let is_spaced = !(fit.has_header && fit.has_values)
        && space_or_none(text).is_ok_and(|it| it == b' ')
        && Fit::of(&split(text, b' ', SAMPLE)?, b' ').is_some_and(|spaced| spaced > fit);
    Ok(if is_spaced { b' ' } else { delimiter })
}

/// A space may also set thousands apart, or the words of a date.
fn space_or_none(text: &str) -> Result<u8> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let words = |line: &str| line.trim_start_matches(['#', '%']).split_ascii_whitespace().count();
    // Dates count beside a number.
    let numbers = |line: &str| {
        let kinds = || line.split_ascii_whitespace().filter(|it| !it.ends_with(',')).map(Kind::of);
        let has_number = kinds().any(|kind| kind == Kind::Number);
        if has_number { kinds().filter(|kind| kind.is_value()).count() } else { 0 }
    };
    let is_named = |row: &str| {
        lines().take_while(|&line| line != row).any(|line| numbers(line) == 0 && words(line) == words(row))
    };
    let is_row = |line: &&str| numbers(line) > 1 && !line.starts_with(['#', '%']);
    let is_all_numbers = |line: &&str| is_row(line) && numbers(line) == words(line);
    let Some(row) = lines().take(SAMPLE).find(is_all_numbers) else {
        let last = lines().take(SAMPLE).filter(is_row).last();
        return Ok(if last.is_some_and(is_named) { b' ' } else { NO_DELIMITER });
    };
    if lines().filter(is_all_numbers).any(|row| !is_number(row)) {
        Ok(b' ')
    } else if is_named(row) {
        Err(Error::invalid(format!("`{row}` may be one number, or one for each word of the header"))
            .with_help("for several columns, give `#{delimiter: \" \"}`; for one, `#{delimiter: \";\"}`"))
    } else {
        Ok(NO_DELIMITER)
    }
}
