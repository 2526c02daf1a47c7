// A material of one's own: a beam that is ten times stiffer along its fibres. Only the energy is written.
import "std/soft" as soft;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 2;

// `solid` gives the mesh and the masses, and its own energy is switched off.
let beam = soft::solid(world, #{
    size: [0.6, 0.1, 0.1], counts: [13, 3, 3], density: 500, young: 1, pin: |pos| pos.x < 0.001, color: "#5b8c5a",
});
beam.force.enabled = false;

let fibre = vec3(1, param("slant", 0.0), 0).normalize();
world.element_potential(beam.elements, |e| {
    let rest = soft::edges(e.rest);
    let f = soft::edges(e.bodies.map(|p| p.pos)) * inverse(rest);    // the deformation gradient
    let strains = singular_values(f).map(|stretch| (stretch - 1) ** 2);
    let along = (f * fibre).norm() - 1;
    abs(determinant(rest)) / 6 * (5e4 * sum(strains) + 5e5 * along ** 2)
});

let tip = beam.particles[-1];
world.probe("tip", || tip.pos.y);
