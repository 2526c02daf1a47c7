// A column of water collapses in a tank, and carries off a wooden box. It is a slice, 5 cm thick.
// Try: sprung view example:dam_break --set density=1500
import "std/fluids" as fluids;

world.planar = true;
world.gravity = [0, -9.81, 0];
world.duration = 3;
world.plane(#{ friction: 0.3 });
world.plane(#{ normal: [1, 0, 0] });
world.plane(#{ normal: [-1, 0, 0], point: [1, 0, 0] });

let water = fluids::liquid(world, #{ size: [0.36, 0.54, 0.05], spacing: param("spacing", 0.018), viscosity: 1 });
let crate = world.body(#{
    name: "box", shape: cuboid([0.16, 0.1, 0.05]), density: param("density", 400), pos: [0.2, 0.59, 0], color: "peru"
});

world.probe("front", || max(water.particles.map(|p| p.pos.x)));
world.probe("height of the box", || crate.pos.y);
