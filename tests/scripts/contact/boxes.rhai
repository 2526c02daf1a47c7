fn floor(gravity, friction) {
    let w = new_world(#{ gravity: gravity });
    w.plane(#{ friction: friction });
    w
}

// A stack passes its weight down, and stays put.
let w = floor([0, -9.81, 0], 0.5);
let stack = [];
for i in 0..8 { stack.push(w.body(#{ shape: cuboid([1, 0.5, 1]), pos: [0.03 * i, 0.25 + 0.5 * i], rot: rotation([0, 1, 0], 0.2 * i) })); }
w.run(20);
assert_close(stack[7].pos, [0.21, 3.75, 0], 1e-9);
let below = stack[0].contacts.filter(|c| c.normal.y > 0).reduce(|sum, c| sum + c.normal_force, 0);
assert_close(below, 8 * 9.81, 1e-7);
assert_close(stack[3].force, [0, 0, 0], 1e-7);

// A tall block stands until tan(a) = width / height, and then tips.
for slope in [0.245, 0.255] {
    let w = floor([9.81 * slope, -9.81, 0], 2);
    let block = w.body(#{ shape: cuboid([0.25, 1, 0.25]), pos: [0, 0.5] });
    w.run(3);
    assert((block.rot.angle() > 1) == (slope > 0.25));
    assert(slope > 0.25 || block.rot.angle() < 1e-10);
}

// A rocking block keeps 1 - 3/2 sin^2(a) of its angular velocity at each impact (Housner).
let w = floor([0, -9.81, 0], 2);
let tilt = rotation([0, 0, 1], 0.1);
let block = w.body(#{ shape: cuboid([0.3, 1, 0.3]), pos: tilt * vec3(0.15, 0.5, 0), rot: tilt });
let after = [];
w.on_collision(|hit| after.push(hit.a.omega.z));
let drop = block.pos.y - 0.5;
w.run(20);
let before = -sqrt(2 * 9.81 * drop / (1.09 / 3));
assert_close(after[0] / before, 1 - 1.5 * 0.09 / 1.09, 1e-6);
assert_close(block.pos, [0.15, 0.5, 0], 1e-6);

// A growing push moves a block at the moment that it beats static friction.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{ friction: 0.3, static_friction: 0.5 });
let block = w.body(#{ shape: cuboid([1, 0.2, 1]), pos: [0, 0.1] });
w.force(block, |b, t| vec3(t, 0, 0));
w.run(6);
assert_close(block.vel.x, (36 - 25) / 2 - 3, 1e-5);

// A belt brings a box up to its own speed.
let w = new_world(#{ gravity: [0, -10, 0] });
let belt = w.body(#{ shape: cuboid([20, 1, 2]), pos: [0, -0.5], friction: 0.25 });
w.animate(belt, #{ pos: |t| vec3(2 * t, -0.5, 0) });
let box = w.body(#{ shape: cuboid([0.4, 0.2, 0.4]), pos: [0, 0.1] });
w.run(2);
assert_close([box.pos.x, box.vel.x], [4 - 0.8, 2], 1e-7);

// A ladder leaves a smooth wall when its top is at two thirds of its first height.
let w = floor([0, -9.81, 0], 0);
w.plane(#{ normal: [1, 0, 0] });
let ladder = w.body(#{ shape: capsule(0.01, 2), inertia: [1 / 3, 0.001, 1 / 3], pos: [sin(0.3) + 0.01, cos(0.3) + 0.01], rot: rotation([0, 0, 1], 0.3) });
w.run(0.9);
assert_close(ladder.vel.x, sqrt(9.81 * 2 * cos(0.3) ** 3) / 3, 1e-6);

// A thrown box tumbles to rest on a face, under any kind of method.
for method in ["auto", "rk4", "symplectic_euler", "leapfrog", "backward_euler", "bdf"] {
    let w = floor([0, -9.81, 0], 0.5);
    w.integrator = method;
    let die = w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0, 0.6], vel: [1, 0, 0.3], omega: [3, 5, -7], restitution: 0.4 });
    w.run(4);
    assert_close([die.pos.y, w.kinetic_energy], [0.1, 0], 1e-8);
}
