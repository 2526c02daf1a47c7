// A straight line has the errors of the textbooks: s² / Σ (x − x̄)² for its slope.
let xs = [0, 1, 2, 3, 4];
let ys = [0.1, 0.9, 2.2, 2.8, 4.1];
let line = fit(|v| xs.map(|x| v[0] + v[1] * x) - ys, #{ start: [0, 0] });
let variance = line.value / 3;
assert_close(line.errors, [sqrt(variance * (1 / 5 + 4 / 10)), sqrt(variance / 10)], 1e-9);
assert_close(line.covariance[0][1], -variance * 2 / 10, 1e-9);
assert_close(sum(line.residuals * line.residuals), line.value, 1e-12);
assert(fit(|v| [v[0] - 1, v[1] - 2], #{ start: [0, 0] }).errors == ());

// Thousands of unknowns, of which those beyond their bounds stay there.
let wanted = linspace(-2, 2, 2000);
let nearest = minimize(|x| sum((x - wanted) ** 2), #{ start: zeros(2000), bounds: [-1, 1] });
assert(nearest.exact && nearest.iterations < 20);
assert_close(nearest.x, wanted.map(|it| clamp(it, -1, 1)), 1e-7);

let valley = |v| 100 * (v[1] - v[0] ** 2) ** 2 + (1 - v[0]) ** 2;
assert_throws(|| minimize(valley, #{ start: [-1.2, 1], max_iterations: 3 }), "max_iterations");
let so_far = minimize(valley, #{ start: [-1.2, 1], max_iterations: 3, partial: true });
assert(!so_far.converged && so_far.value < valley.call([-1.2, 1]));
assert_close(so_far.value, valley.call(so_far.x), 1e-12);
