//! The volume, centre and inertia of solids of density 1.

use std::f64::consts::PI;

use super::{Mat3, Pose, Vec3};

#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    pub volume: f64,
    pub center: Vec3,
    /// ∫ r rᵀ dV, about the centre.
    spread: Mat3,
}

impl Moments {
    /// From the means of x², y² and z².
    fn along_axes(volume: f64, squares: Vec3) -> Self {
        Self { volume, center: Vec3::zeros(), spread: Mat3::from_diagonal(&(volume * squares)) }
    }

    fn lathed(volume: f64, across: f64, along: f64) -> Self {
        Self::along_axes(volume, Vec3::new(across, along, across))
    }

    pub fn cuboid(size: Vec3) -> Self {
        Self::along_axes(size.product(), size.component_mul(&size) / 12.0)
    }

    pub fn ellipsoid(radii: Vec3) -> Self {
        Self::along_axes(4.0 / 3.0 * PI * radii.product(), radii.component_mul(&radii) / 5.0)
    }

    /// Of what never moves, and so needs no centre and no inertia.
    pub fn of_terrain(volume: f64) -> Self {
        Self::along_axes(volume, Vec3::zeros())
    }

    pub fn cylinder(r: f64, h: f64) -> Self {
        Self::lathed(PI * r * r * h, r * r / 4.0, h * h / 12.0)
    }

    /// Its centre is a quarter of the way up.
    pub fn cone(r: f64, h: f64) -> Self {
        let centered = Self::lathed(PI * r * r * h / 3.0, 0.15 * r * r, 3.0 * h * h / 80.0);
        Self { center: Vec3::ith(1, -h / 4.0), ..centered }
    }

    /// The centre of each half ball is 3r/8 from its flat side.
    pub fn capsule(r: f64, h: f64) -> Self {
        let ends =
            Self::lathed(4.0 / 3.0 * PI * r.powi(3), r * r / 5.0, r * r / 5.0 + 0.375 * r * h + h * h / 4.0);
        let middle = Self::cylinder(r, h);
        Self { volume: ends.volume + middle.volume, spread: ends.spread + middle.spread, ..ends }
    }

    /// Sums the signed tetrahedra from the origin to each triangle of a closed surface.
    pub fn enclosed(triangles: impl Iterator<Item = [Vec3; 3]>) -> Self {
        let tetrahedron = |[a, b, c]: [Vec3; 3]| {
            let (volume, center) = (a.dot(&(b - a).cross(&(c - a))) / 6.0, (a + b + c) / 4.0);
            let arms = [a, b, c, Vec3::zeros()].map(|corner| corner - center);
            let spread: Mat3 = arms.iter().map(|arm| arm * arm.transpose()).sum();
            Self { volume, center, spread: volume / 20.0 * spread }
        };
        Self::union(&triangles.map(tetrahedron).collect::<Vec<_>>())
    }

    pub fn union(parts: &[Self]) -> Self {
        let volume: f64 = parts.iter().map(|part| part.volume).sum();
        let center = parts.iter().map(|part| part.volume * part.center).sum::<Vec3>() / volume;
        let about_center = |part: &Self| {
            part.spread + part.volume * (part.center - center) * (part.center - center).transpose()
        };
        Self { volume, center, spread: parts.iter().map(about_center).sum() }
    }

    /// With its centre at the pose.
    pub fn placed(self, pose: &Pose) -> Self {
        Self { center: pose.pos, spread: pose.rot * self.spread * pose.rot.transpose(), ..self }
    }

    /// The inertia of a mass of 1.
    pub fn gyration(&self) -> Mat3 {
        let mean = (self.spread + self.spread.transpose()) / (2.0 * self.volume);
        // Summed one by one, so that a thin shape's small moment keeps its digits.
        let others =
            |axis: usize| mean[((axis + 1) % 3, (axis + 1) % 3)] + mean[((axis + 2) % 3, (axis + 2) % 3)];
        Mat3::from_fn(|row, col| if row == col { others(row) } else { 0.0 - mean[(row, col)] })
    }
}
