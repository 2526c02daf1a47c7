//! The distance of any piece from a polyhedron or a triangle, by trying its faces, edges and vertices in turn.

use smallvec::SmallVec;

use super::best::Best;
use super::bracket::{Sample, narrow};
use super::{Separation, reach, seen_from};
use crate::geometry::polytope::{Edge, greatest};
use crate::geometry::{Convex, Placed, Vec3};

/// `None` for a piece that has no list of edges.
pub(super) fn count_edges(convex: &Convex) -> Option<usize> {
    match convex {
        Convex::Polytope(polytope) if !polytope.edges.is_empty() => Some(polytope.edges.len()),
        Convex::Triangle(_) => Some(3),
        _ => None,
    }
}

/// A triangle is a prism without height, whose faces 2 to 4 have no area.
const TRIANGLE_EDGES: [Edge; 6] = {
    const fn edge(ends: [usize; 2], faces: [usize; 2]) -> Edge {
        Edge { ends, faces }
    }
    [
        edge([0, 1], [0, 2]),
        edge([1, 2], [0, 3]),
        edge([2, 0], [0, 4]),
        edge([1, 0], [1, 2]),
        edge([2, 1], [1, 3]),
        edge([0, 2], [1, 4]),
    ]
};

/// `b` has a list of edges. `None` if no feature is seen to be the closest.
pub(super) fn separation(a: &Placed, b: &Placed) -> Option<Separation> {
    let (other, best) = (&seen_from(b, a), Best::new([reach(a), reach(b)]));
    let found = match b.convex {
        Convex::Polytope(polytope) => {
            let planes = polytope.faces.iter().map(|face| (face.normal, face.offset));
            walk(other, &polytope.vertices, &polytope.edges, planes, usize::MAX, best)
        }
        Convex::Triangle(triangle) => {
            let (normal, directions) = (triangle.normal, triangle.directions());
            let walls = [0, 1, 2].map(|side| directions[side].cross(&normal));
            let walls = [0, 1, 2].map(|side| (walls[side], walls[side].dot(&triangle.corners[side])));
            let planes = [(normal, 0.0), (-normal, 0.0)].into_iter().chain(walls);
            walk(other, &triangle.corners, &TRIANGLE_EDGES, planes, 2, best)
        }
        _ => None,
    };
    found.map(|found| found.turned(&b.pose))
}

/// A face, with the point of the other's core that is deepest under its plane.
#[derive(Clone, Copy)]
struct Face {
    normal: Vec3,
    deepest: Vec3,
    height: f64,
}

/// Only the first `with_area` of the planes have an area.
fn walk(
    other: &Placed,
    vertices: &[Vec3],
    edges: &[Edge],
    planes: impl Iterator<Item = (Vec3, f64)>,
    with_area: usize,
    mut best: Best,
) -> Option<Separation> {
    let face = |(normal, offset): (Vec3, f64)| {
        let deepest = other.core_support(-normal);
        Face { normal, deepest, height: normal.dot(&deepest) - offset }
    };
    let (faces, radius): (SmallVec<[Face; 8]>, _) = (planes.map(face).collect(), other.convex.rounding());
    // Whether the point that is deepest under one face of an edge lies beyond that edge.
    let overhangs = |edge: &Edge, side: usize| {
        let ([from, to], face) = (edge.ends.map(|end| vertices[end]), &faces[edge.faces[side]]);
        let outward = (to - from).cross(&face.normal).dot(&(face.deepest - from));
        if side == 0 { outward >= 0.0 } else { outward <= 0.0 }
    };
    let highest = greatest(0..faces.len(), |&at| faces[at].height);
    let is_over = highest < with_area
        && !edges.iter().any(|edge| (0..2).any(|side| edge.faces[side] == highest && overhangs(edge, side)));
    let of_face = Separation { gap: faces[highest].height - radius, normal: faces[highest].normal };
    let of_edges = edges.iter().filter(|edge| overhangs(edge, 0) && overhangs(edge, 1));
    let rounding = best.rounding;
    let across = |edge: &Edge| {
        across_edge(other, edge.ends.map(|end| vertices[end]), edge.faces.map(|at| &faces[at]), rounding)
    };
    let at_vertex = |&vertex: &Vec3| {
        let (distance, away) = other.distance(vertex);
        let lead = vertices.iter().map(|it| away.dot(&(vertex - it))).fold(0.0, f64::max);
        (Separation { gap: distance - lead, normal: -away }, lead <= rounding)
    };
    let mut tries =
        [(of_face, is_over)].into_iter().chain(of_edges.map(across)).chain(vertices.iter().map(at_vertex));
    tries.find_map(|(tried, is_attained)| best.offer(tried, is_attained)).or_else(|| best.answer())
}

/// The greatest clearance along the normals between those of an edge's faces, and whether it is attained.
///
/// With w from the edge to the other's deepest point, n·w is concave along the line from one normal to the
/// other. The clearance is greatest where w has no part across both n and the edge.
fn across_edge(
    other: &Placed,
    [from, to]: [Vec3; 2],
    faces: [&Face; 2],
    rounding: f64,
) -> (Separation, bool) {
    let (start, change, length) = (faces[0].normal, faces[1].normal - faces[0].normal, (to - from).norm());
    let along = (to - from) / length;
    let lean = |normal: Vec3, offset: Vec3| along.cross(&normal).dot(&offset);
    let sample = |at: f64, normal: Vec3, offset: Vec3| Sample {
        at,
        value: normal.dot(&offset),
        slope: change.dot(&offset),
        lean: lean(normal, offset),
        found: offset,
    };
    let probe = |at: f64| {
        let normal = start + at * change;
        sample(at, normal, other.core_support(-normal) - from)
    };
    // The point that limits the clearance: the deepest, or one between two that are as deep.
    let limit = |last: &Sample<Vec3>, ends: &[Sample<Vec3>; 2]| {
        if last.lean.abs() <= 10.0 * rounding {
            return Some(last.found);
        }
        let (normal, far) = (start + last.at * change, ends[usize::from(last.lean > 0.0)].found);
        let share = last.lean / (last.lean - lean(normal, far));
        let is_level = normal.dot(&far) <= last.value + 0.02 * rounding;
        (is_level && (0.0..=1.0).contains(&share)).then(|| last.found.lerp(&far, share))
    };
    let ends = [0, 1].map(|side| sample(side as f64, faces[side].normal, faces[side].deepest - from));
    let (last, ends) = narrow(ends, probe, |last, ends| limit(last, ends).is_some());
    let normal = start + last.at * change;
    let found =
        Separation { gap: last.value / normal.norm() - other.convex.rounding(), normal: normal.normalize() };
    (
        found,
        limit(&last, &ends).is_some_and(|limit| (-rounding..=length + rounding).contains(&along.dot(&limit))),
    )
}
