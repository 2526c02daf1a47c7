// In so dense a gas, a ball often bounces several times in one step, into others that it was not heading for.
let w = new_world(#{ gravity: [0, -9.81, 0], planar: true });
w.plane(#{ restitution: 1 });
for side in [1, -1] { w.plane(#{ normal: [side, 0, 0], point: [-1.1 * side, 0, 0], restitution: 1 }); }
for i in 0..40 { w.body(#{ shape: sphere(0.1), restitution: 1, pos: [0.25 * (i % 8) - 0.9 + random(0, 0.03), 0.2 + 0.25 * div(i, 8)] }); }
let energy = w.energy;
let most = 0;
for i in 0..30 {
    w.run(0.1);
    most = max(most, w.kinetic_energy);
}
assert(w.stats.together > 0);
assert_close((w.energy - energy) / most, 0, 0.003);
