// The time of one step, for a kind of scene at any size.
import "std/build" as build;
import "std/forces" as forces;
let kind = param("kind", "tree");
let count = param("count", 10000);
world.integrator = "symplectic_euler";
world.dt = 1e-7;

if kind == "cloth" {
    let side = sqrt(count).round().to_int();
    world.gravity = [0, -9.81, 0];
    build::cloth(world, #{ rows: side, cols: side, size: [1, 1], mass: 0.2, k: 500, damping: 0.05, pin: [[0, 0]] });
} else if kind == "chain" {
    world.gravity = [0, -9.81, 0];
    let last = vec3(0, 0, 0);
    for i in 1..=count {
        let p = world.particle(#{ pos: [i / 10, 0] });
        world.rod(last, p);
        last = p;
    }
} else if kind == "cutoff" {
    let side = cbrt(count).ceil().to_int();
    for i in 0..count { world.particle(#{ pos: 1.2 * vec3(i % side, div(i, side) % side, div(i, side * side)) }); }
    world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
} else {
    for i in 1..=count { world.particle(#{ pos: [2, 3, 5].map(|n| 2 * (i * sqrt(n) % 1) - 1), mass: 1 / count }); }
    world.gravitation(#{ G: 1, softening: 0.01, theta: if kind == "tree" { 0.5 } else { 0 } });
}

let start = timestamp();
world.step();
let steps = clamp(1 / start.elapsed, 1, 100).to_int();
let seconds = INF;
for round in 0..3 {
    let start = timestamp();
    world.step(steps);
    seconds = min(seconds, start.elapsed / steps);
}
print(#{ seconds: seconds }.to_json());
