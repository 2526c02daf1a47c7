//! Particles and their properties.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, FnPtr};

use super::Follows::*;
use super::properties::{Property, register_type};
use crate::error::Result;
use crate::script::api::{Api, Args, Receiver};
use crate::script::closure::Closure;
use crate::script::convert::{self, OptionMap};
use crate::script::handles::{Handle, WorldHandle};
use crate::script::running::{self, Home};
use crate::world::{Body, BodyId, Function, Particle, Role, Value, Vec3, World};

pub(in crate::script) const PROPERTIES: &[Property<BodyId>] = &[
    Property::new("pos", "Position and velocity; writable, also by part: `p.pos.y = 2`.", Itself, |w, id| {
        w.position(id).map(Value::from)
    })
    .writable(|w, id, pos, _| w.set_position(id, convert::vector("pos", &pos)?)),
    Property::new("vel", "", OwnVelocity, |w, id| w.velocity(id).map(Value::from))
        .writable(|w, id, vel, _| w.set_velocity(id, convert::vector("vel", &vel)?)),
    Property::new(
        "mass",
        "The other options of `particle`, all writable. Fixing a body stops it.",
        Edits,
        |w, id| w.mass(id).map(Value::from),
    )
    .writable(|w, id, mass, _| w.set_mass(id, convert::number("mass", &mass)?, None)),
    Property::new("radius", "", Edits, |w, id| Ok(w.properties(id)?.radius.into()))
        .writable(|w, id, value, home| edit(w, id, "radius", value, home)),
    Property::new("fixed", "", Edits, |w, id| Ok(w.properties(id)?.fixed.into()))
        .writable(|w, id, value, home| edit(w, id, "fixed", value, home)),
    Property::new("lifetime", "", Edits, |w, id| Ok(w.properties(id)?.lifetime.into()))
        .writable(|w, id, value, home| edit(w, id, "lifetime", value, home)),
    Property::new("name", "", Edits, |w, id| Ok(w.properties(id)?.name().map_or(Value::Unit, Value::from)))
        .writable(|w, id, value, home| edit(w, id, "name", value, home)),
    Property::new("color", "", Edits, |w, id| Ok(w.properties(id)?.color().cloned().unwrap_or(Value::Unit)))
        .writable(|w, id, value, home| edit(w, id, "color", value, home)),
    Property::new("data", "", Edits, |w, id| {
        Ok(Value::Map(w.properties(id)?.data().cloned().unwrap_or_default().into()))
    })
    .writable(|w, id, value, home| edit(w, id, "data", value, home)),
    Property::new(
        "id",
        "A number that is never reused. Outputs show it for a body with no name.",
        Edits,
        |w, id: BodyId| w.properties(id).map(|_| Value::Int(id.number() as i64)),
    ),
    Property::new("age", "The time since it was added.", Itself, |w, id| {
        Ok((w.time() - w.properties(id)?.born).into())
    }),
    Property::new(
        "force",
        "The sum of the forces on it now, gravity included. On a fixed body, that is the load on its support.",
        Forces,
        |w, id| w.net_force(id).map(Value::from),
    ),
    Property::new("acceleration", "Its acceleration now.", Forces, |w, id| {
        w.acceleration(id).map(Value::from)
    }),
    Property::new(
        "drawn_pos",
        "Where to draw it after `advance`: between its last two positions, by the time carried over.",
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

const OPTIONS: [&str; 9] = ["pos", "vel", "mass", "radius", "fixed", "lifetime", "name", "color", "data"];

pub(super) fn register(api: &mut Api) {
    api.section("Particles");
    api.method(
        "world.particle(options?)",
        "Adds a point mass, from `#{pos, vel, mass: 1, radius: 0, fixed: false, lifetime, name, color, data}`. A `name` is unique, `data` is a map of the scene's own values, and `mass` may be `|w| number`.",
        add_particle,
    );
    register_type(api, "body", PROPERTIES);
    api.raw(
        "set$mass",
        &[TypeId::of::<Handle<BodyId>>(), TypeId::of::<FnPtr>()],
        Receiver::Borrowed,
        |context, args| {
            let function = mass_function(&Args { context, values: Vec::new() }, args[1].take())?;
            running::holding(args[0], |this: &Handle<BodyId>| {
                this.write(|world, _| world.set_mass(this.id, world.mass_by(&function)?, Some(function)))
            })?;
            Ok(Dynamic::UNIT)
        },
    );
}

fn mass_function(args: &Args, closure: Dynamic) -> Result<Arc<dyn Function>> {
    Ok(Closure::kept(args, "mass", closure, Some(Role::Mass))?)
}

fn add_particle(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.take(0), &OPTIONS)?;
    let mut vector = |key| options.take(key).map_or(Ok(Vec3::zeros()), |value| convert::vector(key, &value));
    let mut particle = Particle::at(vector("pos")?).vel(vector("vel")?);
    let (mass, function) = match options.take("mass") {
        Some(closure) if closure.is_fnptr() => (None, Some(mass_function(args, closure)?)),
        mass => (mass.map(|mass| convert::number("mass", &mass)).transpose()?, None),
    };
    this.write(|world, home| {
        for key in &OPTIONS[3..] {
            options.take(key).map(|value| assign(&mut particle.body, key, value, home)).transpose()?;
        }
        let mass = function.as_ref().map_or(Ok(mass.unwrap_or(1.0)), |function| world.mass_by(function))?;
        let id = world.add_particle(particle.mass(mass))?;
        function.map(|function| world.set_mass(id, mass, Some(function))).transpose()?;
        Ok(Dynamic::from(Handle::new(home, id)))
    })
}

fn edit(world: &mut World, id: BodyId, key: &str, value: Dynamic, home: &Home) -> Result<()> {
    let mut body = world.properties(id)?.clone();
    assign(&mut body, key, value, home)?;
    world.edit_body(id, |old| *old = body)
}

fn assign(body: &mut Body, key: &str, value: Dynamic, home: &Home) -> Result<()> {
    let is_given = !value.is_unit();
    match key {
        "radius" => body.radius = convert::number(key, &value)?,
        "fixed" => body.fixed = convert::boolean(key, &value)?,
        "lifetime" => body.lifetime = if is_given { convert::number(key, &value)? } else { f64::INFINITY },
        "name" => body.labels_mut().name = is_given.then(|| convert::string(key, &value)).transpose()?,
        "color" => body.labels_mut().color = is_given.then(|| convert::to_value(&value, None)).transpose()?,
        _ => body.labels_mut().data = convert::data(key, value, home)?,
    }
    Ok(())
}
