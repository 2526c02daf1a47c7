//! The options that drive a joint or hold it back.

use std::any::TypeId;

use rhai::{Dynamic, FnPtr, Map};

use super::properties::FROM_GETTER;
use super::world::map_of;
use crate::script::api::{Api, Args, Receiver};
use crate::script::handles::Handle;
use crate::world::World;

use crate::error::{Error, Result};
use crate::model::{JointId, JointOptions, JointSpring, Motor, Role, Servo, Signal, SignalSource, Value};
use crate::script::closure::Closure;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::options::OptionMap;
use crate::script::{convert, running};

pub(super) const OPTIONS: [&str; 9] =
    ["limits", "motor", "effort", "servo", "spring", "damping", "friction", "armature", "break_force"];

/// For a joint of this kind.
pub(super) fn joint_options(
    args: &Args,
    options: &mut OptionMap,
    kind: &str,
    is_planar: bool,
) -> Result<JointOptions> {
    Ok(JointOptions {
        limits: options.read("limits", limits)?,
        motor: options.read("motor", motor)?,
        effort: options
            .read("effort", |name, given| signal(Some(args), name, given, Role::Effort))?
            .unwrap_or_default(),
        servo: options.read("servo", |name, given| servo(args, name, given, kind, is_planar))?,
        spring: options.read("spring", spring)?,
        damping: options.number("damping")?.unwrap_or(0.0),
        friction: options.number("friction")?.unwrap_or(0.0),
        armature: options.number("armature")?.unwrap_or(0.0),
        break_force: options.number("break_force")?,
        ..JointOptions::default()
    })
}

pub(super) fn limits(name: &str, value: &Dynamic) -> Result<[f64; 2]> {
    convert::pair(name, value, "[low, high]")
}

fn map_with(name: &str, value: &Dynamic, keys: &[&str]) -> Result<OptionMap> {
    if !value.is_map() {
        return Err(convert::mismatch(name, &format!("a map, #{{ {} }}", keys.join(", ")), value));
    }
    OptionMap::new(value.clone(), keys)
}

pub(super) fn motor(name: &str, value: &Dynamic) -> Result<Motor> {
    let mut options = map_with(name, value, &["speed", "max_force"])?;
    let speed = options.number("speed")?.ok_or_else(|| {
        Error::invalid("a `motor` needs a `speed`").with_help("for a steady torque or force, set `effort`")
    })?;
    Ok(Motor { speed, max_force: options.number("max_force")?.unwrap_or(f64::INFINITY) })
}

fn stiffness(name: &str, options: &mut OptionMap) -> Result<f64> {
    options.number("k")?.ok_or_else(|| Error::invalid(format!("a `{name}` needs a stiffness `k`")))
}

pub(super) fn spring(name: &str, value: &Dynamic) -> Result<JointSpring> {
    let mut options = map_with(name, value, &["k", "rest"])?;
    Ok(JointSpring { k: stiffness(name, &mut options)?, rest: options.number("rest")?.unwrap_or(0.0) })
}

pub(super) fn servo(args: &Args, name: &str, value: &Dynamic, kind: &str, is_planar: bool) -> Result<Servo> {
    let mut options = map_with(name, value, &["target", "k", "damping", "max_force"])?;
    let lacking = || {
        Error::invalid("a `servo` needs a `target`")
            .with_help("to hold the joint where it is, give its `angle` or `offset`")
    };
    Ok(Servo {
        target: target(Some(args), &options.take("target").ok_or_else(lacking)?, kind, is_planar)?,
        k: stiffness(name, &mut options)?,
        damping: options.number("damping")?.unwrap_or(0.0),
        max_force: options.number("max_force")?.unwrap_or(f64::INFINITY),
    })
}

pub(super) fn target(args: Option<&Args>, value: &Dynamic, kind: &str, is_planar: bool) -> Result<Signal> {
    if kind != "ball_joint" {
        return signal(args, "target", value, Role::Target);
    }
    let constant = || convert::rotation("target", value, is_planar).map(Signal::from);
    function(args, "target", value, Role::Turn, Kind::Rotation)?.map_or_else(constant, Ok)
}

pub(super) fn signal(args: Option<&Args>, name: &str, value: &Dynamic, role: Role) -> Result<Signal> {
    let constant = || {
        convert::as_number(value)
            .ok_or_else(|| convert::mismatch(name, "a number, a closure or a curve", value))
    };
    function(args, name, value, role, Kind::Number)?.map_or_else(|| constant().map(Signal::from), Ok)
}

/// A closure needs the `args` of the call that hands it over.
fn function(
    args: Option<&Args>,
    name: &str,
    value: &Dynamic,
    role: Role,
    kind: Kind,
) -> Result<Option<Signal>> {
    Ok(Some(Signal(SignalSource::Function(match args {
        Some(args) if value.is_fnptr() => Closure::kept(args, name, value.clone(), Some(role))?,
        _ if ScriptCurve::of(value).is_some() => ScriptCurve::read(name, value, kind)?.into_function(role),
        _ => return Ok(None),
    }))))
}

/// The setters for values that may hold a closure.
pub(super) fn register_setters(api: &mut Api) {
    type Setter = fn(&mut World, JointId, &Args, &Dynamic) -> Result<()>;
    let setters: [(&str, TypeId, Setter); 4] = [
        ("set$effort", TypeId::of::<FnPtr>(), |world, id, args, it| {
            world.set_joint_effort(id, signal(Some(args), "effort", it, Role::Effort)?)
        }),
        ("set$control", TypeId::of::<FnPtr>(), |world, id, args, it| {
            world.set_joint_control(id, signal(Some(args), "control", it, Role::Target)?)
        }),
        ("set$target", TypeId::of::<FnPtr>(), |world, id, args, it| {
            world.set_joint_target(id, target(Some(args), it, world.joint_kind(id)?, world.planar())?)
        }),
        ("set$servo", TypeId::of::<Map>(), set_servo),
    ];
    for (name, given, set) in setters {
        api.raw(name, &[TypeId::of::<Handle<JointId>>(), given], Receiver::Borrowed, move |context, args| {
            let (value, call) = (args[1].take().flatten(), Args { context, values: Vec::new() });
            running::holding(args[0], |this: &Handle<JointId>| {
                let now = || this.peek(|world, _| describe_servo(world, this.id));
                // After a call on it, Rhai writes the map back.
                if value.is_map()
                    && value.tag() == FROM_GETTER
                    && now().ok() == convert::to_value(&value, None).ok()
                {
                    return Ok(());
                }
                this.write(|world, _| set(world, this.id, &call, &value))
            })?;
            Ok(Dynamic::UNIT)
        });
    }
}

fn set_servo(world: &mut World, id: JointId, args: &Args, given: &Dynamic) -> Result<()> {
    let mut servo = servo(args, "servo", given, world.joint_kind(id)?, world.planar())?;
    // After `joint.servo.k = 5` the whole map comes back, in which the target is only its present value.
    let target = given.read_lock::<Map>().and_then(|it| convert::to_value(it.get("target")?, None).ok());
    if let Some(old) =
        world.joint_servo(id)?.filter(|_| given.tag() == FROM_GETTER && target == world.joint_target(id).ok())
    {
        servo.target = old.target;
    }
    world.set_joint_servo(id, Some(servo))
}

pub(super) fn describe_servo(world: &World, id: JointId) -> Result<Value> {
    let Some(Servo { k, damping, max_force, .. }) = world.joint_servo(id)? else { return Ok(Value::Unit) };
    Ok(map_of([
        ("target", world.joint_target(id)?),
        ("k", k.into()),
        ("damping", damping.into()),
        ("max_force", max_force.into()),
    ]))
}
