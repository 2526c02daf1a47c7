import "std/build" as build;

let exact = #{ integrator: "dop853", rtol: 1e-10, atol: 1e-10 };
// Where closures are interpreted throughout, this one is too.
let compiles = world.force(|p| [0, 0]).compiled;

// A torsion spring on a hinge's angle, which passes whole turns: 10 sin t.
let w = new_world(exact);
let wheel = w.body(#{ inertia: [2, 2, 2], omega: [0, 0, 10] });
let hinge = w.hinge(wheel);
let coil = w.torque(wheel, |b| [0, 0, -2 * hinge.angle]);
w.run(2);
assert_close([hinge.angle, hinge.speed], [10 * sin(2), 10 * cos(2)], 1e-7);
assert(coil.compiled == compiles && `${hinge}`.contains("angle 9.09"), `${hinge}`);
let kinetic = w.energy;
w.potential(wheel, |b| hinge.angle ** 2);
assert_close(w.energy - kinetic, hinge.angle ** 2, 1e-9);

// A slider, critically damped, under a steady effort: 1 - (1 + t) exp(-t).
let w = new_world(exact);
let cart = w.body();
let rail = w.slider(cart, #{ axis: [0, 1], effort: 1 });
let damper = w.force(cart, |b| [5, -rail.offset - 2 * rail.speed]);
w.run(2);
assert_close([rail.offset, rail.force.x], [1 - 3 * exp(-2), -5], 1e-8);
assert(damper.compiled == compiles);

// A constraint may follow the time, and give a vector.
let w = new_world(exact);
let p = w.particle(#{ pos: [1, 0], vel: [0, 1], mass: 2 });
let circle = w.constraint(p, |p, t| p.pos - vec3(cos(t), sin(t), 0));
w.run(1);
assert_close([p.vel, p.force], [[-sin(1), cos(1), 0], [-2 * cos(1), -2 * sin(1), 0]], 1e-6);
assert(circle.compiled == compiles);

// Atwood's machine, from an array of conditions on two targets: a = g (3 - 1) / (3 + 1).
let w = new_world(exact + #{ gravity: [0, -10] });
let light = w.particle();
let heavy = w.particle(#{ pos: [1, 0], mass: 3 });
w.constraint([light, heavy], |a, b| [a.pos.y + b.pos.y, a.pos.x]);
w.run(1);
assert_close([light.pos.y, w.constraint_error], [2.5, 0], 1e-8);

// Gears of ratio 2, in a fork: the torque meets an inertia of 1 + 2^2, and the angles pass whole turns.
let w = new_world(#{ rtol: 1e-8 });
let wheels = [w.body(), w.body(#{ pos: [3, 0] })];
let driver = w.hinge(wheels[0], #{ effort: 10 });
let driven = w.hinge(wheels[1]);
let gears = w.constraint(wheels, |a, b| 2 * driver.angle + driven.angle);
let copy = w.fork();
copy.run(2);
assert_close(copy.bodies.map(|b| b.omega.z), [4, -8], 1e-5);
assert(driver.angle == 0);

// Holding a point of a body still is a ball joint.
let ends = [true, false].map(|is_written| {
    let w = new_world(exact + #{ gravity: [0, -10] });
    let top = w.body(#{ pos: [1, 0], inertia: [1, 2, 2.5], omega: [3, 0, 0] });
    if is_written { w.constraint(top.at([-1, 0]), |p| p.pos) } else { w.ball_joint(top, #{ point: [0, 0] }) };
    w.run(0.5);
    assert_close(w.energy, 4.5, 1e-6);
    [top.pos, top.omega]
});
assert_close(ends[0], ends[1], 1e-6);

// A hook hears of a hit: the impulse is (1 + e) m v.
let w = new_world();
let floor = w.plane();
let ball = w.body(#{ shape: sphere(0.5), pos: [2, 1.5], vel: [0, -2], mass: 3, restitution: 0.5 });
let hits = [];
w.on_collision(|hit| hits.push(hit));
w.on_collision(|hit, w| { w.data.time = w.time; });
w.run(1);
let hit = hits[0];
assert(hits.len() == 1 && hit.a == ball && hit.b == floor);
assert_close([hit.time, w.data.time, hit.impulse], [0.5, 0.5, 9], 1e-9);
assert_close([hit.point, hit.normal, hit.friction_impulse], [[2, 0, 0], [0, 1, 0], [0, 0, 0]], 1e-9);

// At rest, the contact bears the weight.
ball.pos.y = 0.5;
ball.vel = [0, 0];
w.gravity = [0, -10];
assert(ball.contacts.len() == 1 && ball.contacts[0].other == floor);
assert_close(ball.contacts[0].normal_force, 30, 1e-8);

// A chain without a `k` hangs from rods.
let w = new_world(#{ gravity: [0, -10] });
let line = build::chain(w, #{ to: [0, -1], links: 4, mass: 5, pin: [0], radius: 0.1, friction: 0.3 });
assert_close(line.links.map(|rod| rod.tension), [40, 30, 20, 10], 1e-8);
assert(line.particles[2].radius == 0.1 && line.particles[2].friction == 0.3);
assert_throws(|| build::chain(w, #{ damping: 1 }), "rods have no `damping`");
assert_throws(|| build::cloth(w, #{ k: 1, restitution: 2 }), "`restitution`");
assert(w.bodies.len() == 5);
