// Forks, snapshots, split runs and hooks that only look change no bit of a world that is stepped by islands.
fn scene() {
    let w = new_world(#{ gravity: [0, -9.81, 0], track_work: true });
    w.plane(#{ friction: 0.5 });
    let shapes = [cuboid([0.4, 0.3, 0.4]), sphere(0.2), cylinder(0.2, 0.3), capsule(0.1, 0.2)];
    for i in 0..36 {
        let pos = [i % 3 * 0.5 + div(i, 9) * 0.1, 0.25 + div(i, 9) * 0.45, div(i, 3) % 3 * 0.5];
        w.body(#{ shape: shapes[i % 4], pos: pos, friction: 0.4, restitution: 0.2 });
    }
    w.rod(w.bodies[34], w.bodies[35]);
    w.body(#{ shape: shapes[0], pos: [9, 0.15, 0] });
    w.body(#{ shape: shapes[1], pos: [9, 0.8, 0], restitution: 0.5 });
    w.force(|b| -0.1 * b.vel);
    w
}
fn state(w) {
    w.bodies.map(|b| [b.pos, b.vel, b.rot, b.omega])
}
let whole = scene();
let balance = whole.energy;
whole.run(0.6);
assert_close(whole.energy - whole.work, balance, 1e-6);

let w = scene();
w.on_collision(|hit| {});
w.when(|w| w.bodies[37].pos.y - 0.6, |w| {});
w.run(0.2345);
let snapshot = w.snapshot();
let fork = w.fork();
w.run(0.1);
w.restore(snapshot);
for copy in [fork, w] {
    copy.run(0.6 - 0.2345);
    assert(state(copy) == state(whole));
}
