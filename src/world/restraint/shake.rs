//! The drift of the symplectic methods.

use super::smooth::{CLOSE, LOOSE, held};
use super::survey::Survey;
use crate::error::Result;
use crate::geometry::turned;
use crate::numerics::{is_finite, largest};
use crate::ode::Span;
use crate::world::dynamics::Dynamics;
use crate::world::rigid::{read_spin, write_spin};

impl Dynamics<'_> {
    /// Moves the state on without forces.
    fn coast(&mut self, span: Span, y: &mut [f64]) -> Result<()> {
        let (world, len) = (self.world, self.world.body_count());
        let (x, v) = y.split_at_mut(3 * len);
        crate::ode::accumulate(x, span.h, v);
        for (_, row) in self.workspace.forces.free_spins() {
            let (Some(at), Some(rigid)) =
                (world.spin_index(row, len), world.model().bodies.items()[row].rigid())
            else {
                continue;
            };
            let (rot, omega) = read_spin(&y[at..]);
            let next = match world.settings().planar {
                true => (turned(rot, span.h * omega), omega),
                false => rigid.inertia.coast(rot, omega, span.h),
            };
            write_spin(&mut y[at..], next);
        }
        self.workspace.forces.prescribe(world, span.end, y)
    }

    /// SHAKE: Newton's method for the impulses, along the rows at the start, after which the state
    /// coasts onto the rows at the end.
    pub(in crate::world) fn shake(&mut self, span: Span, y: &mut [f64]) -> Result<bool> {
        const MOST_ROUNDS: usize = 60;
        if !self.is_bound() || !is_finite(y) {
            return self.coast(span, y).map(|()| true);
        }
        let (world, mode, mut first) = (self.world, self.workspace.restraint.mode.clone(), Survey::default());
        let (mut start, mut worst) = (y.to_vec(), f64::INFINITY);
        self.survey_mode(span.start, &start, &mut first)?;
        self.with_survey(|dynamics, survey| {
            for _ in 0..MOST_ROUNDS {
                y.copy_from_slice(&start);
                dynamics.coast(span, y)?;
                dynamics.survey_mode(span.end, y, survey)?;
                let rows = held(&survey.rows, &mode, true).map(|it| it.1);
                let before =
                    std::mem::replace(&mut worst, largest(rows.clone().map(|row| row.value / row.tolerance)));
                if worst <= CLOSE || !worst.is_finite() || (worst <= LOOSE && worst > 0.9 * before) {
                    break;
                }
                let restraint = &mut dynamics.workspace.restraint;
                let pushes = held(&first.rows, &mode, true).flat_map(|(_, row)| row.scaled(&first.bodies));
                restraint.systems[1].pushes.extend(pushes.map(|entry| entry.1));
                first.kick(
                    world,
                    restraint.solve(true, &first.bodies, rows, |row| -row.value / span.h)?.moves(),
                    &mut start,
                );
            }
            Ok(worst <= LOOSE)
        })
    }
}
