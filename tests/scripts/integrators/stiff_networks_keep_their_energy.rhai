// Under `auto`, a large stiff network keeps its energy and its momenta, however stiff it is.
import "std/build" as build;
fn spinning(k, omega) {
    let w = new_world();
    build::chain(w, #{ from: [-1, 0, 0], to: [1, 0, 0], links: 100, mass: 1, k: k });
    for p in w.bodies { p.vel = [1, omega * p.pos.x, 0]; }
    w
}

// Too stiff for explicit sub-steps. In a twentieth of 10 s it may lose a twentieth of 1% and 0.1%.
for omega in [6, 30] {
    let w = spinning(1e12, omega);
    let before = [w.energy, w.angular_momentum.z];
    w.run(0.5);
    assert(w.stats.method == "tr_bdf2");
    assert_close(w.energy / before[0], 1, 5e-4);
    assert_close(w.angular_momentum.z / before[1], 1, 5e-5);
    assert_close(w.momentum, [1, 0, 0], 1e-6);
}

// Frames between the steps lie on the motion too, and so does an event: a quarter turn.
let w = spinning(1e6, 6);
let energy = w.energy;
let tip = w.bodies[100];
w.on_frame(|w| assert_close(w.energy / energy, 1, 1e-4));
w.when(|w| tip.pos.x - w.time, |w| w.stop());
w.run(1);
assert_close(w.time, PI / 12, 1e-3);

// A vibration far too fast for `dt` stays, where it holds the energy. So it does at orbital speed.
for trial in [[1e5, 0], [1e5, 3e4], [1e8, 0]] {
    let w = new_world();
    build::chain(w, #{ links: 100, k: trial[0] });
    for p in w.bodies { p.vel = [0, trial[1], 0]; }
    let plucked = w.bodies[50];
    plucked.vel += [0.1, 0, 0];
    w.run(if trial[0] < 1e6 { 0.2 } else { 0.01 });
    let kinetic = w.bodies.reduce(|sum, p| sum + p.mass * p.vel.x ** 2 / 2, 0);
    assert_close((kinetic + w.potential_energy) / (plucked.mass * 0.1 ** 2 / 2), 1, 0.01);
}

// A stiffer force than the springs gets the sub-steps that it needs: x = cos(ω t) v / ω.
let w = new_world();
build::chain(w, #{ links: 100, k: 1e4 });
let p = w.particle(#{ pos: [0, 0, 0], vel: [1, 0, 0] });
w.potential(p, |p| 1e8 * p.pos.x ** 2 / 2);
w.run(0.1);
assert_close(w.energy, 0.5, 0.005);

// The method stays as bodies come and go, and a fork goes on to the bit.
let w = spinning(1e5, 6);
w.step();
for i in 0..300 { w.particle(#{ pos: [9, i] }); }
assert(w.stats.method == "multirate_verlet");
for i in 0..50 { w.remove(w.bodies[0]); }
w.step();
assert(w.stats.method == "multirate_verlet");
let fork = w.fork();
for copy in [w, fork] { copy.step(3); }
assert(w.bodies.map(|p| [p.pos, p.vel]) == fork.bodies.map(|p| [p.pos, p.vel]));
