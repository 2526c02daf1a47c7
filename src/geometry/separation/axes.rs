//! Separating axes: two polyhedra are parted by a face of one, or else across an edge of each.

use smallvec::SmallVec;

use super::Separation;
use crate::geometry::{Convex, Placed, Pose, Vec3};

/// Whether its edges have so few directions that all axes can be tried.
pub(super) fn is_simple(convex: &Convex) -> bool {
    match convex {
        Convex::Polytope(polytope) => !polytope.directions.is_empty(),
        other => matches!(other, Convex::Triangle(_)),
    }
}

/// Edges whose sine is below this give no axis.
const PARALLEL: f64 = 1e-9;

/// Of simple pieces, in the axes of `b`. A face wins a tie, and one of `b` before one of `a`.
pub(super) fn separation(a: &Placed, b: &Convex) -> Separation {
    if let (Convex::Polytope(p), Convex::Polytope(q)) = (a.convex, b)
        && let Some(halves) = p.half.zip(q.half)
    {
        return of_boxes(&a.pose, halves);
    }
    let mut best = Separation { gap: f64::NEG_INFINITY, normal: Vec3::y() };
    // Both ways along an axis of any length.
    let mut offer = |axis: Vec3, length: f64, lead: f64| {
        let (first, second, offset) =
            (span(a.convex, a.pose.rot.tr_mul(&axis)), span(b, axis), axis.dot(&a.pose.pos));
        for (clearance, sign) in [(offset + first[0] - second[1], 1.0), (second[0] - first[1] - offset, -1.0)]
        {
            if clearance > (best.gap + lead) * length {
                best = Separation { gap: clearance / length, normal: sign / length * axis };
            }
        }
    };
    for_each_normal(b, |normal| offer(normal, 1.0, 0.0));
    for_each_normal(a.convex, |normal| offer(-(a.pose.rot * normal), 1.0, 0.0));
    let (rounding, mut seconds) = (1e-13 * a.pose.pos.norm(), directions(b));
    let mut firsts: SmallVec<[Vec3; 12]> = directions(a.convex).iter().map(|it| a.pose.rot * it).collect();
    // Two triangles in one plane are parted across an edge and their normal.
    if let (Convex::Triangle(p), Convex::Triangle(q)) = (a.convex, b) {
        firsts.push(a.pose.rot * p.normal);
        seconds.push(q.normal);
    }
    for first in &firsts {
        for axis in seconds.iter().map(|second| first.cross(second)).filter(|axis| axis.norm() > PARALLEL) {
            offer(axis, axis.norm(), rounding);
        }
    }
    best
}

/// The least and the most of `axis`·x within it.
fn span(convex: &Convex, axis: Vec3) -> [f64; 2] {
    let vertices = match convex {
        Convex::Polytope(polytope) if let Some(half) = polytope.half => {
            return [-half.dot(&axis.abs()), half.dot(&axis.abs())];
        }
        Convex::Polytope(polytope) => &polytope.vertices[..],
        Convex::Triangle(triangle) => &triangle.corners,
        _ => &[],
    };
    let heights = vertices.iter().map(|vertex| vertex.dot(&axis));
    heights.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], it| [low.min(it), high.max(it)])
}

/// Of two that are opposite, one may be left out.
fn for_each_normal(convex: &Convex, mut visit: impl FnMut(Vec3)) {
    match convex {
        Convex::Polytope(polytope) => {
            let stride = if polytope.half.is_some() { 2 } else { 1 };
            polytope.faces.iter().step_by(stride).for_each(|face| visit(face.normal))
        }
        Convex::Triangle(triangle) => visit(triangle.normal),
        _ => {}
    }
}

fn directions(convex: &Convex) -> SmallVec<[Vec3; 12]> {
    match convex {
        Convex::Polytope(polytope) => SmallVec::from_slice(&polytope.directions),
        Convex::Triangle(triangle) => SmallVec::from_slice(&triangle.directions()),
        _ => SmallVec::new(),
    }
}

/// Along n, the gap is |n·d| − Σ hᵢ |n·uᵢ|, over the axes u and half sizes h of both.
fn of_boxes(&Pose { pos, rot }: &Pose, (first, second): (Vec3, Vec3)) -> Separation {
    let (shares, within) = (rot.abs(), rot.tr_mul(&pos));
    let of_second = (pos.abs() - second - shares * first).argmax();
    let of_first = (within.abs() - first - shares.tr_mul(&second)).argmax();
    let (mut axis, mut gap) = match of_first.1 > of_second.1 {
        true => (Vec3::from(rot.column(of_first.0)), of_first.1),
        false => (Vec3::ith(of_second.0, 1.0), of_second.1),
    };
    let rounding = 1e-13 * pos.norm();
    for edge in [0, 1, 2].map(|column| Vec3::from(rot.column(column))) {
        let crossings = [[0.0, -edge.z, edge.y], [edge.z, 0.0, -edge.x], [-edge.y, edge.x, 0.0]];
        for across in crossings.map(Vec3::from) {
            let reach = across.abs().dot(&second) + rot.tr_mul(&across).abs().dot(&first);
            let (clearance, sine) = (across.dot(&pos).abs() - reach, across.norm());
            if sine > PARALLEL && clearance > (gap + rounding) * sine {
                (axis, gap) = (across / sine, clearance / sine);
            }
        }
    }
    Separation { gap, normal: if axis.dot(&pos) > 0.0 { axis } else { -axis } }
}
