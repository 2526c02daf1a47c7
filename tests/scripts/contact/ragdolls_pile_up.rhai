// Jointed figures fall on each other. Their joints and limits hold, and they only lose energy.
world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.plane(#{ friction: 0.6 });
let knees = [];
for i in 0..5 {
    let rot = rotation([1, 0, 0], PI / 2) * rotation([0, 0, 1], random(0, 6));
    let at = |x, y| vec3(0.1 * i, 0.4 + 0.3 * i, 0) + rot * vec3(x, y, 0);
    let part = |shape, x, y| world.body(#{ shape: shape, pos: at.call(x, y), rot: rot, density: 1000, friction: 0.6 });
    let trunk = part.call(cuboid([0.3, 0.5, 0.18]), 0, 0);
    for way in [[-1, -1], [-1, 1], [1, -1], [1, 1]] {
        let x = 0.09 * way[0];
        let upper = part.call(capsule(0.05, 0.28), x, 0.45 * way[1]);
        let lower = part.call(capsule(0.04, 0.3), x, 0.85 * way[1]);
        world.ball_joint(upper, trunk, #{ point: at.call(x, 0.26 * way[1]), axis: rot * vec3(0, way[1], 0), limits: [0, 1.2] });
        knees.push(world.hinge(lower, upper, #{ point: at.call(x, 0.65 * way[1]), axis: rot * vec3(1, 0, 0), limits: [0, 2.4] }));
    }
}
let start = world.energy;
let energy = start;
for frame in 0..90 {
    world.step();
    assert(world.energy < energy + 1e-3 * start, `the energy rises in frame ${frame}`);
    energy = world.energy;
    assert(knees.all(|knee| knee.angle > -1e-3 && knee.angle < 2.401));
    assert(knees.all(|knee| (knee.a.pos - knee.b.pos).norm() < 1e-6));
}
assert(world.bodies.all(|body| body.pos.y > 0.039));
assert(world.kinetic_energy < 0.02 * start);
world.duration = 0;
