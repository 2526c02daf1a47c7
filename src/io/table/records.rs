//! Splits a text into records, and tells what kind of thing each cell holds.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::numbers::is_number;
use crate::error::{Error, Result};
use crate::platform::budget;

/// Stands for none, in a table of one column.
pub(super) const NO_DELIMITER: u8 = 0x1f;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Empty,
    /// Such as `n/a`.
    Missing,
    Number,
    /// A date, or a time of day.
    Date,
    Word,
}

impl Kind {
    pub fn of(cell: &str) -> Self {
        match cell {
            "" => Self::Empty,
            "n/a" | "N/A" | "#N/A" | "na" | "NA" | "null" | "NULL" | "-" | "--" | "?" => Self::Missing,
            _ if is_number(cell) => Self::Number,
            _ if is_date(cell) => Self::Date,
            _ => Self::Word,
        }
    }

    /// Whether it is something that was measured, and so names nothing.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Date)
    }
}

fn is_date(cell: &str) -> bool {
    let first = cell.split([' ', 'T']).next().unwrap_or_default();
    let parts = || first.split(['-', '/', '.', ':']);
    parts().all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
        && (parts().count() == 3 || first.contains(':'))
        && !cell.contains([',', ';', '|', '\t'])
}

#[derive(Clone, Default)]
pub(super) struct Record {
    pub line: usize,
    cells: csv::StringRecord,
    kinds: SmallVec<[Kind; 16]>,
    pub follows_gap: bool,
    pub is_comment: bool,
}

impl Record {
    pub fn cell(&self, column: usize) -> &str {
        let raw = self.cells.get(column).unwrap_or_default();
        let cell = raw.trim();
        // After a space, quotes are still there.
        let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inner.filter(|_| raw.starts_with(' ')).unwrap_or(cell)
    }

    pub fn kind(&self, column: usize) -> Kind {
        self.kinds.get(column).copied().unwrap_or(Kind::Empty)
    }

    pub fn count(&self, is_wanted: impl Fn(Kind) -> bool) -> usize {
        self.kinds.iter().filter(|&&kind| is_wanted(kind)).count()
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column)).filter(|cell| !cell.is_empty())
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// Its width without the empty cells at its end.
    pub fn extent(&self) -> usize {
        self.kinds.iter().rposition(|&kind| kind != Kind::Empty).map_or(0, |last| last + 1)
    }

    /// Whether a space follows a delimiter, as it does in a sentence.
    pub fn is_padded(&self) -> bool {
        self.cells.iter().skip(1).any(|cell| cell.starts_with(' '))
    }

    pub fn repeats(&self, other: &Self) -> bool {
        self.filled().eq(other.filled())
    }
}

/// Leaves one space between cells. A unit in brackets stays with the name before it.
fn with_single_spaces(line: &str) -> String {
    let is_comment = line.trim_start().starts_with(['#', '%']);
    let (mut tidy, mut is_after_name) = (String::from(if is_comment { "#" } else { "" }), false);
    for (place, word) in line.trim_start().trim_start_matches(['#', '%']).split_ascii_whitespace().enumerate()
    {
        let is_unit = word.starts_with(['(', '[']);
        tidy.extend((place > 0).then_some(if is_unit && is_after_name { '\u{a0}' } else { ' ' }));
        tidy += word;
        is_after_name = word.starts_with(char::is_alphabetic);
    }
    tidy + "\n"
}

/// The first `most` records that are not blank.
pub(super) fn split(text: &str, delimiter: u8, most: usize) -> Result<Vec<Record>> {
    let spaced: Option<String> =
        (delimiter == b' ').then(|| text.lines().take(most).map(with_single_spaces).collect());
    let text = spaced.as_deref().unwrap_or(text);
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let (mut records, mut last_line, mut buffer) = (Vec::new(), 0, csv::StringRecord::new());
    while reader.read_record(&mut buffer).map_err(|cause| Error::invalid(cause.to_string()))? {
        // A clone would keep the room of the longest record so far.
        let mut cells = csv::StringRecord::with_capacity(buffer.as_slice().len(), buffer.len());
        cells.extend(&buffer);
        budget::spend(1 + cells.len())?;
        // A record's position is that of the empty lines before it.
        let (byte, line) = buffer.position().map_or((0, 1), |at| (at.byte() as usize, at.line() as usize));
        let gap = text.as_bytes().iter().skip(byte).take_while(|&&byte| byte == b'\n').count();
        let (line, raw) = (line + gap, text.get(byte + gap..).unwrap_or_default());
        let is_comment = raw.starts_with("# ")
            || (raw.starts_with('#')
                && (delimiter == b' ' || (cells.len() == 1 && delimiter != NO_DELIMITER)));
        let mut record =
            Record { line, cells, kinds: SmallVec::new(), follows_gap: line > last_line + 1, is_comment };
        record.kinds = (0..record.width()).map(|column| Kind::of(record.cell(column))).collect();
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
    records.iter().filter(|it| !it.is_comment).for_each(|it| *counts.entry(it.width()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| count * width.min(3)).unwrap_or((1, 0))
}

pub(super) fn records_of(text: &str, delimiter: u8) -> Result<Vec<Record>> {
    // A record, its cells, and the row that is made of them.
    let count = |wanted: u8| text.bytes().filter(|&byte| byte == wanted).count();
    budget::reserve(400 * count(b'\n') + 40 * count(delimiter) + text.len(), 1)?;
    let records = split(text, delimiter, usize::MAX)?;
    match records.last() {
        None => Err(Error::invalid("it is empty")),
        Some(last) if last.cells.as_slice().contains('\n') && text.matches('"').count() % 2 == 1 => {
            Err(Error::invalid(format!("line {}: a quote is never closed", last.line)))
        }
        Some(_) => Ok(records),
    }
}
