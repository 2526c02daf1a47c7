// Aiming through air: a boundary value problem finds the throw that reaches a target at a set time.
let gravity = vec3(0, -9.81, 0);
let drag = 0.02;
let target = vec3(30, 2, 5);
let flight = param("flight", 2.5);

// The state is [position, velocity], and the guess is a straight line.
let motion = |t, y| [y[1], gravity - drag * y[1].norm() * y[1]];
let ends = |start, end| [start[0], end[0] - target];
let path = solve_bvp(motion, ends, [0, flight], |t| [target * t / flight, target / flight]);
let launch = path.at(0)[1];
print(`throw with ${launch}`);

world.gravity = gravity;
world.duration = flight;
let ball = world.particle(#{ name: "ball", vel: launch });
world.force(|p| -drag * p.vel.norm() * p.vel);
world.probe("miss", || ball.pos.distance(target));
