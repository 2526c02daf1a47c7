//! A block of elements is worked on at once, in columns that stay in the cache. Its energies and their derivatives
//! come from a kernel, or from calls of the closure.

use std::ops::Range;

use nalgebra::Vector1;
use smallvec::SmallVec;

use super::runs::gather;
use crate::error::Result;
use crate::forces::stencil::{ElementCode, Feed, Node, Order, reads_other_bodies};
use crate::geometry::{Vec3, turned};
use crate::kernel::{Kernel, Rows};
use crate::model::{Columns, ElementCall, ElementGroup, Function, Input, Stage};
use crate::numerics::{scatter, slope_at_zero};
use crate::platform::simd;
use crate::text;

pub(super) const BLOCK: usize = 128;
/// From one column to the next. At a power of two they would share few sets of the cache.
pub(super) const STRIDE: usize = BLOCK + 8;

/// The numbers of all bodies, as [`Input`] counts them, and their masses. Those that nothing reads may be empty.
pub(super) struct State<'a> {
    pub columns: [&'a [f64]; 13],
    pub masses: &'a [f64],
}

pub(super) struct Block<'a> {
    /// Their places in the group.
    pub elements: Range<usize>,
    /// For each of an element's bodies, its row in each element of the group. The last fills the lanes.
    pub rows: &'a [Vec<u32>],
    pub nodes: &'a [Node],
    pub state: &'a State<'a>,
}

impl Block<'_> {
    /// With what fills the last lanes.
    pub fn padded(&self) -> Range<usize> {
        self.elements.start..self.elements.start + self.elements.len().next_multiple_of(8)
    }

    pub fn count_of(&self, order: Order) -> usize {
        let len = 3 * self.nodes.len();
        [1, len, len * (len + 1) / 2][order as usize]
    }
}

/// So many columns of zeros, which start on a line of the cache.
pub(super) fn zeroed(buffer: &mut Vec<f64>, columns: usize) -> &mut [f64] {
    buffer.resize(buffer.len().max(columns * STRIDE + 8), 0.0);
    let first = simd::before_alignment(buffer);
    let all = &mut buffer[first..][..columns * STRIDE];
    all.fill(0.0);
    all
}

/// A thread's kernels, and the room for their inputs.
#[derive(Default)]
pub(super) struct Runner {
    kernels: [Option<Kernel>; 3],
    gathered: Vec<f64>,
}

impl Runner {
    /// Adds to `out`. False if the formula does not apply to some element.
    pub fn run(
        &mut self,
        (code, uniforms): (&ElementCode, &[f64]),
        (block, hoisted): (&Block, &[f64]),
        order: Order,
        out: &mut [f64],
    ) -> bool {
        let (kernel, feeds) = code.kernel(order).expect("it is derived before it is run");
        let padded = block.padded();
        self.gathered.resize(self.gathered.len().max(feeds.len() * STRIDE + 8), 0.0);
        let first = simd::before_alignment(&self.gathered);
        let (mut buffers, mut columns) =
            (self.gathered[first..].chunks_mut(STRIDE), SmallVec::<[&[f64]; 32]>::new());
        // Those come from far memory, while the positions are gathered.
        let mut needed =
            hoisted[..code.hoisted * BLOCK].chunks((code.hoisted.max(1) * BLOCK).div_ceil(block.rows.len()));
        let is_same_body = |a: &Feed, b: &Feed| matches!((a, b), (Feed::Pose { body, .. }, Feed::Pose { body: other, .. }) if body == other);
        for feeds in feeds.chunk_by(is_same_body).flat_map(|same| same.chunks(3)) {
            let (Feed::Pose { body, .. } | Feed::Mass { body }) = feeds[0] else {
                let Feed::Hoisted(column) = feeds[0] else { continue };
                columns.push(&hoisted[column * BLOCK..][..BLOCK]);
                continue;
            };
            let rows = &block.rows[body][padded.clone()];
            let source = |feed: &Feed| {
                if let Feed::Pose { component, .. } = *feed {
                    block.state.columns[component]
                } else {
                    block.state.masses
                }
            };
            if let [x, y, z] = feeds {
                let [a, b, c] = [(); 3].map(|()| buffers.next().unwrap_or_default());
                gather([source(x), source(y), source(z)], rows, [a, b, c], needed.next().unwrap_or_default());
                columns.extend([&*a, &*b, &*c]);
                continue;
            }
            for (source, buffer) in feeds.iter().map(source).zip(buffers.by_ref()) {
                buffer.iter_mut().zip(rows).for_each(|(number, &row)| *number = source[row as usize]);
                columns.push(buffer);
            }
        }
        let (outputs, mut faults) = (&mut out.chunks_mut(STRIDE).collect::<SmallVec<[_; 24]>>(), [0.0]);
        let rows = Rows { len: padded.len(), uniforms, columns: &columns, outputs, sums: &mut faults };
        self.kernels[order as usize].get_or_insert_with(|| kernel.fork()).run(rows);
        faults == [0.0]
    }
}

/// Writes the columns of what follows from the elements' own values, [`BLOCK`] apart.
pub(super) fn hoist(
    (code, uniforms): (&mut ElementCode, &[f64]),
    (group, stage): (&ElementGroup, &Stage),
    block: &Block,
    out: &mut [f64],
) {
    let (bodies, mut numbers) = (&stage.cx.bodies, Vec::new());
    for slot in code.hoist.column_inputs() {
        let input = &code.inputs[slot];
        numbers.extend(block.padded().map(|element| match *input {
            Input::Number(at) => group.numbers_of(element.min(group.len() - 1))[at],
            Input::Property { subject, ref read, .. } => {
                let row = block.rows[subject][element] as usize;
                read(bodies.ids()[row], &bodies.items()[row])
            }
            _ => unreachable!("the others change with the state"),
        }));
    }
    let (len, outputs) = (block.padded().len(), &mut out.chunks_mut(BLOCK).collect::<Vec<_>>());
    let columns: Vec<&[f64]> = numbers.chunks(len).collect();
    code.hoist.run(Rows { len, uniforms, columns: &columns, outputs, sums: &mut [] });
}

/// Finds the same results as a kernel by calling the closure, with differences for derivatives.
pub(super) struct Caller<'a> {
    pub function: &'a dyn Function,
    pub group: &'a ElementGroup,
    pub stage: &'a Stage<'a>,
}

impl Caller<'_> {
    pub fn run(&self, block: &Block, order: Order, out: &mut [f64]) -> Result<()> {
        for (at, element) in block.elements.clone().enumerate() {
            let results = self.results(block, element, order).map_err(|error| {
                let (place, time) = (self.group.places[element], text::short(self.stage.time));
                error.in_context(|| format!("in element {place}, at t = {time}")).at(self.function.location())
            })?;
            results.into_iter().enumerate().for_each(|(column, result)| out[column * STRIDE + at] = result);
        }
        Ok(())
    }

    /// Moves every body of the world a little, and holds those of an element in place.
    pub fn refuse_other_bodies(&self, block: &Block, element: usize) -> Result<()> {
        let Stage { cx, time, motion, .. } = self.stage;
        let rows = block.rows.iter().map(|rows| rows[element] as usize);
        let bodies: Vec<_> = rows.map(|row| (row, motion.pos(row), cx.spin_in(row, *motion).0)).collect();
        let call =
            ElementCall { form: &self.group.form, numbers: self.group.numbers_of(element), bodies: &bodies };
        let mut y = motion.y.to_vec();
        for row in (0..motion.len).filter(|row| bodies.iter().all(|it| it.0 != *row)) {
            (0..3).for_each(|axis| {
                y[axis * motion.stride + row] +=
                    1e-4 * (2.0 + scatter(3 * row + axis)) * motion.pos(row).amax().max(1.0)
            });
        }
        let moved = Stage::new(cx, *time, Columns { y: &y, ..*motion });
        match [self.stage, &moved].map(|stage| self.function.call_element(stage, &call)) {
            [Ok(before), Ok(after)] if (before - after).abs() > 0.0 => Err(reads_other_bodies(self.function)),
            _ => Ok(()),
        }
    }

    fn results(&self, block: &Block, element: usize, order: Order) -> Result<Vec<f64>> {
        let Stage { cx, motion, .. } = self.stage;
        let rows = block.rows.iter().map(|rows| rows[element] as usize);
        let bodies: SmallVec<[_; 8]> =
            rows.map(|row| (row, motion.pos(row), cx.spin_in(row, *motion).0)).collect();
        let after = |moves: &[(usize, f64)]| {
            let (mut moved, mut turns) = (bodies.clone(), [Vec3::zeros(); 8]);
            for &(freedom, amount) in moves {
                let Node { body, is_turn } = block.nodes[freedom / 3];
                (if is_turn { &mut turns[body] } else { &mut moved[body].1 })[freedom % 3] += amount;
            }
            moved
                .iter_mut()
                .zip(turns)
                .filter(|it| it.1 != Vec3::zeros())
                .for_each(|(it, turn)| it.2 = turned(it.2, turn));
            let call = ElementCall {
                form: &self.group.form,
                numbers: self.group.numbers_of(element),
                bodies: &moved,
            };
            self.function.call_element(self.stage, &call)
        };
        let (energy, len) = (after(&[])?, 3 * block.nodes.len());
        let size = bodies.iter().map(|it| (it.1 - bodies[0].1).amax()).fold(0.0, f64::max);
        let size = if size > 0.0 { size } else { bodies[0].1.amax().max(1.0) };
        let scale = |freedom: usize| if block.nodes[freedom / 3].is_turn { 1.0 } else { size };
        let slope = |freedom: usize| {
            let along = |amount: f64| after(&[(freedom, amount)]).map(Vector1::new);
            Ok(slope_at_zero(along, Vector1::new(energy), scale(freedom))?.x)
        };
        let bend = |(row, col): (usize, usize)| {
            let [h, k] = [row, col].map(|freedom| (scale(freedom).log2().floor() - 13.0).exp2());
            let across = |h: f64| Result::Ok(after(&[(row, h), (col, k)])? - after(&[(row, h), (col, -k)])?);
            Ok((across(h)? - across(-h)?) / (4.0 * h * k))
        };
        match order {
            Order::Energy => Ok(vec![energy]),
            Order::Gradient => (0..len).map(slope).collect(),
            Order::Hessian => {
                (0..len).flat_map(|row| (0..=row).map(move |col| (row, col))).map(bend).collect()
            }
        }
    }
}
