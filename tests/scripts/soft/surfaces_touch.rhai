// Surfaces against each other and against bodies: thickness, Coulomb's friction, momentum, and what passes through.
import "std/build" as build;
import "std/soft" as soft;

fn floor(w, options) {
    let sheet = build::cloth(w, #{ rows: 5, cols: 3, size: [4, 1], origin: [-0.5, 0, -0.5], k: 1, thickness: 0.002 } + options);
    for p in sheet.particles { p.fixed = true; }
    sheet
}
fn block(w, options) {
    soft::solid(w, #{ origin: [0, 0.002, 0], size: [0.2, 0.05, 0.2], counts: [4, 2, 4], density: 1000, young: 1e5, thickness: 0.002 } + options)
}

// On a slope a block stays, or slides with g (sin θ − μ cos θ).
for slope in [0.3, 0.6] {
    let w = new_world(#{ gravity: 9.81 * vec3(sin(slope), -cos(slope), 0), dt: 1 / 60 });
    floor(w, #{ friction: 0.4 });
    let it = block(w, #{ friction: 0.4, damping: 0.002 });
    w.run(0.8);
    assert_close(w.momentum.x / 2, 0.8 * max(0, 9.81 * (sin(slope) - 0.4 * cos(slope))), 0.02);
    assert_close(min(it.particles.map(|p| p.pos.y)), 0.002, 2e-5);
}

// Without a thickness on either side, with a shared group, or with `collide: false`, it falls through.
for both in [[#{ thickness: 0 }, #{ thickness: 0 }], [#{ group: "a" }, #{ group: "a" }], [#{ collide: false }, #{}]] {
    let w = new_world(#{ gravity: [0, -10, 0] });
    floor(w, both[0]);
    let it = block(w, both[1]);
    w.run(0.2);
    assert_close(it.particles[0].pos.y, 0.002 - 0.2, 1e-6);
}

// Two blocks collide. They keep their momentum, and the energy that they lose counts as work.
{
    let w = new_world(#{ track_work: true });
    let cube = #{ size: [0.2, 0.2, 0.2], counts: [4, 4, 4], density: 1000, young: 1e5 };
    let a = soft::solid(w, cube);
    let b = soft::solid(w, cube + #{ origin: [0.3, 0.03, 0.02] });
    for p in a.particles { p.vel = [2, 0, 0]; }
    w.run(0.3);
    assert_close(w.momentum, [16, 0, 0], 1e-9);
    assert_close(w.energy - w.work, 16, 0.05);
    assert(w.energy < 16 && mean(b.particles.map(|p| p.vel.x)) > 1);
}

// A hammock catches every kind of shape between its particles, and a loose ball, and bears their weight.
let tetrahedron = convex([[0, 0, 0], [0.06, 0, 0], [0, 0.06, 0], [0, 0, 0.06]]);
let dumbbell = compound([-0.02, 0.02].map(|x| #{ shape: sphere(0.015), pos: [x, 0, 0] }));
for shape in [(), sphere(0.02), cuboid([0.05, 0.04, 0.03]), cylinder(0.02, 0.05), capsule(0.01, 0.04), cone(0.03, 0.05), ellipsoid([0.03, 0.02, 0.01]), tetrahedron, dumbbell] {
    let w = new_world(#{ gravity: [0, -9.81, 0], dt: 1 / 60 });
    let cloth = build::cloth(w, #{ rows: 4, cols: 4, mass: 0.5, k: 100, damping: 2, friction: 0.8 });
    for p in cloth.particles { p.fixed = max(abs(p.pos.x - 0.5), abs(p.pos.z - 0.5)) > 0.4; }
    let start = #{ pos: [0.55, 0.2, 0.45], vel: [0, -3, 0], mass: 0.1 };
    let thing = if shape == () { w.particle(start + #{ radius: 0.01 }) } else { w.body(start + #{ shape: shape, rot: rotation([1, 2, 3], 1) }) };
    w.run(2);
    assert(thing.pos.y > -0.1 && !thing.contacts.is_empty(), `${shape} is at ${thing.pos}`);
}

// So it does among many other bodies, which are stepped as islands, and wake when it is dropped on them.
{
    let w = new_world(#{ gravity: [0, -9.81, 0], dt: 1 / 60 });
    w.plane(#{ friction: 0.5 });
    let posts = [];
    for i in 0..20 { posts.push(w.body(#{ shape: cuboid([0.1, 0.1, 0.1]), pos: [0.5 + 2 * i, 0.05, 0.5] })); }
    w.run(0.5);
    let cloth = build::cloth(w, #{ rows: 4, cols: 4, origin: [0, 0.2, 0], mass: 0.1, k: 100, damping: 0.5, thickness: 0.002 });
    w.run(1.5);
    assert(cloth.particles[5].pos.y > 0.09 && posts[19].asleep);
}

// A tangled start is refused, and the error says where. So is an edit that tangles.
fn error_of(w) {
    try { w.step(); } catch (error) { return `${error}`; }
    "none"
}
{
    let w = new_world();
    floor(w, #{});
    let it = block(w, #{ origin: [0.1, -0.02, 0.1] });
    assert(error_of(w).contains("two surfaces are tangled at"));
    assert(error_of(w).contains("two surfaces are tangled at"));
    for p in it.particles { p.pos.y += 0.1; }
    assert(error_of(w) == "none");
    for p in it.particles { p.pos.y -= 0.1; }
    assert(error_of(w).contains("tangled"));
}

// Nothing catches on the inner edges of a flat cloth, and a cloth does not on those of a heightfield.
for shape in [cuboid([0.3, 0.05, 0.3]), sphere(0.025), cylinder(0.15, 0.05)] {
    let w = new_world(#{ gravity: [0, -10, 0] });
    floor(w, #{ rows: 16, cols: 6 });
    let it = w.body(#{ shape: shape, pos: [0, 0.025, 0.02], vel: [3, 0, 0] });
    w.run(0.5);
    assert_close(it.vel, [3, 0, 0], 0.01);
}
// A ball and a cylinder come to roll on it, at 5/7 and 2/3 of their speed.
for each in [[sphere(0.025), 5 / 7], [cylinder(0.025, 0.1), 2 / 3]] {
    let w = new_world(#{ gravity: [0, -10, 0] });
    floor(w, #{ rows: 16, cols: 6, friction: 0.3 });
    let it = w.body(#{ shape: each[0], rot: rotation([1, 0, 0], PI / 2), pos: [0, 0.025, 0.02], vel: [3, 0, 0] });
    w.run(0.5);
    assert_close(it.vel.x, 3 * each[1], 0.03);
}
{
    let w = new_world(#{ gravity: [0, -10, 0] });
    w.body(#{ shape: heightfield(zeros(8).map(|x| zeros(8)), [3, 3]), fixed: true });
    let cloth = build::cloth(w, #{ rows: 4, cols: 4, size: [0.3, 0.3], origin: [-1, 0.001, 0.02], k: 500, damping: 0.1 });
    for p in cloth.particles { p.vel = [2, 0, 0]; }
    w.run(0.8);
    assert_close(w.momentum, [2, 0, 0], 0.02);
}

// A heavy box lands on two light cloths, and is not thrown back as by a spring.
{
    let w = new_world(#{ gravity: [0, -10, 0] });
    w.plane();
    for i in 0..2 { build::cloth(w, #{ rows: 4, cols: 4, size: [0.5, 0.5], origin: [0.03 * i, 0.02 + 0.02 * i, 0.05 * i], k: 100, thickness: 0.01 }); }
    let it = w.body(#{ shape: cuboid([0.3, 0.2, 0.3]), pos: [0.3, 0.3, 0.3], mass: 500, vel: [0, -5, 0] });
    for frame in 0..20 {
        w.run(0.02);
        assert(it.vel.y < 2, `it rises at ${it.vel.y} m/s`);
    }
}
