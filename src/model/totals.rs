//! Sums over the bodies: momentum, the centre of mass and kinetic energy.

use super::{Columns, Model};
use crate::geometry::Vec3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Total {
    CenterOfMass,
    Momentum,
    /// It is in x.
    KineticEnergy,
}

impl Model {
    /// (mass, position, velocity) of every body.
    pub fn masses<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (f64, Vec3, Vec3)> + 'a {
        (0..self.body_count()).map(move |row| (self.mass_in(row, motion), motion.pos(row), motion.vel(row)))
    }

    /// The bodies that are not animated, since those belong to the surroundings.
    pub fn own_rows(&self) -> impl Iterator<Item = usize> {
        let animated: rustc_hash::FxHashSet<usize> = self.animated_rows().collect();
        (0..self.body_count()).filter(move |row| !animated.contains(row))
    }

    pub fn free_masses<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (f64, Vec3, Vec3)> + 'a {
        self.own_rows().map(move |row| (self.mass_in(row, motion), motion.pos(row), motion.vel(row)))
    }

    /// (I ω, ω) of those that are rigid.
    pub fn free_spins<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (Vec3, Vec3)> + 'a {
        self.own_rows().take_while(|_| self.spins > 0).filter_map(move |row| {
            let (rot, omega) = self.spin_in(row, motion);
            Some((self.bodies.items()[row].rigid()?.inertia.momentum(rot, omega), omega))
        })
    }

    /// A total, and for the centre of mass its velocity.
    pub fn total(&self, total: Total, motion: Columns) -> (Vec3, Vec3) {
        match total {
            Total::Momentum => (self.free_masses(motion).map(|(m, _, v)| m * v).sum(), Vec3::zeros()),
            Total::KineticEnergy => (Vec3::x() * self.kinetic_energy_in(motion), Vec3::zeros()),
            Total::CenterOfMass => {
                let add = |sum: (f64, Vec3, Vec3), (m, x, v): (f64, Vec3, Vec3)| {
                    (sum.0 + m, sum.1 + m * x, sum.2 + m * v)
                };
                let (mass, moment, momentum) = self.masses(motion).fold(Default::default(), add);
                (moment / mass, momentum / mass)
            }
        }
    }

    pub fn kinetic_energy_in(&self, motion: Columns) -> f64 {
        let moving = self.free_masses(motion).fold(0.0, |sum, (m, _, v)| sum + m * v.norm_squared() / 2.0);
        self.free_spins(motion).fold(moving + self.armature_energy(motion), |sum, (momentum, omega)| {
            sum + momentum.dot(&omega) / 2.0
        })
    }
}
