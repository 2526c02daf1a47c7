//! Sums over neighbours and over walls, and heat baths.

use std::sync::Arc;

use rhai::Dynamic;

use super::forces::{add_effect, targets};
use crate::error::{Error, Result};
use crate::forces::ForceType;
use crate::forces::sums::{PAIR_SUM, VECTOR_PAIR_SUM, WALL_SUM};
use crate::forces::walls::WALL_DRAG;
use crate::model::{Effect, ElementData, ForceId, Function, Role, Targets, Value};
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::{Handle, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::{self, Access};
use crate::world::{World, bath_data};

pub(super) fn register(api: &mut Api) {
    api.section("Crowds of particles");
    api.method(
        "world.pair_sum(targets?, options, closure)",
        "For each target `a`, the sum of `|a, b| number or vector` over the other targets within `#{cutoff}`. Read it with `.of(body)`. The closure may read earlier sums. A potential that uses the sum exerts forces on the neighbours too.",
        add_pair_sum,
    );
    api.method(
        "world.wall_sum(targets?, options, closure)",
        "For each target, the sum of `|distance| number` over the planes and the shapes within `#{cutoff}` of its centre. Read it with `.of(body)`. A potential that uses the sum exerts forces on those walls too.",
        |this, args| add_near_walls(this, args, &WALL_SUM),
    );
    api.method("force.of(body)", "The current value of a `pair_sum` or a `wall_sum` for this body. Closures that call it can still be compiled.", read_sum);
    api.method(
        "world.wall_drag(targets?, options, closure)",
        "Each plane or shape within `#{cutoff}` drags a target with the force −c u, and feels the opposite force. `|distance| number` is c, and u is the target's velocity relative to the wall.",
        |this, args| add_near_walls(this, args, &WALL_DRAG),
    );
    api.method(
        "world.bath(targets?, options)",
        "A Langevin heat bath, from `#{temperature, rate}`: a friction −m `rate` v, and random forces that maintain the temperature. The temperature is k T, an energy: a number, `|t| number` or a curve. It needs fixed steps, which `auto` takes.",
        add_bath,
    );
}

/// Adds what `make` gives for the targets that are left of the arguments.
fn add_on_targets(
    this: &WorldHandle,
    args: &mut Args,
    make: impl FnOnce(&World, Targets) -> Result<ElementData>,
) -> Result<Dynamic> {
    let given = args.values.pop();
    let targets = this.peek(|_, slot| Ok(Targets(given.map(|given| targets(given, slot)).transpose()?)))?;
    let data = this.read(|world, _| make(world, targets))?;
    add_effect(this, args, |_| Ok(Effect::Element(data)))
}

/// Takes the options from the end of the arguments.
fn cutoff(args: &mut Args, kind: &ForceType) -> Result<Vec<f64>> {
    let options = args.values.pop().unwrap_or_default();
    OptionMap::new(if options.is_map() { options } else { Dynamic::UNIT }, &["cutoff"])?
        .parameters(kind.name, kind.parameters)
        .map_err(|error| error.with_help("write `#{ cutoff: 1 }` before the closure"))
}

fn add_near_walls(this: &WorldHandle, args: &mut Args, kind: &ForceType) -> Result<Dynamic> {
    let closure = args.values.pop().unwrap_or_default();
    let (function, cutoff) =
        (Closure::kept(args, "the last argument", closure, kind.role)?, cutoff(args, kind)?);
    add_on_targets(this, args, |_, targets| Ok(ElementData { targets, ..kind.data(&cutoff, Some(function)) }))
}

fn add_pair_sum(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let closure = args.values.pop().unwrap_or_default();
    let kept = |kind: &ForceType| Closure::kept(args, "the last argument", closure.clone(), kind.role);
    let both: [Arc<dyn Function>; 2] = [kept(&PAIR_SUM)?, kept(&VECTOR_PAIR_SUM)?];
    let cutoff = cutoff(args, &PAIR_SUM)?;
    add_on_targets(this, args, |world, targets| {
        let which = usize::from(world.gives_vectors(&targets, &both));
        Ok(ElementData {
            targets,
            ..[&PAIR_SUM, &VECTOR_PAIR_SUM][which].data(&cutoff, Some(both[which].clone()))
        })
    })
}

fn read_sum(this: &Handle<ForceId>, args: &mut Args) -> Result<Dynamic> {
    let (given, (_, access)) = (args.take(0), running::resolve(&this.slot));
    this.read(|world, slot| {
        if let Access::Function(role) = access {
            world.check_reader_of_sum(this.id, role)?;
        }
        let value = world.sum_of(this.id, convert::target("body", &given, slot)?.0)?;
        Ok(convert::to_dynamic(Value::from(value), slot))
    })
}

fn add_bath(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.values.pop().unwrap_or_default(), &["temperature", "rate"])?;
    let (Some(given), Some(rate)) = (options.take("temperature"), options.number("rate")?) else {
        return Err(Error::invalid("a `bath` needs a `temperature` and a `rate`")
            .with_help("write `#{ temperature: 1, rate: 0.5 }`"));
    };
    let data = match ScriptCurve::of(&given) {
        Some(_) => bath_data(
            rate,
            0.0,
            Some(ScriptCurve::read("temperature", &given, Kind::Number)?.into_function(Role::Temperature)),
        ),
        None if given.is_fnptr() => {
            bath_data(rate, 0.0, Some(Closure::kept(args, "temperature", given, Some(Role::Temperature))?))
        }
        None => bath_data(rate, convert::number("temperature", &given)?, None),
    }?;
    add_on_targets(this, args, |_, targets| Ok(ElementData { targets, ..data }))
}
