//! Gears, model files, and a mechanism's dynamics in its joints' coordinates.

use std::path::Path;

use rhai::Dynamic;

use super::world::map_of;

use crate::error::Result;
use crate::model::{JointId, Thing, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::handles::{self, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::{self, WorldSlot};
use crate::world::{LoadedModel, ModelOptions};

pub(super) fn register(api: &mut Api) {
    api.method(
        "world.gear(joint1, joint2, ratio)",
        "Keeps the change of the first joint's angle or offset at `ratio` times that of the second. Returns a joint.",
        |this: &WorldHandle, args| {
            let (both, ratio) = ([args.take(0), args.take(1)], convert::number("ratio", &args.take(2))?);
            this.add(|world, slot| world.add_gear_at([joint("joint1", &both[0], slot)?, joint("joint2", &both[1], slot)?], ratio, args.origin()))
        },
    );
    api.method(
        "world.load_model(path, options?)",
        "Adds the model in a URDF or MJCF file, and gives `#{links, joints, actuators}`, maps by name. Each link is a point on a body, as from `body.at(..)`. The options are `#{pos, rot, fixed, self_collide, packages: #{name: folder}}`. An MJCF file sets `gravity`.",
        load_model,
    );
    api.method(
        "world.mass_matrix(joints)",
        "The mass matrix in the coordinates of an array of hinges, sliders and beads. A joint that is not listed moves freely, or as its motor says.",
        |this: &WorldHandle, args| {
            let given = args.take(0);
            super::properties::refuse_among_forces(&this.slot, "mass_matrix")?;
            this.read(|world, slot| Ok(convert::to_dynamic(Value::Matrix(world.mass_matrix(&joints(&given, slot)?)?), slot)))
        },
    );
    api.method(
        "world.inverse_dynamics(joints, accelerations)",
        "The efforts (torques or forces) that would give `joints` these accelerations now, against gravity and the other forces. Contacts and actuators are left out, as are those joints' own limits, friction, motors, servos and efforts.",
        |this: &WorldHandle, args| {
            let (given, wanted) = (args.take(0), convert::numbers("accelerations", &args.take(1))?);
            super::properties::refuse_among_forces(&this.slot, "inverse_dynamics")?;
            let efforts = this.read(|world, slot| world.inverse_dynamics(&joints(&given, slot)?, &wanted))?;
            Ok(Dynamic::from_array(efforts.into_iter().map(Dynamic::from).collect()))
        },
    );
}

fn joints(given: &Dynamic, slot: &WorldSlot) -> Result<Vec<JointId>> {
    convert::array("joints", given.clone())?
        .iter()
        .map(|item| {
            joint("joints", item, slot)
                .map_err(|error| error.reworded(|why| why.replace("be a joint", "be an array of joints")))
        })
        .collect()
}

fn joint(name: &str, given: &Dynamic, slot: &WorldSlot) -> Result<JointId> {
    match handles::from_dynamic(given).map(|it| it.within(slot)).transpose()? {
        Some(Thing::Joint(id)) => Ok(id),
        _ => Err(convert::mismatch(name, "a joint", given)),
    }
}

fn load_model(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let (runtime, origin, path) =
        (running::runtime()?, args.origin(), convert::string("path", &args.take(0))?);
    let mut given = OptionMap::new(args.take(1), &["pos", "rot", "fixed", "self_collide", "packages"])?;
    let folder = |(name, folder): (rhai::Identifier, Dynamic)| {
        Ok((name.to_string(), convert::string(&name, &folder)?.into()))
    };
    let is_planar = this.peek(|world, _| Ok(world.planar()))?;
    let options = ModelOptions {
        pos: given.read("pos", convert::vector)?.unwrap_or_default(),
        rot: given.read("rot", |name, rot| convert::rotation(name, rot, is_planar))?.unwrap_or_default(),
        fixed: given.read("fixed", convert::boolean)?,
        self_collide: given.read("self_collide", convert::boolean)?,
        packages: given
            .read("packages", |name, all| convert::map(name, all.clone())?.into_iter().map(folder).collect())?
            .unwrap_or_default(),
    };
    let locate = |name: &Path| runtime.file_for(origin.as_ref(), &name.to_string_lossy());
    this.write(|world, slot| {
        let LoadedModel { links, joints, actuators } =
            world.load_model_with(path.as_ref(), &options, &locate)?;
        let links =
            links.into_iter().map(|(name, (body, local))| (name, Value::Point(body.into(), local.into())));
        let [joints, actuators] = [joints, actuators].map(|all| {
            Value::Map(all.into_iter().map(|(name, id)| (name, Value::Handle(id.into()))).collect())
        });
        Ok(convert::to_dynamic(
            map_of([("links", Value::Map(links.collect())), ("joints", joints), ("actuators", actuators)]),
            slot,
        ))
    })
}
