// A bob on a rope circles at a steady height, when omega^2 = g / (length cos(angle)).
world.gravity = [0, -9.81, 0];

let angle = param("angle", 0.5);
let omega = sqrt(9.81 / cos(angle));
let bob = world.particle(#{ name: "bob", pos: [sin(angle), -cos(angle), 0], vel: [0, 0, omega * sin(angle)], radius: 0.05 });
let rope = world.rope(bob, [0, 0, 0]);

world.probe("height", || bob.pos.y);
world.probe("tension", || rope.tension);
