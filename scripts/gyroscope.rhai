// A spinning wheel on a pivot precesses and nods, and does not fall.
world.gravity = [0, -9.81, 0];
world.duration = 5;

let spin = param("spin", 120.0);
let lying = rotation([0, 0, 1], -PI / 2);
let wheel = world.body(#{ name: "wheel", shape: cylinder(0.15, 0.03), pos: [0.1, 0, 0], rot: lying, omega: [spin, 0, 0] });
world.ball_joint(wheel, #{ point: [0, 0, 0] });

world.probe("height", || wheel.pos.y);
world.probe("heading", || atan2(-wheel.pos.z, wheel.pos.x));
print(`A fast wheel precesses at m g r / (I spin) = ${9.81 * 0.1 / (wheel.inertia[1][1] * spin)} rad/s.`);
