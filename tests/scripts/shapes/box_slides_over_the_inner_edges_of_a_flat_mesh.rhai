// A box without friction keeps its velocity across the edges between level triangles.
world.gravity = [0, -9.81, 0];
let lane = mesh("../../meshes/lane.obj");
world.body(#{ shape: lane, pos: lane.center, fixed: true });
let slider = world.body(#{ shape: cuboid([0.3, 0.1, 0.3]), pos: [0, 0.05, 0.1], vel: [3, 0, 0] });
world.run(1.4);
assert_close(slider.vel, [3, 0, 0], 1e-3);
assert_close(slider.pos, [4.2, 0.05, 0.1], 1e-3);
world.duration = 0;
