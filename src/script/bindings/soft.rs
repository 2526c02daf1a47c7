//! Elements, surfaces, and the air and the gas that press on those.

use std::sync::Arc;

use rhai::{Array, Dynamic, Map};

use super::Follows::*;
use super::contact;
use super::forces::add_effect;
use super::properties::{Property, register_type};
use crate::error::{Error, Result};
use crate::forces::elements::{ELEMENT_POTENTIAL, element_data};
use crate::forces::{pressure::PRESSURE, wind::WIND};
use crate::model::{
    BodyId, Effect, Element, ElementData, Elements, Role, SurfaceId, SurfaceOptions, Thing, Value,
};
use crate::platform::budget;
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::handles::{self, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::WorldSlot;

const PROPERTIES: &[Property<SurfaceId>] = &[
    Property::new("triangles", "An array of three bodies for each triangle.", Positions, |w, id| {
        let corners = |triangle: &[BodyId; 3]| Value::Array(triangle.map(Value::from).into());
        Ok(Value::Array(w.surface_triangles(id)?.iter().map(corners).collect()))
    }),
    Property::new(
        "area",
        "The surface's area now, and the volume that a closed surface encloses, which is negative if it is inside out.",
        Positions,
        |w, id| w.surface_area(id).map(Value::from),
    ),
    Property::new("volume", "", Positions, |w, id| w.surface_volume(id).map(Value::from)),
    Property::new("thickness", "The surface's options. All but `thickness` are writable.", Edits, |w, id| {
        w.surface_thickness(id).map(Value::from)
    }),
    Property::new("friction", "", Edits, |w, id: SurfaceId| {
        Ok(w.material(id)?.coefficient("friction").into())
    })
    .writable(|w, id, value, _| contact::edit(w, id, "friction", &value)),
    Property::new("collide", "", Edits, |w, id: SurfaceId| Ok(w.material(id)?.collides().into()))
        .writable(|w, id, value, _| contact::edit(w, id, "collide", &value)),
    Property::new("group", "", Edits, |w, id: SurfaceId| Ok(w.material(id)?.group.clone().into()))
        .writable(|w, id, value, _| contact::edit(w, id, "group", &value)),
];

pub(super) fn register(api: &mut Api) {
    api.section("Elements and surfaces");
    api.method(
        "world.element_potential(elements, options?, closure)",
        "Adds a potential energy, summed over elements. Each is a map of 1 to 8 `bodies` and your own values, and `|e| number` is its energy. The engine derives forces, torques and the sparse Hessian. `#{damping: 0}` is a time: the damping force is `damping` × stiffness × the rate of deformation.",
        add_element_potential,
    );
    api.method(
        "world.surface(particles, triangles, options?)",
        "Triangles, each three indices into `particles`, that collide with planes and bodies. It takes `#{thickness: 0, friction, collide, group, color}`. With a thickness it also collides with itself and other surfaces, which stay that far apart and never pass through.",
        add_surface,
    );
    api.method(
        "world.wind(surface, velocity, options?)",
        "Air of velocity `|pos, t| vector` and `#{density: 1.2}` pushes each triangle along its normal n with ½ ρ A |u·n| u·n, where u is relative to the triangle.",
        add_wind,
    );
    api.method(
        "world.pressure(surface, law)",
        "Fills a closed surface with gas whose pressure above the outside is `|volume| number`. The work that the gas does counts in `work`.",
        |this, args| {
            let (surface, law) = (args.take(0), args.take(1));
            let law: Arc<Closure> = Closure::kept(args, "law", law, Some(Role::Pressure))?;
            add_on_surface(this, args, &surface, PRESSURE.data(&[], Some(law)))
        },
    );
    register_type(api, "surface", PROPERTIES);
}

fn add_element_potential(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let closure = args.values.pop().unwrap_or_default();
    let energy = Closure::kept(args, "the last argument", closure, Some(Role::Element))?;
    let (given, kind) = (convert::array("elements", args.take(0))?, &ELEMENT_POTENTIAL);
    let damping = OptionMap::new(args.take(1), &["damping"])?.parameters(kind.name, kind.parameters)?[0];
    budget::reserve(given.len(), 256).and_then(|()| budget::spend(8 * given.len()))?;
    add_effect(this, args, |slot| {
        let elements = Elements::new(given.iter().map(|given| element(given, slot)))?;
        Ok(Effect::Element(element_data(elements, damping, energy)))
    })
}

fn element(given: &Dynamic, slot: &WorldSlot) -> Result<Element> {
    let entries = given.read_lock::<Map>();
    let entries = entries.ok_or_else(|| convert::mismatch("element", "a map, #{ bodies: [a, b] }", given))?;
    let bodies = entries.get("bodies").ok_or_else(|| Error::invalid("an element needs `bodies`"))?;
    let listed =
        bodies.read_lock::<Array>().ok_or_else(|| convert::mismatch("bodies", "an array", bodies))?;
    let body = |body: &Dynamic| match convert::target("bodies", body, slot)? {
        (id, None) => Ok(id),
        _ => Err(convert::mismatch("bodies", "whole bodies", body)
            .with_help("take the point in the closure: `e.bodies[0].at(..)`")),
    };
    let mut element = Element::new(listed.iter().map(body).collect::<Result<Vec<_>>>()?);
    for (key, value) in entries.iter().filter(|entry| entry.0 != "bodies") {
        element = element.value(key.as_str(), convert::plain(key, value)?);
    }
    Ok(element)
}

fn add_surface(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let particles = convert::array("particles", args.take(0))?;
    let triangles = super::meshes::triangles(args.take(1), particles.len())?;
    let mut options = OptionMap::new(args.take(2), &["thickness", "friction", "collide", "group", "color"])?;
    let options = SurfaceOptions {
        thickness: options.number("thickness")?.unwrap_or(0.0),
        material: contact::material(&mut options)?,
        color: options.read("color", convert::plain)?,
    };
    this.add(|world, slot| {
        let bodies = particles.iter().map(|particle| convert::body("particles", particle, slot));
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        world
            .add_surface_with(triangles.iter().map(|corners| corners.map(|at| bodies[at])).collect(), options)
    })
}

fn add_wind(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (surface, velocity) = (args.take(0), args.take(1));
    if let Some(steady) = convert::as_vector(&velocity) {
        let help = format!("for a steady wind, write `|pos| {:?}`", steady.as_slice());
        return Err(convert::mismatch("velocity", "a closure", &velocity).with_help(help));
    }
    let velocity: Arc<Closure> = Closure::kept(args, "velocity", velocity, Some(Role::Wind))?;
    let density = OptionMap::new(args.take(2), &["density"])?.number("density")?.unwrap_or(1.2);
    add_on_surface(this, args, &surface, WIND.data(&[density], Some(velocity)))
}

fn add_on_surface(this: &WorldHandle, args: &Args, given: &Dynamic, data: ElementData) -> Result<Dynamic> {
    add_effect(this, args, |slot| {
        match handles::from_dynamic(given).map(|handle| handle.within(slot)).transpose()? {
            Some(Thing::Surface(surface)) => {
                Ok(Effect::Element(ElementData { surface: Some(surface), ..data }))
            }
            _ => Err(convert::mismatch("surface", "a surface", given)
                .with_help("pass what `world.surface(..)` returned, or `cloth.surface`")),
        }
    })
}
