//! The points at which a pair touches.

use super::{Colliders, Pair, TOUCH};
use crate::geometry::{FeaturePair, Frame, ManifoldPoint, Moving, Separation, Touch, manifold};

/// Within so many tolerances, a point is on a face, an edge or a corner.
pub(crate) const ON_FEATURE: f64 = 16.0;

/// A point at which a pair touches, or nearly does.
#[derive(Clone, Copy)]
pub(crate) struct ContactPoint {
    pub pair: Pair,
    pub spot: ManifoldPoint,
    pub features: Option<FeaturePair>,
}

impl Colliders {
    /// Adds those whose gap is below `margin`, or closed.
    pub fn add_contacts(&self, pair: Pair, frames: &[Frame], margin: f64, contacts: &mut Vec<ContactPoint>) {
        let ([a, b], margin) = (self.placed(&pair, frames), margin + TOUCH * pair.tolerance);
        let radii = self.piece(&pair, 0).radii[1] + self.piece(&pair, 1).radii[1];
        if (a.pose.pos - b.pose.pos).norm() <= radii + margin {
            let spots = manifold(&a, &b, Separation::of(&a, &b), margin, ON_FEATURE * pair.tolerance);
            contacts.extend(spots.into_iter().map(|spot| ContactPoint { pair, spot, features: None }));
        }
    }

    pub fn features(&self, contact: &ContactPoint, frames: &[Frame]) -> Option<FeaturePair> {
        let ContactPoint { pair, spot, .. } = contact;
        let tolerance = ON_FEATURE * pair.tolerance + 1.5 * spot.gap.abs().min(1e-3 * pair.size);
        let poses = pair.bodies.map(|body| &frames[body].pose);
        FeaturePair::new(self.placed(pair, frames).each_ref(), poses, *spot, tolerance)
    }
}

impl ContactPoint {
    /// Without a feature pair, how it moves on is known only where the two turn as one.
    pub fn moving_touch(&self, frames: &[Frame]) -> Option<Touch> {
        let ([a, b], ManifoldPoint { point, normal, gap }) =
            (self.pair.bodies.map(|body| &frames[body]), self.spot);
        self.features.map(|features| features.touch([a, b])).or_else(|| {
            let rate = (a.velocity_at(point) + b.velocity_at(point)) / 2.0;
            let normal = Moving { at: normal, rate: a.omega.cross(&normal) };
            let turns_as_one = (a.omega - b.omega).norm() < 0.2 * a.omega.norm();
            turns_as_one.then_some(Touch { point: Moving { at: point, rate }, normal, gap })
        })
    }

    pub fn touch(&self, frames: &[Frame]) -> Touch {
        self.moving_touch(frames).unwrap_or(self.spot.into())
    }
}
