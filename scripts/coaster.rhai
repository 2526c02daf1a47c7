// A roller coaster: a chain lifts the car, and it then runs a closed spline by gravity alone.
world.gravity = [0, -9.81, 0];
world.duration = 30;

let track = cubic_spline([
    [0, 1, 0], [15, 8, 0], [30, 20, 0], [42, 12, 8], [40, 2, 22],
    [25, 9, 28], [12, 2, 24], [4, 7, 12], [-8, 4, 14], [-10, 1, 4],
], #{ closed: true, spacing: "centripetal" });

let car = world.particle(#{ name: "car", pos: track.at(0), mass: 400 });
let rail = world.bead(car, track, #{ motor: #{ speed: 4 } });

// The chain lets go past the summit.
world.when(|| car.vel.y + 0.5, #{ direction: -1, once: true }, || rail.motor = ());

print(`the track is ${round(track.length())} m long`);
world.probe("distance", || rail.offset);
world.probe("speed", || rail.speed);
world.probe("g_force", || rail.force.norm() / (car.mass * 9.81));
