//! The distance between capsules, cylinders, cones and ellipsoids.

use super::best::Best;
use super::bracket::{Sample, around_circle, narrow};
use super::sweep::{Sweep, Turn};
use super::{Separation, reach, seen_from};
use crate::geometry::convex::nearest_between;
use crate::geometry::{Convex, Mat3, Placed, Vec3, across};

/// `None` if no pair of features is seen to be the closest.
pub(super) fn separation(a: &Placed, b: &Placed) -> Option<Separation> {
    match (a.convex, b.convex) {
        (&Convex::Round { half, radius }, _) => of_capsule(a, half, radius, b).map(|it| it.0),
        (_, &Convex::Round { half, radius }) => of_capsule(b, half, radius, a).map(|it| it.0.reversed()),
        (&Convex::Ellipsoid(first), &Convex::Ellipsoid(second)) => of_ellipsoids([a, b], [first, second]),
        _ => {
            let mut best = Best::new([reach(a), reach(b)]);
            for feature in [over_cap, beside_cylinder, beside_cone, at_tip, rim_on_ellipsoid] {
                let reversed = || feature(b, a).map(|(tried, is_attained)| (tried.reversed(), is_attained));
                let mut tries = feature(a, b).into_iter().chain(std::iter::once_with(reversed).flatten());
                if let Some(found) = tries.find_map(|(tried, is_attained)| best.offer(tried, is_attained)) {
                    return Some(found);
                }
            }
            let (tried, is_attained) = between_rims(a, b, &best).unwrap_or((best.found, false));
            best.offer(tried, is_attained);
            best.answer()
        }
    }
}

/// A clearance, and whether it is attained.
type Tried = Option<(Separation, bool)>;

fn axis_of(piece: &Placed) -> Vec3 {
    piece.pose.rot.column(1).into()
}

/// Of a capsule about the axis of `piece`, and whether its side is closest. `None` where that axis is
/// within the other's core.
fn of_capsule(piece: &Placed, half: f64, radius: f64, other: &Placed) -> Tried {
    let axis = axis_of(piece);
    // The distance from a convex piece is convex along the axis.
    let probe = |at: f64| {
        let (value, normal) = other.distance(piece.pose.pos + at * half * axis);
        Sample { at, value, slope: half * normal.dot(&axis), lean: -normal.dot(&axis), found: normal }
    };
    let is_level = |sample: &Sample<Vec3>| sample.lean.abs() <= 1e-12;
    let least = if let Convex::Round { half: other_half, .. } = *other.convex {
        let (offset, arm) = (other.pose.pos - piece.pose.pos, other_half * axis_of(other));
        probe(nearest_between((-half * axis, half * axis), (offset - arm, offset + arm)).dot(&axis) / half)
    } else {
        match [probe(-1.0), probe(1.0)] {
            [low, _] if low.lean <= 1e-12 => low,
            [_, high] if high.lean >= -1e-12 => high,
            ends => narrow(ends, probe, |last, _| is_level(last) || last.value < 0.0).0,
        }
    };
    let is_outside = least.value + other.convex.rounding() > 1e-3 * radius;
    is_outside
        .then(|| (Separation { gap: least.value - radius, normal: least.found }, least.lean.abs() < 1e-9))
}

/// The side of a cylinder is that of a capsule.
fn beside_cylinder(a: &Placed, b: &Placed) -> Tried {
    let &Convex::Lathed { half, radii: [radius, top] } = b.convex else { return None };
    let (found, is_side) = (radius == top).then(|| of_capsule(b, half, radius, a))??;
    Some((Separation::along(a, b, -found.normal), is_side))
}

/// The planes that touch a cone's side all pass through its tip.
fn beside_cone(a: &Placed, b: &Placed) -> Tried {
    let &Convex::Lathed { half, radii: [radius, 0.0] } = b.convex else { return None };
    let (piece, slant) = (&seen_from(b, a), radius.hypot(2.0 * half));
    let (rise, run, rounding) = (radius / slant, 2.0 * half / slant, 1e-13 * (slant + reach(a)));
    let turn = |angle: f64| {
        let (sin, cos) = angle.sin_cos();
        let heading = Vec3::new(-sin, 0.0, cos);
        Turn { normal: Vec3::new(run * cos, rise, run * sin), rate: run * heading, heading }
    };
    let sweep = Sweep { piece, origin: Vec3::ith(1, half), turn, rounding };
    let start = piece.pose.pos.z.atan2(piece.pose.pos.x);
    let (found, limit) = sweep.greatest(around_circle(start, |angle| sweep.probe(angle))?);
    let is_on_side = |limit: Vec3| (0.0..=2.0 * half).contains(&(found.gap * rise - limit.y));
    Some((found.turned(&b.pose), limit.is_some_and(is_on_side)))
}

fn rim_on_ellipsoid(a: &Placed, b: &Placed) -> Tried {
    matches!(a.convex, Convex::Ellipsoid(_)).then_some(())?;
    let on_rim = |rim: Rim| {
        let first = rim.nearest(a.pose.pos) - rim.center;
        let second = rim.axis.cross(&first);
        let probe = |at: f64| {
            let (sin, cos) = at.sin_cos();
            let (value, away) = a.distance(rim.center + cos * first + sin * second);
            let slope = away.dot(&(cos * second - sin * first));
            Sample { at, value, slope, lean: -slope / rim.radius, found: away }
        };
        let least = narrow(around_circle(0.0, probe)?, probe, |last, _| last.lean.abs() <= 1e-12).0;
        let found = Separation::along(a, b, -least.found);
        Some((found, found.gap >= least.value - 1e-11 * rim.radius))
    };
    let rims = [1.0, -1.0].map(|sign| Rim::of(b, sign * (a.pose.pos - b.pose.pos)));
    rims.into_iter().flatten().filter_map(on_rim).find(|tried| tried.1)
}

/// Newton's method on the sphere, for the greatest n·d − Σ √(nᵀ S n), where S has the squares of the radii.
fn of_ellipsoids([a, b]: [&Placed; 2], radii: [Vec3; 2]) -> Option<Separation> {
    const MAX_STEPS: usize = 30;
    let spread =
        |rot: Mat3, radii: Vec3| rot * Mat3::from_diagonal(&radii.component_mul(&radii)) * rot.transpose();
    let (spreads, offset) =
        ([spread(a.pose.rot, radii[0]), spread(b.pose.rot, radii[1])], a.pose.pos - b.pose.pos);
    let size = radii[0].max() + radii[1].max() + offset.norm();
    let along = |normal: Vec3| {
        let reaches = spreads.iter().map(|spread| normal.dot(&(spread * normal)).sqrt());
        Separation { gap: normal.dot(&offset) - reaches.sum::<f64>(), normal }
    };
    let mut best = along(((spreads[0] + spreads[1]).try_inverse()? * offset).try_normalize(0.0)?);
    for _ in 0..MAX_STEPS {
        let Separation { gap, normal } = best;
        let mut gradient = offset - gap * normal;
        // The second term only keeps the matrix regular along the normal.
        let mut curvature = Mat3::identity() * gap.max(0.0) + size * normal * normal.transpose();
        for spread in &spreads {
            let reach = normal.dot(&(spread * normal)).sqrt();
            let point = spread * normal / reach;
            (gradient, curvature) =
                (gradient - point, curvature + (spread - point * point.transpose()) / reach);
        }
        if gradient.norm() <= 1e-11 * size {
            return Some(best);
        }
        let step = curvature.try_inverse()? * gradient;
        let mut tries = (0..20).map(|halvings| along((normal + step / f64::from(1 << halvings)).normalize()));
        best = tries.find(|tried| tried.gap >= gap - 1e-15 * size)?;
    }
    None
}

fn at_tip(a: &Placed, b: &Placed) -> Tried {
    let &Convex::Lathed { half, radii: [_, 0.0] } = b.convex else { return None };
    let (distance, away) = a.distance(b.pose.pos + half * axis_of(b));
    let found = Separation::along(a, b, -away);
    Some((found, found.gap >= distance - 1e-12 * half))
}

#[derive(Clone, Copy)]
struct Rim {
    center: Vec3,
    /// Out of the cap.
    axis: Vec3,
    radius: f64,
}

impl Rim {
    /// That of the cap which looks along `direction`, or of a cone's base.
    fn of(piece: &Placed, direction: Vec3) -> Option<Self> {
        let &Convex::Lathed { half, radii } = piece.convex else { return None };
        let axis = if radii[1] > 0.0 && axis_of(piece).dot(&direction) > 0.0 {
            axis_of(piece)
        } else {
            -axis_of(piece)
        };
        Some(Self { center: piece.pose.pos + half * axis, axis, radius: radii[0] })
    }

    /// The part of a point's offset that lies in its plane.
    fn level(&self, point: Vec3) -> Vec3 {
        point - self.center - self.axis.dot(&(point - self.center)) * self.axis
    }

    fn nearest(&self, point: Vec3) -> Vec3 {
        self.center
            + self.radius * self.level(point).try_normalize(0.0).unwrap_or_else(|| across(self.axis)[0])
    }

    fn tangent(&self, point: Vec3) -> Vec3 {
        self.axis.cross(&(point - self.center)) / self.radius
    }
}

fn over_cap(a: &Placed, b: &Placed) -> Tried {
    let caps = [1.0, -1.0].map(|sign| {
        let cap = Rim::of(b, sign * axis_of(b))?;
        let deepest = a.core_support(-cap.axis);
        Some((cap, deepest, cap.axis.dot(&(deepest - cap.center))))
    });
    let (cap, deepest, gap) = caps.into_iter().flatten().max_by(|p, q| p.2.total_cmp(&q.2))?;
    let overhang = cap.level(deepest).norm() - cap.radius;
    // A cap that lies flat on it is as deep all over.
    let lies_flat = |own: Rim| {
        own.axis.dot(&cap.axis) < 0.0
            && cap.level(own.center).norm() < own.radius + cap.radius
            && own.axis.cross(&cap.axis).norm() * overhang < 1e-9 * own.radius.min(cap.radius)
    };
    Some((
        Separation { gap, normal: cap.axis },
        overhang <= 0.0 || Rim::of(a, -cap.axis).is_some_and(lies_flat),
    ))
}

/// Newton's method finds where two rims are nearest, from the best direction so far.
fn between_rims(a: &Placed, b: &Placed, best: &Best) -> Tried {
    const MAX_STEPS: usize = 12;
    let deepest = a.core_support(-best.found.normal);
    let (first, second) =
        (Rim::of(a, deepest - a.pose.pos)?, Rim::of(b, b.core_support(best.found.normal) - b.pose.pos)?);
    let mut x = first.nearest(crossing(&first, &second, deepest).unwrap_or(second.nearest(deepest)));
    let mut y = second.nearest(x);
    for _ in 0..MAX_STEPS {
        let (offset, [s, t]) = (x - y, [first.tangent(x), second.tangent(y)]);
        // The gradient and the Hessian of |x − y|² / 2, by the two arc lengths.
        let (g, h, mixed) = (offset.dot(&s), -offset.dot(&t), -s.dot(&t));
        let p = 1.0 - offset.dot(&(x - first.center)) / first.radius.powi(2);
        let q = 1.0 + offset.dot(&(y - second.center)) / second.radius.powi(2);
        if g.abs() + h.abs() <= best.rounding {
            let normal = s.cross(&t).try_normalize(1e-5).or(offset.try_normalize(0.0))?;
            let found = Separation::along(a, b, normal * normal.dot(&(y - b.pose.pos)).signum());
            return Some((found, found.gap >= found.normal.dot(&offset) - 1e3 * best.rounding));
        }
        let determinant = p * q - mixed * mixed;
        let steps = match determinant > 0.0 && p > 0.0 {
            true => [(mixed * h - q * g) / determinant, (mixed * g - p * h) / determinant],
            false => [-g, -h],
        };
        (x, y) = (first.nearest(x + steps[0] * s), second.nearest(y + steps[1] * t));
    }
    None
}

/// Of the two points where rims that are nearly parallel cross, seen along the second's axis, the one nearer to `near`.
fn crossing(first: &Rim, second: &Rim, near: Vec3) -> Option<Vec3> {
    let offset = second.level(first.center);
    let (distance, toward) = (offset.norm(), offset.try_normalize(0.0)?);
    let ahead = (distance.powi(2) + second.radius.powi(2) - first.radius.powi(2)) / (2.0 * distance);
    let aside = (second.radius.powi(2) - ahead.powi(2)).sqrt() * second.axis.cross(&toward);
    (first.axis.dot(&second.axis).abs() > 0.9 && ahead.abs() < second.radius)
        .then(|| second.center + ahead * toward + aside * aside.dot(&(near - second.center)).signum())
}
