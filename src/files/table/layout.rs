//! Finds a table in a text: its delimiter, its header and its rows.

use std::collections::BTreeMap;

use super::numbers::is_number;
use super::{Dialect, cells};
use crate::budget;
use crate::error::{Error, Result};

/// Of two that fit as well, the earlier is meant: commas also stand in numbers.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// Stands for none, in a table of one column.
const NO_DELIMITER: u8 = 0x1f;
/// So many rows tell a file's layout.
const SAMPLE: usize = 1000;

#[derive(Clone)]
pub(super) struct Record {
    pub line: usize,
    pub cells: csv::StringRecord,
    follows_gap: bool,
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
    fn extent(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }
}

pub(super) struct Layout {
    pub delimiter: u8,
    pub header: Record,
    pub records: Vec<Record>,
    /// For each column, whether it mostly holds numbers.
    pub is_numeric: Vec<bool>,
    pub warnings: Vec<Error>,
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
        let line = line + text.as_bytes().iter().skip(byte).take_while(|&&byte| byte == b'\n').count();
        let record = Record { line, cells, follows_gap: line > last_line + 1 };
        let is_markup =
            ["```", "sep="].iter().any(|start| record.cell(0).starts_with(start)) && record.extent() == 1;
        if record.extent() > 0 && !is_markup {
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
fn usual_width(records: &[Record]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    records.iter().for_each(|record| *counts.entry(record.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| count * width.min(3)).unwrap_or((1, 0))
}

fn delimiter_of(text: &str) -> Result<u8> {
    let first_line = text.lines().next().unwrap_or_default().trim_matches('"');
    if let Some(&[told]) = first_line.strip_prefix("sep=").map(str::as_bytes) {
        return Ok(told);
    }
    let mut best = (NO_DELIMITER, 0);
    for delimiter in DELIMITERS {
        let records = split(text, delimiter, SAMPLE)?;
        let (width, count) = usual_width(&records);
        if width > 1 && count > best.1 && 2 * count >= records.iter().filter(|it| it.cells.len() == 1).count()
        {
            best = (delimiter, count);
        }
    }
    let last_words: Vec<&str> =
        text.trim_end().lines().next_back().unwrap_or_default().split_whitespace().collect();
    let is_spaced = last_words.len() > 1
        && last_words.iter().all(|word| is_number(word))
        && !is_number(&last_words.join(" "));
    Ok(if best.0 == NO_DELIMITER && is_spaced { b' ' } else { best.0 })
}

impl Layout {
    pub fn of(text: &str, dialect: Dialect) -> Result<Self> {
        let delimiter = dialect.delimiter.map_or_else(|| delimiter_of(text), Ok)?;
        let tidy =
            |line: &str| line.trim_start_matches('#').split_whitespace().collect::<Vec<_>>().join(" ") + "\n";
        let mut records = match delimiter {
            b' ' => split(&text.lines().map(tidy).collect::<String>(), delimiter, usize::MAX)?,
            _ => split(text, delimiter, usize::MAX)?,
        };
        let Some(last) = records.last() else { return Err(Error::invalid("it is empty")) };
        if last.cells.as_slice().contains('\n') && text.matches('"').count() % 2 == 1 {
            return Err(Error::invalid(format!("line {}: a quote is never closed", last.line)));
        }
        let is_numeric = numeric_columns(&records);
        let (header, warnings) = take_header(&mut records, &is_numeric, dialect.header)?;

        records.retain(|record| !record.cell(0).starts_with('#') || record.cells.len() == header.cells.len());
        let misfits =
            |record: &&Record| record.extent() > header.cells.len() || record.cells.len() < header.extent();
        if let Some(record) = records.iter().find(misfits) {
            return Err(misfit(record, &header));
        }
        let is_numeric =
            (0..header.cells.len()).map(|column| is_numeric.get(column) == Some(&true)).collect();
        Ok(Self { delimiter, header, records, is_numeric, warnings })
    }
}

fn misfit(record: &Record, header: &Record) -> Error {
    let (found, wanted) = (record.cells.len(), header.cells.len());
    let error = Error::invalid(format!(
        "line {} has {}, but line {} has {wanted}",
        record.line,
        cells(found),
        header.line
    ));
    error.with_help(match found > wanted {
        true => "put quotes round a cell that holds the delimiter, as a decimal comma does; or give `#{delimiter}`",
        false => "give every row all its cells, even empty ones, and delete any notes below the table",
    })
}

/// By the later half of the records, since titles come first.
fn numeric_columns(records: &[Record]) -> Vec<bool> {
    let sample = &records[records.len() / 2..];
    let mut balance = Vec::new();
    for record in sample.iter().take(SAMPLE) {
        balance.resize(balance.len().max(record.cells.len()), None);
        for (column, votes) in balance.iter_mut().enumerate().take(record.cells.len()) {
            match record.cell(column) {
                "" => {}
                cell => *votes.get_or_insert(0) += if is_number(cell) { 1 } else { -1 },
            }
        }
    }
    balance.into_iter().map(|votes| votes.is_some_and(|votes| votes >= 0)).collect()
}

/// Leaves only the rows below it.
fn take_header(
    records: &mut Vec<Record>,
    is_numeric: &[bool],
    told: Option<usize>,
) -> Result<(Record, Vec<Error>)> {
    let numeric = || (0..is_numeric.len()).filter(|&column| is_numeric[column]);
    let is_data = |record: &Record| {
        let numbers = numeric().filter(|&column| is_number(record.cell(column))).count();
        numbers > 0
            && (record.cells.len() >= is_numeric.len() || numbers == record.cells.len())
            && 2 * numbers >= numeric().filter(|&column| !record.cell(column).is_empty()).count()
    };
    let at = match told {
        Some(0) => {
            let cells = vec![""; usual_width(records).0].into();
            return Ok((Record { line: records[0].line, cells, follows_gap: false }, Vec::new()));
        }
        Some(line) => records
            .iter()
            .position(|record| record.line == line)
            .ok_or_else(|| Error::invalid(format!("line {line} holds no header")))?,
        None => find_header(records, is_numeric, is_data)?,
    };
    let header = records.drain(..=at).next_back().expect("it is one of the records");
    let is_units = |record: &Record| {
        (looks_like_units(record) || told.is_some() && names_columns(record, is_numeric))
            && numeric().any(|column| !record.cell(column).is_empty())
    };
    let mut warnings = Vec::new();
    if records.get(1).is_some_and(is_data) && is_units(&records[0]) {
        warnings.push(Error::invalid(format!(
            "line {} is taken as a row of units, and left out",
            records.remove(0).line
        )));
    }
    Ok((header, warnings))
}

fn looks_like_units(record: &Record) -> bool {
    record.filled().all(|cell| {
        cell == "-"
            || (cell.starts_with(['(', '['])
                && cell.ends_with([')', ']'])
                && !cell.contains(char::is_numeric))
    })
}

/// A first column may go without, as an index does.
fn names_columns(record: &Record, is_numeric: &[bool]) -> bool {
    let is_named = |column: usize| !record.cell(column).is_empty();
    !record.filled().any(is_number)
        && (1..is_numeric.len()).all(|column| is_named(column) || !is_numeric[column])
        && (is_numeric.len() == 1 || (1..is_numeric.len()).any(is_named))
}

fn find_header(records: &[Record], is_numeric: &[bool], is_data: impl Fn(&Record) -> bool) -> Result<usize> {
    let names = |&at: &usize| names_columns(&records[at], is_numeric) && !looks_like_units(&records[at]);
    let is_start = |&at: &usize| {
        is_data(&records[at]) && records.get(at + 1).is_none_or(|next| !next.follows_gap || is_data(next))
    };
    let Some(first_row) = (0..records.len()).find(is_start) else {
        // All is text. A title stands apart, or is narrower.
        let is_apart =
            |&at: &usize| records.len() > 2 && at == 0 && records[1].follows_gap && is_numeric.len() == 1;
        let width = usual_width(records).0;
        return Ok((0..records.len())
            .filter(names)
            .find(|at| !is_apart(at) && records[*at].cells.len() >= width)
            .unwrap_or(0));
    };
    let candidates: Vec<usize> = (0..first_row).filter(names).collect();
    let (row, option) = (&records[first_row], "give the header's line, as in `#{header: 1}`");
    match candidates[..] {
        [] if first_row > 0 && records[first_row - 1].cells.len() < row.cells.len() => {
            Err(misfit(row, &records[first_row - 1]))
        }
        [] => Err(Error::invalid(format!("no header names the columns above line {}", row.line))
            .with_help(format!("{option}, or 0 if there is none"))),
        [.., earlier, last]
            if !records[earlier + 1..=last].iter().any(|record| record.follows_gap)
                && is_numeric.len() > 1
                && !records[earlier].cell(0).starts_with('#')
                && !records[earlier].cell(0).ends_with(':') =>
        {
            let [earlier, last] = [earlier, last].map(|at| records[at].line);
            Err(Error::invalid(format!("line {earlier} and line {last} could each be the header"))
                .with_help(option))
        }
        // In one column, a word below the header looks like a header below a title.
        [.., earlier, last]
            if is_numeric.len() == 1
                && !records[last].follows_gap
                && !records[earlier].cell(0).contains(' ') =>
        {
            Ok(earlier)
        }
        [.., last] => Ok(last),
    }
}
