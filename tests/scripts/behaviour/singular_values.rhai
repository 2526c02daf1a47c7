// Energies of singular values and of the polar factor have the right forces, at rest too.
fn forces(energy, f) {
    let w = new_world();
    let rest = [vec3(0, 0, 0), vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)];
    let bodies = rest.map(|x| w.particle(#{ pos: f * x }));
    w.element_potential([#{ bodies: bodies }], |e| {
        let x = e.bodies.map(|p| p.pos);
        energy.call(transpose(matrix([x[1] - x[0], x[2] - x[0], x[3] - x[0]])))
    });
    transpose(matrix([1, 2, 3].map(|i| bodies[i].force)))
}

// Both are |F − R|², whose gradient is 2 (F − R).
let by_values = |f| sum(singular_values(f).map(|s| (s - 1) ** 2));
let by_polar = |f| { let d = f - polar(f); trace(transpose(d) * d) };
let turn = rotation([1, 2, 3], 0.7);
let r = transpose(matrix([vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)].map(|axis| turn * axis)));
for stretches in [[1, 1, 1], [2, 2, 2], [1.5, 1.5, 0.7], [0.5, 1.2, 3]] {
    let f = r * diagonal(stretches);
    for energy in [by_values, by_polar] { assert_close(forces(energy, f), -2 * (f - r), 1e-6); }
}
