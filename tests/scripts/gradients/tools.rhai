import "std/control" as control;

assert_close([mean([1, 2, 6]), std([1, 2, 6]), min([4, -1, 2]), max([4, -1, 2])], [3, sqrt(7), -1, 4], 1e-15);
assert(zeros(3) == [0, 0, 0]);
assert_throws(|| mean([]), "1 or more");
let bins = histogram([0, 0.1, 0.5, 1, 2], 2);
assert(bins.edges == [0, 1, 2] && bins.counts == [3, 2]);

// A mean, a sine and the highest frequency, in an even and an odd number of samples.
for n in [64, 45] {
    let lines = spectrum(linspace(0, n - 1, n).map(|i| 0.3 + 2 * sin(TAU * 5 * i / n + 1)), 0.1);
    assert_close([lines.frequencies[5], lines.amplitudes[0], lines.amplitudes[5], lines.amplitudes[6]], [50 / n, 0.3, 2, 0], 1e-12);
}
assert_close(spectrum([1, -1, 1, -1], 1).amplitudes, [0, 0, 1], 1e-15);

assert_close(eigen([[2, -1], [-1, 2]], [[2, 0], [0, 2]]).values, [0.5, 1.5], 1e-14);
assert_close(eigen([[2, 1 + 1e-8], [1, 2]]).values, [1, 3], 1e-7);

// Riccati's equation for one number: x′ = x + u gives K = 1 + √2, and x ← x + u the golden ratio less 1.
assert_close(control::lqr([[1]], [[1]], [[1]], [[1]])[0], [1 + sqrt(2)], 1e-10);
assert_close(control::dlqr([[1]], [1], [[1]], 1)[0], [(sqrt(5) - 1) / 2], 1e-10);
assert_throws(|| control::lqr([[1]], [[0]], [[1]], [[1]]));
