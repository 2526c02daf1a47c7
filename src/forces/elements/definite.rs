//! The positive parts of the Hessians of a block of elements: for Newton's method, and for damping.
//!
//! Damping is −β Pᵀ K⁺ P v. Householder's reflections take the element's rigid motions to the first axes, and K⁺ is
//! the positive part of what is left of K. A radian counts as the element's size.

use pulp::{Simd, WithSimd};

use super::block::{Block, STRIDE};
use crate::model::Input;
use crate::numerics::lane_blocks::LaneBlocks;
use crate::numerics::lane_matrices::{LaneMatrix, add_scaled, dot};
use crate::platform::simd::processor;
use crate::platform::wide::{Wide, Wide3};

/// What to make of the Hessians, which are columns of their lower halves.
pub(super) enum Use<'a> {
    /// Keeps this share of their negative parts.
    Soften(&'a mut [f64], f64),
    /// Adds β Pᵀ K⁺ P v to the gradients, and takes its power from the last.
    Damp { hessians: &'a [f64], time: f64, gradients: &'a mut [f64], power: &'a mut f64 },
    /// Writes β Pᵀ K⁺ P.
    DampingMatrices { hessians: &'a [f64], time: f64, out: &'a mut [f64] },
}

pub(super) fn apply(block: &Block, task: Use) {
    processor().dispatch(Work(block, task));
}

struct Work<'a>(&'a Block<'a>, Use<'a>);

impl WithSimd for Work<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        // With the size known, the loops of a tetrahedron unroll.
        match (self.0.nodes.len(), self.1) {
            (4, task @ Use::Damp { .. }) => Self(self.0, task).run(simd, 12),
            (nodes, task) => Self(self.0, task).run(simd, 3 * nodes),
        }
    }
}

impl Work<'_> {
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, len: usize) {
        let (Self(block, mut task), zero) = (self, Wide::splat(simd, 0.0));
        let mut lanes = Lanes {
            block,
            len,
            zero,
            matrix: LaneMatrix::new(simd, len),
            scales: vec![zero.constant(1.0); len],
            reflections: vec![zero; 6 * len],
            is_deformation: vec![zero.constant(1.0); len.max(6)],
            first: 0,
        };
        let (mut velocities, mut forces) = (vec![zero; len], vec![zero; len]);
        let (mut blocks, mut inverses) = (LaneBlocks::new(simd, len / 3), vec![zero; len / 3]);
        for at in (0..block.elements.len()).step_by(S::F64_LANES) {
            match &mut task {
                Use::Soften(hessians, kept) => {
                    lanes.read(hessians, at);
                    lanes.matrix.keep_positive(0);
                    lanes.write(hessians, at, [*kept, 1.0 - *kept]);
                }
                Use::Damp { hessians, time, gradients, power } => {
                    lanes.find_rigid_motions(at);
                    for (place, inverse) in inverses.iter_mut().enumerate() {
                        *inverse = zero.constant(1.0) / lanes.scales[3 * place];
                    }
                    blocks.read(&hessians[at..], STRIDE, &inverses);
                    let mut rates = lanes.damp(Some(&blocks), at, &mut velocities, &mut forces);
                    if !blocks.is_definite_across(&lanes.reflections) {
                        lanes.read(hessians, at);
                        lanes.keep_deformation();
                        rates = lanes.damp(None, at, &mut velocities, &mut forces);
                    }
                    let rates = rates * zero.constant(*time);
                    **power -= rates.numbers().iter().take(block.elements.len() - at).sum::<f64>();
                    for (column, &force) in forces.iter().enumerate() {
                        let place = column * STRIDE + at;
                        Wide::load(simd, gradients, place)
                            .plus_product(zero.constant(*time), force)
                            .store(gradients, place);
                    }
                }
                Use::DampingMatrices { hessians, time, out } => {
                    lanes.find_rigid_motions(at);
                    lanes.read(hessians, at);
                    lanes.keep_deformation();
                    lanes.turn_back();
                    lanes.write(out, at, [0.0, *time]);
                }
            }
        }
    }
}

/// As many elements as there are lanes.
struct Lanes<'a, S: Simd> {
    block: &'a Block<'a>,
    len: usize,
    zero: Wide<S>,
    matrix: LaneMatrix<S>,
    /// The length of a unit of each freedom.
    scales: Vec<Wide<S>>,
    reflections: Vec<Wide<S>>,
    /// 0 for the axes that have become rigid motions, and else 1. Before `first` it is 0 in every lane.
    is_deformation: Vec<Wide<S>>,
    first: usize,
}

impl<S: Simd> Lanes<'_, S> {
    /// An infinite slope, such as that of a root at 0, holds at one point only.
    #[inline(always)]
    fn finite(&self, columns: &[f64], column: usize, at: usize) -> Wide<S> {
        let entry = Wide::load(self.zero.simd, columns, column * STRIDE + at);
        entry.abs().where_less(entry.constant(f64::INFINITY), entry, self.zero)
    }

    #[inline(always)]
    fn read(&mut self, hessians: &[f64], at: usize) {
        let has_turns = self.block.nodes.iter().any(|node| node.is_turn);
        for row in 0..self.len {
            for col in 0..=row {
                let entry = self.finite(hessians, row * (row + 1) / 2 + col, at);
                self.matrix.set(
                    row,
                    col,
                    if has_turns { entry / (self.scales[row] * self.scales[col]) } else { entry },
                );
            }
        }
    }

    /// Makes the columns a sum of what they are and of the matrix, by these weights.
    #[inline(always)]
    fn write(&self, columns: &mut [f64], at: usize, [old, new]: [f64; 2]) {
        for row in 0..self.len {
            for col in 0..=row {
                let column = row * (row + 1) / 2 + col;
                let own =
                    self.matrix.at(row, col) * self.scales[row] * self.scales[col] * self.zero.constant(new);
                own.plus_product(own.constant(old), self.finite(columns, column, at))
                    .store(columns, column * STRIDE + at);
            }
        }
    }

    #[inline(always)]
    fn gather(&self, body: usize, first_component: usize, at: usize) -> Wide3<S> {
        let (rows, mut parts) = (&self.block.rows[body][self.block.elements.start + at..], [self.zero; 3]);
        for (axis, part) in parts.iter_mut().enumerate() {
            *part = Wide::gather(self.zero.simd, self.block.state.columns[first_component + axis], rows);
        }
        Wide3(parts)
    }

    /// Writes the six rigid motions to `reflections`, orthonormal or 0. The last is the turn about the longest arm, which moves no body of a line.
    #[inline(always)]
    fn find_rigid_motions(&mut self, at: usize) {
        let (zero, one, len) = (self.zero, self.zero.constant(1.0), self.len);
        let (origin, mut arms) = (self.gather(0, 0, at), [Wide3([zero; 3]); 8]);
        let (mut longest, mut square) = (Wide3([one, zero, zero]), zero);
        for (body, arm) in arms.iter_mut().enumerate().take(self.block.rows.len()).skip(1) {
            *arm = self.gather(body, 0, at).plus(zero - one, origin);
            let own = arm.dot(*arm);
            for (longest, part) in longest.0.iter_mut().zip(arm.0) {
                *longest = square.where_less(own, part, *longest);
            }
            square = square.max(own);
        }
        let size = square.where_zero(one, square.sqrt());
        let inverse = one / size;
        let along @ Wide3([x, y, z]) = longest.times(inverse);
        let (high, low) = (x.abs(), z.abs());
        let across = Wide3([
            low.where_less(high, zero - y, zero),
            low.where_less(high, x, zero - z),
            low.where_less(high, zero, y),
        ]);
        let (mut middle, mut count) = (Wide3([zero; 3]), 0.0);
        for node in self.block.nodes.iter().filter(|node| !node.is_turn) {
            (middle, count) = (middle.plus(one, arms[node.body]), count + 1.0);
        }
        let (to_middle, shift) =
            (one.constant(-1.0 / f64::max(count, 1.0)), one.constant(f64::max(count, 1.0).sqrt().recip()));
        self.reflections.fill(zero);
        for (place, node) in self.block.nodes.iter().enumerate() {
            for (which, axis) in [across, along.cross(across), along].into_iter().enumerate() {
                let motion = if node.is_turn {
                    axis
                } else {
                    axis.cross(arms[node.body].plus(to_middle, middle)).times(inverse)
                };
                self.reflections[(3 + which) * len + 3 * place..][..3].copy_from_slice(&motion.0);
                self.reflections[which * len + 3 * place + which] = if node.is_turn { zero } else { shift };
                self.scales[3 * place + which] = if node.is_turn { size } else { one };
            }
        }
        // Turns about the middle are orthogonal to shifts. Gram and Schmidt's method makes them so to each other.
        for axis in 3..6 {
            let (turn, later) = self.reflections[axis * len..].split_at_mut(len);
            let length = dot(zero, turn, turn).sqrt();
            let scale = length.where_less(one.constant(1e-7), zero, one / length);
            for part in &mut *turn {
                *part = *part * scale;
            }
            for other in later.chunks_exact_mut(len) {
                add_scaled(other, zero - dot(zero, other, turn), turn);
            }
        }
    }

    /// Turns those into reflections I − w wᵀ, by a QR factorisation.
    #[inline(always)]
    fn find_reflections(&mut self) {
        let (zero, one, len) = (self.zero, self.zero.constant(1.0), self.len);
        self.first = len.min(6);
        for axis in 0..len.min(6) {
            let (w, later) = self.reflections[axis * len..].split_at_mut(len);
            w[..axis].fill(zero);
            let (w, least) = (&mut w[axis..], one.constant(1e-7));
            let length = dot(zero, w, w).sqrt();
            self.is_deformation[axis] = length.where_less(least, one, zero);
            let scale = length.where_less(least, zero, one / (length * (length + w[0].abs())).sqrt());
            w[0] = w[0] + w[0].where_less(zero, zero - length, length);
            for part in &mut *w {
                *part = *part * scale;
            }
            for motion in later.chunks_exact_mut(len) {
                let share = zero - dot(zero, &motion[axis..], w);
                add_scaled(&mut motion[axis..], share, w);
            }
            if self.is_deformation[axis].greatest() > 0.0 {
                self.first = self.first.min(axis);
            }
        }
    }

    /// Leaves K⁺ in the part of the matrix from `first` on.
    #[inline(always)]
    fn keep_deformation(&mut self) {
        self.find_reflections();
        for axis in 0..self.len.min(6) {
            self.matrix.reflect(&self.reflections[axis * self.len..][..self.len], axis.min(self.first));
        }
        for rigid in self.first..self.len.min(6) {
            for other in self.first..self.len {
                self.matrix.set(rigid, other, self.matrix.at(rigid, other) * self.is_deformation[rigid]);
            }
        }
        self.matrix.keep_positive(self.first);
    }

    /// Makes the matrix Pᵀ K⁺ P.
    #[inline(always)]
    fn turn_back(&mut self) {
        for rigid in 0..self.first {
            for other in 0..self.len {
                self.matrix.set(rigid, other, self.zero);
            }
        }
        for (axis, w) in self.reflections.chunks_exact(self.len).enumerate().take(self.len).rev() {
            self.matrix.reflect(w, axis);
        }
    }

    /// Writes Pᵀ K⁺ P v to `forces`, and gives its product with v. For a `whole` K that is definite, the reflections are
    /// still the rigid motions, and I − w wᵀ takes those out.
    #[inline(always)]
    fn damp(
        &self,
        whole: Option<&LaneBlocks<S>>,
        at: usize,
        velocities: &mut [Wide<S>],
        forces: &mut [Wide<S>],
    ) -> Wide<S> {
        let (zero, first, len) = (self.zero, self.first, self.len);
        for (place, node) in self.block.nodes.iter().enumerate() {
            let rate = self.gather(node.body, if node.is_turn { Input::OMEGA } else { 3 }, at);
            velocities[3 * place..][..3].copy_from_slice(&rate.times(self.scales[3 * place]).0);
        }
        for axis in 0..len.min(6) {
            let w = &self.reflections[axis * len..][..len];
            add_scaled(velocities, zero - dot(zero, velocities, w), w);
        }
        if let Some(whole) = whole {
            whole.multiply(velocities, forces);
        } else {
            for (row, force) in forces.iter_mut().enumerate() {
                *force = if row < first {
                    zero
                } else {
                    dot(zero, &self.matrix.row(row)[first..], &velocities[first..])
                };
            }
        }
        let power = dot(zero, forces, velocities);
        for axis in (0..len.min(6)).rev() {
            let w = &self.reflections[axis * len..][..len];
            add_scaled(forces, zero - dot(zero, forces, w), w);
        }
        for (force, &scale) in forces.iter_mut().zip(&self.scales) {
            *force = *force * scale;
        }
        power
    }
}
