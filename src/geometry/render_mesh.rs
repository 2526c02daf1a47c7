//! Triangles to draw a shape with.

use std::f64::consts::{PI, TAU};

use super::shape::Outline;
use super::{Convex, Mesh, Part, Pose, Quat, Shape, Vec3, quaternion};

const AROUND: u32 = 32;

/// Triangles to draw.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RenderMesh {
    /// Of its vertices.
    pub positions: Vec<Vec3>,
    /// One for each of those, of length 1.
    pub normals: Vec<Vec3>,
    /// By the places of their vertices. They run anticlockwise, seen from outside.
    pub triangles: Vec<[u32; 3]>,
}

impl RenderMesh {
    pub(crate) fn of(shape: &Shape) -> Self {
        let mut built = Self::default();
        built.add_shape(shape, &Pose::at(Vec3::zeros()));
        built
    }

    /// A mesh is drawn as it was given, and is smooth but for its creases.
    pub(crate) fn of_part(Part { shape, pos, rot }: &Part) -> Self {
        let (mut built, pose) =
            (Self::default(), Pose::new((*pos).into(), Quat::new_normalize(quaternion(rot))));
        match &**shape {
            Outline::Mesh(mesh) => built.add_mesh(mesh, &pose),
            _ => Shape::of(shape.clone())
                .iter()
                .for_each(|shape| built.add_shape(shape, &pose.then(&Pose::at(shape.center())))),
        }
        built
    }

    fn add_mesh(&mut self, Mesh { vertices, triangles }: &Mesh, pose: &Pose) {
        const MIN_COSINE: f64 = 0.85;
        // For each of the mesh's vertices: those made of it, each with the normal of its first face.
        let mut made = vec![smallvec::SmallVec::<[(u32, Vec3); 2]>::new(); vertices.len()];
        for triangle in triangles {
            let [a, b, c] = triangle.map(|at| pose.point(vertices[at as usize].into()));
            let area = (b - a).cross(&(c - a));
            let Some(normal) = area.try_normalize(0.0).filter(|it| it.sum().is_finite()) else { continue };
            let corners = [(triangle[0], a), (triangle[1], b), (triangle[2], c)].map(|(vertex, position)| {
                let own = &mut made[vertex as usize];
                let known = own.iter().find(|it| it.1.dot(&normal) > MIN_COSINE).map(|it| it.0);
                let index = known.unwrap_or_else(|| {
                    own.push((self.positions.len() as u32, normal));
                    self.positions.push(position);
                    self.normals.push(Vec3::zeros());
                    self.positions.len() as u32 - 1
                });
                self.normals[index as usize] += area;
                index
            });
            self.triangles.push(corners);
        }
        self.normals.iter_mut().for_each(|normal| *normal = normal.try_normalize(0.0).unwrap_or(Vec3::y()));
    }

    /// That of a shape, with one vertex for each place, and no triangles that have collapsed.
    pub(super) fn welded(shape: &Shape) -> Mesh {
        if let Outline::Heightfield(field) = &**shape.outline() {
            return field.top();
        }
        let Self { positions, triangles, .. } = Self::of(shape);
        let corners = triangles.as_flattened().iter().map(|&at| positions[at as usize].into());
        let mut mesh = Mesh::of_corners(&corners.collect::<Vec<_>>());
        mesh.triangles.retain(|&[a, b, c]| a != b && b != c && c != a);
        mesh
    }

    /// A convex polygon.
    pub(crate) fn flat(corners: &[Vec3]) -> Self {
        let mut built = Self::default();
        corners.windows(2).skip(1).for_each(|side| built.add_face([corners[0], side[0], side[1]]));
        built
    }

    /// A helix of radius 1 from y = −½ to ½, with straight ends. Its wire is round once y is stretched 16 times.
    pub(crate) fn coil() -> Self {
        const TURNS: f64 = 9.0;
        const RINGS: u32 = 160;
        let centre = |share: f64| {
            let radius = ((0.44 - (share - 0.5).abs()) / 0.03).clamp(0.0, 1.0);
            let angle = TAU * TURNS * share;
            Vec3::new(radius * angle.cos(), 16.0 * (share - 0.5), radius * angle.sin())
        };
        let mut built = Self::default();
        built.add_grid([RINGS, 6], |along, around| {
            let tangent = (centre(along + 1e-3) - centre(along - 1e-3)).normalize();
            let outward = Vec3::new((TAU * TURNS * along).cos(), 0.0, (TAU * TURNS * along).sin());
            let across = outward.cross(&tangent).normalize();
            let normal = tangent.cross(&across) * (TAU * around).cos() + across * (TAU * around).sin();
            let squash = Vec3::new(1.0, 16.0, 1.0);
            let position = centre(along) + 0.24 * normal;
            [position.component_div(&squash), normal.component_mul(&squash).normalize()]
        });
        built
    }

    fn add_shape(&mut self, shape: &Shape, pose: &Pose) {
        match &**shape.outline() {
            Outline::Compound { .. } | Outline::Placed { .. } => {
                shape.parts().iter().for_each(|(part, within)| self.add_shape(part, &pose.then(within)))
            }
            Outline::Heightfield(field) => {
                let (Mesh { vertices, triangles }, first) = (field.top(), self.positions.len() as u32);
                let positions: Vec<Vec3> = vertices.into_iter().map(|node| pose.point(node.into())).collect();
                self.normals.extend(smooth_normals(&positions, &triangles));
                self.positions.extend(positions);
                self.triangles.extend(triangles.iter().map(|triangle| triangle.map(|at| first + at)));
            }
            _ if let Some(surface) = shape.surface() => {
                surface.iter().for_each(|face| self.add_face(face.map(|corner| pose.point(corner))))
            }
            _ => self.add_convex(&shape.pieces()[0].convex, &pose.then(&shape.pieces()[0].pose)),
        }
    }

    fn add_convex(&mut self, convex: &Convex, pose: &Pose) {
        let stretch = if let Convex::Ellipsoid(radii) = *convex { radii } else { Vec3::repeat(1.0) };
        // The profile gives the radius, the height and the normal's elevation, from the bottom up.
        let mut lathe = |steps: u32, profile: &dyn Fn(f64) -> [f64; 3]| {
            self.add_grid([steps, AROUND], |share, around| {
                let ([radius, height, elevation], (sin, cos)) =
                    (profile(share), (TAU * around.fract()).sin_cos());
                let out = Vec3::new(cos, 0.0, sin);
                let normal = out * elevation.cos() + Vec3::y() * elevation.sin();
                let position = (out * radius + Vec3::y() * height).component_mul(&stretch);
                [pose.point(position), pose.rot * normal.component_div(&stretch).normalize()]
            })
        };
        // This cosine is exactly 0 at the poles.
        let ball = |radius: f64, angle: f64, centre: f64| {
            [radius * (PI / 2.0 - angle.abs()).sin(), centre + radius * angle.sin(), angle]
        };
        match *convex {
            Convex::Ellipsoid(_) => lathe(16, &|share| ball(1.0, (share - 0.5) * PI, 0.0)),
            Convex::Round { half, radius } => {
                let cap = |angle: f64, centre: f64| ball(radius, angle, centre);
                lathe(8, &|share| cap((share - 1.0) * PI / 2.0, -half));
                lathe(u32::from(half > 0.0), &|share| cap(0.0, half * (2.0 * share - 1.0)));
                lathe(8, &|share| cap(share * PI / 2.0, half));
            }
            Convex::Lathed { half, radii: [low, high] } => {
                lathe(1, &|share| [low * share, -half, -PI / 2.0]);
                lathe(1, &|share| {
                    [low + (high - low) * share, half * (2.0 * share - 1.0), (low - high).atan2(2.0 * half)]
                });
                lathe(u32::from(high > 0.0), &|share| [high * (1.0 - share), half, PI / 2.0]);
            }
            Convex::Ground => {}
            Convex::Triangle(ref triangle) => {
                self.add_face(triangle.corners.map(|corner| pose.point(corner)))
            }
            Convex::Polytope(ref polytope) => {
                polytope.triangles().for_each(|face| self.add_face(face.map(|corner| pose.point(corner))))
            }
        }
    }

    fn add_face(&mut self, [a, b, c]: [Vec3; 3]) {
        let normal = (b - a).normalize().cross(&(c - a).normalize()).try_normalize(1e-12);
        if let Some(normal) = normal.filter(|it| it.sum().is_finite()) {
            self.triangles.push([0, 1, 2].map(|corner| self.positions.len() as u32 + corner));
            self.positions.extend([a, b, c]);
            self.normals.extend([normal; 3]);
        }
    }

    /// `vertex` gives the position and the normal, by two shares.
    fn add_grid(&mut self, [rows, cols]: [u32; 2], vertex: impl Fn(f64, f64) -> [Vec3; 2]) {
        let nodes = (0..=rows).flat_map(|row| (0..=cols).map(move |col| (row, col)));
        for (row, col) in nodes.filter(|_| rows > 0) {
            let here = self.positions.len() as u32;
            let [position, normal] =
                vertex(f64::from(row) / f64::from(rows), f64::from(col) / f64::from(cols));
            self.positions.push(position);
            self.normals.push(normal);
            if row > 0 && col > 0 {
                self.triangles
                    .extend([[here - cols - 2, here - 1, here], [here - cols - 2, here, here - cols - 1]]);
            }
        }
    }
}

/// At each point, the mean of the normals of the triangles around it.
pub(crate) fn smooth_normals(positions: &[Vec3], triangles: &[[u32; 3]]) -> Vec<Vec3> {
    let mut sums = vec![Vec3::zeros(); positions.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|corner| positions[corner as usize]);
        triangle.iter().for_each(|&corner| sums[corner as usize] += (b - a).cross(&(c - a)));
    }
    let unit = |sum: &Vec3| sum.try_normalize(0.0).filter(|it| it.sum().is_finite());
    sums.iter().map(|sum| unit(sum).unwrap_or(Vec3::y())).collect()
}
