// Each edit wakes the sleepers that it could move, and no others.
let w = new_world(#{ gravity: [1, -9.81, 0] });
let cube = cuboid([1, 1, 1]);
let tables = [];
let lower = [];
let upper = [];
for i in 0..20 {
    tables.push(w.body(#{ shape: cuboid([3, 1, 2]), pos: [0, -0.5, 3 * i], fixed: true, friction: 0.5 }));
    lower.push(w.body(#{ shape: cube, pos: [0, 0.5, 3 * i] }));
    upper.push(w.body(#{ shape: cube, pos: [0, 1.5, 3 * i], friction: 0.5 }));
}
let far = w.particle(#{ pos: [-50, 0, 0] });
let slack = w.spring(upper[8], [0, 9, 24], #{ k: 0, rest: 0 });
let edits = [
    || w.remove(lower[0]),
    || w.remove(tables[1]),
    || tables[2].pos = [0, -0.6, 6],
    || tables[3].friction = 0.001,
    || upper[4].friction = 0.001,
    || upper[5].vel = [0, 1, 0],
    || w.spring(upper[6], [0, 9, 18], #{ k: 3, rest: 0 }),
    || tables[7].fixed = false,
    || slack.k = 3,
    || w.body(#{ shape: sphere(0.3), pos: [-0.9, 1.5, 27], vel: [5, 0, 0] }),
    || w.rod(upper[10], w.particle(#{ pos: [0, 4, 30], vel: [0, 9, 0] })),
];
w.run(0.1);
for (edit, at) in edits {
    far.mass += 1;
    w.remove(w.particle(#{ pos: [-60, 0, 0] }));
    w.run(0.02);
    assert(upper.extract(at).all(|body| body.asleep), `before edit ${at}`);
    let before = upper[at].pos;
    edit.call();
    w.run(0.1);
    assert((upper[at].pos - before).norm() > 1e-3, `edit ${at}`);
}
assert_close(upper[19].pos, [0, 1.5, 57], 1e-9);

// A large island sleeps with its forces, which an edit outdates, in a fork too.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
for row in 0..9 {
    for i in 0..9 - row { w.body(#{ shape: cube, pos: [1.05 * (i + row / 2), 0.5 + row, 0], friction: 0.5 }); }
}
w.run(0.5);
for it in [w.fork(), w] {
    let top = it.bodies[-1];
    assert(top.asleep);
    assert_close(sum(top.contacts.map(|c| c.normal_force)), 9.81, 1e-3);
    top.mass = 10;
    assert_close(sum(top.contacts.map(|c| c.normal_force)), 98.1, 1e-2);
}

// A sleeping box that gets a lower shape falls onto the floor.
{
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.plane(#{ friction: 0.5 });
    let boxes = [];
    for i in 0..30 { boxes.push(w.body(#{ shape: cuboid([1, 2, 1]), pos: [4 * i, 1, 0] })); }
    w.run(0.5);
    assert(boxes[3].asleep);
    boxes[3].shape = cuboid([2, 1, 1]);
    w.run(1);
    assert_close([boxes[3].pos.y, boxes[4].pos.y], [0.5, 1], 1e-4);
}
