//! Numbers that a world integrates along with its motion.

use super::Follows::*;
use super::properties::{Property, register_type};
use crate::model::{Role, Value, VariableId};
use crate::script::api::Api;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::handles::WorldHandle;

const PROPERTIES: &[Property<VariableId>] = &[
    Property::new("value", "Its value; writable.", Itself, |w, id| w.variable(id).map(Value::from))
        .writable(|w, id, value, _| w.set_variable(id, convert::number("value", &value)?)),
    Property::new("compiled", "Whether its rate runs compiled.", Forces, |w, id| {
        w.is_compiled(id).map(Value::from)
    }),
];

pub(super) fn register(api: &mut Api) {
    api.section("Variables");
    api.method(
        "world.variable(initial, rate)",
        "Adds a number that is integrated along with the motion. It starts at `initial`, and changes at the rate `|w| number`. Forces and masses may read it.",
        |this: &WorldHandle, args| {
            let (initial, rate) = (convert::number("initial", &args.take(0))?, args.take(1));
            let rate = Closure::kept(args, "rate", rate, Some(Role::Rate))?;
            this.add(|world, _| world.add_variable_of(initial, rate, args.origin()))
        },
    );
    register_type(api, "variable", PROPERTIES);
}
