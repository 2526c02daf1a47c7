// The Taylor method, against closed forms and against dop853.
let compiles = new_world().force(|p| [0, 0]).compiled;
fn taylor(f, y0, span, more) { solve_ode(f, y0, span, #{ method: "taylor" } + more) }
let finest = #{ rtol: 1e-16, atol: 1e-18 };

// It reaches the last digits, at the ends of steps and between them, forward and backward.
let s = taylor(|t, y| [y[1], -y[0]], [0, 1], [0, 1000], finest);
assert_close(s.last, [sin(1000), cos(1000)], 1e-14);
assert_close(s.at(7.3), [sin(7.3), cos(7.3)], 1e-15);
assert(s.stats.steps < 1000 && s.stats.method == "taylor");
assert_close(taylor(|t, y| 1 + y * y, tan(1), [1, -1.5], finest).last, tan(-1.5), 2e-13);
assert_close(taylor(|t, y| 0.1, 1e3, [0, 1], #{ max_step: 1e-3 }).last, 1000.1, 0);
for unit in [1e-40, 1e40] {
    assert_close(taylor(|t, y| -y / unit, 1, [0, 3 * unit], finest).last, exp(-3), 1e-16);
}
let masses = #{ mass_matrix: [[2, 1], [1, 1]] };
assert_close(taylor(|t, y| [2 * y[1] - y[0], y[1] - y[0]], [0, 1], [0, 2], finest + masses).last, [sin(2), cos(2)], 1e-15);

// At a fixed step, the error goes as the power that the name gives.
for order in [2, 3, 5, 7] {
    let errors = [0.2, 0.1].map(|h| {
        let settings = #{ method: `taylor${order}`, rtol: 10, atol: 10, max_step: h };
        abs(solve_ode(|t, y| y, 1, [0, 20], settings).last / exp(20) - 1)
    });
    assert_close(ln(errors[0] / errors[1]) / ln(2), order, 0.3);
}
assert_close(solve_ode(|t, y| -y * y, 1, [0, 9], #{ method: "Taylor-60" } + finest).last, 0.1, 1e-16);

// Events are roots of its polynomials, and an action may change what f has captured.
let s = taylor(|t, y| [y[1], -y[0]], [1, 0], [0, 40], finest + #{ events: [#{ when: |t, y| y[0] }] });
assert_close(s.events.map(|event| event.t), linspace(0.5, 12.5, 13).map(|n| n * PI), 2e-14);
let rate = 1.0;
let turn = #{ when: |t, y| t - 1, action: |t, y| { rate = -2.0; y } };
assert_close(taylor(|t, y| rate * y, 1, [0, 2], finest + #{ events: [turn] }).last, exp(-1), 2e-15);

// A series that ends, does not exist, runs past a kink or looks tame before a pulse misleads nothing.
assert_close(taylor(|t, y| 31 * t ** 30, 0, [0, 1], #{}).last, 1, 1e-8);
assert_close(taylor(|t, y| sin(PI * t) ** 24, 0, [0, 8], #{ max_step: 8 }).last, 8 * 2704156 / 2 ** 24, 1e-6);
assert_close(taylor(|t, y| sin(PI * t) ** 24 + cos(t), 0, [0, 1], #{ dt: 1, max_step: 1 }).last, 2704156 / 2 ** 24 + sin(1), 1e-7);
assert_close(taylor(|t, y| 1.5 * sqrt(t), 0, [0, 4], #{}).last, 8, 1e-7);
assert_close(taylor(|t, y| sqrt(cos(t) ** 2), 0, [0, 3 * PI], #{}).last, 6, 1e-5);
assert_close(taylor(|t, y| exp(-((t - 6.3) ** 2) / 0.04), 0, [0, 10], #{}).last, 0.2 * sqrt(PI), 1e-7);
assert_close(taylor(|t, y| exp(-(((t - 50) / 0.3) ** 2)), 0, [0, 100], #{}).last, 0.3 * sqrt(PI), 1e-7);
assert_close(solve_ode(|t, y| sin(t) ** 4, 0, [0, TAU], #{ method: "taylor4" }).last, 0.75 * PI, 1e-6);
let spike = #{ when: |t, y| exp(-((y - 50) ** 2)) - 0.5, stop: true };
assert_close(taylor(|t, y| 1, 0, [0, 1000], #{ events: [spike] }).last, 50 - sqrt(ln(2)), 1e-9);
assert_close(solve_ode(|t, y| -y, 1, [0, 50], #{ method: "taylor60", rtol: 1e-12, atol: 0 }).last / exp(-50), 1, 1e-12);
let w = new_world(#{ integrator: "taylor", gravity: [0, -1] });
let drop = w.particle();
w.force(|p| -p.vel.norm() * p.vel);
w.run(3);
assert_close(drop.vel.y, -tanh(3), 1e-8);

// An eccentric orbit closes, and keeps its energy to rounding.
let w = new_world(#{ integrator: "taylor" } + finest);
w.gravitation(#{ G: 1 });
w.particle(#{ fixed: true });
let comet = w.particle(#{ pos: [0.25, 0], vel: [0, sqrt(7)] });
let start = w.energy;
w.run(20 * PI);
assert_close(comet.pos, [0.25, 0, 0], 1e-11);
assert_close(w.energy / start, 1, 3e-14);

// Every kind of smooth force at once, with no step that needs a stand-in.
for planar in [false, true] {
    let w = new_world(#{ gravity: [0, -1, 0.2], planar: planar, track_work: true, rtol: 1e-13, atol: 1e-13 });
    let z = if planar { 0 } else { 1 };
    let all = linspace(0, 5, 6).map(|i| w.particle(#{
        name: `p${i.to_int()}`, pos: [i, sin(3 * i), z * cos(i)], vel: [0.1, 0.2 * i, 0], mass: 1 + i, data: #{ q: i - 2 },
    }));
    let hub = w.particle(#{ pos: [2, 3], fixed: true });
    let heat = w.variable(1, || -all[0].vel.norm_squared());
    w.gravitation(#{ G: 0.05, softening: 0.1 });
    w.spring(all[0], all[1], #{ k: 3, damping: 0.2 });
    w.spring(all[1], hub, #{ k: 2, rest: 0 });
    w.spring(all[2], |t| [sin(t), 2 + 0.1 * t], #{ k: 5, damping: 0.1 });
    w.spring(all[3], [3, 4], #{ law: |length, rate| length ** 3 / 20 + rate / 5 });
    w.force([all[4], all[5]], |p, t| [cos(2 * t) * heat.value, -0.1 * p.vel.y * p.mass, p.data.q]);
    w.potential(|p, t| 0.01 * (1 + t) * (p.pos - all[0].pos - w.center_of_mass).norm_squared());
    w.pair_potential(all, |a, b| 0.1 * a.data.q * b.data.q * exp(-(a.pos - b.pos).norm()));
    w.pair_force(|a, b| 0.01 * (b.vel - a.vel) + 1e-3 * w.momentum);
    let other = w.fork();
    other.integrator = "dop853";
    let span = if compiles { 2 } else { 0.1 };
    other.run(span);
    w.integrator = "taylor";
    // The count of steps is the series' own, without the limit for pulses.
    w.max_step = 2;
    w.run(span);
    assert_close(w.bodies.map(|p| p.pos), other.bodies.map(|p| p.pos), 1e-10);
    assert_close(w.work, other.work, 1e-9);
    assert(w.stats.rejected == 0 && w.stats.steps < 40, `${w.stats}`);
}

// Frames, forks and the ends of runs change no bits, before and after it has made machine code.
let w = new_world(#{ integrator: "taylor", gravity: [0, -9.81] });
let stiffness = 0.0;
let bob = w.particle(#{ name: "bob", pos: [1, 0] });
w.spring(bob, [0, 0], #{ k: 40 });
w.force(|p| [-stiffness * p.pos.x, 0]);
let first = w.fork();
let last = w.fork();
first.run(60);
w.run(17.3);
let copy = w.fork();
w.run(42.7);
copy.run(42.7);
last.run(60);
assert([first, copy, last].all(|other| other["bob"].pos == bob.pos));
stiffness = 3.0;
let energy = w.energy + 1.5 * bob.pos.x ** 2;
w.run(2);
assert_close(w.energy + 1.5 * bob.pos.x ** 2, energy, 1e-7);

// What it can't take is refused by name.
let table = [1, 2.0, 3];
let path = catmull_rom([0, 1, 0]);
for pair in [
    [|t, y| abs(y), "abs"], [|t, y| max(y, 0), "max"], [|t, y| if t < 1 { y } else { 0 }, "`if`"], [|t, y| floor(t), "floor"],
    [|t, y| if y == 0 { 1 } else { 2 }, "`if`"], [|t, y| [1.0, 2.0, 7.0][floor(t)], "index"],
    [|t, y| noise(t), "noise"], [|t, y| path.at(t / 9), "curve"],
    [|t, y| { let x = y; while x > 0.1 { x /= 2; } x }, "not compiled"],
] {
    assert_throws(|| taylor(pair[0], 1, [0, 2], #{}), pair[1]);
}
assert_close(taylor(|t, y| if table[0] > 0 { abs(-2) } else { floor(y) }, 0, [0, 1], #{}).last, 2, 1e-15);
for pair in [
    [|w, p| w.rod(p, [0, 0]), "the rod"], [|w, p| w.plane(), "contact"], [|w, p| w.body(#{ shape: sphere(0.1) }), "rigid"],
    [|w, p| w.particle_collisions = true, "contact"], [|w, p| w.animate(p, #{ pos: |t| [t, 0] }), "animate"],
    [|w, p| w.pair_potential(#{ cutoff: 1 }, |a, b| a.pos.x), "cutoff"], [|w, p| w.gravitation(#{ theta: 0.5 }), "theta"],
    [|w, p| w.particle(#{ mass: |w| 2 - w.time }), "mass"], [|w, p| w.force(|p| [min(p.pos.x, 0), 0]), "min"],
    [|w, p| { w.gravitation(); for i in 0..400 { w.particle(#{ pos: [i, i * i, 5] }); } }, "million"],
] {
    let w = new_world(#{ integrator: "taylor" });
    pair[0].call(w, w.particle(#{ pos: [1, 1] }));
    assert_throws(|| w.run(0.1), pair[1]);
}
assert_throws(|| solve_ode(|t, y| y, 1, [0, 1], #{ method: "taylor1" }), "from 2");
assert_throws(|| taylor(|t, y| y * y, 1, [0, 2], #{}), "t = 1");
assert_throws(|| taylor(|t, y| -1e9 * (y - cos(t)), 1, [0, 10], #{}), "stiff");

// A far barrier is not in the series, and still turns a particle back.
let walled = new_world(#{ integrator: "taylor", rtol: 1e-11 });
let shot = walled.particle(#{ pos: [-50, 0], vel: [10, 0] });
walled.potential(|p| 100 * exp(-16 * p.pos.x ** 2));
walled.run(10);
assert_close(shot.vel.x, -10, 1e-9);
