// Each shape is dropped on each other, in a way that is stable, and comes to rest where they touch.
let along_z = rotation([1, 0, 0], PI / 2);
let along_x = rotation([0, 0, 1], PI / 2);
let prism = [];
for k in 0..7 { for y in [-0.1, 0.1] { prism.push([0.3 * cos(2 * PI * k / 7), y, 0.3 * sin(2 * PI * k / 7)]); } }
let half = cuboid([0.3, 0.2, 0.6]);
// All have their lowest point 0.1 below their centre.
let tops = [
    #{ shape: sphere(0.1) },
    #{ shape: cuboid([0.5, 0.2, 0.5]) },
    #{ shape: cylinder(0.3, 0.2) },
    #{ shape: cone(0.3, 0.4) },
    #{ shape: convex(prism) },
    #{ shape: compound([#{ shape: half }, #{ shape: half, pos: [0.3, 0] }]) },
    #{ shape: cylinder(0.1, 0.6), rot: along_x },
    #{ shape: capsule(0.1, 0.5), rot: along_x },
    #{ shape: ellipsoid([0.3, 0.1, 0.2]) },
];
// Each has its top at y = 0: a flat one, or two rails that a long shape lies across.
let flats = [tops[1], tops[2], tops[4], tops[5], #{ shape: cone(0.3, 0.4), rot: rotation([1, 0, 0], PI) }];
let supports = flats.map(|flat| [flat + #{ pos: [0.02, -0.1, 0.03] }]);
for rail in [cylinder(0.1, 1), capsule(0.1, 1)] {
    supports.push([-0.15, 0.15].map(|x| #{ shape: rail, rot: along_z, pos: [x, -0.1] }));
}
for parts in supports { for (top, index) in tops {
    if parts.len() == 2 && index in [0, 8] { continue; }
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    for part in parts { w.body(part + #{ fixed: true, friction: 0.5 }); }
    let body = w.body(top + #{ pos: [0, 0.11] });
    w.run(0.4);
    let error = norm(body.pos - vec3(0, 0.1, 0)) + norm(body.vel);
    assert(error < 1e-5, `${top.shape} on ${parts[0].shape} is off by ${error}`);
} }

// A tower of them stands, and the ground bears its weight.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ friction: 0.5 });
let tower = [];
for (index, level) in [5, 2, 2, 4, 1, 2, 8] {
    tower.push(w.body(tops[index] + #{ pos: [0.01 * (level % 2), 0.1 + 0.2 * level], friction: 0.5 }));
}
w.run(1);
for (body, level) in tower { assert_close(body.pos, [0.01 * (level % 2), 0.1 + 0.2 * level, 0], 1e-5); }

// Three logs stand as a pyramid, if friction is above 2 - sqrt(3).
for log in [cylinder(0.1, 0.6), capsule(0.1, 0.6)] {
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.plane(#{ friction: 0.5 });
    let logs = [[-0.1, 0.1], [0.1, 0.1], [0, 0.1 + 0.1 * sqrt(3)]].map(|at| w.body(#{ shape: log, rot: along_z, pos: at, friction: 0.5 }));
    w.run(1);
    assert_close(logs[2].pos, [0, 0.1 + 0.1 * sqrt(3), 0], 1e-5);
}

// Round shapes roll down a box, a cap, a heightfield and two rails at g sin(a) / (1 + I / m r^2).
let level = [];
for x in 0..9 { level.push([0, 0, 0, 0]); }
let tracks = [
    [#{ shape: cuboid([4, 0.2, 2]), pos: [0, -0.1] }],
    [#{ shape: cylinder(2, 0.2), pos: [0, -0.1] }],
    [#{ shape: heightfield(level, [4, 1]) }],
    [-0.2, 0.2].map(|z| #{ shape: cylinder(0.1, 4), rot: along_x, pos: [0, -0.1, z] }),
];
for parts in tracks { for shape in [cylinder(0.1, 0.6), capsule(0.1, 0.6), ellipsoid([0.1, 0.3, 0.1])] {
    if parts.len() == 2 && `${shape}`.starts_with("ellipsoid") { continue; }
    let w = new_world(#{ gravity: [9.81 * sin(0.2), -9.81 * cos(0.2), 0] });
    for part in parts { w.body(part + #{ fixed: true, friction: 0.6 }); }
    let body = w.body(#{ shape: shape, rot: along_z, pos: [0, 0.1] });
    w.run(1);
    let error = norm(body.pos - vec3(9.81 * sin(0.2) / 2 / (1 + body.inertia[1][1] / 0.01), 0.1, 0));
    assert(error < 1e-5, `${shape} on ${parts[0].shape} is off by ${error}`);
} }
world.duration = 0;
