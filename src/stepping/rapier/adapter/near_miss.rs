//! Tells which of Rapier's contacts would never happen.
//!
//! Rapier looks ahead along the normal that two shapes have now, as if each were a plane. So it stops a shot
//! that would pass by, and trips a ball on the seam of two tiles. Conservative advancement follows the true shapes.

use rapier3d_f64::math::{Pose, Rotation, Vector};
use rapier3d_f64::parry::bounding_volume::Aabb;
use rapier3d_f64::parry::query;
use rapier3d_f64::prelude as rp;

/// The convex part of a collider that has a contact, and how it moves.
pub(super) struct MovingPart<'a> {
    shape: &'a dyn rp::Shape,
    pose: Pose,
    center: Vector,
    vel: Vector,
    omega: Vector,
}

impl<'a> MovingPart<'a> {
    /// The one nearest to a point on the collider.
    pub fn at(collider: &'a rp::Collider, bodies: &rp::RigidBodySet, point: Vector) -> Self {
        let (mut shape, mut pose) = (collider.shape(), *collider.position());
        if let Some(compound) = shape.as_compound() {
            let local = pose.inverse_transform_point(point);
            let around = Aabb::from_half_extents(
                local,
                Vector::splat(1e-6 * compound.local_aabb().extents().length()),
            );
            let parts =
                compound.bvh().intersect_aabb(&around).map(|index| &compound.shapes()[index as usize]);
            let distance =
                |(pose, shape): &(Pose, rp::SharedShape)| shape.distance_to_point(pose, local, true);
            if let Some(part) = parts.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
                (shape, pose) = (&*part.1, pose * part.0);
            }
        }
        let body = collider.parent().map(|parent| &bodies[parent]).filter(|body| !body.is_fixed());
        let [center, vel, omega] =
            body.map_or([Vector::ZERO; 3], |it| [it.translation(), it.linvel(), it.angvel()]);
        Self { shape, pose, center, vel, omega }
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

/// Whether two parts that seem to close within `h` only pass or graze each other. `sinking` is how deep a
/// contact lies under its weight.
pub(super) fn is_near_miss([a, b]: &[MovingPart; 2], h: f64, sinking: f64) -> bool {
    const MAX_STEPS: usize = 12;
    let size = a.radius().min(b.radius());
    // No deeper than the two can overlap. A point has to stay clear.
    let thickness = a.shape.ccd_thickness().max(b.shape.ccd_thickness());
    let allowance = (1e-3 * size).max(4.0 * sinking).min(0.05 * size.min(thickness));
    let deepest = 1e-9 * a.radius().max(b.radius()) - allowance / 2.0;
    // Another corner of a body that tumbles may come first.
    let swing = a.omega.length() * a.radius() + b.omega.length() * b.radius();
    if !(a.is_ball() || b.is_ball() || swing < 0.25 * (a.vel - b.vel).length()) {
        return false;
    }
    let mut time = 0.0;
    for step in 0..MAX_STEPS {
        let found =
            query::contact(&a.pose_after(time), a.shape, &b.pose_after(time), b.shape, f64::MAX.sqrt());
        let Ok(Some(contact)) = found else { return false };
        if contact.dist <= deepest {
            return false;
        }
        let closing =
            contact.normal1.dot(a.velocity_at(contact.point1, time) - b.velocity_at(contact.point2, time));
        time += (contact.dist + allowance) / closing.max(0.0);
        if time >= h {
            return step > 0;
        }
    }
    false
}
