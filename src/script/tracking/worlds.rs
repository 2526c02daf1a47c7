//! The rules of the calls and the properties of a world. As a rule, what is tracked of an option or a property is kept under its name.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, Map};

use super::natives::{Call, Rule, refuse_tracked};
use super::values::has_floats;
use super::{attach, holds_tracked, is_on, tagged, tracked};
use crate::error::Result;
use crate::geometry::{Shape, Vec3};
use crate::kernel::{Scalar, Unary, tracking};
use crate::model::{
    BodyId, ForceId, HookId, JointId, PlaneId, SpringId, SurfaceId, Thing, Tracked, VariableId,
};
use crate::script::bindings::{FROM_GETTER, is_kept, is_signal};
use crate::script::builtins::Math;
use crate::script::errors::RhaiResult;
use crate::script::handles::{self, Handle, WorldHandle};
use crate::script::running;
use crate::sensitivity::{Triple, capsule_moments, unsupported};
use crate::world::{PathKey, Store, World};

const HANDLES: [TypeId; 9] = [
    TypeId::of::<WorldHandle>(),
    TypeId::of::<Handle<BodyId>>(),
    TypeId::of::<Handle<SpringId>>(),
    TypeId::of::<Handle<ForceId>>(),
    TypeId::of::<Handle<HookId>>(),
    TypeId::of::<Handle<SurfaceId>>(),
    TypeId::of::<Handle<VariableId>>(),
    TypeId::of::<Handle<JointId>>(),
    TypeId::of::<Handle<PlaneId>>(),
];

/// `Some(None)` for a call that needs no rule.
pub(super) fn rule_for(name: &str, types: &[TypeId]) -> Option<Option<Rule>> {
    let is_method = types.first().is_some_and(|owner| HANDLES.contains(owner));
    Some(Some(match (is_method, name) {
        (false, "new_world") => new_world,
        (false, "sphere" | "cuboid" | "capsule" | "cylinder" | "cone" | "ellipsoid") => make_shape,
        (false, "index$get$") if types[0] == TypeId::of::<Shape>() => read_shape,
        (false, _) => return None,
        (
            _,
            "index$get$" | "index$set$" | "contains" | "remove" | "fork" | "snapshot" | "restore" | "stop"
            | "save",
        ) => return Some(None),
        (_, "when" | "on_step" | "on_frame" | "on_collision" | "probe") => return Some(None),
        (_, "surface" | "pressure" | "element_potential") => add_part,
        (_, "step" | "equilibrium") => |call| call.plain(),
        (_, "particle" | "body" | "plane" | "spring" | "variable" | "every" | "after" | "animate") => {
            add_part
        }
        (
            _,
            "rod" | "rope" | "hinge" | "slider" | "ball_joint" | "weld" | "bead" | "constraint"
            | "inequality",
        ) => add_part,
        (_, "force" | "torque" | "potential" | "pair_force" | "pair_potential" | "gravitation" | "wind") => {
            add_part
        }
        (_, "gear") => add_gear,
        (_, "run") => run,
        (_, "recorded") => recorded,
        (_, "at" | "to_local" | "angular_momentum_about") => convert_point,
        (_, "apply_impulse") => apply_impulse,
        _ if name.starts_with("get$") => get,
        _ if name.starts_with("set$") => set,
        _ => refuse_tracked,
    }))
}

/// Lends the world that a handle means, with the part and the point that it stands for.
fn with_owner<T>(
    handle: &Dynamic,
    work: impl FnOnce(&mut World, Option<Thing>, Option<Triple>) -> Result<T>,
) -> Result<T> {
    let point = handles::point_from_dynamic(handle);
    let local = point.as_ref().map(|it| Triple(tracked(handle).numbers(it.1.into())));
    let (slot, owner) = match point.map(|it| it.0).or_else(|| handles::from_dynamic(handle)) {
        Some(part) => (part.slot, Some(part.id)),
        None => {
            (handle.read_lock::<WorldHandle>().ok_or_else(|| unsupported("this value"))?.slot.clone(), None)
        }
    };
    running::resolve(&slot).0.with(|world| work(world, owner, local))
}

fn number(value: &Dynamic) -> Option<Scalar> {
    Math::from_tracked(value)?.as_number()
}

fn vector(value: &Dynamic) -> Option<Triple> {
    Math::from_tracked(value)?.vector().ok().map(Triple)
}

pub(super) fn scale_of(shape: &Shape) -> Option<Triple> {
    tracking::note::<(Shape, Triple)>(Arc::as_ptr(shape.outline()).addr()).map(|it| it.1)
}

/// The shape is the same but for a stretch along its axes, whose values are 1.
fn make_shape(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, result| {
        let sizes = match (number(call.argument(0)), number(call.argument(1))) {
            (Some(radius), height) => Some(Triple([radius, height.unwrap_or(radius), radius])),
            _ => vector(call.argument(0)),
        };
        if let Some((shape, sizes)) =
            result.read_lock::<Shape>().zip(sizes.filter(|it| it.0.iter().any(|it| it.is_tracked())))
        {
            let scale =
                Triple(sizes.0.map(|size| if size.is_tracked() { size / size.value() } else { Scalar::ONE }));
            tracking::add_note(Arc::as_ptr(shape.outline()).addr(), (shape.clone(), scale));
        }
        Ok(())
    })
}

fn volume_of(shape: &Shape) -> Scalar {
    let scale = scale_of(shape).unwrap_or(Triple([Scalar::ONE; 3]));
    capsule_moments(shape, scale).map_or_else(
        || scale.0[0] * scale.0[1] * scale.0[2] * shape.volume(),
        |it| it.0.with_value(shape.volume()),
    )
}

fn read_shape(call: &mut Call) -> RhaiResult<Dynamic> {
    match call
        .argument(0)
        .read_lock::<Shape>()
        .map(|it| it.clone())
        .filter(|_| call.argument(1).to_string() == "volume")
    {
        Some(shape) => call.plain().map(|volume| tagged(volume, &[volume_of(&shape)])),
        None => refuse_tracked(call),
    }
}

/// Keeps what is tracked of an option or a property, in the form that the world gives it back.
fn keep(world: &mut World, owner: Option<Thing>, name: &str, value: &Dynamic) -> Result<()> {
    let diagonal = |moments: Triple| {
        Tracked::items((0..3).map(|axis| Tracked::items(Triple::along(axis, moments.0[axis]).0)))
    };
    let kept = match (name, number(value)) {
        ("shape", _) => {
            let scale = value.read_lock::<Shape>().and_then(|shape| scale_of(&shape));
            world.track(owner, "scale", scale.map_or(Tracked::Nothing, |it| Tracked::items(it.0)));
            return Ok(());
        }
        ("fixed", _) if value.as_bool() == Ok(true) => {
            ["vel", "omega"].into_iter().for_each(|name| world.track(owner, name, Tracked::Nothing));
            return Ok(());
        }
        ("rot", Some(angle)) => Tracked::items([
            (angle / 2.0).unary(Unary::Cos),
            Scalar::ZERO,
            Scalar::ZERO,
            (angle / 2.0).unary(Unary::Sin),
        ]),
        ("target", _) => {
            let mut servo = world.tracked(owner, "servo").clone();
            *servo.entry_mut("target") = tracked(value);
            let kept = ["target", "k", "damping", "max_force"].map(|name| (name, servo.entry(name).clone()));
            world.track(owner, "servo", Tracked::entries(kept));
            return Ok(());
        }
        ("omega", Some(rate)) => Tracked::items(Triple::along(2, rate).0),
        ("inertia", Some(moment)) => diagonal(Triple([moment; 3])),
        ("inertia", _) if let Some(moments) = vector(value) => diagonal(moments),
        ("normal", _) if let Some(normal) = vector(value) => Tracked::items(normal.unit().0),
        _ => tracked(value),
    };
    if owner.is_none() && !matches!(name, "gravity" | "data") && !kept.is_nothing() {
        return Err(unsupported(&format!("`{name}`")));
    }
    world.track(owner, name, kept);
    Ok(())
}

fn keep_all(world: &mut World, owner: Option<Thing>, options: &Map) -> Result<()> {
    options.iter().try_for_each(|(name, value)| keep(world, owner, name, value))
}

fn options_of(call: &Call) -> Map {
    call.given.iter().find_map(|it| Some(it.read_lock::<Map>()?.clone())).unwrap_or_default()
}

fn new_world(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, world| with_owner(world, |world, _, _| keep_all(world, None, &options_of(call))))
}

fn add_part(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, part| {
        let (options, first) = (options_of(call), call.argument(1));
        let option = |name: &str| options.get(name).filter(|it| !it.is_unit());
        with_owner(part, |world, owner, _| {
            keep_all(world, owner, &options)?;
            let now = world.tracked_time();
            match (call.name(), owner) {
                ("particle" | "body", Some(Thing::Body(id))) => {
                    world.track(owner, "born", now.into());
                    if let Some((density, shape)) = option("density").and_then(number).zip(world.shape(id)?) {
                        world.track(owner, "mass", (density * volume_of(shape)).into());
                    }
                    option("mass")
                        .filter(|it| it.is_fnptr())
                        .into_iter()
                        .for_each(|_| world.track_prescribed(id, &[]));
                }
                ("surface", Some(Thing::Surface(id)))
                    if let Some(friction) =
                        option("friction").and_then(number).filter(|it| it.is_tracked()) =>
                {
                    for corner in world.surface(id)?.corners() {
                        if world.material(corner)?.friction == Some(friction.value())
                            && world.tracked(Some(corner.into()), "friction").is_nothing()
                        {
                            world.track(Some(corner.into()), "friction", friction.into());
                        }
                    }
                }
                (name @ ("spring" | "rod" | "rope"), Some(part)) => {
                    [("a", first), ("b", call.argument(2))]
                        .into_iter()
                        .for_each(|(name, end)| world.track(owner, name, tracked(end)));
                    if option(if name == "spring" { "rest" } else { "length" }).is_none() {
                        world.track_distance(part)?;
                    }
                }
                ("hinge" | "slider" | "ball_joint" | "weld", Some(Thing::Joint(id))) => {
                    world.track_placement(id, ["point", "axis"].map(|name| option(name).and_then(vector)));
                }
                ("constraint" | "inequality", _) if holds_tracked(first, false) => {
                    return Err(unsupported("a constraint's point on a body"));
                }
                ("variable", _) => world.track(owner, "value", tracked(first)),
                ("after", _) => {
                    world.track(owner, "start", (now + number(first).unwrap_or(Scalar::ZERO)).into())
                }
                ("every", _) => [("start", now.into()), ("period", tracked(first))]
                    .into_iter()
                    .for_each(|it| world.track(owner, it.0, it.1)),
                ("animate", _)
                    if let Some(Handle { id: Thing::Body(id), .. }) = handles::from_dynamic(first) =>
                {
                    let replaced = [("pos", ["pos", "vel"]), ("rot", ["rot", "omega"])]
                        .into_iter()
                        .filter(|it| option(it.0).is_some());
                    world.track_prescribed(id, &replaced.flat_map(|it| it.1).collect::<Vec<_>>());
                }
                (_, Some(Thing::Force(_))) if !first.is_map() => {
                    world.track(
                        owner,
                        "targets",
                        if first.is_array() { tracked(first) } else { Tracked::items([tracked(first)]) },
                    );
                }
                _ => {}
            }
            Ok(())
        })
    })
}

fn add_gear(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, gear| {
        with_owner(gear, |world, owner, _| {
            let (Some(Thing::Joint(id)), Some(ratio)) = (owner, number(call.argument(3))) else {
                return Ok(());
            };
            if world.is_tracked() || ratio.is_tracked() {
                let [first, second] = [0, 1].map(|at| world.joint(id).map(|it| it.linked[at].0));
                let origin =
                    world.tracked_joint_motion(first?)?[0] - ratio * world.tracked_joint_motion(second?)?[0];
                world.track(owner, "weights", Tracked::items([Scalar::ONE, -ratio]));
                world.track(owner, "origin", origin.into());
            }
            Ok(())
        })
    })
}

fn get(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, result| {
        let name = &call.name()["get$".len()..];
        if name == "bodies" || !has_floats(result) {
            return Ok(());
        }
        with_owner(call.argument(0), |world, owner, local| {
            let found = match (name, owner, local) {
                ("pos" | "vel", Some(Thing::Body(id)), Some(local)) => {
                    Tracked::items(world.tracked_point(id, local)?[usize::from(name == "vel")].0)
                }
                ("local", _, Some(local)) => Tracked::items(local.0),
                ("time", ..) => world.tracked_time().into(),
                ("age", Some(Thing::Body(id)), _) => (world.tracked_time()
                    - world.tracked(owner, "born").variation())
                .with_value(world.age(id)?)
                .into(),
                ("static_friction", Some(part), _) if world.material(part)?.static_friction.is_none() => {
                    world.tracked(owner, "friction").clone()
                }
                ("mass", Some(Thing::Body(id)), _) if world.properties(id)?.varying_mass().is_some() => {
                    world.tracked_reading(owner, name)?
                }
                (_, Some(Thing::Joint(id)), _)
                    if is_signal(name)
                        && world.is_tracked()
                        && world.joint(id)?.functions().next().is_some() =>
                {
                    return Err(unsupported(&format!("reading the `{name}` of a joint that has a closure")));
                }
                ("target", Some(Thing::Joint(_)), _) => world.tracked(owner, "servo").entry("target").clone(),
                ("length", Some(Thing::Joint(_)), _) => world.tracked(owner, name).clone(),
                _ if is_kept(name) => {
                    attach(result, world.tracked(owner, name));
                    return Ok(());
                }
                _ => world.tracked_reading(owner, name)?,
            };
            attach(result, &found);
            Ok(())
        })
    })
}

fn set(call: &mut Call) -> RhaiResult<Dynamic> {
    let posed = match &call.name()["set$".len()..] {
        name @ ("angle" | "offset" | "speed") => {
            with_owner(call.argument(0), |world, owner, _| match (owner, number(call.argument(1))) {
                (Some(Thing::Joint(id)), Some(value)) => world.tracks_after_posing(id, name, value),
                _ => Ok(Vec::new()),
            })
        }
        _ => Ok(Vec::new()),
    };
    // Its tag has replaced that of a value which Rhai only writes back.
    if call.argument(1).tag() < 0 {
        call.argument_mut(1).set_tag(FROM_GETTER);
    }
    call.then(|call, _| {
        let (name, value) = (&call.name()["set$".len()..], call.argument(1));
        with_owner(call.argument(0), |world, owner, local| {
            posed?.into_iter().for_each(|(part, name, value)| world.track(Some(part), name, value));
            // A view of `data` has made its changes already.
            let is_view = matches!(name, "data" | "bodies") && !value.is_map();
            let is_writable = (is_kept(name) || matches!(name, "inertia" | "length"))
                && !matches!(name, "time" | "a" | "b");
            if is_view || local.is_some() || !is_writable {
                return Ok(());
            }
            keep(world, owner, name, value)?;
            if let (Some(Thing::Body(id)), true) = (owner, value.is_fnptr()) {
                world.track_prescribed(id, &[]);
            }
            Ok(())
        })
    })
}

fn run(call: &mut Call) -> RhaiResult<Dynamic> {
    _ = with_owner(call.argument(0), |world, _, _| {
        world.track(None, "duration", tracked(call.argument(1)));
        Ok(())
    });
    call.plain()
}

fn recorded(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, result| {
        with_owner(call.argument(0), |world, _, _| {
            let probe = world.probe_id(&call.argument(1).to_string());
            attach(
                result,
                &Tracked::entries([("values", world.tracked(probe.map(Thing::from), "values").clone())]),
            );
            Ok(())
        })
    })
}

fn convert_point(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, result| {
        let given = vector(call.argument(1)).unwrap_or(Triple::ZERO);
        let found = with_owner(call.argument(0), |world, owner, local| match (call.name(), owner) {
            ("at", _) => Ok(local.unwrap_or(Triple::ZERO) + given),
            (_, Some(Thing::Body(id))) => {
                let (pos, rot) = world.tracked_pose(id)?;
                Ok(rot.conjugate().turn(given - pos) - local.unwrap_or(Triple::ZERO))
            }
            _ => world.tracked_angular_momentum(given),
        })?;
        attach(result, &Tracked::items(found.0));
        Ok(())
    })
}

fn apply_impulse(call: &mut Call) -> RhaiResult<Dynamic> {
    let outcome = with_owner(call.argument(0), |world, owner, local| {
        if let (Some(Thing::Body(id)), Some(impulse)) = (owner, vector(call.argument(1))) {
            let own = world.tracked_point(id, local.unwrap_or(Vec3::zeros().into()))?[0];
            world.track_impulse(id, impulse, vector(call.argument(2)).unwrap_or(own));
        }
        Ok(())
    });
    outcome.unwrap_or_else(tracking::lose);
    call.plain().inspect_err(|_| tracking::lose(call.refusal()))
}

/// Gives an item of `data` its derivatives.
pub(in crate::script) fn tag_datum(world: &WorldHandle, store: Store, path: &[PathKey], item: &mut Dynamic) {
    if is_on() {
        _ = world.peek(|world, _| {
            attach(item, world.tracked_datum(store, path));
            Ok(())
        });
    }
}

/// Keeps those of an item that has just been set.
pub(in crate::script) fn track_datum(world: &WorldHandle, store: Store, path: &[PathKey], item: &Dynamic) {
    if is_on() {
        _ = running::resolve(&world.slot).0.with(|world| {
            world.track_datum(store, path, tracked(item));
            Ok(())
        });
    }
}

/// Leaves those of a probe's result in its view of the world.
pub(in crate::script) fn keep_reading(view: &mut World, result: &Dynamic) {
    if is_on() {
        view.track(None, "reading", tracked(result));
    }
}
