// The bounds that hold at any size, in scenes that the crowd solver takes.
let cube = cuboid([1, 1, 1]);

// Blocks stick on a slope or slide down it, and a ball bounces on a wall to its height.
let w = new_world(#{ gravity: [9.81 * sin(0.3), -9.81 * cos(0.3), 0] });
w.plane(#{});
for i in 0..40 { w.body(#{ shape: cube, pos: [0, 0.5, 1.1 * i], friction: if i == 7 { 0.2 } else { 0.5 } }); }
w.run(0.5);
assert(w.stats.together > 0);
assert_close(w.bodies[7].pos.x / (9.81 * (sin(0.3) - 0.2 * cos(0.3)) / 8), 1, 0.005);
assert(w.bodies.all(|b| b == w.bodies[7] || abs(b.pos.x) < 1e-6));

let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
for i in 0..40 { w.body(#{ shape: cube, pos: [i % 20, 0.5 + div(i, 20), 0], friction: 0.5 }); }
let ball = w.body(#{ shape: sphere(0.2), pos: [5, 3.2, 0], restitution: 0.7 });
w.run(0.7);
assert_close((ball.pos.y - 2.2 + ball.vel.y ** 2 / (2 * 9.81)) / 0.49, 1, 0.005);

// A load of 1,000 times their mass lands on light boxes, and sinks into none.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
for i in 0..36 { w.body(#{ shape: cube, pos: [1.01 * (i % 3), 0.5 + div(i, 9), 1.01 * (div(i, 3) % 3)], friction: 0.5 }); }
let load = w.body(#{ shape: cuboid([3, 1, 3]), pos: [1.01, 4.7, 1.01], mass: 1000, friction: 0.5 });
w.every(0.01, || assert(load.pos.y > 4.5 - 4e-3));
w.run(1);
assert_close(load.pos.y, 4.5, 4e-4);
assert(load.asleep);

// Elastic balls under gravity keep their energy, and so does a row of pendulums.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{});
for n in [vec3(1, 0, 0), vec3(-1, 0, 0), vec3(0, 0, 1), vec3(0, 0, -1)] { w.plane(#{ normal: n, point: -0.6 * n }); }
for i in 0..48 {
    let pos = 0.28 * vec3(i % 4 - 1.5, 1 + div(i, 16), div(i, 4) % 4 - 1.5);
    w.body(#{ shape: sphere(0.1), pos: pos, vel: [random_normal(), random_normal(), random_normal()], restitution: 1 });
}
let chain = new_world(#{ gravity: [0, -9.81, 0] });
chain.plane(#{ point: [0, -5, 0] });
for i in 0..40 { chain.rod(chain.body(#{ shape: sphere(0.1), pos: [1, 0, 0.25 * i] }), [0, 0, 0.25 * i]); }
for w in [w, chain] {
    let energy = w.energy;
    let most = 0.0;
    for i in 0..20 {
        w.run(0.1);
        most = max(most, w.kinetic_energy);
    }
    assert(w.stats.together > 0 && abs(w.energy - energy) < 0.002 * most, `${w.energy - energy} of ${most}`);
}
assert(chain.constraint_error < 1e-6);

// No shot passes a thin wall, though it is struck on by another.
let w = new_world(#{ gravity: [0, -1, 0] });
w.body(#{ shape: cuboid([0.002, 50, 50]), pos: [1, 0, 0], fixed: true });
for i in 0..36 { w.body(#{ shape: sphere(0.05), pos: [0.12 * (i % 4), 0.12 * (div(i, 4) % 3), 0.12 * div(i, 12)], restitution: 0.9 }); }
w.body(#{ shape: sphere(0.05), pos: [-0.12, 0.12, 0.12], vel: [500, 0, 0], mass: 10, restitution: 0.9 });
w.run(0.05);
assert(w.stats.together > 0 && w.bodies.all(|b| b.fixed || b.pos.x < 0.951));

// The floor bears a heap that is still awake, since a ball rolls in it. Its forces then read to a few percent.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
for i in 0..40 { w.body(#{ shape: cube, pos: [i % 20, 0.5 + div(i, 20), 0], friction: 0.5 }); }
let ball = w.body(#{ shape: sphere(0.2), pos: [5.1, 2.2, 0], vel: [1, 0, 0], omega: [0, 0, -5] });
w.run(0.2);
let on_floor = w.bodies.map(|b| b.contacts.filter(|c| c.point.y < 0.1).reduce(|all, c| all + c.normal_force, 0));
assert(!ball.asleep && !w.bodies[0].asleep);
assert_close(sum(on_floor), 41 * 9.81, 0.02 * 41 * 9.81);
