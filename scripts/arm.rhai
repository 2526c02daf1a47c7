// Inverse kinematics: finds the angles at which an arm's hand traces a figure of eight, and has servos follow them.
fn arm(w) {
    let link = |name, y, length| w.body(#{ name: name, shape: capsule(0.04, length), pos: [0, y, 0], mass: 2 });
    let turret = w.body(#{ name: "turret", shape: cylinder(0.12, 0.2), pos: [0, 0.1, 0], mass: 5 });
    let upper = link.call("upper", 0.5, 0.6);
    let fore = link.call("fore", 1.05, 0.5);
    let joints = [
        w.hinge(turret, #{ axis: [0, 1, 0] }),
        w.hinge(upper, turret, #{ point: [0, 0.2, 0] }),
        w.hinge(fore, upper, #{ point: [0, 0.8, 0] }),
    ];
    #{ joints: joints, hand: fore.at([0, 0.25, 0]) }
}

fn pose(arm, angles) {
    for (joint, i) in arm.joints { joint.angle = angles[i]; }
    arm.hand.pos
}

let times = linspace(0, 4, 41);
let angles = [0, -0.4, -1.5];
let poses = [];
for t in times {
    let goal = vec3(0.7, 0.55 + 0.15 * sin(PI * t), 0.35 * sin(PI * t / 2));
    angles = root(|q| pose(arm(new_world()), q) - goal, #{ start: angles }).x;
    poses.push(angles);
}

world.gravity = [0, -9.81, 0];
world.duration = 4;
let it = arm(world);
pose(it, poses[0]);
for (joint, i) in it.joints {
    joint.servo = #{ target: cubic_spline(poses.map(|q| q[i]), #{ times: times }), k: 2e4, damping: 60 };
}
world.probe("height", || it.hand.pos.y);
