// Forces between pairs of bodies, together with joints or contact, under implicit methods. Up to 24
// bodies the Jacobian is taken by differences, and beyond that it is assembled.
import "std/build" as build;

// A lattice lands on a plane without friction, so it gets no push sideways.
for method in ["radau", "implicit_midpoint"] {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: method });
    w.plane();
    let jelly = build::lattice(w, #{ counts: [3, 3, 3], size: [0.4, 0.4, 0.4], origin: [0, 0.05, 0], mass: 2, k: 800, damping: 5 });
    let energy = w.energy;
    w.run(0.13);
    assert_close(w.center_of_mass.x, 0.2, 1e-6);
    assert(jelly.particles.all(|p| p.pos.y > -1e-5) && w.energy < energy, method);
}

// Gravitation and a rod keep the momentum and the rod's length.
for count in [24, 25] {
    for method in ["radau", "bdf", "backward_euler", "linearly_implicit_euler", "implicit_trapezoid"] {
        let w = new_world(#{ integrator: method });
        let all = [];
        for i in 0..count { all.push(w.particle(#{ pos: [i, i % 3] })); }
        w.gravitation(#{ G: 0.01 });
        w.rod(all[0], all[3]);
        w.run(0.03);
        assert_close(distance(all[0].pos, all[3].pos), 3, 1e-8);
        assert_close(w.momentum, [0, 0, 0], 1e-9);
    }
}

// Beside a cloth on a floor, all rows are solved once a step. A truss with a rod to spare keeps spinning there.
let w = new_world(#{ integrator: "backward_euler" });
w.plane();
build::cloth(w, #{ rows: 5, cols: 5, origin: [5, 1, 0], k: 1 });
let corners = [];
for i in 0..5 {
    let arm = vec3(cos(i), sin(i), cos(3 * i));
    corners.push(w.particle(#{ pos: arm + [0, 3, 0], vel: vec3(1, 2, 3).cross(arm) }));
    for j in 0..i { w.rod(corners[i], corners[j]); }
}
let momentum = w.momentum;
w.run(0.3);
assert_close(w.momentum, momentum, 1e-9);
assert(w.stats.together > 0 && w.constraint_error < 1e-9);
