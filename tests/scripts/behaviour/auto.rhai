// `auto` needs no tuning.
import "std/build" as build;
let compiles = new_world().force(|p| [0, 0]).compiled;

// A year in seconds, with dt left at 0.01.
let w = new_world();
let sun = w.particle(#{ mass: 2e30, fixed: true });
let speed = sqrt(6.6743e-11 * 2e30 / 1.5e11);
let earth = w.particle(#{ pos: [1.5e11, 0], vel: [0, speed], mass: 6e24 });
w.gravitation();
w.run(TAU * 1.5e11 / speed);
assert_close(earth.pos / 1.5e11, [1, 0], 1e-6);
assert(w.stats.steps < 200 && w.stats.method == "dop853");

// A short pulse is not stepped over.
let w = new_world();
let p = w.particle();
w.force(|p, t| [if t > 5 && t < 5.02 { 50 } else { 0 }, 0]);
w.run(10);
assert_close(p.vel.x, 1, 1e-6);

// Nor is a stiff contact, or a steep wall.
for speed in linspace(5, 10, if compiles { 21 } else { 2 }) {
    let w = new_world();
    w.particle(#{ pos: [-5, 0], vel: [speed, 0] });
    let target = w.particle();
    w.pair_potential(#{ cutoff: 0.05 }, |a, b| 1e8 * (0.05 - a.pos.distance(b.pos)) ** 2);
    w.run(1.2);
    assert_close(target.vel.x, speed, 1e-4);
}
let w = new_world(#{ gravity: [0, -9.8, 0] });
let p = w.particle(#{ pos: [0, 5] });
w.potential(|p| (0.05 / p.pos.y) ** 12);
w.run(3);
assert(p.pos.y > 0);

// A stiff network comes to rest on a floor whose damping jumps.
let w = new_world(#{ gravity: [0, -9.8, 0] });
build::chain(w, #{ from: [0, 0.001], to: [1, 0.002], links: 100, k: 1e4, damping: 0.1 });
w.force(|p| [0, if p.pos.y < 0 { -1e4 * p.pos.y - p.vel.y } else { 0 }]);
w.run(0.5);
assert_close(w.center_of_mass.y, -9.8 / 101 / 1e4, 1e-6);

// A stiff damper, behind which the body creeps as exp(-k t / c).
let w = new_world();
let p = w.particle(#{ pos: [1, 0], mass: 1e-9 });
w.spring(p, [0, 0], #{ k: 1, damping: 1, rest: 0 });
w.run(2);
assert_close(p.pos.x, exp(-2), 1e-7);
assert(w.stats.method == "radau" && w.stats.steps < 1000);

// A pendulum on a stiff spring.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.spring(w.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1e10, damping: 2e5 });
w.run(0.3);
assert(w.stats.evaluations < 200_000 && abs(w.energy) < 1e-6);

// A stiff network gets sub-steps, unless a tolerance is set.
let w = new_world();
build::chain(w, #{ links: 120, k: 1e5 });
assert(w.stats.method == "multirate_verlet");
w.rtol = 1e-6;
assert(w.stats.method == "dop853");

// Forces need not make sense after the end of a run.
let w = new_world();
let p = w.particle();
w.force(|p, t| [sqrt(1 - t), 0]);
w.run(1);
assert_close(p.vel.x, 2 / 3, 1e-7);

// What can't be done ends soon, with the time.
let w = new_world();
w.particle(#{ name: "comet", pos: [1, 0] });
w.potential(|p| -1 / p.pos.norm());
assert_throws(|| w.run(2), "t = 1.1107");
let w = new_world();
w.particle(#{ vel: [1, 0] });
w.force(|p| [-sign(p.vel.x), 0]);
assert_throws(|| w.run(2), "t = 1");
assert_throws(|| new_world().run(INF), "stop()");
let w = new_world();
let fuel = w.variable(1, || -1);
w.particle(#{ mass: || fuel.value });
assert_throws(|| w.run(2), "above 0");
