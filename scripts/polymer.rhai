// A stretched chain of beads and springs coils up in a heat bath, in the model of Kremer and Grest.
// Try: sprung view example:polymer --set cutoff=2.5, with which beads attract, and the coil becomes a globule.
import "std/forces" as forces;

world.integrator = "velocity_verlet";
world.duration = 600;
world.fps = 1;

let count = param("beads", 60);
let beads = [];
for i in 0..count {
    beads.push(world.particle(#{ pos: [0.97 * (i - count / 2), 0, 0], radius: 0.5, color: "teal" }));
}

// Beads repel each other, and a bond can't stretch beyond 1.5.
world.pair_potential(#{ cutoff: param("cutoff", 2 ** (1 / 6)) }, forces::lennard_jones(1, 1));
let bonds = [];
for i in 1..count { bonds.push(#{ bodies: [beads[i - 1], beads[i]] }); }
world.element_potential(bonds, |e| -33.75 * ln(1 - norm_squared(e.bodies[0].pos - e.bodies[1].pos) / 2.25));
world.bath(#{ temperature: 1, rate: 0.2 });

world.probe("end to end", || distance(beads[0].pos, beads[-1].pos));
world.probe("radius of gyration", |w| sqrt(mean(beads.map(|p| norm_squared(p.pos - w.center_of_mass)))));
