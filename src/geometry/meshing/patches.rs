//! Each triangle of a surface with the point beyond each of its sides, which a bending energy needs.

use rustc_hash::FxHashMap;

use super::ElementMesh;
use crate::geometry::Vec3;

/// An element has the corners, and then the point beyond the side opposite each. At a rim that is the corner again.
pub(crate) fn surface_mesh(points: Vec<Vec3>, triangles: Vec<[usize; 3]>) -> ElementMesh<6> {
    let mut elements: Vec<[usize; 6]> = triangles.iter().map(|&[a, b, c]| [a, b, c, a, b, c]).collect();
    let (mut shares, mut unmatched) = (vec![0.0; points.len()], FxHashMap::<_, (usize, usize)>::default());
    for (place, corners) in triangles.iter().enumerate() {
        let [a, b, c] = corners.map(|at| points[at]);
        for own in 0..3 {
            shares[corners[own]] += (b - a).cross(&(c - a)).norm() / 6.0;
            let [from, to] = [1, 2].map(|step| corners[(own + step) % 3]);
            let side = [from.min(to), from.max(to)];
            if let Some((other, theirs)) = unmatched.remove(&side) {
                (elements[place][3 + own], elements[other][3 + theirs]) =
                    (triangles[other][theirs], corners[own]);
            } else {
                unmatched.insert(side, (place, own));
            }
        }
    }
    ElementMesh { points, shares, elements, triangles }.compacted()
}
