//! Forces, potentials, gravitation, wind and animation.

use std::sync::Arc;

use rhai::Dynamic;

use super::Follows::*;
use super::properties::{Property, register_type};
use crate::error::{Error, Result};
use crate::forces::law::law_data;
use crate::geometry::Vec3;
use crate::model::{BodyId, Effect, ForceId, Function, Role, Targets, Value};
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::WorldHandle;
use crate::script::options::OptionMap;
use crate::script::running::WorldSlot;
use crate::world::Gravitation;

pub(in crate::script) const PROPERTIES: &[Property<ForceId>] = &[
    Property::new(
        "enabled",
        "Whether it acts; writable. Every call that adds a force returns such a handle.",
        Edits,
        |w, id| w.is_enabled(id).map(Value::from),
    )
    .writable(|w, id, enabled, _| w.set_enabled(id, convert::boolean("enabled", &enabled)?)),
    Property::new(
        "compiled",
        "Whether its closure runs compiled. `sprung check` says why one does not.",
        Forces,
        |w, id| w.is_compiled(id).map(Value::from),
    ),
];

pub(super) fn register(api: &mut Api) {
    api.section("Forces");
    api.method(
        "world.force(targets?, closure)",
        "Applies the force `|p| vector` to a body, a `body.at(..)` or an array of them; without targets, to every body, later ones too. At a point it turns the body too. The closure of any force, torque or potential may take the time as an extra parameter.",
        |this, args| add_law(this, args, Role::Force),
    );
    api.method(
        "world.torque(targets?, closure)",
        "Applies the torque `|b| vector` to rigid bodies, in world axes. With `planar` it may be a number.",
        |this, args| add_law(this, args, Role::Torque),
    );
    api.method(
        "world.pair_force(targets?, options?, closure)",
        "`|a, b| vector` is the force on `a`, the earlier of each pair, and `b` gets the opposite. `#{cutoff}` skips pairs that far apart or more.",
        |this, args| add_law(this, args, Role::PairForce),
    );
    api.method("world.potential(targets?, closure)", "`|p| number` is an energy, of position, rotation and time. The engine derives its force and torque on every body that it reads, and counts it in `energy`.", |this, args| {
        add_law(this, args, Role::Potential)
    });
    api.method(
        "world.pair_potential(targets?, options?, closure)",
        "`|a, b| number` is the energy of each pair. With `#{cutoff}` it is shifted to 0 at that distance, which suits energies that depend on the distance.",
        |this, args| add_law(this, args, Role::PairPotential),
    );
    api.method(
        "world.gravitation(options?)",
        "Every pair attracts, with `#{G: 6.6743e-11, softening: 0, theta: 0}`: U = −G m₁ m₂ / √(r² + softening²). A `theta` up to 1 trades accuracy for speed, by a Barnes-Hut tree.",
        |this, args| {
            let mut options = OptionMap::new(args.take(0), &["G", "softening", "theta"])?;
            let (g, softening) =
                (options.number("G")?.unwrap_or(6.6743e-11), options.number("softening")?.unwrap_or(0.0));
            let theta = options.number("theta")?.unwrap_or(0.0);
            add_effect(this, args, |_| Ok(Effect::Element(Gravitation { g, softening, theta }.into())))
        },
    );
    api.method(
        "world.animate(body, options)",
        "`#{pos: |t| vector, rot: |t| rotation}` drives a body, which then pushes others and is not pushed. Each may be a curve of time instead. What is left out stays as it is.",
        animate,
    );
    register_type(api, "force", PROPERTIES);
}

pub(super) fn add_effect(
    this: &WorldHandle,
    args: &Args,
    kind: impl FnOnce(&WorldSlot) -> Result<Effect>,
) -> Result<Dynamic> {
    this.add(|world, slot| world.add_effect(kind(slot)?, args.origin()))
}

fn add_law(this: &WorldHandle, args: &mut Args, role: Role) -> Result<Dynamic> {
    let closure = args.values.pop().unwrap_or_default();
    let function = Closure::kept(args, "the last argument", closure, Some(role))?;
    let has_options =
        role.subjects() == 2 && (args.values.len() == 2 || args.values.last().is_some_and(Dynamic::is_map));
    let options = args.values.pop_if(|_| has_options).unwrap_or_default();
    let cutoff =
        OptionMap::new(options, &["cutoff"])?.number("cutoff")?.filter(|&cutoff| cutoff != f64::INFINITY);
    let given = args.values.pop();
    add_effect(this, args, |slot| {
        let targets = Targets(given.map(|given| targets(given, slot)).transpose()?);
        Ok(Effect::Element(law_data(role, function, targets, cutoff)))
    })
}

pub(super) fn targets(given: Dynamic, slot: &WorldSlot) -> Result<Vec<(BodyId, Option<Vec3>)>> {
    let body = |target: &Dynamic| {
        convert::target("targets", target, slot).map_err(|error| match error.help() {
            None => error
                .with_help("pass a body, a `body.at(..)` or an array of them; a fixed point can't be pushed"),
            Some(_) => error,
        })
    };
    convert::one_or_many(given).iter().map(body).collect()
}

fn animate(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (body, mut options) = (args.take(0), OptionMap::new(args.take(1), &["pos", "rot"])?);
    let is_planar = this.peek(|world, _| Ok(world.planar()))?;
    let mut function = |key, role, kind| -> Result<Option<Arc<dyn Function>>> {
        let Some(given) = options.take(key) else { return Ok(None) };
        Ok(Some(match ScriptCurve::of(&given) {
            Some(angle) if angle.kind == Kind::Number && kind == Kind::Rotation && is_planar => {
                angle.into_function(role)
            }
            Some(_) => ScriptCurve::read(key, &given, kind)?.into_function(role),
            None if given.is_fnptr() => Closure::kept(args, key, given, Some(role))?,
            None => return Err(convert::mismatch(key, "a closure, `|t| ..`, or a curve", &given)),
        }))
    };
    let (path, turn) =
        (function("pos", Role::Path, Kind::Vector)?, function("rot", Role::Turn, Kind::Rotation)?);
    if path.is_none() && turn.is_none() {
        return Err(Error::invalid("`animate` needs a `pos` or a `rot`")
            .with_help("write `#{ pos: |t| [sin(t), 0, 0] }`"));
    }
    add_effect(this, args, |slot| {
        Ok(Effect::Animation { body: convert::body("body", &body, slot)?, path, turn })
    })
}
