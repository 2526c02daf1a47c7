// On a floor of any make, each shape moves as it does on a plane.
let g = 9.81;
let lying = rotation([1, 0, 0], PI / 2);
let slab = cuboid([1, 0.2, 1]);
let tiles = [];
for x in 0..4 { for z in [-0.5, 0.5] { tiles.push(#{ shape: slab, pos: [x - 0.5, -0.1, z] }); } }
let level = [];
for x in 0..13 { level.push([0, 0, 0, 0, 0]); }
let floors = #{
    tiles: tiles,
    compound: [#{ shape: compound(tiles), pos: compound(tiles).center }],
    heightfield: [#{ shape: heightfield(level, [6, 2]), pos: [2, 0] }],
    sheet: [#{ shape: mesh("../../meshes/sheet.obj") }],
};
let bar = cuboid([0.1, 0.1, 0.3]);
let movers = [
    #{ shape: sphere(0.05) },
    #{ shape: cuboid([0.3, 0.1, 0.3]) },
    #{ shape: cuboid([0.3, 0.1, 0.3]), rot: rotation([0, 1, 0], 0.4) },
    #{ shape: cylinder(0.15, 0.1) },
    #{ shape: cylinder(0.05, 0.3), rot: lying },
    #{ shape: capsule(0.05, 0.3), rot: lying },
    #{ shape: cone(0.15, 0.2) },
    #{ shape: ellipsoid([0.2, 0.05, 0.1]) },
    #{ shape: compound([#{ shape: bar }, #{ shape: bar, pos: [0.1, 0] }]) },
];
for name in floors.keys() { for mover in movers { for z in [0, 0.07] {
    let w = new_world(#{ gravity: [0, -g, 0] });
    for part in floors[name] { w.body(part + #{ fixed: true }); }
    if z > 0 {
        // This contact has no formula, so time-stepping takes over.
        w.body(#{ shape: sphere(1), pos: [50, -1], fixed: true });
        w.body(#{ shape: ellipsoid([2, 0.1, 2]), pos: [50, 0.1] });
    }
    let body = w.body(mover + #{ pos: [-0.3, 0.05, z], vel: [3, 0, 0] });
    w.run(0.25);
    let error = norm(body.vel - vec3(3, 0, 0)) + norm(body.pos - vec3(0.45, 0.05, z)) + norm(body.omega);
    assert(error < 1e-5, `${mover.shape} on ${name} is off by ${error}`);
} } }

// With friction, a box stops after v^2 / (2 mu g).
for name in floors.keys() {
    let w = new_world(#{ gravity: [0, -g, 0] });
    for part in floors[name] { w.body(part + #{ fixed: true, friction: 0.3 }); }
    let body = w.body(movers[2] + #{ pos: [-0.4, 0.05, 0.07], vel: [3, 0, 0] });
    w.run(1.1);
    assert_close(body.pos, [-0.4 + 9 / (0.6 * g), 0.05, 0.07], 1e-5);
}

// A real step still stops a box, however low. So does the edge of a tile whose neighbour the box can't hit.
for options in [#{ pos: [0, -0.1001] }, #{ pos: [0, -0.1], group: "box" }] {
    let w = new_world();
    w.body(options + #{ shape: slab, fixed: true });
    w.body(#{ shape: slab, pos: [1, -0.1], fixed: true });
    let body = w.body(#{ shape: cuboid([0.2, 0.1, 0.2]), pos: [0, 0.0499], vel: [1, 0, 0], inertia: [1e6, 1e6, 1e6], group: "box" });
    w.run(1);
    assert_close(body.pos.x, 0.4, 1e-5);
}

// A tile that is put in place later is flush too.
let w = new_world(#{ gravity: [0, -g, 0] });
w.body(#{ shape: slab, pos: [1, -0.1], fixed: true });
let late = w.body(#{ shape: slab, pos: [0, -9], fixed: true });
let puck = w.body(movers[3] + #{ pos: [1, 0.05] });
w.run(0.1);
late.pos = [0, -0.1];
puck.pos = [0, 0.05];
puck.vel = [2, 0, 0];
w.run(0.5);
assert_close(puck.pos, [1, 0.05, 0], 1e-5);
world.duration = 0;
