//! The kernels of a closure over close pairs. Each row is one body with one of its neighbours, and adds only to that
//! body. So a pair is worked out from both sides, and no two threads write to one number.

use std::array::from_fn;
use std::sync::Mutex;

use smallvec::SmallVec;

use super::Compiled;
use crate::forces::pairs::{ClosePairs, Tile};
use crate::forces::stencil::batch::Batch;
use crate::forces::stencil::inputs::{KernelInput, fill_uniforms};
use crate::geometry::Period;
use crate::kernel::{Kernel, Output, Rows, Scalar, Substitution, Truth, dot, norm, reads_sign_of_zero};
use crate::model::{Input, Stage};
use crate::platform::simd::{before_alignment, gather_fours};
use crate::platform::threads::{self, locked};
use crate::thresholds::{MIN_BODIES_FOR_THREADS, MIN_PAIRS_FOR_THREADS, POINTS_IN_TILE};

/// What to add up over each body's neighbours.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PairJob {
    /// A sum's value; or a potential's, less its value at the cutoff, for the earlier body of each pair.
    Value,
    /// The force, the slope of an energy by each sum that it reads, and half of r · f.
    Forces {
        wants_virial: bool,
    },
    Torques,
}

/// A number that each target has.
#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Motion(usize),
    /// By its column among the properties.
    Property(usize),
    Weight(usize),
    /// Its place among the targets.
    Index,
}

/// The slots of these kernels lie beyond a formula's own: from this one on, six for the positions that it does not
/// read and three for weights, and then two for each quantity.
const FIRST_SLOT: usize = 1 << 24;
const FIRST_COLUMN: usize = FIRST_SLOT + 9;

/// Which body of a row: the one that it adds to, or the neighbour.
const OWN: usize = 0;
const OTHER: usize = 1;

pub(super) struct PairPlan {
    job: PairJob,
    /// The cutoff and the period, which are constants of the kernel.
    space: (f64, Period),
    kernel: Kernel,
    /// Those that it reads.
    quantities: Vec<Quantity>,
    /// For each of the kernel's columns, the side and the place among those.
    columns: Vec<(usize, usize)>,
    uniforms: Vec<(usize, KernelInput)>,
    /// For each four of the quantities, those of each point in the order of the list, and then the padding.
    records: Vec<[f64; 4]>,
    /// For each tile, a column for each output.
    results: Vec<f64>,
    /// For each thread.
    scratch: Mutex<Vec<(Kernel, Vec<f64>)>>,
}

/// Writes a formula of two subjects as one of a body and its neighbour.
struct Sides {
    /// The slots that belong to a subject, each with that and its quantity.
    slots: Vec<(usize, usize, Quantity)>,
    quantities: Vec<Quantity>,
    period: Period,
    moves_signs: bool,
}

impl Sides {
    fn column(&self, side: usize, quantity: Quantity) -> Scalar {
        let place = self.quantities.iter().position(|&it| it == quantity).unwrap_or_default();
        Scalar::input(FIRST_COLUMN + 2 * place + side)
    }

    /// In the formula.
    fn input(&self, subject: usize, quantity: Quantity) -> Scalar {
        let found = self.slots.iter().find(|it| (it.1, it.2) == (subject, quantity));
        found.map_or(Scalar::ZERO, |it| Scalar::input(it.0))
    }

    fn quantity_in(&self, slot: usize) -> Option<(usize, Quantity)> {
        self.slots.iter().find(|it| it.0 == slot).map(|it| (it.1, it.2))
    }

    /// From the neighbour's nearest image to the body, and from the neighbour to that image.
    fn offset_and_shift(&self, axis: usize) -> [Scalar; 2] {
        let offset = self.column(OWN, Quantity::Motion(axis)) - self.column(OTHER, Quantity::Motion(axis));
        match self.period.0[axis] {
            f64::INFINITY => [offset, Scalar::ZERO],
            length => {
                let shift = (offset * (1.0 / length) + Period::ROUNDER - Period::ROUNDER) * length;
                [offset - shift, shift]
            }
        }
    }

    /// The outputs where this subject is the body itself. The second subject is the image.
    fn seen_from(&self, own: usize, outputs: &[Scalar]) -> Vec<Scalar> {
        let input = |slot: usize| {
            let (subject, quantity) = self.quantity_in(slot)?;
            let column = self.column(if subject == own { OWN } else { OTHER }, quantity);
            Some(match quantity {
                Quantity::Motion(axis @ 0..3) if subject == 1 && self.period.0[axis].is_finite() => {
                    column + self.offset_and_shift(axis)[1] * if own == 0 { 1.0 } else { -1.0 }
                }
                _ => column,
            })
        };
        let difference = |a: usize, b: usize| match (self.quantity_in(a)?, self.quantity_in(b)?) {
            ((first, Quantity::Motion(axis @ 0..3)), (second, other))
                if first != second && other == Quantity::Motion(axis) =>
            {
                let [offset, _] = self.offset_and_shift(axis);
                Some(match first == own {
                    true => offset,
                    false if self.moves_signs => -offset,
                    false => 0.0 - offset,
                })
            }
            _ => None,
        };
        Substitution { input: &input, difference: &difference, moves_signs: self.moves_signs }.apply(outputs)
    }

    /// Each output, less what it would be with the second subject as far off as the cutoff.
    fn shifted(&self, outputs: &[Scalar], cutoff: f64) -> Vec<Scalar> {
        if cutoff.is_infinite() || outputs.is_empty() {
            return outputs.into();
        }
        let [a, b] =
            [0, 1].map(|subject| from_fn::<_, 3, _>(|axis| self.input(subject, Quantity::Motion(axis))));
        let away: [Scalar; 3] = from_fn(|axis| b[axis] - a[axis]);
        let (is_zero, scale) = (norm(&away).equals(0.0), cutoff / norm(&away));
        let input = |slot: usize| match self.quantity_in(slot)? {
            (1, Quantity::Motion(axis @ 0..3)) => {
                Some(a[axis] + is_zero.select(if axis == 0 { cutoff } else { 0.0 }, scale * away[axis]))
            }
            _ => None,
        };
        let at_cutoff =
            Substitution { input: &input, difference: &|_, _| None, moves_signs: false }.apply(outputs);
        outputs.iter().zip(at_cutoff).map(|(&value, far)| value - far).collect()
    }
}

impl Compiled {
    fn sides(&self, period: Period) -> Sides {
        let inputs = &self.formula.inputs;
        let of_subject = |(slot, input): &(usize, Input)| {
            let quantity = match *input {
                Input::Motion { component, .. } => Quantity::Motion(component),
                _ => Quantity::Property(inputs.iter().position(|other| other.1.reads_the_same_as(input))?),
            };
            Some((*slot, input.subject()?, quantity))
        };
        let mut slots: Vec<_> = inputs.iter().filter_map(of_subject).collect();
        slots.extend((0..6).map(|at| (FIRST_SLOT + at, at / 3, Quantity::Motion(at % 3))));
        slots.extend((0..3).map(|axis| (FIRST_SLOT + 6 + axis, 0, Quantity::Weight(axis))));
        let mut quantities = vec![Quantity::Index];
        for &(_, _, quantity) in &slots {
            quantities.extend((!quantities.contains(&quantity)).then_some(quantity));
        }
        Sides { slots, quantities, period, moves_signs: !reads_sign_of_zero(&self.formula.value) }
    }

    /// What the job gives for each subject.
    fn results_by_subject(&self, job: PairJob, sides: &Sides, cutoff: f64) -> [Vec<Scalar>; 2] {
        let (value, is_sum) = (&self.formula.value, self.role.is_sum());
        let halves = |all: Vec<Scalar>| [all[..3].to_vec(), all[3..].to_vec()];
        match job {
            PairJob::Value if is_sum => [value.clone(), vec![Scalar::ZERO; value.len()]],
            PairJob::Value => [sides.shifted(value, cutoff), vec![Scalar::ZERO]],
            PairJob::Torques => halves(self.torques()),
            PairJob::Forces { .. } if !is_sum && !self.role.is_potential() => halves(self.forces()),
            PairJob::Forces { .. } => {
                let weights: Vec<Scalar> =
                    (0..value.len()).map(|axis| sides.input(0, Quantity::Weight(axis))).collect();
                let energy = if is_sum { dot(&weights, value) } else { value[0] };
                let mut both = halves(self.forces_of(energy));
                for (subject, results) in both.iter_mut().enumerate() {
                    let slopes = self.slopes_by_sums_of(subject, energy);
                    results.extend(if is_sum { slopes } else { sides.shifted(&slopes, cutoff) });
                }
                both
            }
        }
    }

    /// The columns, and the count of the pairs to which the formula does not apply.
    fn pair_outputs(&self, job: PairJob, sides: &Sides, cutoff: f64) -> Vec<Output> {
        let [first, second] = self.results_by_subject(job, sides, cutoff);
        let is_earlier = sides.column(OWN, Quantity::Index).less(sides.column(OTHER, Quantity::Index));
        // A sum has each pair in both orders.
        let join = |(first, second): (Scalar, Scalar)| match self.role.is_sum() {
            true => first.plus(second),
            false => is_earlier.select(first, second),
        };
        let both = sides.seen_from(0, &first).into_iter().zip(sides.seen_from(1, &second));
        let mut results: Vec<Scalar> = both.map(join).collect();
        let offset: [Scalar; 3] = from_fn(|axis| sides.offset_and_shift(axis)[0]);
        if job == (PairJob::Forces { wants_virial: true }) {
            results.push(0.5 * dot(&offset, &results[..3]));
        }
        let is_close = dot(&offset, &offset).less(cutoff * cutoff);
        let mut outputs: Vec<Output> =
            results.into_iter().map(|it| Output::Column(it.or_zero(is_close))).collect();
        if self.formula.fault != Truth::FALSE {
            let fault = sides.seen_from(0, &[self.formula.fault.select(1.0, 0.0)])[0];
            outputs.push(Output::Sum(join((fault, Scalar::ZERO)).or_zero(is_close)));
        }
        outputs
    }

    fn pair_plan(&self, job: PairJob, (cutoff, period): (f64, Period)) -> PairPlan {
        let mut graph = self.formula.graph.clone();
        let (outputs, all) = graph.record(|| {
            let sides = self.sides(period);
            (self.pair_outputs(job, &sides, cutoff), sides.quantities)
        });
        let (kernel, mut quantities) =
            (Kernel::new(&mut graph, &outputs, |slot| slot >= FIRST_COLUMN), Vec::new());
        let column = |slot: &usize| {
            let (side, quantity) = ((slot - FIRST_COLUMN) % 2, all[(slot - FIRST_COLUMN) / 2]);
            quantities.extend((!quantities.contains(&quantity)).then_some(quantity));
            (side, quantities.iter().position(|&it| it == quantity).unwrap_or_default())
        };
        let columns = kernel.column_inputs().iter().map(column).collect();
        let is_read = |input: &(usize, KernelInput)| kernel.uniform_inputs().contains(&input.0);
        let uniforms = self.kernel_inputs.iter().copied().filter(is_read).collect();
        let (records, results, scratch) = Default::default();
        PairPlan {
            job,
            space: (cutoff, period),
            kernel,
            quantities,
            columns,
            uniforms,
            records,
            results,
            scratch,
        }
    }

    /// Adds to `outputs`, which are by target. False, with those as they were, if the formula does not apply to some pair.
    pub fn run_on_pairs(
        &mut self,
        job: PairJob,
        (stage, pairs): (&Stage, &ClosePairs),
        (weights, values): (&[&[f64]], &mut [f64]),
        outputs: &mut [&mut [f64]],
    ) -> bool {
        if !self.follow_stage(stage) {
            return false;
        }
        let space = (pairs.cutoff, pairs.period);
        self.pair_plans.retain(|plan| plan.space == space);
        let place = self.pair_plans.iter().position(|plan| plan.job == job).unwrap_or_else(|| {
            self.pair_plans.push(self.pair_plan(job, space));
            self.pair_plans.len() - 1
        });
        let (plan, properties) = (&mut self.pair_plans[place], &self.properties);
        fill_uniforms(&plan.uniforms, stage, &Batch::SINGLE, properties, values);
        let source = |quantity: &Quantity| match *quantity {
            Quantity::Motion(component) => Some(pairs.motion[component]),
            Quantity::Property(column) => Some(&properties[column][..]),
            Quantity::Weight(axis) => Some(weights[axis]),
            Quantity::Index => None,
        };
        plan.pack(&plan.quantities.iter().map(source).collect::<Vec<_>>(), &pairs.list.order);
        plan.run(pairs, values, outputs)
    }
}

impl PairPlan {
    /// How many fours a record has.
    fn width(&self) -> usize {
        self.quantities.len().div_ceil(4).max(1)
    }

    /// Each source is by target; `None` stands for the index. The padding is NaN, and so close to nothing.
    fn pack(&mut self, sources: &[Option<&[f64]>], order: &[u32]) {
        let (len, in_part) = (order.len() + 1, 4 * MIN_BODIES_FOR_THREADS);
        self.records.resize(self.width() * len, [0.0; 4]);
        for (records, sources) in self.records.chunks_mut(len).zip(sources.chunks(4)) {
            records[len - 1] = [f64::NAN; 4];
            threads::for_each(
                records[..len - 1].chunks_mut(in_part).zip(order.chunks(in_part)),
                |(records, order)| {
                    for (place, source) in sources.iter().enumerate() {
                        let both = records.iter_mut().zip(order);
                        match source {
                            Some(source) => {
                                both.for_each(|(record, &target)| record[place % 4] = source[target as usize])
                            }
                            None => both.for_each(|(record, &target)| record[place % 4] = target.into()),
                        }
                    }
                },
            );
        }
    }

    fn run(
        &mut self,
        ClosePairs { list, .. }: &ClosePairs,
        values: &[f64],
        outputs: &mut [&mut [f64]],
    ) -> bool {
        let (mut all, in_tile) = (std::mem::take(&mut self.results), outputs.len() * POINTS_IN_TILE);
        all.resize(list.tiles.len() * in_tile + 8, 0.0);
        let first = before_alignment(&all);
        let (results, faults) = (&mut all[first..][..list.tiles.len() * in_tile], Mutex::new(0.0));
        let tiles = if list.entries < MIN_PAIRS_FOR_THREADS {
            list.tiles.len().max(1)
        } else {
            1 + list.tiles.len() / 64
        };
        threads::for_each(
            list.tiles.chunks(tiles).zip(results.chunks_mut(tiles * in_tile)),
            |(tiles, results)| {
                let kept = locked(&self.scratch).pop();
                let mut scratch = kept.unwrap_or_else(|| (self.kernel.fork(), Vec::new()));
                let both = tiles.iter().zip(results.chunks_mut(in_tile));
                let count: f64 =
                    both.map(|(tile, results)| self.run_tile(tile, values, results, &mut scratch)).sum();
                *locked(&faults) += count;
                locked(&self.scratch).push(scratch);
            },
        );
        let applies = *locked(&faults) == 0.0;
        let (results, in_part) = (&*results, 4 * MIN_BODIES_FOR_THREADS);
        let mut parts: Vec<Vec<&mut [f64]>> = list.rows.chunks(in_part).map(|_| Vec::new()).collect();
        for output in outputs.iter_mut().filter(|_| applies) {
            parts.iter_mut().zip(output.chunks_mut(in_part)).for_each(|(part, output)| part.push(output));
        }
        threads::for_each(parts.into_iter().zip(list.rows.chunks(in_part)), |(outputs, rows)| {
            for (output, first) in outputs.into_iter().zip((0..).step_by(POINTS_IN_TILE)) {
                let place = |row: usize| row / POINTS_IN_TILE * in_tile + first + row % POINTS_IN_TILE;
                output.iter_mut().zip(rows).for_each(|(sum, &row)| *sum += results[place(row as usize)]);
            }
        });
        self.results = all;
        applies
    }

    /// Gives the count of the faults.
    fn run_tile(
        &self,
        tile: &Tile,
        uniforms: &[f64],
        results: &mut [f64],
        (kernel, buffer): &mut (Kernel, Vec<f64>),
    ) -> f64 {
        // Columns that were a power of two apart would all compete for the same few lines of the cache.
        const STRIDE: usize = POINTS_IN_TILE + 8;
        let (width, mut faults) = (self.width(), [0.0]);
        buffer.resize(8 * width * STRIDE + 8, 0.0);
        let first = before_alignment(buffer);
        let (own, others) = buffer[first..].split_at_mut(4 * width * STRIDE);
        let gather = |places: &[u32], columns: &mut [f64]| {
            for (records, columns) in
                self.records.chunks(self.records.len() / width).zip(columns.chunks_mut(4 * STRIDE))
            {
                gather_fours(records, places, columns, STRIDE);
            }
        };
        gather(&tile.own, own);
        results.fill(0.0);
        let outputs = &mut results.chunks_mut(POINTS_IN_TILE).collect::<SmallVec<[_; 8]>>();
        for diagonal in tile.diagonals() {
            gather(diagonal, others);
            let mut columns = SmallVec::<[&[f64]; 24]>::new();
            for &(side, place) in &self.columns {
                columns.push(&(if side == OWN { &*own } else { &*others })[place * STRIDE..]);
            }
            let columns = &columns;
            kernel.run_here(Rows { len: diagonal.len(), uniforms, columns, outputs, sums: &mut faults });
        }
        faults[0]
    }
}
