//! The points at which two convex pieces touch, or soon may.

use smallvec::SmallVec;

use super::convex::{Facet, nearest_between, nearest_on_segment};
use super::polytope::sides;
use super::separation::{reach, witness};
use super::{Convex, Placed, Separation, Vec3};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ManifoldPoint {
    pub point: Vec3,
    /// From the second piece to the first.
    pub normal: Vec3,
    pub gap: f64,
}

pub(crate) type ManifoldPoints = SmallVec<[ManifoldPoint; 8]>;

/// Two edges lie side by side if the sine between them is below this; for a look ahead, below that.
const MAX_TILT: f64 = 0.05;
const MAX_TILT_AHEAD: f64 = 0.3;

/// The points with a gap below `margin`. Lengths within `tolerance` are alike.
pub(crate) fn manifold(
    a: &Placed,
    b: &Placed,
    apart: Separation,
    margin: f64,
    tolerance: f64,
) -> ManifoldPoints {
    let Separation { gap, normal } = apart;
    let spot = |point: Vec3| ManifoldPoint { point, normal, gap };
    let mut spots: ManifoldPoints = match (a.convex, b.convex) {
        _ if gap > margin => return ManifoldPoints::new(),
        _ if a.convex.is_ball() => return [spot(a.pose.pos - a.convex.rounding() * normal)][..].into(),
        _ if b.convex.is_ball() => return [spot(b.pose.pos + b.convex.rounding() * normal)][..].into(),
        (Convex::Polytope(polytope), Convex::Ground) => {
            above(polytope.vertices.iter().map(|&vertex| a.pose.point(vertex)), 0.0, b.pose.pos, normal)
        }
        (_, Convex::Ground) => above(a.facet(-normal).corners, a.convex.rounding(), b.pose.pos, normal),
        _ => {
            let looks_ahead = margin > 1e-2 * reach(a).min(reach(b));
            let mut spots = points_along([a, b], normal, tolerance, looks_ahead);
            let is_closest = |it: &ManifoldPoint| {
                let is_along =
                    it.normal.dot(&normal) > 1.0 - 1e-7 || a.clearance(b, it.normal) >= gap - tolerance;
                it.gap <= gap + tolerance && is_along
            };
            if !spots.iter().any(is_closest) {
                // Two normals at one point would be a wedge.
                let closest = spot(closest_point(a, b, apart, tolerance));
                let size = (a.pose.pos - b.pose.pos).norm().min(2.0 * reach(a).min(reach(b)));
                let is_elsewhere =
                    |it: &ManifoldPoint| (it.point - closest.point).cross(&normal).norm() > 0.01 * size;
                spots.retain(|it| it.gap >= gap - tolerance && is_elsewhere(it));
                spots.push(closest);
            }
            spots
        }
    };
    spots.retain(|spot| spot.gap <= margin);
    spots
}

/// On the surface of the second. As a rule it is the leading point of one piece, or where two edges cross.
fn closest_point(a: &Placed, b: &Placed, Separation { gap, normal }: Separation, tolerance: f64) -> Vec3 {
    let is_on = |piece: &Placed, point: Vec3| piece.distance(point).0.abs() <= tolerance;
    let is_on_both = |&point: &Vec3| is_on(b, point) && is_on(a, point + gap * normal);
    let crossing = || {
        let (top, base) = (
            leading_edge(&a.facet(-normal), -normal, MAX_TILT)?,
            leading_edge(&b.facet(normal), normal, MAX_TILT)?,
        );
        Some(nearest_between(base, top) + b.convex.rounding() * normal).filter(is_on_both)
    };
    let leading = [b.support(normal), a.support(-normal) - gap * normal].into_iter().find(is_on_both);
    leading.or_else(crossing).unwrap_or_else(|| witness(a, b, normal))
}

/// Of a facet's edges that lie across a direction, the one that is furthest along it.
fn leading_edge(facet: &Facet, direction: Vec3, max_tilt: f64) -> Option<(Vec3, Vec3)> {
    let is_level = |&(from, to): &(Vec3, Vec3)| {
        (to - from).dot(&direction).powi(2) < max_tilt * max_tilt * (to - from).norm_squared()
    };
    let lead = |(from, to): &(Vec3, Vec3)| direction.dot(&(from + to));
    sides(&facet.corners).filter(is_level).max_by(|a, b| lead(a).total_cmp(&lead(b)))
}

/// The points of a core's corners over a plane.
fn above(
    corners: impl IntoIterator<Item = Vec3>,
    rounding: f64,
    origin: Vec3,
    normal: Vec3,
) -> ManifoldPoints {
    let spot = |corner: Vec3| ManifoldPoint {
        point: corner - rounding * normal,
        normal,
        gap: normal.dot(&(corner - origin)) - rounding,
    };
    corners.into_iter().map(spot).collect()
}

/// The points of the facets that face each other along `normal`: one is cut to the outline of the other, which is the flatter.
pub(crate) fn manifold_along(a: &Placed, b: &Placed, normal: Vec3, tolerance: f64) -> ManifoldPoints {
    points_along([a, b], normal, tolerance, false)
}

fn points_along([a, b]: [&Placed; 2], normal: Vec3, tolerance: f64, looks_ahead: bool) -> ManifoldPoints {
    const NEARLY_FLAT: f64 = 0.95;
    let (first, second) = (a.facet(-normal), b.facet(normal));
    let flatness = |facet: &Facet, sign: f64| facet.normal.map_or(0.0, |own| sign * own.dot(&normal));
    let (first_flatness, second_flatness) = (flatness(&first, -1.0), flatness(&second, 1.0));
    if first_flatness.max(second_flatness) < NEARLY_FLAT {
        return between_lines([(a, &first), (b, &second)], normal, tolerance, looks_ahead);
    }
    let (base, top, rounding, sign) = match first_flatness > second_flatness {
        true => (first, second, b.convex.rounding(), -1.0),
        false => (second, first, a.convex.rounding(), 1.0),
    };
    let up = base.normal.unwrap_or(normal);
    let walls = sides(&base.corners).map(|(from, to)| (from, (to - from).cross(&up).normalize()));
    let mut spots = above(clip(top.corners, walls, tolerance), rounding, base.corners[0], up);
    spots.iter_mut().for_each(|spot| spot.normal *= sign);
    spots
}

/// The ends of the stretch that two edges share, where they lie side by side. One point alone would let a piece tilt into the other.
fn between_lines(
    [(a, first), (b, second)]: [(&Placed, &Facet); 2],
    normal: Vec3,
    tolerance: f64,
    looks_ahead: bool,
) -> ManifoldPoints {
    let (max_tilt, roundings) =
        (if looks_ahead { MAX_TILT_AHEAD } else { MAX_TILT }, [a.convex.rounding(), b.convex.rounding()]);
    let (Some(top), Some(base)) =
        (leading_edge(first, -normal, max_tilt), leading_edge(second, normal, max_tilt))
    else {
        return ManifoldPoints::new();
    };
    let along = (base.1 - base.0).normalize();
    if along.cross(&(top.1 - top.0).normalize()).norm() > max_tilt {
        return ManifoldPoints::new();
    }
    let radius = |piece: &Placed, point: Vec3| match piece.convex {
        Convex::Lathed { .. } if looks_ahead => piece.pose.local(point).xz().norm(),
        _ => 0.0,
    };
    let spot = |end: Vec3| {
        let foot = nearest_on_segment(base, end);
        let (offset, bend) = (end - foot, radius(a, end) + radius(b, foot));
        let own = offset
            .try_normalize(0.0)
            .filter(|own| roundings != [0.0; 2] && bend == 0.0 && own.dot(&normal) > 0.9);
        // Sides with these radii part with the square of the distance across.
        let (across, radii) =
            (offset.cross(&normal).norm(), if bend > 0.0 { bend + roundings[0] + roundings[1] } else { 0.0 });
        let gap =
            own.map_or(normal.dot(&offset) + across.min(across * across / (2.0 * radii)), |_| offset.norm());
        let normal = own.unwrap_or(normal);
        ManifoldPoint { point: end - roundings[0] * normal, normal, gap: gap - roundings[0] - roundings[1] }
    };
    let ends = clip([top.0, top.1][..].into(), [(base.0, -along), (base.1, along)].into_iter(), tolerance);
    ends.into_iter().map(spot).collect()
}

/// Cuts a polygon or a segment by walls, each a point and an outward normal (Sutherland and Hodgman).
fn clip(
    mut corners: SmallVec<[Vec3; 8]>,
    walls: impl Iterator<Item = (Vec3, Vec3)>,
    tolerance: f64,
) -> SmallVec<[Vec3; 8]> {
    for (origin, outward) in walls {
        if corners.iter().all(|corner| outward.dot(&(corner - origin)) <= tolerance) {
            continue;
        }
        let mut kept = SmallVec::new();
        for (index, (from, to)) in sides(&corners).enumerate() {
            let [start, end] = [from, to].map(|corner| outward.dot(&(corner - origin)));
            kept.extend((start <= tolerance).then_some(from));
            let is_way_back = corners.len() == 2 && index == 1;
            if start.min(end) < -tolerance && start.max(end) > tolerance && !is_way_back {
                kept.push(from + start / (start - end) * (to - from));
            }
        }
        corners = kept;
    }
    corners
}
