// A heavy ball strikes the edge of a light plate that leans on a pebble, which flips it faster than `dt` can follow.
let w = new_world(#{ gravity: [0, -9.81, 0], dt: 1 / 60 });
let plates = [];
for i in 0..12 {
    let z = 0.7 * i;
    w.body(#{ shape: cuboid([2, 0.02, 0.7]), pos: [0, -0.01, z], fixed: true, friction: 0.3 });
    w.body(#{ shape: sphere(0.03), pos: [0, 0.03, z], mass: 0.1, friction: 0.3 });
    plates.push(w.body(#{ shape: cuboid([0.5, 0.02, 0.4]), pos: [0, 0.07, z], mass: 0.1, friction: 0.3 }));
    w.body(#{ shape: sphere(0.25), pos: [0.05 + 0.02 * i, 0.5, z], vel: [0, -4 - i, 0], mass: 100, friction: 0.3, restitution: 0.3 });
}
let corners = cuboid([0.5, 0.02, 0.4]).vertices;
for frame in 0..12 {
    w.step();
    for plate in plates {
        let points = corners.map(|corner| plate.pos + plate.rot * corner);
        assert(points.all(|p| p.y > -1e-3 || abs(p.x) > 0.9 || p.z < -0.3 || p.z > 8), `a plate is in the floor at t = ${w.time}`);
    }
}
assert(w.stats.together > 0);
