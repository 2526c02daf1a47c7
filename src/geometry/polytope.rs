//! Convex polyhedra: boxes and hulls.

use rustc_hash::FxHashMap;

use super::convex::nearest_on_segment;
use super::{Mat3, Vec3, across, hull};
use crate::error::Result;
use crate::platform::budget;

pub(crate) struct Polytope {
    pub vertices: Vec<Vec3>,
    pub faces: Vec<Face>,
    /// Of the edges, each once. Empty where they are many.
    pub directions: Vec<Vec3>,
    /// Empty where the faces are many.
    pub edges: Vec<Edge>,
    /// A box's half sizes.
    pub half: Option<Vec3>,
}

/// The plane normal·x = offset, with its corners anticlockwise from outside.
pub(crate) struct Face {
    pub normal: Vec3,
    pub offset: f64,
    pub corners: Vec<usize>,
}

/// By the places of its two vertices and its two faces. It runs anticlockwise about the first face.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub ends: [usize; 2],
    pub faces: [usize; 2],
}

/// Up to so many faces, a walk over all features is faster than a search.
const MAX_FACES_WITH_EDGES: usize = 64;

/// Empty if the faces are many, or if a side of one has no partner.
fn edges_of(faces: &[Face]) -> Vec<Edge> {
    if faces.len() > MAX_FACES_WITH_EDGES {
        return Vec::new();
    }
    let all = || (0..faces.len()).flat_map(|at| sides(&faces[at].corners).map(move |side| (side, at)));
    let owners: FxHashMap<(usize, usize), usize> = all().collect();
    let edge = |((from, to), at)| Some(Edge { ends: [from, to], faces: [at, *owners.get(&(to, from))?] });
    let mut edges: Vec<Edge> = all().map(edge).collect::<Option<_>>().unwrap_or_default();
    edges.retain(|edge| edge.ends[0] < edge.ends[1]);
    edges
}

impl Face {
    pub fn height(&self, point: Vec3) -> f64 {
        self.normal.dot(&point) - self.offset
    }
}

/// The outward normal and the offset of each triangle of the hull, for points that fill a space of about size 1.
pub(crate) fn hull_planes(points: &[Vec3]) -> Option<Vec<(Vec3, f64)>> {
    let triangles = hull::triangles(points).ok()??;
    let plane = |corners: &[usize; 3]| {
        let [a, b, c] = corners.map(|at| points[at]);
        let normal = (b - a).cross(&(c - a)).try_normalize(1e-6 * (b - a).norm() * (c - a).norm())?;
        Some((normal, normal.dot(&a)))
    };
    Some(triangles.iter().filter_map(plane).collect())
}

/// Each corner of a polygon with the next.
pub(crate) fn sides<T: Copy>(corners: &[T]) -> impl Iterator<Item = (T, T)> + Clone {
    (0..corners.len()).map(|index| (corners[index], *corners.get(index + 1).unwrap_or(&corners[0])))
}

impl Polytope {
    fn new(vertices: Vec<Vec3>, faces: Vec<Face>, half: Option<Vec3>) -> Self {
        const MAX_DIRECTIONS: usize = 12;
        let mut directions: Vec<Vec3> = Vec::new();
        for (from, to) in faces.iter().flat_map(|face| sides(&face.corners)) {
            let direction = (vertices[to] - vertices[from]).normalize();
            if directions.iter().all(|known| known.cross(&direction).norm() > 1e-12) {
                directions.push(direction);
            }
            if directions.len() > MAX_DIRECTIONS {
                directions.clear();
                break;
            }
        }
        Self { edges: edges_of(&faces), vertices, faces, directions, half }
    }

    pub fn cuboid(half: Vec3) -> Self {
        let sign = |corner: usize, axis: usize| if corner >> axis & 1 == 1 { 1.0 } else { -1.0 };
        let vertices = (0..8).map(|corner| Vec3::from_fn(|axis, _| sign(corner, axis) * half[axis]));
        let face = |index: usize| {
            let (axis, side) = (index / 2, index % 2);
            let [u, v] = [1 + side, 2 - side].map(|ahead| 1 << ((axis + ahead) % 3));
            let corners = [0, v, u + v, u].map(|corner| corner + (side << axis)).into();
            Face { normal: Vec3::ith(axis, sign(side, 0)), offset: half[axis], corners }
        };
        Self::new(vertices.collect(), (0..6).map(face).collect(), Some(half))
    }

    /// The convex hull of points around the origin. `None` if they lie in one plane.
    pub fn hull(points: &[Vec3]) -> Result<Option<Self>> {
        const BYTES_PER_TRIANGLE: usize = 400;
        let size = points.iter().map(Vec3::norm).fold(0.0, f64::max);
        let mean = points.iter().sum::<Vec3>() / points.len() as f64;
        let spread: Mat3 = points.iter().map(|p| (p - mean) / size).map(|p| p * p.transpose()).sum();
        if !size.is_normal() || spread.symmetric_eigenvalues().min() < 1e-13 * spread.trace() {
            return Ok(None);
        }
        let Some(triangles) = hull::triangles(points)? else { return Ok(None) };
        budget::reserve(triangles.len(), BYTES_PER_TRIANGLE)?;
        budget::spend(8 * triangles.len())?;
        let mut faces = merge_flat(points, &triangles, 1e-11 * size);
        let mut used: Vec<usize> = faces.iter().flat_map(|face| &face.corners).copied().collect();
        used.sort_unstable();
        used.dedup();
        for corner in faces.iter_mut().flat_map(|face| &mut face.corners) {
            *corner = used.partition_point(|at| at < corner);
        }
        Ok((faces.len() >= 4).then(|| Self::new(used.iter().map(|&at| points[at]).collect(), faces, None)))
    }

    /// Moves it so that this point is the origin.
    pub fn center_on(&mut self, point: Vec3) {
        self.vertices.iter_mut().for_each(|vertex| *vertex -= point);
        self.faces.iter_mut().for_each(|face| face.offset -= face.normal.dot(&point));
    }

    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        let fan = |face: &Face, at: usize| [0, at, at + 1].map(|at| self.vertices[face.corners[at]]);
        self.faces.iter().flat_map(move |face| (1..face.corners.len() - 1).map(move |at| fan(face, at)))
    }

    pub fn support(&self, direction: Vec3) -> Vec3 {
        match self.half {
            Some(half) => half.zip_map(&direction, f64::copysign),
            None => greatest(self.vertices.iter().copied(), |vertex| vertex.dot(&direction)),
        }
    }

    /// Of the faces at the vertex that lies furthest along `direction`, the one that looks that way most.
    pub fn facing(&self, direction: Vec3) -> &Face {
        if self.half.is_some() {
            let axis = direction.iamax();
            return &self.faces[2 * axis + usize::from(direction[axis] > 0.0)];
        }
        let vertex = self.support(direction);
        let has_vertex = |face: &Face| face.height(vertex) >= -1e-10 * vertex.norm();
        greatest(&self.faces, |face| face.normal.dot(&direction) + if has_vertex(face) { 2.0 } else { 0.0 })
    }

    /// The signed distance of a point, and the direction in which that grows.
    pub fn distance(&self, point: Vec3) -> (f64, Vec3) {
        if let Some(half) = self.half {
            let heights = point.abs() - half;
            let (offset, axis) = (heights.zip_map(&point, |it, x| it.max(0.0).copysign(x)), heights.imax());
            return match heights.iter().filter(|&&height| height > 0.0).count() {
                0 | 1 => (heights[axis], Vec3::ith(axis, if point[axis] > 0.0 { 1.0 } else { -1.0 })),
                _ => (offset.norm(), offset.normalize()),
            };
        }
        let highest = greatest(&self.faces, |face| face.height(point));
        let edges = |face| self.sides_of(face);
        let is_over =
            |(from, to): (Vec3, Vec3)| (to - from).cross(&(point - from)).dot(&highest.normal) >= 0.0;
        if highest.height(point) <= 0.0 || highest.height(point).is_nan() || edges(highest).all(is_over) {
            return (highest.height(point), highest.normal);
        }
        let visible = self.faces.iter().filter(|face| face.height(point) > 0.0).flat_map(edges);
        let offset =
            greatest(visible.map(|edge| point - nearest_on_segment(edge, point)), |to| -to.norm_squared());
        (offset.norm(), offset.try_normalize(0.0).unwrap_or(highest.normal))
    }

    fn sides_of<'a>(&'a self, face: &'a Face) -> impl Iterator<Item = (Vec3, Vec3)> + 'a {
        sides(&face.corners).map(|(from, to)| (self.vertices[from], self.vertices[to]))
    }
}

/// The first item with the highest score. There must be one.
pub(super) fn greatest<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> f64) -> T {
    let scored = items.into_iter().map(|item| (score(&item), item));
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).expect("a shape has parts").1
}

/// The lowest first, and stable. A sort is much code, so callers share this one.
pub(super) fn sort_by_score(indices: &mut [usize], score: &dyn Fn(&usize) -> f64) {
    indices.sort_by(|a, b| score(a).total_cmp(&score(b)));
}

fn face_of(vertices: &[Vec3], corners: [usize; 3]) -> Face {
    let [a, b, c] = corners.map(|corner| vertices[corner]);
    let normal = (b - a).cross(&(c - a)).normalize();
    Face { normal, offset: normal.dot(&a), corners: corners.into() }
}

/// Joins neighbouring triangles that lie in one plane. The largest set the planes.
fn merge_flat(vertices: &[Vec3], triangles: &[[usize; 3]], tolerance: f64) -> Vec<Face> {
    let owners: FxHashMap<(usize, usize), usize> = (0..triangles.len())
        .flat_map(|index| sides(&triangles[index]).map(move |side| (side, index)))
        .collect();
    let area = |&index: &usize| {
        let [a, b, c] = triangles[index].map(|corner| vertices[corner]);
        (b - a).cross(&(c - a)).norm()
    };
    let mut order: Vec<usize> = (0..triangles.len()).filter(|index| area(index) > 0.0).collect();
    sort_by_score(&mut order, &|index| -area(index));
    let (mut is_taken, mut faces) = (vec![false; triangles.len()], Vec::new());
    for first in order {
        let (mut face, mut open, mut corners) =
            (face_of(vertices, triangles[first]), vec![first], Vec::new());
        while let Some(index) = open.pop() {
            let is_flat = triangles[index].iter().all(|&at| face.height(vertices[at]).abs() <= tolerance);
            if is_flat && !std::mem::replace(&mut is_taken[index], true) {
                corners.extend(triangles[index]);
                open.extend(sides(&triangles[index]).filter_map(|(from, to)| owners.get(&(to, from))));
            }
        }
        face.corners = outline(vertices, corners, face.normal, tolerance);
        faces.extend((face.corners.len() >= 3).then_some(face));
    }
    faces
}

/// The corners of the hull of points in a plane, by wrapping.
fn outline(vertices: &[Vec3], mut all: Vec<usize>, normal: Vec3, tolerance: f64) -> Vec<usize> {
    all.sort_unstable();
    all.dedup();
    let Some(&any) = all.first() else { return all };
    let start = greatest(all.iter().copied(), |&at| (vertices[at] - vertices[any]).norm_squared());
    let middle = all.iter().map(|&at| vertices[at]).sum::<Vec3>() / all.len() as f64;
    let ahead = (vertices[start] - middle).try_normalize(0.0).unwrap_or(across(normal)[0]);
    let angle = |&at: &usize| {
        let arm = vertices[at] - middle;
        let angle = ahead.cross(&arm).dot(&normal).atan2(ahead.dot(&arm));
        if at == start { -1.0 } else { angle.rem_euclid(std::f64::consts::TAU) }
    };
    sort_by_score(&mut all, &angle);
    let mut corners: Vec<usize> = Vec::new();
    for next in all.into_iter().chain([start]) {
        while let [.., before, last] = corners[..] {
            let (chord, arm) = (vertices[next] - vertices[before], vertices[last] - vertices[before]);
            if arm.cross(&chord).dot(&normal) > tolerance * chord.norm() {
                break;
            }
            corners.pop();
        }
        corners.push(next);
    }
    corners.pop();
    corners
}
