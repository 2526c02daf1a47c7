let a = matrix([[2, 1, 0], [1, 3, 1], [0, 1, 4]]);
assert_close(solve(a, a * vec3(1, 2, 3)).z, 3, 1e-15);
assert_close(solve(a, a), identity(3), 1e-15);
assert_close(solve(a, [4, 10, 14], #{ method: "Gauss-Jordan", pivoting: "full" }), [1, 2, 3], 1e-14);
assert_close(solve(diagonal([1e-200, 1e200]), [1e-200, 2e200]), [1, 2], 0);
assert_close([identity(20).determinant(), (2 * identity(5)).determinant(), matrix([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]).determinant()], [1, 32, 0], 0);
assert_close([matrix([[1, 2, 3], [4, 5, 6], [7, 8, 9]]).rank(), (0 * a).rank(), diagonal([1, 1e-5]).rank(#{ cutoff: 1e-3 })], [2, 0, 1], 0);
assert_close(least_squares([[1, 1, 1]], [3]), [1, 1, 1], 1e-15);
assert_close(eigenvalues([[0, -2], [2, 0]]), [[0, -2], [0, 2]], 1e-15);
assert_close(polynomial_roots([0, 1, -3, 2, 0]), [[0, 0], [1, 0], [2, 0]], 1e-15);
assert_close(polynomial_roots([1e-30, 1, -6, 11, -6]).extract(1), [[1, 0], [2, 0], [3, 0]], 1e-12);
assert_close(least_squares([[1e15, 1], [2e15, 1], [3e15, 1]], [3, 5, 7]) * [1e15, 1], [2, 1], 1e-13);
assert(polynomial_roots([5]).is_empty());
let wide = matrix([[0, 1, 2], [3, 4, 5]]);
let f = wide.lu();
assert_close(f.p * wide, f.l * f.u, 0);

for method in ["lu", "gauss", "gauss_jordan", "qr", "svd"] {
    assert_throws(|| solve([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]], [1, 2, 4], #{ method: method }), "singular");
}
assert_throws(|| matrix([[1, 2], [2, 4]]).inverse(), "singular");
assert_throws(|| matrix([[1, 2], [2, 4]]).lu().solve([1, 2]), "singular");
assert_throws(|| solve(a, [1, 2]), "do not match");
assert_throws(|| solve(wide, [1, 2]), "square");
assert_throws(|| solve(a, [1, 2, 0 / 0]), "NaN");
assert_throws(|| solve([[1, 2], [2, 1]], [1, 2], #{ method: "cholesky" }), "positive definite");
assert_throws(|| eigen([[1, 2], [3, 1]]), "symmetric");
assert_throws(|| polynomial_roots([0, 0]), "every number");

// A system within a derivative, with a pivot that passes through 0.
let turning = solve_ode(|t, y| solve([[cos(t), -sin(t)], [sin(t), cos(t)]], [1, 0]), [0, 1], [0, 3]);
assert_close(turning.last, [sin(3), cos(3)], 1e-8);
assert_close(derivative(|x| matrix([[x, 1, 0, 0], [1, x, 1, 0], [0, 1, x, 1], [0, 0, 1, x]]).determinant(), 2), 20, 1e-8);
assert_throws(|| solve_ode(|t, y| solve([[1, 1], [1, if t < 1 { 2 } else { 1 }]], y), [0, 0], [0, 2], #{ method: "rk4" }), "singular");

// Sizes that are far apart lose neither a determinant nor a fit.
let pivots = [];
for i in 0..80 { pivots.push(if i < 40 { 1e-9 } else { 1e9 }); }
assert_close(diagonal(pivots).determinant(), 1, 1e-12);
let seconds = linspace(0, 86400, 61);
let powers = matrix(seconds.map(|s| { let u = 1.7e9 + s; [1, u, u * u, u * u * u] }));
assert_close((powers * least_squares(powers, seconds))[60] / 86400, 1, 1e-6);

// A row or a column that is only rounding counts as 0.
for zero in [sin(PI), cos(PI / 2), 0.1 + 0.2 - 0.3, sin(10 * PI), sin(PI) ** 2] {
    let flat = [[1, 1], [zero, 0]];
    assert_throws(|| solve(flat, [1, 1]), "row 1 is 0 but for rounding");
    assert_throws(|| solve(1e6 * flat, [0, 9.81], #{ method: "qr" }), "rounding");
    assert_throws(|| inverse(flat), "rounding");
    assert_throws(|| lu(flat).solve([1, 1]), "rounding");
    assert_throws(|| solve(transpose(flat), [1, 2]), "column 1 is 0 but for rounding");
    assert_close(least_squares(transpose(flat), [1, 2]), [1.5, 0], 1e-14);
}
assert_throws(|| solve_ode(|t, y| solve([[1, 1], [sin(y[0]), 0]], [1, 1]), [PI, 0], [0, 1]), "rounding");
// The sine at the Nyquist frequency is sampled at its zeros.
assert_close(least_squares(linspace(0, 99, 100).map(|k| [1, sin(PI * k)]), linspace(0, 99, 100)), [49.5, 0], 1e-12);
// One in small units does not.
for unit in [1e-12 * PI, 1e-16, 1.602176634e-19, 1e-24 * PI] {
    assert_close(solve([[1, 1], [unit, 0]], [1, 1])[0] * unit, 1, 1e-14);
    assert_close(solve([[1, unit], [1, 0]], [2, 1]) * [1, unit], [1, 1], 1e-14);
}
assert_close(solve([[1, 1], [1e-16 * PI, 0]], [3, 1e-16 * PI]), [1, 2], 1e-14);
assert_close(solve([[1e16 * PI, -1e16 * PI], [PI, PI]], [0, TAU]), [1, 1], 1e-14);
