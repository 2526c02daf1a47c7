//! The convex pieces that every shape is made of, each in its own axes.

use std::f64::consts::TAU;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::polytope::{Polytope, greatest};
use super::{Pose, Vec3};

#[derive(Clone)]
pub(crate) enum Convex {
    /// All within `radius` of the y axis from −`half` to `half`: a point, a sphere or a capsule.
    Round {
        half: f64,
        radius: f64,
    },
    /// A cylinder or a cone along y, by its radii at −`half` and at `half`.
    Lathed {
        half: f64,
        radii: [f64; 2],
    },
    Polytope(Arc<Polytope>),
    /// All below y = 0.
    Ground,
}

/// A piece at its place in the world.
#[derive(Clone, Copy)]
pub(crate) struct Placed<'a> {
    pub convex: &'a Convex,
    pub pose: Pose,
}

/// What a core shows in some direction: a point, a segment, or a polygon with its normal.
pub(super) struct Facet {
    pub corners: SmallVec<[Vec3; 8]>,
    pub normal: Option<Vec3>,
}

pub(crate) fn nearest_on_segment((from, to): (Vec3, Vec3), point: Vec3) -> Vec3 {
    let along = to - from;
    let share = along.dot(&(point - from)) / along.norm_squared();
    if share > 0.0 { from + share.min(1.0) * along } else { from }
}

/// The direction of a vector's part across the y axis; x where that is only rounding.
pub(super) fn outward(v: Vec3) -> Vec3 {
    Vec3::new(v.x, 0.0, v.z).try_normalize(1e-13 * v.y.abs()).unwrap_or(Vec3::x())
}

/// The ends of a lathed side's line, and its normal.
pub(super) fn side_line(half: f64, radii: [f64; 2], outward: Vec3) -> ((Vec3, Vec3), Vec3) {
    let normal = (2.0 * half * outward + (radii[0] - radii[1]) * Vec3::y()).normalize();
    ((radii[0] * outward - half * Vec3::y(), radii[1] * outward + half * Vec3::y()), normal)
}

impl Convex {
    /// How far it reaches beyond its core.
    pub fn rounding(&self) -> f64 {
        if let Self::Round { radius, .. } = self { *radius } else { 0.0 }
    }

    pub fn is_curved(&self) -> bool {
        !matches!(self, Self::Polytope(_) | Self::Ground)
    }

    pub fn is_ball(&self) -> bool {
        matches!(self, Self::Round { half: 0.0, .. })
    }

    /// How far its surface is from its origin, at the least and at the most.
    pub fn radii(&self) -> [f64; 2] {
        match *self {
            Self::Round { half, radius } => [radius, half + radius],
            Self::Lathed { half, radii } => [-self.distance(Vec3::zeros()).0, half.hypot(radii[0])],
            Self::Polytope(ref it) => {
                [-it.distance(Vec3::zeros()).0, it.vertices.iter().map(Vec3::norm).fold(0.0, f64::max)]
            }
            Self::Ground => [0.0, f64::INFINITY],
        }
    }

    fn core_support(&self, direction: Vec3) -> Vec3 {
        match *self {
            Self::Round { half, .. } => Vec3::ith(1, half.copysign(direction.y)),
            Self::Lathed { half, radii } => {
                let ((low, high), _) = side_line(half, radii, outward(direction));
                if (high - low).dot(&direction) > 0.0 { high } else { low }
            }
            Self::Polytope(ref polytope) => polytope.support(direction),
            Self::Ground => Vec3::zeros(),
        }
    }

    /// The signed distance of a point, and the direction in which that grows.
    fn distance(&self, point: Vec3) -> (f64, Vec3) {
        match *self {
            Self::Round { half, radius } => {
                let offset = point - Vec3::ith(1, point.y.clamp(-half, half));
                let any = if half == 0.0 { Vec3::y() } else { Vec3::x() };
                (offset.norm() - radius, offset.try_normalize(0.0).unwrap_or(any))
            }
            Self::Lathed { half, radii } => {
                let (side, normal) = side_line(half, radii, outward(point));
                let caps = [(side.0, -Vec3::y()), (side.1, Vec3::y())];
                let lines = caps.map(|(rim, normal)| ((Vec3::ith(1, rim.y), rim), normal));
                let measure = |(line, normal): ((Vec3, Vec3), Vec3)| {
                    (normal.dot(&(point - line.0)), normal, point - nearest_on_segment(line, point))
                };
                let measures = [lines[0], lines[1], (side, normal)].map(measure);
                let (height, normal, _) = greatest(measures, |measure| measure.0);
                let (_, _, offset) = greatest(measures, |measure| -measure.2.norm_squared());
                let is_over = offset.norm() <= height + 1e-14 * point.norm();
                if height <= 0.0 || is_over { (height, normal) } else { (offset.norm(), offset.normalize()) }
            }
            Self::Polytope(ref polytope) => polytope.distance(point),
            Self::Ground => (point.y, Vec3::y()),
        }
    }

    fn facet(&self, direction: Vec3) -> Facet {
        const RIM_POINTS: u32 = 8;
        let (corners, normal) = match *self {
            Self::Round { half: 0.0, .. } => (smallvec![Vec3::zeros()], None),
            Self::Round { half, .. } => (smallvec![Vec3::ith(1, -half), Vec3::ith(1, half)], None),
            Self::Lathed { half, radii } => {
                let first = outward(direction);
                let (side, side_normal) = side_line(half, radii, first);
                let (cap, radius) =
                    (Vec3::ith(1, direction.y.signum()), radii[usize::from(direction.y > 0.0)]);
                let corner = |index: u32| {
                    let (sin, cos) = (TAU * f64::from(index) / f64::from(RIM_POINTS)).sin_cos();
                    half * cap + radius * (cos * first + sin * cap.cross(&first))
                };
                match radius > 0.0 && cap.dot(&direction) > side_normal.dot(&direction) {
                    true => ((0..RIM_POINTS).map(corner).collect(), Some(cap)),
                    false => (smallvec![side.0, side.1], None),
                }
            }
            Self::Polytope(ref polytope) => {
                let face = polytope.facing(direction);
                (face.corners.iter().map(|&corner| polytope.vertices[corner]).collect(), Some(face.normal))
            }
            Self::Ground => (SmallVec::new(), Some(Vec3::y())),
        };
        Facet { corners, normal }
    }
}

impl Placed<'_> {
    /// The point of its core that lies furthest along `direction`.
    pub(super) fn core_support(&self, direction: Vec3) -> Vec3 {
        self.pose.point(self.convex.core_support(self.pose.rot.tr_mul(&direction)))
    }

    /// The signed distance of a point, and the direction in which that grows.
    pub fn distance(&self, point: Vec3) -> (f64, Vec3) {
        let (distance, normal) = self.convex.distance(self.pose.local(point));
        (distance, self.pose.rot * normal)
    }

    /// How far it lies beyond `other` along the unit `normal`, which is never more than their distance.
    pub fn clearance(&self, other: &Self, normal: Vec3) -> f64 {
        let offset = self.core_support(-normal) - other.core_support(normal);
        normal.dot(&offset) - self.convex.rounding() - other.convex.rounding()
    }

    pub(super) fn facet(&self, direction: Vec3) -> Facet {
        let mut facet = self.convex.facet(self.pose.rot.tr_mul(&direction));
        facet.corners.iter_mut().for_each(|corner| *corner = self.pose.point(*corner));
        Facet { normal: facet.normal.map(|normal| self.pose.rot * normal), ..facet }
    }
}
