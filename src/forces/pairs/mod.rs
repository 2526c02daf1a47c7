//! The pairs of a closure's targets that lie within a cutoff, and the forces on them.

mod cells;
mod search;
mod verlet_list;

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use super::stencil::{Batch, PairJob, Pick, Stencil, Task};
use super::sums::Adjoints;
use crate::error::Result;
use crate::geometry::{Period, Vec3};
use crate::model::{Loads, Stage, SumPlace};
use crate::platform::budget;
pub(crate) use verlet_list::{Tile, VerletList};

/// Enough pairs to pay for a kernel's call, and few enough to stay in the cache.
const PAIRS_IN_BATCH: usize = 512;

/// Closures with the same targets and the same cutoff share a list.
#[derive(Default)]
pub(crate) struct VerletLists {
    /// Each with its key, and whether it has been used since the last layout.
    all: Vec<(u64, bool, VerletList)>,
}

impl VerletLists {
    /// Equal for closures that can share a list. A wrong match would only have that built more often.
    pub fn key(stencil: &Stencil, cutoff: f64) -> u64 {
        FxBuildHasher.hash_one((&stencil.rows, stencil.points.len(), cutoff.to_bits()))
    }

    pub fn drop_unused(&mut self) {
        self.all.retain_mut(|it| std::mem::take(&mut it.1));
    }

    /// Of targets with this `motion`.
    pub fn close_pairs<'a>(
        &'a mut self,
        key: u64,
        stage: &Stage,
        motion: [&'a [f64]; 6],
        cutoff: f64,
    ) -> Result<ClosePairs<'a>> {
        let place = self.all.iter().position(|it| it.0 == key).unwrap_or_else(|| {
            self.all.push((key, true, VerletList::default()));
            self.all.len() - 1
        });
        let ((_, is_used, list), period) = (&mut self.all[place], stage.cx.settings.periodic);
        *is_used = true;
        list.update([motion[0], motion[1], motion[2]], cutoff, period)?;
        budget::spend(1 + list.entries / 64)?;
        Ok(ClosePairs { list, motion, cutoff, period })
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ClosePairs<'a> {
    pub list: &'a VerletList,
    /// Positions and velocities of the targets.
    pub motion: [&'a [f64]; 6],
    pub cutoff: f64,
    pub period: Period,
}

impl ClosePairs<'_> {
    pub fn targets(&self) -> Range<usize> {
        0..self.motion[0].len()
    }

    fn position(&self, target: usize) -> Vec3 {
        Vec3::from_fn(|axis, _| self.motion[axis][target])
    }

    /// From the nearest image of the second to the first.
    fn offset(&self, first: usize, second: usize) -> Vec3 {
        self.period.nearest(self.position(first) - self.position(second))
    }

    /// Covers each of `firsts` with its neighbours: for a sum all of them, and else the later ones.
    pub fn for_each_batch(
        &self,
        stencil: &mut Stencil,
        firsts: Range<usize>,
        visit: &mut dyn FnMut(&mut Stencil, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (points, is_sum, end) = (stencil.points.clone(), stencil.role.is_sum(), firsts.end);
        let (mut pairs, mut images) = (<[Vec<u32>; 2]>::default(), <[Vec<f64>; 3]>::default());
        for first in firsts {
            let is_wanted = |&second: &usize| {
                (is_sum || second > first)
                    && self.offset(first, second).norm_squared() < self.cutoff * self.cutoff
            };
            for second in self.list.neighbours(first).filter(is_wanted) {
                pairs.iter_mut().zip([first, second]).for_each(|(list, target)| list.push(target as u32));
                let image = self.period.image(self.position(second), self.position(first));
                images.iter_mut().zip(&image).for_each(|(column, &x)| column.push(x));
            }
            let len = pairs[0].len();
            if len >= PAIRS_IN_BATCH || (first + 1 == end && len > 0) {
                budget::spend(1 + len / 32)?;
                let batch = Batch::of_bodies(len, self.motion, pairs.each_ref().map(|list| Pick::List(list)));
                let moved = self.period.repeats().then(|| images.each_ref().map(Vec::as_slice));
                visit(stencil, &Batch { points: &points, moved, ..batch })?;
                pairs.iter_mut().for_each(Vec::clear);
                images.iter_mut().for_each(Vec::clear);
            }
        }
        Ok(())
    }

    /// Visits a batch with the sign 1; and with −1, the same pairs set apart by the cutoff.
    pub fn for_each_term(
        &self,
        batch: &Batch,
        visit: &mut dyn FnMut(&Batch, f64) -> Result<()>,
    ) -> Result<()> {
        visit(batch, 1.0)?;
        if self.cutoff.is_infinite() {
            return Ok(());
        }
        let mut moved = <[Vec<f64>; 3]>::default();
        for [a, b] in (0..batch.len).map(|call| batch.picks.map(|pick| pick.target(call))) {
            let away = (-self.offset(a, b)).try_normalize(0.0).unwrap_or(Vec3::x());
            moved
                .iter_mut()
                .zip(&(self.position(a) + self.cutoff * away))
                .for_each(|(column, &x)| column.push(x));
        }
        visit(&Batch { moved: Some(moved.each_ref().map(Vec::as_slice)), ..*batch }, -1.0)
    }

    /// Adds the forces on the targets, and for an energy its slopes by the sums that it reads. That of a sum is
    /// Σ w · g(a, b), with the `weights` w of each target a, in columns. Gives the virial, if that is wanted.
    pub fn add_forces(
        &self,
        (stage, stencil): (&Stage, &mut Stencil),
        weights: &[&[f64]],
        wants_virial: bool,
        (loads, adjoints): (&mut Loads, &mut Adjoints),
    ) -> Result<f64> {
        let (len, sums) = (self.targets().len(), stencil.sums_with_slopes());
        let mut more = vec![vec![0.0; len]; sums.len() + usize::from(wants_virial)];
        let forces = loads.0.iter_mut().map(|column| &mut **column);
        let mut outputs: Vec<&mut [f64]> = forces.chain(more.iter_mut().map(Vec::as_mut_slice)).collect();
        if !stencil.run_on_pairs(PairJob::Forces { wants_virial }, stage, self, weights, &mut outputs) {
            return self.add_forces_by_batches((stage, stencil), weights, (loads, adjoints));
        }
        for (&(sum, axis), slopes) in sums.iter().zip(&more) {
            let column = adjoints.column(stage, sum, axis);
            slopes.iter().enumerate().for_each(|(target, slope)| column[stencil.row_of(target)] += slope);
        }
        Ok(more.get(sums.len()).map_or(0.0, |parts| parts.iter().sum()))
    }

    fn add_forces_by_batches(
        &self,
        (stage, stencil): (&Stage, &mut Stencil),
        weights: &[&[f64]],
        (loads, adjoints): (&mut Loads, &mut Adjoints),
    ) -> Result<f64> {
        let (mut virial, mut results) = (0.0, Vec::new());
        self.for_each_batch(stencil, self.targets(), &mut |stencil, batch| {
            results.clear();
            results.resize(6 * batch.len, 0.0);
            let outputs = &mut results.chunks_mut(batch.len).collect::<Vec<_>>();
            let mut add = |place: SumPlace, slope: f64| adjoints.add(stage, place, slope);
            if stencil.role.is_sum() {
                stencil.pull_by_calls(stage, batch, weights, outputs, &mut add)?;
            } else {
                stencil.evaluate(Task::Forces, stage, batch, outputs)?;
            }
            if stencil.role.is_potential() && stencil.may_read_sums(stage) {
                self.for_each_term(batch, &mut |batch, sign| {
                    stencil.visit_sum_slopes(stage, batch, &mut |place, slope| add(place, sign * slope))
                })?;
            }
            let forces =
                |call: usize| [0, 3].map(|first| Vec3::from_fn(|axis, _| outputs[first + axis][call]));
            for call in 0..batch.len {
                let ([a, b], [on_a, on_b]) = (batch.picks.map(|pick| pick.target(call)), forces(call));
                loads.add(a, on_a);
                loads.add(b, on_b);
                virial += self.offset(a, b).dot(&(on_a - on_b)) / 2.0;
            }
            Ok(())
        })?;
        Ok(virial)
    }
}
