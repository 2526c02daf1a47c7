let g = 9.81;
let egg = ellipsoid([0.3, 0.1, 0.2]);
assert_close(egg.volume, 4 / 3 * PI * 0.006, 1e-15);
assert_close(world.body(#{ shape: egg }).inertia, diagonal([0.05, 0.13, 0.1]) / 5, 1e-15);

// It rocks without slipping at w^2 = g (a^2 / b - b) / (I / m + b^2), on a plane and on a box.
let period = 2 * PI / sqrt(g * (0.9 - 0.1) / (0.02 + 0.01));
for has_plane in [true, false] {
    let w = new_world(#{ gravity: [0, -g, 0] });
    if has_plane { w.plane(#{ friction: 1 }); } else { w.body(#{ shape: cuboid([2, 1, 2]), pos: [0, -0.5], fixed: true, friction: 1 }); }
    let body = w.body(#{ shape: egg, pos: [0, 0.1], omega: [0, 0, 0.01], vel: [-0.001, 0] });
    w.run(1.5 * period);
    assert_close([body.omega.z, body.pos.x], [-0.01, 0], 1e-7);
    assert(w.stats.together == 0);
}

// A ball bounces off it at the ends of its axes, and off a point between them along the normal there.
for local in [vec3(1, 0, 0), vec3(0, -1, 0), vec3(2, 1, -2) / 3] {
    let w = new_world();
    w.body(#{ shape: egg, fixed: true, restitution: 1 });
    let point = vec3(0.3 * local.x, 0.1 * local.y, 0.2 * local.z);
    let normal = normalize([local.x / 0.3, local.y / 0.1, local.z / 0.2]);
    let ball = w.body(#{ shape: sphere(0.05), pos: point + 0.55 * normal, vel: -normal });
    w.run(1);
    assert_close(ball.pos, point + 0.55 * normal, 1e-8);
}
world.duration = 0;
