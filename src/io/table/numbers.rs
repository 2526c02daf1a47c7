//! Numbers with a decimal point or a decimal comma, and with thousands set apart.

use super::Cell;
use super::records::Record;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

/// Besides a point or a comma. U+FFFD is what remains of Windows-1252's no-break space or apostrophe.
const THOUSANDS: &str = " \u{a0}\u{202f}'’\u{fffd}";
const ASK: &str = "say which it is, with `#{decimal: \".\"}` or `#{decimal: \",\"}`";

impl Decimal {
    fn read(self, text: &str) -> Option<Cell> {
        let (decimal, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.replace(['−', '–'], "-");
        let unsigned = text.trim_start_matches(['-', '+']);
        let (whole, rest) = unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
        let groups: Vec<&str> = whole.split(|c| c == other || THOUSANDS.contains(c)).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3)
            && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
            && !rest.contains(['e', 'E']);
        if (groups.len() > 1 && !is_grouped) || rest.contains(other) {
            return None;
        }
        let plain =
            [&text[..text.len() - unsigned.len()], &groups.concat(), &rest.replace(decimal, ".")].concat();
        plain.parse().map(Cell::Int).ok().or_else(|| plain.parse().map(Cell::Float).ok())
    }
}

/// With a point, and with a comma.
fn readings(text: &str) -> [Option<Cell>; 2] {
    let may_be_number = text.len() < 400 && (text.len() < 10 || text.contains(|c: char| c.is_ascii_digit()));
    [Decimal::Point, Decimal::Comma].map(|decimal| may_be_number.then(|| decimal.read(text)).flatten())
}

pub(super) fn is_number(text: &str) -> bool {
    (text.len() < 400 && text.parse::<f64>().is_ok()) || readings(text).iter().any(Option::is_some)
}

/// How a file's numbers are written.
pub(super) struct Style {
    told: Option<Decimal>,
    /// Whether `1.234` has a decimal point; and how `1,234` is to be read, if that is clear.
    point_is_decimal: bool,
    with_comma: Option<Decimal>,
    pub doubt: Option<Error>,
}

impl Style {
    pub fn of(records: &[Record], delimiter: u8, told: Option<Decimal>) -> Result<Self> {
        let (mut has_points, mut has_commas, mut unclear) = (false, false, None);
        for record in records.iter().filter(|_| told.is_none()) {
            crate::platform::budget::spend(record.width())?;
            for cell in record.filled().filter(|cell| cell.contains(['.', ','])) {
                match readings(cell) {
                    [Some(_), None] => has_points = true,
                    [None, Some(_)] => has_commas = true,
                    [Some(_), Some(_)] if cell.contains('.') => {
                        _ = unclear.get_or_insert((record.line, cell))
                    }
                    _ => {}
                }
            }
        }
        // Semicolons are what spreadsheets use where the comma is taken.
        let with_comma = match (has_points, has_commas, delimiter == b';') {
            (false, true, _) | (false, false, true) => Some(Decimal::Comma),
            (true, false, false) => Some(Decimal::Point),
            _ => None,
        };
        let doubt = unclear.filter(|_| delimiter == b';' && !has_points).map(|(line, cell)| {
            Error::invalid(format!("line {line}: the point in `{cell}` is taken as a decimal point"))
                .with_help(ASK)
        });
        let point_is_decimal = !has_commas || (has_points && delimiter == b',');
        Ok(Self { told, point_is_decimal, with_comma, doubt })
    }

    pub fn read(&self, text: &str) -> Result<Option<Cell>> {
        if let Some(decimal) = self.told {
            return Ok(decimal.read(text));
        }
        let [Some(by_point), Some(by_comma)] = readings(text) else {
            return Ok(readings(text).into_iter().flatten().next());
        };
        match (text.contains(','), self.with_comma) {
            (false, _) if self.point_is_decimal || !text.contains('.') => Ok(Some(by_point)),
            (true, Some(Decimal::Point)) => Ok(Some(by_point)),
            (true, Some(Decimal::Comma)) => Ok(Some(by_comma)),
            _ => Err(Error::invalid(format!("`{text}` may have a decimal mark, or one for thousands"))
                .with_help(ASK)),
        }
    }
}
