//! Meshes for finite elements: tetrahedra that fill a shape, and triangles with their neighbours.

mod patches;
mod tetrahedra;

use super::Vec3;
pub(crate) use patches::surface_mesh;
pub(crate) use tetrahedra::{fill_cube, fill_shape};

/// Elements of `N` points each. They and the triangles list points by their places.
#[derive(Default)]
pub(crate) struct ElementMesh<const N: usize> {
    pub points: Vec<Vec3>,
    /// Each point's share of the volume, or of the area.
    pub shares: Vec<f64>,
    pub elements: Vec<[usize; N]>,
    /// The surface.
    pub triangles: Vec<[usize; 3]>,
}

impl<const N: usize> ElementMesh<N> {
    /// Leaves out the points that no element has.
    fn compacted(mut self) -> Self {
        let mut is_used = vec![false; self.points.len()];
        self.elements.as_flattened().iter().for_each(|&at| is_used[at] = true);
        let kept: Vec<usize> = (0..is_used.len()).filter(|&at| is_used[at]).collect();
        let mut places = vec![0; is_used.len()];
        kept.iter().enumerate().for_each(|(place, &at)| places[at] = place);
        let corners = self.elements.as_flattened_mut().iter_mut().chain(self.triangles.as_flattened_mut());
        corners.for_each(|at| *at = places[*at]);
        (self.points, self.shares) = kept.iter().map(|&at| (self.points[at], self.shares[at])).unzip();
        self
    }
}
