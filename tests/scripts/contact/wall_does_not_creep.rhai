// Friction holds a wall on a slope, while a puck slides along its top and keeps it awake.
let w = new_world(#{ gravity: [0.5, -9.81, 0] });
w.plane(#{ friction: 0.6 });
let bricks = [];
for row in 0..4 {
    for i in 0..16 - row % 2 {
        bricks.push(w.body(#{ shape: cuboid([0.4, 0.2, 0.3]), pos: [0.41 * (i + row % 2 / 2), 0.1 + 0.2 * row], friction: 0.6 }));
    }
}
let plank = w.body(#{ shape: cuboid([6, 0.1, 0.3]), pos: [3.075, 0.85], mass: 5, friction: 0.6 });
let puck = w.body(#{ shape: cuboid([0.2, 0.1, 0.2]), pos: [0.5, 0.95], vel: [1.5, 0], friction: 0 });
w.run(0.2);
let start = bricks.map(|brick| brick.pos);
w.run(1.8);
assert(w.stats.together > 0);
assert_close(puck.pos.x, 0.5 + 1.5 * 2 + 0.5 * 2, 1e-5);
let creep = bricks.map(|brick, i| (brick.pos - start[i]).norm()).reduce(|most, it| max(most, it), 0);
assert(creep < 1e-6, `${creep} m`);
