// A racket that spins about its middle axis flips over and over.
let head = #{ shape: cylinder(0.13, 0.01), pos: [0.2, 0, 0] };
let handle = #{ shape: cuboid([0.35, 0.025, 0.025]), pos: [-0.1, 0, 0] };
let racket = world.body(#{ name: "racket", shape: compound([head, handle]), mass: 0.3, omega: [0.01, 0, 8] });

// About x or y the spin would be steady.
world.probe("own_omega", || racket.rot.inverse() * racket.omega);
world.probe("angular_momentum", |w| w.angular_momentum);
