//! Puts a state back on its active rows, by the least move in the metric of the mass.

use nalgebra::Quaternion;

use super::bodies::{halves, read_rate, six, write_rate};
use super::conflict::CANNOT_FOLLOW;
use super::{ActiveSet, ConstraintSolver, ConstraintSystem, EqualitySolver, Row, RowKind, active_rows};
use crate::error::{Error, Result};
use crate::geometry::{Vec3, parts_of, quaternion};
use crate::model::{read_spin, write_spin};
use crate::numerics::{Law, Six, is_finite, largest};

/// A projection goes on until the worst row is within this share of its tolerance.
pub(crate) const CLOSE: f64 = 1e-4;

/// It has failed if it stays beyond so many tolerances.
pub(crate) const LOOSE: f64 = 1e3;

impl ConstraintSolver<'_> {
    /// Puts the prescribed parts of a compact state in place, and scales its quaternions to length 1.
    pub fn normalise(&mut self, t: f64, y: &mut [f64]) -> Result<()> {
        self.forces.prescribe(self.cx, t, y)?;
        let cx = self.cx;
        for at in self.forces.free_spins().filter_map(|(_, row)| cx.spin_index(row, cx.body_count())) {
            let unit = read_spin(&y[at..]);
            write_spin(&mut y[at..], unit);
        }
        Ok(())
    }

    /// Does that, and puts it on its active rows.
    pub fn project(&mut self, active: &ActiveSet, t: f64, y: &mut [f64]) -> Result<()> {
        self.normalise(t, y)?;
        if !self.is_bound(active) || !is_finite(y) {
            return Ok(());
        }
        let (len, settings) = (self.cx.body_count(), self.cx.settings);
        if !self.rod_tree().is_some_and(|tree| tree.project(y, len, settings.planar, settings.dt)) {
            self.with_system(|solver, system| match solver.project_onto_rows(active, t, y, system)? {
                worst if worst <= LOOSE => Ok(()),
                _ => Err(solver.failure(active, t, system)),
            })?;
        }
        self.cx.update_coordinates(y);
        Ok(())
    }

    fn failure(&self, active: &ActiveSet, t: f64, system: &ConstraintSystem) -> Error {
        let blamed =
            active_rows(&system.rows, active, true).map(|(_, row)| (row, row.value.abs() / row.tolerance));
        let advice = if self.is_adaptive { "" } else { "lower dt; or else " };
        system.conflict(self.cx, t, blamed).with_help(format!("{advice}{CANNOT_FOLLOW}"))
    }

    /// Newton's method for the positions, and then one solve for the velocities. Gives the worst row
    /// that is left, in tolerances.
    pub fn project_onto_rows(
        &mut self,
        active: &ActiveSet,
        t: f64,
        y: &mut [f64],
        system: &mut ConstraintSystem,
    ) -> Result<f64> {
        const MAX_ROUNDS: usize = 40;
        let (cx, mut worst, mut is_slow) = (self.cx, f64::INFINITY, false);
        for round in 0.. {
            self.read_active(active, t, y, system)?;
            let rows = active_rows(&system.rows, active, true).map(|it| it.1);
            let before =
                std::mem::replace(&mut worst, largest(rows.clone().map(|row| row.value / row.tolerance)));
            let is_stalled = worst <= LOOSE && worst > 0.7 * before && (is_slow || !active.is_linkage());
            is_slow |= worst > 0.1 * before;
            if worst <= CLOSE || !worst.is_finite() || is_stalled || round == MAX_ROUNDS {
                break;
            }
            self.constraints.equalities.solve(active, true, &system.bodies, rows, |row| -row.value)?;
            let solved = self.constraints.equalities.near_dead_point(
                active,
                true,
                if is_slow { 0.0 } else { f64::INFINITY },
            );
            system.shift(cx, solved.moves(), 1.0, y);
            let is_plain = || {
                !self.constraints.may_switch
                    && !active.has_loops
                    && system.rows.iter().all(|row| row.kind == RowKind::Bilateral)
            };
            // So small a move leaves the rows as they are, but for the step's own error.
            if worst <= 10.0 && is_plain() {
                let EqualitySolver { systems: [_, solved], wanted, .. } = &mut self.constraints.equalities;
                wanted.iter_mut().zip(&system.rows).for_each(|(wanted, row)| *wanted = -row.rate);
                solved.solve_again(wanted);
                system.kick(cx, solved.moves(), y);
                return self.forces.prescribe(cx, t, y).map(|()| 0.0);
            }
            self.forces.prescribe(cx, t, y)?;
        }
        let rows = active_rows(&system.rows, active, false).map(|it| it.1);
        let negligible = |row: &Row| 1e-3 * row.noise(&system.bodies, cx.settings.dt);
        if let Some(row) = rows.clone().find(|row| row.rate.abs() > negligible(row)) {
            self.constraints.equalities.solve(active, false, &system.bodies, rows, |row| -row.rate)?;
            system.kick(
                cx,
                self.constraints.equalities.near_dead_point(active, false, negligible(row)).moves(),
                y,
            );
        }
        Ok(worst)
    }

    /// Takes from a small change of the state `y` the part that a projection would take back.
    pub fn keep_tangent_part(
        &mut self,
        active: &ActiveSet,
        t: f64,
        y: &[f64],
        change: &mut [f64],
    ) -> Result<()> {
        let (cx, len, y) = (self.cx, self.cx.body_count(), &mut y.to_vec()[..]);
        self.normalise(t, y)?;
        self.with_system(|solver, system| {
            let worst = solver.project_onto_rows(active, t, y, system)?;
            if worst.is_nan() || worst > LOOSE {
                return Ok(());
            }
            let spin = |body: usize| cx.spin_index(body, len).map(|at| (at, quaternion(&y[at..])));
            let mut twists = [
                vec![Six::zeros(); system.bodies.frames.len()],
                vec![Six::zeros(); system.bodies.frames.len()],
            ];
            for body in 0..len {
                // A change δq of the quaternion is a turn by 2 δq q*.
                let turn = spin(body).map_or(Vec3::zeros(), |(at, rot)| {
                    2.0 * (quaternion(&change[at..]) * rot.conjugate()).imag()
                });
                twists[0][body] = six(Vec3::from_fn(|axis, _| change[axis * len + body]), turn);
                twists[1][body] = read_rate(cx, body, &change[3 * len..]);
            }
            for twists in &mut twists {
                let (equalities, rows) = (
                    &mut solver.constraints.equalities,
                    active_rows(&system.rows, active, true).map(|it| it.1),
                );
                equalities.solve(active, true, &system.bodies, rows, |row| -row.times(twists))?;
                let negligible = 1e-12 * largest(twists.iter().map(Six::amax));
                system
                    .bodies
                    .mass
                    .motions(equalities.near_dead_point(active, true, negligible).moves())
                    .for_each(|(body, by)| twists[body] += by);
            }
            for (body, (shift, kick)) in twists[0].iter().zip(&twists[1]).enumerate().take(len) {
                (0..3).for_each(|axis| change[axis * len + body] = shift[axis]);
                write_rate(cx, body, kick, &mut change[3 * len..]);
                if let Some((at, rot)) = spin(body) {
                    change[at..at + 4]
                        .copy_from_slice(&parts_of(&(Quaternion::from_imag(halves(shift).1 / 2.0) * rot)));
                }
            }
            change[cx.layout(len).coordinates()].fill(0.0);
            Ok(())
        })
    }

    /// Shares a jump in the velocities of one body with those that it is joined to.
    pub fn project_velocities(&mut self, t: f64, y: &mut [f64], jump: Option<(usize, Six)>) -> Result<()> {
        let mut system = ConstraintSystem::default();
        self.read_joints(t, y, &mut system)?;
        let law = |row: &Row| match row.kind {
            RowKind::Bilateral => (Law::Equal, row.rate),
            RowKind::Armature { .. } => (
                Law::Equal,
                row.entries
                    .iter()
                    .filter_map(|(own, entry)| Some(entry.dot(&jump.filter(|it| it.0 == *own)?.1)))
                    .sum(),
            ),
            _ => (Law::Idle, row.rate),
        };
        let (mut laws, rates): (Vec<Law>, Vec<f64>) = system.rows.iter().map(law).unzip();
        let solved = system.solve(&mut laws, &rates, &[], system.accuracy())?;
        system.push(self.cx, &solved.moves, 1.0, y);
        Ok(())
    }
}
