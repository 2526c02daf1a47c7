//! Tells a table's rows from the units and notes around them.

use super::columns::Columns;
use super::header::{self, ASK};
use super::records::{Kind, Record, usual_width};
use super::units;
use crate::error::{Error, Result};
use crate::text;

pub(super) struct Layout {
    /// At line 0, and without cells, if there is none.
    pub header: Record,
    /// The line above the header, which may name groups of columns.
    pub groups: Option<Record>,
    /// The line below the header, if it is no row.
    units: Option<Record>,
    pub rows: Vec<Record>,
    pub warnings: Vec<Error>,
}

impl Layout {
    /// `told` is the header's line, or 0 for none.
    pub fn of(mut records: Vec<Record>, delimiter: u8, told: Option<usize>) -> Result<Self> {
        let mut warnings = Vec::new();
        let header = match told {
            Some(0) => Record::default(),
            Some(line) => (records.iter().find(|it| it.line == line).cloned())
                .ok_or_else(|| Error::invalid(format!("line {line} holds no header")))?,
            None => header::find(&records, &Columns::of(&records, delimiter), &mut warnings)?
                .cloned()
                .unwrap_or_default(),
        };
        let mut lines = records.split_off(records.partition_point(|it| it.line <= header.line));
        lines.retain(|it| !it.is_comment);
        let columns = Columns::of(first_table(&lines, &header), delimiter);
        let groups = records.iter().rfind(|it| it.line + 1 == header.line).cloned();
        let mut layout = Self { header, groups, units: None, rows: Vec::new(), warnings };
        if told.is_none() {
            layout.explain_header(&records, &lines, &columns, delimiter)?;
        }
        layout.take_rows(lines, &columns, told.is_some());
        layout.check_widths(&columns)?;
        let is_total = |row: &&Record| {
            ["total", "sum"].contains(&&*row.cell(0).trim_end_matches([':', 's']).to_lowercase())
        };
        layout.warnings.extend(layout.rows.last().filter(is_total).map(|row| {
            Error::invalid(format!("line {} looks like a total, and is read as a row", row.line))
                .with_help("`rows.pop()` takes it off")
        }));
        Ok(layout)
    }

    /// Warns where no header was found, or rows lie above it.
    fn explain_header(
        &mut self,
        above: &[Record],
        below: &[Record],
        columns: &Columns,
        delimiter: u8,
    ) -> Result<()> {
        let is_full =
            |it: &&Record| !it.is_comment && it.count(Kind::is_value) == it.width() && it.width() > 1;
        let warning = match (self.header.line, below.iter().position(|it| columns.are_filled_by(it))) {
            (0, Some(first)) => {
                // One name over `1,5` is a column with decimal commas.
                let is_pair =
                    |it: &Record| it.width() == 2 && it.cell(1).bytes().all(|byte| byte.is_ascii_digit());
                let is_below_one = delimiter == b',' && first > 0 && below[first - 1].width() == 1;
                if is_below_one && is_pair(&below[first]) && !below[first].cell(0).contains('.') {
                    return Err(too_long(&below[first], 1));
                }
                let line = below[first].line;
                Some(format!("no header is above line {line}, so the keys are `column_1` and so on"))
            }
            (line, _) => (above.iter().find(is_full).filter(|it| it.line < line)).map(|it| {
                let left_out = format!("the numbers from line {} to there are left out", it.line);
                format!("line {line} is taken as the header, so {left_out}")
            }),
        };
        self.warnings.extend(warning.map(|it| Error::invalid(it).with_help(ASK)));
        Ok(())
    }

    fn take_rows(&mut self, lines: Vec<Record>, columns: &Columns, is_told: bool) {
        let mut is_row = rows_among(first_table(&lines, &self.header), &self.header, columns, is_told);
        is_row.resize(lines.len(), false);
        let mut left_out = Vec::new();
        for (at, (line, is_row)) in lines.into_iter().zip(is_row).enumerate() {
            // What stands above a table without a header needs no warning, nor do units in brackets.
            let is_plain = self.rows.is_empty() && (self.header.line == 0 || units::is_subheading(&line));
            if is_row {
                self.rows.push(line);
            } else if !is_plain && at == 0 && units::are_in(&line) {
                let warning =
                    Error::invalid(format!("line {} is taken as a row of units, and left out", line.line));
                let help = format!("`#{{header: {}}}` confirms it", self.header.line);
                self.warnings.extend((!is_told).then(|| warning.with_help(help)));
                self.units = Some(line);
            } else if !is_plain {
                left_out.push(line.line);
            }
        }
        self.warnings.extend(left_out.first().map(|first| {
            let lines = match left_out.len() {
                1 => format!("line {first} is no row of the table, and is"),
                count => format!("line {first} and {} more are no rows of the table, and are", count - 1),
            };
            Error::invalid(format!("{lines} left out"))
                .with_help("to read another table of the file, give its header's line as `#{header}`")
        }));
    }

    /// Short rows end in empty cells. But where spaces part cells, nothing tells which are missing.
    fn check_widths(&mut self, columns: &Columns) -> Result<()> {
        let width = if self.header.line == 0 {
            usual_width(&self.rows).0.max(columns.width())
        } else {
            self.header.width()
        };
        // A remark may stand beside a row of numbers.
        let is_long = |row: &&Record| {
            (width..row.extent())
                .any(|at| row.kind(at).is_value() || columns.values().count() < self.header.extent())
        };
        if let Some(row) = self.rows.iter().find(is_long) {
            return Err(too_long(row, width));
        }
        let needed = columns.values().last().map_or(0, |last| last + 1);
        if let Some(row) = self.rows.iter().find(|row| row.width() < needed) {
            let short = misfit(row, needed);
            if columns.is_spaced {
                return Err(short.with_help("write `nan` for each number that is missing"));
            }
            self.warnings.push(short.with_help("the cells that it lacks are read as `()`"));
        }
        Ok(())
    }

    /// Those that have a name, or hold something.
    pub fn columns(&self) -> Vec<usize> {
        let mut is_used = Vec::new();
        for record in self.rows.iter().chain([&self.header]) {
            is_used.resize(is_used.len().max(record.extent()), false);
            (0..record.extent()).for_each(|at| is_used[at] |= record.kind(at) != Kind::Empty);
        }
        (0..is_used.len()).filter(|&at| is_used[at]).collect()
    }

    /// Whether it mostly holds numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        let count = |kinds: &[Kind]| self.rows.iter().filter(|row| kinds.contains(&row.kind(column))).count();
        count(&[Kind::Number]) > count(&[Kind::Word, Kind::Date])
    }

    /// The row of units, where it holds a column's only number, as it does a scope's time step.
    pub fn constant(&self, column: usize) -> Option<&Record> {
        let is_empty = || self.rows.iter().all(|row| row.kind(column) == Kind::Empty);
        self.units.as_ref().filter(|units| units.kind(column) == Kind::Number && is_empty())
    }
}

/// For each line, whether it is a row. One with values where they belong always is.
fn rows_among(lines: &[Record], header: &Record, columns: &Columns, is_told: bool) -> Vec<bool> {
    let is_sure = |it: &Record| {
        !columns.have_values()
            || (!columns.is_labelled(it) && columns.values().any(|at| it.kind(at).is_value()))
    };
    let (mut is_row, is_wide) = (Vec::with_capacity(lines.len()), columns.used().count() > 1);
    let has_no_stray = !columns.have_text() && (columns.are_telling() || is_told);
    for block in lines.chunk_by(|a, b| is_sure(a) == is_sure(b)) {
        let is_first = is_row.is_empty();
        let is_last = !is_first && is_row.len() + block.len() == lines.len();
        let is_footer = is_last && block[0].follows_gap;
        let is_new_heading = block.iter().any(|it| it.repeats(header));
        let is_note = |line: &Record| {
            let is_alone =
                is_wide && line.filled().count() == 1 && line.count(|kind| kind == Kind::Word) == 1;
            let is_subheading = (is_first || is_new_heading) && columns.are_described_by(line);
            line.repeats(header)
                || (is_first && units::is_subheading(line))
                || (is_subheading && (has_no_stray || units::are_in(line)))
                || match columns.is_labelled(line) {
                    true => {
                        (is_alone && (line.width() == 1 || is_last))
                            || is_footer
                            || is_new_heading
                            || (is_first && header.line == 0)
                    }
                    false => is_alone && is_footer,
                }
        };
        is_row.extend(block.iter().map(|line| is_sure(line) || line.extent() == 0 || !is_note(line)));
    }
    is_row
}

/// The lines up to where another table begins: after rows of values and a blank line, with other names.
fn first_table<'a>(lines: &'a [Record], header: &Record) -> &'a [Record] {
    let is_row = |it: &Record| it.count(Kind::is_value) > 1 && it.kind(0) != Kind::Word;
    let is_names = |it: &Record| it.count(Kind::is_value) == 0 && it.count(|kind| kind == Kind::Word) > 1;
    let mut end = 0;
    for block in lines.chunk_by(|a, b| is_row(a) == is_row(b)) {
        let is_between_rows = end > 0 && end + block.len() < lines.len() && !is_row(&block[0]);
        let names = block.iter().rposition(is_names).filter(|_| !block.iter().any(|it| it.repeats(header)));
        if is_between_rows
            && let Some(gap) = names.and_then(|at| block[..=at].iter().position(|it| it.follows_gap))
        {
            return &lines[..end + gap];
        }
        end += block.len();
    }
    lines
}

fn misfit(row: &Record, width: usize) -> Error {
    let (cells, columns) = (text::count(row.width(), "cell"), text::count(width, "column"));
    Error::invalid(format!("line {} has {cells}, but the table has {columns}", row.line))
}

fn too_long(row: &Record, width: usize) -> Error {
    misfit(row, width).with_help(
        "put quotes round a cell that holds the delimiter, as a decimal comma does; or give `#{decimal}`, `#{delimiter}` or `#{header}`",
    )
}
