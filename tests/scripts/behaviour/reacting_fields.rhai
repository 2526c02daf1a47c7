let closed = #{ domain: [0, 1], n: 8, boundary: "insulated", diffusivity: 1 };
for method in ["finite_difference", "finite_element"] {
    // A mode decays by diffusion and by reaction together.
    let mode = #{ domain: [0, 1], n: 50, method: method, initial: |x| sin(PI * x), reaction: |u| -2 * u, duration: 0.1 };
    assert_close(solve_diffusion(mode + #{ diffusivity: 1 }).at(0.5), exp(-0.2 - 0.1 * PI ** 2), 3e-4);
    assert_close(solve_diffusion(mode + #{ diffusivity: 1, integrator: "rk4", n: 20 }).at(0.5), exp(-0.2 - 0.1 * PI ** 2), 2e-3);

    // Klein and Gordon: the reaction is far faster than the grid.
    let stiff = solve_wave(mode + #{ speed: 0.01, reaction: |u| -1e4 * u });
    assert_close(stiff.at(0.5), cos(0.1 * sqrt(1e4 + 1e-4 * PI ** 2)), 1e-5);

    // Two species exchange, and only one of them is held at the sides.
    let pair = solve_diffusion(closed + #{
        method: method, initial: [1, 0], diffusivity: [1, 0.1], duration: 1,
        reaction: |u| [u[1] - 3 * u[0], 3 * u[0] - u[1]],
    });
    assert_close(pair.at(0.3), [1 + 3 * exp(-4), 3 - 3 * exp(-4)] / 4, 1e-4);
    assert_close(pair.at_time(0.5).values[2], [1 + 3 * exp(-2), 3 - 3 * exp(-2)] / 4, 1e-4);
    let fed = solve_diffusion(closed + #{ method: method, initial: [1, 0], boundary: [1, "insulated"], reaction: |u| [0, u[0]], duration: 2 });
    assert_close(fed.species(1).at(0), 2, 1e-6);
}

// Fisher's equation has a front of this shape, whose speed is 5 / √6 (Ablowitz and Zeppetella).
let front = |x, t| (1 + exp((x - 5 * t / sqrt(6)) / sqrt(6))) ** -2;
let spread = solve_diffusion(#{
    domain: [-30, 50], diffusivity: 1, duration: 5, boundary: "insulated",
    initial: |x| front.call(x, 0), reaction: |u| u * (1 - u),
});
assert_close([spread.at(8), spread.at(12)], [front.call(8, 5), front.call(12, 5)], 2e-3);

// A sine-Gordon kink moves at 0.6, contracted by 0.8.
let kink = solve_wave(#{
    domain: [-10, 10], speed: 1, duration: 2, boundary: "insulated", reaction: |u| -sin(u),
    initial: |x| 4 * atan(exp(x / 0.8)), velocity: |x| -1.5 / cosh(x / 0.8),
});
assert_close([kink.at(1.2), kink.at(2)], [PI, 4 * atan(exp(1))], 5e-3);

// Each species keeps its digits, whatever its size, as it grows or decays.
assert_close(solve_diffusion(closed + #{ initial: 1, reaction: |u| -u, duration: 40 }).at(0.5) / exp(-40), 1, 1e-3);
assert_close(solve_diffusion(closed + #{ initial: 1e-12, reaction: |u| u * (1 - u), duration: ln(1e12) }).at(0.5), 0.5, 1e-3);
let apart = solve_diffusion(closed + #{ initial: |x| [1e6, 1e-12, 0], reaction: |u| [0, -5 * u[1], 5 * u[1]], duration: 1 }).at(0.5);
assert_close([apart[0] / 1e6, apart[1] / 1e-12, apart[2] / 1e-12], [1, exp(-5), 1 - exp(-5)], 1e-5);
let mixed = solve_diffusion(closed + #{ initial: [|x| 1e6 * cos(PI * x), 1e-12], reaction: |u| [0, -u[1]], duration: 0.1 });
assert_close(mixed.at(0)[1] / 1e-12, exp(-0.1), 1e-5);
let cooled = solve_diffusion(#{ domain: [0, 1], diffusivity: 1, initial: |x| sin(PI * x), duration: 4 });
assert_close(cooled.at(0.5) / exp(-4 * PI ** 2), 1, 2e-3);
// This one rounds to 0 where u is under 1e-16.
assert_close(solve_diffusion(closed + #{ initial: 1, reaction: |u| 1 - exp(u), duration: 100 }).at(0.5), 0, 1e-10);

// It may take the place and the time, by name or in turn.
assert_close(solve_diffusion(closed + #{ initial: 1, reaction: |u, t| -2 * t * u, duration: 1 }).at(0.5), exp(-1), 1e-4);
let sheet = #{ domain: [[0, 1], [0, 2]], diffusivity: 1e-9, initial: 1, duration: 1 };
assert_close(solve_diffusion(closed + sheet + #{ reaction: |c, a, b, s| -a * b * s * c }).at(0.5, 1.5), exp(-0.375), 1e-4);

// A field of several species starts another, and species need no reaction.
let both = solve_diffusion(closed + #{ initial: [1, 2], source: [1, |t| 2 * t], duration: 1 });
assert_close(solve_diffusion(closed + #{ initial: both, method: "spectral", duration: 1 }).at(0.5), [2, 3], 1e-4);

let start = closed + #{ initial: 1, duration: 2 };
assert_throws(|| solve_diffusion(start + #{ source: |u| -u }), "not the field");
assert_throws(|| solve_diffusion(start + #{ diffusivity: |u| u }), "not the field");
assert_throws(|| solve_diffusion(start + #{ reaction: |x, u| -u }), "the field first");
assert_throws(|| solve_diffusion(start + #{ initial: [1, 1], reaction: |u, v| [v, u] }), "the field first");
assert_throws(|| solve_diffusion(start + #{ initial: [1, 1], reaction: |u| -u[0] }), "array of 2");
assert_throws(|| solve_diffusion(start + #{ initial: [1, 1], diffusivity: [1, 2, 3] }), "3 species");
assert_throws(|| solve_diffusion(start + #{ initial: [1, 1], boundary: ["periodic", 0] }), "all species");
assert_throws(|| solve_diffusion(start + #{ initial: [] }), "one for each species");
assert_throws(|| solve_diffusion(start + #{ reaction: |u| -u, method: "spectral" }), "a reaction");
assert_throws(|| solve_diffusion(start + #{ reaction: |u| sqrt(-u) }), "not finite");
assert_throws(|| solve_diffusion(start + #{ reaction: |u| u * u }), "t = 0.99");
