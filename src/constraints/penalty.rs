//! Penalty contact within the solve of backward Euler, for particles on stiff springs.
//!
//! What presses such a particle is known only once the step is solved. So each contact is a stiff
//! damper in that solve, and the little that it gives way is taken back afterwards.

use smallvec::SmallVec;

use super::bodies::{rate_indices, six};
use super::{ConstraintSystem, RowKind};
use crate::geometry::Vec3;
use crate::model::Context;
use crate::numerics::Six;
use crate::ode::{Entry, Jacobian};

/// For each velocity of a free body: its place, and its columns of J and of J M⁻¹.
type Terms = SmallVec<[(u32, Vec3, Vec3); 3]>;

/// Its vectors are along the normal and the two tangents.
#[derive(Clone)]
pub(crate) struct PenaltyContact {
    terms: Terms,
    /// With J v: the gap at the step's end over the step's length, and the slip.
    offset: Vec3,
    damping: f64,
    /// The most friction, from the load at the step's start.
    limit: f64,
}

/// How a contact stands at the start of a step.
pub(crate) struct Loading {
    pub gap: f64,
    pub rates: Vec3,
    /// The force that would hold it.
    pub load: Vec3,
    pub mass: f64,
    /// At rest and in sliding.
    pub friction: [f64; 2],
}

impl PenaltyContact {
    /// Whether this is the row of a contact that may close. Another would only fill the matrix.
    pub fn is_within_reach(system: &ConstraintSystem, stop: usize, h: f64) -> bool {
        let row = &system.rows[stop];
        let is_near = |size: f64| row.value + 2.0 * h * row.rate.min(0.0) <= 0.5 * size;
        row.is_unilateral() && system.contact_of(row).is_none_or(|contact| is_near(contact.pair.size))
    }

    /// For the contact in this row, over a step of `h`. The springs' fastest rate is `stiffness`.
    pub fn new(
        cx: &Context,
        system: &ConstraintSystem,
        stop: usize,
        [h, stiffness]: [f64; 2],
    ) -> Option<Self> {
        let ConstraintSystem { bodies, rows, .. } = system;
        if !Self::is_within_reach(system, stop, h) {
            return None;
        }
        let next = rows.get(stop + 1).map(|row| row.kind);
        let mu = if let Some(RowKind::Friction(mu)) = next { Some(mu) } else { None };
        let own = &rows[stop..=stop + if mu.is_some() { 2 } else { 0 }];
        let (mut terms, mut moving) = (Terms::new(), Vec3::zeros());
        for (place, &(body, _)) in
            own[0].entries.iter().enumerate().filter(|(_, entry)| bodies.mass.is_free(entry.0))
        {
            let columns =
                [0, 1, 2].map(|part| own.get(part).map_or(Six::zeros(), |row| row.entries[place].1));
            let (responses, frame) =
                (columns.map(|column| bodies.mass.response(body, &column)), &bodies.frames[body]);
            let across = |of: &[Six; 3], part: usize| Vec3::from_fn(|row, _| of[row][part]);
            terms.extend(
                rate_indices(cx, body)
                    .map(|(part, at)| (at, across(&columns, part), across(&responses, part))),
            );
            moving += Vec3::from(columns.map(|column| column.dot(&six(frame.vel, frame.omega))));
        }
        let (gap, mass) = (own[0].value, 1.0 / own[0].mobility(bodies));
        let rates = Vec3::from_fn(|part, _| own.get(part).map_or(0.0, |row| row.rate));
        let mut load =
            Vec3::from_fn(|part, _| own.get(part).map_or(0.0, |row| -mass * row.acceleration(bodies)));
        load.x = (load.x - mass * (gap.max(0.0) / h + rates.x) / h).max(0.0);
        let loading = Loading { gap, rates, load, mass, friction: mu.unwrap_or_default() };
        mass.is_finite().then(|| Self::with(terms, moving, loading, [h, stiffness]))
    }

    /// The same from its terms, and the velocities at the start.
    pub fn with_terms(terms: Terms, velocities: &[f64], loading: Loading, step: [f64; 2]) -> Self {
        let moving = rates_of(&terms, velocities);
        Self::with(terms, moving, loading, step)
    }

    /// Of the rates, the terms give those that are `moving`.
    fn with(terms: Terms, moving: Vec3, loading: Loading, [h, stiffness]: [f64; 2]) -> Self {
        let Loading { gap, mut rates, load, mass, friction } = loading;
        let (slow, damping) = (1e-3 * h * load.x / mass, mass * (1.0 + (h * stiffness).powi(2)) / h);
        let limit = friction[usize::from(rates.yz().norm() > slow)] * load.x;
        rates.x += gap.max(0.0) / h;
        let mut offset = rates - moving;
        // It gives the load that is expected without giving way.
        if rates.x >= -slow {
            offset -= (Vec3::new(0.0, load.y, load.z).cap_magnitude(limit) + Vec3::ith(0, load.x)) / damping;
        }
        Self { terms, offset, damping, limit }
    }

    /// Its force at these velocities, if it is closed.
    pub fn load(&self, velocities: &[f64]) -> Vec3 {
        Some(self.force(velocities).0).filter(|force| force.x > 0.0).unwrap_or_default()
    }

    /// The force, and its derivatives by J v with the sign reversed. Those of friction are secants through
    /// a slip of 0, which keep Newton's method from leaping over it.
    fn force(&self, velocities: &[f64]) -> (Vec3, Vec3) {
        let wanted = -self.damping * (self.offset + rates_of(&self.terms, velocities));
        let share = if self.limit > 0.0 { (self.limit / wanted.yz().norm()).min(1.0) } else { 0.0 };
        let shares = Vec3::new(f64::from(wanted.x >= 0.0), share, share);
        (shares.component_mul(&wanted), self.damping * shares)
    }

    pub fn add_to(&self, cx: &Context, velocities: &[f64], out: &mut [f64]) {
        let force = self.force(velocities).0;
        self.terms.iter().for_each(|(at, _, response)| out[*at as usize] += response.dot(&force));
        if cx.settings.track_work {
            out[out.len() - 1] += force.dot(&rates_of(&self.terms, velocities));
        }
    }

    /// Zeros too, so that the pattern of the matrix stays the same within a step.
    pub fn add_jacobian(&self, velocities: &[f64], out: &mut Jacobian) {
        let slopes = self.force(velocities).1;
        for &(row, _, response) in &self.terms {
            let scaled = -response.component_mul(&slopes);
            let entry = |&(column, jacobian, _): &(u32, Vec3, Vec3)| Entry {
                row,
                column,
                by_position: 0.0,
                by_value: scaled.dot(&jacobian),
            };
            out.entries.extend(self.terms.iter().map(entry));
        }
    }
}

/// J v
fn rates_of(terms: &Terms, velocities: &[f64]) -> Vec3 {
    terms.iter().map(|(at, jacobian, _)| velocities[*at as usize] * jacobian).sum()
}
