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
    let thickness = it.thickness ?? 0.05 * least(nodes.step);
    nodes.cut_into_tetrahedra(it.shape);
    assert(max(nodes.volumes) > 0, "no element fits in this shape: it must be closed, and thicker than `spacing`");

    let made = add_mesh(world, it, nodes.take(), thickness);
    // Lamé's constants. The energy is that of Smith, de Goes and Kim (2018).
    let mu = it.young / (2 + 2 * it.poisson);
    let lambda = 2 * mu * it.poisson / (1 - 2 * it.poisson);
    made.force = world.element_potential(made.elements, #{ damping: it.damping }, |e| {
        let x = e.bodies.map(|p| p.pos);
        // The transpose of the deformation gradient.
        let f = e.inverse * matrix([x[1] - x[0], x[2] - x[0], x[3] - x[0]]);
        let stretch = trace(transpose(f) * f);
        let growth = determinant(f) - 1;
        let shear = 2 / 3 * (stretch - 3 - ln((stretch + 1) / 4)) - growth;
        e.volume * (mu * shear + (lambda + 5 / 6 * mu) / 2 * growth ** 2)
    });
    made.take()
}

/// A thin plate or shell of this `thickness`, which stretches, and bends with the stiffness E t³ / 12 (1 − ν²): a sheet,
/// from `#{rows: 16, cols: 16, size: [1, 1], origin: [0, 0, 0], axes: [x, z]}` as for `cloth`, or the triangles of
/// `#{mesh, origin}`, a path or a shape. To clamp an edge, pin two rows. It also returns `particles` and `surface`.
fn shell(world, given) {
    let it = material(given, #{ thickness: (), rows: (), cols: (), size: (), origin: [0, 0, 0], axes: (), mesh: () });
    require_positive(it, ["thickness"]);
    let nodes = if it.mesh == () { nodes_of_sheet(it) } else { nodes_of_mesh(it) };
    nodes.join_triangles(it.thickness);

    let made = add_mesh(world, it, nodes.take(), it.thickness);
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
    let bodies = [];
    for i in 0..=links {
        let from_end = min(i, links - i);
        let s = min(line.domain[0] + i * step, line.domain[1]);
        let mass = it.density * area * if from_end == 0 { step / 2 } else { step };
        let across = mass * (step ** 2 / 12 + it.radius ** 2 / 4);
        bodies.push(world.body(#{
            pos: line.at(s), rot: line.frame(s) * rotation([0, 0, 1], -PI / 2), shape: shapes[min(from_end, 2)],
            mass: mass, inertia: [across, mass * it.radius ** 2 / 2, across], fixed: is_pinned(it.pin, line.at(s)),
            friction: it.friction, collide: it.collide, group: it.group, color: it.color ?? "#d9822b",
        }));
    }
    let elements = [];
    for i in 0..links {
        let ends = [bodies[i], bodies[i + 1]];
        elements.push(#{ bodies: ends, rest: link(ends[0], ends[1]) });
    }
    // Against shear, stretch and shear; and against bending, twist and bending. 0.9 is a circle's shear coefficient.
    let shear = it.young / (2 + 2 * it.poisson);
    let forces = diagonal(area * [0.9 * shear, it.young, 0.9 * shear]);
    let torques = diagonal(moment * [it.young, 2 * shear, it.young]);
    let force = world.element_potential(elements, #{ damping: it.damping }, |e| {
        let now = link(e.bodies[0], e.bodies[1]);
        let offset = now.offset - e.rest.offset;
        let turn = now.turn - e.rest.turn;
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

private fn least(v) {
    min(v.x, min(v.y, v.z))
}

private fn is_pinned(pin, pos) {
    let answer = if pin == () { false } else { pin.call(pos) };
    assert(type_of(answer) == "bool", "`pin` must give true or false");
    answer
}

// A particle for each point that has a volume. The elements, the whole cells and the triangles list points by their places.
private fn add_mesh(world, it, nodes, thickness) {
    let pins = [];
    for (point, at) in nodes.points { pins.push(nodes.volumes[at] > 0 && is_pinned(it.pin, point)); }
    let particle = #{ friction: it.friction, collide: it.collide, group: it.group };
    let particles = [];
    let all = [];
    for (volume, at) in nodes.volumes {
        if volume > 0 {
            particle.pos = nodes.points[at];
            particle.mass = it.density * volume;
            particle.fixed = pins[at];
            particles.push(world.particle(particle));
        }
        all.push(particles.len() - 1);
    }
    let handles = all.map(|at| particles[at]);
    let elements = [];
    for cell in nodes.remove("cells") ?? [] {
        let first = cell[0];
        let kind = nodes.kinds[cell[1]];
        let a = handles[first + kind.ends[0]];
        let b = handles[first + kind.ends[1]];
        let last = handles[first + kind.ring[5]];
        let volume = kind.volume;
        for (inverse, k) in kind.inverses {
            let next = handles[first + kind.ring[k]];
            elements.push(#{ bodies: [a, b, last, next], inverse: inverse, volume: volume });
            last = next;
        }
    }
    for element in nodes.elements.take() {
        let c = element.bodies;
        element.bodies = if c.len() == 4 {
            [handles[c[0]], handles[c[1]], handles[c[2]], handles[c[3]]]
        } else {
            [handles[c[0]], handles[c[1]], handles[c[2]], handles[c[3]], handles[c[4]], handles[c[5]]]
        };
        elements.push(element.take());
    }
    it.thickness = thickness;
    #{ particles: particles, elements: elements.take(), surface: grids::surface(world, it, handles, nodes.triangles) }
}

private fn nodes_of_sheet(it) {
    let counts = [grids::count(it.rows ?? 16, "rows", 2), grids::count(it.cols ?? 16, "cols", 2)];
    let edges = grids::edges_of_sheet(it.size ?? [1, 1], it.axes ?? [[1, 0, 0], [0, 0, 1]]);
    #{ points: grids::points(it.origin, counts, edges), triangles: grids::triangles(0, counts, [counts[1], 1]) }
}

private fn nodes_of_mesh(it) {
    refuse(it, ["rows", "cols", "size", "axes"], "is for a sheet, and can't go with a `mesh`");
    let shape = if type_of(it.mesh) == "string" { mesh(it.mesh) } else { it.mesh };
    assert(type_of(shape) == "shape", "`mesh` must be the path of a file, or a shape");
    let shift = shape.center + vec3(it.origin);
    #{ points: shape.vertices.map(|x| x + shift), triangles: shape.triangles }
}

// An element is a triangle, and the point beyond each side. At a rim that is the triangle's own corner again.
private fn join_triangles(thickness) {
    let points = this.points;
    let count = points.len();
    let volumes = [];
    volumes.pad(count, 0.0);
    let waiting = #{};
    let patches = [];
    for (t, at) in this.triangles {
        patches.push([t[0], t[1], t[2], t[0], t[1], t[2]]);
        let share = thickness / 6 * cross(points[t[1]] - points[t[0]], points[t[2]] - points[t[0]]).norm();
        for i in 0..3 {
            volumes[t[i]] += share;
            let a = t[i - 1];
            let b = t[i - 2];
            let key = to_string(if a < b { a * count + b } else { b * count + a });
            let other = waiting.remove(key);
            if other == () { waiting[key] = [at, i]; continue; }
            patches[at][3 + i] = patches[other[0]][other[1]];
            patches[other[0]][3 + other[1]] = t[i];
        }
    }
    let elements = [];
    for c in patches {
        elements.push(#{ bodies: c, rest: [points[c[0]], points[c[1]], points[c[2]], points[c[3]], points[c[4]], points[c[5]]] });
    }
    this.elements = elements.take();
    this.volumes = volumes.take();
}

// A grid, with the signed distance of each point from the surface. Only its sign counts here.
private fn nodes_of_block(it) {
    refuse(it, ["pos", "spacing"], "goes with a `shape`; a block takes `origin`, `size` and `counts`");
    let counts = it.counts ?? [4, 4, 4];
    assert(grids::is_list(counts, 3), "`counts` must be three numbers");
    let size = vec3(it.size ?? [1, 1, 1]);
    assert(least(size) > 0, "`size` must be three positive numbers");
    let nodes = grid(it.origin ?? [0, 0, 0], counts.map(|n| grids::count(n, "counts", 2)), size);
    let last = nodes.counts - 1;
    for i in 0..=last[0] {
        for j in 0..=last[1] {
            for l in 0..=last[2] { nodes.depths.push(if i % last[0] * (j % last[1]) * (l % last[2]) == 0 { 0 } else { -1 }); }
        }
    }
    nodes
}

// A point that is close to the surface is moved onto it, so that no cut leaves a sliver.
private fn nodes_of_shape(it) {
    refuse(it, ["origin", "size", "counts"], "is for a block; a `shape` takes `pos` and `spacing`");
    assert(type_of(it.shape) == "shape", "`shape` must be a shape, such as `sphere(0.1)` or `mesh(path)`");
    require_positive(it, ["spacing"]);
    let shape = it.shape;
    let vertices = shape.vertices;
    let ranges = [0, 1, 2].map(|axis| vertices.map(|x| x[axis]));
    let low = vec3(ranges.map(|range| min(range)));
    let size = vec3(ranges.map(|range| max(range))) - low;
    let cells = [0, 1, 2].map(|axis| max(1, round(size[axis] / it.spacing)));
    let step = vec3([0, 1, 2].map(|axis| size[axis] / cells[axis]));
    assert(least(step) > 0, "this shape is flat: make a `shell` of it");
    let nodes = grid(low - step, cells.map(|n| to_int(min(n, 1e8)) + 3), size + 2 * step);
    let near = 0.3 * least(step);
    for at in 0..nodes.points.len() {
        let depth = shape.signed_distance(nodes.points[at]);
        if abs(depth) < near { nodes.points[at] = shape.closest(nodes.points[at]); }
        nodes.depths.push(if abs(depth) < near { 0 } else { depth });
    }
    nodes.shift = vec3(it.pos ?? [0, 0, 0]);
    nodes
}

private fn grid(origin, counts, size) {
    let points = grids::points(origin, counts, [vec3(size.x, 0, 0), vec3(0, size.y, 0), vec3(0, 0, size.z)]);
    let step = vec3([0, 1, 2].map(|axis| size[axis] / (counts[axis] - 1)));
    #{ counts: counts, step: step, points: points, depths: [], shift: (), cuts: #{}, faces: #{}, elements: [], volumes: [] }
}

// Each cell is six tetrahedra around its diagonal, which points away from the middle of the grid, so that the mesh has
// the symmetry of a box. Those that the surface crosses are clipped.
private fn cut_into_tetrahedra(shape) {
    let counts = this.counts;
    let strides = [counts[1] * counts[2], counts[2], 1];
    let kinds = [];
    for octant in 0..8 { kinds.push(cell([octant >> 2, (octant >> 1) % 2, octant % 2], strides, this.step)); }
    let depths = this.depths;
    let volumes = zeros(depths.len());
    this.volumes = volumes;
    let share = kinds[0].volume / 2;
    let cells = [];
    let across = strides[0];
    for i in 0..counts[0] - 1 {
        for j in 0..counts[1] - 1 {
            let row = i * across + j * strides[1];
            let quadrant = floor(2 * i / (counts[0] - 1)) * 4 + floor(2 * j / (counts[1] - 1)) * 2;
            // The least and the greatest depth on each square along this row of cells.
            let lines = [0, strides[1], across, across + strides[1]].map(|start| depths.extract(row + start, counts[2]));
            let lows = lines.reduce(|a, b| a.zip(b, |x, y| min(x, y)), lines[0]);
            let highs = lines.reduce(|a, b| a.zip(b, |x, y| max(x, y)), lines[0]);
            for l in 0..counts[2] - 1 {
                if lows[l] > 0 && lows[l + 1] > 0 { continue; }
                let first = row + l;
                let octant = if 2 * l < counts[2] - 1 { quadrant } else { quadrant + 1 };
                if highs[l] >= 0 || highs[l + 1] >= 0 {
                    for corners in kinds[octant].corners {
                        if shape == () { this.note_faces(corners + first); } else { this.clip(corners + first, shape); }
                    }
                    if shape != () { continue; }
                }
                for at in kinds[octant].ends { volumes[first + at] += 3 * share; }
                for at in kinds[octant].ring { volumes[first + at] += share; }
                cells.push([first, octant]);
            }
        }
    }
    volumes.pad(this.volumes.len(), 0.0);
    this.volumes = this.volumes + volumes;
    this.kinds = kinds;
    this.cells = cells.take();
    this.triangles = this.faces.values();
    let shift = this.shift;
    if shift != () { this.points = this.points.map(|x| x + shift); }
}

// Each of its tetrahedra has both `ends` of the diagonal, and two neighbours of the `ring` of its other corners. All
// count from the cell's first point. `corner` is where the diagonal ends.
private fn cell(corner, strides, step) {
    let ends = [1 - corner, corner];
    let ring = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1]].map(|way| ends[0] + way * (2 * corner - 1));
    // In a mirror image they go round the other way.
    if sum(corner) % 2 == 0 { ring.reverse(); }
    let all = [0, 1, 2, 3, 4, 5].map(|k| [ends[0], ends[1], ring[k - 1], ring[k]]);
    let place = |at| at[0] * strides[0] + at[1] * strides[1] + at[2];
    #{
        ends: ends.map(place), ring: ring.map(place), corners: all.map(|c| c.map(place)), volume: step.x * step.y * step.z / 6,
        inverses: all.map(|c| inverse(matrix([1, 2, 3].map(|k| c[k] - c[0])) * diagonal(step))),
    }
}

// Keeps the part of a tetrahedron that is within the shape. Its neighbours split their shared edges in the same order.
private fn clip(c, shape) {
    let d = [this.depths[c[0]], this.depths[c[1]], this.depths[c[2]], this.depths[c[3]]];
    if min(d) >= 0 && max(d) > 0 { return; }
    let first = ();
    for inner in 0..if max(d) > 0 { 4 } else { 0 } {
        for outer in 0..if d[inner] < 0 { 4 } else { 0 } {
            let key = c[inner] * 1_000_000_000 + c[outer];
            if d[outer] > 0 && (first == () || key < first[0]) { first = [key, inner, outer]; }
        }
    }
    if first != () {
        let cut = this.cut(to_string(first[0]), c[first[1]], c[first[2]], shape);
        for end in 1..3 {
            let half = c;
            half[first[end]] = cut;
            this.clip(half, shape);
        }
        return;
    }
    let x = [this.points[c[0]], this.points[c[1]], this.points[c[2]], this.points[c[3]]];
    let rest = matrix([x[1] - x[0], x[2] - x[0], x[3] - x[0]]);
    let volume = abs(determinant(rest)) / 6;
    // One with all its corners on the surface may be flat, or bridge a hollow.
    if min(d) == 0 && (volume < 0.03 * this.step.x * this.step.y * this.step.z || shape.signed_distance(sum(x) / 4) >= 0) { return; }
    for at in c { this.volumes[at] += volume / 4; }
    this.note_faces(c);
    this.elements.push(#{ bodies: c, inverse: inverse(rest), volume: volume });
}

// The point where an edge crosses the surface, by the method of false position.
private fn cut(key, inner, outer, shape) {
    if !(key in this.cuts) {
        let ends = [this.points[inner], this.points[outer]];
        let depths = [this.depths[inner], this.depths[outer]];
        let share = depths[0] / (depths[0] - depths[1]);
        let depth = shape.signed_distance(lerp(ends[0], ends[1], share));
        share += depth / (depths[0] - depths[1]);
        this.cuts[key] = this.points.len();
        this.points.push(lerp(ends[0], ends[1], clamp(share, 0.15, 0.85)));
        this.depths.push(0);
        this.volumes.push(0.0);
    }
    this.cuts[key]
}

// The surface is the faces that only one tetrahedron has.
private fn note_faces(c) {
    let on = [this.depths[c[0]] == 0, this.depths[c[1]] == 0, this.depths[c[2]] == 0, this.depths[c[3]] == 0];
    if !(on[0] && on[1] && (on[2] || on[3]) || on[2] && on[3] && (on[0] || on[1])) { return; }
    for f in [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]] {
        if on[f[0]] && on[f[1]] && on[f[2]] {
            let face = [c[f[0]], c[f[1]], c[f[2]]];
            let key = `${min(face)} ${max(face)} ${sum(face)}`;
            if this.faces.remove(key) == () { this.faces[key] = face; }
        }
    }
}
