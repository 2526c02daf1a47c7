// A rubber balloon is filled with gas, and bounces. The gas keeps p V constant.
import "std/soft" as soft;

world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 2;

world.plane(#{ friction: 0.8 });

let skin = soft::shell(world, #{
    mesh: sphere(0.15), origin: [0, 0.5, 0], thickness: 0.001, density: 1000, young: 3e5, color: "#e0a100",
});

// The pressure above that outside: it rises as the balloon is filled, and falls as the skin gives way.
let amount = param("pressure", 400) * skin.surface.volume;
world.pressure(skin.surface, |volume| amount * (1 - exp(-20 * world.time)) / volume);

world.probe("volume", || skin.surface.volume);
