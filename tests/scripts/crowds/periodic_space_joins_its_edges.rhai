// A spring, a pair force and an impact each see the nearest image, and positions are never wrapped.
fn two(settings) {
    let w = new_world(#{ periodic: [4, INF, INF] } + settings);
    w.particle(#{ pos: [0.3, 0, 0], radius: 0.1, restitution: 1 });
    w.particle(#{ pos: [11.5, 0, 0], radius: 0.1, restitution: 1 });
    w
}
for method in ["auto", "rk4", "velocity_verlet", "implicit_midpoint", "radau"] {
    for kind in ["spring", "potential", "force"] {
        let w = two(#{ integrator: method, dt: 0.002 });
        let b = w.bodies;
        switch kind {
            "spring" => assert_close(w.spring(b[0], b[1], #{ k: 2, rest: 0.6 }).length, 0.8, 1e-12),
            "potential" => w.pair_potential(#{ cutoff: 2 }, |a, b| (distance(a.pos, b.pos) - 0.6) ** 2),
            _ => w.pair_force(#{ cutoff: 2 }, |a, b| 2 * (distance(a.pos, b.pos) - 0.6) * normalize(b.pos - a.pos)),
        }
        assert_close(w.virial, -0.8 * 0.4, 1e-8);
        w.run(1);
        assert_close([b[0].pos.x, b[1].pos.x], [0.2 + 0.1 * cos(2), 11.6 - 0.1 * cos(2)], 1e-5);
    }
    // Equal masses swap their speeds, around and around.
    let w = two(#{ integrator: method, particle_collisions: true });
    let first = w.bodies[0];
    first.vel = [-1, 0, 0];
    w.run(5);
    assert_close(w.bodies.map(|p| p.pos.x), [0.3 - 0.6 - 0.8, 11.5 - 3.6], 1e-7);
}

// A spring's rest length starts as the distance to the nearest image, so a ring closes through the edge.
let w = new_world(#{ periodic: [8, INF, INF] });
let ring = linspace(0, 7, 8).map(|i| w.particle(#{ pos: [i, 0, 0], vel: [0.01 * cos(PI * i / 4), 0, 0] }));
for i in 0..8 { assert_close(w.spring(ring[i], ring[(i + 1) % 8], #{ k: 1 }).rest, 1, 1e-12); }
let omega = 2 * sin(PI / 8);
assert_close(w.modes().frequencies.filter(|f| f > 1e-3)[0], omega / (2 * PI), 1e-6);
w.run(3);
assert_close(ring[0].pos.x, 0.01 * sin(3 * omega) / omega, 1e-8);
