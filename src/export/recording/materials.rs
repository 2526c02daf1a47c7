//! Gives each part of a recording its mesh, size and colour.

use rustc_hash::{FxHashMap, FxHashSet};

use super::camera::{self, Extent, Framing};
use super::objects::{Appearance, Connector, Endpoint, Fixture, Form, Objects};
use super::palette::{GREY, HUES};
use super::pose::Moment;
use super::tracks::{Animation, Attachment, Floor, Instance, Link, Sheet, Span, Wire};
use crate::geometry::{Bounds, Outline, RenderMesh, Shape, Vec3};
use crate::model::{Camera, Visual};
use crate::numerics::{DisjointSets, largest};

/// The meshes that every animation begins with. Each has a radius or half a side of 1, but the last two are 1 high.
pub(crate) const BALL: usize = 0;
const BRICK: usize = 1;
pub(crate) const TUBE: usize = 2;
const COIL: usize = 3;

/// Up to so many, bodies have their own colours and trails, and springs are coils.
const FEW_BODIES: usize = 12;
const FEW_SPRINGS: usize = 24;

type Spans<'a, T> = [Span<&'a (u64, T)>];

/// What there is to draw.
pub(super) struct Parts<'a> {
    /// Those of the last frame.
    pub objects: &'a Objects,
    pub appearances: &'a Spans<'a, Appearance>,
    pub connectors: &'a Spans<'a, Connector>,
    pub fixtures: &'a Spans<'a, Fixture>,
    /// The trajectories of points that move along a path.
    pub points: &'a [usize],
}

/// It takes the framing and the hues of `style`, if there is one.
pub(super) fn assign(
    animation: &mut Animation,
    indices: &FxHashMap<u64, usize>,
    parts: &Parts,
    camera: &Camera,
    style: Option<&Animation>,
) {
    let &Parts { objects, appearances, connectors, fixtures, points } = parts;
    let basics = [Shape::sphere(1.0), Shape::cuboid([2.0; 3]), Shape::cylinder(1.0, 1.0)];
    animation.geometries = basics.iter().flatten().map(RenderMesh::of).chain([RenderMesh::coil()]).collect();
    for span in fixtures {
        if let Fixture::Wire(curve) = &span.item.1 {
            let points = curve
                .sample(600)
                .unwrap_or_default()
                .iter()
                .map(|point| (animation.upright * point.xyz()).into())
                .collect();
            animation.wires.push(span.with(Wire { points }));
        }
    }
    let mut builder = Builder {
        animation,
        indices,
        covered: FxHashSet::default(),
        visuals: FxHashMap::default(),
        marker: 0.0,
    };
    match style {
        Some(style) => {
            (builder.animation.framing, builder.animation.loose) = (style.framing, style.loose.clone())
        }
        None => builder.set_framing(parts, camera),
    }
    builder.marker =
        0.032 * builder.animation.framing.radius * (objects.appearances.len().max(1) as f64).powf(-0.22);
    builder.add_sheets(appearances, fixtures);
    builder.cover_interiors(appearances, connectors, fixtures);
    builder.add_bodies(appearances);
    builder.add_connectors(connectors);
    builder.add_floors(objects, fixtures);
    for (&trajectory, color) in points.iter().zip(HUES.into_iter().cycle()) {
        let item =
            Instance { color, trail: true, ..builder.marker_at(Attachment(Some(trajectory), [0.0; 3]), 1.0) };
        builder.animation.instances.push(Span { first: 0, last: builder.animation.times.len() - 1, item });
    }
    if style.is_none() {
        camera::set_scales(animation);
    }
}

struct Builder<'a> {
    animation: &'a mut Animation,
    indices: &'a FxHashMap<u64, usize>,
    /// The trajectories of the corners of surfaces, and of the particles within those.
    covered: FxHashSet<usize>,
    /// The mesh of each visual so far.
    visuals: FxHashMap<*const Visual, usize>,
    /// The radius for what has none.
    marker: f64,
}

impl Builder<'_> {
    fn geometry_of(&mut self, visual: &Visual) -> usize {
        let geometries = &mut self.animation.geometries;
        *self.visuals.entry(visual).or_insert_with(|| {
            geometries.push(RenderMesh::of_part(&visual.part));
            geometries.len() - 1
        })
    }

    /// A grey ball, of so many times the usual radius.
    fn marker_at(&self, attachment: Attachment, size: f64) -> Instance {
        Instance {
            attachment,
            geometry: BALL,
            scale: [size * self.marker; 3],
            color: GREY,
            marked: false,
            covered: false,
            body: false,
            trail: false,
            tinted: false,
            free: false,
            sized: true,
        }
    }

    fn set_framing(
        &mut self,
        &Parts { objects, appearances, connectors, fixtures, .. }: &Parts,
        camera: &Camera,
    ) {
        let mut centres = camera::action(self.animation, self.animation.upright * objects.gravity);
        let markers = connectors.iter().filter_map(|span| {
            if let Connector::Marker((None, point)) = span.item.1 {
                Some(self.animation.upright * point)
            } else {
                None
            }
        });
        let on_wires =
            self.animation.wires.iter().flat_map(|wire| &wire.item.points).map(|&point| point.into());
        markers.chain(on_wires).for_each(|point| centres.include(point, 0.0));

        let (mut extent, mut has_solids) = (centres, false);
        for span in appearances {
            let (index, (_, appearance)) = (self.indices[&span.item.0], span.item);
            let half = match &appearance.form {
                _ if let Some(visuals) = &appearance.visuals.0 => {
                    let meshes: Vec<usize> = visuals.iter().map(|visual| self.geometry_of(visual)).collect();
                    let points =
                        meshes.into_iter().flat_map(|mesh| &self.animation.geometries[mesh].positions);
                    points.fold(Vec3::zeros(), |half, point| half.sup(&point.abs()))
                }
                Form::Particle { radius } => Vec3::repeat(*radius),
                Form::Bare(_) => Vec3::zeros(),
                Form::Solid(shape) if let Outline::Cuboid { size } = **shape.outline() => {
                    Vec3::from(size) / 2.0
                }
                Form::Solid(shape) if let Some(triangles) = shape.surface() => triangles
                    .as_flattened()
                    .iter()
                    .fold(Vec3::zeros(), |half, corner| half.sup(&corner.abs())),
                Form::Solid(shape) => Vec3::repeat(shape.reach()),
            };
            has_solids |= !matches!(appearance.form, Form::Particle { .. });
            let stride = 1 + (span.last - span.first) / 30;
            for frame in (span.first..=span.last).step_by(stride).filter(|_| half.amax() > 0.0) {
                let (pos, rot) = self.animation.place(index, Moment::on(frame));
                let pos = pos.sup(&centres.low).inf(&centres.high);
                let half = rot.to_rotation_matrix().matrix().abs() * half;
                extent = Extent { low: extent.low.inf(&(pos - half)), high: extent.high.sup(&(pos + half)) };
            }
        }
        let is_across = |axis: usize| centres.sizes()[axis] <= 1e-6 * extent.sizes().amax();
        let is_plain =
            !has_solids && !fixtures.iter().any(|span| matches!(span.item.1, Fixture::Surface(..)));
        let flat = match () {
            _ if objects.is_planar || (is_plain && is_across(2)) => Some(2),
            _ => (is_plain && is_across(1) && fixtures.is_empty()).then_some(1),
        };
        self.animation.framing = Framing::new(extent, flat).seen_by(camera, self.animation.upright);
    }

    fn add_sheets(&mut self, appearances: &Spans<Appearance>, fixtures: &Spans<Fixture>) {
        let colors: FxHashMap<usize, _> = appearances
            .iter()
            .filter_map(|span| Some((self.indices[&span.item.0], span.item.1.color?)))
            .collect();
        for span in fixtures {
            let Fixture::Surface(given, color) = &span.item.1 else { continue };
            let (mut trajectories, mut corners) = (Vec::new(), FxHashMap::default());
            let mut corner = |number: u64| {
                let trajectory = *self.indices.get(&number)?;
                Some(*corners.entry(trajectory).or_insert_with(|| {
                    trajectories.push(trajectory);
                    trajectories.len() as u32 - 1
                }))
            };
            let triangles: Vec<[u32; 3]> =
                given.iter().filter_map(|&[a, b, c]| Some([corner(a)?, corner(b)?, corner(c)?])).collect();
            let hue =
                (3 + span.item.0 as usize * usize::from(!self.animation.sheets.is_empty())) % HUES.len();
            let color = color
                .or_else(|| trajectories.iter().find_map(|index| colors.get(index).copied()))
                .unwrap_or(HUES[hue]);
            self.covered.extend(&trajectories);
            if !triangles.is_empty() {
                self.animation.sheets.push(span.with(Sheet { trajectories, triangles, color }));
            }
        }
    }

    /// Those are the particles in elements with a corner, and those that springs lead to within a surface's box.
    fn cover_interiors(
        &mut self,
        appearances: &Spans<Appearance>,
        connectors: &Spans<Connector>,
        fixtures: &Spans<Fixture>,
    ) {
        let particles = appearances.iter().filter(|span| matches!(span.item.1.form, Form::Particle { .. }));
        let particles: FxHashSet<u64> = particles.map(|span| span.item.0).collect();
        let index = |number: &u64| self.indices.get(number).copied().filter(|_| particles.contains(number));
        let mut linked = DisjointSets::new(self.animation.trajectories.len());
        for span in fixtures {
            if let Fixture::Elements(bodies) = &span.item.1 {
                bodies.iter().filter_map(index).reduce(|a, b| (linked.join(a, b), b).1);
            }
        }
        for span in connectors {
            if let Connector::Spring(ends, _) = span.item.1 {
                ends.iter().filter_map(|end| index(&end.0?)).reduce(|a, b| (linked.join(a, b), b).1);
            }
        }
        let groups = linked.groups();
        let animation = &*self.animation;
        for Span { first, item: Sheet { trajectories, .. }, .. } in &animation.sheets {
            let place = |index: usize| animation.place(index, Moment::on(*first)).0;
            let bounds = Bounds::of(trajectories.iter().map(|&index| place(index)));
            let own = groups.iter().filter(|group| group.binary_search(&trajectories[0]).is_ok()).flatten();
            self.covered.extend(own.filter(|&&index| bounds.holds(&Bounds::around(place(index), 0.0))));
        }
    }

    fn add_bodies(&mut self, appearances: &Spans<Appearance>) {
        let is_loose = |span: &&Span<&(u64, Appearance)>| {
            !span.item.1.is_fixed && !self.covered.contains(&self.indices[&span.item.0])
        };
        let mut loose: Vec<u64> = appearances.iter().filter(is_loose).map(|span| span.item.0).collect();
        loose.append(&mut self.animation.loose);
        loose.sort_unstable();
        loose.dedup();
        let (heaviest, mut geometries) =
            (largest(appearances.iter().map(|span| span.item.1.mass)), FxHashMap::default());
        for span in appearances {
            let (trajectory, (number, appearance)) = (self.indices[&span.item.0], span.item);
            let free = !appearance.is_fixed && !appearance.is_kinematic;
            if let Some(visuals) = &appearance.visuals.0 {
                let hue = loose.binary_search(number).map_or(GREY, |rank| HUES[rank % HUES.len()]);
                for visual in visuals.iter() {
                    let (geometry, own) = (
                        self.geometry_of(visual),
                        visual.color.map(|rgb| rgb.map(|part| (255.0 * part).round() as u8)),
                    );
                    let (attachment, color) =
                        (Attachment(Some(trajectory), [0.0; 3]), appearance.color.or(own).unwrap_or(hue));
                    let instance = Instance {
                        geometry,
                        scale: [1.0; 3],
                        color,
                        body: true,
                        free,
                        sized: false,
                        ..self.marker_at(attachment, 1.0)
                    };
                    self.animation.instances.extend(
                        (!self.animation.geometries[geometry].triangles.is_empty())
                            .then(|| span.with(instance)),
                    );
                }
                continue;
            }
            let (geometry, scale) = match &appearance.form {
                Form::Particle { radius: 0.0 } => {
                    (BALL, Vec3::repeat(self.marker * (appearance.mass / heaviest).powf(0.1).max(0.5)))
                }
                Form::Particle { radius } => (BALL, Vec3::repeat(*radius)),
                Form::Bare(sizes) if self.animation.trajectories.len() == 1 => {
                    (BRICK, sizes * (0.12 * self.animation.framing.radius))
                }
                Form::Bare(sizes) => (BRICK, sizes * (3.0 * self.marker)),
                Form::Solid(shape) => match **shape.outline() {
                    Outline::Sphere { radius } => (BALL, Vec3::repeat(radius)),
                    Outline::Cuboid { size } => (BRICK, Vec3::from(size) / 2.0),
                    Outline::Cylinder { radius, height } => (TUBE, Vec3::new(radius, height, radius)),
                    _ => {
                        let known = self.animation.geometries.len();
                        let geometry =
                            *geometries.entry(std::sync::Arc::as_ptr(shape.outline())).or_insert(known);
                        self.animation.geometries.extend((geometry == known).then(|| RenderMesh::of(shape)));
                        (geometry, Vec3::repeat(1.0))
                    }
                },
            };
            let (rank, is_particle) =
                (loose.binary_search(number).ok(), matches!(appearance.form, Form::Particle { .. }));
            let is_crowd = is_particle && loose.len() > FEW_BODIES;
            let hue = rank.map_or(GREY, |rank| HUES[if is_crowd { 0 } else { rank % HUES.len() }]);
            self.animation.instances.push(span.with(Instance {
                attachment: Attachment(Some(trajectory), [0.0; 3]),
                geometry,
                scale: scale.into(),
                color: appearance.color.unwrap_or(hue),
                marked: !is_particle && !appearance.is_fixed && matches!(geometry, BALL | TUBE),
                covered: self.covered.contains(&trajectory),
                body: true,
                tinted: is_crowd && rank.is_some(),
                trail: rank.is_some() && loose.len() <= if is_particle { FEW_BODIES } else { 3 },
                free,
                sized: matches!(appearance.form, Form::Particle { radius: 0.0 } | Form::Bare(_)),
            }));
        }
        self.animation.loose = loose;
    }

    fn attachment(&self, (owner, local): Endpoint) -> Option<Attachment> {
        let trajectory = owner.map_or(Some(None), |number| self.indices.get(&number).copied().map(Some))?;
        Some(Attachment(
            trajectory,
            if trajectory.is_some() { local } else { self.animation.upright * local }.into(),
        ))
    }

    fn add_connectors(&mut self, connectors: &Spans<Connector>) {
        let springs = connectors.iter().filter(|span| matches!(span.item.1, Connector::Spring(..)));
        let springs: FxHashSet<u64> = springs.map(|span| span.item.0).collect();
        let (marker, coil) = (self.marker, (springs.len() <= FEW_SPRINGS).then_some(COIL));
        let tube = (connectors.len() - springs.len() <= 3000).then_some(TUBE);
        for span in connectors {
            let (endpoints, geometry, radius, rest) = match span.item.1 {
                Connector::Spring(endpoints, rest) => {
                    (endpoints, coil, if coil.is_some() { 0.7 } else { 0.1 }, Some(rest))
                }
                Connector::Rod(endpoints) => (endpoints, tube, 0.22, None),
                Connector::Rope(endpoints) => (endpoints, tube, 0.1, None),
                Connector::Arm(endpoints) => (endpoints, tube, 0.15, None),
                Connector::Axle((owner, at), axis) => {
                    ([-2.0, 2.0].map(|side| (owner, at + side * marker * axis)), tube, 0.2, None)
                }
                Connector::Marker(endpoint) => {
                    let instance =
                        self.attachment(endpoint).map(|attachment| self.marker_at(attachment, 0.55));
                    self.animation.instances.extend(instance.map(|instance| span.with(instance)));
                    continue;
                }
            };
            let [Some(a), Some(b)] = endpoints.map(|endpoint| self.attachment(endpoint)) else { continue };
            let covered = [a, b].iter().all(|end| end.0.is_some_and(|index| self.covered.contains(&index)));
            let geometry = geometry.filter(|_| !covered);
            let link = Link { attachments: [a, b], geometry, radius: radius * marker, rest, covered };
            self.animation.links.push(span.with(link));
        }
    }

    fn add_floors(&mut self, objects: &Objects, fixtures: &Spans<Fixture>) {
        let Animation { framing, floors, times, upright, .. } = &mut *self.animation;
        let planes: Vec<Span<_>> = fixtures
            .iter()
            .filter_map(|span| match span.item.1 {
                Fixture::Plane { normal, point, color } => {
                    Some(span.with(((*upright * normal, *upright * point), color)))
                }
                _ => None,
            })
            .collect();
        for span in &planes {
            let (plane, color) = span.item;
            let others = planes.iter().filter(|other| other.first <= span.first && span.last <= other.last);
            let corners = framing.patch(plane, &others.map(|other| other.item.0).collect::<Vec<_>>());
            floors.push(span.with(Floor { corners, normal: plane.0.into(), color, real: true }));
        }
        if planes.is_empty() && objects.gravity != Vec3::zeros() && framing.flat.is_none() {
            let below = Vec3::from(framing.centre) - Vec3::y() * (framing.half[1] + 0.08 * framing.radius);
            let corners = framing.patch((Vec3::y(), below), &[]);
            let item = Floor { corners, normal: [0.0, 1.0, 0.0], color: None, real: false };
            floors.push(Span { first: 0, last: times.len() - 1, item });
        }
        floors.retain(|floor| floor.item.corners.len() >= 3);
    }
}
