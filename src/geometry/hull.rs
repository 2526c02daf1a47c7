//! The convex hull of points, by randomised incremental construction: n log n in time and n in memory,
//! however many lie in one plane. Its one test, the side of a plane, is exact.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::Vec3;
use super::polytope::greatest;
use crate::error::Result;
use crate::platform::budget;

#[derive(Default)]
struct Facet {
    /// Anticlockwise from outside.
    corners: [usize; 3],
    /// Across the side that begins at each corner.
    neighbours: [usize; 3],
    /// Points above it that are still to be added. Each is listed by one facet.
    outside: Vec<usize>,
    is_removed: bool,
}

struct Hull<'a> {
    points: &'a [Vec3],
    facets: Vec<Facet>,
    /// Places in `facets` that can be used again.
    vacant: Vec<usize>,
    /// For each point, the facet that lists it.
    conflicts: Vec<Option<usize>>,
    /// For each corner of the horizon, the new facet whose base begins there.
    starting_at: Vec<usize>,
}

/// Positive above the triangle, and exactly 0 in its plane.
fn height(points: &[Vec3], [a, b, c]: [usize; 3], point: usize) -> f64 {
    let at = |index: usize| robust::Coord3D { x: points[index].x, y: points[index].y, z: points[index].z };
    -robust::orient3d(at(a), at(b), at(c), at(point))
}

/// The hull's triangles, anticlockwise from outside. `None` if the points, which must be finite, lie in one plane.
pub(super) fn triangles(points: &[Vec3]) -> Result<Option<Vec<[usize; 3]>>> {
    budget::reserve(points.len(), 64)?;
    let Some(mut hull) = Hull::tetrahedron(points) else { return Ok(None) };
    // The same order on every run.
    let (mut order, mut random) = ((0..points.len()).collect::<Vec<_>>(), ChaCha8Rng::seed_from_u64(0));
    (1..order.len()).for_each(|last| order.swap(last, (random.next_u64() % (last as u64 + 1)) as usize));
    for point in order {
        // Most points may be inside, so memory is asked for as the hull grows.
        if 2 * hull.facets.len() > hull.facets.capacity() {
            budget::reserve(4 * hull.facets.len(), size_of::<Facet>())?;
            hull.facets.reserve_exact(3 * hull.facets.len());
        }
        budget::spend(hull.add(point))?;
    }
    Ok(Some(hull.facets.iter().filter(|it| !it.is_removed).map(|it| it.corners).collect()))
}

impl<'a> Hull<'a> {
    fn tetrahedron(points: &'a [Vec3]) -> Option<Self> {
        let (all, first) = (|| 0..points.len(), *points.first()?);
        let a = greatest(all(), |&at| (points[at] - first).norm_squared());
        let b = greatest(all(), |&at| (points[at] - points[a]).norm_squared());
        let c =
            greatest(all(), |&at| (points[at] - points[a]).cross(&(points[b] - points[a])).norm_squared());
        let d = greatest(all(), |&at| height(points, [a, b, c], at).abs());
        let apex = Some(height(points, [a, b, c], d)).filter(|apex| apex.is_normal())?;
        let [a, b] = if apex < 0.0 { [a, b] } else { [b, a] };
        let facets =
            [([a, b, c], [1, 2, 3]), ([b, a, d], [0, 3, 2]), ([c, b, d], [0, 1, 3]), ([a, c, d], [0, 2, 1])];
        let facets = facets.map(|(corners, neighbours)| Facet { corners, neighbours, ..Facet::default() });
        let mut hull = Self {
            points,
            facets: facets.into(),
            vacant: Vec::new(),
            conflicts: vec![None; points.len()],
            starting_at: vec![0; points.len()],
        };
        all().for_each(|point| hull.assign(point, &[0, 1, 2, 3]));
        Some(hull)
    }

    fn sees(&self, point: usize, facet: usize) -> bool {
        height(self.points, self.facets[facet].corners, point) > 0.0
    }

    fn assign(&mut self, point: usize, facets: &[usize]) {
        self.conflicts[point] = facets.iter().copied().find(|&facet| self.sees(point, facet));
        if let Some(facet) = self.conflicts[point] {
            self.facets[facet].outside.push(point);
        }
    }

    /// Replaces the facets that the point sees by a cone from their horizon to it. Returns the work done.
    fn add(&mut self, point: usize) -> usize {
        let Some(first) = self.conflicts[point] else { return 1 };
        let (mut visible, mut cone, mut next) = (vec![first], Vec::new(), 0);
        self.facets[first].is_removed = true;
        while let Some(&facet) = visible.get(next) {
            let Facet { corners, neighbours, .. } = self.facets[facet];
            for (side, beyond) in neighbours.into_iter().enumerate() {
                if self.facets[beyond].is_removed {
                    continue;
                } else if self.sees(point, beyond) {
                    self.facets[beyond].is_removed = true;
                    visible.push(beyond);
                } else {
                    cone.push(self.attach([corners[side], corners[(side + 1) % 3], point], beyond));
                }
            }
            next += 1;
        }
        for &facet in &cone {
            let following = self.starting_at[self.facets[facet].corners[1]];
            self.facets[facet].neighbours[1] = following;
            self.facets[following].neighbours[2] = facet;
        }
        // What saw a removed facet sees a new one, or is now inside.
        let outside: Vec<usize> =
            visible.iter().flat_map(|&it| std::mem::take(&mut self.facets[it].outside)).collect();
        outside.iter().for_each(|&other| self.assign(other, &cone));
        self.vacant.extend(visible);
        4 * cone.len() + outside.len()
    }

    /// Adds a facet whose first side it shares with `beyond`.
    fn attach(&mut self, corners: [usize; 3], beyond: usize) -> usize {
        let place = self.vacant.pop().unwrap_or(self.facets.len());
        self.facets.resize_with(self.facets.len().max(place + 1), Facet::default);
        self.facets[place] = Facet { corners, neighbours: [beyond; 3], ..Facet::default() };
        let side = self.facets[beyond].corners.iter().take_while(|&&corner| corner != corners[1]).count();
        self.facets[beyond].neighbours[side] = place;
        self.starting_at[corners[0]] = place;
        place
    }
}
