//! The simplex method takes a number for 0 where it is tiny. So a linear programme whose numbers differ much in
//! size is solved again in other units, and the better answer counts.

use super::{Programme, Row, Unbounded, linear};
use crate::error::{ErrorKind, Result};
use crate::numerics::linear::{Column, equilibrator};
use crate::numerics::{Answer, Monitor};

const WIDE: f64 = 1e4;

pub(super) fn solve(programme: &Programme, context: &dyn Monitor) -> Result<Answer> {
    let is_wide = |numbers: &[f64]| matches!(extent(numbers), [least, most] if most > WIDE * least);
    let is_doubtful = is_wide(&programme.costs)
        || programme.rows.iter().any(|row| is_wide(row.a.as_slice()))
        || is_wide(&[typical_limit(programme), 1.0]);
    let first = match linear::solve(programme, context) {
        Err(error) if error.is_fatal() => return Err(error),
        found if !is_doubtful => return programme.answer(found?),
        found => found,
    };
    let units = units(programme);
    let rescaled = programme.in_units(&units, levelled_by_middle);
    // Either set of units may hide a miss.
    let judge = |(x, iterations): (Column, usize)| {
        rescaled.answer((x.clone(), iterations)).and(programme.answer((x.component_mul(&units), iterations)))
    };
    let first = first.and_then(|(x, iterations)| judge((x.component_div(&units), iterations)));
    match (first, linear::solve(&rescaled, context).and_then(judge)) {
        (_, Err(error)) if error.is_fatal() || error.attachment::<Unbounded>().is_some() => Err(error),
        (Ok(first), Ok(second)) if first.value <= second.value => Ok(first),
        (Ok(first), Err(_)) => Ok(first),
        (Err(first), Err(second)) if second.kind() == ErrorKind::Diverged => Err(first),
        (_, second) => second,
    }
}

fn levelled_by_middle(row: &Row) -> Row {
    let level = equilibrator([middle(row.a.as_slice())]);
    Row { a: &row.a * level, b: row.b * level, ..*row }
}

/// The least and the greatest size that is not 0; both 1 if there is none.
fn extent(numbers: &[f64]) -> [f64; 2] {
    let sizes = || numbers.iter().map(|number| number.abs()).filter(|size| *size > 0.0);
    [f64::min, f64::max].map(|pick| sizes().reduce(pick).unwrap_or(1.0))
}

fn middle(numbers: &[f64]) -> f64 {
    extent(numbers).map(f64::sqrt).iter().product()
}

fn typical_limit(programme: &Programme) -> f64 {
    middle(&programme.rows.iter().map(|row| row.b).collect::<Vec<_>>())
}

/// For each number, a power of two that brings its column to the size of b, but is not wider than its bounds.
fn units(programme: &Programme) -> Column {
    let level = equilibrator([typical_limit(programme)]);
    let unit = |(index, [low, high]): (usize, &[f64; 2])| {
        let width = high - low;
        let widest = if width.is_normal() { equilibrator([width]).recip() } else { f64::INFINITY };
        (equilibrator(programme.rows.iter().map(|row| row.a[index])) / level).min(widest)
    };
    let mut units = Column::from(programme.bounds.iter().enumerate().map(unit).collect::<Vec<_>>());
    programme.integers.iter().for_each(|&index| units[index] = 1.0);
    units
}
