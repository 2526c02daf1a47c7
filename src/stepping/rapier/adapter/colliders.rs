//! Rapier's colliders: who meets whom, and with which coefficients.
//!
//! Rapier reuses the contact points of a pair that hardly moves, unless a callback is involved. So its
//! own rules are used wherever they give what ours do.

use std::collections::BTreeMap;
use std::sync::Arc;

use rapier3d_f64::math::Pose;
use rapier3d_f64::prelude as rp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::near_miss::is_near_miss;
use super::{Pile, Sets, shapes};
use crate::constraints::joints::slider::SLIDER;
use crate::error::{Error, Result};
use crate::geometry::{Shape, to_parry};
use crate::model::{Body, BodyId, Context, Id, JointData, Material, Model, Thing};

/// What owns a collider, by its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum ColliderOwner {
    Body(u64),
    Plane(u64),
}

impl ColliderOwner {
    fn tag(self) -> u128 {
        match self {
            Self::Body(number) => u128::from(number) << 1,
            Self::Plane(number) => u128::from(number) << 1 | 1,
        }
    }

    pub fn of(collider: &rp::Collider) -> Self {
        let number = (collider.user_data >> 1) as u64;
        if collider.user_data & 1 == 0 { Self::Body(number) } else { Self::Plane(number) }
    }

    /// `None` for a plane, and for a body that is gone.
    pub fn row(self, model: &Model) -> Option<usize> {
        if let Self::Body(number) = self { model.bodies.row_of_number(number) } else { None }
    }

    pub fn find(self, model: &Model) -> Option<(Thing, &Material)> {
        let Self::Plane(number) = self else {
            let row = self.row(model)?;
            return Some((model.bodies.ids()[row].into(), model.bodies.items()[row].material()));
        };
        let row = model.planes.row_of_number(number)?;
        Some((model.planes.ids()[row].into(), &model.planes.items()[row].material))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Form {
    /// A body's shape never changes, so its reach only tells it from one in an edited file.
    Solid {
        reach: f64,
    },
    Particle {
        radius: f64,
        meets_particles: bool,
    },
    Plane {
        normal: [f64; 3],
        point: [f64; 3],
    },
}

/// All that a collider is made from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Plan {
    form: Form,
    /// Friction and restitution.
    coefficients: [(f64, rp::CoefficientCombineRule); 2],
    hooks: rp::ActiveHooks,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    handle: rp::ColliderHandle,
    plan: Plan,
}

/// What follows from the model alone.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    /// The model's.
    pub revision: Option<u64>,
    /// The size of a typical body, to which Rapier's margins are scaled.
    pub unit: f64,
    /// The greatest mass of a free body that collides, over the least.
    pub mass_ratio: f64,
    pub has_angular_limits: bool,
    /// Each pair that is directly linked, in both orders.
    linked: FxHashSet<[ColliderOwner; 2]>,
}

pub(super) fn shape_of(body: &Body) -> Option<&Shape> {
    body.rigid()?.shape.as_ref()
}

impl Layout {
    pub fn of(model: &Model) -> Self {
        let pairs = model.linked_pairs().map(|pair| pair.map(BodyId::number).map(ColliderOwner::Body));
        let free =
            model.bodies.items().iter().filter(|body| !body.fixed && !body.material().pushes_nothing());
        let masses = || free.clone().map(|body| body.mass);
        let mass_ratio = masses().fold(0.0, f64::max) / masses().fold(f64::INFINITY, f64::min);
        let is_limited = |joint: &JointData| joint.options.limits.is_some() && !joint.is(&SLIDER);
        let radii = free.map(|body| shape_of(body).map_or(body.radius, Shape::reach));
        let mut radii: Vec<f64> = radii.filter(|&radius| radius > 0.0).collect();
        radii.sort_by(f64::total_cmp);
        Self {
            revision: Some(model.revision),
            unit: radii.get(radii.len() / 2).map_or(1.0, |radius| 2.0 * radius),
            mass_ratio,
            has_angular_limits: model.whole_joints().any(|(_, joint)| is_limited(joint)),
            linked: pairs.flat_map(|[a, b]| [[a, b], [b, a]]).collect(),
        }
    }
}

/// How Rapier is to blend one coefficient.
struct Blending {
    of: fn(&Material) -> Option<f64>,
    /// The commonest value. With 0 for one that is not set, the greater of two is right for all pairs
    /// without a third value. `None` where all set a value, so that the geometric mean is right.
    usual: Option<f64>,
}

impl Blending {
    fn new(materials: &[&Material], of: fn(&Material) -> Option<f64>) -> Self {
        let mut values: Vec<f64> = materials.iter().filter_map(|material| of(material)).collect();
        values.sort_by(f64::total_cmp);
        let commonest = values.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0.0, |run| run[0]);
        Self { of, usual: (values.len() < materials.len()).then_some(commonest) }
    }

    fn coefficient(&self, material: &Material) -> (f64, rp::CoefficientCombineRule) {
        use rp::CoefficientCombineRule::{GeometricMean, Max};
        ((self.of)(material).unwrap_or(0.0), if self.usual.is_some() { Max } else { GeometricMean })
    }

    fn needs_callback(&self, material: &Material) -> bool {
        (self.of)(material).zip(self.usual).is_some_and(|(own, usual)| own != usual)
    }
}

fn plans(cx: &Context, layout: &Layout) -> BTreeMap<ColliderOwner, Plan> {
    let model = cx.model;
    let bodies = model.bodies.iter().filter_map(|(id, body)| {
        let meets_particles = cx.settings.particle_collisions && body.radius > 0.0;
        let form = match body.rigid() {
            Some(rigid) => Form::Solid { reach: rigid.shape.as_ref()?.reach() },
            None => Form::Particle { radius: body.radius, meets_particles },
        };
        Some((ColliderOwner::Body(id.number()), form, body.material()))
    });
    let planes = model.planes.iter().map(|(id, plane)| {
        let form = Form::Plane { normal: plane.normal, point: plane.point };
        (ColliderOwner::Plane(id.key().number), form, &plane.material)
    });
    let owners: Vec<_> = bodies.chain(planes).filter(|(.., material)| !material.pushes_nothing()).collect();
    let materials: Vec<_> = owners.iter().map(|&(.., material)| material).collect();
    let blendings =
        [Blending::new(&materials, |it| it.friction), Blending::new(&materials, |it| it.restitution)];
    // Points that are reused lag behind a body that turns, so what rode on an animated one would drift.
    let animated = cx.animated_rows().map(|row| ColliderOwner::Body(model.bodies.ids()[row].number()));
    let watched: FxHashSet<ColliderOwner> =
        layout.linked.iter().map(|pair| pair[0]).chain(animated).collect();
    let plan = |(owner, form, material): (ColliderOwner, Form, &Material)| {
        let mut hooks = rp::ActiveHooks::empty();
        let is_filtered = material.is_filtered() || watched.contains(&owner);
        let is_blended = blendings.iter().any(|it| it.needs_callback(material));
        hooks.set(rp::ActiveHooks::FILTER_CONTACT_PAIRS, is_filtered);
        hooks.set(rp::ActiveHooks::MODIFY_SOLVER_CONTACTS, is_blended);
        (owner, Plan { form, coefficients: blendings.each_ref().map(|it| it.coefficient(material)), hooks })
    };
    let mut plans = BTreeMap::new();
    plans.extend(owners.into_iter().map(plan));
    plans
}

impl Plan {
    /// `solid` gives the shape of a rigid body.
    fn build(&self, solid: impl FnOnce() -> Result<(Pose, rp::SharedShape)>) -> Result<rp::ColliderBuilder> {
        const SOLIDS: rp::Group = rp::Group::GROUP_1;
        const GRAINS: rp::Group = rp::Group::GROUP_2;
        const POINTS: rp::Group = rp::Group::GROUP_3;
        let ((pose, shape), is, meets) = match self.form {
            Form::Solid { .. } => (solid()?, SOLIDS, rp::Group::ALL),
            Form::Particle { radius, meets_particles } => {
                let ball = (Pose::IDENTITY, rp::SharedShape::ball(radius));
                if meets_particles { (ball, GRAINS, SOLIDS | GRAINS) } else { (ball, POINTS, SOLIDS) }
            }
            Form::Plane { normal, point } => {
                let pose = Pose::from_translation(to_parry(point.into()));
                ((pose, rp::SharedShape::halfspace(to_parry(normal.into()))), SOLIDS, rp::Group::ALL)
            }
        };
        let [friction, restitution] = self.coefficients;
        Ok(rp::ColliderBuilder::new(shape)
            .position(pose)
            .density(0.0)
            .friction(friction.0)
            .friction_combine_rule(friction.1)
            .restitution(restitution.0)
            .restitution_combine_rule(restitution.1)
            .collision_groups(rp::InteractionGroups::all().with_memberships(is).with_filter(meets))
            .active_hooks(self.hooks))
    }
}

impl Pile {
    /// Says whether anything changed.
    pub fn match_colliders(&mut self, cx: &Context) -> Result<bool> {
        let (plans, sets, count) = (plans(cx, &self.layout), &mut self.sets, self.colliders.len());
        self.colliders.retain(|owner, entry| {
            let stays = plans.get(owner) == Some(&entry.plan);
            if !stays {
                let Sets { colliders, islands, bodies, soft_bodies, .. } = sets;
                colliders.remove(entry.handle, islands, bodies, soft_bodies, true);
            }
            stays
        });
        let has_changed = self.colliders.len() < count.max(plans.len());
        let mut converted = FxHashMap::default();
        for (owner, plan) in plans {
            if self.colliders.contains_key(&owner) {
                continue;
            }
            let solid = || {
                let row = owner.row(cx.model).unwrap_or_default();
                let shape = shape_of(&cx.bodies.items()[row]).and_then(|shape| {
                    let known = converted.entry(Arc::as_ptr(shape.outline()));
                    known.or_insert_with(|| shapes::convert(shape)).clone()
                });
                shape.ok_or_else(|| {
                    let name = cx.describe_row(row);
                    Error::invalid(format!("the shape of {name} has a piece too thin for \"rapier\""))
                        .with_help("simplify the shape, or name another integrator")
                })
            };
            let collider = plan.build(solid)?.user_data(owner.tag());
            let handle = match owner {
                ColliderOwner::Body(number) => {
                    sets.colliders.insert_with_parent(collider, self.bodies[&number].handle, &mut sets.bodies)
                }
                ColliderOwner::Plane(_) => sets.colliders.insert(collider),
            };
            self.colliders.insert(owner, Entry { handle, plan });
        }
        Ok(has_changed)
    }

    /// Has the contacts of what moves checked for near misses. Rapier does not look ahead for an animated
    /// body, so that gets a skin as thick as its travel, which [`Rules`] takes off again.
    pub fn ready_colliders(&mut self, cx: &Context, h: f64) {
        /// A slower body keeps its contact points from step to step, which is cheaper.
        const MIN_TRAVEL: f64 = 0.02;
        let Sets { bodies, colliders, .. } = &mut self.sets;
        for Entry { handle, plan } in self.colliders.values() {
            let (Form::Solid { reach } | Form::Particle { radius: reach, .. }) = plan.form else { continue };
            let Some(body) = colliders[*handle].parent().map(|it| &bodies[it]).filter(|it| !it.is_fixed())
            else {
                continue;
            };
            let travel = h * body.linvel().length();
            let skin = if body.is_kinematic() { travel + h * reach * body.angvel().length() } else { 0.0 };
            let mut hooks = plan.hooks;
            if skin > 0.0 || travel * cx.settings.dt / h > MIN_TRAVEL * reach {
                hooks |= rp::ActiveHooks::MODIFY_SOLVER_CONTACTS;
            }
            if (colliders[*handle].active_hooks(), colliders[*handle].contact_skin()) != (hooks, skin) {
                let collider = &mut colliders[*handle];
                collider.set_active_hooks(hooks);
                collider.set_contact_skin(skin);
                // Only a move brings its bounding box up to date.
                if skin > 0.0 {
                    collider.set_position(*collider.position());
                }
            }
        }
    }
}

/// Rapier's callbacks.
pub(crate) struct Rules<'a> {
    pub model: &'a Model,
    pub layout: &'a Layout,
    /// How far Rapier looks ahead in time, and how deep a contact lies under its weight.
    pub h: f64,
    pub sinking: f64,
}

impl Rules<'_> {
    fn materials(&self, owners: [ColliderOwner; 2]) -> [&Material; 2] {
        owners.map(|owner| owner.find(self.model).map_or(Material::PLAIN, |found| found.1))
    }
}

impl rp::PhysicsHooks for Rules<'_> {
    fn filter_contact_pair(&self, context: &rp::PairFilterContext) -> Option<rp::SolverFlags> {
        let owners =
            [context.collider1, context.collider2].map(|it| ColliderOwner::of(&context.colliders[it]));
        let [a, b] = self.materials(owners);
        (!a.passes_through(b) && !self.layout.linked.contains(&owners)).then(rp::SolverFlags::default)
    }

    fn modify_solver_contacts(&self, context: &mut rp::ContactModificationContext) {
        let (bodies, all) = (context.bodies, context.colliders);
        let colliders = [context.collider1, context.collider2].map(|it| &all[it]);
        let [a, b] = self.materials(colliders.map(ColliderOwner::of));
        let (Some(manifold), blend) = (context.rigid_mut(), a.blend(b)) else { return };
        (*manifold.friction, *manifold.restitution) = (blend.friction, blend.restitution);
        let skin = colliders[0].contact_skin() + colliders[1].contact_skin();
        manifold.solver_contacts.iter_mut().for_each(|contact| contact.dist += skin);
        let velocity = |side: usize, point| {
            colliders[side].parent().map_or(Default::default(), |it| bodies[it].velocity_at_point(point))
        };
        let closes = |it: &&rp::SolverContact| {
            let closing = manifold.normal.dot(velocity(0, it.anchor1) - velocity(1, it.anchor2));
            self.h * closing > it.dist.max(0.0) + self.sinking
        };
        if let Some(contact) = manifold.solver_contacts.iter().find(closes)
            && colliders.iter().all(|it| it.parent().is_some())
            && is_near_miss(colliders, bodies, contact, [self.h, self.sinking])
        {
            manifold.solver_contacts.clear();
        }
    }
}
