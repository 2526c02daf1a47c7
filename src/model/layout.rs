//! Where each number of the state lives.

use std::ops::Range;

use super::{Columns, Model};
use crate::geometry::{Frame, Pose, Quat, Vec3, parts_of, quaternion};

/// How many slots of the motion a rigid body takes: its quaternion (w, x, y, z), and ω in world axes.
pub(crate) const SPIN: usize = 7;

/// A state is six columns (x, y, z, vx, vy, vz) of `stride` places each. *Slots* follow: the variables,
/// each rigid body's rotation and ω, each joint's integrated coordinate, and last the work.
#[derive(Clone, Copy)]
pub(crate) struct StateLayout {
    stride: usize,
    variables: usize,
    spins: usize,
    coordinates: usize,
}

impl StateLayout {
    #[inline]
    pub fn variables(self) -> Range<usize> {
        6 * self.stride..6 * self.stride + self.variables
    }

    #[inline]
    pub fn spins(self) -> Range<usize> {
        self.variables().end..self.variables().end + SPIN * self.spins
    }

    pub fn coordinates(self) -> Range<usize> {
        self.spins().end..self.spins().end + self.coordinates
    }
}

/// The rotation and ω at the start of `slots`. Within a step the quaternion is not of length 1.
#[inline]
pub(crate) fn read_spin(slots: &[f64]) -> (Quat, Vec3) {
    let raw = quaternion(slots);
    let is_unit = (raw.norm_squared() - 1.0).abs() < 2e-15;
    let rot = if is_unit { Quat::new_unchecked(raw) } else { Quat::new_normalize(raw) };
    (rot, Vec3::from_column_slice(&slots[4..SPIN]))
}

pub(crate) fn write_spin(slots: &mut [f64], (rot, omega): (Quat, Vec3)) {
    slots[..4].copy_from_slice(&parts_of(&rot));
    slots[4..SPIN].copy_from_slice(omega.as_slice());
}

impl Model {
    #[inline]
    pub fn layout(&self, stride: usize) -> StateLayout {
        let Self { spins, coordinates, .. } = *self;
        StateLayout { stride, variables: self.variables.len(), spins, coordinates }
    }

    /// The slot of the first integrated coordinate.
    pub fn first_coordinate(&self) -> usize {
        self.layout(0).coordinates().start
    }

    /// Where a state with this stride holds the body's rotation, if it is rigid.
    #[inline]
    pub fn spin_index(&self, row: usize, stride: usize) -> Option<usize> {
        let spin = self.bodies.items()[row].spin?;
        Some(self.layout(stride).spins().start + SPIN * spin as usize)
    }

    /// A particle is never turned.
    #[inline]
    pub fn spin_in(&self, row: usize, motion: Columns) -> (Quat, Vec3) {
        self.spin_index(row, motion.stride)
            .map_or((Quat::identity(), Vec3::zeros()), |at| read_spin(&motion.y[at..]))
    }

    pub fn frame_in(&self, row: usize, motion: Columns) -> Frame {
        let (rot, omega) = self.spin_in(row, motion);
        Frame { pose: Pose::new(motion.pos(row), rot), vel: motion.vel(row), omega }
    }

    /// The position and velocity of a point that is given in the body's axes.
    pub fn point_in(&self, row: usize, local: Vec3, motion: Columns) -> (Vec3, Vec3) {
        let (rot, omega) = self.spin_in(row, motion);
        let arm = rot * local;
        (motion.pos(row) + arm, motion.vel(row) + omega.cross(&arm))
    }

    /// Moves and turns the bodies of a state at the velocities that they have.
    pub fn drift(&self, y: &mut [f64], stride: usize, time: f64) {
        let (positions, velocities) = y.split_at_mut(3 * stride);
        crate::ode::accumulate(positions, time, velocities);
        let rows = 0..if self.spins > 0 { self.body_count() } else { 0 };
        for at in rows.filter_map(|row| self.spin_index(row, stride)) {
            let (rot, omega) = read_spin(&y[at..]);
            write_spin(&mut y[at..], (crate::geometry::turned(rot, time * omega), omega));
        }
    }

    /// Where the state holds this row's mass, if that varies.
    pub fn mass_slot(&self, row: usize) -> Option<usize> {
        self.variables.find(self.bodies.items()[row].varying_mass()?)
    }

    #[inline]
    pub fn mass_in(&self, row: usize, motion: Columns) -> f64 {
        let varying = if self.variables.len() == 0 { None } else { self.mass_slot(row) };
        varying.map_or(self.bodies.items()[row].mass, |slot| motion.variable(slot))
    }
}
