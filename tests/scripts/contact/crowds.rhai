import "std/build" as build;

// A wall of bricks has too many contacts to follow singly, and stands all the same.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.6 });
for row in 0..6 {
    for i in 0..7 - row { w.body(#{ shape: cuboid([0.4, 0.2, 0.2]), pos: [0.42 * i + 0.21 * row, 0.1 + 0.2 * row], friction: 0.6 }); }
}
let top = w.bodies[-1];
w.run(1);
assert(w.stats.together > 0);
assert_close([top.pos, top.vel], [[1.47, 1.1, 0], [0, 0, 0]], 1e-5);
assert_close(top.contacts.reduce(|sum, c| sum + c.normal_force, 0), 9.81, 1e-3);

// Under time-stepping, blocks still stick and slide as they should.
let w = new_world(#{ gravity: [9.81 * sin(0.4), -9.81 * cos(0.4), 0] });
w.plane(#{});
for i in 0..252 { w.body(#{ shape: cuboid([0.4, 0.1, 0.4]), pos: [0, 0.05, i], friction: 0.3, static_friction: if i % 2 == 0 { 0.4 } else { 0.45 } }); }
w.run(0.2);
assert(w.stats.together == 20);
assert_close([w.bodies[0].pos.x, w.bodies[1].pos.x], [9.81 * 0.02 * (sin(0.4) - 0.3 * cos(0.4)), 0], 1e-5);

// Beside a crowd, a dense gas keeps its energy, a ball rattles on, a cradle works and a blow breaks a joint.
let w = new_world(#{});
for n in [[1, 0, 0], [0, 1, 0], [0, 0, 1]] {
    w.plane(#{ normal: n });
    w.plane(#{ normal: n * -1, point: n * if n[0] == 1 { 9 } else { 0.35 } });
}
for i in 0..1001 { w.particle(#{ pos: [8, 0, i / 4000] }); }
let ball = |more| w.body(#{ shape: sphere(0.05), restitution: 1 } + more);
for x in [0.4, 1, 1.21] { w.body(#{ shape: cuboid([0.1, 1, 1]), pos: [x, 0], fixed: true }); }
let gas = linspace(0, 26, 27).map(|i| ball.call(#{ pos: (vec3(i % 3, div(i, 3) % 3, div(i, 9)) + [0.5, 0.5, 0.5]) * 0.35 / 3, vel: [random_normal(), random_normal(), random_normal()] }));
let rattle = ball.call(#{ pos: [1.105, 0.1, 0.1], vel: [5, 0] });
let row = [1.8, 2, 2.1, 2.2].map(|x| ball.call(#{ pos: [x, 0.1, 0.1], vel: [if x < 2 { 1 } else { 0 }, 0] }));
let weld = w.weld(ball.call(#{ pos: [4, 0.1, 0.1], restitution: 0 }), #{ break_force: 60 });
let hammer = ball.call(#{ pos: [3.835, 0.1, 0.1], vel: [1, 0] });
let heat = || gas.reduce(|sum, b| sum + b.vel.norm_squared(), 0);
let start = heat.call();
w.run(0.125);
assert(w.stats.together > 0 && weld.broken);
assert_close([heat.call() / start, rattle.vel.norm(), hammer.vel.x], [1, 5, 0.5], 1e-5);
assert_close(row.map(|b| b.vel.x), [0, 0, 0, 1], 1e-6);

// Cloth drapes over a ball, stays outside it, and does not creep off.
let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "backward_euler", dt: 1 / 60 });
w.body(#{ shape: sphere(0.3), fixed: true, friction: 0.6 });
let cloth = build::cloth(w, #{ rows: 13, cols: 13, size: [1.2, 1.2], origin: [-0.55, 0.33, -0.6], mass: 0.3, k: 200, damping: 0.05, radius: 0.01, bend: false });
w.run(3);
let middle = cloth.particles[84].pos;
w.run(1);
assert_close(cloth.particles[84].pos, middle, 1e-4);
assert(cloth.particles.all(|p| p.pos.norm() > 0.31 - 1e-5) && cloth.particles[0].pos.y < 0);

// One sheet that falls on another stays on top.
let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "backward_euler", particle_collisions: true });
let sheet = #{ rows: 9, cols: 9, mass: 0.2, k: 300, damping: 0.05, radius: 0.06, friction: 0.5 };
let lower = build::cloth(w, sheet + #{ size: [1, 1], pin: [[0, 0], [0, 8], [8, 0], [8, 8]] });
let upper = build::cloth(w, sheet + #{ size: [0.8, 0.8], origin: [0.11, 0.3, 0.09] });
w.run(1.5);
assert(upper.particles[40].pos.y > lower.particles[40].pos.y + 0.05);
