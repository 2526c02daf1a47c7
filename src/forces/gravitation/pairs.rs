//! The direct sum: one body against many in SIMD lanes, and stripes of bodies on threads.

use std::ops::Range;

use pulp::Simd;

use crate::error::Result;
use crate::model::Loads;
use crate::numerics::is_finite;
use crate::platform::simd::{Roots, load, processor, store};
use crate::platform::{budget, threads};
use crate::thresholds::{
    MAX_BODIES_FOR_SCALAR_GRAVITATION, MIN_BODIES_FOR_THREADS, MIN_BODIES_FOR_WIDE_STRIPES,
};

/// x, y, z and the mass.
pub(crate) type PointMasses<'a> = [&'a [f64]; 4];

/// The bodies of one stripe pull all before them, into forces of the stripe's own.
fn stripe_of(count: usize) -> usize {
    if count < MIN_BODIES_FOR_WIDE_STRIPES { 128 } else { 256 }
}

/// The pairs that take as long as an operation of the interpreter.
pub(crate) const PAIRS_PER_OPERATION: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Field {
    g: f64,
    softening_squared: f64,
    is_wide: bool,
}

/// One body against others.
struct Pull<'a, 'b, const MUTUAL: bool> {
    field: Field,
    body: [f64; 4],
    others: PointMasses<'a>,
    /// Theirs, if the pull is mutual.
    loads: [&'b mut [f64]; 3],
}

impl<const MUTUAL: bool> pulp::WithSimd for Pull<'_, '_, MUTUAL> {
    /// The force on the body.
    type Output = [f64; 3];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [f64; 3] {
        let Self { field, body, others, loads: [fx, fy, fz] } = self;
        let (len, strength, zero) = (others[3].len(), field.g * body[3], simd.splat_f64s(0.0));
        let others = [&others[0][..len], &others[1][..len], &others[2][..len], others[3]];
        let kept = if MUTUAL { len } else { 0 };
        let (mut loads, mut totals, roots) =
            ([&mut fx[..kept], &mut fy[..kept], &mut fz[..kept]], [zero; 3], Roots::new(simd));
        let (width, mut first) = (2 * S::F64_LANES, 0);
        // The next roots are under way while these are used.
        let mut distances = if field.is_wide && len >= width {
            field.distances(simd, roots, body, others, 0)
        } else {
            [[zero; 2]; 2]
        };
        while field.is_wide && first + width <= len {
            let now = distances;
            if first + 2 * width <= len {
                distances = field.distances(simd, roots, body, others, first + width);
            }
            for (half, [_, inverse]) in now.into_iter().enumerate() {
                let at = first + half * S::F64_LANES;
                let strength = simd.mul_f64s(simd.splat_f64s(strength), load::<S>(others[3], at));
                let weight = simd.mul_f64s(simd.mul_f64s(strength, inverse), simd.mul_f64s(inverse, inverse));
                for axis in 0..3 {
                    let offset = simd.sub_f64s(load::<S>(others[axis], at), simd.splat_f64s(body[axis]));
                    totals[axis] = simd.mul_add_e_f64s(weight, offset, totals[axis]);
                    if MUTUAL {
                        let load = simd.negate_mul_add_e_f64s(weight, offset, load::<S>(loads[axis], at));
                        store::<S>(loads[axis], at, load);
                    }
                }
            }
            first += width;
        }
        let [x, y, z] = totals;
        let mut total = [simd.reduce_sum_f64s(x), simd.reduce_sum_f64s(y), simd.reduce_sum_f64s(z)];
        for other in first..len {
            let (offset, r2) = field.offset(body, others, other);
            let weight = strength * others[3][other] / (r2 * r2.sqrt());
            for (axis, column) in loads.iter_mut().enumerate() {
                total[axis] += weight * offset[axis];
                if MUTUAL {
                    column[other] -= weight * offset[axis];
                }
            }
        }
        total
    }
}

pub(crate) fn body_at(bodies: PointMasses, row: usize) -> [f64; 4] {
    bodies.map(|column| column[row])
}

pub(crate) fn part_of(bodies: PointMasses, rows: Range<usize>) -> PointMasses {
    bodies.map(|column| &column[rows.clone()])
}

impl Field {
    pub fn new(g: f64, softening_squared: f64, bodies: PointMasses) -> Self {
        Self { g, softening_squared, is_wide: bodies[3].len() > MAX_BODIES_FOR_SCALAR_GRAVITATION }
    }

    #[inline(always)]
    fn offset(self, body: [f64; 4], others: PointMasses, other: usize) -> ([f64; 3], f64) {
        let [x, y, z] = [others[0][other] - body[0], others[1][other] - body[1], others[2][other] - body[2]];
        ([x, y, z], x * x + y * y + z * z + self.softening_squared)
    }

    /// To two vectors of others, with the inverses.
    #[inline(always)]
    fn distances<S: Simd>(
        self,
        simd: S,
        roots: Roots<S>,
        body: [f64; 4],
        others: PointMasses,
        first: usize,
    ) -> [[S::f64s; 2]; 2] {
        let mut squares = [simd.splat_f64s(self.softening_squared); 2];
        for (half, square) in squares.iter_mut().enumerate() {
            for axis in 0..3 {
                let theirs = load::<S>(others[axis], first + half * S::F64_LANES);
                let offset = simd.sub_f64s(theirs, simd.splat_f64s(body[axis]));
                *square = simd.mul_add_e_f64s(offset, offset, *square);
            }
        }
        roots.of(squares)
    }

    /// Runs `fill` on zeros. If it fails, it runs again pair by pair, which keeps a NaN to the pair that caused it.
    pub fn fill(self, out: &mut [f64], fill: impl Fn(Self, &mut [f64])) {
        out.fill(0.0);
        fill(self, out);
        if self.is_wide && !is_finite(out) {
            Self { is_wide: false, ..self }.fill(out, fill);
        }
    }

    /// The force of `others` on a body.
    pub fn force_on(self, body: [f64; 4], others: PointMasses) -> [f64; 3] {
        processor().dispatch(Pull::<false> { field: self, body, others, loads: [&mut [], &mut [], &mut []] })
    }

    /// Adds the forces between each of `rows` and all before it.
    pub fn add_mutual(self, bodies: PointMasses, rows: Range<usize>, loads: &mut Loads) {
        /// So many others stay in the first cache while all the rows pull them.
        const BLOCK: usize = 512;
        for first in (0..rows.end).step_by(BLOCK) {
            for row in rows.start.max(first + 1)..rows.end {
                let (body, others) = (body_at(bodies, row), part_of(bodies, first..row.min(first + BLOCK)));
                let theirs = loads.0.each_mut().map(|column| &mut column[first..]);
                let force = processor().dispatch(Pull::<true> { field: self, body, others, loads: theirs });
                loads.add(row, force.into());
            }
        }
    }

    /// The energy of a body with `others`.
    pub fn energy_of(self, body: [f64; 4], others: PointMasses) -> f64 {
        const LANES: usize = 8;
        let sum: f64 = crate::platform::simd::widest(
            #[inline(always)]
            || {
                let (len, mut sums) = (others[3].len(), [0.0; LANES]);
                for first in (0..len - len % LANES).step_by(LANES) {
                    let few = [0, 1, 2, 3].map(|column| &others[column][first..first + LANES]);
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        *sum += few[3][lane] / self.offset(body, few, lane).1.sqrt();
                    }
                }
                let rest = (len - len % LANES..len)
                    .map(|other| others[3][other] / self.offset(body, others, other).1.sqrt());
                sums.into_iter().chain(rest).sum()
            },
        );
        -self.g * body[3] * sum
    }

    /// That of each of `rows` with all before it.
    pub fn mutual_energy(self, bodies: PointMasses, rows: Range<usize>) -> f64 {
        rows.map(|row| self.energy_of(body_at(bodies, row), part_of(bodies, 0..row))).sum()
    }
}

/// Has `work` fill a buffer for each stripe, and hands those to `gather` in order. Between a few of them it can be stopped.
fn by_stripes<T: Default + Send>(
    count: usize,
    buffers: &mut Vec<T>,
    work: impl Fn(Range<usize>, &mut T) + Sync,
    mut gather: impl FnMut(&[T]),
) -> Result<()> {
    const MAX_BUFFERED: usize = 1 << 20;
    let at_once = if count < MIN_BODIES_FOR_THREADS || threads::count() == 1 {
        1
    } else {
        (MAX_BUFFERED / count).max(4 * threads::count())
    };
    let stripe = stripe_of(count);
    for first in (0..count).step_by(at_once * stripe) {
        let end = count.min(first + at_once * stripe);
        budget::spend(1 + (end - first) * (first + end) / 2 / PAIRS_PER_OPERATION)?;
        let starts = (first..end).step_by(stripe);
        buffers.resize_with(buffers.len().max(starts.len()), T::default);
        // Threads work from both ends, and finish together if the short stripes lie in the middle.
        let mut stripes: smallvec::SmallVec<[_; 2]> = starts.clone().zip(&mut *buffers).collect();
        stripes.sort_by_key(|&(start, _)| {
            if (start / stripe).is_multiple_of(2) { -(start as isize) } else { start as isize }
        });
        threads::for_each(stripes.into_iter(), |(start, buffer)| {
            work(start..end.min(start + stripe), buffer)
        });
        gather(&buffers[..starts.len()]);
    }
    Ok(())
}

pub(crate) fn energy(field: Field, bodies: PointMasses) -> Result<f64> {
    let (mut total, work) = (0.0, |rows, energy: &mut f64| *energy = field.mutual_energy(bodies, rows));
    let gather = |energies: &[f64]| energies.iter().for_each(|energy| total += energy);
    by_stripes(bodies[3].len(), &mut Vec::new(), work, gather).map(|()| total)
}

#[derive(Default)]
pub(crate) struct Pairs(Vec<Vec<f64>>);

impl Pairs {
    pub fn add_to(&mut self, field: Field, bodies: PointMasses, loads: &mut Loads) -> Result<()> {
        if !field.is_wide && bodies[3].len() <= stripe_of(0) {
            field.add_mutual(bodies, 1..bodies[3].len(), loads);
            return Ok(());
        }
        let work = |rows: Range<usize>, forces: &mut Vec<f64>| {
            forces.resize(3 * rows.end, 0.0);
            field.fill(forces, |field, forces| {
                field.add_mutual(bodies, rows.clone(), &mut Loads::new(forces, rows.end))
            });
        };
        by_stripes(bodies[3].len(), &mut self.0, work, |stripes| {
            let add = |(axis, column): (usize, &mut &mut [f64])| {
                for forces in stripes {
                    let len = forces.len() / 3;
                    let forces = &forces[axis * len..][..len];
                    column.iter_mut().zip(forces).for_each(|(load, force)| *load += force);
                }
            };
            let columns = loads.0.iter_mut().enumerate();
            if stripes.len() == 1 { columns.for_each(add) } else { threads::for_each(columns, add) }
        })
    }
}
