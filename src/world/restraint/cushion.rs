//! Contact within the solve of backward Euler, for particles on stiff springs.
//!
//! What presses such a particle is known only once the step is solved. So each contact is a stiff
//! damper in that solve, and the little that it gives way is taken back afterwards.

use smallvec::SmallVec;

use super::bodies::{add_rate, rate_indices, read_rate, six};
use super::rows::{Kind, Owner, slip};
use super::survey::Survey;
use crate::numerics::Six;
use crate::ode::{Entry, Jacobian};
use crate::world::{Mat3, Vec3, World};

/// Along the normal and the two tangents.
type Three = nalgebra::Matrix6x3<f64>;

pub(in crate::world) struct Cushion {
    /// For each free body J and M⁻¹ J.
    entries: SmallVec<[(usize, Three, Three); 1]>,
    /// With J v: the gap at the step's end over the step's length, and the slip.
    offset: Vec3,
    damping: f64,
    /// The most friction, from the load at the step's start.
    limit: f64,
}

impl Cushion {
    /// For the stop in this row, over a step of `h`. The springs' fastest rate is `stiffness`.
    pub(super) fn new(
        Survey { bodies, rows, sites, .. }: &Survey,
        stop: usize,
        h: f64,
        stiffness: f64,
    ) -> Option<Self> {
        // One that will hardly be reached would only fill the matrix.
        if let Owner::Site(site) = rows[stop].owner
            && rows[stop].value + 2.0 * h * rows[stop].rate.min(0.0) > 0.5 * sites[site].pair.size
        {
            return None;
        }
        let mu =
            rows.get(stop + 1).and_then(|row| if let Kind::Grip(mu) = row.kind { Some(mu) } else { None });
        let own = &rows[stop..=stop + if mu.is_some() { 2 } else { 0 }];
        let mut offset = Vec3::from_fn(|part, _| own.get(part).map_or(0.0, |row| row.rate));
        let (closing, mut entries) = (own[0].value.max(0.0) / h, SmallVec::new());
        offset.x += closing;
        for (place, &(body, _)) in
            own[0].entries.iter().enumerate().filter(|(_, entry)| bodies.is_free(entry.0))
        {
            let columns =
                [0, 1, 2].map(|part| own.get(part).map_or(Six::zeros(), |row| row.entries[place].1));
            let (jacobian, frame) = (Three::from_columns(&columns), &bodies.frames[body]);
            offset -= jacobian.tr_mul(&six(frame.vel, frame.omega));
            entries.push((
                body,
                jacobian,
                Three::from_columns(&columns.map(|column| bodies.response(body, &column))),
            ));
        }
        let mass = 1.0 / own[0].mobility(bodies);
        let pressing = -((closing + own[0].rate) / h + own[0].acceleration(bodies)).min(0.0);
        let limit = mu.map_or(0.0, |mu| {
            mu[usize::from(slip(rows, stop + 1).norm() > 1e-3 * h * pressing)] * mass * pressing
        });
        let damping = mass * (1.0 + (h * stiffness).powi(2)) / h;
        // It gives the load that is expected without giving way.
        if closing + own[0].rate >= -1e-3 * h * pressing {
            let sideways = Vec3::from_fn(|part, _| {
                own.get(part).filter(|_| part > 0).map_or(0.0, |row| mass * row.acceleration(bodies))
            });
            offset += (sideways.cap_magnitude(limit) - Vec3::ith(0, mass * pressing)) / damping;
        }
        mass.is_finite().then_some(Self { entries, offset, damping, limit })
    }

    /// The force, and its slopes by J v with the sign reversed. Those of friction are secants through
    /// a slip of 0, which keep Newton's method from leaping over it.
    fn force(&self, world: &World, velocities: &[f64]) -> (Vec3, Mat3) {
        let moving = self
            .entries
            .iter()
            .map(|(body, jacobian, _)| jacobian.tr_mul(&read_rate(world, *body, velocities)));
        let wanted = -self.damping * (self.offset + moving.sum::<Vec3>());

        let share = if self.limit > 0.0 { (self.limit / wanted.yz().norm()).min(1.0) } else { 0.0 };
        let slopes =
            Mat3::from_diagonal(&(self.damping * Vec3::new(f64::from(wanted.x >= 0.0), share, share)));
        (Vec3::new(wanted.x.max(0.0), share * wanted.y, share * wanted.z), slopes)
    }

    pub(in crate::world) fn add_to(&self, world: &World, velocities: &[f64], out: &mut [f64]) {
        let force = self.force(world, velocities).0;
        for (body, jacobian, response) in self.entries.iter().filter(|_| force != Vec3::zeros()) {
            add_rate(world, *body, &(response * force), out);
            if world.settings().track_work {
                out[out.len() - 1] += (jacobian * force).dot(&read_rate(world, *body, velocities));
            }
        }
    }

    /// Zeros too, so that the pattern of the matrix stays the same within a step.
    pub(super) fn add_slopes(&self, world: &World, velocities: &[f64], out: &mut Jacobian) {
        let slopes = self.force(world, velocities).1;
        let parts = |body: usize| rate_indices(world, body);
        for (body, _, response) in &self.entries {
            for (other, jacobian, _) in &self.entries {
                let block = -response * slopes * jacobian.transpose();
                for (part, row) in parts(*body) {
                    let entry =
                        |(by, column)| Entry { row, column, by_position: 0.0, by_value: block[(part, by)] };
                    out.entries.extend(parts(*other).map(entry));
                }
            }
        }
    }
}
