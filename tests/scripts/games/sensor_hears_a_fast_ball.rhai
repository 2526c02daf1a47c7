// A ball of radius r at speed v overlaps a slab from (near − r) / v to (far + r) / v, under any method.
for method in ["auto", "rk4", "symplectic_euler", "dop853", "backward_euler", "radau"] {
    for speed in [3, 400] {
        let w = new_world(#{ integrator: method });
        let gate = w.body(#{ shape: cuboid([0.02, 2, 2]), pos: [2, 0, 0], fixed: true, sensor: true });
        let ball = w.body(#{ shape: sphere(0.05), vel: [speed, 0, 0] });
        w.data.seen = [];
        w.on_touch(|touch, w| {
            assert(touch.a == gate && touch.b == ball && touch.begins == w.data.seen.is_empty());
            assert_close(w.time, touch.time, 1e-12);
            w.data.seen.push(touch.time);
        });
        w.run(1);
        assert_close(w.data.seen, [1.94 / speed, 2.06 / speed], 1e-8);
        assert(ball.vel.x == speed);
    }
}
