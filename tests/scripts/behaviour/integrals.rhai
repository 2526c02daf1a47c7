let compiles = new_world().force(|p| [0, 0]).compiled;
let cases = [
    [|x| ln(x), 0, 1, -1],
    [|x| x ** -0.95, 0, 1, 20],
    [|x| ln(x) / sqrt(x), 0, 1, -4],
    [|x| 1 / sqrt(1 - x * x), -1, 1, PI],
    [|x| sqrt(tan(x)), 0, PI / 2, PI / sqrt(2)],
    [|x| 1 / sqrt(x + 1e-12), 0, 1, 2 * sqrt(1 + 1e-12) - 2e-6],
    [|x| 1 / sqrt(abs(x - 0.3)), 0, 1, 2 * sqrt(0.3) + 2 * sqrt(0.7)],
    [|x| ln(abs(x)), -1, 2, 2 * ln(2) - 3],
    [|x| if x < 0.4999 { 1 } else { 3 }, 0, 1, 2.0002],
    [|x| abs(sin(x)), 0, 10 * PI, 20],
    [|x| 1 + cos(300 * x), 1, 0, -1 - sin(300) / 300],
    [|x| sin(x) / x, -1, 1, 1.892166140734366],
    [|x| 1 / (1 + x * x), -INF, INF, PI],
    [|x| x ** -1.05, 1, INF, 20],
    [|x| exp(x), -INF, 0, 1],
    [|x| x ** 3 / (exp(x) - 1), 0, INF, PI ** 4 / 15],
    [|x| exp(x) / (1 + exp(x)) ** 2, -INF, INF, 1],
    [|x| exp(-((x - 1000) ** 2)), -INF, INF, sqrt(PI)],
    [|x| x * exp(-1e9 * x), 0, INF, 1e-18],
    [|x| x * x * exp(-(x * x)), 0, 1e6, sqrt(PI) / 4],
    [|x| x ** 20 * exp(-x), 0, INF, 2432902008176640000],
    [|x| x ** 3 / (exp(1e-14 * x) - 1), 0, INF, 1e56 * PI ** 4 / 15],
    [|r| 1 / (r * r), 6.4e6, INF, 1 / 6.4e6],
    [|x| exp(-x) / sqrt(x - 2), 2, INF, sqrt(PI) * exp(-2)],
];
for (it, index) in cases {
    let found = integrate(it[0], it[1], it[2]);
    assert(abs(found / it[3] - 1) < 1e-9, `integral ${index} is ${found}, not ${it[3]}`);
}
assert_close([integrate(|x| sin(x), -1, 1), integrate(|x| 1 / x, 2, 2)], [0, 0], 1e-14);
assert_close(integrate(|t| vec3(1, t, t * t), 0, 3).z, 9, 1e-13);
assert_close(integrate(|x| integrate(|y| x * y, 0, x), 0, 2), 2, 1e-12);
assert_close(integrate(|x| 1 + exp(-(((x - 0.37) * 1e5) ** 2)), 0, 1, #{ points: [0.37] }), 1 + sqrt(PI) / 1e5, 1e-10);
for method in ["midpoint", "trapezoid", "simpson", "gauss"] {
    assert_close(integrate(|x| exp(x), 0, 1, #{ method: method, tol: 1e-6 }), exp(1) - 1, 1e-6);
}

assert_throws(|| integrate(|x| 1 / x, 0, 1), "converge");
assert_throws(|| integrate(|x| 1 / x, -1, 1), "converge");
assert_throws(|| integrate(|x| x ** -1.5, 0, 1), "converge");
assert_throws(|| integrate(|x| (x - 0.3) ** -2, 0, 1), "converge");
assert_throws(|| integrate(|x| 1 / x, 1, INF), "converge");
assert_throws(|| integrate(|x| x / (1 + x * x), -INF, INF), "converge");
assert_throws(|| integrate(|x| sqrt(x), -1, 1), "NaN");
assert_throws(|| integrate(|x| 1 / sqrt(x), 0, 1, #{ method: "trapezoid", n: 4 }), "adaptive");
assert_throws(|| integrate(|x| x, 0, 1, #{ method: "simpson", n: 3 }), "even");
assert_throws(|| integrate(|x| exp(-x), 0, INF, #{ method: "gauss", n: 3 }), "finite range");

// Each pulse of a train counts.
for duty in [0.02, 0.05, 0.1] {
    assert_close(integrate(|t| if t % 0.02 < 0.02 * duty { 5 } else { 0 }, 0, 1), 5 * duty, 1e-9);
    assert_close(integrate(|t| if t % 1 < duty { 2 } else { 1 }, 0, 20), 20 + 20 * duty, 1e-8);
}

// The two sides of a pole do not cancel.
assert_throws(|| integrate(|x| 1 / x, -1, 1, #{ method: "gauss" }), "converge");

// No peak or pulse is missed, however narrow, faint or far out it is.
let hidden = [
    [|x| 1 + exp(-((1000 * (x - 0.37)) ** 2)), 0, 1, 1 + sqrt(PI) / 1000],
    [|x| x + 1e-3 * exp(-((1e4 * (x - 0.37)) ** 2)), 0, 1, 0.5 + 1e-7 * sqrt(PI)],
    [|x| 1 + 1e9 * exp(-((1e9 * (x - 0.37)) ** 2)), 0, 1, 1 + sqrt(PI)],
    [|x| exp(-((x - 6000) ** 2) / 2), -INF, INF, sqrt(TAU)],
    [|x| exp(-(x * x)) + exp(-((x + 3e9) ** 2)), -INF, INF, 2 * sqrt(PI)],
    [|x| 1 / (1 + x * x) + 1e-20 * exp(-x / 1e20), 0, INF, PI / 2 + 1],
    [|x| 1 / sqrt(x) + 1e6 * exp(-((1e6 * (x - 1e-3)) ** 2)), 0, 1, 2 + sqrt(PI)],
    [|x| 1 + 1e5 / (1 + (1e5 * (x - 0.37)) ** 8), 0, 1, 1 + PI / 4 / sin(PI / 8)],
    [|x| 1 + tanh(1e8 * (x - 0.37)) - tanh(1e8 * (x - 0.370001)), 0, 1, 1 + 2e-6],
    [|x| 1 + 1e4 * max(0, 1 - 1e4 * abs(x - 0.37)), 0, 1, 2],
    [|x| exp(-x) + if x > 5e5 && x < 5e5 + 0.25 { 4 } else { 0 }, 0, INF, 2],
    [|x| 1 + if x * (1 - x) > 0.25 - 1e-8 { 1e3 } else { 0 }, 0.1, 0.83, 0.93],
    [|t| 1 + if t % 1 < 1e-4 { 1 } else { 0 }, 0.5, 100.5, 100.01],
    [|x| 1 + 1e4 * (4 * x * (1 - x)) ** 1e6, 0, 0.9, 0.9 + 5 * sqrt(PI) * (1 - 3.75e-7)],
    [|x| max(sin(x) ** 2, 1 - cos(x) ** 2), 0, PI, PI / 2],
    [|x| (1 + 1e5 * exp(-1e10 * (x - 0.37) ** 2)) * integrate(|y| 2 * y, 0, 1), 0, 1, 1 + sqrt(PI)],
    [|x| integrate(|y| 1 + 1e8 * exp(-1e8 * ((x - 0.37) ** 2 + (y - 0.21) ** 2)), 0, x), 0, 1, 0.5 + PI],
    [|x| if x > 0.3 { 1 / sqrt(x - 0.3) } else { 0 }, 0, 1.3, 2],
    [|x| abs(sin(x)) ** -0.5, 1, 1 + PI, 5.244115108584239],
    // Kahaner's 21st
    [|x| 1 / cosh(10 * (x - 0.2)) ** 2 + 1 / cosh(100 * (x - 0.4)) ** 4 + 1 / cosh(1000 * (x - 0.6)) ** 6, 0, 1, 0.2108027355],
];
for (it, index) in hidden {
    let found = integrate(it[0], it[1], it[2]);
    assert(abs(found / it[3] - 1) < 1e-9, `hidden feature ${index} gives ${found}, not ${it[3]}`);
}
assert_close(integrate(|x| [1e9, 1 + 1e6 * exp(-((1e6 * (x - 0.37)) ** 2))], 0, 1)[1], 1 + sqrt(PI), 1e-9);
assert_throws(|| integrate(|x| 1 + exp(-((1e5 * (x - 0.37)) ** 2)), 0, 1, #{ method: "simpson" }), "miss");

// Where a formula is mere rounding near a point, the search for features keeps away.
assert_close(integrate(|x| (1 - cos(x)) / (x * x), 0, 1), 0.4863853762353227, 1e-9);
assert_close(integrate(|x| x / (exp(x) - 1), 0, INF), PI ** 2 / 6, 1e-9);

// A peak or a pulse of any place and width adds its own area to a smooth background.
for trial in 0..if compiles { 20 } else { 4 } {
    let centre = 0.1 + 0.8 * random();
    let width = 10 ** (-3 - 3 * random());
    let area = 10 ** (-6 * random());
    let peak = |x| cos(3 * x) + area / (2 * width * cosh((x - centre) / width) ** 2);
    let pulse = |x| cos(3 * x) + if (x - centre) ** 2 < width ** 2 { area / (2 * width) } else { 0 };
    assert_close([integrate(peak, 0, 1), integrate(pulse, 0, 1)], [sin(3) / 3 + area, sin(3) / 3 + area], 1e-9);
}
