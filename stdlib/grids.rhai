//! What `std/build` and `std/soft` share, for builders of your own.

/// The points of a grid with `counts` of them along the vectors `edges`. The last index runs fastest.
fn points(origin, counts, edges) {
    let total = counts.reduce(|product, n| product * n, 1.0);
    assert(total <= 10_000_000, `${to_int(min(total, 1e18))} particles are too many: the most is 10000000`);
    assert(is_finite((edges.sum() + origin).norm()), "the positions must be finite");
    let points = [vec3(origin)];
    for (n, axis) in counts {
        let longer = [];
        for point in points {
            for i in 0..n { longer.push(point + edges[axis] * i / max(n - 1, 1)); }
        }
        points = longer;
    }
    points
}

/// The `edges` that `grids::points` needs, for a sheet of `[width, depth]` along two vectors.
fn edges_of_sheet(size, axes) {
    assert(is_list(size, 2), "`size` must be [width, depth]");
    assert(is_list(axes, 2), "`axes` must be two vectors");
    let edges = [size[0] * vec3(axes[0]), size[1] * vec3(axes[1])];
    assert(edges[0].cross(edges[1]).norm() > 0, "`size` and `axes` must span an area");
    edges
}

/// The triangles of a grid of `counts: [rows, cols]` points, where a point's index is `first + row * strides[0] + col * strides[1]`.
fn triangles(first, counts, strides) {
    let all = [];
    for row in 1..counts[0] {
        for col in 1..counts[1] {
            let last = first + row * strides[0] + col * strides[1];
            let start = last - strides[0] - strides[1];
            all.push([start, last - strides[0], last]);
            all.push([start, last, last - strides[1]]);
        }
    }
    all
}

/// `surface` adds a surface, with the surface options found in a builder's map `given`. `check_surface` only checks its `thickness`.
fn surface(world, given, particles, triangles) {
    let own = #{ thickness: given.thickness, friction: given.friction, collide: given.collide, group: given.group, color: given.color };
    world.surface(particles, triangles, own)
}
fn check_surface(given) {
    let thickness = given.get("thickness") ?? 0;
    assert(is_number(thickness) && thickness >= 0, "`thickness` must be a length, 0 or more");
}

/// `n` as an integer. Unless it is a whole number, `least` or more, this throws an error that names the option `name`.
fn count(n, name, least) {
    assert(is_number(n) && n >= least && n == floor(n), "`" + name + "` must be a whole number, " + least + " or more");
    to_int(n)
}

/// Whether `value` is a finite number, or an array of length `len`.
fn is_number(value) {
    type_of(value) in ["i64", "f64"] && is_finite(value)
}
fn is_list(value, len) {
    type_of(value) == "array" && value.len() == len
}
