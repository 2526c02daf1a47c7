// Forces, variables, hooks, and edits between steps.
// An orbit on a spring keeps its angular momentum, and its energy does not drift.
let w = new_world(#{ integrator: "rapier" });
let p = w.particle(#{ pos: [1, 0], vel: [0, 3] });
w.spring(p, [0, 0], #{ k: 100 });
w.run(100);
assert_close(w.angular_momentum.z, 3, 1e-9);
assert_close(w.energy, 4.5, 0.02);

// A force at a point pushes and turns, and a torque turns.
let w = new_world(#{ integrator: "rapier" });
let pushed = w.body(#{ mass: 2, inertia: [4, 4, 4] });
let turned = w.body(#{ inertia: [1, 2, 2.5] });
w.force(pushed.at([0, 1, 0]), |p| [6, 0, 0]);
w.torque(turned, |b| [0, 3, 0]);
w.run(0.1);
assert_close([pushed.vel.x, pushed.omega.z, turned.omega.y], [0.3, -0.15, 0.15], 1e-5);

// A rocket gains u ln(m₀ / m).
let w = new_world(#{ integrator: "rapier", dt: 0.001 });
let fuel = w.variable(1, |w| -1);
let rocket = w.particle(#{ mass: || 1 + fuel.value });
w.force(rocket, |p| [1000, 0]);
w.run(1);
assert_close(rocket.vel.x, 1000 * ln(2), 0.5);

// A spin is not capped, and an event finds its time within a step.
let w = new_world(#{ gravity: [0, -10, 0], integrator: "rapier" });
let top = w.body(#{ shape: sphere(0.1), pos: [0, 1], omega: [0, 200, 0] });
w.when(|w| top.pos.y, |w| w.stop());
w.run(1);
assert_close(w.time, sqrt(0.2), 2e-3);
assert_close([top.pos.y, top.omega.y], [0, 200], 1e-9);

// A stack comes down when its base is removed, stays still under uneven steps, and takes a new body and a push.
let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "rapier" });
w.plane(#{ friction: 0.5 });
let stack = [0, 1, 2, 3].map(|i| w.body(#{ shape: cuboid([1, 0.5, 1]), pos: [0, 0.25 + 0.5 * i], friction: 0.5 }));
w.every(1 / 30, || ());
w.run(0.5);
w.remove(stack[0]);
w.run(2);
assert_close(stack[3].pos.y, 1.25, 0.005);
assert(w.kinetic_energy < 1e-4);
let late = w.body(#{ shape: sphere(0.25), pos: [0, 2] });
w.run(1);
assert_close(late.pos.y, 1.75, 0.005);
late.vel = [0, 5];
w.run(0.5);
assert_close(late.vel.y, 5 - 9.81 / 2, 1e-3);
stack[3].fixed = true;
w.remove(stack[2]);
w.run(2);
assert_close([stack[3].pos.y, late.pos.y], [1.25, 1.75], 0.005);

// A force that is not finite is an error that moves nothing.
let w = new_world(#{ integrator: "rapier" });
let p = w.particle(#{ name: "p", vel: [1, 0] });
w.force(|p, t| [sqrt(0.1 - t), 0]);
assert_throws(|| w.run(1), "`p` reached a non-finite velocity");
assert_close(w.time, 0.1, 1e-12);
assert_close(p.vel.x, 1 + 2 / 3 * 0.1 ** 1.5, 1e-3);
