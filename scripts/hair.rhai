// Strands of hair trail a head that sways from side to side.
import "std/build" as build;
import "std/forces" as forces;

world.gravity = [0, -9.81, 0];
world.integrator = "symplectic_euler";
world.dt = 1e-4;
world.duration = 4;

let strands = param("strands", 12);
for i in 0..strands {
    let outward = rotation([0, 1, 0], TAU * i / strands) * vec3(1, 0.6, 0).normalize();
    let root = 0.1 * outward;
    let strand = build::chain(world, #{ from: root, to: 0.4 * outward, links: 12, mass: 0.01, k: 400, damping: 0.2 });

    // Springs that skip a particle resist bending.
    let points = strand.particles;
    for j in 2..points.len() { world.spring(points[j - 2], points[j], #{ k: 20 }); }
    world.animate(points[0], #{ pos: |t| root + [0.15 * sin(3 * t) ** 2, 0, 0] });
}
world.force(forces::drag(0.002));
