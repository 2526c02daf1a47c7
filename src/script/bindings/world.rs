//! Worlds: their settings, what can be read off them, and running, forking and saving them.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::Dynamic;

use super::Follows::*;
use super::properties::{Property, register_property, register_type};
use crate::error::{Error, Result};
use crate::model::{Settings, Thing, Value};
use crate::script::api::{API, Api, Args, Receiver};
use crate::script::handles::{self, Handle, WorldHandle};
use crate::script::{convert, running};
use crate::text;
use crate::world::{Snapshot, World};

fn list(parts: impl Iterator<Item = impl Into<Thing>>) -> Result<Value> {
    Ok(Value::Array(parts.map(|part| Value::Handle(part.into())).collect()))
}

pub(in crate::script) const PROPERTIES: &[Property<()>] = &[
    Property::new(
        "data",
        "The scene's own map. It is forked and saved with the world, and forces that read it compile.",
        Edits,
        |w, ()| Ok(Value::Map(w.data())),
    )
    .writable(|w, (), data, slot| w.set_data(convert::data("world.data", data, slot)?)),
    Property::new("time", "The simulated time.", Itself, |w, ()| Ok(w.time().into())),
    Property::new("bodies", "An array of those parts, in order of creation.", Edits, |w, ()| {
        list(w.bodies())
    }),
    Property::new("joints", "", Edits, |w, ()| list(w.joints())),
    Property::new("springs", "", Edits, |w, ()| list(w.springs())),
    Property::new("planes", "", Edits, |w, ()| list(w.planes())),
    Property::new("forces", "", Edits, |w, ()| list(w.forces())),
    Property::new("energy", "Kinetic plus potential energy.", Velocities, |w, ()| {
        w.energy().map(Value::from)
    }),
    Property::new(
        "kinetic_energy",
        "Σ m v²/2 + ω·Iω/2. Animated bodies are part of the surroundings, and count in neither this nor the momenta.",
        Velocities,
        |w, ()| Ok(w.kinetic_energy().into()),
    ),
    Property::new(
        "potential_energy",
        "The energy in gravity, springs with a `k`, gravitation and potentials.",
        Positions,
        |w, ()| w.potential_energy().map(Value::from),
    ),
    Property::new("momentum", "The total momentum, Σ m v.", Velocities, |w, ()| Ok(w.momentum().into())),
    Property::new("angular_momentum", "Σ m x × v + Iω, about the origin.", Velocities, |w, ()| {
        Ok(w.angular_momentum().into())
    }),
    Property::new("center_of_mass", "The mean position, weighted by mass.", Positions, |w, ()| {
        w.center_of_mass().map(Value::from)
    }),
    Property::new(
        "power",
        "The power of all that has no potential: dampers, forces, spring laws, and whatever moves with time.",
        Forces,
        |w, ()| w.power().map(Value::from),
    ),
    Property::new(
        "virial",
        "Σ r·f over all forces between bodies, with r from centre to centre. The pressure is (Σ m v² + `virial`) / 3V.",
        Forces,
        |w, ()| w.virial().map(Value::from),
    ),
    Property::new(
        "work",
        "The integral of `power`, so that `energy - work` is constant between edits. It needs `track_work`.",
        Velocities,
        |w, ()| w.work().map(Value::from),
    ),
    Property::new(
        "constraint_error",
        "The largest violation of any joint or constraint.",
        Positions,
        |w, ()| w.constraint_error().map(Value::from),
    ),
    Property::new(
        "stats",
        "A map of `method`, `steps`, `rejected`, `evaluations`, and `together`: the steps that were taken by time-stepping.",
        Itself,
        |w, ()| {
            let stats = w.stats();
            let together = ("together", Value::Int(stats.together as i64));
            Ok(map_of(super::solution::stats_entries(&stats).into_iter().chain([together])))
        },
    ),
];

pub(super) fn register(api: &mut Api) {
    api.section("World settings");
    api.function("new_world(settings?)", "Another world, from a map of the settings below. `world` is the one that the runner and the REPL step.", new_world);
    for (name, doc) in Settings::ALL {
        let get = move |handle: &WorldHandle| {
            handle.peek(|world, slot| Ok(convert::to_dynamic(world.setting(name)?, slot)))
        };
        let set = move |handle: &WorldHandle, value: Dynamic| {
            handle.write(|world, _| set_setting(world, name, &value))
        };
        register_property(api, "world", name, doc, Arc::new(get), Some(set));
    }
    api.section("Reading a world");
    register_type(api, "world", PROPERTIES);
    api.method(
        "world.angular_momentum_about(point)",
        "The total angular momentum about `point`: Σ m (x − point) × v + Iω.",
        |this: &WorldHandle, args| {
            let point = convert::vector("point", &args.take(0))?;
            this.read(|world, _| Ok(Dynamic::from(world.angular_momentum_about(point))))
        },
    );
    register_lookup(api);
    api.section("Running a world");
    register_running(api);
    register_copies(api);
}

fn set_setting(world: &mut World, name: &str, value: &Dynamic) -> Result<()> {
    world.setting(name)?;
    world.set(name, convert::plain(name, value)?)
}

fn new_world(args: &mut Args) -> Result<Dynamic> {
    let (runtime, settings) = (running::runtime()?, args.take(0));
    let mut world = World::hosted(runtime.host.clone());
    if !settings.is_unit() {
        let settings = convert::map("settings", settings)?;
        settings.iter().try_for_each(|(name, value)| set_setting(&mut world, name, value))?;
    }
    Ok(Dynamic::from(runtime.adopt(world)))
}

fn register_lookup(api: &mut Api) {
    fn find(handle: &WorldHandle, key: &Dynamic) -> Result<Dynamic> {
        let name = convert::string("name", key)
            .map_err(|error| error.with_help("for a body by its place, write `world.bodies[i]`"))?;
        handle.peek(|world, slot| match world.body(&name) {
            Ok(id) => Ok(Dynamic::from(Handle::new(slot, id))),
            // Rhai sends `world.misspelt` here too.
            Err(error) => Err(match text::nearest(&name, API.names_of("world")) {
                Some(best) if !error.help().is_some_and(|help| help.starts_with("did")) => {
                    Error::invalid(format!("the world has no property or body `{name}`"))
                        .with_help(format!("did you mean `{best}`?"))
                }
                _ => error,
            }),
        })
    }
    let (this, any) = (TypeId::of::<WorldHandle>(), TypeId::of::<Dynamic>());
    api.document("world[name]", "The body with this name.");
    api.plain("index$get$", &[this, any], Receiver::Borrowed, |args| {
        running::holding(args[0], |handle| find(handle, args[1]))
    });
    api.plain("index$set$", &[this, any, any], Receiver::Borrowed, |args| {
        // Rhai writes the body back after `world["bob"].pos = ..`.
        let part = |value: &Dynamic| handles::from_dynamic(value).map(|handle| handle.id);
        match running::holding(args[0], |handle| find(handle, args[1])) {
            Ok(found) if part(&found) == part(args[2]) => Ok(Dynamic::UNIT),
            _ => Err(text::unknown("setting", &args[1].to_string(), Settings::names().chain(["data"]))),
        }
    });
}

fn register_running(api: &mut Api) {
    api.method(
        "world.step(n?)",
        "Advances by `dt`, or by n times `dt`. A step that fails leaves the last good state.",
        |this: &WorldHandle, args| {
            let count = args.values.first().map_or(Ok(1), |n| {
                convert::count("n", n)
                    .map_err(|error| error.with_help("to advance by a time, use `run(seconds)`"))
            })?;
            running::runtime()?.paused(|| this.write(|world, _| world.steps(count).map(Dynamic::from)))
        },
    );
    api.method(
        "world.run(seconds)",
        "Advances by exactly that time, with a short last step if need be.",
        |this: &WorldHandle, args| {
            let seconds = convert::number("seconds", &args.take(0))?;
            running::runtime()?.paused(|| this.write(|world, _| world.run(seconds).map(Dynamic::from)))
        },
    );
    api.method(
        "world.advance(seconds)",
        "For game loops: takes the whole steps that fit, carries the rest over, and returns their number. Draw each body at its `drawn_pos`.",
        |this: &WorldHandle, args| {
            let seconds = convert::number("seconds", &args.take(0))?;
            this.write(|world, _| Ok((world.advance(seconds)? as i64).into()))
        },
    );
    api.method("world.stop()", "From a hook: ends the present run.", |this: &WorldHandle, _| {
        this.write(|world, _| {
            world.stop();
            Ok(Dynamic::UNIT)
        })
    });
    api.method(
        "world.remove(thing)",
        "Removes a body with its springs and joints; or a spring, joint, plane, force, surface, variable or hook; or an array of these. A force that was added during a run goes with the last of its bodies.",
        remove,
    );
}

fn remove(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let given = convert::one_or_many(args.take(0));
    this.write(|world, slot| {
        let thing = |value: &Dynamic| {
            let handle = handles::from_dynamic(value)
                .ok_or_else(|| convert::mismatch("thing", "a body or another part of a world", value))?;
            handle.within(slot)
        };
        world.remove_all_later(&given.iter().map(thing).collect::<Result<Vec<_>>>()?).map(Dynamic::from)
    })
}

fn register_copies(api: &mut Api) {
    api.custom_type::<Snapshot>("snapshot");
    api.method(
        "world.fork()",
        "An independent copy. A body that a closure has captured refers, in the copy, to the copy's own body.",
        |this: &WorldHandle, _| {
            this.read(|world, _| Ok(Dynamic::from(running::runtime()?.adopt(world.fork()))))
        },
    );
    api.method("world.snapshot()", "`snapshot` records the whole world, and `restore` returns it to that moment. Variables captured by closures are not recorded.", |this: &WorldHandle, _| {
        this.read(|world, _| Ok(Dynamic::from(world.snapshot())))
    });
    api.method("world.restore(snapshot)", "", |this: &WorldHandle, args| {
        let given = args.take(0).try_cast_result::<Snapshot>();
        let snapshot = given.map_err(|other| convert::mismatch("snapshot", "a snapshot", &other))?;
        this.write(|world, _| world.restore(&snapshot).map(Dynamic::from))
    });
    api.method(
        "world.save(path)",
        "Writes a state file, for `sprung run --resume`.",
        |this: &WorldHandle, args| {
            let path = convert::path_to_write(&args.take(0))?;
            this.read(|world, _| world.save(path).map(Dynamic::from))
        },
    );
}

pub(super) fn map_of<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut map = BTreeMap::new();
    map.extend(entries.into_iter().map(|(key, value)| (key.into(), value)));
    Value::Map(map)
}
