//! Constraints that scripts write, and statics.

use rhai::Dynamic;

use super::forces::targets;
use super::world::map_of;
use crate::constraints::joints::closure::{CONSTRAINT, INEQUALITY};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{End, JointData, JointKind, Role, Value};
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::handles::WorldHandle;
use crate::script::placement::Placement;
use crate::script::running::WorldSlot;
use crate::text;
use crate::world::Modes;

pub(super) fn register(api: &mut Api) {
    api.section("Constraints and statics");
    api.method(
        "world.constraint(targets, closure)",
        "`constraint` holds the value of `|a, ..| c` at 0, and `inequality` at 0 or above. The closure takes a parameter for each target, a body or a point on one, and then optionally the time. It gives a number, an array or a vector. Both calls return a joint.",
        |this, args| add(this, args, &CONSTRAINT.kind),
    );
    api.method("world.inequality(targets, closure)", "", |this, args| add(this, args, &INEQUALITY.kind));
    api.method(
        "world.equilibrium()",
        "Moves the bodies to a nearby stable equilibrium, and stops them.",
        |this: &WorldHandle, _| this.write(|world, _| world.equilibrium().map(Dynamic::from)),
    );
    api.method(
        "world.modes(n?)",
        "The n slowest small vibrations about the present positions, with joints and resting contacts held: `#{frequencies, shapes, turns}`. Frequencies are in Hz, ascending, and 0 for a free motion. `shapes[k]` has a displacement for each of `bodies`, and `turns[k]` a rotation vector.",
        |this: &WorldHandle, args| {
            let count = convert::optional("n", &args.take(0), convert::count)?.map(|count| count as usize);
            this.read(|world, slot| {
                let Modes { frequencies, shapes, turns } = world.modes(count)?;
                let vectors = |all: Vec<Vec<Vec3>>| Value::Array(all.into_iter().map(|it| Value::Array(it.into_iter().map(Value::from).collect())).collect());
                let frequencies = Value::Array(frequencies.into_iter().map(Value::from).collect());
                Ok(convert::to_dynamic(map_of([("frequencies", frequencies), ("shapes", vectors(shapes)), ("turns", vectors(turns))]), slot))
            })
        },
    );
}

fn add(this: &WorldHandle, args: &mut Args, kind: &'static JointKind) -> Result<Dynamic> {
    let (given, mut pointer) = (args.take(0), convert::closure("the last argument", args.take(1))?);
    this.add(|world, slot| {
        let targets = targets(given, slot)?;
        if targets.is_empty() {
            return Err(Error::invalid(format!("this {} has no targets", kind.name))
                .with_help("pass a body, or an array of them"));
        }
        // A slot that only names the world keeps it from holding itself alive.
        let name = WorldSlot::vacant(world);
        for &(body, local) in &targets {
            pointer.add_curry(Placement::new(body, local).to_dynamic(&name));
        }
        let closure = Closure::kept(args, "closure", pointer.into(), Some(Role::Constraint));
        let function = closure.map_err(|_| {
            let (least, most) = (targets.len(), text::count(targets.len() + 1, "parameter"));
            Error::invalid(format!("the closure of this {} takes {least} or {most}", kind.name))
                .with_help("give it one for each target, and then optionally the time")
        })?;
        let ends = targets.into_iter().map(End::from).collect();
        let mut constraint = JointData::new(kind, ends, Default::default(), args.origin());
        constraint.function = Some(function);
        world.add_closure_joint(constraint)
    })
}
