//! How far bodies go from one sub-step to the next, and how far they may before the broad phase is due.

use crate::collision::{NEAR, vector_at};
use crate::constraints::{ConstraintSolver, rate_index};
use crate::geometry::{Bounds, Vec3};
use crate::ode::advance;
use crate::platform::simd;

/// The lists are by body, and the planes follow.
#[derive(Default)]
pub(super) struct Travel {
    /// How far its surface goes in this move, has gone since the broad phase, and both together.
    pub moves: Vec<f64>,
    pub odometers: Vec<f64>,
    pub readings: Vec<f64>,
    pub longest: f64,
    /// How far it may go, and where its centre may.
    pub margins: Vec<f64>,
    pub boxes: Vec<Bounds>,
    /// Those that others can hit. Their boxes are narrow, so that speed makes few pairs.
    watched: Vec<usize>,
    /// Whether this move has been looked at before, so that all impulses are in its velocities.
    pub is_repeated: bool,
}

impl Travel {
    pub fn clear(&mut self) {
        self.odometers.clear();
        self.margins.clear();
    }

    /// Reads how far each body would drift from `y` within `h`. False if that is not finite.
    pub fn measure(&mut self, solver: &ConstraintSolver, h: f64, y: &[f64]) -> bool {
        let (cx, colliders, len) = (solver.cx, &solver.constraints.colliders, solver.cx.body_count());
        self.moves.resize(len + colliders.planes.len(), 0.0);
        self.odometers.resize(self.moves.len(), 0.0);
        let ([x, up, z], moves) = ([3, 4, 5].map(|column| &y[column * len..][..len]), &mut self.moves);
        simd::widest(
            #[inline(always)]
            || {
                for (row, way) in moves[..len].iter_mut().enumerate() {
                    *way = h * (x[row] * x[row] + up[row] * up[row] + z[row] * z[row]).sqrt();
                }
            },
        );
        for &row in
            solver.forces.rigid_rows.iter().filter(|&&row| matches!(colliders.solids.get(row), Some(Some(_))))
        {
            let omega = rate_index(cx, row, 3)
                .map_or(Vec3::zeros(), |at| Vec3::from_row_slice(&y[3 * len + at..][..3]));
            moves[row] += h * colliders.swing(row) * omega.norm();
        }
        // The bits of numbers that are not negative are in their order.
        self.longest = f64::from_bits(simd::widest(
            #[inline(always)]
            || moves.iter().fold(0, |most, way| way.to_bits().max(most)),
        ));
        self.readings.resize(self.moves.len(), 0.0);
        advance(&mut self.readings, &self.odometers, 1.0, &self.moves);
        self.longest.is_finite()
    }

    /// Whether that move takes a body beyond what the broad phase has covered.
    pub fn is_beyond(&self, len: usize, h: f64, y: &[f64]) -> bool {
        let has_left = |&row: &usize| {
            let end = vector_at(y, len, row) + h * vector_at(&y[3 * len..], len, row);
            !self.boxes[row].holds(&Bounds::around(end, 0.0))
        };
        let is_too_far = simd::widest(
            #[inline(always)]
            || {
                self.readings
                    .iter()
                    .zip(&self.margins)
                    .fold(0u64, |any, (reading, margin)| any | u64::from(reading > margin))
            },
        );
        self.margins.is_empty() || is_too_far != 0 || self.watched.iter().any(has_left)
    }

    /// Foresees the time that is `left` of the step. A body at rest may be set going by the others.
    pub fn look_ahead(&mut self, solver: &ConstraintSolver, [h, left]: [f64; 2], y: &[f64]) {
        let (cx, colliders, len) = (solver.cx, &solver.constraints.colliders, solver.cx.body_count());
        let (count, mean) = ((left / h).max(1.0), self.moves.iter().sum::<f64>() / len.max(1) as f64);
        let fall = left * left * cx.settings.gravity.norm();
        let reach = |row: usize| match colliders.solids.get(row) {
            Some(Some(solid)) => solid.reach,
            _ => cx.bodies.items()[row].radius,
        };
        self.margins.resize(self.moves.len(), 0.0);
        self.boxes.clear();
        for (row, body) in cx.bodies.items().iter().enumerate() {
            let ahead = if body.fixed { 0.0 } else { 1.5 * (self.moves[row] + mean) * count + fall };
            self.margins[row] = (ahead + NEAR * reach(row)).max(2.0 * self.odometers[row]);
            self.boxes.push(Bounds::around(vector_at(y, len, row), self.margins[row]));
        }
        let obstacles = solver.constraints.surfaces.obstacles.iter().map(|it| it.row);
        self.watched = colliders.targets.iter().copied().chain(obstacles).collect();
        self.watched.retain(|&row| self.margins[row] > reach(row));
        for &row in &self.watched {
            let (from, way) = (vector_at(y, len, row), h * vector_at(&y[3 * len..], len, row));
            let moves = (8.0 * reach(row) / way.norm()).clamp(1.0, count);
            self.boxes[row] = Bounds::of([from, from + moves * way]).widened(reach(row));
        }
        self.odometers.fill(0.0);
        self.readings.clone_from(&self.moves);
    }

    /// The move is made.
    pub fn advance(&mut self) {
        std::mem::swap(&mut self.odometers, &mut self.readings);
    }
}
