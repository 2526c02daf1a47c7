//! The same contacts under a method without sub-steps. Its step counts as one move, which is corrected afterwards.
//!
//! That can't pass a load on through stiff springs. So backward Euler gets the contacts as penalties first, and
//! other methods take steps as short as sub-steps are.

use super::block::{Block, Stage};
use super::bounce::{Timing, shift_all};
use super::point::PointBlock;
use super::{SWEEPS_IN_STEP, SubstepContacts};
use crate::collision::vector_at;
use crate::constraints::{ConstraintSolver, PenaltyContact, rate_index};
use crate::error::Result;
use crate::geometry::{Bounds, Vec3, across};
use crate::model::Context;
use crate::ode::{Span, accumulate};

/// The first state, with the velocities that take it to the second within `h`.
pub(super) fn mean_move(cx: &Context, h: f64, [from, to]: [&[f64]; 2]) -> Vec<f64> {
    let (n, mut y) = (3 * cx.body_count(), from.to_vec());
    (0..n).for_each(|at| y[n + at] = (to[at] - from[at]) / h);
    for first in (0..cx.body_count()).take_while(|_| cx.spins > 0).filter_map(|row| rate_index(cx, row, 3)) {
        (n + first..n + first + 3).for_each(|at| y[at] = (from[at] + to[at]) / 2.0);
    }
    y
}

/// How a step was taken.
pub(crate) struct Trial<'a> {
    /// Its method moves by h v + `lead` h² a.
    pub lead: f64,
    /// Those that were foreseen, if its contacts were.
    pub penalties: Option<&'a [PenaltyContact]>,

    pub may_repeat: bool,
}

#[derive(PartialEq)]
pub(crate) enum Outcome {
    Untouched,
    Corrected,
    /// The penalties were far from the contacts that the step has met. Take it again, with those.
    Repeat,
}

/// The most that gravity moves a body in a step; but a very long step is no free fall.
fn longest_fall(cx: &Context, h: f64, y: &[f64]) -> f64 {
    let size = Bounds::of((0..cx.body_count()).map(|row| vector_at(y, cx.body_count(), row))).size();
    (h * h * cx.settings.gravity.norm()).min(0.02 * size)
}

/// Between two soft things, a contact that bears nothing would only fill the matrix.
fn needs_penalty(block: &PointBlock) -> bool {
    block.mass > 0.0 && (block.is_loaded() || block.main_rows().contains(&None))
}

impl SubstepContacts {
    /// Finds the contacts of a step of backward Euler from `y`, which gets their bounces, and the loads to expect.
    pub fn foresee(&mut self, solver: &mut ConstraintSolver, span: Span, y: &mut [f64]) -> Result<()> {
        let (cx, len, h) = (solver.cx, solver.cx.body_count(), span.h);
        let (n, mut ahead, mut rates) = (3 * len, y.to_vec(), vec![0.0; y.len() - 3 * len]);
        self.begin_substep(solver, span, 0.0, y);
        solver.forces.at_stage(cx, span.start, y, |forces, stage| forces.rates(stage, &mut rates))?;
        // The vibration of stiff springs says nothing of how far a step takes their bodies.
        let fall = longest_fall(cx, h, y);
        for row in 0..len {
            let change = (h * vector_at(&rates, len, row)).cap_magnitude(fall / h);
            (0..3).for_each(|axis| ahead[n + axis * len + row] += change[axis]);
        }
        self.open_gaps(solver, SWEEPS_IN_STEP, Some((&mut y[n..], Timing::AtStart)), &mut ahead)?;

        let mut pressed = y[n..].to_vec();
        accumulate(&mut pressed, h, &rates);
        accumulate(&mut pressed[..n], 1.0, &self.given);
        self.pose(Stage::Start, true, |block| Some(-block.gap.max(0.0) / h), &mut pressed);
        self.pose_points(true, &y[..n], |gap| -gap.max(0.0) / h);
        self.solve(Stage::Start, h, SWEEPS_IN_STEP, &mut pressed);
        Ok(())
    }

    fn contact_blocks(&mut self) -> impl Iterator<Item = &mut Block> {
        self.manifolds.iter_mut().chain(&mut self.obstacles.manifolds).flat_map(|it| &mut it.blocks)
    }

    /// Those contacts, for a step from `y`. They take the blocks' impulses as the loads to expect.
    pub fn penalties(&mut self, solver: &ConstraintSolver, y: &[f64]) -> Vec<PenaltyContact> {
        let (len, step) = (solver.cx.body_count(), [self.substep.h, solver.constraints.stiffness]);
        let mut all = Vec::new();
        for block in self.point_lists().into_iter().flatten() {
            block.penalty = needs_penalty(block).then_some(all.len() as u32);
            all.extend(block.penalty.map(|_| block.as_penalty(y, len, step)));
        }
        for block in self.contact_blocks() {
            block.penalty = Some(all.len() as u32);
            all.push(block.as_penalty(&y[3 * len..], step));
            block.impulses[Stage::Start as usize] = Default::default();
        }
        self.scale_points(0.0);
        all
    }

    fn note_forces_with(&mut self, cx: &Context, duration: f64, penalties: &[PenaltyContact], end: &[f64]) {
        let points: Vec<Vec3> = self.point_impulses();
        let others: Vec<_> = self.contact_blocks().map(|block| block.impulses).collect();
        self.add_loads(penalties, end);
        self.note_forces(cx, duration);
        self.restore_points(points);
        self.contact_blocks().zip(others).for_each(|(block, impulses)| block.impulses = impulses);
    }

    fn point_impulses(&mut self) -> Vec<Vec3> {
        self.point_lists().into_iter().flatten().map(|block| block.impulse).collect()
    }

    fn restore_points(&mut self, impulses: Vec<Vec3>) {
        self.point_lists()
            .into_iter()
            .flatten()
            .zip(impulses)
            .for_each(|(block, impulse)| block.impulse = impulse);
    }

    /// Adds to the blocks' impulses those that their `penalties` have had. No velocity follows.
    fn add_loads(&mut self, penalties: &[PenaltyContact], end: &[f64]) {
        let h = self.substep.h;
        let load = |place: Option<u32>| Some(h * penalties[place? as usize].load(end));
        for block in self.point_lists().into_iter().flatten().filter(|it| it.mass > 0.0) {
            let ([first, second], Some(load)) = (across(block.normal), load(block.penalty)) else { continue };
            block.impulse += load.x * block.normal + load.y * first + load.z * second;
        }
        for block in self.contact_blocks() {
            let load = load(block.penalty).unwrap_or_default();
            block.impulses[Stage::Start as usize].iter_mut().zip(&load).for_each(|(sum, part)| *sum += part);
        }
    }

    /// Corrects the step from `start` to `y`.
    pub fn correct(
        &mut self,
        solver: &mut ConstraintSolver,
        span: Span,
        trial: Trial,
        start: &[f64],
        y: &mut [f64],
    ) -> Result<Outcome> {
        let (cx, n, h) = (solver.cx, 3 * solver.cx.body_count(), span.h);
        let (mean, mut before, lead) =
            (mean_move(cx, h, [start, y]), start[n..].to_vec(), trial.lead.max(0.5));
        let mut pushed = mean.clone();
        self.begin_substep(solver, span, lead * h, start);
        accumulate(&mut pushed[n..2 * n], 1.0, &self.given);
        let bouncing = trial.penalties.is_none().then_some((&mut before[..], Timing::Exact));
        let Some(is_checked) = self.open_gaps(solver, SWEEPS_IN_STEP, bouncing, &mut pushed)? else {
            return Ok(Outcome::Untouched);
        };
        let (penalties, end) = (trial.penalties.unwrap_or_default(), &y[n..]);
        if trial.may_repeat {
            let [change, moved] = [1.0, 0.0]
                .map(|share| (n..2 * n).map(|at| (h * (mean[at] - share * pushed[at])).powi(2)).sum::<f64>());
            if change > 1e-3 * moved + 1e-5 * n as f64 * longest_fall(cx, h, start).powi(2) {
                self.add_loads(penalties, end);
                return Ok(Outcome::Repeat);
            }
        }
        if span.end == self.step.end {
            self.note_forces_with(cx, lead * h, penalties, end);
        }
        self.make_move(solver, is_checked, &before, &mut pushed, &mut [])?;

        // Only velocities have changed, unless a bounce has turned a body.
        let mut changes: Vec<f64> =
            pushed[n..].iter().zip(&mean[n..]).map(|(now, then)| now - then).collect();
        for first in solver.forces.rigid_rows.iter().filter_map(|&row| rate_index(cx, row, 3)) {
            changes[first - 4..first].fill(0.0);
        }
        changes.last_mut().into_iter().for_each(|work| *work = 0.0);
        let is_pushed = changes.iter().any(|&it| it != 0.0);
        if is_pushed {
            accumulate(&mut y[n..], 1.0, &changes);
            shift_all(cx, &self.shifts, y);
            shift_all(cx, &changes.iter().map(|change| h * change).collect::<Vec<_>>(), y);
        }
        let (kept, given) = (self.point_impulses(), self.given.clone());
        self.scale_points((1.0 - lead) / lead);
        accumulate(&mut y[n..2 * n], 1.0, &self.given);
        self.stop(cx, SWEEPS_IN_STEP, &mut y[n..]);
        self.restore_points(kept);
        self.given = given;
        Ok(if is_pushed { Outcome::Corrected } else { Outcome::Untouched })
    }
}
