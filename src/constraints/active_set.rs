//! The active set: which contacts hold, stick and slide during one step.
//!
//! That follows from the state at the step's start alone. While it lasts the motion is smooth, so
//! every integrator keeps its order.

use super::rows::{Owner, Row, RowKind, in_tangent_plane, normal_row, slip};
use super::{ConstraintSolver, ConstraintSystem, Constraints, active_rows};
use crate::collision::{ContactPoint, TOUCH, has_loops};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::numerics::{Law, Solved};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowState {
    Inactive,
    Active,
    /// A motor that gives this force, which is all that it has.
    Saturated(f64),
    /// On the first row of a friction. Below the speed `floor` it keeps close to its `heading`.
    Sliding {
        heading: Vec3,
        floor: f64,
    },
}

/// By default, only what holds whatever the force.
#[derive(Clone, Default)]
pub(crate) struct ActiveSet {
    pub contacts: Vec<ContactPoint>,
    /// For each row of the joints and these contacts.
    pub states: Vec<RowState>,
    /// The multipliers that it was chosen by.
    pub multipliers: Vec<f64>,
    pub peak_acceleration: f64,
    pub has_loops: bool,
}

/// The forces that obey every law.
pub(crate) struct ForceSolution {
    pub solved: Solved,
    pub peak_acceleration: f64,
    /// An acceleration below this is none.
    pub negligible: f64,
}

impl ActiveSet {
    /// Whether it has loops, and joints alone close them.
    pub fn is_linkage(&self) -> bool {
        self.has_loops && self.contacts.is_empty()
    }

    /// Whether it holds a row whose force is bounded.
    pub fn has_limits(&self, rows: &[Row]) -> bool {
        rows.iter().zip(&self.states).any(|(row, state)| *state == RowState::Active && !row.is_rigid())
    }

    #[inline]
    pub fn state(&self, index: usize, row: &Row) -> RowState {
        let by_default = || if row.is_rigid() { RowState::Active } else { RowState::Inactive };
        self.states.get(index).copied().unwrap_or_else(by_default)
    }
}

/// The time in which `peak_acceleration` closes a gap that counts as closed. A bounce or a slip that would
/// end within it has ended.
pub(crate) fn closing_time(tolerance: f64, peak_acceleration: f64, dt: f64) -> f64 {
    (2.0 * TOUCH * tolerance / peak_acceleration).sqrt().min(dt / 10.0)
}

impl ConstraintSystem {
    /// The shortest of its rows' closing times.
    pub fn closing_time(&self, peak_acceleration: f64, dt: f64) -> f64 {
        let times = self.rows.iter().map(|row| closing_time(row.tolerance, peak_acceleration, dt));
        times.fold(dt / 10.0, f64::min)
    }

    /// Needs the accelerations. Within `closing_time`, each rate is to come to 0 if its law lets it.
    fn solve_forces_within(
        &self,
        dt: f64,
        peak_acceleration: f64,
        closing_time: impl Fn(&Row) -> f64,
        band: f64,
        guess: &[f64],
    ) -> Result<ForceSolution> {
        let takes_part = |index: usize| {
            let row = &self.rows[index];
            row.owner.is_contact() || row.is_touching() || row.value <= band * row.size()
        };
        let slow =
            |row: &Row| (1e-3 * peak_acceleration * closing_time(row)).max(row.noise(&self.bodies, dt));
        let offset = |row: &Row| {
            let is_met =
                row.is_rigid() || (row.is_unilateral() && row.rate < 0.0) || row.rate.abs() <= slow(row);
            row.acceleration(&self.bodies) + if is_met { 0.0 } else { row.rate / closing_time(row) }
        };
        let offsets: Vec<f64> = self.rows.iter().map(offset).collect();
        let accuracy = self.accuracy();
        let solved = self.solve(&mut self.laws(1.0, slow, takes_part), &offsets, guess, accuracy)?;
        Ok(ForceSolution { solved, peak_acceleration, negligible: 3e4 * accuracy.motion * peak_acceleration })
    }

    pub fn solve_forces(&self, dt: f64, band: f64, guess: &[f64]) -> Result<ForceSolution> {
        let peak_acceleration = self.peak_acceleration();
        let brief = |row: &Row| closing_time(row.tolerance, peak_acceleration, dt);
        self.solve_forces_within(dt, peak_acceleration, brief, band, guess)
    }

    /// `step` is that of a method which can't shorten it where a slow slip turns quickly.
    pub fn active_set(
        &self,
        solution: &ForceSolution,
        dt: f64,
        band: f64,
        step: Option<f64>,
    ) -> Result<ActiveSet> {
        let (Solved { multipliers, slacks, .. }, rows) = (&solution.solved, &self.rows);
        let peak = solution.peak_acceleration;
        let mut active = ActiveSet { peak_acceleration: peak, ..ActiveSet::default() };
        let (mut over_step, mut is_loaded) = (None, false);
        for (index, row) in rows.iter().enumerate() {
            if let (Owner::Contact(contact), true) = (row.owner, row.is_unilateral()) {
                is_loaded = multipliers[index] > 0.0;
                active.contacts.extend(is_loaded.then_some(self.contacts[contact]));
            }
            if row.owner.is_contact() && !is_loaded {
                continue;
            }
            let is_still = slacks[index].abs() <= solution.negligible;
            let is_pressed = is_loaded || multipliers[index] > 0.0;
            let state = match row.kind {
                _ if row.is_rigid() => RowState::Active,
                RowKind::Unilateral { .. } if is_pressed || (is_still && row.is_touching()) => {
                    RowState::Active
                }
                RowKind::Motor(most) if most > 0.0 && is_still => RowState::Active,
                RowKind::Motor(most) if most > 0.0 => RowState::Saturated(-most.copysign(slacks[index])),
                RowKind::SecondFriction if active.states.last() == Some(&RowState::Active) => {
                    RowState::Active
                }
                RowKind::Friction(_) if slacks[index].hypot(slacks[index + 1]) <= solution.negligible => {
                    RowState::Active
                }
                RowKind::Friction([_, mu]) => {
                    let (slip, slow) = (slip(rows, index), peak * closing_time(row.tolerance, peak, dt));
                    let floor = step.map_or(slow, |step| slow.max(2.0 * mu * peak * step));
                    let along = |slacks: &[f64]| in_tangent_plane(rows, index, |at| slacks[at]);
                    let mut heading = if slip.norm() > slow { slip } else { along(slacks) };
                    if let Some(step) = step.filter(|_| slip.norm() < floor) {
                        let later = match over_step.take() {
                            Some(known) => known,
                            None => self.solve_forces_within(dt, peak, |_| step, band, multipliers)?,
                        };
                        let slip = along(&later.solved.slacks);
                        heading = if slip.dot(&heading) > 0.0 { slip } else { heading };
                        over_step = Some(later);
                    }
                    RowState::Sliding { heading: heading.normalize(), floor }
                }
                _ => RowState::Inactive,
            };
            active.states.push(state);
            active.multipliers.push(multipliers[index]);
        }
        Ok(active)
    }

    /// Whether the active set's multipliers are ones that the rows can give.
    pub fn is_feasible(&self, active: &ActiveSet, forces: &[f64]) -> bool {
        active_rows(&self.rows, active, false).all(|(index, row)| match row.law(1.0, true) {
            Law::AtLeast(least) => forces[index] >= least,
            Law::Within(most) => forces[index].abs() <= most,
            Law::Friction { mu, .. } => {
                forces[index].hypot(forces[index + 1]) <= mu * forces[normal_row(&self.rows, index)]
            }
            Law::Equal | Law::Given(_) | Law::Idle => true,
        })
    }

    /// Whether an active row would part or slip. Needs the accelerations.
    pub fn would_release(&self, active: &ActiveSet, dt: f64) -> Result<bool> {
        let ForceSolution { solved, negligible, .. } = self.solve_forces(dt, 0.0, &active.multipliers)?;
        let mut held = active_rows(&self.rows, active, false).filter(|(_, row)| !row.is_rigid());
        Ok(held.any(|(index, _)| solved.slacks[index].abs() > 3.0 * negligible))
    }
}

impl ConstraintSolver<'_> {
    /// The active set of this state, whose system has feature pairs, and whether it can be followed
    /// smoothly. Gaps within `band` of their size count as closed.
    pub fn find_active_set(
        &mut self,
        t: f64,
        y: &[f64],
        system: &mut ConstraintSystem,
        band: f64,
    ) -> Result<(ActiveSet, bool)> {
        let (cx, dt) = (self.cx, self.cx.settings.dt);
        self.accelerate(t, y, system)?;
        let solution = system.solve_forces(dt, band, &[])?;
        let mut active = system.active_set(&solution, dt, band, (!self.is_adaptive).then_some(dt))?;
        let mut links: Vec<[usize; 2]> = active.contacts.iter().map(|contact| contact.pair.bodies).collect();
        // The rows of one body on a plane keep their rank, wherever the body is.
        links.dedup_by(|a, b| a == b && a[1] >= cx.body_count());
        let Constraints { has_joint_loops, limits, .. } = &*self.constraints;
        active.has_loops = *has_joint_loops
            || (!links.is_empty()
                && has_loops(cx, &self.forces.inverse_masses, links.into_iter().chain(limits.links(cx))));
        let is_smooth = solution.solved.is_met
            && solution.solved.is_settled
            && active.contacts.iter().all(|it| it.features.is_some());
        Ok((active, is_smooth))
    }
}
