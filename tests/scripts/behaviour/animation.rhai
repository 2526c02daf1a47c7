// A path may follow another animated body, in either order, or a free one.
world.dt = 0.1;
world.gravity = [0, -3, 0];
let leader = world.particle();
let follower = world.particle();
let stone = world.particle();
world.animate(follower, #{ pos: |t| leader.pos + stone.pos });
let drive = world.animate(leader, #{ pos: |t| [t * t, 0] });
world.run(1);
assert_close([follower.pos, follower.vel, follower.acceleration], [[1, -1.5], [2, -3], [2, -3]], 1e-6);
assert_throws(|| leader.pos = [0, 0], "animation");

// Set free, a body keeps its velocity. One can't follow itself.
drive.enabled = false;
world.run(1);
assert_close(leader.pos, [3, -1.5], 1e-9);
world.animate(stone, #{ pos: |t| stone.pos + [1, 0] });
assert_throws(|| world.step(), "depends on where that body is");
