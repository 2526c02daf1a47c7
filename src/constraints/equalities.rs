//! The multipliers that keep the active rows at zero acceleration, and the motion under them.

use super::active_set::{ActiveSet, RowState};
use super::bodies::{Bodies, six, write_rate};
use super::following::follow;
use super::rod_tree::RodTree;
use super::rows::{Row, RowKind, friction_rows, normal_row, slip};
use super::system::ConstraintSystem;
use super::{ConstraintSolver, Constraints};
use crate::collision::RELATIVE_TOLERANCE;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::Stage;
use crate::numerics::{Conditioning, Equalities, Six, is_finite, largest};

/// The active rows; with `is_position`, only those that bind positions.
pub(crate) fn active_rows<'a>(
    rows: &'a [Row],
    active: &'a ActiveSet,
    is_position: bool,
) -> impl Iterator<Item = (usize, &'a Row)> + Clone {
    rows.iter().enumerate().filter(move |(index, row)| {
        active.state(*index, row) == RowState::Active && (!is_position || row.binds_position())
    })
}

/// The direction of sliding. Past a stop it is mirrored, so that the motion stays smooth and the
/// stop can be found.
fn sliding_direction(rows: &[Row], first: usize, heading: Vec3, floor: f64) -> Vec3 {
    let (normal, slip) = (rows[normal_row(rows, first)].direction(), slip(rows, first));
    let heading = (heading - heading.dot(&normal) * normal).try_normalize(0.0).unwrap_or_default();
    let ahead = slip.dot(&heading);
    (slip + (ahead.abs().max(floor) - ahead) * heading).try_normalize(0.0).unwrap_or(heading)
}

/// The rows of a contact's frictions that slide, each with its multiplier for a unit of the contact's force.
fn drag(rows: &[Row], active: &ActiveSet, stop: usize) -> impl Iterator<Item = (usize, f64)> {
    let sliding = move |first: usize| {
        let (RowKind::Friction([_, mu]), RowState::Sliding { heading, floor }) =
            (rows[first].kind, active.state(first, &rows[first]))
        else {
            return None;
        };
        let direction = sliding_direction(rows, first, heading, floor);
        Some([first, first + 1].map(|row| (row, -mu * direction.dot(&rows[row].axis()))))
    };
    friction_rows(rows, stop).filter(move |_| rows[stop].is_unilateral()).filter_map(sliding).flatten()
}

/// Solves for the active rows, which are equalities for as long as the active set lasts.
#[derive(Default)]
pub(crate) struct EqualitySolver {
    /// For the rates, and for the positions.
    pub systems: [Equalities; 2],
    pub wanted: Vec<f64>,
    /// The least mass over the greatest.
    pub mass_ratio: f64,
}

impl EqualitySolver {
    /// Finds the least motion for which each of these rows changes by `wanted`.
    pub fn solve<'a>(
        &mut self,
        active: &ActiveSet,
        is_position: bool,
        bodies: &Bodies,
        rows: impl Iterator<Item = &'a Row>,
        mut wanted: impl FnMut(&Row) -> f64,
    ) -> Result<&Equalities> {
        let equalities = &mut self.systems[usize::from(is_position)];
        equalities.rows.clear();
        self.wanted.clear();
        for row in rows {
            equalities.rows.push(row.scaled(bodies));
            self.wanted.push(wanted(row));
        }
        let errors = active.contacts.iter().map(|contact| 100.0 * contact.pair.tolerance / contact.pair.size);
        let error = errors.fold(RELATIVE_TOLERANCE, f64::max);
        let solved = equalities.solve(&self.wanted, Conditioning { mass_ratio: self.mass_ratio, error });
        equalities.pushes.clear();
        solved.map(|()| &*equalities)
    }

    /// The last answer, where a loop of joints is near a dead point made good to within what is `negligible`.
    pub fn near_dead_point(&mut self, active: &ActiveSet, is_position: bool, negligible: f64) -> &Equalities {
        let equalities = &mut self.systems[usize::from(is_position)];
        if active.is_linkage() {
            equalities.meet_weak_rows(&self.wanted, self.mass_ratio, negligible);
        }
        equalities
    }

    /// Writes the multipliers to `forces`, and adds their accelerations to the bodies'.
    pub fn react(
        &mut self,
        active: &ActiveSet,
        system: &mut ConstraintSystem,
        forces: &mut Vec<f64>,
    ) -> Result<()> {
        const MAX_ROUNDS: usize = 30;
        let ConstraintSystem { bodies, rows, followers, .. } = system;
        forces.clear();
        forces.resize(rows.len(), 0.0);

        for (index, row) in rows.iter().enumerate() {
            match (row.kind, active.state(index, row)) {
                (RowKind::Effort(effort), _) => forces[index] = effort,
                (_, RowState::Saturated(force)) => {
                    forces[index] = force;
                    row.exert(force, bodies);
                }
                _ => {}
            }
        }
        // An effort alone would throw a light link far faster than its rotor lets it go, and the difference has lost digits.
        let is_heavy = |row: &Row| matches!(row.kind, RowKind::Armature { inertia, .. } if inertia * row.mobility(bodies) > 1e5);
        for _ in 0..if rows.iter().any(is_heavy) { 3 } else { 1 } {
            self.solve_active_rows(active, bodies, rows, forces)?;
        }
        let mut passed_on = Vec::new();
        for _ in 0..MAX_ROUNDS {
            if !follow(followers, bodies, rows, &mut passed_on) {
                break;
            }
            self.solve_active_rows(active, bodies, rows, forces)?;
        }
        Ok(())
    }

    /// Adds the multipliers, and their accelerations, that leave the active rows with none.
    fn solve_active_rows(
        &mut self,
        active: &ActiveSet,
        bodies: &mut Bodies,
        rows: &[Row],
        forces: &mut [f64],
    ) -> Result<()> {
        let (active_rows, drag) = (active_rows(rows, active, false), |stop: usize| drag(rows, active, stop));
        if !active.contacts.is_empty() && active_rows.clone().any(|(index, _)| drag(index).next().is_some()) {
            for (index, row) in active_rows.clone() {
                let push = |(place, (body, entry)): (usize, &(usize, Six))| {
                    let friction = drag(index).map(|(row, share)| share * rows[row].entries[place].1);
                    bodies
                        .mass
                        .is_free(*body)
                        .then(|| bodies.mass.scale(*body, &(entry + friction.sum::<Six>())))
                };
                match row.is_armature() {
                    true => self.systems[0].pushes.extend(row.scaled(bodies).map(|it| it.1)),
                    false => self.systems[0].pushes.extend(row.entries.iter().enumerate().filter_map(push)),
                }
            }
        }
        // A rotor has the acceleration that the multipliers so far have given it.
        let mut known = active_rows.clone().map(|(index, _)| forces[index]);
        let wanted = |row: &Row| match (row.kind, known.next()) {
            (RowKind::Armature { inertia, .. }, Some(force)) => -row.acceleration(bodies) - force / inertia,
            _ => -row.acceleration(bodies),
        };
        self.solve(active, false, bodies, active_rows.clone().map(|it| it.1), wanted)?;
        let equalities = self.near_dead_point(active, false, 1e-9 * largest(self.wanted.iter().copied()));
        for ((index, _), &force) in active_rows.zip(&equalities.multipliers) {
            forces[index] += force;
            drag(index).for_each(|(row, share)| forces[row] += share * force);
        }
        for (body, change) in bodies.mass.motions(equalities.moves()) {
            bodies.accelerations[body] += change;
        }
        Ok(())
    }
}

impl ConstraintSolver<'_> {
    pub fn rod_tree(&mut self) -> Option<&mut RodTree> {
        let is_plain = !self.forces.prescribes() && !self.cx.settings.track_work;
        self.constraints.rod_tree.as_mut().filter(|_| is_plain)
    }

    /// The rates of a compact state whose prescribed parts are in place. It may be moved onto its rows.
    pub fn rates(&mut self, active: &ActiveSet, t: f64, y: &mut [f64], out: &mut [f64]) -> Result<()> {
        let cx = self.cx;
        if self.rod_tree().is_some() {
            let stage = Stage::compact(cx, t, y);
            self.forces.rates(&stage, out)?;
            if !is_finite(out)
                || self.rod_tree().is_some_and(|tree| tree.react(stage.motion, cx.settings.planar, out))
            {
                return Ok(());
            }
        }
        self.with_system(|solver, system| {
            // Off the constraints, rows that are redundant on them would lock the loop.
            if active.has_loops && is_finite(y) {
                solver.project_onto_rows(active, t, y, system)?;
            }
            solver.read_active(active, t, y, system)?;
            solver.accelerate_into(t, y, system, out)?;
            if !is_finite(out) {
                return Ok(());
            }
            let Constraints { equalities, multipliers, .. } = &mut *solver.constraints;
            equalities.react(active, system, multipliers)?;
            let ConstraintSystem { bodies, rows, .. } = &*system;
            for body in (0..cx.body_count()).filter(|&body| bodies.mass.is_free(body)) {
                write_rate(cx, body, &bodies.accelerations[body], out);
            }
            if cx.settings.track_work {
                let rate = |body: usize| six(bodies.frames[body].vel, bodies.frames[body].omega);
                let on_free = |row: &Row| -> f64 {
                    let free = row.entries.iter().filter(|(body, _)| bodies.mass.is_free(*body));
                    free.map(|(body, entry)| entry.dot(&rate(*body))).sum()
                };
                out[out.len() - 1] +=
                    rows.iter().zip(&*multipliers).map(|(row, force)| *force * on_free(row)).sum::<f64>()
                        + system.stored_power(&Stage::compact(cx, t, y), multipliers);
            }
            Ok(())
        })
    }

    /// The rows that carry a load at this state, and their multipliers. After time-stepping, the state `is_rough`.
    pub fn reactions(&mut self, t: f64, y: &[f64], is_rough: bool) -> Result<(ConstraintSystem, Vec<f64>)> {
        self.other_reactions(t, y, is_rough, (&|_| false, Vec::new()))
    }

    /// The same, where the contacts of some bodies are known to put these loads on them.
    pub fn other_reactions(
        &mut self,
        t: f64,
        y: &[f64],
        is_rough: bool,
        (is_known, known_loads): (&dyn Fn(usize) -> bool, Vec<Six>),
    ) -> Result<(ConstraintSystem, Vec<f64>)> {
        let (band, mut active, mut multipliers) =
            (if is_rough { 1e-3 } else { 0.0 }, ActiveSet::default(), Vec::new());
        let mut system =
            ConstraintSystem { known_loads, ..self.assemble_without(is_known, t, y, band, true)? };
        if self.constraints.may_switch {
            active = self.find_active_set(t, y, &mut system, band)?.0;
            self.read_active(&active, t, y, &mut system)?;
        }
        if system.is_crowded() {
            return Ok((system, active.multipliers));
        }
        self.accelerate(t, y, &mut system)?;
        self.constraints.equalities.react(&active, &mut system, &mut multipliers)?;
        let is_feasible = system.is_feasible(&active, &multipliers);
        Ok((system, if is_feasible { multipliers } else { active.multipliers }))
    }
}
