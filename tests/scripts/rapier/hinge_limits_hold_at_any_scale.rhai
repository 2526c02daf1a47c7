// An arm that swings into its limit ends there, whatever its size.
for size in [0.001, 1, 100] {
    let w = new_world(#{ integrator: "rapier" });
    let arm = w.body(#{ shape: cuboid(size * vec3(1, 0.1, 0.1)), pos: [size / 2, 0], omega: [0, 0, 20], vel: [0, 10 * size] });
    let hinge = w.hinge(arm, #{ point: [0, 0, 0], limits: [-0.5, 0.5] });
    w.run(0.2);
    assert_close(hinge.angle, 0.5, 1e-6);
}
