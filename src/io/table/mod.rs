//! Tables in CSV, as people and spreadsheets save them. What could be read in two ways is an error.

mod columns;
mod delimiter;
mod header;
mod keys;
mod layout;
mod numbers;
mod records;
#[cfg(test)]
mod tests;
mod units;

use csv::QuoteStyle;
use encoding_rs::{Encoding, UTF_8};

use crate::error::{Error, Result};
use crate::platform::budget;
use crate::source::with_plain_line_ends;
pub(crate) use keys::key_of;
use layout::Layout;
pub(crate) use numbers::Decimal;
use numbers::Style;
use records::Record;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    Empty,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
}

/// What the user has said of a file. The rest is worked out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dialect {
    pub delimiter: Option<u8>,
    pub decimal: Option<Decimal>,
    /// Its line, from 1; or 0 if there is none.
    pub header: Option<usize>,
    /// Of a file without a BOM.
    pub encoding: Option<&'static Encoding>,
}

pub(crate) struct Table {
    pub keys: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub warnings: Vec<Error>,
}

/// A spreadsheet runs a cell that looks like a formula, and converts one that looks like a number,
/// a date or a truth. An apostrophe in front keeps it text.
pub(crate) fn as_text(name: &str) -> String {
    let word = name.trim();
    let is_formula = name.starts_with(['\t', '\r', '\n']) || word.starts_with(['=', '+', '-', '@']);
    let is_number = word.contains(|c: char| c.is_ascii_digit())
        && word.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit())
        && word.chars().all(|c| c.is_ascii_digit() || ".,/:+-%eE ".contains(c));
    let is_truth = ["true", "false"].iter().any(|truth| word.eq_ignore_ascii_case(truth));
    if is_formula || is_number || is_truth { format!("'{name}") } else { name.into() }
}

/// Whole lines of CSV. Text gets quotes if some would pass for a comment, or for several cells.
pub(crate) fn encode(rows: &[Vec<String>]) -> Result<Vec<u8>> {
    let failed = |cause: &dyn std::fmt::Display| Error::invalid(format!("cannot write CSV: {cause}"));
    let may_mislead = |row: &Vec<String>| {
        row.first().is_some_and(|first| {
            first.starts_with('#') || (row.len() == 1 && first.contains([';', '\t', '|', ' ']))
        })
    };
    let style = if rows.iter().any(may_mislead) { QuoteStyle::NonNumeric } else { QuoteStyle::Necessary };
    let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row)).map_err(|cause| failed(&cause))?;
    writer.into_inner().map_err(|cause| failed(&cause))
}

pub(crate) fn parse(bytes: &[u8], dialect: Dialect) -> Result<Table> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Error::invalid("it is a workbook, not text").with_help("save the sheet as CSV"));
    }
    let (text, encoding, is_malformed) = dialect.encoding.unwrap_or(UTF_8).decode(bytes);
    let text = with_plain_line_ends(&text);
    if text.contains('\0') {
        let error = Error::invalid(format!("it is not {} text", encoding.name()));
        return Err(
            error.with_help("save it as UTF-8; for UTF-16 without a BOM, give `#{encoding: \"utf-16le\"}`")
        );
    }
    let delimiter = dialect.delimiter.map_or_else(|| delimiter::find(&text, dialect.decimal), Ok)?;
    let layout = Layout::of(records::records_of(&text, delimiter)?, delimiter, dialect.header)?;
    let columns = layout.columns();
    let keys = keys::keys_of(&layout, &columns);
    let style = Style::of(&layout.rows, delimiter, dialect.decimal)?;
    let mut warnings: Vec<Error> = layout.warnings.iter().chain(&style.doubt).cloned().collect();
    if is_malformed {
        warnings.extend(lost_characters(&layout, &columns, &keys, encoding));
    }

    budget::reserve(layout.rows.len(), columns.len() * size_of::<Cell>())?;
    let mut rows: Vec<Vec<Cell>> = layout.rows.iter().map(|_| Vec::with_capacity(columns.len())).collect();
    for (&column, key) in columns.iter().zip(&keys) {
        budget::spend(rows.len())?;
        let (is_numeric, constant, mut stray) = (layout.is_numeric(column), layout.constant(column), None);
        for (row, record) in rows.iter_mut().zip(&layout.rows) {
            let record = constant.unwrap_or(record);
            let cell = cell_of(record.cell(column), &style, is_numeric)
                .map_err(|error| error.reworded(|why| format!("line {}: {why}", record.line)))?;
            stray = stray.or((is_numeric && matches!(cell, Cell::Text(_))).then_some(record));
            row.push(cell);
        }
        if !is_numeric
            && let Some(first) = layout.rows.first().filter(|it| units::is_quantity(it.cell(column)))
        {
            let (line, text) = (first.line, first.cell(column));
            let warning = format!("line {line}: `{text}` has a unit, so `{key}` is read as strings");
            let help = "for numbers, put the unit in the header instead";
            warnings.push(Error::invalid(warning).with_help(help));
        }
        warnings.extend(stray.map(|record| {
            let (line, text) = (record.line, record.cell(column));
            Error::invalid(format!("line {line}: `{text}` is not a number, as the rest of `{key}` are"))
                .with_help("it is read as a string; an empty cell is read as `()`")
        }));
    }
    Ok(Table { keys, rows, warnings })
}

/// Tells of the first name or cell with a byte that is no character.
fn lost_characters(
    layout: &Layout,
    columns: &[usize],
    keys: &[String],
    encoding: &'static Encoding,
) -> Option<Error> {
    let mut cells = [&layout.header].into_iter().chain(&layout.rows).flat_map(|record: &Record| {
        columns.iter().zip(keys).map(move |(&column, key)| (record.line, record.cell(column), key))
    });
    let (line, text, key) = cells.find(|cell| cell.1.contains(char::REPLACEMENT_CHARACTER))?;
    let name = encoding.name();
    let warning =
        format!("line {line} is not {name}: a character is lost from `{text}`, in the column `{key}`");
    Some(Error::invalid(warning).with_help(
        "save the file as UTF-8, which Excel calls \"CSV UTF-8\"; or give `#{encoding: \"windows-1252\"}`",
    ))
}

/// Undoes [`as_text`].
fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| as_text(rest) == text).unwrap_or(text)
}

fn cell_of(text: &str, style: &Style, is_numeric: bool) -> Result<Cell> {
    Ok(match style.read(text)? {
        // Among names, `Nan` is one.
        Some(Cell::Float(x)) if !x.is_finite() && !is_numeric => Cell::Text(text.into()),
        Some(number) => number,
        None if text.is_empty() => Cell::Empty,
        None => {
            text.to_ascii_lowercase().parse().map_or_else(|_| Cell::Text(unguarded(text).into()), Cell::Bool)
        }
    })
}
