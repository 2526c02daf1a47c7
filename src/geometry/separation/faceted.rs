//! The distance of any piece from a polyhedron or a triangle, by trying its faces, edges and vertices in turn.

use smallvec::SmallVec;

use super::best::Best;
use super::sweep::{Sweep, Turn};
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
    if let Some(found) = best.offer(of_face, is_over) {
        return Some(found);
    }
    // Those at the highest faces are the likeliest.
    let mut overhung: SmallVec<[&Edge; 8]> =
        edges.iter().filter(|edge| overhangs(edge, 0) && overhangs(edge, 1)).collect();
    let height = |edge: &Edge| faces[edge.faces[0]].height.max(faces[edge.faces[1]].height);
    while !overhung.is_empty() {
        let edge = overhung.swap_remove(greatest(0..overhung.len(), |&at| height(overhung[at])));
        let (ends, sides) = (edge.ends.map(|end| vertices[end]), edge.faces.map(|at| &faces[at]));
        let (tried, is_attained) = across_edge(other, ends, sides, best.rounding);
        if let Some(found) = best.offer(tried, is_attained) {
            return Some(found);
        }
    }
    // The first to try is the one that leads along the best normal so far.
    let leading = greatest(vertices, |vertex| vertex.dot(&best.found.normal));
    let at_vertex = |vertex: &Vec3| {
        let (distance, away) = other.distance(*vertex);
        let lead = vertices.iter().map(|it| away.dot(&(vertex - it))).fold(0.0, f64::max);
        best.offer(Separation { gap: distance - lead, normal: -away }, lead <= best.rounding)
    };
    [leading].into_iter().chain(vertices).find_map(at_vertex).or_else(|| best.answer())
}

/// The greatest clearance along the normals between those of an edge's faces, and whether it is attained.
fn across_edge(
    other: &Placed,
    [from, to]: [Vec3; 2],
    faces: [&Face; 2],
    rounding: f64,
) -> (Separation, bool) {
    let (rate, length) = (faces[1].normal - faces[0].normal, (to - from).norm());
    let along = (to - from) / length;
    // Along the straight line from one normal to the other, n·w is concave.
    let turn = |at: f64| {
        let normal = faces[0].normal + at * rate;
        Turn { normal, rate, heading: along.cross(&normal) }
    };
    let sweep = Sweep { piece: other, origin: from, turn, rounding };
    let end = |side: usize| sweep.sample(side as f64, &turn(side as f64), faces[side].deepest);
    let (found, limit) = sweep.greatest([end(0), end(1)]);
    (found, limit.is_some_and(|limit| (-rounding..=length + rounding).contains(&along.dot(&limit))))
}
