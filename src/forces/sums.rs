//! Sums over each body's neighbours, or over the walls near it.
//!
//! They are worked out in the order of their creation, before the forces. The potentials then leave their slopes by
//! each sum, and a pass back through the sums turns those into forces, by the chain rule.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::Vector1;

use super::features::{Allowed, Stages};
use super::law::{examine_law, motion_of_targets};
use super::pairs::VerletLists;
use super::stencil::{PairJob, Stencil, Stencils, Task};
use super::walls::{CUTOFF, Walls};
use super::{ForceType, Forces, Scratch, Torques};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{
    Drift, ElementData, ForceData, ForceId, Loads, Model, Role, Stage, SumPlace, SumValues, unique_number,
};
use crate::numerics::slope_at_zero;
use crate::ode::FeatureSearch;
use crate::source::Location;

pub(crate) static PAIR_SUM: ForceType = sum_type("pair_sum", Role::PairSum);
pub(crate) static VECTOR_PAIR_SUM: ForceType = sum_type("vector_pair_sum", Role::VectorPairSum);
pub(crate) static WALL_SUM: ForceType = sum_type("wall_sum", Role::WallSum);

const fn sum_type(name: &'static str, role: Role) -> ForceType {
    ForceType { role: Some(role), ..ForceType::without_loads(name, CUTOFF) }
}

/// The slopes of the energy by sums, laid out as the values are.
#[derive(Default)]
pub(crate) struct Adjoints(Vec<(ForceId, Vec<f64>)>);

impl Adjoints {
    /// By row.
    pub fn column(&mut self, stage: &Stage, sum: ForceId, axis: usize) -> &mut [f64] {
        let place = self.0.iter().position(|it| it.0 == sum).unwrap_or_else(|| {
            self.0.push((sum, vec![0.0; stage.sum(sum).map_or(3, |it| it.width()) * stage.motion.len]));
            self.0.len() - 1
        });
        &mut self.0[place].1[axis * stage.motion.len..][..stage.motion.len]
    }

    #[inline]
    pub fn add(&mut self, stage: &Stage, SumPlace { sum, row, axis }: SumPlace, slope: f64) {
        self.column(stage, sum, axis)[row] += slope;
    }

    fn take(&mut self, sum: ForceId) -> Option<Vec<f64>> {
        Some(self.0.swap_remove(self.0.iter().position(|it| it.0 == sum)?).1)
    }
}

enum Terms {
    /// With the key of its list.
    Pairs(u64),
    Walls(Walls),
}

pub(super) struct Sum {
    id: ForceId,
    stencil: usize,
    cutoff: f64,
    terms: Terms,
    /// That of its latest values.
    stamp: u64,
    /// If not, it is 0.
    is_enabled: bool,
    origin: Option<Location>,
}

impl Sum {
    pub fn new(
        (id, force): (ForceId, &ForceData),
        data: &ElementData,
        model: &Model,
        stencils: &mut Stencils,
    ) -> Self {
        let (stencil, [cutoff]) = (stencils.of(data, model), data.parameters.values());
        let terms = match stencils[stencil].role {
            Role::WallSum => Terms::Walls(Walls::new(data, model)),
            _ => Terms::Pairs(VerletLists::key(&stencils[stencil], cutoff)),
        };
        Self { id, stencil, cutoff, terms, stamp: 0, is_enabled: force.enabled, origin: force.origin.clone() }
    }

    /// With `only`, the other rows may be wrong.
    fn evaluate(
        &mut self,
        stage: &Stage,
        stencil: &mut Stencil,
        scratch: &mut Scratch,
        only: Option<usize>,
    ) -> Result<SumValues> {
        let (bodies, width) = (stage.motion.len, if stencil.role.gives_vector() { 3 } else { 1 });
        let mut numbers = vec![f64::NAN; width * bodies];
        match &mut self.terms {
            Terms::Walls(walls) => {
                walls.rows.iter().for_each(|&row| numbers[row] = 0.0);
                if self.is_enabled {
                    walls.find(stage)?;
                    walls
                        .near
                        .iter()
                        .zip(walls.values(stage, stencil)?)
                        .for_each(|(near, term)| numbers[near.row] += term);
                }
            }
            &mut Terms::Pairs(key) => {
                let len = stencil.rows.as_ref().map_or(bodies, Vec::len);
                let mut by_target = vec![0.0; width * len];
                if self.is_enabled && len > 1 {
                    let own = only.and_then(|row| (0..len).find(|&target| stencil.row_of(target) == row));
                    let (targets, outputs) = (own.map_or(0..len, |it| it..it + 1), by_target.chunks_mut(len));
                    self.add_pairs(
                        key,
                        (stage, stencil),
                        scratch,
                        targets,
                        &mut outputs.collect::<Vec<_>>(),
                    )?;
                }
                for (column, values) in numbers.chunks_mut(bodies.max(1)).zip(by_target.chunks(len.max(1))) {
                    values
                        .iter()
                        .enumerate()
                        .for_each(|(target, &value)| column[stencil.row_of(target)] = value);
                }
            }
        }
        self.stamp = unique_number();
        Ok(SumValues { id: self.id, stamp: self.stamp, bodies, numbers })
    }

    fn add_pairs(
        &self,
        key: u64,
        (stage, stencil): (&Stage, &mut Stencil),
        scratch: &mut Scratch,
        targets: Range<usize>,
        outputs: &mut [&mut [f64]],
    ) -> Result<()> {
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        let pairs = scratch.lists.close_pairs(key, stage, motion, self.cutoff)?;
        if stencil.run_on_pairs(PairJob::Value, stage, &pairs, &[], outputs) {
            return Ok(());
        }
        pairs.for_each_batch(stencil, targets, &mut |stencil, batch| {
            let mut terms = vec![0.0; outputs.len() * batch.len];
            stencil.evaluate(
                Task::Value,
                stage,
                batch,
                &mut terms.chunks_mut(batch.len).collect::<Vec<_>>(),
            )?;
            for (output, terms) in outputs.iter_mut().zip(terms.chunks(batch.len)) {
                terms.iter().enumerate().for_each(|(call, term)| output[batch.picks[0].target(call)] += term);
            }
            Ok(())
        })
    }

    /// Adds the loads of an energy that has these `slopes` by the sum, and gives their virial if that is wanted.
    fn pull(
        &mut self,
        (stage, stencil): (&Stage, &mut Stencil),
        (slopes, wants_virial): (&[f64], bool),
        scratch: &mut Scratch,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<f64> {
        let key = match &mut self.terms {
            Terms::Pairs(key) => *key,
            Terms::Walls(walls) => {
                if stage.sum(self.id).is_none_or(|it| it.stamp != self.stamp) {
                    walls.find(stage)?;
                }
                walls.with_batch(|batch| stencil.require_positions_alone(stage, Some(batch)))?;
                let both = walls.near.iter().zip(walls.slopes(stage, stencil)?);
                return Ok(both
                    .map(|(it, slope)| it.add(stage, -slopes[it.row] * slope * it.normal, (loads, torques)))
                    .sum());
            }
        };
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        let (pairs, len) = (scratch.lists.close_pairs(key, stage, motion, self.cutoff)?, motion[0].len());
        stencil.require_positions_alone(stage, None)?;
        let tried = 0..if stencil.is_opaque() { len.min(16) } else { 0 };
        pairs.for_each_batch(stencil, tried, &mut |stencil, batch| {
            stencil.require_positions_alone(stage, Some(batch))
        })?;
        let by_target = |column: &[f64]| (0..len).map(|target| column[stencil.row_of(target)]).collect();
        let weights: Vec<Vec<f64>> = slopes.chunks(stage.motion.len).map(by_target).collect();
        let (weights, mut forces) =
            (weights.iter().map(Vec::as_slice).collect::<Vec<_>>(), vec![0.0; 3 * len]);
        let on_targets = &mut Loads::new(&mut forces, len);
        let virial = pairs.add_forces(
            (stage, stencil),
            &weights,
            wants_virial,
            (on_targets, &mut scratch.adjoints),
        )?;
        (0..len).for_each(|target| loads.add(stencil.row_of(target), on_targets.get(target)));
        Ok(virial)
    }

    pub fn find_features(
        &self,
        stages: &Stages,
        stencils: &mut Stencils,
        search: &mut FeatureSearch,
        allowed: &Allowed,
    ) -> Result<()> {
        match self.terms {
            Terms::Pairs(_) => {
                examine_law(Some(self.cutoff), &mut stencils[self.stencil], stages, search, allowed)
            }
            Terms::Walls(_) => Ok(()),
        }
    }
}

impl Forces {
    /// The places of the sums that are `wanted`, and of those that they read, in order.
    fn sums_needed_for(&self, is_wanted: &dyn Fn(ForceId) -> bool) -> Vec<usize> {
        let mut needed: Vec<usize> = Vec::new();
        for (place, sum) in self.sums.iter().enumerate().rev() {
            let is_read =
                needed.iter().any(|&later| self.stencils[self.sums[later].stencil].may_read_sum(sum.id));
            needed.extend((is_read || is_wanted(sum.id)).then_some(place));
        }
        needed.reverse();
        needed
    }

    /// Those that the equations of motion read.
    pub(super) fn find_read_sums(&self) -> Vec<usize> {
        self.sums_needed_for(&|id| self.stencils.iter().any(|it| !it.role.is_sum() && it.may_read_sum(id)))
    }

    pub fn reads_sums(&self) -> bool {
        !self.read_sums.is_empty()
    }

    /// Gives the stage the sums that the equations of motion read.
    #[inline]
    pub(super) fn provide_read_sums(&mut self, stage: &Stage) -> Result<()> {
        (0..self.read_sums.len()).try_for_each(|index| self.provide_sum(self.read_sums[index], stage))
    }

    /// The same for any.
    pub fn provide_sums(&mut self, stage: &Stage, is_wanted: &dyn Fn(ForceId) -> bool) -> Result<()> {
        self.sums_needed_for(is_wanted).into_iter().try_for_each(|place| self.provide_sum(place, stage))
    }

    fn provide_sum(&mut self, place: usize, stage: &Stage) -> Result<()> {
        if stage.sum(self.sums[place].id).is_none() {
            let values = self.evaluate_sum(place, stage, None)?;
            stage.sums.borrow_mut().all.push(Arc::new(values));
        }
        Ok(())
    }

    fn evaluate_sum(&mut self, place: usize, stage: &Stage, only: Option<usize>) -> Result<SumValues> {
        let sum = &mut self.sums[place];
        sum.evaluate(stage, &mut self.stencils[sum.stencil], &mut self.scratch, only)
            .map_err(|error| error.at(sum.origin.clone()))
    }

    /// One body's. Nothing tells what a closure without a formula reads, so that is called again.
    pub fn read_sum(&mut self, stage: &Stage, id: ForceId, row: usize) -> Result<Vec3> {
        let place =
            self.sums.iter().position(|it| it.id == id).ok_or_else(|| crate::model::gone(id.into()))?;
        let stencil = &self.stencils[self.sums[place].stencil];
        if stencil.is_opaque() && stencil.function.sees_world() && stage.sum(id).is_some() {
            return Ok(self.evaluate_sum(place, stage, Some(row))?.at(row));
        }
        self.provide_sums(stage, &|other| other == id)?;
        Ok(stage.sum(id).map_or(Vec3::zeros(), |values| values.at(row)))
    }

    /// Turns the slopes that the potentials have left into loads. Gives their virial, if that is wanted.
    pub(super) fn pull_through_sums(
        &mut self,
        stage: &Stage,
        loads: &mut Loads,
        wants_virial: bool,
    ) -> Result<f64> {
        let Self { sums, stencils, scratch, torques, inverse_masses, .. } = self;
        let mut virial = 0.0;
        for sum in sums.iter_mut().rev() {
            let Some(slopes) = scratch.adjoints.take(sum.id).filter(|_| sum.is_enabled) else { continue };
            let stencil = &mut stencils[sum.stencil];
            virial += sum
                .pull((stage, stencil), (&slopes, wants_virial), scratch, (loads, torques))
                .map_err(|error| error.at(sum.origin.clone()))?;
            super::blame::note_culprit(stage, inverse_masses, (loads, torques), stencil.role.name(), |_| {
                sum.origin.clone()
            });
        }
        Ok(virial)
    }

    /// How fast the energy changes because the sums do, while the bodies are held still. Call it before the pass back.
    pub(super) fn explicit_power_of_sums(&mut self, stage: &Stage) -> Result<f64> {
        let is_steady = |&place: &usize| self.stencils[self.sums[place].stencil].is_steady(stage);
        if self.scratch.adjoints.0.is_empty() || self.read_sums.iter().all(is_steady) {
            return Ok(0.0);
        }
        let (adjoints, drift) = (std::mem::take(&mut self.scratch.adjoints), Drift::from(stage)?);
        let mut energy = |later: &Stage| {
            self.provide_read_sums(later)?;
            let of_sum = |(id, slopes): &(ForceId, Vec<f64>)| {
                let both = |values: Arc<SumValues>| {
                    slopes
                        .iter()
                        .zip(&values.numbers)
                        .filter(|it| *it.0 != 0.0)
                        .map(|(a, b)| a * b)
                        .sum::<f64>()
                };
                later.sum(*id).map_or(0.0, both)
            };
            Ok(Vector1::new(adjoints.0.iter().map(of_sum).sum()))
        };
        let now = energy(stage)?;
        let power =
            slope_at_zero(|delay| drift.after_standing(delay, &mut energy), now, stage.time.abs().max(1.0));
        self.scratch.adjoints = adjoints;
        power.map(|it| it.x)
    }

    /// The bodies that have a sum which the equations of motion read, some more than once.
    pub(super) fn summed_rows(&self) -> impl Iterator<Item = usize> {
        let stencils = self.read_sums.iter().map(|&place| &self.stencils[self.sums[place].stencil]);
        stencils.flat_map(|it| {
            (0..it.rows.as_ref().map_or(self.masses.len(), Vec::len)).map(|target| it.row_of(target))
        })
    }
}
