//! Splits a text into records, by the delimiter that fits it.

use std::collections::BTreeMap;

use super::numbers::is_number;
use super::{Decimal, Dialect};
use crate::budget;
use crate::error::{Error, Result};

/// Of two that fit as well, the earlier is meant: commas also stand in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// Stands for none, in a table of one column.
const NO_DELIMITER: u8 = 0x1f;
/// So many rows tell a file's layout.
pub(super) const SAMPLE: usize = 1000;

#[derive(Clone)]
pub(super) struct Record {
    pub line: usize,
    pub cells: csv::StringRecord,
    pub follows_gap: bool,
    pub is_comment: bool,
}

impl Record {
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        // After a space, quotes are still there.
        let is_padded = self.cells.get(column).is_some_and(|raw| raw.starts_with(' '));
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| is_padded).unwrap_or(cell)
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        (0..self.cells.len()).map(|column| self.cell(column)).filter(|cell| !cell.is_empty())
    }

    /// Without the empty cells at its end.
    pub fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

/// The first `most` records that are not blank.
fn split(text: &str, delimiter: u8, most: usize) -> Result<Vec<Record>> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let (mut records, mut last_line) = (Vec::new(), 0);
    for cells in reader.into_records() {
        let cells = cells.map_err(|cause| Error::invalid(cause.to_string()))?;
        budget::spend(1 + cells.len())?;
        // A record's position is that of the empty lines before it.
        let (byte, line) = cells.position().map_or((0, 1), |at| (at.byte() as usize, at.line() as usize));
        let gap = text.as_bytes().iter().skip(byte).take_while(|&&byte| byte == b'\n').count();
        let (line, raw) = (line + gap, text.get(byte + gap..).unwrap_or_default());
        let is_comment = raw.starts_with("# ")
            || (raw.starts_with('#')
                && (delimiter == b' ' || (cells.len() == 1 && delimiter != NO_DELIMITER)));
        let record = Record { line, cells, follows_gap: line > last_line + 1, is_comment };
        let is_markup =
            ["```", "sep="].iter().any(|start| record.cell(0).starts_with(start)) && record.extent() == 1;
        // A table of one column writes an empty cell so.
        if (record.extent() > 0 || raw.starts_with("\"\"\n")) && !is_markup {
            last_line = line + record.cells.as_slice().matches('\n').count();
            records.push(record);
        }
        if records.len() == most {
            break;
        }
    }
    Ok(records)
}

/// The number of cells of most of the table, and how many records have it.
pub(super) fn usual_width(records: &[Record]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    records.iter().filter(|it| !it.is_comment).for_each(|it| *counts.entry(it.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| count * width.min(3)).unwrap_or((1, 0))
}

fn delimiter_of(text: &str, decimal: Option<Decimal>) -> Result<u8> {
    let first_line = text.lines().next().unwrap_or_default().trim_matches('"');
    if let Some(&[told]) = first_line.strip_prefix("sep=").map(str::as_bytes) {
        return Ok(told);
    }
    let (mut best, is_comma_taken) = (None, decimal == Some(Decimal::Comma) && !text.contains('"'));
    for delimiter in DELIMITERS.into_iter().filter(|&it| it != b',' || !is_comma_taken) {
        let records = split(text, delimiter, SAMPLE)?;
        let (width, count) = usual_width(&records);
        let whole = records.iter().filter(|it| it.cells.len() == 1 && !it.is_comment).count();
        if width > 1 && 2 * count >= whole && best.is_none_or(|(_, most)| count > most) {
            best = Some((delimiter, count));
        }
    }
    best.map_or_else(|| space_or_none(text), |best| Ok(best.0))
}

/// A space may also set thousands apart.
fn space_or_none(text: &str) -> Result<u8> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    let words = |line: &str| line.trim_start_matches('#').split_ascii_whitespace().count();
    let is_row = |line: &&str| words(line) > 1 && line.split_ascii_whitespace().all(is_number);
    match lines().take(SAMPLE).find(is_row) {
        None => Ok(NO_DELIMITER),
        Some(_) if lines().filter(is_row).any(|row| !is_number(row)) => Ok(b' '),
        Some(row) if lines().take_while(|line| !is_number(line)).all(|line| words(line) != words(row)) => {
            Ok(NO_DELIMITER)
        }
        Some(row) => {
            Err(Error::invalid(format!("`{row}` may be one number, or one for each word of the header"))
                .with_help("for several columns, give `#{delimiter: \" \"}`; for one, `#{delimiter: \";\"}`"))
        }
    }
}

/// With the delimiter.
pub(super) fn records_of(text: &str, dialect: Dialect) -> Result<(Vec<Record>, u8)> {
    let delimiter = dialect.delimiter.map_or_else(|| delimiter_of(text, dialect.decimal), Ok)?;
    let tidy = |line: &str| {
        line.split_ascii_whitespace().collect::<Vec<_>>().join(" ").replacen("# ", "#", 1) + "\n"
    };
    let records = match delimiter {
        b' ' => split(&text.lines().map(tidy).collect::<String>(), delimiter, usize::MAX)?,
        _ => split(text, delimiter, usize::MAX)?,
    };
    match records.last() {
        None => Err(Error::invalid("it is empty")),
        Some(last) if last.cells.as_slice().contains('\n') && text.matches('"').count() % 2 == 1 => {
            Err(Error::invalid(format!("line {}: a quote is never closed", last.line)))
        }
        Some(_) => Ok((records, delimiter)),
    }
}
