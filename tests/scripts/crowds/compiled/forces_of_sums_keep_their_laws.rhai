// An energy of sums of every kind has forces that are its gradient, under every kind of method.
fn cloud(settings, nudge) {
    let w = new_world(settings);
    for i in 0..6 { w.particle(#{ pos: [0.45 * i + sin(7 * i) / 9, cos(3 * i) / 3, sin(i) / 4], vel: [sin(5 * i), cos(i), 0], mass: 1 + i / 5 }); }
    let first = w.bodies[0];
    first.pos += nudge;
    let density = w.pair_sum(#{ cutoff: 1 }, |a, b| b.mass * (1 - norm_squared(a.pos - b.pos)) ** 4);
    let dipole = w.pair_sum(#{ cutoff: 1 }, |a, b| (b.pos - a.pos) * (1 - norm_squared(a.pos - b.pos)) ** 4);
    let smooth = w.pair_sum(#{ cutoff: 1.2 }, |a, b| density.of(b) * (1.44 - norm_squared(a.pos - b.pos)) ** 4);
    w.potential(|p| sqrt(1 + density.of(p)) + norm_squared(dipole.of(p)) + 0.1 * smooth.of(p));
    w.pair_potential(#{ cutoff: 1.3 }, |a, b| density.of(a) * density.of(b) * (1.69 - norm_squared(a.pos - b.pos)) ** 3 / 20);
    w.potential(w.bodies[3], |p| density.of(first) * sin(p.pos.y));
    w.potential(w.bodies[3], |p| -density.of(first) * sin(p.pos.y) + density.of(first));
    w
}
for period in [[INF, INF, INF], [2.8, 3, INF]] {
    let settings = #{ periodic: period };
    let slope = |d| (cloud(settings, -1e-5 * d).energy - cloud(settings, 1e-5 * d).energy) / 2e-5;
    assert_close(cloud(settings, [0, 0, 0]).bodies[0].force, [vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)].map(slope), 1e-6);
    let ends = [];
    for method in ["auto", "rk4", "velocity_verlet", "implicit_midpoint", "radau"] {
        let w = cloud(settings + #{ integrator: method, dt: 0.005 }, [0, 0, 0]);
        let before = [w.energy, w.momentum];
        w.run(0.2);
        assert_close([w.energy, w.momentum], before, 2e-3);
        ends.push(w.bodies[0].pos);
        assert_close(ends[-1], ends[0], 1e-4);
    }
}

// Two birds that match their speeds: the difference decays at twice the rate, and the loss is the work.
let w = new_world(#{ track_work: true });
let birds = [0.1, -0.1].map(|speed| w.particle(#{ pos: [0, speed, 0], vel: [speed, 0, 0] }));
let flow = w.pair_sum(#{ cutoff: 1 }, |a, b| b.vel - a.vel);
w.force(|p| 0.7 * flow.of(p));
w.run(1);
assert_close([birds[0].vel.x, w.energy - w.work], [0.1 * exp(-1.4), 0.01], 1e-8);
