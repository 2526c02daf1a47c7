// Bodies that start within each other are moved apart, and gain no speed.
for shape in [sphere(0.5), cuboid([1, 1, 1]), cylinder(0.5, 1)] {
    let w = new_world(#{});
    let pair = [w.body(#{ shape: shape, restitution: 1 }), w.body(#{ shape: shape, pos: [0.6, 0], mass: 3 })];
    w.run(0.1);
    assert_close([pair[0].pos.x, pair[1].pos.x, w.kinetic_energy], [-0.3, 0.7, 0], 1e-5);
}

// So are the ends of a rod that is too long.
let w = new_world(#{});
let p = w.particle(#{ pos: [3, 0] });
w.rod(p, [0, 0, 0], #{ length: 1 });
w.run(0.1);
assert_close([p.pos, p.vel], [[1, 0, 0], [0, 0, 0]], 1e-9);

// Constraints that contradict each other are named, and nothing has moved.
let w = new_world(#{});
let p = w.particle(#{ name: "knot", pos: [0, 0.5] });
w.rod(p, [-2, 0], #{ length: 1 });
w.rope(p, [2, 0], #{ length: 1 });
assert_throws(|| w.step(), "contradict each other at t = 0: the ro");
assert_throws(|| w.step(), "the rope on `knot`");
assert_close(p.pos, [0, 0.5, 0], 0);

let w = new_world(#{});
let wheel = w.body(#{ name: "wheel" });
w.hinge(wheel, #{ motor: #{ speed: 1, max_force: INF } });
w.weld(wheel);
assert_throws(|| w.step(), "the weld on `wheel`");

// A ball that is wider than its gap, and a rod that is pulled too far.
let w = new_world(#{});
w.plane(#{});
w.plane(#{ normal: [0, -1, 0], point: [0, 1, 0], name: "lid" });
w.body(#{ shape: sphere(1), pos: [0, 0.5] });
assert_throws(|| w.step(), "`lid`");

let w = new_world(#{});
let p = w.particle(#{ pos: [0.6, 0.8] });
w.rod(p, [0, 0, 0]);
w.rod(p, |t| vec3(1.2 + t, 0, 0));
assert_throws(|| w.run(2), "t = 0.8");

// A straight chain that is too long for its ends buckles.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let points = linspace(0, 6, 7).map(|i| w.particle(#{ pos: [i, 0], fixed: i == 0 || i == 6 }));
for i in 0..6 { w.rod(points[i], points[i + 1]); }
points[6].pos = [5, 0];
w.equilibrium();
assert(w.constraint_error < 1e-9);
assert_close(points[3].pos.x, 2.5, 1e-8);
