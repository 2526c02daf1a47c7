// A soft torus tumbles down the stairs. `solid` fills any closed shape with tetrahedra.
import "std/soft" as soft;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 2;

world.plane(#{ friction: 0.6 });
for i in 0..4 {
    let height = 0.15 * (4 - i);
    world.body(#{ shape: cuboid([0.3, height, 1]), pos: [0.3 * i, height / 2, 0], fixed: true, friction: 0.6 });
}

// A ring of capsules.
let parts = [];
for i in 0..16 {
    let turn = rotation([0, 0, 1], 2 * PI * i / 16);
    parts.push(#{ shape: capsule(0.06, 0.064), pos: turn * vec3(0.16, 0, 0), rot: turn });
}
let torus = soft::solid(world, #{
    shape: compound(parts), pos: [0, 0.95, 0], spacing: param("spacing", 0.045),
    density: 500, young: param("young", 4e4), friction: 0.6, color: "#d1495b",
});
for p in torus.particles { p.vel = [0.8, 0, 0]; }

world.probe("volume", || torus.surface.volume);
