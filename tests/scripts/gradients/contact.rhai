// Impacts and friction, against central differences.
import "../../modules/slopes" as slopes;

slopes::agree("two balls", |x| {
    let w = new_world(#{ particle_collisions: true, rtol: 1e-11 });
    let a = w.particle(#{ pos: [-1, x[0]], vel: [2, 0], radius: x[1], mass: x[2], restitution: x[3] });
    let b = w.particle(#{ radius: 0.2 });
    w.run(1);
    [a.pos.x, a.pos.y, b.pos.x, b.pos.y]
}, [0.1, 0.15, 2, 0.9]);

slopes::agree("cradle", |x| {
    let w = slopes::world_with(#{ gravity: [0, 0] });
    let a = w.body(#{ shape: sphere(0.1), pos: [-x[0], 0], vel: [1, 0], mass: 5, restitution: 0.9 });
    let b = w.body(#{ shape: sphere(0.1), restitution: 0.9 });
    let c = w.body(#{ shape: sphere(0.1), pos: [0.2, 0], mass: x[1], restitution: 0.9 });
    w.run(1);
    [a.pos.x, b.pos.x, c.pos.x]
}, [0.5, 0.2]);

slopes::agree("at once", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ restitution: 0.7 });
    let a = w.particle(#{ pos: [0, x[0]] });
    let b = w.particle(#{ pos: [1, x[1]] });
    w.run(0.7);
    [a.pos.y, b.pos.y]
}, [1, 1]);

slopes::agree("to rest", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ restitution: x[1], friction: x[2] });
    let a = w.particle(#{ pos: [0, x[0]], vel: [4, 0] });
    w.run(4);
    a.pos
}, [1, 0.5, 0.3]);

slopes::agree("rolling friction", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ friction: 0.5, rolling_friction: x[1] });
    let a = w.body(#{ shape: sphere(0.1), pos: [0, 0.1], vel: [x[0], 0, 0.3] });
    w.run(1.5);
    a.pos
}, [2, 0.01]);

slopes::agree("coulomb oscillator", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ friction: x[1] });
    let a = w.particle(#{ pos: [x[0], 0] });
    w.spring(a, [-3, 0], #{ k: x[2], rest: 3 });
    w.run(2);
    a.pos
}, [1, 0.1, 20]);

slopes::agree("breakaway", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ friction: x[0], static_friction: x[1] });
    let a = w.body(#{ shape: cuboid([0.4, 0.1, 0.4]), pos: [0, 0.05] });
    w.force(|p, t| [x[2] * t, 0]);
    w.run(1.5);
    a.pos
}, [0.3, 0.5, 6]);

slopes::agree("off a table", |x| {
    let w = slopes::world_with(#{});
    w.body(#{ shape: cuboid([x[1], 1, 1]), pos: [0, -0.5], fixed: true });
    let a = w.body(#{ shape: sphere(0.05), pos: [0, 0.05], vel: [x[0], 0] });
    w.run(0.8);
    a.pos
}, [2, 2]);

slopes::agree("tumbling box", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ restitution: x[0], friction: x[1] });
    let a = w.body(#{ shape: cuboid([0.3, 0.2, x[3]]), pos: [0, 0.6], rot: rotation([1, 2, 3], x[2]), vel: [1, 0] });
    w.run(0.5);
    [a.pos.x, a.pos.y, a.pos.z, a.omega.x]
}, [0.5, 0.4, 0.7, 0.25]);

slopes::agree("box falls flat", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ friction: x[1] });
    let a = w.body(#{ shape: cuboid([0.3, 0.2, 0.3]), pos: [0, x[0]], vel: [3, 0] });
    w.run(1.5);
    a.pos
}, [0.5, 0.3]);

slopes::agree("spinning slide", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ friction: x[1] });
    let a = w.body(#{ shape: cuboid([0.3, 0.1, 0.3]), pos: [0, 0.05], vel: [x[0], 0], omega: [0, 5, 0] });
    w.run(0.5);
    [a.pos.x, a.pos.z, a.omega.y]
}, [3, 0.3]);

slopes::agree("cylinder", |x| {
    let w = slopes::world_with(#{ gravity: [x[2], -9.8] });
    w.plane(#{ friction: x[1] });
    let a = w.body(#{ shape: cylinder(x[0], 0.4), density: 500, pos: [0, x[0]], rot: rotation([1, 0, 0], PI / 2), vel: [1, 0] });
    w.run(1);
    [a.pos.x, a.mass, a.inertia[1][1]]
}, [0.1, 0.3, 1]);

slopes::agree("planar", |x| {
    let w = slopes::world_with(#{ planar: true });
    w.plane(#{ restitution: 0.5, friction: 0.3 });
    let a = w.body(#{ shape: cuboid([0.4, 0.2, 0.2]), pos: [0, 0.6], rot: x[0], omega: x[1], inertia: x[2] });
    w.torque(|b| -0.01 * b.omega.z);
    w.run(0.45);
    [a.pos.x, a.pos.y, a.omega.z]
}, [0.4, 1, 0.02]);

slopes::agree("animate", |x| {
    let w = slopes::world_with(#{});
    let bat = w.body(#{ shape: cuboid([0.1, 2, 2]), restitution: 0.5 });
    w.animate(bat, #{ pos: |t| [x[0] * t * t, 0], rot: |t| rotation([0, 0, 1], x[1] * t) });
    let a = w.body(#{ shape: sphere(0.1), pos: [0.4, 0.5] });
    w.run(0.5);
    [a.pos.x, a.pos.y, bat.pos.x]
}, [2, 0.1]);
