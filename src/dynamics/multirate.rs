//! What the methods with sub-steps ask of a world.

use super::Dynamics;
use crate::constraints::{rate_indices, read_rate};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::Stage;
use crate::ode::{Inertia, Multirate, Rates, Span, Subflow};

impl Multirate for Dynamics<'_> {
    fn fastest_rate(&mut self) -> f64 {
        self.solver.forces.fastest_spring_rate(self.solver.cx)
    }

    /// The frame is that of the centre of mass. The least energy is what gravity gives in one `dt`, or rounding.
    fn measure_inertia(&mut self, y: &[f64], out: &mut Inertia) {
        let (cx, n, rate) = (self.solver.cx, self.positions(), self.fastest_rate());
        let (motion, forces) = (Stage::compact(cx, 0.0, y).motion, &mut *self.solver.forces);
        forces.follow_masses(motion);
        let (mut total, mut momentum, mut spread) = (0.0, Vec3::zeros(), 0.0);
        for row in forces.free_rows() {
            let mass = 1.0 / forces.inverse_masses[row];
            (total, momentum) = (total + mass, momentum + mass * read_rate(cx, row, &y[n..]).xyz());
            spread += mass * motion.pos(row).norm_squared();
        }
        for list in [&mut out.masses, &mut out.frame] {
            list.clear();
            list.resize(y.len() - n, 0.0);
        }
        for row in forces.free_rows() {
            for (part, at) in rate_indices(cx, row) {
                (out.masses[at as usize], out.frame[at as usize]) = match part {
                    ..3 => (1.0 / forces.inverse_masses[row], momentum[part] / total),
                    _ => (cx.bodies.items()[row].inertia().trace() / 3.0, 0.0),
                };
            }
        }
        let (fall, noise) =
            (cx.settings.gravity.norm() * cx.settings.dt, 1e-13 * rate.max(10.0 / cx.settings.dt));
        out.least_energy = (total * fall * fall + spread * noise * noise) / 2.0;
    }

    fn has_penalty_contacts(&self) -> bool {
        !self.solver.penalties.is_empty()
    }

    fn close_encounters(&mut self, span: Span, y: &[f64]) -> Result<Option<Box<dyn Subflow>>> {
        let (cx, active, substepped) = (self.solver.cx, self.active, self.solver.substepped);
        // The flow knows nothing of joints and contacts.
        let held = || {
            let joined =
                cx.whole_joints().flat_map(|(_, joint)| &joint.ends).filter_map(|end| cx.row_of(end));
            let touching = active.contacts.iter().flat_map(|contact| contact.pair.bodies);
            let locked = (0..cx.body_count()).filter(|&row| !cx.bodies.items()[row].lock.is_none());
            joined
                .chain(touching)
                .chain(locked)
                .chain((0..substepped.len()).filter(|&row| substepped[row]))
                .collect()
        };
        self.solver.forces.close_encounters(&Stage::compact(cx, span.start, y), span.h, &held)
    }

    fn begin_substeps(&mut self, step: Span) {
        if !self.solver.substepped.is_empty() {
            self.solver.with_substep_contacts(|contacts, _| contacts.begin(step));
        }
    }

    fn keep_gaps_open(&mut self, span: Span, before: &mut [f64], y: &mut [f64]) -> Result<()> {
        match self.solver.substepped.is_empty() {
            true => Ok(()),
            false => {
                self.solver.with_substep_contacts(|it, solver| it.keep_gaps_open(solver, span, before, y))
            }
        }
    }

    fn stop_approaches(&mut self, before: &[f64], velocities: &mut [f64]) -> f64 {
        match self.solver.substepped.is_empty() {
            true => 0.0,
            false => {
                self.solver.with_substep_contacts(|it, solver| it.stop_approaches(solver, before, velocities))
            }
        }
    }
}
