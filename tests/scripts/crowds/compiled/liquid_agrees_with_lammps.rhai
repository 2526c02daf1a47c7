// The mean pressure and energy of 864 Lennard-Jones atoms at k T = 1.5 and a density of 0.8442. LAMMPS gives
// 5.173 ± 0.009 and −4.427 ± 0.002, over 200 time units under its Nosé-Hoover thermostat.
import "std/forces" as forces;
let a = (4 / 0.8442) ** (1 / 3);
world.periodic = [6 * a, 6 * a, 6 * a];
world.dt = 0.005;
world.fps = 20;
for i in 0..216 {
    for offset in [[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]] {
        world.particle(#{ pos: a * ([i % 6, div(i, 6) % 6, div(i, 36)] + offset) });
    }
}
world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
world.bath(#{ temperature: |t| if t < 2 { 3 } else { 1.5 }, rate: 4 });
world.run(5);
world.probe("state", |w| vec3((2 * w.kinetic_energy + w.virial) / (3 * (6 * a) ** 3), w.potential_energy / 864, 0));
world.run(param("time", 15));
let state = mean(world.recorded("state").values);
assert_close(state.x, 5.173, 0.1);
assert_close(state.y, -4.427, 0.02);
world.duration = 0;
