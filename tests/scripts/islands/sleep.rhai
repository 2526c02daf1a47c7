// What rests sleeps, and wakes for whatever could move it.
fn yard() {
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.plane(#{ friction: 0.5, name: "floor" });
    for i in 0..20 { w.body(#{ shape: cuboid([1, 1, 1]), pos: [3 * i, 0.5, 0], friction: 0.5 }); }
    w
}
let w = yard();
let table = w.body(#{ shape: cuboid([2, 1, 2]), pos: [0, 0.5, 9], fixed: true });
let cup = w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0, 1.1, 9] });
let push = 0.0;
w.force(w.bodies[1], |b| [push, 0, 0]);
w.run(0.1);
assert(w.bodies.all(|b| b.asleep || b.fixed));
assert_close(sum(cup.contacts.map(|c| c.normal_force)), 9.81, 1e-9);

let fall = 9.81 * 0.01 / 2;
for trial in [
    [|w| w.remove(table), cup, [0, -fall, 0]],
    [|w| table.pos.y -= 5, cup, [0, -fall, 0]],
    [|w| cup.vel = [1, 0, 0], cup, [0.1, 0, 0]],
    [|w| w.gravity = [0, 9.81, 0], cup, [0, fall, 0]],
    [|w| w.spring(cup, [0, 1e6 + 1.1, 9], #{ k: 2 * 9.81e-6, rest: 0 }), cup, [0, fall, 0]],
    [|w| w.body(#{ shape: sphere(0.05), pos: [-0.2, 1.1, 9], vel: [1, 0, 0], restitution: 1 }), cup, ()],
    [|w| push = 9.81, w.bodies[1], [fall / 2, 0, 0]],
] {
    let change = trial[0];
    let body = trial[1];
    let move = trial[2];
    let before = w.snapshot();
    let start = body.pos;
    change.call(w);
    w.run(0.1);
    assert(!body.asleep && (w.bodies[5].asleep || w.gravity.y > 0));
    if move != () { assert_close(body.pos - start, move, 1e-6); }
    w.restore(before);
}

// A force that reads the time may start at any moment, and an animated body pushes.
let w = yard();
w.force(w.bodies[0], |b| [if w.time > 0.503 { 9.81 } else { 0.0 }, 0, 0]);
let ram = w.body(#{ shape: cuboid([1, 0.5, 1]), pos: [9, 0.5, -2] });
w.animate(ram, #{ pos: |t| [9, 0.5, -2 + 2 * t] });
w.run(0.603);
assert_close(w.bodies[0].pos.x, fall / 2, 1e-6);
assert_close(w.bodies[3].pos.z, 0.206, 1e-6);
