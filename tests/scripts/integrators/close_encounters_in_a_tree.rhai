// With a tree's `theta`, `auto` follows encounters that are over within one `dt`.
fn among_dust() {
    let w = new_world();
    w.gravitation(#{ G: 1, theta: 0.5 });
    for i in 0..100 { w.particle(#{ pos: [100 + i, 0], mass: 1e-12 }); }
    w
}

// An orbit of a = 0.02 and e = 0.9 keeps its energy in every frame, and is back at apocentre after 20 periods.
let w = among_dust();
let speed = sqrt(2 / 0.02 * 0.1 / 1.9);
let a = w.particle(#{ pos: [0.019, 0], vel: [0, speed / 2] });
let b = w.particle(#{ pos: [-0.019, 0], vel: [0, -speed / 2] });
w.on_frame(|w| assert_close(w.energy, -1 / (2 * 0.02), 1e-4));
w.run(20 * TAU * sqrt(0.02 ** 3 / 2));
assert_close(a.pos, [0.019, 0, 0], 1e-6);

// A comet that passes a fixed star between two steps turns by 2 atan(G M / b v²).
let w = among_dust();
w.particle(#{ fixed: true });
let comet = w.particle(#{ pos: [-5.03, 0.001], vel: [50, 0], mass: 1e-9 });
w.run(0.2);
assert_close(atan2(-comet.vel.y, comet.vel.x), 2 * atan(1 / (0.001 * 50 ** 2)), 2e-3);

// Twenty planets with years of 0.006 to 0.03 keep their circles.
let w = among_dust();
w.particle();
let radii = linspace(0.01, 0.03, 20);
let planets = radii.map(|r| w.particle(#{ pos: [r, 0], vel: [0, 1 / sqrt(r)], mass: 1e-12 }));
w.run(0.05);
assert_close(planets.map(|p, i| p.pos.norm() / radii[i]), radii.map(|r| 1), 2e-3);

// The method stays when bodies leave.
for i in 0..50 { w.remove(w.bodies[0]); }
assert(w.stats.method == "multirate_verlet");

let w = among_dust();
for x in [-0.01, 0.01] { w.particle(#{ pos: [x, 0] }); }
assert_throws(|| w.run(0.1), "softening");
