//! What a step may reach, and how long it can be.

use crate::collision::{Colliders, NEAR, is_near_miss};
use crate::constraints::{ConstraintSolver, ConstraintSystem, halves};
use crate::error::Result;
use crate::geometry::{Bounds, FeaturePair, Frame};
use crate::numerics::largest;
use crate::thresholds::MAX_COLLIDERS_FOR_SMALL_TURNS;

impl ConstraintSystem {
    /// Each body may also be moved by its length in `margins`. How a gap curves is found where a body turns by over `least_turn`.
    pub fn find_contacts_ahead(
        &mut self,
        solver: &ConstraintSolver,
        h: f64,
        margins: &[f64],
        least_turn: f64,
    ) -> Result<()> {
        let (model, colliders, frames) = (solver.cx, &solver.constraints.colliders, &self.bodies.frames);
        let mut travels = vec![[0.0; 2]; frames.len()];
        for &body in &colliders.all {
            let swing = h * frames[body].omega.norm() * colliders.swing(body);
            travels[body] = [swing, h * h * halves(&self.bodies.accelerations[body]).0.norm()];
        }
        let swing = |body: usize| travels[body][0];
        let slack = |body: usize| swing(body) + margins[body] + travels[body][1];
        let bounds = |body: usize| {
            let (Frame { pose, vel, .. }, slack) =
                (&frames[body], slack(body) + NEAR * colliders.reach(body));
            Bounds::around(pose.pos, slack).with(Bounds::around(pose.pos + h * vel, slack))
        };
        for pair in
            colliders.pairs(model, frames, bounds, |body| slack(body) + h * frames[body].vel.norm())?
        {
            let [a, b] = pair.bodies;
            if solver.is_substepped([a, b].into_iter()) {
                continue;
            }
            let travel = h * (frames[a].vel - frames[b].vel).norm();
            let is_straight = swing(a) + swing(b) + margins[a] + margins[b] < 0.25 * travel;
            if !(is_straight && travel > 1e-3 * pair.size && is_near_miss(colliders, &pair, frames, h)) {
                let margin = travel + slack(a) + slack(b) + NEAR * pair.size;
                colliders.add_contacts(pair, frames, margin, &mut self.contacts);
            }
        }

        let turns = |&body: &usize| (h * frames[body].omega).norm_squared() > least_turn * least_turn;
        for contact in self.contacts.iter_mut().filter(|contact| contact.pair.bodies.iter().any(turns)) {
            // Where the point of contact races along, as on a rim that lies nearly flat, that lasts no step.
            let [a, b] = contact.pair.bodies.map(|body| &frames[body]);
            let is_steady = |features: &FeaturePair| {
                let point = features.touch([a, b]).point;
                let speed = [a, b].map(|frame| (point.rate - frame.velocity_at(point.at)).norm());
                h * speed[0].min(speed[1]) < 0.2 * contact.pair.size
            };
            contact.features = colliders.features(contact, frames).filter(is_steady);
        }
        self.add_contact_rows();
        Ok(())
    }

    /// The greatest acceleration with which the forces may close a gap.
    pub fn sinking(&self) -> f64 {
        let stops = || self.rows.iter().filter(|row| row.is_unilateral());
        let of_joints =
            stops().filter(|row| !row.owner.is_contact()).map(|row| row.acceleration(&self.bodies).min(0.0));
        let bodies = stops().flat_map(|row| &row.entries);
        largest(bodies.map(|(body, _)| self.bodies.accelerations[*body].xyz().norm()).chain(of_joints))
    }

    /// Into how many parts to cut a step, so that no body that may touch turns far and no spring swings.
    pub fn parts_of_step(&self, h: f64, colliders: &Colliders, stiffness: f64) -> f64 {
        const MAX_PARTS: f64 = 64.0;
        let bodies = self.contacts.iter().flat_map(|contact| contact.pair.bodies);
        let turning = bodies.filter(|&body| colliders.swing(body) > 0.0);
        let most_angle = if colliders.all.len() <= MAX_COLLIDERS_FOR_SMALL_TURNS { 0.03 } else { 0.2 };
        let turn_rate = largest(turning.map(|body| self.bodies.frames[body].omega.norm() / most_angle));
        let rate = if self.contacts.is_empty() { 0.0 } else { turn_rate.max(stiffness / 2.0) };
        (h * rate).ceil().clamp(1.0, MAX_PARTS)
    }
}
