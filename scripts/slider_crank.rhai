// An engine: gas pushes the piston on each outward stroke, and a flywheel carries it back.
world.duration = 5;

let wheel = world.body(#{ name: "wheel", shape: cylinder(0.3, 0.05), rot: rotation([1, 0, 0], PI / 2), mass: 8, omega: [0, 0, 3] });
let link = world.body(#{ name: "link", shape: cuboid([0.6, 0.03, 0.03]), pos: [0.5, 0], mass: 0.3 });
let piston = world.body(#{ name: "piston", shape: cuboid([0.15, 0.1, 0.1]), pos: [0.8, 0], mass: 0.5 });

let shaft = world.hinge(wheel, #{ point: [0, 0, 0] });
world.hinge(wheel, link, #{ point: [0.2, 0] });
world.hinge(link, piston, #{ point: piston.pos });
let bore = world.slider(piston, #{ axis: [1, 0, 0] });

let push = param("push", 40.0);
world.force(piston, |p| vec3(-push * max(sin(shaft.angle), 0), 0, 0));
world.torque(wheel, |b| -0.15 * b.omega);

world.probe("stroke", || bore.offset);
world.probe("speed", || shaft.speed);
