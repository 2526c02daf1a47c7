// A block of jelly drops on a soft floor and wobbles. Energy less work stays constant.
import "std/build" as build;

world.gravity = [0, -9.81, 0];
world.dt = 5e-4;
world.duration = 2;
world.track_work = true;

let jelly = build::lattice(world, #{
    counts: [5, 5, 5], size: [0.4, 0.4, 0.4], origin: [0, 0.5, 0], mass: 2, k: param("k", 80), damping: 0.1,
});
for p in jelly.particles { p.vel = vec3(0, 0, 1.5).cross(p.pos - [0.2, 0.7, 0.2]); }

// The floor is an energy, and the engine derives its push.
world.potential(|p| 2e5 * max(-p.pos.y, 0) ** 3);

world.probe("height", |w| w.center_of_mass.y);
world.probe("energy less work", |w| w.energy - w.work);
