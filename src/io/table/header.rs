//! Finds a table's header: the nearest line above the rows that names their columns, and is not their units.

use rustc_hash::FxHashSet;

use super::columns::Columns;
use super::records::{Kind, Record};
use super::units;
use crate::error::{Error, Result};

pub(super) const ASK: &str = "give the header's line, as in `#{header: 1}`, or 0 if there is none";

/// `None` if the table has none.
pub(super) fn find<'a>(
    records: &'a [Record],
    columns: &Columns,
    warnings: &mut Vec<Error>,
) -> Result<Option<&'a Record>> {
    if !columns.have_values() {
        return Ok(of_text(records, columns, warnings));
    }
    let is_row = |it: &Record| it.line >= columns.body && columns.are_filled_by(it);
    let above = &records[..records.iter().position(is_row).unwrap_or(records.len())];
    let can_name = |it: &Record| columns.are_named_by(it) && !units::is_subheading(it);
    let is_candidate = |it: &Record| !it.is_comment && can_name(it);
    let Some(nearest) = above.iter().rposition(is_candidate) else {
        // NumPy and gnuplot write the header as a comment.
        return Ok(above.iter().rfind(|it| can_name(it)).or_else(|| partial(above, columns, warnings)));
    };
    let rows = records.iter().filter(|it| columns.are_filled_by(it)).count();
    // Among text, a row can look like a header. So nothing is left out of a table that has no sign of notes.
    let first = &above[0];
    let is_plain = |it: &Record| it.width() == first.width() && !it.follows_gap && !it.is_comment;
    let has_no_sign = first.width() > 1 && !is_title(first, columns) && above[1..].iter().all(is_plain);
    let has_words = columns.have_text() || !columns.are_telling();
    if has_no_sign && has_words && is_candidate(first) && distinct_names(first) == first.width() {
        let lines = if nearest == 1 && distinct_names(&above[1]) == first.width() { 2 } else { 1 };
        return of_several(&above[..lines], rows, columns, warnings).map(Some);
    }
    let last = past_interruptions(&above[..=nearest], columns, is_candidate);
    let is_next = |&at: &usize| !above[at + 1].follows_gap && is_candidate(&above[at]);
    let start = (0..last).rev().take_while(is_next).last().unwrap_or(last);
    let header = of_several(&above[start..=last], rows, columns, warnings)?;
    let is_in_doubt = has_no_sign && is_candidate(first) && start > 0 && warnings.is_empty();
    warnings.extend(is_in_doubt.then(|| taken_as_header(header)));
    Ok(Some(header))
}

/// The last of `lines` is no header if it repeats one, or interrupts the rows of one without a blank line.
fn past_interruptions(lines: &[Record], columns: &Columns, is_candidate: impl Fn(&Record) -> bool) -> usize {
    let mut header = lines.len() - 1;
    let (mut is_below_rows, mut is_apart) = (false, lines[header].follows_gap);
    for (at, line) in lines.iter().enumerate().rev().skip(1) {
        let is_interrupted = is_below_rows && !is_apart && line.extent() >= lines[header].extent();
        if is_candidate(line) && (line.repeats(&lines[header]) || is_interrupted) {
            (header, is_below_rows, is_apart) = (at, false, line.follows_gap);
        } else {
            is_below_rows |= !line.is_comment && columns.values().all(|at| line.kind(at).is_value());
            is_apart |= line.follows_gap && !is_below_rows;
        }
    }
    header
}

fn is_title(line: &Record, columns: &Columns) -> bool {
    let text = line.cell(0);
    text.starts_with(['#', ';', '%'])
        || text.ends_with(':')
        || (columns.width() == 1 && text.contains([' ', ',', ';', '\t']))
}

/// A line that names groups of columns has fewer than the header, since it leaves cells empty or repeats them.
fn distinct_names(line: &Record) -> usize {
    line.filled().collect::<FxHashSet<_>>().len()
}

/// Chooses among lines that follow each other, and could each be the header of so many `rows`.
fn of_several<'a>(
    mut lines: &'a [Record],
    rows: usize,
    columns: &Columns,
    warnings: &mut Vec<Error>,
) -> Result<&'a Record> {
    while let [.., earlier, last] = lines {
        let is_plain_units = units::are_in(last) && units::are_plain_in(last);
        if is_title(earlier, columns) || (distinct_names(earlier) < distinct_names(last) && !is_plain_units) {
            return Ok(last);
        } else if units::are_in(last) {
            lines = &lines[..lines.len() - 1];
        } else if columns.are_telling() && !columns.have_text() {
            warnings.push(taken_as_header(last));
            return Ok(last);
        } else if rows > lines.len() {
            let message = format!("line {} and line {} could each be the header", earlier.line, last.line);
            return Err(Error::invalid(message).with_help(ASK));
        } else {
            // The later ones are rows of a table that is mostly text.
            break;
        }
    }
    Ok(&lines[0])
}

/// The line above the rows, if it names most columns, though with numbers or with gaps.
fn partial<'a>(above: &'a [Record], columns: &Columns, warnings: &mut Vec<Error>) -> Option<&'a Record> {
    let line = above.iter().rfind(|it| !it.is_comment && !units::is_subheading(it))?;
    let named = columns.used().filter(|&at| line.kind(at) != Kind::Empty).count();
    let is_header = !columns.is_spaced
        && (2 * named > columns.used().count() || (named > 1 && line.width() < columns.width()))
        && (columns.is_labelled(line) || columns.are_described_by(line));
    warnings.extend((is_header && line.count(Kind::is_value) > 0).then(|| taken_as_header(line)));
    is_header.then_some(line)
}

/// Where all is text, only its width tells a header from a title.
fn of_text<'a>(records: &'a [Record], columns: &Columns, warnings: &mut Vec<Error>) -> Option<&'a Record> {
    let is_header =
        |it: &&Record| !it.is_comment && it.width() >= columns.width() && columns.are_named_by(it);
    let header = records.iter().find(is_header).or(records.first())?;
    warnings.extend((header.line > records[0].line && !header.follows_gap).then(|| taken_as_header(header)));
    Some(header)
}

fn taken_as_header(header: &Record) -> Error {
    Error::invalid(format!("line {} is taken as the header, and what is above it as notes", header.line))
        .with_help(ASK)
}
