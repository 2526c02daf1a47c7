//! Newton's gravitation between every pair: U = −G m₁ m₂ / √(r² + ε²).

use nalgebra::Matrix3;

use super::assembly::{Assembly, Mover};
use crate::budget;
use crate::error::Result;
use crate::world::motion::Loads;
use crate::world::{Stage, Vec3};

/// Sums run in this many lanes on every instruction set, so their order is fixed.
const LANES: usize = 4;

pub(super) struct Gravitation {
    g: f64,
    softening_squared: f64,
    arch: pulp::Arch,
}

impl Gravitation {
    pub fn new(g: f64, softening: f64) -> Self {
        Self { g, softening_squared: softening * softening, arch: pulp::Arch::new() }
    }

    pub fn add_to(&self, stage: &Stage, masses: &[f64], loads: &mut Loads) -> Result<()> {
        for row in 1..masses.len() {
            budget::spend(1 + row / 64)?;
            let pull = self.arch.dispatch(Row {
                pos: stage.motion.pos(row).into(),
                strength: self.g * masses[row],
                softening_squared: self.softening_squared,
                others: [0, 1, 2].map(|axis| &stage.motion.column(axis)[..row]),
                masses: &masses[..row],
                loads: loads.0.each_mut().map(|column| &mut column[..row]),
            });
            loads.add(row, pull);
        }
        Ok(())
    }

    /// The energy of a body with some others, for each unit of its mass.
    pub fn potential(
        &self,
        stage: &Stage,
        masses: &[f64],
        row: usize,
        others: impl Iterator<Item = usize>,
    ) -> f64 {
        let pos = stage.motion.pos(row);
        let distance =
            |other| ((stage.motion.pos(other) - pos).norm_squared() + self.softening_squared).sqrt();
        -self.g * others.map(|other| masses[other] / distance(other)).sum::<f64>()
    }

    pub fn energy(&self, stage: &Stage, masses: &[f64]) -> Result<f64> {
        (1..masses.len()).try_fold(0.0, |energy, row| {
            budget::spend(1 + row / 64)?;
            Ok(energy + masses[row] * self.potential(stage, masses, row, 0..row))
        })
    }

    /// The pull G m₁ m₂ d / r³ changes with d by G m₁ m₂ (I − 3 d dᵀ / r²) / r³.
    pub fn linearise(&self, stage: &Stage, masses: &[f64], assembly: &mut Assembly) -> Result<()> {
        assembly.out.make_room(9 * masses.len() * masses.len())?;
        for (a, b) in (1..masses.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let offset = stage.motion.pos(b) - stage.motion.pos(a);
            let r2 = offset.norm_squared() + self.softening_squared;
            let weight = self.g * masses[a] * masses[b] / (r2 * r2.sqrt());
            let by_offset = weight * (Matrix3::identity() - 3.0 / r2 * offset * offset.transpose());
            assembly.add_pair([Mover::Body(a), Mover::Body(b)], [by_offset, Matrix3::zeros()]);
            for (row, slot) in [a, b].into_iter().filter_map(|row| Some((row, stage.world.mass_slot(row)?))) {
                for (body, sign) in [(a, 1.0), (b, -1.0)] {
                    assembly.add_vector(body, 6 * masses.len() + slot, sign * weight / masses[row] * offset);
                }
            }
        }
        Ok(())
    }
}

/// One body against all those before it.
struct Row<'a> {
    pos: [f64; 3],
    /// G times its mass.
    strength: f64,
    softening_squared: f64,
    others: [&'a [f64]; 3],
    masses: &'a [f64],
    loads: [&'a mut [f64]; 3],
}

impl Row<'_> {
    /// Pulls `N` others from `first` on, and adds the opposite forces to `total`.
    #[inline(always)]
    fn pull<const N: usize>(&mut self, first: usize, total: &mut [[f64; N]; 3]) {
        let mut d = [[0.0; N]; 3];
        for axis in 0..3 {
            d[axis]
                .iter_mut()
                .zip(&self.others[axis][first..first + N])
                .for_each(|(d, x)| *d = x - self.pos[axis]);
        }
        let mut weights = [0.0; N];
        for (lane, mass) in self.masses[first..first + N].iter().enumerate() {
            let r2 = d[0][lane] * d[0][lane]
                + d[1][lane] * d[1][lane]
                + d[2][lane] * d[2][lane]
                + self.softening_squared;
            weights[lane] = self.strength * mass / (r2 * r2.sqrt());
        }
        for axis in 0..3 {
            for (lane, load) in self.loads[axis][first..first + N].iter_mut().enumerate() {
                let force = weights[lane] * d[axis][lane];
                *load -= force;
                total[axis][lane] += force;
            }
        }
    }
}

impl pulp::WithSimd for Row<'_> {
    type Output = Vec3;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) -> Vec3 {
        let (len, mut wide, mut rest) = (self.masses.len(), [[0.0; LANES]; 3], [[0.0; 1]; 3]);
        for chunk in 0..len / LANES {
            self.pull(chunk * LANES, &mut wide);
        }
        for other in len - len % LANES..len {
            self.pull(other, &mut rest);
        }
        Vec3::from_fn(|axis, _| wide[axis].iter().sum::<f64>() + rest[axis][0])
    }
}
