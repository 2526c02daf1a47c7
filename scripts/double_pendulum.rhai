// A double pendulum swings chaotically, and keeps its energy.
world.gravity = [0, -9.81, 0];

let angle = param("angle", 2.0);
let arm = vec3(sin(angle), -cos(angle), 0);
let elbow = world.particle(#{ name: "elbow", pos: arm, radius: 0.05 });
let tip = world.particle(#{ name: "tip", pos: 2 * arm, radius: 0.05 });
let upper = world.rod(elbow, [0, 0, 0]);
world.rod(elbow, tip);

let start = world.energy;
world.probe("drift", |w| w.energy - start);
world.probe("tension", || upper.tension);
