//! A lasting contact as a pair of features, whose gap is a smooth function of the two poses.

use smallvec::SmallVec;

use super::convex::{outward, side_line};
use super::polytope::greatest;
use super::{Convex, Frame, ManifoldPoint, Moving, Placed, Pose, Vec3};

/// A part of a surface, continued without end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Feature {
    /// A vertex has no radius.
    Ball {
        center: Vec3,
        radius: f64,
    },
    /// Nor has an edge.
    Line {
        point: Vec3,
        along: Vec3,
        radius: f64,
    },
    Flat {
        point: Vec3,
        normal: Vec3,
    },
    /// A circle, of which the side towards `arm` is meant.
    Rim {
        center: Vec3,
        axis: Vec3,
        arm: Vec3,
    },
    /// An ellipsoid, by the ends of its three axes.
    Oval {
        center: Vec3,
        arms: [Vec3; 3],
    },
}

use Feature::*;

impl Feature {
    /// The feature of a piece at a point of its surface. `None` on the side of a cone, and in doubt.
    fn at(convex: &Convex, point: Vec3, normal: Vec3, tolerance: f64) -> Option<Self> {
        let on_axis = |y: f64| Vec3::ith(1, y);
        Some(match *convex {
            Convex::Round { half, radius } => match point.y - radius * normal.y {
                y if y.abs() < half - tolerance => Line { point: on_axis(y), along: Vec3::y(), radius },
                y => Ball { center: on_axis(half.copysign(y)), radius },
            },
            Convex::Lathed { half, radii } => {
                let ((low, _), side_normal) = side_line(half, radii, outward(point));
                let (center, radius) = (on_axis(half.copysign(point.y)), radii[usize::from(point.y > 0.0)]);
                match (point.y.abs() >= half - tolerance, side_normal.dot(&(point - low)) >= -tolerance) {
                    (true, true) if radius == 0.0 => Ball { center, radius },
                    (true, true) => Rim { center, axis: Vec3::y(), arm: radius * outward(point) },
                    (true, false) => Flat { point, normal: center.normalize() },
                    _ if radii[0] == radii[1] => Line { point: on_axis(point.y), along: Vec3::y(), radius },
                    _ => return None,
                }
            }
            Convex::Polytope(ref polytope) => {
                let faces = polytope.faces.iter().filter(|face| face.height(point) >= -tolerance);
                let faces: SmallVec<[_; 4]> = faces.collect();
                let point = faces.iter().fold(point, |point, face| point - face.height(point) * face.normal);
                match faces[..] {
                    [] => return None,
                    [face] => Flat { point, normal: face.normal },
                    [p, q] => {
                        Line { point, along: p.normal.cross(&q.normal).try_normalize(1e-9)?, radius: 0.0 }
                    }
                    _ => Ball { center: point, radius: 0.0 },
                }
            }
            Convex::Ellipsoid(radii) => {
                Oval { center: Vec3::zeros(), arms: [0, 1, 2].map(|axis| Vec3::ith(axis, radii[axis])) }
            }
            Convex::Triangle(ref triangle) => {
                let (corners, directions) = (triangle.corners, triangle.directions());
                let inset =
                    |side: usize| directions[side].cross(&(point - corners[side])).dot(&triangle.normal);
                match (0..3).filter(|&side| inset(side) <= tolerance).collect::<SmallVec<[_; 3]>>()[..] {
                    [] => {
                        let point = point - triangle.normal.dot(&point) * triangle.normal;
                        Flat { point, normal: triangle.facing(normal) }
                    }
                    [side] => {
                        let (from, along) = (corners[side], directions[side]);
                        Line { point: from + along.dot(&(point - from)) * along, along, radius: 0.0 }
                    }
                    _ => Ball { center: greatest(corners, |it| -(it - point).norm_squared()), radius: 0.0 },
                }
            }
            Convex::Ground => Flat { point: Vec3::zeros(), normal: Vec3::y() },
        })
    }

    fn moved(self, pose: &Pose) -> Self {
        match self {
            Ball { center, radius } => Ball { center: pose.point(center), radius },
            Line { point, along, radius } => {
                Line { point: pose.point(point), along: pose.rot * along, radius }
            }
            Flat { point, normal } => Flat { point: pose.point(point), normal: pose.rot * normal },
            Rim { center, axis, arm } => {
                Rim { center: pose.point(center), axis: pose.rot * axis, arm: pose.rot * arm }
            }
            Oval { center, arms } => {
                Oval { center: pose.point(center), arms: arms.map(|arm| pose.rot * arm) }
            }
        }
    }

    pub fn radius(self) -> f64 {
        if let Ball { radius, .. } | Line { radius, .. } = self { radius } else { 0.0 }
    }

    /// What of it rests on something that it lies along, with this normal.
    fn foot(self, normal: Vec3) -> Self {
        match self {
            Line { point, radius, .. } => Ball { center: point, radius },
            Flat { point, .. } => Ball { center: point, radius: 0.0 },
            Rim { center, axis, arm } if axis.cross(&normal).norm() < PARALLEL => {
                Ball { center: center + arm, radius: 0.0 }
            }
            Ball { .. } | Rim { .. } | Oval { .. } => self,
        }
    }

    /// The point of its core that is lowest along `normal`.
    fn lowest(self, frame: &Frame, normal: Moving) -> Moving {
        match self {
            Rim { center, axis, arm } => {
                let axis = frame.direction(axis);
                let down = (axis.times(axis.dot(normal)) - normal).unit().0;
                // A rim that falls flat keeps to its side, so that the other is seen to strike.
                let is_flipped =
                    axis.at.cross(&normal.at).norm() < 0.5 && down.at.dot(&(frame.pose.rot * arm)) < 0.0;
                frame.point(center) + down * if is_flipped { -arm.norm() } else { arm.norm() }
            }
            // x = c − Σ aᵢ uᵢ, where u is the unit vector along the aᵢ·n.
            Oval { center, arms } => {
                let arms = arms.map(|arm| frame.direction(arm));
                let parts = arms.map(|arm| arm.dot(normal));
                let [at, rate] = [0, 1].map(|order| Vec3::from(parts.map(|part| part[order])));
                let shares = Moving { at, rate }.unit().0;
                let along = |axis: usize| arms[axis].times([shares.at[axis], shares.rate[axis]]);
                frame.point(center) - along(0) - along(1) - along(2)
            }
            Ball { center: point, .. } | Line { point, .. } | Flat { point, .. } => frame.point(point),
        }
    }

    /// The point of a ball's or a line's core that is nearest to `to`.
    fn nearest(self, frame: &Frame, to: Moving) -> Moving {
        let Line { point, along, .. } = self else { return self.lowest(frame, to) };
        let (start, along) = (frame.point(point), frame.direction(along));
        start + along.times(along.dot(to - start))
    }
}

/// Below this sine, where two lines cross is ill defined.
const PARALLEL: f64 = 1e-3;

/// Each feature is in the axes of its body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FeaturePair {
    pub top: Feature,
    pub base: Feature,
    /// The top is of the second body.
    pub is_swapped: bool,
}

/// A contact as it moves on.
pub(crate) struct Touch {
    pub point: Moving,
    /// From the second body to the first.
    pub normal: Moving,
    pub gap: f64,
}

impl From<ManifoldPoint> for Touch {
    fn from(spot: ManifoldPoint) -> Self {
        Self { point: Moving::still(spot.point), normal: Moving::still(spot.normal), gap: spot.gap }
    }
}

impl FeaturePair {
    /// For a contact point of two pieces, whose bodies have these poses. `None` where no formula fits.
    pub fn new(
        pieces: [&Placed; 2],
        bodies: [&Pose; 2],
        spot: ManifoldPoint,
        tolerance: f64,
    ) -> Option<Self> {
        let normals = [-spot.normal, spot.normal];
        let feature = |side: usize| {
            let Placed { convex, pose } = pieces[side];
            let found =
                Feature::at(convex, pose.local(spot.point), pose.rot.tr_mul(&normals[side]), tolerance);
            found.map(|feature| feature.moved(pose))
        };
        let features = [feature(0)?, feature(1)?];
        let is_flat = |side: usize| {
            pieces[side].facet(normals[side]).normal.is_some_and(|own| (own - normals[side]).norm() < 1e-7)
        };
        let is_round = features[0].radius() + features[1].radius() > 0.0;
        let (side, top, base) = match features {
            [Line { along: first, .. }, Line { point, along, radius }]
                if first.cross(&along).norm() > PARALLEL =>
            {
                let along = along * first.cross(&along).dot(&spot.normal).signum();
                (0, features[0], Line { point, along, radius })
            }
            [top, base @ Flat { .. }] => (0, top.foot(spot.normal), base),
            [base @ Flat { .. }, top] => (1, top.foot(spot.normal), base),
            [base @ Line { .. }, top @ Ball { .. }] if is_round && !is_flat(0) => (1, top, base),
            [top @ (Ball { .. } | Line { .. }), base @ (Ball { .. } | Line { .. })]
                if is_round && !is_flat(0) && !is_flat(1) =>
            {
                (0, top.foot(spot.normal), base)
            }
            _ => {
                let is_curved = features.iter().any(|feature| matches!(feature, Rim { .. } | Oval { .. }));
                let side = [0, 1].into_iter().find(|side| is_flat(1 - side)).or((!is_curved).then_some(0))?;
                let (distance, away) = pieces[1 - side].distance(spot.point);
                let point = spot.point - distance * away;
                (side, features[side].foot(spot.normal), Flat { point, normal: normals[1 - side] })
            }
        };
        let within = |feature: Feature, body: &Pose| feature.moved(&body.relative(&Pose::at(Vec3::zeros())));
        let (top, base) = (within(top, bodies[side]), within(base, bodies[1 - side]));
        let pair = Self { top, base, is_swapped: side == 1 };
        let touch = pair.touch(bodies.map(|pose| Frame::still(*pose)).each_ref());
        (touch.normal.at.dot(&spot.normal) > 1.0 - 1e-5 && (touch.gap - spot.gap).abs() <= tolerance)
            .then_some(pair)
    }

    pub fn touch(&self, frames: [&Frame; 2]) -> Touch {
        let (upper, lower) = if self.is_swapped { (frames[1], frames[0]) } else { (frames[0], frames[1]) };
        let (center, normal, distance) = match (self.top, self.base) {
            (top, Flat { point, normal }) => {
                let normal = lower.direction(normal);
                let center = top.lowest(upper, normal);
                (center, normal, normal.at.dot(&(center.at - lower.pose.point(point))))
            }
            (Line { point, along, .. }, Line { point: other, along: other_along, .. }) => {
                let (start, along, other_along) =
                    (upper.point(point), upper.direction(along), lower.direction(other_along));
                let (normal, offset) = (along.cross(other_along).unit().0, start - lower.point(other));
                let sideways = other_along.cross(normal);
                let ([p, dp], [q, dq]) = (offset.dot(sideways), along.dot(sideways));
                (start - along.times([p / q, (dp - p / q * dq) / q]), normal, normal.at.dot(&offset.at))
            }
            (top, base) => {
                let center = top.lowest(upper, Moving::still(Vec3::y()));
                let (normal, distance) = (center - base.nearest(lower, center)).unit();
                (center, normal, distance)
            }
        };
        Touch {
            point: center - normal * self.top.radius(),
            normal: if self.is_swapped { -normal } else { normal },
            gap: distance - self.top.radius() - self.base.radius(),
        }
    }
}
