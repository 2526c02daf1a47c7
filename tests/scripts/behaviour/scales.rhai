// With no tolerance set, neither the units nor the frame of a problem change its answer.
const METHODS = ["auto", "rk4_doubling", "dopri5", "dop853", "bulirsch_stoer", "taylor", "radau", "bdf"];

for method in METHODS {
    for unit in [1e-30, 1e-12, 1e12] {
        let decay = solve_ode(|t, q| -q / 1e-6, unit, [0, 2e-5], #{ method: method });
        assert_close(decay.at(5e-6) / unit, exp(-5), 1e-6);
        let driven = solve_ode(|t, y| [y[1], unit * sin(2 * t) - y[0]], [0, 0], [0, 10], #{ method: method });
        assert_close(driven.last[0] / unit, (2 * sin(10) - sin(20)) / 3, 1e-5);
        let w = new_world(#{ integrator: method });
        let p = w.particle(#{ pos: [unit, 0] });
        w.spring(p, [0, 0], #{ k: 100, rest: 0 });
        w.run(1);
        assert_close(p.pos.x / unit, cos(10), 1e-5);
    }
    // A vibration of 1 cm at orbital speed.
    let w = new_world(#{ integrator: method });
    let a = w.particle(#{ vel: [7800, 0] });
    let spring = w.spring(a, w.particle(#{ pos: [1.01, 0], vel: [7800, 0] }), #{ k: TAU * TAU / 2, rest: 1 });
    w.run(10);
    assert(abs(spring.length - 1.01) < 1e-5, `${method} gives ${spring.length}`);
}

// A charge of 1e-12, which starts at 0 and is faster than the voltage beside it.
let circuit = solve_ode(|t, y| [-y[0] / 100, 50 * (1e-12 * cos(40 * t) - y[1])], [5, 0], [0, 3]);
assert_close(circuit.last[1] * 1e12, (2500 * cos(120) + 2000 * sin(120)) / 4100, 1e-6);

// A small change in a large number.
assert_close(solve_ode(|t, y| 1e-6 * cos(50 * t), 300, [0, 10]).last, 300 + 2e-8 * sin(500), 1e-10);
let pair = |t, y| [y[2], y[3], 2 * PI ** 2 * (y[1] - y[0] - 1), -2 * PI ** 2 * (y[1] - y[0] - 1)];
let last = solve_ode(pair, [0, 1.01, 7800, 7800], [0, 30]).last;
assert_close(last[1] - last[0], 1.01, 1e-7);

// What decays to 1e-18 and grows again.
assert_close(solve_ode(|t, y| (t - 9) * y, 1, [0, 18]).last, 1, 1e-3);

// A tiny, fast vibration beside a large, slow one; and one in orbit about the Earth.
let w = new_world();
w.spring(w.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1, rest: 0 });
let mote = w.particle(#{ pos: [1e-12, 0] });
w.spring(mote, [0, 0], #{ k: 1e4, rest: 0 });
w.run(1);
assert_close(mote.pos.x * 1e12, cos(100), 1e-4);
let w = new_world();
let a = w.particle(#{ pos: [7e6, 0, -0.505], vel: [0, 7546, 0] });
let spring = w.spring(a, w.particle(#{ pos: [7e6, 0, 0.505], vel: [0, 7546, 0] }), #{ k: TAU * TAU / 2, rest: 1 });
w.force(|p| -3.986e14 * p.pos / p.pos.norm() ** 3);
w.run(30);
assert_close(spring.length, 1.01, 1e-6);

// An orbit with a = 1 and e = 0.999999 is at its far point after whole periods, wherever it starts.
let e = 0.999999;
for start in [[1 + e, 10], [e - 1, 10.5]] {
    let w = new_world();
    w.particle(#{ fixed: true });
    let comet = w.particle(#{ mass: 1e-9, pos: [start[0], 0], vel: [0, sqrt(1 - e * e) / start[0]] });
    w.gravitation(#{ G: 1 });
    w.run(start[1] * TAU);
    assert_close(comet.pos, [1 + e, 0], 1e-4);
}
let kepler = |t, y| [y[2], y[3], -y[0] / hypot(y[0], y[1]) ** 3, -y[1] / hypot(y[0], y[1]) ** 3];
assert_close(solve_ode(kepler, [1 + e, 0, 0, sqrt((1 - e) / (1 + e))], [0, 3 * TAU]).last[0], 1 + e, 1e-4);

// A component that is only rounding, and those that add it up, cost few steps.
let noisy = solve_ode(|t, y| [y[1], -y[0], (y[0] * 0.1 + y[0] * 0.2) - y[0] * 0.3, y[2], y[3]], [1, 0, 0, 0, 0], [0, 10]);
assert(noisy.stats.steps < 300, `${noisy.stats}`);

// A small number that is added to a large one has few digits, and no step asks for more.
let faint = solve_ode(|t, y| [y[1], 100 * (1 - exp(y[0])) - 10 * y[1]], [1e-9, 0], [0, 8]);
assert(abs(faint.last[0]) < 1e-14 && faint.stats.steps < 200, `${faint.stats}`);
let w = new_world(#{ gravity: [0, -9.81] });
let weight = w.particle(#{ pos: [0, 1e-9] });
w.force(|p| [0, 100 * (0.0981 - p.pos.y) - 10 * p.vel.y]);
w.run(8);
assert(abs(weight.pos.y) < 1e-14 && w.stats.steps < 200, `${w.stats}`);

// A tank that drains reaches 0, and stays there.
assert_close(solve_ode(|t, h| -sqrt(max(h, 0)), 1, [0, 5]).last, 0, 1e-9);
assert_close(solve_ode(|t, h| -0.5 * sign(h) * sqrt(abs(h)), 1, [0, 5]).last, 0, 1e-9);
assert_close(solve_ode(|t, h| exp(-t) - sqrt(max(h, 0)), 1, [0, 50]).last, 0, 1e-9);

// The stiff problem E5, whose published y[1] at t = 1e13 is 8.8612e-23.
let e5 = |t, y| {
    let a = 7.89e-10 * y[0];
    let b = 1.1e7 * y[0] * y[2];
    let c = 1.13e9 * y[1] * y[2];
    let d = 1.13e3 * y[3];
    [-a - b, a - c, (a - c) - (b - d), b - d]
};
assert_close(solve_ode(e5, [1.76e-3, 0, 0, 0], [0, 1e13]).last[1], 8.86e-23, 1e-24);
assert_throws(|| solve_ode(e5, [1.76e-3, 0, 0, 0], [0, 1e13], #{ atol: 1e-10 }), "lower `atol`");

// An error names the component at fault.
assert_throws(|| solve_ode(|t, y| [1e3 * cos(t), y[1] ** 2, -y[2]], [0, 1, 1], [0, 2]), "y[1]");
assert_throws(|| solve_ode(|t, y| [sqrt(0.5 - t), y[0], y[1]], [0, 1, 1], [0, 2], #{ method: "rk4" }), "y[0]");
