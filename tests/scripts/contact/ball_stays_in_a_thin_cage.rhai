// A heavy ball ploughs through light ones, which are thrown at walls that they were not near.
for seed in [1, 14] {
    let r = 0.01;
    let half = 12 * r;
    let w = new_world(#{ gravity: [0, -9.81, 0], seed: seed });
    for axis in 0..3 {
        for side in [-1, 1] {
            let size = [3 * half, 3 * half, 3 * half];
            size[axis] = 1e-5;
            let pos = [0, half, 0];
            pos[axis] += side * (half + 5e-6);
            w.body(#{ shape: cuboid(size), pos: pos, fixed: true, friction: 0.5 });
        }
    }
    let balls = [];
    for i in 0..48 { balls.push(w.body(#{ shape: sphere(r), pos: r * vec3(2 * (i % 4), 1 + 2 * div(i, 16), 2 * (div(i, 4) % 4) - 3), friction: 0.5 })); }
    w.run(0.02);
    w.body(#{ shape: sphere(r), pos: r * vec3(-8, 1 + seed / 5, 0.4), vel: [10, 0, 0], mass: 300, friction: 0.5 });
    for step in 0..15 {
        w.step();
        assert(balls.all(|b| max(max(abs(b.pos.x), abs(b.pos.z)), abs(b.pos.y - half)) + r < half + 2e-3 * r), `t = ${w.time}`);
    }
    assert(w.stats.together > 0);
}
