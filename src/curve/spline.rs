//! The cubic spline, whose second derivative is continuous.

use super::points::{Chord, Ends, Points};
use super::series::Term;
use super::tangents::{around, from_end, middle_slope};
use super::{Curve, CurveValue, Point};
use crate::error::{Error, Result};

/// The factors of the slopes at a key and its two neighbours, and their sum.
type Row = ([f64; 3], Point);

/// Equal second derivatives on both sides of a key.
fn smooth_row([before, after]: [Chord; 2]) -> Row {
    let width = before.width + after.width;
    ([after.width / width, 2.0, before.width / width], 3.0 * middle_slope(before, after))
}

fn end_row<V: CurveValue>(chords: &[Chord], key: usize, ends: Ends<V>) -> Result<Row> {
    let [end, next] = from_end(chords, key);
    let (own, inner, sum) = match (ends, chords.len()) {
        (Ends::Given(first, last), _) => (1.0, 0.0, [first, last][key.min(1)].to_point()),
        (Ends::Natural, _) | (Ends::NotAKnot, 1) => (2.0, 1.0, 3.0 * end.slope),
        // A parabola.
        (Ends::NotAKnot, 2) => (1.0, 1.0, 2.0 * end.slope),
        // Equal third derivatives, with the third key's slope taken out by the next row.
        (Ends::NotAKnot, _) => {
            let share = end.width / (end.width + next.width);
            (1.0 - share, 1.0, (2.0 + share) * (1.0 - share) * end.slope + share * share * next.slope)
        }
        _ => {
            return Err(Error::invalid("a `cubic_spline` does not have these `ends`")
                .with_help("write \"natural\", \"not_a_knot\", or two tangents, [t0, t1]"));
        }
    };
    Ok((if key == 0 { [0.0, own, inner] } else { [inner, own, 0.0] }, sum))
}

/// Thomas's algorithm, which ignores the two corners.
fn solve_tridiagonal<T: Term>(rows: &[Row], mut x: Vec<T>) -> Vec<T> {
    let mut uppers: Vec<f64> = Vec::with_capacity(rows.len());
    for (at, &([lower, own, upper], _)) in rows.iter().enumerate() {
        let pivot = own - uppers.last().map_or(0.0, |above| lower * above);
        x[at] = if at == 0 { x[at] } else { x[at] + x[at - 1] * -lower } * (1.0 / pivot);
        uppers.push(upper / pivot);
    }
    (1..rows.len()).rev().for_each(|at| x[at - 1] = x[at - 1] + x[at] * -uppers[at - 1]);
    x
}

fn sums(rows: &[Row]) -> Vec<Point> {
    rows.iter().map(|row| row.1).collect()
}

/// The other slopes are linear in the first, which its own row then gives. It comes again at the end.
fn solve_cyclic(rows: &[Row]) -> Vec<Point> {
    let (([lower, own, upper], sum), rest) = (rows[0], &rows[1..]);
    let (last, mut coupling) = (rest.len() - 1, vec![0.0; rest.len()]);
    coupling[0] += rest[0].0[0];
    coupling[last] += rest[last].0[2];
    let (free, pull) = (solve_tridiagonal(rest, sums(rest)), solve_tridiagonal(rest, coupling));
    let first = (sum - upper * free[0] - lower * free[last]) / (own - upper * pull[0] - lower * pull[last]);
    let others = free.into_iter().zip(pull).map(|(free, pull)| free - pull * first);
    [first].into_iter().chain(others).chain([first]).collect()
}

impl<V: CurveValue<Rate = V>> Points<V> {
    /// Cubics with two continuous derivatives. Its ends are [`Ends::Natural`] unless chosen.
    pub fn cubic_spline(self) -> Result<Curve<V>> {
        let (list, ends) = self.with_ends(Ends::Natural)?;
        let keys = list.keys()?;
        let chords = keys.chords();
        let row = |key| {
            around(&chords, key, list.is_closed)
                .map_or_else(|| end_row(&chords, key, ends), |both| Ok(smooth_row(both)))
        };
        let rows = (0..=chords.len()).map(row).collect::<Result<Vec<Row>>>()?;
        let tangents = if list.is_closed {
            solve_cyclic(&rows[..chords.len()])
        } else {
            solve_tridiagonal(&rows, sums(&rows))
        };
        Ok(Curve::of(list.curve(keys.cubic(&tangents)?)))
    }
}
