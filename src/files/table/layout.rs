//! Tells a table's header and rows from the titles and notes around them.

use super::numbers::is_number;
use super::records::{Record, SAMPLE, usual_width};
use crate::error::{Error, Result};
use crate::text;

const ASK: &str = "give the header's line, as in `#{header: 1}`";

pub(super) struct Layout {
    pub header: Record,
    pub rows: Vec<Record>,
    /// For each column, whether it mostly holds numbers.
    pub is_numeric: Vec<bool>,
    pub warnings: Vec<Error>,
}

impl Layout {
    /// `told` is the header's line, or 0 for none.
    pub fn of(records: Vec<Record>, told: Option<usize>) -> Result<Self> {
        let mut columns = Columns::of(&records);
        let mut warnings = Vec::new();
        let header = match told {
            Some(0) => Record {
                line: 0,
                cells: vec![""; columns.0.len()].into(),
                follows_gap: false,
                is_comment: false,
            },
            Some(line) => records
                .iter()
                .find(|it| it.line == line)
                .cloned()
                .ok_or_else(|| Error::invalid(format!("line {line} holds no header")))?,
            None => columns.find_header(&records, &mut warnings)?.clone(),
        };
        let mut rows: Vec<Record> =
            records.into_iter().filter(|it| it.line > header.line && !it.is_comment).collect();
        let is_units = |row: &Record| {
            (looks_like_units(row) || (told > Some(0) && columns.are_named_by(row)))
                && columns.numbers_in(row).next().is_some()
        };
        if rows.get(1).is_some_and(|row| columns.are_filled_by(row)) && is_units(&rows[0]) {
            let line = rows.remove(0).line;
            warnings.push(Error::invalid(format!("line {line} is taken as a row of units, and left out")));
        }
        if let Some(row) =
            rows.iter().find(|row| row.extent() > header.cells.len() || row.cells.len() < header.extent())
        {
            return Err(misfit(row, &header));
        }
        columns.0.resize(header.cells.len(), false);
        Ok(Self { header, rows, is_numeric: columns.0, warnings })
    }
}

fn misfit(row: &Record, header: &Record) -> Error {
    let (found, wanted) = (row.cells.len(), header.cells.len());
    let message = format!(
        "line {} has {}, but the table has {}",
        row.line,
        text::count(found, "cell"),
        text::count(wanted, "column")
    );
    Error::invalid(message).with_help(match found > wanted {
        true => "put quotes round a cell that holds the delimiter, as a decimal comma does; or give `#{decimal}` or `#{delimiter}`",
        false => "give every row all its cells, even empty ones, and delete any notes below the table",
    })
}

fn is_missing(cell: &str) -> bool {
    ["n/a", "#n/a", "na", "null", "-", "--", "?"].iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

fn looks_like_units(record: &Record) -> bool {
    let is_bracketed = |cell: &str| {
        cell.starts_with(['(', '[']) && cell.ends_with([')', ']']) && !cell.contains(char::is_numeric)
    };
    record.filled().all(|cell| cell == "-" || is_bracketed(cell))
}

/// For each, whether it mostly holds numbers.
struct Columns(Vec<bool>);

impl Columns {
    /// By the later half of the records, since titles come first.
    fn of(records: &[Record]) -> Self {
        let rows: Vec<&Record> = records.iter().filter(|it| !it.is_comment).collect();
        let sample = || rows[rows.len() / 2..].iter().take(SAMPLE);
        let is_numeric = |column: usize| {
            let cells =
                sample().map(|row| row.cell(column)).filter(|cell| !cell.is_empty() && !is_missing(cell));
            cells.map(|cell| if is_number(cell) { 1 } else { -1 }).sum::<i32>() > 0
        };
        Self((0..usual_width(records).0).map(is_numeric).collect())
    }

    /// What it has where numbers belong.
    fn numbers_in<'a>(&self, record: &'a Record) -> impl Iterator<Item = &'a str> {
        (0..self.0.len())
            .filter(|&column| self.0[column])
            .map(|column| record.cell(column))
            .filter(|cell| !cell.is_empty())
    }

    fn are_filled_by(&self, record: &Record) -> bool {
        let fits = record.cells.len() >= self.0.len() || record.filled().all(is_number);
        fits && !record.is_comment
            && self.numbers_in(record).any(is_number)
            && self.numbers_in(record).all(|cell| is_number(cell) || is_missing(cell))
    }

    /// A first column may go without a name, as an index does.
    fn are_named_by(&self, record: &Record) -> bool {
        let (later, is_named) = (1..self.0.len(), |column: usize| !record.cell(column).is_empty());
        !record.filled().any(|cell| is_number(cell) || cell.eq_ignore_ascii_case("n/a"))
            && later.clone().all(|column| is_named(column) || !self.0[column])
            && (later.is_empty() || later.clone().any(is_named))
            && record.cells.len() >= self.0.len().min(2)
    }

    fn find_header<'a>(&self, records: &'a [Record], warnings: &mut Vec<Error>) -> Result<&'a Record> {
        let first_row = records.iter().position(|record| self.are_filled_by(record));
        let names = |record: &&Record| self.are_named_by(record) && !looks_like_units(record);
        let above = || records[..first_row.unwrap_or(records.len())].iter();
        let candidates: Vec<&Record> = above().filter(|it| !it.is_comment).filter(names).collect();
        let Some(first_row) = first_row else {
            // All is text, so only its width tells a header from a title.
            let header =
                candidates.into_iter().find(|it| it.cells.len() >= self.0.len()).unwrap_or(&records[0]);
            let is_in_doubt = header.line > records[0].line && !header.follows_gap;
            warnings.extend(is_in_doubt.then(|| taken_as_header(header)));
            return Ok(header);
        };
        let is_plain_title =
            |it: &Record| it.cell(0).ends_with(':') || (self.0.len() == 1 && it.cell(0).contains(' '));
        match candidates[..] {
            // As NumPy writes it.
            [] => above().rfind(names).ok_or_else(|| {
                let (before, row) = (above().next_back(), &records[first_row]);
                before.filter(|it| it.cells.len() < row.cells.len()).map_or_else(
                    || {
                        Error::invalid(format!("no header names the columns above line {}", row.line))
                            .with_help(format!("{ASK}, or 0 if there is none"))
                    },
                    |header| misfit(row, header),
                )
            }),
            [only] => Ok(only),
            [.., earlier, last] if is_plain_title(earlier) => Ok(last),
            [.., last] if last.follows_gap => {
                warnings.push(taken_as_header(last));
                Ok(last)
            }
            [.., earlier, last] => Err(Error::invalid(format!(
                "line {} and line {} could each be the header",
                earlier.line, last.line
            ))
            .with_help(ASK)),
        }
    }
}

fn taken_as_header(header: &Record) -> Error {
    Error::invalid(format!("line {} is taken as the header, and what is above it as a title", header.line))
        .with_help(ASK)
}
