// Three equal oscillators: under-damped, critically damped and over-damped.
// The critical one comes to rest soonest.
world.duration = 3;

let mass = 1;
let k = param("k", 25, #{ label: "stiffness" });
let critical = 2 * sqrt(k * mass);

for (kind, row) in [["under", 0.15], ["critical", 1], ["over", 3]] {
    let bob = world.particle(#{ name: kind[0], pos: [1.5, -0.3 * row], mass: mass });
    world.spring(bob, [0, -0.3 * row], #{ k: k, rest: 1, damping: kind[1] * critical });
    world.probe(kind[0], || bob.pos.x - 1);
}
