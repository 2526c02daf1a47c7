// Identifies the mass of a forearm and the friction in its elbow, from the angles that a known torque gives.
fn arm(w, mass, friction) {
    w.gravity = [0, -9.81, 0];
    w.integrator = "rk4";
    w.dt = 0.025;
    let upper = w.body(#{ name: "upper", shape: capsule(0.03, 0.4), pos: [0, -0.2, 0] });
    let fore = w.body(#{ name: "fore", shape: capsule(0.03, 0.4), pos: [0, -0.6, 0], mass: mass });
    let shoulder = w.hinge(upper, #{ point: [0, 0, 0], damping: 0.2, effort: |t| 3 * sin(4 * t) });
    [shoulder, w.hinge(fore, upper, #{ point: [0, -0.4, 0], friction: friction })]
}

fn angles(v) {
    let w = new_world();
    let joints = arm(w, v[0], v[1]);
    let seen = [];
    for i in 0..20 {
        w.run(0.1);
        seen.append(joints.map(|it| it.angle));
    }
    seen
}

// In place of a measurement: a run with 0.5 kg and 0.05 N m, and some noise.
let measured = angles([0.5, 0.05]).map(|angle| angle + 0.002 * random_normal());
let best = fit(|v| angles(v) - measured, #{ start: [0.6, 0.04], exact: true });
print(`mass ${best.x[0]} ± ${best.errors[0]} kg, friction ${best.x[1]} ± ${best.errors[1]} N m`);

arm(world, best.x[0], best.x[1]);
world.duration = 2;
