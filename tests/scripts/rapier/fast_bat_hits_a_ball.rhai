// An animated bat sends a ball off at its own speed, however fast it slides or swings.
for speed in [30, 100] {
    for start in [1, 1.13, 1.27] {
        let w = new_world(#{ integrator: "rapier" });
        let bat = w.body(#{ shape: cuboid([0.05, 1, 1]) });
        w.animate(bat, #{ pos: |t| [speed * max(t - 0.1, 0), 0, 0] });
        let ball = w.body(#{ shape: sphere(0.04), pos: [start, 0, 0] });
        let clear = w.body(#{ shape: sphere(0.04), pos: [start, 0.56, 0] });
        w.run(0.2);
        assert_close([ball.vel.x, ball.pos.x - bat.pos.x, clear.vel.norm()], [speed, 0.065, 0], 0.002);
    }
}
for angle in [1, 1.1, 1.2] {
    let w = new_world(#{ integrator: "rapier" });
    let bat = w.body(#{ shape: cuboid([2, 0.05, 0.2]) });
    w.animate(bat, #{ rot: |t| rotation([0, 0, 1], 30 * t) });
    let ball = w.body(#{ shape: sphere(0.04), pos: [0.8 * cos(angle), 0.8 * sin(angle), 0] });
    w.run(0.06);
    assert(ball.vel.norm() > 0.9 * 30 * 0.8);
}
