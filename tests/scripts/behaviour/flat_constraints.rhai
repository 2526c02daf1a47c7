// Constraints that are flat where they bind, or that meet in a cusp.

// Hock and Schittkowski's problem 13: with bounds, turned, with a coupled number, and three times over.
let distance = |x| (x[0] - 2) ** 2 + x[1] ** 2;
let cusp = |x| (1 - x[0]) ** 3 - x[1];
assert_close(minimize(distance, #{ start: [-2, -2], bounds: [0, INF], inequalities: [cusp] }).x, [1, 0], 1e-4);
let turn = |x| [x[0] + x[1], x[0] - x[1]];
let turned = minimize(|x| distance.call(turn.call(x)), #{ start: [0, 0], inequalities: [|x| cusp.call(turn.call(x)), |x| x[0] - x[1]] });
assert_close(turned.x, [0.5, 0.5], 5e-4);
let coupled = minimize(|x| distance.call(x) + (x[2] - 3 * x[0]) ** 2, #{ start: [0, 0, 0], bounds: [0, INF], inequalities: [cusp] });
assert_close(coupled.x, [1, 0, 3], 5e-4);
let cusps = |x| [(1 - x[0]) ** 3 - x[1], (1 - x[2]) ** 3 - x[3], (1 - x[4]) ** 3 - x[5], x[1], x[3], x[5]];
let three = minimize(|x| sum((x - 2) ** 2 * [1, 0, 2, 0, 3, 0]), #{ start: [0, 0, 0, 0, 0, 0], inequalities: [cusps] });
assert_close(three.x, [1, 0, 1, 0, 1, 0], 5e-4);
// The tip of a semicubical parabola, to three digits.
assert_close(minimize(|x| x[0], #{ start: [2, 1], inequalities: [|x| x[0] ** 3 - x[1] ** 2] }).x, [0, 0], 1e-3);

// A tiny rounded square is kept in, or kept out of.
let inside = minimize(|x| x[0] + x[1], #{ start: [3, 2], inequalities: [|x| 1e-12 - (x[0] - 1) ** 4 - (x[1] - 1) ** 4] });
assert_close((inside.x - 1) * 1e3, [-1, -1] / 2 ** 0.25, 1e-3);
for r in [1e-3, 1e-6] {
    let size = r;
    let outside = minimize(|x| x[0] ** 2 + 2 * x[1] ** 2, #{ start: [1, 1], inequalities: [|x| x[0] ** 4 + x[1] ** 4 - size ** 4] });
    assert_close(outside.x.map(|x| abs(x)) / r, [1, 0], 1e-4);
    let product = minimize(|x| x[0] ** 2 + x[1] ** 2, #{ start: [-1, 0.5], inequalities: [|x| x[0] * x[1] - size ** 2] });
    assert_close(product.x.map(|x| abs(x)) / r, [1, 1], 1e-4);
    assert_close(abs(minimize(|x| x * x, #{ start: 0, equalities: [|x| x ** 6 - size ** 6] }).x) / r, 1, 1e-6);
}

// A constraint that is only rounding demands nothing. One that is small and can't hold is still infeasible.
assert_close(minimize(distance, #{ start: [0, 0], equalities: [|x| sin(PI)] }).x, [2, 0], 1e-8);
assert_throws(|| minimize(distance, #{ start: [0, 0], inequalities: [|x| -1e-20 * (1 + x[0] ** 2)] }), "infeasible");

// An answer far below the start has its own digits, whether or not a constraint binds.
for start in [[0, 0], [1, 1]] {
    let tiny = |x| (x[0] - 3e-12) ** 2 + (x[1] - 5e-12) ** 2;
    assert_close(minimize(tiny, #{ start: start, inequalities: [|x| 5 - x[0]] }).x * 1e12, [3, 5], 1e-4);
    assert_close(minimize(tiny, #{ start: start, equalities: [|x| x[1] - x[0]] }).x * 1e12, [4, 4], 1e-4);
}
