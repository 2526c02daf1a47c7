//! Shapes: their mass, the distances between them, and where they touch.

mod bounds;
mod convex;
mod ellipsoid;
mod feature_pair;
mod frame;
mod heightfield;
mod hull;
mod interior;
mod manifold;
mod mass;
mod mesh;
pub(crate) mod meshing;
mod period;
mod polytope;
mod proximity;
mod ray;
mod render_mesh;
mod rotation;
mod screw;
mod separation;
mod shape;
#[cfg(test)]
mod tests;
mod triangle;

pub(crate) use bounds::{Bounds, DynamicTree, Tree};
pub(crate) use convex::{Convex, Placed, nearest_on_segment};
pub(crate) use feature_pair::{Feature, FeaturePair, Touch};
pub(crate) use frame::{Frame, Moving, Pose, across};
pub(crate) use heightfield::Heightfield;
pub(crate) use interior::Exit;
pub(crate) use manifold::{ManifoldPoint, ManifoldPoints, manifold, manifold_along};
pub(crate) use mesh::Mesh;
pub(crate) use period::Period;
pub(crate) use polytope::{hull_planes, sides};
pub(crate) use proximity::{Closest, Features, barycentric, closest_shares, piercing};
pub(crate) use ray::Entry;
pub use render_mesh::RenderMesh;
pub(crate) use render_mesh::smooth_normals;
pub(crate) use rotation::{parts_of, quaternion, turned, unit_rotation, unwrapped};
pub(crate) use screw::Screw;
pub(crate) use separation::Separation;
pub use shape::Shape;
pub(crate) use shape::{Outline, Part, Piece};

/// A position, a velocity or a force.
pub type Vec3 = nalgebra::Vector3<f64>;

/// A rotation.
pub type Quat = nalgebra::UnitQuaternion<f64>;

/// A 3 x 3 matrix, such as an inertia.
pub type Mat3 = nalgebra::Matrix3<f64>;

/// A vector from one of any library that converts to `mint`, such as glam's `DVec3`.
pub fn vector_from(vector: impl Into<mint::Vector3<f64>>) -> Vec3 {
    vector.into().into()
}

/// The same for a quaternion, which is scaled to length 1.
pub fn rotation_from(quaternion: impl Into<mint::Quaternion<f64>>) -> Quat {
    Quat::new_normalize(quaternion.into().into())
}

pub(crate) fn to_parry(v: Vec3) -> parry3d_f64::math::Vector {
    <[f64; 3]>::from(v).into()
}

pub(crate) fn from_parry(v: parry3d_f64::math::Vector) -> Vec3 {
    v.to_array().into()
}
