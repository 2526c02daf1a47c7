//! The shapes of rigid bodies.

use std::sync::Arc;

use super::mass::Moments;
use super::mesh::{Mesh, Surface};
use super::polytope::Polytope;
use super::triangle::Triangle;
use super::{Bounds, Convex, Heightfield, Mat3, Placed, Pose, Quat, RenderMesh, Tree, Vec3, unit_rotation};
use crate::check::{all_finite, non_negative, positive};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::budget;
use crate::text;

/// What a triangle takes as a piece, with its share of the tree.
pub(super) const BYTES_PER_TRIANGLE: usize = 600;

/// A solid, which gives a body its inertia and its surface. Its centre of mass is the body's origin.
#[derive(Clone)]
pub struct Shape(Arc<Solid>);

struct Solid {
    outline: Arc<Outline>,
    moments: Moments,
    pieces: Vec<Piece>,
    tree: Tree,
    /// Those of a compound, about its centre.
    parts: Vec<(Shape, Pose)>,
    /// That of a heightfield, or of a mesh which is not convex: a triangle for each piece.
    surface: Option<Surface>,
    /// Why only a fixed body may have it.
    terrain: Option<Terrain>,
    /// Whether some triangles enclose material, and whether some are sheets.
    has_interior: bool,
    has_sheets: bool,
    reach: f64,
    depth: usize,
}

/// A shape that has no inertia, and stays where it was given.
#[derive(Clone)]
enum Terrain {
    Heightfield,
    /// With what keeps it from being a solid, and the remedy.
    OpenMesh {
        fault: String,
        remedy: Option<String>,
    },
}

/// What each kind of outline gives.
struct Built {
    moments: Moments,
    pieces: Vec<Piece>,
    parts: Vec<(Shape, Pose)>,
    surface: Option<Surface>,
    terrain: Option<Terrain>,
}

impl Built {
    fn convex((moments, piece): (Moments, Piece)) -> Self {
        Self { moments, pieces: vec![piece], parts: Vec::new(), surface: None, terrain: None }
    }

    fn triangles(moments: Moments, mut surface: Surface, terrain: Option<Terrain>) -> Result<Self> {
        budget::reserve(surface.0.len(), BYTES_PER_TRIANGLE)?;
        budget::spend(8 * surface.0.len())?;
        surface.0.retain(Triangle::has_area);
        if surface.0.is_empty() {
            return Err(Error::invalid("the shape is degenerate: none of its triangles has an area")
                .with_help("give it a width and a depth"));
        }
        let is_solid = !matches!(terrain, Some(Terrain::OpenMesh { .. }));
        let pieces = surface.0.iter().map(|&corners| Triangle::new(corners, is_solid));
        let pieces = pieces.map(|(triangle, center)| Piece::new(Convex::Triangle(triangle.into()), center));
        Ok(Self { moments, pieces: pieces.collect(), parts: Vec::new(), surface: Some(surface), terrain })
    }
}

/// A shape as it was given, which is what state files hold.
#[derive(Debug)]
pub(crate) enum Outline {
    Sphere {
        radius: f64,
    },
    Cuboid {
        size: [f64; 3],
    },
    Capsule {
        radius: f64,
        height: f64,
    },
    Cylinder {
        radius: f64,
        height: f64,
    },
    Cone {
        radius: f64,
        height: f64,
    },
    Ellipsoid {
        radii: [f64; 3],
    },
    Convex {
        points: Vec<[f64; 3]>,
    },
    Mesh(Mesh),
    Heightfield(Heightfield),
    Compound {
        parts: Vec<Part>,
    },
    /// The same, but its parts stay where they are given. It is for a link whose centre of mass is known.
    Placed {
        parts: Vec<Part>,
    },
}

#[derive(Debug)]
pub(crate) struct Part {
    pub shape: Arc<Outline>,
    pub pos: [f64; 3],
    pub rot: [f64; 4],
}

impl Part {
    /// Refuses one that [`RenderMesh::of_part`] could not draw.
    pub fn check_drawable(&self) -> Result<()> {
        all_finite("pos", &self.pos).and(unit_rotation("rot", self.rot))?;
        if let Outline::Mesh(mesh) = &*self.shape {
            mesh.check()
        } else {
            Shape::of(self.shape.clone()).map(drop)
        }
    }
}

/// A convex part of a shape.
#[derive(Clone)]
pub(crate) struct Piece {
    pub convex: Convex,
    pub pose: Pose,
    /// How far its surface is from its origin, at the least and at the most.
    pub radii: [f64; 2],
    /// Its pose is known to be its body's.
    is_centered: bool,
}

impl Piece {
    pub fn new(convex: Convex, pos: Vec3) -> Self {
        Self { radii: convex.radii(), convex, pose: Pose::at(pos), is_centered: pos == Vec3::zeros() }
    }

    fn with_pose(self, pose: Pose) -> Self {
        Self { pose, is_centered: false, ..self }
    }

    #[inline]
    pub fn on(&self, body: &Pose) -> Placed<'_> {
        Placed { convex: &self.convex, pose: if self.is_centered { *body } else { body.then(&self.pose) } }
    }

    /// How far it reaches from its body's origin, at the most.
    fn reach(&self) -> f64 {
        match &self.convex {
            Convex::Triangle(it) => {
                it.corners.iter().map(|&at| self.pose.point(at).norm()).fold(0.0, f64::max)
            }
            _ => self.pose.pos.norm() + self.radii[1],
        }
    }
}

impl std::fmt::Debug for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &*self.0.outline {
            Outline::Sphere { radius } => write!(f, "sphere({radius})"),
            Outline::Cuboid { size: [w, h, d] } => write!(f, "cuboid([{w}, {h}, {d}])"),
            Outline::Capsule { radius, height } => write!(f, "capsule({radius}, {height})"),
            Outline::Cylinder { radius, height } => write!(f, "cylinder({radius}, {height})"),
            Outline::Cone { radius, height } => write!(f, "cone({radius}, {height})"),
            Outline::Ellipsoid { radii: [x, y, z] } => write!(f, "ellipsoid([{x}, {y}, {z}])"),
            Outline::Heightfield(field) => {
                write!(f, "heightfield of {} by {} heights", field.counts()[0], field.counts()[1])
            }
            Outline::Convex { points } => write!(f, "convex of {} points", points.len()),
            Outline::Mesh(mesh) => write!(f, "mesh of {} triangles", mesh.triangles.len()),
            Outline::Compound { parts } | Outline::Placed { parts } => {
                write!(f, "compound of {}", text::count(parts.len(), "part"))
            }
        }
    }
}

impl Shape {
    /// A ball.
    pub fn sphere(radius: f64) -> Result<Self> {
        Self::of(Outline::Sphere { radius })
    }

    /// A box of these full sizes.
    pub fn cuboid(size: impl Into<Vec3>) -> Result<Self> {
        Self::of(Outline::Cuboid { size: size.into().into() })
    }

    /// A cylinder of this height along y, with a half ball added at each end.
    pub fn capsule(radius: f64, height: f64) -> Result<Self> {
        Self::of(Outline::Capsule { radius, height })
    }

    /// A cylinder along y.
    pub fn cylinder(radius: f64, height: f64) -> Result<Self> {
        Self::of(Outline::Cylinder { radius, height })
    }

    /// A cone with its tip along y. Its base is a quarter of its height below its centre.
    pub fn cone(radius: f64, height: f64) -> Result<Self> {
        Self::of(Outline::Cone { radius, height })
    }

    /// An ellipsoid with these radii along x, y and z.
    pub fn ellipsoid(radii: impl Into<Vec3>) -> Result<Self> {
        Self::of(Outline::Ellipsoid { radii: radii.into().into() })
    }

    /// Terrain for a fixed body. `heights[i][j]` is y at the i-th x and the j-th z, over a width and a depth
    /// about the body's position.
    ///
    /// ```
    /// let ramp = sprung::Shape::heightfield([[0.0, 0.0], [1.0, 1.0]], [4.0, 2.0])?;
    /// assert_eq!(ramp.vertices()[3], sprung::Vec3::new(2.0, 1.0, 1.0));
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn heightfield(
        heights: impl IntoIterator<Item = impl IntoIterator<Item = f64>>,
        size: [f64; 2],
    ) -> Result<Self> {
        let heights = heights.into_iter().map(|row| row.into_iter().collect()).collect();
        Self::of(Outline::Heightfield(Heightfield { heights, size }))
    }

    /// The convex hull of the points.
    pub fn convex(points: impl IntoIterator<Item = impl Into<Vec3>>) -> Result<Self> {
        Self::of(Outline::Convex { points: points.into_iter().map(|point| point.into().into()).collect() })
    }

    /// Shapes of one density, each with the place of its centre and its rotation. An overlap counts twice.
    pub fn compound(parts: impl IntoIterator<Item = (Shape, Vec3, Quat)>) -> Result<Self> {
        Self::of_parts(parts, |parts| Outline::Compound { parts })
    }

    /// The same, which is not moved to put its centre at the origin.
    pub(crate) fn placed(parts: impl IntoIterator<Item = (Shape, Vec3, Quat)>) -> Result<Self> {
        Self::of_parts(parts, |parts| Outline::Placed { parts })
    }

    fn of_parts(
        parts: impl IntoIterator<Item = (Shape, Vec3, Quat)>,
        outline: fn(Vec<Part>) -> Outline,
    ) -> Result<Self> {
        let part = |(shape, pos, rot): (Shape, Vec3, Quat)| {
            (Part { shape: shape.outline().clone(), pos: pos.into(), rot: super::parts_of(&rot) }, shape)
        };
        let (parts, shapes) = parts.into_iter().map(part).unzip();
        Self::build(Arc::new(outline(parts)), shapes)
    }

    /// The space that it fills. An open mesh fills none.
    pub fn volume(&self) -> f64 {
        self.0.moments.volume
    }

    /// Where its centre of mass lay among the points or parts that it was given. Zero for a heightfield and
    /// an open mesh, which are not moved.
    pub fn center(&self) -> Vec3 {
        self.0.moments.center
    }

    /// The points of its surface, in the body's axes. Those of a curved shape lie on it, 32 to a turn.
    pub fn vertices(&self) -> Vec<Vec3> {
        RenderMesh::welded(self).vertices.into_iter().map(Vec3::from).collect()
    }

    /// Its surface, by places in [`vertices`](Self::vertices). Each triangle runs anticlockwise, seen from outside.
    pub fn triangles(&self) -> Vec<[usize; 3]> {
        RenderMesh::welded(self).triangles.into_iter().map(|it| it.map(|at| at as usize)).collect()
    }

    /// Its surface, where its points were given.
    pub(crate) fn mesh_as_given(&self) -> Mesh {
        let mut mesh = RenderMesh::welded(self);
        mesh.vertices.iter_mut().for_each(|vertex| *vertex = (Vec3::from(*vertex) + self.center()).into());
        mesh
    }

    /// Refuses terrain as the shape of a body that can move.
    pub(crate) fn check_movable(&self, body: impl FnOnce() -> String) -> Result<()> {
        let Some(terrain) = &self.0.terrain else { return Ok(()) };
        let (why, remedy) = match terrain {
            Terrain::Heightfield => ("a heightfield is for fixed bodies only", None),
            Terrain::OpenMesh { fault, remedy } => (fault.as_str(), remedy.as_ref()),
        };
        let or_else = remedy.map(|remedy| format!("; or {remedy}")).unwrap_or_default();
        Err(Error::invalid(format!("{} must be fixed to have this shape: {why}", body()))
            .with_help(format!("give it `fixed: true`{or_else}")))
    }

    pub(crate) fn of(outline: impl Into<Arc<Outline>>) -> Result<Self> {
        let outline = outline.into();
        let parts = if let Outline::Compound { parts } | Outline::Placed { parts } = &*outline {
            &parts[..]
        } else {
            &[]
        };
        let shapes = parts.iter().map(|part| Self::of(part.shape.clone())).collect::<Result<_>>()?;
        Self::build(outline, shapes)
    }

    /// `shapes` are those of a compound's parts.
    fn build(outline: Arc<Outline>, shapes: Vec<Self>) -> Result<Self> {
        let depth = shapes.iter().map(|shape| shape.0.depth + 1).max().unwrap_or(0);
        let Built { moments, pieces, parts, surface, terrain } = match &*outline {
            Outline::Compound { parts } => assemble(parts, shapes, depth, true)?,
            Outline::Placed { parts } => assemble(parts, shapes, depth, false)?,
            Outline::Mesh(mesh) => of_mesh(mesh)?,
            Outline::Heightfield(field) => of_heightfield(field)?,
            simple => Built::convex(of_convex(simple)?),
        };
        let reach = pieces.iter().map(Piece::reach).fold(0.0, f64::max);
        let has_inertia = moments.gyration().diagonal().iter().all(|moment| moment.is_normal());
        if !(1e-30..=1e30).contains(&reach) || !(has_inertia || terrain.is_some()) {
            return Err(out_of_range());
        }
        let origin = Pose::at(Vec3::zeros());
        let tree = Tree::new(pieces.iter().map(|piece| piece.on(&origin).bounds()).collect());
        let [has_interior, has_sheets] = [true, false].map(|is_solid| {
            pieces
                .iter()
                .any(|piece| matches!(&piece.convex, Convex::Triangle(it) if it.is_solid == is_solid))
        });
        let solid = Solid {
            outline,
            moments,
            pieces,
            tree,
            parts,
            surface,
            terrain,
            has_interior,
            has_sheets,
            reach,
            depth,
        };
        Ok(Self(Arc::new(solid)))
    }

    pub(crate) fn outline(&self) -> &Arc<Outline> {
        &self.0.outline
    }

    /// The inertia of a mass of 1.
    pub(crate) fn gyration(&self) -> Mat3 {
        match self.0.terrain {
            // It never turns, so that of a ball will do.
            Some(_) => Mat3::identity() * (0.4 * self.reach().powi(2)),
            None => self.0.moments.gyration(),
        }
    }

    /// Whether it has triangles that enclose material.
    pub(crate) fn has_interior(&self) -> bool {
        self.0.has_interior
    }

    /// Whether it has the triangles of an open mesh.
    pub(crate) fn has_sheets(&self) -> bool {
        self.0.has_sheets
    }

    /// The radius of a ball about its centre that holds it.
    pub(crate) fn reach(&self) -> f64 {
        self.0.reach
    }

    pub(super) fn parts(&self) -> &[(Self, Pose)] {
        &self.0.parts
    }

    /// The corners of each piece, if they are the triangles of one mesh or heightfield.
    pub(crate) fn surface(&self) -> Option<&[[Vec3; 3]]> {
        self.0.surface.as_ref().map(|surface| &surface.0[..])
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.0.pieces
    }

    /// Its only piece, if that has the body's pose.
    pub(crate) fn centered_convex(&self) -> Option<&Convex> {
        if let [piece] = self.pieces() { piece.is_centered.then_some(&piece.convex) } else { None }
    }

    /// Of the pieces.
    pub(crate) fn tree(&self) -> &Tree {
        &self.0.tree
    }

    /// The signed distance of a point in its axes from the nearest piece, and the direction in which that grows. It may be
    /// `None` beyond `reach`.
    pub(crate) fn distance_within(&self, local: Vec3, reach: f64) -> Option<(f64, Vec3)> {
        let origin = Pose::at(Vec3::zeros());
        let near = self.tree().meeting(&Bounds::around(local, reach)).into_iter();
        near.map(|at| self.pieces()[at].on(&origin).distance(local)).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    pub(crate) fn contains(&self, local: Vec3) -> bool {
        match &*self.0.outline {
            Outline::Compound { .. } | Outline::Placed { .. } => {
                self.0.parts.iter().any(|(part, pose)| part.contains(pose.local(local)))
            }
            _ => {
                let (rounding, origin) = (1e-14 * self.reach(), Pose::at(Vec3::zeros()));
                let holds = |at: usize| self.pieces()[at].on(&origin).distance(local).0 <= rounding;
                self.encloses(local)
                    || self.tree().meeting(&Bounds::around(local, rounding)).into_iter().any(holds)
            }
        }
    }
}

fn out_of_range() -> Error {
    Error::invalid("the shape is too large or too small to have an inertia")
        .with_help("keep its sizes between 1e-30 and 1e30")
}

fn of_convex(outline: &Outline) -> Result<(Moments, Piece)> {
    let lathed = |radius: f64, height: f64, top: f64| -> Result<Convex> {
        Ok(Convex::Lathed { radii: [positive("r", radius)?, top], half: positive("h", height)? / 2.0 })
    };
    let round = |radius: f64, height: f64| -> Result<(Moments, Convex)> {
        let convex = Convex::Round { radius: positive("r", radius)?, half: non_negative("h", height)? / 2.0 };
        Ok((Moments::capsule(radius, height), convex))
    };
    let (moments, convex) = match *outline {
        Outline::Sphere { radius } => round(radius, 0.0)?,
        Outline::Capsule { radius, height } => round(radius, height)?,
        Outline::Cylinder { radius, height } => {
            (Moments::cylinder(radius, height), lathed(radius, height, radius)?)
        }
        Outline::Cone { radius, height } => (Moments::cone(radius, height), lathed(radius, height, 0.0)?),
        Outline::Cuboid { size } => {
            size.iter().try_for_each(|&side| positive("size", side).map(drop))?;
            (Moments::cuboid(size.into()), Convex::Polytope(Polytope::cuboid(Vec3::from(size) / 2.0).into()))
        }
        Outline::Ellipsoid { radii } => {
            radii.iter().try_for_each(|&radius| positive("radii", radius).map(drop))?;
            match radii == [radii[0]; 3] {
                true => round(radii[0], 0.0)?,
                false => (Moments::ellipsoid(radii.into()), Convex::Ellipsoid(radii.into())),
            }
        }
        Outline::Convex { ref points } => {
            return of_hull(points)?.ok_or_else(|| {
                Error::invalid("the shape is degenerate: its points lie in one plane, and enclose no volume")
                    .with_help("give four or more points that span all three directions")
            });
        }
        Outline::Mesh(_) | Outline::Heightfield(_) | Outline::Compound { .. } | Outline::Placed { .. } => {
            unreachable!("these have many pieces")
        }
    };
    Ok((moments, Piece::new(convex, -moments.center)))
}

fn mean_of(points: &[[f64; 3]]) -> Vec3 {
    points.iter().map(|&point| Vec3::from(point) / points.len() as f64).sum()
}

pub(super) fn check_points(name: &str, points: &[[f64; 3]]) -> Result<()> {
    all_finite(name, points.as_flattened())?;
    if points.as_flattened().iter().any(|x| x.abs() > 1e30) { Err(out_of_range()) } else { Ok(()) }
}

/// `None` if the points lie in one plane.
fn of_hull(points: &[[f64; 3]]) -> Result<Option<(Moments, Piece)>> {
    check_points("points", points)?;
    budget::reserve(points.len(), size_of::<Vec3>())?;
    let mean = mean_of(points);
    let hull = Polytope::hull(&points.iter().map(|&point| Vec3::from(point) - mean).collect::<Vec<_>>())?;
    Ok(hull.map(|mut hull| {
        let mut moments = Moments::enclosed(hull.triangles());
        hull.center_on(moments.center);
        moments.center += mean;
        (moments, Piece::new(Convex::Polytope(hull.into()), Vec3::zeros()))
    }))
}

/// A convex mesh is one piece, and any other has one for each triangle.
fn of_mesh(mesh: &Mesh) -> Result<Built> {
    mesh.check()?;
    let (moments, mut surface) = match mesh.solid() {
        Err(error) if error.kind() == ErrorKind::Invalid => {
            let (fault, remedy) = (error.message().into(), error.help().map(String::from));
            let terrain = Terrain::OpenMesh { fault, remedy };
            return Built::triangles(Moments::of_terrain(0.0), mesh.sheet()?, Some(terrain));
        }
        solid => solid?,
    };
    surface.0.iter_mut().flatten().for_each(|corner| *corner -= moments.center);
    let mut corners: Vec<[f64; 3]> = surface.0.iter().flatten().map(|&corner| corner.into()).collect();
    corners.sort_unstable_by_key(|corner| corner.map(f64::to_bits));
    corners.dedup();
    // Small shells far apart may have too thin a hull.
    if let Some((hull_bulk, hull)) = of_hull(&corners)?
        && (moments.volume / hull_bulk.volume - 1.0).abs() < 1e-6
    {
        let pose = Pose { pos: hull_bulk.center, ..hull.pose };
        return Ok(Built::convex((moments, hull.with_pose(pose))));
    }
    Built::triangles(moments, surface, None)
}

fn of_heightfield(field: &Heightfield) -> Result<Built> {
    let block = field.block()?;
    let volume = Moments::enclosed(block.0.iter().copied()).volume;
    Built::triangles(Moments::of_terrain(volume), block, Some(Terrain::Heightfield))
}

fn assemble(parts: &[Part], shapes: Vec<Shape>, depth: usize, is_centered: bool) -> Result<Built> {
    const MAX_PIECES: usize = 2_000_000;
    const MAX_DEPTH: usize = 8;
    if parts.is_empty() {
        return Err(Error::invalid("a compound needs one part at least"));
    }
    let count: usize = shapes.iter().map(|shape| shape.pieces().len()).sum();
    if depth > MAX_DEPTH || count > MAX_PIECES {
        let message = format!("a compound may be nested {MAX_DEPTH} deep, and have {MAX_PIECES} pieces");
        return Err(Error::invalid(message).with_help("use fewer parts, in one list"));
    }
    budget::reserve(count, 2 * size_of::<Piece>())?;
    let pose = |part: &Part| {
        all_finite("pos", &part.pos)?;
        Ok(Pose::new(part.pos.into(), unit_rotation("rot", part.rot)?))
    };
    let poses = parts.iter().map(pose).collect::<Result<Vec<_>>>()?;
    let mut placed: Vec<(Shape, Pose)> = shapes.into_iter().zip(poses).collect();
    let terrain = placed.iter().find_map(|(shape, _)| shape.0.terrain.clone());
    let bulks: Vec<Moments> = placed.iter().map(|(shape, pose)| shape.0.moments.placed(pose)).collect();
    let mut moments = match terrain {
        Some(_) => Moments::of_terrain(bulks.iter().map(|bulk| bulk.volume).sum()),
        None => Moments::union(&bulks),
    };
    if !is_centered {
        moments.center = Vec3::zeros();
    }
    placed.iter_mut().for_each(|(_, pose)| pose.pos -= moments.center);
    let pieces = placed.iter().flat_map(|(shape, pose)| {
        shape.pieces().iter().map(|piece| piece.clone().with_pose(pose.then(&piece.pose)))
    });
    Ok(Built { moments, pieces: pieces.collect(), parts: placed, surface: None, terrain })
}
