// What rapier refuses, that `auto` never takes it, and that copies of a world go on alike.
fn heap(count) {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "rapier" });
    w.plane(#{ friction: 0.5 });
    let shapes = [cuboid([0.4, 0.3, 0.4]), sphere(0.2), cylinder(0.2, 0.3)];
    for i in 0..count {
        let pos = [i % 5 * 0.5 + div(i, 25) * 0.1, 0.25 + div(i, 25) * 0.45, div(i, 5) % 5 * 0.5];
        w.body(#{ shape: shapes[i % 3], pos: pos, friction: 0.4, restitution: 0.2 });
    }
    w
}

let w = heap(200);
w.integrator = "auto";
assert(w.stats.method != "rapier");
let refused = [
    ["track_work", |w| w.track_work = true],
    ["static_friction", |w| w.bodies[0].static_friction = 0.9],
    ["rolling_friction", |w| w.bodies[0].rolling_friction = 0.01],
    ["max_stretch", |w| w.spring(w.bodies[0], w.bodies[1], #{ k: 1, max_stretch: 0.1 })],
    ["constraint", |w| w.constraint(w.bodies[0], |b| b.pos.x)],
    ["`mass`", |w| w.particle(#{ pos: [9, 9], mass: 1e24 })],
];
for trial in refused {
    let w = heap(2);
    trial[1].call(w);
    assert_throws(|| w.step(), trial[0]);
    assert(w.time == 0);
}

fn state(w) {
    w.bodies.map(|b| [b.pos, b.vel, b.rot, b.omega])
}
let whole = heap(100);
whole.step(80);

// Forks and snapshots in mid-contact, and an event that stops the run within a step, change no bit.
let w = heap(100);
w.step(40);
let fork = w.fork();
let snapshot = w.snapshot();
w.step(40);
fork.step(40);
assert(state(w) == state(whole) && state(fork) == state(whole));
w.restore(snapshot);
w.when(|w| w.time - 0.555, |w| w.stop());
w.run(1);
assert_close(w.time, 0.555, 1e-12);
for copy in [w.fork(), w] {
    copy.run(0.245);
    assert(state(copy) == state(whole));
}
