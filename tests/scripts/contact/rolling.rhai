// Round things on a slope roll at g sin(a) / (1 + I / m r^2), under any method.
let slope = 0.3;
let tilted = [9.81 * sin(slope), -9.81 * cos(slope), 0];
let lying = rotation([1, 0, 0], PI / 2);
for method in ["auto", "rk4", "velocity_verlet", "implicit_midpoint", "radau", "adams_moulton4"] {
    let w = new_world(#{ gravity: tilted, integrator: method, dt: 0.002 });
    w.plane(#{ friction: 0.6 });
    let ball = w.body(#{ shape: sphere(0.1), pos: [0, 0.1, 0] });
    let drum = w.body(#{ shape: cylinder(0.1, 0.3), pos: [0, 0.1, 1], rot: lying });
    w.run(1);
    assert_close([ball.pos.x, drum.pos.x], [5 / 7, 2 / 3] * (9.81 * sin(slope) / 2), 1e-6);
    assert(w.stats.together == 0, method);
}

// A ball that is thrown without spin slides until it has 5/7 of its speed, and the work tells the loss.
let w = new_world(#{ gravity: [0, -9.81, 0], track_work: true });
w.plane(#{ friction: 0.2 });
let ball = w.body(#{ shape: sphere(0.1), pos: [0, 0.1], vel: [2.1, 0, 2.8] });
let start = w.energy;
w.run(0.1);
assert_close(w.power, -0.2 * 9.81 * (3.5 - 3.5 * 0.2 * 9.81 * 0.1), 1e-7);
assert_close(ball.contacts[0].friction_force, [-0.6, 0, -0.8] * (0.2 * 9.81), 1e-9);
w.run(2);
assert_close(ball.vel, [1.5, 0, 2], 1e-9);
assert_close(w.energy - w.work, start, 1e-8);

// A ball that slides off a fixed one leaves it at two thirds of its height.
let w = new_world(#{ gravity: [0, -9.81, 0], rtol: 1e-10 });
w.body(#{ shape: sphere(0.9), fixed: true });
let ball = w.body(#{ shape: sphere(0.1), pos: [sin(0.1), cos(0.1)] });
w.run(2);
assert_close(ball.vel.x, sqrt(9.81 * (2 / 3 * cos(0.1)) ** 3), 1e-6);

// Over the edge of a table it keeps its energy, and flies on.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.body(#{ shape: cuboid([2, 1, 2]), pos: [0, -0.5], fixed: true });
let ball = w.body(#{ shape: sphere(0.1), pos: [0.8, 0.1], vel: [0.3, 0] });
let start = w.energy;
w.run(1.5);
let leaves = (2 + 0.09 / 0.981) / 3;
assert_close(ball.vel.x, sqrt(0.981 * leaves ** 3), 1e-6);
assert_close(w.energy, start, 1e-6);

// A ball on a turntable goes round in a circle at 2/7 of the table's rate.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let table = w.body(#{ shape: cylinder(3, 0.2), pos: [0, -0.1], friction: 0.9 });
w.animate(table, #{ rot: |t| rotation([0, 1, 0], 3.5 * t) });
let ball = w.body(#{ shape: sphere(0.1), pos: [1, 0.1, 0], vel: [0, 0, -0.5], omega: [30, 0, 0] });
w.run(PI);
assert_close(ball.pos, [0, 0.1, 0], 1e-5);
