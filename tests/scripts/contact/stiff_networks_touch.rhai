// Under `auto`, a large stiff network slides, sticks, bounces and bears loads as its laws say.
import "std/build" as build;
fn sheet(w, options) {
    build::cloth(w, #{ rows: 10, cols: 10, mass: 0.2, k: 200, damping: 0.02, bend: false } + options)
}
fn floored(material) {
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.plane(material);
    w
}

// It slides v² / 2μg, and friction takes its energy.
let w = floored(#{ friction: 0.5 });
w.track_work = true;
let cloth = sheet(w, #{});
for p in cloth.particles { p.vel = [1, 0, 0]; }
w.run(0.3);
assert(w.stats.method == "multirate_verlet");
assert_close([w.center_of_mass.x, w.work], [0.5 + 1 / 9.81, -0.1], 1e-4);

// It does not creep down a slope that friction can hold it on.
let w = floored(#{ friction: 0.5 });
w.gravity = [4, -9, 0];
sheet(w, #{});
w.run(0.2);
assert_close(w.center_of_mass, [0.5, 0, 0.5], 1e-9);

// Dropped flat, it rises to e² of its height, and each particle is heard once.
let w = floored(#{ restitution: 0.8 });
w.data.impulse = 0.0;
sheet(w, #{ origin: [0, 0.1, 0] });
w.on_collision(|hit| world.data.impulse += hit.impulse);
w.run(1.8 * sqrt(0.2 / 9.81));
assert_close([w.center_of_mass.y, w.data.impulse], [0.064, 1.8 * 0.2 * sqrt(0.2 * 9.81)], 1e-6);

// An elastic block that lands on a corner keeps its energy, within 1% of what its fall gives.
let w = floored(#{ restitution: 1, normal: [0.2, 1, 0.1] });
build::lattice(w, #{ counts: [5, 5, 4], size: [0.2, 0.2, 0.15], origin: [0, 0.1, 0], k: 2000 });
let energy = w.energy;
w.run(0.4);
assert_close(w.energy, energy, 0.01 * 9.81 * 0.1);

// A free slab that it strikes takes its share of the momentum, and is not passed.
let w = new_world();
let slab = w.body(#{ shape: cuboid([2, 0.001, 2]), pos: [0.5, -0.2, 0.5], mass: 0.6 });
for p in sheet(w, #{}).particles { p.vel = [0, -50, 0]; }
w.run(0.02);
assert_close(w.momentum, [0, -10, 0], 1e-9);
assert_close(slab.vel.y, -12.5, 0.05);
assert(w.bodies.all(|it| it.pos.y >= slab.pos.y));

// A box rests on it, and one beside it on the floor.
let w = floored(#{ friction: 0.5 });
sheet(w, #{ origin: [0, 0.01, 0], radius: 0.01 });
let boxes = [[0.5, 0.12, 0.5], [5, 0.1, 0]].map(|pos| w.body(#{ shape: cuboid([0.4, 0.2, 0.4]), pos: pos }));
w.run(0.2);
assert_close(boxes.map(|it| it.pos.y), [0.12, 0.1], 1e-6);

// Ropes hold it up.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let cloth = sheet(w, #{});
let ropes = [0, 9, 90, 99].map(|i| w.rope(cloth.particles[i], cloth.particles[i].pos + [0, 0.5, 0]));
w.run(0.2);
assert(ropes.all(|it| distance(it.a.pos, it.b) < 0.5 + 1e-6) && w.energy < 0.003);
