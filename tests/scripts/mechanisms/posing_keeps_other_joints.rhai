// A joint's value and speed can be written. The others keep theirs, or follow around a loop.
fn values(w) {
    w.joints.filter(|j| j.kind in ["hinge", "slider"]).map(|j| [if j.kind == "hinge" { j.angle } else { j.offset }, j.speed])
}
fn pose(joint, value, speed) {
    if joint.kind == "hinge" { joint.angle = value; } else { joint.offset = value; }
    joint.speed = speed;
}
fn any_vector() { vec3(random(), random(), random()) - 0.5 * vec3(1, 1, 1) }

// Trees of hinges and sliders, with either body first, on the ground or afloat.
fn tree(is_grounded) {
    let w = new_world(#{ gravity: [1, -9, 2] });
    let bodies = [w.body(#{ fixed: is_grounded })];
    for i in 0..7 {
        let ends = [bodies[to_int(floor(random() * bodies.len()))], w.body(#{ pos: 2 * any_vector(), mass: 1 + random(), inertia: [0.2, 0.3, 0.4] })];
        bodies.push(ends[1]);
        if random() < 0.5 { ends.reverse(); }
        let place = #{ point: any_vector(), axis: any_vector() };
        if random() < 0.6 { w.hinge(ends[0], ends[1], place); } else { w.slider(ends[0], ends[1], place); }
    }
    w
}
for round in 0..6 {
    let w = tree(round % 2 == 0);
    let joints = w.joints;
    let wanted = joints.map(|j| [20 * random() - 10, 2 * random() - 1]);
    for (joint, i) in joints { pose(joint, wanted[i][0], wanted[i][1]); }
    assert_close(values(w), wanted, 1e-11);
    assert(w.constraint_error < 1e-12);
    if round % 2 == 1 { continue; }

    // The kinetic energy is q′ᵀ M q′ / 2, and the efforts of inverse dynamics give their accelerations.
    let speeds = joints.map(|j| j.speed);
    assert_close(dot(speeds, w.mass_matrix(joints) * speeds) / 2 / w.kinetic_energy, 1, 1e-9);
    let accelerations = joints.map(|j| random());
    for (effort, i) in w.inverse_dynamics(joints, accelerations) { let joint = joints[i]; joint.effort = effort; }
    assert_close(joints.map(|j| j.acceleration), accelerations, 1e-7);
    w.run(1e-4);
    assert_close((joints.map(|j| j.speed) - speeds) / 1e-4, accelerations, 0.05);

    // A pose has exact derivatives.
    let outcome = |x| {
        let it = w.fork();
        for (joint, i) in it.joints { pose(joint, x[0] * (i + 1), x[1] - x[0]); }
        it.bodies[-1].pos.x + it.bodies[-2].vel.y + it.joints[3].acceleration + it.energy
    };
    let exact = gradient(outcome, [0.2, 0.5], #{ method: "exact" });
    assert_close(exact, gradient(outcome, [0.2, 0.5], #{ method: "central" }), 1e-5 * norm(exact));
}

// A slider-crank, with a flag that hangs on its rod: x = r cos θ + √(l² − r² sin² θ).
{
    let w = new_world();
    let crank = w.body(#{ pos: [0.5, 0] });
    let rod = w.body(#{ pos: [2.5, 0] });
    let piston = w.body(#{ pos: [4, 0] });
    let axle = w.hinge(crank, #{ point: [0, 0] });
    w.hinge(rod, crank, #{ point: [1, 0] });
    w.hinge(piston, rod);
    let stroke = w.slider(piston);
    let flag = w.hinge(w.body(#{ pos: [2.5, 1] }), rod, #{ point: [2.5, 0] });
    pose(flag, 0.3, 2);
    pose(axle, 8, 1.5);
    let reach = sqrt(9 - sin(8) ** 2);
    assert_close([piston.pos.x, piston.vel.x], [cos(8) + reach, -1.5 * sin(8) * (1 + cos(8) / reach)], 1e-8);
    assert_close([axle.angle, axle.speed, flag.angle, flag.speed], [8, 1.5, 0.3, 2], 1e-8);
    assert_close(dot([1.5, 2], w.mass_matrix([axle, flag]) * [1.5, 2]) / 2, w.kinetic_energy, 1e-7);
    let before = values(w);
    assert_throws(|| { stroke.offset = 1; }, "closed loop that can't follow");
    assert_throws(|| { axle.angle = 1e9; }, "so far at once");
    assert(values(w) == before);
    assert_throws(|| w.mass_matrix([axle, stroke]), "can't move independently");
    assert_throws(|| w.mass_matrix([axle, axle]), "listed twice");
    assert_throws(|| w.mass_matrix([]), "must list");
    assert_throws(|| w.mass_matrix([crank]), "an array of joints");
    assert_throws(|| w.inverse_dynamics([axle], [1, 2]), "1, not 2");
    assert_throws(|| { axle.angle = INF; }, "finite");
    assert_throws(|| { axle.offset = 1; }, "has no `offset`");
}

// A contact counts in an acceleration, and not in inverse dynamics.
{
    let w = new_world(#{ gravity: [0, -10, 0] });
    let floor = w.plane();
    let lift = w.slider(w.body(#{ shape: sphere(1), pos: [0, 1, 0] }), #{ axis: [0, 1, 0] });
    assert_close(lift.acceleration, 0, 1e-9);
    assert_close(w.inverse_dynamics([lift], [0]), [10], 1e-9);
    lift.offset = 1;
    assert_close(lift.acceleration, -10, 1e-9);
    let spring = w.spring(lift.a.body, [0, 5, 0], #{ k: 1 });
    let push = w.force(|p| vec3(0, 1, 0));
    assert(w.planes == [floor] && w.springs == [spring] && w.forces == [push] && w.joints == [lift]);
    w.remove(lift.a.body);
    assert(w.springs == [] && w.joints == []);
}
// A pendulum on a base that accelerates at 2 m/s², posed again by a hook.
{
    let w = new_world(#{ gravity: [0, -10], planar: true });
    let base = w.body();
    w.animate(base, #{ pos: |t| vec3(t * t, 0, 0) });
    let pivot = w.hinge(w.body(#{ pos: [0, -1], inertia: 1 }), base, #{ point: [0, 0] });
    assert_close([pivot.acceleration, w.inverse_dynamics([pivot], [0])[0]], [-1, 2], 1e-9);
    w.after(0.5, || pose(pivot, -atan(0.2), 0));
    w.run(2);
    assert_close(pivot.angle, -atan(0.2), 1e-7);
}
// A load on a rope goes along. While the rope is taut, or a joint that is not listed is at its limit, the efforts are refused.
{
    let w = new_world(#{ gravity: [0, -10, 0] });
    let arm = w.body(#{ pos: [1, 0] });
    let shoulder = w.hinge(arm, #{ point: [0, 0] });
    let load = w.particle(#{ pos: [1, -1] });
    let rope = w.rope(arm, load);
    shoulder.angle = PI / 2;
    assert_close(load.pos, [1, 1, 0], 1e-12);
    shoulder.angle = 0;
    assert_throws(|| w.inverse_dynamics([shoulder], [0]), "may hold or give way");
    rope.length = 2;
    assert_close(w.inverse_dynamics([shoulder], [0]), [10], 1e-9);
    let elbow = w.hinge(w.body(#{ pos: [2, 0] }), arm, #{ point: [1, 0], limits: [0, 1] });
    assert_throws(|| w.mass_matrix([shoulder]), "may hold or give way");
    assert_close(w.inverse_dynamics([shoulder, elbow], [0, 0]), [30, 10], 1e-9);
    let stuck = w.hinge(w.body(#{ fixed: true }));
    assert_throws(|| { stuck.angle = 1; }, "nothing that can move");
}
world.duration = 0;
