//! Rigid bodies, and the points on them.

use std::sync::Arc;

use rhai::Dynamic;

use super::Follows::*;
use super::bodies;
use super::properties::{Property, register_properties, register_property};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Vec3};
use crate::model::{BodyId, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::handles::{Handle, WorldHandle};
use crate::script::placement::Placement;
use crate::world::RigidBody;

pub(in crate::script) const PROPERTIES: &[Property<BodyId>] = &[
    Property::new(
        "rot",
        "The rotation from its axes to the world's, and its angular velocity in world axes; writable. A particle is never turned.",
        Itself,
        |w, id| w.rotation(id).map(Value::from),
    )
    .writable(|w, id, rot, _| w.set_rotation(id, convert::rotation("rot", &rot, w.planar())?)),
    Property::new("omega", "", OwnVelocity, |w, id| w.angular_velocity(id).map(Value::from))
        .writable(|w, id, omega, _| w.set_angular_velocity(id, convert::axial("omega", &omega, w.planar())?)),
    Property::new(
        "inertia",
        "A matrix, in its own axes; writable. `()` takes it from the shape again, so that it follows the mass.",
        Edits,
        |w, id| w.inertia(id).map(Value::from),
    )
    .writable(|w, id, given, _| {
        let given = convert::optional("inertia", &given, |name, given| inertia(name, given, w.planar()))?;
        w.set_inertia(id, given)
    }),
    Property::new("torque", "The sum of the torques on it now, about its centre of mass.", Forces, |w, id| {
        w.net_torque(id).map(Value::from)
    }),
    Property::new("drawn_rot", "The rotation to draw the body with after `advance`, to match `drawn_pos`.", Itself, |w, id| {
        w.drawn_rotation(id).map(Value::from)
    }),
    Property::new("body", "For a point made by `body.at(..)`: its body, and its position in that body's axes.", Edits, |w, id| {
        w.mass(id).map(|_| id.into())
    }),
    Property::new("local", "", Edits, |w, id| w.mass(id).map(|_| Vec3::zeros().into())),
];

pub(super) fn register(api: &mut Api) {
    api.section("Rigid bodies");
    api.method(
        "world.body(options?)",
        "Adds a rigid body, from `#{shape, mass: 1 or density, inertia, rot, omega}` and the options of a particle but `radius`. `pos` is its centre of mass. `inertia` is three moments or a matrix, and comes from the shape unless given; with neither, each moment is the mass × 1 m². Without a shape it does not collide. With `planar`, `rot`, `omega` and `inertia` may be numbers, about z.",
        add_body,
    );
    register_shape(api);
    register_properties(api, "body", PROPERTIES);
    api.method(
        "body.at(local)",
        "The point fixed to the body at `local`, in the body's axes. Attach a spring or a rod to it, or apply a force there. Its `pos` and `vel` are the point's own, and its `at` and `to_local` measure from the point. Other properties, such as `mass`, are the body's.",
        |this: &Handle<BodyId>, args| {
            let offset = crate::check::finite_vector("local", convert::vector("local", &args.take(0))?)?;
            this.peek(|world, slot| Ok(Placement::of(this).at(world, offset)?.to_dynamic(slot)))
        },
    );
    api.method(
        "body.to_local(point)",
        "Converts a point from world coordinates to the body's own.",
        |this: &Handle<BodyId>, args| {
            let (point, placement) = (convert::vector("point", &args.take(0))?, Placement::of(this));
            this.peek(|world, _| {
                Ok(Dynamic::from(placement.rot(world)?.inverse() * (point - placement.pos(world)?)))
            })
        },
    );
    api.method(
        "body.contains(point)",
        "Whether a point of the world lies within its shape, or a particle's radius.",
        |this: &Handle<BodyId>, args| {
            let point = convert::vector("point", &args.take(0))?;
            this.peek(|world, _| world.contains_point(this.id, point).map(Dynamic::from))
        },
    );
    api.method(
        "body.apply_impulse(impulse, point?)",
        "Changes its momentum at once, at a point of the world or else at its `pos`. Joints pass the impulse on.",
        |this: &Handle<BodyId>, args| {
            let impulse = convert::vector("impulse", &args.take(0))?;
            let point = convert::optional("point", &args.take(1), convert::vector)?;
            this.write(|world, _| {
                let point = point.map_or_else(|| Placement::of(this).pos(world), Ok)?;
                world.apply_impulse(this.id, impulse, Some(point)).map(Dynamic::from)
            })
        },
    );
}

/// A shape is not plain data, so it has no row in the table.
fn register_shape(api: &mut Api) {
    let get = |this: &Handle<BodyId>| {
        this.peek(|world, _| Ok(world.shape(this.id)?.cloned().map_or(Dynamic::UNIT, Dynamic::from)))
    };
    let set = |this: &Handle<BodyId>, shape: Dynamic| {
        this.write(|world, _| world.set_shape(this.id, convert::optional("shape", &shape, convert::shape)?))
    };
    let doc = "Its shape, or `()`. Writing it keeps the mass.";
    register_property(api, "body", "shape", doc, Arc::new(get), Some(set));
}

fn inertia(name: &str, value: &Dynamic, is_planar: bool) -> Result<Mat3> {
    if let Some(moment) = convert::about_z(name, value, is_planar, "three moments, [x, y, z]")? {
        return Ok(Mat3::from_diagonal_element(moment));
    }
    let plain = convert::to_value(value, None).unwrap_or(Value::Unit);
    match (plain.to_numbers(name).as_deref(), plain.to_rows(name)) {
        (Ok(&[x, y, z]), _) => Ok(Mat3::from_diagonal(&Vec3::new(x, y, z))),
        (_, Ok(rows)) if rows.len() == 3 && rows.iter().all(|row| row.len() == 3) => {
            Ok(Mat3::from_row_slice(&rows.concat()))
        }
        _ => Err(convert::mismatch(name, "three moments or a 3 x 3 matrix", value)),
    }
}

fn add_body(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let options = bodies::options_with(&["shape", "density", "inertia", "rot", "omega"], args.take(0))?;
    if options.has("mass") && options.has("density") {
        return Err(Error::invalid("a body has a `mass` or a `density`, not both").with_help("leave one out"));
    }
    bodies::add(this, args, options, |world, particle, options| {
        let is_planar = world.planar();
        world.add_body(RigidBody {
            particle,
            shape: options.read("shape", convert::shape)?,
            density: options.number("density")?,
            inertia: options.read("inertia", |name, value| inertia(name, value, is_planar))?,
            rot: options.read("rot", |name, it| convert::rotation(name, it, is_planar))?.unwrap_or_default(),
            omega: options.read("omega", |name, it| convert::axial(name, it, is_planar))?.unwrap_or_default(),
        })
    })
}
