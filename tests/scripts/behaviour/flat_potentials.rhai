// Where a potential is constant its force is 0, however steep its parts are.
for energy in [
    |p| { let depth = max(0, 1 - p.pos.x); depth * depth * sqrt(depth) },
    |p| max(0, 1 - p.pos.x) ** 0.5,
    |p| acos(clamp(p.pos.x, -1, 1)) ** 2,
    |p| 1 / cosh(400 * p.pos.x) ** 2,
    |p| 1 / (1 + exp((p.pos.norm() - 1) / 0.002)),
    |p| (p.pos - [3, 0]).norm() ** 2,
    |p| sqrt(2 * p.pos.y * p.pos.y + p.pos.z ** 2 / 3) ** 2,
    |p| if p.pos.y <= 0 { 100 * (-p.pos.y) ** 2.5 } else { 0 },
] {
    let w = new_world();
    let p = w.particle(#{ pos: [3, 0] });
    w.potential(energy);
    assert_close(p.force, [0, 0, 0], 1e-12);
}

// At a tie, `min` and `max` have the mean of their slopes, so smooth sums of them are right.
for row in [[|p| max(p.pos.y, 0) + min(p.pos.y, 0), -1], [|p| 1e4 * min(p.pos.y, 0) ** 2, 0], [|p| min(-p.pos.y, -p.pos.x) + max(-p.pos.x, -p.pos.y), 1]] {
    let w = new_world();
    let p = w.particle();
    w.potential(row[0]);
    assert_close(p.force.y, row[1], 1e-10);
}
