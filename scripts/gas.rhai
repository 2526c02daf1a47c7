// A Lennard-Jones gas in a soft spherical wall, in units where epsilon, sigma and the mass are 1.
// Try: sprung run example:gas --set temperature=0.3
import "std/forces" as forces;

world.integrator = "velocity_verlet";
world.dt = 0.002;
world.duration = 10;
world.fps = 10;

let side = param("side", 6);
let spread = sqrt(param("temperature", 1.5));
let places = linspace(-0.7 * (side - 1), 0.7 * (side - 1), side);
for x in places {
    for y in places {
        for z in places {
            world.particle(#{ pos: [x, y, z], vel: spread * [random_normal(), random_normal(), random_normal()], radius: 0.5 });
        }
    }
}

world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
let wall = 1.25 * side;
world.potential(|p| 50 * max(p.pos.norm() - wall, 0) ** 2);

world.probe("temperature", |w| 2 / 3 * w.kinetic_energy / side ** 3);
world.probe("total energy", |w| w.energy);
