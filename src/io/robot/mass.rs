//! The mass, the centre and the inertia of a link.

use std::sync::Arc;

use crate::error::Result;
use crate::geometry::{Mat3, Mesh, Outline, Pose, Shape, Vec3};

#[derive(Clone, Copy, Default)]
pub(crate) struct MassProperties {
    pub mass: f64,
    pub center: Vec3,
    /// About the centre.
    pub inertia: Mat3,
}

/// The inertia of a unit of mass at this offset.
fn of_point(arm: Vec3) -> Mat3 {
    arm.norm_squared() * Mat3::identity() - arm * arm.transpose()
}

impl MassProperties {
    /// For a density of 1. A mesh counts as its convex hull.
    pub fn of(outline: &Arc<Outline>) -> Result<Self> {
        let shape = match &**outline {
            Outline::Mesh(mesh) => Shape::convex(mesh.vertices.iter().copied())?,
            _ => Shape::of(outline.clone())?,
        };
        Ok(Self { mass: shape.volume(), center: shape.center(), inertia: shape.volume() * shape.gyration() })
    }

    /// The same for the tetrahedra from a point to each triangle. Unless they are `signed`, all count as solid, and their
    /// tip is first the middle of the surface, and then the centre that this gives. That is MuJoCo's "legacy" rule.
    pub fn of_mesh(mesh: &Mesh, is_signed: bool) -> Self {
        let faces = || {
            mesh.triangles.iter().map(|triangle| triangle.map(|at| Vec3::from(mesh.vertices[at as usize])))
        };
        let area = |[a, b, c]: [Vec3; 3]| (b - a).cross(&(c - a)).norm();
        let middle = faces().map(|it| area(it) * (it[0] + it[1] + it[2]) / 3.0).sum::<Vec3>()
            / faces().map(area).sum::<f64>();
        let tetrahedra = |tip: Vec3| {
            faces().map(move |face| {
                let [a, b, c] = face.map(|corner| corner - tip);
                (
                    Some(a.dot(&b.cross(&c)) / 6.0)
                        .map_or(0.0, |volume| if is_signed { volume } else { volume.abs() }),
                    [a, b, c, a + b + c],
                )
            })
        };
        let volume = |tip: Vec3| tetrahedra(tip).map(|it| it.0).sum::<f64>();
        let center = middle
            + tetrahedra(middle).map(|(volume, arms)| volume * arms[3] / 4.0).sum::<Vec3>() / volume(middle);
        let inertia = tetrahedra(center)
            .map(|(volume, arms)| volume / 20.0 * arms.map(of_point).iter().sum::<Mat3>())
            .sum();
        Self { mass: volume(center), center, inertia }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { mass: factor * self.mass, inertia: factor * self.inertia, ..self }
    }

    /// Where it was given in this pose's axes.
    pub fn placed(self, pose: &Pose) -> Self {
        Self {
            center: pose.point(self.center),
            inertia: pose.rot * self.inertia * pose.rot.transpose(),
            ..self
        }
    }

    pub fn with(self, other: Self) -> Self {
        let mass = self.mass + other.mass;
        let center =
            if other.mass == 0.0 { self.center } else { self.center.lerp(&other.center, other.mass / mass) };
        let about_center = |it: Self| it.inertia + it.mass * of_point(it.center - center);
        Self { mass, center, inertia: about_center(self) + about_center(other) }
    }
}
