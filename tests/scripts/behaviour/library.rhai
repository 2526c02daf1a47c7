import "std/build" as build;
import "std/constants" as constants;
import "std/forces" as forces;
import "std/orbits" as orbits;

// A charge circles in a magnetic field with the period 2 pi m / (q B).
let w = new_world(#{ rtol: 1e-10 });
let p = w.particle(#{ vel: [1, 0], mass: 2, data: #{ charge: 4 } });
w.force(forces::lorentz([0, 0, 0], [0, 0, 1]));
w.run(PI / 2);
assert_close(p.pos, [0, -1, 0], 1e-9);

// Half a sphere displaces half its volume; like charges repel; a vortex swirls by the right hand.
let w = new_world(#{ gravity: [0, -10, 0] });
let p = w.particle(#{ radius: 1, data: #{ charge: 2 } });
let q = w.particle(#{ pos: [2, 0], data: #{ charge: 3 } });
w.force(p, forces::buoyancy(#{ density: 3 }));
w.force(q, forces::vortex(#{ strength: 5 }));
w.pair_potential(forces::coulomb(2));
assert_close([p.force, q.force], [[-3, 20 * PI - 10, 0], [3, -10, -10]], 1e-8);

// Wind square on a sheet of area 2 pushes with rho A u^2 / 2.
let w = new_world();
let sheet = build::cloth(w, #{ rows: 3, cols: 4, size: [2, 1], k: 1 });
w.wind(sheet.surface, |pos| [1, 3, 0]);
assert_close(sheet.particles.map(|p| p.force).sum(), [0, 1.2 * 9, 0], 1e-13);
assert_close(sheet.particles[7].pos, [1, 0, 1], 0);

// A cube's corners are all joined, and a mistake adds nothing.
let w = new_world();
assert(build::lattice(w, #{ counts: [2, 2, 2], k: 1 }).links.len() == 28);
assert_throws(|| build::chain(w, #{ links: 3, k: 1, pin: [4] }), "pin");
assert_throws(|| build::cloth(w, #{ row: 3 }), "rows");
assert(w.bodies.len() == 8 && build::chain(w, #{ links: 3, k: 1, pin: [0] }).particles[0].fixed);

// Elements survive a round trip, and the Earth's year is 365.26 days.
let given = #{ a: 2, e: 0.3, inclination: 0.4, node: 1, periapsis: 4, anomaly: 2 };
let state = orbits::to_state(3, given);
assert_close(orbits::to_elements(3, state.pos, state.vel).values(), given.values(), 1e-13);
assert_close(orbits::period(constants::G * constants::sun_mass, constants::AU) / constants::day, 365.257, 0.001);
