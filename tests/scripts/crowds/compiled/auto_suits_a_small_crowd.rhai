// The force of Lennard-Jones jumps at its cutoff. Among 125 atoms that would stall an adaptive method.
import "std/forces" as forces;
world.periodic = [5.5, 5.5, 5.5];
for i in 0..125 {
    world.particle(#{ pos: 1.1 * vec3(i % 5, div(i, 5) % 5, div(i, 25)), vel: [random_normal(), random_normal(), random_normal()] });
}
world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
let before = [world.energy, world.kinetic_energy];
world.run(3);
assert(world.stats.evaluations < 10000);
assert_close(world.energy, before[0], 0.01 * before[1]);
world.duration = 0;
