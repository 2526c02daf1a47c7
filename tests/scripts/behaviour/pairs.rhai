// With a cutoff, a pair force sums over exactly the near pairs, in any subset and order of targets.
world.seed = 5;
for i in 0..70 { world.particle(#{ pos: [random(0, 4), random(0, 4), random(0, 2)], mass: random(1, 2) }); }
let some = world.bodies.filter(|p| p.id % 7 != 3);
some.reverse();
let law = |a, b| a.mass * (b.pos - a.pos);
world.pair_force(some, #{ cutoff: 0.9 }, law);
for (p, i) in some.extract(0, 12) {
    let expected = vec3(0, 0, 0);
    for (q, j) in some {
        if j != i && p.pos.distance(q.pos) < 0.9 { expected += if i < j { law.call(p, q) } else { -law.call(q, p) }; }
    }
    assert_close(p.force, expected, 1e-13);
}
assert_close(world.bodies[3].force, [0, 0, 0], 0);

// The engine's gravitation is the script's.
let native = new_world();
let scripted = new_world();
for p in world.bodies.extract(0, 11) { for w in [native, scripted] { w.particle(#{ pos: p.pos, mass: p.mass }); } }
native.gravitation(#{ G: 2, softening: 0.1 });
scripted.pair_potential(|a, b| -2 * a.mass * b.mass / sqrt((a.pos - b.pos).norm_squared() + 0.01));
assert_close(native.bodies.map(|p| p.force), scripted.bodies.map(|p| p.force), 1e-8);
assert_close(native.energy, scripted.energy, 1e-11);
