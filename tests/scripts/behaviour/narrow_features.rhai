// No adaptive step passes over a short pulse or a thin region.
let compiles = new_world().force(|p| [0, 0]).compiled;
const METHODS = ["auto", "rk4_doubling", "dopri5", "dop853", "bulirsch_stoer", "radau", "bdf"];

// A dose of 1, in every shape and under every method, on top of a slow decay that is far larger.
let at = 617.283;
let width = 1e-3;
let doses = [
    |t| if t >= at && t < at + width { 1 / width } else { 0 },
    |t| max(0, 1 - abs(t - at) / width) / width,
    |t| exp(-(((t - at) / width) ** 2)) / (width * sqrt(PI)),
    |t| if t > at { exp((at - t) / width) / width } else { 0 },
    |t| (tanh((t - at) / width * 20) - tanh((t - at - width) / width * 20)) / (2 * width),
    |t| 1 / (1 + ((t - at) / width) ** 8) * 8 * sin(PI / 8) / (TAU * width),
    |t| if floor(t / width) == 617283 { 1 / width } else { 0 },
];
for (dose, shape) in doses {
    for method in METHODS {
        let y = solve_ode(|t, y| [dose.call(t) - y[1] / 100, -y[1] / 100], [100, 100], [0, 1000], #{ method: method }).last;
        assert(abs(y[0] - y[1] - 1) < 1e-3, `shape ${shape} under ${method} gives ${y[0] - y[1]}`);
    }
}

// Doses that repeat; backward in time; from a table; and from a curve.
assert_close(solve_ode(|t, y| if t % 24 < 0.01 { 100 } else { 0 }, 0, [1, 24 * 30 + 1]).last, 30, 1e-4);
assert_close(solve_ode(|t, y| if abs(t + 300) < 0.005 { 100 } else { 0 }, 0, [0, -1000]).last, -1, 1e-6);
let table = linspace(0, 0, 2000);
table[1234] = 2.0;
assert_close(solve_ode(|t, y| table[min(to_int(t), 1999)], 0, [0, 2000]).last, 2, 1e-6);

// Pulses that are 0 at their edges, where those lie on the start, the middle or the end of a step.
for edge in [0, 250, 500, 999.99] {
    let cap = |t, y| if t >= edge && t <= edge + 0.01 { 6e6 * (t - edge) * (edge + 0.01 - t) } else { 0 };
    assert_close(solve_ode(cap, 1, [0, 1000], #{ dt: 1000 }).last, 2, 1e-6);
}

// A burn of a minute in a year.
let w = new_world();
let p = w.particle();
w.force(p, |p, t| if t >= 27003900 && t < 27003960 { [1 / 60, 0] } else { [0, 0] });
w.run(3e7);
assert_close(p.vel.x, 1, 1e-6);
assert(w.stats.steps < 500);

// A region 2 cm thick, crossed at 100 m/s, does the work F d.
for method in METHODS {
    let w = new_world(#{ integrator: method });
    let p = w.particle(#{ vel: [100, 0] });
    w.force(|p| if p.pos.x > 50.33 && p.pos.x < 50.35 { [1e5, 0] } else { [0, 0] });
    w.run(1);
    assert(abs(w.kinetic_energy - 7000) < 0.1, `${method} gives ${w.kinetic_energy}`);
}

// A thin wall that is higher than its energy turns a particle back, also where two bodies carry it in a fast frame.
let w = new_world();
let p = w.particle(#{ vel: [3, 0] });
w.potential(|p| 10 * exp(-(((p.pos.x - 700) / 1e-3) ** 2)));
w.run(400);
assert_close(p.vel.x, -3, 1e-5);
let w = new_world();
let a = w.particle(#{ vel: [7900, 0] });
let lead = if compiles { 5000 } else { 500 };
let b = w.particle(#{ pos: [lead, 0], vel: [7800, 0] });
w.pair_potential(|a, b| 1e4 * exp(-((distance(a.pos, b.pos) / 0.01) ** 2)));
w.run(lead / 100 + 1);
assert_close([a.vel.x, b.vel.x], [7800, 7900], 1e-3);

// Two that would pass through their cutoff within a step.
let w = new_world();
w.particle(#{ pos: [-77.7, 0], vel: [100, 0] });
let target = w.particle();
w.pair_potential(#{ cutoff: 0.01 }, |a, b| 1e10 * (0.01 - distance(a.pos, b.pos)) ** 2);
w.run(1);
assert_close(target.vel.x, 100, 1e-3);

// A torque, a variable, a spring's law and a moving anchor. Each pulse has an area of 1.
fn pulse(x, at) { if abs(x - at) < 0.005 { 100 } else { 0 } }
let w = new_world();
let top = w.body();
w.torque(top, |b, t| [0, 0, pulse(t, 111.1)]);
let count = w.variable(0, |w| pulse(w.time, 222.2));
let runner = w.particle(#{ pos: [1, 0], vel: [2, 0] });
w.spring(runner, [0, 0], #{ law: |length, rate| pulse(length, 666.6) });
w.run(500);
assert_close([top.omega.z, count.value, runner.vel.x], [1, 1, sqrt(2)], 1e-5);
let w = new_world();
let towed = w.particle();
w.spring(towed, |t| [exp(-(((t - 444.4) * 100) ** 2)) * 100 / sqrt(PI), 0], #{ k: 1e-9, rest: 0 });
w.run(500);
assert_close(towed.vel.x * 1e9, 1, 1e-4);

// A gust of 10 m/s for 10 ms on 1 m² gives the impulse ½ ρ A u² t.
let w = new_world();
let sail = [[0, 0, 0], [0, 2, 0], [0, 0, 1]].map(|pos| w.particle(#{ pos: pos, mass: 1e6 }));
w.wind(w.surface(sail, [[0, 1, 2]]), |pos, t| [pulse(t, 333.3) / 10, 0], #{ density: 2 });
w.run(500);
assert_close(w.momentum.x, 1, 1e-4);

// An event whose function is flat but for a spike.
let spike = #{ when: |t, y| if abs(t - 61.7) < 1e-3 { 1 } else { -1 } };
assert_close(solve_ode(|t, y| 1, 0, [0, 100], #{ events: [spike] }).events.map(|e| e.t), [61.699, 61.701], 1e-9);
for method in ["auto", "rk4"] {
    let w = new_world(#{ integrator: method });
    let p = w.particle(#{ vel: [100, 0] });
    w.when(|| exp(-(((p.pos.x - 61.73) * 1e3) ** 2)) - exp(-1), |w| w.stop());
    w.run(1);
    assert_close(p.pos.x, 61.729, 1e-9);
}

// A jump that is large, and so late that the time has few digits left for it.
assert_close(solve_ode(|t, y| if t > 1e6 { 1e5 } else { 0 }, 0, [0, 1e6 + 1]).last, 1e5, 1e-2);

// An algebraic variable jumps with its equation.
for method in ["radau", "bdf"] {
    let valve = |t, y| [y[1], y[1] ** 3 + y[1] - if t > 60 && t < 60.001 { 1010 } else { 0 }];
    assert_close(solve_ode(valve, [0, 0], [0, 100], #{ mass_matrix: diagonal([1, 0]), method: method }).last, [0.01, 0], 1e-9);
}

// A body that stays just clear of a branch costs little.
let w = new_world();
w.particle(#{ pos: [1, 0], vel: [0, 1] });
w.force(|p| if p.pos.norm() < 1.001 { -p.pos } else { -9 * p.pos });
w.run(TAU);
assert_close(w.bodies[0].pos, [1, 0], 1e-6);
assert(w.stats.steps < 60);
