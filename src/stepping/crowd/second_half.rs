//! The second half of a step: a kick that stops what has arrived.

use super::contact::{Contact, wanted_accuracies};
use super::first_half::{FirstHalf, joint_law};
use super::separation::{Separated, after_drift};
use super::system::{Laws, Solution};
use super::{Doubts, ELASTIC_RESTITUTION, MAX_ERROR, Moment, sort_into_islands};
use crate::collision::Manifolds;
use crate::constraints::{ConstraintSolver, ConstraintSystem, halves, write_rate};
use crate::error::Result;
use crate::numerics::{ConeLaw, Five, Six};

pub(super) struct SecondHalf {
    pub manifolds: Manifolds,
    pub contacts: Vec<Contact>,
    pub solution: Solution,
    /// The steps in a unit of time that elastic bounces need.
    pub bounce_rate: f64,
    pub y: Vec<f64>,
}

impl SecondHalf {
    /// `None` if the step is too long, for the `doubts` that count.
    pub fn take(
        solver: &mut ConstraintSolver,
        start: &Moment,
        first: &FirstHalf,
        doubts: Doubts,
    ) -> Result<Option<Self>> {
        let (cx, t, h, dt, mut y) =
            (solver.cx, first.span.end, first.span.h, solver.cx.settings.dt, first.y.clone());
        let Some(Separated { pairs, mut manifolds, contacts, .. }) =
            after_drift(solver, &mut y, first, doubts == Doubts::All)?
        else {
            return Ok(None);
        };
        let mut end = Moment::at(solver, t, y)?;
        let middle = end.velocities();
        if solver.forces.reads_velocity {
            end.predict_forces(solver, t, &start.velocities(), &first.bounces.changes)?;
        }
        let moments = [start, &end].map(|it| &it.system.bodies.frames[..]);
        let is_through = || solver.constraints.colliders.passes_sheet(&first.pairs, moments);
        if doubts != Doubts::None && (is_through() || !end.follows_smoothly(solver, start, h)) {
            return Ok(None);
        }
        let is_elastic = pairs.iter().any(|pair| pair.blend.restitution > ELASTIC_RESTITUTION);
        let bounce_rate = if is_elastic { end.bounce_rate(solver, start, h) } else { 0.0 };
        let ConstraintSystem { bodies, rows, .. } = &end.system;
        let changes: Vec<Six> =
            (0..middle.len())
                .map(|body| {
                    if bodies.mass.is_free(body) {
                        h / 2.0 * bodies.accelerations[body]
                    } else {
                        Six::zeros()
                    }
                })
                .collect();
        let velocities: Vec<Six> = middle.iter().zip(&changes).map(|(v, change)| v + change).collect();
        let of_contact = |at: usize| {
            let (contact, pair) = (&contacts[at], &pairs[contacts[at].pair]);
            let given = contact.impulse(&manifolds.points[contact.point], 0, h / 2.0);
            let (pushed, offset) = (given.x.max(0.0), contact.rate(&velocities));
            // What is about to bounce does so in the next step.
            let is_bouncing = pair.blend.restitution > 0.0
                && -contact.rate(&middle).x > start.slowest_hit(contact, pair.blend.restitution, h, dt);
            let is_closed = contact.gap <= MAX_ERROR * contact.size && pair.blend.restitution == 0.0;
            // One that is parting gives the first half's push back, or that would add energy.
            let bounds =
                if (pushed > 0.0 && !is_bouncing) || is_closed { [-pushed, f64::INFINITY] } else { [0.0; 2] };
            let multiplier = if pushed > 0.0 { given } else { Five::zeros() };
            ConeLaw { offset, bounds, mu: contact.friction(pair, &middle, dt), multiplier }
        };
        let of_joint = |at: usize| {
            let (row, pushed) = (&rows[at], first.solution.joints[at]);
            let law = joint_law(row, row.rate + row.times(&changes), h);
            let bounds = if pushed > 0.0 || row.is_touching() { [-pushed, f64::INFINITY] } else { [0.0; 2] };
            ConeLaw {
                bounds: if row.is_unilateral() { bounds } else { law.bounds },
                multiplier: Five::ith(0, pushed),
                ..law
            }
        };
        let wanted = wanted_accuracies(&contacts, &middle, dt);
        let laws =
            Laws { contact: &of_contact, joint: &of_joint, needed: 2.0 * MAX_ERROR / dt, wanted: &wanted };
        let solution = sort_into_islands(solver, &end.system, &contacts).solve(&laws)?;

        manifolds.points.iter_mut().for_each(|point| (point.forces[1], point.torque) = Default::default());
        for (contact, impulse) in contacts.iter().zip(&solution.contacts).filter(|it| it.1.x > 0.0) {
            contact.keep(impulse, &mut manifolds.points[contact.point], 1, h / 2.0);
        }
        manifolds.all.iter_mut().for_each(|manifold| manifold.overlap = 0.0);
        for Contact { pair, gap, size, .. } in &contacts {
            manifolds.all[*pair].overlap = manifolds.all[*pair].overlap.max(-gap / size);
        }
        let (len, Moment { mut y, rates, .. }) = (cx.body_count(), end);
        for row in solver.forces.free_rows() {
            write_rate(cx, row, &(velocities[row] + solution.changes[row]), &mut y[3 * len..]);
        }
        // The trapezoidal rule.
        cx.layout(len)
            .variables()
            .for_each(|at| y[at] += h / 2.0 * (rates[at - 3 * len] - start.rates[at - 3 * len]));
        cx.update_coordinates(&mut y);
        solver.forces.prescribe(cx, t, &mut y)?;
        Ok(Some(Self { manifolds, contacts, solution, bounce_rate, y }))
    }
}

impl Moment {
    /// Takes the forces at the velocities of the end, which are foreseen to change as they did in the first half.
    fn predict_forces(
        &mut self,
        solver: &mut ConstraintSolver,
        t: f64,
        before: &[Six],
        bounces: &[Six],
    ) -> Result<()> {
        let (cx, middle, mut y) = (solver.cx, self.velocities(), self.y.clone());
        for row in solver.forces.free_rows() {
            write_rate(
                cx,
                row,
                &(2.0 * middle[row] - before[row] - bounces[row]),
                &mut y[3 * cx.body_count()..],
            );
        }
        let predicted = Self::at(solver, t, y)?;
        (self.system.bodies.accelerations, self.rates) =
            (predicted.system.bodies.accelerations, predicted.rates);
        Ok(())
    }

    /// A bounce within a step errs by about (hω)² of its energy, where ω is the forces' frequency.
    /// For forces of position, ω² is the Rayleigh quotient |Δa·Δx| / Δx·Δx.
    fn bounce_rate(&self, solver: &ConstraintSolver, start: &Self, h: f64) -> f64 {
        /// The largest hω: for the fastest spring, and for the quotient, which is a mean.
        const MAX_TURNS: [f64; 2] = [0.02, 0.01];
        let (mut work, mut square) = (0.0, 0.0);
        for row in solver.forces.free_rows().filter(|_| !solver.forces.reads_velocity) {
            let [now, then] = [self, start].map(|it| halves(&it.system.bodies.accelerations[row]).0);
            let moved = h * self.system.bodies.frames[row].vel;
            work += (now - then).dot(&moved);
            // The second term keeps it finite for bodies at rest.
            square += moved.norm_squared() + (h * h * now).norm_squared();
        }
        let mean = if square > 0.0 { (f64::abs(work) / square).sqrt() } else { 0.0 };
        (solver.constraints.stiffness / MAX_TURNS[0]).max(mean / MAX_TURNS[1])
    }

    /// The step's error in a position is about h² Δa / 6.
    fn follows_smoothly(&self, solver: &ConstraintSolver, start: &Self, h: f64) -> bool {
        let (colliders, [now, then]) =
            (&solver.constraints.colliders, [self, start].map(|it| &it.system.bodies.accelerations));
        solver.forces.free_rows().all(|row| {
            let reach =
                colliders.solids.get(row).and_then(|it| Some(it.as_ref()?.reach)).filter(|&it| it > 0.0);
            let (size, (linear, angular)) =
                (reach.unwrap_or(solver.constraints.finest_length), halves(&(now[row] - then[row])));
            h * h / 6.0 * (linear.norm() / size + angular.norm()) <= 3e-4
        })
    }
}
