// A tangle of boxes brings on time-stepping. Bodies beside it still have the derivatives of their closed forms, to within a step.
const G = 9.81;
let scene = |method| |v| {
    let w = new_world(#{ gravity: [0, -G], integrator: method, dt: 0.004 });
    w.plane(#{ friction: 0.5 });
    for i in 0..6 { w.body(#{ shape: cuboid([1, 0.1, 1]), pos: [0, 0.05 + 0.1 * i, 5], vel: [0.1 * i, 0], omega: [0, 0.3 * i, 0] }); }
    let ball = w.particle(#{ pos: [0, v[0]], restitution: 0.8 });
    let puck = w.particle(#{ pos: [0, 0, -5], vel: [v[1], 0] });
    w.run(0.08);
    assert(w.stats.together >= 15);
    [ball.pos.y, puck.pos.x]
};
let fall = sqrt(2 * 0.015 / G);
let after = 0.08 - fall;
for method in ["auto", "rk4"] {
    let slopes = jacobian(scene.call(method), [0.015, 0.25], #{ method: "exact" });
    // A ball that starts higher bounces later. Without that, the first slope would be 1, and it is near 0.
    assert_close(slopes[0], [(0.8 * (after - fall) + after) / fall, 0], 0.25);
    assert_close(slopes[1], [0, 0.25 / (0.5 * G)], 0.004);
}
