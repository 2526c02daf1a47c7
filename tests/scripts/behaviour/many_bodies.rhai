// The fast passes over springs and gravitation, against the laws written as closures.
import "std/build" as build;
let compiles = new_world().force(|p| [0, 0]).compiled;
fn forces(w) { w.bodies.map(|p| p.force) }

// Springs in runs, in either direction and each with its own numbers, some with ends that meet.
for meets in [false, true] {
    let both = [false, true].map(|by_law| {
        let w = new_world();
        let all = [];
        let count = if compiles { 300 } else { 60 };
        for i in 0..count {
            let place = if meets && i == 41 { 40 } else { i };
            all.push(w.particle(#{ pos: [place, sin(place), cos(3 * place)], vel: [cos(i), 0, sin(2 * i)] }));
        }
        for gap in [1, 2, 37] {
            for i in gap..count {
                let k = if gap == 1 { 5.0 } else { 1 + i / 50 };
                let ends = if i % 3 == 0 { [all[i], all[i - gap]] } else { [all[i - gap], all[i]] };
                let plain = #{ k: k, damping: 0.1 * gap, rest: 0.9 * gap + i / 1000 };
                let law = #{ law: |length, rate| plain.k * (length - plain.rest) + plain.damping * rate };
                w.spring(ends[0], ends[1], if by_law { law } else { plain });
            }
        }
        forces(w)
    });
    assert_close(both[0], both[1], 1e-12);
}

// A tree's error falls with theta, and `auto` takes fixed steps.
fn cluster(theta) {
    let w = new_world();
    for i in 1..=3000 {
        let cell = [2, 3, 5].map(|n| 2 * (i * sqrt(n) % 1) - 1);
        w.particle(#{ pos: vec3(cell) * vec3(cell).norm_squared(), mass: 1 + i % 3 });
    }
    w.gravitation(#{ G: 1e-3, softening: 0.01, theta: theta });
    w
}
let direct = cluster(0);
let exact = forces(direct);
for pair in [[0.25, 1e-3], [0.5, 5e-3], [1, 3e-2]] {
    let w = cluster(pair[0]);
    let squares = forces(w).map(|force, i| (force - exact[i]).norm_squared() / exact[i].norm_squared());
    let error = sqrt(squares.reduce(|sum, square| sum + square, 0) / 3000);
    assert(error < pair[1] && error > pair[1] / 100, `${error} at ${pair[0]}`);
    assert_close(w.energy / direct.energy, 1, pair[1]);
    assert(w.stats.method == "multirate_verlet");
}
assert_throws(|| world.gravitation(#{ theta: 1.5 }), "from 0 to 1");

// Two fixed bodies at one place spoil no force on another, and two free ones are named.
for theta in [0, 0.5] {
    let w = new_world(#{ integrator: "euler" });
    w.gravitation(#{ G: 1, theta: theta });
    for i in 0..130 { w.particle(#{ pos: [i / 4, 0], fixed: i == 0 }); }
    w.particle(#{ fixed: true });
    w.step();
    w.particle(#{ name: "twin", pos: [50, 0] });
    w.particle(#{ name: "twin too", pos: [50, 0] });
    assert_throws(|| w.step(), "twin");
}

// Under a tree, `auto` honours a tolerance, and is accurate anyway for a few bodies.
for trial in [[0, #{}], [120, #{ rtol: 1e-8 }]] {
    let w = new_world(trial[1]);
    w.gravitation(#{ G: 1, theta: 0.5 });
    w.particle(#{ mass: 1e6, fixed: true });
    let planet = w.particle(#{ pos: [1, 0], vel: [0, 1000] });
    for i in 0..trial[0] { w.particle(#{ pos: [1e4 + i, 0], mass: 1e-9 }); }
    w.run(0.01);
    assert_close(planet.pos, [cos(10), sin(10), 0], 1e-5);
}
