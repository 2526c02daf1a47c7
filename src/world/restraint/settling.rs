//! Between steps: makes the state one that the joints and contacts allow.

use super::conflict::MOST_VIOLATION;
use super::impact::Occasion;
use super::mending::{Mending, NEAR};
use super::mode::{Mode, instant};
use super::rows::{Kind, Row, slip};
use super::survey::Survey;
use super::{Phase, TOGETHER};
use crate::error::Result;
use crate::numerics::{Accuracy, Law};
use crate::ode::{Manifold, Method};
use crate::world::dynamics::Dynamics;
use crate::world::{Hit, World};

enum Settled {
    Whole(Vec<Hit>),
    /// This joint gives way, and all is to be done again without it.
    Breaks(usize),
}

impl World {
    pub(in crate::world) fn is_settled(&self) -> bool {
        self.content.contact.phase == Phase::Settled || self.content.flight.is_some() || !self.is_restrained()
    }

    /// Mends positions, resolves impacts and breaks joints. A failure changes nothing but joints that broke.
    pub(in crate::world) fn settle(&mut self) -> Result<()> {
        while !self.is_settled() {
            self.content.motion.compact();
            if self.model().windings > 0 {
                self.guide_beads(self.content.contact.phase == Phase::Edited)?;
            }
            let is_edited = self.content.contact.phase == Phase::Edited;
            let is_needed = match self.method() {
                // Rapier keeps bodies a little within each other.
                Method::External(_) => self.content.cost.steps == 0,
                _ => is_edited || self.with_workspace(|workspace| workspace.restraint.is_watched),
            };
            if is_needed {
                let mut y = self.content.motion.y.clone();
                match self.with_fresh_workspace(|workspace, _| {
                    Dynamics::new(self, workspace).settle(&mut y, is_edited)
                })? {
                    Settled::Breaks(joint) => {
                        self.break_joint(joint);
                        continue;
                    }
                    Settled::Whole(hits) => self.content.hits.queue.extend(hits),
                }
                if y != self.content.motion.y {
                    self.edit().motion.y = y;
                    self.disturb();
                }
            }
            self.content.contact.phase = Phase::Settled;
        }
        Ok(())
    }

    pub(super) fn break_joint(&mut self, joint: usize) {
        self.edit_model().joints.items_mut()[joint].fitting.is_broken = true;
        self.disturb();
    }

    /// A closure that has come to read other numbers may leave its constraint violated, as an edit does.
    pub(in crate::world) fn notice_moved_constraints(&mut self) -> Result<()> {
        let has_closures = self.model().joints.items().iter().any(|joint| joint.functions().next().is_some());
        if has_closures && self.content.flight.is_none() && !matches!(self.method(), Method::External(_)) {
            let mut survey = Survey::default();
            self.with_workspace(|workspace| {
                Dynamics::new(self, workspace).survey_joints(self.time(), &self.content.motion.y, &mut survey)
            })?;
            if survey.rows.iter().any(|row| row.violation() > MOST_VIOLATION * row.tolerance) {
                self.disturb();
            }
        }
        Ok(())
    }

    /// Shares a body's new velocity with those that it is joined to. Where a joint may break, that
    /// waits for the next step.
    pub(in crate::world) fn pass_on_impulse(&mut self) -> Result<()> {
        if self.model().joints.len() == 0 || self.with_workspace(|workspace| workspace.restraint.may_break) {
            return Ok(());
        }
        self.content.motion.compact();
        let mut y = self.content.motion.y.clone();
        self.with_fresh_workspace(|workspace, _| {
            let mut survey = Survey::default();
            Dynamics::new(self, workspace).survey_joints(self.time(), &y, &mut survey)?;
            let law = |row: &Row| (if row.kind == Kind::Lock { Law::Equal } else { Law::Idle }, row.rate);
            let (mut laws, rates): (Vec<Law>, Vec<f64>) = survey.rows.iter().map(law).unzip();
            let solved = survey.solve(&mut laws, &rates, &[], survey.accuracy())?;
            survey.push(self, &solved.moves, 1.0, &mut y);
            Ok(())
        })?;
        self.change_motion(|motion| motion.y = y)
    }
}

impl Dynamics<'_> {
    fn settle(&mut self, y: &mut [f64], is_edited: bool) -> Result<Settled> {
        const MAX_ROUNDS: usize = 30;
        let (world, t, mut hits) = (self.world, self.world.time(), Vec::new());
        let is_together = world.content.contact.is_together(t);
        self.enter(Mode::default());
        self.workspace.forces.prescribe(world, t, y)?;
        if is_edited || !is_together {
            let energy = self.tracked_energy(t, y)?;
            let mut survey = self.survey(t, y, NEAR, false)?;
            if is_edited {
                survey.warn_of_violations(
                    world,
                    if world.content.contact.is_rough() { [1e-3, 0.05] } else { [1e-6; 2] },
                );
            }
            let fine =
                Mending { goal: 2.0, accuracy: Accuracy { motion: 1e-9, ..TOGETHER.accuracy }, ..TOGETHER };
            let (how, most_rounds) =
                (if is_together { TOGETHER } else { fine }, if is_edited { 100 } else { 8 });
            survey = self.mend(t, y, survey, Mending { most_rounds, keeps_momentum: !is_edited, ..how })?;
            survey.refuse_violations(world, t)?;
            if matches!(world.method(), Method::External(_)) {
                return Ok(Settled::Whole(hits));
            }
            for round in 1.. {
                survey.keep_touching();
                let impulses = self.impact(t, y, &mut survey, &Occasion::default())?;
                // A blow counts as a force that lasts for dt.
                if let Some(joint) = survey.overloaded(world, &impulses.sums, world.settings().dt) {
                    return Ok(Settled::Breaks(joint));
                }
                if world.hears_hits() {
                    survey.add_hits(world, t, &impulses, &mut hits);
                }
                // A path that follows a struck body passes the blow on.
                let is_struck = impulses.sums.iter().any(|&impulse| impulse != 0.0);
                if !(is_struck && self.workspace.forces.has_following_paths) || round == MAX_ROUNDS {
                    break;
                }
                self.workspace.forces.prescribe(world, t, y)?;
                survey = self.survey(t, y, 0.0, false)?;
            }
            if !is_together {
                self.end_creeping(t, y, survey)?;
            }
            self.count_work(t, y, energy)?;
        }
        if self.workspace.restraint.may_break {
            let (survey, forces) = self.reactions(t, y)?;
            if let Some(joint) = survey.overloaded(world, &forces, 1.0) {
                return Ok(Settled::Breaks(joint));
            }
        }
        Ok(Settled::Whole(hits))
    }

    /// A bounce or a slip that would end within an instant ends now.
    fn end_creeping(&mut self, t: f64, y: &mut [f64], mut survey: Survey) -> Result<()> {
        let dt = self.world.settings().dt;
        if survey.rows.iter().any(|row| row.is_touching() || matches!(row.kind, Kind::Drive(_))) {
            self.accelerate(t, y, &mut survey)?;
            let pressure = survey.pressure();
            let is_creeping = |(index, row): (usize, &Row)| {
                let speed = match row.kind {
                    Kind::Grip(_) => slip(&survey.rows, index).norm(),
                    Kind::Drive(_) => row.rate.abs(),
                    _ if row.is_touching() => row.rate.abs(),
                    _ => return false,
                };
                speed > row.noise(&survey.bodies, dt)
                    && speed < 100.0 * pressure * instant(row.tolerance, pressure, dt)
            };
            if survey.rows.iter().enumerate().any(is_creeping) && !survey.is_crowded() {
                let mut survey = self.survey(t, y, 0.0, true)?;
                if self.classify(t, y, &mut survey, 0.0)?.is_usable(&self.workspace.restraint.mode) {
                    let mut held = y.to_vec();
                    if !crate::error::has_failed(self.project(t, &mut held))? {
                        y.copy_from_slice(&held);
                    }
                }
                return Ok(());
            }
        }
        // Mending stops short of what a step's projection reaches.
        if self.world.content.contact.phase == Phase::Edited { self.project(t, y) } else { Ok(()) }
    }

    /// The energy, if the work is tracked.
    pub(super) fn tracked_energy(&mut self, t: f64, y: &[f64]) -> Result<Option<f64>> {
        self.world
            .settings()
            .track_work
            .then(|| self.at_stage(t, y, |forces, stage| stage.world.energy_in(forces, stage)))
            .transpose()
    }

    pub(super) fn count_work(&mut self, t: f64, y: &mut [f64], before: Option<f64>) -> Result<()> {
        if let Some((before, now)) = before.zip(self.tracked_energy(t, y)?) {
            y[y.len() - 1] += now - before;
        }
        Ok(())
    }
}

impl Survey {
    fn keep_touching(&mut self) {
        self.rows.retain(|row| !row.owner.is_site());
        self.sites.retain(|site| site.spot.gap <= super::rows::TOUCH * site.pair.tolerance);
        self.add_site_rows();
    }
}
