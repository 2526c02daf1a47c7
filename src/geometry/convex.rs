//! The convex pieces that every shape is made of, each in its own axes.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::polytope::{Polytope, greatest};
use super::triangle::Triangle;
use super::{Bounds, Pose, Vec3, ellipsoid};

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
    /// By its radii along the axes.
    Ellipsoid(Vec3),
    Polytope(Arc<Polytope>),
    Triangle(Arc<Triangle>),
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
pub(crate) struct Facet {
    pub corners: SmallVec<[Vec3; 8]>,
    pub normal: Option<Vec3>,
}

pub(crate) fn nearest_on_segment((from, to): (Vec3, Vec3), point: Vec3) -> Vec3 {
    let along = to - from;
    let share = along.dot(&(point - from)) / along.norm_squared();
    if share > 0.0 { from + share.min(1.0) * along } else { from }
}

/// The point of the first segment that is nearest to the second.
pub(super) fn nearest_between(first: (Vec3, Vec3), second: (Vec3, Vec3)) -> Vec3 {
    let (along, other) = (first.1 - first.0, second.1 - second.0);
    let sideways = other.cross(&along.cross(&other));
    let share = sideways.dot(&(second.0 - first.0)) / sideways.dot(&along);
    let on_line = first.0 + if share > 0.0 { share.min(1.0) } else { 0.0 } * along;
    nearest_on_segment(first, nearest_on_segment(second, on_line))
}

/// The direction of a vector's part across the y axis; x where that is only rounding.
pub(super) fn outward(v: Vec3) -> Vec3 {
    let length = (v.x * v.x + v.z * v.z).sqrt();
    if length > 1e-13 * v.y.abs() { Vec3::new(v.x / length, 0.0, v.z / length) } else { Vec3::x() }
}

/// The ends of a lathed side's line, and its normal.
pub(super) fn side_line(half: f64, radii: [f64; 2], outward: Vec3) -> ((Vec3, Vec3), Vec3) {
    let normal = match radii[0] - radii[1] {
        0.0 => outward,
        taper => (2.0 * half * outward + taper * Vec3::y()).normalize(),
    };
    ((radii[0] * outward - half * Vec3::y(), radii[1] * outward + half * Vec3::y()), normal)
}

impl Convex {
    /// How far it reaches beyond its core.
    pub fn rounding(&self) -> f64 {
        if let Self::Round { radius, .. } = self { *radius } else { 0.0 }
    }

    pub fn is_curved(&self) -> bool {
        !matches!(self, Self::Polytope(_) | Self::Triangle(_) | Self::Ground)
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
            Self::Ellipsoid(radii) => [radii.min(), radii.max()],
            Self::Triangle(ref it) => [0.0, it.corners.iter().map(Vec3::norm).fold(0.0, f64::max)],
            Self::Ground => [0.0, f64::INFINITY],
        }
    }

    pub(super) fn core_support(&self, direction: Vec3) -> Vec3 {
        match *self {
            Self::Round { half, .. } => Vec3::ith(1, half.copysign(direction.y)),
            Self::Lathed { half, radii } => {
                let outward = outward(direction);
                let rise = (radii[1] - radii[0]) * outward.dot(&direction) + 2.0 * half * direction.y;
                let (radius, y) = if rise > 0.0 { (radii[1], half) } else { (radii[0], -half) };
                Vec3::new(radius * outward.x, y, radius * outward.z)
            }
            Self::Polytope(ref polytope) => polytope.support(direction),
            Self::Ellipsoid(radii) => ellipsoid::support(radii, direction),
            Self::Triangle(ref triangle) => triangle.support(direction),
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
            Self::Lathed { half, radii: [radius, top] } if radius == top => {
                let (outward, cap) = (outward(point), Vec3::ith(1, if point.y > 0.0 { 1.0 } else { -1.0 }));
                match (outward.dot(&point) - radius, point.y.abs() - half) {
                    (beside, above) if beside.min(above) > 0.0 => {
                        let offset = beside * outward + above * cap;
                        (offset.norm(), offset.normalize())
                    }
                    (beside, above) if beside > above => (beside, outward),
                    (_, above) => (above, cap),
                }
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
            Self::Ellipsoid(radii) => ellipsoid::distance(radii, point),
            Self::Triangle(ref triangle) => triangle.distance(point),
            Self::Ground => (point.y, Vec3::y()),
        }
    }

    fn facet(&self, direction: Vec3) -> Facet {
        /// The cosines of eight points around a rim.
        const RIM: [f64; 8] =
            [1.0, FRAC_1_SQRT_2, 0.0, -FRAC_1_SQRT_2, -1.0, -FRAC_1_SQRT_2, 0.0, FRAC_1_SQRT_2];
        let (corners, normal) = match *self {
            Self::Round { half: 0.0, .. } => (smallvec![Vec3::zeros()], None),
            Self::Round { half, .. } => (smallvec![Vec3::ith(1, -half), Vec3::ith(1, half)], None),
            Self::Lathed { half, radii } => {
                let first = outward(direction);
                let (side, side_normal) = side_line(half, radii, first);
                let (cap, radius) =
                    (Vec3::ith(1, direction.y.signum()), radii[usize::from(direction.y > 0.0)]);
                let corner = |index: usize| {
                    let (sin, cos) = (RIM[(index + 6) % 8], RIM[index]);
                    half * cap + radius * (cos * first + sin * cap.cross(&first))
                };
                match radius > 0.0 && cap.dot(&direction) > side_normal.dot(&direction) {
                    true => ((0..RIM.len()).map(corner).collect(), Some(cap)),
                    false => (smallvec![side.0, side.1], None),
                }
            }
            Self::Polytope(ref polytope) => {
                let face = polytope.facing(direction);
                (face.corners.iter().map(|&corner| polytope.vertices[corner]).collect(), Some(face.normal))
            }
            Self::Ellipsoid(radii) => (smallvec![ellipsoid::support(radii, direction)], None),
            Self::Triangle(ref triangle) => {
                let ([a, b, c], normal) = (triangle.corners, triangle.facing(direction));
                (
                    if normal == triangle.normal { smallvec![a, b, c] } else { smallvec![a, c, b] },
                    Some(normal),
                )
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

    /// The point that lies furthest along the unit `direction`.
    pub fn support(&self, direction: Vec3) -> Vec3 {
        self.core_support(direction) + self.convex.rounding() * direction
    }

    /// The least box that holds it, but for rounding. Not for the ground.
    pub fn bounds(&self) -> Bounds {
        let (Pose { pos, rot }, axis) = (&self.pose, self.pose.rot.column(1).abs());
        let around = |half: Vec3| Bounds { low: pos - half, high: pos + half };
        let end = |sign: f64| Vec3::from_fn(|axis, _| self.support(Vec3::ith(axis, sign))[axis]);
        let bounds = match *self.convex {
            Convex::Round { half, radius } => around((half * axis).add_scalar(radius)),
            Convex::Lathed { half, radii: [radius, top] } if radius == top => {
                let rim = rot.column(0).zip_map(&rot.column(2), |x, z| (x * x + z * z).sqrt());
                around(half * axis + radius * rim)
            }
            Convex::Polytope(ref polytope) if let Some(half) = polytope.half => around(rot.abs() * half),
            _ => Bounds { low: end(-1.0), high: end(1.0) },
        };
        bounds.widened(1e-14 * bounds.low.amax().max(bounds.high.amax()))
    }

    /// The outward normal of a triangle that has material behind it.
    pub fn front(&self) -> Option<Vec3> {
        match self.convex {
            Convex::Triangle(triangle) if triangle.is_solid => Some(self.pose.rot * triangle.normal),
            _ => None,
        }
    }

    /// The outward normals of the flat faces whose planes pass within `distance` of a point.
    pub fn normals_near(&self, point: Vec3, distance: f64) -> SmallVec<[Vec3; 4]> {
        let (point, mut normals) = (self.pose.local(point), SmallVec::new());
        let mut add = |normal: Vec3, offset: f64| {
            normals.extend(((normal.dot(&point) - offset).abs() <= distance).then(|| self.pose.rot * normal))
        };
        match self.convex {
            Convex::Polytope(polytope) => {
                polytope.faces.iter().for_each(|face| add(face.normal, face.offset))
            }
            Convex::Triangle(triangle) => {
                add(triangle.normal, 0.0);
                if !triangle.is_solid {
                    add(-triangle.normal, 0.0);
                }
            }
            Convex::Lathed { half, radii } => {
                add(-Vec3::y(), *half);
                if radii[1] > 0.0 {
                    add(Vec3::y(), *half);
                }
            }
            Convex::Ground => add(Vec3::y(), 0.0),
            Convex::Round { .. } | Convex::Ellipsoid(_) => {}
        }
        normals
    }

    pub fn facet(&self, direction: Vec3) -> Facet {
        let mut facet = self.convex.facet(self.pose.rot.tr_mul(&direction));
        facet.corners.iter_mut().for_each(|corner| *corner = self.pose.point(*corner));
        Facet { normal: facet.normal.map(|normal| self.pose.rot * normal), ..facet }
    }
}
