//! The shapes of rigid bodies.

use std::any::TypeId;

use rhai::Dynamic;

use crate::error::{Error, Result};
use crate::geometry::{Quat, Shape, Vec3};
use crate::script::api::{API, Api, Args, Receiver};
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::running;
use crate::text;

pub(super) fn register(api: &mut Api) {
    api.section("Shapes");
    api.custom_type::<Shape>("shape");
    api.function("sphere(r)", "A ball, and a box of the full sizes `[w, h, d]`.", |args| {
        Shape::sphere(convert::number("r", &args.take(0))?).map(Dynamic::from)
    });
    api.function("cuboid(size)", "", |args| {
        let size = args.take(0);
        match convert::numbers("size", &size).as_deref() {
            Ok(&[w, h, d]) => Shape::cuboid([w, h, d]).map(Dynamic::from),
            _ => Err(convert::mismatch("size", "three numbers, [w, h, d]", &size)),
        }
    });
    api.function(
        "cylinder(r, h)",
        "Shapes along y. A capsule is a cylinder of height `h` with a half ball added at each end. A cone's tip is up, and its base is h/4 below its centre.",
        |args| round(args, Shape::cylinder),
    );
    api.function("capsule(r, h)", "", |args| round(args, Shape::capsule));
    api.function("cone(r, h)", "", |args| round(args, Shape::cone));
    api.function("convex(points)", "The convex hull of an array of points.", |args| {
        let points = convert::array("points", args.take(0))?;
        let point = |(place, point)| convert::vector(&format!("points[{place}]"), point);
        Shape::convex(points.iter().enumerate().map(point).collect::<Result<Vec<_>>>()?).map(Dynamic::from)
    });
    api.function(
        "mesh(path)",
        "The solid within the closed surfaces of an OBJ or STL file, convex or not. Cracks and flipped faces are mended. The path is relative to the script.",
        mesh,
    );
    api.function(
        "compound(parts)",
        "Shapes of one density, from `[#{shape, pos, rot}]`, where `pos` places a part's centre. An overlap counts twice.",
        |args| {
            let parts = convert::array("parts", args.take(0))?.into_iter().enumerate();
            let parts = parts.map(|(place, given)| part(given).map_err(|error| error.in_context(|| format!("in part {place}"))));
            Shape::compound(parts.collect::<Result<Vec<_>>>()?).map(Dynamic::from)
        },
    );
    api.document("shape.volume", "The space that it fills.");
    api.document(
        "shape.center",
        "Where its centre of mass lay among its points or parts. A body with `pos: shape.center` has them where they were given.",
    );
    let read = |shape: &Dynamic, name: &str| match (convert::shape("shape", shape)?, name) {
        (shape, "volume") => Ok(shape.volume().into()),
        (shape, "center") => Ok(Dynamic::from(shape.center())),
        _ => Err(text::unknown("shape property", name, API.names_of("shape"))),
    };
    // Rhai falls back on the indexer for a property, and writes one back after calling a method on it.
    let (this, any) = (TypeId::of::<Shape>(), TypeId::of::<Dynamic>());
    api.plain("index$get$", &[this, any], Receiver::Borrowed, move |args| {
        read(args[0], &args[1].to_string())
    });
    api.plain("index$set$", &[this, any, any], Receiver::Borrowed, move |args| {
        let plain = |value: &Dynamic| convert::to_value(value, None).ok();
        let is_unchanged = plain(&read(args[0], &args[1].to_string())?) == plain(args[2]);
        is_unchanged
            .then_some(Dynamic::UNIT)
            .ok_or_else(|| Error::invalid("a shape cannot be changed").with_help("make another"))
    });
}

fn round(args: &mut Args, make: fn(f64, f64) -> Result<Shape>) -> Result<Dynamic> {
    make(convert::number("r", &args.take(0))?, convert::number("h", &args.take(1))?).map(Dynamic::from)
}

fn mesh(args: &mut Args) -> Result<Dynamic> {
    let file =
        running::runtime()?.file_for(args.origin().as_ref(), &convert::string("path", &args.take(0))?)?;
    if !file.exists() {
        let error = Error::io("read", &file, "there is no such file");
        return Err(error.with_help("a path is relative to the script"));
    }
    Shape::mesh(file).map(Dynamic::from)
}

fn part(given: Dynamic) -> Result<(Shape, Vec3, Quat)> {
    if !given.is_map() {
        return Err(convert::mismatch("part", "a map, #{ shape, pos, rot }", &given));
    }
    let mut options = OptionMap::new(given, &["shape", "pos", "rot"])?;
    let rot = |name: &str, value: &Dynamic| match convert::as_number(value) {
        // A shape belongs to no world, so `planar` can't give a number its axis.
        Some(angle) => Err(convert::mismatch(name, "a rotation", value)
            .with_help(format!("for a turn about z, write `rotation([0, 0, 1], {angle})`"))),
        None => convert::rotation(name, value, false),
    };
    Ok((
        options.read("shape", convert::shape)?.ok_or_else(|| Error::invalid("a part needs a `shape`"))?,
        options.read("pos", convert::vector)?.unwrap_or_default(),
        options.read("rot", rot)?.unwrap_or_default(),
    ))
}
