// A slack cable is twisted at one end, until it throws a loop and winds around itself.
import "std/soft" as soft;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 4;

let cable = soft::strand(world, #{
    from: [0, 0, 0], to: [1, 0, 0], radius: 0.01, links: 40,
    density: 1000, young: 2e6, friction: 0.2, pin: |pos| pos.x < 0.001,
});
world.force(|b| -2 * b.mass * b.vel);
world.torque(|b| -2e-5 * b.omega);

// The free end comes nearer, and turns about the line between the ends.
let end = cable.bodies[-1];
let start = end.rot;
let turns = param("turns", 5);
world.animate(end, #{
    pos: |t| vec3(1 - 0.25 * (1 - cos(PI * t / 4)), 0, 0),
    rot: |t| rotation([1, 0, 0], PI * turns * (1 - cos(PI * t / 4))) * start,
});
