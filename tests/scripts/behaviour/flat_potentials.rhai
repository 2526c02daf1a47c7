// Where a potential is constant its force is 0, however steep its parts are.
for energy in [
    |p| { let depth = max(0, 1 - p.pos.x); depth * depth * sqrt(depth) },
    |p| max(0, 1 - p.pos.x) ** 0.5,
    |p| acos(clamp(p.pos.x, -1, 1)) ** 2,
    |p| 1 / cosh(400 * p.pos.x) ** 2,
    |p| 1 / (1 + exp((p.pos.norm() - 1) / 0.002)),
    |p| (p.pos - [3, 0]).norm() ** 2,
] {
    let w = new_world();
    let p = w.particle(#{ pos: [3, 0] });
    w.potential(energy);
    assert_close(p.force, [0, 0, 0], 1e-15);
}
