//! Contacts and limits within sub-steps, for bodies on stiff springs and for surfaces.
//!
//! Such springs pass loads on within a step, which no impulse at its start can foresee. So each sub-step has
//! RATTLE's two impulses of its own: one that keeps every gap open through the drift, and one that stops what
//! has arrived. Both are found by projected Gauss-Seidel, from those of the sub-step before.

mod block;
mod bounce;
mod detection;
mod hits;
mod membership;
mod obstacle_contact;
mod point;
mod rescale;
mod self_contact;
mod solve;
mod surface_force;
mod travel;
mod untangling;
mod whole_steps;

use super::{ConstraintSolver, ConstraintSystem};
use crate::collision::{Schedule, TOUCH};
use crate::error::Result;
use crate::model::Context;
use crate::ode::{Span, accumulate};
use crate::thresholds::MIN_MASS_RATIO_FOR_PLAIN_SWEEPS;
use block::{Block, Stage};
use bounce::Timing;
use detection::{Candidate, Manifold};
use hits::Hits;
use obstacle_contact::ObstacleContact;
use point::PointBlock;
use self_contact::SelfContact;
use surface_force::Guesses;
pub(crate) use surface_force::{SurfaceForce, SurfaceHistory};
use travel::Travel;
pub(crate) use whole_steps::{Outcome, Trial};

/// The share of an overlap that is pushed out in a sub-step; or, where the speed stays and would show, in a `dt`.
const RECOVERY: f64 = 0.2;
/// The sweeps over point blocks in a solve. The next sub-step goes on with it, so it needs fewer than a whole step.
const SWEEPS_IN_SUBSTEP: usize = 4;
const SWEEPS_IN_STEP: usize = 50;

/// A workspace. All that it keeps from one step to the next is a cache.
#[derive(Default)]
pub(crate) struct SubstepContacts {
    step: Span,
    substep: Span,
    /// That of the last step, and of this one once it has ended.
    history: [SurfaceHistory; 2],
    travel: Travel,
    candidates: Vec<Candidate>,
    schedule: Schedule,
    manifolds: Vec<Manifold>,
    points: Vec<PointBlock>,
    point_bodies: Vec<[usize; 2]>,
    obstacles: ObstacleContact,
    own: SelfContact,
    guesses: Guesses,
    /// The velocities that the impulses of all point blocks give.
    given: Vec<f64>,
    /// The unilateral rows of joints, with their places.
    limits: Vec<Block>,
    limit_rows: Vec<usize>,
    /// The solver's visits so far; and by body, the one that last pushed it.
    clock: usize,
    pushes: Vec<usize>,
    system: ConstraintSystem,
    /// Of this sub-step's bounces: how far they have moved the bodies, and the energy of those too low to follow.
    shifts: Vec<f64>,
    lost: f64,
    /// Whether impact zones have held over 5% of the corners.
    pub is_jammed: bool,
    pub hits: Hits,
    /// By row of the joints, summed over the step.
    pub joint_impulses: Vec<f64>,
}

impl ConstraintSolver<'_> {
    pub fn with_substep_contacts<T>(&mut self, work: impl FnOnce(&mut SubstepContacts, &mut Self) -> T) -> T {
        let mut contacts = self.constraints.substep_contacts.take().unwrap_or_default();
        let result = work(&mut contacts, self);
        self.constraints.substep_contacts = Some(contacts);
        result
    }
}

impl SubstepContacts {
    /// Before the tries at a step.
    pub fn prepare(&mut self, history: SurfaceHistory, wants_hits: bool) {
        (self.history, self.hits.are_wanted) = ([history.clone(), history], wants_hits);
    }

    /// Before each of them.
    pub fn begin(&mut self, step: Span) {
        (self.step, self.is_jammed) = (step, false);
        self.candidates.clear();
        self.manifolds.clear();
        self.points.clear();
        self.point_bodies.clear();
        self.obstacles.clear();
        self.limits.clear();
        self.limit_rows.clear();
        self.travel.clear();
        self.hits.clear();
        self.given.clear();
        self.joint_impulses.clear();
    }

    fn blocks(&mut self) -> impl Iterator<Item = &mut Block> {
        let manifolds = self.manifolds.iter_mut().chain(&mut self.obstacles.manifolds);
        manifolds.flat_map(|it| &mut it.blocks).chain(&mut self.limits)
    }

    fn point_lists(&mut self) -> [&mut Vec<PointBlock>; 3] {
        [&mut self.points, &mut self.own.blocks, &mut self.obstacles.points]
    }

    fn has_points(&self) -> bool {
        self.points.len() + self.own.blocks.len() + self.obstacles.points.len() > 0
    }

    /// The guesses are the last step's forces over this `duration`.
    fn begin_substep(&mut self, solver: &ConstraintSolver, span: Span, duration: f64, y: &[f64]) {
        let (cx, n) = (solver.cx, 3 * solver.cx.body_count());
        self.substep = span;
        self.shifts.clear();
        if self.given.is_empty() {
            self.given.resize(n, 0.0);
            self.pushes.resize(cx.body_count(), 0);
            self.guesses = Guesses::new(cx, &self.history[0].forces, duration);
            self.go_to(solver, y, &self.history[0].crushed.clone());
        }
    }

    /// See [`crate::ode::Multirate::keep_gaps_open`].
    pub fn keep_gaps_open(
        &mut self,
        solver: &mut ConstraintSolver,
        span: Span,
        before: &mut [f64],
        y: &mut [f64],
    ) -> Result<()> {
        let (cx, n, is_first) = (solver.cx, 3 * solver.cx.body_count(), self.given.is_empty());
        self.begin_substep(solver, span, span.h / 2.0, y);
        let mut pushed =
            if cx.settings.track_work { self.given.iter().map(|it| -it / 2.0).collect() } else { Vec::new() };
        if self.has_points() {
            accumulate(&mut y[n..2 * n], 0.5, &self.given);
        }
        let Some(is_checked) = self.open_gaps(solver, SWEEPS_IN_SUBSTEP, Some((before, Timing::Exact)), y)?
        else {
            return Ok(());
        };
        if span.end == self.step.end {
            self.note_forces(cx, if is_first { span.h / 2.0 } else { span.h });
        }
        self.make_move(solver, is_checked, before, y, &mut pushed)?;
        accumulate(&mut pushed, 1.0, &self.given);
        self.count_work(solver, Stage::Start, &pushed, before, &mut y[n..]);
        Ok(())
    }

    /// Finds the contacts of the move from `y`, and their impulses. With the velocities `before`, things may bounce.
    /// Says whether the move is known to be clear; or nothing, if it is not finite.
    fn open_gaps(
        &mut self,
        solver: &mut ConstraintSolver,
        sweeps: usize,
        mut before: Option<(&mut [f64], Timing)>,
        y: &mut [f64],
    ) -> Result<Option<bool>> {
        /// An impulse may send a body towards what has not been looked at.
        const MAX_ROUNDS: usize = 4;
        const MAX_RESCALINGS: usize = 6;
        let (cx, n, span @ Span { h, .. }) = (solver.cx, 3 * solver.cx.body_count(), self.substep);
        self.read_limits(solver, span, y)?;
        for round in 0..=MAX_ROUNDS {
            self.travel.is_repeated = round > 0;
            if !self.travel.measure(solver, h, y) {
                return Ok(None);
            }
            if round == MAX_ROUNDS {
                break;
            }
            if !self.detect(solver, span, y)? && round > 0 {
                return Ok(Some(true));
            }
            let has_bounced =
                before.take().is_some_and(|(before, timing)| self.bounce(cx, (h, timing), before, y));
            let (dt, slow) = (cx.settings.dt.max(h), 0.01 * cx.settings.dt * cx.settings.gravity.norm());
            let least_rate = |gap: f64| {
                if gap > 0.0 { -gap / h } else { (-RECOVERY * gap / h).min(slow - RECOVERY * gap / dt) }
            };
            let keeps_speed = self.has_points();
            let of_block = |block: &Block| {
                Some(
                    if keeps_speed {
                        least_rate(block.gap)
                    } else {
                        -block.gap.max(RECOVERY * block.gap) / h
                    } - block.bend / h,
                )
            };
            self.pose(Stage::Start, round == 0, of_block, &mut y[n..]);
            self.pose_points(round == 0, &y[..n], least_rate);
            if !self.solve(Stage::Start, h, sweeps, &mut y[n..]) && !has_bounced {
                return Ok(Some(self.own.blocks.is_empty()));
            }
            let is_uneven =
                keeps_speed && solver.constraints.equalities.mass_ratio < MIN_MASS_RATIO_FOR_PLAIN_SWEEPS;
            for _ in (0..MAX_RESCALINGS).take_while(|_| is_uneven) {
                let are_merged = sweeps == SWEEPS_IN_SUBSTEP && span.start != self.step.start;
                if !self.rescale(&solver.forces.inverse_masses, are_merged, &mut y[n..]) {
                    break;
                }
                self.solve(Stage::Start, h, sweeps, &mut y[n..]);
            }
        }
        Ok(Some(false))
    }

    /// Settles on the move from `y`. What it changes in the velocities is added to `pushed`, unless that is empty.
    fn make_move(
        &mut self,
        solver: &ConstraintSolver,
        is_checked: bool,
        before: &[f64],
        y: &mut [f64],
        pushed: &mut [f64],
    ) -> Result<()> {
        let (n, h, surfaces) = (3 * solver.cx.body_count(), self.substep.h, &solver.constraints.surfaces);
        let (positions, velocities) = y.split_at_mut(n);
        if surfaces.has_thickness() && !is_checked {
            self.own.near.aim_at(positions, velocities, h);
        }
        if surfaces.has_thickness()
            && self.own.finish_move(solver.cx, surfaces, &solver.forces.inverse_masses, is_checked)?
        {
            let (mut changed, corners) =
                (0, surfaces.sheets.iter().map(|sheet| sheet.rows.len()).sum::<usize>());
            for (at, &end) in self.own.near.from.iter().enumerate() {
                let change = (end - (positions[at] + h * velocities[at])) / h;
                velocities[at] += change;
                changed += usize::from(change != 0.0);
                pushed.get_mut(at).into_iter().for_each(|sum| *sum += change);
            }
            self.is_jammed |= 20 * changed > 3 * corners;
        }
        self.schedule.advance(self.travel.longest);
        self.obstacles.advance(&self.travel);
        self.travel.advance();
        self.guesses.0.clear();
        for block in self.blocks() {
            if block.strike.speed == 0.0 && block.impulses[Stage::Start as usize][0] > 0.0 {
                block.strike.speed = -block.rate(before);
            }
            block.gap += h * block.rate(velocities);
        }
        self.note_point_hits(solver.cx, positions, [before, velocities]);
        Ok(())
    }

    fn read_limits(&mut self, solver: &mut ConstraintSolver, span: Span, y: &[f64]) -> Result<()> {
        if !solver.constraints.has_joint_limits {
            return Ok(());
        }
        solver.read_joints(span.start, y, &mut self.system)?;
        let ConstraintSystem { bodies, rows, .. } = &self.system;
        let mut before = vec![Default::default(); rows.len()];
        self.limits
            .drain(..)
            .zip(self.limit_rows.drain(..))
            .for_each(|(block, row)| before[row] = block.impulses);
        self.joint_impulses.resize(rows.len(), 0.0);
        for (index, row) in rows.iter().enumerate() {
            if row.is_unilateral()
                && solver.is_substepped(row.entries.iter().map(|entry| entry.0))
                && let Some(mut block) =
                    Block::new(solver, bodies, &rows[index..=index], &y[3 * solver.cx.body_count()..])
            {
                (block.impulses, block.bend) = (before[index], span.h * span.h / 2.0 * row.bias);
                self.limits.push(block);
                self.limit_rows.push(index);
            }
        }
        Ok(())
    }

    /// See [`crate::ode::Multirate::stop_approaches`].
    pub fn stop_approaches(
        &mut self,
        solver: &ConstraintSolver,
        before: &[f64],
        velocities: &mut [f64],
    ) -> f64 {
        let (is_first, is_last) = (self.substep.start == self.step.start, self.substep.end == self.step.end);
        // From here on, the impulses of point blocks are those of a whole sub-step; or in the last, of its end.
        if is_first != is_last {
            self.scale_points(if is_first { 2.0 } else { 0.5 });
        }
        let share = if is_last { 1.0 } else { 0.5 };
        self.correct_bounces(before, velocities);
        if self.has_points() {
            accumulate(&mut velocities[..self.given.len()], share, &self.given);
        }
        self.stop(solver.cx, if is_last { SWEEPS_IN_STEP } else { 0 }, velocities);
        let pushed = self.given.iter().take_while(|_| solver.cx.settings.track_work).map(|it| share * it);
        self.count_work(solver, Stage::End, &pushed.collect::<Vec<_>>(), before, velocities);
        self.lost
    }

    /// The impulses that stop what has arrived. Those of point blocks are in the velocities, and get so many `sweeps`.
    fn stop(&mut self, cx: &Context, sweeps: usize, velocities: &mut [f64]) {
        let is_closed = |block: &Block| {
            let has_bounced = block.impulses[Stage::Bounce as usize][0] > 0.0;
            block.impulses[Stage::Start as usize][0] > 0.0
                || (block.gap <= TOUCH * block.tolerance && !has_bounced)
        };
        self.pose(Stage::End, true, |block| is_closed(block).then_some(0.0), velocities);
        if sweeps > 0 {
            self.point_lists().into_iter().flatten().for_each(PointBlock::pose_stop);
        }
        self.solve(Stage::End, self.substep.h, sweeps, velocities);
        for (block, &row) in self.limits.iter().zip(&self.limit_rows) {
            self.joint_impulses[row] += block.impulses.iter().map(|impulses| impulses[0]).sum::<f64>();
        }
        self.note_hits(cx);
    }

    /// An impulse works at the mean of the velocities around its kick. Point blocks have `pushed` the particles so.
    fn count_work(
        &mut self,
        solver: &ConstraintSolver,
        stage: Stage,
        pushed: &[f64],
        before: &[f64],
        after: &mut [f64],
    ) {
        if solver.cx.settings.track_work {
            let mut work: f64 =
                self.blocks().map(|it| it.power(stage, before) + it.power(stage, after)).sum();
            let parts = pushed.iter().zip(solver.forces.inverse_masses.iter().cycle()).enumerate();
            for (at, (change, inverse)) in parts.filter(|it| *it.1.1 > 0.0) {
                work += change / inverse * (before[at] + after[at]);
            }
            after[after.len() - 1] += work / 2.0;
        }
    }
}
