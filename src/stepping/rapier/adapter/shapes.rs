//! Our shapes as Rapier's.

use rapier3d_f64::math::Pose;
use rapier3d_f64::prelude::SharedShape;

use super::{rotation_of, to_pose};
use crate::geometry::{Convex, Piece, Shape, to_parry};

/// With its pose on the body. `None` if a piece is too thin for Rapier to find its hull.
pub(crate) fn convert(shape: &Shape) -> Option<(Pose, SharedShape)> {
    let mut pieces = shape.pieces().iter().map(convert_piece).collect::<Option<Vec<_>>>()?;
    if pieces.len() == 1 { pieces.pop() } else { Some((Pose::IDENTITY, SharedShape::compound(pieces))) }
}

fn convert_piece(piece: &Piece) -> Option<(Pose, SharedShape)> {
    let shape = match piece.convex {
        Convex::Round { half: 0.0, radius } => SharedShape::ball(radius),
        Convex::Round { half, radius } => SharedShape::capsule_y(half, radius),
        Convex::Lathed { half, radii: [radius, 0.0] } => SharedShape::cone(half, radius),
        Convex::Lathed { half, radii: [radius, _] } => SharedShape::cylinder(half, radius),
        Convex::Polytope(ref polytope) => match polytope.half {
            Some(half) => SharedShape::cuboid(half.x, half.y, half.z),
            None => SharedShape::convex_hull(
                &polytope.vertices.iter().copied().map(to_parry).collect::<Vec<_>>(),
            )?,
        },
        Convex::Ground => unreachable!("it is a plane's, and no shape's"),
    };
    Some((to_pose(piece.pose.pos, rotation_of(piece.pose.rot)), shape))
}
