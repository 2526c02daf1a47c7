//! The motion while one mode lasts: its accelerations, and the way back onto its constraints.

use super::Restraint;
use super::bodies::{Bodies, six, write_rate};
use super::conflict::CANNOT_FOLLOW;
use super::following::follow;
use super::mode::{Mode, State};
use super::rod_tree::RodTree;
use super::rows::{FINENESS, Kind, Row, slip};
use super::survey::Survey;
use crate::error::Result;
use crate::numerics::{Doubt, Equalities, Six, is_finite, largest};
use crate::world::Vec3;
use crate::world::dynamics::Dynamics;
use crate::world::motion::Columns;

/// A projection goes on until the worst row is within this share of its tolerance.
pub(super) const CLOSE: f64 = 1e-4;
/// It has failed if it stays beyond so many tolerances.
pub(super) const LOOSE: f64 = 1e3;

/// The rows that a mode holds; with `is_position`, only those that bind positions.
pub(super) fn held<'a>(
    rows: &'a [Row],
    mode: &'a Mode,
    is_position: bool,
) -> impl Iterator<Item = (usize, &'a Row)> + Clone {
    rows.iter().enumerate().filter(move |(index, row)| {
        mode.state(*index, row) == State::Held && (!is_position || row.kind == Kind::Lock || row.is_stop())
    })
}

/// The direction of sliding. Past a stop it is mirrored, so that the motion stays smooth and the
/// stop can be found.
fn sliding_direction(rows: &[Row], first: usize, heading: Vec3, floor: f64) -> Vec3 {
    let (normal, slip) = (rows[first - 1].direction(), slip(rows, first));
    let heading = (heading - heading.dot(&normal) * normal).try_normalize(0.0).unwrap_or_default();
    let ahead = slip.dot(&heading);
    (slip + (ahead.abs().max(floor) - ahead) * heading).try_normalize(0.0).unwrap_or(heading)
}

/// For a stop whose friction slides, the friction on its next two rows for each unit of its force.
fn drag(rows: &[Row], mode: &Mode, stop: usize) -> Option<[f64; 2]> {
    let grip = rows.get(stop + 1)?;
    let (Kind::Grip([_, mu]), State::Sliding { heading, floor }) = (grip.kind, mode.state(stop + 1, grip))
    else {
        return None;
    };
    let direction = sliding_direction(rows, stop + 1, heading, floor);
    Some([1, 2].map(|ahead| -mu * direction.dot(&rows[stop + ahead].direction())))
}

impl Restraint {
    /// Finds the least motion for which each of these rows changes by `wanted`.
    pub(super) fn solve<'a>(
        &mut self,
        is_position: bool,
        bodies: &Bodies,
        rows: impl Iterator<Item = &'a Row>,
        wanted: impl Fn(&Row) -> f64,
    ) -> Result<&Equalities> {
        let system = &mut self.systems[usize::from(is_position)];
        system.rows.clear();
        self.wanted.clear();
        for row in rows {
            system.rows.push(row.scaled(bodies));
            self.wanted.push(wanted(row));
        }
        let error = self
            .mode
            .sites
            .iter()
            .map(|site| 100.0 * site.pair.tolerance / site.pair.size)
            .fold(FINENESS, f64::max);
        let solved = system.solve(&self.wanted, Doubt { mass_ratio: self.mass_ratio, error });
        system.pushes.clear();
        solved.map(|()| &*system)
    }

    /// Writes the multipliers to `forces`, and adds their accelerations to the bodies'.
    pub(super) fn react(&mut self, survey: &mut Survey, forces: &mut Vec<f64>) -> Result<()> {
        const MAX_ROUNDS: usize = 30;
        let Survey { bodies, rows, followers, .. } = survey;
        forces.clear();
        forces.resize(rows.len(), 0.0);
        let mode = &*self.mode.clone();
        for (index, row) in rows.iter().enumerate() {
            match (row.kind, mode.state(index, row)) {
                (Kind::Effort(effort), _) => forces[index] = effort,
                (_, State::Straining(force)) => {
                    forces[index] = force;
                    row.exert(force, bodies);
                }
                _ => {}
            }
        }
        self.hold_rows(mode, bodies, rows, forces)?;
        let mut passed_on = Vec::new();
        for _ in 0..MAX_ROUNDS {
            if !follow(followers, bodies, rows, &mut passed_on) {
                break;
            }
            self.hold_rows(mode, bodies, rows, forces)?;
        }
        Ok(())
    }

    /// Adds the multipliers, and their accelerations, that leave the mode's rows with none.
    fn hold_rows(
        &mut self,
        mode: &Mode,
        bodies: &mut Bodies,
        rows: &[Row],
        forces: &mut [f64],
    ) -> Result<()> {
        let (held, drag) = (held(rows, mode, false), |stop: usize| drag(rows, mode, stop));
        if !mode.sites.is_empty() && held.clone().any(|(index, _)| drag(index).is_some()) {
            for (index, row) in held.clone() {
                let push = |(place, (body, entry)): (usize, &(usize, Six))| {
                    let friction = |[p, q]: [f64; 2]| {
                        p * rows[index + 1].entries[place].1 + q * rows[index + 2].entries[place].1
                    };
                    bodies
                        .is_free(*body)
                        .then(|| bodies.scale(*body, &(entry + drag(index).map_or(Six::zeros(), friction))))
                };
                self.systems[0].pushes.extend(row.entries.iter().enumerate().filter_map(push));
            }
        }
        let system =
            self.solve(false, bodies, held.clone().map(|it| it.1), |row| -row.acceleration(bodies))?;
        for ((index, _), &force) in held.zip(&system.multipliers) {
            forces[index] += force;
            if let Some(shares) = drag(index) {
                forces[index + 1..].iter_mut().zip(shares).for_each(|(sum, share)| *sum += share * force);
            }
        }
        for (body, scaled) in system.moves() {
            let change = bodies.unscale(body, &scaled);
            bodies.accelerations[body] += change;
        }
        Ok(())
    }
}

impl Dynamics<'_> {
    /// The rows of the mode, at another state.
    pub(super) fn survey_mode(&mut self, t: f64, y: &[f64], survey: &mut Survey) -> Result<()> {
        self.survey_joints(t, y, survey)?;
        survey.sites.extend_from_slice(&self.workspace.restraint.mode.sites);
        survey.add_site_rows();
        Ok(())
    }

    pub(super) fn with_survey<T>(&mut self, work: impl FnOnce(&mut Self, &mut Survey) -> T) -> T {
        let mut survey = std::mem::take(&mut self.workspace.restraint.survey);
        let result = work(self, &mut survey);
        self.workspace.restraint.survey = survey;
        result
    }

    fn rod_tree(&mut self) -> Option<&mut RodTree> {
        let is_plain = !self.workspace.forces.prescribes() && !self.world.settings().track_work;
        self.workspace.restraint.rod_tree.as_mut().filter(|_| is_plain)
    }

    /// The rates of a state whose prescribed parts are in place.
    pub(in crate::world) fn restrained(&mut self, t: f64, y: &mut [f64], out: &mut [f64]) -> Result<()> {
        let world = self.world;
        if self.rod_tree().is_some() {
            self.unrestrained(t, y, out)?;
            let (motion, is_planar) = (Columns::compact(y, world.body_count()), world.settings().planar);
            if !is_finite(out) || self.rod_tree().is_some_and(|tree| tree.react(motion, is_planar, out)) {
                return Ok(());
            }
        }
        self.with_survey(|dynamics, survey| {
            // Off the constraints, rows that are redundant on them would lock the loop.
            if dynamics.workspace.restraint.mode.has_loops && is_finite(y) {
                dynamics.return_to_mode(t, y, survey)?;
            }
            dynamics.survey_mode(t, y, survey)?;
            dynamics.accelerate_into(t, y, survey, out)?;
            if !is_finite(out) {
                return Ok(());
            }
            let restraint = &mut dynamics.workspace.restraint;
            let mut forces = std::mem::take(&mut restraint.forces);
            restraint.react(survey, &mut forces)?;
            let Survey { bodies, rows, .. } = survey;
            for body in (0..world.body_count()).filter(|&body| bodies.is_free(body)) {
                write_rate(world, body, &bodies.accelerations[body], out);
            }
            if world.settings().track_work {
                let on_free = |row: &Row| -> f64 {
                    let free = row.entries.iter().filter(|(body, _)| bodies.is_free(*body));
                    free.map(|(body, entry)| {
                        entry.dot(&six(bodies.frames[*body].vel, bodies.frames[*body].omega))
                    })
                    .sum()
                };
                out[out.len() - 1] +=
                    rows.iter().zip(&forces).map(|(row, force)| force * on_free(row)).sum::<f64>();
            }
            restraint.forces = forces;
            Ok(())
        })
    }

    /// Moves the positions and then the velocities onto the mode's rows, as little as it can by
    /// mass. Gives the worst row that is left, in tolerances.
    fn return_to_mode(&mut self, t: f64, y: &mut [f64], survey: &mut Survey) -> Result<f64> {
        const MOST_ROUNDS: usize = 40;
        let (world, mode, mut worst) = (self.world, self.workspace.restraint.mode.clone(), f64::INFINITY);
        for round in 0.. {
            self.survey_mode(t, y, survey)?;
            let held = held(&survey.rows, &mode, true).map(|it| it.1);
            let before =
                std::mem::replace(&mut worst, largest(held.clone().map(|row| row.value / row.tolerance)));
            if worst <= CLOSE
                || !worst.is_finite()
                || (worst <= LOOSE && worst > 0.7 * before)
                || round == MOST_ROUNDS
            {
                break;
            }
            let system = self.workspace.restraint.solve(true, &survey.bodies, held, |row| -row.value)?;
            survey.shift(world, system.moves(), 1.0, y);
            // So small a move leaves the rows as they are, but for the step's own error.
            if worst <= 10.0 && self.has_locks_alone(survey) {
                let Restraint { systems: [_, system], wanted, .. } = &mut self.workspace.restraint;
                wanted.iter_mut().zip(&survey.rows).for_each(|(wanted, row)| *wanted = -row.rate);
                system.solve_again(wanted);
                survey.kick(world, system.moves(), y);
                return self.workspace.forces.prescribe(world, t, y).map(|()| 0.0);
            }
            self.workspace.forces.prescribe(world, t, y)?;
        }
        let held = held(&survey.rows, &mode, false).map(|it| it.1);
        if held.clone().any(|row| row.rate.abs() > 1e-3 * row.noise(&survey.bodies, world.settings().dt)) {
            let system = self.workspace.restraint.solve(false, &survey.bodies, held, |row| -row.rate)?;
            survey.kick(world, system.moves(), y);
        }
        Ok(worst)
    }

    fn has_locks_alone(&self, survey: &Survey) -> bool {
        let restraint = &self.workspace.restraint;
        !restraint.is_watched
            && !restraint.mode.has_loops
            && survey.rows.iter().all(|row| row.kind == Kind::Lock)
    }

    /// Puts a state whose prescribed parts are in place on the mode's rows.
    pub(in crate::world) fn hold(&mut self, t: f64, y: &mut [f64]) -> Result<()> {
        let (len, settings) = (self.world.body_count(), self.world.settings());
        if self.rod_tree().is_some_and(|tree| tree.hold(y, len, settings.planar, settings.dt)) {
            return Ok(());
        }
        self.with_survey(|dynamics, survey| match dynamics.return_to_mode(t, y, survey)? {
            worst if worst <= LOOSE => Ok(()),
            _ => {
                let held = held(&survey.rows, &dynamics.workspace.restraint.mode, true);
                let error = survey.conflict(
                    dynamics.world,
                    t,
                    held.map(|(_, row)| (row, row.value.abs() / row.tolerance)),
                );
                Err(error.with_help(match dynamics.world.method().is_adaptive() {
                    true => CANNOT_FOLLOW.into(),
                    false => format!("lower dt; or else {CANNOT_FOLLOW}"),
                }))
            }
        })
    }
}
