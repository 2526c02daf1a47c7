let compiles = new_world().force(|p| [0, 0]).compiled;
// The state may be made of vectors, and `times` change no step.
let throw_it = |t, y| [y[1], [0, -2]];
let s = solve_ode(throw_it, [vec3(0, 0, 0), vec3(1, 2, 0)], [0, 2], #{ times: [0, 0.5, 2] });
assert_close(s.y.map(|y| y[0]), [[0, 0, 0], [0.5, 0.75, 0], [2, 0, 0]], 1e-13);
assert(s.t == [0, 0.5, 2] && s.stats == solve_ode(throw_it, s.y[0], [0, 2]).stats);
assert_throws(|| s.at(2.1), "outside");
assert(solve_ode(|t, y| y, 3, [1, 1]).y == [3]);

// Each side of a stop sees its own f, whichever way the comparison leans.
for method in ["euler", "rk4", "adams_moulton4", "backward_euler", "dopri5", "bulirsch_stoer", "radau", "bdf"] {
    for pulse in [|t, y| if t >= 0.35 && t < 0.7 { 1 } else { 0 }, |t, y| if t > 0.35 && t <= 0.7 { 1 } else { 0 }] {
        let options = #{ method: method, dt: 0.1, stops: [0.7, 0.35, 9] };
        assert_close([solve_ode(pulse, 0, [0, 1], options).last, solve_ode(pulse, 0, [1, 0], options).last], [0.35, -0.35], 1e-12);
    }
}

// An action may switch a captured variable, and a span may wait for an event.
let sense = 1;
let turn = #{ when: |t, y| abs(y) - 1, direction: 1, action: |t, y| { sense = -sense; y } };
let s = solve_ode(|t, y| sense, 0, [0, INF], #{ events: [turn, #{ when: |t, y| t - 6, stop: true }] });
assert_close(s.events.map(|e| e.t), [1, 3, 5, 6], 1e-12);

// Bounces accumulate on any floor, in either direction of search, and at once without restitution.
for row in [[0, 0.5], [1, 0.9], [6.4e6, 0.5], [0, 1e-4], [1, 0]] {
    let bounce = #{ when: |t, y| y[0] - row[0], action: |t, y| [y[0], -row[1] * y[1]] };
    assert_throws(|| solve_ode(|t, y| [y[1], -2], [row[0] + 1, 0], [0, 30], #{ events: [bounce] }), "accumulate");
}

// A regular mass matrix suits any method. A singular one need not be diagonal.
let s = solve_ode(|t, y| [1, 0], [0, 0], [0, 3], #{ method: "rk4", mass_matrix: [[2, 1], [1, 2]] });
assert_close(s.last, [2, -1], 1e-12);
for method in ["radau", "bdf"] {
    let s = solve_ode(|t, y| [-y[0], y[1] - 2 * y[0]], [1, 1], [0, 2], #{ method: method, mass_matrix: [[1, 1], [1, 1]] });
    assert_close(s.at(1), [exp(-0.5), exp(-0.5)], 1e-6);
}
let pendulum = |t, y| [y[1], y[0] - sin(t)];
assert_throws(|| solve_ode(pendulum, [0, 1], [0, 1], #{ mass_matrix: diagonal([1, 0]) }), "index");
assert_throws(|| solve_ode(pendulum, [0, 1], [0, 1], #{ method: "rk4", mass_matrix: diagonal([1, 0]) }), "radau");

// Heat along a rod, by lines: a sparse Jacobian, and a mode that decays at a known rate.
let n = 60;
let heat = |t, u| {
    let left = u.extract(0, n - 1);
    let right = u.extract(1);
    left.insert(0, 0);
    right.push(0);
    1e4 * (left - 2 * u + right)
};
let mode = linspace(1, n, n).map(|i| sin(PI * i / (n + 1)));
assert_close(solve_ode(heat, mode, [0, 0.05], #{ method: "bdf" }).last, mode * exp(-2e3 * sin(PI / 2 / (n + 1)) ** 2), 1e-6);

// A Jacobian from stiffer days must not freeze a component.
for method in ["radau", "bdf", "auto"] {
    let thaw = |t, y| [cos(3 * t) - y[0] ** 2, 1 - if t < 1 { 1e12 * y[1] } else { 0 }];
    assert_close(solve_ode(thaw, [1, 0], [0, 3], #{ method: method }).last[1], 2, 1e-6);
}
let pulse = |t, y| [y[1], y[1] - exp(-(((t - 63) / 0.3) ** 2))];
assert_close(solve_ode(pulse, [0, 0], [0, 100], #{ mass_matrix: diagonal([1, 0]) }).last[0], 0.3 * sqrt(PI), 1e-6);

// Functions that jump or come in flat fire at each crossing, also at a late date.
for g in [|t, y| sign(y[0]), |t, y| y[0] * abs(y[0]), |t, y| if y[0] > 0 { 1 } else { -1 }] {
    for start in [0, 1.7e9] {
        let s = solve_ode(|t, y| [y[1], -y[0]], [1, 0], [start, start + 19], #{ events: [#{ when: g }] });
        assert_close(s.events.map(|e| e.t - start), linspace(0.5, 5.5, 6) * PI, 1e-5);
    }
}

// Bad input.
assert_throws(|| solve_ode(|t, y| [1], [0, 0], [0, 1]), "2 numbers");
assert_throws(|| solve_ode(|t, y| sqrt(0.5 - t), 0, [0, 1]), "t = 0.5");
let adaptive = integrators().filter(|method| method.adaptive && method.name != "taylor");
for method in if compiles { adaptive } else { adaptive.filter(|method| method.name == "dopri5") } {
    assert_throws(|| solve_ode(|t, y| -sign(y), 1, [0, 10], #{ method: method.name }), "t = 1");
}
assert_throws(|| solve_ode(|t, y| -1e6 * y, 1, [0, 1], #{ method: "dopri5", min_step: 0.01 }), "min_step");
assert_throws(|| solve_ode(|t, y| y * y, 1, [0, 1], #{ method: "backward_euler", dt: 1 }), "converge");
assert_throws(|| solve_ode(|t, y| [y[0], 1], [1, 0], [0, 1], #{ method: "verlet" }), "positions");
assert_throws(|| solve_ode(|t, y| random(), 1, [0, 1]), "noise");
assert_throws(|| solve_ode(|y| y, 1, [0, 1]), "|t, y|");
assert_throws(|| solve_ode(|t, y| y, 1, [0, 1], #{ method: "rk4", dt: 1e-14 }), "never end");
assert_throws(|| runge_kutta(#{ a: [[0]], b: [0.5], c: [0] }), "sum to 1");
assert_throws(|| stepper("rk4", |f, t, y, h| y), "built-in");

// A boundary layer, a singular end, and a resonance that has no solution.
let s = solve_bvp(|x, y| [y[1], 1e6 * y[0]], |a, b| [a[0] - 1, b[0]], [0, 1], [0, 0]);
assert_close(s.at(0.002)[0], exp(-2), 1e-8);
let s = solve_bvp(|r, y| [y[1], -(y[0] ** 5) - 2 * y[1] / r], |a, b| [a[1], b[0] - sqrt(3) / 2], [0, 1], [1, 0]);
assert_close(s.at(0.5)[0], 1 / sqrt(1 + 0.25 / 3), 1e-8);
for method in ["collocation", "shooting"] {
    assert_throws(|| solve_bvp(|t, y| [y[1], -y[0]], |a, b| [a[0], b[0] - 1], [0, PI], [0, 0], #{ method: method }), "converge");
}
assert_throws(|| solve_bvp(|x, y| [y[1], 2500 * y[0]], |a, b| [a[0] - 1, b[0]], [0, 1], [0, 0], #{ method: "shooting" }), "collocation");

// Derivatives nest, and work within a force.
assert_close(derivative(|x| x * derivative(|y| x * y * y, x), 2), 24, 1e-5);
assert_close(hessian(|v| v[0] ** 2 * sin(v[1]), [1, 0]), [[0, 2], [2, 0]], 1e-6);
let p = world.particle(#{ pos: [0, 3, 4] });
world.force(|p| -gradient(|x| x.norm(), p.pos));
assert_close(p.force, [0, -0.6, -0.8], 1e-9);
assert_close(hessian(|v| 20 * v.norm() ** 2, vec3(0, 0, 0)), 40 * identity(3), 1e-6);

// A closure that is solved again sees what has changed since: a float, an integer or a constant.
let rate = 1.0;
let power = 1;
const SCALE = 1.0;
let growth = |t, y| rate * t ** power;
let scaled = |t, y| global::SCALE;
assert_close(solve_ode(growth, 0, [0, 2]).last, 2, 1e-12);
rate = 3.0;
assert_close(solve_ode(growth, 0, [0, 2]).last, 6, 1e-12);
power = 2;
assert_close(solve_ode(growth, 0, [0, 2]).last, 8, 1e-12);
assert_close(solve_ode(scaled, 0, [0, 2]).last, 2, 1e-12);
const SCALE = 4.0;
assert_close(solve_ode(scaled, 0, [0, 2]).last, 8, 1e-12);

// A solution keeps the numbers that it was solved with, between its steps too.
for method in ["auto", "dop853", "taylor"] {
    let rate = 1.0;
    let f = |t, y| rate * y * cos(t);
    let first = solve_ode(f, 1, [0, 9], #{ method: method });
    rate = -2.0;
    let second = solve_ode(f, 1, [0, -9], #{ method: method });
    for t in [7.7, 0.3, 0.31, 7.7] { assert_close([first.at(t), second.at(-t)], [exp(sin(t)), exp(2 * sin(t))], 1e-6); }
}
