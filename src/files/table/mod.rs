//! Tables in CSV, as people and spreadsheets save them. What could be read in two ways is an error.

mod layout;
mod numbers;
mod records;
#[cfg(test)]
mod tests;

use csv::QuoteStyle;

use crate::budget;
use crate::error::{Error, Result};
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
}

pub(crate) struct Table {
    pub keys: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    pub warnings: Vec<Error>,
}

/// A header as a name that a script can write: `Start Time (s)` is `start_time_s`.
pub(crate) fn key_of(header: &str) -> String {
    let words = header.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    Some(words.collect::<Vec<_>>().join("_").to_lowercase())
        .filter(|key| !key.is_empty())
        .unwrap_or(header.trim().into())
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
    let text = super::loose_text(bytes);
    if text.contains('\0') {
        return Err(Error::invalid("it is not text, or is in UTF-32").with_help("save it as UTF-8"));
    }
    let (records, delimiter) = records::records_of(&text, dialect)?;
    let Layout { header, rows: records, is_numeric, mut warnings } = Layout::of(records, dialect.header)?;
    let is_used = |&column: &usize| {
        !header.cell(column).is_empty() || records.iter().any(|record| !record.cell(column).is_empty())
    };
    let columns: Vec<usize> = (0..header.cells.len()).filter(is_used).collect();
    let keys = keys_of(&header, &columns)?;
    let style = Style::of(&records, delimiter, dialect.decimal)?;
    warnings.extend(style.doubt.clone());

    let (mut rows, mut has_warned) = (Vec::new(), vec![false; columns.len()]);
    for record in &records {
        budget::spend(columns.len())?;
        let mut row = Vec::new();
        for (place, &column) in columns.iter().enumerate() {
            let cell = cell_of(record.cell(column), &style, is_numeric[column])
                .map_err(|error| error.reworded(|why| format!("line {}: {why}", record.line)))?;
            if is_numeric[column]
                && matches!(cell, Cell::Text(_))
                && !std::mem::replace(&mut has_warned[place], true)
            {
                let (line, text, key) = (record.line, record.cell(column), &keys[place]);
                let warning = Error::invalid(format!(
                    "line {line}: `{text}` is not a number, as the rest of `{key}` are"
                ));
                warnings.push(warning.with_help("it is read as a string; an empty cell is read as `()`"));
            }
            row.push(cell);
        }
        rows.push(row);
    }
    Ok(Table { keys, rows, warnings })
}

/// Headers that would share a key, such as `t` and `T`, stay as they are written.
fn keys_of(header: &Record, columns: &[usize]) -> Result<Vec<String>> {
    let name = |&column: &usize| match header.cell(column) {
        "" => format!("column_{}", column + 1),
        name => unguarded(name).to_owned(),
    };
    let (names, mut uses) = (columns.iter().map(name).collect::<Vec<_>>(), rustc_hash::FxHashMap::default());
    names.iter().for_each(|name| *uses.entry(key_of(name)).or_insert(0) += 1);
    let keys: Vec<String> = names
        .into_iter()
        .map(|name| Some(key_of(&name)).filter(|key| uses[key] == 1).unwrap_or(name))
        .collect();
    let mut seen = rustc_hash::FxHashSet::default();
    match keys.iter().find(|key| !seen.insert(*key)) {
        Some(twice) => Err(Error::invalid(format!("line {}: two columns are named `{twice}`", header.line))
            .with_help("rename one of them")),
        None => Ok(keys),
    }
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
