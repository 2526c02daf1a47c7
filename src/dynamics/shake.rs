//! The drift of the symplectic methods.

use super::Dynamics;
use crate::constraints::{CLOSE, ConstraintSolver, ConstraintSystem, LOOSE, active_rows};
use crate::error::Result;
use crate::geometry::turned;
use crate::model::{read_spin, write_spin};
use crate::numerics::{is_finite, largest};
use crate::ode::Span;

/// Moves the state on without forces.
fn coast(solver: &mut ConstraintSolver, span: Span, y: &mut [f64]) -> Result<()> {
    let (cx, len) = (solver.cx, solver.cx.body_count());
    let (x, v) = y.split_at_mut(3 * len);
    crate::ode::accumulate(x, span.h, v);
    for (_, row) in solver.forces.free_spins() {
        let (Some(at), Some(rigid)) = (cx.spin_index(row, len), cx.bodies.items()[row].rigid()) else {
            continue;
        };
        let (rot, omega) = read_spin(&y[at..]);
        let next = match cx.settings.planar {
            true => (turned(rot, span.h * omega), omega),
            false => rigid.inertia.coast(rot, omega, span.h),
        };
        write_spin(&mut y[at..], next);
    }
    solver.forces.prescribe(cx, span.end, y)
}

impl Dynamics<'_> {
    /// SHAKE: Newton's method for the impulses, along the rows at the start, after which the state
    /// coasts onto the rows at the end.
    pub fn shake(&mut self, span: Span, y: &mut [f64]) -> Result<bool> {
        const MAX_ROUNDS: usize = 60;
        if !self.is_bound() || !is_finite(y) {
            return coast(&mut self.solver, span, y).map(|()| true);
        }
        let (cx, active, mut first) = (self.solver.cx, self.active, ConstraintSystem::default());
        let (mut start, mut worst) = (y.to_vec(), f64::INFINITY);
        self.solver.read_active(active, span.start, &start, &mut first)?;
        self.solver.with_system(|solver, system| {
            for _ in 0..MAX_ROUNDS {
                y.copy_from_slice(&start);
                coast(solver, span, y)?;
                solver.read_active(active, span.end, y, system)?;
                let rows = active_rows(&system.rows, active, true).map(|it| it.1);
                let before =
                    std::mem::replace(&mut worst, largest(rows.clone().map(|row| row.value / row.tolerance)));
                if worst <= CLOSE || !worst.is_finite() || (worst <= LOOSE && worst > 0.9 * before) {
                    break;
                }
                let equalities = &mut solver.constraints.equalities;
                let pushes =
                    active_rows(&first.rows, active, true).flat_map(|(_, row)| row.scaled(&first.bodies));
                equalities.systems[1].pushes.extend(pushes.map(|entry| entry.1));
                let solved =
                    equalities.solve(active, true, &first.bodies, rows, |row| -row.value / span.h)?;
                first.kick(cx, solved.moves(), &mut start);
            }
            Ok(worst <= LOOSE)
        })
    }
}
