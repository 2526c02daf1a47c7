//! A world's equations of motion on tracked numbers. Each formula is the twin of one in `forces/` or `constraints/`.

mod bead;
mod contact;
mod drive;
mod elements;
mod forces;
mod impulses;
mod jacobian;
mod joints;
mod plain_springs;
mod readings;
mod regime;
mod rows;
mod series;
mod stage;
mod statics;
mod time_stepping;
mod tracks;
mod transition;

use std::f64::consts::PI;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::expression::Expression;
use super::{Expressions, Matrix, Rotation, Triple, unsupported};
use crate::error::Result;
use crate::geometry::{Mat3, Outline, Shape, Vec3};
use crate::kernel::Scalar;
use crate::model::{
    self, BodyId, ClosureTime, Context, Effect, Function, Input, JointId, Material, PropertyName, Role,
    Tracked, Tracks, VariableId,
};
use crate::sensitivity::expression::{Usage, UsageKey, key_of};
use forces::{Element, Spring};
pub(crate) use jacobian::motion_jacobian;
use joints::Joint;
use plain_springs::PlainSprings;
pub(crate) use regime::Regime;
pub(crate) use tracks::{pose_of, read_state, track_joint};
pub(crate) use transition::Transition;

pub(crate) struct Mechanics {
    /// That of the model.
    pub revision: u64,
    bodies: Vec<Body>,
    rows: FxHashMap<BodyId, usize>,
    masses: Arc<[Scalar]>,
    /// The point and the rotation of each, which takes y to its normal.
    planes: Vec<(Triple, Rotation)>,
    /// Of the bodies, and then of the planes: restitution, friction, static friction and rolling friction.
    materials: Vec<[Option<Scalar>; 4]>,
    /// Those that are from model files, whose rules choose between the frictions of a pair.
    filtered: FxHashMap<usize, Material>,
    gravity: Triple,
    is_planar: bool,
    springs: Vec<Spring>,
    /// The same, where all else is simple enough for the fast rule.
    plain_springs: Option<Arc<PlainSprings>>,
    elements: Vec<Element>,
    animations: Vec<Animation>,
    variables: Vec<Variable>,
    /// The ropes of `max_stretch` come last.
    joints: Vec<Joint>,
    has_branches: bool,
    has_free_spins: bool,
    /// The least mass of a free body over the greatest.
    mass_ratio: f64,
    pub closure_time: ClosureTime,
}

struct Body {
    id: BodyId,
    mass: Scalar,
    /// Where the state holds its mass, if that varies.
    mass_at: Option<usize>,
    is_free: bool,
    rigid: Option<Rigid>,
    /// How its shape is stretched along its axes, and how a particle's radius has grown. Their values are 1 and 0.
    scale: Triple,
    growth: Scalar,
}

struct Rigid {
    /// Where the state holds its rotation.
    at: usize,
    inertia: Matrix,
    inverse: Matrix,
    /// The principal axes, as columns.
    axes: Mat3,
}

enum End {
    Body(usize),
    Offset(usize, Triple),
    Point(Triple),
    Path(Arc<Expression>),
}

struct Animation {
    row: usize,
    path: Option<Arc<Expression>>,
    turn: Option<Arc<Expression>>,
}

struct Variable {
    id: VariableId,
    /// Its rate; for a mass, its value.
    function: Arc<Expression>,
    is_mass: bool,
}

/// What the parts are made from.
struct Maker<'a> {
    cx: &'a Context<'a>,
    tracks: &'a Tracks,
    bodies: &'a [Body],
    expressions: &'a mut Expressions,
    made: FxHashMap<UsageKey, Arc<Expression>>,
}

impl Maker<'_> {
    fn expression(
        &mut self,
        function: &Arc<dyn Function>,
        role: Role,
        targets: &[usize],
    ) -> Result<Arc<Expression>> {
        self.expression_for((function, role, None), targets)
    }

    fn expression_for(
        &mut self,
        usage @ (function, role, _): Usage,
        targets: &[usize],
    ) -> Result<Arc<Expression>> {
        let (key, cx, tracks, bodies) = (key_of(usage), self.cx, self.tracks, self.bodies);
        if let Some(made) = self.made.get(&key).filter(|_| targets.is_empty()) {
            return Ok(made.clone());
        }
        let property = |row: usize, name: &PropertyName, value: f64| {
            let own = tracks.of(bodies[row].id);
            match name {
                PropertyName::Untracked => value.into(),
                PropertyName::Inertia(at) => {
                    bodies[row].rigid.as_ref().map_or(Scalar::ZERO, |it| it.inertia.at(at / 3, at % 3))
                }
                PropertyName::Own(name)
                    if name == "static_friction" && cx.material_at(row).static_friction.is_none() =>
                {
                    own.entry("friction").number(value)
                }
                PropertyName::Own(name) => own.entry(name).number(value),
                PropertyName::Datum(key, at) => match own.entry("data").entry(key) {
                    items @ Tracked::Items(_) => items.item(*at).number(value),
                    number => number.number(value),
                },
            }
        };
        let made = Arc::new(self.expressions.of(cx, usage, targets, &property)?);
        let is_moving = |body: BodyId| cx.bodies.find(body).is_some_and(|row| !cx.bodies.items()[row].fixed);
        if matches!(role, Role::Path | Role::Turn)
            && made.inputs().any(|it| matches!(*it, Input::Captured { body, .. } if is_moving(body)))
        {
            return Err(unsupported("a path that follows a body").at(function.location()));
        }
        self.made.insert(key, made.clone());
        Ok(made)
    }

    fn end(&mut self, end: &model::End, tracked: &Tracked) -> Result<End> {
        Ok(match end {
            model::End::Body(id) => End::Body(self.cx.bodies.row(*id)?),
            model::End::Offset(id, local) => End::Offset(self.cx.bodies.row(*id)?, triple(tracked, *local)),
            model::End::Point(point) => End::Point(triple(tracked, *point)),
            model::End::Path(path) => End::Path(self.expression(path, Role::Path, &[])?),
        })
    }

    fn ends(&mut self, ends: &[model::End], own: &Tracked) -> Result<[End; 2]> {
        Ok([self.end(&ends[0], own.entry("a"))?, self.end(&ends[1], own.entry("b"))?])
    }
}

fn triple(tracked: &Tracked, value: Vec3) -> Triple {
    Triple(tracked.numbers(value.into()))
}

/// A capsule's caps stay round as it stretches. Gives its volume, and its moments of inertia for a unit of mass.
pub(crate) fn capsule_moments(shape: &Shape, scale: Triple) -> Option<(Scalar, Triple)> {
    let Outline::Capsule { radius, height } = **shape.outline() else { return None };
    let (r, h) = (radius * scale.0[0], height * scale.0[1]);
    let (tube, ball) = (PI * r * r * h, 4.0 / 3.0 * PI * r * r * r);
    let across = tube * (h * h / 12.0 + r * r / 4.0) + ball * (0.4 * r * r + h * h / 4.0 + 0.375 * h * r);
    Some((tube + ball, Triple([across, (tube / 2.0 + 0.4 * ball) * r * r, across]) * (1.0 / (tube + ball))))
}

impl Body {
    fn new(cx: &Context, row: usize, own: &Tracked, is_free: bool) -> Result<Self> {
        let (body, len) = (&cx.bodies.items()[row], cx.body_count());
        if body.lifetime.is_finite() && ["lifetime", "born"].iter().any(|name| !own.entry(name).is_nothing())
        {
            return Err(unsupported("the time at which a body expires"));
        }
        let (mass, scale) =
            (own.entry("mass").number(body.mass), triple(own.entry("scale"), Vec3::repeat(1.0)));
        let rigid = body.rigid().zip(cx.spin_index(row, len)).map(|(rigid, at)| {
            let given = rigid.inertia.matrix;
            let capsule = rigid
                .shape
                .as_ref()
                .filter(|_| rigid.follows_mass)
                .and_then(|shape| capsule_moments(shape, scale));
            let inertia = if let Some((_, moments)) = capsule {
                Matrix::from_fn(|i, j| (f64::from(i == j) * mass * moments.0[i]).with_value(given[(i, j)]))
            } else if rigid.follows_mass {
                // Stretching scales the second moments C, and I = tr(C) − C.
                let moments = (given.trace() / 2.0 * Mat3::identity() - given) / body.mass;
                let stretched = Matrix::from_fn(|i, j| mass * scale.0[i] * scale.0[j] * moments[(i, j)]);
                Matrix::from_fn(|i, j| {
                    (f64::from(i == j) * stretched.trace() - stretched.at(i, j)).with_value(given[(i, j)])
                })
            } else {
                Matrix::from_fn(|i, j| own.entry("inertia").item(i).item(j).number(given[(i, j)]))
            };
            Rigid { at, inertia, inverse: inertia.inverse(), axes: rigid.inertia.axes }
        });
        let (id, mass_at) = (cx.bodies.ids()[row], cx.mass_slot(row).map(|slot| 6 * len + slot));
        Ok(Self { id, mass, mass_at, is_free, rigid, scale, growth: own.entry("radius").variation() })
    }
}

fn plane_pose(plane: &model::Plane, own: &Tracked) -> (Triple, Rotation) {
    let (normal, side) = (triple(own.entry("normal"), plane.normal.into()), 1f64.copysign(plane.normal[1]));
    let up = Triple::along(1, side.into());
    let upright = if side > 0.0 { Rotation::NONE } else { Rotation { w: Scalar::ZERO, v: Vec3::x().into() } };
    let halfway = Rotation { w: 1.0 + up.dot(normal), v: up.cross(normal) }.unit();
    (triple(own.entry("point"), plane.point.into()), halfway.times(upright))
}

fn coefficients(material: &Material, own: &Tracked) -> [Option<Scalar>; 4] {
    [
        ("restitution", material.restitution),
        ("friction", material.friction),
        ("static_friction", material.static_friction),
        ("rolling_friction", material.rolling_friction),
    ]
    .map(|(name, value)| Some(own.entry(name).number(value?)))
}

impl Mechanics {
    /// `ropes` are the places of the springs whose `max_stretch` is a row.
    pub fn new(
        cx: &Context,
        tracks: &Tracks,
        expressions: &mut Expressions,
        (inverse_masses, ropes): (&[f64], &[usize]),
    ) -> Result<Self> {
        if cx.settings.periodic.repeats() {
            return Err(unsupported("space that is `periodic`"));
        }
        if cx.has_locks() || cx.kinematic_rows().next().is_some() {
            return Err(unsupported("a body that is `kinematic` or has a `lock`"));
        }
        let body =
            |(row, &id): (usize, &BodyId)| Body::new(cx, row, tracks.of(id), inverse_masses[row] > 0.0);
        let bodies = cx.bodies.ids().iter().enumerate().map(body).collect::<Result<Vec<_>>>()?;
        let mut maker = Maker { cx, tracks, bodies: &bodies, expressions, made: FxHashMap::default() };
        let springs =
            cx.springs.iter().map(|(id, spring)| maker.spring(id, spring)).collect::<Result<Vec<_>>>()?;
        let (mut elements, mut animations, mut variables, mut joints) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (id, force) in cx.forces.iter().filter(|it| it.1.enabled) {
            match &force.effect {
                Effect::Element(data) => elements
                    .push(maker.element(data, tracks.of(id)).map_err(|it| it.at(force.origin.clone()))?),
                Effect::Animation { body, path, turn } => {
                    let [path, turn] = [(path, Role::Path), (turn, Role::Turn)].map(|(function, role)| {
                        function.as_ref().map(|it| maker.expression(it, role, &[])).transpose()
                    });
                    animations.push(Animation { row: cx.bodies.row(*body)?, path: path?, turn: turn? });
                }
            }
        }
        for (id, variable) in cx.variables.iter() {
            let function = maker.expression(&variable.function, variable.role(), &[])?;
            variables.push(Variable { id, function, is_mass: variable.mass_of.is_some() });
        }
        for (id, joint) in cx.joints.iter() {
            joints.push(maker.joint(id, joint).map_err(|error| error.at(joint.origin.clone()))?);
        }
        for &spring in ropes {
            joints.push(maker.rope(cx.springs.ids()[spring], &cx.springs.items()[spring])?);
        }
        let has_branches =
            maker.made.values().any(|it| it.has_branches()) || elements.iter().any(Element::has_cutoff);
        let has_corners = |(key, path): (&UsageKey, &Arc<Expression>)| {
            matches!(key.1, Role::Path | Role::Turn | Role::Constraint)
                && path.has_branches()
                && path.is_tracked()
        };
        if (!joints.is_empty() || cx.spins + cx.planes.len() > 0) && maker.made.iter().any(has_corners) {
            return Err(unsupported("beside joints or contact, a path or a constraint that branches"));
        }
        let count = cx.body_count() + cx.planes.len();
        let inverses = || inverse_masses.iter().copied().filter(|&it| it > 0.0);
        let most = inverses().fold(f64::MIN_POSITIVE, f64::max);
        let mut mechanics = Self {
            revision: cx.revision,
            masses: bodies.iter().map(|it| it.mass).collect(),
            mass_ratio: inverses().fold(f64::INFINITY, f64::min).min(most) / most,
            has_free_spins: bodies.iter().any(|it| it.is_free && it.rigid.is_some()),
            rows: cx.bodies.ids().iter().copied().zip(0..).collect(),
            bodies,
            planes: cx.planes.iter().map(|(id, plane)| plane_pose(plane, tracks.of(id))).collect(),
            materials: (0..count)
                .map(|at| coefficients(cx.material_at(at), tracks.of(cx.thing_at(at))))
                .collect(),
            filtered: (0..count)
                .map(|at| (at, cx.material_at(at)))
                .filter(|it| it.1.filter.is_some())
                .map(|(at, it)| (at, it.clone()))
                .collect(),
            gravity: triple(tracks.owned_by(None).entry("gravity"), cx.settings.gravity),
            is_planar: cx.settings.planar,
            springs,
            plain_springs: None,
            elements,
            animations,
            variables,
            joints,
            has_branches,
            closure_time: *cx.closure_time,
        };
        mechanics.plain_springs = PlainSprings::of(&mechanics).map(Arc::new);
        Ok(mechanics)
    }

    fn joint(&self, id: JointId) -> Option<(usize, &Joint)> {
        self.joints.iter().enumerate().find(|it| it.1.id == Some(id))
    }
}
