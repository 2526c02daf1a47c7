//! Closes the cracks that rounding and T-junctions leave in a surface.
//! Only open edges are touched, and the narrowest cracks first, so fine detail stays as it is.

use rustc_hash::FxHashMap;

use super::{Edge, HalfEdge, corners_of, edge_of, half_edges, normal_of};
use crate::error::Result;
use crate::geometry::polytope::sides;
use crate::geometry::{Bounds, Tree, Vec3};
use crate::platform::budget;

/// The widest crack, as a share of the mesh's size; and of its distance from the origin, where six digits are written.
const MAX_OF_SIZE: f64 = 5e-4;
const MAX_OF_DISTANCE: f64 = 1e-5;
/// What is wider than this share of the triangles beside it is a hole.
const MAX_OF_TRIANGLE: f64 = 0.05;

/// What closing them has changed.
#[derive(Default)]
pub(super) struct Cracks {
    /// About the volume that the surface has swept.
    pub swept: f64,
    pub widest: Edge,
    width: f64,
}

struct Repair<'a> {
    vertices: &'a [Vec3],
    triangles: &'a mut Vec<[u32; 3]>,
    size: f64,
    open: Vec<Edge>,
    cracks: Cracks,
}

pub(super) fn close(vertices: &[Vec3], triangles: &mut Vec<[u32; 3]>) -> Result<Cracks> {
    let bounds = Bounds::of(triangles.iter().flat_map(|&it| corners_of(vertices, it)));
    let (size, distance) = (bounds.size(), bounds.low.amax().max(bounds.high.amax()));
    let mut repair = Repair { vertices, triangles, size, open: Vec::new(), cracks: Cracks::default() };
    repair.find_open_edges()?;
    let (widest, loose) = ((MAX_OF_SIZE * size).max(MAX_OF_DISTANCE * distance), repair.open_vertices());
    let tree = repair.tree_of(&loose);
    for level in (0..8).rev() {
        let width = widest / 20f64.powi(level);
        repair.weld(&loose, &tree, width)?;
        // Until the last round, what is near an edge's end may yet be welded to that, and so may triangles that are all apart.
        if level == 0 {
            repair.split(&repair.open_vertices(), width, 0.0)?;
        } else if repair.open.len() < repair.triangles.len() {
            repair.split(&repair.open_vertices(), width, widest)?;
        }
    }
    // The cracks of parts that touch may lie along one line, and hide each other.
    if !loose.is_empty() {
        let width = widest / 500.0;
        repair.split(&distinct(repair.triangles.as_flattened()), width, 2.0 * width)?;
    }
    Ok(repair.cracks)
}

impl Cracks {
    fn note(&mut self, edge: Edge, width: f64, corners: [Vec3; 3]) {
        self.swept += width * normal_of(corners).norm() / 6.0;
        if width > self.width {
            (self.width, self.widest) = (width, edge);
        }
    }
}

impl Repair<'_> {
    /// Drops triangles that have collapsed, too.
    fn find_open_edges(&mut self) -> Result<()> {
        self.triangles.retain(|&[a, b, c]| a != b && b != c && c != a);
        // A repeated face may be a mistake, or the wall between two shells.
        let is_open = |uses: &&[HalfEdge]| {
            let distinct = uses.chunk_by(|a, b| a.opposite == b.opposite).count();
            distinct == 1 || (distinct % 2 == 1 && uses.len() % 2 == 1)
        };
        let all = half_edges(self.triangles)?;
        self.open = all.chunk_by(|a, b| a.edge == b.edge).filter(is_open).map(|it| it[0].edge).collect();
        Ok(())
    }

    fn open_vertices(&self) -> Vec<u32> {
        distinct(self.open.as_flattened())
    }

    fn at(&self, vertex: u32) -> Vec3 {
        self.vertices[vertex as usize]
    }

    fn tree_of(&self, vertices: &[u32]) -> Tree {
        Tree::new(vertices.iter().map(|&vertex| Bounds::around(self.at(vertex), 0.0)).collect())
    }

    /// Makes one vertex of those `loose` ones that are within `width` of each other.
    fn weld(&mut self, loose: &[u32], tree: &Tree, width: f64) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        // How far each may move. It stays 0 for those that are no longer used.
        let mut reach = vec![0.0f64; self.vertices.len()];
        for &triangle in self.triangles.iter() {
            let near = (MAX_OF_TRIANGLE * Bounds::of(corners_of(self.vertices, triangle)).size())
                .max(1e-9 * self.size);
            triangle.iter().for_each(|&it| reach[it as usize] = reach[it as usize].max(near.min(width)));
        }
        let mut targets = FxHashMap::default();
        for &kept in loose {
            if reach[kept as usize] == 0.0 || targets.contains_key(&kept) {
                continue;
            }
            let near = tree.meeting(&Bounds::around(self.at(kept), reach[kept as usize]));
            budget::spend(4 + near.len())?;
            for other in near.into_iter().map(|place| loose[place]).filter(|&other| other > kept) {
                if (self.at(other) - self.at(kept)).norm() <= reach[kept as usize].min(reach[other as usize])
                {
                    targets.entry(other).or_insert(kept);
                }
            }
        }
        if targets.is_empty() {
            return Ok(());
        }
        for triangle in self.triangles.iter_mut() {
            let (before, corners) = (*triangle, corners_of(self.vertices, *triangle));
            *triangle = before.map(|corner| targets.get(&corner).copied().unwrap_or(corner));
            for (at, moved) in corners_of(self.vertices, *triangle).into_iter().enumerate() {
                self.cracks.note([before[at], triangle[at]], (moved - corners[at]).norm(), corners);
            }
        }
        self.find_open_edges()
    }

    /// Splits each edge between `loose` vertices at the others that are within `width` of it, and `margin` from its ends.
    fn split(&mut self, loose: &[u32], width: f64, margin: f64) -> Result<()> {
        let (tree, mut junctions) = (self.tree_of(loose), FxHashMap::default());
        let is_loose = |end: &u32| loose.binary_search(end).is_ok();
        let all = self.triangles.iter().flat_map(|it| sides(it).map(|(from, to)| edge_of(from, to)));
        for edge in distinct(&all.filter(|edge| edge.iter().all(is_loose)).collect::<Vec<_>>()) {
            let [from, to] = edge.map(|end| self.at(end));
            let (length, along) = ((to - from).norm(), (to - from).normalize());
            let [width, margin] = [width, margin].map(|it| it.min(MAX_OF_TRIANGLE * length));
            let near = tree.along(from + margin * along, to - margin * along, width);
            budget::spend(4 + near.len())?;
            let junction = |vertex: u32| {
                let arm = self.at(vertex) - from;
                let (distance, offset) = (arm.dot(&along), arm.cross(&along).norm());
                let is_between = distance > margin && distance < length - margin;
                let is_on = !edge.contains(&vertex) && offset <= width && is_between;
                is_on.then_some(Junction { vertex, distance, offset })
            };
            let mut found: Vec<Junction> =
                near.into_iter().filter_map(|place| junction(loose[place])).collect();
            found.sort_by(|a, b| a.distance.total_cmp(&b.distance));
            junctions.extend((!found.is_empty()).then_some((edge, found)));
        }
        if junctions.is_empty() {
            return Ok(());
        }
        budget::reserve(junctions.values().map(Vec::len).sum(), 1000)?;
        for triangle in std::mem::take(self.triangles) {
            let mut on_sides = sides(&triangle).map(|(from, to)| {
                let found = junctions.get(&edge_of(from, to)).map_or(&[][..], Vec::as_slice);
                let offset = found.iter().map(|it| it.offset).fold(0.0, f64::max);
                self.cracks.note([from, to], offset, corners_of(self.vertices, triangle));
                let mut inner: Vec<u32> = found.iter().map(|it| it.vertex).collect();
                if from > to {
                    inner.reverse();
                }
                inner
            });
            let [first, second, third] = std::array::from_fn(|_| on_sides.next().unwrap_or_default());
            subdivide(triangle, [&first, &second, &third], self.triangles);
        }
        self.find_open_edges()
    }
}

/// In order.
fn distinct<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    let mut items = items.to_vec();
    items.sort_unstable();
    items.dedup();
    items
}

/// A vertex that lies on another triangle's edge.
struct Junction {
    vertex: u32,
    distance: f64,
    offset: f64,
}

/// Cuts a triangle into ones that also have the vertices on its sides as corners.
fn subdivide([a, b, c]: [u32; 3], [ab, bc, ca]: [&[u32]; 3], triangles: &mut Vec<[u32; 3]>) {
    if !ab.is_empty() {
        let (before, [middle, after @ ..]) = ab.split_at(ab.len() / 2) else { return };
        subdivide([a, *middle, c], [before, &[], ca], triangles);
        subdivide([*middle, b, c], [after, bc, &[]], triangles);
    } else if bc.is_empty() && ca.is_empty() {
        triangles.push([a, b, c]);
    } else {
        subdivide([b, c, a], [bc, ca, ab], triangles);
    }
}
