// Bounces fall within steps, where they put a kink in the springs' forces.
for is_closure in [false, true] {
    let w = new_world(#{ gravity: [0, -9.81, 0], planar: true });
    w.plane(#{ restitution: 1 });
    for side in [1, -1] { w.plane(#{ normal: [side, 0, 0], point: [-1.1 * side, 0, 0], restitution: 1 }); }
    let balls = [];
    for i in 0..40 {
        let pos = [0.25 * (i % 8) - 0.9 + random(0, 0.03), 0.2 + 0.25 * div(i, 8), 0];
        balls.push(w.body(#{ shape: sphere(0.1), restitution: 1, pos: pos }));
    }
    if is_closure {
        w.potential(|p| 250 * p.pos.x ** 2);
    } else {
        for i in 0..8 { w.spring(balls[2 * i], balls[2 * i + 1], #{ k: 500 }); }
    }
    let start = w.energy;
    let most = 0.0;
    for i in 0..20 { w.run(0.1); most = max(most, w.kinetic_energy); }
    assert_close((w.energy - start) / most, 0, 0.005);
}
