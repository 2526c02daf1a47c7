//! Rods, ropes and joints.

use rhai::Dynamic;

use super::Follows::*;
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
use crate::error::{Error, Result};
use crate::model::{BodyId, JointData, JointId, JointOptions, Role, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::{self, Handle, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::Home;
use crate::world::{Joint, World};

/// The joint, if it is of a kind that has this part.
fn having<'a>(world: &'a World, id: JointId, part: &str) -> Result<&'a JointData> {
    let joint = world.joint(id)?;
    joint.require(part).map(|()| joint)
}

fn motion(world: &World, id: JointId, name: &str) -> Result<(f64, f64)> {
    having(world, id, name).and_then(|_| world.joint_motion(id))
}

pub(in crate::script) const PROPERTIES: &[Property<JointId>] = &[
    Property::new("force", "What it exerts on `a`. The torque is about the joint's point.", Forces, |w, id| {
        Ok(w.joint_reaction(id)?.0.into())
    }),
    Property::new("torque", "", Forces, |w, id| Ok(w.joint_reaction(id)?.1.into())),
    Property::new("tension", "The pull of a rod or a rope; negative when a rod pushes.", Forces, |w, id| {
        having(w, id, "tension").and_then(|_| w.joint_tension(id)).map(Value::from)
    }),
    Property::new("length", "The length of a rod, or of a rope when it is taut; writable.", Edits, |w, id| {
        Ok(having(w, id, "length")?.options.length.map_or(Value::Unit, Value::from))
    })
    .writable(|w, id, length, _| {
        let length = convert::number("length", &length)?;
        w.edit_joint(id, |options| options.length = Some(length))
    }),
    Property::new(
        "angle",
        "How far `a` has turned about a hinge, whole turns included, or moved along a slider, from where it was placed, or a bead from the start of its wire; and the rate of that.",
        Joints,
        |w, id| Ok(motion(w, id, "angle")?.0.into()),
    ),
    Property::new("offset", "", Joints, |w, id| Ok(motion(w, id, "offset")?.0.into())),
    Property::new("speed", "", Velocities, |w, id| Ok(motion(w, id, "speed")?.1.into())),
    Property::new(
        "effort",
        "A torque about a hinge's axis, or a force along a slider's or a wire, on `a`; writable. `b` gets the opposite.",
        Edits,
        |w, id| Ok(having(w, id, "effort")?.options.effort.into()),
    )
    .writable(|w, id, effort, _| {
        having(w, id, "effort")?;
        w.set_effort(id, convert::number("effort", &effort)?)
    }),
    Property::new("limits", "Its options; writable, and `()` for none.", Edits, |w, id| {
        let limits = having(w, id, "limits")?.options.limits;
        Ok(limits.map_or(Value::Unit, |both| Value::Array(both.map(Value::from).into())))
    })
    .writable(|w, id, given, _| {
        let given = convert::optional("limits", &given, limits)?;
        w.edit_joint(id, |options| options.limits = given)
    }),
    Property::new("motor", "", Edits, |w, id| {
        let motor = having(w, id, "motor")?.options.motor;
        Ok(motor.map_or(Value::Unit, |it| map_of([("speed", it.speed.into()), ("max_force", it.max_force.into())])))
    })
    .writable(|w, id, given, _| {
        let given = convert::optional("motor", &given, motor)?;
        w.edit_joint(id, |options| options.motor = given.map(Into::into))
    }),
    Property::new("break_force", "", Edits, |w, id| {
        Ok(having(w, id, "break_force")?.options.break_force.map_or(Value::Unit, Value::from))
    })
    .writable(|w, id, force, _| {
        having(w, id, "break_force")?;
        let force = convert::optional("break_force", &force, convert::number)?;
        w.edit_joint(id, |options| options.break_force = force)
    }),
    Property::new("broken", "Whether it has let go for good, at its `break_force`.", Edits, |w, id| {
        w.is_broken(id).map(Value::from)
    }),
    Property::new("a", "Its ends: a body, a point on one, a fixed point, or `()` for a moving point.", Edits, |w, id| {
        Ok(describe_end(&having(w, id, "a")?.ends[0]))
    }),
    Property::new("b", "", Edits, |w, id| Ok(describe_end(&having(w, id, "b")?.ends[1]))),
    Property::new("kind", "The name of the call that made it.", Edits, |w, id| Ok(w.joint(id)?.kind.name.into())),
    Property::new("compiled", "Whether its closures, if any, run compiled.", Forces, |w, id| {
        Ok(w.joint(id)?.functions().all(|(function, _)| w.compilation(function).is_ok()).into())
    }),
    Property::new("removed", "Whether it is gone.", Edits, |w, id| Ok((!w.contains(id)).into())),
];

pub(super) fn register(api: &mut Api) {
    api.section("Joints");
    api.method(
        "world.rod(a, b, options?)",
        "Keeps two anchors at a distance, or within it. The options are `#{length: the distance now, break_force}`.",
        |this, args| add_distance_joint(this, args, &ROD),
    );
    api.method("world.rope(a, b, options?)", "", |this, args| add_distance_joint(this, args, &ROPE));
    api.method(
        "world.hinge(a, b?, options?)",
        "Joins `a` to `b`, or to the world. The options are `#{point: a.pos, axis, limits: [low, high], motor: #{speed, max_force: INF}, effort: 0, break_force}`, in world axes as the bodies are placed. A hinge's axis is z unless given, and a slider's x.",
        |this, args| add_joint(this, args, &HINGE),
    );
    api.method("world.slider(a, b?, options?)", "", |this, args| add_joint(this, args, &SLIDER));
    api.method(
        "world.ball_joint(a, b?, options?)",
        "The same, free to turn about `point`. `limits: [0, angle]` bounds the swing of `axis`, which runs from the point to `a` unless given.",
        |this, args| add_joint(this, args, &BALL_JOINT),
    );
    api.method("world.weld(a, b?, options?)", "The same, with no freedom.", |this, args| {
        add_joint(this, args, &WELD)
    });
    api.method(
        "world.bead(body, curve, options?)",
        "Threads a body on a curve, at its nearest point. The ends stop it, unless they meet or the curve extends. The options are a slider's `#{limits, motor, effort, break_force}`, by the distance along the wire.",
        add_bead,
    );
    register_type(api, "joint", PROPERTIES);
}

fn limits(name: &str, value: &Dynamic) -> Result<[f64; 2]> {
    convert::pair(name, value, "[low, high]")
}

/// Its speed and its greatest force.
fn motor(name: &str, value: &Dynamic) -> Result<(f64, f64)> {
    if !value.is_map() {
        return Err(convert::mismatch(name, "a map, #{ speed, max_force }", value));
    }
    let mut options = OptionMap::new(value.clone(), &["speed", "max_force"])?;
    let speed = options.number("speed")?.ok_or_else(|| {
        Error::invalid("a `motor` needs a `speed`").with_help("for a steady torque or force, set `effort`")
    })?;
    Ok((speed, options.number("max_force")?.unwrap_or(f64::INFINITY)))
}

fn add_distance_joint(this: &WorldHandle, args: &mut Args, kind: &'static JointType) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.take(2), &["length", "break_force"])?;
    let (length, break_force) = (options.number("length")?, options.number("break_force")?);
    let options = JointOptions { length, break_force, ..JointOptions::default() };
    let (a, b) = (args.take(0), args.take(1));
    this.write(|world, home| {
        let ends = [anchor(args, "a", a, home)?, anchor(args, "b", b, home)?];
        Ok(Dynamic::from(Handle::new(home, world.add_distance_joint(kind, ends, options, args.origin())?)))
    })
}

fn joint_options(options: &mut OptionMap) -> Result<JointOptions> {
    Ok(JointOptions {
        limits: options.read("limits", limits)?,
        motor: options.read("motor", motor)?.map(Into::into),
        effort: options.number("effort")?.unwrap_or(0.0),
        break_force: options.number("break_force")?,
        ..JointOptions::default()
    })
}

fn add_bead(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (body, wire) =
        (args.take(0), ScriptCurve::read("curve", &args.take(1), Kind::Vector)?.into_function(Role::Path));
    let options =
        joint_options(&mut OptionMap::new(args.take(2), &["limits", "motor", "effort", "break_force"])?)?;
    this.write(|world, home| {
        let id = world.add_bead_on(convert::body("body", &body, home)?, wire, options, args.origin())?;
        Ok(Dynamic::from(Handle::new(home, id)))
    })
}

fn add_joint(this: &WorldHandle, args: &mut Args, kind: &'static JointType) -> Result<Dynamic> {
    let has_options = args.values.len() == 3 || args.values[1..].last().is_some_and(Dynamic::is_map);
    let given = args.values.pop_if(|_| has_options).unwrap_or_default();
    let mut options = OptionMap::new(given, &["point", "axis", "limits", "motor", "effort", "break_force"])?;
    let (point, axis) = (options.read("point", convert::vector)?, options.read("axis", convert::vector)?);
    let joint = Joint {
        options: joint_options(&mut options)?,
        origin: args.origin(),
        ..Joint::new(kind, point, axis)
    };
    let (a, b) = (args.take(0), args.take(1));
    this.write(|world, home| {
        let (a, b) = (joined("a", &a, home)?, convert::optional("b", &b, |name, b| joined(name, b, home))?);
        Ok(Dynamic::from(Handle::new(home, world.add_joint(a, b, joint)?)))
    })
}

fn joined(name: &str, value: &Dynamic, home: &Home) -> Result<BodyId> {
    convert::body(name, value, home).map_err(|error| {
        if handles::point_from_dynamic(value).is_some() {
            error.with_help("pass the body, and give the place as `#{ point: body.at(..).pos }`")
        } else if convert::as_vector(value).is_some() {
            error.with_help("to join a body to the world, give the place as `#{ point: [x, y, z] }`")
        } else {
            error
        }
    })
}
