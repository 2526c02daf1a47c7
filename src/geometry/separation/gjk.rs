//! The distance between any two convex pieces, by parry's GJK.

use parry3d_f64::math::{Pose as ParryPose, Vector};
use parry3d_f64::query::gjk::{self, CsoPoint, GJKResult, VoronoiSimplex};
use parry3d_f64::shape::SupportMap;

use super::{Separation, reach};
use crate::geometry::polytope::{greatest, sides};
use crate::geometry::{Convex, Placed, Pose, Vec3, from_parry, to_parry};

/// A core, scaled about its origin and then moved.
struct Probe<'a>(&'a Placed<'a>, f64, Vec3);

impl SupportMap for Probe<'_> {
    fn local_support_point(&self, direction: Vector) -> Vector {
        let Self(piece, scale, shift) = *self;
        let centered = Placed { pose: Pose { pos: Vec3::zeros(), ..piece.pose }, ..*piece };
        to_parry(scale * centered.core_support(from_parry(direction)) + shift)
    }
}

struct Closest {
    distance: f64,
    normal: Vec3,
    on_second: Vec3,
}

/// Of the cores, with both scaled and the first moved. `None` if they meet.
fn closest(a: &Placed, b: &Placed, scale: f64, shift: Vec3) -> Option<Closest> {
    // GJK's tolerances are absolute, so it gets a problem of size 1.
    let (offset, size) = (a.pose.pos + shift - b.pose.pos, reach(a).max(reach(b)));
    let (first, second) = (Probe(a, scale / size, offset / size), Probe(b, scale / size, Vec3::zeros()));
    let (mut simplex, start) = (VoronoiSimplex::new(), (-offset).try_normalize(0.0)?);
    simplex.reset(CsoPoint::from_shapes(&ParryPose::IDENTITY, &first, &second, to_parry(start)));
    let found = gjk::closest_points(&ParryPose::IDENTITY, &first, &second, f64::MAX, true, &mut simplex);
    let GJKResult::ClosestPoints(p, q, normal) = found else { return None };
    let (distance, on_second) = (size * (p - q).length(), b.pose.pos + size * from_parry(q));
    (distance > 1e-9 * size).then(|| Closest { distance, normal: -from_parry(normal), on_second })
}

/// The distance at which GJK's normal is well defined.
fn margin(a: &Placed, b: &Placed) -> f64 {
    1e-3 * reach(a).min(reach(b))
}

/// Moves the first core along `normal` until they are just apart, and looks from there.
fn closest_along(a: &Placed, b: &Placed, normal: Vec3) -> Option<Closest> {
    let apart = a.clearance(b, normal) + a.convex.rounding() + b.convex.rounding();
    let shift = (margin(a, b) - apart).max(0.0) * normal;
    let found = closest(a, b, 1.0, shift)?;
    Some(Closest { distance: found.distance - shift.dot(&found.normal), ..found })
}

pub(super) fn separation(a: &Placed, b: &Placed) -> Separation {
    let rounding = a.convex.rounding() + b.convex.rounding();
    let separation = |found: Closest| Separation { gap: found.distance - rounding, normal: found.normal };
    if let Some(apart) = closest(a, b, 1.0, Vec3::zeros()).filter(|it| it.distance > margin(a, b)) {
        return sharpened(a, b, separation(apart));
    }
    let shrunk = [0.99, 0.9, 0.5, 0.1].into_iter().find_map(|scale| closest(a, b, scale, Vec3::zeros()));
    let any = || (a.pose.pos - b.pose.pos).try_normalize(0.0).unwrap_or(Vec3::y());
    let mut best = Separation::along(a, b, shrunk.map_or_else(any, |it| it.normal));
    for _ in 0..8 {
        let Some(better) = closest_along(a, b, best.normal).map(separation) else { break };
        if (std::mem::replace(&mut best, better).normal - better.normal).norm() < 1e-4 {
            break;
        }
    }
    // Where two corners meet, as at the seam of a floor, the search may miss the face that parts them.
    let flats = flat_normals(b).chain(flat_normals(a).map(|normal| -normal));
    let flats = flats.filter(|it| it.dot(&best.normal) > 0.0).map(|normal| Separation::along(a, b, normal));
    greatest([sharpened(a, b, best)].into_iter().chain(flats), |it| it.gap)
}

/// Those of its flat faces, unless they are many.
fn flat_normals<'a>(piece: &'a Placed) -> impl Iterator<Item = Vec3> + 'a {
    const FEW_FACES: usize = 32;
    let faces = match piece.convex {
        Convex::Polytope(polytope) if polytope.faces.len() <= FEW_FACES => &polytope.faces[..],
        _ => &[],
    };
    let caps = [Vec3::y(), -Vec3::y()].into_iter().filter(|_| matches!(piece.convex, Convex::Lathed { .. }));
    faces.iter().map(|face| face.normal).chain(caps).map(|normal| piece.pose.rot * normal)
}

/// GJK's normal has four digits on a curved piece. Where a face or two straight lines give it, it has all.
fn sharpened(a: &Placed, b: &Placed, rough: Separation) -> Separation {
    let (first, second) = (a.facet(-rough.normal), b.facet(rough.normal));
    let crossings = sides(&first.corners).flat_map(|(p, q)| {
        sides(&second.corners).filter_map(move |(r, s)| (q - p).cross(&(s - r)).try_normalize(0.0))
    });
    let candidates = first.normal.into_iter().chain(second.normal).chain(crossings);
    let mut near = candidates.filter(|normal| normal.dot(&rough.normal).abs() > 1.0 - 1e-6);
    let least = rough.gap - 1e-6 * (margin(a, b) + rough.gap.abs() / 10.0);
    let try_normal = |normal: Vec3| Separation::along(a, b, normal * normal.dot(&rough.normal).signum());
    near.find_map(|normal| Some(try_normal(normal)).filter(|exact| exact.gap >= least)).unwrap_or(rough)
}

/// Where the pieces are closest, on the surface of the second.
pub(crate) fn witness(a: &Placed, b: &Placed, normal: Vec3) -> Vec3 {
    let on_core = closest_along(a, b, normal).map_or_else(|| b.core_support(normal), |it| it.on_second);
    on_core + b.convex.rounding() * normal
}
