// Data with features that fall between the nodes of a grid, or between its steps.
fn pulse(x, centre, width) { if abs(x - centre) < width / 2 { 1.0 / width } else { 0.0 } }
fn bell(x, centre, width) { exp(-(((x - centre) / width) ** 2)) / (width * sqrt(PI)) }
fn assert_near(found, exact, share) { assert(abs(found / exact - 1) < share, `${found}, and not ${exact}`); }
const GRIDS = ["finite_difference", "finite_element"];
const SQUARE = [[0, 1], [0, 1]];
let closed = #{ domain: [0, 1], n: 20, boundary: "insulated" };

for load in [|x| pulse(x, 0.4015, 1e-3), |x| pulse(x, 0.4, 1e-9), |x| bell(x, 0.4015, 1e-6)] {
    let centre = integrate(|x| x * load.call(x), 0, 1);
    for method in GRIDS + ["spectral", "variational"] {
        // A unit load at a gives a string the sag a (1 − x) beyond it.
        assert_near(solve_poisson(#{ domain: [0, 1], n: 50, source: load, method: method }).at(0.7), -0.3 * centre, 1e-3);
    }
    assert_near(solve_poisson(#{ domain: [0, 1], source: load, method: "monte_carlo" }).at(0.7), -0.3 * centre, 0.05);
    for method in GRIDS + ["spectral"] {
        // A hot spot keeps its heat, and a blow its momentum.
        assert_near(solve_diffusion(closed + #{ diffusivity: 1, duration: 3, initial: load, method: method }).at(0.8), 1, 1e-4);
        let struck = solve_wave(closed + #{ speed: 1, duration: 2, velocity: load, method: method, boundary: "periodic" });
        assert_near(struck.values.extract(1).reduce(|sum, u| sum + u, 0) / 20, 2, 1e-4);
    }
}

// A load on a disc, and a value on part of a side, by the sine series of the square's Green's function.
let green = 0.0;
let poisson = 0.0;
for k in 1..30 {
    let mode = 2 * sin(k * PI * 0.31) * sin(k * PI * 0.5) * sinh(k * PI * 0.25) / sinh(k * PI);
    green += mode * sinh(k * PI * 0.27) / (k * PI);
    poisson += mode;
}
for method in GRIDS + ["spectral", "variational", "monte_carlo"] {
    let plate = #{ domain: SQUARE, n: 32, method: method };
    let share = if method == "monte_carlo" { 0.05 } else { 5e-3 };
    let disc = |x, y| if (x - 0.31) ** 2 + (y - 0.27) ** 2 < 1e-8 { 1e8 / PI } else { 0 };
    assert_near(solve_poisson(plate + #{ source: disc }).at(0.5, 0.75), -green, share);
    // About 80 of the walks end near the spot.
    let spread = if method == "monte_carlo" { 0.3 } else { 1e-2 };
    assert_near(solve_poisson(plate + #{ boundary: #{ bottom: |x| pulse(x, 0.31, 1e-5) } }).at(0.5, 0.75), poisson, spread);
}
assert_throws(|| solve_poisson(closed + #{ source: |x| pulse(x, 0.33, 1e-4) }), "integrate to 0");
let dipole = solve_poisson(closed + #{ source: |x| pulse(x, 0.33, 1e-4) - pulse(x, 0.61, 1e-3) });
assert_near(dipole.at(1) - dipole.at(0), 0.28, 1e-6);

let wall = #{ domain: [0, 1], boundary: #{ left: 0, right: 100 }, diffusivity: |x| if x > 0.5005 && x < 0.5015 { 0.001 } else { 1.0 } };
let slab = #{ domain: SQUARE, n: 16, boundary: #{ right: 1, bottom: "insulated", top: "insulated" } };
for method in GRIDS {
    // Resistances in series add.
    assert_near(solve_poisson(wall + #{ method: method }).at(0.25), 25 / 1.999, 1e-9);
    assert_near(solve_diffusion(wall + #{ method: method, n: 20, duration: 50 }).at(0.25), 25 / 1.999, 1e-5);
    assert_near(solve_poisson(slab + #{ method: method, diffusivity: |x| 1 / (1 + bell(x, 0.52, 1e-5)) }).at(0.25, 0.4), 0.125, 1e-5);
    // So do conductances in parallel. A sheet along the flow takes half of what a source of 1 puts in.
    let sheet = #{ domain: [[0, 1], [0, 1e-3]], boundary: #{ bottom: "insulated", top: "insulated" }, source: 1 };
    assert_near(solve_poisson(slab + sheet + #{ method: method, diffusivity: |y| 1 + 1e-3 * pulse(y, 4.1e-4, 1e-9) }).at(0.5, 0), -1.0 / 16, 1e-3);
    // A ring of film holds in a source of 1, until the step across it is the flux r / 2 times its resistance.
    let ring = |x, y| 1 / (1 + 100 * pulse(hypot(x - 0.5, y - 0.5), 0.3, 1e-6));
    assert_near(solve_poisson(#{ domain: SQUARE, n: 32, method: method, source: -1, diffusivity: ring }).at(0.5, 0.5), 15.074, 0.03);

    // A bead of mass 1 in the middle of a light string swings at √(4 / 1).
    let bead = #{ domain: [0, 1], n: 10, method: method, speed: |x| (1e-4 + pulse(x, 0.5, 1e-6)) ** -0.5 };
    assert_near(solve_wave(bead + #{ initial: |x| 1 - abs(2 * x - 1), duration: 0.5 }).at(0.5), cos(1), 1e-2);
    // A sink of strength 2 at a point: the slope falls by 2 u across it.
    let sink = #{ domain: [0, 1], n: 50, method: method, diffusivity: 1, duration: 5, boundary: 1 };
    assert_near(solve_diffusion(sink + #{ reaction: |u, x| -2 * u * pulse(x, 0.503, 1e-5) }).at(0.5), 2.0 / 3, 1e-2);
}
assert_throws(|| solve_poisson(wall + #{ method: "spectral" }), "varies");
assert_throws(|| solve_poisson(wall + #{ method: "monte_carlo" }), "varies");
assert_throws(|| solve_poisson(wall + #{ method: "variational", n: 32 }), "thin layer");

// A pulse counts in full, however brief, narrow or fast it is.
let rod = closed + #{ n: 8, diffusivity: 1, duration: 100 };
let flashes = [
    |t| pulse(t, 37.3, 1e-7),
    |t| bell(t, 37.3, 1e-5),
    |x, t| pulse(t, 37.3, 1e-4) * pulse(x, 0.31, 1e-4),
    |x, t| exp(-(((x - 0.31) / 1e-3) ** 2) - ((t - 37.3) / 1e-4) ** 2) / (PI * 1e-7),
    |x, t| 1e4 * pulse(x, 1e4 * (t - 37.3), 0.01),
];
for flash in flashes {
    assert_near(solve_diffusion(rod + #{ source: flash }).at(0.9), 1, 1e-3);
}
for flash in flashes.extract(0, 2) {
    assert_near(solve_diffusion(rod + #{ source: flash, integrator: "implicit_trapezoid", dt: 1 }).at(0.9), 1, 1e-3);
    assert_near(solve_wave(closed + #{ n: 8, speed: 0.01, duration: 100, source: flash }).at(0.9), 62.7, 1e-3);
}
assert_near(solve_diffusion(rod + #{ initial: 1, reaction: |u, t| -u * pulse(t, 37.3, 1e-6) }).at(0.5), exp(-1), 1e-4);
assert_near(solve_wave(closed + #{ n: 4, speed: 0.01, duration: 50, source: |t| pulse(t % 1, 0.5, 1e-6) }).at(0), 1250, 1e-5);

// A small spot that moves gives its power for as long as it is on.
let laser = |x, y, t| if t < 0.01 && hypot(x - 0.2 - t, y - 0.47) < 0.002 { 1 } else { 0 };
assert_near(solve_diffusion(closed + #{ domain: SQUARE, n: 4, diffusivity: 1, duration: 2, source: laser }).at(0.5, 0.5), PI * 4e-8, 1e-3);

// A flash on one side: its first mode is what is left after a while.
let flashed = solve_diffusion(#{ domain: [0, 1], n: 50, diffusivity: 1, duration: 10.5, boundary: #{ left: |t| pulse(t, 10, 1e-6) } });
assert_near(flashed.at(0.5), TAU * exp(-0.5 * PI ** 2), 5e-3);

// A kink is no feature: a plucked string starts from its samples.
let plucked = solve_wave(#{ domain: [0, 1], speed: 1, duration: 0.1, initial: |x| min(x / 0.3, (1 - x) / 0.7) });
assert_close(plucked.at_time(0).at(0.3), 1, 1e-12);

// Many fins count as one does. A start may be noise, but a source that fine is refused.
let fins = |x| if (40 * x + 0.3) % 1 < 1e-4 { 1e4 } else { 0 };
assert_near(solve_diffusion(rod + #{ initial: fins }).at(0.5), 1, 1e-5);
let scatter = |x, y| abs(1e9 * sin(12.9 * x + 78.2 * y)) % 1;
assert_throws(|| solve_poisson(#{ domain: [0, 1], n: 20000, source: |x| scatter.call(x, 0) }), "too many jumps");
