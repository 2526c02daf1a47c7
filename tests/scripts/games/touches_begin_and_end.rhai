fn listen(w) {
    w.data.seen = [];
    w.on_touch(|touch, w| w.data.seen.push([touch.time, if touch.begins { 1 } else { 0 }]));
}

// A box lands at √(2h / g), and stays in touch until it is thrown up.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{});
let block = w.body(#{ shape: cuboid([1, 1, 1]), pos: [0, 1.75, 0] });
listen(w);
w.run(3);
assert_close(w.data.seen, [[0.5, 1]], 1e-4);
block.vel = [0, 5, 0];
w.run(1.5);
assert_close(w.data.seen, [[0.5, 1], [3, 0], [4, 1]], 0.01);

// A bounce is a touch that ends at once.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{ restitution: 1 });
w.body(#{ shape: sphere(0.5), pos: [0, 1.75, 0] });
listen(w);
w.run(2);
assert_close(w.data.seen, [[0.5, 1], [0.5, 0], [1.5, 1], [1.5, 0]], 0.01);

// Edits count: a body is put into a sensor, taken out, put back and removed.
let w = new_world();
w.body(#{ shape: sphere(1), fixed: true, sensor: true });
let coin = w.body(#{ shape: sphere(0.1), pos: [5, 0, 0] });
listen(w);
for x in [0, 5, 0] { w.run(1); coin.pos = [x, 0, 0]; }
w.run(1);
w.remove(coin);
w.run(1);
assert_close(w.data.seen, [[1, 1], [2, 0], [3, 1], [4, 0]], 1e-9);

// Each ball of a shower falls once through a sensor, also under time-stepping.
for method in ["auto", "rapier"] {
    let w = new_world(#{ gravity: [0, -10, 0], dt: 1 / 60, integrator: method });
    w.plane(#{ friction: 0.5 });
    w.body(#{ shape: cuboid([50, 0.1, 50]), pos: [0, 3, 0], fixed: true, sensor: true, hits: ["balls"] });
    for i in 0..120 { w.body(#{ shape: sphere(0.2), pos: [i % 6, 4 + div(i, 30) / 2, div(i, 6) % 5], layer: "balls" }); }
    w.data.counts = [0, 0];
    w.on_touch(|touch, w| if touch.a.sensor { w.data.counts[if touch.begins { 0 } else { 1 }] += 1; });
    w.run(1.2);
    assert(w.data.counts == [120, 120], `${method}: ${w.data.counts}`);
}
