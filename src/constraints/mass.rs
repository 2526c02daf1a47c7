//! The mass matrix. Solvers work in coordinates in which it is the identity.

use super::bodies::{halves, six};
use crate::forces::Forces;
use crate::geometry::{Frame, Mat3, Vec3};
use crate::model::{Context, Lock};
use crate::numerics::Six;

/// S in M⁻¹ = S Sᵀ. It has a block for each body, and a block of zeros for each plane.
#[derive(Clone, Default)]
pub(crate) struct MassOperator {
    /// For moving, and for turning.
    roots: Vec<(f64, Option<Mat3>)>,
    is_planar: bool,
    /// By body, or empty if none has one.
    locks: Vec<Lock>,
}

impl MassOperator {
    pub fn new(len: usize) -> Self {
        Self { roots: vec![(0.0, None); len], is_planar: false, locks: Vec::new() }
    }

    /// For bodies that are turned as in `frames`.
    pub fn read(&mut self, cx: &Context, forces: &Forces, frames: &[Frame]) {
        self.is_planar = cx.settings.planar;
        if self.locks.is_empty() && !forces.locked_rows.is_empty() {
            self.locks.extend(cx.bodies.items().iter().map(|body| body.lock));
        }
        for (roots, inverse) in self.roots.iter_mut().zip(&forces.inverse_masses) {
            roots.0 = inverse.sqrt();
        }
        self.read_turns(cx, forces, frames);
    }

    /// The same, where no mass has changed.
    pub fn read_turns(&mut self, cx: &Context, forces: &Forces, frames: &[Frame]) {
        for &row in &forces.rigid_rows {
            let free = cx.bodies.items()[row].rigid().filter(|_| self.is_free(row));
            self.roots[row].1 =
                free.map(|rigid| rigid.inertia.root_of_inverse(&frames[row].pose.rot, self.is_planar));
        }
    }

    /// Gives each free body a mass of 1, until it is read again.
    pub fn level(&mut self) {
        for (root, turning) in self.roots.iter_mut().filter(|it| it.0 > 0.0) {
            turning.iter_mut().for_each(|turning| *turning /= *root);
            *root = 1.0;
        }
    }

    pub fn is_free(&self, body: usize) -> bool {
        self.roots[body].0 > 0.0
    }

    pub fn is_free_particle(&self, body: usize) -> bool {
        self.is_free(body) && self.roots[body].1.is_none()
    }

    /// Sᵀ j
    #[inline(always)]
    pub fn scale(&self, body: usize, row: &Six) -> Six {
        let ((root, turning), (linear, angular)) = (&self.roots[body], halves(row));
        let scaled =
            six(*root * linear, turning.as_ref().map_or(Vec3::zeros(), |root| root.tr_mul(&angular)));
        if let Some(&lock) = self.locks.get(body).filter(|it| !it.is_none()) {
            let held = |part: usize| {
                [lock, Lock::PLANAR]
                    .iter()
                    .take(1 + usize::from(self.is_planar))
                    .any(|it| [it.pos, it.rot][part / 3][part % 3])
            };
            let is_rounding = (0..6).all(|part| held(part) || row[part].abs() <= 1e-12 * row.amax());
            return Six::from_fn(|part, _| if is_rounding || held(part) { 0.0 } else { scaled[part] });
        }
        if !self.is_planar {
            return scaled;
        }
        // What is left of a row across the plane is rounding.
        let kept = Six::new(scaled[0], scaled[1], 0.0, 0.0, 0.0, scaled[5]);
        if row[0].abs() + row[1].abs() + row[5].abs() > 1e-12 * row.amax() { kept } else { Six::zeros() }
    }

    /// S z
    #[inline(always)]
    pub fn unscale(&self, body: usize, scaled: &Six) -> Six {
        let ((root, turning), (linear, angular)) = (&self.roots[body], halves(scaled));
        six(*root * linear, turning.as_ref().map_or(Vec3::zeros(), |root| root * angular))
    }

    /// The same for a solution, without its rotors.
    #[inline(always)]
    pub fn motions(
        &self,
        moves: impl Iterator<Item = (usize, Six)> + Clone,
    ) -> impl Iterator<Item = (usize, Six)> + Clone {
        moves.filter(|it| it.0 < self.roots.len()).map(|(body, scaled)| (body, self.unscale(body, &scaled)))
    }

    /// M⁻¹ j
    pub fn response(&self, body: usize, row: &Six) -> Six {
        self.unscale(body, &self.scale(body, row))
    }
}
