// A rocket burns its fuel and coasts to its apex. At burnout, v = u ln(m0 / m1) - g t.
let g = 9.81;
let exhaust_speed = 2000;
let dry_mass = 100;
let load = 300;
world.gravity = [0, -g, 0];
world.duration = 400;
world.data.flow = 10;

let fuel = world.variable(load, |w| -w.data.flow);
let rocket = world.particle(#{ name: "rocket", mass: || dry_mass + fuel.value });
world.force(rocket, |p| [0, exhaust_speed * world.data.flow]);

world.when(|| fuel.value, #{ once: true }, |w| {
    w.data.flow = 0;
    let predicted = exhaust_speed * ln(1 + load / dry_mass) - g * w.time;
    print(`burnout at t = ${w.time}: v = ${rocket.vel.y}, predicted ${predicted}`);
});
world.when(|| rocket.vel.y, #{ direction: -1 }, |w| w.stop());
world.probe("mass", || rocket.mass);
