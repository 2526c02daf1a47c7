//! What a stencil reads of sums over neighbours, and the slopes of an energy by those.

use nalgebra::Vector1;

use super::batch::{Batch, Task};
use super::direct::Direct;
use super::{Stencil, Traced};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Call, ForceId, Function, Input, Role, Stage, SumPlace};
use crate::numerics::slope_at_zero;

/// A term of a sum, times the slope of the energy by that sum. It pushes as a pair potential does.
struct Weighted<'a> {
    term: &'a dyn Function,
    /// For each first body of a batch, by its row and in order.
    weights: Vec<(usize, Vec3)>,
}

impl Function for Weighted<'_> {
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        let weight = self.weights[self.weights.partition_point(|it| it.0 < call.rows[0])].1;
        Ok(Vec3::x() * weight.dot(&self.term.call(stage, call)?))
    }

    fn location(&self) -> Option<crate::source::Location> {
        self.term.location()
    }
}

impl Stencil {
    /// The inputs of its formula that are sums.
    fn sum_inputs(&self) -> impl Iterator<Item = &Input> {
        self.compiled().into_iter().flat_map(|it| it.inputs()).filter(|input| input.sum().is_some())
    }

    /// Without a formula, a script's closure may read any.
    pub fn may_read_sum(&self, id: ForceId) -> bool {
        match self.is_opaque() {
            true => {
                self.role.may_read_sums()
                    && (self.function.sees_world() || self.function.sums().contains(&id))
            }
            false => self.sum_inputs().any(|input| input.sum().is_some_and(|it| it.0 == id)),
        }
    }

    /// Of those that the stage has.
    pub fn may_read_sums(&self, stage: &Stage) -> bool {
        stage.sums.borrow().all.iter().any(|sum| self.may_read_sum(sum.id))
    }

    pub(super) fn has_sum_inputs(&self) -> bool {
        self.sum_inputs().next().is_some()
    }

    /// Each sum and axis that it reads of its bodies, where it is an energy or a part of one.
    pub fn sums_with_slopes(&self) -> Vec<(ForceId, usize)> {
        let is_energy = self.role.is_potential() || self.role.is_sum();
        self.compiled().filter(|_| is_energy).map_or(Vec::new(), |it| it.sums_of_subjects())
    }

    /// Visits the slope of each call's energy by each number of a sum that it reads.
    pub fn visit_sum_slopes(
        &mut self,
        stage: &Stage,
        batch: &Batch,
        visit: &mut dyn FnMut(SumPlace, f64),
    ) -> Result<()> {
        let (inputs, rows) = (self.sum_inputs().cloned().collect::<Vec<_>>(), self.rows.as_deref());
        let mut slopes = vec![0.0; inputs.len() * batch.len];
        if let Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) = &mut self.traced
            && let outputs = &mut slopes.chunks_mut(batch.len).collect::<Vec<_>>()
            && compiled.run(Task::SumSlopes, stage, batch, values, outputs)
        {
            for (input, slopes) in inputs.iter().zip(slopes.chunks(batch.len)) {
                let Some((sum, axis)) = input.sum() else { continue };
                let named =
                    if let Input::NamedSum { body, .. } = *input { stage.cx.bodies.row(body)? } else { 0 };
                for (call, &slope) in slopes.iter().enumerate() {
                    let target = input.subject().map(|subject| batch.picks[subject].target(call));
                    let row =
                        target.map_or(named, |target| rows.map_or(target, |rows| rows[target] as usize));
                    visit(SumPlace { sum, row, axis }, slope);
                }
            }
            return Ok(());
        }
        self.direct(stage).visit_sum_slopes(batch, self.rows.as_deref(), visit)
    }

    /// For a sum: adds to six columns the forces of Σ w · g(a, b), and visits its slopes by earlier sums. The
    /// `weights` w are columns by target.
    pub fn pull_by_calls(
        &self,
        stage: &Stage,
        batch: &Batch,
        weights: &[&[f64]],
        outputs: &mut [&mut [f64]],
        visit: &mut dyn FnMut(SumPlace, f64),
    ) -> Result<()> {
        let weight =
            |target: usize| Vec3::from_fn(|axis, _| weights.get(axis).map_or(0.0, |column| column[target]));
        let firsts = (0..batch.len).map(|call| batch.picks[0].target(call));
        let mut weights: Vec<_> = firsts.map(|target| (self.row_of(target), weight(target))).collect();
        weights.sort_by_key(|it| it.0);
        let function = &Weighted { term: &*self.function, weights };
        let direct = Direct { function, role: Role::PairPotential, stage };
        direct.evaluate(Task::Forces, batch, self.rows.as_deref(), outputs)?;
        direct.visit_sum_slopes(batch, self.rows.as_deref(), visit)
    }

    /// Refuses a sum whose terms follow more than the positions of their pair. Without a formula, `batch` is tried.
    pub fn require_positions_alone(&self, stage: &Stage, batch: Option<&Batch>) -> Result<()> {
        let reads_more = match (self.compiled(), batch) {
            (Some(it), _) => {
                it.reads_velocity()
                    || it.reads_own_rotation()
                    || it.reads_totals()
                    || !it.posed_bodies().is_empty()
            }
            (None, Some(batch)) => {
                self.direct(stage).reads_more_than_positions(batch, self.rows.as_deref())?
            }
            (None, None) => false,
        };
        if reads_more {
            let error = Error::invalid(
                "a potential reads this sum, so it may depend on no motion but its own bodies' positions",
            );
            return Err(error
                .at(self.function.location())
                .with_help("read a sum of velocities, rotations or other bodies in a `force`"));
        }
        Ok(())
    }
}

impl Direct<'_> {
    fn visit_sum_slopes(
        &self,
        batch: &Batch,
        rows: Option<&[u32]>,
        visit: &mut dyn FnMut(SumPlace, f64),
    ) -> Result<()> {
        let (stage, subjects) = (self.stage, self.role.subjects());
        for call in (0..batch.len).map(|index| batch.call(index, subjects, rows)) {
            let energy = || {
                let value = self.function.call(stage, &call);
                value
                    .map(|it| Vector1::new(it.x))
                    .map_err(|error| self.in_context(error, &call.rows[..subjects]))
            };
            let (centre, places) = stage.noting_reads(energy);
            let centre = centre?;
            for place in places {
                let size = stage.sum(place.sum).map_or(0.0, |sum| sum.at(place.row).amax());
                let along = |change: f64| stage.with_changed_sum(place, change, energy);
                visit(place, slope_at_zero(along, centre, if size.is_normal() { size } else { 1.0 })?.x);
            }
        }
        Ok(())
    }

    /// Whether some call changes with the state, while the bodies that it takes stay where they are.
    fn reads_more_than_positions(&self, batch: &Batch, rows: Option<&[u32]>) -> Result<bool> {
        let placed = |index: usize| {
            let call = batch.call(index, self.role.subjects(), rows);
            let taken = |subject| (subject < self.role.subjects()).then(|| self.position(&call, subject));
            Call { moved: [0, 1].map(taken), ..call }
        };
        let (calls, all) =
            ((0..batch.len).map(placed).collect::<Vec<_>>(), (0..self.stage.motion.len).collect::<Vec<_>>());
        Ok(!self.dependences_of(&calls, &all)?.is_empty())
    }
}
