// The Earth and a comet circle the Sun for one year, and the energy holds.
import "std/constants" as constants;
import "std/orbits" as orbits;

world.integrator = "velocity_verlet";
world.dt = constants::day / 48;
world.fps = 1 / constants::day;
world.duration = constants::year;
world.gravitation();

let mu = constants::G * constants::sun_mass;
world.particle(#{ name: "sun", mass: constants::sun_mass });
for body in [
    #{ name: "earth", mass: constants::earth_mass, elements: #{ a: constants::AU, e: 0.0167 } },
    #{ name: "comet", mass: 1e13, elements: #{ a: 0.9 * constants::AU, e: param("e", 0.7), inclination: 0.4 } },
] {
    let state = orbits::to_state(mu, body.elements);
    world.particle(#{ name: body.name, mass: body.mass, pos: state.pos, vel: state.vel });
}

let start = world.energy;
world.probe("energy drift", |w| w.energy / start - 1);
