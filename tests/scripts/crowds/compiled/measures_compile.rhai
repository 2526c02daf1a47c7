// Probes and frame hooks that loop over a crowd give what the interpreter gives.
for i in 0..200 { world.particle(#{ pos: 4 * vec3(random(), random(), random()), vel: [random(), 1, 0], mass: 1 + random(), data: #{ kind: i % 2 } }); }
let atoms = world.bodies;
let starts = atoms.map(|p| p.pos);
let near = world.pair_sum(#{ cutoff: 1 }, |a, b| 1);
let readings = [
    |w| mean(w.bodies.map(|p| norm(p.vel))),
    |w| sum(atoms.map(|p| p.mass * p.pos)),
    |w| { let total = 0; for (p, i) in atoms { total += norm_squared(p.pos - starts[i]); } total / atoms.len() },
    |w| { let top = -INF; for p in w.bodies { if p.pos.y > top { top = p.pos.y; } } top },
    |w| atoms.filter(|p| p.data.kind == 1 && p.pos.x > 2).len(),
    |w| max(atoms.map(|p| near.of(p))) + min(atoms.map(|p| p.pos.x)) + std(atoms.map(|p| p.vel.x)),
    |w| atoms.reduce(|total, p| total + p.vel.x * w.time, 0),
    |w| (2 * w.kinetic_energy + w.virial) / 3,
    |w| { let total = 0.0; for i in 0..200 { total += distance(atoms[i].pos, starts[i]); } total },
    |w| if atoms.some(|p| p.pos.x > 4.2) { 1 } else { 0 },
];
let probes = readings.map(|read, i| world.probe(`p${i}`, read));
for round in 0..2 {
    world.run(0.5);
    for (read, i) in readings {
        assert(probes[i].compiled, `probe ${i}`);
        assert_close(world.recorded(`p${i}`).values[-1], read.call(world), 1e-9);
    }
    let p = atoms[7];
    p.data.kind = 0;
    p.mass = 9;
}

// A thermostat of one's own, Berendsen's: the kinetic energy relaxes as exp(−2t).
let w = new_world();
for i in 0..50 { w.particle(#{ vel: [2, 0, 0] }); }
assert(w.force(|p| p.mass * (25 / w.kinetic_energy - 1) * p.vel).compiled);
w.run(1);
assert_close(w.kinetic_energy, 25 + 75 * exp(-2), 1e-6);
world.duration = 0;

// Two loops count each pair of a ring twice.
let w = new_world();
for i in 0..24 { w.particle(#{ pos: [cos(TAU * i / 24), sin(TAU * i / 24)] }); }
w.probe("near", |w| { let count = 0; for a in w.bodies { for b in w.bodies { if distance(a.pos, b.pos) < 0.3 { count += 1; } } } count });
w.step();
assert_close(w.recorded("near").values[0], 3 * 24, 0);
