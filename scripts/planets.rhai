// The outer planets for 550 years: a symplectic method keeps their energy, even with long steps.
// The state on 5 September 1994 is from Hairer, Lubich and Wanner.
world.units = #{ length: "AU", time: "d", mass: "M☉" };
world.integrator = "yoshida4";
world.dt = 50;
world.duration = 200000;
world.fps = 1 / 200;
world.gravitation(#{ G: 2.95912208286e-4 });

for b in [
    ["sun", 1.00000597682, [0, 0, 0], [0, 0, 0]],
    ["jupiter", 9.54786104043e-4, [-3.5023653, -3.8169847, -1.5507963], [0.00565429, -0.00412490, -0.00190589]],
    ["saturn", 2.85583733151e-4, [9.0755314, -3.0458353, -1.6483708], [0.00168318, 0.00483525, 0.00192462]],
    ["uranus", 4.37273164546e-5, [8.3101420, -16.2901086, -7.2521278], [0.00354178, 0.00137102, 0.00055029]],
    ["neptune", 5.17759138449e-5, [11.4707666, -25.7294829, -10.8169456], [0.00288930, 0.00114527, 0.00039677]],
] {
    world.particle(#{ name: b[0], mass: b[1], pos: b[2], vel: b[3] });
}

let start = world.energy;
world.probe("energy_drift", |w| w.energy / start - 1);
