// Fits a spring and a damper to recorded motion. Each trial of `fit` is a whole simulation.
fn hang(w, k, damping) {
    w.gravity = [0, -9.81, 0];
    let bob = w.particle(#{ pos: [0, -1], mass: 0.5 });
    w.spring(bob, [0, 0], #{ k: k, damping: damping });
    bob
}
fn heights(k, damping) {
    let w = new_world();
    let bob = hang(w, k, damping);
    linspace(0.05, 2, 40).map(|t| { w.run(t - w.time); bob.pos.y })
}

// The recording is of k = 40 and damping = 0.6, with 2 mm of noise.
let recording = heights(40, 0.6).map(|y| y + 0.002 * random_normal());
let best = fit(|v| heights(v[0], v[1]) - recording, #{ start: [30, 1], bounds: [[1, 1000], [0, 100]] });
print(`k = ${best.x[0]} and damping = ${best.x[1]}, with ${sqrt(best.value / 40)} m left over`);

let bob = hang(world, best.x[0], best.x[1]);
world.probe("height", || bob.pos.y);
world.duration = 2;
