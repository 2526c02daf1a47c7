//! Statics: the way down to a stable rest.
//!
//! A copy of the world, whose time stands still, takes steps of backward Euler, each from rest. Short
//! ones go downhill, and long ones are Newton's method. Joints and contacts act as they do in a run.

use std::sync::Arc;

use super::World;
use crate::collision::NEAR;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Columns, SPIN, Sampling, Settings};
use crate::numerics::largest;
use crate::ode::{Clock, Limits, Method};
use crate::stepping::ContactHistory;

/// Shares of the scene's finest length: a move that is none, the nudge that tests a rest, and the longest move.
const STILL: f64 = 1e-11;
const NUDGE: f64 = 1e-4;
const STRIDE: f64 = 0.2;

impl World {
    /// Moves the bodies to a nearby stable rest, and stops them. Time and variables stay as they are,
    /// motors hold still, and no joint breaks. If there is no such rest, nothing is changed.
    pub fn equilibrium(&mut self) -> Result<()> {
        self.as_one_call(|world| world.track_equilibrium(Self::come_to_rest))
    }

    fn come_to_rest(&mut self) -> Result<()> {
        const MAX_FALLS: usize = 20;
        self.apply_removals();
        let (mut rest, size) = (self.frozen(), self.model().finest_length());
        let pull = rest.descend(size, None)?;
        for falls in 0.. {
            let mut nudged = rest.fork();
            nudged.descend(size, Some(pull))?;
            match nudged.distance_from(&rest.content.motion.y, size) {
                (moved, _) if moved < 100.0 * NUDGE * size => break,
                (_, row) if falls == MAX_FALLS => return Err(self.restless(row)),
                _ => {}
            }
            rest = nudged;
        }
        let (mut motion, time) = (rest.content.motion, self.time());
        let before = self.settings().track_work.then(|| self.energy()).transpose()?;
        self.with_fresh_workspace(|workspace, stage| {
            workspace.forces.prescribe(&stage.cx, time, &mut motion.y)
        })?;
        self.change_motion(|own| *own = motion)?;
        (self.content.previous, self.content.contact.surfaces) = (None, rest.content.contact.surfaces);
        if let Some(before) = before {
            let work = self.work()? + self.energy()? - before;
            self.content.motion.set_work(work);
        }
        Ok(())
    }

    pub(super) fn frozen(&self) -> Self {
        let (mut copy, may_switch) = (self.fork(), self.may_switch());
        let is_soft = self.model().element_potentials().next().is_some()
            || self.with_workspace(|it, _| it.constraints.surfaces.is_active());
        let settings = Settings {
            // With contact a Jacobian is costly, and one for each step will do, unless the contacts are part of the solve.
            integrator: if may_switch && !is_soft { Method::LINEARLY_IMPLICIT } else { Method::LenientEuler },
            limits: Limits::default(),
            track_work: false,
            sampling: Sampling::Interpolate,
            ..self.settings().clone()
        };
        let content = copy.edit();
        (content.settings, content.hooks, content.closure_time.frozen_at) =
            (Arc::new(settings), Arc::default(), Some(self.time()));
        content.motion.compact();
        let model = copy.edit_model();
        model.bodies.items_mut().iter_mut().for_each(|body| body.lifetime = f64::INFINITY);
        for joint in model.joints.items_mut() {
            joint.options.break_force = None;
            joint.options.motor.iter_mut().for_each(|motor| motor.speed = 0.0);
        }
        copy.restart();
        (copy.content.memory, copy.content.contact.islands) = Default::default();
        copy.set_rates(|_| 0.0, 1.0);
        copy
    }

    /// Sets the free bodies' velocities by their index, and their ω to that over `size`.
    fn set_rates(&mut self, rate: impl Fn(usize) -> f64, size: f64) {
        let (len, is_planar) = (self.body_count(), self.settings().planar);
        for row in self.with_workspace(|workspace, _| workspace.forces.free_rows().collect::<Vec<_>>()) {
            let lock = self.model().bodies.items()[row].lock;
            let (spin, y) = (self.model().spin_index(row, len), &mut self.edit().motion.y);
            for axis in 0..3 {
                let at = (3 + axis) * len + row;
                y[at] = if (is_planar && axis == 2) || lock.pos[axis] { 0.0 } else { rate(at) };
                if let Some(at) = spin.map(|spin| spin + SPIN - 3 + axis) {
                    y[at] = if (is_planar && axis < 2) || lock.rot[axis] { 0.0 } else { rate(at) / size };
                }
            }
        }
    }

    /// How far a body has moved from the state `from`, at the most, and its row. A radian counts as `size`.
    fn distance_from(&self, from: &[f64], size: f64) -> (f64, usize) {
        let (before, now) = (Columns::compact(from, self.body_count()), self.content.motion.columns());
        let moved = |row: usize| {
            let turn = self.model().spin_in(row, now).0.coords - self.model().spin_in(row, before).0.coords;
            ((now.pos(row) - before.pos(row)).norm().max(2.0 * size * turn.norm()), row)
        };
        (0..self.body_count()).map(moved).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }

    /// The greatest acceleration that the forces would give without joints and contacts.
    pub(super) fn pull(&self) -> Result<f64> {
        let (y, positions) = (&self.content.motion.y, 3 * self.body_count());
        let mut rates = vec![0.0; y.len() - positions];
        self.with_fresh_workspace(|workspace, now| {
            workspace.forces.at_stage(&now.cx, 0.0, y, |forces, stage| forces.rates(stage, &mut rates))
        })?;
        Ok(largest(rates[..positions].iter().copied()).max(self.settings().gravity.norm()))
    }

    /// One step of `h`, or up to an impact. Gives how long it was.
    fn creep(&mut self, h: f64) -> Result<f64> {
        let content = self.edit();
        Arc::make_mut(&mut content.settings).dt = h;
        (content.time, content.clock, content.contact) =
            (0.0, Clock::new(0.0, h), ContactHistory::after(&content.contact));
        (self.content.in_progress, self.run.may_have_changed) = (None, true);
        self.resolve_impacts()?;
        self.take_step(h, true)?;
        self.set_rates(|_| 0.0, 1.0);
        Ok(self.time())
    }

    /// Gives the pull at its start. A nudge comes with that of the first descent, since what is left at rest sets no scale.
    fn descend(&mut self, size: f64, nudge: Option<f64>) -> Result<f64> {
        const GROWTH: f64 = 1.5;
        const QUIET_STEPS: u32 = 8;
        self.resolve_impacts()?;
        self.set_rates(|_| 0.0, 1.0);
        let (start, pull) = (self.content.motion.y.clone(), self.pull()?.max(nudge.unwrap_or(0.0)));
        let mut h = Some(0.01 * (size / pull).sqrt()).filter(|h| h.is_normal()).unwrap_or(self.settings().dt);
        // Contacts are held to their own tolerance, which is wider.
        let (first_h, noise) = (h, if self.may_switch() { 300.0 } else { 1.0 });
        if nudge.is_some() {
            self.set_rates(|index| NUDGE * size / h * crate::numerics::scatter(index), size);
            self.creep(h)?;
        }
        let (mut last_pace, mut quiet, mut failure, mut restless) = (f64::INFINITY, 0, None, 0);
        for _ in 0..2000 + 20 * self.body_count().min(200) {
            self.host.check_interrupt()?;
            let (before, way) = (self.content.clone(), self.distance_from(&start, size).0);
            let outcome = match self.creep(h) {
                Err(error) if error.kind() != ErrorKind::Diverged => return Err(error),
                outcome => outcome,
            };
            let (moved, row) = self.distance_from(&before.motion.y, size);

            let elapsed = match outcome {
                Err(_) if quiet >= QUIET_STEPS / 2 => return self.replace_content(before).map(|()| pull),
                Ok(elapsed) if moved <= STRIDE * size.max(way) => elapsed,
                outcome => {
                    (failure, h) = (outcome.err(), h / 3.0);
                    self.replace_content(before)?;
                    if h < 1e-100 { break } else { continue }
                }
            };
            (failure, restless) = (None, row);
            if way > 1e12 * size {
                break;
            }
            if elapsed < h {
                h = elapsed.max(h / 2.0).max(first_h.min(h));
                continue;
            }
            let (pace, far) =
                (moved / (h * h), largest(before.motion.y[..3 * self.body_count()].iter().copied()));
            let slack = (noise * STILL * size + 0.1 * STILL * pull * h * h)
                * if self.content.contact.is_rough && self.may_bear()? { 1e5 } else { 1.0 };
            quiet = if moved <= slack + 1e-14 * far { quiet + 1 } else { 0 };
            if (quiet >= QUIET_STEPS && h > 1e4 * first_h)
                || (quiet > 0 && h * h * self.pull()? >= 100.0 * size)
            {
                return Ok(pull);
            }
            // Where the way gets steeper, a longer step would lead up to the summit.
            h *= match pace / std::mem::replace(&mut last_pace, pace) {
                _ if quiet > 0 => 4.0,
                ..1.1 => GROWTH,
                2.0.. => 1.0 / GROWTH,
                _ => 1.0,
            };
        }
        let error = self.restless(restless);
        Err(failure.into_iter().fold(error, |error, cause| error.with_label(cause.message())))
    }

    /// Whether it has any joint, or a contact that is nearly closed.
    fn may_bear(&self) -> Result<bool> {
        let system =
            self.with_fresh_solver(|mut solver| solver.assemble(0.0, &self.content.motion.y, NEAR, false))?;
        Ok(!system.rows.is_empty()
            || self.content.contact.surfaces.is_touching
            || self.content.contact.islands.is_some())
    }

    fn restless(&self, row: usize) -> Error {
        let body = self.model().describe_row(row);
        Error::diverged(format!("there is no stable equilibrium nearby: {body} keeps moving"))
            .with_help("hold it with a spring, a joint or a plane; or start nearer to the rest")
    }
}
