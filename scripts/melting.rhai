// A Lennard-Jones crystal in a periodic box is heated until it melts, in units where epsilon, sigma and the mass are 1.
// Its order falls and its pressure jumps. Try: sprung run example:melting --out melting.svg
import "std/forces" as forces;

let cells = param("cells", 6);
let a = (4 / 0.95) ** (1 / 3);
world.periodic = cells * a * vec3(1, 1, 1);
world.integrator = "velocity_verlet";
world.dt = 0.005;
world.duration = 40;
world.fps = 10;

for i in 0..cells ** 3 {
    for site in [[1, 1, 1], [3, 3, 1], [3, 1, 3], [1, 3, 3]] {
        world.particle(#{ pos: a * ([i % cells, div(i, cells) % cells, div(i, cells ** 2)] + site / 4), radius: 0.3 });
    }
}
world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
world.bath(#{ temperature: |t| 0.2 + t / 20, rate: 1 });

world.probe("temperature", |w| 2 * w.kinetic_energy / (3 * 4 * cells ** 3));
world.probe("pressure", |w| (2 * w.kinetic_energy + w.virial) / (3 * (cells * a) ** 3));
// The height of a Bragg peak: 1 on the lattice, and 0 in a liquid.
world.probe("order", |w| norm(mean(w.bodies.map(|p| vec3(cos(2 * TAU * p.pos.x / a), sin(2 * TAU * p.pos.x / a), 0)))));
