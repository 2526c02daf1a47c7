// A sheet folds on the floor, and a stiff pair potential keeps it from itself. One Newton step would overshoot that.
import "std/build" as build;
for k in [1e3, 1e6] {
    let w = new_world(#{ gravity: [0, -9.81, 0], dt: 1 / 60, integrator: "linearly_implicit_euler" });
    w.plane(#{ friction: 0.5 });
    build::cloth(w, #{ rows: 12, cols: 6, size: [0.6, 0.3], origin: [0, 0.2, 0], axes: [vec3(0.02, 1, 0).normalize(), [0, 0, 1]], mass: 0.03, k: 200, damping: 0.02, bend: false });
    w.pair_potential(#{ cutoff: 0.04 }, |a, b| k / 2 * (0.04 - distance(a.pos, b.pos)) ** 2);
    let start = w.energy;
    for frame in 0..10 {
        w.run(0.1);
        assert(w.energy < 1.1 * start, `the energy has grown from ${start} to ${w.energy}`);
    }
}
