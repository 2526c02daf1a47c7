//! Cones in batches of `N` that share no block, so that a sweep relaxes each batch in SIMD lanes.

use pulp::Simd;

use super::cone::{Cone, ConeRows};
use crate::numerics::Six;
use crate::platform::wide::{Transposer, Wide};

/// In a lane that holds no cone.
const EMPTY: u32 = u32::MAX;

type Lanes<const N: usize> = [f64; N];
/// The two blocks of z, for the lanes of one vector.
type Blocks<S> = [[Wide<S>; 6]; 2];

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Row<const N: usize> {
    entries: [[Lanes<N>; 6]; 2],
    offset: Lanes<N>,
    multiplier: Lanes<N>,
    /// The multiplier after the sweep before.
    previous: Lanes<N>,
}

/// The rows that are relaxed together: one with bounds, or the two of a friction.
#[derive(Clone, Copy)]
#[repr(C)]
struct Group<const N: usize, const ROWS: usize> {
    rows: [Row<N>; ROWS],
    /// |J|² of the longest row, and 1 over that.
    square: Lanes<N>,
    inverse: Lanes<N>,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Batch<const N: usize> {
    group: Group<N, 1>,
    bounds: [Lanes<N>; 2],
    weight: Lanes<N>,
    blocks: [[u32; N]; 2],
    cones: [u32; N],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Friction<const N: usize> {
    group: Group<N, 2>,
    mu: Lanes<N>,
}

#[derive(Default)]
pub(super) struct Batches<const N: usize> {
    all: Vec<Batch<N>>,
    /// So many for each batch.
    frictions: Vec<Friction<N>>,
    frictions_each: usize,
}

impl<const N: usize> Row<N> {
    const ZERO: Self = {
        let zero = [0.0; N];
        Self { entries: [[zero; 6]; 2], offset: zero, multiplier: zero, previous: zero }
    };

    /// Gives Nesterov's step, which z has taken since the last sweep, the multiplier after it, and the one that would make w = 0.
    #[inline(always)]
    fn propose<S: Simd>(
        &mut self,
        z: &Blocks<S>,
        [beta, inverse]: [Wide<S>; 2],
        lane: usize,
    ) -> [Wide<S>; 3] {
        let (simd, last) = (beta.simd, Wide::load(beta.simd, &self.multiplier, lane));
        let step = beta * (last - Wide::load(simd, &self.previous, lane));
        last.store(&mut self.previous, lane);
        let (mut first, mut second) = (Wide::load(simd, &self.offset, lane), Wide::splat(simd, 0.0));
        for (part, (&a, &b)) in z[0].iter().zip(&z[1]).enumerate() {
            first = first.plus_product(Wide::load(simd, &self.entries[0][part], lane), a);
            second = second.plus_product(Wide::load(simd, &self.entries[1][part], lane), b);
        }
        [step, last + step, last + step - inverse * (first + second)]
    }

    /// Gives the change.
    #[inline(always)]
    fn set<S: Simd>(&mut self, z: &mut Blocks<S>, [before, after]: [Wide<S>; 2], lane: usize) -> Wide<S> {
        let change = after - before;
        after.store(&mut self.multiplier, lane);
        for (z, entry) in z.as_flattened_mut().iter_mut().zip(self.entries.as_flattened()) {
            *z = z.plus_product(change, Wide::load(change.simd, entry, lane));
        }
        change
    }

    /// Adds what the multiplier does to z. Gives |J|².
    #[inline(always)]
    fn fill(&mut self, lane: usize, cone: &Cone, at: usize, [a, b]: &[Six; 2], z: &mut [Six]) -> f64 {
        for part in 0..6 {
            (self.entries[0][part][lane], self.entries[1][part][lane]) = (a[part], b[part]);
        }
        let multiplier = cone.law.multiplier[at];
        (self.offset[lane], self.multiplier[lane]) = (cone.law.offset[at], multiplier);
        z[cone.blocks[0] as usize] += multiplier * a;
        z[cone.blocks[1] as usize] += multiplier * b;
        a.norm_squared() + b.norm_squared()
    }
}

impl<const N: usize, const ROWS: usize> Group<N, ROWS> {
    const ZERO: Self = Self { rows: [Row::ZERO; ROWS], square: [0.0; N], inverse: [0.0; N] };

    fn set_square(&mut self, lane: usize, square: f64) {
        (self.square[lane], self.inverse[lane]) = (square, if square > 0.0 { 1.0 / square } else { 0.0 });
    }
}

impl<const N: usize> Batch<N> {
    /// Makes the cones in one vector's lanes obey their laws. Adds to the totals of [`Batches::sweep`].
    #[inline(always)]
    fn relax<S: Simd>(
        &mut self,
        frictions: &mut [Friction<N>],
        z: &mut Blocks<S>,
        (beta, lane): (Wide<S>, usize),
        [agreements, errors, squares]: &mut [Lanes<N>; 3],
    ) {
        let (simd, Group { rows: [row], square, inverse }) = (beta.simd, &mut self.group);
        let [step, before, free] = row.propose(z, [beta, Wide::load(simd, inverse, lane)], lane);
        let normal =
            free.max(Wide::load(simd, &self.bounds[0], lane)).min(Wide::load(simd, &self.bounds[1], lane));
        let residual = Wide::load(simd, square, lane) * row.set(z, [before, normal], lane);
        let (mut sum, mut error) =
            (Wide::load(simd, agreements, lane).plus_product(residual, step), residual.abs());
        for Friction { group: Group { rows: [first, second], square, inverse }, mu } in frictions {
            let (inverse, square) = (Wide::load(simd, inverse, lane), Wide::load(simd, square, lane));
            let [first_step, first_before, p] = first.propose(z, [beta, inverse], lane);
            let [second_step, second_before, q] = second.propose(z, [beta, inverse], lane);
            let limit = Wide::load(simd, mu, lane) * normal.max(Wide::splat(simd, 0.0));
            let share = limit
                / (p * p).plus_product(q, q).sqrt().max(limit.max(Wide::splat(simd, f64::MIN_POSITIVE)));
            let (p, q) = (
                first.set(z, [first_before, share * p], lane),
                second.set(z, [second_before, share * q], lane),
            );
            sum = sum.plus_product(square, (p * first_step).plus_product(q, second_step));
            error = error.max(square * p.abs().max(q.abs()));
        }
        sum.store(agreements, lane);
        let error = Wide::load(simd, &self.weight, lane) * error;
        Wide::load(simd, errors, lane).max(error).store(errors, lane);
        Wide::load(simd, squares, lane).plus_product(error, error).store(squares, lane);
    }
}

impl<const N: usize> Batches<N> {
    /// Makes room for so many `batches`.
    pub fn clear(&mut self, frictions_each: usize, batches: usize) {
        self.all.clear();
        self.all.reserve(batches);
        self.frictions.clear();
        self.frictions.reserve(batches * frictions_each);
        self.frictions_each = frictions_each;
    }

    /// Adds a batch of the cones at these places, and adds to z what their multipliers do.
    pub fn push(&mut self, places: &[u32], cones: &[Cone], rows: &impl ConeRows, z: &mut [Six]) {
        let (first, zero) = (self.frictions.len(), [0.0; N]);
        self.frictions.resize(first + self.frictions_each, Friction { group: Group::ZERO, mu: zero });
        let batch = Batch {
            group: Group::ZERO,
            bounds: [zero; 2],
            weight: zero,
            blocks: [[0; N]; 2],
            cones: [EMPTY; N],
        };
        let batch = self.all.push_mut(batch);
        for (lane, &place) in (0..N).zip(places) {
            let (cone, normal) = (&cones[place as usize], rows(place as usize, 0));
            (batch.cones[lane], batch.weight[lane]) = (place, cone.weight);
            for side in 0..2 {
                (batch.blocks[side][lane], batch.bounds[side][lane]) =
                    (cone.blocks[side], cone.law.bounds[side]);
            }
            let square = batch.group.rows[0].fill(lane, cone, 0, &normal, z);
            batch.group.set_square(lane, square);
            for (index, friction) in self.frictions[first..].iter_mut().enumerate().take(cone.frictions()) {
                let mut square = 0.0f64;
                for axis in 0..2 {
                    let (at, row) = (1 + 2 * index + axis, &mut friction.group.rows[axis]);
                    square = square.max(row.fill(lane, cone, at, &rows(place as usize, at), z));
                }
                friction.group.set_square(lane, square);
                friction.mu[lane] = cone.law.mu[index];
            }
        }
    }

    pub fn scale_multipliers(&mut self, factor: f64) {
        let normals = self.all.iter_mut().flat_map(|batch| &mut batch.group.rows);
        for row in normals.chain(self.frictions.iter_mut().flat_map(|friction| &mut friction.group.rows)) {
            row.multiplier.iter_mut().for_each(|multiplier| *multiplier *= factor);
        }
    }

    /// Adds Jᵀ λ.
    pub fn add_impulses(&self, z: &mut [Six]) {
        for (index, Batch { group, blocks, .. }) in self.all.iter().enumerate() {
            let frictions = &self.frictions[index * self.frictions_each..][..self.frictions_each];
            for Row { entries, multiplier, .. } in
                group.rows.iter().chain(frictions.iter().flat_map(|it| &it.group.rows))
            {
                for lane in (0..N).filter(|&lane| multiplier[lane] != 0.0) {
                    for (entries, blocks) in entries.iter().zip(blocks) {
                        z[blocks[lane] as usize] +=
                            multiplier[lane] * Six::from_fn(|part, _| entries[part][lane]);
                    }
                }
            }
        }
    }

    pub fn write_multipliers(&self, cones: &mut [Cone]) {
        for (index, batch) in self.all.iter().enumerate() {
            let frictions = &self.frictions[index * self.frictions_each..][..self.frictions_each];
            for (lane, &place) in batch.cones.iter().enumerate().filter(|it| *it.1 != EMPTY) {
                let found = &mut cones[place as usize].law.multiplier;
                found[0] = batch.group.rows[0].multiplier[lane];
                for (index, [p, q]) in frictions.iter().map(|it| &it.group.rows).enumerate() {
                    (found[1 + 2 * index], found[2 + 2 * index]) = (p.multiplier[lane], q.multiplier[lane]);
                }
            }
        }
    }

    /// Makes each cone obey its law in turn. Gives the product of the changes with Nesterov's step, weighted by the
    /// diagonal, the greatest error that it met, and the sum of their squares.
    #[inline(always)]
    pub fn sweep<S: Simd>(&mut self, simd: S, all: &mut [Six], beta: f64) -> [f64; 3] {
        let (mut totals, beta, transposer) = ([[0.0; N]; 3], Wide::splat(simd, beta), Transposer::new(simd));
        for (index, batch) in self.all.iter_mut().enumerate() {
            let frictions = &mut self.frictions[index * self.frictions_each..][..self.frictions_each];
            for lane in (0..N / S::F64_LANES).map(|vector| vector * S::F64_LANES) {
                let mut z = [
                    transposer.gather(all, &batch.blocks[0][lane..]),
                    transposer.gather(all, &batch.blocks[1][lane..]),
                ];
                batch.relax(frictions, &mut z, (beta, lane), &mut totals);
                transposer.scatter(&z[0], all, &batch.blocks[0][lane..]);
                transposer.scatter(&z[1], all, &batch.blocks[1][lane..]);
            }
        }
        [totals[0].iter().sum(), totals[1].into_iter().fold(0.0, f64::max), totals[2].iter().sum()]
    }
}
