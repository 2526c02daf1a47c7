//! Finds the columns that hold values. By them, a line is a row, a header or a note.

use super::records::{Kind, Record, usual_width};

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Empty,
    Values,
    Text,
}

pub(super) struct Columns {
    columns: Vec<Column>,
    /// The line at which the longest stretch of rows begins.
    pub body: usize,
    /// Spaces part the cells, so no cell can be empty.
    pub is_spaced: bool,
}

impl Columns {
    /// Notes hold values too, but few in a row, and after a label. So the stretch of lines with the most values is the table.
    pub fn of(records: &[Record], delimiter: u8) -> Self {
        let lines: Vec<&Record> = records.iter().filter(|it| !it.is_comment).collect();
        let values = |it: &Record| it.count(Kind::is_value);
        let weight = |it: &&Record| values(it) * if it.kind(0) == Kind::Word { 1 } else { 10 };
        let stretches = lines.split(|it| values(it) == 0).filter(|stretch| !stretch.is_empty());
        let longest =
            stretches.max_by_key(|stretch| stretch.iter().map(weight).sum::<usize>()).unwrap_or_default();
        let labelled = longest.iter().take_while(|it| it.kind(0) == Kind::Word).count();
        let is_led_by_values = 2 * longest.iter().filter(|it| it.kind(0).is_value()).count() >= longest.len();
        let longest = &longest[if is_led_by_values { labelled } else { 0 }..];
        let mut found = Self {
            columns: majority(longest),
            body: longest.first().map_or(0, |it| it.line),
            is_spaced: delimiter == b' ',
        };
        // Where words follow in those columns, the values were strays in a table of text.
        let later =
            lines.iter().filter(|it| it.line >= found.body && it.filled().count() >= found.used().count());
        let margin: i64 =
            later.map(|it| if found.values().any(|at| it.kind(at).is_value()) { 1 } else { -1 }).sum();
        if margin < 0 || !found.have_values() {
            found.columns = vec![Column::Text; usual_width(records).0];
        }
        found
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Those that hold something.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|&at| self.columns[at] != Column::Empty)
    }

    /// Those that hold values.
    pub fn values(&self) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|&at| self.columns[at] == Column::Values)
    }

    pub fn have_values(&self) -> bool {
        self.columns.contains(&Column::Values)
    }

    pub fn have_text(&self) -> bool {
        self.columns.contains(&Column::Text)
    }

    /// With two columns of values or more, one stray word can't make a row look like a header.
    pub fn are_telling(&self) -> bool {
        self.values().count() > 1
    }

    /// Whether it is a row beyond doubt: it has values where they belong, and no word there.
    pub fn are_filled_by(&self, record: &Record) -> bool {
        !record.is_comment
            && self.values().any(|at| record.kind(at).is_value())
            && self.values().all(|at| record.kind(at) != Kind::Word)
    }

    /// Whether it has words, and no value, where values belong.
    pub fn are_described_by(&self, record: &Record) -> bool {
        self.values().any(|at| record.kind(at) == Kind::Word)
            && self.values().all(|at| !record.kind(at).is_value())
    }

    /// Whether it begins with a word where rows begin with a value.
    pub fn is_labelled(&self, record: &Record) -> bool {
        self.columns.first() == Some(&Column::Values) && record.kind(0) == Kind::Word
    }

    /// Whether it can be the header. A first column may go without a name, as an index does.
    pub fn are_named_by(&self, record: &Record) -> bool {
        let is_name = |at: usize| record.kind(at) == Kind::Word;
        self.values().all(|at| is_name(at) || (at == 0 && record.kind(0) == Kind::Empty))
            && (0..self.width()).all(|at| !record.kind(at).is_value() || self.columns[at] == Column::Empty)
            && (usize::from(self.used().count() > 1)..self.width()).any(is_name)
            && (!self.is_spaced || record.width() == self.width())
    }
}

/// What most cells of each column hold.
fn majority(rows: &[&Record]) -> Vec<Column> {
    let mut counts = vec![[0; 2]; rows.iter().map(|it| it.extent()).max().unwrap_or(0)];
    for row in rows {
        for (at, [values, words]) in counts.iter_mut().enumerate().take(row.width()) {
            *values += usize::from(row.kind(at).is_value());
            *words += usize::from(row.kind(at) == Kind::Word);
        }
    }
    let column = |[values, words]: [usize; 2]| match values + words {
        0 => Column::Empty,
        _ if values > words => Column::Values,
        _ => Column::Text,
    };
    counts.into_iter().map(column).collect()
}
