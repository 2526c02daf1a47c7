//! Rays, casts and overlaps.

use rhai::Dynamic;

use super::world::map_of;
use crate::error::Result;
use crate::model::{Thing, Value};
use crate::script::api::{Api, Args};
use crate::script::convert;
use crate::script::handles::{self, WorldHandle};
use crate::script::options::OptionMap;
use crate::script::running::WorldSlot;
use crate::world::{Query, QueryHit, World};

pub(super) fn register(api: &mut Api) {
    api.section("Queries");
    api.method(
        "world.ray(origin, direction, options?)",
        "The first body or plane along a ray, as `#{other, point, normal, distance}`, or `()`. The options are `#{max: INF, skip: [], layers, as_body}`. It passes through sensors unless `layers` names their layer. With `as_body` it finds only what that body would hit. A ray that starts inside something hits it at distance 0.",
        |this: &WorldHandle, args| {
            let (origin, along) = (convert::vector("origin", &args.take(0))?, convert::vector("direction", &args.take(1))?);
            ask(this, args.take(2), &["max"], |world, query| world.ray(origin, along, query).map(describe))
        },
    );
    api.method(
        "world.cast(shape, pos, direction, options?)",
        "The first body or plane that a shape would hit, moving straight from `pos` along `direction`, as `#{other, point, normal, distance}`, or `()`. It takes the options of `ray`, and the shape's `rot`.",
        |this: &WorldHandle, args| {
            let (shape, pos) = shape_and_pos(args)?;
            let along = convert::vector("direction", &args.take(2))?;
            ask(this, args.take(3), &["max", "rot"], |world, query| {
                world.cast(&shape, pos, along, query).map(describe)
            })
        },
    );
    api.method(
        "world.overlapping(shape, pos, options?)",
        "An array of the bodies and planes that a shape at `pos` overlaps. The options are `#{rot, skip, layers, as_body}`, as for `cast`.",
        |this: &WorldHandle, args| {
            let (shape, pos) = shape_and_pos(args)?;
            ask(this, args.take(2), &["rot"], |world, query| {
                Ok(Value::Array(world.overlapping(&shape, pos, query)?.into_iter().map(Value::Handle).collect()))
            })
        },
    );
}

fn shape_and_pos(args: &mut Args) -> Result<(crate::geometry::Shape, crate::geometry::Vec3)> {
    Ok((convert::shape("shape", &args.take(0))?, convert::vector("pos", &args.take(1))?))
}

fn ask(
    this: &WorldHandle,
    given: Dynamic,
    own: &[&str],
    ask: impl FnOnce(&World, &Query) -> Result<Value>,
) -> Result<Dynamic> {
    let mut options = OptionMap::new(given, &[own, &["skip", "layers", "as_body"]].concat())?;
    this.peek(|world, slot| {
        let query = Query {
            max: options.number("max")?.unwrap_or(f64::INFINITY),
            skip: options.read("skip", |name, value| things(name, value, slot))?.unwrap_or_default(),
            layers: options.read("layers", super::contact::names)?,
            as_body: options.read("as_body", |name, value| convert::body(name, value, slot))?,
            rot: options
                .read("rot", |name, it| convert::rotation(name, it, world.planar()))?
                .unwrap_or_default(),
        };
        Ok(convert::to_dynamic(ask(world, &query)?, slot))
    })
}

/// One, or an array of them.
fn things(name: &str, value: &Dynamic, slot: &WorldSlot) -> Result<Vec<Thing>> {
    let one = |value: &Dynamic| {
        let handle =
            handles::from_dynamic(value).filter(|it| matches!(it.id, Thing::Body(_) | Thing::Plane(_)));
        handle.ok_or_else(|| convert::mismatch(name, "bodies or planes", value))?.within(slot)
    };
    value
        .read_lock::<rhai::Array>()
        .map_or_else(|| Ok(vec![one(value)?]), |items| items.iter().map(one).collect())
}

fn describe(hit: Option<QueryHit>) -> Value {
    hit.map_or(Value::Unit, |QueryHit { other, point, normal, distance }| {
        map_of([
            ("other", Value::Handle(other)),
            ("point", point.into()),
            ("normal", normal.into()),
            ("distance", distance.into()),
        ])
    })
}
