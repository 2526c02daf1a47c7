//! Surfaces that collide as triangles: with the shapes of bodies, and, if they have a thickness, with each other.

mod clearances;
mod obstacles;
mod pairs;
mod seams;
mod tangles;
mod tree;

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::colliders::{Solid, solid_maker};
use crate::geometry::{Bounds, Vec3};
use crate::model::{Context, Material, Surface, Thing};
use crate::numerics::DisjointSets;
pub(crate) use obstacles::{ObstaclePair, ObstacleTouch, Sweeps};
use pairs::least_distance;
pub(crate) use pairs::{NearPairs, SurfacePair, reach_of};

pub(crate) struct Face {
    pub rows: [u32; 3],
    /// Its places among the sheets and the materials.
    sheet: u32,
    material: u32,
    /// Each vertex and each edge of a sheet belongs to one of its faces. An edge goes from a corner to the next.
    owns_vertex: [bool; 3],
    owns_edge: [bool; 3],
}

/// One surface of the model.
pub(crate) struct Sheet {
    /// Its place in the model, and its handle's number.
    pub place: usize,
    pub number: u64,
    pub thickness: f64,
    pub rows: Vec<usize>,
    faces: Range<usize>,
    /// By row.
    rest: FxHashMap<u32, Vec3>,
    /// If it is closed.
    rest_volume: Option<f64>,
}

impl Sheet {
    /// Where its corners stay within these bounds.
    pub fn bounds(&self, of_row: &dyn Fn(usize) -> Bounds) -> Bounds {
        self.rows.iter().fold(Bounds::of([]), |all, &row| all.with(of_row(row))).widened(self.thickness)
    }
}

/// What can hit a face: a rigid body's shape, or a loose particle's ball.
pub(crate) struct Obstacle {
    pub row: usize,
    pub solid: Solid,
}

/// It is empty unless some face can hit something other than a plane, which the corners do for it.
#[derive(Default)]
pub(crate) struct Surfaces {
    pub faces: Vec<Face>,
    pub sheets: Vec<Sheet>,
    pub obstacles: Vec<Obstacle>,
    materials: Vec<Material>,
    /// A corner and an obstacle that are joined, and so don't collide.
    linked: FxHashSet<[usize; 2]>,
    /// By row: a body that springs or elements join it to, the same for all of those. It is empty if no obstacle is a particle.
    roots: Vec<usize>,
    is_free: Vec<bool>,
    /// By row: the faces that have it as a corner.
    around: Vec<SmallVec<[u32; 8]>>,
}

impl Surfaces {
    pub fn new(cx: &Context, inverse_masses: &[f64]) -> Self {
        let mut all = Self::default();
        let colliding = || {
            cx.surfaces
                .iter()
                .filter(|it| !it.1.options.material.pushes_nothing() && !it.1.triangles.is_empty())
        };
        if cx.is_collision_free || colliding().next().is_none() {
            return all;
        }
        all.find_obstacles(cx, inverse_masses, &mut colliding().flat_map(|it| it.1.rows(cx)));
        if all.obstacles.is_empty() && !cx.has_thick_surfaces() {
            return Self::default();
        }
        colliding().for_each(|(id, surface)| all.add_sheet(cx, Thing::from(id).number(), surface));
        if all.faces.is_empty() {
            return Self::default();
        }
        all.is_free = inverse_masses.iter().map(|&inverse| inverse > 0.0).collect();
        all.around = vec![SmallVec::new(); cx.body_count()];
        for (face, place) in all.faces.iter().zip(0..) {
            face.rows.iter().for_each(|&row| all.around[row as usize].push(place));
        }
        all
    }

    pub fn is_active(&self) -> bool {
        !self.faces.is_empty()
    }

    pub fn has_thickness(&self) -> bool {
        self.sheets.iter().any(|sheet| sheet.thickness > 0.0)
    }

    pub fn material(&self, face: usize) -> &Material {
        &self.materials[self.faces[face].material as usize]
    }

    fn find_obstacles(
        &mut self,
        cx: &Context,
        inverse_masses: &[f64],
        triangles: &mut dyn Iterator<Item = [usize; 3]>,
    ) {
        let (bodies, mut is_corner, mut solid_of) =
            (cx.bodies.items(), vec![false; cx.body_count()], solid_maker(0.0));
        triangles.flatten().for_each(|row| is_corner[row] = true);
        let is_loose = |row: usize| bodies[row].spin.is_none() && bodies[row].radius > 0.0 && !is_corner[row];
        let mut is_hit: Vec<bool> =
            (0..bodies.len()).map(|row| bodies[row].spin.is_some() || is_loose(row)).collect();
        if (0..bodies.len()).any(is_loose) {
            let mut sets = DisjointSets::new(bodies.len());
            let mut join =
                |rows: &mut dyn Iterator<Item = usize>| _ = rows.reduce(|a, b| (sets.join(a, b), b).1);
            cx.springs.items().iter().for_each(|spring| join(&mut spring.rows(cx).into_iter().flatten()));
            cx.element_potentials().for_each(|it| join(&mut it.1.targets.rows(cx).into_iter()));
            self.roots = (0..bodies.len()).map(|row| sets.root(row)).collect();
            // What lies within a solid or a lattice is left to its surface.
            let surfaced: FxHashSet<usize> =
                (0..bodies.len()).filter(|&row| is_corner[row]).map(|row| self.roots[row]).collect();
            if surfaced.len() == 1 {
                (0..bodies.len())
                    .for_each(|row| is_hit[row] &= !(is_loose(row) && surfaced.contains(&self.roots[row])));
            }
        }
        let obstacle =
            |row: usize| Some(Obstacle { row, solid: solid_of(&bodies[row], inverse_masses[row])? });
        self.obstacles = (0..bodies.len()).filter(|&row| is_hit[row]).filter_map(obstacle).collect();
        let pairs = cx.linked_pairs().take_while(|_| !self.obstacles.is_empty());
        let rows = pairs.filter_map(|[a, b]| Some([cx.bodies.find(a)?, cx.bodies.find(b)?]));
        self.linked =
            rows.flat_map(|[a, b]| [[a, b], [b, a]]).filter(|&[a, b]| is_corner[a] && is_hit[b]).collect();
    }

    fn add_sheet(&mut self, cx: &Context, number: u64, surface: &Surface) {
        let (first, given) = (self.faces.len(), &surface.options.material);
        let (mut vertices, mut edges, mut last) = (FxHashSet::default(), FxHashSet::default(), None);
        for rows in surface
            .rows(cx)
            .into_iter()
            .filter(|rows| rows.iter().all(|&row| !cx.material_at(row).pushes_nothing()))
        {
            let own = cx.material_at(rows[0]);
            if last.replace(own) != Some(own) {
                let (friction, static_friction) = given
                    .friction
                    .map_or((own.friction, own.static_friction), |_| (given.friction, given.static_friction));
                let group = given.group.clone().or_else(|| own.group.clone());
                self.materials.push(Material { friction, static_friction, group, ..own.clone() });
            }
            let ends = |at: usize| [rows[at].min(rows[(at + 1) % 3]), rows[at].max(rows[(at + 1) % 3])];
            self.faces.push(Face {
                rows: rows.map(|row| row as u32),
                sheet: self.sheets.len() as u32,
                material: self.materials.len() as u32 - 1,
                owns_vertex: rows.map(|row| vertices.insert(row)),
                owns_edge: [0, 1, 2].map(|at| edges.insert(ends(at))),
            });
        }
        let (thickness, mut rows) = (surface.options.thickness, Vec::from_iter(vertices));
        rows.sort_unstable();
        self.sheets.push(Sheet {
            place: cx.surfaces.row_of_number(number).unwrap_or_default(),
            number,

            thickness,
            rows,
            faces: first..self.faces.len(),
            rest: surface
                .rest
                .iter()
                .filter_map(|&(id, pos)| Some((cx.bodies.find(id)? as u32, pos)))
                .collect(),
            rest_volume: (thickness > 0.0 && surface.require_closed(cx).is_ok())
                .then_some(surface.rest_volume),
        });
    }
}

/// Of a body, from three columns.
#[inline(always)]
pub(crate) fn vector_at(columns: &[f64], len: usize, row: usize) -> Vec3 {
    Vec3::new(columns[row], columns[len + row], columns[2 * len + row])
}
