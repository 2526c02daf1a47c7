// Arenstorf's closed orbit between the Earth and the Moon, where steps must shrink at each close pass.
// The frame turns with the two, and their distance and total mass are 1.
import "std/forces" as forces;
let mu = 0.012277471;
let earth = vec3(-mu, 0, 0);
let moon = vec3(1 - mu, 0, 0);
let start = vec3(0.994, 0, 0);

world.integrator = "dop853";
world.rtol = 1e-10;
world.duration = 17.0652165601579626;

let ship = world.particle(#{ name: "ship", pos: start, vel: [0, -2.0015851063790825] });
world.potential(|p| -(1 - mu) / p.pos.distance(earth) - mu / p.pos.distance(moon));
world.force(forces::rotating_frame([0, 0, 1]));
world.probe("from_start", || ship.pos.distance(start));
