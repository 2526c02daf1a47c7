// A long cloth falls edge first, and folds into a pile. With a `thickness` it never passes through itself.
import "std/build" as build;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 1.5;

world.plane(#{ friction: 0.6 });

let n = param("n", 12);
let cloth = build::cloth(world, #{
    rows: 5 * n, cols: n, size: [2, 0.4], origin: [0, 0.05, -0.2], axes: [vec3(0.02, 1, 0).normalize(), [0, 0, 1]],
    mass: 0.2, k: 60, damping: 0.02, bend: false, thickness: 0.006, friction: 0.6, color: "#3d7ea6",
});

// A slight wave tells it where to fold.
for p in cloth.particles { p.pos.x += 0.02 * sin(14 * p.pos.y + 2 * p.pos.z); }
