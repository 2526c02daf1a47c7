//! One triangle of a mesh or a heightfield, as a convex piece without thickness.

use super::Vec3;
use super::convex::nearest_on_segment;
use super::polytope::{greatest, sides};

pub(crate) struct Triangle {
    /// About their mean, and anticlockwise about `normal`.
    pub corners: [Vec3; 3],
    pub normal: Vec3,
    /// There is material behind it. If not, it is a sheet, whose two sides are alike.
    pub is_solid: bool,
}

impl Triangle {
    /// Whether it has enough area for a normal.
    pub fn has_area([a, b, c]: &[Vec3; 3]) -> bool {
        let perimeter = (b - c).norm() + (c - a).norm() + (a - b).norm();
        (b - a).cross(&(c - a)).norm() > 1e-9 * perimeter * perimeter
    }

    /// With its centre. It must have an area.
    pub fn new([a, b, c]: [Vec3; 3], is_solid: bool) -> (Self, Vec3) {
        let (center, normal) = ((a + b + c) / 3.0, (b - a).cross(&(c - a)).normalize());
        (Self { corners: [a, b, c].map(|corner| corner - center), normal, is_solid }, center)
    }

    pub fn support(&self, direction: Vec3) -> Vec3 {
        greatest(self.corners, |corner| corner.dot(&direction))
    }

    /// The normal of the side that looks along `direction`.
    pub fn facing(&self, direction: Vec3) -> Vec3 {
        if self.normal.dot(&direction) >= 0.0 { self.normal } else { -self.normal }
    }

    /// From each corner to the next.
    pub fn directions(&self) -> [Vec3; 3] {
        [0, 1, 2].map(|at| (self.corners[(at + 1) % 3] - self.corners[at]).normalize())
    }

    /// Whether a segment goes from one side to the other through it, or through its edge.
    pub fn is_pierced(&self, from: Vec3, to: Vec3) -> bool {
        let [before, after] = [from, to].map(|end| self.normal.dot(&end));
        before * after < 0.0
            && self.distance(from.lerp(&to, before / (before - after))).0 <= 1e-9 * self.corners[0].norm()
    }

    /// The distance of a point, and the direction in which that grows.
    pub fn distance(&self, point: Vec3) -> (f64, Vec3) {
        let normal = self.facing(point);
        let is_over = |(from, to): (Vec3, Vec3)| (to - from).cross(&(point - from)).dot(&self.normal) >= 0.0;
        if sides(&self.corners).all(is_over) {
            return (normal.dot(&point), normal);
        }
        let offsets = sides(&self.corners).map(|edge| point - nearest_on_segment(edge, point));
        let offset = greatest(offsets, |offset| -offset.norm_squared());
        (offset.norm(), offset.try_normalize(0.0).unwrap_or(normal))
    }
}
