// A cloth falls over a sphere, and friction keeps it there.
import "std/build" as build;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 3;

world.body(#{ name: "ball", shape: sphere(0.3), fixed: true, friction: 0.5 });
world.plane(#{ point: [0, -0.6, 0], friction: 0.5 });

let n = param("n", 32);
build::cloth(world, #{
    rows: n, cols: n, size: [1.5, 1.5], origin: [-0.75, 0.4, -0.75],
    mass: 0.3, k: 200, damping: 0.02, radius: 0.005, thickness: if param("self_contact", false) { 0.005 } else { 0 },
});
