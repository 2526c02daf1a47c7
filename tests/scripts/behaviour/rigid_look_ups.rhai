// What a force reads of bodies, points, planes and joints compiles, and gives the bits that a script gets.
let compiles = new_world().force(|p| [0, 0]).compiled;
let b = world.body(#{
    shape: convex([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]]), pos: [1, 2, 3], vel: [0.3, 0.1, -1],
    rot: rotation([1, 2, 3], 0.7), omega: [0.4, -2, 1], friction: 0.3, collide: false,
});
let other = world.body(#{ pos: [-1, 0.1], rot: rotation([3, 0, 1], 2), omega: [1, 1, 0.2], restitution: 0.6 });
let floor = world.plane(#{ normal: [1, 3], point: [0, -9] });
let hinge = world.hinge(world.body(), #{ limits: [-1, 2], motor: #{ speed: 3 } });
let pin = other.at([0.1, 0.7, -0.3]);
let link = world.spring(pin, [1, 1], #{ k: 0 });
world.data.pin = other.at([2, 1]);
for read in [
    |p| p.rot * p.omega,
    |p| p.inertia * p.omega + other.inertia * other.omega,
    |p| p.at([0.3, -0.2, 0.9]).pos + p.at(other.pos).vel,
    |p| p.to_local(pin.pos) + pin.to_local([1, 2]),
    |p| pin.vel + pin.local + pin.body.pos + pin.at([1, 0.1]).pos,
    |p| (if p.pos.x > 0 { pin } else { other }).pos + world.data.pin.vel,
    |p| [p.friction, p.static_friction, pin.restitution],
    |p| floor.normal * hinge.motor.speed * hinge.limits[1] * link.length,
    |p| if [1, 2].contains(2) && "ab".contains("b") { p.pos } else { p.vel },
] {
    let force = world.force(b, read);
    assert_close(b.force, read.call(b), 0);
    assert(force.compiled == compiles);
    world.remove(force);
}

// A captured point may be changed for another, and a rotation or an inertia may be edited.
world.force(b, |p| pin.pos + p.inertia * (p.rot * vec3(1, 0, 0)));
world.step();
pin = world.body(#{ pos: [5, 0] }).at([0, 1]);
b.inertia = [2, 3, 4];
b.rot = rotation([0, 0, 1], PI / 2);
assert_close(b.force, [5, 4, 0], 1e-14);
