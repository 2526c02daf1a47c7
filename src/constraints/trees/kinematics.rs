//! Between the bodies' poses and velocities, and the axes' coordinates and speeds.

use nalgebra::Matrix6;

use super::{JointTrees, Link};
use crate::constraints::{halves, six};
use crate::geometry::{Quat, Vec3, turned};
use crate::model::{Columns, Context, read_spin, set_row, write_spin};
use crate::numerics::Six;

#[derive(Clone)]
pub(crate) struct Configuration {
    /// By axis. That of a ball joint's axis is 0.
    pub values: Vec<f64>,
    /// By link: its turn about a point, in its parent's axes.
    turns: Vec<Quat>,
}

/// The velocity at a point, and ω, from a spatial velocity whose origin is `arm` away from that.
#[inline(always)]
pub(super) fn at_point(spatial: &Six, arm: Vec3) -> (Vec3, Vec3) {
    let (linear, angular) = halves(spatial);
    (linear + angular.cross(&arm), angular)
}

impl JointTrees {
    /// The configuration and the speeds of a state.
    pub fn read(&mut self, cx: &Context, motion: Columns) -> (Configuration, Vec<f64>) {
        let pose = |row: usize| (motion.pos(row), cx.spin_in(row, motion).0);
        for link in &mut self.links {
            link.origin = motion.pos(link.root);
            link.parent.into_iter().for_each(|row| self.poses[row] = pose(row));
            // In a planar world no axis gives a free body its z.
            if link.screws.len() == 2 && self.axes[link.screws.start].joint.is_none() {
                link.zero.0.z = motion.pos(link.row).z;
            }
        }
        let turn = |link: &Link| match link.turns.is_empty() {
            true => Quat::identity(),
            false => {
                link.parent.map_or(Quat::identity(), |row| pose(row).1).inverse()
                    * pose(link.row).1
                    * link.zero.1.inverse()
            }
        };
        let mut configuration =
            Configuration { values: vec![0.0; self.len()], turns: self.links.iter().map(turn).collect() };
        // The state holds the angles, unless an edit has moved the bodies away from them.
        for trusts_state in [true, false] {
            for link in &self.links {
                for axis in link.screws.clone() {
                    configuration.values[axis] =
                        match self.axes[axis].joint.map(|place| &cx.joints.items()[place]) {
                            Some(joint) if trusts_state && joint.kind.integrates_coordinate() => {
                                motion.variable(joint.coordinate_slot(cx))
                            }
                            Some(joint) => joint.coordinate(cx, motion).unwrap_or_default()[0],
                            None => motion.pos(link.row)[axis - link.screws.start],
                        };
                }
            }
            self.place(&configuration);
            let is_in_place = |link: &Link| {
                let ((pos, rot), (wanted, turn)) = (self.poses[link.row], pose(link.row));
                (pos - wanted).amax() <= 1e-10 * (wanted - link.origin).amax() + 1e-13 * wanted.amax()
                    && (rot.inverse() * turn).imag().amax() <= 1e-10
            };
            if self.links.iter().all(is_in_place) {
                break;
            }
        }
        (configuration, self.speeds_in(cx, motion))
    }

    /// By least squares, for each link on its own.
    fn speeds_in(&self, cx: &Context, motion: Columns) -> Vec<f64> {
        let mut speeds = vec![0.0; self.len()];
        for link in &self.links {
            let (pos, own) = (motion.pos(link.row), link.screws.start..link.turns.end);
            let of_body = |row: usize| {
                six(
                    motion.vel(row) + cx.spin_in(row, motion).1.cross(&(pos - motion.pos(row))),
                    cx.spin_in(row, motion).1,
                )
            };
            let relative = of_body(link.row) - link.parent.map_or(Six::zeros(), of_body);
            let twist = |axis: usize| {
                let (linear, angular) = at_point(&self.axes[axis].twist, pos - link.origin);
                six(linear, angular)
            };
            if own.len() == 1 || !link.turns.is_empty() {
                // These are at right angles to each other.
                for axis in own {
                    let (half, twist) = (if self.axes[axis].screw.turns { 3 } else { 0 }, twist(axis));
                    speeds[axis] = twist.fixed_rows::<3>(half).dot(&relative.fixed_rows::<3>(half));
                }
                continue;
            }
            let (mut gram, mut along) = (Matrix6::identity(), Six::zeros());
            let twists: smallvec::SmallVec<[Six; 6]> = own.clone().map(twist).collect();
            for (row, twist) in twists.iter().enumerate() {
                along[row] = twist.dot(&relative);
                (0..=row).for_each(|col| {
                    gram[(row, col)] = twist.dot(&twists[col]) * if col == row { 1.0 + 1e-15 } else { 1.0 }
                });
            }
            solve_by_cholesky(&mut gram, &mut along, own.len());
            speeds[own.clone()].copy_from_slice(&along.as_slice()[..own.len()]);
        }
        speeds
    }

    /// After this time at these speeds.
    pub fn moved(&self, from: &Configuration, speeds: &[f64], time: f64) -> Configuration {
        let mut to = from.clone();
        for (link, turn) in self.links.iter().zip(&mut to.turns) {
            link.screws.clone().for_each(|axis| to.values[axis] += time * speeds[axis]);
            if !link.turns.is_empty() {
                *turn = turned(
                    *turn,
                    link.turns
                        .clone()
                        .map(|axis| time * speeds[axis] * self.axes[axis].screw.direction)
                        .sum(),
                );
            }
        }
        to
    }

    /// Finds the poses of the links, and the twists of the axes.
    pub fn place(&mut self, configuration: &Configuration) {
        for (link, turn) in self.links.iter().zip(&configuration.turns) {
            let (mut pos, mut rot) = link.parent.map_or_else(Default::default, |row| self.poses[row]);
            for at in link.screws.start..link.turns.end {
                let (axis, is_screw) = (&mut self.axes[at], at < link.screws.end);
                let (direction, point) = (rot * axis.screw.direction, pos + rot * axis.screw.point);
                if !axis.screw.turns {
                    (axis.twist, pos) =
                        (six(direction, Vec3::zeros()), pos + configuration.values[at] * direction);
                    continue;
                }
                axis.twist = six(direction.cross(&(link.origin - point)), direction);
                if is_screw || at + 1 == link.turns.end {
                    rot *= if is_screw { axis.screw.rotation(configuration.values[at]) } else { *turn };
                    pos = point - rot * axis.screw.point;
                }
            }
            self.poses[link.row] = (pos + rot * link.zero.0, Quat::new_normalize(*(rot * link.zero.1)));
        }
    }

    /// That of a link or of its parent, as last placed; the world's for none.
    pub fn rotation(&self, row: Option<usize>) -> Quat {
        row.map_or(Quat::identity(), |row| self.poses[row].1)
    }

    /// The spatial velocity after each axis.
    pub(super) fn velocities(&self, speeds: &[f64]) -> Vec<Six> {
        let mut velocities = Vec::<Six>::with_capacity(self.len());
        for (axis, &speed) in self.axes.iter().zip(speeds) {
            velocities
                .push(axis.parent.map_or(Six::zeros(), |parent| velocities[parent]) + speed * axis.twist);
        }
        velocities
    }

    /// The velocity and ω of each of so many bodies, where it is a link.
    pub fn body_velocities(&self, speeds: &[f64], len: usize) -> Vec<Six> {
        let (spatial, mut all) = (self.velocities(speeds), vec![Six::zeros(); len]);
        for (link, axis) in self.links.iter().filter_map(|link| Some((link, link.last_axis?))) {
            let (vel, omega) = at_point(&spatial[axis], self.poses[link.row].0 - link.origin);
            all[link.row] = six(vel, omega);
        }
        all
    }

    /// Writes the links as last placed, which was at this configuration, to a compact state.
    pub fn write(&self, cx: &Context, configuration: &Configuration, speeds: &[f64], y: &mut [f64]) {
        let (len, velocities) = (cx.body_count(), self.body_velocities(speeds, cx.body_count()));
        for &Link { row, .. } in &self.links {
            let ((pos, rot), (vel, omega)) = (self.poses[row], halves(&velocities[row]));
            set_row(y, len, row, pos, vel);
            if let Some(at) = cx.spin_index(row, len) {
                // q and −q are one rotation, but a chord between them is none.
                let rot =
                    if read_spin(&y[at..]).0.dot(&rot) < 0.0 { Quat::new_unchecked(-*rot) } else { rot };
                write_spin(&mut y[at..], (rot, omega));
            }
        }
        for (axis, &value) in self.axes.iter().zip(&configuration.values) {
            if let Some(joint) =
                axis.joint.map(|place| &cx.joints.items()[place]).filter(|it| it.kind.integrates_coordinate())
            {
                y[6 * len + joint.coordinate_slot(cx)] = value;
            }
        }
    }
}

/// For the first `len` rows of a symmetric matrix, of which the lower half is given.
fn solve_by_cholesky(matrix: &mut Matrix6<f64>, x: &mut Six, len: usize) {
    for row in 0..len {
        for col in 0..=row {
            let rest =
                (0..col).fold(matrix[(row, col)], |rest, at| rest - matrix[(row, at)] * matrix[(col, at)]);
            matrix[(row, col)] = if col == row { rest.max(1e-15).sqrt() } else { rest / matrix[(col, col)] };
        }
        x[row] = (0..row).fold(x[row], |rest, at| rest - matrix[(row, at)] * x[at]) / matrix[(row, row)];
    }
    for row in (0..len).rev() {
        x[row] =
            (row + 1..len).fold(x[row], |rest, at| rest - matrix[(at, row)] * x[at]) / matrix[(row, row)];
    }
}
