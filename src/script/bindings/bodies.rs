//! Particles and their properties.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, FnPtr};

use super::Follows::*;
use super::contact;
use super::properties::{Property, register_type};
use super::world::map_of;
use crate::error::Result;
use crate::model::{BodyId, Function, Lock, Role, Value};
use crate::script::api::{Api, Args, Receiver};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::handles::{Handle, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running;
use crate::world::{Particle, World};

pub(in crate::script) const PROPERTIES: &[Property<BodyId>] = &[
    Property::new("pos", "Position and velocity; writable, also by part: `p.pos.y = 2`.", Itself, |w, id| {
        w.position(id).map(Value::from)
    })
    .writable(|w, id, pos, _| w.set_position(id, convert::vector("pos", &pos)?)),
    Property::new("vel", "", OwnVelocity, |w, id| w.velocity(id).map(Value::from))
        .writable(|w, id, vel, _| w.set_velocity(id, convert::vector("vel", &vel)?)),
    Property::new(
        "mass",
        "The options of `particle` with these names, all writable. Fixing a body stops it.",
        Edits,
        |w, id| w.mass(id).map(Value::from),
    )
    .writable(|w, id, mass, _| w.set_mass(id, convert::number("mass", &mass)?)),
    Property::new("radius", "", Edits, |w, id| w.radius(id).map(Value::from))
        .writable(|w, id, radius, _| w.set_radius(id, convert::number("radius", &radius)?)),
    Property::new("fixed", "", Edits, |w, id| w.is_fixed(id).map(Value::from))
        .writable(|w, id, fixed, _| w.set_fixed(id, convert::boolean("fixed", &fixed)?)),
    Property::new("lifetime", "", Edits, |w, id| w.lifetime(id).map(Value::from)).writable(|w, id, it, _| {
        let lifetime = convert::optional("lifetime", &it, convert::number)?;
        w.set_lifetime(id, lifetime.unwrap_or(f64::INFINITY))
    }),
    Property::new("name", "", Edits, |w, id| w.name(id).map(Value::from)).writable(|w, id, name, _| {
        w.set_name(id, convert::optional("name", &name, convert::string)?.as_deref())
    }),
    Property::new("color", "", Edits, |w, id| Ok(w.color(id)?.cloned().into()))
        .writable(|w, id, color, _| w.set_color(id, convert::optional("color", &color, convert::plain)?)),
    Property::new("data", "", Edits, |w, id| w.body_data(id).map(Value::Map))
        .writable(|w, id, data, slot| w.set_body_data(id, convert::data("data", data, slot)?)),
    Property::new("kinematic", "A body option; writable. A kinematic body keeps moving at its `vel` and `omega`, pushes others, and is not pushed.", Edits, |w, id| w.is_kinematic(id).map(Value::from))
        .writable(|w, id, it, _| w.set_kinematic(id, convert::boolean("kinematic", &it)?)),
    Property::new(
        "lock",
        "An option; writable. `#{pos: [x, y, z], rot: [x, y, z]}` are booleans that freeze its motion along, or about, the world's axes. `true` stands for all three.",
        Edits,
        |w, id| {
            let axes = |locked: [bool; 3]| Value::Array(locked.map(Value::from).into());
            w.lock(id).map(|lock| map_of([("pos", axes(lock.pos)), ("rot", axes(lock.rot))]))
        },
    )
    .writable(|w, id, it, _| w.set_lock(id, lock("lock", &it)?)),
    Property::new(
        "id",
        "A number that is never reused. Outputs show it for a body with no name.",
        Edits,
        |w, id: BodyId| w.mass(id).map(|_| Value::Int(id.number() as i64)),
    ),
    Property::new("age", "The time since it was added.", Itself, |w, id| w.age(id).map(Value::from)),
    Property::new(
        "force",
        "The sum of the forces on it now, with gravity, joints and contacts. On a fixed body, that is the load on its support.",
        Forces,
        |w, id| w.net_force(id).map(Value::from),
    ),
    Property::new("acceleration", "Its acceleration now.", Forces, |w, id| {
        w.acceleration(id).map(Value::from)
    }),
    Property::new(
        "drawn_pos",
        "Where to draw the body after `advance`: interpolated between its last two positions, by the leftover time.",
        Itself,
        |w, id| w.drawn_position(id).map(Value::from),
    ),
    Property::new(
        "removed",
        "Whether it is gone. Any other use of a removed body is an error.",
        Edits,
        |w, id| Ok((!w.contains(id)).into()),
    ),
];

/// The options of particles and of rigid bodies alike.
const OPTIONS: [&str; 10] =
    ["pos", "vel", "mass", "fixed", "kinematic", "lock", "lifetime", "name", "color", "data"];

pub(super) fn register(api: &mut Api) {
    api.section("Particles");
    api.method(
        "world.particle(options?)",
        "Adds a point mass, from `#{pos, vel, mass: 1, radius: 0, fixed: false, lifetime, name, color, data}`. A `name` is unique, `data` is a map of the scene's own values, and `mass` may be `|w| number`. It also takes the properties under Contact.",
        add_particle,
    );
    register_type(api, "body", PROPERTIES);
    let types = [TypeId::of::<Handle<BodyId>>(), TypeId::of::<FnPtr>()];
    api.raw("set$mass", &types, Receiver::Borrowed, |context, args| {
        let function = mass_function(&Args { context, values: Vec::new() }, args[1].take())?;
        running::holding(args[0], |this: &Handle<BodyId>| {
            this.write(|world, _| world.set_mass_by(this.id, world.mass_by(&function)?, Some(function)))
        })?;
        Ok(Dynamic::UNIT)
    });
}

fn lock(name: &str, given: &Dynamic) -> Result<Lock> {
    let axes = |key: &str, value: &Dynamic| {
        let each = |items: rhai::Array| {
            items.iter().map(|it| it.as_bool().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        let found = value.as_bool().ok().map(|it| [it; 3]).or_else(|| each(value.clone().try_cast()?));
        found.ok_or_else(|| convert::mismatch(key, "three booleans, as in [true, false, true]", value))
    };
    if !given.is_map() && !given.is_unit() {
        return Err(convert::mismatch(name, "a map, as in #{ rot: [true, false, true] }", given));
    }
    let mut options = OptionMap::new(given.clone(), &["pos", "rot"])?;
    Ok(Lock {
        pos: options.read("pos", axes)?.unwrap_or_default(),
        rot: options.read("rot", axes)?.unwrap_or_default(),
    })
}

fn mass_function(args: &Args, closure: Dynamic) -> Result<Arc<dyn Function>> {
    Ok(Closure::kept(args, "mass", closure, Some(Role::Mass))?)
}

pub(super) fn options_with(own: &[&str], given: Dynamic) -> Result<OptionMap> {
    OptionMap::new(given, &[own, &OPTIONS, &contact::OPTIONS].concat())
}

fn add_particle(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let options = options_with(&["radius"], args.take(0))?;
    add(this, args, options, |world, particle, options| {
        world.add_particle(particle.radius(options.number("radius")?.unwrap_or(0.0)))
    })
}

/// Reads the options that all bodies have. `insert` gets the rest.
pub(super) fn add(
    this: &WorldHandle,
    args: &Args,
    mut options: OptionMap,
    insert: impl FnOnce(&mut World, Particle, &mut OptionMap) -> Result<BodyId>,
) -> Result<Dynamic> {
    let mut vector = |key| options.read(key, convert::vector).map(Option::unwrap_or_default);
    let mut particle =
        Particle::at(vector("pos")?).vel(vector("vel")?).material(contact::material(&mut options)?);
    let (mass, function) = match options.take("mass") {
        Some(closure) if closure.is_fnptr() => (None, Some(mass_function(args, closure)?)),
        mass => (mass.map(|mass| convert::number("mass", &mass)).transpose()?, None),
    };
    this.add(|world, slot| {
        if options.read("fixed", convert::boolean)? == Some(true) {
            particle = particle.fixed();
        }
        if options.read("kinematic", convert::boolean)? == Some(true) {
            particle = particle.kinematic();
        }
        particle = options.read("lock", lock)?.into_iter().fold(particle, Particle::lock);
        particle = options.number("lifetime")?.into_iter().fold(particle, Particle::lifetime);
        particle = options.read("name", convert::string)?.into_iter().fold(particle, Particle::name);
        particle = options.read("color", convert::plain)?.into_iter().fold(particle, Particle::color);
        if let Some(data) = options.take("data") {
            particle = particle.data(convert::data("data", data, slot)?);
        }
        let mass = function.as_ref().map_or(Ok(mass.unwrap_or(1.0)), |function| world.mass_by(function))?;
        let id = insert(world, particle.mass(mass), &mut options)?;
        function.map(|function| world.set_mass_by(id, mass, Some(function))).transpose()?;
        Ok(id)
    })
}
