//! What a step that resolves its contacts together may reach, and how long it can be.

use super::bodies::halves;
use super::colliders::{Colliders, Pair};
use super::mending::NEAR;
use super::rows::TOUCH;
use super::survey::Survey;
use crate::error::Result;
use crate::geometry::{Bounds, Frame, Separation, Tie};
use crate::numerics::largest;
use crate::world::{Vec3, World};

impl Survey {
    /// Each body may also be moved by its length in `kicks`.
    pub fn find_sites_ahead(
        &mut self,
        world: &World,
        colliders: &Colliders,
        h: f64,
        kicks: &[f64],
    ) -> Result<()> {
        let frames = &self.bodies.frames;
        let swing = |body: usize| h * frames[body].omega.norm() * colliders.swing(body);
        let slack = |body: usize| {
            swing(body) + kicks[body] + h * h * halves(&self.bodies.accelerations[body]).0.norm()
        };
        let bounds = |body: usize| {
            let (Frame { pose, vel, .. }, slack) =
                (&frames[body], slack(body) + NEAR * colliders.reach(body));
            Bounds::around(pose.pos, slack).with(Bounds::around(pose.pos + h * vel, slack))
        };
        for pair in
            colliders.pairs(world, frames, bounds, |body| slack(body) + h * frames[body].vel.norm())?
        {
            let [a, b] = pair.bodies;
            let travel = h * (frames[a].vel - frames[b].vel).norm();
            let is_straight = swing(a) + swing(b) + kicks[a] + kicks[b] < 0.25 * travel;
            if !(is_straight && travel > 1e-3 * pair.size && is_near_miss(colliders, &pair, frames, h)) {
                colliders.add_sites(
                    pair,
                    frames,
                    travel + slack(a) + slack(b) + NEAR * pair.size,
                    &mut self.sites,
                );
            }
        }
        // A tie tells how a gap curves. That matters where a body turns.
        for site in self
            .sites
            .iter_mut()
            .filter(|site| site.pair.bodies.iter().any(|&body| frames[body].omega != Vec3::zeros()))
        {
            // Where the point of contact races along, as on a rim that lies nearly flat, that lasts no step.
            let [a, b] = site.pair.bodies.map(|body| &frames[body]);
            let is_steady = |tie: &Tie| {
                let point = tie.touch([a, b]).point;
                let speed = [a, b].map(|frame| (point.rate - frame.velocity_at(point.at)).norm());
                h * speed[0].min(speed[1]) < 0.2 * site.pair.size
            };
            site.tie = colliders.tie(site, frames).filter(is_steady);
        }
        self.add_site_rows();
        Ok(())
    }

    /// The greatest acceleration with which the forces may close a gap.
    pub fn sinking(&self) -> f64 {
        let stops = || self.rows.iter().filter(|row| row.is_stop());
        let of_joints =
            stops().filter(|row| !row.owner.is_site()).map(|row| row.acceleration(&self.bodies).min(0.0));
        largest(
            stops()
                .flat_map(|row| &row.entries)
                .map(|(body, _)| self.bodies.accelerations[*body].xyz().norm())
                .chain(of_joints),
        )
    }

    /// Into how many parts to cut a step, so that no body that may touch turns far and no spring swings.
    pub fn parts_of_step(&self, h: f64, colliders: &Colliders, stiffness: f64) -> f64 {
        const SMALL_SCENE: usize = 12;
        const MOST_PARTS: f64 = 64.0;
        let turning =
            self.sites.iter().flat_map(|site| site.pair.bodies).filter(|&body| colliders.swing(body) > 0.0);
        let most_angle = if colliders.all.len() <= SMALL_SCENE { 0.03 } else { 0.2 };
        let pace = largest(turning.map(|body| self.bodies.frames[body].omega.norm() / most_angle));
        (h * if self.sites.is_empty() { 0.0 } else { pace.max(stiffness / 2.0) })
            .ceil()
            .clamp(1.0, MOST_PARTS)
    }
}

/// Whether a pair that is closing along its normal will pass by, as a ball does over the seam of two
/// triangles. That is found by conservative advancement.
fn is_near_miss(colliders: &Colliders, pair: &Pair, frames: &[Frame], h: f64) -> bool {
    const MOST_STEPS: usize = 12;
    let ([mut a, b], [p, q]) =
        (colliders.placed(pair, frames), [0, 1].map(|side| colliders.piece(pair, side).radii));
    // No deeper than the two can overlap.
    let allowance = (1e-3 * pair.size).min(p[1].min(q[1])).min(p[0].max(q[0]));
    let (start, travel) = (a.pose.pos, h * (frames[pair.bodies[0]].vel - frames[pair.bodies[1]].vel));
    let mut share = 0.0;
    for step in 0..MOST_STEPS {
        let Separation { gap, normal } = Separation::of(&a, &b);
        if gap < if step == 0 { TOUCH * pair.tolerance } else { -allowance / 2.0 } {
            return false;
        }
        share += (gap + allowance) / (-normal.dot(&travel)).max(0.0);
        if share >= 1.0 {
            return step > 0;
        }
        a.pose.pos = start + share * travel;
    }
    true
}
