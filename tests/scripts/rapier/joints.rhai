// Rods, ropes and joints.
fn falling() {
    new_world(#{ gravity: [0, -9.81, 0], integrator: "rapier", dt: 0.001 })
}

// From the level, a pendulum reaches the bottom after K(1/2) √(L/g), and there pulls with 3 m g.
for kind in ["rod", "rope"] {
    let w = falling();
    let bob = w.particle(#{ pos: [1, 0], mass: 2 });
    let link = if kind == "rod" { w.rod(bob, [0, 0]) } else { w.rope(bob, [0, 0]) };
    w.run(1.8540746773 / sqrt(9.81));
    assert_close(bob.pos, [0, -1, 0], 0.003);
    assert_close(link.tension, 6 * 9.81, 0.3);
}

// A rod props a weight up, a rope does not, and a moving point tows.
let w = falling();
let ps = [0, 1, 2].map(|z| w.particle(#{ pos: [0, if z < 2 { 1 } else { -1 }, z] }));
let prop = w.rod(ps[0], [0, 0, 0]);
w.rope(ps[1], [0, 0, 1]);
let tow = w.rod(ps[2], |t| [0, t * t, 2]);
w.run(0.5);
assert_close(ps.map(|p| p.pos.y), [1, 1 - 9.81 / 8, -0.75], 0.002);
assert_close(prop.tension, -9.81, 1e-6);

// A chain of rods never gains energy.
let w = falling();
w.dt = 0.005;
let last = vec3(0, 0, 0);
for i in 1..=8 {
    let p = w.particle(#{ pos: [i / 4, 0] });
    w.rod(p, last);
    last = p;
}
w.on_step(|w| assert(w.energy < 1e-9));
w.run(5);

// Each joint holds a beam of 2 kg whose centre is 1 m out. Two do so at their limits.
let w = falling();
let beams = [0, 1, 2, 3].map(|z| w.body(#{ shape: cuboid([0.4, 0.1, 0.1]), pos: [1, 0, z], mass: 2 }));
let joints = [
    w.weld(beams[0], #{ point: [0, 0, 0] }),
    w.slider(beams[1], #{ point: [0, 0, 1], axis: [0, 1, 0], limits: [-0.2, 1] }),
    w.hinge(beams[2], #{ point: [0, 0, 2], axis: [0, 0, 1], limits: [-0.5, 0.5] }),
    w.ball_joint(beams[3], #{ point: [0, 0, 3], limits: [0, 0.5] }),
];
w.run(2);
for (joint, i) in joints {
    assert_close(joint.force, [0, 2 * 9.81, 0], 0.01);
    assert_close(joint.torque, [0, 0, 2 * 9.81 * if i < 2 { 1 } else { cos(0.5) }], 0.01);
}
assert_close([joints[1].offset, joints[2].angle], [-0.2, -0.5], 1e-4);

// A door that has swung round still hangs on its hinge with its whole moment.
let w = falling();
let door = w.body(#{ shape: cuboid([1, 2, 0.1]), pos: [0.5, 0] });
let hinge = w.hinge(door, #{ point: [0, 0, 0], axis: [0, 1, 0], motor: #{ speed: 1, max_force: INF } });
w.run(2);
assert_close(hinge.angle, 2, 1e-3);
assert_close(hinge.force, [-0.5 * cos(2), 9.81, 0.5 * sin(2)], 0.01);
assert_close(hinge.torque, 9.81 / 2 * vec3(sin(2), 0, cos(2)), 0.01);

// Angles count whole turns, and so do limits. A weak motor and an effort give τ t / I, and push back.
let w = new_world(#{ integrator: "rapier" });
let wheels = [0, 1, 2, 3].map(|i| w.body(#{ inertia: [2, 2, 2] }));
let weak = w.hinge(wheels[0], #{ motor: #{ speed: 100, max_force: 4 } });
let stopped = w.hinge(wheels[1], #{ limits: [-INF, 10], motor: #{ speed: 5, max_force: 100 } });
let driven = w.hinge(wheels[2], wheels[3], #{});
driven.effort = 2;
let cart = w.body(#{ mass: 4 });
let rail = w.slider(cart, #{ axis: [0, 0, 1] });
rail.effort = 2;
w.run(4);
assert_close([weak.speed, wheels[2].omega.z, wheels[3].omega.z, cart.vel.z], [8, 4, -4, 2], 1e-6);
assert_close([weak.angle, stopped.angle, driven.angle], [16, 10, 16], 0.02);

// A joint breaks above its limit, and not below.
let w = falling();
let loads = [1, 2].map(|mass| w.body(#{ mass: mass }));
let welds = loads.map(|load| w.weld(load, #{ break_force: 15 }));
w.run(1);
assert_close(loads.map(|load| load.vel.y), [0, -9.81], 0.02);
