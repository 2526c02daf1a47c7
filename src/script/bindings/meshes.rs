//! Meshes for finite elements, and the gathering of their points.

use std::any::TypeId;

use rhai::{Array, Dynamic, Map};

use super::growth::size_of_copy;
use super::shapes::{listed, places};
use crate::check::{finite_vector, positive};
use crate::error::Result;
use crate::geometry::meshing::{ElementMesh, fill_cube, fill_shape, surface_mesh};
use crate::platform::budget;
use crate::script::api::{Api, Args, Receiver};
use crate::script::convert;

pub(super) fn register(api: &mut Api) {
    api.function(
        "volume_mesh(shape, spacing)",
        "Tetrahedra that fill a closed shape, with points about `spacing` apart; or the unit cube, with `counts` of points along each axis. It gives `#{points, shares, elements, triangles}`: each point's share of the volume, four indices for each tetrahedron, and the surface.",
        |args| {
            let shape = convert::shape("shape", &args.take(0))?;
            to_map(fill_shape(&shape, positive("spacing", convert::number("spacing", &args.take(1))?)?)?)
        },
    );
    api.function("volume_mesh(counts)", "", cube);
    api.function(
        "surface_mesh(points, triangles)",
        "Gives `#{points, shares, elements, triangles}` for a surface of triangles. `shares` is each point's share of the area. An element has six indices: a triangle's corners, then for each corner the far point of the triangle across the opposite side, or the corner itself if there is none. Unused points are left out.",
        |args| {
            let points = convert::array("points", args.take(0))?;
            let points = points.iter().map(|point| finite_vector("points", convert::vector("points", point)?));
            let points = points.collect::<Result<Vec<_>>>()?;
            let triangles = triangles(args.take(1), points.len())?;
            to_map(surface_mesh(points, triangles))
        },
    );
    api.document(
        "gather(array, indices)",
        "The array's items at these indices. For an array of arrays of indices, such as a mesh's `elements`, it gives an array of arrays.",
    );
    api.tracking_themselves(|api| {
        api.plain("gather", &[TypeId::of::<Dynamic>(); 2], Receiver::Borrowed, |args| {
            gather(args[0], args[1])
        });
    });
}

fn cube(args: &mut Args) -> Result<Dynamic> {
    let given = args.take(0);
    let counts = convert::numbers("counts", &given).ok().and_then(|all| <[f64; 3]>::try_from(all).ok());
    let counts = counts.filter(|all| all.iter().all(|n| *n >= 2.0 && n.fract() == 0.0));
    let counts =
        counts.ok_or_else(|| convert::mismatch("counts", "three whole numbers, 2 or more", &given))?;
    to_map(fill_cube(counts.map(|n| n as usize))?)
}

fn to_map<const N: usize>(mesh: ElementMesh<N>) -> Result<Dynamic> {
    let entries = [
        ("points", listed(mesh.points, Dynamic::from)?),
        ("shares", listed(mesh.shares, Dynamic::from)?),
        ("elements", listed(mesh.elements, places)?),
        ("triangles", listed(mesh.triangles, places)?),
    ];
    Ok(entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into())
}

fn index(given: &Dynamic, len: usize) -> Result<usize> {
    let found = convert::as_number(given).filter(|n| n.fract() == 0.0 && (0.0..len as f64).contains(n));
    found
        .map(|n| n as usize)
        .ok_or_else(|| convert::mismatch("index", &format!("a whole number below {len}"), given))
}

/// Each is three indices below `len`.
pub(super) fn triangles(given: Dynamic, len: usize) -> Result<Vec<[usize; 3]>> {
    let triangle = |given: &Dynamic| match given.read_lock::<Array>().as_deref().map(Vec::as_slice) {
        Some([a, b, c]) => Ok([index(a, len)?, index(b, len)?, index(c, len)?]),
        _ => Err(convert::mismatch("triangle", "three indices, [i, j, k]", given)),
    };
    let placed = |(place, given)| {
        triangle(given)
            .map_err(|error: crate::error::Error| error.in_context(|| format!("in triangle {place}")))
    };
    convert::array("triangles", given)?.iter().enumerate().map(placed).collect()
}

fn gather(array: &Dynamic, indices: &Dynamic) -> Result<Dynamic> {
    let items = array.read_lock::<Array>().ok_or_else(|| convert::mismatch("array", "an array", array))?;
    let rows =
        indices.read_lock::<Array>().ok_or_else(|| convert::mismatch("indices", "an array", indices))?;
    let (sizes, mut bytes) = (Vec::from_iter(items.iter().map(|item| size_of_copy(item, 64))), 0usize);
    for row in rows.iter() {
        let mut count =
            |at: &Dynamic| index(at, items.len()).map(|at| bytes = bytes.saturating_add(sizes[at]));
        match row.read_lock::<Array>() {
            Some(row) => row.iter().try_for_each(count)?,
            None => count(row)?,
        }
    }
    budget::reserve(bytes, 1).and_then(|()| budget::spend(items.len() + bytes / 16))?;
    let item = |at: &Dynamic| index(at, items.len()).map(|at| items[at].clone());
    let row = |row: &Dynamic| match row.read_lock::<Array>() {
        Some(row) => row.iter().map(item).collect::<Result<Array>>().map(Dynamic::from_array),
        None => item(row),
    };
    rows.iter().map(row).collect::<Result<Array>>().map(Dynamic::from_array)
}
