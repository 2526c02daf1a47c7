//! A mechanism's dynamics in its joints' coordinates.

use rhai::Dynamic;

use crate::error::Result;
use crate::model::{JointId, Thing, Value};
use crate::script::api::Api;
use crate::script::convert;
use crate::script::handles::{self, WorldHandle};
use crate::script::running::WorldSlot;

pub(super) fn register(api: &mut Api) {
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
        "The efforts that give those joints these accelerations now, against gravity and the other forces. Contacts are left out, as are those joints' own limits, motors and efforts.",
        |this: &WorldHandle, args| {
            let (given, wanted) = (args.take(0), convert::numbers("accelerations", &args.take(1))?);
            super::properties::refuse_among_forces(&this.slot, "inverse_dynamics")?;
            let efforts = this.read(|world, slot| world.inverse_dynamics(&joints(&given, slot)?, &wanted))?;
            Ok(Dynamic::from_array(efforts.into_iter().map(Dynamic::from).collect()))
        },
    );
}

fn joints(given: &Dynamic, slot: &WorldSlot) -> Result<Vec<JointId>> {
    let joint = |item: &Dynamic| match handles::from_dynamic(item).map(|it| it.within(slot)).transpose()? {
        Some(Thing::Joint(id)) => Ok(id),
        _ => Err(convert::mismatch("joints", "an array of joints", item)),
    };
    convert::array("joints", given.clone())?.iter().map(joint).collect()
}
