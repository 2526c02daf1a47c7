//! Springs and their anchors.

use rhai::Dynamic;

use super::Follows::*;
use super::properties::{Property, register_type};
use crate::error::{Error, Result};
use crate::model::{BodyId, End, Function, Role, SpringId, Value};
use crate::script::api::{Api, Args};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::{Handle, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::WorldSlot;
use crate::world::{Anchor, Spring};

pub(in crate::script) const PROPERTIES: &[Property<SpringId>] = &[
    Property::new("length", "The distance between its ends.", Itself, |w, id| {
        w.spring_length(id).map(Value::from)
    }),
    Property::new(
        "tension",
        "The spring's pull, including damping but not the force that enforces `max_stretch`; negative when it pushes.",
        OwnVelocity,
        |w, id| w.spring_tension(id).map(Value::from),
    ),
    Property::new("k", "Its constants, all writable.", Edits, |w, id| w.spring_k(id).map(Value::from))
        .writable(|w, id, k, _| w.set_spring_k(id, convert::number("k", &k)?)),
    Property::new("damping", "", Edits, |w, id| w.spring_damping(id).map(Value::from))
        .writable(|w, id, damping, _| w.set_spring_damping(id, convert::number("damping", &damping)?)),
    Property::new("rest", "", Edits, |w, id| w.spring_rest(id).map(Value::from))
        .writable(|w, id, rest, _| w.set_spring_rest(id, convert::number("rest", &rest)?)),
    Property::new("max_stretch", "", Edits, |w, id| w.spring_max_stretch(id).map(Value::from)).writable(
        |w, id, limit, _| {
            w.set_spring_max_stretch(id, convert::optional("max_stretch", &limit, convert::number)?)
        },
    ),
    Property::new(
        "a",
        "Its ends: a body, a point on one, a fixed point, or `()` for a moving point.",
        Edits,
        |w, id| Ok(describe_end(&w.spring_ends(id)?[0])),
    ),
    Property::new("b", "", Edits, |w, id| Ok(describe_end(&w.spring_ends(id)?[1]))),
    Property::new(
        "compiled",
        "Whether its law and moving anchors, if any, run compiled.",
        Forces,
        |w, id| w.is_compiled(id).map(Value::from),
    ),
    Property::new("removed", "Whether it is gone.", Edits, |w, id| Ok((!w.contains(id)).into())),
];

pub(super) fn describe_end(end: &Anchor) -> Value {
    match (end.body(), end.point()) {
        (Some(body), Some(local)) => Value::Point(body.into(), local.into()),
        (Some(body), None) => body.into(),
        (None, point) => point.into(),
    }
}

pub(super) fn register(api: &mut Api) {
    api.section("Springs");
    api.method(
        "world.spring(a, b, options)",
        "Joins two anchors, each a body, a `body.at(..)`, a fixed point, or a moving point: `|t| vector` or a curve of time. The options are `#{k, damping: 0, rest: the distance now, max_stretch}`, and the tension is k (length − rest) + damping × rate. `law: |length, rate| tension` replaces `k`. `max_stretch: 0.1` keeps it within 10% above `rest`.",
        add_spring,
    );
    register_type(api, "spring", PROPERTIES);
}

fn add_spring(this: &WorldHandle, args: &mut Args) -> Result<Dynamic> {
    let mut options = OptionMap::new(args.take(2), &["k", "damping", "rest", "max_stretch", "law"])?;
    let law =
        options.take("law").map(|law| Closure::kept(args, "law", law, Some(Role::SpringLaw))).transpose()?;
    let (k, damping, rest) = (options.number("k")?, options.number("damping")?, options.number("rest")?);
    if k.is_some() && law.is_some() {
        return Err(Error::invalid("a spring has a `k` or a `law`, not both"));
    }
    if k.is_none() && law.is_none() && damping.is_none() {
        let error = Error::invalid("a spring needs a stiffness `k`, or a `law`");
        return Err(error.with_help("write `#{ k: 10 }`"));
    }
    let max_stretch = options.number("max_stretch")?;
    if rest.is_some() && law.is_some() && max_stretch.is_none() {
        let warning = Error::invalid("`rest` has no effect beside a `law`")
            .with_help("the law gets the whole length: subtract the rest length there");
        crate::script::running::runtime()?.host.warn(warning.at(args.origin()));
    }
    let law = law.map(|law| law as std::sync::Arc<dyn Function>);
    let (k, damping) = (k.unwrap_or(0.0), damping.unwrap_or(0.0));
    let spring = Spring { k, damping, rest, max_stretch, law, origin: args.origin() };
    let (a, b) = (args.take(0), args.take(1));
    this.add(|world, slot| world.add_spring(anchor(args, "a", a, slot)?, anchor(args, "b", b, slot)?, spring))
}

pub(super) fn anchor(args: &Args, name: &str, value: Dynamic, slot: &WorldSlot) -> Result<Anchor> {
    if value.is_fnptr() {
        return Ok(Anchor(End::Path(Closure::kept(args, name, value, Some(Role::Path))?)));
    }
    if value.is::<ScriptCurve>() {
        let curve = ScriptCurve::read(name, &value, Kind::Vector)?;
        return Ok(Anchor(End::Path(curve.into_function(Role::Path))));
    }
    if value.is::<Handle<BodyId>>() {
        return convert::target(name, &value, slot).map(|target| Anchor(target.into()));
    }
    convert::as_vector(&value)
        .map(Anchor::from)
        .ok_or_else(|| convert::mismatch(name, "an anchor: a body, a point, a curve or `|t| point`", &value))
}
