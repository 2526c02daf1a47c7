//! Linear springs between two bodies, ordered for speed.
//!
//! In a cloth, a rope or a lattice, most springs follow one whose ends are both a row earlier. Such
//! a run reads and writes whole stretches of the state's columns, in SIMD lanes.

use std::ops::Range;

use pulp::Simd;
use rustc_hash::FxHashMap;

use super::{Constants, Line, Plain};
use crate::geometry::Vec3;
use crate::model::{Columns, Loads};
use crate::platform::simd::{Roots, before_alignment, dot, load, store};
use crate::platform::threads;
use crate::thresholds::MIN_SPRINGS_FOR_THREADS;

/// A run stays within so many rows, so that the runs across them find them in the first cache.
const LONGEST: usize = 256;
/// Two vectors of the widest kind.
const SHORTEST: usize = 16;

struct Run {
    /// The ends of its first spring.
    rows: [u32; 2],
    len: u32,
    /// Where its k, damping and rest begin among the numbers.
    constants: [u32; 3],
}

/// The springs that lie wholly within some rows, and that one thread can so take.
#[derive(Default)]
struct Part {
    runs: Vec<Run>,
    loose: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Runs {
    /// For each `rows_per_part` rows; and the same from half a part on, for the springs across those ends.
    parts: [Vec<Part>; 2],
    rows_per_part: usize,
    /// The springs that are too long for either.
    others: Part,
    numbers: Vec<f64>,
}

impl Runs {
    /// Sorts the springs, which also keeps other passes over them within the cache.
    pub fn new(springs: &mut Vec<Plain>, bodies: usize) -> Self {
        let rows_per_part = (bodies / 64).max(4096).next_multiple_of(2 * LONGEST);
        let mut runs = Self { rows_per_part, ..Self::default() };
        runs.parts
            .iter_mut()
            .for_each(|parts| parts.resize_with(bodies.div_ceil(rows_per_part), Part::default));
        // By the stretch of the first row, by the gap to the second, and by the first row.
        let key = |(&([a, b], _), index): (&Plain, u32)| {
            let [first, gap, stretch] = [a.min(b), a.abs_diff(b), LONGEST as u32].map(u64::from);
            (((first / stretch) << 40) + gap * stretch + first % stretch, index)
        };
        let mut sorted: Vec<(u64, u32)> = springs.iter().zip(0..).map(key).collect();
        sorted.sort_unstable();
        let places = sorted.iter_mut().zip(0..);
        *springs = places.map(|((_, index), new)| springs[std::mem::replace(index, new) as usize]).collect();
        let ends = |index: u32| {
            let [a, b] = springs[index as usize].0;
            [a.min(b), a.max(b)]
        };
        let part_of = |index: u32| {
            let within = |phase: usize| {
                let [a, b] = ends(index)
                    .map(|row| Some((row as usize).checked_sub(phase * rows_per_part / 2)? / rows_per_part));
                a.filter(|_| a == b).map(|part| (phase, part))
            };
            if bodies <= rows_per_part { Some((0, 0)) } else { within(0).or_else(|| within(1)) }
        };
        let follows = |a: &(u64, u32), b: &(u64, u32)| {
            b.0 == a.0 + 1 && !b.0.is_multiple_of(LONGEST as u64) && part_of(a.1) == part_of(b.1)
        };
        let mut uniform = FxHashMap::default();
        for alike in sorted.chunk_by(follows) {
            let (first, indices) = (alike[0].1, alike.iter().map(|entry| entry.1));
            if alike.len() < SHORTEST {
                runs.part(part_of(first)).loose.extend(indices);
                continue;
            }
            let fields: [fn(Constants) -> f64; 3] = [|it| it.k, |it| it.damping, |it| it.rest];
            let constants = fields.map(|field| {
                runs.keep(indices.clone().map(|index| field(springs[index as usize].1)), &mut uniform)
            });
            let run = Run { rows: ends(first), len: alike.len() as u32, constants };
            runs.part(part_of(first)).runs.push(run);
        }
        runs
    }

    fn part(&mut self, place: Option<(usize, usize)>) -> &mut Part {
        place.map_or(&mut self.others, |(phase, index)| &mut self.parts[phase][index])
    }

    /// Returns where they begin. Runs of one value share theirs, which so stay in the cache.
    fn keep(&mut self, values: impl Iterator<Item = f64>, uniform: &mut FxHashMap<(u64, usize), u32>) -> u32 {
        let start = self.numbers.len();
        self.numbers.extend(values);
        let new = &self.numbers[start..];
        if new.iter().any(|value| *value != new[0]) {
            return start as u32;
        }
        let shared = *uniform.entry((new[0].to_bits(), new.len())).or_insert(start as u32);
        if shared as usize != start {
            self.numbers.truncate(start);
        }
        shared
    }

    pub fn add_to(&self, springs: &[Plain], motion: Columns, loads: &mut Loads) {
        if springs.is_empty() {
            return;
        }
        let add = |part: &Part, first_row: usize, loads: [&mut [f64]; 3]| {
            let mut pass = Pass { numbers: &self.numbers, motion, first_row, loads };
            if !part.runs.is_empty() {
                crate::platform::simd::processor().dispatch(AlongRuns(&mut pass, &part.runs));
            }
            if !part.loose.is_empty() {
                pass.add_each(part.loose.iter().map(|&index| springs[index as usize]));
            }
        };
        for (parts, first) in
            self.parts.iter().zip([0, self.rows_per_part / 2]).filter(|(_, first)| *first < motion.len)
        {
            let [x, y, z] = loads.0.each_mut().map(|column| column[first..].chunks_mut(self.rows_per_part));
            let items = parts.iter().zip(x.zip(y).zip(z)).enumerate();
            let add_part =
                |(index, (part, ((x, y), z)))| add(part, first + index * self.rows_per_part, [x, y, z]);
            if springs.len() < MIN_SPRINGS_FOR_THREADS {
                items.for_each(add_part)
            } else {
                threads::for_each(items, add_part)
            }
        }
        add(&self.others, 0, loads.0.each_mut().map(|column| &mut **column));
    }
}

struct Pass<'a, 'b> {
    numbers: &'a [f64],
    motion: Columns<'a>,
    /// The row at which `loads` begin.
    first_row: usize,
    loads: [&'b mut [f64]; 3],
}

impl Pass<'_, '_> {
    #[inline(always)]
    fn add_each(&mut self, springs: impl Iterator<Item = Plain>) {
        // Slices of one known length, so that one bounds check serves all.
        let (len, first) = (self.loads[0].len(), self.first_row);
        let [x, y, z, vx, vy, vz] =
            std::array::from_fn(|component| &self.motion.column(component)[first..][..len]);
        let [fx, fy, fz] = self.loads.each_mut().map(|column| &mut column[..len]);
        for (rows, constants) in springs {
            let (a, b) = (rows[0] as usize - first, rows[1] as usize - first);
            let offset = Vec3::new(x[b] - x[a], y[b] - y[a], z[b] - z[a]);
            let line = Line::new(offset, Vec3::new(vx[b] - vx[a], vy[b] - vy[a], vz[b] - vz[a]));
            let force = constants.tension(&line) * line.direction;
            (fx[a], fy[a], fz[a]) = (fx[a] + force.x, fy[a] + force.y, fz[a] + force.z);
            (fx[b], fy[b], fz[b]) = (fx[b] - force.x, fy[b] - force.y, fz[b] - force.z);
        }
    }

    #[cold]
    fn add_one_by_one(&mut self, run: &Run) {
        let numbers = self.numbers;
        self.add_each((0..run.len).map(|at| {
            let [k, damping, rest] = run.constants.map(|start| numbers[(start + at) as usize]);
            (run.rows.map(|row| row + at), Constants { k, damping, rest })
        }));
    }
}

/// A run's stretches: the state at each end, and its constants.
struct Stretches<'a> {
    ends: [[&'a [f64]; 6]; 2],
    constants: [&'a [f64]; 3],
}

impl Stretches<'_> {
    #[inline(always)]
    fn differences<S: Simd>(&self, simd: S, components: Range<usize>, at: usize) -> [S::f64s; 3] {
        let mut parts = [simd.splat_f64s(0.0); 3];
        for (part, component) in parts.iter_mut().zip(components) {
            *part =
                simd.sub_f64s(load::<S>(self.ends[1][component], at), load::<S>(self.ends[0][component], at));
        }
        parts
    }

    /// The offsets of two vectors of springs, and their lengths with the inverses.
    #[inline(always)]
    fn measure<S: Simd>(&self, simd: S, roots: Roots<S>, first: usize) -> Measured<S> {
        let offsets =
            [self.differences(simd, 0..3, first), self.differences(simd, 0..3, first + S::F64_LANES)];
        (offsets, roots.of([dot(simd, offsets[0], offsets[0]), dot(simd, offsets[1], offsets[1])]))
    }

    /// Writes the forces on their first ends, and returns something that is finite if those are.
    #[inline(always)]
    fn forces<S: Simd>(
        &self,
        simd: S,
        (offsets, lengths): Measured<S>,
        first: usize,
        out: &mut Forces,
    ) -> S::f64s {
        let [k, damping, rest] = self.constants;
        for half in 0..2 {
            let (at, offset, [length, inverse]) = (first + half * S::F64_LANES, offsets[half], lengths[half]);
            let viscous =
                simd.mul_f64s(load::<S>(damping, at), dot(simd, offset, self.differences(simd, 3..6, at)));
            let elastic = simd.mul_f64s(load::<S>(k, at), simd.sub_f64s(length, load::<S>(rest, at)));
            let per_length = simd.mul_f64s(simd.mul_add_e_f64s(viscous, inverse, elastic), inverse);
            for (column, part) in out.0.iter_mut().zip(offset) {
                store::<S>(column, at, simd.mul_f64s(per_length, part));
            }
        }
        simd.add_f64s(lengths[0][1], lengths[1][1])
    }
}

type Measured<S> = ([[<S as Simd>::f64s; 3]; 2], [[<S as Simd>::f64s; 2]; 2]);

/// The forces of one run, on whole lines of the cache.
#[repr(align(64))]
struct Forces([[f64; LONGEST]; 3]);

struct AlongRuns<'r, 'a, 'b>(&'r mut Pass<'a, 'b>, &'r [Run]);

impl pulp::WithSimd for AlongRuns<'_, '_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self(pass, runs), width, mut forces) = (self, 2 * S::F64_LANES, Forces([[0.0; LONGEST]; 3]));
        let roots = Roots::new(simd);
        for run in runs {
            let (len, [a, b]) =
                ((run.len as usize).clamp(SHORTEST, LONGEST), run.rows.map(|row| row as usize));
            let mut stretches = Stretches { ends: [[&[]; 6]; 2], constants: [&[]; 3] };
            for component in 0..6 {
                let column = pass.motion.column(component);
                (stretches.ends[0][component], stretches.ends[1][component]) =
                    (&column[a..][..len], &column[b..][..len]);
            }
            for (stretch, start) in stretches.constants.iter_mut().zip(run.constants) {
                *stretch = &pass.numbers[start as usize..][..len];
            }
            // The next roots are under way while these are used. The last vectors overlap those before them.
            let (mut check, mut first, mut measured) =
                (simd.splat_f64s(0.0), 0, stretches.measure(simd, roots, 0));
            while first < len - width {
                let next = (first + width).min(len - width);
                let now = std::mem::replace(&mut measured, stretches.measure(simd, roots, next));
                check = simd.add_f64s(check, stretches.forces(simd, now, first, &mut forces));
                first = next;
            }
            check = simd.add_f64s(check, stretches.forces(simd, measured, len - width, &mut forces));
            // Ends that meet have a direction of their own.
            if !simd.reduce_sum_f64s(check).is_finite() {
                pass.add_one_by_one(run);
                continue;
            }
            for (row, sign) in [(a, 1.0), (b, -1.0)] {
                for (column, forces) in pass.loads.iter_mut().zip(&forces.0) {
                    add_signed(simd, &mut column[row - pass.first_row..][..len], sign, &forces[..len]);
                }
            }
        }
    }
}

#[inline(always)]
fn add_signed<S: Simd>(simd: S, loads: &mut [f64], sign: f64, forces: &[f64]) {
    let (len, sign, first) = (loads.len(), simd.splat_f64s(sign), before_alignment(loads) % S::F64_LANES);
    // The vectors at both ends may overlap the aligned ones, and so are read before those are written.
    let last = len - S::F64_LANES;
    let start = simd.mul_add_e_f64s(sign, load::<S>(forces, 0), load::<S>(loads, 0));
    let end = simd.mul_add_e_f64s(sign, load::<S>(forces, last), load::<S>(loads, last));
    for (load, &force) in
        S::as_mut_simd_f64s(&mut loads[first..]).0.iter_mut().zip(S::as_simd_f64s(&forces[first..]).0)
    {
        *load = simd.mul_add_e_f64s(sign, force, *load);
    }
    store::<S>(loads, 0, start);
    store::<S>(loads, last, end);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::scatter;

    proptest! {
        #![proptest_config(crate::testing::seeded(12))]

        /// Families of springs across one or several parts, with holes.
        #[test]
        fn runs_give_hookes_forces(bodies in 20..11_000u32, gaps in prop::collection::vec(1..5000u32, 1..4), hole in 17..400u32) {
            let (len, mut springs) = (bodies as usize, Vec::new());
            let y: Vec<f64> = (0..6 * len).map(scatter).collect();
            let (motion, mut expected) = (Columns::compact(&y, len), vec![Vec3::zeros(); len]);
            for gap in gaps.iter().map(|gap| gap % (bodies / 2) + 1) {
                for (a, b) in (0..bodies - gap).filter(|a| a % hole != 0).map(|a| (a as usize, (a + gap) as usize)) {
                    let (k, damping, rest) = (2.0 + scatter(a), 0.3, f64::from(a as u32 / 100 % 2));
                    let (offset, velocity) = (motion.pos(b) - motion.pos(a), motion.vel(b) - motion.vel(a));
                    let force = (k * (offset.norm() - rest) + damping * velocity.dot(&offset.normalize())) * offset.normalize();
                    (expected[a], expected[b]) = (expected[a] + force, expected[b] - force);
                    springs.push(([b as u32, a as u32], Constants { k, damping, rest }));
                }
            }
            let runs = Runs::new(&mut springs, len);
            let worst = crate::platform::simd::on_each_processor(|| {
                let mut forces = vec![0.0; 3 * len];
                let mut loads = Loads::new(&mut forces, len);
                runs.add_to(&springs, motion, &mut loads);
                crate::numerics::largest((0..len).map(|row| (loads.get(row) - expected[row]).norm()))
            });
            prop_assert!(worst.iter().all(|&error| error < 1e-13), "{worst:?}");
        }
    }
}
