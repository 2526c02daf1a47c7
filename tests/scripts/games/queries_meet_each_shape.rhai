// Each shape's top is at y = 1.
let tetrahedron = convex([[0, 1, 0], [1, 1, 0], [0, 1, 1], [0, 0, 0]]);
for shape in [sphere(1), cuboid([1, 2, 1]), capsule(0.5, 1), cylinder(0.5, 2), ellipsoid([2, 1, 3])] {
    let w = new_world();
    let it = w.body(#{ shape: shape, pos: [3, 0, 0] });
    let hit = w.ray([3, 5, 0], [0, -2, 0]);
    assert(hit.other == it);
    assert_close([hit.distance, hit.point.y], [4, 1], 1e-2);
    assert_close(w.cast(sphere(0.5), [3, 5, 0], [0, -1, 0]).distance, hit.distance - 0.5, 1e-3);
    assert_close(w.cast(cuboid([2, 2, 2]), [3, 5, 0], [0, -1, 0], #{ rot: rotation([0, 0, 1], PI / 4) }).distance, hit.distance - sqrt(2), 1e-3);
    assert(w.ray([3, 0, 0], [1, 0, 0]).distance == 0 && w.ray([3, 5, 0], [0, 1, 0]) == ());
    assert(w.overlapping(sphere(0.1), [3, 0, 0]) == [it] && w.overlapping(sphere(0.1), [3, 1.2, 0]) == []);
}

// Among many moving balls, a ray finds what the quadratic formula does.
let w = new_world();
for i in 0..200 {
    let at = || vec3(random(-9, 9), random(-9, 9), random(-9, 9));
    w.particle(#{ pos: at.call(), vel: at.call(), radius: random(0.3, 1) });
}
for round in 0..8 {
    w.run(0.05);
    w.remove(w.bodies[round]);
    let along = normalize(vec3(-1, random(-0.2, 0.2), random(-0.2, 0.2)));
    let nearest = INF;
    for it in w.bodies {
        let offset = it.pos - vec3(30, 0, 0);
        let square = it.radius ** 2 - norm_squared(cross(offset, along));
        if square > 0 { nearest = min(nearest, dot(offset, along) - sqrt(square)); }
    }
    assert_close(min(w.ray([30, 0, 0], along)?.distance ?? INF, 99), min(nearest, 99), 1e-9);
}

// A sensor is found only by its layer.
let w = new_world();
let zone = w.body(#{ shape: tetrahedron, fixed: true, sensor: true, layer: "zones" });
assert(w.overlapping(sphere(2), [0, 0, 0]) == [] && w.overlapping(sphere(2), [0, 0, 0], #{ layers: ["zones"] }) == [zone]);

assert_throws(|| w.ray([0, 0, 0], [0, 0, 0]), "direction");
assert_throws(|| w.ray([0, 0, 0], [1, 0, 0], #{ max: -1 }), "max");
assert_throws(|| w.ray([0, 0, 0], [1, 0, 0], #{ skip: [3] }), "skip");
assert_throws(|| w.plane(#{ sensor: true }), "sensor");
assert_throws(|| w.particle(#{ lock: #{ pos: [1, 2] } }), "pos");
assert_throws(|| new_world(#{ periodic: [4, 4, 4] }).ray([0, 0, 0], [1, 0, 0]), "periodic");

// A cone's rim passes an edge of a hull, where one side shows a deep overlap. By separating axes they are 0.025 apart.
let w = new_world();
w.body(#{ shape: convex([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]), rot: quat(0.6263123831, -0.1666697429, 0.0067874337, -0.7615168588) });
let pos = vec3(1.5290759805, -3.6491484449, -0.5879134909) + 3.1009299562 * vec3(-0.5388469093, 0.8389975318, 0.0756779366);
assert(w.overlapping(cone(0.3, 0.8), pos, #{ rot: quat(0.951506185, 0.2995657319, 0.0176497521, 0.0677114346) }) == []);
