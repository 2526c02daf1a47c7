//! Hooks and probes.

use rhai::Dynamic;

use super::Follows::{Edits, Forces};
use super::properties::{Property, register_type};
use super::world::map_of;
use crate::collision::Touch;
use crate::constraints::Hit;
use crate::error::Result;
use crate::model::{HookId, Role, Value};
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::handles::WorldHandle;
use crate::script::options::OptionMap;
use crate::script::{convert, running};
use crate::world::{Trigger, World};

const PROPERTIES: &[Property<HookId>] = &[
    Property::new("enabled", "Whether a hook or probe is called; writable.", Edits, |w, id| {
        w.is_enabled(id).map(Value::from)
    })
    .writable(|w, id, enabled, _| w.set_enabled(id, convert::boolean("enabled", &enabled)?)),
    Property::new(
        "compiled",
        "Whether a probe, a frame hook or the condition of a `when` runs compiled.",
        Forces,
        |w, id| w.is_compiled(id).map(Value::from),
    ),
];

pub(super) fn register(api: &mut Api) {
    api.section("Hooks");
    api.method(
        "world.every(period, closure)",
        "Calls `|w| ..` now and after each period. A step ends at that exact time, and the closure may change the world. Every hook may leave out its parameter.",
        |this, args| {
            let period = convert::number("period", &args.take(0))?;
            add_hook(this, args, |world| Trigger::every(world, period))
        },
    );
    api.method("world.after(delay, closure)", "Calls `|w| ..` once, after `delay`. A step ends at that exact time, and the closure may change the world.", |this, args| {
        let delay = convert::number("delay", &args.take(0))?;
        add_hook(this, args, |world| Trigger::after(world, delay))
    });
    api.method("world.on_step(closure)", "Calls `|w| ..` after each `dt` of simulated time. The closure may change the world, and may leave out its parameter.", |this, args| {
        add_hook(this, args, |_| Ok(Trigger::OnStep))
    });
    api.method(
        "world.when(condition, options?, closure)",
        "Calls `|w| ..` whenever the condition `|w| number` crosses zero, even within a step. The closure may change the world. The options are `#{direction: 0, once: false}`, where -1 takes only falling crossings and 1 only rising ones.",
        add_event,
    );
    api.method(
        "world.on_collision(closure)",
        "Calls `|hit|` or `|hit, w|` just after each impact, with `#{a, b, time, point, normal, impulse, friction_impulse}`. `b` may be a plane. The normal and the impulses are those on `a`.",
        |this: &WorldHandle, args| {
            let closure = args.take(0);
            let action = Closure::kept(args, "closure", closure, Some(Role::Collision))?;
            this.add(|world, _| Ok(world.add_hook(Trigger::OnCollision, action, args.origin())))
        },
    );
    api.method(
        "world.on_touch(closure)",
        "Calls `|touch|` or `|touch, w|` with `#{a, b, begins, time}` when two things begin to touch, and when they cease to. A sensor is `a`, and `b` may be a plane. Removing a thing ends its touches.",
        |this: &WorldHandle, args| {
            let closure = args.take(0);
            let action = Closure::kept(args, "closure", closure, Some(Role::Touch))?;
            this.add(|world, _| Ok(world.add_hook(Trigger::OnTouch, action, args.origin())))
        },
    );
    api.method("world.on_frame(closure)", "Calls `|w| ..` at each frame. It can only read.", |this, args| {
        add_hook(this, args, |_| Ok(Trigger::OnFrame))
    });
    api.method(
        "world.probe(name, closure)",
        "Reads `|w| number or vector` at each frame, as a column of the outputs.",
        |this, args| {
            let (name, runtime) = (convert::string("name", &args.take(0))?, running::runtime()?);
            let keeps_history = runtime.mentions("recorded") || !runtime.options.drops_unread_history;
            add_hook(this, args, |world| Trigger::probe(world, &name, keeps_history))
        },
    );
    api.method(
        "world.recorded(name)",
        "What a probe has read so far, as `#{t, values}`.",
        |this: &WorldHandle, args| {
            let name = convert::string("name", &args.take(0))?;
            this.peek(|world, slot| {
                let history = world.recorded(&name)?;
                let times = history.times.iter().map(|&time| time.into()).collect();
                let values = history.values.iter().map(|&reading| reading.into()).collect();
                let both = map_of([("t", Value::Array(times)), ("values", Value::Array(values))]);
                Ok(convert::to_dynamic(both, slot))
            })
        },
    );
    register_type(api, "hook", PROPERTIES);
}

fn add_event(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (action, condition) = (args.values.pop().unwrap_or_default(), args.take(0));
    let mut options = OptionMap::new(args.take(1), &["direction", "once"])?;
    let (direction, once) = (options.direction()?, options.read("once", convert::boolean)?.unwrap_or(false));
    let condition = Closure::kept(args, "condition", condition, Some(Role::Condition))?;
    let action = Closure::kept(args, "the last argument", action, None)?;
    this.add(|world, _| world.add_event(condition, direction, once, action, args.origin()))
}

fn add_hook(
    this: &WorldHandle,
    args: &mut Args,
    trigger: impl FnOnce(&World) -> Result<Trigger>,
) -> Result<Dynamic> {
    let closure = args.values.pop().unwrap_or_default();
    let action = Closure::kept(args, "the last argument", closure, None)?;
    this.add(|world, _| Ok(world.add_hook(trigger(world)?, action, args.origin())))
}

/// As a collision hook gets it.
pub(in crate::script) fn describe_hit(hit: Hit) -> Value {
    map_of([
        ("a", hit.a.into()),
        ("b", Value::Handle(hit.b)),
        ("time", hit.time.into()),
        ("point", hit.point.into()),
        ("normal", hit.normal.into()),
        ("impulse", hit.impulse.into()),
        ("friction_impulse", hit.friction_impulse.into()),
    ])
}

/// The same for a touch.
pub(in crate::script) fn describe_touch(Touch { a, b, begins, time }: Touch) -> Value {
    map_of([("a", a.into()), ("b", Value::Handle(b)), ("begins", begins.into()), ("time", time.into())])
}
