//! What a closure reads of its world: the bodies that it takes, those that it names, and the rest.

use std::sync::Arc;

use rhai::ImmutableString;

use super::captures::{Path, Root, WorldReader};
use super::value::{Val, join};
use super::{Flow, Lowerer, decline};
use crate::kernel::{Scalar, Truth};
use crate::model::{Body, BodyId, Input, PlaneId, PropertyName, Role, Settings, Thing, Total, Value};
use crate::script::bindings::{
    BODY_PROPERTIES, Collider, FORCE_PROPERTIES, Follows, JOINT_PROPERTIES, PLANE_PROPERTIES, Property,
    RIGID_PROPERTIES, SPRING_PROPERTIES, WORLD_PROPERTIES, is_signal,
};
use crate::script::builtins::{Math, Matrix};
use crate::world::{Store, World};

/// How a value in a body's `data` is laid out as numbers.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Int,
    Float,
    Bool,
    Vector,
    /// So many, and whether all are floats.
    Numbers(usize, bool),
    Text,
    Other,
}

impl Kind {
    fn of(value: &Value) -> Self {
        match value {
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::Bool(_) => Self::Bool,
            Value::Vector(_) => Self::Vector,
            Value::Array(items) if items.len() <= 64 && items.iter().all(|item| item.as_f64().is_some()) => {
                Self::Numbers(items.len(), items.iter().all(|item| matches!(item, Value::Float(_))))
            }
            Value::Text(_) => Self::Text,
            _ => Self::Other,
        }
    }
}

fn datum<'a>(body: &'a Body, key: &str) -> Option<&'a Value> {
    body.data()?.get(key)
}

fn part_of(value: &Value, at: usize) -> Option<f64> {
    match value {
        Value::Bool(truth) => Some(f64::from(*truth)),
        Value::Vector(parts) => parts.get(at).copied(),
        Value::Array(items) => items.get(at)?.as_f64(),
        number => number.as_f64(),
    }
}

/// The kinds that the targets have under one key of their `data`; `None` stands for none.
#[derive(PartialEq)]
pub(super) struct DataKinds {
    pub key: ImmutableString,
    kinds: Vec<Option<Kind>>,
}

impl DataKinds {
    pub fn of(key: &ImmutableString, targets: &[&Body]) -> Self {
        let mut kinds = Vec::new();
        for kind in targets.iter().map(|body| datum(body, key).map(Kind::of)) {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        Self { key: key.clone(), kinds }
    }
}

impl Lowerer<'_> {
    fn property(
        &mut self,
        subject: usize,
        name: String,
        read: impl Fn(BodyId, &Body) -> f64 + Send + Sync + 'static,
    ) -> Scalar {
        self.named_property(subject, name.clone(), PropertyName::Own(name), read)
    }

    fn named_property(
        &mut self,
        subject: usize,
        label: String,
        name: PropertyName,
        read: impl Fn(BodyId, &Body) -> f64 + Send + Sync + 'static,
    ) -> Scalar {
        self.input(
            format!("subject {subject}: {label}"),
            Input::Property { subject, read: Arc::new(read), name, label },
        )
    }

    pub(super) fn flag(
        &mut self,
        subject: usize,
        name: String,
        holds: impl Fn(BodyId, &Body) -> bool + Send + Sync + 'static,
    ) -> Truth {
        self.named_property(subject, name, PropertyName::Untracked, move |id, body| {
            f64::from(holds(id, body))
        })
        .equals(1.0)
    }

    fn vector(&mut self, name: &str, input: impl Fn(usize) -> Input) -> Val {
        Val::Math(Math::Vector([0, 1, 2].map(|axis| self.input(format!("{name} {axis}"), input(axis)))))
    }

    fn require_velocity(&self, name: &str) -> Flow<()> {
        if self.role.may_read_velocity() {
            Ok(())
        } else {
            decline(format!("{} cannot read `{name}`", self.role.with_article()))
        }
    }

    /// A body's `pos`, `vel`, `rot` or `omega`, from the input of each component.
    fn motion(&mut self, owner: &str, name: &str, input: impl Fn(usize) -> Input) -> Flow<Val> {
        let label = format!("{owner}: {name}");
        let first = match name {
            "pos" => 0,
            "rot" => {
                let parts =
                    [0, 1, 2, 3].map(|at| self.input(format!("{label} {at}"), input(Input::ROT + at)));
                return Ok(Val::Math(Math::Rotation(parts)));
            }
            _ => self.require_velocity(name).map(|()| if name == "vel" { 3 } else { Input::OMEGA })?,
        };
        Ok(self.vector(&label, |axis| input(first + axis)))
    }

    pub(super) fn subject_property(&mut self, subject: usize, name: &str) -> Flow<Val> {
        let owner = format!("subject {subject}");
        Ok(match name {
            "pos" | "vel" => self.motion(&owner, name, |component| Input::Motion { subject, component })?,
            "rot" | "omega" => self.motion(&owner, name, |component| Input::Spin { subject, component })?,
            "inertia" => {
                let entry = |at: usize| {
                    let read = move |_, body: &Body| body.inertia()[(at / 3, at % 3)];
                    self.named_property(subject, format!("inertia {at}"), PropertyName::Inertia(at), read)
                };
                Val::Math(Math::Matrix(Matrix { cols: 3, entries: (0..9).map(entry).collect() }))
            }
            "restitution" | "friction" | "static_friction" | "rolling_friction" => {
                let key = name.to_owned();
                let read = move |_, body: &Body| body.material().coefficient(&key);
                Val::float(self.property(subject, name.into(), read))
            }
            "mass" => Val::float(self.input(format!("subject {subject}: mass"), Input::Mass { subject })),
            "radius" => Val::float(self.property(subject, name.into(), |_, body| body.radius)),
            "lifetime" => Val::float(self.property(subject, name.into(), |_, body| body.lifetime)),
            "age" => Val::float(self.time() - self.property(subject, "born".into(), |_, body| body.born)),
            "id" => Val::Math(Math::Whole(self.subject_id(subject))),
            "fixed" => Val::truth(self.flag(subject, name.into(), |_, body| body.fixed)),
            "kinematic" => Val::truth(self.flag(subject, name.into(), |_, body| body.kinematic)),
            "removed" => Val::truth(Truth::FALSE),
            "name" => Val::Label(subject, None),
            "data" => Val::SubjectData(subject),
            _ => return decline(format!("it reads a body's `{name}`")),
        })
    }

    fn subject_id(&mut self, subject: usize) -> Scalar {
        self.property(subject, "id".into(), |id, _| id.number() as f64)
    }

    pub(super) fn has_data(&mut self, subject: usize, key: &ImmutableString) -> Truth {
        let key = key.clone();
        self.flag(subject, format!("has {key}"), move |_, body| datum(body, &key).is_some())
    }

    /// For a body without the key: `()` if `is_optional`, and else a fault.
    pub(super) fn subject_data(
        &mut self,
        subject: usize,
        key: &ImmutableString,
        is_optional: bool,
    ) -> Flow<Val> {
        let found = DataKinds::of(key, self.targets);
        let mut kinds = found.kinds.clone();
        if !self.tracker.data_kinds.contains(&found) {
            self.tracker.data_kinds.push(found);
        }
        // Before there are bodies that have it, a number is the likeliest.
        if kinds.iter().all(Option::is_none) {
            kinds.push(Some(Kind::Int));
        }
        let mut cases = Vec::new();
        for (index, &kind) in kinds.iter().enumerate() {
            let owned = key.clone();
            let is_kind = move |_, body: &Body| datum(body, &owned).map(Kind::of) == kind;
            let condition = if kinds.len() == 1 {
                Truth::TRUE
            } else {
                self.flag(subject, format!("{key} is of kind {index}"), is_kind)
            };
            match kind {
                Some(kind) => cases.push((condition, self.datum_of_kind(subject, key, kind)?)),
                None if is_optional => cases.push((condition, Val::Unit)),
                None => self.fault_if(condition),
            }
        }
        let cases: Vec<_> = cases.iter().map(|(condition, value)| (*condition, value)).collect();
        Ok(join(&cases, &mut self.maybe_floats))
    }

    fn datum_of_kind(&mut self, subject: usize, key: &ImmutableString, kind: Kind) -> Flow<Val> {
        let mut part = |at: usize| {
            let (key, name) = (key.clone(), PropertyName::Datum(key.to_string(), at));
            self.named_property(subject, format!("data {key} {at}"), name, move |_, body| {
                datum(body, &key).and_then(|value| part_of(value, at)).unwrap_or(0.0)
            })
        };
        Ok(match kind {
            Kind::Int => Val::Math(Math::Whole(part(0))),
            Kind::Float => Val::float(part(0)),
            Kind::Bool => Val::truth(part(0).equals(1.0)),
            Kind::Vector => Val::Math(Math::Vector(std::array::from_fn(part))),
            Kind::Numbers(len, true) => Val::array((0..len).map(|at| Val::float(part(at)))),
            Kind::Numbers(len, false) => {
                let items = Math::Array((0..len).map(|at| Math::Whole(part(at))).collect());
                self.maybe_floats.add(&items);
                items.into()
            }
            Kind::Text => Val::Label(subject, Some(key.clone())),
            Kind::Other => {
                return decline(format!(
                    "`data.{key}` holds something other than a number, a vector, a boolean or a string"
                ));
            }
        })
    }

    /// Comparisons that differ from body to body. `None` if `a` is no subject and no label.
    pub(super) fn same_body_or_label(&mut self, a: &Val, b: &Val) -> Option<Truth> {
        Some(match (a, b) {
            (&Val::Subject(subject), &Val::Part(Thing::Body(other))) => {
                self.flag(subject, format!("is {other:?}"), move |id, _| id == other)
            }
            (&Val::Label(subject, ref key), Val::Text(_) | Val::Unit) => {
                let (key, text) =
                    (key.clone(), if let Val::Text(text) = b { Some(text.clone()) } else { None });
                self.flag(subject, format!("{key:?} is {text:?}"), move |_, body| match &key {
                    None => body.name() == text.as_deref(),
                    Some(key) => matches!(datum(body, key), Some(Value::Text(held)) if Some(held.as_str()) == text.as_deref()),
                })
            }
            // Strings are compared by a hash of 52 bits, which a float holds exactly.
            (Val::Label(first, Some(key)), Val::Label(second, Some(other_key))) => {
                self.text_hash(*first, key).equals(self.text_hash(*second, other_key))
            }
            _ => return None,
        })
    }

    fn text_hash(&mut self, subject: usize, key: &ImmutableString) -> Scalar {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        let key = key.clone();
        self.property(subject, format!("hash of {key}"), move |_, body| match datum(body, &key) {
            Some(Value::Text(text)) => {
                (BuildHasherDefault::<DefaultHasher>::default().hash_one(text) >> 12) as f64
            }
            _ => f64::NAN,
        })
    }

    /// Something of the world that only an edit changes. It is tracked as a captured variable is.
    pub(super) fn steady(&mut self, name: String, read: WorldReader) -> Flow<Val> {
        self.tracked(name, Root::World(read, None))
    }

    /// The same for a property that may have derivatives, of a part or of the world.
    fn steady_kept(
        &mut self,
        label: String,
        owner: Option<Thing>,
        name: &str,
        read: WorldReader,
    ) -> Flow<Val> {
        self.tracked(label, Root::World(read, Some((owner, name.into()))))
    }

    fn tracked(&mut self, name: String, root: Root) -> Flow<Val> {
        let root = *self.named_roots.entry(name.clone()).or_insert_with(|| self.tracker.add_root(root));
        self.import_if_any(Path::of(root))
            .map_or_else(|| decline(format!("it reads {name}, which does not exist")), Ok)
    }

    fn steady_property<I: Copy + Send + 'static>(
        &mut self,
        owner: String,
        tables: &[&'static [Property<I>]],
        (id, thing): (I, Option<Thing>),
        name: &str,
    ) -> Flow<Val> {
        let mut properties = tables.iter().copied().flatten();
        let Some(property) = properties
            .find(|it| it.name == name && (it.follows == Follows::Edits || self.role.is_of_frames()))
        else {
            return decline(format!("it reads `{name}` of {owner}"));
        };
        self.steady_kept(
            format!("`{name}` of {owner}"),
            thing,
            name,
            Box::new(move |world| (property.get)(world, id)),
        )
    }

    pub(super) fn world_property(&mut self, name: &ImmutableString) -> Flow<Val> {
        let (owned, is_setting) = (name.clone(), Settings::names().any(|setting| setting == name));
        self.looks_at_bodies |= !is_setting && name != "time" && name != "data";
        match name.as_str() {
            "time" => Ok(Val::float(self.time())),
            "data" => self.tracked("the world's `data`".into(), Root::Store(Store::Data(None))),
            "bodies" => self.tracked("the world's `bodies`".into(), Root::Store(Store::Bodies)),
            "kinetic_energy" if !self.role.is_of_frames() => {
                self.require_velocity(name)?;
                Ok(Val::float(
                    self.input(name.to_string(), Input::Total { total: Total::KineticEnergy, axis: 0 }),
                ))
            }
            "center_of_mass" if !self.role.is_of_frames() => {
                Ok(self.vector(name, |axis| Input::Total { total: Total::CenterOfMass, axis }))
            }
            "momentum" => self
                .require_velocity(name)
                .map(|()| self.vector(name, |axis| Input::Total { total: Total::Momentum, axis })),
            _ if is_setting => self.steady_kept(
                format!("the setting `{name}`"),
                None,
                name,
                Box::new(move |world| world.setting(&owned)),
            ),
            _ if WORLD_PROPERTIES.iter().any(|property| property.name == name) => {
                self.steady_property("the world".into(), &[WORLD_PROPERTIES], ((), None), name)
            }
            _ => self.named_body(name),
        }
    }

    /// From one point to the nearest image of another.
    fn nearest_distance(&mut self, ends: Vec<Val>) -> Flow<Val> {
        let (offset, period) = (self.apply("-", ends)?, self.world_property(&"periodic".into())?);
        let (offset, period) = (self.numeric(&offset)?.vector()?, self.numeric(&period)?.vector()?);
        let nearest = [0, 1, 2].map(|axis| {
            let shift = (offset[axis] / period[axis]).unary(crate::kernel::Unary::Round) * period[axis];
            offset[axis] - period[axis].less(f64::INFINITY).select(shift, 0.0)
        });
        self.apply("norm", vec![Val::Math(Math::Vector(nearest))])
    }

    pub(super) fn named_body(&mut self, name: &ImmutableString) -> Flow<Val> {
        let owned = name.clone();
        self.looks_at_bodies = true;
        self.steady(format!("the body `{name}`"), Box::new(move |world| world.body(&owned).map(Value::from)))
    }

    pub(super) fn part_property(&mut self, thing: Thing, name: &str) -> Flow<Val> {
        self.looks_at_bodies = true;
        // After a restore, a part that is gone may share its number with one that is not.
        let note = if self.world.contains(thing) { "" } else { " (removed)" };
        let owner = format!("{} {}{note}", thing.noun(), thing.number());
        match thing {
            Thing::Body(body) if matches!(name, "pos" | "vel" | "rot" | "omega" | "age") => {
                let born = self.steady_kept(
                    owner.clone(),
                    Some(thing),
                    "born",
                    Box::new(move |world| Ok(world.properties(body)?.born.into())),
                )?;
                if name == "age" {
                    return Ok(Val::float(self.time() - self.numeric(&born)?.number()?));
                }
                self.motion(&owner, name, |component| Input::Captured { body, component })
            }
            Thing::Body(id) if name == "data" => {
                self.tracked(format!("`data` of {owner}"), Root::Store(Store::Data(Some(id))))
            }
            Thing::Body(id) if name == "mass" => {
                let holder = move |world: &World| {
                    let variable = world.properties(id)?.varying_mass();
                    Ok(variable.map_or(Value::Unit, |it| Value::Handle(it.into())))
                };
                match self.steady(format!("the kind of mass of {owner}"), Box::new(holder))? {
                    Val::Part(variable) => self.part_property(variable, "value"),
                    _ => self.steady_property(owner, &[BODY_PROPERTIES], (id, Some(thing)), name),
                }
            }
            Thing::Variable(id) if name == "value" => {
                let check = move |world: &World| world.variable_slot(id).map(|_| Value::Unit);
                self.steady(owner.clone(), Box::new(check))?;
                Ok(Val::float(self.input(owner, Input::Variable(id))))
            }
            Thing::Body(id) => {
                let tables = [BODY_PROPERTIES, RIGID_PROPERTIES, BodyId::PROPERTIES];
                self.steady_property(owner, &tables, (id, Some(thing)), name)
            }
            Thing::Plane(id) => {
                self.steady_property(owner, &[PLANE_PROPERTIES, PlaneId::PROPERTIES], (id, Some(thing)), name)
            }
            Thing::Joint(id) if matches!(name, "angle" | "offset" | "speed") => {
                self.coordinate(id, &owner, name)
            }
            Thing::Joint(id) if is_signal(name) => {
                let has_functions =
                    move |world: &World| Ok(world.joint(id)?.functions().next().is_some().into());
                let is_steady = self
                    .steady(format!("the kind of drive of {owner}"), Box::new(has_functions))?
                    .is_same(&Val::truth(Truth::FALSE));
                if !is_steady || matches!(self.role, Role::Effort | Role::Target) {
                    return decline(format!("it reads `{name}` of {owner}"));
                }
                self.steady_property(owner, &[JOINT_PROPERTIES], (id, Some(thing)), name)
            }
            Thing::Joint(id) => self.steady_property(owner, &[JOINT_PROPERTIES], (id, Some(thing)), name),
            Thing::Spring(_) if name == "length" => {
                let mut position = |end| match self.part_property(thing, end)? {
                    Val::Part(body) => self.part_property(body, "pos"),
                    Val::Point(point) => self.point_property(&point, "pos"),
                    point => Ok(point),
                };
                let ends = vec![position("a")?, position("b")?];
                let repeats = Box::new(|world: &World| Ok(world.settings().periodic.repeats().into()));
                match self.steady("whether space repeats".into(), repeats)?.is_same(&Val::truth(Truth::TRUE))
                {
                    true => self.nearest_distance(ends),
                    false => self.apply("distance", ends),
                }
            }
            Thing::Spring(id) => self.steady_property(owner, &[SPRING_PROPERTIES], (id, Some(thing)), name),
            Thing::Force(id) => self.steady_property(owner, &[FORCE_PROPERTIES], (id, Some(thing)), name),
            Thing::Hook(_) | Thing::Surface(_) | Thing::Variable(_) => {
                decline(format!("it reads `{name}` of {owner}"))
            }
        }
    }
}
