// A unit load at a gives a string the sag a (1 − x) beyond it, however narrow the load is.
let fixed = |a, b| [a[0], b[0]];
let block = |x, y| [y[1], if abs(x - 0.4015) < 5e-7 { 1e6 } else { 0 }];
let bell = |x, y| [y[1], 1e6 * exp(-1e12 * (x - 0.4015) ** 2) / sqrt(PI)];
assert_close(solve_bvp(block, fixed, [0, 1], [0, 0]).at(0.7)[0], -0.4015 * 0.3, 1e-8);
assert_close(solve_bvp(bell, fixed, [1, 0], [0, 0]).at(0.7)[0], -0.4015 * 0.3, 1e-8);

// A small solution has as many digits as a large one.
let layer = solve_bvp(|x, y| [y[1], 1e4 * y[0]], |a, b| [a[0] - 1e-14, b[0]], [0, 1], [0, 0]);
assert_close(layer.at(0.02)[0] / 1e-14, exp(-2), 1e-7);
let wave = solve_bvp(|x, y| [y[1], -100 * y[0]], |a, b| [a[0], b[0] - 1e-14], [0, 1], [0, 0], #{ method: "shooting" });
assert_close(wave.at(0.5)[0] / 1e-14, sin(5) / sin(10), 1e-7);

// One that is 0 but for rounding is still found.
assert_close(solve_bvp(|x, y| [y[1], -sin(y[0] + PI)], fixed, [0, 1], [0.1, 0]).at(0.5)[0], 0, 1e-12);

// A thin band of y that pushes: y′² gains twice its area, so the slope goes from 1 to 1.1 where y is 0.3.
let band = |x, y| [y[1], 1050 * exp(-1e8 * (y[0] - 0.3) ** 2) / sqrt(PI)];
assert_close(solve_bvp(band, |a, b| [a[0], a[1] - 1], [0, 1], |x| [x, 1]).last[1], 1.1, 1e-8);
