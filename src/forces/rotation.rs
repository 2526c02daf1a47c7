//! Torques, and the rates of the rigid bodies' rotations.

use nalgebra::Quaternion;

use super::Forces;
use crate::geometry::{Quat, Vec3, quaternion};
use crate::model::{SPIN, Stage, write_spin};

/// One for each rigid body, about its centre of mass, in world axes.
#[derive(Clone, Default)]
pub(crate) struct Torques(pub Vec<Vec3>);

impl Torques {
    pub fn clear(&mut self, stage: &Stage) {
        self.0.clear();
        self.0.resize(stage.cx.spins, Vec3::zeros());
    }

    /// A particle takes none.
    pub fn add(&mut self, stage: &Stage, row: usize, torque: Vec3) {
        if let Some(spin) = stage.cx.bodies.items()[row].spin {
            self.0[spin as usize] += torque;
        }
    }

    /// That of the torque on this row.
    pub fn power(&self, stage: &Stage, row: usize) -> f64 {
        let spin = stage.cx.bodies.items()[row].spin;
        spin.map_or(0.0, |spin| self.0[spin as usize].dot(&stage.cx.spin_in(row, stage.motion).1))
    }

    /// That of a force at a point in the body's axes.
    pub fn add_at(&mut self, stage: &Stage, row: usize, local: Vec3, force: Vec3) {
        self.add(stage, row, (stage.cx.spin_in(row, stage.motion).0 * local).cross(&force));
    }
}

impl Forces {
    /// The rigid bodies that forces move, as (place among the spins, row).
    pub fn free_spins(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rigid_rows.iter().copied().enumerate().filter(|&(_, row)| self.inverse_masses[row] > 0.0)
    }

    /// Writes q′ = ω q / 2 and ω′ = I⁻¹ (τ − ω × I ω) to the spins' slots.
    pub fn add_spin_rates(&self, stage: &Stage, out: &mut [f64]) {
        let (cx, is_planar) = (&stage.cx, stage.cx.settings.planar);
        for (spin, row) in self.free_spins() {
            let (Some(rigid), Some(at)) =
                (cx.bodies.items()[row].rigid(), cx.spin_index(row, stage.motion.stride))
            else {
                continue;
            };
            let ((rot, omega), raw) = (cx.spin_in(row, stage.motion), &stage.motion.y[at..]);
            let turn = Quaternion::from_imag(omega / 2.0) * quaternion(raw);
            let gyroscopic = if is_planar { Vec3::zeros() } else { rigid.inertia.gyroscopic(rot, omega) };
            let alpha = rigid.inertia.response(rot, self.torques.0[spin], is_planar) + gyroscopic;
            write_spin(&mut out[SPIN * spin..], (Quat::new_unchecked(turn), alpha));
        }
    }
}
