//! A function of poses and time, with the derivatives that a constraint or a path needs.

use std::f64::consts::PI;

use nalgebra::DVector;

use super::direct::Direct;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3, quaternion};
use crate::model::{Drift, Role, Stage};
use crate::numerics::{Six, slope_at_zero};
use crate::text;

/// Its values, then their rates, then their second derivatives if nothing accelerates; then for
/// each body and each value, the derivatives by a move and by a turn in world axes.
pub(crate) struct Jet {
    pub len: usize,
    pub rows: Vec<usize>,
    pub numbers: Vec<f64>,
}

impl Jet {
    /// The values, or their first or second derivatives.
    pub fn order(&self, order: usize) -> &[f64] {
        &self.numbers[order * self.len..][..self.len]
    }

    pub fn gradient(&self, value: usize) -> impl Iterator<Item = (usize, Six)> {
        let start = move |place: usize| 3 * self.len + 6 * (place * self.len + value);
        let slopes = move |place: usize| Six::from_column_slice(&self.numbers[start(place)..][..6]);
        self.rows.iter().enumerate().map(move |(place, &row)| (row, slopes(place)))
    }

    /// Of a quaternion: the rotation, ω = 2 q′ q*, and ω′ = 2 q″ q*.
    pub fn turning(&self) -> (Quat, Vec3, Vec3) {
        let [q, rate, curve] = [0, 1, 2].map(|order| self.order(order)).map(quaternion);
        (Quat::new_normalize(q), 2.0 * (rate * q.conjugate()).imag(), 2.0 * (curve * q.conjugate()).imag())
    }
}

impl Direct<'_> {
    /// The rows of the `targets`, and of the other bodies that it depends on.
    pub fn rows_read(&self, targets: &[usize]) -> Result<Vec<usize>> {
        let others: Vec<usize> =
            (0..self.stage.motion.len).filter(|row| targets.binary_search(row).is_err()).collect();
        let found = self.dependences(&others, 1, |stage, _| self.function.call_for_numbers(stage))?;
        Ok(targets.iter().copied().chain(found.into_iter().map(|(row, _)| row)).collect())
    }

    /// By finite differences, with derivatives for the bodies in `rows`.
    pub fn jet(&self, rows: Vec<usize>) -> Result<Jet> {
        let Stage { cx, time, motion, .. } = self.stage;
        let centre = DVector::from(self.function.call_for_numbers(self.stage)?);
        let call = |stage: &Stage| match DVector::from(self.function.call_for_numbers(stage)?) {
            found if found.len() != centre.len() => Err(changed_length(centre.len(), found.len())),
            // q and −q are one rotation.
            found if self.role == Role::Turn && found.dot(&centre) < 0.0 => Ok(-found),
            found => Ok(found),
        };
        let moved = |row: usize, direction: usize, offset: f64| match cx.spin_index(row, motion.stride) {
            None if direction >= 3 => Ok(centre.clone()),
            _ => self.displaced(row, direction, offset, call),
        };
        let scale = |row: usize, direction: usize| self.scale(row, direction);

        // A constraint is near 0, so its rounding is that of its terms, which its gradient gives the size of.
        let angles = (0..cx.coordinates).map(|at| motion.variable(cx.first_coordinate() + at).abs());
        let (turns, mut size) = (angles.fold(PI, f64::max), centre.amax());
        for (row, direction) in rows.iter().flat_map(|&row| (0..6).map(move |direction| (row, direction))) {
            let change =
                moved(row, direction, 1e-6 * scale(row, direction)).map(|near| (near - &centre).amax());
            let term = change.ok().filter(|change| change.is_finite()).unwrap_or(0.0) * 1e6;
            size = size.max(if direction < 3 { term } else { turns * term });
        }

        let drift = Drift::from(self.stage)?;
        let pace =
            |&row: &usize| (motion.vel(row).amax() / scale(row, 0)).max(cx.spin_in(row, *motion).1.amax());
        let span = 0.1 / rows.iter().map(pace).fold(1.0, f64::max);
        // So near the end of its domain the differences are noise, and steps would creep up to it for ever.
        if self.role == Role::Constraint
            && !drift.after(1e-5 * span, call)?.iter().all(|value| value.is_finite())
        {
            return Err(Error::diverged("this constraint has no finite value just ahead")
                .at(self.function.location()));
        }
        let [rate, curve] = rate_and_curve(|delay| drift.after(delay, call), &centre, size, (*time, span))?;
        let mut numbers = [centre.as_slice(), rate.as_slice(), curve.as_slice()].concat();
        for &row in &rows {
            // The size goes along as one more value, so that the differences allow for its rounding.
            let slope = |direction: usize| {
                let along = |offset| moved(row, direction, offset).map(|values| values.push(size));
                slope_at_zero(along, centre.push(size), scale(row, direction))
            };
            let columns = (0..6).map(slope).collect::<Result<Vec<_>>>()?;
            numbers
                .extend((0..centre.len()).flat_map(|value| columns.iter().map(move |column| column[value])));
        }
        Ok(Jet { len: centre.len(), rows, numbers })
    }
}

/// f′(0) and f″(0), by central differences with two Richardson steps. The step shrinks from `span`
/// until the rounding of terms of this `size`, and of the `time`, outweighs the least error so far.
fn rate_and_curve(
    f: impl Fn(f64) -> Result<DVector<f64>>,
    centre: &DVector<f64>,
    size: f64,
    (time, span): (f64, f64),
) -> Result<[DVector<f64>; 2]> {
    const MAX_LEVELS: i32 = 36;
    // The square of the steps' ratio. With a ratio of 2, a fast wave may look slow at every step.
    const SQUARE: f64 = 5.0;
    let (mut levels, mut failure): (Vec<[DVector<f64>; 2]>, _) = (Vec::new(), None);
    let mut best = (f64::INFINITY, [0; 2].map(|_| centre.map(|_| f64::NAN)));
    for h in (0..MAX_LEVELS).map(|level| span / SQUARE.sqrt().powi(level)) {
        let (left, right) = match f(-h).and_then(|left| Ok((left, f(h)?))) {
            Ok(both) => both,
            // The step may have left the function's domain.
            Err(error) => {
                (levels, failure) = (Vec::new(), Some(error));
                continue;
            }
        };
        let rate = (&right - &left) / (2.0 * h);
        let terms = size.max(left.amax()).max(right.amax()) + (time * rate.amax()).abs();
        let rounding = 8.0 * f64::EPSILON * terms / (h * h);
        levels.push([rate, (right + left - 2.0 * centre) / (h * h)]);
        if let [.., wide, middle, narrow] = &levels[..] {
            let [(rate, rate_error), (curve, curve_error)] = [0, 1].map(|order| {
                let [coarse, fine] = [(wide, middle), (middle, narrow)]
                    .map(|(a, b)| &b[order] + (&b[order] - &a[order]) / (SQUARE - 1.0));
                let change = (&fine - coarse) / (SQUARE * SQUARE - 1.0);
                (fine + &change, change.norm())
            });
            let error = curve_error + rate_error / h;
            // Differences that have yet to agree tell little of their error.
            let agree = error <= 1e-5 * (curve.norm() + rate.norm() / h) + rounding;
            let error = if agree { error } else { 1e4 * error };
            if error + rounding < best.0 {
                best = (error + rounding, [rate, curve]);
            }
        }
        if best.0.is_finite() && SQUARE * rounding >= best.0 {
            break;
        }
    }
    failure.filter(|_| best.0.is_infinite()).map_or(Ok(best.1), Err)
}

pub(crate) fn changed_length(before: usize, now: usize) -> Error {
    Error::invalid(format!("this closure gave {}, and now gives {now}", text::count(before, "number")))
        .with_help("give as many each time")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derivatives(f: impl Fn(f64) -> f64, time: f64, size: f64) -> [f64; 2] {
        let later = |delay| Ok(DVector::from_element(1, f(time + delay)));
        rate_and_curve(later, &DVector::from_element(1, f(time)), size, (time, 0.1)).unwrap().map(|it| it[0])
    }

    #[test]
    fn finds_both_derivatives_at_any_frequency() {
        for (k, t) in [(1.0, 0.0), (1.0, 0.7), (1.0, 100.0), (1e3, 0.7), (1e5, 1e-5)] {
            let [rate, curve] = derivatives(|t| (k * t).sin(), t, 0.0);
            assert!(
                (rate / k - (k * t).cos()).abs() < 1e-10 && (curve / (k * k) + (k * t).sin()).abs() < 1e-8,
                "{k} {t}"
            );
        }
    }

    #[test]
    fn rounding_is_not_taken_for_a_slope_and_a_kink_nearby_does_no_harm() {
        for t in (1..100).map(|n| 0.037 * f64::from(n)) {
            let found = derivatives(|t| t.sin().powi(2) + t.cos().powi(2) - 1.0, t, 1.0);
            assert!(found.iter().all(|it| it.abs() < 1e-10), "{found:?}");
        }
        let [rate, curve] = derivatives(f64::abs, 1e-3, 0.0);
        assert!((rate - 1.0).abs() < 1e-10 && curve.abs() < 1e-8);
    }
}
