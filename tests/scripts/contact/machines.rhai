let compiles = new_world().force(|p| [0, 0]).compiled;
let down = [0, -9.81, 0];

// A gyroscope precesses steadily at m g r / (I spin), when it is level.
for method in ["auto", "yoshida4"] {
    let w = new_world(#{ gravity: down, integrator: method, dt: 0.0005 });
    let rate = 9.81 * 0.2 / (0.02 * 100);
    let wheel = w.body(#{ pos: [0.2, 0], inertia: [0.02, 0.012, 0.012], omega: [100, rate, 0], vel: [0, 0, -0.2 * rate] });
    w.ball_joint(wheel, #{ point: [0, 0, 0] });
    w.run(1);
    assert_close(wheel.pos, [0.2 * cos(rate), 0, -0.2 * sin(rate)], 1e-6);
}

// A motor turns a slider-crank, whose piston is at r cos(a) + sqrt(l^2 - r^2 sin^2(a)).
let w = new_world(#{ gravity: down });
let crank = w.body(#{ pos: [0.5, 0] });
let link = w.body(#{ pos: [2.5, 0] });
let piston = w.body(#{ pos: [4, 0] });
let shaft = w.hinge(crank, #{ point: [0, 0, 0], motor: #{ speed: 5, max_force: INF } });
w.hinge(crank, link, #{ point: [1, 0, 0] });
w.hinge(link, piston, #{ point: [4, 0, 0] });
let rail = w.slider(piston, #{ axis: [1, 0, 0] });
w.run(3);
assert_close(shaft.angle, 15, 1e-7);
assert_close(rail.offset, cos(15) + sqrt(9 - sin(15) ** 2) - 4, 1e-7);

// A weak motor takes time to reach its speed, and then holds it.
let w = new_world(#{});
let wheel = w.body(#{ inertia: [2, 2, 2] });
let axle = w.hinge(wheel, #{ point: [0, 0, 0], motor: #{ speed: 3, max_force: 4 } });
w.run(1);
assert_close([axle.speed, axle.torque.z], [2, 4], 1e-9);
w.run(2);
assert_close([axle.angle, axle.speed, axle.torque.z], [2.25 + 4.5, 3, 0], 1e-8);

// A joint breaks at the moment that its force passes the limit.
let w = new_world(#{});
let b = w.body(#{});
let weld = w.weld(b, #{ break_force: 3 });
w.force(b, |b, t| vec3(2 * t, 0, 0));
w.run(2);
assert(weld.broken);
assert_close(b.vel.x, 4 - 2.25, 1e-7);

// A mass ratio of a million, swinging: the heavy bob moves as on one rod.
let w = new_world(#{ gravity: down });
let light = w.particle(#{ pos: [0.5 * sin(0.3), -0.5 * cos(0.3)], mass: 1e-3 });
let heavy = w.particle(#{ pos: 2 * light.pos, mass: 1e3 });
w.rod(light, [0, 0, 0]);
w.rod(light, heavy);
let one = w.particle(#{ pos: heavy.pos });
w.rod(one, [0, 0, 0]);
w.run(1);
assert_close(heavy.pos, one.pos, 1e-5);

// Three parallel cranks in a tilted plane are redundant twice over, and still swing freely.
for method in ["auto", "rk4", "velocity_verlet", "radau"] {
    let turn = rotation([1, 2, 3], 0.7);
    let w = new_world(#{ gravity: turn * vec3(0, -9.81, 0), integrator: method, dt: 0.002 });
    let arm = vec3(sin(1), -cos(1), 0);
    let thin = [1 / 12, 1 / 12, 1 / 12];
    let coupler = w.body(#{ pos: turn * (arm + vec3(1, 0, 0)), mass: 3, inertia: thin });
    for x in 0..3 {
        let pivot = vec3(x, 0, 0);
        let crank = w.body(#{ pos: turn * (pivot + arm / 2), inertia: thin });
        w.hinge(crank, #{ point: turn * pivot, axis: turn * vec3(0, 0, 1) });
        w.hinge(crank, coupler, #{ point: turn * (pivot + arm), axis: turn * vec3(0, 0, 1) });
    }
    w.run(2.016798270994892 / 2);
    assert_close(coupler.pos, turn * vec3(1 - sin(1), -cos(1), 0), 1e-6);
}

// A long chain keeps its links under an implicit method, and a symplectic one keeps a pendulum's energy.
let w = new_world(#{ gravity: down, integrator: "backward_euler" });
let last = vec3(0, 0, 0);
for i in 1..=40 {
    let p = w.particle(#{ pos: [0.03 * i, -0.04 * i] });
    w.rod(last, p);
    last = p;
}
let start = w.energy;
w.run(0.5);
assert(w.constraint_error < 1e-9 && w.energy < start && last.pos.x < 1);

let w = new_world(#{ gravity: down, integrator: "velocity_verlet" });
let bar = w.body(#{ shape: cuboid([1, 0.1, 0.2]), pos: [0.5, 0], omega: [3, 0, 0] });
w.ball_joint(bar, #{ point: [0, 0, 0] });
let start = w.energy;
for i in 0..20 {
    w.run(2);
    assert_close(w.energy, start, 0.01);
}

// Atwood's machine, and a bead that a turning wire flings out, as the user's own constraints.
let w = new_world(#{ gravity: down });
let pair = [w.particle(#{ mass: 3 }), w.particle(#{ pos: [1, 0] })];
w.constraint(pair, |a, b| a.pos.y + b.pos.y);
w.run(1);
assert_close(pair[1].pos.y, 9.81 / 4, 1e-9);

let w = new_world(#{ track_work: true });
let bead = w.particle(#{ pos: [1, 0], vel: [0, 2] });
w.constraint(bead, |p, t| p.pos.y * cos(2 * t) - p.pos.x * sin(2 * t));
w.run(1);
assert_close(bead.pos.norm(), cosh(2), 1e-6);
assert_close(w.energy - w.work, 2, 1e-5);

// An impulse on one end of a rod is shared at once.
let w = new_world(#{});
let ends = [w.particle(#{}), w.particle(#{ pos: [1, 0], mass: 3 })];
w.rod(ends[0], ends[1]);
ends[0].apply_impulse([4, 1, 0]);
assert_close([ends[0].vel, ends[1].vel], [[1, 1, 0], [1, 0, 0]], 1e-10);

// In the plane, a lopsided body turns about z alone.
let w = new_world(#{ planar: true, gravity: [0, -9.81, 1] });
w.plane(#{ friction: 0.4 });
let lump = w.body(#{ shape: cuboid([0.4, 0.2, 0.3]), pos: [0, 1], omega: 4, vel: [1, 0], restitution: 0.3 });
w.run(4);
assert_close([lump.pos.z, lump.rot.x, lump.rot.y, w.kinetic_energy], [0, 0, 0, 0], 1e-12);

// A yo-yo falls at g / (1 + I / m r^2), over many turns.
let w = new_world(#{ gravity: down });
let carriage = w.body(#{ mass: 1e-3 });
let reel = w.body(#{ inertia: [0.01, 0.01, 0.01] });
let rail = w.slider(carriage, #{ axis: [0, 1, 0] });
let axle = w.hinge(reel, carriage);
let string = w.constraint([reel, carriage], |a, b| rail.offset + 0.02 * axle.angle);
w.run(2);
assert(string.compiled == compiles);
assert_close(axle.angle, 2 * 9.81 * 1.001 / (1.001 + 25) / 0.02, 1e-6);

// A rod whose length the script changes is corrected alike under any method, and a fork of a loop keeps its bits.
for method in ["auto", "verlet", "backward_euler"] {
    let w = new_world(#{ integrator: method });
    w.data = #{ length: 1.0 };
    let p = w.particle(#{ pos: [1, 0], vel: [0, 1] });
    w.constraint(p, |p| p.pos.norm() - world.data.length);
    let q = w.particle(#{ pos: [0, 1], vel: [0, 0, 1] });
    for x in [-1, 1] { w.rod(q, [x, 0]); }
    w.run(0.1);
    let copy = w.fork();
    w.run(0.1);
    copy.run(0.1);
    assert_close(copy.bodies[1].pos, q.pos, 0);
    w.data = #{ length: 1.5 };
    w.step();
    assert_close([p.pos.norm(), p.vel.norm()], [1.5, 1], 2e-3);
}

// Four motors drive a car up to speed, and then hold it there although they are redundant.
let w = new_world(#{ gravity: down });
w.plane(#{ friction: 0.8 });
let car = w.body(#{ shape: cuboid([2, 0.2, 1]), pos: [0, 0.3], mass: 10 });
for pos in [[-0.7, 0.3, -0.6], [-0.7, 0.3, 0.6], [0.7, 0.3, -0.6], [0.7, 0.3, 0.6]] {
    let wheel = w.body(#{ shape: cylinder(0.3, 0.1), rot: rotation([1, 0, 0], PI / 2), pos: pos });
    w.hinge(wheel, car, #{ point: pos, motor: #{ speed: -10, max_force: 2 } });
}
w.run(1);
assert_close(car.vel.x, 4 * 2 / 0.3 / 16, 1e-8);
w.run(2);
assert_close(car.vel, [3, 0, 0], 1e-7);

// A constraint's force is the one on its first target.
let w = new_world(#{ gravity: down });
let wire = w.constraint(w.particle(#{ mass: 2 }), |p| 5 * p.pos.y);
assert_close(wire.force, [0, 2 * 9.81, 0], 1e-9);
