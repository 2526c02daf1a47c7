// A flag on a waving pole flutters in a gusty wind.
import "std/build" as build;

world.gravity = [0, -9.81, 0];
world.integrator = "symplectic_euler";
world.dt = 2e-4;
world.duration = 4;

// Row 0 is the edge at the pole, which stands on the origin.
let cols = 10;
let flag = build::cloth(world, #{
    rows: 15, cols: cols, size: [1.2, 0.8], origin: [0, 1.2, 0], axes: [[1, 0, 0], [0, 1, 0]],
    mass: 0.15, k: 150, damping: 0.05,
});
for p in flag.particles.extract(0, cols) {
    let upright = p.pos;
    world.animate(p, #{ pos: |t| rotation([1, 0, 0], 0.2 * (1 - cos(2 * t))) * upright });
}

let speed = param("wind", 6);
world.wind(flag.surface, |pos, t| speed * vec3(1, 0, 0.4 * noise(pos.x - 2 * t)));

let tip = flag.particles[-1];
world.probe("tip", || tip.pos);
