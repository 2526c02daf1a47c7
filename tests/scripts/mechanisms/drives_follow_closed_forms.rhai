// A servo of ω = 5 follows sin t from rest, with the rotor's inertia counted.
for method in ["auto", "rk4", "radau", "bdf"] {
    let w = new_world(#{ integrator: method, dt: 0.002 });
    let axle = w.hinge(w.body(#{ inertia: [1, 1, 1] }), #{ armature: 1, servo: #{ target: |t| sin(t), k: 50 } });
    w.run(1);
    assert_close(axle.angle, 25 / 24 * (sin(1) - sin(5) / 5), 1e-6);
}

// At its `max_force`, it pushes steadily.
let w = new_world();
let rail = w.slider(w.body(#{ mass: 2 }), #{ servo: #{ target: 10, k: 1000, max_force: 4 } });
w.run(1);
assert_close([rail.offset, rail.acceleration], [1, 2], 1e-8);

// Friction holds until the effort passes it, at t = 1.5.
let w = new_world();
let rail = w.slider(w.body(), #{ friction: 3, effort: |t| 2 * t });
w.run(1.4);
assert_close(rail.offset, 0, 1e-12);
w.run(1.1);
assert_close([rail.offset, rail.speed], [1 / 3, 1], 1e-7);

// An effort that reads its joint is a spring and a damper.
let w = new_world();
let rail = w.slider(w.body(), #{ effort: |t, joint| 1 - joint.offset - 2 * joint.speed });
w.run(1);
assert_close(rail.offset, 1 - 2 * exp(-1), 1e-7);

// A ball joint turns about one axis to its target, critically damped.
let w = new_world();
let ball = w.body(#{ inertia: [2, 2, 2] });
w.ball_joint(ball, #{ damping: 4, servo: #{ target: rotation([1, 2, 2], 1), k: 18, damping: 8 } });
w.run(0.7);
assert_close(ball.omega, vec3(1, 2, 2) / 3 * 9 * 0.7 * exp(-2.1), 1e-7);

// A servo that is far too fast for dt takes few steps.
let w = new_world(#{ gravity: [0, -10] });
let hinge = w.hinge(w.body(#{ pos: [0.1, 0], mass: 0.01, inertia: [1e-6, 1e-6, 1e-6] }), #{ point: [0, 0], servo: #{ target: 0, k: 100, damping: 1 } });
w.run(2);
assert_close(hinge.angle * 1e4, -1, 1e-6);
assert(w.stats.steps < 2000, `${w.stats}`);

assert_throws(|| { hinge.damping = -1; }, "damping");
assert_throws(|| { hinge.servo = #{ k: 1 }; }, "needs a `target`");
