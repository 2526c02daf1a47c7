//! A function of poses and time, with the derivatives that a constraint or a path needs.

use nalgebra::{DVector, Quaternion};

use super::direct::Direct;
use crate::error::{Error, Result};
use crate::geometry::turned;
use crate::numerics::{Six, slope_at_zero};
use crate::text;
use crate::world::motion::Columns;
use crate::world::rigid::{read_spin, write_spin};
use crate::world::variable::Drift;
use crate::world::{Quat, Role, Stage, Vec3};

/// Its values, then their rates, then their second derivatives if nothing accelerates; then for
/// each body and each value, the slopes by a move and by a turn in world axes.
pub(in crate::world) struct Jet {
    pub len: usize,
    pub rows: Vec<usize>,
    pub numbers: Vec<f64>,
}

impl Jet {
    /// The values, or their first or second derivatives.
    pub fn order(&self, order: usize) -> &[f64] {
        &self.numbers[order * self.len..][..self.len]
    }

    pub fn slopes(&self, value: usize) -> impl Iterator<Item = (usize, Six)> {
        let start = move |place: usize| 3 * self.len + 6 * (place * self.len + value);
        self.rows
            .iter()
            .enumerate()
            .map(move |(place, &row)| (row, Six::from_column_slice(&self.numbers[start(place)..][..6])))
    }

    /// Of a quaternion: the rotation, ω = 2 q′ q*, and ω′ = 2 q″ q*.
    pub fn turning(&self) -> (Quat, Vec3, Vec3) {
        let [q, rate, curve] =
            [0, 1, 2].map(|order| self.order(order)).map(|it| Quaternion::new(it[0], it[1], it[2], it[3]));
        (Quat::new_normalize(q), 2.0 * (rate * q.conjugate()).imag(), 2.0 * (curve * q.conjugate()).imag())
    }
}

impl Direct<'_> {
    /// By finite differences, with slopes for the bodies in `rows`.
    pub fn jet(&self, rows: Vec<usize>) -> Result<Jet> {
        let Stage { world, time, motion, .. } = self.stage;
        let centre = DVector::from(self.function.call_for_numbers(self.stage)?);
        let call = |stage: &Stage| match DVector::from(self.function.call_for_numbers(stage)?) {
            found if found.len() != centre.len() => Err(changed_length(centre.len(), found.len())),
            // q and −q are one rotation.
            found if self.role == Role::Turn && found.dot(&centre) < 0.0 => Ok(-found),
            found => Ok(found),
        };
        let (drift, scale) = (Drift::from(self.stage)?, time.abs().max(1.0));
        let rate_after = |start: f64| {
            slope_at_zero(|delay| drift.after(start + delay, call), drift.after(start, call)?, scale)
        };
        let rate = rate_after(0.0)?;
        let curve = slope_at_zero(rate_after, rate.clone(), scale)?;
        let mut numbers = [centre.as_slice(), rate.as_slice(), curve.as_slice()].concat();
        for &row in &rows {
            let slope = |direction: usize| {
                let moved = |offset: f64| {
                    let mut y = motion.y.to_vec();
                    match (direction.checked_sub(3), world.spin_index(row, motion.stride)) {
                        (None, _) => y[direction * motion.stride + row] += offset,
                        (Some(axis), Some(at)) => {
                            let (rot, omega) = read_spin(&y[at..]);
                            write_spin(&mut y[at..], (turned(rot, Vec3::ith(axis, offset)), omega));
                        }
                        (Some(_), None) => return Ok(centre.clone()),
                    }
                    call(&Stage::new(world, *time, Columns { y: &y, ..*motion }))
                };
                slope_at_zero(
                    moved,
                    centre.clone(),
                    if direction < 3 { motion.pos(row).amax().max(1.0) } else { 1.0 },
                )
            };
            let columns = (0..6).map(slope).collect::<Result<Vec<_>>>()?;
            numbers
                .extend((0..centre.len()).flat_map(|value| columns.iter().map(move |column| column[value])));
        }
        Ok(Jet { len: centre.len(), rows, numbers })
    }
}

pub(in crate::world) fn changed_length(before: usize, now: usize) -> Error {
    Error::invalid(format!("this closure gave {}, and now gives {now}", text::count(before, "number")))
        .with_help("give as many each time")
}
