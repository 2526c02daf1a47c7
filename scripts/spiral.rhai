// Euler's method spirals out of a circle, by sqrt(1 + h^2) a step.
// Try `sprung compare example:spiral`.
world.integrator = "euler";
world.dt = 0.05;
world.duration = 4 * PI;

let bob = world.particle(#{ name: "bob", pos: [1, 0], vel: [0, 1] });
world.spring(bob, [0, 0], #{ k: 1, rest: 0 });

world.probe("radius", || bob.pos.norm());
world.probe("predicted", |w| (1 + w.dt ** 2) ** (w.time / w.dt / 2));
