//! Finds the bodies that a function depends on, where no formula tells.
//!
//! This is group testing: all the bodies of a group are moved a little, and the group is halved if the
//! function's value changes. So k bodies among n take about 2 k log n calls.

use super::direct::Direct;
use crate::error::Result;
use crate::geometry::{Vec3, turned};
use crate::model::{Columns, Stage, read_spin, write_spin};
use crate::numerics::scatter;

/// A body's row, and the calls that depend on it.
pub(crate) type Dependence = (usize, Vec<usize>);

impl Direct<'_> {
    /// The size of a body's position, for directions 0 to 2; and a radian, for the turns that follow.
    pub fn scale(&self, row: usize, direction: usize) -> f64 {
        if direction < 3 { self.stage.motion.pos(row).amax().max(1.0) } else { 1.0 }
    }

    /// In the state `y`, moves a body along an axis, or from direction 3 on turns it about one.
    fn displace(&self, y: &mut [f64], row: usize, direction: usize, offset: f64) {
        let stride = self.stage.motion.stride;
        match (direction.checked_sub(3), self.stage.cx.spin_index(row, stride)) {
            (None, _) => y[direction * stride + row] += offset,
            (Some(axis), Some(at)) => {
                let (rot, omega) = read_spin(&y[at..]);
                write_spin(&mut y[at..], (turned(rot, Vec3::ith(axis, offset)), omega));
            }
            (Some(_), None) => {}
        }
    }

    /// Evaluates on a copy of the stage, whose state `change` has changed. The sums stay as they are.
    fn altered<T>(&self, change: impl FnOnce(&mut [f64]), evaluate: impl FnOnce(&Stage) -> T) -> T {
        let Stage { cx, time, motion, .. } = self.stage;
        let mut y = motion.y.to_vec();
        change(&mut y);
        evaluate(&Stage::new(cx, *time, Columns { y: &y, ..*motion }).with_sums_of(self.stage))
    }

    /// Evaluates with one body moved or turned.
    pub fn displaced<T>(
        &self,
        row: usize,
        direction: usize,
        offset: f64,
        evaluate: impl FnOnce(&Stage) -> T,
    ) -> T {
        self.altered(|y| self.displace(y, row, direction, offset), evaluate)
    }

    fn perturb(&self, y: &mut [f64], rows: &[usize]) {
        const SHARE: f64 = 1e-4;
        let motion = self.stage.motion;
        for &row in rows {
            let share = |part: usize| SHARE * (2.0 + scatter(9 * row + part));
            for direction in 0..6 {
                self.displace(y, row, direction, share(direction) * self.scale(row, direction));
            }
            for axis in (0..3).filter(|_| self.role.may_read_velocity()) {
                y[(3 + axis) * motion.stride + row] += share(6 + axis) * motion.vel(row).amax().max(1.0);
            }
        }
    }

    /// Those of `rows` on which some of so many calls depend, in order. `value` makes a call, by its index.
    pub fn dependences<V: PartialEq>(
        &self,
        rows: &[usize],
        calls: usize,
        value: impl Fn(&Stage, usize) -> Result<V>,
    ) -> Result<Vec<Dependence>> {
        let mut found = Vec::new();
        if rows.is_empty() || !self.function.sees_world() {
            return Ok(found);
        }
        let values = (0..calls).map(|call| value(self.stage, call)).collect::<Result<Vec<V>>>()?;
        let mut groups = vec![(rows, (0..calls).collect::<Vec<_>>())];
        while let Some((rows, calls)) = groups.pop() {
            let mut changed = Vec::new();
            let test = |stage: &Stage| {
                calls.iter().try_for_each(|&call| {
                    // A call that only fails now has changed too.
                    let now =
                        value(stage, call).map(Some).or_else(|error| error.unless_fatal().map(|_| None))?;
                    changed.extend((now.as_ref() != Some(&values[call])).then_some(call));
                    Result::Ok(())
                })
            };
            self.altered(|y| self.perturb(y, rows), test)?;
            match rows {
                _ if changed.is_empty() => {}
                [row] => found.push((*row, changed)),
                _ => {
                    let (first, second) = rows.split_at(rows.len() / 2);
                    groups.extend([(second, changed.clone()), (first, changed)]);
                }
            }
        }
        Ok(found)
    }
}
