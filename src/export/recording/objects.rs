//! What there is to draw of a world's model. Frames share it for as long as it stays the same.

use std::sync::Arc;

use super::palette::Rgb;
use crate::constraints::joints::distance::{ROD, ROPE};
use crate::constraints::joints::{hinge::HINGE, slider::SLIDER};
use crate::curve::AnyCurve;
use crate::geometry::{Shape, Vec3};
use crate::model::{Body, Effect, ElementData, End, Function, JointData, JointForm, Thing, Visual};
use crate::world::World;

pub(super) const MAX_BODIES: usize = 100_000;
const MAX_CONNECTORS: usize = 400_000;

/// Each part with a number that it keeps from frame to frame.
pub(super) type Parts<T> = Arc<Vec<(u64, T)>>;

#[derive(Clone)]
pub(super) enum Form {
    Particle {
        radius: f64,
    },
    /// A rigid body without a shape, by the sizes of a box with its inertia.
    Bare(Vec3),
    Solid(Shape),
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Particle { radius }, Self::Particle { radius: other }) => radius == other,
            (Self::Bare(sizes), Self::Bare(others)) => sizes == others,
            (Self::Solid(shape), Self::Solid(other)) => Arc::ptr_eq(shape.outline(), other.outline()),
            _ => false,
        }
    }
}

/// What is drawn in place of its form, if anything.
#[derive(Clone)]
pub(super) struct Visuals(pub Option<Arc<[Visual]>>);

impl PartialEq for Visuals {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Appearance {
    pub name: Option<String>,
    pub color: Option<Rgb>,
    pub form: Form,
    pub visuals: Visuals,
    pub mass: f64,
    pub is_fixed: bool,
    pub is_kinematic: bool,
}

/// A point on a body or a moving anchor, by its number; or a fixed one.
pub(super) type Endpoint = (Option<u64>, Vec3);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Connector {
    Spring([Endpoint; 2], f64),
    Rod([Endpoint; 2]),
    Rope([Endpoint; 2]),
    /// From a body's centre to a point on it, or along a slider.
    Arm([Endpoint; 2]),
    /// With its direction.
    Axle(Endpoint, Vec3),
    Marker(Endpoint),
}

#[derive(Clone)]
pub(super) enum Fixture {
    Plane {
        normal: Vec3,
        point: Vec3,
        color: Option<Rgb>,
    },
    Surface(Vec<[u64; 3]>, Option<Rgb>),
    /// The bodies of an `element_potential`.
    Elements(Vec<u64>),
    Wire(AnyCurve),
}

impl PartialEq for Fixture {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Plane { normal, point, color }, Self::Plane { normal: n, point: p, color: c }) => {
                (normal, point, color) == (n, p, c)
            }
            (Self::Surface(triangles, color), Self::Surface(others, c)) => (triangles, color) == (others, c),
            (Self::Elements(bodies), Self::Elements(others)) => bodies == others,
            (Self::Wire(curve), Self::Wire(other)) => curve.address() == other.address(),
            _ => false,
        }
    }
}

#[derive(Default)]
pub(crate) struct Objects {
    revision: u64,
    /// How many the world has, shown or not.
    pub(super) bodies: usize,
    pub(super) is_planar: bool,
    pub(super) gravity: Vec3,
    pub(super) appearances: Parts<Appearance>,
    pub(super) connectors: Parts<Connector>,
    pub(super) fixtures: Parts<Fixture>,
    pub(super) paths: Vec<(u64, End)>,
}

impl Objects {
    /// Whether they share all their parts.
    pub fn look_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.appearances, &other.appearances)
            && Arc::ptr_eq(&self.connectors, &other.connectors)
            && Arc::ptr_eq(&self.fixtures, &other.fixtures)
    }

    /// With the count of the parts that it does not share with the last.
    pub(super) fn of(world: &World, last: Option<&Arc<Self>>) -> (Arc<Self>, usize) {
        let (model, settings) = (world.model(), world.settings());
        if let Some(last) =
            last.filter(|last| (last.revision, last.gravity) == (model.revision, settings.gravity))
        {
            return (last.clone(), 0);
        }
        let mut list = Listing { world, connectors: Vec::new(), fixtures: Vec::new(), paths: Vec::new() };
        for (id, spring) in model.springs.iter() {
            let endpoints = list.endpoints(Thing::from(id).number(), &spring.ends);
            list.add(Thing::from(id).number(), 0, Connector::Spring(endpoints, spring.rest));
        }
        model.whole_joints().for_each(|(id, joint)| list.add_joint(Thing::from(id).number(), joint));
        for force in model.forces.items() {
            if let Effect::Animation { path, .. } = &force.effect {
                path.iter().for_each(|path| list.add_wire(path));
            }
        }
        for (id, plane) in model.planes.iter() {
            let color = world.rgb(plane.color.as_ref());
            let plane = Fixture::Plane { normal: plane.normal.into(), point: plane.point.into(), color };
            list.fixtures.push((Thing::from(id).number(), plane));
        }
        for (id, surface) in model.surfaces.iter() {
            let triangles = surface.triangles.iter().map(|corners| corners.map(|corner| corner.number()));
            let color = world.rgb(surface.options.color.as_ref());
            list.fixtures.push((Thing::from(id).number(), Fixture::Surface(triangles.collect(), color)));
        }
        for (id, force) in model.forces.iter() {
            if let Effect::Element(data @ ElementData { elements: Some(_), .. }) = &force.effect {
                let bodies = data.targets.0.iter().flatten().map(|target| target.0.number());
                list.fixtures.push((Thing::from(id).number(), Fixture::Elements(bodies.collect())));
            }
        }
        let shown = model.bodies.iter().take(MAX_BODIES);
        let appearances = shown.map(|(id, body)| (id.number(), appearance(body, world))).collect();

        let (last, mut added) = (last.cloned().unwrap_or_default(), 0);
        let objects = Self {
            revision: model.revision,
            bodies: model.bodies.len(),
            is_planar: settings.planar,
            gravity: settings.gravity,
            appearances: share(appearances, &last.appearances, &mut added),
            connectors: share(list.connectors, &last.connectors, &mut added),
            fixtures: share(list.fixtures, &last.fixtures, &mut added),
            paths: list.paths,
        };
        (Arc::new(objects), added)
    }
}

fn share<T: PartialEq>(parts: Vec<(u64, T)>, last: &Parts<T>, added: &mut usize) -> Parts<T> {
    if parts == **last {
        return last.clone();
    }
    *added += 2 * parts.len();
    Arc::new(parts)
}

fn appearance(body: &Body, world: &World) -> Appearance {
    let form = match body.rigid() {
        None => Form::Particle { radius: body.radius },
        Some(rigid) if let Some(shape) = &rigid.shape => Form::Solid(shape.clone()),
        Some(rigid) => {
            let moments = rigid.inertia.matrix.diagonal();
            Form::Bare(moments.map(|moment| (1.0 - 2.0 * moment / moments.sum()).max(1e-3).sqrt()))
        }
    };
    let color = world.rgb(body.color());
    Appearance {
        name: body.name().map(String::from),
        color,
        form,
        visuals: Visuals(body.visuals().cloned()),
        mass: body.mass,
        is_fixed: body.fixed,
        is_kinematic: body.kinematic,
    }
}

struct Listing<'a> {
    world: &'a World,
    connectors: Vec<(u64, Connector)>,
    fixtures: Vec<(u64, Fixture)>,
    paths: Vec<(u64, End)>,
}

impl Listing<'_> {
    /// One part of a world has up to eight connectors.
    fn add(&mut self, owner: u64, slot: u64, connector: Connector) {
        if self.connectors.len() < MAX_CONNECTORS {
            self.connectors.push((8 * owner + slot, connector));
        }
    }

    fn add_wire(&mut self, function: &Arc<dyn Function>) {
        let Some(curve) = function.curve() else { return };
        let wire = (curve.address() as u64, Fixture::Wire(curve.clone()));
        if !self.fixtures.contains(&wire) {
            self.fixtures.push(wire);
        }
    }

    /// An end that is no body gets a marker, and one outside its body gets an arm.
    fn endpoints(&mut self, owner: u64, ends: &[End]) -> [Endpoint; 2] {
        [0, 1].map(|side| {
            let endpoint = match &ends[side as usize] {
                End::Body(id) => (Some(id.number()), Vec3::zeros()),
                End::Offset(id, local) => (Some(id.number()), *local),
                End::Point(point) => (None, *point),
                end @ End::Path(path) => {
                    self.add_wire(path);
                    self.paths.push((u64::MAX - 2 * owner - side, end.clone()));
                    (self.paths.last().map(|path| path.0), Vec3::zeros())
                }
            };
            match ends[side as usize] {
                End::Point(_) | End::Path(_) => self.add(owner, 1 + side, Connector::Marker(endpoint)),
                End::Offset(id, local) if !self.is_within(id, local) => {
                    self.add(owner, 1 + side, Connector::Arm([(endpoint.0, Vec3::zeros()), endpoint]))
                }
                _ => {}
            }
            endpoint
        })
    }

    fn is_within(&self, id: crate::model::BodyId, local: Vec3) -> bool {
        let shape = self.world.properties(id).ok().and_then(|body| body.rigid()?.shape.as_ref());
        shape.is_some_and(|shape| shape.contains(0.99 * local))
    }

    fn add_joint(&mut self, owner: u64, joint: &JointData) {
        if let Some(function) = &joint.function {
            return self.add_wire(function);
        }
        let has_looks = |id| self.world.properties(id).is_ok_and(|body| body.visuals().is_some());
        if joint.kind.form == JointForm::Coupling
            || (joint.kind.form != JointForm::Distance && joint.bodies().all(has_looks))
        {
            return;
        }
        let endpoints = self.endpoints(owner, &joint.ends);
        match joint {
            _ if joint.is(&ROD) => self.add(owner, 0, Connector::Rod(endpoints)),
            _ if joint.is(&ROPE) => self.add(owner, 0, Connector::Rope(endpoints)),
            _ if joint.is(&SLIDER) => self.add(owner, 0, Connector::Arm(endpoints)),
            _ => self.add(owner, 0, Connector::Marker(endpoints[0])),
        }
        if let (true, Some(axes)) = (joint.is(&HINGE), joint.options.axes) {
            self.add(owner, 3, Connector::Axle(endpoints[0], axes[0][0].into()));
        }
    }
}
