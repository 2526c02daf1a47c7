// A cloth dropped across a thin rail, between its particles, hangs on it under any method.
import "std/build" as build;
for method in [["auto", 0.01], ["backward_euler", 0.01], ["linearly_implicit_euler", 0.01], ["implicit_midpoint", 0.01], ["rk4", 0.002], ["velocity_verlet", 0.002]] {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: method[0], dt: method[1] });
    let rail = w.body(#{ shape: capsule(0.01, 3), rot: rotation([1, 0, 0], PI / 2), fixed: true, friction: 0.8 });
    let sheet = build::cloth(w, #{ rows: 6, cols: 4, size: [1, 0.6], origin: [-0.5, 0.05, -0.3], mass: 0.2, k: 100, damping: 0.1, bend: false });
    w.run(1);
    assert(w.center_of_mass.y > -0.6, `it fell through under ${method[0]}`);
    if method[0] == "backward_euler" {
        w.force(|p| -5 * p.mass * p.vel);
        w.run(4);
        assert_close(sum(rail.contacts.map(|c| c.normal_force * c.normal.y + c.friction_force.y)), -0.2 * 9.81, 0.02);
    }
}
