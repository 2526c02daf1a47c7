//! Fills a shape with tetrahedra: those of a grid, clipped where the surface crosses them.

use rustc_hash::FxHashMap;

use super::ElementMesh;
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Pose, Shape, Vec3};
use crate::platform::budget;

const MAX_POINTS: f64 = 1e7;

/// The unit cube, with so many points along each axis: 2 or more. The last index runs fastest.
pub(crate) fn fill_cube(counts: [usize; 3]) -> Result<ElementMesh<4>> {
    let mut mesher = Mesher::new(Vec3::zeros(), counts.map(|n| n as f64), Vec3::repeat(1.0))?;
    let is_on_surface = |index: [usize; 3]| (0..3).any(|axis| index[axis].is_multiple_of(counts[axis] - 1));
    mesher.depths = indices(counts).map(|index| if is_on_surface(index) { 0.0 } else { -1.0 }).collect();
    mesher.finish(None)
}

/// With points about `spacing` apart.
pub(crate) fn fill_shape(shape: &Shape, spacing: f64) -> Result<ElementMesh<4>> {
    let bounds = Bounds::of(shape.vertices());
    let size = bounds.high - bounds.low;
    if size.min() <= 0.0 {
        return Err(Error::invalid("this shape is flat").with_help("make a `shell` of it"));
    }
    let cells = size.map(|length| (length / spacing).round().max(1.0));
    let step = size.component_div(&cells);
    let mut mesher = Mesher::new(bounds.low - step, cells.add_scalar(3.0).into(), size + 2.0 * step)?;
    // A point that is close to the surface is moved onto it, so that no cut leaves a sliver.
    for point in &mut mesher.mesh.points {
        budget::spend(8)?;
        let (depth, nearest) = signed_distance(shape, *point);
        let is_close = depth.abs() < 0.3 * step.min();
        *point = if is_close { nearest } else { *point };
        mesher.depths.push(if is_close { 0.0 } else { depth });
    }
    Some(mesher.finish(Some(shape))?).filter(|mesh| !mesh.elements.is_empty()).ok_or_else(|| {
        Error::invalid("no element fits in this shape")
            .with_help("it must be closed, and thicker than `spacing`")
    })
}

/// Negative within the shape; with the nearest point of its surface. Within a compound, the part that holds the point deepest counts.
fn signed_distance(shape: &Shape, point: Vec3) -> (f64, Vec3) {
    let of_part = |(part, pose): &(Shape, Pose)| {
        let (distance, nearest) = signed_distance(part, pose.local(point));
        (distance, pose.point(nearest))
    };
    shape.parts().iter().map(of_part).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_else(|| {
        let of_piece = |at: usize| shape.pieces()[at].on(&Pose::at(Vec3::zeros())).distance(point);
        let (distance, away) = of_piece(shape.tree().nearest(point, &|at| of_piece(at).0).unwrap_or(0));
        (if shape.encloses(point) { -distance } else { distance }, point - distance * away)
    })
}

fn indices([a, b, c]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..a * b * c).map(move |at| [at / (b * c), at / c % b, at % c])
}

struct Mesher {
    mesh: ElementMesh<4>,
    /// Of the grid's points.
    counts: [usize; 3],
    cell_volume: f64,
    /// By point: its signed distance.
    depths: Vec<f64>,
    /// The point at which each edge crosses the surface, by its inner and its outer end.
    crossings: FxHashMap<[usize; 2], usize>,
    /// The faces on the surface. One that two tetrahedra have is taken out again.
    faces: Vec<Option<[usize; 3]>>,
    places_of_faces: FxHashMap<[usize; 3], usize>,
}

impl Mesher {
    fn new(origin: Vec3, counts: [f64; 3], size: Vec3) -> Result<Self> {
        let (total, cells) = (counts.iter().product::<f64>(), Vec3::from(counts).add_scalar(-1.0));
        if total > MAX_POINTS {
            return Err(Error::invalid(format!(
                "a grid of {total:.3e} points is too many: the most is {MAX_POINTS}"
            ))
            .with_help("raise `spacing`, or lower `counts`"));
        }
        budget::reserve(total as usize, 256)?;
        let counts = counts.map(|n| n as usize);
        let point = |index: [usize; 3]| {
            origin + size.component_mul(&Vec3::from(index.map(|i| i as f64))).component_div(&cells)
        };
        let points: Vec<Vec3> = indices(counts).map(point).collect();
        Ok(Self {
            mesh: ElementMesh { shares: vec![0.0; points.len()], points, ..ElementMesh::default() },
            counts,
            cell_volume: size.product() / cells.product(),
            depths: Vec::new(),
            crossings: FxHashMap::default(),
            faces: Vec::new(),
            places_of_faces: FxHashMap::default(),
        })
    }

    /// Each cell is six tetrahedra around its diagonal. That points away from the grid's middle, so the mesh has the symmetry of a box.
    fn finish(mut self, shape: Option<&Shape>) -> Result<ElementMesh<4>> {
        /// The corners that the diagonal passes by, in turn.
        const RING: [[usize; 3]; 6] = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1]];
        let counts = self.counts;
        for cell in indices(counts.map(|n| n - 1)) {
            budget::spend(8)?;
            let mirrored = [0, 1, 2].map(|axis| usize::from(2 * cell[axis] < counts[axis] - 1));
            let place = |corner: [usize; 3]| {
                (0..3).fold(0, |place, axis| {
                    place * counts[axis] + cell[axis] + (corner[axis] ^ mirrored[axis])
                })
            };
            let mut ring = RING.map(place);
            if mirrored.iter().sum::<usize>() % 2 == 1 {
                ring.reverse();
            }
            for at in 0..6 {
                self.clip([place([0; 3]), place([1; 3]), ring[(at + 5) % 6], ring[at]], shape);
            }
        }
        self.mesh.triangles = self.faces.into_iter().flatten().collect();
        Ok(self.mesh.compacted())
    }

    /// Keeps the part of a tetrahedron that is within the shape. Its neighbours split their shared edges in the same order.
    fn clip(&mut self, corners: [usize; 4], shape: Option<&Shape>) {
        let depths = corners.map(|at| self.depths[at]);
        let (inner, outer) = ((0..4).filter(|&at| depths[at] < 0.0), (0..4).filter(|&at| depths[at] > 0.0));
        let first = |ends: &mut dyn Iterator<Item = usize>| ends.min_by_key(|&at| corners[at]);
        match (first(&mut { inner }), first(&mut { outer }), shape) {
            (Some(inner), Some(outer), Some(shape)) => {
                let crossing = self.crossing([corners[inner], corners[outer]], shape);
                for end in [inner, outer] {
                    let mut half = corners;
                    half[end] = crossing;
                    self.clip(half, Some(shape));
                }
            }
            (_, Some(_), _) => {}
            (inner, None, _) => {
                let [a, b, c, d] = corners.map(|at| self.mesh.points[at]);
                let volume = (b - a).cross(&(c - a)).dot(&(d - a)).abs() / 6.0;
                // One with all its corners on the surface may be flat, or bridge a hollow.
                let is_void = |shape: &Shape| {
                    volume < 0.03 * self.cell_volume || signed_distance(shape, (a + b + c + d) / 4.0).0 >= 0.0
                };
                if inner.is_some() || !shape.is_some_and(is_void) {
                    self.add(corners, volume);
                }
            }
        }
    }

    /// By the method of false position.
    fn crossing(&mut self, ends: [usize; 2], shape: &Shape) -> usize {
        *self.crossings.entry(ends).or_insert_with(|| {
            let ([from, to], [inner, outer]) =
                (ends.map(|at| self.mesh.points[at]), ends.map(|at| self.depths[at]));
            let share = inner / (inner - outer);
            let share = share + signed_distance(shape, from.lerp(&to, share)).0 / (inner - outer);
            self.mesh.points.push(from.lerp(&to, share.clamp(0.15, 0.85)));
            self.mesh.shares.push(0.0);
            self.depths.push(0.0);
            self.depths.len() - 1
        })
    }

    fn add(&mut self, corners: [usize; 4], volume: f64) {
        corners.iter().for_each(|&at| self.mesh.shares[at] += volume / 4.0);
        self.mesh.elements.push(corners);
        for face in [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]].map(|face| face.map(|at| corners[at])) {
            if face.iter().all(|&at| self.depths[at] == 0.0) {
                let mut key = face;
                key.sort_unstable();
                if let Some(place) = self.places_of_faces.remove(&key) {
                    self.faces[place] = None;
                } else {
                    self.places_of_faces.insert(key, self.faces.len());
                    self.faces.push(Some(face));
                }
            }
        }
    }
}
