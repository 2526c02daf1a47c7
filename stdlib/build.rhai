//! Particles joined by springs. `mass` is the total, and `k` and `damping` are each spring's. Each builder also takes
//! `radius`, `friction`, `restitution`, `collide` and `group` for its particles, and returns a map of `particles` and
//! `links`. A cloth and a lattice also have a `surface`, for which they take `thickness` and `color`.

import "std/grids" as grids;

/// A sheet, from `#{rows: 16, cols: 16, size: [1, 1], origin: [0, 0, 0], axes: [x, z], mass: 1, k,
/// damping: 0, shear: true, bend: true, max_stretch, pin: [[row, col]]}`. Particle `row * cols + col`
/// starts at origin + u w row/(rows − 1) + v d col/(cols − 1), for size [w, d] and axes [u, v].
fn cloth(world, given) {
    let it = options(given, particle_defaults() + #{
        rows: 16, cols: 16, size: [1, 1], origin: [0, 0, 0], axes: [[1, 0, 0], [0, 0, 1]],
        mass: 1, k: (), damping: 0, shear: true, bend: true, max_stretch: (), pin: [], thickness: 0, color: (),
    });
    let counts = [grids::count(it.rows, "rows", 2), grids::count(it.cols, "cols", 2)];
    let offsets = [[1, 0], [0, 1]];
    if it.shear { offsets.append([[1, 1], [1, -1]]); }
    if it.bend { offsets.append([[2, 0], [0, 2]]); }
    let sheet = grid(world, it, counts, grids::edges_of_sheet(it.size, it.axes), offsets);
    sheet.surface = grids::surface(world, it, sheet.particles, grids::triangles(0, counts, [counts[1], 1]));
    sheet
}

/// A line of `links + 1` particles, from `#{from: [0, 0, 0], to: [1, 0, 0], links: 10, mass: 1, k,
/// damping: 0, pin: [index]}`. Without a `k`, its links are rods.
fn chain(world, given) {
    let it = options(given, particle_defaults() + #{
        from: [0, 0, 0], to: [1, 0, 0], links: 10, mass: 1, k: (), damping: 0, pin: [],
    });
    it.has_rods = it.k == ();
    if it.has_rods {
        assert(it.damping == 0, "rods have no `damping`: give a stiffness `k`, or leave it out");
        assert(vec3(it.to) != vec3(it.from), "rods need a length: `from` and `to` must differ");
    }
    assert(type_of(it.pin) == "array", "`pin` must be an array of indices");
    it.origin = it.from;
    it.pin = it.pin.map(|place| if type_of(place) == "array" { place } else { [place] });
    grid(world, it, [grids::count(it.links, "links", 1) + 1], [vec3(it.to) - it.from], [[1]])
}

/// A block, from `#{counts: [4, 4, 4], size: [1, 1, 1], origin: [0, 0, 0], mass: 1, k, damping: 0,
/// pin: [[i, j, l]]}`, with springs along the edges and diagonals of each cell. Particle
/// `(i * counts[1] + j) * counts[2] + l` is the i-th along x, the j-th along y and the l-th along z.
fn lattice(world, given) {
    let it = options(given, particle_defaults() + #{
        counts: [4, 4, 4], size: [1, 1, 1], origin: [0, 0, 0], mass: 1, k: (), damping: 0, pin: [], thickness: 0, color: (),
    });
    assert(grids::is_list(it.counts, 3), "`counts` must be three numbers");
    let size = vec3(it.size);
    let offsets = [[0, 0, 1], [0, 1, -1], [0, 1, 0], [0, 1, 1]];
    for j in -1..=1 {
        for l in -1..=1 { offsets.push([1, j, l]); }
    }
    let edges = [vec3(size.x, 0, 0), vec3(0, size.y, 0), vec3(0, 0, size.z)];
    let counts = it.counts.map(|n| grids::count(n, "counts", 1));
    let block = grid(world, it, counts, edges, offsets);

    // A block that is one particle thick has one side there.
    let strides = [counts[1] * counts[2], counts[2], 1];
    let faces = [];
    for axis in 0..3 {
        let u = (axis + 1) % 3;
        let v = (axis + 2) % 3;
        faces.append(grids::triangles(0, [counts[u], counts[v]], [strides[u], strides[v]]));
        if counts[axis] > 1 {
            faces.append(grids::triangles((counts[axis] - 1) * strides[axis], [counts[v], counts[u]], [strides[v], strides[u]]));
        }
    }
    block.surface = grids::surface(world, it, block.particles, faces);
    block
}

private fn particle_defaults() {
    #{ radius: 0, friction: (), restitution: (), collide: true, group: () }
}

// Particles on a grid of `points`. A link joins each pair that lies one of `offsets` apart.
private fn grid(world, it, counts, edges, offsets) {
    // Everything is checked first, so that a mistake adds nothing to the world.
    let points = grids::points(it.origin, counts, edges);
    let total = points.len();
    assert(grids::is_number(it.mass) && it.mass > 0, "`mass` must be a positive number");
    let has_rods = it.get("has_rods") ?? false;
    assert(has_rods || grids::is_number(it.k) && it.k >= 0, "the springs need a stiffness `k`, 0 or more");
    assert(grids::is_number(it.damping) && it.damping >= 0, "`damping` must be a number, 0 or more");
    let limit = it.get("max_stretch");
    assert(limit == () || grids::is_number(limit) && limit >= 0, "`max_stretch` must be a number, 0 or more");
    grids::check_surface(it);
    assert(type_of(it.pin) == "array", "`pin` must be an array of places");
    let pins = it.pin.map(|place| index_of_pin(place, counts));

    // The first particle checks the options that all share.
    let particle = #{ mass: it.mass / total, radius: it.radius, friction: it.friction, restitution: it.restitution };
    particle += #{ collide: it.collide, group: it.group };
    let particles = [];
    for point in points {
        particle.pos = point;
        particles.push(world.particle(particle));
    }
    for index in pins { particles[index].fixed = true; }

    let spring = #{ k: it.k, damping: it.damping, max_stretch: limit };
    let links = [];
    for offset in offsets {
        // The indices of the particles that have a neighbour there, and how far on its index is.
        let starts = [0];
        let ahead = 0;
        for (n, axis) in counts {
            let longer = [];
            for start in starts {
                for i in max(0, -offset[axis])..min(n, n - offset[axis]) { longer.push(start * n + i); }
            }
            starts = longer;
            ahead = ahead * n + offset[axis];
        }
        for start in starts {
            let a = particles[start];
            let b = particles[start + ahead];
            links.push(if has_rods { world.rod(a, b) } else { world.spring(a, b, spring) });
        }
    }
    #{ particles: particles, links: links }
}

// A negative index counts from the end.
private fn index_of_pin(place, counts) {
    assert(grids::is_list(place, counts.len()), `each ``pin`` needs ${counts.len()} indices, and one is ${place}`);
    let index = 0;
    for (n, axis) in counts {
        let i = place[axis];
        assert(type_of(i) == "i64" && -n <= i && i < n, `the ``pin`` ${place} is outside the counts ${counts}`);
        index = index * n + (i + n) % n;
    }
    index
}
