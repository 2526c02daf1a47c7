//! Between the bodies' poses and velocities, and the axes' coordinates and speeds.

use nalgebra::Matrix6;

use super::{JointTrees, Link};
use crate::constraints::{halves, six};
use crate::geometry::{Quat, Vec3, quaternion, turned};
use crate::model::{Columns, Context, set_row, write_spin};
use crate::numerics::{Packed, Six};
use crate::platform::simd::widest;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Configuration {
    /// By axis. That of a ball joint's axis is 0.
    pub values: Vec<f64>,
    /// By link: its turn about a point, in its parent's axes.
    turns: Vec<Quat>,
}

/// The velocity at a point, and ω, from a spatial velocity whose origin is `arm` away from that.
#[inline(always)]
pub(super) fn at_point(spatial: Packed, arm: Vec3) -> (Vec3, Vec3) {
    let (linear, angular) = halves(&spatial.unpacked());
    (linear + angular.cross(&arm), angular)
}

impl JointTrees {
    /// The configuration and the speeds of a state.
    pub fn read(&mut self, cx: &Context, motion: Columns) -> (Configuration, Vec<f64>) {
        let pose = |row: usize| (motion.pos(row), cx.spin_in(row, motion).0);
        // The last step has mostly left the links where this one starts.
        let mut has_moved = false;
        for link in &mut self.links {
            if let Some(row) = link.parent.filter(|&row| self.places[row].is_none()) {
                has_moved |= std::mem::replace(&mut self.poses[row], pose(row)) != pose(row);
            }
            // In a planar world no axis gives a free body its z.
            if link.screws.len() == 2 && self.axes[link.screws.start].joint.is_none() {
                has_moved |=
                    std::mem::replace(&mut link.zero.0.z, motion.pos(link.row).z) != motion.pos(link.row).z;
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
                    configuration.values[axis] = match (self.axes[axis].variable, self.axes[axis].joint) {
                        (Some(slot), _) if trusts_state => motion.variable(slot),
                        (_, Some(place)) => {
                            cx.joints.items()[place].coordinate(cx, motion).unwrap_or_default()[0]
                        }
                        _ => motion.pos(link.row)[axis - link.screws.start],
                    };
                }
            }
            (has_moved || configuration != self.configuration).then(|| self.place(&configuration));
            let is_in_place = |link: &Link| {
                let ((pos, rot), (wanted, turn)) = (self.poses[link.row], pose(link.row));
                (pos == wanted
                    || (pos - wanted).amax() <= 1e-10 * (wanted - link.origin).amax() + 1e-13 * wanted.amax())
                    && (rot == turn || (rot.inverse() * turn).imag().amax() <= 1e-10)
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
                let omega = cx.spin_in(row, motion).1;
                six(motion.vel(row) + omega.cross(&(pos - motion.pos(row))), omega)
            };
            let relative = of_body(link.row) - link.parent.map_or(Six::zeros(), of_body);
            let twist = |axis: usize| {
                let (linear, angular) = at_point(self.axes[axis].twist, pos - link.origin);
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
            let (mut gram, mut along, mut twists) = (Matrix6::zeros(), Six::zeros(), [Packed::default(); 6]);
            for (row, axis) in own.clone().enumerate() {
                twists[row] = Packed::of(&twist(axis));
                along[row] = twists[row].dot(Packed::of(&relative));
                (0..=row).for_each(|col| gram[(row, col)] = twists[row].dot(twists[col]));
                gram[(row, row)] *= 1.0 + 1e-15;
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
        widest(
            #[inline(always)]
            || {
                self.configuration.values.clone_from(&configuration.values);
                self.configuration.turns.clone_from(&configuration.turns);
                for (place, turn) in configuration.turns.iter().enumerate() {
                    let link = &self.links[place];
                    let mut origin = (link.root != place).then(|| self.links[link.root].origin);
                    // The point `local`, in the axes that have been reached, is at `pos`.
                    let ((mut pos, mut rot), mut local) =
                        (link.parent.map_or_else(Default::default, |row| self.poses[row]), Vec3::zeros());
                    for at in link.screws.start..link.turns.end {
                        let (axis, value) = (&mut self.axes[at], configuration.values[at]);
                        let direction = rot * axis.screw.direction;
                        if !axis.screw.turns {
                            (axis.twist, pos) =
                                (Packed::of(&six(direction, Vec3::zeros())), pos + value * direction);
                            continue;
                        }
                        if axis.screw.point != local {
                            (pos, local) = (pos + rot * (axis.screw.point - local), axis.screw.point);
                        }
                        axis.twist =
                            Packed::of(&six(direction.cross(&(*origin.get_or_insert(pos) - pos)), direction));
                        if at < link.screws.end || at + 1 == link.turns.end {
                            rot *= if at < link.screws.end { axis.screw.rotation(value) } else { *turn };
                        }
                    }
                    let (pos, rot) = (pos + rot * (link.zero.0 - local), rot * link.zero.1);
                    let is_unit = (rot.norm_squared() - 1.0).abs() < 1e-15;
                    self.poses[link.row] = (pos, if is_unit { rot } else { Quat::new_normalize(*rot) });
                    self.links[place].origin = origin.unwrap_or(pos);
                }
            },
        )
    }

    /// That of a link or of its parent, as last placed; the world's for none.
    pub fn rotation(&self, row: Option<usize>) -> Quat {
        row.map_or(Quat::identity(), |row| self.poses[row].1)
    }

    /// Leaves the spatial velocity after each axis in the buffers.
    pub(super) fn find_velocities(&mut self, speeds: &[f64]) {
        let velocities = &mut self.buffers.passed;
        velocities.resize(self.axes.len(), Packed::default());
        for (at, (axis, &speed)) in self.axes.iter().zip(speeds).enumerate() {
            velocities[at] = axis.of_parent(velocities) + axis.twist * speed;
        }
    }

    /// Its velocity and ω, by those.
    #[inline(always)]
    pub(super) fn velocity_of(&self, link: &Link) -> (Vec3, Vec3) {
        let spatial = link.last_axis.map_or(Packed::default(), |axis| self.buffers.passed[axis]);
        at_point(spatial, self.poses[link.row].0 - link.origin)
    }

    /// The velocity and ω of each of so many bodies, where it is a link.
    pub fn body_velocities(&mut self, speeds: &[f64], len: usize) -> Vec<Six> {
        self.find_velocities(speeds);
        let mut all = vec![Six::zeros(); len];
        for link in &self.links {
            let (vel, omega) = self.velocity_of(link);
            all[link.row] = six(vel, omega);
        }
        all
    }

    /// Writes the links as last placed to a compact state.
    pub fn write(&mut self, cx: &Context, speeds: &[f64], y: &mut [f64]) {
        self.find_velocities(speeds);
        let len = cx.body_count();
        for link @ &Link { row, .. } in &self.links {
            let ((pos, rot), (vel, omega)) = (self.poses[row], self.velocity_of(link));
            set_row(y, len, row, pos, vel);
            if let Some(at) = cx.spin_index(row, len) {
                // q and −q are one rotation, but a chord between them is none.
                let rot = if quaternion(&y[at..]).dot(&rot) < 0.0 { Quat::new_unchecked(-*rot) } else { rot };
                write_spin(&mut y[at..], (rot, omega));
            }
        }
        for (axis, &value) in self.axes.iter().zip(&self.configuration.values) {
            axis.variable.into_iter().for_each(|slot| y[6 * len + slot] = value);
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
