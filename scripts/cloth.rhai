// A square of cloth, pinned at two corners, swings down and settles.
// Try: sprung run example:cloth --set n=32 --out cloth.csv
import "std/build" as build;
import "std/forces" as forces;

let n = param("n", 16);
world.gravity = [0, -9.81, 0];
world.integrator = "symplectic_euler";
world.duration = 3;

// More particles are lighter, and need a shorter step.
world.dt = 0.05 / n ** 2;
let cloth = build::cloth(world, #{
    rows: n, cols: n, size: [1, 1], mass: 0.2, k: 100, damping: 0.05, pin: [[0, 0], [0, n - 1]],
});
world.force(forces::drag(0.3 / n ** 2));

let corner = cloth.particles[-1];
world.probe("corner", || corner.pos);
