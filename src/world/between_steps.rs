//! What joints and contact do to a world between its steps: impacts, jumps and breaks.

use super::{Workspace, World};
use crate::constraints::{ConstraintSystem, MAX_VIOLATION};
use crate::error::{Error, Result};
use crate::model::{Context, JointData, JointId, Role};
use crate::ode::{Method, is_same_time};
use crate::stepping::{
    Phase, RAPIER, Rapier, Resolution, Scope, StepResult, TimeStepped, find_corners, resolve_impacts,
};

impl World {
    pub(super) fn is_resolved(&self) -> bool {
        self.content.contact.phase == Phase::Resolved
            || self.content.in_progress.is_some()
            || !self.is_constrained()
    }

    /// Corrects positions, resolves impacts and breaks joints. A failure changes nothing but joints that broke.
    pub(super) fn resolve_impacts(&mut self) -> Result<()> {
        while !self.is_resolved() {
            self.content.motion.compact();
            self.take_jumps()?;
            let is_by_rapier = self.method() == RAPIER;
            // Rapier keeps bodies a little within each other.
            let is_needed = if is_by_rapier {
                self.content.cost.steps == 0
            } else {
                !self.is_left_to_step() && (self.content.contact.phase == Phase::Edited || self.may_switch())
            };
            self.content.contact.has_edits |=
                self.content.contact.phase == Phase::Edited && self.may_switch();
            if is_needed {
                let (mut y, history) = (self.content.motion.y.clone(), &self.content.contact);
                match self.with_fresh_solver(|solver| {
                    resolve_impacts(solver, (self.time(), &mut y), history, is_by_rapier, self.hears_hits())
                })? {
                    Resolution::Breaks(joint) => {
                        self.break_joint(joint);
                        continue;
                    }
                    Resolution::Done(hits, impacts) => {
                        self.content.hits.queue.extend(hits);
                        self.track_impacts(&y, &impacts);
                    }
                }
                if y != self.content.motion.y {
                    self.edit().motion.y = y;
                    self.restart();
                }
            }
            self.content.contact.phase = Phase::Resolved;
        }
        Ok(())
    }

    /// In a step by islands, each part resolves its own impacts, and time-stepping does so as it steps.
    fn is_left_to_step(&self) -> bool {
        let history = &self.content.contact;
        let is_plain = || self.with_workspace(|it, _| !it.constraints.may_break && !it.forces.prescribes());
        self.run.scope == Scope::Crowd
            || (history.phase == Phase::Stepped
                && history.is_time_stepping(self.time())
                && crate::kernel::tracking::epoch() == 0
                && is_plain())
            || (self.content.contact.islands.is_some()
                && self.with_workspace(|it, _| it.constraints.colliders.may_meet()))
    }

    /// Takes the joints that have reached the end of their smooth range on to the next.
    fn take_jumps(&mut self) -> Result<()> {
        const MAX_JUMPS: usize = 100_000;
        if self.model().coordinates == 0 {
            return Ok(());
        }
        let is_edited = self.content.contact.phase == Phase::Edited;
        let jumping = |(id, joint): (JointId, &JointData)| {
            Some((id, joint.joint_type().next_jump?, joint.ends[0].body()?))
        };
        for (id, next_jump, body) in self.model().whole_joints().filter_map(jumping).collect::<Vec<_>>() {
            for count in 0..MAX_JUMPS {
                let applied = || Ok(self.acceleration(body)? - self.joint_reaction(id)?.0 / self.mass(body)?);
                let jump = next_jump(self.joint(id)?, &self.stage(), is_edited && count == 0, &applied)?;
                let Some(jump) = jump else { break };
                self.refuse_tracking("a bead that passes a corner");
                self.edit_joint(id, |options| options.smooth_range = Some(jump.smooth_range))?;
                let (slot, row) = (self.joint(id)?.coordinate_slot(self.model()), self.body_row(body)?);
                self.change_motion(|motion| {
                    motion.set(row, jump.pos, jump.vel);
                    motion.slots_mut()[slot] = jump.coordinate;
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn break_joint(&mut self, joint: usize) {
        self.follow_break(joint);
        self.edit_model().joints.items_mut()[joint].options.is_broken = true;
        self.restart();
    }

    /// A closure that has come to read other numbers may leave its constraint violated, as an edit does.
    pub(super) fn notice_moved_constraints(&mut self, method: &Method) -> Result<()> {
        let binds = |role: Role| matches!(role, Role::Path | Role::Constraint);
        let has_closures =
            self.model().joints.items().iter().any(|joint| joint.functions().any(|it| binds(it.1)));
        if has_closures && self.content.in_progress.is_none() && *method != RAPIER {
            let mut system = ConstraintSystem::default();
            self.with_solver(method, |mut solver| {
                solver.read_joints(self.time(), &self.content.motion.y, &mut system)
            })?;
            if system.rows.iter().any(|row| row.violation() > MAX_VIOLATION * row.tolerance) {
                self.restart();
            }
        }
        Ok(())
    }

    /// Shares a body's new velocity with those that it is joined to. Where a joint may break, that
    /// waits for the next step.
    pub(super) fn pass_on_impulse(&mut self, jump: (usize, crate::numerics::Six)) -> Result<()> {
        if self.model().joints.len() == 0 || self.with_workspace(|it, _| it.constraints.may_break) {
            return Ok(());
        }
        self.content.motion.compact();
        let mut y = self.content.motion.y.clone();
        self.with_fresh_solver(|mut solver| solver.project_velocities(self.time(), &mut y, Some(jump)))?;
        self.change_motion(|motion| motion.y = y)
    }

    /// Before a step: restarts it if a path is at a corner, and gives the time that the step must not pass.
    pub(super) fn attend_to_corners(&mut self, method: &Method) -> Result<f64> {
        let may_matter = |it: &mut Workspace, cx: &Context| {
            it.forces.has_branching_paths && (it.constraints.may_switch || cx.joints.len() > 0)
        };
        let is_in_step = self.content.in_progress.is_some();
        if is_in_step || self.context().is_frozen() || !self.with_workspace(may_matter) {
            return Ok(f64::INFINITY);
        }
        let (corners, stop) = self
            .with_solver(method, |solver| find_corners(solver, self.content.clock, &self.content.motion.y))?;
        let known = std::mem::replace(&mut self.content.closure_time.corners, corners);
        if corners.since.is_some_and(|since| known.since.is_none_or(|known| !is_same_time(since, known))) {
            self.edit();
            self.restart();
        }
        Ok(stop)
    }

    /// Tells of the bounces at the start of a step, unless it `is_rejoined`. False if a joint has
    /// broken, so that the step must be taken again.
    pub(super) fn begin_step(&mut self, step: &mut StepResult, is_rejoined: bool) -> bool {
        let Some(TimeStepped { broken, hits: [bounces, _], .. }) = &mut step.time_stepped else {
            return true;
        };
        let bounces = std::mem::take(bounces);
        match *broken {
            Some(joint) => self.break_joint(joint),
            None if !is_rejoined => self.content.hits.queue.extend(bounces),
            None => {}
        }
        broken.is_none()
    }

    /// The world has reached the end of a step, or its cut.
    pub(super) fn end_step(&mut self, step: StepResult, method: &Method) {
        if self.content.contact.phase != Phase::Resolved {
            return;
        }
        if step.cut.is_some() {
            self.restart();
        }
        let (time, dt) = (self.time(), self.settings().dt);
        self.content.contact.record(&step, time, dt, *method == RAPIER);
        for (joint, options) in step.islands.into_iter().flat_map(|it| it.joints) {
            self.set_joint_options(joint, options);
        }
        if let Some(TimeStepped { hits, .. }) = step.time_stepped {
            self.content.hits.queue.extend(hits.into_iter().flatten());
            if self.settings().limits.has_tolerance() && method.is_adaptive() {
                let warning = Error::invalid(
                    "time-stepping solves the contacts together once a step, with an error that `rtol` and `atol` don't bound",
                );
                self.host.warn(warning.with_help("lower dt for a more accurate run"));
            }
        }
    }

    /// Call this at the end of a step by any method. It queues Rapier's hits, and breaks its joints.
    pub(super) fn keep_rapier_step(&mut self, method: &Method) -> Result<()> {
        if *method != RAPIER {
            self.content.rapier = Rapier::default();
            return Ok(());
        }
        let (hits, broken) = self.content.rapier.hits_and_breaks(&self.stage(), self.time());
        self.content.hits.queue.extend(hits);
        broken.into_iter().try_for_each(|id| self.model().joints.row(id).map(|row| self.break_joint(row)))
    }
}
