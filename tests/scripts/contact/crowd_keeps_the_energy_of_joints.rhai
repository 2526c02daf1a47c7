// Chains hang so close that they are a crowd. Their light links vibrate faster than `dt` under a heavy bob.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let link = 0.5 * vec3(sin(0.3), -cos(0.3), 0);
for i in 0..32 {
    let top = vec3(0, 0, 0.125 * i);
    let last = w.body(#{ shape: sphere(0.05), pos: top + link });
    w.hinge(last, #{ point: top });
    for j in 2..5 {
        let next = w.body(#{ shape: sphere(0.05), pos: top + j * link, mass: if j == 4 { 1000 } else { 1 } });
        w.hinge(next, last, #{ point: last.pos });
        last = next;
    }
}
let energy = w.energy;
w.run(0.8);
assert(w.stats.together > 0);
assert_close((w.energy - energy) / (32 * 1000 * 9.81 * 2 * (1 - cos(0.3))), 0, 1e-3);

// Spinning dumbbells hit the floor at all moments of a step, and each bounce is elastic.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ restitution: 1 });
let arm = vec3(0.1, -0.15, 0);
let pairs = linspace(0, 199, 200).map(|i| [arm, -arm].map(|r| {
    w.body(#{ shape: sphere(0.12), pos: vec3(0, 0.37 + 1.5e-4 * i, 0.3 * i) + r, vel: vec3(0, -2.5, 0) + cross([0, 0, 2], r), restitution: 1 })
}));
for pair in pairs { w.rod(pair[0], pair[1]); }
let energies = || pairs.map(|pair| sum(pair.map(|b| b.vel.norm_squared() / 2 + 9.81 * b.pos.y)));
let before = energies.call();
w.run(0.08);
assert(w.stats.together > 0);
assert_close(energies.call(), before, 0.06);
