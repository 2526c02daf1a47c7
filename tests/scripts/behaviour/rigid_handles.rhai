// Points on a body.
let b = world.body(#{ name: "crate", pos: [1, 2, 3], vel: [1, 0], rot: rotation([0, 0, 1], PI / 2), omega: [0, 0, 2] });
let tip = b.at([1, 0]);
assert_close([tip.pos, tip.vel, tip.local], [[1, 3, 3], [-1, 0, 0], [1, 0, 0]], 1e-15);
assert_close(tip.at([0, 1]).pos, [0, 3, 3], 1e-15);
assert_close(b.to_local([1, 5, 3]), [3, 0, 0], 1e-15);
assert(tip.mass == 1 && tip.body.pos == b.pos && tip == b.at([1, 0]) && tip != b.at([2, 0]));
assert(`${tip}` == "body \"crate\" at [1, 0, 0]", `${tip}`);
world.data.tip = tip;
tip.body.pos.z = 0;
assert_close(world.fork().data.tip.pos, [1, 3, 0], 1e-15);
assert_throws(|| { tip.pos = [0, 0]; }, "`.body.pos`");
assert_throws(|| tip.acceleration, "a point on a body has no");
assert_throws(|| world.remove(tip), "a point on a body");
assert_throws(|| b.at([0 / 0.0, 0]), "`local`");
assert_throws(|| new_world().spring(tip, [0, 0], #{ k: 1 }), "another world");

// An impulse j at the arm r gives j / m and r x j / I.
let b = world.body(#{ mass: 2, inertia: [3, 3, 4] });
b.apply_impulse([0, 6], [2, 0]);
assert_close([b.vel, b.omega], [[0, 3, 0], [0, 0, 3]], 1e-15);
b.at([2, 0]).apply_impulse([0, -6]);
b.apply_impulse([2, 0]);
assert_close([b.vel, b.omega], [[1, 0, 0], [0, 0, 0]], 1e-15);

// Numbers stand for amounts about z, in the plane only.
let flat = new_world(#{ planar: true });
let disc = flat.body(#{ rot: 0.5, omega: 2, inertia: 3 });
disc.omega = 4;
assert_close([disc.rot.angle(), disc.omega.z, disc.inertia[2][2], flat.energy], [0.5, 4, 3, 24], 1e-14);
assert_throws(|| { disc.omega = [1, 0, 0]; }, "about z");
assert_throws(|| world.body(#{ rot: 0.5 }), "`planar`");
assert_throws(|| world.body(#{ inertia: 3 }), "`planar`");
assert_throws(|| { b.omega = 1; }, "`planar`");
assert_throws(|| world.animate(b, #{ rot: |t| t }), "`planar`");
let p = world.particle();
assert_throws(|| { p.omega = [0, 0, 1]; }, "is a particle");
assert_throws(|| world.torque(p, |p| [0, 0, 1]), "is a particle");
assert_throws(|| world.animate(p, #{ rot: |t| rotation([0, 0, 1], t) }), "is a particle");

// Materials.
let floor = world.plane(#{ normal: [0, 2], point: [0, -5], friction: 0.5, name: "floor" });
assert_close(floor.normal, [0, 1, 0], 0);
for thing in [p, b, floor] {
    assert(thing.restitution == 0 && thing.collide && thing.group == ());
    thing.friction = 0.25;
    thing.group = "rig";
    assert_throws(|| { thing.restitution = 1.5; }, "from 0 to 1");
    assert_throws(|| { thing.static_friction = 0.1; }, "below `friction`");
    assert(thing.static_friction == 0.25 && thing.restitution == 0 && thing.group == "rig");
    thing.friction = ();
    assert(thing.friction == 0);
}
assert_throws(|| world.plane(#{ normal: [0, 0] }), "`normal`");
assert_throws(|| world.body(#{ fricton: 1 }), "did you mean `friction`");

// Joints.
let hinge = world.hinge(b, #{ limits: [-1, 1], motor: #{ speed: 2 } });
hinge.motor.max_force = 5;
hinge.limits[1] = INF;
hinge.effort = 3;
assert(hinge.motor == #{ speed: 2, max_force: 5 } && hinge.limits == [-1, INF] && hinge.effort == 3);
assert(hinge.kind == "hinge" && hinge.a.body == b && !hinge.broken);
let rod = world.rod(p, [3, 4]);
assert(rod.length == 5 && `${rod}`.starts_with("rod from body"));
assert_throws(|| hinge.tension, "`hinge` has no `tension`");
assert_throws(|| hinge.offset, "`slider`");
assert_throws(|| { rod.effort = 0; }, "`rod` has no `effort`");
assert_throws(|| { hinge.limits = [1, 0]; }, "low ≤ high");
assert_throws(|| world.weld(b, #{ motor: #{ speed: 1 } }), "`weld` has no `motor`");
assert_throws(|| world.hinge(b, #{ motor: #{ max_force: 1 } }), "needs a `speed`");
assert_throws(|| world.hinge(b, [0, 0]), "point: [x, y, z]");
assert_throws(|| world.hinge(b, b), "itself");
assert_throws(|| world.hinge(p), "is a particle");
assert_throws(|| world.slider(b, #{ axis: [0, 0] }), "`axis`");
assert_throws(|| world.rod(p, p.pos), "`length`");
assert_throws(|| world.constraint([p, b], |p| p.pos.x), "2 or 3 parameters");
assert_throws(|| world.constraint([], || 0), "no targets");
assert_throws(|| world.inequality(p, |p| p.pos.y >= 0), "`x - 1`");
assert_throws(|| world.constraint(b, |b| b.omega.z), "cannot read `omega`");
assert_throws(|| world.on_collision(|a, b, c| ()), "`|hit, w| ..`");
world.remove([floor, rod, b]);
assert(floor.removed && rod.removed && hinge.removed);
assert_throws(|| hinge.effort, "removed");
