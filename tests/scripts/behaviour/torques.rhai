let exact = #{ integrator: "dop853", rtol: 1e-10, atol: 1e-10, track_work: true };
// Where closures are interpreted throughout, this one is too.
let compiles = world.force(|p| [0, 0]).compiled;

// A torque against the spin: omega = exp(-t), whatever the inertia. Particles take none.
let w = new_world(exact);
let b = w.body(#{ inertia: [2, 3, 4], omega: [0, 1, 0] });
w.particle();
let brake = w.torque(|b| -(b.rot * (b.inertia * (b.rot.inverse() * b.omega))));
assert_close(b.torque, [0, -3, 0], 1e-15);
w.run(1);
assert_close([b.omega.y, b.rot.angle(), w.energy - w.work], [exp(-1), 1 - exp(-1), 1.5], 1e-8);
assert(brake.compiled == compiles);

// In the plane a torque is a number: the angle is t^3 / 6I.
let w = new_world(exact + #{ planar: true });
let b = w.body(#{ inertia: 2 });
let drive = w.torque(b, |b, t| t);
w.run(2);
assert_close([b.rot.angle(), b.omega.z], [2 / 3, 1], 1e-9);
assert(drive.compiled == compiles);
w.planar = false;
assert_throws(|| w.step(), "`planar`");

// A force at a point sees that point's motion, and gives r x F.
let w = new_world(exact);
let b = w.body(#{ pos: [1, 0], vel: [1, 0], rot: rotation([0, 0, 1], PI / 2), omega: [0, 0, 3] });
let drag = w.force([b.at([2, 0]), b], |p| -p.mass * p.vel);
assert_close([b.force, b.torque, w.power], [[4, 0, 0], [0, 0, -10], -26], 1e-13);
assert(drag.compiled == compiles);

// One spring between points on two tumbling bodies, written in six ways, moves them alike and conserves all.
let at_a = [0.5, 0.2, 0];
let at_b = [0, -0.3, 0.4];
let stretch = |from, to| 2 * (from.distance(to) - 1) ** 2;
let pull = |from, to| 4 * (from.distance(to) - 1) * (to - from).normalize();
let ways = [
    |w, a, b| w.spring(a.at(at_a), b.at(at_b), #{ k: 4, rest: 1 }),
    |w, a, b| w.pair_potential([a.at(at_a), b.at(at_b)], |p, q| stretch.call(p.pos, q.pos)),
    |w, a, b| w.pair_potential([a, b], |p, q| stretch.call(p.at(at_a).pos, q.pos + q.rot * vec3(at_b))),
    |w, a, b| w.pair_potential([a, b], |p, q| stretch.call(vec3(at_a), p.to_local(q.at(at_b).pos))),
    |w, a, b| w.pair_force([a.at(at_a), b.at(at_b)], |p, q| pull.call(p.pos, q.pos)),
    |w, a, b| {
        let ends = [a.at(at_a), b.at(at_b)];
        w.force(ends[0], |p| pull.call(p.pos, ends[1].pos));
        w.force(ends[1], |p| pull.call(p.pos, a.at(at_a).pos))
    },
];
let first = ();
for way in ways {
    let w = new_world(exact);
    let a = w.body(#{ inertia: [1, 2, 2.5], omega: [1, 0, 1] });
    let b = w.body(#{ inertia: [0.5, 0.4, 0.3], pos: [2.5, 0.5, -0.4], vel: [0, 0, 1] });
    let link = way.call(w, a, b);
    // The ends are 2 apart along x.
    assert_close([a.force, a.torque, b.torque], [[4, 0, 0], [0, 0, -0.8], [0, -1.6, -1.2]], 1e-8);
    let start = [w.energy, w.momentum, w.angular_momentum];
    w.run(0.5);
    assert_close([w.energy - w.work, w.momentum, w.angular_momentum], start, 1e-7);
    first = first ?? [a.omega, b.pos];
    assert_close([a.omega, b.pos], first, 1e-7);
    assert(link.compiled == (compiles || type_of(link) == "spring"));
}

// A compass needle: U = -m.B gives m x B. The field grows with time, which is work.
let w = new_world(exact);
let needle = w.body(#{ rot: rotation([0, 0, 1], 1) });
w.potential(needle, |b, t| -(1 + t) * (b.rot * vec3(1, 0, 0)).x);
assert_close(needle.torque, [0, 0, -sin(1)], 1e-9);
w.run(1);
assert_close(w.energy - w.work, -cos(1), 1e-7);
w.potential(needle, |b| b.omega.z);
assert_throws(|| w.energy, "cannot read `omega`");

// From a point, `body` leads back to the centre of mass, whose energy turns nothing.
let w = new_world(exact);
let b = w.body(#{ rot: rotation([1, 1, 0], 1) });
w.potential(b.at([1, 2, 3]), |p| p.at([-1, -2, -3]).pos.y);
w.potential(b.at([3, 2, 1]), |p| p.body.pos.x);
assert_close([b.force, b.torque], [[-1, -1, 0], [0, 0, 0]], 1e-8);

// An animated rotation has its omega, and its points do work through a spring and a potential.
let w = new_world(exact);
let crank = w.body();
let turn = w.animate(crank, #{ rot: |t| rotation([0, 0, 1], t * t) });
let p = w.particle(#{ pos: [2, 0] });
let pin = crank.at([1, 0]);
w.spring(p, pin, #{ k: 3, damping: 0.1 });
w.potential(p, |p| p.pos.dot(pin.pos));
w.run(1.5);
assert_close([crank.omega, pin.pos], [[0, 0, 3], [cos(2.25), sin(2.25), 0]], 1e-8);
assert_close(w.energy - w.work, 2, 1e-6);
assert(turn.compiled == compiles);

let w = new_world(#{ planar: true });
let b = w.body();
let roll = w.animate(b, #{ pos: |t| [t, 1], rot: |t| -t });
w.run(1);
assert_close([b.at([0, -1]).pos, b.omega], [[1 - sin(1), 1 - cos(1), 0], [0, 0, -1]], 1e-8);
assert(roll.compiled == compiles);
