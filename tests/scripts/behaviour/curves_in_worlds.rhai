// Beads, and curves as anchors, keys and parts of forces.
let g = 9.81;
let falling = |settings| new_world(#{ gravity: [0, -g, 0] } + settings);
let hoop = parametric(|a| [sin(a), -cos(a), 0], [0, TAU]);

// A bead on a hoop is a pendulum, under any method; this one goes over the top.
for method in ["auto", "rk4", "velocity_verlet", "yoshida4", "implicit_midpoint", "radau", "adams_moulton4"] {
    let w = falling.call(#{ integrator: method, dt: 0.002 });
    let p = w.particle(#{ pos: [0, -1], vel: [-7, 0] });
    let q = w.particle(#{ pos: [0, -1], vel: [-7, 0] });
    let bead = w.bead(p, hoop);
    let rod = w.rod(q, [0, 0, 0]);
    w.run(2);
    assert_close([p.pos, bead.force], [q.pos, rod.force], 1e-4);
    assert(bead.offset < -TAU && w.constraint_error < 1e-9, method);
}

// It keeps to its own branch of a figure of eight, and of a knot in space.
for wire in [parametric(|u| [sin(u), sin(2 * u), 0], [0, TAU]), parametric(|u| [sin(2 * u), cos(3 * u), 2 * sin(u)], [0, TAU])] {
    let w = new_world(#{ rtol: 1e-10 });
    let steady = wire.by_arc_length();
    let p = w.particle(#{ pos: steady.at(1), vel: steady.derivative(1) });
    let bead = w.bead(p, wire);
    w.run(wire.length() + 2);
    assert_close([bead.offset - wire.length(), p.pos], [3, steady.at(3)], 1e-6);
}

// The ends stop it, unless the curve extends; and it leaves an end when it is pulled back.
let w = falling.call(#{});
let held = w.particle(#{});
let free = w.particle(#{});
let stop = w.bead(held, linear([[0, 0], [3, -4]]));
w.bead(free, linear([[0, 0], [3, -4]], #{ outside: "extend" }));
w.run(2);
assert_close([held.pos, held.vel, stop.force, free.pos], [[3, -4], [0, 0], [0, g], 0.8 * g * 2 * [0.6, -0.8]], 1e-7);
w.gravity = [0, g, 0];
w.run(0.5);
assert_close(stop.offset, 5 - 0.8 * g / 8, 1e-7);

// From a cusp, the brachistochrone takes π √(r/g).
let w = falling.call(#{ rtol: 1e-10 });
let p = w.particle(#{});
w.bead(p, parametric(|a| [a - sin(a), cos(a) - 1], [0, TAU]));
w.run(PI / sqrt(g));
assert_close(p.pos, [PI, -2], 1e-6);

// Corners keep its speed: round a square, and in a V, where damping brings it to rest.
for method in ["auto", "rk4", "symplectic_euler"] {
    let w = new_world(#{ integrator: method });
    let p = w.particle(#{ pos: [0.5, 0], vel: [-3, 0] });
    let bead = w.bead(p, linear([[0, 0], [1, 0], [1, 1], [0, 1]], #{ closed: true }));
    w.run(3.25);
    assert_close([bead.offset, p.pos, p.vel], [-9.25, [0.25, 1], [3, 0]], 1e-7);
}
let w = falling.call(#{});
let p = w.particle(#{ pos: [-1, 1] });
w.bead(p, linear([[-2, 2], [0, 0], [2, 2]]));
w.run(4 / sqrt(g));
assert_close([p.pos, p.vel], [[1, 1], [0, 0]], 1e-6);
w.force(|p| -20 * p.vel);
w.run(12);
assert_close([p.pos, p.vel], [[0, 0], [0, 0]], 1e-6);
w.gravity = [2 * g, -g, 0];
w.run(0.2);
assert(p.pos.x > 0.01 && abs(p.pos.x - p.pos.y) < 1e-9);
p.pos = [-1.5, 1.5];
w.gravity = [0, 0, 0];
p.vel = [0, 0];
w.step();
assert_close(p.pos, [-1.5, 1.5], 1e-9);

// A box flies off a lift that stops dead, and is thrown by one that starts so.
for method in ["auto", "rk4", "velocity_verlet"] {
    let w = falling.call(#{ integrator: method });
    let lift = w.body(#{ shape: cuboid([2, 0.2, 2]) });
    let box = w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0, 0.2] });
    w.animate(lift, #{ pos: linear([[0, 0], [0, 2]], #{ times: [0.123, 0.623] }) });
    w.run(0.923);
    assert_close([box.pos.y, box.vel.y], [2.2 + 4 * 0.3 - g * 0.045, 4 - g * 0.3], 1e-7);
}

// A paddle at 2 m/s sends an elastic ball off at 4.
let w = new_world(#{ planar: true });
let paddle = w.body(#{ shape: cuboid([0.2, 2, 2]) });
let ball = w.body(#{ shape: sphere(0.1), pos: [1, 0], restitution: 1 });
w.animate(paddle, #{ pos: linear([[0, 0], [2, 0]]), rot: linear([0, 0, 3], #{ times: [0, 1, 2] }) });
w.run(1.5);
assert_close([ball.vel, paddle.omega], [[4, 0], [0, 0, 3]], 1e-9);

// A spring's anchor at a steady speed: x = t − sin t.
let w = new_world(#{});
let p = w.particle(#{});
w.spring(p, linear([[0, 0], [10, 0]], #{ times: [0, 10] }), #{ k: 1, rest: 0 });
w.run(2);
assert_close(p.pos.x, 2 - sin(2), 1e-7);

// A potential toward a hoop is k (r − 1)² / 2, and a table of a parabola is a spring.
let w = new_world(#{});
let p = w.particle(#{ pos: [1.2, 1.6] });
let q = w.particle(#{ pos: [0.3, 0] });
let table = cubic_spline([4, 1, 0, 1, 4], #{ times: [-2, -1, 0, 1, 2], ends: "not_a_knot" });
w.potential(p, |p| (p.pos - hoop.at(hoop.closest(p.pos))).norm_squared() / 2);
w.potential(q, |q| table.at(q.pos.x));
assert_close([p.force, q.force], [[-0.6, -0.8], [-0.6, 0]], 1e-8);
assert_close(gradient(|x| hoop.closest(x), vec3(2, 0, 0)), [0, 0.5, 0], 1e-8);
assert_close(derivative(|u| hoop.frame(u) * vec3(1, 0, 0), 1), [-sin(1), cos(1), 0], 1e-8);
assert_close(derivative(|x| table.derivative(x) * linear([0, 2]).at(x), 0.5), 4, 1e-8);

assert_throws(|| w.bead(p, table), "a curve of vectors");
assert_throws(|| w.animate(p, #{ pos: table }), "a curve of vectors");
assert_throws(|| w.bead(p, parametric(|x| [x, floor(x)], [0, 2])), "one piece");

// A box flies off a lift that turns back, however the kink is written.
for path in [|t| [0, asin(sin(t))], |t| [0, PI / 2 - distance([t, 0], [PI / 2, 0])]] {
    let w = new_world(#{ gravity: [0, -9.81] });
    let box = w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0, 0.2], vel: [0, 1] });
    w.animate(w.body(#{ shape: cuboid([2, 0.2, 2]) }), #{ pos: path });
    w.run(PI / 2 + 0.2);
    assert_close(box.vel.y, 1 - 9.81 * 0.2, 1e-6);
}
