//! The shapes of rigid bodies.

use std::any::TypeId;
use std::path::Path;

use rhai::Dynamic;

use crate::error::{Error, Result};
use crate::geometry::{Quat, Shape, Vec3};
use crate::io::mesh::beside;
use crate::platform::budget;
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
        Shape::cuboid(three("size", &args.take(0), "[w, h, d]")?).map(Dynamic::from)
    });
    api.function(
        "cylinder(r, h)",
        "Shapes along y. A capsule is a cylinder of height `h` with a half ball added at each end. A cone's tip is up, and its base is h/4 below its centre.",
        |args| round(args, Shape::cylinder),
    );
    api.function("capsule(r, h)", "", |args| round(args, Shape::capsule));
    api.function("cone(r, h)", "", |args| round(args, Shape::cone));
    api.function("ellipsoid(radii)", "An ellipsoid with the radii `[x, y, z]`.", |args| {
        Shape::ellipsoid(three("radii", &args.take(0), "[x, y, z]")?).map(Dynamic::from)
    });
    api.function("convex(points)", "The convex hull of an array of points.", |args| {
        let points = convert::array("points", args.take(0))?;
        let point = |(place, point)| convert::vector(&format!("points[{place}]"), point);
        Shape::convex(points.iter().enumerate().map(point).collect::<Result<Vec<_>>>()?).map(Dynamic::from)
    });
    api.function(
        "mesh(path)",
        "The solid within the closed surfaces of an OBJ, STL, glTF or GLB file, convex or not. Cracks and flipped faces are mended. An open mesh is a sheet, for a fixed body only. The path is relative to the script.",
        mesh,
    );
    api.function(
        "heightfield(heights, size)",
        "Terrain for a fixed body. `heights[i][j]` is y at the i-th x and the j-th z, over `[w, d]` about the body's `pos`. It is solid beneath.",
        heightfield,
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
        "The centre of mass, in the coordinates that the shape's points or parts were given in. A body with `pos: shape.center` keeps them at those coordinates. Zero for a heightfield and an open mesh.",
    );
    api.document(
        "shape.vertices",
        "Its surface: an array of points in the body's axes, and an array of triangles, each `[i, j, k]` indices of those points, anticlockwise from outside. Each read makes the array anew.",
    );
    api.document("shape.triangles", "");
    let read = |shape: &Dynamic, name: &str| match (convert::shape("shape", shape)?, name) {
        (shape, "volume") => Ok(shape.volume().into()),
        (shape, "center") => Ok(Dynamic::from(shape.center())),
        (shape, "vertices") => listed(shape.vertices(), Dynamic::from),
        (shape, "triangles") => listed(shape.triangles(), places),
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

pub(super) fn places<const N: usize>(all: [usize; N]) -> Dynamic {
    Dynamic::from_array(all.map(|at| (at as i64).into()).into())
}

pub(super) fn listed<T>(items: Vec<T>, convert: impl Fn(T) -> Dynamic) -> Result<Dynamic> {
    const BYTES_PER_ITEM: usize = 128;
    budget::reserve(items.len(), BYTES_PER_ITEM)?;
    budget::spend(8 * items.len())?;
    Ok(Dynamic::from_array(items.into_iter().map(convert).collect()))
}

fn three(name: &str, value: &Dynamic, form: &str) -> Result<[f64; 3]> {
    let all = convert::numbers(name, value).ok().and_then(|numbers| numbers.try_into().ok());
    all.ok_or_else(|| convert::mismatch(name, &format!("three numbers, {form}"), value))
}

fn heightfield(args: &mut Args) -> Result<Dynamic> {
    let given = args.take(0);
    let rows = convert::items(&given, false)
        .ok_or_else(|| convert::mismatch("heights", "an array of rows", &given))?;
    let row = |(place, row)| convert::numbers(&format!("heights[{place}]"), row);
    let heights = rows.iter().enumerate().map(row).collect::<Result<Vec<_>>>()?;
    Shape::heightfield(heights, convert::pair("size", &args.take(1), "[w, d]")?).map(Dynamic::from)
}

fn round(args: &mut Args, make: fn(f64, f64) -> Result<Shape>) -> Result<Dynamic> {
    make(convert::number("r", &args.take(0))?, convert::number("h", &args.take(1))?).map(Dynamic::from)
}

fn mesh(args: &mut Args) -> Result<Dynamic> {
    let (runtime, origin, path) =
        (running::runtime()?, args.origin(), convert::string("path", &args.take(0))?);
    let file = runtime.file_for(origin.as_ref(), &path)?;
    if !file.exists() {
        let error = Error::io("read", &file, "there is no such file");
        return Err(error.with_help("a path is relative to the script"));
    }
    let beside =
        |name: &str| runtime.file_for(origin.as_ref(), &beside(Path::new(&path), name).to_string_lossy());
    Shape::mesh_with(&file, &beside).map(Dynamic::from)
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
