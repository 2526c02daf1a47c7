// Stiff cloth at one step a frame, where an explicit method would need a far shorter `dt`.
import "std/build" as build;
let n = param("n", 16);

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 2;

// `auto` sees how stiff the springs are, and divides each step as they need.
let cloth = build::cloth(world, #{
    rows: n, cols: n, size: [1, 1], mass: 0.2, k: 500, damping: 0.05, pin: [[0, 0], [0, n - 1]],
});
let corner = cloth.particles[-1];
world.probe("corner", || corner.pos);
