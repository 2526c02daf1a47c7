// Under rapier too, a ball without friction keeps its velocity across the edges between level triangles.
world.integrator = "rapier";
world.gravity = [0, -9.81, 0];
let lane = mesh("../../meshes/lane.obj");
world.body(#{ shape: lane, pos: lane.center, fixed: true });
let slider = world.body(#{ shape: sphere(0.05), pos: [0, 0.05, 0.1], vel: [3, 0, 0] });
world.run(1.4);
assert_close(slider.vel, [3, 0, 0], 0.03);
assert_close(slider.pos, [4.2, 0.05, 0.1], 0.03);
world.duration = 0;
