//! Solids, shells and strands of an elastic material, written on `element_potential`. Each builder takes
//! `#{density, young, poisson: 0.3, damping: 0, pin: |pos| boolean, friction, collide, group, color}`, where
//! `damping` is a time and what is pinned is fixed. It returns a map with `elements`, and `force`, their handle.

import "std/grids" as grids;

/// Neo-Hookean tetrahedra that recover from inversion: a block, from `#{origin: [0, 0, 0], size: [1, 1, 1],
/// counts: [4, 4, 4]}` as for `lattice`, or any closed shape, from `#{shape, pos: [0, 0, 0], spacing}`. Its
/// `thickness` is 5% of the spacing unless given. It also returns `particles` and `surface`.
fn solid(world, given) {
    let it = material(given, #{ origin: (), size: (), counts: (), shape: (), pos: (), spacing: (), thickness: () });
    let nodes = if it.shape == () { nodes_of_block(it) } else { nodes_of_shape(it) };
    it.thickness = it.thickness ?? 0.05 * nodes.spacing;
    let made = add_mesh(world, it, nodes.take());
    // Lamé's constants. The energy is that of Smith, de Goes and Kim (2018).
    let mu = it.young / (2 + 2 * it.poisson);
    let lambda = 2 * mu * it.poisson / (1 - 2 * it.poisson);
    made.force = world.element_potential(made.elements, #{ damping: it.damping }, |e| {
        // The deformation gradient. What depends on `e.rest` alone is worked out once.
        let f = edges(e.bodies.map(|p| p.pos)) * inverse(edges(e.rest));
        let stretch = trace(transpose(f) * f);
        let growth = determinant(f) - 1;
        let shear = 2 / 3 * (stretch - 3 - ln((stretch + 1) / 4)) - growth;
        abs(determinant(edges(e.rest))) / 6 * (mu * shear + (lambda + 5 / 6 * mu) / 2 * growth ** 2)
    });
    made.take()
}

/// The matrix whose columns are a tetrahedron's edges from the first of its four points. A solid's element has those
/// points at rest in `rest`.
fn edges(x) {
    transpose(matrix([x[1] - x[0], x[2] - x[0], x[3] - x[0]]))
}

/// A thin plate or shell of this `thickness`, which stretches, and bends with the stiffness E t³ / 12 (1 − ν²): a sheet,
/// from `#{rows: 16, cols: 16, size: [1, 1], origin: [0, 0, 0], axes: [x, z]}` as for `cloth`, or the triangles of
/// `#{mesh, origin}`, a path or a shape. To clamp an edge, pin two rows. It also returns `particles` and `surface`.
fn shell(world, given) {
    let it = material(given, #{ thickness: (), rows: (), cols: (), size: (), origin: [0, 0, 0], axes: (), mesh: () });
    require_positive(it, ["thickness"]);
    let nodes = if it.mesh == () { nodes_of_sheet(it) } else { nodes_of_mesh(it) };
    let made = add_mesh(world, it, nodes.take());
    let poisson = it.poisson;
    let stretching = it.young * it.thickness / (1 - poisson ** 2);
    let bending = stretching * it.thickness ** 2 / 12;
    made.force = world.element_potential(made.elements, #{ damping: it.damping }, |e| {
        // The strain and the curvature are each Σ cᵢ tᵢ tᵢᵀ, over the unit normals tᵢ of the sides. Such a tensor T has
        // (1 − ν) tr T² + ν (tr T)² = c · G c.
        let now = sides(e.bodies.map(|p| p.pos));
        let rest = sides(e.rest);
        let g = matrix(rest.map(|a| rest.map(|b| (1 - poisson) * (a.edge.dot(b.edge) / (a.length * b.length)) ** 2 + poisson)));
        let area = rest[0].area;
        let growth = [0, 1, 2].map(|i| now[i].edge.dot(now[i].edge) - rest[i].edge.dot(rest[i].edge));
        let strain = [0, 1, 2].map(|i| (sum(growth) - 2 * growth[i]) * (rest[i].length / (4 * area)) ** 2);
        let energy = stretching * dot(strain, g * strain);

        let curvature = [0.0, 0.0, 0.0];
        for i in 0..3 {
            let a = now[i];
            let b = rest[i];
            if distance(e.rest[i], e.rest[3 + i]) == 0 {
                // A rim bears no moment: its cᵢ takes the value that makes the energy least.
                let column = g[i];
                g -= matrix(column.map(|entry| entry / column[i] * column));
            } else {
                let fold = atan2(a.sin * b.cos - a.cos * b.sin, a.cos * b.cos + a.sin * b.sin);
                curvature[i] = fold * b.length / (area + b.other_area);
            }
        }
        area / 2 * (energy + bending * dot(curvature, g * curvature))
    });
    made.take()
}

/// A round Cosserat rod, which stretches, bends and twists, from `#{radius, links: 20, from: [0, 0, 0], to: [1, 0, 0]}`
/// or with a `curve` for its shape at rest. It also returns `bodies`: `links + 1` rigid ones, whose y axes lie along it.
fn strand(world, given) {
    let it = material(given, #{ radius: (), links: 20, from: (), to: (), curve: () });
    require_positive(it, ["radius"]);
    let links = grids::count(it.links, "links", 1);
    assert(links <= 1_000_000, `${links} links are too many: the most is 1000000`);
    assert(it.curve == () || it.from == () && it.to == (), "give `from` and `to`, or a `curve`, but not both");
    let ends = [vec3(it.from ?? [0, 0, 0]), vec3(it.to ?? [1, 0, 0])];
    assert(ends[0] != ends[1], "a strand needs a length: `from` and `to` must differ");
    let line = (it.curve ?? linear(ends)).by_arc_length();
    let step = line.length() / links;
    let area = PI * it.radius ** 2;
    let moment = area * it.radius ** 2 / 4;

    // The capsules overlap, so that stretch opens no gap. Those next to the ends reach out to them.
    let inner = capsule(it.radius, if links > 1 { 1.25 * step } else { step });
    let shapes = [if links > 1 { sphere(it.radius) } else { inner }, capsule(it.radius, 2 * step), inner];
    let body = #{ friction: it.friction, collide: it.collide, group: it.group, color: it.color ?? "#d9822b" };
    let upright = rotation([0, 0, 1], -PI / 2);
    let moments = vec3(step ** 2 / 12 + it.radius ** 2 / 4, it.radius ** 2 / 2, step ** 2 / 12 + it.radius ** 2 / 4);
    let poses = linspace(line.domain[0], line.domain[1], links + 1).map(|s| #{ pos: line.at(s), rot: line.frame(s) * upright });
    let pins = poses.map(|pose| is_pinned(it.pin, pose.pos));
    let bodies = [];
    for (pose, i) in poses {
        let from_end = min(i, links - i);
        if from_end < 3 {
            body.shape = shapes[from_end];
            body.mass = it.density * area * if from_end == 0 { step / 2 } else { step };
            body.inertia = body.mass * moments;
        }
        body += pose;
        body.fixed = pins[i];
        bodies.push(world.body(body));
    }
    let elements = [];
    for i in 0..links { elements.push(#{ bodies: bodies.extract(i, 2), rest: poses.extract(i, 2) }); }
    // Against shear, stretch and shear; and against bending, twist and bending. 0.9 is a circle's shear coefficient.
    let shear = it.young / (2 + 2 * it.poisson);
    let forces = diagonal(area * [0.9 * shear, it.young, 0.9 * shear]);
    let torques = diagonal(moment * [it.young, 2 * shear, it.young]);
    let force = world.element_potential(elements, #{ damping: it.damping }, |e| {
        let now = link(e.bodies[0], e.bodies[1]);
        let rest = link(e.rest[0], e.rest[1]);
        let offset = now.offset - rest.offset;
        let turn = now.turn - rest.turn;
        (offset.dot(forces * offset) + turn.dot(torques * turn)) / (2 * step)
    });
    #{ bodies: bodies.take(), elements: elements.take(), force: force }
}

// The offset and the turn from one body to the next, in the axes halfway between them.
private fn link(a, b) {
    let q = a.rot.inverse() * b.rot;
    let sign = if q.w < 0 { -1.0 } else { 1.0 };
    // Its length is tan(θ / 4).
    let quarter = vec3(q.x, q.y, q.z) / (q.w + sign);
    let middle = a.rot * quat(1, quarter.x, quarter.y, quarter.z);
    #{ offset: middle.inverse() * (b.pos - a.pos), turn: 4 * quarter * (1 - quarter.dot(quarter) / (3 + 1.8 * quarter.dot(quarter))) }
}

// The side opposite each corner of a triangle, with the sine and cosine of its fold, both times one factor. `x` has the
// corners, and then the point beyond each side.
private fn sides(x) {
    let normal = cross(x[1] - x[0], x[2] - x[0]);
    [0, 1, 2].map(|i| {
        let edge = x[(i + 2) % 3] - x[(i + 1) % 3];
        let other = cross(x[3 + i] - x[(i + 1) % 3], edge);
        #{
            edge: edge, length: edge.norm(), area: normal.norm() / 2, other_area: other.norm() / 2,
            sin: cross(normal, other).dot(edge) / edge.norm(), cos: normal.dot(other),
        }
    })
}

// Everything is checked first, so that a mistake adds nothing to the world.
private fn material(given, own) {
    let common = #{ density: (), young: (), poisson: 0.3, damping: 0, pin: (), friction: (), collide: true, group: (), color: () };
    let it = options(given, common + own);
    require_positive(it, ["density", "young"]);
    assert(grids::is_number(it.poisson) && -1 < it.poisson && it.poisson < 0.5, "`poisson` must be above -1 and below 0.5");
    assert(grids::is_number(it.damping) && it.damping >= 0, "`damping` must be a time, 0 or more");
    assert(it.pin == () || type_of(it.pin) == "Fn", "`pin` must be a closure, such as `|pos| pos.x < 0.01`");
    grids::check_surface(it);
    it
}

private fn require_positive(it, names) {
    for name in names { assert(grids::is_number(it[name]) && it[name] > 0, "`" + name + "` must be a positive number"); }
}

private fn refuse(it, names, reason) {
    for name in names { assert(it[name] == (), "`" + name + "` " + reason); }
}

private fn is_pinned(pin, pos) {
    let answer = if pin == () { false } else { pin.call(pos) };
    assert(type_of(answer) == "bool", "`pin` must give true or false");
    answer
}

// `nodes` is a mesh. Each unit of its `shares` has the volume `scale`.
private fn add_mesh(world, it, nodes) {
    let points = nodes.points.take();
    let pins = [];
    if it.pin == () { pins.pad(points.len(), false); } else { pins = points.map(|x| is_pinned(it.pin, x)); }
    let particle = #{ friction: it.friction, collide: it.collide, group: it.group };
    let mass = it.density * nodes.scale;
    let particles = [];
    for (share, at) in nodes.shares {
        particle.pos = points[at];
        particle.mass = mass * share;
        particle.fixed = pins[at];
        particles.push(world.particle(particle));
    }
    let corners = nodes.elements.take();
    let rests = gather(points, corners);
    let elements = [];
    for (bodies, at) in gather(particles, corners) { elements.push(#{ bodies: bodies.take(), rest: rests[at].take() }); }
    #{ particles: particles, elements: elements.take(), surface: grids::surface(world, it, particles, nodes.triangles.take()) }
}

private fn nodes_of_sheet(it) {
    let counts = [grids::count(it.rows ?? 16, "rows", 2), grids::count(it.cols ?? 16, "cols", 2)];
    let along = grids::edges_of_sheet(it.size ?? [1, 1], it.axes ?? [[1, 0, 0], [0, 0, 1]]);
    let nodes = surface_mesh(grids::points([0, 0], counts, [vec3(1, 0, 0), vec3(0, 1, 0)]), grids::triangles(0, counts, [counts[1], 1]));
    nodes.points = grids::points(it.origin, counts, along);
    nodes.scale = it.thickness * cross(along[0], along[1]).norm();
    nodes.take()
}

private fn nodes_of_mesh(it) {
    refuse(it, ["rows", "cols", "size", "axes"], "is for a sheet, and can't go with a `mesh`");
    let shape = if type_of(it.mesh) == "string" { mesh(it.mesh) } else { it.mesh };
    assert(type_of(shape) == "shape", "`mesh` must be the path of a file, or a shape");
    let nodes = surface_mesh(shape.vertices, shape.triangles);
    nodes.points = shifted(nodes.points, shape.center + vec3(it.origin));
    nodes.scale = it.thickness;
    nodes.take()
}

private fn nodes_of_block(it) {
    refuse(it, ["pos", "spacing"], "goes with a `shape`; a block takes `origin`, `size` and `counts`");
    let counts = it.counts ?? [4, 4, 4];
    let size = vec3(it.size ?? [1, 1, 1]);
    assert(min([size.x, size.y, size.z]) > 0, "`size` must be three positive numbers");
    let nodes = volume_mesh(counts);
    counts = counts.map(|n| to_int(n));
    nodes.points = grids::points(it.origin ?? [0, 0, 0], counts, [vec3(size.x, 0, 0), vec3(0, size.y, 0), vec3(0, 0, size.z)]);
    nodes.scale = size.x * size.y * size.z;
    nodes.spacing = min([0, 1, 2].map(|axis| size[axis] / (counts[axis] - 1)));
    nodes.take()
}

private fn nodes_of_shape(it) {
    refuse(it, ["origin", "size", "counts"], "is for a block; a `shape` takes `pos` and `spacing`");
    require_positive(it, ["spacing"]);
    let nodes = volume_mesh(it.shape, it.spacing);
    nodes.points = shifted(nodes.points, vec3(it.pos ?? [0, 0, 0]));
    nodes.scale = 1;
    nodes.spacing = it.spacing;
    nodes.take()
}

private fn shifted(points, shift) {
    assert(is_finite(shift.norm()), "the positions must be finite");
    points.map(|x| x + shift)
}
