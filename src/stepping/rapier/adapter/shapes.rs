//! Our shapes as Rapier's.

use rapier3d_f64::math::Pose;
use rapier3d_f64::prelude::{SharedShape, TriMeshFlags};

use super::{rotation_of, to_pose};
use crate::geometry::{Convex, Piece, Shape, to_parry};

/// With its pose on the body. `None` if a piece is too thin for Rapier to find its hull.
pub(crate) fn convert(shape: &Shape) -> Option<(Pose, SharedShape)> {
    if let Some(triangles) = shape.surface() {
        let corners = triangles.as_flattened().iter().copied().map(to_parry).collect();
        let places = (0..triangles.len() as u32).map(|at| [3 * at, 3 * at + 1, 3 * at + 2]).collect();
        let flags = match shape.has_sheets() {
            true => TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED,
            false => TriMeshFlags::FIX_INTERNAL_EDGES,
        };
        return Some((Pose::IDENTITY, SharedShape::trimesh_with_flags(corners, places, flags).ok()?));
    }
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
        Convex::Ellipsoid(radii) => {
            let points = Shape::ellipsoid(radii).ok()?.vertices();
            SharedShape::convex_hull(&points.into_iter().map(to_parry).collect::<Vec<_>>())?
        }
        Convex::Triangle(ref triangle) => {
            let [a, b, c] = triangle.corners.map(to_parry);
            SharedShape::triangle(a, b, c)
        }
        Convex::Ground => unreachable!("it is a plane's, and no shape's"),
    };
    Some((to_pose(piece.pose.pos, rotation_of(piece.pose.rot)), shape))
}
