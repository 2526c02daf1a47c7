import "std/build" as build;
let down = [0, -9.81, 0];

// A pendulum that stands on its head comes to hang.
let w = new_world(#{ gravity: down });
let bob = w.particle(#{ pos: [0, 1], vel: [3, 0] });
let rod = w.rod(bob, [0, 0, 0]);
w.particle(#{ pos: [300, 0], fixed: true });
w.equilibrium();
assert_close([bob.pos, bob.vel], [[0, -1, 0], [0, 0, 0]], 1e-9);
assert_close([rod.tension, w.time], [9.81, 0], 1e-8);

// A chain hangs so that the slope grows by the same amount at each joint.
for links in [6, 40] {
    let w = new_world(#{ gravity: down });
    let points = [vec3(0, 0, 0)];
    for i in 1..links { points.push(w.particle(#{ pos: [0.8 * i, -0.6 * min(i, links - i)] })); }
    points.push(vec3(0.8 * links, 0, 0));
    for i in 0..links { w.rod(points[i], points[i + 1]); }
    w.equilibrium();
    let slope = |i| (points[i + 1].pos.y - points[i].pos.y) / (points[i + 1].pos.x - points[i].pos.x);
    assert_close(slope.call(2) - slope.call(1), slope.call(4) - slope.call(3), 1e-8);
    assert(w.constraint_error < 1e-9);
}

// A hinged bar that a torsion spring holds up, where k a = m g r cos(a).
let w = new_world(#{ gravity: down });
let bar = w.body(#{ shape: cuboid([1, 0.1, 0.1]), pos: [0.5, 0] });
let hinge = w.hinge(bar, #{ point: [0, 0, 0] });
w.torque(bar, |b| vec3(0, 0, -10 * hinge.angle));
w.equilibrium();
assert_close(-10 * hinge.angle, 9.81 * 0.5 * cos(hinge.angle), 1e-8);

// A tilted box is lowered onto a face, and a ball into a groove.
let w = new_world(#{ gravity: down });
w.plane(#{ friction: 0.5 });
let box = w.body(#{ shape: cuboid([1, 0.2, 0.6]), pos: [0, 2], rot: rotation([1, 0, 1], 0.3) });
w.equilibrium();
assert_close(box.pos.y, 0.1, 1e-8);

let w = new_world(#{ gravity: down });
for side in [-1, 1] { w.plane(#{ normal: [side, 1, 0] }); }
let ball = w.body(#{ shape: sphere(0.1), pos: [1, 3] });
w.equilibrium();
assert_close([ball.pos.x, ball.pos.y], [0, 0.1 * sqrt(2)], 1e-8);

// A compressed pair of springs buckles, and time stands still for the closures.
let w = new_world(#{});
let p = w.particle(#{});
for x in [-0.6, 0.6] { w.spring(p, [x, 0], #{ k: 1e6, rest: 1 }); }
let q = w.particle(#{});
w.spring(q, |t| vec3(t, 0, 0), #{ k: 1, rest: 0 });
w.run(0.5);
w.equilibrium();
assert_close([p.pos.norm(), q.pos.x], [0.8, 0.5], 1e-9);

// Cloth comes to a rest in which no force is left.
let w = new_world(#{ gravity: down });
let cloth = build::cloth(w, #{ rows: 6, cols: 6, k: 500, pin: [[0, 0], [0, 5]] });
w.equilibrium();
assert_close(cloth.particles[35].force, [0, 0, 0], 1e-7);

// What falls for ever has no rest, and stays where it was.
let w = new_world(#{ gravity: down });
let stone = w.particle(#{ name: "stone" });
assert_throws(|| w.equilibrium(), "`stone` keeps moving");
assert_close(stone.pos, [0, 0, 0], 0);

// Planks are lowered into a stack.
let w = new_world(#{ gravity: down });
w.plane(#{ friction: 0.5 });
for i in 0..4 { w.body(#{ shape: cuboid([1, 0.1, 0.5]), pos: [0.05 * i, 0.2 + 0.3 * i], friction: 0.5 }); }
w.equilibrium();
assert_close(w.bodies[3].pos, [0.15, 0.35, 0], 1e-8);
