// A ball thrown through the air falls short of the same ball thrown in a vacuum.
// Try: sprung run example:projectile --set angle=35
world.gravity = [0, -9.81, 0];
world.duration = 3;

let angle = to_radians(param("angle", 45, #{ label: "angle (°)" }));
let launch = param("speed", 20) * [cos(angle), sin(angle)];
let ball = world.particle(#{ name: "in air", vel: launch, mass: 0.145 });
let twin = world.particle(#{ name: "in vacuum", vel: launch, mass: 0.145 });

// A baseball: c = air density * drag coefficient * area / 2.
let c = 1.2 * 0.35 * PI * 0.037 ** 2 / 2;
world.force(ball, |p| -c * p.vel.norm() * p.vel);

world.probe("gap", || ball.pos.distance(twin.pos));
