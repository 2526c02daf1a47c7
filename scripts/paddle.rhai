// A keyframed paddle bats a ball each second, with the velocity of its curves.
world.gravity = [0, -9.81, 0];
world.duration = 5;
world.plane(#{ friction: 0.4 });

let keys = #{ times: [0, 0.3, 0.6, 1], closed: true, outside: "loop" };
let tilts = [0, 0.2, 0.6].map(|angle| rotation([0, 0, 1], angle));
let paddle = world.body(#{ name: "paddle", shape: cuboid([0.05, 0.6, 0.4]) });
world.animate(paddle, #{
    pos: catmull_rom([[-0.5, 1], [-0.6, 0.9], [0.4, 1.1]], keys),
    rot: rotation_spline(tilts, keys),
});

world.every(1, |w| w.body(#{ shape: sphere(0.06), pos: [0, 2.1], mass: 0.06, restitution: 0.8, lifetime: 1.1 }));
world.on_collision(|hit| if hit.a == paddle || hit.b == paddle {
    print(`batted with ${round(1000 * hit.impulse)} mN s at ${round(1000 * hit.time)} ms`);
});
