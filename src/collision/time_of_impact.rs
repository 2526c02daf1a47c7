//! Bounds on a gap between two moments, from which the time of an impact is found.

use super::{Colliders, Pair, TOUCH};
use crate::geometry::{Convex, Frame, Separation, Vec3};

/// A bound on a gap between two moments: the line between its `ends`, less a parabola of depth `sag`.
pub(crate) struct GapBound {
    pub ends: [f64; 2],
    pub sag: f64,
}

impl GapBound {
    pub fn lowest(&self) -> f64 {
        let [start, end] = self.ends;
        if self.is_monotone() {
            return start.min(end);
        }
        (start + end) / 2.0 - self.sag - (end - start).powi(2) / (16.0 * self.sag)
    }

    pub fn is_monotone(&self) -> bool {
        (self.ends[1] - self.ends[0]).abs() >= 4.0 * self.sag
    }
}

/// How far a cubic with these slopes at its ends strays from its chord, with half as much again to spare.
pub(crate) fn sag(rise: f64, slopes: [f64; 2], h: f64) -> f64 {
    0.375 * (h * slopes[0] - rise).abs().max((h * slopes[1] - rise).abs())
}

/// The clearance along the normal at the start. That may turn with either piece: a face takes its normal
/// along, and what rolls does not.
pub(crate) fn bound_clearance(colliders: &Colliders, pair: &Pair, frames: [&[Frame]; 2], h: f64) -> GapBound {
    let (first, [a, b]) =
        (bound_in_second(colliders, pair, frames, h), pair.bodies.map(|body| &frames[0][body]));
    let has_corners = |side| {
        let convex = &colliders.piece(pair, side).convex;
        !convex.is_ball() && !matches!(convex, Convex::Ground)
    };
    let may_differ = first.lowest() <= 0.0 && a.omega != b.omega && has_corners(0) && has_corners(1);
    let second = may_differ.then(|| bound_in_second(colliders, &pair.swapped(), frames, h));
    second.filter(|second| second.lowest() > first.lowest()).unwrap_or(first)
}

/// The clearance along the normal at the start, which the second piece takes along as it turns.
/// Each point of the first piece strays only so far from its chord.
fn bound_in_second(colliders: &Colliders, pair: &Pair, frames: [&[Frame]; 2], h: f64) -> GapBound {
    let [[a, b], [later_a, later_b]] = frames.map(|frames| colliders.placed(pair, frames));
    let Separation { gap, normal } = Separation::of(&a, &b);
    let is_ball = [0, 1].map(|side| colliders.piece(pair, side).convex.is_ball());
    // The first piece's offset and velocity along that normal, and its ω against the second's.
    let relative = |frames: &[Frame], centers: [Vec3; 2], normal: Vec3| {
        let [first, second] = pair.bodies.map(|body| &frames[body]);
        let turning = if is_ball[1] { Vec3::zeros() } else { second.omega };
        let offset = centers[0] - centers[1];
        let velocity =
            first.velocity_at(centers[0]) - second.velocity_at(centers[1]) - turning.cross(&offset);
        (normal.dot(&offset), normal.dot(&velocity), first.omega - turning)
    };
    let later_normal = if is_ball[1] { normal } else { later_b.pose.rot * b.pose.rot.tr_mul(&normal) };
    let from = relative(frames[0], [a.pose.pos, b.pose.pos], normal);
    let to = relative(frames[1], [later_a.pose.pos, later_b.pose.pos], later_normal);
    let swing = if is_ball[0] { 0.0 } else { colliders.piece(pair, 0).radii[1] };
    let bend = (h * from.2.norm().max(to.2.norm())).powi(2) + h * (to.2 - from.2).norm();
    let sag = sag(to.0 - from.0, [from.1, to.1], h) + 0.2 * swing * bend;
    // A normal that a search has found is a little off, which lowers both clearances alike.
    let error =
        if Separation::is_exact(a.convex, b.convex) { 0.0 } else { (gap - a.clearance(&b, normal)).max(0.0) };
    GapBound { ends: [gap, later_a.clearance(&later_b, later_normal) + error], sag }
}

/// Whether a pair that is closing along its normal will pass by, as a ball does over the seam of two
/// triangles. That is found by conservative advancement.
pub(crate) fn is_near_miss(colliders: &Colliders, pair: &Pair, frames: &[Frame], h: f64) -> bool {
    const MAX_STEPS: usize = 12;
    let ([mut a, b], [p, q]) =
        (colliders.placed(pair, frames), [0, 1].map(|side| colliders.piece(pair, side).radii));
    // No deeper than the two can overlap.
    let thickness = p[0].max(q[0]).max(a.convex.rounding()).max(b.convex.rounding());
    let allowance = (1e-3 * pair.size).min(p[1].min(q[1])).min(thickness);
    if allowance <= 0.0 {
        return false;
    }
    let (start, travel) = (a.pose.pos, h * (frames[pair.bodies[0]].vel - frames[pair.bodies[1]].vel));
    let mut share = 0.0;
    for step in 0..MAX_STEPS {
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
