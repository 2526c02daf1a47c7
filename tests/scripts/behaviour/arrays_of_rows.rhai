// Where an array of rows has a matrix product too, `*` is refused.
let a = [[2, 1], [1, 3]];
let wide = [[1, 2, 3], [4, 5, 6]];
assert_throws(|| a * solve(a, [1, 1]), "matrix(");
assert_throws(|| [1, 1] * a, "matrix(");
assert_throws(|| a * a, "ambiguous");
assert_throws(|| a * wide, "ambiguous");
assert_throws(|| wide * [1, 2, 3], "ambiguous");
assert_throws(|| wide * vec3(1, 2, 3), "ambiguous");
assert_throws(|| a ** -1, "inverse");
assert_throws(|| { let b = a; b *= a; }, "ambiguous");
assert_throws(|| solve_ode(|t, y| a * y, [1, 0], [0, 1]), "ambiguous");

// Both meanings can be written, as the error says.
assert_close(matrix(a) * solve(a, [1, 1]), [1, 1], 1e-15);
assert_close(a.zip([10, 100], |x, y| x * y), [[20, 10], [100, 300]], 0);
assert_close(a.map(|row| row ** 2), [[4, 1], [1, 9]], 0);

// What has one meaning goes item by item.
assert_close(2 * a - a / 1, a, 0);
assert_close(wide * wide, wide ** 2, 0);
assert_close(wide * [1, 10], [[1, 2, 3], [40, 50, 60]], 0);
assert_close(sum([1, 2, 3] * [vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)]), [1, 2, 3], 0);
