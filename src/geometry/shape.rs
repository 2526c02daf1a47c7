//! The shapes of rigid bodies.

use std::sync::Arc;

use super::mass::Moments;
use super::mesh::{Mesh, Surface};
use super::polytope::Polytope;
use super::{Bounds, Convex, Mat3, Placed, Pose, Quat, Tree, Vec3, unit_rotation};
use crate::check::{all_finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::platform::budget;
use crate::text;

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
    /// That of a mesh which is not convex, about its centre.
    surface: Option<Surface>,
    reach: f64,
    depth: usize,
}

/// A shape as it was given, which is what state files hold.
#[derive(Debug)]
pub(crate) enum Outline {
    Sphere { radius: f64 },
    Cuboid { size: [f64; 3] },
    Capsule { radius: f64, height: f64 },
    Cylinder { radius: f64, height: f64 },
    Cone { radius: f64, height: f64 },
    Convex { points: Vec<[f64; 3]> },
    Mesh(Mesh),
    Compound { parts: Vec<Part> },
}

#[derive(Debug)]
pub(crate) struct Part {
    pub shape: Arc<Outline>,
    pub pos: [f64; 3],
    pub rot: [f64; 4],
}

/// A convex part of a shape.
#[derive(Clone)]
pub(crate) struct Piece {
    pub convex: Convex,
    pub pose: Pose,
    /// How far its surface is from its origin, at the least and at the most.
    pub radii: [f64; 2],
}

impl Piece {
    pub fn new(convex: Convex, pos: Vec3) -> Self {
        Self { radii: convex.radii(), convex, pose: Pose::at(pos) }
    }

    pub fn on(&self, body: &Pose) -> Placed<'_> {
        Placed { convex: &self.convex, pose: body.then(&self.pose) }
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
            Outline::Convex { points } => write!(f, "convex of {} points", points.len()),
            Outline::Mesh(mesh) => write!(f, "mesh of {} triangles", mesh.triangles.len()),
            Outline::Compound { parts } => write!(f, "compound of {}", text::count(parts.len(), "part")),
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

    /// The convex hull of the points.
    pub fn convex(points: impl IntoIterator<Item = impl Into<Vec3>>) -> Result<Self> {
        Self::of(Outline::Convex { points: points.into_iter().map(|point| point.into().into()).collect() })
    }

    /// Shapes of one density, each with the place of its centre and its rotation. An overlap counts twice.
    pub fn compound(parts: impl IntoIterator<Item = (Shape, Vec3, Quat)>) -> Result<Self> {
        let part = |(shape, pos, rot): (Shape, Vec3, Quat)| {
            (Part { shape: shape.outline().clone(), pos: pos.into(), rot: super::parts_of(&rot) }, shape)
        };
        let (parts, shapes) = parts.into_iter().map(part).unzip();
        Self::build(Arc::new(Outline::Compound { parts }), shapes)
    }

    /// The space that it fills.
    pub fn volume(&self) -> f64 {
        self.0.moments.volume
    }

    /// Where its centre of mass lay among the points or parts that it was given.
    pub fn center(&self) -> Vec3 {
        self.0.moments.center
    }

    pub(crate) fn of(outline: impl Into<Arc<Outline>>) -> Result<Self> {
        let outline = outline.into();
        let parts = if let Outline::Compound { parts } = &*outline { &parts[..] } else { &[] };
        let shapes = parts.iter().map(|part| Self::of(part.shape.clone())).collect::<Result<_>>()?;
        Self::build(outline, shapes)
    }

    /// `shapes` are those of a compound's parts.
    fn build(outline: Arc<Outline>, shapes: Vec<Self>) -> Result<Self> {
        let depth = shapes.iter().map(|shape| shape.0.depth + 1).max().unwrap_or(0);
        let (mut parts, mut surface) = (Vec::new(), None);
        let (moments, pieces);
        match &*outline {
            Outline::Compound { parts: given } => (moments, pieces, parts) = assemble(given, shapes, depth)?,
            Outline::Mesh(mesh) => (moments, pieces, surface) = of_mesh(mesh)?,
            simple => (moments, pieces) = of_convex(simple).map(|(moments, piece)| (moments, vec![piece]))?,
        }
        let reach = pieces.iter().map(|piece| piece.pose.pos.norm() + piece.radii[1]).fold(0.0, f64::max);
        let has_inertia = moments.gyration().diagonal().iter().all(|moment| moment.is_normal());
        if !(1e-30..=1e30).contains(&reach) || !has_inertia {
            return Err(out_of_range());
        }
        let tree =
            Tree::new(pieces.iter().map(|piece| Bounds::around(piece.pose.pos, piece.radii[1])).collect());
        Ok(Self(Arc::new(Solid { outline, moments, pieces, tree, parts, surface, reach, depth })))
    }

    pub(crate) fn outline(&self) -> &Arc<Outline> {
        &self.0.outline
    }

    /// The inertia of a mass of 1.
    pub(crate) fn gyration(&self) -> Mat3 {
        self.0.moments.gyration()
    }

    /// The radius of a ball about its centre that holds it.
    pub(crate) fn reach(&self) -> f64 {
        self.0.reach
    }

    pub(super) fn parts(&self) -> &[(Self, Pose)] {
        &self.0.parts
    }

    pub(super) fn surface(&self) -> Option<&Surface> {
        self.0.surface.as_ref()
    }

    pub(crate) fn pieces(&self) -> &[Piece] {
        &self.0.pieces
    }

    /// Of the pieces.
    pub(crate) fn tree(&self) -> &Tree {
        &self.0.tree
    }

    pub(crate) fn contains(&self, local: Vec3) -> bool {
        match &*self.0.outline {
            Outline::Compound { .. } => {
                self.0.parts.iter().any(|(part, pose)| part.contains(pose.local(local)))
            }
            _ if let Some(surface) = self.surface() => surface.contains(local),
            _ => self.pieces()[0].on(&Pose::at(Vec3::zeros())).distance(local).0 <= 1e-14 * self.reach(),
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
        Outline::Convex { ref points } => {
            return of_hull(points)?.ok_or_else(|| {
                Error::invalid("the shape is degenerate: its points lie in one plane, and enclose no volume")
                    .with_help("give four or more points that span all three directions")
            });
        }
        Outline::Mesh(_) | Outline::Compound { .. } => unreachable!("these have many pieces"),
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
fn of_mesh(mesh: &Mesh) -> Result<(Moments, Vec<Piece>, Option<Surface>)> {
    const BYTES_PER_PIECE: usize = 1200;
    let (moments, mut surface) = mesh.solid()?;
    surface.0.iter_mut().flatten().for_each(|corner| *corner -= moments.center);
    let mut corners: Vec<[f64; 3]> = surface.0.iter().flatten().map(|&corner| corner.into()).collect();
    corners.sort_unstable_by_key(|corner| corner.map(f64::to_bits));
    corners.dedup();
    // Small shells far apart may have too thin a hull.
    if let Some((hull_bulk, mut hull)) = of_hull(&corners)?
        && (moments.volume / hull_bulk.volume - 1.0).abs() < 1e-6
    {
        hull.pose.pos = hull_bulk.center;
        return Ok((moments, vec![hull], None));
    }
    budget::reserve(surface.0.len(), BYTES_PER_PIECE)?;
    let pieces = surface.0.iter().copied().filter_map(Polytope::beneath);
    let pieces = pieces.map(|(polytope, center)| Piece::new(Convex::Polytope(polytope.into()), center));
    Ok((moments, pieces.collect(), Some(surface)))
}

type Assembled = (Moments, Vec<Piece>, Vec<(Shape, Pose)>);

fn assemble(parts: &[Part], shapes: Vec<Shape>, depth: usize) -> Result<Assembled> {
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
    let moments =
        Moments::union(&placed.iter().map(|(shape, pose)| shape.0.moments.placed(pose)).collect::<Vec<_>>());
    placed.iter_mut().for_each(|(_, pose)| pose.pos -= moments.center);
    let pieces = placed.iter().flat_map(|(shape, pose)| {
        shape.pieces().iter().map(|piece| Piece { pose: pose.then(&piece.pose), ..piece.clone() })
    });
    Ok((moments, pieces.collect(), placed))
}
