const GRIDS = ["finite_difference", "finite_element"];
for method in GRIDS + ["spectral"] {
    // A drum's mode, with one pair of sides free.
    let drum = solve_wave(#{
        domain: [[0, 1], [0, 2]], n: [24, 32], speed: 3, duration: 0.2, method: method,
        velocity: |x, y| sin(PI * x) * cos(PI * y / 2), boundary: #{ bottom: "insulated", top: "insulated" },
    });
    let omega = 3 * PI * sqrt(1.25);
    assert_close([drum.at(0.5, 0), drum.at_time(0.1).at([0.5, 2])], [sin(0.2 * omega), -sin(0.1 * omega)] / omega, 3e-4);
    assert_close([drum.values.len(), drum.y[32], drum.values[12][0], drum.time], [25, 2, drum.at(0.5, 0), 0.2], 1e-15);

    // A rod that is heated at one end, and insulated at the other, ends evenly warm.
    let rod = solve_diffusion(#{ domain: [2, 3], n: 50, diffusivity: 1, boundary: #{ left: 100, right: "insulated" }, duration: 1e6, method: method });
    assert_close([rod.at(3), rod.at_time(1).at(3), rod.at_time(0).at(2.5)], [100, 100 - 400 / PI * exp(-(PI ** 2) / 4), 0], 1e-2);
}
for method in GRIDS + ["spectral", "variational"] {
    // By symmetry, each side gives the middle a quarter of its value.
    assert_close(solve_poisson(#{ domain: [[0, 1], [0, 1]], n: 32, boundary: #{ top: 4 }, method: method }).at(0.5, 0.5), 1, 1e-3);
    let ring = solve_poisson(#{ domain: [0, TAU], source: |x| cos(x), boundary: "periodic", method: method });
    assert_close([ring.at(0), ring.at(-PI)], [-1, 1], 1e-3);
    assert_throws(|| solve_poisson(#{ domain: [0, 1], source: 1, boundary: "insulated", method: method }), "integrate to 0");
}
for method in GRIDS {
    // Two layers carry one flux.
    assert_close(solve_poisson(#{ domain: [0, 2], n: 10, diffusivity: |x| if x < 1 { 1 } else { 3 }, boundary: #{ right: 4 }, method: method }).at(1), 3, 1e-12);
    let driven = solve_wave(#{ domain: [0, 2], speed: 1, boundary: #{ left: |t| sin(3 * t) ** 3 }, duration: 1, method: method });
    assert_close(driven.at(0.5), sin(1.5) ** 3, 1e-3);
    let line = #{ domain: [0, 1], n: 20, initial: |x| sin(PI * x), duration: 0.1, method: method };
    for integrator in ["euler", "rk4", "adams_bashforth4", "dopri5", "radau"] {
        assert_close(solve_diffusion(line + #{ diffusivity: 1, integrator: integrator }).at(0.5), exp(-0.1 * PI ** 2), 3e-3);
    }
    for integrator in ["backward_euler", "linearly_implicit_euler", "implicit_trapezoid"] {
        assert_close(solve_diffusion(line + #{ diffusivity: 1, integrator: integrator, dt: 0.001 }).at(0.5), exp(-0.1 * PI ** 2), 3e-3);
    }
    for integrator in ["implicit_midpoint", "leapfrog", "yoshida4", "bdf"] {
        assert_close(solve_wave(line + #{ speed: 3, integrator: integrator, dt: 0.005 }).at(0.5), cos(0.3 * PI), 2e-3);
    }
    assert_throws(|| solve_wave(line + #{ speed: 3, dt: 0.02 }), "unstable");
    assert_throws(|| solve_wave(line + #{ speed: 3, integrator: "euler" }), "unstable");
}

// Steps follow data that change far faster than the field would.
let slow = #{ domain: [0, 1], n: 4, boundary: "insulated", duration: 100 };
assert_close(solve_wave(slow + #{ speed: 1e-3, source: |t| sin(TAU * t) }).at(0.5), 100 / TAU, 0.02);
assert_close(solve_diffusion(slow + #{ diffusivity: 1e-4, source: |time| if time > 10 && time < 10.2 { 1 } else { 0 } }).at(0.5), 0.2, 1e-4);

// A field keeps what its closures saw, and can start another.
let power = 2.0;
let heated = solve_diffusion(#{ domain: [0, 1], n: 8, diffusivity: 1, source: |t| power * t, boundary: "insulated", duration: 3 });
power = 100.0;
assert_close(heated.at_time(2).at(0.3), 4, 1e-4);
assert_close(solve_diffusion(#{ domain: [0, 1], diffusivity: 1, initial: heated, boundary: "insulated", duration: 1 }).at(0), 9, 1e-4);

let bar = #{ domain: [0, 1], diffusivity: |x| 1 + x };
assert_throws(|| solve_poisson(bar + #{ method: "spectral" }), "\"finite_element\" or \"variational\"");
assert_throws(|| solve_diffusion(bar + #{ duration: 1, method: "monte_carlo" }), "finite_difference");
assert_throws(|| solve_poisson(bar + #{ boundary: #{ left: "periodic" } }), "both");
assert_throws(|| solve_poisson(bar + #{ boundary: #{ top: 1 } }), "a line");
assert_throws(|| solve_poisson(bar + #{ source: |x, y| y }), "does not fit");
assert_throws(|| solve_poisson(bar + #{ source: |x| sqrt(x - 2) }), "NaN");
assert_throws(|| solve_poisson(bar + #{ n: 1e9 }), "`n`");
assert_throws(|| solve_poisson(#{ domain: [1, 0] }), "low to high");
assert_throws(|| solve_diffusion(#{ domain: [0, 1], diffusivity: -1, duration: 1 }), "positive");
assert_throws(|| solve_wave(#{ domain: [0, 1], speed: 3e8, duration: 1 }), "too many");
assert_throws(|| heated.at(2), "outside");
assert_throws(|| heated.at_time(4), "outside");

// A short pulse warms an insulated rod by its height times its length in time.
let pulsed = solve_diffusion(#{ domain: [0, 0.1], diffusivity: 1e-5, duration: 600, boundary: "insulated", source: |t| if t > 60 && t < 63 { 100 } else { 0 } });
assert_close(pulsed.at(0.05), 300, 1e-2);

// So does one that is narrow too. Its centre follows the heat kernel: 50 erf(0.0225 / √(4 D 2595)).
for place in [0.4, 0.5, 0.6] {
    let heater = |x, t| if t > 1000 && t < 1010 && abs(x - place) < 0.0225 { 5 } else { 0 };
    let rod = solve_diffusion(#{ domain: [0, 1], diffusivity: 1e-5, duration: 3600, boundary: "insulated", source: heater });
    assert_close(rod.at(place), 3.934, 0.03);
}
