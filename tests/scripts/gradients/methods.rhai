// The derivative of a method with fixed steps is that of its own numbers, however rough those are.
import "../../modules/slopes" as slopes;
import "std/build" as build;

for method in ["euler", "heun", "rk4", "symplectic_euler", "velocity_verlet", "yoshida4", "backward_euler", "linearly_implicit_euler", "implicit_midpoint", "dopri5", "bdf"] {
    slopes::agree(method, |x| {
        let w = new_world(#{ gravity: [0, -9.81], integrator: method });
        if method in ["dopri5", "bdf"] { w.rtol = 1e-10; }
        w.plane(#{ point: [0, -0.1], restitution: x[0] });
        let bob = w.particle(#{ pos: [x[1], 0], mass: x[2] });
        let box = w.body(#{ shape: cuboid([0.2, 0.1, 0.1]), pos: [x[1] + 0.5, 1], omega: [1, 0, 0] });
        w.rod(box.at([-0.1, 0.05, 0]), [0, 1]);
        w.spring(bob, [0, 0.5], #{ k: 4, rest: 0.3, damping: x[0] });
        w.run(0.25);
        [bob.pos.x, bob.pos.y, box.omega.z]
    }, [0.7, 0.4, 2]);
}

// `auto` takes sub-steps on a stiff cloth.
slopes::agree("sub-steps", |x| {
    let w = new_world(#{ gravity: [0, -9.81] });
    let cloth = build::cloth(w, #{ rows: 14, cols: 14, k: 1000 * x[0], damping: 0.01 * x[1], pin: [[0, 0]] });
    w.run(0.035);
    assert(w.stats.method == "multirate_verlet");
    cloth.particles[1].vel
}, [1, 1]);
