//! A contact that only moves particles, and has no bounce. It is alike in all directions, so one pass solves it.
//!
//! Between two sub-steps such contacts have one solve, and not two. Half of the last impulses stand in for the
//! first, so that dampers see the right velocities, and the second corrects the whole.

use crate::constraints::{Loading, PenaltyContact};
use crate::geometry::{Vec3, across};

/// Up to four particles, or fewer and something that stands still. A sweep that passes it over reads only the first four fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct PointBlock {
    pub rows: [u32; 4],
    len: usize,
    /// When the solver last looked at it.
    pub visit: usize,
    /// 1 / Σ w² / m; or 0 if it takes no part.
    pub mass: f64,
    /// The gap is n · Σ w x − `offset`.
    pub weights: [f64; 4],
    pub normal: Vec3,
    offset: f64,
    /// w / m
    responses: [f64; 4],
    /// At rest and in sliding.
    pub friction: [f64; 2],
    /// An error in the gap that does not matter.
    pub tolerance: f64,
    pub impulse: Vec3,
    /// The least rate of the gap that the present solve allows.
    pub least_rate: f64,
    /// Whether its last pass found a load, or no gap.
    is_closed: bool,
    /// The place of the penalty that has stood for it.
    pub penalty: Option<u32>,
}

/// The velocities of a state, and the part of them that the impulses of point blocks have given.
pub(super) struct Velocities<'a> {
    pub all: &'a mut [f64],
    pub given: &'a mut [f64],
    /// The number of bodies.
    pub len: usize,
}

impl PointBlock {
    pub const IDLE: Self = Self {
        rows: [0; 4],
        len: 0,
        weights: [0.0; 4],
        normal: Vec3::new(0.0, 0.0, 0.0),
        offset: 0.0,
        responses: [0.0; 4],
        mass: 0.0,
        friction: [0.0; 2],
        tolerance: 0.0,
        impulse: Vec3::new(0.0, 0.0, 0.0),
        least_rate: 0.0,
        is_closed: false,
        penalty: None,
        visit: 0,
    };

    /// From each particle's row and weight. In a plane, only the normal's part within it counts.
    pub fn new(
        terms: &[(u32, f64)],
        (normal, offset): (Vec3, f64),
        inverse_masses: &[f64],
        is_planar: bool,
    ) -> Self {
        let mut block = Self { normal, offset, ..Self::IDLE };
        for &(row, weight) in terms.iter().filter(|term| term.1 != 0.0) {
            let (at, response) = (block.len, weight * inverse_masses[row as usize]);
            (block.rows[at], block.weights[at], block.responses[at], block.len) =
                (row, weight, response, at + 1);
        }
        let mobility: f64 = (0..4).map(|at| block.weights[at] * block.responses[at]).sum();
        let most = block.terms().map(|(row, _)| inverse_masses[row]).fold(0.0, f64::max);
        // A free corner that hardly counts would be flung.
        block.mass = if mobility > 1e-4 * most { 1.0 / mobility } else { 0.0 };
        if is_planar {
            let length = normal.xy().norm();
            block.mass *= f64::from(length > 1e-3);
            (block.normal, block.offset) =
                (Vec3::new(normal.x, normal.y, 0.0) / length.max(1e-3), offset / length.max(1e-3));
        }
        block
    }

    /// Makes it have this gap at these positions, along a `normal` that may leave the plane of the world.
    pub fn set_gap(&mut self, gap: f64, normal: Vec3, positions: &[f64]) {
        self.offset = self.normal.dot(&self.sum(positions, positions.len() / 3))
            - gap / normal.dot(&self.normal).max(1e-3);
    }

    #[inline(always)]
    pub fn is_loaded(&self) -> bool {
        self.impulse != Vec3::zeros()
    }

    /// For the solve at the end of a move. It takes part if that has closed its gap.
    pub fn pose_stop(&mut self) {
        (self.least_rate, self.visit) = (if self.is_closed { 0.0 } else { f64::NEG_INFINITY }, 0);
    }

    /// For a step from the state `y`, with its impulse as the load to expect.
    pub fn as_penalty(&self, y: &[f64], len: usize, [h, stiffness]: [f64; 2]) -> PenaltyContact {
        let [first, second] = across(self.normal);
        let in_axes = |v: Vec3| Vec3::new(self.normal.dot(&v), first.dot(&v), second.dot(&v));
        let free = (0..self.len).filter(|&at| self.responses[at] != 0.0);
        let terms = free.flat_map(|at| (0..3).map(move |axis| (at, axis))).map(|(at, axis)| {
            let column = in_axes(Vec3::ith(axis, 1.0));
            ((axis * len) as u32 + self.rows[at], self.weights[at] * column, self.responses[at] * column)
        });
        let (gap, rates, load) =
            (self.gap(y, len), in_axes(self.sum(&y[3 * len..], len)), in_axes(self.impulse) / h);
        let loading = Loading { gap, rates, load, mass: self.mass, friction: self.friction };
        PenaltyContact::with_terms(terms.collect(), &y[3 * len..], loading, [h, stiffness])
    }

    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        (0..self.len).map(|at| (self.rows[at] as usize, self.weights[at]))
    }

    /// Σ w x, of three columns of this length.
    #[inline(always)]
    pub fn sum(&self, columns: &[f64], len: usize) -> Vec3 {
        let (x, y, z, mut sum) =
            (&columns[..len], &columns[len..][..len], &columns[2 * len..][..len], Vec3::zeros());
        for (&row, &weight) in self.rows.iter().zip(&self.weights).take(self.len) {
            sum += weight * Vec3::new(x[row as usize], y[row as usize], z[row as usize]);
        }
        sum
    }

    #[inline(always)]
    pub fn gap(&self, positions: &[f64], len: usize) -> f64 {
        self.normal.dot(&self.sum(positions, len)) - self.offset
    }

    /// Changes its impulse.
    #[inline(always)]
    pub fn set_impulse(&mut self, impulse: Vec3, velocities: &mut Velocities) {
        let (change, len) = (impulse - std::mem::replace(&mut self.impulse, impulse), velocities.len);
        for columns in [&mut *velocities.all, &mut *velocities.given] {
            let (x, rest) = columns.split_at_mut(len);
            let (y, z) = rest[..2 * len].split_at_mut(len);
            for (&row, &response) in self.rows.iter().zip(&self.responses).take(self.len) {
                x[row as usize] += response * change.x;
                y[row as usize] += response * change.y;
                z[row as usize] += response * change.z;
            }
        }
    }

    /// Puts another in its place, which starts from this one's impulse, or else from the `guess`.
    pub fn replace(&mut self, other: Self, guess: Option<Vec3>, velocities: &mut Velocities) {
        let impulse = guess.filter(|_| !self.is_loaded()).unwrap_or(self.impulse);
        if self.is_loaded() {
            self.set_impulse(Vec3::zeros(), velocities);
        }
        *self =
            Self { is_closed: self.is_closed, least_rate: self.least_rate, penalty: self.penalty, ..other };
        if self.mass > 0.0 && impulse != Vec3::zeros() {
            self.set_impulse(impulse, velocities);
        }
    }

    /// One pass of projected Gauss-Seidel. Gives the change in its rates.
    #[inline(always)]
    pub fn relax(&mut self, velocities: &mut Velocities) -> f64 {
        let free = self.impulse - self.mass * self.sum(velocities.all, velocities.len);
        let (along, is_loaded) = (self.normal.dot(&free), self.is_loaded());
        let (load, mut impulse) = (along + self.mass * self.least_rate, Vec3::zeros());
        self.is_closed = load > 0.0 || self.least_rate >= 0.0;
        if load > 0.0 {
            let (across, [at_rest, sliding]) = (free - along * self.normal, self.friction);
            let square = across.norm_squared();
            let share = if square <= (at_rest * load).powi(2) { 1.0 } else { sliding * load / square.sqrt() };
            impulse = load * self.normal + share * across;
        } else if !is_loaded {
            return 0.0;
        }
        let change = impulse - self.impulse;
        self.set_impulse(impulse, velocities);
        change.x.abs() + change.y.abs() + change.z.abs()
    }

    /// The same, unless nothing has pushed its particles since its last pass. `pushes` has the time of that for each body.
    #[inline(always)]
    pub fn sweep(
        &mut self,
        h: f64,
        (clock, pushes): (&mut usize, &mut [usize]),
        velocities: &mut Velocities,
    ) {
        let rows = self.rows;
        let rows = rows.iter().take(self.len).map(|&row| row as usize);
        if self.mass > 0.0 && (self.visit == 0 || rows.clone().any(|row| pushes[row] > self.visit)) {
            if h * self.relax(velocities) > self.tolerance * self.mass {
                *clock += 1;
                rows.for_each(|row| pushes[row] = *clock);
            }
            self.visit = *clock;
        }
    }

    /// The first of its heaviest particles on each side.
    pub fn main_rows(&self) -> [Option<usize>; 2] {
        [1.0, -1.0].map(|sign| {
            self.terms()
                .filter(|it| sign * it.1 > 0.0)
                .min_by(|a, b| b.1.abs().total_cmp(&a.1.abs()))
                .map(|it| it.0)
        })
    }
}
