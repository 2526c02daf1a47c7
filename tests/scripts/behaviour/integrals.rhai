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
