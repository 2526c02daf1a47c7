//! Planes, materials, and what scripts read of contact.

use rhai::Dynamic;

use super::Follows::*;
use super::properties::{Property, register_properties, register_type};
use super::world::map_of;
use crate::constraints::Contact;
use crate::error::Result;
use crate::model::{BodyId, Material, Plane, PlaneId, Thing, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::handles::WorldHandle;
use crate::script::options::OptionMap;
use crate::world::World;

pub(super) const OPTIONS: [&str; 9] = [
    "restitution",
    "friction",
    "static_friction",
    "rolling_friction",
    "collide",
    "group",
    "layer",
    "hits",
    "sensor",
];

/// What has a material.
pub(in crate::script) trait Collider: Copy + Into<Thing> + 'static {
    const PROPERTIES: &'static [Property<Self>] = &[
        Property::new(
            "restitution",
            "Contact coefficients of a particle, body or plane; writable options. If both things in a contact set one, their geometric mean is used; if only one does, its value. `()` unsets one, which then reads as 0, or for `static_friction` as `friction`.",
            Edits,
            |w, id: Self| Ok(w.material(id)?.coefficient("restitution").into()),
        )
        .writable(|w, id, value, _| edit(w, id, "restitution", &value)),
        Property::new("friction", "", Edits, |w, id: Self| Ok(w.material(id)?.coefficient("friction").into()))
            .writable(|w, id, value, _| edit(w, id, "friction", &value)),
        Property::new("static_friction", "", Edits, |w, id: Self| {
            Ok(w.material(id)?.coefficient("static_friction").into())
        })
        .writable(|w, id, value, _| edit(w, id, "static_friction", &value)),
        Property::new(
            "rolling_friction",
            "A writable option, in units of length. Between rigid bodies and planes, the torque against rolling is at most this times the normal force.",
            Edits,
            |w, id: Self| Ok(w.material(id)?.coefficient("rolling_friction").into()),
        )
        .writable(|w, id, value, _| edit(w, id, "rolling_friction", &value)),
        Property::new(
            "collide",
            "Writable options. Nothing hits a body or plane with `collide: false`, and things that share a `group` name pass through each other.",
            Edits,
            |w, id: Self| Ok(w.material(id)?.collides().into()),
        )
        .writable(|w, id, value, _| edit(w, id, "collide", &value)),
        Property::new("group", "", Edits, |w, id: Self| Ok(w.material(id)?.group.clone().into()))
            .writable(|w, id, value, _| edit(w, id, "group", &value)),
        Property::new(
            "layer",
            "Writable options. `layer` names its collision layer, `\"default\"` unless set. With `hits`, an array of names, it collides only with those layers. Each of a pair must allow the other.",
            Edits,
            |w, id: Self| Ok(w.material(id)?.layer.clone().into()),
        )
        .writable(|w, id, value, _| edit(w, id, "layer", &value)),
        Property::new("hits", "", Edits, |w, id: Self| {
            Ok(w.material(id)?.hits.clone().map_or(Value::Unit, |names| Value::Array(names.into_iter().map(Value::Text).collect())))
        })
        .writable(|w, id, value, _| edit(w, id, "hits", &value)),
    ];
}

impl Collider for BodyId {}
impl Collider for PlaneId {}

pub(super) fn edit(world: &mut World, id: impl Copy + Into<Thing>, key: &str, value: &Dynamic) -> Result<()> {
    let mut material = world.material(id)?.clone();
    assign(&mut material, key, value)?;
    world.set_material(id, material)
}

fn assign(material: &mut Material, key: &str, value: &Dynamic) -> Result<()> {
    let number = || convert::optional(key, value, convert::number);
    match key {
        "restitution" => material.restitution = number()?,
        "friction" => material.friction = number()?,
        "static_friction" => material.static_friction = number()?,
        "rolling_friction" => material.rolling_friction = number()?,
        "collide" => material.is_ghost = !convert::boolean(key, value)?,
        "sensor" => material.is_sensor = convert::boolean(key, value)?,
        "layer" => material.layer = convert::optional(key, value, convert::string)?,
        "hits" => material.hits = convert::optional(key, value, names)?,
        _ => material.group = convert::optional(key, value, convert::string)?,
    }
    Ok(())
}

/// One, or an array of them.
pub(super) fn names(key: &str, value: &Dynamic) -> Result<Vec<String>> {
    let one = |value: &Dynamic| convert::string(key, value);
    value
        .read_lock::<rhai::Array>()
        .map_or_else(|| Ok(vec![one(value)?]), |items| items.iter().map(one).collect())
}

pub(super) fn material(options: &mut OptionMap) -> Result<Material> {
    let mut material = Material::default();
    for key in OPTIONS {
        options.read(key, |key, value| assign(&mut material, key, value))?;
    }
    Ok(material)
}

const PLANE_OPTIONS: [&str; 4] = ["normal", "point", "name", "color"];

pub(in crate::script) const PLANE_PROPERTIES: &[Property<PlaneId>] = &[
    Property::new("normal", "Its options, all writable.", Edits, |w, id| Ok(w.plane(id)?.normal.into()))
        .writable(|w, id, value, _| edit_plane(w, id, "normal", &value)),
    Property::new("point", "", Edits, |w, id| Ok(w.plane(id)?.point.into()))
        .writable(|w, id, value, _| edit_plane(w, id, "point", &value)),
    Property::new("name", "", Edits, |w, id| Ok(w.plane(id)?.name.clone().into()))
        .writable(|w, id, value, _| edit_plane(w, id, "name", &value)),
    Property::new("color", "", Edits, |w, id| Ok(w.plane(id)?.color.clone().into()))
        .writable(|w, id, value, _| edit_plane(w, id, "color", &value)),
    Property::new("removed", "Whether it is gone.", Edits, |w, id| Ok((!w.contains(id)).into())),
];

fn edit_plane(world: &mut World, id: PlaneId, key: &str, value: &Dynamic) -> Result<()> {
    let mut plane = world.plane(id)?.clone();
    assign_to_plane(&mut plane, key, value)?;
    world.set_plane(id, plane)
}

fn assign_to_plane(plane: &mut Plane, key: &str, value: &Dynamic) -> Result<()> {
    match key {
        "normal" => plane.normal = convert::vector(key, value)?.into(),
        "point" => plane.point = convert::vector(key, value)?.into(),
        "name" => plane.name = convert::optional(key, value, convert::string)?,
        _ => plane.color = convert::optional(key, value, convert::plain)?,
    }
    Ok(())
}

const CONTACTS: &[Property<BodyId>] = &[
    Property::new(
        "sensor",
        "An option; writable. A sensor pushes nothing, and `on_touch` tells what enters and leaves it.",
        Edits,
        |w, id| Ok(w.material(id)?.is_sensor.into()),
    )
    .writable(|w, id, value, _| edit(w, id, "sensor", &value)),
    Property::new(
        "contacts",
        "A map for each contact that presses on the body: `#{other, point, normal, normal_force, friction_force}`. The normal points the way that the body is pushed.",
        Forces,
        |w, id| Ok(Value::Array(w.contacts(id)?.into_iter().map(describe).collect())),
    ),
    Property::new(
        "asleep",
        "Whether the body is asleep: at rest, and costing no computation until something could move it.",
        Forces,
        |w, id| w.is_asleep(id).map(Value::from),
    ),
];

fn describe(contact: Contact) -> Value {
    map_of([
        ("other", Value::Handle(contact.other)),
        ("point", contact.point.into()),
        ("normal", contact.normal.into()),
        ("normal_force", contact.normal_force.into()),
        ("friction_force", contact.friction_force.into()),
    ])
}

pub(super) fn register(api: &mut Api) {
    api.section("Contact");
    register_properties(api, "body", BodyId::PROPERTIES);
    register_properties(api, "body", CONTACTS);
    api.method(
        "world.plane(options?)",
        "Adds a fixed plane, from `#{normal: [0, 1, 0], point: [0, 0, 0], name, color}` and a body's contact options, such as `friction` and `restitution`. Everything behind it is solid.",
        add_plane,
    );
    register_type(api, "plane", PLANE_PROPERTIES);
    register_properties(api, "plane", PlaneId::PROPERTIES);
}

fn add_plane(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.take(0), &[&PLANE_OPTIONS[..], &OPTIONS].concat())?;
    let material = material(&mut options)?;
    let mut plane = Plane { material, ..Plane::new([0.0, 1.0, 0.0], [0.0; 3]) };
    for key in PLANE_OPTIONS {
        options.read(key, |key, value| assign_to_plane(&mut plane, key, value))?;
    }
    this.add(|world, _| world.insert_plane(plane))
}
