// Whatever puts energy in or takes it out is counted in `work`.
import "std/build" as build;
for add in [
    |w, a, b| w.spring(a, b, #{ k: 3, damping: 0.4, rest: 0.5 }),
    |w, a, b| w.spring(a, |t| [sin(t), 2, t], #{ k: 3, damping: 0.4 }),
    |w, a, b| w.spring(a, |t| b.pos + [0, 2 + sin(t)], #{ k: 3, rest: 1 }),
    |w, a, b| w.spring(a, b, #{ law: |length, rate, t| length ** 3 + 0.1 * rate * t }),
    |w, a, b| w.force(|p, t| [cos(t), -p.vel.y]),
    |w, a, b| { let q = w.variable(0, || a.vel.x); w.potential(|p| q.value * p.pos.y); w.spring(b, |t| [q.value, 2], #{ k: 1 }) },
    |w, a, b| { a.mass = |w| 2 + sin(w.time); w.gravitation(#{ G: 0.1, softening: 1 }); w.potential(|p| p.mass * p.pos.x) },
    |w, a, b| w.potential(|p, t| (p.pos.x - sin(t)) ** 2),
    |w, a, b| w.potential(a, |p| (p.pos - b.pos).norm_squared()),
    |w, a, b| w.potential(|p| (p.pos - world.center_of_mass).norm_squared()),
    |w, a, b| w.pair_potential(#{ cutoff: 50 }, |a, b, t| (1 + t) * a.pos.distance(b.pos)),
    |w, a, b| { w.animate(b, #{ pos: |t| [2 + t, sin(t)] }); w.spring(a, b, #{ k: 2, damping: 0.3 }); w.gravitation(#{ G: 0.1 }); },
    |w, a, b| w.wind(w.surface([a, b, w.particle(#{ pos: [0, 1, 1] })], [[0, 1, 2]]), |pos, t| [t, pos.x, 1]),
] {
    let w = new_world(#{ gravity: [0, -1, 0], dt: 0.005, track_work: true, integrator: "rk4" });
    let a = w.particle(#{ vel: [0, 1, 0.3] });
    let b = w.particle(#{ pos: [2, 0], vel: [0.2, -0.4], mass: 2 });
    add.call(w, a, b);
    let start = w.energy;
    w.run(0.5);
    assert(abs(w.work) > 1e-6 || w.power == 0 || abs(w.energy - start) < 1e-8);
    assert_close(w.energy - w.work, start, 1e-8);
}

// Newton's method copes with `track_work`. A push of sin t does the work (1 − cos t)² / 2.
for trial in [["backward_euler", 5e-2], ["implicit_midpoint", 1e-4], ["implicit_trapezoid", 1e-4]] {
    let w = new_world(#{ integrator: trial[0], track_work: true });
    w.particle();
    w.force(|p, t| [sin(t), 0]);
    w.run(3);
    assert_close(w.work, (1 - cos(3)) ** 2 / 2, trial[1]);

    let towed = new_world(#{ integrator: trial[0], track_work: true });
    towed.spring(towed.particle(), |t| [t - 5, 0], #{ k: 1 });
    let before = towed.energy;
    towed.run(3);
    assert_close(towed.energy - before, towed.work, trial[1]);
}
