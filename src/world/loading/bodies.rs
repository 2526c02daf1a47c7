//! A loaded model's bodies and planes, with their shapes, their looks and their rules of contact.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::unused_name;
use crate::collision::{overlapping_pairs, shapes_overlap};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Mesh, Outline, Part, Pose, Shape, Vec3, parts_of};
use crate::io::robot::{Freedom, Geom, Surface};
use crate::model::{BodyId, Filter, Material, Plane, Value, Visual};
use crate::numerics::DisjointSets;
use crate::world::{Joint, RigidBody, World};

/// A shape, with its pose in its body's axes.
type Placed<'a> = (&'a Geom, Pose);

/// The shapes of one body that behave alike in contact. Each such set is a body of the world; the first of an owner
/// bears its joints, and the others are welded to that.
struct ShapeSet<'a> {
    owner: usize,
    /// The first link that it is made of, for its name.
    link: usize,
    surface: Option<Surface>,
    geoms: Vec<Placed<'a>>,
}

/// The share of a body's mass that each further set takes along. It is laid out as the whole is, and so changes no motion.
const SHARE_OF_SET: f64 = 1e-3;

impl Plan {
    fn shape_sets(&self) -> Vec<ShapeSet<'_>> {
        let (mut sets, members, description) = (Vec::new(), self.members(), &self.description);
        for owner in [0].into_iter().chain(self.moving()) {
            let (first, pose) = (sets.len(), self.body_pose(owner, &self.zero));
            let link = members[owner]
                .iter()
                .copied()
                .find(|&it| description.links[it].name.is_some())
                .unwrap_or(owner);
            sets.push(ShapeSet { owner, link, surface: None, geoms: Vec::new() });
            let is_alone = |geom: &Geom| {
                geom.outline.is_none()
                    || (description.is_mjcf && owner == 0)
                    || description
                        .pairs
                        .iter()
                        .any(|it| geom.name.as_ref().is_some_and(|name| it.0.contains(name)))
            };
            for (link, geom) in members[owner]
                .iter()
                .flat_map(|&link| description.links[link].geoms.iter().map(move |it| (link, it)))
            {
                let fits = |set: &ShapeSet| {
                    let is_alike =
                        set.surface.is_none() || !description.is_mjcf || set.surface == geom.contact;
                    geom.contact.is_none()
                        || (is_alike
                            && !is_alone(geom)
                            && !set.geoms.iter().any(|it| it.0.contact.is_some() && is_alone(it.0)))
                };
                let place = (first..sets.len())
                    .take(if is_alone(geom) { 1 } else { usize::MAX })
                    .find(|&at| fits(&sets[at]))
                    .unwrap_or(sets.len());
                sets.extend((place == sets.len()).then(|| ShapeSet {
                    owner,
                    link,
                    surface: None,
                    geoms: Vec::new(),
                }));
                let set = &mut sets[place];
                set.surface = [set.surface, geom.contact]
                    .into_iter()
                    .flatten()
                    .reduce(|a, b| if b.friction > a.friction { b } else { a });
                set.geoms.push((geom, pose.relative(&self.zero.poses[link].then(&geom.pose))));
            }
        }
        sets
    }

    /// By owner: the first body of its tree that can move.
    fn roots(&self) -> Vec<usize> {
        let mut roots = vec![0; self.owners.len()];
        self.moving().for_each(|owner| {
            roots[owner] = if self.chains[owner].1 == 0 || self.is_free(owner) {
                owner
            } else {
                roots[self.chains[owner].1]
            }
        });
        roots
    }

    fn is_free(&self, owner: usize) -> bool {
        self.chains[owner].0.first().is_some_and(|&it| self.joint(it).freedom == Freedom::Free)
    }
}

/// The shapes that stand for a mesh in contact. They are made once, however many links have it.
#[derive(Default)]
struct Colliders(FxHashMap<(*const Outline, bool), Vec<Shape>>);

impl Colliders {
    /// A fixed mesh of a URDF is taken as it is. Any other is convex: in MJCF as a whole, and in URDF piece by piece.
    fn of(&mut self, outline: &Arc<Outline>, is_fixed: bool, is_mjcf: bool) -> Result<&[Shape]> {
        let place = match self.0.entry((Arc::as_ptr(outline), is_fixed)) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(place) => place,
        };
        let hull = |points: &[[f64; 3]]| Shape::convex(points.iter().copied());
        let shapes = match &**outline {
            Outline::Mesh(mesh) if is_mjcf => vec![hull(&mesh.vertices)?],
            Outline::Mesh(mesh) if !is_fixed => pieces_of(mesh)
                .iter()
                .map(|it| hull(it))
                .collect::<Result<_>>()
                .or_else(|error| error.unless_fatal().and_then(|_| Ok(vec![hull(&mesh.vertices)?])))?,
            _ => vec![Shape::of(outline.clone())?],
        };
        Ok(place.insert(shapes))
    }
}

/// The vertices of each connected piece, as a convex decomposition has them. Very many pieces count as one.
fn pieces_of(mesh: &Mesh) -> Vec<Vec<[f64; 3]>> {
    const MAX_PIECES: usize = 64;
    let mut sets = DisjointSets::new(mesh.vertices.len());
    mesh.triangles
        .iter()
        .for_each(|triangle| (1..3).for_each(|at| sets.join(triangle[0] as usize, triangle[at] as usize)));
    let pieces: Vec<Vec<_>> = sets
        .groups()
        .into_iter()
        .map(|group| group.into_iter().map(|at| mesh.vertices[at]).collect())
        .collect();
    if pieces.len() > MAX_PIECES { vec![mesh.vertices.clone()] } else { pieces }
}

impl World {
    /// Gives each owner's body. That of the world has none if nothing needs one.
    pub(super) fn add_bodies_of(
        &mut self,
        plan: &Plan,
        self_collide: Option<bool>,
    ) -> Result<Vec<Option<BodyId>>> {
        let (description, sets, roots) = (&plan.description, plan.shape_sets(), plan.roots());
        let (mut bodies, mut added, colliders) =
            (vec![None; plan.owners.len()], Vec::new(), &mut Colliders::default());
        let named = |name: &String| {
            sets.iter().position(|set| {
                set.geoms.iter().any(|it| it.0.contact.is_some() && it.0.name.as_ref() == Some(name))
            })
        };
        let pairs: Vec<_> = description
            .pairs
            .iter()
            .filter_map(|([a, b], friction)| Some(([named(a)?, named(b)?], *friction)))
            .collect();
        let mut skips = vec![Vec::new(); plan.owners.len()];
        description
            .excluded
            .iter()
            .for_each(|pair| skips[plan.owners[pair[0]]].push(plan.owners[pair[1]] as u32));
        for owner in plan
            .moving()
            .filter(|&it| description.skips_parents && plan.chains[it].1 != 0 && !plan.is_free(it))
        {
            let bases = std::iter::successors(Some(plan.chains[owner].1), |&it| {
                description.links[it].is_spacer.then(|| plan.chains[it].1)
            });
            skips[owner].extend(bases.filter(|&it| it != 0).map(|it| it as u32));
        }
        let model = self.content.counters.others + self.content.counters.bodies;
        for own in sets.iter().enumerate().collect::<Vec<_>>().chunk_by(|a, b| a.1.owner == b.1.owner) {
            for (rank, &(part, set)) in own.iter().enumerate() {
                self.host.check_interrupt()?;
                let material = |surface: Surface| {
                    let Surface { masks, friction, rolling_friction, priority, is_frictionless } = surface;
                    let others =
                        pairs.iter().flat_map(|&([a, b], friction)| [(a, b, friction), (b, a, friction)]);
                    let pairs = others.filter(|it| it.0 == part).map(|it| (it.1 as u32, it.2)).collect();
                    // All that shares a `link` passes through each other.
                    let link = match self_collide.unwrap_or(description.is_mjcf) {
                        true => set.owner,
                        false => roots[set.owner] * usize::from(description.is_mjcf),
                    };
                    let filter = Filter {
                        model,
                        link: link as u32,
                        skips: skips[set.owner].clone(),
                        masks,
                        part: part as u32,
                        pairs,
                        priority,
                        is_frictionless,
                    };
                    Material {
                        friction,
                        rolling_friction,
                        filter: Some(filter.into()),
                        ..Material::default()
                    }
                };
                let share = if rank == 0 {
                    1.0 - SHARE_OF_SET.min(0.5 / own.len() as f64) * (own.len() - 1) as f64
                } else {
                    SHARE_OF_SET.min(0.5 / own.len() as f64)
                };
                let at = description.links[set.link].at.clone();
                let Some(body) = self
                    .add_set(
                        plan,
                        set,
                        (rank, share),
                        set.surface.map(material).unwrap_or_default(),
                        colliders,
                    )
                    .map_err(|error| error.at(at))?
                else {
                    continue;
                };
                match bodies[set.owner] {
                    _ if rank == 0 => bodies[set.owner] = Some(body),
                    Some(first) if set.owner != 0 => _ = self.add_joint(body, Some(first), Joint::weld())?,
                    _ => {}
                }
                added.push((body, set.owner));
            }
        }
        if self_collide.unwrap_or(description.is_mjcf) {
            self.skip_overlaps(plan, &added, &roots)?;
        }
        Ok(bodies)
    }

    /// `None` for a plane, and for a part of the world that nothing needs.
    fn add_set(
        &mut self,
        plan: &Plan,
        set: &ShapeSet,
        (rank, share): (usize, f64),
        material: Material,
        colliders: &mut Colliders,
    ) -> Result<Option<BodyId>> {
        let (description, pose, is_fixed) =
            (&plan.description, plan.body_pose(set.owner, &plan.start), set.owner == 0);
        let (mut parts, mut visuals) = (Vec::new(), Vec::new());
        for &(geom, within) in &set.geoms {
            let Some(outline) = &geom.outline else {
                if !is_fixed && geom.contact.is_some() {
                    return Err(Error::invalid("a plane must be fixed to the world")
                        .at(geom.at.clone())
                        .with_help("use a box"));
                }
                let Pose { pos, rot } = pose.then(&within);
                let plane = Plane {
                    name: geom.name.clone().filter(|it| !it.is_empty()),
                    color: geom.color.map(Value::Vector),
                    material: material.clone(),
                    ..Plane::new(rot.column(2), pos)
                };
                if geom.contact.is_some() {
                    return self.insert_plane(plane).map(|_| None);
                }
                if description.is_mjcf && is_fixed && geom.is_drawn {
                    self.insert_plane(Plane { material: Material::default().collide(false), ..plane })?;
                }
                continue;
            };
            let part =
                Part { shape: outline.clone(), pos: within.pos.into(), rot: parts_of(&within.rotation()) };
            if geom.is_drawn && part.check_drawable().is_ok() {
                visuals.push(Visual { part, color: geom.color });
            }
            match geom.contact.map(|_| colliders.of(outline, is_fixed, description.is_mjcf)) {
                Some(Ok(shapes)) => parts.extend(
                    shapes
                        .iter()
                        .map(|shape| (shape.clone(), within.point(shape.center()), within.rotation())),
                ),
                Some(Err(error)) => self.host.warn(
                    error
                        .unless_fatal()?
                        .reworded(|why| format!("a link collides without this: {why}"))
                        .at(geom.at.clone()),
                ),
                None => {}
            }
        }
        let link_name = description.links[set.link].name.as_ref();
        if is_fixed && parts.is_empty() && visuals.is_empty() && link_name.is_none() {
            return Ok(None);
        }
        let mass = plan.masses[set.owner].scaled(share);
        let mut body = RigidBody::at(pose.pos).rot(pose.rotation()).material(material);
        body = match is_fixed {
            true => body
                .fixed()
                .mass(Some(mass.mass).filter(|it| it.is_normal()).unwrap_or(1.0))
                .inertia(Mat3::identity()),
            false if rank == 0 && description.links[set.owner].is_held => {
                body.fixed().mass(mass.mass).inertia(mass.inertia)
            }
            false => body.mass(mass.mass).inertia(mass.inertia),
        };
        let is_bare = parts.is_empty();
        body.shape = match &parts[..] {
            [] => None,
            [(shape, pos, rot)] if *pos == Vec3::zeros() && rot.angle() == 0.0 => Some(shape.clone()),
            _ => Some(Shape::placed(parts)?),
        };
        let name = set
            .geoms
            .first()
            .and_then(|it| it.0.name.as_ref())
            .filter(|_| rank > 0)
            .or(link_name)
            .filter(|it| !it.is_empty());
        let labels = body.particle.body.labels_mut();
        labels.name = name.map(|name| unused_name(name, |name| self.model().names.contains_key(name)));
        // A link that has nothing to draw shows what it collides with, unless others have.
        let has_looks = || {
            description.links.iter().flat_map(|it| &it.geoms).any(|it| it.is_drawn && it.outline.is_some())
        };
        labels.visuals =
            (!visuals.is_empty() || (is_bare && is_fixed) || has_looks()).then(|| visuals.into());
        self.add_body_of_any_inertia(body).map(Some)
    }

    /// Links that overlap at the start pass through each other, unless they are free to move apart.
    fn skip_overlaps(&mut self, plan: &Plan, added: &[(BodyId, usize)], roots: &[usize]) -> Result<()> {
        let owners = added
            .iter()
            .map(|&(body, owner)| Ok((self.body_row(body)?, owner)))
            .collect::<Result<std::collections::BTreeMap<_, _>>>()?;
        for rows in overlapping_pairs(&self.stage(), &owners.keys().copied().collect::<Vec<_>>()) {
            let ([a, b], model) = (rows.map(|row| owners[&row]), self.model());
            let are_bound = roots[a] == roots[b] || ((a == 0 || b == 0) && !plan.is_free(roots[a.max(b)]));
            let placed = |row: usize| {
                Some((
                    model.bodies.items()[row].rigid()?.shape.as_ref()?,
                    model.frame_in(row, self.content.motion.columns()).pose,
                ))
            };
            let (body, mut material) = (model.bodies.ids()[rows[1]], model.material_at(rows[1]).clone());
            if are_bound
                && !material.passes_through(model.material_at(rows[0]))
                && placed(rows[0]).zip(placed(rows[1])).is_some_and(|(a, b)| shapes_overlap([a, b], 1e-3))
            {
                material.filter.iter_mut().for_each(|filter| Arc::make_mut(filter).skips.push(a as u32));
                self.set_material(body, material)?;
            }
        }
        Ok(())
    }
}
