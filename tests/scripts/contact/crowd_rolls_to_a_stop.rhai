// Over 200 alike balls are a crowd. Each slows at μ g / 1.4 r, stops, and then stays on a slope below μ / r.
let mu = 0.01;
let r = 0.1;
let rolling = |gravity, speed| {
    let w = new_world(#{ gravity: gravity });
    w.plane(#{ friction: 0.8, rolling_friction: mu });
    for i in 0..210 { w.body(#{ shape: sphere(r), pos: [0, r, i], vel: [speed, 0, 0], omega: [0, 0, -speed / r] }); }
    w
};
let slowing = mu * 9.81 / (1.4 * r);
let w = rolling.call([0, -9.81, 0], 0.5);
let ball = w.bodies[7];
w.run(0.3);
assert(w.stats.together == 30);
assert_close([ball.vel.x, ball.acceleration.x], [0.5 - 0.3 * slowing, -slowing], 1e-5);
w.run(0.7);
assert_close(ball.pos.x, 0.25 / (2 * slowing), 1e-4);
assert(ball.asleep);

let w = rolling.call([0.09 * 9.81, -9.81, 0], 0);
w.run(0.5);
assert_close(w.bodies[7].pos.x, 0, 1e-7);
let w = rolling.call([0.11 * 9.81, -9.81, 0], 0);
w.run(0.2);
assert_close(w.bodies[7].vel.x, 0.2 * 0.01 * 9.81 / 1.4, 1e-5);
