// A fountain: a hook emits drops at random, and each lives for two seconds.
// Try: sprung run example:fountain --seed 7
import "std/forces" as forces;

world.gravity = [0, -9.81, 0];
world.duration = 5;

world.every(1 / param("rate", 100), |w| {
    let spray = 0.6 * vec3(random_normal(), 0, random_normal());
    w.particle(#{ vel: spray + [0, random(9, 11), 0], mass: 0.001, radius: 0.01, lifetime: 2 });
});
world.force(forces::quadratic_drag(2e-5));

world.probe("drops", |w| w.bodies.len());
