// Fits and roots from far starts, and from starts of 0. The named problems are Moré, Garbow and Hillstrom's.

// A peak of any height is found from a start with none.
let xs = linspace(0, 10, 21);
let bell = |p, x| p[3] + p[0] * exp(-((x - p[1]) ** 2) / (2 * p[2] ** 2));
for height in [1e-6, 1, 100, 1e9] {
    let ys = xs.map(|x| bell.call([height, 5, 1, 0], x));
    let p = fit(|p| xs.zip(ys, |x, y| bell.call(p, x) - y), #{ start: [0, 6, 2, 0] }).x;
    assert_close([p[0] / height, p[1], abs(p[2]), p[3] / height], [1, 5, 1, 0], 1e-6);
}

// Beale's function has a valley that falls for ever, and these starts lead into it.
let beale = |x| [1.5 - x[0] * (1 - x[1]), 2.25 - x[0] * (1 - x[1] ** 2), 2.625 - x[0] * (1 - x[1] ** 3)];
assert_close(fit(beale, #{ start: [100, 100] }).x, [3, 0.5], 1e-6);
assert_throws(|| fit(beale, #{ start: [-10, 1.1], bounds: [[(), -1], [(), ()]] }), "goes on falling");
// A saturating curve fits straight data better the larger both its numbers are.
assert_throws(|| fit(|p| [1, 2, 3, 4].map(|x| p[0] * x / (p[1] + x)) - [0.9, 2, 3.1, 4.3], #{ start: [1, 1], bounds: [0, INF] }), "goes on falling");
// A valley that is truly level is no error.
let product = fit(|p| [1, 2, 3].map(|x| p[0] * p[1] * x) - [1e6, 2e6, 4e6], #{ start: [1, 1] }).x;
assert_close(product[0] * product[1] / 1e6, 17 / 14, 1e-8);

// Chebyshev's rule of five equal weights has its nodes at the roots of 72 u⁵ − 60 u³ + 7 u.
let chebyquad = |x| {
    let u = 2 * x - 1;
    let before = 0 * u + 1;
    let now = u;
    let r = [];
    for i in 1..=5 {
        r.push(sum(now) / 5 + if i % 2 == 0 { 1 / (i * i - 1) } else { 0 });
        let next = 2 * u * now - before;
        before = now;
        now = next;
    }
    r
};
for factor in [10, 100] {
    let u = 2 * fit(chebyquad, #{ start: factor * linspace(1 / 6, 5 / 6, 5) }).x - 1;
    assert_close(72 * u ** 5 - 60 * u ** 3 + 7 * u, [0, 0, 0, 0, 0], 1e-7);
    assert_close(sum(u ** 2), 5 / 3, 1e-7);
}

// Meyer's thermistor, in which the first number must cross many powers of ten.
let meyer = |p| linspace(50, 125, 8).map(|t| p[0] * exp(p[1] / (t + p[2])) - 0.0056 * exp(6181 / (t + 345)));
assert_close(fit(meyer, #{ start: [2, 4e5, 2.5e4] }).x / [0.0056, 6181, 345], [1, 1, 1], 1e-6);

// Newton's method ends in a dip that is no root.
let freudenstein = |x| [x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1], x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1]];
assert_close(root(freudenstein, #{ start: [50, -200] }).x, [5, 4], 1e-9);
assert_throws(|| root(freudenstein, #{ start: [50, -200], method: "newton" }), "converge");
let trigonometric = |x| {
    let rest = 10 - sum(x.map(|v| cos(v)));
    x.map(|v, i| rest + (i + 1) * (1 - cos(v)) - sin(v))
};
assert_close(trigonometric.call(root(trigonometric, #{ start: linspace(10, 10, 10) }).x), linspace(0, 0, 10), 1e-8);

// Other starts find no root where there is none, and keep to the bounds.
assert_throws(|| root(|v| [exp(v[0]), v[1]], #{ start: [1, 1] }), "converge");
assert_throws(|| root(|v| [exp(-(v[0] ** 2) - v[1] ** 2), v[1] - v[0]], #{ start: [1, 2] }), "converge");
assert_throws(|| root(|v| [v[0] ** 2 + v[1] ** 2 + 1e-9, v[0] - v[1]], #{ start: [1e3, 2e3] }), "converge");
assert_throws(|| root(freudenstein, #{ start: [0.5, -2], bounds: [[-20, 20], [-3, 3]] }), "converge");
// One equation that fades into rounding is no more solved than all are.
assert_throws(|| root(|v| [tanh(v[0]) - 1, v[1] ** 2 - 2], #{ start: [1, 2] }), "fades");
