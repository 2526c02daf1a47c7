// Friction holds a crowd of stacks on a platform that turns ever faster.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let table = w.body(#{ shape: cuboid([20, 1, 20]), pos: [0, -0.5, 0] });
w.animate(table, #{ rot: |t| rotation([0, 1, 0], 0.3 * (1 - cos(t))) });
let boxes = [];
for i in 0..45 { boxes.push(w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0.25 * (i % 3), 0.1 + 0.2 * div(i, 15), 0.25 * (div(i, 3) % 5)], friction: 0.6 })); }
let places = || boxes.map(|box| table.to_local(box.pos));
let start = places.call();
w.run(2);
assert(w.stats.together > 0);
assert_close(places.call(), start, 1e-5);
