//! Penalty contact within the solve of backward Euler, for particles on stiff springs.
//!
//! What presses such a particle is known only once the step is solved. So each contact is a stiff
//! damper in that solve, and the little that it gives way is taken back afterwards.

use smallvec::SmallVec;

use super::bodies::{add_rate, rate_indices, read_rate, six};
use super::{ConstraintSystem, RowKind, slip};
use crate::geometry::{Mat3, Vec3};
use crate::model::{Context, Model};
use crate::numerics::Six;
use crate::ode::{Entry, Jacobian};

/// Along the normal and the two tangents.
type Three = nalgebra::Matrix6x3<f64>;

pub(crate) struct PenaltyContact {
    /// For each free body J and M⁻¹ J.
    entries: SmallVec<[(usize, Three, Three); 1]>,
    /// With J v: the gap at the step's end over the step's length, and the slip.
    offset: Vec3,
    damping: f64,
    /// The most friction, from the load at the step's start.
    limit: f64,
}

impl PenaltyContact {
    /// Whether this is the row of a contact that may close. Another would only fill the matrix.
    pub fn is_within_reach(system: &ConstraintSystem, stop: usize, h: f64) -> bool {
        let row = &system.rows[stop];
        let is_near = |size: f64| row.value + 2.0 * h * row.rate.min(0.0) <= 0.5 * size;
        row.is_unilateral() && system.contact_of(row).is_none_or(|contact| is_near(contact.pair.size))
    }

    /// For the contact in this row, over a step of `h`. The springs' fastest rate is `stiffness`.
    pub fn new(system: &ConstraintSystem, stop: usize, h: f64, stiffness: f64) -> Option<Self> {
        let ConstraintSystem { bodies, rows, .. } = system;
        if !Self::is_within_reach(system, stop, h) {
            return None;
        }
        let next = rows.get(stop + 1).map(|row| row.kind);
        let mu = if let Some(RowKind::Friction(mu)) = next { Some(mu) } else { None };
        let own = &rows[stop..=stop + if mu.is_some() { 2 } else { 0 }];
        let mut offset = Vec3::from_fn(|part, _| own.get(part).map_or(0.0, |row| row.rate));
        let (closing, mut entries) = (own[0].value.max(0.0) / h, SmallVec::new());
        offset.x += closing;
        for (place, &(body, _)) in
            own[0].entries.iter().enumerate().filter(|(_, entry)| bodies.mass.is_free(entry.0))
        {
            let columns =
                [0, 1, 2].map(|part| own.get(part).map_or(Six::zeros(), |row| row.entries[place].1));
            let (jacobian, frame) = (Three::from_columns(&columns), &bodies.frames[body]);
            offset -= jacobian.tr_mul(&six(frame.vel, frame.omega));
            let responses = columns.map(|column| bodies.mass.response(body, &column));
            entries.push((body, jacobian, Three::from_columns(&responses)));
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

    /// The force, and its derivatives by J v with the sign reversed. Those of friction are secants through
    /// a slip of 0, which keep Newton's method from leaping over it.
    fn force(&self, model: &Model, velocities: &[f64]) -> (Vec3, Mat3) {
        let rate = |body: usize| read_rate(model, body, velocities);
        let moving = self.entries.iter().map(|(body, jacobian, _)| jacobian.tr_mul(&rate(*body)));
        let wanted = -self.damping * (self.offset + moving.sum::<Vec3>());

        let share = if self.limit > 0.0 { (self.limit / wanted.yz().norm()).min(1.0) } else { 0.0 };
        let slopes =
            Mat3::from_diagonal(&(self.damping * Vec3::new(f64::from(wanted.x >= 0.0), share, share)));
        (Vec3::new(wanted.x.max(0.0), share * wanted.y, share * wanted.z), slopes)
    }

    pub fn add_to(&self, cx: &Context, velocities: &[f64], out: &mut [f64]) {
        let force = self.force(cx, velocities).0;
        for (body, jacobian, response) in self.entries.iter().filter(|_| force != Vec3::zeros()) {
            add_rate(cx, *body, &(response * force), out);
            if cx.settings.track_work {
                out[out.len() - 1] += (jacobian * force).dot(&read_rate(cx, *body, velocities));
            }
        }
    }

    /// Zeros too, so that the pattern of the matrix stays the same within a step.
    pub fn add_jacobian(&self, model: &Model, velocities: &[f64], out: &mut Jacobian) {
        let slopes = self.force(model, velocities).1;
        let parts = |body: usize| rate_indices(model, body);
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
