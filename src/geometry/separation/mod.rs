//! The signed distance between two convex pieces, which is their greatest clearance along any direction.
//!
//! Balls and planes have a formula, and simple polyhedra a few separating axes. For the others we try the
//! pairs of features that may be closest, and where none is, GJK searches.

mod axes;
mod best;
mod bracket;
mod faceted;
mod gjk;
mod round;
mod sweep;

use super::{Convex, Placed, Pose, Vec3};
pub(super) use gjk::witness;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Separation {
    /// Negative for an overlap. Of polyhedra that are apart, it may be too low.
    pub gap: f64,
    /// From the second piece to the first.
    pub normal: Vec3,
}

impl Separation {
    /// Whether a formula gives it, and not a search.
    pub fn is_exact(a: &Convex, b: &Convex) -> bool {
        a.is_ball()
            || b.is_ball()
            || matches!(b, Convex::Ground)
            || (axes::is_simple(a) && axes::is_simple(b))
    }

    /// Only `b` may be the ground.
    pub fn of(a: &Placed, b: &Placed) -> Self {
        match (a.convex, b.convex) {
            (_, Convex::Ground) => Self::along(a, b, b.pose.rot.column(1).into()),
            _ if a.convex.is_ball() => Self::of_ball(a, b),
            _ if b.convex.is_ball() => Self::of_ball(b, a).reversed(),
            (p, q) if axes::is_simple(p) && axes::is_simple(q) => {
                axes::separation(&seen_from(b, a), b.convex).turned(&b.pose)
            }
            _ => match Self::by_features(a, b) {
                Some(found) if found.gap > -0.01 * reach(a).min(reach(b)) => found,
                // A deep overlap is only the best among its neighbours, and the pieces may be apart on another side.
                found => {
                    let searched = gjk::separation(a, b);
                    found.filter(|it| it.gap / 2.0 > searched.gap).unwrap_or(searched)
                }
            },
        }
    }

    /// The clearance along a unit normal.
    pub fn along(a: &Placed, b: &Placed, normal: Vec3) -> Self {
        Self { gap: a.clearance(b, normal), normal }
    }

    /// With the two pieces swapped.
    pub fn reversed(self) -> Self {
        Self { normal: -self.normal, ..self }
    }

    fn of_ball(ball: &Placed, other: &Placed) -> Self {
        let (distance, normal) = other.distance(ball.pose.pos);
        Self { gap: distance - ball.convex.rounding(), normal }
    }

    fn by_features(a: &Placed, b: &Placed) -> Option<Self> {
        match [a, b].map(|piece| faceted::count_edges(piece.convex)) {
            [None, None] => round::separation(a, b),
            [Some(first), second] if second.is_none_or(|second| first < second) => {
                faceted::separation(b, a).map(Self::reversed)
            }
            _ => faceted::separation(a, b),
        }
    }

    fn turned(self, pose: &Pose) -> Self {
        Self { normal: pose.rot * self.normal, ..self }
    }
}

/// The first piece, in the axes of the second.
fn seen_from<'a>(second: &Placed, first: &Placed<'a>) -> Placed<'a> {
    Placed { pose: second.pose.relative(&first.pose), ..*first }
}

/// About the size of a piece.
pub(super) fn reach(piece: &Placed) -> f64 {
    piece.convex.core_support(Vec3::new(0.6, -0.7, 0.5)).norm() + piece.convex.rounding()
}
