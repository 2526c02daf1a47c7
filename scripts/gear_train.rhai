// A falling weight drives a train of gears, and a fan at the fast end holds it to a steady speed.
world.gravity = [0, -9.81, 0];
world.duration = 4;

// A wheel of this radius and the pinion on its axle, which drives it.
let wheel = |x, z, radius, color| {
    let parts = [#{ shape: cylinder(radius, 0.02) }, #{ shape: cuboid([1.8 * radius, 0.04, 0.02]) }];
    let body = world.body(#{ shape: compound(parts), pos: [x, 1, z], rot: rotation([1, 0, 0], PI / 2), density: 300, collide: false, color: color });
    world.hinge(body, #{ friction: 0.001 })
};
let drum = wheel.call(0, 0, 0.3, "goldenrod");
let middle = wheel.call(0.375, 0.05, 0.2, "steelblue");
let fan = wheel.call(0.625, 0.1, 0.12, "crimson");
world.gear(middle, drum, -0.3 / 0.075);
world.gear(fan, middle, -0.2 / 0.05);
fan.damping = 0.01;

// A rack and a pinion are a gear too: the weight sinks by 0.3 m for each radian.
let weight = world.body(#{ name: "weight", shape: cuboid([0.12, 0.2, 0.12]), pos: [-0.3, 0.6, 0], mass: 0.8 });
world.gear(world.slider(weight, #{ axis: [0, -1, 0] }), drum, 0.3);
world.probe("fan", || fan.speed);
