// Σ r·f is −dU/ds where all is scaled by s. For a joint it follows from the tension.
fn scaled(s, add) {
    let w = new_world(#{ periodic: [3 * s, 3 * s, 3 * s], gravity: [0, -5, 0] });
    add.call(w, [0, 1, 2, 3, 4].map(|i| w.particle(#{ pos: s * vec3(0.6 * i, sin(i) / 2, cos(2 * i) / 3) })));
    w.force(|p| [1, 2, 3]);
    w
}
for add in [
    |w, b| w.spring(b[0], b[4], #{ k: 3, rest: 0.2 }),
    |w, b| w.pair_potential(#{ cutoff: 1.4 }, |a, b| exp(-distance(a.pos, b.pos))),
    |w, b| { let n = w.pair_sum(#{ cutoff: 1.4 }, |a, b| (1.4 - distance(a.pos, b.pos)) ** 2); w.potential(|p| -sqrt(n.of(p))) },
    |w, b| w.element_potential([#{ bodies: [b[0], b[1], b[2]] }], |e| norm(cross(e.bodies[1].pos - e.bodies[0].pos, e.bodies[2].pos - e.bodies[0].pos))),
] {
    let energy = |s| { let w = scaled(s, add); w.gravity = [0, 0, 0]; w.potential_energy };
    assert_close(scaled(1, add).virial, (energy.call(1 - 1e-5) - energy.call(1 + 1e-5)) / 2e-5, 1e-6);
}

// A dumbbell that spins, and two stars that circle: the virial is −Σ m v².
for join in [|w, a, b| w.rod(a, b), |w, a, b| w.gravitation(#{ G: 16 })] {
    let w = new_world();
    join.call(w, w.particle(#{ pos: [6, 0, 0], vel: [0, 2, 0] }), w.particle(#{ pos: [4, 0, 0], vel: [0, -2, 0] }));
    assert_close(w.virial, -8, 1e-9);
}
