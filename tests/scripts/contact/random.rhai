// Seeded scenes of mixed shapes.
let compiles = new_world().force(|p| [0, 0]).compiled;
fn any_vector() { vec3(random(-1, 1), random(-1, 1), random(-1, 1)) }
fn any_body(kind, seed) {
    let r = random(0.1, 0.25);
    let shape = switch kind % 7 {
        0 => sphere(r),
        1 => cuboid([random(0.1, 0.5), random(0.1, 0.5), random(0.1, 0.5)]),
        2 => capsule(r / 2, 1.5 * r),
        3 => cylinder(0.8 * r, random(0.1, 0.4)),
        4 => cone(r, random(0.15, 0.4)),
        5 => convex(linspace(0, 1, 8).map(|i| 0.22 * any_vector())),
        _ => compound([#{ shape: cuboid([0.4, 0.1, 0.1]) }, #{ shape: sphere(0.1), pos: [0.2, 0.1] }]),
    };
    #{
        shape: shape, mass: random(0.5, 3), rot: rotation(any_vector(), random(0, 3)), omega: 3 * any_vector(),
        friction: [0, 0.3, 0.6, 1][seed % 4], restitution: [0, 0.3, 0.7][seed % 3],
    }
}

// Dropped on a floor, they gain no energy, and stay above it.
for seed in 0..if compiles { 8 } else { 2 } {
    world.seed = seed;
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.plane(#{});
    for i in 0..3 { w.body(any_body(seed + 2 * i, seed) + #{ pos: vec3(0, 0.6 + 0.9 * i, 0) + 0.05 * any_vector() }); }
    let start = w.energy;
    let last = start;
    for frame in 0..40 {
        w.run(0.05);
        assert(w.energy < last + 1e-5 * start, `seed ${seed} gains energy`);
        last = w.energy;
        for b in w.bodies {
            assert(b.pos.y > 0 && !b.contains([b.pos.x, -1e-4, b.pos.z]), `seed ${seed} sinks`);
        }
    }
}

// Thrown at each other in empty space, they keep both momenta.
for seed in 0..if compiles { 12 } else { 3 } {
    world.seed = seed;
    let w = new_world(#{});
    for i in 0..4 {
        let pos = vec3(i % 2 - 0.5, div(i, 2) - 0.5, 0) + 0.05 * any_vector();
        w.body(any_body(seed + 3 * i, seed) + #{ pos: pos, vel: -2 * pos });
    }
    let start = [w.momentum, w.angular_momentum, w.energy];
    w.run(1);
    assert_close(w.momentum, start[0], 1e-10);
    assert_close(w.angular_momentum, start[1], 1e-6);
    assert(w.energy < start[2], `seed ${seed} gains energy`);
}
