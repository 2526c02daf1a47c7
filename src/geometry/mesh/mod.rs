//! Surfaces of triangles as files hold them, and the solid that they enclose.

mod box_tree;
mod cracks;
mod cuts;
mod nesting;
mod overlap;
mod shells;
#[cfg(test)]
mod tests;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Vec3;
use super::mass::Moments;
use super::polytope::sides;
use crate::error::{Error, Result};
use crate::numerics::DisjointSets;
use crate::platform::budget;
use crate::text;

/// As it was read: it may have cracks, repeats and faces wound either way.
#[derive(Clone, Debug)]
pub(crate) struct Mesh {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

/// Triangles. Those of closed shells run anticlockwise, seen from outside the material.
pub(super) struct Surface(pub Vec<[Vec3; 3]>);

impl Mesh {
    /// Corners at one place become one vertex.
    pub fn of_corners(corners: &[[f64; 3]]) -> Self {
        let (mut vertices, mut known) = (Vec::new(), FxHashMap::default());
        let mut index = |corner: [f64; 3]| {
            *known.entry(corner.map(|x| (x + 0.0).to_bits())).or_insert_with(|| {
                vertices.push(corner);
                vertices.len() as u32 - 1
            })
        };
        let triangles =
            corners.as_chunks().0.iter().map(|triangle: &[_; 3]| triangle.map(&mut index)).collect();
        Self { vertices, triangles }
    }

    /// Mends a checked surface, and finds the solid within. An error says where it is not closed.
    pub(super) fn solid(&self) -> Result<(Moments, Surface)> {
        /// Of the volume, what closing cracks may sweep at most.
        const MAX_SWEPT: f64 = 0.02;
        let vertices: Vec<Vec3> = self.vertices.iter().map(|&vertex| vertex.into()).collect();
        let mut triangles = self.triangles.clone();
        let cracks = cracks::close(&vertices, &mut triangles)?;
        let (shells, walls) = shells::find(&vertices, &triangles)?;
        let (moments, surface) = nesting::solid(&vertices, &shells)?;
        let volume = moments.map_or(0.0, |moments| moments.volume);
        if cracks.swept > MAX_SWEPT * volume {
            return Err(not_closed(&vertices, cracks.widest));
        }
        for wall in walls {
            budget::spend(surface.0.len())?;
            wall.check(&vertices, &surface)?;
        }
        let flat = || {
            Error::invalid("the mesh is degenerate: it encloses no volume")
                .with_help("give its walls a thickness")
        };
        Ok((moments.ok_or_else(flat)?, surface))
    }

    /// Those of each triangle.
    pub(super) fn corners(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.triangles.iter().map(|triangle| triangle.map(|at| self.vertices[at as usize].into()))
    }

    /// Each triangle once, wound as most of those that it hangs together with.
    pub(super) fn sheet(&self) -> Result<Surface> {
        let mut seen = FxHashSet::default();
        let is_new = |&(mut triangle): &[u32; 3]| {
            triangle.sort_unstable();
            seen.insert(triangle)
        };
        let triangles: Vec<[u32; 3]> = self.triangles.iter().copied().filter(is_new).collect();
        let mut sets = DisjointSets::new(triangles.len());
        for uses in half_edges(&triangles)?.chunk_by(|a, b| a.edge == b.edge) {
            if let [a, b] = uses {
                sets.join_wound(a.triangle as usize, b.triangle as usize, a.is_forward == b.is_forward);
            }
        }
        let mut votes = vec![0i64; triangles.len()];
        let places: Vec<(usize, bool)> = (0..triangles.len()).map(|at| sets.find(at)).collect();
        places.iter().for_each(|&(root, is_flipped)| votes[root] += if is_flipped { -1 } else { 1 });
        let wound = |(triangle, (root, is_flipped)): ([u32; 3], (usize, bool))| {
            reversed_if(is_flipped ^ (votes[root] < 0), triangle).map(|at| self.vertices[at as usize].into())
        };
        Ok(Surface(triangles.into_iter().zip(places).map(wound).collect()))
    }

    pub fn check(&self) -> Result<()> {
        const BYTES_PER_TRIANGLE: usize = 1500;
        if self.triangles.is_empty() {
            return Err(Error::invalid("the mesh has no triangles"));
        }
        super::shape::check_points("vertices", &self.vertices)?;
        if self.triangles.as_flattened().iter().any(|&corner| corner as usize >= self.vertices.len()) {
            return Err(Error::invalid("a triangle of the mesh has a vertex that does not exist"));
        }
        budget::reserve(self.triangles.len(), BYTES_PER_TRIANGLE)
    }
}

impl Surface {
    /// By the solid angle that it covers from there (Van Oosterom and Strackee).
    fn contains(&self, point: Vec3) -> bool {
        let half_angle = |corners: &[Vec3; 3]| {
            let [a, b, c] = corners.map(|corner| (corner - point).try_normalize(0.0).unwrap_or_default());
            a.dot(&b.cross(&c)).atan2(1.0 + a.dot(&b) + b.dot(&c) + c.dot(&a))
        };
        self.0.iter().map(half_angle).sum::<f64>() > 2.0
    }
}

fn corners_of(vertices: &[Vec3], triangle: [u32; 3]) -> [Vec3; 3] {
    triangle.map(|corner| vertices[corner as usize])
}

/// Its length is twice the area.
fn normal_of([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(&(c - a))
}

/// The signed volume of the cone from the origin to the triangle.
fn volume_under(corners: [Vec3; 3]) -> f64 {
    corners[0].dot(&normal_of(corners)) / 6.0
}

fn reversed_if<T>(is_reversed: bool, [a, b, c]: [T; 3]) -> [T; 3] {
    if is_reversed { [a, c, b] } else { [a, b, c] }
}

/// Its vertices, the lower first.
type Edge = [u32; 2];

fn edge_of(from: u32, to: u32) -> Edge {
    [from.min(to), from.max(to)]
}

/// A triangle's use of an edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct HalfEdge {
    edge: Edge,
    opposite: u32,
    triangle: u32,
    is_forward: bool,
}

/// In order, so that those of one edge are together.
fn half_edges(triangles: &[[u32; 3]]) -> Result<Vec<HalfEdge>> {
    budget::spend(4 * triangles.len())?;
    let mut all = Vec::with_capacity(3 * triangles.len());
    for (triangle, corners) in (0..).zip(triangles) {
        for (side, (from, to)) in sides(corners).enumerate() {
            let (edge, opposite) = (edge_of(from, to), corners[(side + 2) % 3]);
            all.push(HalfEdge { edge, opposite, triangle, is_forward: from < to });
        }
    }
    all.sort_unstable();
    Ok(all)
}

fn at_edge(what: &str, vertices: &[Vec3], edge: Edge) -> Error {
    let [from, to] = edge.map(|end| <[f64; 3]>::from(vertices[end as usize]).map(text::exact).join(", "));
    Error::invalid(format!("{what}, at the edge from [{from}] to [{to}]"))
}

fn not_closed(vertices: &[Vec3], edge: Edge) -> Error {
    at_edge("the mesh is not closed", vertices, edge)
        .with_help("fill its holes and delete loose faces, so that it has a volume; or use `convex(points)`")
}
