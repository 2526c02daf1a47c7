//! Contacts and limits within explicit sub-steps, for bodies on stiff springs.
//!
//! Such springs pass loads on within a step, which no impulse at its start can foresee. So each sub-step has
//! RATTLE's two impulses of its own: one that keeps every gap open through the drift, and one that stops what
//! has arrived. Both are found by projected Gauss-Seidel, from those of the sub-step before.

mod block;
mod detection;

use rustc_hash::FxHashMap;

use super::bodies::{displace, read_rate};
use super::{ConstraintSolver, ConstraintSystem, Hit};
use crate::collision::TOUCH;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::Context;
use crate::numerics::is_finite;
use crate::ode::Span;
use block::{Block, Stage, Strike};
use detection::{Candidate, Manifold};

/// A workspace, which holds nothing from one step to the next.
#[derive(Default)]
pub(crate) struct SubstepContacts {
    step: Span,
    candidates: Vec<Candidate>,
    manifolds: Vec<Manifold>,
    /// The unilateral rows of joints, with their places.
    limits: Vec<Block>,
    limit_rows: Vec<usize>,
    /// By body: how far its surface goes in this sub-step, has gone since the broad phase, and may go.
    travel: Vec<f64>,
    odometers: Vec<f64>,
    margins: Vec<f64>,
    /// By body: the solver's visit that last pushed it.
    pushes: Vec<usize>,
    system: ConstraintSystem,
    /// The energy of this sub-step's bounces that were too low to follow.
    lost: f64,
    hits: Vec<Hit>,
    hit_places: FxHashMap<[usize; 2], usize>,
    /// By row of the joints, summed over the step.
    pub joint_impulses: Vec<f64>,
}

impl ConstraintSolver<'_> {
    /// See [`crate::ode::Multirate::keep_gaps_open`].
    pub fn keep_gaps_open(&mut self, span: Span, before: &mut [f64], y: &mut [f64]) -> Result<()> {
        let mut contacts = std::mem::take(&mut self.constraints.substep_contacts);
        let result = contacts.keep_gaps_open(self, span, before, y);
        self.constraints.substep_contacts = contacts;
        result
    }
}

impl SubstepContacts {
    pub fn begin(&mut self, step: Span) {
        self.step = step;
        self.candidates.clear();
        self.manifolds.clear();
        self.limits.clear();
        self.limit_rows.clear();
        self.hits.clear();
        self.hit_places.clear();
        for list in [&mut self.travel, &mut self.odometers, &mut self.margins, &mut self.joint_impulses] {
            list.clear();
        }
    }

    /// Those of the step, one for each two things.
    pub fn hits(&self) -> &[Hit] {
        &self.hits
    }

    fn blocks(&mut self) -> impl Iterator<Item = &mut Block> {
        self.manifolds.iter_mut().flat_map(|it| &mut it.blocks).chain(&mut self.limits)
    }

    fn keep_gaps_open(
        &mut self,
        solver: &mut ConstraintSolver,
        span: Span,
        before: &mut [f64],
        y: &mut [f64],
    ) -> Result<()> {
        /// An impulse may send a body towards what has not been looked at.
        const MAX_ROUNDS: usize = 4;
        /// The share of an overlap that one sub-step pushes out.
        const RECOVERY: f64 = 0.2;
        let (cx, n, h) = (solver.cx, 3 * solver.cx.body_count(), span.h);
        self.read_limits(solver, span, y)?;
        for round in 0..MAX_ROUNDS {
            self.measure_travel(solver, h, y);
            if !is_finite(&self.travel) {
                return Ok(());
            }
            if !self.detect(solver, span, y)? && round > 0 {
                break;
            }
            let has_bounced = round == 0 && self.bounce(cx, h, before, y);
            let least_rate = |block: &Block| Some(-(block.gap.max(RECOVERY * block.gap) + block.bend) / h);
            if !self.solve(cx, Stage::Start, round == 0, least_rate, &mut y[n..]) && !has_bounced {
                break;
            }
        }
        self.odometers.iter_mut().zip(&self.travel).for_each(|(odometer, travel)| *odometer += travel);
        let velocities = &mut y[n..];
        for block in self.blocks() {
            if block.strike.speed == 0.0 && block.impulses[Stage::Start as usize][0] > 0.0 {
                block.strike.speed = -block.rate(before);
            }
            block.gap += h * block.rate(velocities);
        }
        self.count_work(cx, Stage::Start, before, velocities);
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
                && let Some(mut block) = Block::new(solver, bodies, &rows[index..=index], y)
            {
                (block.impulses, block.bend) = (before[index], span.h * span.h / 2.0 * row.bias);
                self.limits.push(block);
                self.limit_rows.push(index);
            }
        }
        Ok(())
    }

    /// Newton's law of restitution, at the time τ and the speed at which a steady acceleration closes the gap.
    /// An impulse P then moves its body by (h − τ) P / m, so a bounce keeps its energy. False if there is none.
    fn bounce(&mut self, cx: &Context, h: f64, before: &mut [f64], y: &mut [f64]) -> bool {
        let (n, mut is_any_struck, mut lost) = (3 * cx.body_count(), false, 0.0);
        for block in self.blocks() {
            (block.strike, block.least_rate) = (Strike::default(), None);
            block.impulses[Stage::Bounce as usize] = Default::default();
            if block.restitution == 0.0 {
                continue;
            }
            let (gap, first, mean) = (block.gap.max(0.0), block.rate(before), block.rate(&y[n..]));
            let acceleration = 2.0 * (mean - first) / h;
            let speed = (first * first - 2.0 * acceleration * gap).max(0.0).sqrt();
            if gap + h * mean >= 0.0 {
                continue;
            }
            if first < speed && block.restitution * speed > h * acceleration.abs() {
                let share = (2.0 * gap / (speed - first) / h).min(1.0);
                block.strike = Strike { speed, share, kick: mean - first };
                (block.least_rate, is_any_struck) = (Some(mean + (1.0 + block.restitution) * speed), true);
            } else {
                // It would be over within the sub-step. That counts as far as it would keep more than it loses.
                let kept = (2.0 * block.restitution.powi(2) - 1.0).max(0.0);
                lost += kept * speed * speed / (2.0 * block.normal_mobility());
            }
        }
        self.lost = lost;
        if !is_any_struck {
            return false;
        }
        let kick: Vec<f64> = y[n..].iter().zip(&*before).map(|(after, before)| after - before).collect();
        self.solve(cx, Stage::Bounce, false, |block| block.least_rate, &mut y[n..]);
        let (mut shifts, mut work) = (vec![0.0; before.len()], 0.0);
        for block in self.blocks().filter(|block| block.least_rate.is_some()) {
            let (impulses, time) = (block.impulses[Stage::Bounce as usize], h * block.strike.share);
            block.apply(&impulses.map(|impulse| -time * impulse), &mut shifts);
            let powers = [&*before, &y[n..], &kick].map(|velocities| block.power(Stage::Bounce, velocities));
            work += (powers[0] + powers[1]) / 2.0 + (2.0 * time / h - 0.5) * powers[2];
        }
        before.iter_mut().zip(&y[n..]).zip(kick).for_each(|((before, after), kick)| *before = after - kick);
        self.blocks().for_each(|block| block.gap += block.rate(&shifts) - block.drift);
        for body in 0..cx.body_count() {
            let shift = read_rate(cx, body, &shifts);
            if shift.iter().any(|&part| part != 0.0) {
                displace(cx, body, &shift, y);
            }
        }
        if cx.settings.track_work {
            y[y.len() - 1] += work;
            before[before.len() - 1] += work;
        }
        true
    }

    /// See [`crate::ode::Multirate::stop_approaches`].
    pub fn stop_approaches(&mut self, cx: &Context, before: &[f64], velocities: &mut [f64]) -> f64 {
        self.correct_bounces(before, velocities);
        let is_closed = |block: &Block| {
            let has_bounced = block.impulses[Stage::Bounce as usize][0] > 0.0;
            block.impulses[Stage::Start as usize][0] > 0.0
                || (block.gap <= TOUCH * block.tolerance && !has_bounced)
        };
        self.solve(cx, Stage::End, true, |block| is_closed(block).then_some(0.0), velocities);
        self.count_work(cx, Stage::End, before, velocities);
        for (block, &row) in self.limits.iter().zip(&self.limit_rows) {
            self.joint_impulses[row] += block.impulses.iter().map(|impulses| impulses[0]).sum::<f64>();
        }
        self.note_hits(cx);
        self.lost
    }

    /// A bounce takes the acceleration to be steady. Where the second kick changes the rate by δ more than the
    /// first, it adds the energy P δ τ / h, which this takes back.
    fn correct_bounces(&mut self, before: &[f64], velocities: &mut [f64]) {
        let bounced = |block: &&mut Block| block.impulses[Stage::Bounce as usize][0] > 0.0;
        let excess = |block: &mut Block| {
            let change = block.rate(velocities) - block.rate(before) - block.strike.kick;
            block.restitution * block.impulses[Stage::Bounce as usize][0] * change * block.strike.share
        };
        let excesses: Vec<f64> = self.blocks().filter(bounced).map(excess).collect();
        for (block, excess) in self.blocks().filter(bounced).zip(excesses) {
            let (rate, mobility) = (block.rate(velocities), block.normal_mobility());
            let corrected = (rate * rate - 2.0 * mobility * excess).max(0.0).sqrt().copysign(rate);
            block.apply(&[(corrected - rate) / mobility, 0.0, 0.0, 0.0, 0.0], velocities);
        }
    }

    /// With `applies_guess`, the blocks' impulses are not yet in the velocities. Says whether any pushes.
    fn solve(
        &mut self,
        cx: &Context,
        stage: Stage,
        applies_guess: bool,
        least_rate: impl Fn(&Block) -> Option<f64>,
        velocities: &mut [f64],
    ) -> bool {
        const MAX_SWEEPS: usize = 50;
        let mut pushes = std::mem::take(&mut self.pushes);
        pushes.resize(cx.body_count(), 0);
        for block in self.blocks() {
            (block.least_rate, block.visit) = (least_rate(block), 0);
            block.free_bodies.iter().for_each(|&body| pushes[body] = 1);
            let guess = block.impulses[stage as usize];
            if block.least_rate.is_none() || guess[0] <= 0.0 {
                block.impulses[stage as usize] = Default::default();
            } else if applies_guess {
                block.apply(&guess, velocities);
            }
        }
        // A sweep passes over the blocks whose bodies nothing has pushed since.
        let (mut clock, mut is_pushed) = (1, false);
        for _ in 0..MAX_SWEEPS {
            let at_start = clock;
            for block in self.blocks() {
                let Some(least_rate) = block.least_rate else { continue };
                if block.free_bodies.iter().any(|&body| pushes[body] > block.visit) {
                    block.visit = clock;
                    if block.relax(stage, least_rate, velocities) {
                        clock += 1;
                        block.free_bodies.iter().for_each(|&body| pushes[body] = clock);
                        block.visit += usize::from(block.is_diagonal);
                    }
                    is_pushed |= block.impulses[stage as usize][0] > 0.0;
                }
            }
            if clock == at_start {
                break;
            }
        }
        self.pushes = pushes;
        is_pushed
    }

    /// An impulse works at the mean of the velocities around its kick.
    fn count_work(&mut self, cx: &Context, stage: Stage, before: &[f64], after: &mut [f64]) {
        if cx.settings.track_work {
            let work: f64 = self.blocks().map(|it| it.power(stage, before) + it.power(stage, after)).sum();
            after[after.len() - 1] += work / 2.0;
        }
    }

    /// As in time-stepping, an approach is a hit above the speed that gravity builds up in two steps.
    fn note_hits(&mut self, cx: &Context) {
        let slowest = 2.0 * self.step.h * cx.settings.gravity.norm();
        for Manifold { bodies, points, blocks } in &self.manifolds {
            for (block, &point) in blocks.iter().zip(points) {
                if block.strike.speed <= slowest.max(1e3 * block.tolerance / self.step.h) {
                    continue;
                }
                let along =
                    |at: usize| block.impulses.iter().map(|it| it[at]).sum::<f64>() * block.directions[at];
                let (push, friction) = (along(0), along(1) + along(2));
                if push == Vec3::zeros() {
                    continue;
                }
                let place = *self.hit_places.entry(*bodies).or_insert_with(|| {
                    self.hits.push(Hit::between(cx, *bodies, self.step.end));
                    self.hits.len() - 1
                });
                self.hits[place].add(point, push, friction);
            }
        }
    }
}
