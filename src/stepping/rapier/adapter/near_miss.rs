//! Tells which of Rapier's contacts would never happen.
//!
//! Rapier looks ahead along the normal that two shapes have now, as if each were a plane. So it stops a shot
//! that would pass by, and trips a ball on the seam of two tiles. Conservative advancement follows the true shapes.

use rapier3d_f64::math::{Pose, Rotation, Vector};
use rapier3d_f64::parry::bounding_volume::Aabb;
use rapier3d_f64::parry::query;
use rapier3d_f64::prelude as rp;

/// A convex part of a collider, and how it moves.
struct MovingPart<'a> {
    shape: &'a dyn rp::Shape,
    pose: Pose,
    center: Vector,
    vel: Vector,
    omega: Vector,
}

impl<'a> MovingPart<'a> {
    /// Those that meet at a point on the collider, as triangles do at an edge.
    fn all_at(collider: &'a rp::Collider, bodies: &rp::RigidBodySet, point: Vector) -> Vec<Self> {
        let body = collider.parent().map(|parent| &bodies[parent]).filter(|body| !body.is_fixed());
        let [center, vel, omega] =
            body.map_or([Vector::ZERO; 3], |it| [it.translation(), it.linvel(), it.angvel()]);
        let whole = Self { shape: collider.shape(), pose: *collider.position(), center, vel, omega };
        let Some(compound) = whole.shape.as_compound() else { return vec![whole] };
        let (local, margin) =
            (whole.pose.inverse_transform_point(point), 1e-7 * compound.local_aabb().extents().length());
        let around = Aabb::from_half_extents(local, Vector::splat(margin));
        let parts = compound.bvh().intersect_aabb(&around).map(|index| &compound.shapes()[index as usize]);
        parts
            .filter(|(pose, shape)| shape.distance_to_point(pose, local, true) <= margin)
            .map(|(pose, shape)| Self { shape: &**shape, pose: whole.pose * *pose, ..whole })
            .collect()
    }

    fn pose_after(&self, time: f64) -> Pose {
        let turn = Rotation::from_scaled_axis(time * self.omega);
        let translation = self.center + time * self.vel + turn * (self.pose.translation - self.center);
        Pose::from_parts(translation, turn * self.pose.rotation)
    }

    fn velocity_at(&self, point: Vector, time: f64) -> Vector {
        self.vel + self.omega.cross(point - self.center - time * self.vel)
    }

    fn radius(&self) -> f64 {
        self.shape.compute_local_bounding_sphere().radius
    }

    fn is_ball(&self) -> bool {
        self.shape.as_ball().is_some()
    }
}

#[derive(PartialEq)]
enum Course {
    /// Or it can't be told.
    Hit,
    /// They seem to close in, but only pass or graze each other.
    NearMiss,
    /// They don't even seem to.
    Clear,
}

/// Whether a contact that seems to close within `h` does not. `sinking` is how deep one lies under its weight.
pub(super) fn is_near_miss(
    colliders: [&rp::Collider; 2],
    bodies: &rp::RigidBodySet,
    contact: &rp::SolverContact,
    [h, sinking]: [f64; 2],
) -> bool {
    let [first, second] = [(0, contact.anchor1), (1, contact.anchor2)]
        .map(|(side, point)| MovingPart::all_at(colliders[side], bodies, point));
    let courses: Vec<Course> =
        first.iter().flat_map(|a| second.iter().map(move |b| course(a, b, h, sinking))).collect();
    courses.contains(&Course::NearMiss) && !courses.contains(&Course::Hit)
}

fn course(a: &MovingPart, b: &MovingPart, h: f64, sinking: f64) -> Course {
    const MAX_STEPS: usize = 12;
    let size = a.radius().min(b.radius());
    // No deeper than the two can overlap. A point has to stay clear.
    let thickness = a.shape.ccd_thickness().max(b.shape.ccd_thickness());
    let allowance = (1e-3 * size).max(4.0 * sinking).min(0.05 * size.min(thickness));
    let deepest = 1e-9 * a.radius().max(b.radius()) - allowance / 2.0;
    // Another corner of a body that tumbles may come first.
    let swing = a.omega.length() * a.radius() + b.omega.length() * b.radius();
    if !(a.is_ball() || b.is_ball() || swing < 0.25 * (a.vel - b.vel).length()) {
        return Course::Hit;
    }
    let mut time = 0.0;
    for step in 0..MAX_STEPS {
        let found =
            query::contact(&a.pose_after(time), a.shape, &b.pose_after(time), b.shape, f64::MAX.sqrt());
        let Ok(Some(contact)) = found else { return Course::Hit };
        if contact.dist <= deepest {
            return Course::Hit;
        }
        let closing =
            contact.normal1.dot(a.velocity_at(contact.point1, time) - b.velocity_at(contact.point2, time));
        time += (contact.dist + allowance) / closing.max(0.0);
        if time >= h {
            return if step > 0 { Course::NearMiss } else { Course::Clear };
        }
    }
    Course::Hit
}
