//! Rods, ropes and joints.

use rhai::Dynamic;

use super::Follows::*;
use super::drives::{
    OPTIONS, describe_servo, joint_options, limits, motor, register_setters, signal, spring, target,
};
use super::properties::{Property, register_type};
use super::springs::{anchor, describe_end};
use super::world::map_of;
use crate::constraints::JointType;
use crate::constraints::joints::{
    ball::BALL_JOINT,
    distance::{ROD, ROPE},
    hinge::HINGE,
    slider::SLIDER,
    weld::WELD,
};
use crate::error::Result;
use crate::model::{BodyId, JointId, JointOptions, Motor, Role, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::{self, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::WorldSlot;
use crate::world::Joint;

pub(in crate::script) const PROPERTIES: &[Property<JointId>] = &[
    Property::new("force", "The force and the torque that the joint exerts on `a`. The torque is about the joint's point.", Forces, |w, id| {
        Ok(w.joint_reaction(id)?.0.into())
    }),
    Property::new("torque", "", Forces, |w, id| Ok(w.joint_reaction(id)?.1.into())),
    Property::new("tension", "The pull of a rod or a rope; negative when a rod pushes.", Forces, |w, id| {
        w.joint_tension(id).map(Value::from)
    }),
    Property::new("length", "The length of a rod, or of a rope when it is taut; writable.", Edits, |w, id| {
        w.joint_length(id).map(Value::from)
    })
    .writable(|w, id, length, _| w.set_joint_length(id, convert::number("length", &length)?)),
    Property::new(
        "angle",
        "`angle` is how far `a` has turned about a hinge since it was placed, whole turns included. `offset` is how far it has moved along a slider, or a bead's distance from the start of its wire. `speed` is the rate of either. On a hinge or a slider they are writable: `a`'s side of the joint moves, and other joints keep their values, unless they are in a closed loop with it.",
        Joints,
        |w, id| w.joint_angle(id).map(Value::from),
    )
    .writable(|w, id, angle, _| w.set_joint_angle(id, convert::number("angle", &angle)?)),
    Property::new("offset", "", Joints, |w, id| w.joint_offset(id).map(Value::from))
        .writable(|w, id, offset, _| w.set_joint_offset(id, convert::number("offset", &offset)?)),
    Property::new("speed", "", Velocities, |w, id| Ok(w.joint_motion(id)?.1.into()))
        .writable(|w, id, speed, _| w.set_joint_speed(id, convert::number("speed", &speed)?)),
    Property::new("acceleration", "The rate of change of the joint's `speed`.", Forces, |w, id| w.joint_acceleration(id).map(Value::from)),
    Property::new("effort", "A torque about a hinge's axis, or a force along a slider's or a wire, on `a`. `b` gets the opposite. Write a number, a curve, or a closure `|t|` or `|t, joint|`; reading it gives the current value.", Edits, |w, id| w.joint_effort(id).map(Value::from))
        .writable(|w, id, effort, _| w.set_joint_effort(id, signal(None, "effort", &effort, Role::Effort)?)),
    Property::new("target", "`target` is the target of the joint's servo, and `control` the input of an actuator from a model file. Write a constant, a curve, or a closure `|t|` or `|t, joint|`; reading gives the current value.", Edits, |w, id| w.joint_target(id))
        .writable(|w, id, given, _| w.set_joint_target(id, target(None, &given, w.joint_kind(id)?, w.planar())?)),
    Property::new("control", "", Edits, |w, id| w.joint_control(id).map(Value::from))
        .writable(|w, id, control, _| w.set_joint_control(id, signal(None, "control", &control, Role::Target)?)),
    Property::new("damping", "Its options; writable.", Edits, |w, id| w.joint_damping(id).map(Value::from))
        .writable(|w, id, given, _| w.set_joint_damping(id, convert::number("damping", &given)?)),
    Property::new("friction", "", Edits, |w, id| w.joint_friction(id).map(Value::from))
        .writable(|w, id, given, _| w.set_joint_friction(id, convert::number("friction", &given)?)),
    Property::new("armature", "", Edits, |w, id| w.joint_armature(id).map(Value::from))
        .writable(|w, id, given, _| w.set_joint_armature(id, convert::number("armature", &given)?)),
Property::new("limits", "Its options; writable, and `()` for none.", Edits, |w, id| {
        Ok(w.joint_limits(id)?.map(|both| Value::Array(both.map(Value::from).into())).into())
    })
    .writable(|w, id, given, _| w.set_joint_limits(id, convert::optional("limits", &given, limits)?)),
    Property::new("motor", "", Edits, |w, id| {
        let describe = |it: Motor| map_of([("speed", it.speed.into()), ("max_force", it.max_force.into())]);
        Ok(w.joint_motor(id)?.map(describe).into())
    })
    .writable(|w, id, given, _| w.set_joint_motor(id, convert::optional("motor", &given, motor)?)),
    Property::new("servo", "", Edits, describe_servo).writable(|w, id, given, _| match given.is_unit() {
        true => w.set_joint_servo(id, None),
        false => Err(convert::mismatch("servo", "a map, #{ target, k, damping, max_force }", &given)),
    }),
    Property::new("spring", "", Edits, |w, id| Ok(w.joint_spring(id)?.map(|it| map_of([("k", it.k.into()), ("rest", it.rest.into())])).into()))
        .writable(|w, id, given, _| w.set_joint_spring(id, convert::optional("spring", &given, spring)?)),
    Property::new("break_force", "", Edits, |w, id| w.joint_break_force(id).map(Value::from)).writable(
        |w, id, force, _| w.set_joint_break_force(id, convert::optional("break_force", &force, convert::number)?),
    ),
    Property::new("broken", "Whether the joint has broken, for good, by reaching its `break_force`.", Edits, |w, id| {
        w.is_broken(id).map(Value::from)
    }),
    Property::new("a", "Its ends: a body, a point on one, a fixed point, or `()` for a moving point.", Edits, |w, id| {
        Ok(describe_end(&w.joint_a(id)?))
    }),
    Property::new("b", "", Edits, |w, id| Ok(describe_end(&w.joint_b(id)?))),
    Property::new("kind", "The name of the call that made it.", Edits, |w, id| w.joint_kind(id).map(Value::from)),
    Property::new("compiled", "Whether its closures, if any, run compiled.", Forces, |w, id| {
        w.is_compiled(id).map(Value::from)
    }),
    Property::new("removed", "Whether it is gone.", Edits, |w, id| Ok((!w.contains(id)).into())),
];

pub(super) fn register(api: &mut Api) {
    api.section("Joints");
    api.method(
        "world.rod(a, b, options?)",
        "A rod keeps two anchors (as for `spring`) exactly `length` apart, and a rope at most that far. The options are `#{length: the distance now, break_force}`.",
        |this, args| add_distance_joint(this, args, &ROD),
    );
    api.method("world.rope(a, b, options?)", "", |this, args| add_distance_joint(this, args, &ROPE));
    api.method(
        "world.hinge(a, b?, options?)",
        "Joins `a` to `b`, or to the world. A hinge lets it turn about `axis`, and a slider move along it. The options are `#{point: a.pos, axis, limits: [low, high], motor: #{speed, max_force: INF}, effort: 0, servo: #{target, k, damping: 0, max_force: INF}, spring: #{k, rest: 0}, damping: 0, friction: 0, armature: 0, break_force}`, in world axes as the bodies are placed. `friction` is a dry torque or force, and `armature` the inertia of a rotor that follows `speed`. A hinge's axis is z unless given, and a slider's x.",
        |this, args| add_joint(this, args, &HINGE),
    );
    api.method("world.slider(a, b?, options?)", "", |this, args| add_joint(this, args, &SLIDER));
    api.method(
        "world.ball_joint(a, b?, options?)",
        "Joins `a` to `b`, or to the world, leaving it free to turn every way about `point`. `limits: [0, angle]` bounds the swing of `axis`, which runs from the point to `a` unless given. Like a hinge it takes `break_force`, `damping`, `armature`, and a `servo`, whose target is a rotation from where `a` was placed, in the axes of `b`.",
        |this, args| add_joint(this, args, &BALL_JOINT),
    );
    api.method("world.weld(a, b?, options?)", "Joins `a` rigidly to `b`, or to the world, so that it can neither move nor turn relative to it. It takes `point` and `break_force`, as a hinge does.", |this, args| {
        add_joint(this, args, &WELD)
    });
    api.method(
        "world.bead(body, curve, options?)",
        "Threads a body on a curve, at its nearest point. The ends stop it, unless they meet or the curve extends. It takes a slider's options except `point` and `axis`, with positions measured along the curve.",
        add_bead,
    );
    register_type(api, "joint", PROPERTIES);
    register_setters(api);
}

fn add_distance_joint(this: &WorldHandle, args: &mut Args, kind: &'static JointType) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.take(2), &["length", "break_force"])?;
    let (length, break_force) = (options.number("length")?, options.number("break_force")?);
    let options = JointOptions { length, break_force, ..JointOptions::default() };
    let (a, b) = (args.take(0), args.take(1));
    this.add(|world, slot| {
        let ends = [anchor(args, "a", a, slot)?, anchor(args, "b", b, slot)?];
        world.add_distance_joint(kind, ends, options, args.origin())
    })
}

fn add_bead(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (body, wire) =
        (args.take(0), ScriptCurve::read("curve", &args.take(1), Kind::Vector)?.into_function(Role::Path));
    let options = OptionMap::new(args.take(2), &OPTIONS)
        .and_then(|mut given| joint_options(args, &mut given, "bead", false))?;
    this.add(|world, slot| {
        world.add_bead_on(convert::body("body", &body, slot)?, wire, options, args.origin())
    })
}

fn add_joint(this: &WorldHandle, args: &mut Args, kind: &'static JointType) -> Result<Dynamic> {
    let has_options = args.values.len() == 3 || args.values[1..].last().is_some_and(Dynamic::is_map);
    let given = args.values.pop_if(|_| has_options).unwrap_or_default();
    let mut names = [&["point", "axis"][..], &OPTIONS].concat();
    names.extend(kind.kind.parameters.iter().map(|parameter| parameter.name));
    let mut options = OptionMap::new(given, &names)?;
    let parameters = options.parameters(kind.kind.name, kind.kind.parameters)?;
    let (point, axis) = (options.read("point", convert::vector)?, options.read("axis", convert::vector)?);
    let options =
        joint_options(args, &mut options, kind.kind.name, this.peek(|world, _| Ok(world.planar()))?)?;
    let joint = Joint { kind, parameters, point, axis, options, origin: args.origin() };
    let (a, b) = (args.take(0), args.take(1));
    this.add(|world, slot| {
        let (a, b) = (joined("a", &a, slot)?, convert::optional("b", &b, |name, b| joined(name, b, slot))?);
        world.add_joint(a, b, joint)
    })
}

fn joined(name: &str, value: &Dynamic, slot: &WorldSlot) -> Result<BodyId> {
    convert::body(name, value, slot).map_err(|error| {
        if handles::point_from_dynamic(value).is_some() {
            error.with_help("pass the body, and give the place as `#{ point: body.at(..).pos }`")
        } else if convert::as_vector(value).is_some() {
            error.with_help("to join a body to the world, give the place as `#{ point: [x, y, z] }`")
        } else {
            error
        }
    })
}
