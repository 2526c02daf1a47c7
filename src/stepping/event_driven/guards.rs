//! Guard functions: the numbers that stay above 0 while an active set lasts.

use crate::collision::{Colliders, GapBound, ON_FEATURE, Pair, bound_clearance, sag};
use crate::constraints::{ActiveSet, ConstraintSystem, RowState, slip};
use crate::dynamics::Dynamics;
use crate::geometry::{Convex, Separation};

/// The active rows at one time within a step.
pub(crate) struct Sample {
    pub time: f64,
    pub state: Vec<f64>,
    pub system: ConstraintSystem,
    /// If not, the state is the dense output as it is, and the system has no contacts.
    pub is_projected: bool,
}

/// A gap that the active set does not hold.
#[derive(Clone, Copy)]
pub(crate) enum Gap {
    Unilateral(usize),
    Apart(Pair),
    /// Of a pair that touches at the active contacts, and may come to touch elsewhere.
    Beside(Pair),
}

impl Gap {
    pub fn tolerance(&self, sample: &Sample) -> f64 {
        match self {
            Self::Unilateral(row) => sample.system.rows[*row].tolerance,
            Self::Apart(pair) | Self::Beside(pair) => pair.tolerance,
        }
    }

    /// The most that it falls below 0 as its pieces pass through each other. That is little for a particle and a triangle.
    pub fn greatest_depth(&self, colliders: &Colliders) -> f64 {
        let (Self::Apart(pair) | Self::Beside(pair)) = self else { return f64::INFINITY };
        match [0, 1].map(|side| &colliders.piece(pair, side).convex) {
            [Convex::Triangle(_), ball] | [ball, Convex::Triangle(_)] if ball.is_ball() => ball.rounding(),
            _ => f64::INFINITY,
        }
    }

    pub fn at(&self, colliders: &Colliders, sample: &Sample) -> f64 {
        match self {
            Self::Unilateral(row) => sample.system.rows[*row].value,
            Self::Apart(pair) | Self::Beside(pair) => {
                let [a, b] = colliders.placed(pair, &sample.system.bodies.frames);
                Separation::of(&a, &b).gap
            }
        }
    }

    /// By its depth and its speed where it is deepest.
    pub fn time_since_closing(&self, colliders: &Colliders, sample: &Sample) -> f64 {
        let (ConstraintSystem { bodies, rows, .. }, mut contacts) = (&sample.system, Vec::new());
        let pair = match *self {
            Self::Unilateral(row) => return rows[row].value / rows[row].rate,
            Self::Apart(pair) | Self::Beside(pair) => pair,
        };
        colliders.add_contacts(pair, &bodies.frames, 0.0, &mut contacts);
        let deepest = contacts.iter().map(|contact| contact.spot).min_by(|a, b| a.gap.total_cmp(&b.gap));
        let Some(spot) = deepest else { return 0.0 };
        let [a, b] = pair.bodies.map(|body| bodies.frames[body].velocity_at(spot.point));
        spot.gap / spot.normal.dot(&(a - b))
    }

    pub fn between(&self, colliders: &Colliders, samples: [&Sample; 2]) -> GapBound {
        const MAX_ANGLE: f64 = 0.1;
        let h = samples[1].time - samples[0].time;
        match self {
            Self::Unilateral(row) => {
                let [from, to] = samples.map(|sample| &sample.system.rows[*row]);
                GapBound {
                    ends: [from.value, to.value],
                    // The second bound is that of a V, as where a path passes a small obstacle.
                    sag: sag(to.value - from.value, [from.rate, to.rate], h)
                        .max(h * (to.rate - from.rate) / 4.0),
                }
            }
            Self::Apart(pair) => {
                bound_clearance(colliders, pair, samples.map(|sample| &sample.system.bodies.frames[..]), h)
            }
            // No bound can be told from 0 here, so it is looked at often enough.
            Self::Beside(pair) => {
                let [a, b] = pair.bodies.map(|body| &samples[0].system.bodies.frames[body]);
                let has_corners = (0..2).all(|side| !colliders.piece(pair, side).convex.is_ball());
                let is_long = has_corners && h * (a.omega - b.omega).norm() > MAX_ANGLE;
                let sag = if is_long { pair.size } else { 0.0 };
                GapBound { ends: samples.map(|sample| self.at(colliders, sample)), sag }
            }
        }
    }
}

/// Something that the active set assumes.
#[derive(Clone, Copy)]
pub(crate) enum Guard {
    /// A row that slides, or a saturated motor, has not come to rest.
    Moving(usize),
    /// A contact is still on its pieces.
    Within(usize),
}

impl Guard {
    pub fn all(active: &ActiveSet, system: &ConstraintSystem) -> Vec<Self> {
        let is_moving = |&row: &usize| {
            matches!(active.state(row, &system.rows[row]), RowState::Sliding { .. } | RowState::Saturated(_))
        };
        let moving = (0..system.rows.len()).filter(is_moving).map(Self::Moving);
        moving.chain((0..active.contacts.len()).map(Self::Within)).collect()
    }

    /// Its margin, and how closely the end of that is to be found.
    pub fn at(self, dynamics: &Dynamics, sample: &Sample) -> (f64, f64) {
        let (Dynamics { solver, active, .. }, ConstraintSystem { bodies, rows, .. }) =
            (dynamics, &sample.system);
        match self {
            Self::Moving(row) => {
                let speed = match active.state(row, &rows[row]) {
                    RowState::Sliding { heading, .. } => slip(rows, row).dot(&heading),
                    RowState::Saturated(force) => -force.signum() * rows[row].rate,
                    RowState::Inactive | RowState::Active => 0.0,
                };
                let noise = rows[row].noise(bodies, solver.cx.settings.dt);
                (speed + noise, 10.0 * noise)
            }
            Self::Within(contact) => {
                let contact = &active.contacts[contact];
                let point = contact.touch(&bodies.frames).point.at;
                let pieces = solver.constraints.colliders.placed(&contact.pair, &bodies.frames);
                let [a, b] = pieces.map(|piece| piece.distance(point).0);
                (3.0 * ON_FEATURE * contact.pair.tolerance - a.max(b), contact.pair.tolerance)
            }
        }
    }
}
