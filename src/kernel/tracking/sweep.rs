//! Carries tangents forward along the tape, or adjoints backward, several directions at a time.

use std::ops::Range;

use super::{Entry, Mark, Scalar, TAPE, loss};
use crate::error::Result;
use crate::platform::budget;

/// For each id, a number in each lane.
pub(crate) struct Sweep {
    pub lanes: usize,
    pub numbers: Vec<f64>,
}

impl Sweep {
    fn new(lanes: usize) -> Self {
        let mut sweep = Self { lanes, numbers: Vec::new() };
        sweep.fit();
        sweep
    }

    /// Follows the length of the tape. New ids start at 0.
    pub fn fit(&mut self) {
        self.numbers.resize(Mark::now().id as usize * self.lanes, 0.0);
    }

    /// Where the lanes of so many consecutive ids are.
    #[inline]
    pub fn range(&self, first: u32, count: usize) -> Range<usize> {
        first as usize * self.lanes..(first as usize + count) * self.lanes
    }

    /// The tangent or the adjoint in one lane; 0 for a number that is not tracked.
    #[inline]
    pub fn get(&self, of: Scalar, lane: usize) -> f64 {
        if of.is_tracked() { self.numbers[of.id() as usize * self.lanes + lane] } else { 0.0 }
    }

    #[inline]
    pub fn add(&mut self, to: Scalar, lane: usize, amount: f64) {
        if to.is_tracked() {
            self.numbers[to.id() as usize * self.lanes + lane] += amount;
        }
    }

    /// One lane of the ids from `first` on; zeros if they are not tracked.
    #[inline(always)]
    pub fn read_lane(&self, first: u32, lane: usize, out: &mut [f64]) {
        let range = self.range(first, out.len());
        match (first, self.lanes) {
            (0, _) => out.fill(0.0),
            (_, 1) => out.copy_from_slice(&self.numbers[range]),
            _ => out
                .iter_mut()
                .zip(self.numbers[range].chunks(self.lanes))
                .for_each(|(out, it)| *out = it[lane]),
        }
    }

    #[inline(always)]
    pub fn add_to_lane(&mut self, first: u32, lane: usize, amounts: &[f64]) {
        let range = self.range(first, amounts.len());
        match self.lanes {
            1 => self.numbers[range].iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount),
            lanes => self.numbers[range]
                .chunks_mut(lanes)
                .zip(amounts)
                .for_each(|(sums, amount)| sums[lane] += amount),
        }
    }

    /// From `mark` to the end of the tape.
    pub fn forward(&mut self, mark: Mark) -> Result<()> {
        let (end, mut reached) = (Mark::now(), mark.entries);
        self.fit();
        for index in mark.blocks..end.blocks {
            let placed = TAPE.with_borrow(|tape| tape.blocks[index].clone());
            self.push_entries(std::mem::replace(&mut reached, placed.after)..placed.after);
            placed.block.push(placed.first, self)?;
        }
        self.push_entries(reached..end.entries);
        Ok(())
    }

    /// From the end of the tape to `mark`.
    pub fn backward(&mut self, mark: Mark) -> Result<()> {
        let end = Mark::now();
        let mut reached = end.entries;
        for index in (mark.blocks..end.blocks).rev() {
            let placed = TAPE.with_borrow(|tape| tape.blocks[index].clone());
            self.pull_entries(placed.after..std::mem::replace(&mut reached, placed.after));
            placed.block.pull(placed.first, self)?;
        }
        self.pull_entries(mark.entries..reached);
        Ok(())
    }

    fn push_entries(&mut self, range: Range<usize>) {
        let (numbers, lanes) = (&mut self.numbers, self.lanes);
        TAPE.with_borrow(|tape| {
            for &Entry { id, parents, partials } in &tape.entries[range] {
                let (earlier, own) = numbers.split_at_mut(id as usize * lanes);
                let [a, b] = parents.map(|parent| &earlier[parent as usize * lanes..][..lanes]);
                for (tangent, (&a, &b)) in own.iter_mut().zip(a.iter().zip(b)) {
                    *tangent = times(partials[0], a) + times(partials[1], b);
                }
            }
        });
    }

    /// What is added to id 0 is never read.
    fn pull_entries(&mut self, range: Range<usize>) {
        let (numbers, lanes) = (&mut self.numbers, self.lanes);
        TAPE.with_borrow(|tape| {
            for &Entry { id, parents, partials } in tape.entries[range].iter().rev() {
                let (earlier, own) = numbers.split_at_mut(id as usize * lanes);
                for (parent, partial) in parents.into_iter().zip(partials) {
                    let sums = &mut earlier[parent as usize * lanes..][..lanes];
                    sums.iter_mut().zip(&*own).for_each(|(sum, &adjoint)| *sum += times(partial, adjoint));
                }
            }
        });
    }
}

/// What does not change stays so, even where a slope is infinite.
#[inline]
fn times(partial: f64, tangent: f64) -> f64 {
    if tangent == 0.0 { 0.0 } else { partial * tangent }
}

/// The derivatives of the outputs by these sources, row after row. It goes forward or backward, whichever takes fewer lanes.
pub(crate) fn jacobian(inputs: &[Scalar], outputs: &[Scalar]) -> Result<Vec<f64>> {
    const MAX_LANES: usize = 16;
    const MAX_NUMBERS: usize = 1 << 24;
    loss().map_or(Ok(()), Err)?;
    let (cols, ids) = (inputs.len(), Mark::now().id as usize);
    let (mut slopes, width) = (vec![0.0; outputs.len() * cols], (MAX_NUMBERS / ids).clamp(1, MAX_LANES));
    budget::reserve(ids * width, 8)?;
    // Tangents of the inputs' own sizes can be compared with the values.
    let size = |col: usize| Some(inputs[col].value().abs()).filter(|it| it.is_normal()).unwrap_or(1.0);
    if cols <= outputs.len() {
        for first in (0..cols).step_by(width) {
            let sweep = &mut Sweep::new(width.min(cols - first));
            let lanes = (0..sweep.lanes).zip(first..);
            lanes.clone().for_each(|(lane, col)| sweep.add(inputs[col], lane, size(col)));
            sweep.forward(Mark::START)?;
            for (row, &output) in slopes.chunks_mut(cols).zip(outputs) {
                lanes.clone().for_each(|(lane, col)| row[col] = sweep.get(output, lane) / size(col));
            }
        }
    } else {
        if TAPE.with_borrow(|tape| tape.blocks.iter().any(|it| it.block.is_adaptive())) {
            let sweep = &mut Sweep::new(1);
            (0..cols)
                .for_each(|col| sweep.add(inputs[col], 0, size(col) * super::super::hash(col as f64, 0.0)));
            sweep.forward(Mark::START)?;
        }
        for (rows, outputs) in slopes.chunks_mut(width * cols).zip(outputs.chunks(width)) {
            let sweep = &mut Sweep::new(outputs.len());
            outputs.iter().enumerate().for_each(|(lane, &output)| sweep.add(output, lane, 1.0));
            sweep.backward(Mark::START)?;
            rows.iter_mut()
                .enumerate()
                .for_each(|(at, slope)| *slope = sweep.get(inputs[at % cols], at / cols));
        }
    }
    loss().map_or(Ok(slopes), Err)
}
