// An island with few contacts keeps exact events beside a crowd, and hooks hear of them at their own times.
world.gravity = [0, -9.81, 0];
world.plane(#{});
let shapes = [cuboid([0.4, 0.3, 0.5]), sphere(0.22)];
for i in 0..36 {
    world.body(#{ shape: shapes[i % 2], pos: [20 + 0.6 * (i % 3), 0.4 + 0.6 * div(i, 9), 0.6 * (div(i, 3) % 3)], rot: rotation([1, 2, 3], 0.1 * i), friction: 0.5 });
}
let ball = world.body(#{ shape: sphere(0.1), pos: [0, 1.1, 0], restitution: 0.8 });
let sled = world.body(#{ shape: cuboid([0.4, 0.1, 0.4]), pos: [0, 0.05, 3], vel: [2, 0, 0], friction: 0.3 });
let bob = world.particle(#{ pos: [1, 3, -5] });
world.spring(bob, [0, 3, -5], #{ k: 4, rest: 0 });
let hits = [];
let tops = [];
world.on_collision(|hit, w| if hit.a == ball { hits.push([hit.time, w.time, ball.vel.y]); });
world.when(|| ball.vel.y, #{ direction: -1 }, || tops.push(ball.pos.y));
let turns = [];
world.when(|| ball.vel.y, #{ direction: 1 }, |w| turns.push(w.time));
world.run(1);

let fall = sqrt(2 / 9.81);
assert(world.stats.together > 0 && turns.is_empty());
assert_close(hits, [[fall, fall, 0.8 * 9.81 * fall]], 1e-8);
assert_close(tops, [0.1 + 0.64], 1e-8);
assert_close(sled.pos.x, 4 / (2 * 0.3 * 9.81), 1e-7);
assert_close(bob.pos.x, cos(2), 1e-7);
assert(sled.asleep && !ball.asleep);
world.duration = 0;
