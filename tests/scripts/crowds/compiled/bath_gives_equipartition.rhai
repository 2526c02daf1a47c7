// The mean of what `read` gives at each frame after the first seconds.
fn average(w, seconds, read) {
    w.run(3);
    w.fps = 4;
    w.probe("it", read);
    w.run(seconds);
    mean(w.recorded("it").values)
}

// Oscillators have k x² = k T even at ω dt = 1.5, as BAOAB has.
let w = new_world(#{ integrator: "velocity_verlet", dt: 0.25 });
for i in 0..1000 { w.particle(#{ mass: 2 }); }
w.potential(|p| 36 * norm_squared(p.pos));
w.bath(#{ temperature: 0.5, rate: 3 });
assert_close(average(w, 50, |w| w.potential_energy / 1000), 0.75, 0.006);

// Each freedom that joints leave has k T / 2, under any fixed-step method.
for method in ["auto", "rk4", "symplectic_euler"] {
    let w = new_world(#{ integrator: method, dt: 0.02 });
    for i in 0..100 { w.rod(w.particle(#{ pos: [i, 0, 0] }), w.particle(#{ pos: [i, 1, 0], mass: 3 })); }
    w.bath(#{ temperature: 2, rate: 4 });
    assert_close(average(w, 15, |w| w.kinetic_energy / 100) / 5, 1, 0.035);
    assert(w.constraint_error < 1e-8);
}
for (freedoms, i) in [6, 1, 3] {
    let w = new_world(#{ dt: 0.02, planar: i == 2 });
    for j in 0..100 {
        let body = w.body(#{ pos: [j, 0, 0], inertia: [1, 2, 2.5] });
        if i == 1 { w.hinge(body, #{ point: [j, 1, 0], axis: [1, 1, 1] }); }
    }
    w.bath(#{ temperature: 2, rate: 4 });
    assert_close(average(w, 25, |w| w.kinetic_energy / 100) / freedoms, 1, 0.06);
}

// Over a floor the mean height is k T / m g.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{ restitution: 1 });
for i in 0..300 { w.particle(#{ pos: [0, 0.2, 0] }); }
w.bath(#{ temperature: 2, rate: 4 });
assert_close(average(w, 10, |w| w.center_of_mass.y), 0.2, 0.012);

// Each bath holds its own targets, a temperature may follow time, and the heat counts as work.
let w = new_world(#{ track_work: true });
let groups = [0, 1, 2].map(|group| linspace(0, 1, 1000).map(|i| w.particle(#{ vel: [1, 0, 0] })));
w.bath(groups[0], #{ temperature: 0, rate: 1 });
w.bath(groups[1], #{ temperature: |t| if t < 1 { 9 } else { 1 }, rate: 10 });
w.run(2);
assert_close([groups[0][0].vel.x, groups[2][0].vel.x, w.energy - w.work], [exp(-2), 1, 1500], 1e-8);
assert_close(mean(groups[1].map(|p| norm_squared(p.vel))), 3, 0.25);
