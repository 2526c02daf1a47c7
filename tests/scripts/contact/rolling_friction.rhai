// The torque against rolling is at most `rolling_friction` times the normal force.
fn ball_on(material, gravity, options) {
    let w = new_world(#{ gravity: gravity });
    w.plane(#{ friction: 1 } + material);
    w.body(#{ shape: sphere(0.1), pos: [0, 0.1, 0] } + options);
    w
}
let g = 9.81;

// It slows at μ g / 1.4 r under any method, where μ is the pair's geometric mean, and takes the energy.
for method in ["auto", "rk4", "velocity_verlet", "radau"] {
    let w = ball_on(#{ rolling_friction: 0.04 }, [0, -g, 0], #{ vel: [0.3, 0, 0.4], omega: [4, 0, -3], rolling_friction: 0.01 });
    w.integrator = method;
    w.track_work = true;
    let ball = w.bodies[0];
    assert_close(ball.acceleration.norm(), 0.02 * g / 0.14, 1e-7);
    assert_close(ball.torque, 0.004 * 0.02 * g / 0.014 * vec3(-0.8, 0, 0.6), 1e-7);
    w.run(0.5);
    assert_close(ball.pos, [0, 0.1, 0] + 0.25 * 0.14 / (2 * 0.02 * g) * vec3(0.6, 0, 0.8), 1e-4);
    assert_close([ball.vel.norm(), w.work], [0, -0.7 * 0.25], 1e-4);
}

// It holds a ball on a slope below μ / r, and above that the ball rolls at g (sin − cos μ / r) / 1.4.
for pull in [0.19, 0.3] {
    let w = ball_on(#{ rolling_friction: 0.02 }, [pull * g, -g, 0], #{});
    w.run(1);
    assert_close(w.bodies[0].pos.x, max(0, pull - 0.2) * g / 1.4 / 2, 1e-9);
}

// It leaves a spin about the normal alone. Without friction it slows only the turning.
let w = ball_on(#{ friction: 0, rolling_friction: 0.002 }, [0, -g, 0], #{ omega: [10, 3, 0] });
w.run(1);
assert_close(w.bodies[0].omega, [10 - 0.002 * g / 0.004, 3, 0], 1e-7);

// A cylinder slows at μ g / 1.5 r, also in the plane.
for planar in [false, true] {
    let lying = #{ shape: cylinder(0.1, 0.5), rot: rotation([1, 0, 0], PI / 2), vel: [0.5, 0, 0], omega: [0, 0, -5] };
    let w = ball_on(#{ rolling_friction: 0.02 }, [0, -g, 0], lying);
    w.planar = planar;
    w.run(0.5);
    assert_close(w.bodies[0].pos.x, 0.25 * 0.15 / (2 * 0.02 * g), 1e-6);
}

// Time-stepping agrees: a slab that rests on 144 feet is too many contacts for events.
let w = ball_on(#{ rolling_friction: 0.02 }, [0, -g, 0], #{ vel: [0.5, 0, 0], omega: [0, 0, -5] });
let feet = [];
for i in 0..144 { feet.push(#{ shape: sphere(0.05), pos: [i % 12 * 0.2, 0, div(i, 12) * 0.2] }); }
w.body(#{ shape: compound(feet), pos: [9, 0.05, 0], rolling_friction: 0 });
w.variable(0, |w| 0.0);    // It makes one island of the two.
w.run(0.5);
assert(w.stats.together == 50);
assert_close(w.bodies[0].pos.x, 0.25 * 0.14 / (2 * 0.02 * g), 4e-4);
assert_close(w.bodies[0].vel, [0, 0, 0], 1e-6);

let ball = w.bodies[0];
ball.rolling_friction = 0.3;
assert(ball.rolling_friction == 0.3);
assert_throws(|| ball.rolling_friction = -1, "rolling_friction");
