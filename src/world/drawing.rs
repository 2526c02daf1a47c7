//! What a host needs to draw a world with its own renderer.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::World;
use crate::collision::Solid;
use crate::error::Result;
use crate::geometry::{Outline, Quat, RenderMesh, Shape, Vec3, smooth_normals};
use crate::model::{Body, BodyId, End, JointForm, Surface, Thing, Value};
use crate::text;

/// A mesh at its place. A point `p` of the mesh is at `pos + rot * p.component_mul(&scale)`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Drawing {
    /// The same from frame to frame, and never given to another drawing of this [`Drawer`].
    pub id: u64,
    /// A body, a plane, a surface, a spring, a rod or a rope. A body from a model file may have several drawings.
    pub thing: Thing,
    /// As [`World::drawn_position`] gives it.
    pub pos: Vec3,
    /// The same for its rotation.
    pub rot: Quat,
    /// Along the mesh's own axes. A particle's is its radius, which may be 0.
    pub scale: Vec3,
    /// Drawings of one shape share it. Only that of a surface changes, at each update.
    pub mesh: Arc<RenderMesh>,
    /// Red, green and blue in sRGB, if it has a colour.
    pub color: Option<[u8; 3]>,
    /// Whether it has come with the last update. A thing whose shape changes is removed, and comes anew.
    pub is_new: bool,
}

/// Follows a world from frame to frame, through restores and reloads too.
///
/// ```
/// use sprung::{Drawer, RigidBody, Shape, World};
///
/// let (mut world, mut drawer) = (World::new(), Drawer::new());
/// let block = world.add_body(RigidBody::at([0.0; 3]).shape(Shape::cuboid([1.0; 3])?).color("red"))?;
/// for it in drawer.update(&world)? {
///     assert_eq!((it.is_new, it.mesh.triangles.len(), it.color), (true, 12, Some([255, 0, 0])));
/// }
/// world.remove(block)?;
/// assert_eq!(drawer.update(&world)?.count(), 0);
/// assert_eq!(drawer.removed()[0].thing, block.into());
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Default)]
pub struct Drawer {
    /// By thing; a body's with the body as it was.
    known: FxHashMap<Thing, (Option<Body>, Vec<Drawing>)>,
    order: Vec<Thing>,
    removed: Vec<Drawing>,
    /// By the address of a shape's outline, which it keeps.
    meshes: FxHashMap<usize, (Arc<Outline>, Arc<RenderMesh>)>,
    /// A ball of radius 1, a cylinder of radius and height 1, and a square of 2 by 2.
    units: Option<[Arc<RenderMesh>; 3]>,
    count: u64,
}

type Placement = (Vec3, Quat, Vec3);

impl Drawer {
    /// One that has seen nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Each visible thing. Those are the bodies with a shape, the particles that are in no surface, the planes as squares of
    /// 2 km, the surfaces, and the springs, rods and ropes that are not within a surface. A sensor needs a colour.
    pub fn update(&mut self, world: &World) -> Result<impl Iterator<Item = &Drawing> + use<'_>> {
        let (model, [ball, cylinder, square]) = (world.model(), self.units()?);
        let mut before = std::mem::take(&mut self.known);
        self.order.clear();
        self.removed.clear();
        let mut is_corner = vec![false; model.body_count()];
        model
            .surfaces
            .items()
            .iter()
            .flat_map(|it| it.rows(model))
            .flatten()
            .for_each(|row| is_corner[row] = true);
        for (row, (id, body)) in model.bodies.iter().enumerate() {
            let is_hidden = body.rigid().map_or(is_corner[row], |_| false)
                || (body.material().is_sensor && body.color().is_none());
            let scale = Vec3::repeat(if body.rigid().is_some() { 1.0 } else { body.radius });
            let known = before.get(&id.into()).filter(|it| it.0.as_ref().is_some_and(|it| it.is_same(body)));
            let parts = match known {
                _ if is_hidden => continue,
                Some((_, drawings)) => drawings.iter().map(|it| (it.mesh.clone(), it.color)).collect(),
                None => self.parts_of(world, body, before.get(&id.into()), &ball),
            };
            self.show(
                &mut before,
                (id.into(), Some(body.clone())),
                (world.drawn_position(id)?, world.drawn_rotation(id)?, scale),
                parts,
            );
        }
        for (id, plane) in model.planes.iter() {
            let (pose, color) = (Solid::of_plane(plane).1, world.rgb(plane.color.as_ref()));
            self.show(
                &mut before,
                (id.into(), None),
                (pose.pos, pose.rotation(), Vec3::new(1e3, 1.0, 1e3)),
                vec![(square.clone(), color)],
            );
        }
        for (id, surface) in model.surfaces.iter() {
            let of_corner = || surface.corners().into_iter().find_map(|it| world.color(it).ok()?);
            let parts = vec![(
                Arc::new(mesh_of(world, surface)?),
                world.rgb(surface.options.color.as_ref().or_else(of_corner)),
            )];
            self.show(
                &mut before,
                (id.into(), None),
                (Vec3::zeros(), Quat::identity(), Vec3::repeat(1.0)),
                parts,
            );
        }
        let rods = model.whole_joints().filter(|it| it.1.kind.form == JointForm::Distance);
        let links = model
            .springs
            .iter()
            .map(|(id, it)| (id.into(), &it.ends[..]))
            .chain(rods.map(|(id, it)| (id.into(), &it.ends[..])));
        for (thing, ends) in
            links.filter(|it| !it.1.iter().all(|end| model.row_of(end).is_some_and(|row| is_corner[row])))
        {
            let (a, b) = (drawn_end(world, &ends[0])?, drawn_end(world, &ends[1])?);
            let down = || Quat::from_scaled_axis(Vec3::x() * std::f64::consts::PI);
            let (rot, length) =
                (Quat::rotation_between(&Vec3::y(), &(b - a)).unwrap_or_else(down), (b - a).norm());
            self.show(
                &mut before,
                (thing, None),
                ((a + b) / 2.0, rot, length * Vec3::new(0.01, 1.0, 0.01)),
                vec![(cylinder.clone(), None)],
            );
        }
        self.removed.extend(before.into_values().flat_map(|it| it.1));
        self.removed.sort_by_key(|it| it.id);
        self.meshes.retain(|_, it| Arc::strong_count(&it.1) > 1);
        let known = &self.known;
        Ok(self.order.iter().flat_map(move |thing| &known[thing].1))
    }

    /// Those that the last update has found gone, as they were last drawn.
    pub fn removed(&self) -> &[Drawing] {
        &self.removed
    }

    fn units(&mut self) -> Result<[Arc<RenderMesh>; 3]> {
        if let Some(units) = &self.units {
            return Ok(units.clone());
        }
        let square = RenderMesh::flat(
            &[[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]].map(|[x, z]| Vec3::new(x, 0.0, z)),
        );
        let all = [RenderMesh::of(&Shape::sphere(1.0)?), RenderMesh::of(&Shape::cylinder(1.0, 1.0)?), square];
        Ok(self.units.insert(all.map(Arc::new)).clone())
    }

    /// A mesh stays the same while its shape does, though a restore or a reload has made that anew.
    fn parts_of(
        &mut self,
        world: &World,
        body: &Body,
        before: Option<&(Option<Body>, Vec<Drawing>)>,
        ball: &Arc<RenderMesh>,
    ) -> Vec<(Arc<RenderMesh>, Option<[u8; 3]>)> {
        let color = world.rgb(body.color());
        let kept = |at: usize, mesh: Arc<RenderMesh>| {
            let earlier = before.and_then(|it| it.1.get(at)).map(|it| &it.mesh);
            earlier.filter(|&it| Arc::ptr_eq(it, &mesh) || *it == mesh).cloned().unwrap_or(mesh)
        };
        match (body.visuals(), body.rigid().map(|it| &it.shape)) {
            (Some(visuals), _) => {
                let tint =
                    |own: Option<[f64; 3]>| color.or_else(|| world.rgb(own.map(Value::Vector).as_ref()));
                (0..)
                    .zip(visuals.iter())
                    .map(|(at, it)| (kept(at, RenderMesh::of_part(&it.part).into()), tint(it.color)))
                    .collect()
            }
            (_, Some(Some(shape))) => {
                let (outline, made) =
                    (shape.outline(), || (shape.outline().clone(), RenderMesh::of(shape).into()));
                let (_, mesh) = self.meshes.entry(Arc::as_ptr(outline).addr()).or_insert_with(made);
                *mesh = kept(0, mesh.clone());
                vec![(mesh.clone(), color)]
            }
            (_, Some(None)) => Vec::new(),
            (_, None) => vec![(ball.clone(), color)],
        }
    }

    fn show(
        &mut self,
        before: &mut FxHashMap<Thing, (Option<Body>, Vec<Drawing>)>,
        (thing, body): (Thing, Option<Body>),
        (pos, rot, scale): Placement,
        parts: Vec<(Arc<RenderMesh>, Option<[u8; 3]>)>,
    ) {
        let (mut earlier, mut drawings) =
            (before.remove(&thing).unwrap_or_default().1.into_iter(), Vec::new());
        for (mesh, color) in parts {
            let is_same = |it: &Drawing| {
                Arc::ptr_eq(&it.mesh, &mesh)
                    || (matches!(thing, Thing::Surface(_)) && it.mesh.triangles == mesh.triangles)
            };
            let last = earlier.next();
            let known = last.as_ref().filter(|it| is_same(it)).map(|it| it.id);
            self.removed.extend(last.filter(|_| known.is_none()));
            self.count += u64::from(known.is_none());
            drawings.push(Drawing {
                id: known.unwrap_or(self.count),
                thing,
                pos,
                rot,
                scale,
                mesh,
                color,
                is_new: known.is_none(),
            });
        }
        self.removed.extend(earlier);
        self.order.push(thing);
        self.known.insert(thing, (body, drawings));
    }
}

fn drawn_end(world: &World, end: &End) -> Result<Vec3> {
    match *end {
        End::Body(id) => world.drawn_position(id),
        End::Offset(id, local) => Ok(world.drawn_position(id)? + world.drawn_rotation(id)? * local),
        End::Point(point) => Ok(point),
        End::Path(ref path) => Ok(world.path_motion(path)?.0),
    }
}

fn mesh_of(world: &World, surface: &Surface) -> Result<RenderMesh> {
    let corners = surface.corners();
    let places: FxHashMap<BodyId, u32> = corners.iter().copied().zip(0..).collect();
    let positions = corners.iter().map(|&id| world.drawn_position(id)).collect::<Result<Vec<_>>>()?;
    let triangles: Vec<[u32; 3]> = surface.triangles.iter().map(|it| it.map(|id| places[&id])).collect();
    Ok(RenderMesh { normals: smooth_normals(&positions, &triangles), positions, triangles })
}

impl World {
    /// A CSS colour, or [r, g, b] from 0 to 1.
    pub(crate) fn rgb(&self, color: Option<&Value>) -> Option<[u8; 3]> {
        let Value::Text(name) = color? else {
            return color?.as_vec3().map(|rgb| rgb.map(|part| (255.0 * part).round() as u8).into());
        };
        let found = name.replace([' ', '_'], "").parse::<svgtypes::Color>().ok();
        if found.is_none() {
            let help = "use a CSS name such as \"tomato\", \"#rrggbb\", or [r, g, b] from 0 to 1";
            self.host.warn(text::unknown("color", name, []).with_help(help));
        }
        found.map(|color| [color.red, color.green, color.blue])
    }
}
